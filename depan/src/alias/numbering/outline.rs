//! What a numbering looks up in a function. It is built once, so that a question about one loop need not pass over the rest.

use std::ops::Range;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ValueId};
use rustc_hash::FxHashMap;

use crate::alias::classes::Classes;
use crate::alias::clobbers::{ClobberSearch, Writes};
use crate::alias::locations::{Extent, MemoryLocation, is_plain_load};
use crate::alias::loop_tree::LoopTree;
use crate::limits::Limits;

/// The tables behind [`Code`].
pub(crate) struct Outline {
    pub(super) tree: LoopTree,
    pub(super) order: DominatorOrder,
    writes: Writes,
    /// For each plain load, the position of its location.
    loads: FxHashMap<ValueId, usize>,
    /// For each `memcpy` and `memmove` that is not volatile, the position of its source. Its target is next.
    copies: FxHashMap<ValueId, usize>,
}

impl Outline {
    pub fn new(function: &Function<'_>, flow: &ControlFlow, classes: &Classes, locations: &[MemoryLocation]) -> Self {
        let mut loads = FxHashMap::default();
        let mut copies = FxHashMap::default();
        for (position, location) in locations.iter().enumerate() {
            let instruction = location.instruction;
            let has_second_location =
                || locations.get(position + 1).is_some_and(|next| next.instruction == instruction);
            if is_plain_load(&function[instruction].op) {
                loads.insert(instruction, position);
            } else if matches!(location.extent, Extent::Bytes(_)) && !location.ordered && has_second_location() {
                copies.insert(instruction, position);
            }
        }
        Self {
            tree: LoopTree::new(function, flow),
            order: DominatorOrder::new(function, flow),
            writes: Writes::new(function, flow, classes, locations),
            loads,
            copies,
        }
    }
}

/// A function, with what aliasing knows of it.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub classes: &'a Classes,
    pub locations: &'a [MemoryLocation],
    pub outline: &'a Outline,
}

/// The two locations of a `memcpy` or `memmove`.
pub(super) struct CopyLocations<'a> {
    pub source: &'a MemoryLocation,
    pub target: &'a MemoryLocation,
}

impl<'a> Code<'a> {
    /// The innermost loop around an instruction.
    pub(super) fn loop_of(&self, value: ValueId) -> Option<LoopId> {
        self.outline.tree.loop_of(self.function[value].block?)
    }

    /// The location of `load`, unless it is volatile or atomic.
    pub(super) fn plain_load(&self, load: ValueId) -> Option<&'a MemoryLocation> {
        Some(&self.locations[*self.outline.loads.get(&load)?])
    }

    /// The locations of `call`, if it is a copy and not volatile.
    pub(super) fn copy(&self, call: ValueId) -> Option<CopyLocations<'a>> {
        let &position = self.outline.copies.get(&call)?;
        Some(CopyLocations { source: &self.locations[position], target: &self.locations[position + 1] })
    }

    pub(super) fn clobber_search(&self, limits: &Limits) -> ClobberSearch<'a> {
        let Outline { tree, writes, .. } = self.outline;
        ClobberSearch::new(self.function, self.flow, tree, self.classes, self.locations, writes, limits)
    }
}

/// The reachable blocks in a pre-order of the dominator tree, so that each is followed at once by all that it dominates.
///
/// Siblings are in reverse post-order. In a reducible graph, only back edges then lead to an earlier block.
pub(super) struct DominatorOrder {
    pub blocks: Vec<BlockId>,
    /// By block, its position and those of the blocks that it dominates.
    subtrees: Vec<Range<u32>>,
}

impl DominatorOrder {
    fn new(function: &Function<'_>, flow: &ControlFlow) -> Self {
        let reachable = flow.reverse_post_order();
        let mut sizes = vec![1; function.blocks.len()];
        for &block in reachable.iter().rev() {
            if let Some(parent) = flow.immediate_dominator(block) {
                sizes[parent.index()] += sizes[block.index()];
            }
        }
        // A subtree starts as its root alone, and grows by the whole size of each child in turn.
        let mut subtrees = vec![0..0; function.blocks.len()];
        let mut blocks = reachable.to_vec();
        for &block in reachable {
            let mut position = 0;
            if let Some(parent) = flow.immediate_dominator(block) {
                position = subtrees[parent.index()].end;
                subtrees[parent.index()].end += sizes[block.index()];
            }
            subtrees[block.index()] = position..position + 1;
            blocks[position as usize] = block;
        }
        Self { blocks, subtrees }
    }

    /// The position of a reachable block.
    pub fn position(&self, block: BlockId) -> u32 {
        self.subtrees[block.index()].start
    }

    /// The positions of a reachable block and of those that it dominates.
    pub fn subtree(&self, block: BlockId) -> Range<u32> {
        self.subtrees[block.index()].clone()
    }
}
