//! The phis, exits and values of a loop.

use std::sync::Arc;

use depan_ir::{BlockId, LoopId, Op, ValueId};
use smallvec::SmallVec;

use super::Code;

impl Code<'_> {
    pub(crate) fn is_defined_in(&self, value: ValueId, id: LoopId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(id, block))
    }

    /// The loop in view whose header has this phi.
    pub(crate) fn loop_headed_by(&self, value: ValueId) -> Option<LoopId> {
        let (Op::Phi(_), Some(block)) = (&self.function[value].op, self.function[value].block) else { return None };
        self.flow.loop_of(block).filter(|&id| self.flow[id].header == block && self.is_in_view(id))
    }

    pub(crate) fn header_phis(&self, id: LoopId) -> impl Iterator<Item = ValueId> + use<'_> {
        let instructions = self.function[self.flow[id].header].instructions.iter().copied();
        instructions
            .take_while(|&value| matches!(self.function[value].op, Op::Phi(_)))
            .filter(|&phi| self.width_of(phi).is_some())
    }

    /// The inputs of a header phi from inside the loop, or from outside it.
    pub(crate) fn phi_inputs(&self, phi: ValueId, id: LoopId, inside: bool) -> SmallVec<[(BlockId, ValueId); 2]> {
        let Op::Phi(incoming) = &self.function[phi].op else { return SmallVec::new() };
        let wanted = |from: BlockId| self.flow.is_reachable(from) && self.flow.contains(id, from) == inside;
        incoming.iter().copied().filter(|&(from, _)| wanted(from)).collect()
    }

    /// The one value that a header phi takes on entry to its loop.
    pub(crate) fn start_of(&self, phi: ValueId, id: LoopId) -> Option<ValueId> {
        let inputs = self.phi_inputs(phi, id, false);
        inputs.first().map(|first| first.1).filter(|&first| inputs.iter().all(|input| input.1 == first))
    }

    pub(crate) fn exiting_blocks(&self, id: LoopId) -> Vec<BlockId> {
        let mut blocks: Vec<_> = self.flow[id].exits.iter().map(|exit| exit.0).collect();
        blocks.sort_by_key(|&block| self.flow.order_of(block));
        blocks.dedup();
        blocks
    }

    pub(crate) fn runs_every_iteration(&self, block: BlockId, id: LoopId) -> bool {
        self.flow[id].latches.iter().all(|&latch| self.flow.dominates(block, latch))
    }

    /// Whether a loop has one way out and none of its values is used after it. What was learned in it is then of
    /// little use there, and would only lengthen every later search.
    pub(crate) fn leaves_no_trace(&self, id: LoopId) -> bool {
        self.flow[id].exits.len() == 1 && !self.loops_used_after()[id.index()]
    }

    pub(super) fn loops_used_after(&self) -> &Arc<[bool]> {
        let (function, flow) = (self.function, self.flow);
        self.loops_used_after.get_or_init(|| {
            let mut is_used_after = vec![false; flow.loop_count()];
            for (user, block) in function.instructions().filter_map(|user| Some((user, function[user].block?))) {
                function[user].op.for_each_operand(|operand| {
                    let home = function[operand].block.and_then(|home| flow.loop_of(home));
                    let left =
                        std::iter::successors(home, |&id| flow[id].parent).take_while(|&id| !flow.contains(id, block));
                    left.for_each(|id| is_used_after[id.index()] = true);
                });
            }
            is_used_after.into()
        })
    }
}
