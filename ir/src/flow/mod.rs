//! The control-flow graph of a function, with its dominators, natural loops and irreducible cycles.

mod loops;

use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

pub use loops::Loop;
use loops::LoopForest;
pub(crate) use loops::header_deeper_than;

use crate::skeleton::Skeleton;
use crate::{BlockId, Function, LoopId};

/// The shape of a function. Unreachable blocks are in no order, no loop and no dominance relation but with themselves.
#[derive(Clone, Debug)]
pub struct ControlFlow {
    skeleton: Arc<Skeleton>,
    forest: LoopForest,
}

impl ControlFlow {
    /// Analyses `function`, in time near-linear in its blocks and edges.
    pub fn new(function: &Function<'_>) -> Self {
        let skeleton = function.skeleton();
        Self { forest: LoopForest::new(&skeleton.graph, &skeleton.dominators), skeleton }
    }

    /// The distinct blocks that `block` may pass control to, in the order that its terminator names them.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.skeleton.graph.successors(block)
    }

    /// The distinct reachable blocks that may pass control to `block`, in text order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.skeleton.graph.predecessors(block)
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.skeleton.graph.is_reachable(block)
    }

    /// The reachable blocks, each after its dominators, with every natural loop contiguous and its header first.
    /// In a reducible graph only back edges lead to an earlier block.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.forest.order
    }

    /// The position of `block` in [`Self::reverse_post_order`]; `u32::MAX` if it is unreachable.
    pub fn order_of(&self, block: BlockId) -> u32 {
        self.forest.position[block.index()]
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.skeleton.dominators.immediate(block)
    }

    /// Whether every path from the entry to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.skeleton.dominators.dominates(a, b)
    }

    /// The natural loops in pre-order, siblings in the order of their headers.
    pub fn loop_ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + Clone + use<> {
        (0..self.loop_count()).map(LoopId::new)
    }

    /// The number of natural loops.
    pub fn loop_count(&self) -> usize {
        self.forest.loops.len()
    }

    /// The innermost loop that holds `block`.
    pub fn loop_of(&self, block: BlockId) -> Option<LoopId> {
        self.forest.innermost[block.index()]
    }

    /// Whether `block` is in the loop or one of its subloops.
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.forest.contains(id, block)
    }

    /// Whether `inner` is `outer` or nested in it.
    pub fn encloses(&self, outer: LoopId, inner: LoopId) -> bool {
        self.contains(outer, self[inner].header)
    }

    /// The loops around `block`, outermost first.
    pub fn nest_of(&self, block: BlockId) -> SmallVec<[LoopId; 4]> {
        let mut nest: SmallVec<_> = self.forest.around(block).collect();
        nest.reverse();
        nest
    }

    /// The blocks of a loop and its subloops, in reverse post-order.
    pub fn blocks_of(&self, id: LoopId) -> &[BlockId] {
        let span = &self[id].span;
        &self.forest.order[span.start as usize..span.end as usize]
    }

    /// The cycle that `block` lies on within one iteration of `within` (`None`: the whole function), other than the
    /// loops nested there.
    ///
    /// This is a strongly connected component of the body, without its back edges and with each child loop collapsed
    /// to one node. Ids are unique in the function.
    pub fn irreducible_cycle(&self, block: BlockId, within: Option<LoopId>) -> Option<u32> {
        if !self.has_irreducible_cycles() || within.is_some_and(|id| self[id].header == block) {
            return None;
        }
        let node = if self.loop_of(block) == within {
            block
        } else {
            self[self.forest.around(block).find(|&id| self[id].parent == within)?].header
        };
        self.forest.cycles[node.index()]
    }

    /// Whether any reachable cycle has more than one entry.
    pub fn has_irreducible_cycles(&self) -> bool {
        !self.forest.cycles.is_empty()
    }
}

impl Index<LoopId> for ControlFlow {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.forest.loops[id.index()]
    }
}
