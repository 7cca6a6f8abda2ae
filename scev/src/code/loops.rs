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
        let Op::Phi(_) = self.function[value].op else { return None };
        let block = self.function[value].block?;
        self.flow.loop_of(block).filter(|&id| self.flow[id].header == block && self.is_in_view(id))
    }

    pub(crate) fn header_phis(&self, id: LoopId) -> impl Iterator<Item = ValueId> + use<'_> {
        let instructions = self.function[self.flow[id].header].instructions.iter().copied();
        instructions
            .take_while(|&value| matches!(self.function[value].op, Op::Phi(_)))
            .filter(|&phi| self.width_of(phi).is_some())
    }

    /// The inputs of a header phi from the latches of its loop.
    pub(crate) fn backedge_inputs(&self, phi: ValueId, id: LoopId) -> SmallVec<[(BlockId, ValueId); 2]> {
        self.live_inputs(phi).filter(|&(from, _)| self.flow.contains(id, from)).collect()
    }

    /// The one value that a header phi takes on entry to its loop.
    pub(crate) fn start_of(&self, phi: ValueId, id: LoopId) -> Option<ValueId> {
        let mut entries = self.live_inputs(phi).filter(|&(from, _)| !self.flow.contains(id, from));
        let (_, start) = entries.next()?;
        entries.all(|(_, input)| input == start).then_some(start)
    }

    /// The inputs of a phi from reachable blocks.
    fn live_inputs(&self, phi: ValueId) -> impl Iterator<Item = (BlockId, ValueId)> + use<'_> {
        let incoming = match &self.function[phi].op {
            Op::Phi(incoming) => &incoming[..],
            _ => &[],
        };
        incoming.iter().copied().filter(|&(from, _)| self.flow.is_reachable(from))
    }

    pub(crate) fn exiting_blocks(&self, id: LoopId) -> Vec<BlockId> {
        let mut blocks: Vec<_> = self.flow[id].exits.iter().map(|&(from, _)| from).collect();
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
            for user in function.instructions() {
                let Some(block) = function[user].block else { continue };
                function[user].op.for_each_operand(|operand| {
                    let mut around = function[operand].block.and_then(|home| flow.loop_of(home));
                    while let Some(id) = around
                        && !flow.contains(id, block)
                    {
                        is_used_after[id.index()] = true;
                        around = flow[id].parent;
                    }
                });
            }
            is_used_after.into()
        })
    }
}
