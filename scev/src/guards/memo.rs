//! The contexts and full counts that have been found.

use std::sync::Arc;

use depan_ir::{BlockId, LoopId};

use crate::code::Code;
use crate::exits::TripCount;
use crate::facts::Context;
use crate::integer::Poly;

#[derive(Clone, Default)]
pub(crate) struct LoopGuards {
    pub trip_count: Option<Arc<TripCount>>,
    pub(super) entry: Option<Context>,
    pub(super) exit_iterations: Vec<(BlockId, Poly)>,
}

/// The facts at the terminator of a block.
#[derive(Clone)]
pub(super) struct BlockEnd {
    pub context: Context,
    /// The position in the block from which all of the facts hold.
    pub settled_at: u32,
}

#[derive(Clone)]
pub(crate) struct GuardMemo {
    pub loops: Vec<LoopGuards>,
    pub(super) at_start: Vec<Option<Context>>,
    pub(super) at_end: Vec<Option<BlockEnd>>,
}

impl GuardMemo {
    pub fn new(code: &Code<'_>) -> Self {
        let (loops, blocks) = (code.flow.loop_count(), code.function.blocks.len());
        Self { loops: vec![LoopGuards::default(); loops], at_start: vec![None; blocks], at_end: vec![None; blocks] }
    }

    /// The exiting blocks with an exact count, and that count as an integer. The caller has a context in the loop.
    pub fn exit_iterations(&self, id: LoopId) -> &[(BlockId, Poly)] {
        &self.loops[id.index()].exit_iterations
    }

    pub fn forget_block(&mut self, block: BlockId) {
        self.at_start[block.index()] = None;
        self.at_end[block.index()] = None;
    }

    pub fn forget_loop(&mut self, id: LoopId) {
        self.loops[id.index()] = LoopGuards::default();
    }
}
