//! From the analysis of a loop and the means that are allowed, how the loop can run in lockstep and in parallel.
//!
//! # Why a schedule holds
//!
//! A run is as good as the program's if it keeps every link of the [statement graph](crate::loops::statements). The scheduler
//! accounts for each link between two iterations:
//!
//! | The link | [As written](Scheduler::without_means) | [With means](Scheduler::with_means) |
//! |---|---|---|
//! | runs through a header phi | an induction, a reduction or a fixed-order phi | any [role](roles) |
//! | decides whether an iteration runs | one counted exit | what the [exits] need |
//! | joins two accesses to one variable in memory | the [order] of the blocks | a [private copy](privatization) |
//! | joins any other two accesses | the order of the blocks | another order, a [check](plan_checks), or [trust] |
//!
//! Where it cannot, it says [what would help](Help).

mod as_written;
mod constraints;
mod distinct;
mod drafts;
mod exits;
mod lockstep;
mod memory;
mod obstacles;
mod order;
mod outcome;
mod parallel;
mod plan_checks;
mod privatization;
mod problem;
mod prospects;
mod range_test;
mod reordering;
mod roles;
#[cfg(test)]
mod tests;
mod trust;
mod variables;
mod vectors;

use depan_scev::Scev;

use super::analysis::LoopAnalysis;
use crate::access::SiteId;
use crate::report::{Licence, Need};
use as_written::{AsWritten, Carried};
use problem::SiteGroups;
use roles::Roles;

pub(super) use as_written::CarriedDependence;
pub(super) use distinct::Distinctness;
pub(crate) use drafts::Draft;
pub(super) use memory::plan_limits;
pub(super) use outcome::{ByGoal, Help, Outcome, Schedules};
pub(crate) use prospects::{may_be_parallel_but_for_calls, needs_the_iteration_before};

/// What the scheduler may take as given.
#[derive(Clone, Copy)]
pub(super) struct Given<'m> {
    /// What the user has vouched for.
    pub licences: &'m [Licence],
    /// The sites of the loads that the scenario takes not to change. A schedule has to keep all writes off them.
    pub fixed_sites: &'m [SiteId],
}

pub(crate) struct Scheduler<'s, 'a> {
    pub(super) analysis: &'s LoopAnalysis<'a>,
    carried: Carried,
}

impl<'s, 'a> Scheduler<'s, 'a> {
    pub fn new(analysis: &'s LoopAnalysis<'a>) -> Self {
        Self { analysis, carried: Carried::by(&analysis.graph) }
    }

    /// The verdict: how the loop can run as it is written. The scheduler adds no check, but it also answers for the case that the
    /// checks pass which the graph has already.
    pub(super) fn without_means(&self) -> AsWritten<'_> {
        AsWritten::of(self.analysis, &self.carried)
    }

    /// The schedules that need least of the means: checks, another order, private copies and the given licences.
    pub(super) fn with_means(&self, scev: &mut Scev<'_>, given: Given<'_>) -> Schedules {
        if !self.analysis.graph.can_be_scheduled() {
            return Schedules::out_of_reach();
        }
        let mut schedules = self.account_for_all_links(scev, given).unwrap_or_else(Schedules::both_lacking);
        if self.analysis.scalar_call.is_some() {
            schedules.vector = Outcome::out_of_reach();
        }
        schedules
    }

    /// The error is what both schedules lack before memory is looked at.
    fn account_for_all_links(&self, scev: &mut Scev<'_>, given: Given<'_>) -> Result<Schedules, Help> {
        let roles = Roles::of(scev, self.analysis).map_err(Help::ClosedForm)?;
        let exits = exits::requirements(scev, self.analysis).ok_or(Help::TripCount)?;

        let mut schedules = self.account_for_memory(scev, &roles, given);
        if !roles.has_independent_lanes() {
            schedules.parallel = Outcome::out_of_reach();
        } else if exits.need == Some(Need::Speculation) {
            // Only lanes can keep the first iteration that leaves.
            schedules.parallel = Outcome::lacking(vec![Help::TripCount]);
        }
        if schedules.plans_mut().next().is_none() {
            return Ok(schedules);
        }

        let scalars = variables::scalars(scev, self.analysis, &roles);
        for plan in schedules.plans_mut() {
            plan.variables.splice(..0, scalars.iter().cloned());
            if !exits.checks.is_empty() {
                plan.checks.extend(exits.checks.iter().cloned());
                plan.graph_checks = None;
            }
            plan.needs.extend(roles.needs.iter().copied().chain(exits.need));
            if given.licences.contains(&Licence::Reassociation) {
                plan.needs.retain(|&need| need != Need::Reassociation);
            }
        }
        Ok(schedules)
    }

    fn account_for_memory(&self, scev: &mut Scev<'_>, roles: &Roles, given: Given<'_>) -> Schedules {
        let graph = &self.analysis.graph;
        // Nothing else may touch the place to which a reduction stores its total, or a load that is taken not to change.
        let totals = roles.phis.iter().filter_map(|phi| phi.store_of_total);
        let sites_of_totals = totals.flat_map(|store| graph.accesses.sites.ids_of(store));
        let mut isolated = SiteGroups::default();
        for site in sites_of_totals.chain(given.fixed_sites.iter().copied()) {
            isolated.add(&[site]);
        }

        let may_stay_as_written = isolated.is_empty() && roles.has_independent_lanes();
        let is_too_large = memory::is_too_large(graph);
        if may_stay_as_written && (is_too_large || !self.carried.unchecked.carries) {
            self.carried.schedules(self.analysis)
        } else if is_too_large {
            Schedules::out_of_reach()
        } else {
            memory::schedule(scev, self.analysis, roles, isolated, given.licences)
        }
    }
}
