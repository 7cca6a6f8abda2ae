//! A plan as an OpenMP directive, in the source's language and names.
//!
//! # Why the directive asks for no more than the plan allows
//!
//! The function is not optimized, so each variable that the loop assigns is a stack slot that the plan lists, and the loop
//! is a statement in OpenMP's canonical form. Each variable that is declared outside it gets the clause of its role, for
//! the whole variable. The checks become the `if` clause. Whatever cannot be written that way gives no directive.

mod clauses;
mod conditions;
mod objects;

use depan_ir::{BlockId, Language, Op, SourceLoop, Type, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use super::Draft;
use super::conditions::Order;
use crate::accesses::Accesses;
use crate::statements::{StatementGraph, header_phis};
use crate::verdicts::Examined;
use crate::{Need, Variable};

/// The longest lines of Fortran.
const FREE_COLUMNS: usize = 132;
const FIXED_COLUMNS: usize = 72;

/// A `for` or `do` statement in canonical form.
pub(super) struct Statement<'s, 'e> {
    all: &'s Accesses<'s>,
    graph: &'s StatementGraph<'e>,
    source: SourceLoop<'s, 's>,
    /// The stack slot of its variable, and the phi that has the variable's value.
    slot: ValueId,
    counter: ValueId,
}

impl<'s, 'e> Statement<'s, 'e> {
    pub fn of(all: &'s Accesses<'s>, examined: &'s Examined<'e>) -> Option<Self> {
        let graph = &examined.graph;
        let (own, source) =
            (&graph.flow[graph.id], all.names.module.source_loop(all.names.function, graph.flow, graph.id)?);
        let (&[(exiting, _)], &[latch]) = (&own.exits[..], &own.latches[..]) else { return None };
        let Op::Branch { condition, if_true: body, .. } = graph.function[graph.function.terminator(exiting)].op else {
            return None;
        };
        let Op::ICmp { predicate, lhs, .. } = graph.function[condition].op else { return None };
        (exiting == own.header && Order::of(predicate).is_some() && graph.flow.contains(graph.id, body))
            .then_some(())?;
        let (slot, counter) = match source.language {
            Language::Fortran => do_variable(graph, lhs, body)?,
            _ => for_variable(graph, &source, lhs, latch).filter(|found| graph.inductions.contains(&found.1))?,
        };
        (!may_use_thread_state(all, graph)).then_some(Self { all, graph, source, slot, counter })
    }

    /// `simd` for a vector plan, and else `parallel for` or `parallel do`.
    pub fn directive(&self, scev: &mut Scev<'_>, draft: &Draft, is_vector: bool) -> Option<String> {
        let is_granted = |need: &Need| {
            matches!(
                need,
                Need::Reassociation | Need::Errno | Need::ParallelAccesses | Need::DistinctRows | Need::DistinctIndices
            )
        };
        // Where the `if` clause is false, the iterations are still counted on entry, and the copies are still made.
        let is_local =
            |own: &Variable| own.accesses.is_empty() || matches!(self.graph.function[own.value].op, Op::Alloca(_));
        let holds_anyway = self.graph.count.total.exact().is_some() && draft.variables.iter().all(is_local);
        (draft.needs.iter().all(is_granted) && (draft.checks.is_empty() || holds_anyway)).then_some(())?;
        let mut clauses = Vec::from_iter(draft.width.filter(|_| is_vector).map(|lanes| format!("safelen({lanes})")));
        clauses.extend(clauses::of_variables(scev, self, &draft.variables, is_vector)?);
        if !draft.checks.is_empty() {
            clauses.push(format!("if({})", conditions::of_checks(self, &draft.checks)?));
        }
        let start = match (self.source.language, is_vector) {
            (Language::Fortran, true) => "!$omp simd",
            (Language::Fortran, false) => "!$omp parallel do",
            (_, true) => "#pragma omp simd",
            (_, false) => "#pragma omp parallel for",
        };
        let line = std::iter::once(start.to_owned()).chain(clauses).join(" ");
        let file = self.all.names.module.location_of_function(self.graph.function)?.file.to_lowercase();
        let is_fixed_form = [".f", ".for", ".ftn", ".f77"].iter().any(|extension| file.ends_with(extension));
        Some(if self.source.language == Language::Fortran { continued(&line, is_fixed_form) } else { line })
    }
}

/// A Fortran directive in lines that are short enough for the source's form.
fn continued(directive: &str, is_fixed_form: bool) -> String {
    let (columns, mark) = if is_fixed_form { (FIXED_COLUMNS, "") } else { (FREE_COLUMNS, " &") };
    let mut lines = vec![String::new()];
    for word in directive.split(' ') {
        let line = lines.last_mut().expect("there is a line");
        if line.len() + word.len() + mark.len() < columns {
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        } else {
            line.push_str(mark);
            lines.push(format!("!$omp& {word}"));
        }
    }
    lines.join("\n")
}

/// Whether the loop may use a variable of which each thread has its own.
fn may_use_thread_state(all: &Accesses<'_>, graph: &StatementGraph<'_>) -> bool {
    let (module, function) = (all.names.module, graph.function);
    let is_local = |value: ValueId| matches!(function[value].op, Op::Global(id) if module[id].is_thread_local || module[id].name.contains("errno"));
    let has_any = || module.globals.iter().any(|global| global.is_thread_local);
    graph.instructions().any(|value| {
        let mut pointers =
            function[value].op.operands().into_iter().flat_map(|operand| objects::bases(function, operand));
        pointers.any(is_local)
            || matches!(&function[value].op, Op::Call(call) if call.intrinsic().is_none() && has_any())
    })
}

/// The slot that an instruction stores to, promoted or not.
fn stored_slot(graph: &StatementGraph<'_>, instruction: ValueId) -> Option<ValueId> {
    let value = &graph.function[instruction];
    let access = value.op.access().or_else(|| graph.function.promoted_access(instruction));
    access.filter(|_| value.opcode() == "store").map(|access| access.pointer)
}

/// The variable of `for (i = …; i < …; i += …)`, if the statement starts, tests and steps that alone.
fn for_variable(
    graph: &StatementGraph<'_>,
    source: &SourceLoop<'_, '_>,
    tested: ValueId,
    latch: BlockId,
) -> Option<(ValueId, ValueId)> {
    let (function, flow) = (graph.function, graph.flow);
    let counter = if let Op::Cast { value, .. } = function[tested].op { value } else { tested };
    let slot = function.slot_of(counter).filter(|_| function[counter].block == Some(flow[graph.id].header))?;
    let &before = flow.predecessors(flow[graph.id].header).iter().filter(|&&from| from != latch).exactly_one().ok()?;
    let stores =
        |block: BlockId| function[block].instructions.iter().filter_map(|&own| Some((own, stored_slot(graph, own)?)));
    let assignments = graph.instructions().filter(|&own| stored_slot(graph, own) == Some(slot)).count();
    let is_only = |mut slots: Vec<ValueId>| slots.pop() == Some(slot) && slots.is_empty();
    let is_stepped = match function[counter].op {
        Op::Phi(ref inputs) => inputs.iter().find(|input| input.0 == latch).is_some_and(|&(_, next)| {
            let next = if let Op::Cast { value, .. } = function[next].op { value } else { next };
            matches!(function[next].opcode(), "add" | "sub" | "getelementptr")
        }),
        _ => false,
    };
    let header = &function[flow[graph.id].header].instructions;
    let tests =
        header.iter().filter(|&&own| function.promoted_access(own).is_some_and(|access| access.pointer == slot));
    let first_clause = function[before].instructions.iter().filter(|&&own| source.initializes(own));
    let mut head = first_clause.chain(&function[latch].instructions);
    (is_stepped
        && tests.count() == 1
        && !head.any(|&own| {
            function[own].ty == Type::Void && matches!(&function[own].op, Op::Call(call) if call.intrinsic().is_none())
        })
        && assignments == 1
        && stores(flow[graph.id].header).next().is_none()
        && is_only(stores(latch).map(|store| store.1).collect())
        && is_only(stores(before).filter(|store| source.initializes(store.0)).map(|store| store.1).collect()))
    .then_some((slot, counter))
}

/// The variable of a `do` statement. Flang counts the iterations down beside it, and stores it first thing in the body.
fn do_variable(graph: &StatementGraph<'_>, tested: ValueId, body: BlockId) -> Option<(ValueId, ValueId)> {
    let function = graph.function;
    let written = header_phis(function, graph.flow, graph.id).filter(|&phi| function.slot_of(phi).is_none());
    let (first, second) = written.collect_tuple()?;
    let counter = if tested == first { second } else { Some(first).filter(|_| tested == second)? };
    Some((stored_slot(graph, *function[body].instructions.first()?)?, counter))
}
