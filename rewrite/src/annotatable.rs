//! Whether a loop can be annotated, so that the annotation is still true after LLVM's own passes.
//!
//! The crate's documentation says how inlining, rotation and the folding of a latch can make a true promise false.

use depan_ir::{BlockId, Op, Ordering, ValueId, calls};

use crate::loop_view::LoopView;
use crate::metadata;

pub(crate) fn can_be_annotated(lp: LoopView<'_, '_, '_>) -> bool {
    has_plain_accesses(lp) && accepts_metadata(lp) && keeps_its_metadata(lp)
}

/// Whether a loop's only accesses are plain loads, stores and memory intrinsics, and stay so however LLVM inlines.
pub(crate) fn has_plain_accesses(lp: LoopView<'_, '_, '_>) -> bool {
    lp.instructions().all(|value| match &lp.listing.function[value].op {
        Op::Call(call) => calls::is_pure(call) || calls::is_hint(call) || calls::is_memory_intrinsic(call),
        Op::Load(access) | Op::Store { access, .. } => !access.volatile && access.ordering == Ordering::NotAtomic,
        Op::Alloca(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence | Op::Opaque(_) => false,
        _ => true,
    })
}

/// Whether metadata can be added to a loop and its instructions, and would describe this loop alone.
pub(crate) fn accepts_metadata(lp: LoopView<'_, '_, '_>) -> bool {
    let listing = lp.listing;
    let is_extensible = |value: ValueId| metadata::can_extend(listing.source.module, listing.function[value].text);
    lp.latches().iter().all(|&latch| can_carry_loop_node(lp, latch))
        && lp.instructions().all(is_extensible)
        && !is_already_transformed(lp)
        && !has_irreducible_cycle(lp)
}

/// Whether a latch is a plain branch that closes no other loop, and has the same `!llvm.loop` as the other latches.
fn can_carry_loop_node(lp: LoopView<'_, '_, '_>, latch: BlockId) -> bool {
    let function = lp.listing.function;
    let flow = &lp.listing.flow;
    let is_plain_branch =
        matches!(function[function.terminator(latch)].op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_));
    let closes_another_loop =
        flow.successors(latch).iter().any(|&successor| successor != lp.header() && flow.dominates(successor, latch));
    function[latch].loop_metadata == lp.metadata_node() && is_plain_branch && !closes_another_loop
}

/// Whether the programmer, LLVM or an earlier run of depan has dealt with a loop.
fn is_already_transformed(lp: LoopView<'_, '_, '_>) -> bool {
    let marks = ["llvm.loop.parallel_accesses", "llvm.loop.isvectorized", metadata::ANNOTATED];
    marks.iter().any(|mark| lp.property(mark).is_some())
}

/// Whether a block of the loop lies on an irreducible cycle, be that inside the loop or around it.
fn has_irreducible_cycle(lp: LoopView<'_, '_, '_>) -> bool {
    let flow = &lp.listing.flow;
    lp.blocks().iter().any(|&block| {
        flow.irreducible_cycle(block, None).is_some()
            || flow.nest_of(block).iter().any(|&id| flow.irreducible_cycle(block, Some(id)).is_some())
    })
}

/// Whether a loop's `!llvm.loop` node cannot move to an inner loop. LLVM folds an empty latch into its predecessors, which
/// then get the node, and a predecessor may be the latch of an inner loop.
fn keeps_its_metadata(lp: LoopView<'_, '_, '_>) -> bool {
    if lp.is_innermost() {
        return true;
    }
    let function = lp.listing.function;
    let flow = &lp.listing.flow;

    // Most versions of LLVM spare an inner latch that has a node of its own.
    let inner_loops = flow.loop_ids().filter(|&id| id != lp.id && flow.encloses(lp.id, id));
    let mut inner_latches = inner_loops.flat_map(|id| &flow[id].latches);
    let has_bare_inner_latch = inner_latches.any(|&latch| function[latch].loop_metadata.is_none());

    let is_work =
        |&value: &ValueId| matches!(function[value].op, Op::Binary { .. } | Op::Gep { .. } | Op::Store { .. });
    let may_be_folded = |&latch: &BlockId| {
        let is_unconditional = flow.successors(latch).len() == 1;
        let is_empty = !function[latch].instructions.iter().any(is_work);
        is_unconditional && (is_empty || has_bare_inner_latch)
    };
    !lp.latches().iter().any(may_be_folded)
}

/// The blocks at which LLVM may rotate a loop, so that an iteration starts after the block.
///
/// These are the exiting blocks, and the branches that jump threading could turn into exits because their test implies an
/// exit's test. A test of loaded data is taken to imply no exit's test unless some exit tests data too.
pub(crate) fn rotation_points(lp: LoopView<'_, '_, '_>) -> Vec<BlockId> {
    let exits_on_data = lp.exits().any(|exit| lp.branches_on_data(exit.from));
    let mut points = Vec::new();
    for &block in lp.blocks() {
        if lp.listing.flow.successors(block).len() <= 1 {
            continue;
        }
        let is_exiting = lp.exits().any(|exit| exit.from == block);
        if is_exiting || exits_on_data || !lp.branches_on_data(block) {
            points.push(block);
        }
    }
    points
}
