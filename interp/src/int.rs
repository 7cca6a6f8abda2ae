//! Integers of any width, with LLVM's rules for when arithmetic gives poison.
//!
//! Up to 128 bits they are machine words. Wider ones follow the definitions on unbounded integers, and a test holds
//! the two against each other.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use depan_ir::{BinaryOp, Flags, IntConstant, Predicate, ValueRange};
use rug::Integer;

/// A bit pattern of a fixed width.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int {
    width: u32,
    bits: Bits,
}

/// The unsigned value. The width alone decides the variant.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Bits {
    Word(u128),
    Wide(Arc<Integer>),
}

fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn sign_extend(bits: u128, width: u32) -> i128 {
    ((bits << (128 - width)) as i128) >> (128 - width)
}

impl Int {
    /// `value` modulo 2^`width`. The width is at least 1.
    pub fn new(width: u32, value: i128) -> Self {
        if width <= 128 {
            Self { width, bits: Bits::Word(value as u128 & mask(width)) }
        } else {
            Self::from_integer(width, &value.into())
        }
    }

    /// `value` modulo 2^`width`. The width is at least 1.
    pub(crate) fn from_integer(width: u32, value: &Integer) -> Self {
        if width <= 128 {
            Self::new(width, value.to_i128_wrapping())
        } else {
            Self { width, bits: Bits::Wide(Arc::new(value.clone().keep_bits(width))) }
        }
    }

    pub(crate) fn from_constant(width: u32, constant: &IntConstant) -> Self {
        match constant.to_i64() {
            Some(value) => Self::new(width, value.into()),
            None => Self::from_integer(width, &constant.to_integer()),
        }
    }

    pub(crate) fn signed_min(width: u32) -> Self {
        Self::from_integer(width, &(Integer::from(1) << (width - 1)))
    }

    /// The number of bits.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The value read as unsigned.
    pub fn unsigned(&self) -> Integer {
        match &self.bits {
            Bits::Word(bits) => (*bits).into(),
            Bits::Wide(bits) => (**bits).clone(),
        }
    }

    /// The value read as two's complement.
    pub fn signed(&self) -> Integer {
        self.unsigned().keep_signed_bits(self.width)
    }

    /// The unsigned value, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        match &self.bits {
            Bits::Word(bits) => Some(*bits),
            Bits::Wide(bits) => bits.to_u128(),
        }
    }

    /// The signed value, if it fits.
    pub fn to_i128(&self) -> Option<i128> {
        match &self.bits {
            Bits::Word(bits) => Some(sign_extend(*bits, self.width)),
            Bits::Wide(_) => self.signed().to_i128(),
        }
    }

    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        self.to_u128() == Some(0)
    }

    /// Whether the top bit is set.
    pub(crate) fn is_negative(&self) -> bool {
        self.bit(self.width - 1)
    }

    pub(crate) fn bit(&self, index: u32) -> bool {
        match &self.bits {
            Bits::Word(bits) => bits >> index & 1 == 1,
            Bits::Wide(bits) => bits.get_bit(index),
        }
    }

    pub(crate) fn low_word(&self) -> u64 {
        match &self.bits {
            Bits::Word(bits) => *bits as u64,
            Bits::Wide(bits) => bits.to_u64_wrapping(),
        }
    }

    /// Truncates, or extends with zeros or with the sign.
    pub(crate) fn resize(&self, width: u32, signed: bool) -> Self {
        match &self.bits {
            Bits::Word(bits) if signed => Self::new(width, sign_extend(*bits, self.width)),
            Bits::Word(bits) if width <= 128 => Self::new(width, *bits as i128),
            _ => Self::from_integer(width, &if signed { self.signed() } else { self.unsigned() }),
        }
    }

    /// Whether resizing to `width` keeps the signed or unsigned value.
    pub(crate) fn fits(&self, width: u32, signed: bool) -> bool {
        width >= self.width || self.resize(width, signed).resize(self.width, signed) == *self
    }

    /// What `icmp` gives for two integers of one width.
    pub fn compare(&self, predicate: Predicate, other: &Self) -> bool {
        let order = match (&self.bits, &other.bits) {
            _ if predicate.is_signed() && self.is_negative() != other.is_negative() => {
                other.is_negative().cmp(&self.is_negative())
            }
            (Bits::Word(a), Bits::Word(b)) => a.cmp(b),
            _ => self.unsigned().cmp(&other.unsigned()),
        };
        match predicate {
            Predicate::Eq => order == Ordering::Equal,
            Predicate::Ne => order != Ordering::Equal,
            Predicate::Ult | Predicate::Slt => order == Ordering::Less,
            Predicate::Ule | Predicate::Sle => order != Ordering::Greater,
            Predicate::Ugt | Predicate::Sgt => order == Ordering::Greater,
            Predicate::Uge | Predicate::Sge => order != Ordering::Less,
        }
    }

    pub(crate) fn lies_in(&self, range: &ValueRange) -> bool {
        let (low, high) = (Self::from_constant(self.width, &range.low), Self::from_constant(self.width, &range.high));
        let (above, below) = (self.compare(Predicate::Uge, &low), self.compare(Predicate::Ult, &high));
        if low.compare(Predicate::Ule, &high) { above && below } else { above || below }
    }

    /// `None` is poison, or a division by zero, which the caller rules out first.
    pub(crate) fn binary(&self, op: BinaryOp, flags: Flags, other: &Self) -> Option<Self> {
        let width = self.width;
        match op {
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr if other.to_u128()? >= u128::from(width) => return None,
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem if other.is_zero() => return None,
            _ => {}
        }
        match (&self.bits, &other.bits) {
            (Bits::Word(a), Bits::Word(b)) => {
                on_words(op, flags, width, *a, *b).map(|bits| Self { width, bits: Bits::Word(bits) })
            }
            _ => self.by_definition(op, flags, other),
        }
    }

    /// For the operations that have a result on all operands.
    pub fn wrapping(&self, op: BinaryOp, other: &Self) -> Self {
        self.binary(op, Flags::empty(), other).unwrap_or_else(|| Self::new(self.width, 0))
    }

    fn by_definition(&self, op: BinaryOp, flags: Flags, other: &Self) -> Option<Self> {
        let unbounded = |a: Integer, b: Integer| match op {
            BinaryOp::Add => (a + b, true),
            BinaryOp::Sub => (a - b, true),
            BinaryOp::Mul => (a * b, true),
            BinaryOp::UDiv | BinaryOp::SDiv => (a.clone() / &b, a.is_divisible(&b)),
            BinaryOp::URem | BinaryOp::SRem => (a % b, true),
            BinaryOp::Shl => (a << other.low_word() as u32, true),
            BinaryOp::LShr | BinaryOp::AShr => {
                (a.clone() >> other.low_word() as u32, a.is_divisible_2pow(other.low_word() as u32))
            }
            BinaryOp::And => (a & b, true),
            BinaryOp::Or => (a.clone() | &b, (a & b) == 0),
            BinaryOp::Xor => (a ^ b, true),
        };
        let (unsigned, signed) =
            (unbounded(self.unsigned(), other.unsigned()), unbounded(self.signed(), other.signed()));
        let (value, lossless) =
            if matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr) { &signed } else { &unsigned };
        let result = Self::from_integer(self.width, value);
        let broken = flags.contains(Flags::NUW) && result.unsigned() != unsigned.0
            || flags.contains(Flags::NSW) && result.signed() != signed.0
            || flags.intersects(Flags::EXACT | Flags::DISJOINT) && !lossless;
        (!broken).then_some(result)
    }
}

fn on_words(op: BinaryOp, flags: Flags, width: u32, a: u128, b: u128) -> Option<u128> {
    let (sa, sb) = (sign_extend(a, width), sign_extend(b, width));
    let bits = mask(width)
        & match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::UDiv => a / b,
            BinaryOp::SDiv => sa.wrapping_div(sb) as u128,
            BinaryOp::URem => a % b,
            BinaryOp::SRem => sa.wrapping_rem(sb) as u128,
            BinaryOp::Shl => a << b,
            BinaryOp::LShr => a >> b,
            BinaryOp::AShr => (sa >> b) as u128,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
        };
    if flags.is_empty() {
        return Some(bits);
    }
    let signed = sign_extend(bits, width);
    let no_wrap = |unsigned_holds: bool, signed_holds: bool| {
        (unsigned_holds || !flags.contains(Flags::NUW)) && (signed_holds || !flags.contains(Flags::NSW))
    };
    let holds = match op {
        BinaryOp::Add => no_wrap(a.checked_add(b) == Some(bits), sa.checked_add(sb) == Some(signed)),
        BinaryOp::Sub => no_wrap(a >= b, sa.checked_sub(sb) == Some(signed)),
        BinaryOp::Mul => no_wrap(a.checked_mul(b) == Some(bits), sa.checked_mul(sb) == Some(signed)),
        BinaryOp::Shl => no_wrap(bits >> b == a, signed >> b == sa),
        BinaryOp::UDiv => !flags.contains(Flags::EXACT) || a.is_multiple_of(b),
        BinaryOp::SDiv => !flags.contains(Flags::EXACT) || sa.wrapping_rem(sb) == 0,
        BinaryOp::LShr | BinaryOp::AShr => !flags.contains(Flags::EXACT) || a >> b << b == a,
        BinaryOp::Or => !flags.contains(Flags::DISJOINT) || a & b == 0,
        BinaryOp::URem | BinaryOp::SRem | BinaryOp::And | BinaryOp::Xor => true,
    };
    holds.then_some(bits)
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {}", self.width, self.signed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_agree_with_the_definitions() {
        use BinaryOp::*;
        let wrap = [Flags::empty(), Flags::NUW, Flags::NSW];
        let groups: [(&[BinaryOp], &[Flags]); 4] = [
            (&[Add, Sub, Mul, Shl], &wrap),
            (&[UDiv, SDiv, LShr, AShr], &[Flags::empty(), Flags::EXACT]),
            (&[Or], &[Flags::empty(), Flags::DISJOINT]),
            (&[URem, SRem, And, Xor], &[Flags::empty()]),
        ];
        for width in [1, 3, 8, 64, 127, 128] {
            let centres = [0, 1 << (width / 2), 1 << (width - 1), i128::from(width)];
            let values: Vec<_> =
                centres.iter().flat_map(|c| (-3..4).map(move |d| Int::new(width, c.wrapping_add(d)))).collect();
            for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
                assert_eq!(a.compare(Predicate::Slt, b), a.signed() < b.signed());
                for (ops, flag_sets) in groups {
                    for &op in ops.iter().filter(|&&op| a.binary(op, Flags::empty(), b).is_some()) {
                        for &flags in flag_sets {
                            assert_eq!(a.binary(op, flags, b), a.by_definition(op, flags, b), "{a:?} {op:?} {b:?}");
                        }
                    }
                }
            }
        }
    }
}
