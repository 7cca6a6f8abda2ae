//! What it takes for two instances to meet, in polynomials, and whether a system would say that exactly.

use std::ops::RangeInclusive;

use depan_scev::symbolic::{Goal, Model};
use depan_scev::{Poly, Scev, Symbol};
use smallvec::SmallVec;

use super::comparison::Comparison;
use super::decision::Test;
use super::pair::Pair;
use crate::report::Reason;

/// A way for the instances of a level to meet, with what a system would have found of their addresses.
pub(super) struct Meeting {
    /// The instances meet where each of these lies in its range.
    gaps: SmallVec<[(Poly, RangeInclusive<i128>); 4]>,
    /// Why the solutions of a system may not be real.
    pub reason: Option<Reason>,
    pub may_wrap: bool,
    pub test: Test,
}

impl Meeting {
    /// `None` if it takes the solver to tell whether the offsets wrap, or if the instances are likely to meet at few distances.
    pub fn of(scev: &Scev<'_>, pair: &Pair<'_>, comparison: &Comparison<'_>) -> Option<Self> {
        let ([a, b], Comparison { executions, sizes }) = (&pair.sides, comparison);
        let (may_wrap, no_wrap) = match executions.compare_offsets_by_ranges() {
            Some(wraps) if wraps.is_zero() => (false, wraps.source()),
            Some(_) => return None,
            None => (true, None),
        };
        let model = executions.model();
        let (rows, bytes) = match pair.shared_shape(model).filter(|_| !may_wrap) {
            Some((x, y)) => (x.rows.iter().zip(&y.rows[..]), (&x.bytes, &y.bytes)),
            None => ([].iter().zip(&[][..]), (a.offset, b.offset)),
        };
        let test = Test::Solver { by_subscripts: rows.len() > 0, no_wrap };
        let mut gaps: SmallVec<_> = rows.map(|(first, second)| (gap_between(model, first, second), 0..=0)).collect();
        // The first starts before the second ends, and the second before the first ends. A size that varies is taken as one.
        let [first, second] = sizes.each_ref().map(|size| size.as_constant().map_or(Some(1), |size| size.to_i128()));
        gaps.push((gap_between(model, bytes.0, bytes.1), 1 - first?..=second? - 1));
        if gaps.iter().any(|(gap, _)| ties_only_counters(gap, pair)) || may_wrap && !executions.is_seen_to_wrap() {
            return None;
        }
        let reason = gaps.iter().find_map(|(gap, _)| why_inexact(scev, model, gap));
        let varying_sizes = sizes.iter().filter(|size| size.as_constant().is_none());
        gaps.extend(varying_sizes.map(|size| (size.clone(), 1..=i128::MAX)));
        Some(Meeting { gaps, reason: if may_wrap { reason_with_open_wraps(reason) } else { reason }, may_wrap, test })
    }

    pub fn goals(&self) -> SmallVec<[Goal<'_>; 4]> {
        self.gaps.iter().map(|(gap, range)| Goal::within(gap, range.clone())).collect()
    }
}

/// Whether a gap is linear in common counters alone, with steps that cancel, as for `a[i]` and `a[i + 1]`.
fn ties_only_counters(gap: &Poly, pair: &Pair<'_>) -> bool {
    let is_common = |symbol: Symbol| symbol.as_counter().is_some_and(|id| pair.common.loops.contains(&id));
    let sum_of_steps: depan_solver::Int = gap.terms().iter().fold(0.into(), |sum, (_, step)| sum + step);
    !gap.terms().is_empty() && gap.is_linear() && gap.symbols().all(is_common) && sum_of_steps.is_zero()
}

/// The first instance's `first` less the second instance's `second`.
pub(super) fn gap_between(model: &Model<'_>, first: &Poly, second: &Poly) -> Poly {
    model.plainest(first - model.second(second))
}

/// Why a solution for a difference of two offsets may not be real.
pub(super) fn why_inexact(scev: &Scev<'_>, model: &Model<'_>, gap: &Poly) -> Option<Reason> {
    let varies = |symbol: Symbol| !model.is_shared(symbol);
    let is_data = |leaf: Symbol| leaf.as_counter().is_none() && varies(leaf);
    if scev.leaves(gap).any(is_data) {
        return Some(Reason::NonAffine);
    }
    if gap.symbols().any(|symbol| scev.may_overflow(symbol) && varies(symbol)) {
        return Some(Reason::MayWrap);
    }
    let multiplies_variables =
        gap.terms().iter().any(|(monomial, _)| monomial.iter().filter(|&&symbol| varies(symbol)).count() > 1);
    if multiplies_variables || gap.symbols().any(|symbol| !model.is_linearly_defined(symbol)) {
        return Some(Reason::NonAffine);
    }
    if gap.is_linear() { None } else { Some(Reason::UnvalidatedShape) }
}

/// An open wrap count outweighs every other reason but an address that is not affine.
pub(super) fn reason_with_open_wraps(reason: Option<Reason>) -> Option<Reason> {
    reason.filter(|&reason| reason == Reason::NonAffine).or(Some(Reason::MayWrap))
}
