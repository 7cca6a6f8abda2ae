//! Backward slices: the instructions of a loop that some values are computed from.

use depan_ir::{LoopId, Op, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::graph::StatementGraph;
use crate::alias::Extent;

pub(crate) type Slice = IndexSet<ValueId, FxBuildHasher>;

/// The `roots` that are in the loop, and all that the loop computes them from.
pub(crate) fn whole_slice(graph: &StatementGraph<'_>, roots: impl IntoIterator<Item = ValueId>) -> Slice {
    slice(graph, roots, |_| true)
}

/// The `roots` that are in the loop, and in turn the operands in the loop of each instruction that the slice `goes_through`.
pub(crate) fn slice(
    graph: &StatementGraph<'_>,
    roots: impl IntoIterator<Item = ValueId>,
    goes_through: impl Fn(&Op<'_>) -> bool,
) -> Slice {
    let mut slice: Slice = roots.into_iter().filter(|&root| graph.contains(root)).collect();
    let mut visited = 0;
    while let Some(&value) = slice.get_index(visited) {
        visited += 1;
        let op = &graph.function[value].op;
        if goes_through(op) {
            op.for_each_operand(|operand| {
                if graph.contains(operand) {
                    slice.insert(operand);
                }
            });
        }
    }
    slice
}

/// The pointers and lengths of the loop's accesses.
pub(crate) fn addresses(graph: &StatementGraph<'_>) -> impl Iterator<Item = ValueId> {
    graph.sites().flat_map(|site| {
        let length = if let Extent::Bytes(length) | Extent::Elements(length, _) = site.location.extent {
            Some(length)
        } else {
            None
        };
        site.location.pointer.into_iter().chain(length)
    })
}

/// The branches that leave the loop, or one inside it.
pub(crate) fn exits(graph: &StatementGraph<'_>) -> impl Iterator<Item = ValueId> {
    // The loops inside a loop have the ids that follow its own.
    let from_this_loop_on = (graph.id.index()..graph.flow.loop_count()).map(LoopId::new);
    let nest = from_this_loop_on.take_while(|&id| graph.flow.encloses(graph.id, id));
    nest.flat_map(|id| &graph.flow[id].exits).map(|&(exiting, _)| graph.function.terminator(exiting))
}
