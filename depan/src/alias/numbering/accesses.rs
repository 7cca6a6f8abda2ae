//! Finds the accesses to one address that dominate a block.

use std::ops::Range;

use depan_ir::{BlockId, Function, Op, Type, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::outline::{Code, DominatorOrder};
use crate::alias::values::Number;

/// The plain loads and stores that a pass has visited, by address and type.
pub(super) type AccessesByAddress = FxHashMap<(Number, Type), AccessList>;

/// A load, a store or a copy.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub instruction: ValueId,
    /// The instruction that touched the address. For a load that has read the address through a copy, that is the copy.
    pub touched_by: ValueId,
}

impl Access {
    pub fn direct(instruction: ValueId) -> Self {
        Self { instruction, touched_by: instruction }
    }

    /// The value that this access has read or stored, if it can stand for a `load` of the same bytes.
    pub fn content_for(&self, function: &Function<'_>, load: ValueId) -> Option<ValueId> {
        match &function[self.instruction].op {
            Op::Store { value, .. } => Some(*value),
            Op::Load(earlier) => {
                // Metadata of its own could make the earlier load poison where the later one is not.
                let has_no_other_range =
                    earlier.range_node.is_none() || earlier.range_node == function[load].op.access()?.range_node;
                (has_no_other_range && !earlier.may_be_made_poison).then_some(self.instruction)
            }
            _ => None,
        }
    }
}

/// Accesses in [`DominatorOrder`], each linked to the nearest one that dominates it.
///
/// An access that dominates a block also dominates every access between the two in that order. So the links from the last
/// access before a block lead through all that dominate the block.
#[derive(Default)]
pub(super) struct AccessList {
    nodes: SmallVec<[Node; 2]>,
}

struct Node {
    access: Access,
    /// The positions of its block and of the blocks which that dominates.
    subtree: Range<u32>,
    dominator: Option<u32>,
}

impl AccessList {
    /// Adds an access that comes after all the others.
    pub fn push(&mut self, order: &DominatorOrder, block: BlockId, access: Access) {
        let dominator = self.nearest_dominating(order.position(block));
        self.nodes.push(Node { access, subtree: order.subtree(block), dominator });
    }

    pub fn iter(&self) -> impl Iterator<Item = Access> {
        self.nodes.iter().map(|node| node.access)
    }

    /// The accesses in `block` and in the blocks that dominate it, nearest first.
    pub fn dominating(&self, order: &DominatorOrder, block: BlockId) -> impl Iterator<Item = Access> {
        let nearest = self.nearest_dominating(order.position(block));
        let chain = std::iter::successors(nearest, |&index| self.nodes[index as usize].dominator);
        chain.map(|index| self.nodes[index as usize].access)
    }

    /// The nearest of [those](Self::dominating) that can stand for `load`, and the value that it has read or stored.
    pub fn nearest_stand_in(&self, code: &Code<'_>, block: BlockId, load: ValueId) -> Option<(Access, ValueId)> {
        let mut dominating = self.dominating(&code.outline.order, block);
        dominating.find_map(|access| Some((access, access.content_for(code.function, load)?)))
    }

    /// The index of the nearest access that dominates the block at `position`.
    fn nearest_dominating(&self, position: u32) -> Option<u32> {
        let count_before = self.nodes.partition_point(|node| node.subtree.start <= position);
        let mut index = count_before.checked_sub(1)? as u32;
        while !self.nodes[index as usize].subtree.contains(&position) {
            index = self.nodes[index as usize].dominator?;
        }
        Some(index)
    }
}
