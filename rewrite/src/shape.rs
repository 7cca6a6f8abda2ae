//! Whether the text of a loop can take a promise, a block before it, or a second copy.

use depan_ir::{
    BlockId, Call, LoopId, MemoryEffects, MetadataId, MetadataOperand, ModRef, Op, Ordering, Type, ValueId,
};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::listing::{Listing, Local};
use crate::metadata::{self, ANNOTATED};

/// A loop with more instructions than this is not copied.
const MAX_COPIED: usize = 1_000;

/// In a larger nest, a branch before one inner loop costs too little to be worth a copy of the whole.
const MAX_COPIED_NEST: usize = 400;

pub(crate) type Edge = (BlockId, BlockId);

#[derive(Clone, Copy)]
pub(crate) struct Shape<'l, 'm, 's> {
    pub listing: &'l Listing<'m, 's>,
    pub id: LoopId,
}

/// Whether a call only tells the optimizer something. LLVM counts some of these among the accesses of a loop.
pub(crate) fn is_hint(call: &Call<'_>) -> bool {
    call.intrinsic().is_some_and(|name| matches!(name, "assume" | "experimental.noalias.scope.decl") || is_debug(call))
}

fn is_debug(call: &Call<'_>) -> bool {
    call.intrinsic().is_some_and(|name| name.starts_with("dbg."))
}

pub(crate) fn is_pure(call: &Call<'_>) -> bool {
    call.attributes.memory == MemoryEffects::uniform(ModRef::empty()) && call.bundle_operands.is_empty()
}

fn is_block_move(call: &Call<'_>) -> bool {
    matches!(call.intrinsic_family(), Some("memset" | "memcpy" | "memmove"))
}

/// Whether a call is arithmetic. Those of a target, which may be convergent, have its name and a dot in theirs.
fn is_arithmetic(call: &Call<'_>) -> bool {
    let is_general = |family: &str| !family.contains('.') || family.ends_with(".sat");
    is_pure(call)
        && call.intrinsic_family().map_or(call.callee_name.is_some_and(depan_ir::is_math_function), is_general)
}

impl Shape<'_, '_, '_> {
    pub fn instructions(&self) -> impl Iterator<Item = ValueId> + Clone {
        self.listing.instructions_in(self.listing.flow.blocks_of(self.id))
    }

    pub fn holds(&self, value: ValueId) -> bool {
        self.listing.function[value].block.is_some_and(|block| self.listing.flow.contains(self.id, block))
    }

    pub fn is_innermost(&self) -> bool {
        self.listing.flow[self.id].children.is_empty()
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Shape { id: self.listing.flow[self.id].parent?, ..*self })
    }

    /// The `!llvm.loop` node that all its latches have.
    pub fn node(&self) -> Option<MetadataId> {
        self.listing.function[self.listing.flow[self.id].latches[0]].loop_metadata
    }

    /// Whether its attachments can be added to, and nobody has spoken for it yet.
    pub fn is_open(&self) -> bool {
        let Listing { function, flow, source, .. } = self.listing;
        let is_own_latch = |&latch: &BlockId| {
            let closes_other = |&next: &BlockId| next != flow[self.id].header && flow.dominates(next, latch);
            function[latch].loop_metadata == self.node()
                && matches!(function[function.terminator(latch)].op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_))
                && !flow.successors(latch).iter().any(closes_other)
        };
        let is_spoken_for = ["llvm.loop.parallel_accesses", "llvm.loop.isvectorized", ANNOTATED];
        flow[self.id].latches.iter().all(is_own_latch)
            && self.instructions().all(|value| metadata::can_extend(source.module, function[value].text))
            && !is_spoken_for.iter().any(|name| metadata::property(source.module, self.node(), name).is_some())
            && flow.blocks_of(self.id).iter().all(|&block| {
                flow.nest_of(block).iter().all(|&id| flow.irreducible_cycle(block, Some(id)).is_none())
                    && flow.irreducible_cycle(block, None).is_none()
            })
    }

    /// Whether its `!llvm.loop` stays its own. LLVM folds an empty latch into the blocks before it, which may close inner loops.
    pub fn keeps_its_node(&self) -> bool {
        let Listing { function, flow, .. } = self.listing;
        let inner = flow.loop_ids().filter(|&id| id != self.id && flow.encloses(self.id, id));
        let may_fold = |&latch: &BlockId| {
            let is_work =
                |&value: &ValueId| matches!(function[value].op, Op::Binary { .. } | Op::Gep { .. } | Op::Store { .. });
            let lacks_node = |id: LoopId| flow[id].latches.iter().any(|&own| function[own].loop_metadata.is_none());
            // It spares an inner latch that has a node of its own, in most versions.
            flow.successors(latch).len() == 1
                && (!function[latch].instructions.iter().any(is_work) || inner.clone().any(lacks_node))
        };
        self.is_innermost() || !flow[self.id].latches.iter().any(may_fold)
    }

    /// The blocks after which a rotation may start the iterations anew: those that leave the loop in mid-iteration, and those
    /// that jump threading could make do so, as their test may imply that of an exit.
    pub fn rotation_points(&self) -> Vec<BlockId> {
        let flow = &self.listing.flow;
        let reads = |block: BlockId| self.branches_on_data(block);
        let is_exiting = |block: BlockId| flow[self.id].exits.iter().any(|exit| exit.0 == block);
        let is_by_data = flow[self.id].exits.iter().any(|exit| reads(exit.0));
        let forks = flow.blocks_of(self.id).iter().copied().filter(|&block| flow.successors(block).len() > 1);
        forks.filter(|&block| is_exiting(block) || is_by_data || !reads(block)).collect()
    }

    /// Whether the way out of one of its blocks depends on memory that the same iteration reads.
    fn branches_on_data(&self, block: BlockId) -> bool {
        let Listing { function, flow, .. } = self.listing;
        let (mut pending, mut seen) = (vec![function.terminator(block)], FxHashSet::default());
        while let Some(value) = pending.pop() {
            match &function[value].op {
                _ if !self.holds(value) || !seen.insert(value) => {}
                Op::Load(_) => return true,
                Op::Call(call) if !is_pure(call) => return true,
                Op::Phi(_) if function[value].block == Some(flow[self.id].header) => {}
                op => pending.extend(op.operands()),
            }
        }
        false
    }

    /// Whether data decide if an iteration of the loop around it gets to it.
    pub fn is_entered_by_data(&self) -> bool {
        let (flow, Some(parent)) = (&self.listing.flow, self.parent()) else { return false };
        let header = flow[self.id].header;
        if flow[parent.id].latches.iter().all(|&latch| flow.dominates(header, latch)) {
            return false;
        }
        std::iter::successors(Some(header), |&block| flow.immediate_dominator(block))
            .take_while(|&block| flow.contains(parent.id, block))
            .any(|block| flow.loop_of(block) == Some(parent.id) && parent.branches_on_data(block))
    }

    /// Whether its only accesses are plain loads, stores and block moves, and stay so however LLVM inlines.
    pub fn has_plain_memory(&self) -> bool {
        self.instructions().all(|value| match &self.listing.function[value].op {
            Op::Call(call) => is_pure(call) || is_hint(call) || is_block_move(call),
            Op::Load(access) | Op::Store { access, .. } => !access.volatile && access.ordering == Ordering::NotAtomic,
            Op::Alloca(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence | Op::Opaque(_) => false,
            _ => true,
        })
    }

    pub fn has_promoted_accesses(&self) -> bool {
        self.instructions().any(|value| self.listing.function[value].promoted)
    }

    /// Whether LLVM's vectorizer has a wide form for each of its instructions.
    pub fn has_wide_forms(&self) -> bool {
        let function = self.listing.function;
        let is_scalar =
            |value: ValueId| !matches!(function[value].ty, Type::Vector { .. } | Type::Aggregate | Type::Other);
        self.has_plain_memory()
            && self.instructions().all(|value| match &function[value].op {
                Op::Call(call) => is_hint(call) || is_arithmetic(call) && is_scalar(value),
                &Op::Store { value, .. } => is_scalar(value),
                Op::Transfer { .. } => false,
                _ => is_scalar(value),
            })
    }

    /// The one edge into it, if a block can be put on that.
    pub fn entry(&self) -> Option<Edge> {
        let Listing { flow, .. } = self.listing;
        let header = flow[self.id].header;
        let &from =
            flow.predecessors(header).iter().filter(|&&from| !flow.contains(self.id, from)).exactly_one().ok()?;
        (self.can_split((from, header)) && self.listing.can_be_restructured()).then_some((from, header))
    }

    /// A `switch` may have the edge several times, and other terminators need their targets as they are.
    fn can_split(&self, (from, _): Edge) -> bool {
        let function = self.listing.function;
        match function[function.terminator(from)].op {
            Op::Branch { if_true, if_false, .. } => if_true != if_false,
            ref op => matches!(op, Op::Jump(_)),
        }
    }

    /// The exit that was taken last whenever control is in a block outside the loop that sees its values.
    pub fn exit_before(&self, block: BlockId) -> Option<Edge> {
        let flow = &self.listing.flow;
        let dominates = |&(from, to): &Edge| {
            flow.dominates(to, block) && flow.predecessors(to).iter().all(|&own| own == from || flow.dominates(to, own))
        };
        match flow[self.id].exits[..] {
            [only] => Some(only),
            ref exits => exits.iter().copied().find(dominates),
        }
    }

    /// Whether it can have a second copy, with a phi on an exit for each value that is used after it.
    pub fn can_be_copied(&self) -> bool {
        let (listing @ Listing { function, flow, .. }, Some((before, _))) = (self.listing, self.entry()) else {
            return false;
        };
        let is_copyable = |value: ValueId| {
            let is_reached = |entry: &(BlockId, ValueId)| entry.0 == before || flow.contains(self.id, entry.0);
            // A result without a name takes a number, and its copy would take another's.
            (function[value].ty == Type::Void || function[value].text.starts_with('%'))
                && if let Op::Phi(incoming) = &function[value].op { incoming.iter().all(is_reached) } else { true }
        };
        let outside = function.block_ids().filter(|&block| flow.is_reachable(block) && !flow.contains(self.id, block));
        // Promotion hides operands, so only then does the text have to be read.
        let may_use = |&user: &ValueId| {
            function[user].promoted || function[user].op.operands().iter().any(|&own| self.holds(own))
        };
        let has_exit = |block: BlockId, user: ValueId| {
            listing.operands(user).all(|mention| match (mention.local, mention.from.unwrap_or(block)) {
                (Local::Value(value), at) if self.holds(value) && flow.is_reachable(at) => {
                    listing.type_of(value).is_some() && (flow.contains(self.id, at) || self.exit_before(at).is_some())
                }
                _ => true,
            })
        };
        self.instructions().count() <= MAX_COPIED
            && self.instructions().all(is_copyable)
            && flow[self.id].exits.iter().all(|&exit| self.can_split(exit))
            && outside
                .into_iter()
                .all(|block| listing.instructions(block).filter(may_use).all(|user| has_exit(block, user)))
    }

    /// Whether it is a small nest of plain code, which can have a second copy as a whole.
    pub fn can_be_copied_whole(&self) -> bool {
        // Any other call may be one that must not be duplicated.
        let is_plain = |value: ValueId| match &self.listing.function[value].op {
            Op::Call(call) => is_hint(call) || is_arithmetic(call) || is_block_move(call),
            op => !op.is_terminator() || matches!(op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_)),
        };
        self.instructions().count() <= MAX_COPIED_NEST
            && self.instructions().all(is_plain)
            && self.has_plain_memory()
            && !self.has_promoted_accesses()
            && self.is_open()
            && self.can_be_copied()
    }

    /// Whether its function, or the programmer, asks for small code or for no vectors.
    pub fn is_kept_scalar(&self) -> bool {
        let Listing { function, source, .. } = self.listing;
        let property = |name| metadata::property(source.module, self.node(), name);
        // Up to LLVM 22, `enable` has an operand that may be false. Later it has none, and `disable` is its opposite.
        let is_enabled = match property("llvm.loop.vectorize.enable") {
            _ if property("llvm.loop.vectorize.disable").is_some() => Some(false),
            Some(operands) => Some(operands != [MetadataOperand::Int(0)]),
            None => None,
        };
        let width = property("llvm.loop.vectorize.width");
        let is_wanted = is_enabled.unwrap_or(width.is_some() || property("llvm.loop.disable_nonforced").is_none());
        function.attributes.flags.contains(depan_ir::PromiseFlags::KEEP_SMALL)
            || !is_wanted
            || width == Some(&[MetadataOperand::Int(1)])
    }
}
