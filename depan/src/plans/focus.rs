//! Plans from a second analysis of one entry to a loop, under premises that the plan then checks.
//!
//! That analysis also gives a loop in a large nest the checks that the graph has no room for, tests a chosen base as its
//! alternatives, and may write a check with the loads that the loop does not change.

use depan_ir::{Op, ValueId};
use depan_scev::{Poly, Scev};
use itertools::Itertools;

use super::leaves::Leaves;
use super::planner::{Attempt, Planner};
use super::reloads::Reloads;
use super::{Draft, Drafts, premises, slices};
use crate::checks::{Checker, Entry, apply};
use crate::limits::Reached;
use crate::scalars::Uses;
use crate::statements::Subject;
use crate::verdicts::Examined;
use crate::{Check, CheckKind, Limit, Loop, Operator, Options, Promise, Scope, graph};

/// One loop gets this fraction of the solver's steps for a nest.
const SHARE_OF_STEPS: u64 = 16;

/// Adds to an attempt the plans that it lacks, as far as premises give them. Returns the limits that may have cost one.
pub(super) fn complete(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
    verdict: &Loop,
    first: &mut Attempt,
) -> Reached {
    let is_complete = |drafts: &Drafts| {
        (drafts.vector.is_some() || first.is_hopeless[0] || examined.call.is_some())
            && (drafts.parallel.is_some() || first.is_hopeless[1])
    };
    if is_complete(&first.drafts) || examined.graph.accesses.len() > subject.limits.count(Limit::CheckedAccesses) {
        return Reached::default();
    }
    let reloads = Reloads::of(scev, subject.accesses, &examined.graph);
    if !is_promising(scev, subject, examined, first, &reloads) {
        return Reached::default();
    }
    let mut options = subject.options.clone();
    (options.scope, options.omit_subscripts) = (Scope::Nest, true);
    options.limits = options.limits.with(Limit::NestSteps, options.limits.get(Limit::NestSteps) / SHARE_OF_STEPS);
    let focus = Focus { subject, uses, examined, verdict, reloads, options };

    let mut core =
        Some(scev.focused(examined.graph.id, focus.reloads.fixed.iter().copied(), focus.reloads.equal.iter().copied()));
    let (mut checks, mut lost, mut guesses) = (Vec::new(), Reached::default(), Guesses::default());
    let mut drafts = std::mem::take(&mut first.drafts);
    for round in 0..3 {
        let (kind, margins) = match round {
            0 => (CheckKind::Sign, Vec::new()),
            1 => (CheckKind::Sign, std::mem::take(&mut guesses.signs)),
            _ => (CheckKind::UnitStride, std::mem::take(&mut guesses.unit_strides)),
        };
        if round > 0 {
            // A stride of one is the last resort, and only for lockstep.
            if margins.is_empty() || is_complete(&drafts) || round == 2 && drafts.vector.is_some() {
                continue;
            }
            let supposed = core.take().and_then(|core| suppose(core, subject, kind, margins));
            core = supposed.map(|(core, more)| (core, checks.extend(more)).0);
        }
        let Some(core) = &mut core else { break };
        let (found, reached, more) = focus.attempt(core, &checks);
        (drafts.vector, drafts.parallel) = (drafts.vector.or(found.vector), drafts.parallel.or(found.parallel));
        (lost, guesses) = (lost | reached, more);
    }
    let lost = if is_complete(&drafts) { Reached::default() } else { lost };
    first.drafts = drafts;
    lost
}

/// Whether a second analysis could do better, as far as can be told without it.
fn is_promising(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    examined: &Examined<'_>,
    first: &Attempt,
    reloads: &Reloads,
) -> bool {
    let (all, graph) = (subject.accesses, &examined.graph);
    if first.unknown_phi.is_some_and(|phi| !reloads.bear_on(&slices::slice(graph, [phi], |_| true))) {
        return false;
    }
    let has_signs = !premises::step_signs(scev, graph).is_empty();
    let has_strides = first.drafts.vector.is_none() && !premises::unit_strides(scev, all, graph).is_empty();
    for exit in graph.count.exits.iter().filter(|exit| exit.1.exact().is_none() && graph.count.total.exact().is_none())
    {
        let test = slices::slice(graph, [graph.function.terminator(exit.0)], |_| true);
        let mut is_data = |&value: &ValueId| {
            matches!(graph.function[value].op, Op::Load(_))
                && !reloads.fixed.contains(&value)
                && scev.expression(value).is_none_or(|expr| !scev.is_invariant(expr, graph.id))
        };
        if exit.1 != depan_scev::ExitCount::Never
            && (test.iter().any(&mut is_data) || !(has_signs || has_strides || reloads.bear_on(&test)))
        {
            return false;
        }
    }
    let has_choice = || {
        let is_merge = |value: ValueId| {
            graph.function[value]
                .block
                .is_some_and(|block| graph.flow.loop_of(block).is_some_and(|id| graph.flow[id].header != block))
        };
        let computed =
            slices::slice(graph, slices::addresses(all, graph), |op| !matches!(op, Op::Load(_) | Op::Phi(_)));
        computed.into_iter().any(|value| match graph.function[value].op {
            Op::Select { .. } => true,
            Op::Phi(_) => is_merge(value),
            _ => false,
        })
    };
    let is_unchecked = graph.accesses.first().is_some_and(|&access| all.checked_nests[access].is_none());
    !reloads.fixed.is_empty()
        || has_signs
        || has_strides
        || first.lacks_values
        || first.lacks_shapes && is_unchecked
        || has_choice()
        || !premises::first_indices(scev, all, graph).is_empty()
}

/// The core where no margin is negative, with the checks for that.
fn suppose<'a>(
    mut core: Scev<'a>,
    subject: &Subject<'_>,
    kind: CheckKind,
    margins: Vec<Poly>,
) -> Option<(Scev<'a>, Vec<Check>)> {
    let id = core.focus()?;
    let mut entry = Entry { scev: &mut core, id };
    let mut conditions = Vec::new();
    for margin in &margins {
        match margins.contains(&-margin) {
            false => conditions.push(entry.nonnegative(margin)?),
            true if margin.constant().is_negative() => {
                let sides =
                    [margin.clone() - margin.constant(), (-margin.constant()).into()].map(|side| entry.poly(&side));
                conditions.push(apply(Operator::Eq, sides.into_iter().collect::<Option<Vec<_>>>()?));
            }
            true => {}
        }
    }
    let checks = conditions.into_iter().map(|condition| subject.accesses.names.check(kind, id, condition));
    core.supposing(margins)?.accept(|_| Some(checks.unique().collect()))
}

/// The margins that may be worth supposing next.
#[derive(Default)]
struct Guesses {
    signs: Vec<Poly>,
    unit_strides: Vec<Poly>,
}

struct Focus<'f, 'e> {
    subject: &'f Subject<'f>,
    uses: &'f Uses<'f>,
    examined: &'f Examined<'e>,
    verdict: &'f Loop,
    reloads: Reloads,
    options: Options,
}

impl Focus<'_, '_> {
    /// The plans that a focused core gives, where `premises` are the checks that it supposes.
    fn attempt(&self, core: &mut Scev<'_>, premises: &[Check]) -> (Drafts, Reached, Guesses) {
        let (members, options) = (self.examined.graph.accesses, &self.options);
        let accesses = self.subject.accesses.restricted(core, members, &options.limits);
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (analysis, reached) = graph::gather(&accesses, core, &mut checker, options);
        let subject = Subject { accesses: &accesses, analysis: &analysis, limits: &options.limits, options };
        let ids = (0..members.len()).collect_vec();
        let examined = Examined::new(core, &subject, self.uses, (self.examined.graph.id, &ids), None);
        let graph = &examined.graph;

        let renumbered = |ids: &[usize]| ids.iter().filter_map(|id| members.binary_search(id).ok()).collect();
        let promise =
            self.verdict.promise.as_ref().map(|own| Promise { accesses: renumbered(&own.accesses), broken_by: None });
        let fixed = self.reloads.fixed.iter().filter_map(|&load| accesses.id_of(load)).collect_vec();
        let found = Planner::new(core, &subject, self.uses, &examined).attempt(None, promise.as_ref(), &fixed).drafts;
        let mut finish = |mut draft: Draft| {
            draft.checks = Leaves::new(core, &accesses, graph, &self.reloads.fixed).guard(premises, draft.checks)?;
            let in_memory = draft.variables.iter_mut().flat_map(|variable| &mut variable.accesses);
            in_memory.chain(&mut draft.order).for_each(|access| *access = members[*access]);
            Some(draft)
        };
        let drafts =
            Drafts { vector: found.vector.and_then(&mut finish), parallel: found.parallel.and_then(&mut finish) };
        let signs = [premises::step_signs(core, graph), premises::first_indices(core, &accesses, graph)].concat();
        (drafts, reached, Guesses { signs, unit_strides: premises::unit_strides(core, &accesses, graph) })
    }
}
