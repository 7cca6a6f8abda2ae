//! Whether a loop may swap places with its parent, as far as dependences go.
//!
//! # Why it is then legal
//!
//! The statements before the inner loop run first for all outer iterations, and those after it last, so nothing may be
//! carried to or from them. The swap itself reverses exactly the pairs of instances that go forward in the outer loop
//! and backward in the inner. What the inner loop alone carries keeps its order.
//!
//! The new outer loop may run over the inner loop's iteration numbers, or over the values of any of its counters:
//!
//! ```c
//! for (i = 0; i < 8; i++) for (j = 20 - i; j < 30; j++) a[i + 1][j - 1] = a[i][j];
//! ```
//!
//! This dependence joins equal iteration numbers, but goes backward in `j`. So if a counter, integer or pointer, may
//! start further back in a later outer iteration, the outer loop may carry nothing at all.

use depan_ir::{LoopId, ValueId};
use depan_scev::{Scev, Symbol};
use rustc_hash::FxHashSet;

use crate::access::header_phis;
use crate::loops::statements::StatementGraph;
use crate::report::{Direction, Legality, Loop, Recurrence, RecurrenceKind};

/// `outer` is the graph of the parent, and `partials` are the partial values of the parent's reductions.
pub(super) fn interchange(
    scev: &mut Scev<'_>,
    outer: &StatementGraph<'_>,
    (recurrences, partials): (&[Recurrence], &FxHashSet<ValueId>),
    (id, inner): (LoopId, &Loop),
) -> Legality {
    let (flow, level) = (outer.flow, outer.level());
    let is_skewed = starts_further_back(scev, id, outer.id);
    let is_inside = |access: usize| outer.analysis.stored.layout.place(access).loops.get(level + 1) == Some(&id);
    let blocking = outer.dependences().find(|edge| {
        let mut carried = edge.vectors.iter().filter(|vector| outer.carries(vector));
        match is_inside(edge.source) && is_inside(edge.sink) && !is_skewed {
            true => carried.any(|vector| matches!(vector.direction[level + 1], Direction::Greater | Direction::Any)),
            false => carried.next().is_some(),
        }
    });
    // One accumulator serves both loops only if it enters the inner one through a reduction of its own.
    let is_in_inner = |value: ValueId| outer.function[value].block.is_some_and(|block| flow.contains(id, block));
    let is_accumulated_by_both = |&value: &ValueId| match inner.recurrences.iter().find(|found| found.phi == value) {
        Some(found) => matches!(found.kind, RecurrenceKind::Reduction { .. }),
        None => outer.function[value].op.operands().iter().all(|&from| is_in_inner(from) || !partials.contains(&from)),
    };
    let legal = blocking.is_none()
        && outer.count.total.exact().is_some()
        && inner.backedge_taken_count.is_some()
        && recurrences.iter().all(|found| found.kind.allows_any_order())
        && partials.iter().filter(|&&value| is_in_inner(value)).all(is_accumulated_by_both)
        && flow.irreducible_cycle(flow[id].header, Some(outer.id)).is_none()
        && !outer.may_stop();
    Legality { with: outer.id.index(), legal, blocked_by: blocking.map(|edge| (edge.source, edge.sink)) }
}

/// Whether an equal or later iteration number in a later outer iteration can be an earlier value of some counter.
fn starts_further_back(scev: &mut Scev<'_>, inner: LoopId, outer: LoopId) -> bool {
    let context = scev.context_before_loop(inner);
    header_phis(scev.function(), scev.flow(), inner).any(|counter| {
        let Some(value) = scev.congruent_value(counter, &context) else { return false };
        let (step, start) = value.split(Symbol::counter(inner));
        let (drift, rest) = start.split(Symbol::counter(outer));
        let moves_along = || {
            [&step, &drift, &rest].iter().all(|part| scev.is_invariant_poly(part, outer))
                && scev.implies(&context, &(&drift * &step))
        };
        !(step.is_zero() || moves_along())
    })
}
