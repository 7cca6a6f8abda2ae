//! Cheap exact answers that spare the solver. The tests compare each with the solver's.

use depan_scev::Scev;
use depan_solver::Int;

use super::Pair;

pub(super) enum Answer {
    /// No instances of this level, or of any deeper one, overlap.
    Never,
    /// All instances of this level overlap.
    Always,
}

impl Pair<'_> {
    /// Whether no two instances overlap at this level, by divisibility alone.
    ///
    /// The distance is a constant plus multiples of the coefficients that do not cancel, and of 2^width.
    pub(super) fn shortcut(&self, scev: &Scev<'_>, level: usize) -> Option<Answer> {
        let [a, b] = &self.sides;
        let (first_size, second_size) = (a.size.as_constant()?, b.size.as_constant()?);
        let (blocks, same) = ([a.context.block(), b.context.block()], self.common.same_iteration(level));
        let mut modulus = Int::pow2(a.address.width());
        for (own, other) in [(a, b), (b, a)] {
            for term in own.offset.terms() {
                if !(other.offset.terms().contains(term)
                    && term.0.iter().all(|&symbol| scev.is_same_symbol_at(symbol, blocks, same)))
                {
                    modulus = modulus.gcd(&term.1);
                }
            }
        }
        let ahead = (a.offset.constant() - b.offset.constant()).mod_floor(&modulus);
        if first_size.is_zero() || second_size.is_zero() || (ahead >= *second_size && &modulus - ahead >= *first_size) {
            return Some(Answer::Never);
        }
        let depth = self.common.loops.len();
        (depth > 0 && self.sides.iter().all(|side| side.free_loops >= depth)).then_some(Answer::Always)
    }
}
