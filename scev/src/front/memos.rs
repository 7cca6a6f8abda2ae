//! What each layer remembers, and forgetting it.

use depan_ir::{BlockId, ValueId};
use rustc_hash::FxHashMap;

use crate::address::Footprints;
use crate::code::Code;
use crate::expr::ExprId;
use crate::facts::Context;
use crate::guards::GuardMemo;
use crate::induction::InductionMemo;
use crate::integer::Poly;
use crate::sign::Sign;
use crate::values::ValueMemo;
use crate::wrapping::Proofs;

#[derive(Clone)]
pub(super) struct Memos {
    pub values: ValueMemo,
    pub guards: GuardMemo,
    pub inductions: InductionMemo,
    pub footprints: Footprints,
    pub proofs: Proofs,
    /// What [`Scev::integer_value`](super::Scev::integer_value) has answered.
    pub integers: FxHashMap<(ExprId, Sign, Context), Poly>,
}

impl Memos {
    pub fn new(code: &Code<'_>) -> Self {
        Self {
            values: ValueMemo::new(code),
            guards: GuardMemo::new(code),
            inductions: InductionMemo::new(code),
            footprints: Footprints::new(code),
            proofs: Proofs::default(),
            integers: FxHashMap::default(),
        }
    }

    /// Whatever is derived from a block is in a block that it can reach, since facts flow along control flow.
    pub fn forget_from(&mut self, code: &Code<'_>, block: BlockId) {
        let (function, flow) = (code.function, code.flow);
        let stale = code.reachable_from(block);
        let is_stale = |value: ValueId| stale[function[value].block.map_or(0, BlockId::index)];
        self.values.erase(is_stale);
        self.integers.clear();
        self.proofs.retain(|&(_, _, point), _| !is_stale(point));
        for block in function.block_ids().filter(|block| stale[block.index()]) {
            self.guards.forget_block(block);
        }
        for id in flow.loop_ids().filter(|&id| stale[flow[id].header.index()]) {
            self.values.forget_loop(id);
            self.guards.forget_loop(id);
            self.inductions.forget_loop(id);
            self.footprints.forget_loop(id);
        }
    }
}
