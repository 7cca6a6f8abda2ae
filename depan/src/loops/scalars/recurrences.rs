//! Gives each header phi the class that the verdicts use.
//!
//! # Why a class frees a loop
//!
//! - An induction can be computed from the iteration number.
//! - The terms of a [reduction](super::reduction) can be combined in any grouping.
//! - The next value of a fixed-order recurrence does not depend on the phi, through operands or through branches. So
//!   all iterations can compute that value first, and then pass it on. The verdict also looks for a cycle through memory.

use std::cell::LazyCell;

use depan_ir::{ControlFlow, Flags, FloatOp, Function, LoopId, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::chain::Purpose;
use super::reduction::Reduction;
use super::results::has_one_result;
use crate::access::header_phis;
use crate::loops::statements::Links;
use crate::loops::uses::Uses;
use crate::report::{Recurrence, RecurrenceKind};

/// The most additions that a floating-point induction may make in one iteration. An unrolled loop makes a few.
const MAX_FLOAT_STEPS: usize = 64;

/// Classifies each phi in the header of `within`, in text order, and gathers the partial values of its reductions.
///
/// `inductions` are the integers and pointers that have a closed form, ascending.
pub(crate) fn classify<'a>(
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    within: LoopId,
    inductions: &[ValueId],
    links: impl FnOnce() -> &'a Links<'a>,
    uses: &Uses<'_>,
) -> (Vec<Recurrence>, FxHashSet<ValueId>) {
    // Most loops carry only inductions, and need no look at their bodies.
    let body = LazyCell::new(|| Body::new(function, flow, within, links()));
    let mut recurrences = Vec::new();
    let mut partials = FxHashSet::default();
    for phi in header_phis(function, flow, within) {
        let is_induction = inductions.binary_search(&phi).is_ok();
        let kind = if is_induction { RecurrenceKind::Induction } else { kind_of(&body, uses, phi, &mut partials) };
        recurrences.push(Recurrence { phi, kind, is_counter: false });
    }
    join_delays(&mut recurrences);
    (recurrences, partials)
}

/// The class of a phi that has no closed form. The partial values of a reduction are added to `partials`.
fn kind_of(body: &Body<'_>, uses: &Uses<'_>, phi: ValueId, partials: &mut FxHashSet<ValueId>) -> RecurrenceKind {
    let next_values = body.next_values(phi);
    if let [next] = next_values[..] {
        if next == phi {
            return RecurrenceKind::Induction;
        }
        if !body.feeds_itself(phi) {
            return RecurrenceKind::FixedOrder {
                order: 1,
                previous: next,
                depends_on_load: body.depends_on_load(next),
            };
        }
        if let Some(induction) = float_induction(body, phi, next) {
            return induction;
        }
    }
    if let Some(reduction) = Reduction::starting_at(body, phi, &next_values, Purpose::Verdict)
        && has_one_result(body, uses, phi, &reduction.partials, reduction.kept_bits)
    {
        let Reduction { operator, needs_reassociation, needs_flags_dropped, .. } = reduction;
        partials.extend(reduction.partials);
        return RecurrenceKind::Reduction { operator, needs_reassociation, needs_flags_dropped };
    }
    RecurrenceKind::Other
}

/// Recognizes `next` as `phi` plus and minus values from outside the loop.
fn float_induction(body: &Body<'_>, phi: ValueId, next: ValueId) -> Option<RecurrenceKind> {
    let mut needs_reassociation = false;
    let mut sum = next;
    for _ in 0..MAX_FLOAT_STEPS {
        let Op::Float { op: op @ (FloatOp::Add | FloatOp::Sub), flags, lhs, rhs, .. } = *body.op(sum) else {
            return None;
        };
        needs_reassociation |= !flags.contains(Flags::REASSOC);
        sum = match (body.defines(lhs), body.defines(rhs)) {
            (true, false) => lhs,
            (false, true) if op == FloatOp::Add => rhs,
            _ => return None,
        };
        if sum == phi {
            return Some(RecurrenceKind::FloatInduction { needs_reassociation });
        }
    }
    None
}

/// Gives a recurrence that repeats another fixed-order recurrence the sum of their orders.
///
/// After `older = old; old = a[i];`, the phi `older` is `a[i]` from two iterations ago.
fn join_delays(recurrences: &mut [Recurrence]) {
    let index_of: FxHashMap<ValueId, usize> =
        recurrences.iter().enumerate().map(|(index, recurrence)| (recurrence.phi, index)).collect();
    for start in 0..recurrences.len() {
        // Each of these repeats the next. No fixed-order recurrence feeds itself, so the list ends.
        let mut delays = Vec::new();
        let mut source = start;
        while let RecurrenceKind::FixedOrder { previous, .. } = recurrences[source].kind
            && let Some(&repeated) = index_of.get(&previous)
            && matches!(recurrences[repeated].kind, RecurrenceKind::FixedOrder { .. })
        {
            delays.push(source);
            source = repeated;
        }
        let mut kind = recurrences[source].kind;
        for delay in delays.into_iter().rev() {
            if let RecurrenceKind::FixedOrder { order, .. } = &mut kind {
                *order += 1;
            }
            recurrences[delay].kind = kind;
        }
    }
}
