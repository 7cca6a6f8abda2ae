//! What does not wrap provided that some margins are non-negative. The caller turns those into run-time checks.
//!
//! # Why the margins are enough
//!
//! A wrapped value is its argument brought into a range, so it is the argument itself where that lies in the range.
//!
//! Two offsets within a quarter of the address space of their base differ by at most half of it. With a lap, the
//! accesses would start at least half the address space apart, and no object is that large.

use depan_solver::Int;

use super::{Address, Laps};
use crate::{Definition, NoWrap, Poly, Scev, Source, Symbol};

/// An index that wraps at more bits than this is one that overflows, not a ring buffer.
const OVERFLOW_BITS: u32 = 29;

const MAX_MARGINS: usize = 16;

/// The condition that the bytes of an access lie within `limit` of its base.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NearBase {
    /// In bytes, on either side.
    pub limit: Int,
    /// The condition holds where both are non-negative.
    pub margins: [Poly; 2],
}

impl Address {
    /// The condition under which `size` bytes at `offset`, which stands for its own, cannot lap the address space.
    #[doc(hidden)]
    pub fn near_base(&self, offset: &Poly, size: u64) -> NearBase {
        let limit = Int::pow2(self.width.saturating_sub(2));
        NearBase { margins: [offset.clone() + &limit, -offset + (&limit - Int::from(size))], limit }
    }
}

impl Laps {
    /// The laps where the conditions that are given for the two accesses hold.
    pub fn given(self, conditions: [Option<&NearBase>; 2]) -> Laps {
        match (self, conditions) {
            (Laps::Unknown(_), [Some(_), Some(_)]) => Laps::Known(Int::ZERO, NoWrap(Source::Ranges)),
            (laps, _) => laps,
        }
    }
}

impl Scev<'_> {
    /// Whether a symbol is an index that wraps only by overflowing.
    #[doc(hidden)]
    pub fn may_overflow(&self, symbol: Symbol) -> bool {
        matches!(self.definition(symbol), Definition::Wrap { modulus, .. } if modulus.bit_length() > OVERFLOW_BITS)
    }

    /// `poly` as it is if no index in it overflows, with the margins that say so.
    #[doc(hidden)]
    pub fn without_overflow(&self, poly: &Poly, margins: &mut Vec<Poly>) -> Poly {
        if !poly.symbols().any(|symbol| self.may_overflow(symbol)) {
            return poly.clone();
        }
        poly.substitute(|symbol| match self.definition(symbol) {
            Definition::Wrap { value, low, modulus } if self.may_overflow(symbol) && margins.len() < MAX_MARGINS => {
                let value = self.without_overflow(value, margins);
                margins.extend([value.clone() - low, -&value + (low + modulus - 1)]);
                Some(value)
            }
            _ => None,
        })
    }
}
