//! Integer constants of any width.

use rug::Integer;

/// An integer constant, sign-extended from its width: `i1 true` is -1. It displays in decimal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct IntConstant(Digits);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Digits {
    /// Every constant that fits 64 bits.
    Small(i64),
    Big(Box<Integer>),
}

impl IntConstant {
    /// The low `width` bits of `value`.
    pub(crate) fn wrapping(value: i64, width: u32) -> Self {
        let unused = 64_u32.saturating_sub(width);
        (value << unused >> unused).into()
    }

    /// An integer literal, wrapped to `width` bits.
    pub(crate) fn parse(literal: &str, width: u32) -> Option<Self> {
        if let Ok(value) = literal.parse() {
            return Some(Self::wrapping(value, width));
        }
        match literal {
            "true" if width == 1 => return Some(Self::from(-1)),
            "false" if width == 1 => return Some(Self::from(0)),
            _ => {}
        }
        let value = match literal.split_at_checked(3) {
            Some(("u0x", digits)) => Integer::from_str_radix(digits, 16).ok()?,
            // The sign bit of `s0x` is the highest bit that is set.
            Some(("s0x", digits)) => {
                let magnitude = Integer::from_str_radix(digits, 16).ok()?;
                let bits = u32::try_from(magnitude.significant_digits::<bool>()).ok()?;
                magnitude.keep_signed_bits(bits)
            }
            _ => Integer::from_str_radix(literal, 10).ok()?,
        };
        let value = value.keep_signed_bits(width);
        Some(value.to_i64().map_or_else(|| Self(Digits::Big(Box::new(value))), Self::from))
    }

    /// Its signed value, if that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Digits::Small(value) => Some(value),
            Digits::Big(_) => None,
        }
    }

    /// Its signed value.
    pub fn to_integer(&self) -> Integer {
        match &self.0 {
            Digits::Small(value) => (*value).into(),
            Digits::Big(value) => (**value).clone(),
        }
    }
}

impl From<i64> for IntConstant {
    fn from(value: i64) -> Self {
        Self(Digits::Small(value))
    }
}

impl std::fmt::Display for IntConstant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Digits::Small(value) => value.fmt(f),
            Digits::Big(value) => value.fmt(f),
        }
    }
}

impl std::fmt::Debug for IntConstant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
