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

use crate::access::header_phis;
use crate::loops::analysis::LoopAnalysis;
use crate::report::{AccessId, Legality, MemoryLink, RecurrenceKind};

/// `inner` is the only child of `outer`.
pub(crate) fn interchange(scev: &mut Scev<'_>, outer: &LoopAnalysis<'_>, inner: &LoopAnalysis<'_>) -> Legality {
    let flow = outer.graph.flow;
    let is_skewed = starts_further_back(scev, inner.graph.id, outer.graph.id);
    let is_inside = |access: AccessId| inner.graph.members.binary_search(&access).is_ok();
    let may_be_reversed = |link: &MemoryLink| {
        let is_within_inner_loop = is_inside(link.source) && is_inside(link.sink);
        link.is_carried() && (!is_within_inner_loop || is_skewed || link.may_go_back_inside)
    };
    let blocked_by = outer.graph.memory_links().find(|link| may_be_reversed(link)).map(|link| (link.source, link.sink));
    let legal = blocked_by.is_none()
        && outer.is_ordered_only_by_memory()
        && inner.graph.is_counted()
        && outer.partials.iter().all(|&partial| survives_interchange(outer, inner, partial))
        && flow.irreducible_cycle(flow[inner.graph.id].header, Some(outer.graph.id)).is_none();
    Legality { with: outer.graph.id, legal, blocked_by }
}

/// One accumulator serves both loops only if it enters the inner one through a reduction of the inner loop's own.
/// `partial` is a partial value of a reduction of the outer loop.
fn survives_interchange(outer: &LoopAnalysis<'_>, inner: &LoopAnalysis<'_>, partial: ValueId) -> bool {
    if !inner.graph.contains(partial) {
        return true;
    }
    if let Some(recurrence) = inner.recurrences.iter().find(|recurrence| recurrence.phi == partial) {
        return matches!(recurrence.kind, RecurrenceKind::Reduction { .. });
    }
    let enters_from_outside = |operand: &ValueId| outer.partials.contains(operand) && !inner.graph.contains(*operand);
    !outer.graph.function[partial].op.operands().iter().any(enters_from_outside)
}

/// Whether an equal or later iteration number in a later outer iteration can be an earlier value of some counter.
fn starts_further_back(scev: &mut Scev<'_>, inner: LoopId, outer: LoopId) -> bool {
    let context = scev.context_before_loop(inner);
    header_phis(scev.function(), scev.flow(), inner).any(|counter| {
        let Some(value) = scev.congruent_value(counter, &context) else { return false };
        let (step, start) = value.split(Symbol::counter(inner));
        if step.is_zero() {
            return false;
        }
        let (drift, rest) = start.split(Symbol::counter(outer));
        let is_affine = [&step, &drift, &rest].iter().all(|part| scev.is_invariant_poly(part, outer));
        let drifts_along_its_step = is_affine && scev.implies(&context, &(&drift * &step));
        !drifts_along_its_step
    })
}
