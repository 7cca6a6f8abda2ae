//! Machine integers that refuse to grow large, and ranges of them.

use super::Halt;
use crate::Int;
use crate::interval::Interval;

/// Stands for an open end. No number comes near it.
const OPEN: i128 = i128::MAX;

/// `value`, if it lies in `[-2^120, 2^120)`. A sum with one such number for each variable cannot overflow.
#[inline(always)]
pub(super) fn checked(value: i128) -> Result<i128, Halt> {
    if matches!((value >> 64) as i64 >> 56, -1 | 0) { Ok(value) } else { Err(Halt::Undecided) }
}

#[inline(always)]
pub(super) fn word(value: &Int) -> Result<i128, Halt> {
    checked(value.to_i128().ok_or(Halt::Undecided)?)
}

#[inline(always)]
pub(super) fn add(a: i128, b: i128) -> Result<i128, Halt> {
    checked(a.wrapping_add(b))
}

#[inline(always)]
pub(super) fn multiply(a: i128, b: i128) -> Result<i128, Halt> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => checked(i128::from(a).wrapping_mul(b.into())),
        _ => multiply_wide(a, b),
    }
}

#[inline]
fn multiply_wide(a: i128, b: i128) -> Result<i128, Halt> {
    let spare_bits = a.unsigned_abs().leading_zeros() + b.unsigned_abs().leading_zeros();
    if spare_bits > i128::BITS { checked(a.wrapping_mul(b)) } else { Err(Halt::Undecided) }
}

#[inline(always)]
pub(super) fn is_unit(coefficient: i128) -> bool {
    coefficient == 1 || coefficient == -1
}

/// The quotient by a positive divisor, rounded down.
#[inline]
pub(super) fn floor(value: i128, divisor: i128) -> i128 {
    if (divisor as u128).is_power_of_two() {
        return value >> divisor.trailing_zeros();
    }
    match (i64::try_from(value), i64::try_from(divisor)) {
        (Ok(value), Ok(divisor)) => value.div_euclid(divisor).into(),
        _ => value.div_euclid(divisor),
    }
}

#[inline]
pub(super) fn gcd(a: i128, b: i128) -> i128 {
    crate::int::gcd(a.unsigned_abs(), b.unsigned_abs()) as i128
}

/// The integers from `lower` to `upper`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub lower: i128,
    pub upper: i128,
}

impl Span {
    pub const EVERYTHING: Span = Span { lower: -OPEN, upper: OPEN };

    #[inline]
    pub fn exactly(value: i128) -> Span {
        Span { lower: value, upper: value }
    }

    /// A span that holds `interval`, and whether it holds no more. An end that is too far out becomes open.
    #[inline]
    pub fn around(interval: &Interval) -> (Span, bool) {
        let end = |end: &Option<Int>, open: i128| match end.as_ref().map(word) {
            Some(Ok(end)) => (end, true),
            unusable => (open, unusable.is_none()),
        };
        let (lower, is_lower_exact) = end(&interval.lower, -OPEN);
        let (upper, is_upper_exact) = end(&interval.upper, OPEN);
        (Span { lower, upper }, is_lower_exact && is_upper_exact)
    }

    pub fn to_interval(self) -> Interval {
        Interval {
            lower: self.has_lower().then(|| self.lower.into()),
            upper: self.has_upper().then(|| self.upper.into()),
        }
    }

    #[inline(always)]
    pub fn has_lower(self) -> bool {
        (self.lower >> 64) as i64 != i64::MIN
    }

    #[inline(always)]
    pub fn has_upper(self) -> bool {
        (self.upper >> 64) as i64 != i64::MAX
    }

    #[inline(always)]
    pub fn is_everything(self) -> bool {
        !self.has_lower() && !self.has_upper()
    }

    #[inline(always)]
    pub fn is_single(self) -> bool {
        self.lower == self.upper
    }

    #[inline(always)]
    pub fn contains(self, value: i128) -> bool {
        self.lower <= value && value <= self.upper
    }

    /// Whether the span has at least `count` members.
    #[inline]
    pub fn has_room_for(self, count: i128) -> bool {
        self.upper.saturating_sub(self.lower) >= count - 1
    }

    #[inline(always)]
    pub fn nearest(self, value: i128) -> i128 {
        self.lower.max(value).min(self.upper)
    }

    /// The members that `other` shares, of which there must be one.
    #[inline(always)]
    pub fn intersection(self, other: Span) -> Result<Span, Halt> {
        let both = Span { lower: self.lower.max(other.lower), upper: self.upper.min(other.upper) };
        if both.lower > both.upper { Err(Halt::Infeasible) } else { Ok(both) }
    }

    #[inline(always)]
    pub fn negated_if(self, is_negated: bool) -> Span {
        if is_negated { Span { lower: self.upper.wrapping_neg(), upper: self.lower.wrapping_neg() } } else { self }
    }

    /// The span between two ends, each open unless it is given.
    #[inline(always)]
    pub fn between(lower: Option<i128>, upper: Option<i128>) -> Span {
        Span { lower: lower.unwrap_or(-OPEN), upper: upper.unwrap_or(OPEN) }
    }

    /// The least span that holds `factor` times each member.
    #[inline(always)]
    pub fn scaled(self, factor: i128) -> Result<Span, Halt> {
        let (span, size) = (self.negated_if(factor < 0), factor.wrapping_abs());
        if size == 1 {
            return Ok(span);
        }
        Ok(Span {
            lower: if span.has_lower() { multiply(size, span.lower)? } else { -OPEN },
            upper: if span.has_upper() { multiply(size, span.upper)? } else { OPEN },
        })
    }

    /// The least span that holds each sum of a member and one of `other`.
    #[inline(always)]
    pub fn plus(self, other: Span) -> Result<Span, Halt> {
        Ok(Span {
            lower: if self.has_lower() && other.has_lower() { add(self.lower, other.lower)? } else { -OPEN },
            upper: if self.has_upper() && other.has_upper() { add(self.upper, other.upper)? } else { OPEN },
        })
    }

    /// The integers whose product with `divisor` is a member.
    #[inline(always)]
    pub fn divided(self, divisor: i128) -> Span {
        let (span, size) = (self.negated_if(divisor < 0), divisor.wrapping_abs());
        if size == 1 { span } else { span.divided_by_size(size) }
    }

    fn divided_by_size(self, size: i128) -> Span {
        Span {
            lower: if self.has_lower() { -floor(-self.lower, size) } else { -OPEN },
            upper: if self.has_upper() { floor(self.upper, size) } else { OPEN },
        }
    }
}
