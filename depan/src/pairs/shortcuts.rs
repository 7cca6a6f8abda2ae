//! Cheap exact answers that spare the solver. The tests compare each with the solver's.
//!
//! # Why "never" is sound
//!
//! For `a[2*i]` and `a[2*i + 1]` of bytes, the two addresses differ by 1 plus a multiple of 2, so they are never equal. In general,
//! a term that both instances share cancels. Each other term adds a multiple of its coefficient, and a wrap adds a multiple of
//! 2^width. So the distance of the addresses is known modulo the greatest common divisor of all those, whatever wraps. If that
//! remainder leaves room for both accesses, they do not overlap. The other answers here only say that instances may meet.

use depan_scev::{Definition, Poly, Scev, Symbol};
use depan_solver::Int;

use super::decision::Test;
use super::pair::{Pair, Side};
use crate::report::Reason;

/// A value that may take this many bits' worth of values can make up for anything else in an address.
const FREE_BITS: u32 = 15;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Shortcut {
    /// No instances of this level, or of any deeper one, overlap, as this test shows.
    Never(Test),
    /// None of this level do.
    OnlyDeeper,
    /// Only those do whose second is this many iterations past the first, or before it if negative. It is never 0.
    OnlyAt(i64),
    /// All instances of this level overlap.
    Always,
    /// Any two instances that run overlap or, for this reason, may.
    Whenever(Option<Reason>),
}

impl Shortcut {
    /// The test that gives this answer.
    pub fn test(&self) -> Test {
        match self {
            Shortcut::Never(test) => *test,
            Shortcut::OnlyDeeper | Shortcut::OnlyAt(_) => Test::EqualStrides,
            Shortcut::Always | Shortcut::Whenever(None) => Test::ConstantGap,
            Shortcut::Whenever(Some(_)) => Test::FreeIndex,
        }
    }
}

impl Pair<'_> {
    /// The answer for a level, if the coefficients of the two offsets give it.
    pub(super) fn shortcut(&self, scev: &Scev<'_>, level: usize) -> Option<Shortcut> {
        let [a, b] = &self.sides;
        let (first_size, second_size) = (a.size.as_constant()?, b.size.as_constant()?);
        if first_size.is_zero() || second_size.is_zero() {
            return Some(Shortcut::Never(Test::NoBytes));
        }
        let blocks = [a.context.block(), b.context.block()];
        let same_iteration = self.common.same_iteration(level);
        let mut modulus = Int::pow2(a.address.width());
        let mut is_constant = true;
        for (side, other) in [(a, b), (b, a)] {
            for term @ (monomial, coefficient) in side.offset.terms() {
                let cancels = other.offset.terms().contains(term)
                    && monomial.iter().all(|&symbol| scev.is_same_symbol_at(symbol, blocks, same_iteration));
                if !cancels {
                    modulus = modulus.gcd(coefficient);
                    is_constant = false;
                }
            }
        }
        let ahead = (a.offset.constant() - b.offset.constant()).mod_floor(&modulus);
        if ahead >= *second_size && &modulus - ahead >= *first_size {
            return Some(Shortcut::Never(if is_constant { Test::ConstantGap } else { Test::Divisibility }));
        }
        let depth = self.common.loops.len();
        if depth > 0 && self.sides.iter().all(|side| side.free_loops >= depth) {
            Some(Shortcut::Always)
        } else if is_constant {
            Some(Shortcut::Whenever(None))
        } else if self.is_hopeless(scev, level) {
            Some(Shortcut::Whenever(Some(Reason::NonAffine)))
        } else {
            None
        }
    }

    /// Whether one side has data in each subscript that can take it wherever the other side is, as `a[index[i]]` has.
    fn is_hopeless(&self, scev: &Scev<'_>, level: usize) -> bool {
        let [a, b] = &self.sides;
        let (blocks, same) = ([a.context.block(), b.context.block()], self.common.same_iteration(level));
        let is_data = |leaf: Symbol| leaf.as_counter().is_none() && !scev.is_same_symbol_at(leaf, blocks, same);
        let is_free = |side: &Side<'_>, poly: &Poly, other: &Poly| {
            let is_wide = |symbol: Symbol| {
                let symbol = Poly::from(symbol);
                scev.leaves(&symbol).any(is_data)
                    && scev.interval(&symbol, side.context).magnitude().is_none_or(|most| most.bit_length() > FREE_BITS)
            };
            // A guard may tie an index to a counter, which says little once it is multiplied by a stride.
            poly.terms().iter().any(|(monomial, step)| match monomial[..] {
                [only] => {
                    // With a longer step than another term, it leaves gaps that the other side may keep to.
                    poly.terms().iter().chain(other.terms()).all(|term| term.1.mod_floor(&step.abs()).is_zero())
                        && matches!(scev.definition(only), Definition::Value(..))
                        && is_wide(only)
                        && !scev.is_constrained(side.address.guards(), only)
                        && scev.interval(&only.into(), side.context).low.is_none_or(|low| low.is_negative())
                }
                _ => monomial.iter().copied().any(is_wide),
            })
        };
        match a.coordinates.zip(b.coordinates).filter(|(x, y)| x.shape == y.shape) {
            Some((x, y)) => {
                let mut subscripts = x.rows.iter().zip(&y.rows).chain([(&x.bytes, &y.bytes)]);
                subscripts.all(|(first, second)| is_free(a, first, second) || is_free(b, second, first))
            }
            None => is_free(a, a.offset, b.offset) || is_free(b, b.offset, a.offset),
        }
    }
}
