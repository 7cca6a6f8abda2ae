//! Puts the instructions of each block in an order that has its accesses in that of a plan.

use depan_ir::{BlockId, Op, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::shape::Shape;

/// The blocks that change, each with all its instructions. `None` if an access would have to leave its block.
pub(crate) fn of_blocks(shape: &Shape<'_, '_, '_>, accesses: &[ValueId]) -> Option<Vec<(BlockId, Vec<ValueId>)>> {
    let (listing, function) = (shape.listing, shape.listing.function);
    let blocks = accesses.iter().filter_map(|&access| function[access].block);
    (blocks.clone().is_sorted_by_key(|block| listing.flow.order_of(block)) && shape.can_be_copied()).then_some(())?;
    let mut changed = Vec::new();
    for block in blocks.dedup() {
        let own = accesses.iter().copied().filter(|&access| function[access].block == Some(block)).collect_vec();
        let is_phi = |value: &ValueId| matches!(function[*value].op, Op::Phi(_));
        // An access must not pass the declaration of its alias scope.
        let declares_scope = |value: ValueId| matches!(&function[value].op, Op::Call(call) if call.intrinsic() == Some("experimental.noalias.scope.decl"));
        (!listing.instructions(block).any(declares_scope)).then_some(())?;
        let mut order: IndexSet<_> = listing.instructions(block).take_while(is_phi).collect();
        for wanted in own.iter().copied().chain(listing.instructions(block)) {
            let mut pending = vec![wanted];
            while let Some(&next) = pending.last() {
                let is_due = |operand: &ValueId| function[*operand].block == Some(block) && !order.contains(operand);
                match function[next].op.operands().into_iter().find(is_due).filter(|_| !order.contains(&next)) {
                    Some(operand) => pending.push(operand),
                    None => _ = order.insert(pending.pop()?),
                }
            }
        }
        order.iter().filter(|value| own.contains(value)).eq(&own).then_some(())?;
        if !order.iter().copied().eq(listing.instructions(block)) {
            changed.push((block, order.into_iter().collect()));
        }
    }
    (!changed.is_empty()).then_some(changed)
}
