//! How a loop can run in lockstep, and how in parallel, by means that its verdict may not assume.
//!
//! # Why a plan holds
//!
//! A run is as good as the program's if it keeps every link of the [statement graph](crate::loops::statements). A plan accounts
//! for each link between two iterations in one of four ways:
//!
//! | The link | Is left to |
//! |---|---|
//! | runs through a header phi | the phi's [role](roles) |
//! | decides whether an iteration runs | the count, or what the [exits] need |
//! | joins two accesses to one [variable in memory](copies) | a copy for each lane or thread |
//! | joins any other two accesses | the [order](schedule) of the lanes, or a [check](remedies) under which it does not occur |
//!
//! Where that fails, the loop is analysed again under [premises], and the plan also checks those.

mod bands;
mod conditions;
mod constraints;
mod copies;
mod drafts;
mod exits;
mod focus;
mod leaves;
mod planner;
mod premises;
mod reloads;
mod remedies;
mod roles;
mod schedule;
mod slices;
mod vouched;

use depan_ir::{BlockId, Op, ValueId};
use depan_scev::{ExitCount, Scev};
use itertools::Itertools;

use super::scalars::Uses;
use super::statements::Subject;
use super::verdicts::Examined;
use crate::limits::{Limit, Reached};
use crate::report::{Licence, Loop, Need, Options};
use copies::Candidates;
use drafts::Drafts;
use planner::{Planner, limits_for};
use roles::Roles;
use vouched::Vouched;

pub(crate) use drafts::Draft;
pub(crate) use slices::slice;

/// The plans of a loop, and the limits that may have cost it one. `verdict` spares work.
pub(crate) fn draft(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
    verdict: Option<&Loop>,
) -> (Drafts, Reached) {
    let (graph, options) = (&examined.graph, subject.options);
    if graph.may_stop() || graph.has_irreducible_cycle() {
        return Default::default();
    }
    let (mut drafts, lost, is_open) = search(scev, subject, uses, examined, verdict);
    let vouched = Vouched { scev, all: subject.accesses, graph };
    let is_worth_trying =
        |(own, _): &(Licence, Need)| is_open && !options.licences.contains(own) && vouched.concerns(*own);
    let more = vouched::LICENCES.into_iter().filter(is_worth_trying).collect_vec();
    if !more.is_empty() {
        let options = Options {
            licences: options.licences.iter().copied().chain(more.iter().map(|own| own.0)).collect(),
            ..options.clone()
        };
        let plan = search(scev, &Subject { options: &options, ..*subject }, uses, examined, verdict).0.parallel;
        let needed = more.into_iter().filter(|(_, need)| plan.as_ref().is_some_and(|plan| plan.needs.contains(need)));
        drafts.parallel_if_assumed = needed.map(|own| own.0).collect();
    }
    for draft in drafts.each() {
        draft.checks.retain(|check| !options.assume.contains(&check.kind));
    }
    (drafts, lost)
}

/// Whether a loop has nothing against a parallel plan that the bodies of its callees could not settle.
pub(crate) fn may_be_parallel_but_for_calls(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
) -> bool {
    let graph = &examined.graph;
    // A bound that is reloaded may have a count once the callees are known not to change it.
    let may_get_count = |&(exiting, count): &(BlockId, ExitCount)| {
        let test = slices::slice(graph, [graph.function.terminator(exiting)], |op| !matches!(op, Op::Load(_)));
        let is_phi = |value: &ValueId| matches!(graph.function[*value].op, Op::Phi(_));
        count.exact().is_some()
            || test.iter().any(|value| graph.inductions.contains(value))
                && test.iter().filter(|value| is_phi(value)).count() == 1
    };
    let is_free = |scev: &Scev<'_>| {
        let candidates = Candidates::of(scev, subject.accesses, graph);
        constraints::gather(graph, |own| own.is_certain && !candidates.may_free(own.source)).is_some()
    };
    // Fortran passes a loop's variable by reference, and reloads it for the step.
    let is_reloaded = |&phi: &ValueId| {
        let is_slot = |part: &ValueId| matches!(&graph.function[*part].op, Op::Load(own) if matches!(graph.function[own.pointer].op, Op::Alloca(_) | Op::Global(_)));
        let steps = slices::slice(graph, graph.function[phi].op.operands(), |op| matches!(op, Op::Binary { .. }));
        steps.len() == 2 && steps.iter().any(is_slot)
    };
    let has_roles = |roles: Result<Roles, ValueId>| match roles {
        Ok(roles) => roles.cursors.is_empty() && roles.fixed_order.iter().all(is_reloaded),
        Err(phi) => is_reloaded(&phi),
    };
    graph.count.exits.iter().all(may_get_count) && has_roles(Roles::of(scev, subject, uses, examined)) && is_free(scev)
}

/// Also tells whether a parallel plan is missing that a licence might give.
fn search(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
    verdict: Option<&Loop>,
) -> (Drafts, Reached, bool) {
    let promise = verdict.and_then(|verdict| verdict.promise.as_ref());
    let mut attempt = Planner::new(scev, subject, uses, examined).attempt(verdict, promise, &[]);
    let lost = focus::complete(scev, subject, uses, examined, promise, &mut attempt);
    let is_missing = attempt.drafts.parallel.is_none();
    let is_large = examined.graph.accesses.len() > limits_for(subject, &examined.graph).count(Limit::CheckedAccesses);
    let lost = lost
        | Reached::when(attempt.is_cut_short && is_missing, Limit::PairSteps)
        | Reached::when(attempt.lacks_orders && attempt.drafts.vector.is_none(), Limit::OrderRounds)
        | Reached::when(is_large && is_missing, Limit::CheckedAccesses);
    (attempt.drafts, lost, is_missing && !attempt.is_hopeless[1] && attempt.unknown_phi.is_none())
}
