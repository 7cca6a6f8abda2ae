//! One loop of a [`Listing`]: its instructions, its edges, and what decides its branches.

use depan_ir::text::attachment;
use depan_ir::{BlockId, LoopId, MetadataId, MetadataOperand, Op, ValueId, calls};
use rustc_hash::FxHashSet;

use crate::listing::Listing;
use crate::metadata::{self, Appendix};

/// An edge of the control-flow graph.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub from: BlockId,
    pub to: BlockId,
}

/// A loop together with the function that it is in. A variable of this type is called `lp` if it has no particular role.
#[derive(Clone, Copy)]
pub(crate) struct LoopView<'l, 'm, 's> {
    pub listing: &'l Listing<'m, 's>,
    pub id: LoopId,
}

impl<'l, 'm, 's> LoopView<'l, 'm, 's> {
    pub fn new(listing: &'l Listing<'m, 's>, id: LoopId) -> Self {
        Self { listing, id }
    }

    pub fn header(self) -> BlockId {
        self.listing.flow[self.id].header
    }

    pub fn latches(self) -> &'l [BlockId] {
        &self.listing.flow[self.id].latches
    }

    /// The loop's blocks, with those of its inner loops.
    pub fn blocks(self) -> &'l [BlockId] {
        self.listing.flow.blocks_of(self.id)
    }

    pub fn exits(self) -> impl Iterator<Item = Edge> + Clone {
        self.listing.flow[self.id].exits.iter().map(|&(from, to)| Edge { from, to })
    }

    pub fn instructions(self) -> impl Iterator<Item = ValueId> + Clone {
        self.blocks().iter().flat_map(move |&block| self.listing.instructions(block))
    }

    pub fn contains(self, block: BlockId) -> bool {
        self.listing.flow.contains(self.id, block)
    }

    /// Whether a value is an instruction of the loop or of an inner loop.
    pub fn defines(self, value: ValueId) -> bool {
        self.listing.function[value].block.is_some_and(|block| self.contains(block))
    }

    pub fn is_innermost(self) -> bool {
        self.listing.flow[self.id].children.is_empty()
    }

    pub fn parent(self) -> Option<Self> {
        let id = self.listing.flow[self.id].parent?;
        Some(Self::new(self.listing, id))
    }

    /// The loops around this one, from the inside out.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |inner| inner.parent())
    }

    /// This loop and all inside it, each after those around it.
    pub fn nest(self) -> impl Iterator<Item = Self> {
        let flow = &self.listing.flow;
        flow.loop_ids()
            .skip(self.id.index())
            .take_while(move |&id| flow.encloses(self.id, id))
            .map(move |id| Self::new(self.listing, id))
    }

    /// The call that tells the probe, if there is one, which form of the loop is about to run.
    pub fn probe_call(self, probe: Option<&str>, is_fast: bool, appendix: &mut Appendix<'_, '_>) -> Option<String> {
        let call = format!("call void {}(i32 {})", appendix.declare_probe(probe?), u8::from(is_fast));
        // In a function with debug information, a call that could be inlined must have a location.
        let mut locations =
            self.instructions().filter_map(|value| attachment(self.listing.function[value].text, "!dbg"));
        Some(match locations.find(|node| node.text[1..].starts_with(|first: char| first.is_ascii_digit())) {
            Some(node) => format!("{call}, !dbg {}", node.text),
            None => call,
        })
    }

    /// Whether each iteration that reaches a latch has run a block.
    pub fn always_runs(self, block: BlockId) -> bool {
        self.latches().iter().all(|&latch| self.listing.flow.dominates(block, latch))
    }

    /// The `!llvm.loop` node of the first latch. A loop is transformed only if all its latches have the same.
    pub fn metadata_node(self) -> Option<MetadataId> {
        self.listing.function[self.latches()[0]].loop_metadata
    }

    /// The operands of a property in the loop's `!llvm.loop` node.
    pub fn property(self, name: &str) -> Option<&'m [MetadataOperand<'s>]> {
        metadata::loop_property(self.listing.source.module, self.metadata_node()?, name)
    }

    /// Whether the loop accesses a stack slot that depan promoted. The graph omits such accesses, but the text has them.
    pub fn has_promoted_accesses(self) -> bool {
        self.instructions().any(|value| self.listing.function[value].promoted)
    }

    /// Whether the terminator of one of the loop's blocks depends on memory that the same iteration reads.
    pub fn branches_on_data(self, block: BlockId) -> bool {
        let function = self.listing.function;
        let mut pending = vec![function.terminator(block)];
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !self.defines(value) || !seen.insert(value) {
                continue;
            }
            match &function[value].op {
                Op::Load(_) => return true,
                Op::Call(call) if !calls::is_pure(call) => return true,
                // The operands of a header phi belong to an earlier iteration.
                Op::Phi(_) if function[value].block == Some(self.header()) => {}
                op => pending.extend(op.operands()),
            }
        }
        false
    }

    /// Whether data decide if an iteration of the parent loop enters this loop.
    pub fn is_entered_by_data(self) -> bool {
        let Some(parent) = self.parent() else { return false };
        if parent.always_runs(self.header()) {
            return false;
        }
        let flow = &self.listing.flow;
        std::iter::successors(Some(self.header()), |&block| flow.immediate_dominator(block))
            .take_while(|&block| parent.contains(block))
            .any(|block| flow.loop_of(block) == Some(parent.id) && parent.branches_on_data(block))
    }
}
