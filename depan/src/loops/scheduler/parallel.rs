//! A plan under which the iterations of a loop do not meet in memory.
//!
//! # Why they do not
//!
//! Each carried constraint is either between the sites of one private copy, or is ruled out by a check of the plan.

use depan_scev::Scev;

use super::drafts::Draft;
use super::plan_checks::{Broken, PlanChecks, Streams};
use super::problem::Problem;
use crate::checks::Span;

pub(super) fn in_parallel(scev: &mut Scev<'_>, problem: &Problem<'_, '_>, streams: &mut Streams) -> Option<Draft> {
    let carried = || problem.open.iter().filter(|constraint| constraint.is_carried());
    // This spares making checks for the others.
    if carried().any(|constraint| constraint.is_firm && constraint.is_carried_under_checks()) {
        return None;
    }
    let mut checks = PlanChecks::isolating_groups(scev, problem, streams)?;
    for constraint in carried() {
        let graph_checks_suffice = !constraint.is_carried_under_checks();
        if !checks.rule_out(scev, Broken { constraint, span: Span::Carried, graph_checks_suffice }) {
            return None;
        }
    }

    let mut plan = Draft { graph_checks: checks.graph_checks(None), ..Draft::default() };
    if problem.analysis.graph.is_innermost() && problem.analysis.scalar_call.is_none() {
        let left = problem.constraints.iter().filter(|constraint| checks.leave_within_iteration(constraint));
        plan.within_iteration = Some(left.map(|constraint| (constraint.source, constraint.sink)).collect());
    }
    plan.checks = checks.into_checks(scev);
    Some(plan)
}
