//! The check that run-time strides of either sign keep the elements of an array apart.
//!
//! ```c
//! x[i*incx]             // incx != 0
//! a[i*rows + j*cols]    // cols != 0 and 4*|cols|*(m - 1) + 4 <= 4*|rows|,  for `0 <= j < m`
//! ```
//!
//! # Why different indices are different elements
//!
//! Of two accesses with different indices, take the longest stride in which they differ. That stride is longer than the
//! whole distance that the shorter ones can cover, plus an element. So the accesses are at least an element apart.
//!
//! Fortran keeps the elements of a descriptor distinct, so its shortest stride needs no check. The others still do, since real
//! programs run a subscript past its row.

use depan_delin::{Axis, split_by_strides};
use depan_ir::{DescriptorField, LoopId, Op, ValueId};
use depan_scev::{Definition, End, ExprId, Kind, Poly, Scev};
use depan_solver::Int;
use itertools::Itertools;

use super::candidate::Candidate;
use super::extremes::{extremes, keep_extreme};
use super::terms::{TermWriter, apply};
use super::view::View;
use crate::access::{Coordinates, Names};
use crate::report::{CheckKind, Operator, Term};

/// Candidates for the least and the greatest index on an axis.
#[derive(Default)]
struct Extent {
    least: Vec<Poly>,
    greatest: Vec<Poly>,
}

/// Gives the views of an array one coordinate for each stride, with the check for that, and tells whether the array is of
/// this kind. A view on whose loops the check cannot be written gets none.
pub(super) fn add_coordinates(scev: &mut Scev<'_>, names: &Names<'_>, base: ExprId, views: &mut [&mut View]) -> bool {
    let Some(mut array) = StridedArray::of(scev, views) else { return false };
    if names.module.is_from_flang() {
        array.follow_descriptor(scev, base);
    }
    if array.find_extents(scev, views).is_none() {
        return false;
    }
    for (position, view) in views.iter_mut().enumerate() {
        if array.is_described && array.axes.len() == 1 {
            view.coordinates = Some(array.coordinates(position));
            continue;
        }
        for id in scev.flow().nest_of(view.context.block()) {
            if let Some(condition) = array.condition(&mut TermWriter { scev, id }) {
                view.coordinates = Some(array.coordinates(position));
                view.shape_checks = vec![Candidate::of_condition(CheckKind::NonzeroStride, id, condition)];
                break;
            }
        }
    }
    true
}

/// Accesses whose offsets are multiples of run-time strides, from origins that differ only by constants.
struct StridedArray {
    /// Likely the shortest stride first.
    axes: Vec<Axis>,
    /// By axis. The last is empty, since no stride has to be longer than the last axis.
    extents: Vec<Extent>,
    /// By access, the offset at which all its indices are zero.
    origins: Vec<Poly>,
    /// The bytes from the constant of the least origin to the end of the furthest access count as one element.
    element_start: Int,
    element_end: Int,
    /// Whether the strides are those of a Fortran descriptor.
    is_described: bool,
}

impl StridedArray {
    fn of(scev: &mut Scev<'_>, views: &[&mut View]) -> Option<StridedArray> {
        let outermost = *scev.flow().nest_of(views.first()?.context.block()).first()?;
        let offsets: Vec<&Poly> = views.iter().map(|view| &view.offset).collect();
        let axes = split_by_strides(scev, &offsets, outermost)?;

        let mut origins = Vec::new();
        for (position, &offset) in offsets.iter().enumerate() {
            origins.push(axes.iter().fold(offset.clone(), |rest, axis| rest - &axis.stride * &axis.indices[position]));
        }
        if !origins.iter().map(Poly::terms).all_equal() {
            return None;
        }
        let element_start = origins.iter().map(Poly::constant).min()?.clone();
        let element_end =
            origins.iter().zip(views).map(|(origin, view)| origin.constant() + Int::from(view.size)).max()?;
        Some(StridedArray { axes, extents: Vec::new(), origins, element_start, element_end, is_described: false })
    }

    fn find_extents(&mut self, scev: &Scev<'_>, views: &[&mut View]) -> Option<()> {
        let outermost = *scev.flow().nest_of(views.first()?.context.block()).first()?;
        let (_, shorter_axes) = self.axes.split_last()?;
        for axis in shorter_axes {
            let least = extreme_indices(scev, views, axis, End::Min, outermost)?;
            let greatest = extreme_indices(scev, views, axis, End::Max, outermost)?;
            self.extents.push(Extent { least, greatest });
        }
        self.extents.push(Extent::default());
        Some(())
    }

    /// Puts the axes in the order of their dimensions, if each has a stride of the descriptor that the base is read from.
    fn follow_descriptor(&mut self, scev: &Scev<'_>, base: ExprId) {
        let function = scev.function();
        let source_of = |load: ValueId| match &function[load].op {
            Op::Load(access) => Some(function.with_constant_offset(access.pointer)),
            _ => None,
        };
        let Kind::Unknown(base) = *scev.expr(base).kind() else { return };
        let Some((descriptor, start)) = source_of(base) else { return };
        let dimension_of = |axis: &Axis| {
            let [symbol] = axis.stride.terms()[0].0[..] else { return None };
            let Definition::Value(load, _) = *scev.definition(symbol) else { return None };
            let (_, offset) = source_of(load).filter(|&(source, _)| source == descriptor)?;
            if let DescriptorField::Stride(dimension) = DescriptorField::at(offset - start)? {
                Some(dimension)
            } else {
                None
            }
        };
        self.is_described = self.axes.iter().all(|axis| dimension_of(axis).is_some());
        if self.is_described {
            self.axes.sort_by_key(dimension_of);
        }
    }

    /// The condition that each stride is at least as long as an element plus all that the earlier axes cover.
    fn condition(&self, terms: &mut TermWriter<'_, '_>) -> Option<Term> {
        let element_size = &self.element_end - &self.element_start;
        let mut covered = vec![Term::Constant(element_size.clone())];
        let mut conditions = Vec::new();
        for (position, (axis, extent)) in self.axes.iter().zip(&self.extents).enumerate() {
            let stride_length = terms.extreme(&[axis.stride.clone(), -&axis.stride], End::Max)?;
            let (stride_value, bytes_per_unit) = &axis.stride.terms()[0];
            if position == 0 && self.is_described {
                // Its elements are distinct.
            } else if position == 0 && *bytes_per_unit >= element_size {
                let stride_value = terms.poly(&Poly::term(stride_value, Int::ONE))?;
                conditions.push(apply(Operator::Ne, [stride_value, Term::Constant(Int::ZERO)]));
            } else {
                let needed = apply(Operator::Add, covered.iter().rev().cloned());
                conditions.push(apply(Operator::Le, [needed, stride_length.clone()]));
            }
            let index_spans =
                itertools::iproduct!(&extent.least, &extent.greatest).map(|(least, most)| most - least).collect_vec();
            if !index_spans.is_empty() {
                covered.push(apply(Operator::Mul, [stride_length, terms.extreme(&index_spans, End::Max)?]));
            }
        }
        Some(apply(Operator::And, conditions))
    }

    fn coordinates(&self, position: usize) -> Coordinates {
        let origin = &self.origins[position];
        let rows = self.axes.iter().map(|axis| axis.indices[position].clone()).collect();
        let mut shape = self.axes.iter().map(|axis| axis.stride.clone()).collect_vec();
        // Coordinates are compared only if their shapes are equal. With the element in the shape, that is so only for
        // accesses that this very condition was made for.
        shape.push(origin.clone() - origin.constant() + &self.element_start);
        shape.push(self.element_end.clone().into());
        Coordinates { shape, rows, bytes: origin.constant().clone().into() }
    }
}

/// Candidates for the least or the greatest index that any of the views has on an axis, throughout a loop.
fn extreme_indices(scev: &Scev<'_>, views: &[&mut View], axis: &Axis, end: End, within: LoopId) -> Option<Vec<Poly>> {
    let mut candidates = Vec::new();
    for (view, index) in views.iter().zip(&axis.indices) {
        for bound in extremes(scev, &view.context, index, end, within)? {
            keep_extreme(&mut candidates, bound, end);
        }
    }
    Some(candidates)
}
