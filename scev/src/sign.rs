//! The two ways to read a bit pattern as an integer, and the two ends of their orders.

use depan_ir::{Flags, IntConstant, Predicate};
use depan_solver::Int;

/// How a bit pattern is read as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    /// From 0 to 2^width - 1.
    Unsigned,
    /// In two's complement.
    Signed,
}

impl Sign {
    /// Both readings.
    pub const BOTH: [Sign; 2] = [Sign::Unsigned, Sign::Signed];

    pub(crate) fn of(predicate: Predicate) -> Sign {
        if predicate.is_signed() { Sign::Signed } else { Sign::Unsigned }
    }

    pub(crate) fn other(self) -> Sign {
        match self {
            Sign::Unsigned => Sign::Signed,
            Sign::Signed => Sign::Unsigned,
        }
    }

    /// The flag that rules out wrapping in this reading.
    pub(crate) fn flag(self) -> Flags {
        match self {
            Sign::Unsigned => Flags::NUW,
            Sign::Signed => Flags::NSW,
        }
    }

    /// The wanted sign if the flags promise it, else whichever they promise.
    pub(crate) fn promised(flags: Flags, wanted: Option<Sign>) -> Option<Sign> {
        wanted.into_iter().chain([Sign::Signed, Sign::Unsigned]).find(|sign| flags.contains(sign.flag()))
    }

    /// The integer that the low `width` bits of `value` stand for.
    pub fn wrap(self, value: &Int, width: u32) -> Int {
        match self {
            Sign::Unsigned => value.wrap_unsigned(width),
            Sign::Signed => value.wrap_signed(width),
        }
    }

    /// The least or greatest integer of `width` bits.
    #[inline]
    pub fn limit(self, end: End, width: u32) -> Int {
        match (self, end) {
            (Sign::Unsigned, End::Min) => Int::ZERO,
            (Sign::Unsigned, End::Max) => Int::pow2(width) - 1,
            (Sign::Signed, End::Min) => -Int::pow2(width - 1),
            (Sign::Signed, End::Max) => Int::pow2(width - 1) - 1,
        }
    }
}

pub(crate) fn integer_of(constant: &IntConstant) -> Int {
    constant.to_i64().map_or_else(|| constant.to_integer().into(), Int::from)
}

/// Which end of an order an extremum picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    /// The least value.
    Min,
    /// The greatest value.
    Max,
}

impl End {
    /// The other end.
    pub fn opposite(self) -> Self {
        match self {
            End::Min => End::Max,
            End::Max => End::Min,
        }
    }

    pub(crate) fn pick(self, a: Int, b: Int) -> Int {
        match self {
            End::Min => a.min(b),
            End::Max => a.max(b),
        }
    }
}
