//! Facts about memory that a client gives the core, and forgetting what was derived before they changed.

use depan_ir::{BlockId, LoopId, ValueId};

use crate::Scev;
use crate::cache::{Cache, LoopCache};
use crate::integer::Symbols;

impl Scev<'_> {
    /// Takes as given that each load has one value throughout each entry to the loop beside it, and that each load in
    /// `equal` repeats the latest instance of the dominating value beside it. All earlier answers are forgotten.
    #[doc(hidden)]
    pub fn declare_loads(
        &mut self,
        invariant: impl IntoIterator<Item = (ValueId, LoopId)>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) {
        let function = self.function;
        let is_usable =
            |&(load, earlier): &(ValueId, ValueId)| load != earlier && function[load].ty == function[earlier].ty;
        self.invariant_loads.extend(invariant);
        self.equal_loads.extend(equal.into_iter().filter(is_usable));
        // The signs and places of symbols may change, and with them every fact.
        self.sign_votes.take();
        self.cache = Cache::new(function, self.flow);
        self.symbols = Symbols::with_counters(self.flow);
    }

    /// Forgets all that may have been derived from a value: expressions, trip counts, guards, no-wrap answers, and the
    /// marks of induction proofs that were tried.
    pub fn forget_value(&mut self, value: ValueId) {
        self.forget_from(self.function[value].block.unwrap_or(BlockId::new(0)));
    }

    /// Forgets all that may have been derived from a loop.
    pub fn forget_loop(&mut self, id: LoopId) {
        self.forget_from(self.flow[id].header);
    }

    /// Whatever is derived from a block is in a block that it can reach, since facts flow along control flow.
    fn forget_from(&mut self, block: BlockId) {
        let (function, flow) = (self.function, self.flow);
        let mut stale = vec![false; function.blocks.len()];
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut stale[block.index()], true) {
                pending.extend(flow.successors(block));
            }
        }
        let is_stale = |value: ValueId| stale[function[value].block.map_or(0, BlockId::index)];
        self.cache.erase(is_stale);
        self.cache.in_iterations.retain(|&(value, _), _| !is_stale(value));
        self.cache.no_wrap.retain(|&(_, _, point), _| !is_stale(point));
        for block in function.block_ids().filter(|block| stale[block.index()]) {
            self.cache.at_start[block.index()] = None;
            self.cache.at_end[block.index()] = None;
        }
        for id in flow.loop_ids().filter(|&id| stale[flow[id].header.index()]) {
            self.cache.loops[id.index()] = LoopCache::default();
        }
    }
}
