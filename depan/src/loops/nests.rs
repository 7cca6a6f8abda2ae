//! Gives each loop of a function its verdict and its plans, nest by nest.

use depan_ir::LoopId;
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::LoopAnalysis;
use super::plans::{NestBudget, Planned};
use super::scenario::Scenario;
use super::scheduler::Scheduler;
use super::statements::StatementGraph;
use super::verdicts;
use crate::forks::map_on_forks;
use crate::limits::{Limit, Reached};
use crate::report::Loop;

/// What has been found of one loop.
pub(crate) struct Judged {
    /// It has no plans yet, since their checks have no ids.
    pub verdict: Loop,
    pub plans: Planned,
    /// The limits that may have cost the verdict something.
    pub reached: Reached,
}

/// By the id of the loop.
pub(crate) fn judge_loops(scev: &mut Scev<'_>, scenario: &Scenario<'_>) -> Vec<Judged> {
    let flow = scenario.accesses.aliasing.flow;
    let ids = flow.loop_ids().collect_vec();
    // The loops inside a loop have the ids that follow its own.
    let nests = ids.chunk_by(|_, &next| flow[next].parent.is_some()).collect_vec();
    let mut loops = if scenario.options.parallel_nests && nests.len() > 1 {
        map_on_forks(scev, &nests, |fork, nest| judge_nest(fork, scenario, nest)).into_iter().flatten().collect_vec()
    } else {
        nests.iter().flat_map(|nest| judge_nest(scev, scenario, nest)).collect_vec()
    };
    judge_fusions(scev, scenario, &mut loops);
    loops
}

/// Inner loops go first, as their plans matter most when the nest's budget runs out.
fn judge_nest(scev: &mut Scev<'_>, scenario: &Scenario<'_>, nest: &[LoopId]) -> Vec<Judged> {
    if !scenario.accesses.coverage.is_judged(nest[0]) {
        let unjudged = |&id| verdicts::unjudged(scenario.accesses.aliasing.flow, id);
        let without_plans = |verdict| Judged { verdict, plans: Planned::default(), reached: Reached::default() };
        return nest.iter().map(unjudged).map(without_plans).collect();
    }
    let mut budget = NestBudget::default();
    let mut last_first: Vec<Judged> = Vec::with_capacity(nest.len());
    let mut previous: Option<LoopAnalysis<'_>> = None;
    for &id in nest.iter().rev() {
        let analysis = LoopAnalysis::new(scev, scenario, id);
        let scheduler = Scheduler::new(&analysis);
        let mut verdict = verdicts::verdict(scev, &scheduler);
        // An only child has the next id, and so has just been judged.
        if analysis.graph.flow[id].children.len() == 1
            && let (Some(child), Some(judged_child)) = (&previous, last_first.last_mut())
        {
            verdict.unroll_and_jam = Some(verdicts::unroll_and_jam(&analysis, &child.graph));
            judged_child.verdict.interchange = Some(verdicts::interchange(scev, &analysis, child));
        }
        let plans = Planned::find(scev, &scheduler, &mut budget);
        last_first.push(Judged { verdict, plans, reached: limits_on_size(&analysis.graph) });
        previous = Some(analysis);
    }
    last_first.reverse();
    last_first
}

/// The limits on the size of a loop that it is past.
fn limits_on_size(graph: &StatementGraph<'_>) -> Reached {
    let is_past = |limit, size: usize| Reached::when(size > graph.scenario.options.limits.count(limit), limit);
    let mut reached =
        is_past(Limit::LinkedAccesses, graph.members.len()) | is_past(Limit::Exits, graph.count.exits.len());
    if graph.level() == 0 {
        reached |= is_past(Limit::CheckedAccesses, graph.members.len());
    }
    reached
}

/// Asks of each loop whether it may be fused with its next sibling, which may be in another nest.
fn judge_fusions(scev: &mut Scev<'_>, scenario: &Scenario<'_>, loops: &mut [Judged]) {
    let flow = scenario.accesses.aliasing.flow;
    let mut latest_child: FxHashMap<Option<LoopId>, LoopId> = FxHashMap::default();
    for id in flow.loop_ids() {
        let Some(sibling) = latest_child.insert(flow[id].parent, id) else { continue };
        if !scenario.accesses.coverage.is_judged(sibling) {
            continue;
        }
        let first = StatementGraph::new(scev, scenario, sibling);
        let second = StatementGraph::new(scev, scenario, id);
        let Judged { verdict, reached, .. } = &mut loops[sibling.index()];
        verdict.fusion = verdicts::fusion(scev, &first, &second, reached);
    }
}
