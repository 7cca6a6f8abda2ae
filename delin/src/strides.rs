//! Arrays whose every stride is a run-time value, such as Fortran's assumed-shape arrays.
//!
//! No stride is known to divide another, so there are no rows to divide by. The offsets are sorted by stride instead,
//! which is an identity of integers. It proves nothing by itself: the strides may be too short to keep elements apart.

use depan_ir::LoopId;
use depan_scev::{Monomial, Poly, Scev};
use depan_solver::Int;
use itertools::Itertools;

/// The most strides of one array.
const MAX_STRIDES: usize = 15;

/// One stride of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axis {
    /// In bytes, of either sign. It is a single term, which the nest does not change.
    pub stride: Poly,
    /// By how many strides each offset has moved.
    pub indices: Vec<Poly>,
}

/// The axes of an array in a loop nest, likely the shortest first. `None` unless all its strides are run-time values.
///
/// Each offset is the sum of each stride times its index, and of a rest that the nest does not change.
pub fn split_by_strides(scev: &Scev<'_>, offsets: &[&Poly], nest: LoopId) -> Option<Vec<Axis>> {
    let split = |monomial: &Monomial| -> (Monomial, Monomial) {
        monomial.iter().copied().partition(|&symbol| scev.is_invariant_symbol(symbol, nest))
    };
    let terms = || offsets.iter().flat_map(|offset| offset.terms());
    // A term that is one moving symbol has a constant stride.
    let has_constant_stride =
        |monomial: &Monomial| matches!(monomial[..], [only] if !scev.is_invariant_symbol(only, nest));
    if terms().all(|(monomial, _)| monomial.len() == 1) || terms().any(|(monomial, _)| has_constant_stride(monomial)) {
        return None;
    }
    let moving_terms = terms().map(|(monomial, _)| split(monomial)).filter(|(_, moving)| !moving.is_empty());
    let strides: Vec<Monomial> = moving_terms.map(|(fixed, _)| fixed).unique().collect();
    if strides.is_empty() || strides.len() > MAX_STRIDES || strides.iter().any(|stride| stride.is_empty()) {
        return None;
    }
    let axis = |stride: &Monomial| {
        // The terms of an offset that have this stride, with the stride taken out.
        let along = |(monomial, coefficient): &(Monomial, Int)| {
            let (fixed, moving) = split(monomial);
            // In `a(k, j)`, the subscript `k` does not move.
            let unmoving = || stride.iter().try_fold(fixed.clone(), |rest, &factor| rest.without(factor));
            let index = if moving.is_empty() && strides.iter().all(|other| other.len() == 1) {
                unmoving().filter(|rest| strides.iter().all(|other| !rest.contains(&other[0])))
            } else {
                (fixed == *stride).then_some(moving)
            };
            Some((index?, coefficient.clone()))
        };
        let unit = terms().filter_map(along).fold(Int::ZERO, |unit, (_, coefficient)| unit.gcd(&coefficient));
        let index = |offset: &&Poly| {
            let moving_terms = offset.terms().iter().filter_map(along);
            Poly::collect(moving_terms.map(|(moving, coefficient)| (moving, coefficient.div_floor(&unit))))
        };
        Axis { indices: offsets.iter().map(index).collect(), stride: Poly::term(stride, unit) }
    };
    let mut axes: Vec<Axis> = strides.iter().map(axis).collect();
    let depth =
        |index: &Poly| scev.leaves(index).filter_map(|leaf| leaf.as_counter()).map(|id| scev.flow()[id].depth).max();
    let degree = |axis: &Axis| axis.stride.symbols().count();
    axes.sort_by_key(|axis| (degree(axis), std::cmp::Reverse(axis.indices.iter().map(depth).max())));
    Some(axes)
}
