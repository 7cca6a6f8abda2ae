//! Why a loop has no parallel plan, in a sentence or two, and how to speak of its accesses.

use depan::demangle::demangled_path;
use depan::{AccessId, Analysis, Loop, Obstacle, Reason, RecurrenceKind};
use depan_ir::{ControlFlow, Function, LoopId, Module, Op, ValueId};
use itertools::Itertools;

use crate::code::line_of;

/// How many dependences are searched for the one to blame.
const MAX_LINKS: usize = 5_000;

/// The words for the instructions of one function.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'w, 's> {
    pub module: &'w Module<'s>,
    pub function: &'w Function<'s>,
    pub flow: &'w ControlFlow,
}

impl Wording<'_, '_> {
    /// What a load or a store touches, in the source's terms.
    pub fn place(self, instruction: ValueId) -> Option<String> {
        let Self { module, function, flow } = self;
        if let Some(slot) = function.promoted_access(instruction) {
            return function.source_name(slot.pointer).map(String::from);
        }
        let access = function[instruction].op.access()?;
        module.terms_at(function, flow, instruction)?.place(access.pointer, access.size)
    }

    /// Whether an instruction fills or reads the copy that flang makes of a descriptor.
    pub fn is_on_temporary(self, instruction: ValueId) -> bool {
        let pointer = match &self.function[instruction].op {
            Op::Call(call) if call.intrinsic_family() == Some("memcpy") => call.args.first().copied(),
            op => op.access().map(|access| access.pointer),
        };
        pointer.is_some_and(|pointer| self.module.is_temporary_copy(self.function, pointer))
    }

    /// ``write of `a[i]` `` or ``call of `f` ``
    pub fn access(self, instruction: ValueId) -> String {
        let value = &self.function[instruction];
        if let Op::Call(call) = &value.op {
            // depan adds such a call to a function that has a construct for its caller's team.
            if call.callee_name.is_some_and(|name| name.starts_with("__kmpc_")) {
                return "call of a function that may have OpenMP constructs".into();
            }
            let name = call.intrinsic_family().or(call.callee_name);
            let name = name.map(|name| demangled_path(name).unwrap_or_else(|| name.into()));
            return name.map_or("call through a pointer".into(), |name| format!("call of `{name}`"));
        }
        let verb = if value.opcode() == "load" { "read" } else { "write" };
        self.place(instruction).map_or(verb.into(), |place| format!("{verb} of `{place}`"))
    }

    /// The same with an article and a line.
    pub fn access_on_line(self, instruction: ValueId) -> String {
        let line = line_of(self.module, self.function, instruction).map(|line| format!(" on line {line}"));
        format!("the {}{}", self.access(instruction), line.unwrap_or_default())
    }

    /// What keeps a loop from a parallel plan, and what would give it one, if that is known.
    pub fn why_no_plan(self, analysis: &Analysis, id: LoopId) -> String {
        let verdict = &analysis[id];
        let licences = &verdict.plans.parallel_if_assumed;
        if !licences.is_empty() {
            let names = licences.iter().map(|licence| licence.name()).join(",");
            let meanings = licences.iter().map(|licence| licence.meaning()).join(" and ");
            return format!("The iterations are independent if {meanings}; vouch for that with --assume {names}.");
        }
        let of_obstacle =
            verdict.obstacles.iter().find_map(|&(obstacle, blame)| self.obstacle(verdict, obstacle, blame));
        let of_memory = || {
            // A flow through an array that no check removes is the least likely to be settled by a copy or a check.
            let is_on_scalar = |end: AccessId| {
                let access = self.function[analysis[end].instruction].op.access();
                access.is_some_and(|access| matches!(self.function[access.pointer].op, Op::Alloca(_)))
            };
            let is_of_source = |end: AccessId| !self.is_on_temporary(analysis[end].instruction);
            let links = analysis
                .memory_links(id)
                .take(MAX_LINKS)
                .filter(|link| link.is_carried() && is_of_source(link.source) && is_of_source(link.sink));
            let dependence = links
                .min_by_key(|link| (link.is_removable_on_entry, is_on_scalar(link.source), link.kind, link.reason))?;
            let [source, sink] =
                [dependence.source, dependence.sink].map(|end| self.access_on_line(analysis[end].instruction));
            let sink = if dependence.source == dependence.sink { "itself".into() } else { sink };
            let cause = match dependence.reason {
                None => "",
                Some(Reason::MayAlias) => ", since the two may be in one object",
                Some(Reason::NonAffine) => ", since a subscript is not a plain function of the counters",
                Some(Reason::Budget) => ", as far as the limits allow to tell; try --raise-limits 10",
                Some(_) => ", as far as depan can tell",
            };
            Some(format!("In different iterations, {source} may meet {sink}{cause}."))
        };
        of_obstacle.or_else(of_memory).unwrap_or_else(|| "depan finds no way to run the iterations apart.".into())
    }

    fn obstacle(self, verdict: &Loop, obstacle: Obstacle, blame: Option<ValueId>) -> Option<String> {
        let Self { module, function, .. } = self;
        match obstacle {
            Obstacle::Call => {
                let callee = function.global_called(blame?);
                // What a callee with a body does shows in the dependences.
                if callee.is_some_and(|callee| module.body_of(callee).is_some()) {
                    return None;
                }
                let is_missing = callee.is_some_and(|callee| module.is_missing(callee));
                let remedy = if is_missing { "; give --link and the file that defines it" } else { "" };
                Some(format!("The order of the iterations may matter to {}{remedy}.", self.access_on_line(blame?)))
            }
            Obstacle::Recurrence => {
                let is_carried =
                    |kind: RecurrenceKind| matches!(kind, RecurrenceKind::Other | RecurrenceKind::FixedOrder { .. });
                let carried = verdict.recurrences.iter().filter(|found| is_carried(found.kind));
                let names = carried.filter_map(|found| function.source_name(found.phi)).unique().join("` or `");
                (!names.is_empty()).then(|| format!("Each iteration may need the `{names}` of the one before."))
            }
            Obstacle::EarlyExit | Obstacle::UnknownTripCount => {
                Some("The number of iterations is not known on entry, or the loop may be left early.".into())
            }
            _ => None,
        }
    }
}
