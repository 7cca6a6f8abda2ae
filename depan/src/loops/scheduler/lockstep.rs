//! A plan under which consecutive iterations of an innermost loop can run together.
//!
//! # Why they can
//!
//! Each constraint is either kept by the plan's [order](super::reordering), or a check rules out its instances within one group of
//! lanes. The search starts with an order for the constraints that no check is likely to remove. If that order breaks a
//! constraint for which there is no check, the next order has to keep that constraint too.

use depan_scev::Scev;
use itertools::Itertools;

use super::constraints::Constraint;
use super::drafts::Draft;
use super::plan_checks::{Broken, PlanChecks, Streams};
use super::problem::Problem;
use super::reordering::Sequence;
use super::roles::Roles;
use crate::checks::Span;
use crate::limits::{Limit, Reached};
use crate::report::Need;

/// The error has the limit at which the search ended, if any.
pub(super) fn in_lockstep(
    scev: &mut Scev<'_>,
    problem: &Problem<'_, '_>,
    roles: &Roles,
    streams: &mut Streams,
) -> Result<Draft, Reached> {
    let graph = &problem.analysis.graph;
    let options = graph.scenario.options;
    let no_plan = Reached::default();

    if !starts_with_short_cycle(&problem.open) {
        let edges = problem.open.iter().map(Constraint::unchecked_edge);
        if let Some(sequence) = Sequence::find(graph, roles, edges, options.lanes()) {
            let checks = PlanChecks::isolating_groups(scev, problem, streams).ok_or(no_plan)?;
            return Ok(plan(scev, problem, roles, sequence, checks));
        }
    }

    // Two accesses to one array in one iteration are seldom kept apart by a check.
    let is_hard_to_check = |constraint: &Constraint| {
        constraint.is_firm || constraint.checked.same_iteration && constraint.is_within_one_array(graph)
    };
    let mut is_left_to_order = problem.open.iter().map(is_hard_to_check).collect_vec();
    for _ in 0..options.limits.get(Limit::OrderRounds) {
        let to_keep = is_left_to_order.iter().positions(|&is_left| is_left).map(|at| problem.open[at].checked_edge());
        let sequence = Sequence::find(graph, roles, to_keep, options.lanes()).ok_or(no_plan)?;
        let mut checks = PlanChecks::isolating_groups(scev, problem, streams).ok_or(no_plan)?;
        let uncheckable = rule_out_broken(scev, problem, &sequence, &mut checks);
        if uncheckable.is_empty() {
            return Ok(plan(scev, problem, roles, sequence, checks));
        }
        if uncheckable.iter().all(|&position| is_left_to_order[position]) {
            return Err(no_plan);
        }
        for position in uncheckable {
            is_left_to_order[position] = true;
        }
    }
    Err(Limit::OrderRounds.into())
}

/// Adds checks against the open constraints that a sequence breaks. Returns the positions of those that have none.
fn rule_out_broken(
    scev: &mut Scev<'_>,
    problem: &Problem<'_, '_>,
    sequence: &Sequence,
    checks: &mut PlanChecks<'_, '_>,
) -> Vec<usize> {
    let wanted_lanes = problem.analysis.graph.scenario.options.lanes();
    let lanes = sequence.width.lanes().map_or(wanted_lanes, |most| most.min(wanted_lanes));
    let mut uncheckable = Vec::new();
    for (position, constraint) in problem.open.iter().enumerate() {
        if !sequence.breaks(constraint.unchecked_edge()) {
            continue;
        }
        let broken = Broken {
            constraint,
            span: Span::Lanes { least: u64::from(!constraint.unchecked.same_iteration), lanes },
            graph_checks_suffice: !sequence.width.joins(constraint.checked),
        };
        if !checks.rule_out(scev, broken) {
            uncheckable.push(position);
        }
    }
    uncheckable
}

fn plan(
    scev: &mut Scev<'_>,
    problem: &Problem<'_, '_>,
    roles: &Roles,
    sequence: Sequence,
    checks: PlanChecks<'_, '_>,
) -> Draft {
    let needs = if relies_on_order(problem, roles, &sequence) { vec![Need::Reorder] } else { Vec::new() };
    let width = checks.lanes().or(sequence.width.lanes());
    let graph_checks = checks.graph_checks(sequence.width.lanes());
    Draft { checks: checks.into_checks(scev), graph_checks, needs, width, order: sequence.accesses, ..Draft::default() }
}

/// Whether the first two accesses that depend on each other within two iterations do so in both directions, as those of two arrays
/// that may alias do. No order keeps both, so this spares the search for one.
fn starts_with_short_cycle(constraints: &[Constraint]) -> bool {
    let is_short = |constraint: &&Constraint| {
        constraint.source != constraint.sink && constraint.unchecked.least().is_some_and(|least| least <= 1)
    };
    let mut short = constraints.iter().filter(is_short);
    let Some(first) = short.next() else { return false };
    short.any(|back| back.source == first.sink && back.sink == first.source)
}

/// Whether some order of the blocks that follows their edges could break what the sequence keeps.
fn relies_on_order(problem: &Problem<'_, '_>, roles: &Roles, sequence: &Sequence) -> bool {
    if !sequence.is_block_order {
        return true;
    }
    let layout = &problem.analysis.graph.accesses.layout;
    let is_kept_by_sequence_alone = |constraint: &Constraint| {
        sequence.width.joins(constraint.unchecked)
            && !sequence.breaks(constraint.unchecked_edge())
            && !layout.leads_to(constraint.source, constraint.sink)
    };
    let has_one_block_order = || sequence.accesses.iter().tuple_windows().all(|(&a, &b)| layout.leads_to(a, b));
    // A value from another lane ties accesses together that no constraint does.
    problem.open.iter().any(is_kept_by_sequence_alone) || !roles.has_independent_lanes() && !has_one_block_order()
}
