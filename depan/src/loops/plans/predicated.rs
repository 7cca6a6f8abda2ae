//! Predicated analysis: one entry to a loop is analysed again under assumptions, and a plan that is found there checks them.
//!
//! ```c
//! for (i = 0; i < list->length; i += step) list->items[i] = 0;
//! ```
//!
//! The first round takes [`length` and `items` not to change](super::reloads). If the scheduler still fails, each further round adds
//! [premises](super::premises), here that `step` is positive.
//!
//! # Why such a plan holds
//!
//! It holds of each entry that meets the assumptions, and it runs only on those. Its first checks are those of the premises, which
//! the core asks for before it supposes them. The scheduler then keeps all writes off the loads that were taken not to change.

use depan_ir::{Type, ValueId};
use depan_scev::Scev;

use super::entry::{CheckedPremise, OneEntry};
use super::help::Assumptions;
use super::premises;
use super::reloads::origin;
use crate::access::Entries;
use crate::limits::{Limit, Reached};
use crate::loops::analysis::LoopAnalysis;
use crate::loops::scenario::Scenario;
use crate::loops::scheduler::{Draft, Given, Outcome, Scheduler, Schedules, plan_limits};
use crate::loops::statements::StatementGraph;
use crate::report::{Licence, Options, Scope};

/// One loop gets this fraction of the solver's steps for a nest.
const SHARE_OF_STEPS: u64 = 16;

/// The outer loops of a nest may solve one system for this many of its steps.
const STEPS_PER_SYSTEM: u64 = 300;

/// What the predicated analyses of one nest's outer loops have cost. Each loop around an access analyses it again, which a nest
/// of hundreds of loops cannot afford.
#[derive(Default)]
pub(crate) struct NestBudget {
    solved_systems: u64,
}

/// Adds to `best` the plans that assumptions give. Returns the limits that may have cost one.
pub(super) fn improve(
    scev: &Scev<'_>,
    graph: &StatementGraph<'_>,
    licences: &[Licence],
    Assumptions { reloads, needs_more_steps }: Assumptions,
    budget: &mut NestBudget,
    best: &mut Schedules,
) -> Reached {
    let limits = plan_limits(graph);
    let nest_steps = limits.get(Limit::NestSteps);
    if !graph.is_innermost() && budget.solved_systems > nest_steps / STEPS_PER_SYSTEM {
        return Limit::NestSteps.into();
    }
    let steps = if needs_more_steps { nest_steps } else { nest_steps / SHARE_OF_STEPS };
    let options = Options {
        scope: Scope::Nest,
        omit_subscripts: true,
        limits: limits.with(Limit::NestSteps, steps),
        ..graph.scenario.options.clone()
    };
    let entry = OneEntry::new(reloads);
    let core = entry.core(scev, graph.id);
    let mut rounds = Rounds { original: graph, licences, reached: entry.reloads.reached, entry, options };
    rounds.run(core, budget, best);

    let has_both_plans = best.both().iter().all(|outcome| outcome.plan.is_some());
    if has_both_plans || !best.wants_help() { Reached::default() } else { rounds.reached }
}

/// The analyses of one entry to a loop, each with more premises than the last.
struct Rounds<'r, 'g> {
    /// The loop as the function has it.
    original: &'r StatementGraph<'g>,
    licences: &'r [Licence],
    entry: OneEntry,
    options: Options,
    reached: Reached,
}

impl Rounds<'_, '_> {
    fn run(&mut self, mut core: Scev<'_>, budget: &mut NestBudget, best: &mut Schedules) {
        for number in 0..self.options.limits.get(Limit::PremiseRounds) {
            let solved_before = core.stats().solver_calls;
            let next_premises = self.round(&mut core, number, best);
            if !self.original.is_innermost() {
                budget.solved_systems += core.stats().solver_calls - solved_before;
            }
            let Some(narrower_core) = next_premises.and_then(|premises| self.entry.suppose(core, &premises)) else {
                return;
            };
            core = narrower_core;
        }
        self.reached |= Limit::PremiseRounds.into();
    }

    /// Analyses and schedules the loop with this core, and improves `best`. Returns what to suppose in the next round, or `None` if
    /// no further round can help.
    fn round(&mut self, core: &mut Scev<'_>, number: u64, best: &mut Schedules) -> Option<Vec<CheckedPremise>> {
        let StatementGraph { id, members, .. } = *self.original;
        let accesses = self.original.accesses.restricted(core, members, Entries::OneTo(id), &self.options.limits);
        let scenario = Scenario::new(core, &accesses, self.original.scenario.uses, &self.options);
        let analysis = LoopAnalysis::new(core, &scenario, id);
        let graph = &analysis.graph;
        self.reached |= scenario.reached;

        if number == 0 {
            self.entry.compare_reloads(core, graph)?;
        }
        let fixed_sites: Vec<_> =
            self.entry.reloads.fixed.iter().map(|&load| origin(graph, load)).collect::<Option<_>>()?;
        let given = Given { licences: self.licences, fixed_sites: &fixed_sites };
        let Schedules { vector, parallel } = Scheduler::new(&analysis).with_means(core, given);

        let mut adopt = |plan: Draft| self.in_original_terms(core, graph, plan);
        update(&mut best.vector, vector, &mut adopt);
        update(&mut best.parallel, parallel, &mut adopt);
        // A vector plan that reduces an array is that of an outer loop, and will be replaced along with the parallel one.
        if best.vector.plan.is_some() {
            best.vector.end_search();
        }
        if !best.wants_help() {
            return None;
        }
        let premises = self.next_premises(core, graph, best);
        if premises.is_empty() { None } else { Some(premises) }
    }

    /// A plan of this round as one for the original loop. `None` if one of its checks cannot be evaluated safely.
    fn in_original_terms(&self, core: &mut Scev<'_>, graph: &StatementGraph<'_>, mut plan: Draft) -> Option<Draft> {
        let own_checks = self.entry.with_safe_loads(core, graph, plan.checks)?;
        plan.checks = self.entry.checks.iter().cloned().chain(own_checks).collect();
        plan.graph_checks = None;
        // A pointer that only compares equal may belong to another object.
        let may_stand_in = |&(load, earlier): &(ValueId, ValueId)| {
            !self.entry.reloads.compared.contains(&(load, earlier)) || matches!(graph.function[load].ty, Type::Int(_))
        };
        plan.repeated_loads = self.entry.reloads.equal.iter().copied().filter(may_stand_in).collect();
        plan.renumber_accesses(|access| self.original.members[access.index()]);
        Some(plan)
    }

    /// The premises to add, of the likeliest kind that has any.
    fn next_premises(&self, core: &mut Scev<'_>, graph: &StatementGraph<'_>, best: &Schedules) -> Vec<CheckedPremise> {
        let usual = premises::usual(core, graph);
        let mut next = self.entry.checkable(core, graph, usual);
        if next.is_empty() && best.parallel.plan.is_none() {
            let inner_counts = premises::inner_counts(core, graph);
            next = self.entry.checkable(core, graph, inner_counts);
        }
        // A stride of one is the last resort, and only for lockstep.
        if next.is_empty() && best.vector.plan.is_none() {
            let unit_strides = premises::unit_strides(core, graph);
            next = self.entry.checkable(core, graph, unit_strides);
        }
        next
    }
}

/// Takes in the outcome of a round. `adopt` makes a plan for the original loop of the round's.
fn update(best: &mut Outcome, round: Outcome, adopt: impl FnOnce(Draft) -> Option<Draft>) {
    best.reached |= round.reached;
    let Some(plan) = round.plan else {
        // What is out of reach under these assumptions stays so under more.
        if round.helps.is_empty() {
            best.end_search();
        }
        return;
    };
    let is_better = best.plan.as_ref().is_none_or(|known| known.reduces_array && !plan.reduces_array);
    if is_better && let Some(plan) = adopt(plan) {
        if !plan.reduces_array {
            best.end_search();
        }
        best.plan = Some(plan);
    }
}
