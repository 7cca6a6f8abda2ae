//! Schedules the accesses of a loop with the cheapest means that will do: first checks and orders, and then private copies.

use depan_scev::Scev;

use super::constraints::{self, Constraint};
use super::drafts::Draft;
use super::lockstep::in_lockstep;
use super::order::{Order, Width};
use super::outcome::{ByGoal, Help, Schedules};
use super::parallel::in_parallel;
use super::plan_checks::Streams;
use super::privatization::{Candidates, Choice};
use super::problem::{Problem, SiteGroups};
use super::reordering::Sequence;
use super::roles::Roles;
use super::trust::take_on_trust;
use crate::limits::{Limit, Limits};
use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::StatementGraph;
use crate::report::{Licence, Need};

/// How many times as many accesses as an innermost loop any other may have. Its plan covers those of the loops inside it.
const OUTER_FACTOR: u64 = 8;

/// The limits on the plans of one loop.
pub(crate) fn plan_limits(graph: &StatementGraph<'_>) -> Limits {
    let mut limits = graph.scenario.options.limits;
    if !graph.is_innermost() {
        for limit in [Limit::CheckedAccesses, Limit::ShapedAccesses] {
            limits = limits.with(limit, limits.get(limit).saturating_mul(OUTER_FACTOR));
        }
    }
    limits
}

/// Whether a loop may have too many constraints to keep.
pub(super) fn is_too_large(graph: &StatementGraph<'_>) -> bool {
    let most = plan_limits(graph).count(Limit::CheckedAccesses);
    let writers = graph.members.iter().filter(|&&access| graph.analysis[access].writes).count();
    graph.members.len() * writers > most.saturating_mul(most)
}

/// The schedules as far as memory goes. They keep every other access off each of the `isolated` sites.
pub(super) fn schedule(
    scev: &mut Scev<'_>,
    analysis: &LoopAnalysis<'_>,
    roles: &Roles,
    isolated: SiteGroups,
    licences: &[Licence],
) -> Schedules {
    let graph = &analysis.graph;
    // No order lets one lane of an outer loop wait for the next.
    if !graph.is_innermost() && !roles.has_independent_lanes() {
        return Schedules::out_of_reach();
    }
    let candidates = Candidates::of(scev, graph);
    let rules_out_both = |constraint: &Constraint| {
        !graph.is_innermost() && candidates.cannot_remove(constraint) && constraint.checked.carried == Some(1)
    };
    let Some(mut constraints) = constraints::gather(scev, graph, rules_out_both) else {
        return Schedules::out_of_reach();
    };
    let trusted = take_on_trust(scev, graph, licences, &candidates, &mut constraints);

    let mut search = Search {
        analysis,
        roles,
        candidates: &candidates,
        constraints: &constraints,
        isolated,
        streams: Streams::default(),
        schedules: Schedules::default(),
    };
    search.without_copies(scev);
    search.with_copies(scev);
    let mut schedules = search.finish();
    for plan in schedules.plans_mut() {
        plan.needs.extend(&trusted);
    }
    schedules
}

struct Search<'s, 'a> {
    analysis: &'s LoopAnalysis<'a>,
    roles: &'s Roles,
    candidates: &'s Candidates,
    constraints: &'s [Constraint],
    isolated: SiteGroups,
    streams: Streams,
    /// What has been found so far.
    schedules: Schedules,
}

impl Search<'_, '_> {
    fn lacks_parallel_plan(&self) -> bool {
        self.schedules.parallel.plan.is_none() && self.roles.has_independent_lanes()
    }

    fn has_unavoidable_dependence(&self) -> bool {
        self.constraints.iter().any(|constraint| self.candidates.cannot_remove(constraint))
    }

    fn without_copies(&mut self, scev: &mut Scev<'_>) {
        let plans = self.solve(scev, self.isolated.clone(), ByGoal { vector: true, parallel: true });
        self.keep_first(plans);
    }

    fn with_copies(&mut self, scev: &mut Scev<'_>) {
        let graph = &self.analysis.graph;
        let may_gain_lanes = graph.is_innermost() && self.schedules.vector.plan.is_none();
        if !may_gain_lanes && !self.lacks_parallel_plan() {
            return;
        }
        let cells = self.candidates.cells(scev, graph, &self.isolated);
        let choices = if self.lacks_parallel_plan() && !self.has_unavoidable_dependence() {
            let arrays = self.candidates.arrays(scev, graph, self.constraints, &self.isolated);
            self.schedules.parallel.reached |= arrays.reached;
            Choice::with_arrays(graph, &cells, arrays)
        } else {
            Choice::of_cells(&cells).into_iter().collect()
        };
        for choice in choices {
            self.try_choice(scev, &choice);
        }
    }

    fn try_choice(&mut self, scev: &mut Scev<'_>, choice: &Choice) {
        let suits_vector_plan = choice.suits_lanes || !self.analysis.graph.is_innermost();
        let wanted = ByGoal {
            vector: self.schedules.vector.plan.is_none() && suits_vector_plan,
            parallel: self.lacks_parallel_plan(),
        };
        if !wanted.vector && !wanted.parallel {
            return;
        }
        let mut groups = self.isolated.clone();
        for copy in &choice.copies {
            groups.add(&copy.sites);
        }
        let mut plans = self.solve(scev, groups, wanted);
        for plan in plans.both_mut().into_iter().flatten() {
            plan.reduces_array = choice.reduces_array;
            for copy in &choice.copies {
                plan.variables.extend(copy.variables.iter().cloned());
                if copy.needs_reassociation {
                    plan.needs.push(Need::Reassociation);
                }
            }
        }
        self.keep_first(plans);
    }

    /// An earlier plan needs less than a later one.
    fn keep_first(&mut self, plans: ByGoal<Option<Draft>>) {
        for (outcome, plan) in self.schedules.both_mut().into_iter().zip([plans.vector, plans.parallel]) {
            if outcome.plan.is_none() {
                outcome.plan = plan;
            }
        }
    }

    /// The plans that are wanted, with these groups of sites set apart.
    fn solve(&mut self, scev: &mut Scev<'_>, groups: SiteGroups, wanted: ByGoal<bool>) -> ByGoal<Option<Draft>> {
        let problem = Problem::new(self.analysis, self.constraints, groups);
        let is_innermost = self.analysis.graph.is_innermost();
        let mut plans = ByGoal::<Option<Draft>>::default();
        // The vector plan of an outer loop may be its parallel one.
        if (wanted.parallel || !is_innermost) && self.roles.has_independent_lanes() {
            plans.parallel = in_parallel(scev, &problem, &mut self.streams);
        }
        if !wanted.vector || self.analysis.scalar_call.is_some() {
            return plans;
        }
        if is_innermost {
            match in_lockstep(scev, &problem, self.roles, &mut self.streams) {
                Ok(plan) => plans.vector = Some(plan),
                Err(reached) => self.schedules.vector.reached |= reached,
            }
        } else {
            plans.vector = outer_vector_plan(&problem, plans.parallel.as_ref());
        }
        plans
    }

    /// Says what would help each goal that has not been reached, and is not out of reach.
    fn finish(mut self) -> Schedules {
        let parallel_plan = &self.schedules.parallel.plan;
        if parallel_plan.as_ref().is_none_or(|plan| plan.reduces_array) && !self.has_unavoidable_dependence() {
            self.schedules.parallel.helps = self.helps();
        }
        if self.schedules.vector.plan.is_none() && self.may_have_an_order() {
            self.schedules.vector.helps = self.helps();
        }
        self.schedules
    }

    /// Whether two lanes could keep the dependences that no assumption would remove.
    fn may_have_an_order(&self) -> bool {
        let graph = &self.analysis.graph;
        let will_stay = |constraint: &&Constraint| {
            self.candidates.cannot_remove(constraint) || !constraint.is_inexact && constraint.unchecked.same_iteration
        };
        let edges = self.constraints.iter().filter(will_stay).map(Constraint::checked_edge);
        !graph.is_innermost() || Sequence::find(graph, self.roles, edges, 2).is_some()
    }

    /// What might remove the dependences that are left.
    fn helps(&self) -> Vec<Help> {
        let graph = &self.analysis.graph;
        let left = || self.constraints.iter().filter(|constraint| constraint.is_carried_under_checks());
        let mut helps = Vec::new();
        let is_small_nest =
            graph.level() == 0 && graph.members.len() <= graph.scenario.options.limits.count(Limit::CheckedAccesses);
        if is_small_nest && left().any(|constraint| constraint.is_cut_short) {
            helps.push(Help::MoreSteps);
        }
        if self.streams.has_unwritable_check {
            helps.push(Help::LoadsInChecks);
        }
        helps.push(Help::SimplerAddresses);
        if left().any(|constraint| !constraint.is_firm && constraint.is_within_one_array(graph)) {
            helps.push(Help::SubscriptChecks);
        }
        helps
    }
}

/// The lanes of an outer loop may interleave in any way, so no order keeps anything. Either what the loop carries is further
/// apart than the width, or the plan for threads serves the lanes too.
fn outer_vector_plan(problem: &Problem<'_, '_>, parallel_plan: Option<&Draft>) -> Option<Draft> {
    let width = Order::Interleaved.width_for_all(problem.open.iter().map(Constraint::unchecked_edge));
    let plan = if problem.groups.is_empty() && width > Width::SCALAR {
        Draft { width: width.lanes(), ..Draft::default() }
    } else {
        parallel_plan?.clone()
    };
    Some(Draft { order: problem.analysis.graph.members_in_block_order(), ..plan })
}
