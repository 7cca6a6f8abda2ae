//! Puts the analysis of one function into words.

use anstyle::Style;
use depan::{
    AccessId, Analyser, Analysis, CheckId, Dependence, Legality, Loop, Obstacle, Options, Promise, Recurrence,
    RecurrenceKind, Role, UnrollAndJam, Variable,
};
use depan_ir::{Language, LoopId, Op, ValueId};
use itertools::Itertools;

use super::Card;
use super::plans::{self, lanes, passing};
use super::remedies::Remedies;
use super::shown::ShownPlans;
use crate::names::counted;
use crate::report::Subject;
use crate::report::notation::{self, cut, variable};
use crate::report::page::{BAD, CONDITIONAL, GOOD, HEADING, PLAIN};

pub struct Describer<'w, 'a> {
    subject: &'w Subject<'a>,
    analyser: &'w mut Analyser<'a>,
    analysis: &'w Analysis,
    remedies: Remedies<'w, 'a>,
    /// How many entries a list may have.
    limit: usize,
}

impl<'w, 'a> Describer<'w, 'a> {
    pub fn new(
        subject: &'w Subject<'a>,
        analyser: &'w mut Analyser<'a>,
        analysis: &'w Analysis,
        options: &'w Options,
        limit: usize,
    ) -> Self {
        Self { subject, analyser, analysis, remedies: Remedies::new(subject, analysis, options), limit }
    }

    pub fn card(&mut self, id: LoopId) -> Card {
        let (analysis, limit, mut card) = (self.analysis, self.limit, Card::default());
        let verdict = &analysis[id];
        card.add("to change", HEADING, self.remedies.of(id));
        let shown = ShownPlans::of(analysis, verdict);
        let (vector, parallel) = (shown.vector.as_ref(), shown.parallel.as_ref());
        let (counter, scalars) = (self.counter(verdict), self.scalars(id, verdict));
        let terms = plans::Terms { counter, limit, name: &|variable| self.variable(variable) };
        let answers = [
            ("vectorizable", vector.map(|plan| plans::vector(plan, &terms)), vectorization(verdict, limit)),
            ("parallel", parallel.map(|plan| plans::parallel(plan, &terms)), self.parallelism(verdict, &scalars)),
        ];
        for (label, plan, (style, text)) in answers {
            match plan {
                Some(lines) => card.add(label, CONDITIONAL, lines),
                None => card.add(label, style, [text]),
            }
        }
        card.add_plain("openmp", plans::directives(&verdict.plans));
        if let Some((style, text)) = verdict.promise.as_ref().map(|promise| self.promise(promise)) {
            card.add("promise", style, [text]);
        }
        card.add_plain("carries", self.blockers(verdict));
        card.add_plain("obstacles", self.obstacles(verdict));
        let checks = shown.checks().chain(verdict.checks.iter().copied()).unique().collect_vec();
        card.add_plain("checks", self.checks(&checks));
        card.add_plain("scalars", cut(&scalars, limit, |recurrence| self.recurrence(recurrence)));
        card.add_plain("backedges", self.analyser.describe_backedges(id));
        // Distribution is of interest when it sets a part of the loop free.
        let cyclic = verdict.components.iter().filter(|component| component.cyclic).count();
        if 0 < cyclic && cyclic < verdict.components.len() {
            let parts = cut(&verdict.components, limit, |component| {
                format!("{}{}", if component.cyclic { "cycle " } else { "" }, self.ids(&component.accesses))
            });
            card.add_plain("distribution", [parts.join(", ")]);
        }
        card.add_plain("interchange", verdict.interchange.as_ref().map(legality));
        card.add_plain("unroll-jam", verdict.unroll_and_jam.as_ref().map(unroll_and_jam));
        card.add_plain("fusion", verdict.fusion.as_ref().map(legality));
        card
    }

    /// In a few lines, the vector plan of a loop with its checks, or what stands in the way.
    pub fn vector_answer(&mut self, id: LoopId) -> Vec<String> {
        let verdict = &self.analysis[id];
        match &verdict.plans.vector {
            Some(plan) => {
                let terms = plans::Terms {
                    counter: self.counter(verdict),
                    limit: self.limit,
                    name: &|variable| self.variable(variable),
                };
                [plans::vector(plan, &terms), self.checks(&plan.checks)].concat()
            }
            None => [self.obstacles(verdict), self.blockers(verdict)].concat(),
        }
    }

    /// `flow #1 store a[i] -> #0 load a[i - 4]  [4]`
    pub fn dependence(&mut self, dependence: &Dependence) -> String {
        let [source, sink] = [dependence.source, dependence.sink].map(|id| self.access(id));
        format!("{} {source} -> {sink}  {}", dependence.kind.name(), notation::vectors(dependence, self.limit))
    }

    pub fn access(&mut self, id: AccessId) -> String {
        let Subject { module, function, .. } = self.subject;
        let title = self.subject.access_title(self.analyser, self.analysis, id);
        let pointer = match &function[self.analysis[id].instruction].op {
            Op::Call(call) if call.intrinsic_family() == Some("memcpy") => call.args.first().copied(),
            op => op.access().map(|access| access.pointer),
        };
        // The title names the original, which has no such dependences.
        let is_in_copy = pointer.is_some_and(|pointer| module.is_temporary_copy(function, pointer));
        if is_in_copy { format!("{title} in flang's own copy") } else { title }
    }

    /// `{#0 #1}`
    pub fn ids(&self, accesses: &[AccessId]) -> String {
        format!("{{{}}}", cut(accesses, self.limit, |id| format!("#{id}")).join(" "))
    }

    /// What gets the copies, named so that it cannot be taken for another variable. A temporary of the compiler is left
    /// out, since it comes with the statement that needs it.
    fn variable(&self, variable: &Variable) -> Option<String> {
        let Subject { module, function, .. } = self.subject;
        let is_bookkeeping = matches!(variable.role, Role::Private | Role::Linear { .. });
        if is_bookkeeping && variable.value().is_some_and(|value| self.is_compilers(value)) {
            return None;
        }
        if variable.accesses.is_empty() {
            return Some(variable.name.clone());
        }
        if variable.value().is_some_and(|value| module.is_temporary_copy(function, value)) {
            return None;
        }
        // One cell behind a pointer goes by its own name, and not the pointer's.
        let places = variable.accesses.iter().map(|&id| self.subject.place_of(self.analysis[id].instruction));
        if let Some(cell) = places.dedup().exactly_one().ok().flatten().filter(|place| !place.contains(['[', '('])) {
            return Some(cell);
        }
        // In C, the plain name of a pointer would ask for copies of the pointer.
        let is_c = module.language(function) == Some(Language::C);
        let base = variable.value().map(|value| &function[function.without_offsets(value)].op);
        let is_behind_pointer = matches!(base, Some(Op::Argument(_) | Op::Load(_) | Op::Call(_)));
        let suffix = if is_c && is_behind_pointer { "[...]" } else { "" };
        Some(format!("{}{suffix}", variable.name))
    }

    fn checks(&self, ids: &[CheckId]) -> Vec<String> {
        cut(ids, self.limit, |&id| notation::check(id, &self.analysis[id]))
    }

    fn obstacles(&self, verdict: &Loop) -> Vec<String> {
        cut(&verdict.obstacles, self.limit, |&(obstacle, blame)| self.obstacle(obstacle, blame))
    }

    /// The phi of the loop statement's own variable. Flang counts the iterations in a hidden one, and puts this first.
    fn counter(&self, verdict: &Loop) -> Option<ValueId> {
        let counter = verdict.recurrences.iter().find(|found| found.is_counter)?.phi;
        let is_hidden = self.subject.module.language(self.subject.function) == Some(Language::Fortran)
            && self.subject.function.source_name(counter).is_none();
        let written = verdict.recurrences.iter().filter(|found| self.subject.function.slot_of(found.phi).is_none());
        let mut named = written.filter(|found| {
            found.kind == RecurrenceKind::Induction && self.subject.function.source_name(found.phi).is_some()
        });
        Some(named.next().filter(|_| is_hidden).map_or(counter, |found| found.phi))
    }

    /// The header phis that iterations cannot simply share, but for the loop's own counter and its copies.
    fn scalars(&mut self, id: LoopId, verdict: &Loop) -> Vec<Recurrence> {
        let function = self.subject.function;
        let (counter, scev) = (self.counter(verdict).map(|phi| variable(function, phi)), self.analyser.scev());
        let mut is_second = |phi: ValueId| {
            Some(variable(function, phi)) != counter
                && scev.expression(phi).is_some_and(|expr| !scev.is_invariant(expr, id))
        };
        let shown =
            |found: &&Recurrence| found.kind != RecurrenceKind::Induction || !found.is_counter && is_second(found.phi);
        let scalars = verdict.recurrences.iter().filter(shown).copied().collect_vec();
        scalars
            .into_iter()
            .filter(|found| found.kind != RecurrenceKind::Induction || !self.is_compilers(found.phi))
            .collect()
    }

    /// Whether a counter or a stack object is one that the compiler has made up. In unoptimized code, all others have a name.
    fn is_compilers(&self, value: ValueId) -> bool {
        let Subject { module, function, .. } = self.subject;
        matches!(function[value].op, Op::Phi(_) | Op::Alloca(_))
            && function.is_unoptimized()
            && module.language(function).is_some()
            && function.source_name(value).is_none()
    }

    fn parallelism(&self, verdict: &Loop, scalars: &[Recurrence]) -> (Style, String) {
        let mut text = match (verdict.parallel, verdict.parallel_under_checks) {
            (true, _) => "yes".to_owned(),
            (false, true) => format!("yes, if {}", passing(&verdict.checks, self.limit)),
            (false, false) => return (BAD, "no".into()),
        };
        if !verdict.obstacles.is_empty() {
            text += ", as far as dependences go";
        }
        let inductions = scalars.iter().filter(|found| !matches!(found.kind, RecurrenceKind::Reduction { .. }));
        let names = inductions.map(|found| variable(self.subject.function, found.phi)).unique().collect_vec();
        if !names.is_empty() {
            text += if verdict.parallel { ", if" } else { " and" };
            text += &format!(" each iteration computes its own {}", cut(&names, self.limit, String::clone).join(", "));
        }
        (if text == "yes" { GOOD } else { CONDITIONAL }, text)
    }

    fn promise(&mut self, promise: &Promise) -> (Style, String) {
        let what = format!("the programmer says that nothing is carried among {}", self.ids(&promise.accesses));
        match promise.broken_by {
            Some((source, sink)) => {
                (BAD, format!("warning: {what}, but {} -> {} is", self.access(source), self.access(sink)))
            }
            None => (PLAIN, format!("{what}; only --assume parallel-accesses relies on it")),
        }
    }

    fn blockers(&mut self, verdict: &Loop) -> Vec<String> {
        // The first few show what is to blame, and the graph repeats them.
        let shown = verdict.blockers.iter().take(self.limit.div_ceil(2));
        let mut lines: Vec<_> = shown
            .map(|blocker| {
                let distance = blocker.symbolic_distance.as_ref().map(|distance| format!(", at distance {distance}"));
                self.dependence(&blocker.dependence) + &distance.unwrap_or_default()
            })
            .collect();
        match (verdict.blockers.len() - lines.len(), verdict.has_more_blockers) {
            (0, false) => {}
            (left, false) => lines.push(format!("and {left} more")),
            (left, true) => lines.push(format!("and at least {} more", left + 1)),
        }
        lines
    }

    fn obstacle(&self, obstacle: Obstacle, blame: Option<ValueId>) -> String {
        let subject = self.subject;
        let what = match obstacle {
            Obstacle::Call => "a call that has side effects or may not return",
            Obstacle::EarlyExit => "an early exit",
            Obstacle::UnknownTripCount => "the trip count is not known on entry",
            Obstacle::Recurrence => "each iteration needs a value from the one before",
            Obstacle::Reassociation => "floating-point operations may not be reordered",
            Obstacle::Irreducible => "a cycle with several entries",
            Obstacle::Wait => "a loop may wait for another thread or a device",
            other => other.name(),
        };
        let Some(instruction) = blame else { return what.into() };
        let value = &subject.function[instruction];
        let target = match (value.opcode(), value.block) {
            ("phi", _) => Some(variable(subject.function, instruction)),
            (_, block) => {
                let block = block.filter(|_| subject.frames_of(instruction).is_empty());
                subject.callee(instruction).or(block.map(|block| format!("in %{}", subject.function[block].name)))
            }
        };
        format!("{what}: {}", subject.instruction_title(instruction, target))
    }

    fn recurrence(&mut self, recurrence: &Recurrence) -> String {
        let function = self.subject.function;
        let order = |is_strict| if is_strict { ", in strict order" } else { "" };
        let class = match recurrence.kind {
            RecurrenceKind::Induction if let Some([start, step]) = self.analyser.describe_induction(recurrence.phi) => {
                let unit = if matches!(function[recurrence.phi].ty, depan_ir::Type::Ptr(_)) { " bytes" } else { "" };
                format!("induction from {start} by {step}{unit}")
            }
            RecurrenceKind::Induction if self.subject.location().is_some() => "induction whose step changes".into(),
            RecurrenceKind::Induction => {
                let scev = self.analyser.scev();
                let form = scev.expression(recurrence.phi).map(|expr| format!(" {}", scev.display(expr)));
                format!("induction{}", form.unwrap_or_default())
            }
            RecurrenceKind::FloatInduction { needs_reassociation, .. } => {
                format!("floating-point induction{}", order(needs_reassociation))
            }
            RecurrenceKind::Reduction { operator, needs_reassociation, needs_flags_dropped, .. } => {
                let flags = if needs_flags_dropped { ", which may wrap once regrouped" } else { "" };
                format!("{} reduction{}{flags}", operator.name(), order(needs_reassociation))
            }
            RecurrenceKind::FixedOrder { order, previous, .. } => {
                let ago = counted(order as usize, "iteration");
                format!("{} of {ago} ago", self.source_of(recurrence.phi, previous))
            }
            _ => "recurrence".into(),
        };
        format!("{}: {class}", variable(function, recurrence.phi))
    }

    /// What a phi takes for the next iteration. Its own variable holds that too, so it goes by how it is computed.
    fn source_of(&self, phi: ValueId, previous: ValueId) -> String {
        let Subject { module, function, flow, .. } = self.subject;
        if variable(function, previous) != variable(function, phi) {
            return variable(function, previous);
        }
        let computed = module.terms_at(function, flow, previous).and_then(|terms| terms.definition(previous));
        let line = || Some(format!("the value from line {}", self.subject.frames_of(previous).first()?.location.line));
        computed.or_else(line).unwrap_or_else(|| function.name_of(previous).into())
    }
}

fn vectorization(verdict: &Loop, limit: usize) -> (Style, String) {
    let (plain, checked) = (lanes(verdict.max_safe_width), lanes(verdict.width_under_checks));
    match verdict {
        Loop { vectorizable: true, .. } if plain == checked => (GOOD, format!("yes, {plain}")),
        Loop { vectorizable: true, .. } => (GOOD, format!("yes, {plain}; with run-time checks, {checked}")),
        Loop { vectorizable_under_checks: true, .. } => {
            (CONDITIONAL, format!("{checked}, if {}", passing(&verdict.checks, limit)))
        }
        Loop { width_under_checks: Some(1), .. } => (BAD, "no".into()),
        Loop { max_safe_width: Some(1), .. } => {
            (BAD, format!("no, though with run-time checks memory allows {checked}"))
        }
        _ => (BAD, format!("no, though memory allows {plain}")),
    }
}

fn unroll_and_jam(jam: &UnrollAndJam) -> String {
    let answer = match jam.factor {
        None => "by any factor".into(),
        Some(1) => "not shown to be legal".into(),
        Some(factor) => format!("by up to {factor}"),
    };
    format!("with loop {}: {answer}", jam.with.index())
}

fn legality(legality: &Legality) -> String {
    let answer = match (legality.legal, legality.blocked_by) {
        (true, _) => "legal".into(),
        (false, Some((source, sink))) => format!("blocked by #{source} -> #{sink}"),
        (false, None) => "not shown to be legal".into(),
    };
    format!("with loop {}: {answer}", legality.with.index())
}
