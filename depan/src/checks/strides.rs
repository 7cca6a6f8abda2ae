//! Arrays whose every stride is a run-time value of either sign, such as Fortran's assumed-shape arrays.
//!
//! If each stride is longer than the whole distance that the shorter ones can cover, plus an element, then accesses
//! with different indices are at least an element apart.

use depan_ir::LoopId;
use depan_scev::{End, Monomial, Poly, Scev};
use depan_solver::Int;
use itertools::Itertools;

use super::extremes::{extremes, keep_extreme};
use super::terms::{Entry, apply};
use super::views::View;
use crate::naming::Names;
use crate::pairs::Coordinates;
use crate::{CheckKind, Operator, Term};

/// The most strides of one array.
const MAX_STRIDES: usize = 4;

struct Axis {
    stride: Poly,
    /// The index of each access.
    indices: Vec<Poly>,
    /// Candidates for the least and the greatest index.
    extent: [Vec<Poly>; 2],
}

/// Gives each view one coordinate per stride, and the check for that, if the array is of this kind.
pub(super) fn separate(scev: &mut Scev<'_>, names: &Names<'_>, views: &mut [&mut View]) -> bool {
    let Some(nest) = views.first().and_then(|view| scev.flow().nest_of(view.context.block()).first().copied()) else {
        return false;
    };
    let Some(axes) = axes(scev, views, nest) else { return false };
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
        let placed =
            loops.iter().find_map(|&id| Some((id, condition(&mut Entry { scev, id }, &axes, &(&last - &first))?)));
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

/// The strides, that of the innermost loop first.
fn axes(scev: &Scev<'_>, views: &[&mut View], nest: LoopId) -> Option<Vec<Axis>> {
    let split = |monomial: &Monomial| -> (Monomial, Monomial) {
        monomial.iter().copied().partition(|&symbol| scev.is_invariant_symbol(symbol, nest))
    };
    let terms = || views.iter().flat_map(|view| view.offset.terms());
    // A term that is one moving symbol has a constant stride.
    if terms().all(|term| term.0.len() == 1)
        || terms().any(|term| matches!(term.0[..], [only] if !scev.is_invariant_symbol(only, nest)))
    {
        return None;
    }
    let strides: Vec<Monomial> = terms()
        .map(|term| split(&term.0))
        .filter(|(_, moving)| !moving.is_empty())
        .map(|split| split.0)
        .unique()
        .collect();
    if strides.is_empty() || strides.len() > MAX_STRIDES || strides.iter().any(|stride| stride.is_empty()) {
        return None;
    }
    let axis = |stride: &Monomial| {
        let unit = terms().filter(|term| split(&term.0).0 == *stride).fold(Int::ZERO, |unit, term| unit.gcd(&term.1));
        let index = |view: &&mut View| {
            let own = view
                .offset
                .terms()
                .iter()
                .map(|term| (split(&term.0), &term.1))
                .filter(|((fixed, _), _)| fixed == stride);
            Poly::collect(own.map(|((_, moving), coefficient)| (moving, coefficient.div_floor(&unit))))
        };
        Axis {
            indices: views.iter().map(index).collect(),
            stride: Poly::term(stride, unit),
            extent: Default::default(),
        }
    };
    let mut axes: Vec<Axis> = strides.iter().map(axis).collect();
    let depth =
        |index: &Poly| scev.leaves(index).filter_map(|leaf| leaf.as_counter()).map(|id| scev.flow()[id].depth).max();
    axes.sort_by_key(|axis| (axis.stride.terms()[0].0.len(), std::cmp::Reverse(axis.indices.iter().map(depth).max())));
    for axis in axes.split_last_mut()?.1 {
        for (candidates, end) in axis.extent.iter_mut().zip([End::Min, End::Max]) {
            for (view, index) in views.iter().zip(&axis.indices) {
                extremes(scev, &view.context, index, end, nest)?
                    .into_iter()
                    .for_each(|bound| keep_extreme(candidates, bound, end));
            }
        }
    }
    Some(axes)
}

fn condition(entry: &mut Entry<'_, '_>, axes: &[Axis], element: &Int) -> Option<Term> {
    let (mut covered, mut conditions) = (vec![Term::Constant(element.clone())], Vec::new());
    for axis in axes {
        let length = entry.extreme(&[axis.stride.clone(), -&axis.stride], End::Max)?;
        let (monomial, unit) = &axis.stride.terms()[0];
        conditions.push(match conditions.is_empty() && unit >= element {
            true => apply(Operator::Ne, [entry.poly(&Poly::term(monomial, Int::ONE))?, Term::Constant(Int::ZERO)]),
            false => apply(Operator::Le, [apply(Operator::Add, covered.iter().rev().cloned()), length.clone()]),
        });
        let spans: Vec<Poly> =
            itertools::iproduct!(&axis.extent[0], &axis.extent[1]).map(|(least, most)| most - least).collect();
        if !spans.is_empty() {
            covered.push(apply(Operator::Mul, [length, entry.extreme(&spans, End::Max)?]));
        }
    }
    Some(apply(Operator::And, conditions))
}
