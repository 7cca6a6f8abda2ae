//! The check that two ranges of bytes do not overlap, for the graph and for plans alike.
//!
//! # Why the accesses do not meet
//!
//! Each access stays in its [`ByteRange`], and the check asks that one range ends before the other starts. That is about
//! unbounded integers, in which a range may pass the end of the address space and come round to the other. The core
//! names the limits that rule this out, and the check includes them:
//!
//! ```c
//! to[i] = from[i];    // to + 4*n <= from or from + 4*n <= to
//!                     // and, without `inbounds`:  to + 4*n <= from + 2^64 and from + 4*n <= to + 2^64
//! ```

use std::sync::Arc;

use depan_ir::{CastOp, Function, LoopId, Op, ValueId};
use depan_scev::symbolic::{GapLimit, Wraparound};
use depan_scev::{End, Poly, Sign};
use indexmap::IndexSet;

use super::ranges::ByteRange;
use super::terms::{TermWriter, apply};
use crate::access::{Names, Site};
use crate::report::{Check, CheckKind, Operator, Term};

/// Whether the addresses of two sites can be compared at all: one byte may have a different one in each address space.
pub(crate) fn share_address_space(function: &Function<'_>, sites: [&Site; 2]) -> bool {
    let [first, second] = sites.map(|site| site.location.pointer.map(|pointer| function[pointer].ty));
    first == second
}

/// Whether two pointers are computed from different ones, so that whoever vouches for `no-overlap` means them.
pub(crate) fn are_unrelated(function: &Function<'_>, pointers: [ValueId; 2]) -> bool {
    let [first, second] = pointers.map(|pointer| ancestors(function, pointer));
    first.is_disjoint(&second)
}

/// A pointer, and all the pointers that it is computed from.
fn ancestors(function: &Function<'_>, pointer: ValueId) -> IndexSet<ValueId> {
    let mut ancestors = IndexSet::from([pointer]);
    let mut visited = 0;
    while let Some(&next) = ancestors.get_index(visited) {
        match &function[next].op {
            &Op::Gep { base, .. } | &Op::Cast { op: CastOp::BitCast, value: base, .. } => ancestors.extend([base]),
            &Op::Select { if_true, if_false, .. } => ancestors.extend([if_true, if_false]),
            Op::Phi(inputs) => ancestors.extend(inputs.iter().map(|&(_, input)| input)),
            _ => {}
        }
        visited += 1;
    }
    ancestors
}

/// The check on entry to a loop that two ranges in one address space share no byte.
///
/// The same two ranges give the same check, in whatever order they come and were put together.
pub(super) fn no_overlap(id: LoopId, mut ranges: [&WrittenRange; 2]) -> Option<Check> {
    ranges.sort_by_key(|range| (&range.first, &range.end));
    let [left, right] = ranges;

    let below = [Contact { left: &left.end, right: &right.first }];
    let above = [Contact { left: &left.first, right: &right.end }];
    let wraparound = ranges[0].wraparound.join(ranges[1].wraparound);
    let (safe, limits) = wraparound.gaps(Some(&below), Some(&above))?.accept(|limit| Some(limit_term(limit)))?;
    let left_is_lower = safe.below()?.iter().map(|contact| at_most(contact.left.clone(), contact.right.clone()));
    let right_is_lower = safe.above()?.iter().map(|contact| at_most(contact.right.clone(), contact.left.clone()));
    let are_apart = apply(Operator::Or, left_is_lower.chain(right_is_lower));
    let condition = apply(Operator::And, std::iter::once(are_apart).chain(limits));

    // The limits of the address space are of no interest to a reader.
    let text = format!("bytes {} and {} do not overlap", left.text, right.text);
    Some(Check { kind: CheckKind::NoOverlap, in_loop: Some(id), text, condition })
}

/// A [`ByteRange`] as a check writes it, with the base added to each end.
pub(super) struct WrittenRange {
    first: Term,
    end: Term,
    text: String,
    wraparound: Wraparound,
}

impl WrittenRange {
    /// `None` if it cannot be written on entry to the writer's loop.
    pub fn of(terms: &mut TermWriter<'_, '_>, names: &Names<'_>, range: &ByteRange) -> Option<Self> {
        let base = terms.value(range.base, Sign::Unsigned)?;
        let [firsts, ends] = &range.ends;
        let first = apply(Operator::Add, [base.clone(), sorted_extreme(terms, firsts, End::Min)?]);
        let end = apply(Operator::Add, [base, sorted_extreme(terms, ends, End::Max)?]);
        let text = names.before(terms.id, |names| format!("[{}, {})", names.term(&first), names.term(&end)));
        Some(Self { first, end, text, wraparound: range.wraparound })
    }
}

/// The least or greatest of some offsets, as a term that does not depend on their order.
fn sorted_extreme(terms: &mut TermWriter<'_, '_>, offsets: &[Poly], end: End) -> Option<Term> {
    let mut extreme = terms.extreme(offsets, end)?;
    if let Term::Apply(Operator::Min | Operator::Max, operands) = &mut extreme {
        Arc::make_mut(operands).sort();
    }
    Some(extreme)
}

/// A bound on the gap between the two bases: the gap at which an end of the left range is at an end of the right one.
/// So the gap is at most this bound just if `left <= right`.
struct Contact<'t> {
    left: &'t Term,
    right: &'t Term,
}

fn limit_term(limit: &GapLimit<'_, Contact<'_>>) -> Term {
    let plus_constant = |address: &Term, constant| apply(Operator::Add, [address.clone(), Term::Constant(constant)]);
    match limit {
        GapLimit::AtLeast { bound, plus } => at_most(bound.right.clone(), plus_constant(bound.left, -plus)),
        GapLimit::AtMost { bound, plus } => at_most(bound.left.clone(), plus_constant(bound.right, plus.clone())),
    }
}

fn at_most(lesser: Term, greater: Term) -> Term {
    apply(Operator::Le, [lesser, greater])
}
