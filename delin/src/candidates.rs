//! Guesses at the size of a row, from the strides with which indices move.

use depan_ir::LoopId;
use depan_scev::symbolic::{Fact, Origin};
use depan_scev::{Context, Definition, Monomial, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;

/// The most sizes that are tried for one dimension.
const MAX_CANDIDATES: usize = 8;

/// A smaller constant stride is more often a step through a row than the size of one.
const LEAST_LIKELY_ROW: i64 = 8;

pub(crate) struct Strides<'s> {
    scev: &'s Scev<'s>,
    nest: Option<LoopId>,
    /// Distinct, each with a positive leading term.
    strides: Vec<Poly>,
    /// The terms of the indices that do not move.
    fixed: Vec<(Monomial, Int)>,
    /// The indices, each with where it is read.
    indices: Vec<(&'s Poly, &'s Context)>,
}

/// The term of the highest degree.
pub(crate) fn leading_term(poly: &Poly) -> (Monomial, Int) {
    poly.all_terms().max_by_key(|(monomial, _)| monomial.len()).unwrap_or_default()
}

impl<'s> Strides<'s> {
    pub fn of(scev: &'s Scev<'s>, indices: impl Iterator<Item = (&'s Poly, &'s Context)>) -> Self {
        let mut strides = Self { scev, nest: None, strides: Vec::new(), fixed: Vec::new(), indices: Vec::new() };
        for (index, context) in indices.filter(|(index, _)| index.as_constant().is_none()) {
            strides.add_index(index, context);
        }
        strides.strides.sort();
        strides.strides.dedup();
        strides
    }

    /// Adds the stride of each product of moving symbols in an index, and the terms that do not move.
    fn add_index(&mut self, index: &'s Poly, context: &'s Context) {
        self.nest = self.scev.flow().nest_of(context.block()).first().copied();
        self.indices.push((index, context));
        let mut moving_terms = Vec::new();
        for (monomial, coefficient) in index.terms() {
            let (moving, fixed): (Monomial, Monomial) =
                monomial.iter().copied().partition(|&symbol| self.moves(symbol));
            let factor = (fixed, coefficient.clone());
            if moving.is_empty() {
                self.fixed.push(factor);
            } else {
                moving_terms.push((moving, factor));
            }
        }
        moving_terms.sort_unstable();
        for terms in moving_terms.chunk_by(|(first, _), (second, _)| first == second) {
            let stride = Poly::collect(terms.iter().map(|(_, factor)| factor.clone()));
            let (_, leading) = leading_term(&stride);
            self.strides.push(if leading.is_negative() { -&stride } else { stride });
        }
    }

    fn moves(&self, symbol: Symbol) -> bool {
        self.nest.is_some_and(|nest| !self.scev.is_invariant_symbol(symbol, nest))
    }

    pub fn varies(&self, index: &Poly) -> bool {
        index.symbols().any(|symbol| self.moves(symbol))
    }

    /// The sizes that are worth a run-time check if none can be validated, likeliest first.
    ///
    /// An inner loop that starts at the outer counter adds one to the outer stride: `b(j + i, j)` moves by `ldb + 1`.
    pub fn likely(&self, sizes: &[Poly]) -> Vec<Poly> {
        let is_diagonal = |size: &Poly| {
            sizes.contains(&(size.clone() - 1)) && (self.is_clamped(size) || self.starts_on_diagonal(size))
        };
        let is_likely = |size: &&Poly| match size.as_constant() {
            Some(row) => {
                *row >= LEAST_LIKELY_ROW
                    && self.strides.iter().filter_map(Poly::as_constant).any(|stride| stride >= row)
            }
            None => true,
        };
        let (later, mut likely): (Vec<_>, Vec<_>) =
            sizes.iter().filter(is_likely).cloned().partition(|size| is_diagonal(size) || self.skips_rows(size));
        likely.extend(later);
        likely
    }

    /// Whether an index starts at a fraction of `size`, as `a[2 * i + 1][j]` does of the stride `2 * n`.
    fn skips_rows(&self, size: &Poly) -> bool {
        let (factors, leading) = leading_term(size);
        let has_factors = |term: &Monomial| !factors.is_empty() && factors.iter().all(|factor| term.contains(factor));
        self.fixed.iter().any(|(monomial, coefficient)| has_factors(monomial) && !coefficient.is_multiple_of(&leading))
    }

    /// Whether `size` has the `max(0, n)` of a Fortran extent, to which the compiler adds nothing.
    fn is_clamped(&self, size: &Poly) -> bool {
        size.symbols().any(|symbol| matches!(self.scev.definition(symbol), Definition::Extremum(..)))
    }

    /// Whether a counter moves an index by `size`, and shortens a loop along the row by moving its start. A loop that ends on the
    /// diagonal adds nothing to the stride.
    fn starts_on_diagonal(&self, size: &Poly) -> bool {
        self.indices.iter().any(|&(index, context)| {
            let sign_if_stride = |counter: Symbol, stride: &Poly| {
                let (own, _) = index.split(counter);
                [1, -1].into_iter().find(|&sign| own == stride * &Int::from(sign))
            };
            let bounds_column = |bound: &Poly| {
                let sign_in_bound = |counter: Symbol| bound.split(counter).0.constant().signum();
                let counters = bound.symbols().filter(|symbol| symbol.as_counter().is_some());
                counters.permutations(2).any(|pair| {
                    let signs = sign_if_stride(pair[0], size).zip(sign_if_stride(pair[1], &Poly::from(1)));
                    signs.is_some_and(|(across, along)| {
                        across * along == sign_in_bound(pair[0]) * sign_in_bound(pair[1])
                    })
                })
            };
            let bounds = self.scev.relations(context).filter(|fact| fact.origin() == Origin::TripCount);
            bounds.filter_map(Fact::as_row).any(bounds_column)
        })
    }

    /// The sizes that the innermost remaining dimension may have, likeliest first.
    ///
    /// A stride is a row size, a multiple of one, or one plus a small step along the row, as on a diagonal.
    pub fn row_sizes(&self) -> Vec<Poly> {
        let constants: Vec<&Int> = self.strides.iter().filter_map(Poly::as_constant).collect();
        let mut symbolic: Vec<&Poly> = self.strides.iter().filter(|stride| stride.as_constant().is_none()).collect();
        symbolic.sort_by_key(|stride| {
            let (leading, _) = leading_term(stride);
            (leading.len(), stride.terms().len(), stride.constant().abs(), stride.content())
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
            let (monomial, _) = leading_term(stride);
            sizes.extend([stride.clone(), stride.map_coefficients(|coefficient| coefficient.div_floor(&common))]);
            sizes.extend(monomial.iter().map(|&factor| Poly::from(factor)));
        }
        let mut distinct = Vec::new();
        for size in sizes {
            if distinct.len() < MAX_CANDIDATES && !distinct.contains(&size) {
                distinct.push(size);
            }
        }
        distinct
    }
}
