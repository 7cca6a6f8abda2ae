//! How far a loop may be unrolled and jammed, as far as dependences go.
//!
//! # Why the factor is legal
//!
//! A few iterations run together in three stages: all that comes before the inner loop, then the inner loop with their
//! bodies in turn, then all that comes after it. Within a stage, and within one inner iteration, they keep their order. So
//! only a dependence between them is reversed that goes back a stage, or back in the inner loop.

use depan_ir::LoopId;

use crate::loops::statements::StatementGraph;
use crate::report::{Direction, Loop, Recurrence, UnrollAndJam, Vector};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Before,
    Inside,
    After,
}

pub(super) fn unroll_and_jam(
    outer: &StatementGraph<'_>,
    recurrences: &[Recurrence],
    (id, inner): (LoopId, &Loop),
) -> UnrollAndJam {
    let is_regular = outer.count.total.exact().is_some()
        && inner.backedge_taken_count.is_some()
        && recurrences.iter().all(|found| found.kind.allows_any_order())
        && !outer.has_irreducible_cycle()
        && !outer.may_stop();
    UnrollAndJam { with: id.index(), factor: if is_regular { least_reversed(outer, id) } else { Some(1) } }
}

/// The least distance of a dependence that jamming would reverse.
fn least_reversed(outer: &StatementGraph<'_>, inner: LoopId) -> Option<u64> {
    let (layout, level) = (&outer.analysis.stored.layout, outer.level());
    let header = outer.flow.order_of(outer.flow[inner].header);
    // What runs instead of the inner loop may be put on either side of it.
    let stage = |access: usize, or: Stage| match layout.place(access) {
        place if place.loops.get(level + 1) == Some(&inner) => Stage::Inside,
        place if layout.is_always_before(place, place.order.block, header) => Stage::Before,
        place if layout.is_always_before(place, header, place.order.block) => Stage::After,
        _ => or,
    };
    let mut least = None;
    for edge in outer.dependences() {
        let stages = (stage(edge.source, Stage::After), stage(edge.sink, Stage::Before));
        let is_reversed = |vector: &&Vector| match stages {
            (Stage::Inside, Stage::Inside) => {
                matches!(vector.direction[level + 1], Direction::Greater | Direction::Any)
            }
            (source, sink) => source > sink,
        };
        let reversed = edge.vectors.iter().filter(|vector| outer.carries(vector)).filter(is_reversed);
        least = reversed.filter_map(|vector| outer.least_distance(vector)).chain(least).min();
        if least.is_some_and(|least| least <= 1) {
            return Some(1);
        }
    }
    least
}
