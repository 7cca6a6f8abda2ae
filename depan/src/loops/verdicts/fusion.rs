//! Whether a loop may be fused with the one that runs next, as far as dependences go.
//!
//! # Why it is then legal
//!
//! The fused loop runs iteration `k` of the first and then of the second, each while it has one. That reverses exactly
//! the dependences from an iteration of the first loop to an earlier one of the second. What lies between the loops has
//! to move out of the way, past either of them, so it may have no dependence on either and must pass control on. Nothing
//! there or in the second loop may need a result of the first that has no closed form.

use depan_ir::{BlockId, Function, ValueId};
use depan_scev::Scev;
use depan_solver::Budget;
use itertools::Itertools;

use crate::limits::{Limit, Reached};
use crate::loops::statements::{StatementGraph, may_stop};
use crate::pairs::may_meet_in_earlier_iteration;
use crate::report::{AccessId, Legality};

/// The test of two loops may take this fraction of the steps of one pair.
const SHARE_OF_STEPS: u64 = 8;

/// The two are sibling loops. The result is `None` if the second cannot follow the first.
pub(crate) fn fusion(
    scev: &mut Scev<'_>,
    first: &StatementGraph<'_>,
    second: &StatementGraph<'_>,
    reached: &mut Reached,
) -> Option<Legality> {
    let between = blocks_between(first, second)?;
    let mut legality = Legality { with: second.id, legal: false, blocked_by: None };
    if !are_regular(first, second, &between) {
        return Some(legality);
    }
    let limits = &first.scenario.options.limits;
    if first.members.len() * second.members.len() > limits.count(Limit::FusedPairs) {
        *reached |= Limit::FusedPairs.into();
        return Some(legality);
    }

    let steps = limits.get(Limit::PairSteps) / SHARE_OF_STEPS;
    let mut budget = Budget::new(steps);
    let is_reversed = |&(source, sink): &(AccessId, AccessId)| {
        may_meet_in_earlier_iteration(scev, first.accesses, [source, sink], [first.id, second.id], &mut budget)
    };
    let mut across = itertools::iproduct!(first.members.iter().copied(), second.members.iter().copied());
    legality.blocked_by = dependence_on_the_way(first, second, &between).or_else(|| across.find(is_reversed));
    *reached |= Reached::when(budget.spent() == steps, Limit::PairSteps);

    let after_first = instructions_in(first.function, &between).chain(second.instructions());
    legality.legal = legality.blocked_by.is_none() && !uses_result_of(scev, first, after_first);
    Some(legality)
}

/// The blocks that may run on the way from the first loop to the second. `None` if there is no such way.
fn blocks_between(first: &StatementGraph<'_>, second: &StatementGraph<'_>) -> Option<Vec<BlockId>> {
    let (flow, layout) = (first.flow, &first.accesses.layout);
    let [start, end] = [first.id, second.id].map(|id| flow.order_of(flow[id].header));
    if !layout.reaches(start, end) {
        return None;
    }
    let is_between = |&block: &BlockId| {
        !flow.contains(first.id, block) && !flow.contains(second.id, block) && layout.reaches(flow.order_of(block), end)
    };
    let span = &flow.reverse_post_order()[start as usize..end as usize + flow.blocks_of(second.id).len()];
    Some(span.iter().copied().filter(is_between).collect())
}

fn instructions_in(function: &Function<'_>, blocks: &[BlockId]) -> impl Iterator<Item = ValueId> {
    blocks.iter().flat_map(|&block| function[block].instructions.iter().copied())
}

/// Whether both loops are counted, and control is sure to pass through them and through all that lies between.
fn are_regular(first: &StatementGraph<'_>, second: &StatementGraph<'_>, between: &[BlockId]) -> bool {
    let StatementGraph { function, flow, .. } = *first;
    let mut blocks = flow.blocks_of(first.id).iter().chain(between).chain(flow.blocks_of(second.id));
    let runs_to_its_count = |graph: &StatementGraph<'_>| graph.is_counted() && !graph.may_stop;
    runs_to_its_count(first)
        && runs_to_its_count(second)
        && blocks.all(|&block| flow.irreducible_cycle(block, flow[first.id].parent).is_none())
        && !instructions_in(function, between).any(|instruction| may_stop(&function[instruction].op))
}

/// A pair of accesses that may conflict, of which one is between the loops and the other in either.
fn dependence_on_the_way(
    first: &StatementGraph<'_>,
    second: &StatementGraph<'_>,
    between: &[BlockId],
) -> Option<(AccessId, AccessId)> {
    let accesses = first.accesses;
    let may_conflict =
        |&(source, sink): &(AccessId, AccessId)| accesses.aliases(source, sink).iter().any(|pair| pair.alias.binds);
    let on_the_way =
        instructions_in(first.function, between).filter_map(|instruction| accesses.id_of(instruction)).collect_vec();
    on_the_way.into_iter().find_map(|access| {
        let from_first = first.members.iter().map(|&earlier| (earlier, access));
        let to_second = second.members.iter().map(|&later| (access, later));
        from_first.chain(to_second).find(may_conflict)
    })
}

/// Whether any of the instructions needs a value from a loop that has no closed form after it.
fn uses_result_of(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, users: impl Iterator<Item = ValueId>) -> bool {
    let mut from_loop =
        users.flat_map(|user| graph.function[user].op.operands()).filter(|&operand| graph.contains(operand));
    from_loop.any(|operand| scev.exit_value(operand).is_none_or(|last| !scev.is_invariant(last, graph.id)))
}
