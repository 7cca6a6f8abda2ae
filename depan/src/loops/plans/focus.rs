//! Plans from a second analysis of one entry to a loop, under premises that the plan then checks.
//!
//! That analysis also gives a loop in a large nest the checks that the graph has no room for, tests a chosen base as its
//! alternatives, and may write a check with the loads that the loop does not change.

use depan_ir::{Op, ValueId};
use depan_scev::{Poly, Scev};
use itertools::Itertools;

use super::drafts::Draft;
use super::leaves::Leaves;
use super::planner::{Attempt, Planner, limits_for};
use super::premises::Premise;
use super::reloads::{Reloads, origin};
use super::{premises, slices};
use crate::checks::Checker;
use crate::dependence::graph;
use crate::limits::{Limit, Reached};
use crate::loops::scalars::Uses;
use crate::loops::statements::Subject;
use crate::loops::verdicts::Examined;
use crate::report::{Check, Options, Promise, Reason, Scope};

/// One loop gets this fraction of the solver's steps for a nest.
const SHARE_OF_STEPS: u64 = 16;

/// The outer loops of a nest may solve one system for this many of its steps.
const STEPS_PER_SYSTEM: u64 = 300;

/// Adds to an attempt the plans that it lacks, as far as premises give them. Returns the limits that may have cost one.
pub(super) fn complete(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
    promise: Option<&Promise>,
    first: &mut Attempt,
) -> Reached {
    let limits = limits_for(subject, &examined.graph);
    if is_complete(first, examined) || examined.graph.accesses.len() > limits.count(Limit::CheckedAccesses) {
        return Reached::default();
    }
    let reloads = Reloads::of(scev, subject.accesses, &examined.graph, &limits);
    if !is_promising(scev, subject, examined, first, &reloads) {
        return Reached::default();
    }
    // Each loop around an access analyses it again, which a deep nest of hundreds of loops cannot afford.
    let is_outer = !examined.graph.flow[examined.graph.id].children.is_empty();
    if is_outer && subject.solved_in_focus.get() > limits.get(Limit::NestSteps) / STEPS_PER_SYSTEM {
        return Limit::NestSteps.into();
    }
    let mut options = subject.options.clone();
    (options.scope, options.omit_subscripts) = (Scope::Nest, true);
    // A whole nest that lacked steps gets as many again.
    let share = if first.lacks_steps { 1 } else { SHARE_OF_STEPS };
    options.limits = limits.with(Limit::NestSteps, limits.get(Limit::NestSteps) / share);

    let mut core = scev.focused(
        examined.graph.id,
        reloads.fixed.iter().copied(),
        reloads.equal.iter().chain(&reloads.twins).copied(),
    );
    let mut lost = reloads.reached;
    let mut focus = Focus { subject, uses, examined, promise, reloads, options, premises: None };
    for round in 0.. {
        if round == limits.get(Limit::PremiseRounds) {
            lost |= Limit::PremiseRounds.into();
            break;
        }
        let before = core.stats().solver_calls;
        let (reached, suppositions) = focus.attempt(&mut core, first);
        subject.solved_in_focus.update(|count| count + u64::from(is_outer) * (core.stats().solver_calls - before));
        lost |= reached;
        let Some(supposed) = focus.suppose(core, &suppositions) else { break };
        core = supposed;
    }
    if is_complete(first, examined) || first.drafts.parallel.is_some() && first.drafts.vector.is_some() {
        Reached::default()
    } else {
        lost
    }
}

fn is_complete(attempt: &Attempt, examined: &Examined<'_>) -> bool {
    (attempt.drafts.vector.is_some() || attempt.is_hopeless[0] || examined.call.is_some())
        && (attempt.drafts.parallel.as_ref().is_some_and(|own| !own.reduces_array) || attempt.is_hopeless[1])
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
    // Its edges have no directions, in a focus or not.
    if graph.flow.has_irreducible_cycles() && graph.dependences().any(|edge| edge.reason == Some(Reason::Irreducible)) {
        return false;
    }
    if first.unknown_phi.is_some_and(|phi| !reloads.bear_on(&slices::slice(graph, [phi], |_| true))) {
        return false;
    }
    let has_signs = !premises::for_counts(scev, graph).is_empty();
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
        || first.lacks_steps
        || first.lacks_shapes && (is_unchecked || reloads.has_steady || !premises::inner_counts(scev, graph).is_empty())
        || has_choice()
        || !premises::first_indices(scev, all, graph).is_empty()
}

struct Focus<'f, 'e> {
    subject: &'f Subject<'f>,
    uses: &'f Uses<'f>,
    examined: &'f Examined<'e>,
    promise: Option<&'f Promise>,
    reloads: Reloads,
    options: Options,
    /// The checks of what the core supposes, from the first attempt on.
    premises: Option<Vec<Check>>,
}

/// Margins that a later attempt may take not to be negative, with the checks that make sure of it.
struct Supposition {
    margins: Vec<Poly>,
    checks: Vec<Check>,
}

/// The checks of the suppositions, in their order, if each condition is a margin of one of them.
fn checks_of(conditions: &[Poly], suppositions: &[Supposition]) -> Option<Vec<Check>> {
    let is_checked = |condition| suppositions.iter().any(|supposition| supposition.margins.contains(condition));
    if !conditions.iter().all(is_checked) {
        return None;
    }
    Some(suppositions.iter().flat_map(|supposition| supposition.checks.iter().cloned()).collect())
}

impl Focus<'_, '_> {
    /// The core under more suppositions, whose checks every later plan gets. `None` if there is nothing more to suppose.
    fn suppose<'a>(&mut self, core: Scev<'a>, suppositions: &[Supposition]) -> Option<Scev<'a>> {
        if suppositions.is_empty() {
            return None;
        }
        let margins = suppositions.iter().flat_map(|supposition| supposition.margins.iter().cloned()).collect();
        let (core, checks) = core.supposing(margins)?.accept(|conditions| checks_of(conditions, suppositions))?;
        self.premises.as_mut()?.extend(checks);
        Some(core)
    }

    /// Adds to `best` the plans that a focused core gives. If it still lacks one, returns what to suppose next.
    fn attempt(&mut self, core: &mut Scev<'_>, best: &mut Attempt) -> (Reached, Vec<Supposition>) {
        let (members, options, reloads) = (self.examined.graph.accesses, &self.options, &self.reloads);
        let accesses = self.subject.accesses.restricted(core, members, &options.limits);
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (analysis, reached) = graph::gather(&accesses, core, &mut checker, options);
        let solved = Default::default();
        let subject = Subject::new(&accesses, &analysis, options, &solved);
        let ids = (0..members.len()).collect_vec();
        let examined = Examined::new(core, &subject, self.uses, (self.examined.graph.id, &ids), None);
        let graph = &examined.graph;
        let guarded =
            |core: &mut Scev<'_>, checks: Vec<Check>| Leaves::new(core, &accesses, graph, &reloads.fixed).guard(checks);

        if self.premises.is_none() {
            self.premises = reloads.comparisons(core, &accesses.names).and_then(|checks| guarded(core, checks));
        }
        let fixed = reloads.fixed.iter().map(|&load| origin(&accesses, graph, load)).collect::<Option<Vec<_>>>();
        let (Some(premises), Some(fixed)) = (&self.premises, fixed) else { return (reached, Vec::new()) };

        let renumbered = |ids: &[usize]| ids.iter().filter_map(|id| members.binary_search(id).ok()).collect();
        let promise = self.promise.map(|own| Promise { accesses: renumbered(&own.accesses), broken_by: None });
        let Attempt { drafts: found, is_cut_short, lacks_orders, .. } =
            Planner::new(core, &subject, self.uses, &examined).attempt(None, promise.as_ref(), &fixed);
        best.is_cut_short |= is_cut_short;
        best.lacks_orders |= lacks_orders;
        let mut finish = |mut draft: Draft| {
            draft.checks = [premises.clone(), guarded(core, draft.checks)?].concat();
            // A pointer that only compares equal may belong to another object.
            let is_same = |pair: &(ValueId, ValueId)| {
                !reloads.compared.contains(pair) || matches!(graph.function[pair.0].ty, depan_ir::Type::Int(_))
            };
            draft.repeated_loads = reloads.equal.iter().copied().filter(is_same).collect();
            let in_memory = draft.variables.iter_mut().flat_map(|variable| &mut variable.accesses);
            let paired = draft.within_iteration.iter_mut().flatten().flat_map(|(source, sink)| [source, sink]);
            in_memory.chain(&mut draft.order).chain(paired).for_each(|access| *access = members[*access]);
            Some(draft)
        };
        for (known, new) in [(&mut best.drafts.vector, found.vector), (&mut best.drafts.parallel, found.parallel)] {
            let new = new.filter(|new| known.as_ref().is_none_or(|known| known.reduces_array && !new.reduces_array));
            *known = new.and_then(&mut finish).or(known.take());
        }
        if is_complete(best, self.examined) {
            return (reached, Vec::new());
        }

        let with_checks = |core: &mut Scev<'_>, guesses: Vec<Premise>| {
            let mut suppositions: Vec<Supposition> = Vec::new();
            for guess in guesses {
                let is_new = |check: &Check| {
                    !premises.contains(check) && !suppositions.iter().any(|earlier| earlier.checks.contains(check))
                };
                let check = guess.check(core, &accesses.names).filter(is_new);
                if let Some(checks) = check.and_then(|check| guarded(core, vec![check])) {
                    suppositions.push(Supposition { margins: guess.margins().collect(), checks });
                }
            }
            suppositions
        };
        let usual = premises::usual(core, &accesses, graph);
        let mut suppositions = with_checks(core, usual);
        if suppositions.is_empty() && best.drafts.parallel.is_none() {
            let counts = premises::inner_counts(core, graph);
            suppositions = with_checks(core, counts);
        }
        // A stride of one is the last resort, and only for lockstep.
        if suppositions.is_empty() && best.drafts.vector.is_none() {
            let strides = premises::unit_strides(core, &accesses, graph);
            suppositions = with_checks(core, strides);
        }
        (reached, suppositions)
    }
}
