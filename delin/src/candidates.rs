//! Guesses at the size of a row, from the strides with which indices move.

use depan_ir::LoopId;
use depan_scev::{Context, Monomial, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;

/// The most sizes that are tried for one dimension.
const MAX_CANDIDATES: usize = 8;

/// A smaller constant stride is more often a step through a row than the size of one.
const LEAST_LIKELY_ROW: i64 = 8;

/// Whether a row size that cannot be validated is worth a run-time check.
pub(crate) fn is_likely(size: &Poly) -> bool {
    size.as_constant().is_none_or(|size| *size >= LEAST_LIKELY_ROW)
}

pub(crate) struct Strides<'s> {
    scev: &'s Scev<'s>,
    nest: Option<LoopId>,
    /// Distinct, each with a positive leading term.
    strides: Vec<Poly>,
}

/// The term of the highest degree.
pub(crate) fn leading_term(poly: &Poly) -> (Monomial, Int) {
    poly.all_terms().max_by_key(|term| term.0.len()).unwrap_or_default()
}

impl<'s> Strides<'s> {
    pub fn of<'i>(scev: &'s Scev<'s>, indices: impl Iterator<Item = (&'i Poly, &'i Context)>) -> Self {
        let mut found = Self { scev, nest: None, strides: Vec::new() };
        for (index, context) in indices.filter(|(index, _)| index.as_constant().is_none()) {
            found.nest = scev.flow().nest_of(context.block()).first().copied();
            let split = index.terms().iter().map(|(monomial, coefficient)| {
                let (moving, fixed): (Monomial, Monomial) =
                    monomial.iter().copied().partition(|&symbol| found.moves(symbol));
                (moving, (fixed, coefficient.clone()))
            });
            let split = split.filter(|(moving, _)| !moving.is_empty()).sorted_unstable().collect_vec();
            for terms in split.chunk_by(|a, b| a.0 == b.0) {
                let stride = Poly::collect(terms.iter().map(|term| term.1.clone()));
                found.strides.push(if leading_term(&stride).1.is_negative() { -&stride } else { stride });
            }
        }
        found.strides.sort();
        found.strides.dedup();
        found
    }

    fn moves(&self, symbol: Symbol) -> bool {
        self.nest.is_some_and(|nest| !self.scev.is_invariant_symbol(symbol, nest))
    }

    pub fn varies(&self, index: &Poly) -> bool {
        index.symbols().any(|symbol| self.moves(symbol))
    }

    /// The sizes that the innermost remaining dimension may have, likeliest first.
    ///
    /// A stride is a row size, a multiple of one, or one plus a small step along the row, as on a diagonal.
    pub fn row_sizes(&self) -> Vec<Poly> {
        let constants: Vec<&Int> = self.strides.iter().filter_map(Poly::as_constant).collect();
        let mut symbolic: Vec<&Poly> = self.strides.iter().filter(|stride| stride.as_constant().is_none()).collect();
        symbolic.sort_by_key(|stride| {
            (leading_term(stride).0.len(), stride.terms().len(), stride.constant().abs(), stride.content())
        });
        let mut sizes: Vec<Poly> = Vec::new();
        if constants.len() > 1 {
            let larger = &constants[1..];
            let common = larger.iter().fold(Int::ZERO, |common, stride| common.gcd(stride));
            let nearby = larger.iter().flat_map(|&stride| [stride - constants[0], stride + constants[0]]);
            let guesses = larger.iter().map(|&stride| stride.clone()).take(3).chain([common]).chain(nearby.take(2));
            sizes.extend(guesses.filter(|size| *size > 1).map(Poly::from));
        }
        for stride in symbolic {
            let common = stride.content().gcd(stride.constant());
            let monomial = leading_term(stride).0;
            sizes.extend([stride.clone(), stride.map_coefficients(|coefficient| coefficient.div_floor(&common))]);
            sizes.extend(monomial.iter().map(|&factor| Poly::from(factor)));
        }
        sizes.into_iter().fold(Vec::new(), |mut distinct, size| {
            if distinct.len() < MAX_CANDIDATES && !distinct.contains(&size) {
                distinct.push(size);
            }
            distinct
        })
    }
}
