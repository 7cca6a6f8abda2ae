//! The lines of the text report on one loop.

use std::io;

use anstyle::Style;
use depan::{Legality, Loop, Obstacle, Promise, Recurrence, RecurrenceKind, UnrollAndJam};
use depan_ir::{LoopId, ValueId};
use itertools::Itertools;

use super::Writer;
use super::plans::{self, lanes};
use crate::report::notation::{self, counted, cut, variable};
use crate::report::page::{BAD, CONDITIONAL, GOOD, PLAIN, Page};

impl Writer<'_, '_> {
    pub(super) fn write_loop(&mut self, page: &mut Page<'_>, id: usize) -> io::Result<()> {
        let (analysis, limit) = (self.analysis, self.limit);
        let verdict = &analysis.loops[id];
        page.heading(verdict.depth as usize, self.subject.loop_title(analysis, id))?;
        // A plan is shown where the verdict alone is not a plain yes.
        let vector = verdict.plans.vector.as_ref().filter(|_| !verdict.vectorizable);
        let parallel = verdict.plans.parallel.as_ref().filter(|_| !verdict.parallel);
        let scalars = self.scalars(id, verdict);
        let answers = [
            ("vectorizable", vector.map(|plan| plans::vector(plan, limit)), vectorization(verdict)),
            ("parallel", parallel.map(|plan| plans::parallel(plan, limit)), self.parallelism(verdict, &scalars)),
        ];
        for (label, plan, (style, text)) in answers {
            match plan {
                Some(lines) => page.styled_rows(label, CONDITIONAL, lines)?,
                None => page.row(label, style, text)?,
            }
        }
        let licences = verdict.plans.parallel_if_assumed.iter().map(|licence| licence.name()).join(",");
        page.rows("would be", (!licences.is_empty()).then(|| format!("parallel with --assume {licences}")))?;
        let directives = [
            verdict.plans.vector.as_ref().map(|plan| &plan.directive),
            verdict.plans.parallel.as_ref().map(|plan| &plan.directive),
        ];
        page.rows("openmp", directives.into_iter().flatten().flatten().flat_map(|directive| directive.lines()))?;
        if let Some((style, text)) = verdict.promise.as_ref().map(|promise| self.promise(promise)) {
            page.row("promise", style, text)?;
        }
        page.rows("carries", self.blockers(verdict))?;
        page.rows("obstacles", cut(&verdict.obstacles, limit, |&(obstacle, blame)| self.obstacle(obstacle, blame)))?;
        let of_plans = vector.map(|plan| &plan.checks).into_iter().chain(parallel.map(|plan| &plan.checks)).flatten();
        let checks = of_plans.chain(&verdict.checks).copied().unique().collect_vec();
        page.rows("checks", cut(&checks, limit, |&id| notation::check(id, &analysis.checks[id])))?;
        page.rows("scalars", cut(&scalars, limit, |recurrence| self.recurrence(recurrence)))?;
        page.rows("backedges", &verdict.backedge_taken_count)?;
        // Distribution is of interest when it sets a part of the loop free.
        let cyclic = verdict.components.iter().filter(|component| component.cyclic).count();
        if 0 < cyclic && cyclic < verdict.components.len() {
            let parts = cut(&verdict.components, limit, |component| {
                format!("{}{}", if component.cyclic { "cycle " } else { "" }, self.ids(&component.accesses))
            });
            page.row("distribution", PLAIN, parts.join(", "))?;
        }
        page.rows("interchange", verdict.interchange.as_ref().map(legality))?;
        page.rows("unroll-jam", verdict.unroll_and_jam.as_ref().map(unroll_and_jam))?;
        page.rows("fusion", verdict.fusion.as_ref().map(legality))
    }

    pub(super) fn vector_answer(&mut self, id: usize) -> Vec<String> {
        let (analysis, limit) = (self.analysis, self.limit);
        let verdict = &analysis.loops[id];
        match &verdict.plans.vector {
            Some(plan) => {
                [plans::vector(plan, limit), cut(&plan.checks, limit, |&id| notation::check(id, &analysis.checks[id]))]
                    .concat()
            }
            None => [
                cut(&verdict.obstacles, limit, |&(obstacle, blame)| self.obstacle(obstacle, blame)),
                self.blockers(verdict),
            ]
            .concat(),
        }
    }

    /// The header phis that iterations cannot simply share, but for the loop's own counter and its copies.
    fn scalars(&mut self, id: usize, verdict: &Loop) -> Vec<Recurrence> {
        let (function, scev) = (self.subject.function, self.analyser.scev());
        let counter = verdict.recurrences.iter().find(|found| found.is_counter);
        let counter = counter.map(|counter| variable(function, counter.phi));
        let mut is_second = |phi: ValueId| {
            Some(variable(function, phi)) != counter
                && scev.expression(phi).is_some_and(|expr| !scev.is_invariant(expr, LoopId::new(id)))
        };
        let shown = |found: &&Recurrence| found.kind != RecurrenceKind::Induction || is_second(found.phi);
        verdict.recurrences.iter().filter(shown).copied().collect()
    }

    fn parallelism(&self, verdict: &Loop, scalars: &[Recurrence]) -> (Style, String) {
        let mut text = match (verdict.parallel, verdict.parallel_under_checks) {
            (true, _) => "yes".to_owned(),
            (false, true) => "with run-time checks".to_owned(),
            (false, false) => return (BAD, "no".into()),
        };
        if !verdict.obstacles.is_empty() {
            text += ", as far as dependences go";
        }
        let inductions = scalars.iter().filter(|found| !matches!(found.kind, RecurrenceKind::Reduction { .. }));
        let names = inductions.map(|found| variable(self.subject.function, found.phi)).unique().collect_vec();
        if !names.is_empty() {
            text +=
                &format!(", if each iteration computes its own {}", cut(&names, self.limit, String::clone).join(", "));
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
                subject.callee(instruction).or(block.map(|block| format!("in %{}", subject.function[block].name)))
            }
        };
        format!("{what}: {}", subject.instruction_title(instruction, target))
    }

    fn recurrence(&mut self, recurrence: &Recurrence) -> String {
        let function = self.subject.function;
        let order = |is_strict| if is_strict { ", in strict order" } else { "" };
        let class = match recurrence.kind {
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
                format!("{} of {} ago", variable(function, previous), counted(order as usize, "iteration"))
            }
            _ => "recurrence".into(),
        };
        format!("{}: {class}", variable(function, recurrence.phi))
    }
}

fn vectorization(verdict: &Loop) -> (Style, String) {
    let (plain, checked) = (lanes(verdict.max_safe_width), lanes(verdict.width_under_checks));
    match verdict {
        Loop { vectorizable: true, .. } if plain == checked => (GOOD, format!("yes, {plain}")),
        Loop { vectorizable: true, .. } => (GOOD, format!("yes, {plain}; with run-time checks, {checked}")),
        Loop { vectorizable_under_checks: true, .. } => (CONDITIONAL, format!("with run-time checks, {checked}")),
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
    format!("with loop {}: {answer}", jam.with)
}

fn legality(legality: &Legality) -> String {
    let answer = match (legality.legal, legality.blocked_by) {
        (true, _) => "legal".into(),
        (false, Some((source, sink))) => format!("blocked by #{source} -> #{sink}"),
        (false, None) => "not shown to be legal".into(),
    };
    format!("with loop {}: {answer}", legality.with)
}
