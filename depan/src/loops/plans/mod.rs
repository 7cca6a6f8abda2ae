//! The plans of a loop: how it can run in lockstep and in parallel, by means that its verdict may not assume.
//!
//! The [scheduler](crate::loops::scheduler) is asked first of the loop as the function has it. Where it fails, it says what would
//! help. If an assumption that a run-time check can confirm would [give that](help), the loop is [analysed again](predicated) under
//! the assumption, and the plan also has that check. If only a licence would, the plans name the licence.

mod early_loads;
mod entry;
mod help;
mod predicated;
pub(crate) mod premises;
mod reloads;

use depan_scev::Scev;
use itertools::Itertools;

use super::scheduler::{ByGoal, Distinctness, Draft, Given, Help, Scheduler, Schedules, plan_limits};
use crate::limits::{Limit, Reached};
use crate::report::{Check, CheckId, Licence, Plans};

pub(crate) use entry::OneEntry;
pub(crate) use predicated::NestBudget;
pub(crate) use reloads::{Reloads, origin};

/// The plans of a loop, before their checks have ids.
#[derive(Default)]
pub(crate) struct Planned {
    pub vector: Option<Draft>,
    pub parallel: Option<Draft>,
    parallel_if_assumed: Vec<Licence>,
    /// The limits that may have cost it a plan.
    pub reached: Reached,
}

impl Planned {
    pub fn find(scev: &mut Scev<'_>, scheduler: &Scheduler<'_, '_>, budget: &mut NestBudget) -> Planned {
        let options = scheduler.analysis.graph.scenario.options;
        let (mut schedules, reached) = search(scev, scheduler, &options.licences, budget);
        for plan in schedules.plans_mut() {
            plan.checks.retain(|check| !options.assume.contains(&check.kind));
        }
        let ByGoal { vector, parallel } = schedules;
        // No licence speaks of a phi.
        let may_want_licence =
            parallel.plan.is_none() && parallel.helps.iter().any(|help| !matches!(help, Help::ClosedForm(_)));
        let parallel_if_assumed =
            if may_want_licence { licences_for_parallel(scev, scheduler, budget) } else { Vec::new() };
        Planned { vector: vector.plan, parallel: parallel.plan, parallel_if_assumed, reached }
    }

    /// The plans, with the id that `number` gives each check.
    pub fn numbered(self, mut number: impl FnMut(Check) -> CheckId) -> Plans {
        Plans {
            vector: self.vector.map(|plan| plan.into_vector_plan(&mut number)),
            parallel: self.parallel.map(|plan| plan.into_parallel_plan(&mut number)),
            parallel_if_assumed: self.parallel_if_assumed,
        }
    }
}

/// The schedules under these licences, and the limits that may have cost one.
fn search(
    scev: &mut Scev<'_>,
    scheduler: &Scheduler<'_, '_>,
    licences: &[Licence],
    budget: &mut NestBudget,
) -> (Schedules, Reached) {
    let graph = &scheduler.analysis.graph;
    let mut schedules = scheduler.with_means(scev, Given { licences, fixed_sites: &[] });
    let mut reached = Reached::default();
    if graph.members.len() > plan_limits(graph).count(Limit::CheckedAccesses) {
        reached |= Reached::when(schedules.parallel.plan.is_none() && graph.can_be_scheduled(), Limit::CheckedAccesses);
    } else if let Some(assumptions) = help::assumptions_for(scev, graph, &schedules) {
        reached |= predicated::improve(scev, graph, licences, assumptions, budget, &mut schedules);
    }
    for outcome in schedules.both().into_iter().filter(|outcome| outcome.plan.is_none()) {
        reached |= outcome.reached;
    }
    (schedules, reached)
}

/// The licences that the user has not given, and that together would give the loop a parallel plan.
fn licences_for_parallel(scev: &mut Scev<'_>, scheduler: &Scheduler<'_, '_>, budget: &mut NestBudget) -> Vec<Licence> {
    let graph = &scheduler.analysis.graph;
    let given = &graph.scenario.options.licences;
    let is_worth_trying = |more: &Distinctness| !given.contains(&more.licence()) && more.concerns(scev, graph);
    let to_try = Distinctness::ALL.into_iter().filter(is_worth_trying).collect_vec();
    if to_try.is_empty() {
        return Vec::new();
    }
    let licences = given.iter().copied().chain(to_try.iter().map(|more| more.licence())).collect_vec();
    let (schedules, _) = search(scev, scheduler, &licences, budget);
    let Some(plan) = schedules.parallel.plan else { return Vec::new() };
    to_try.into_iter().filter(|more| plan.needs.contains(&more.need())).map(Distinctness::licence).collect()
}
