//! The instructions of a loop that some values are computed from.

use depan_ir::{Op, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::access::Accesses;
use crate::alias::Extent;
use crate::loops::statements::StatementGraph;

pub(crate) type Slice = IndexSet<ValueId, FxBuildHasher>;

/// Those of `roots` that are in the loop, and in turn the operands of each that it `continues` through.
pub(crate) fn slice(
    graph: &StatementGraph<'_>,
    roots: impl IntoIterator<Item = ValueId>,
    continues: impl Fn(&Op<'_>) -> bool,
) -> Slice {
    let is_inside =
        |value: &ValueId| graph.function[*value].block.is_some_and(|block| graph.flow.contains(graph.id, block));
    let (mut found, mut visited) = (roots.into_iter().filter(is_inside).collect::<Slice>(), 0);
    while let Some(&value) = found.get_index(visited) {
        visited += 1;
        if continues(&graph.function[value].op) {
            graph.function[value].op.for_each_operand(|operand| found.extend(Some(operand).filter(is_inside)));
        }
    }
    found
}

/// The pointers and lengths of the loop's accesses.
pub(super) fn addresses<'s>(
    all: &'s Accesses<'_>,
    graph: &'s StatementGraph<'_>,
) -> impl Iterator<Item = ValueId> + 's {
    graph.accesses.iter().flat_map(|&access| all.sites.of(access)).flat_map(|site| {
        let length = if let Extent::Bytes(length) = site.location.extent { Some(length) } else { None };
        site.location.pointer.into_iter().chain(length)
    })
}

/// The branches that leave the loop, or one inside it.
pub(super) fn exits<'s>(graph: &'s StatementGraph<'_>) -> impl Iterator<Item = ValueId> + 's {
    let inside = (graph.id.index()..graph.flow.loop_count())
        .map(depan_ir::LoopId::new)
        .take_while(|&id| graph.flow.encloses(graph.id, id));
    inside.flat_map(|id| &graph.flow[id].exits).map(|exit| graph.function.terminator(exit.0))
}
