//! Classifies the values that a loop carries from one iteration to the next in its header phis.
//!
//! # Why a class frees a loop
//!
//! - A reduction's partial values feed nothing in the loop but the next partial value, through one associative
//!   operator, and each holds the phi exactly once. So the terms can be combined in any grouping, provided that the code
//!   after the loop sees only their [total](results).
//! - The next value of a fixed-order recurrence does not depend on the phi, through operands or through branches. So
//!   all iterations can compute it first, and then pass it on. The verdict also looks for a cycle through memory.

mod body;
mod branches;
mod idioms;
mod positions;
mod reduction;
mod results;
#[cfg(test)]
mod tests;

use depan_ir::{ControlFlow, Flags, FloatOp, Function, LoopId, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::Links;
use crate::access::header_phis;
use crate::report::{Recurrence, RecurrenceKind};
use body::Body;

pub(crate) use branches::cannot_trap;
pub(crate) use idioms::{Idiom, Idioms};
pub(crate) use results::{Partials, Uses};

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
    let body = std::cell::LazyCell::new(|| Body::new(function, flow, within, links()));
    let mut partials = FxHashSet::default();
    let recurrence = |phi| {
        let is_induction = inductions.binary_search(&phi).is_ok();
        let kind = if is_induction { RecurrenceKind::Induction } else { kind_of(&body, uses, phi, &mut partials) };
        Recurrence { phi, kind, is_counter: false }
    };
    let mut recurrences: Vec<_> = header_phis(function, flow, within).map(recurrence).collect();
    join_delays(&mut recurrences);
    (recurrences, partials)
}

fn kind_of(body: &Body<'_>, uses: &Uses<'_>, phi: ValueId, partials: &mut FxHashSet<ValueId>) -> RecurrenceKind {
    let next = body.next_values(phi);
    match next[..] {
        [only] if only == phi => RecurrenceKind::Induction,
        [previous] if !body.feeds_itself(phi) => {
            RecurrenceKind::FixedOrder { order: 1, previous, depends_on_load: body.depends_on_load(previous) }
        }
        [only] if let Some(induction) = float_induction(body, phi, only) => induction,
        _ if let Some((reduction, own)) = reduction::recognize(body, uses, phi, &next) => {
            partials.extend(own);
            reduction
        }
        _ => RecurrenceKind::Other,
    }
}

/// Recognizes `next` as `phi` plus and minus invariants.
fn float_induction(body: &Body<'_>, phi: ValueId, mut next: ValueId) -> Option<RecurrenceKind> {
    let mut needs_reassociation = false;
    // An unrolled loop takes a few steps. The bound also ends a cycle in malformed code.
    for _ in 0..64 {
        let Op::Float { op: op @ (FloatOp::Add | FloatOp::Sub), flags, lhs, rhs, .. } = body.function[next].op else {
            break;
        };
        needs_reassociation |= !flags.contains(Flags::REASSOC);
        next = match (body.holds(lhs), body.holds(rhs)) {
            (true, false) => lhs,
            (false, true) if op == FloatOp::Add => rhs,
            _ => break,
        };
        if next == phi {
            return Some(RecurrenceKind::FloatInduction { needs_reassociation });
        }
    }
    None
}

/// Gives a recurrence that repeats another fixed-order recurrence the sum of their orders.
fn join_delays(recurrences: &mut [Recurrence]) {
    let position: FxHashMap<_, _> = recurrences.iter().enumerate().map(|(index, found)| (found.phi, index)).collect();
    let source_of = |recurrences: &[Recurrence], index: usize| match recurrences[index].kind {
        RecurrenceKind::FixedOrder { previous, .. } => position
            .get(&previous)
            .copied()
            .filter(|&source| matches!(recurrences[source].kind, RecurrenceKind::FixedOrder { .. })),
        _ => None,
    };
    for start in 0..recurrences.len() {
        // No such recurrence feeds itself, so the chain ends.
        let chain: Vec<_> = std::iter::successors(Some(start), |&index| source_of(recurrences, index)).collect();
        for pair in chain.windows(2).rev() {
            let mut kind = recurrences[pair[1]].kind;
            if let RecurrenceKind::FixedOrder { order, .. } = &mut kind {
                *order += 1;
            }
            recurrences[pair[0]].kind = kind;
        }
    }
}
