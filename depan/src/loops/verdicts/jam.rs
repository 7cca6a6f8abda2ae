//! How far a loop may be unrolled and jammed, as far as dependences go.
//!
//! # Why the factor is legal
//!
//! A few iterations run together in three stages: all that comes before the inner loop, then the inner loop with their
//! bodies in turn, then all that comes after it. Within a stage, and within one inner iteration, they keep their order. So
//! only a dependence between them is reversed that goes back a stage, or back in the inner loop.

use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, UnrollAndJam};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Before,
    Inside,
    After,
}

/// `inner` is the only child of `outer`.
pub(crate) fn unroll_and_jam(outer: &LoopAnalysis<'_>, inner: &StatementGraph<'_>) -> UnrollAndJam {
    let is_regular = outer.is_ordered_only_by_memory() && inner.is_counted() && !outer.graph.has_irreducible_cycle();
    UnrollAndJam { with: inner.id, factor: if is_regular { least_reversed(&outer.graph, inner) } else { Some(1) } }
}

/// The least distance of a dependence that jamming would reverse.
fn least_reversed(outer: &StatementGraph<'_>, inner: &StatementGraph<'_>) -> Option<u64> {
    let mut least: Option<u64> = None;
    for link in outer.memory_links() {
        let Some(distance) = link.distances.carried else { continue };
        // What runs instead of the inner loop may be put on either side of it, so take the worse.
        let source = stage(inner, link.source).unwrap_or(Stage::After);
        let sink = stage(inner, link.sink).unwrap_or(Stage::Before);
        let is_within_inner_loop = source == Stage::Inside && sink == Stage::Inside;
        let is_reversed = if is_within_inner_loop { link.may_go_back_inside } else { source > sink };
        if is_reversed {
            least = Some(least.map_or(distance, |least| least.min(distance)));
        }
        if least == Some(1) {
            break;
        }
    }
    least
}

/// `None` for an access that is neither always before the inner loop nor always after it.
fn stage(inner: &StatementGraph<'_>, access: AccessId) -> Option<Stage> {
    let layout = &inner.accesses.layout;
    let place = layout.place(access);
    let header = inner.flow.order_of(inner.flow[inner.id].header);
    if place.loops.contains(&inner.id) {
        Some(Stage::Inside)
    } else if layout.is_always_before(place, place.order.block, header) {
        Some(Stage::Before)
    } else if layout.is_always_before(place, header, place.order.block) {
        Some(Stage::After)
    } else {
        None
    }
}
