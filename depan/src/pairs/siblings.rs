//! The test of two accesses in sibling loops, whose iterations are lined up by their numbers as fusion would.
//!
//! # Why "they do not meet" is sound
//!
//! The system is that of the pair's innermost level, with one more row for the two iteration numbers. A pair that has no such
//! system, and a solver that runs out of steps, count as meeting.

use depan_ir::LoopId;
use depan_scev::symbolic::Goal;
use depan_scev::{Poly, Scev, Symbol};
use depan_solver::{Budget, Int, Outcome};

use super::comparison::Comparison;
use super::meeting::Meeting;
use super::overlap::Overlap;
use super::pair::Pair;
use crate::access::{Accesses, SitePair};
use crate::report::AccessId;

/// Whether `source`, in some iteration of the first loop, may conflict with `sink` in an iteration of the second that has a lower
/// number.
pub(crate) fn may_meet_in_earlier_iteration(
    scev: &Scev<'_>,
    accesses: &Accesses<'_>,
    [source, sink]: [AccessId; 2],
    [first_loop, second_loop]: [LoopId; 2],
    budget: &mut Budget,
) -> bool {
    let mut conflicts = accesses.aliases(source, sink).into_iter().filter(|sites| sites.alias.binds);
    conflicts.any(|SitePair { site_ids, alias }| {
        let Some(pair) = Pair::of(accesses, site_ids, alias) else { return true };
        let level = pair.common.loops.len();
        let blocks = pair.sides.each_ref().map(|side| side.context.block());
        let has_one_base = || scev.is_same_at(pair.sides[0].address.base(), blocks, pair.common.same_iteration(level));
        if pair.common.irreducible_at.is_some() || !has_one_base() {
            return true;
        }
        let comparison = Comparison::new(scev, &pair, level);
        if has_example(scev, &pair, &comparison, [first_loop, second_loop]) {
            return true;
        }
        let mut overlap = Overlap::of(scev, &pair, comparison);
        let mut iterations_between = overlap.distance(first_loop, second_loop).negated();
        iterations_between.add_constant(&-Int::ONE);
        overlap.model.system.require_nonnegative(iterations_between);
        scev.count_solver_calls(1);
        overlap.model.system.solve(budget) != Outcome::Infeasible
    })
}

/// Whether a sample shows that the system has a solution.
fn has_example(scev: &Scev<'_>, pair: &Pair<'_>, comparison: &Comparison<'_>, loops: [LoopId; 2]) -> bool {
    let Some(meeting) = Meeting::of(scev, pair, comparison) else { return false };
    let [first, second] = loops.map(|id| Poly::from(Symbol::counter(id)));
    let iterations_between = first - comparison.executions.model().second(&second);
    let mut goals = meeting.goals();
    goals.insert(0, Goal::at_least(&iterations_between, 1));
    comparison.executions.sample().is_some_and(|sample| sample.with(&goals).is_some())
}
