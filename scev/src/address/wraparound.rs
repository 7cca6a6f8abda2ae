//! What a run-time check has to add before it may compare addresses as integers.
//!
//! A check computes `base + offset` in unbounded integers. For an [exact](Address::is_exact) address, that sum is the
//! address. For any other it is only congruent to the address modulo 2^width, so two different sums may be one byte.
//!
//! # Why the limits are enough
//!
//! The gap between two accesses is the base of the first less the base of the second. Let `d` be the sum for a byte of
//! the first less the sum for a byte of the second. It grows one for one with the gap.
//!
//! If every `d` is negative at the gap `below`, then every `d` is less than 2^width up to the gap `below + 2^width`.
//! Likewise, if every `d` is positive at `above`, it is greater than -2^width from `above - 2^width` on. Between those
//! two limits, the only multiple of 2^width that `d` can be is zero.
//!
//! ```c
//! for (i = 0; i < n; i++) to[i] = from[i];   // without `inbounds`, `to + 4 * n` may pass 2^64 and come round to `from`
//! ```

use depan_solver::Int;

use super::Address;
use crate::proof::Conditional;

/// Whether the sums of base and offset for some accesses may leave the address space.
///
/// A client gets one from each address, and can join them:
///
/// ```
/// # use depan_scev::symbolic::Wraparound;
/// # use depan_scev::Address;
/// fn of_both(first: &Address, second: &Address) -> Wraparound {
///     first.wraparound().join(second.wraparound())
/// }
/// ```
///
/// It cannot declare that there is none:
///
/// ```compile_fail,E0451
/// # use depan_scev::symbolic::Wraparound;
/// fn none() -> Wraparound {
///     Wraparound { width: None }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wraparound {
    /// The sums are right modulo 2^width. `None` if they are the addresses themselves.
    width: Option<u32>,
}

impl Address {
    /// Whether its base plus its offset may leave the address space.
    pub fn wraparound(&self) -> Wraparound {
        Wraparound { width: if self.is_exact() { None } else { Some(self.width) } }
    }
}

impl Wraparound {
    /// What holds for the accesses of both. Congruence at one width implies it at each smaller width.
    pub fn join(self, other: Self) -> Self {
        Self { width: self.width.into_iter().chain(other.width).min() }
    }

    /// The gaps between two bases at which their accesses share no byte. The client gives the gaps at which the sums of
    /// the first access are less than those of the second, namely up to the least of `below`, and those at which they are
    /// greater, from the greatest of `above` on. `B` is however the client writes a bound.
    ///
    /// `None` if a wrap is possible and one side is not known, since nothing then bounds the distance.
    pub fn gaps<'b, B>(
        self,
        below: Option<&'b [B]>,
        above: Option<&'b [B]>,
    ) -> Option<Conditional<SafeGaps<'b, B>, GapLimit<'b, B>>> {
        let mut limits = Vec::new();
        if let Some(width) = self.width {
            let space = Int::pow2(width);
            limits.extend(above?.iter().map(|bound| GapLimit::AtLeast { bound, plus: -&space }));
            limits.extend(below?.iter().map(|bound| GapLimit::AtMost { bound, plus: space.clone() }));
        }
        Some(Conditional::new(SafeGaps { below, above }, limits))
    }
}

/// The proof that two accesses share a byte only where their sums of base and offset are equal. That makes safe the gaps
/// below and above those at which they can be equal, and any in between at which the client shows that they are not.
///
/// A client can read the bounds:
///
/// ```
/// # use depan_scev::symbolic::SafeGaps;
/// fn is_below(gap: i128, safe: SafeGaps<'_, i128>) -> bool {
///     safe.below().is_some_and(|bounds| bounds.iter().all(|&bound| gap <= bound))
/// }
/// ```
///
/// It gets them only from [`Wraparound::gaps`], and so only together with the limits:
///
/// ```compile_fail,E0451
/// # use depan_scev::symbolic::SafeGaps;
/// fn unchecked(below: &[i128]) -> SafeGaps<'_, i128> {
///     SafeGaps { below: Some(below), above: None }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SafeGaps<'b, B> {
    below: Option<&'b [B]>,
    above: Option<&'b [B]>,
}

impl<'b, B> SafeGaps<'b, B> {
    /// A gap is safe if it is at most each of these. `None` if no gap is known to be safe on that side.
    pub fn below(&self) -> Option<&'b [B]> {
        self.below
    }

    /// A gap is safe if it is at least each of these. `None` if no gap is known to be safe on that side.
    pub fn above(&self) -> Option<&'b [B]> {
        self.above
    }
}

/// A condition of [`SafeGaps`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapLimit<'b, B> {
    /// `gap >= bound + plus`
    AtLeast {
        /// One of the client's bounds.
        bound: &'b B,
        /// What is added to it.
        plus: Int,
    },
    /// `gap <= bound + plus`
    AtMost {
        /// One of the client's bounds.
        bound: &'b B,
        /// What is added to it.
        plus: Int,
    },
}
