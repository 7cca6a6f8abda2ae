//! Reorders the instructions of a loop so that its accesses come in the order of a vector plan.
//!
//! The new order computes the same: the plan keeps each dependence through memory within an iteration, each instruction
//! still follows its operands, and no instruction leaves its block.

use depan_ir::{BlockId, Op, ValueId, calls};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::cloning;
use crate::listing::Listing;
use crate::loop_view::LoopView;

/// All the instructions of a block, in their new order.
pub(crate) struct ReorderedBlock {
    pub block: BlockId,
    pub instructions: Vec<ValueId>,
}

/// The blocks that change if the loop runs its `accesses` in the given order. `None` if that order cannot be had, or if the
/// loop has it already.
pub(crate) fn reorder_blocks(lp: LoopView<'_, '_, '_>, accesses: &[ValueId]) -> Option<Vec<ReorderedBlock>> {
    let listing = lp.listing;
    let block_of = |access: ValueId| listing.function[access].block;
    let blocks = accesses.iter().copied().filter_map(block_of);
    let stay_in_their_blocks = blocks.clone().is_sorted_by_key(|block| listing.flow.order_of(block));
    if !stay_in_their_blocks || !cloning::can_clone_loop(lp) {
        return None;
    }
    let mut reordered = Vec::new();
    for block in blocks.dedup() {
        let block_accesses = accesses.iter().copied().filter(|&access| block_of(access) == Some(block)).collect_vec();
        let instructions = schedule_block(listing, block, &block_accesses)?;
        if !instructions.iter().copied().eq(listing.instructions(block)) {
            reordered.push(ReorderedBlock { block, instructions });
        }
    }
    (!reordered.is_empty()).then_some(reordered)
}

/// The instructions of a block: first the phis, then the `accesses` with what they need, then the rest.
fn schedule_block(listing: &Listing<'_, '_>, block: BlockId, accesses: &[ValueId]) -> Option<Vec<ValueId>> {
    let function = listing.function;
    // An access must not pass the declaration of its alias scope.
    let declares_scope =
        |value: ValueId| matches!(&function[value].op, Op::Call(call) if calls::declares_alias_scope(call));
    if listing.instructions(block).any(declares_scope) {
        return None;
    }

    let is_phi = |&value: &ValueId| matches!(function[value].op, Op::Phi(_));
    let mut schedule: IndexSet<_> = listing.instructions(block).take_while(is_phi).collect();
    for instruction in accesses.iter().copied().chain(listing.instructions(block)) {
        if schedule.contains(&instruction) {
            continue;
        }
        let mut pending = vec![instruction];
        while let Some(&next) = pending.last() {
            let is_missing = |operand: &ValueId| function[*operand].block == Some(block) && !schedule.contains(operand);
            if let Some(operand) = function[next].op.operands().into_iter().find(is_missing) {
                pending.push(operand);
            } else {
                schedule.insert(next);
                pending.pop();
            }
        }
    }

    // A load that an earlier access needs as an operand has been scheduled too soon.
    let has_wanted_order = schedule.iter().filter(|value| accesses.contains(value)).eq(accesses);
    has_wanted_order.then(|| schedule.into_iter().collect())
}
