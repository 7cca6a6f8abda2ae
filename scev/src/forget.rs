//! Facts about memory that a client gives the core, and forgetting what was derived before they changed.

use depan_ir::{BlockId, LoopId, ValueId};

use crate::Scev;
use crate::cache::LoopCache;

impl Scev<'_> {
    /// Takes as given that each load has one value throughout each entry to the loop beside it, and that each load in
    /// `equal` repeats the latest instance of the dominating value beside it. What rested on those loads is forgotten.
    pub fn declare_loads(
        &mut self,
        invariant: impl IntoIterator<Item = (ValueId, LoopId)>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) {
        let mut changed = Vec::new();
        for (load, throughout) in invariant {
            self.invariant_loads.insert(load, throughout);
            changed.push(load);
        }
        let function = self.function;
        for (load, earlier) in
            equal.into_iter().filter(|&(load, earlier)| load != earlier && function[load].ty == function[earlier].ty)
        {
            self.equal_loads.insert(load, earlier);
            changed.push(load);
        }
        // The signs and places of symbols may change, and with them every fact.
        if self.sign_votes.take().is_some() || self.stats().queries > 0 {
            changed.extend(&function.blocks[0].instructions);
            self.forget_from(changed.iter().filter_map(|&value| function[value].block));
            self.symbols = crate::integer::Symbols::with_counters(self.flow);
        }
    }

    /// Forgets all that may have been derived from a value: expressions, trip counts, guards, no-wrap answers, and the
    /// marks of induction proofs that were tried.
    pub fn forget_value(&mut self, value: ValueId) {
        self.forget_from([self.function[value].block.unwrap_or(BlockId::new(0))]);
    }

    /// Forgets all that may have been derived from a loop.
    pub fn forget_loop(&mut self, id: LoopId) {
        self.forget_from([self.flow[id].header]);
    }

    /// Whatever is derived from a block is in a block that it can reach, since facts flow along control flow.
    fn forget_from(&mut self, blocks: impl IntoIterator<Item = BlockId>) {
        let (function, flow) = (self.function, self.flow);
        let mut stale = vec![false; function.blocks.len()];
        let mut pending: Vec<_> = blocks.into_iter().collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut stale[block.index()], true) {
                pending.extend(flow.successors(block));
            }
        }
        let is_stale = |value: ValueId| stale[function[value].block.map_or(0, BlockId::index)];
        function.value_ids().filter(|&value| is_stale(value)).for_each(|value| self.cache.erase(value));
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
