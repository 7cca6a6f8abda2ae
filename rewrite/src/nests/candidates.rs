//! Which nests depan looks at by its own choice. These tests cost far less than the analysis that they spare.

use depan::transform::Nests;
use depan_ir::{BlockId, Op, Type};

use crate::loop_view::LoopView;
use crate::metadata;

pub(super) fn is_candidate(root: LoopView<'_, '_, '_>) -> bool {
    let listing = root.listing;
    let has_pragma = |node| metadata::has_pragma(listing.source.module, node);
    may_gain(root)
        && Nests::check_shape(listing.function, &listing.flow, root.id).is_ok()
        && !root.nest().filter_map(LoopView::metadata_node).any(has_pragma)
}

/// A single loop can only gain by setting a recurrence or a test of its index apart.
fn may_gain(root: LoopView<'_, '_, '_>) -> bool {
    let tests_index = |&block: &BlockId| {
        let ways_on = root.listing.flow.successors(block).iter().filter(|&&to| root.contains(to));
        ways_on.count() > 1 && !root.branches_on_data(block)
    };
    !root.is_innermost() || may_have_slow_recurrence(root) || root.blocks().iter().any(tests_index)
}

/// Whether a loop carries a float in a phi, or loads floats from another place of an array that it stores to.
fn may_have_slow_recurrence(lp: LoopView<'_, '_, '_>) -> bool {
    let function = lp.listing.function;
    let mut floats = lp.instructions().filter(|&value| matches!(function[value].ty, Type::Float(_)));
    let stores = lp.instructions().filter(|&value| matches!(function[value].op, Op::Store { .. }));
    let stored_at: Vec<_> = stores.filter_map(|store| Some(function[store].op.access()?.pointer)).collect();
    let is_beside =
        |first, second| first != second && function.without_offsets(first) == function.without_offsets(second);
    !stored_at.is_empty()
        && floats.any(|value| match &function[value].op {
            Op::Phi(_) => function[value].block == Some(lp.header()),
            Op::Load(access) => stored_at.iter().any(|&pointer| is_beside(pointer, access.pointer)),
            _ => false,
        })
}
