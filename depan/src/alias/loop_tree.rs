//! The loop tree as intervals: loops are numbered in pre-order, so each one's descendants follow it.

use std::ops::Range;

use depan_ir::{BlockId, ControlFlow, Function, LoopId};

/// Containment among loops. Throughout, `None` stands for the function outside every loop.
pub(super) struct LoopTree {
    parent: Vec<Option<LoopId>>,
    /// One past the number of each loop's last descendant.
    end: Vec<usize>,
    innermost: Vec<Option<LoopId>>,
}

impl LoopTree {
    pub fn new(function: &Function<'_>, flow: &ControlFlow) -> Self {
        let parent: Vec<_> = flow.loop_ids().map(|id| flow[id].parent).collect();
        let mut end: Vec<_> = (1..=parent.len()).collect();
        for (index, parent) in parent.iter().enumerate().rev() {
            if let Some(parent) = parent {
                end[parent.index()] = end[parent.index()].max(end[index]);
            }
        }
        let innermost = function.block_ids().map(|block| flow.loop_of(block)).collect();
        Self { parent, end, innermost }
    }

    pub fn parent(&self, inner: LoopId) -> Option<LoopId> {
        self.parent[inner.index()]
    }

    pub fn loop_of(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block.index()]
    }

    /// The numbers of `outer` and the loops inside it.
    pub fn subtree(&self, outer: LoopId) -> Range<usize> {
        outer.index()..self.end[outer.index()]
    }

    /// Whether `inner` is `outer` or inside it.
    pub fn contains(&self, outer: LoopId, inner: Option<LoopId>) -> bool {
        inner.is_some_and(|inner| self.subtree(outer).contains(&inner.index()))
    }

    /// The innermost loop that contains both.
    pub fn common(&self, a: Option<LoopId>, b: Option<LoopId>) -> Option<LoopId> {
        std::iter::successors(a.min(b), |&outer| self.parent(outer)).find(|&outer| self.contains(outer, a.max(b)))
    }
}
