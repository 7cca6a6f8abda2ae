//! The check that run-time strides of either sign keep the elements of an array apart.
//!
//! If each stride is longer than the whole distance that the shorter ones can cover, plus an element, then accesses
//! with different indices are at least an element apart.

use depan_delin::{Axis, split_by_strides};
use depan_ir::LoopId;
use depan_scev::{End, Poly, Scev};
use depan_solver::Int;
use itertools::Itertools;

use super::extremes::{extremes, keep_extreme};
use super::terms::{Entry, apply};
use super::view::View;
use crate::access::{Coordinates, Names};
use crate::report::{CheckKind, Operator, Term};

/// Candidates for the least and the greatest index on an axis.
type Extent = [Vec<Poly>; 2];

/// Gives each view one coordinate per stride, and the check for that, if the array is of this kind.
pub(super) fn separate(scev: &mut Scev<'_>, names: &Names<'_>, views: &mut [&mut View]) -> bool {
    let Some(nest) = views.first().and_then(|view| scev.flow().nest_of(view.context.block()).first().copied()) else {
        return false;
    };
    let offsets: Vec<&Poly> = views.iter().map(|view| &view.offset).collect();
    let Some(axes) = split_by_strides(scev, &offsets, nest) else { return false };
    let Some(extents) = extents(scev, views, &axes, nest) else { return false };
    let origin =
        |at: usize| axes.iter().fold(views[at].offset.clone(), |rest, axis| rest - &axis.stride * &axis.indices[at]);
    let origins: Vec<Poly> = (0..views.len()).map(origin).collect();
    if !origins.iter().map(Poly::terms).all_equal() {
        return false;
    }
    let ends = origins
        .iter()
        .zip(&*views)
        .flat_map(|(origin, view)| [origin.constant().clone(), origin.constant() + Int::from(view.size)]);
    let Some((first, last)) = ends.minmax().into_option() else { return false };
    for (at, view) in views.iter_mut().enumerate() {
        let loops = scev.flow().nest_of(view.context.block());
        let placed = loops
            .iter()
            .find_map(|&id| Some((id, condition(&mut Entry { scev, id }, &axes, &extents, &(&last - &first))?)));
        if let Some((id, condition)) = placed {
            let (mut shape, rows): (Vec<_>, _) =
                axes.iter().map(|axis| (axis.stride.clone(), axis.indices[at].clone())).unzip();
            // Only accesses that this very condition was made for may be compared by these coordinates.
            shape.extend([origins[at].clone() - origins[at].constant() + &first, last.clone().into()]);
            view.coordinates = Some(Coordinates { shape, rows, bytes: origins[at].constant().clone().into() });
            view.shape_checks = vec![names.check(CheckKind::NonzeroStride, id, condition).into()];
        }
    }
    true
}

/// The extent of each axis. The last needs none, since no stride has to be longer than it.
fn extents(scev: &Scev<'_>, views: &[&mut View], axes: &[Axis], nest: LoopId) -> Option<Vec<Extent>> {
    let mut extents = vec![Extent::default(); axes.len()];
    for (axis, extent) in axes.split_last()?.1.iter().zip(&mut extents) {
        for (candidates, end) in extent.iter_mut().zip([End::Min, End::Max]) {
            for (view, index) in views.iter().zip(&axis.indices) {
                extremes(scev, &view.context, index, end, nest)?
                    .into_iter()
                    .for_each(|bound| keep_extreme(candidates, bound, end));
            }
        }
    }
    Some(extents)
}

fn condition(entry: &mut Entry<'_, '_>, axes: &[Axis], extents: &[Extent], element: &Int) -> Option<Term> {
    let (mut covered, mut conditions) = (vec![Term::Constant(element.clone())], Vec::new());
    for (axis, [least, most]) in axes.iter().zip(extents) {
        let length = entry.extreme(&[axis.stride.clone(), -&axis.stride], End::Max)?;
        let (monomial, unit) = &axis.stride.terms()[0];
        conditions.push(match conditions.is_empty() && unit >= element {
            true => apply(Operator::Ne, [entry.poly(&Poly::term(monomial, Int::ONE))?, Term::Constant(Int::ZERO)]),
            false => apply(Operator::Le, [apply(Operator::Add, covered.iter().rev().cloned()), length.clone()]),
        });
        let spans: Vec<Poly> = itertools::iproduct!(least, most).map(|(least, most)| most - least).collect();
        if !spans.is_empty() {
            covered.push(apply(Operator::Mul, [length, entry.extreme(&spans, End::Max)?]));
        }
    }
    Some(apply(Operator::And, conditions))
}
