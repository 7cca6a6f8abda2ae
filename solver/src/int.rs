//! Unbounded integers that stay in machine words for as long as they fit.

mod operators;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::ParseIntError;
use std::str::FromStr;

use rug::Integer;
use rug::ops::{DivRounding, RemRounding};

pub(crate) use operators::multiply;

/// An integer of any size. Values in the range of `i128` never allocate.
///
/// No operation overflows. The divisions panic on a zero divisor, as those of the primitive types do.
///
/// ```
/// use depan_solver::Int;
///
/// let huge = Int::pow2(64) * Int::pow2(64) + 5;
/// assert_eq!(huge.mod_floor(&Int::pow2(32)), 5);
/// assert_eq!(Int::from(-7).div_floor(&Int::from(2)), -4);
/// ```
#[derive(PartialEq, Eq)]
pub struct Int(Repr);

/// Each value has one representation, which equality and the hash rely on.
#[derive(PartialEq, Eq)]
enum Repr {
    /// The halves of an `i128`, whose own 16-byte alignment would pad every `Int` to 32 bytes.
    Inline { low: u64, high: i64 },
    /// A value outside the range of `i128`.
    Boxed(Box<Integer>),
}

impl Int {
    /// The number 0.
    pub const ZERO: Int = Int::from_inline(0);
    /// The number 1.
    pub const ONE: Int = Int::from_inline(1);

    #[inline]
    const fn from_inline(value: i128) -> Int {
        Int(Repr::Inline { low: value as u64, high: (value >> 64) as i64 })
    }

    /// Two to the power `exponent`.
    #[inline]
    pub fn pow2(exponent: u32) -> Int {
        if exponent < 127 { Int::from_inline(1 << exponent) } else { Int::from(Integer::from(1) << exponent) }
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_i128(&self) -> Option<i128> {
        match self.0 {
            Repr::Inline { low, high } => Some(i128::from(high) << 64 | i128::from(low)),
            Repr::Boxed(_) => None,
        }
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        i64::try_from(self.to_i128()?).ok()
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(self.to_i128()?).ok()
    }

    /// The value as a `rug` integer.
    pub fn to_integer(&self) -> Integer {
        self.widened().into_owned()
    }

    fn widened(&self) -> Cow<'_, Integer> {
        match &self.0 {
            Repr::Inline { low, high } => Cow::Owned(Integer::from(i128::from(*high) << 64 | i128::from(*low))),
            Repr::Boxed(value) => Cow::Borrowed(value),
        }
    }

    /// Applies `narrow` when both operands are inline, and `wide` when they are not or `narrow` overflows.
    #[inline(always)]
    fn combine(
        &self,
        other: &Int,
        narrow: impl FnOnce(i128, i128) -> Option<i128>,
        wide: fn(Integer, &Integer) -> Integer,
    ) -> Int {
        if let (Some(a), Some(b)) = (self.to_i128(), other.to_i128())
            && let Some(value) = narrow(a, b)
        {
            return Int::from_inline(value);
        }
        self.combine_wide(other, wide)
    }

    #[cold]
    #[inline(never)]
    fn combine_wide(&self, other: &Int, wide: fn(Integer, &Integer) -> Integer) -> Int {
        Int::from(wide(self.to_integer(), &other.widened()))
    }

    /// Whether the value is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Inline { low: 0, high: 0 })
    }

    /// Whether the value is 1 or -1.
    #[inline]
    pub(crate) fn is_unit(&self) -> bool {
        matches!(self.0, Repr::Inline { low: 1, high: 0 } | Repr::Inline { low: u64::MAX, high: -1 })
    }

    /// Whether the value is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Inline { high, .. } => *high < 0,
            Repr::Boxed(value) => value.is_negative(),
        }
    }

    /// Whether the value is above 0.
    #[inline]
    pub fn is_positive(&self) -> bool {
        !self.is_negative() && !self.is_zero()
    }

    /// -1, 0 or 1, as the value is negative, zero or positive.
    #[inline]
    pub fn signum(&self) -> i32 {
        if self.is_negative() { -1 } else { i32::from(!self.is_zero()) }
    }

    /// The magnitude.
    #[inline]
    pub fn abs(&self) -> Int {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The quotient, rounded down.
    #[inline]
    pub fn div_floor(&self, divisor: &Int) -> Int {
        let narrow = |a, b| divide(a, b).map(|(q, r)| q - i128::from(r != 0 && (r < 0) != (b < 0)));
        self.combine(divisor, narrow, |a, b| a.div_floor(b))
    }

    /// The quotient, rounded up.
    #[inline]
    pub fn div_ceil(&self, divisor: &Int) -> Int {
        let narrow = |a, b| divide(a, b).map(|(q, r)| q + i128::from(r != 0 && (r < 0) == (b < 0)));
        self.combine(divisor, narrow, |a, b| DivRounding::div_ceil(a, b))
    }

    /// The quotient, rounded towards zero.
    #[inline]
    pub fn div_trunc(&self, divisor: &Int) -> Int {
        self.combine(divisor, |a, b| divide(a, b).map(|(q, _)| q), |a, b| a / b)
    }

    /// The remainder of [`Int::div_floor`], which has the sign of `divisor`.
    #[inline]
    pub fn mod_floor(&self, divisor: &Int) -> Int {
        let narrow = |a, b| divide(a, b).map(|(_, r)| if r != 0 && (r < 0) != (b < 0) { r + b } else { r });
        self.combine(divisor, narrow, |a, b| a.rem_floor(b))
    }

    /// Whether some integer times `factor` gives the value. Only 0 is a multiple of 0.
    #[inline]
    pub fn is_multiple_of(&self, factor: &Int) -> bool {
        if factor.is_zero() { self.is_zero() } else { self.mod_floor(factor).is_zero() }
    }

    /// The greatest common divisor, which is never negative, and is 0 only for two zeros.
    #[inline]
    pub fn gcd(&self, other: &Int) -> Int {
        let narrow = |a: i128, b: i128| i128::try_from(gcd(a.unsigned_abs(), b.unsigned_abs())).ok();
        self.combine(other, narrow, Integer::gcd)
    }

    /// The value times two to the power `bits`.
    pub fn shl(&self, bits: u32) -> Int {
        match self.to_i128() {
            Some(value) if bits < 128 && (value << bits) >> bits == value => Int::from_inline(value << bits),
            _ => Int::from(self.to_integer() << bits),
        }
    }

    /// The value divided by two to the power `bits`, rounded down.
    pub fn shr(&self, bits: u32) -> Int {
        match self.to_i128() {
            Some(value) => Int::from_inline(value >> bits.min(127)),
            None => Int::from(self.to_integer() >> bits),
        }
    }

    /// Bitwise and, in two's complement.
    pub fn bit_and(&self, other: &Int) -> Int {
        self.combine(other, |a, b| Some(a & b), |a, b| a & b)
    }

    /// Bitwise or, in two's complement.
    pub fn bit_or(&self, other: &Int) -> Int {
        self.combine(other, |a, b| Some(a | b), |a, b| a | b)
    }

    /// Bitwise exclusive or, in two's complement.
    pub fn bit_xor(&self, other: &Int) -> Int {
        self.combine(other, |a, b| Some(a ^ b), |a, b| a ^ b)
    }

    /// The exponent of the largest power of two that divides the value, or `None` for 0.
    pub fn trailing_zeros(&self) -> Option<u32> {
        match self.to_i128() {
            Some(value) => (value != 0).then(|| value.trailing_zeros()),
            None => self.widened().find_one(0),
        }
    }

    /// The number of bits in the magnitude: 0 for 0, and 3 for both 4 and -7.
    #[inline]
    pub fn bit_length(&self) -> u32 {
        match self.to_i128() {
            Some(value) => u128::BITS - value.unsigned_abs().leading_zeros(),
            None => self.widened().significant_bits(),
        }
    }

    /// The value modulo `2^width`, in `[0, 2^width)`.
    #[inline]
    pub fn wrap_unsigned(&self, width: u32) -> Int {
        match self.to_i128() {
            Some(value) if width < 128 => Int::from_inline(value & !(-1 << width)),
            Some(0..) => self.clone(),
            _ => Int::from(self.to_integer().keep_bits(width)),
        }
    }

    /// The value modulo `2^width`, in `[-2^(width-1), 2^(width-1))`. A width of 0 gives 0.
    #[inline]
    pub fn wrap_signed(&self, width: u32) -> Int {
        if width == 0 {
            return Int::ZERO;
        }
        match self.to_i128() {
            Some(value) => {
                let spare = i128::BITS.saturating_sub(width);
                Int::from_inline(value << spare >> spare)
            }
            None => Int::from(self.to_integer().keep_signed_bits(width)),
        }
    }

    /// The number in `[0, 2^width)` whose product with the value is 1 modulo `2^width`. Even values have none,
    /// except at width 0, where every number is 0.
    pub fn inverse_mod_pow2(&self, width: u32) -> Option<Int> {
        self.inverse_mod(&Int::pow2(width))
    }

    pub(crate) fn inverse_mod(&self, modulus: &Int) -> Option<Int> {
        if self.is_unit() {
            return Some(self.mod_floor(modulus));
        }
        self.to_integer().invert(&modulus.widened()).ok().map(Int::from)
    }
}

/// The truncated quotient and its remainder, unless the quotient overflows or does not exist.
#[inline]
fn divide(a: i128, b: i128) -> Option<(i128, i128)> {
    let quotient = match (i64::try_from(a), i64::try_from(b)) {
        (_, Ok(1)) => a,
        (_, Ok(-1)) => a.checked_neg()?,
        (Ok(a), Ok(b)) => i128::from(a.checked_div(b)?),
        _ if b > 0 && (b as u128).is_power_of_two() => (a + if a < 0 { b - 1 } else { 0 }) >> b.trailing_zeros(),
        _ => a.checked_div(b)?,
    };
    Some((quotient, a.wrapping_sub(quotient.wrapping_mul(b))))
}

/// Euclid's algorithm, in single words as soon as both numbers fit.
pub(crate) fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        if b.is_power_of_two() {
            return 1 << (a | b).trailing_zeros();
        }
        let remainder = match (u64::try_from(a), u64::try_from(b)) {
            (Ok(a), Ok(b)) => u128::from(a % b),
            _ => a % b,
        };
        (a, b) = (b, remainder);
    }
    a
}

impl Clone for Int {
    #[inline(always)]
    fn clone(&self) -> Int {
        #[cold]
        #[inline(never)]
        fn boxed(value: &Integer) -> Box<Integer> {
            Box::new(value.clone())
        }
        Int(match self.0 {
            Repr::Inline { low, high } => Repr::Inline { low, high },
            Repr::Boxed(ref value) => Repr::Boxed(boxed(value)),
        })
    }
}

impl Hash for Int {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Repr::Inline { low, high } => (low, high).hash(state),
            Repr::Boxed(ref value) => value.hash(state),
        }
    }
}

impl Default for Int {
    fn default() -> Int {
        Int::ZERO
    }
}

macro_rules! from_primitive {
    ($($primitive:ty),*) => {$(
        impl From<$primitive> for Int {
            #[inline]
            fn from(value: $primitive) -> Int {
                Int::from_inline(value as i128)
            }
        }
    )*};
}
from_primitive!(i32, i64, i128, u32, u64, usize);

impl From<Integer> for Int {
    fn from(value: Integer) -> Int {
        value.to_i128().map_or_else(|| Int(Repr::Boxed(Box::new(value))), Int::from_inline)
    }
}

impl FromStr for Int {
    type Err = ParseIntError;

    /// Reads a decimal number with an optional sign.
    fn from_str(text: &str) -> Result<Int, ParseIntError> {
        text.parse().map(Int::from_inline).or_else(|error| {
            // On its own `rug` would skip spaces and underscores.
            let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-'));
            match text.parse::<Integer>() {
                Ok(value) if is_plain => Ok(Int::from(value)),
                _ => Err(error),
            }
        })
    }
}

impl fmt::Display for Int {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i128() {
            Some(value) if let Ok(short) = i64::try_from(value) => fmt::Display::fmt(&short, formatter),
            Some(value) => fmt::Display::fmt(&value, formatter),
            None => fmt::Display::fmt(&self.widened(), formatter),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Int) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Inline { .. }, Repr::Inline { .. }) => self.to_i128().cmp(&other.to_i128()),
            (Repr::Inline { .. }, Repr::Boxed(other)) => other.cmp0().reverse(),
            (Repr::Boxed(value), Repr::Inline { .. }) => value.cmp0(),
            (Repr::Boxed(value), Repr::Boxed(other)) => value.cmp(other),
        }
    }
}

impl PartialOrd for Int {
    #[inline]
    fn partial_cmp(&self, other: &Int) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<i64> for Int {
    #[inline]
    fn eq(&self, other: &i64) -> bool {
        self.to_i128() == Some(i128::from(*other))
    }
}

impl PartialOrd<i64> for Int {
    #[inline]
    fn partial_cmp(&self, other: &i64) -> Option<Ordering> {
        Some(self.cmp(&Int::from(*other)))
    }
}
