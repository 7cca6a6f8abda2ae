//! The arithmetic operators of [`Int`], for owned, borrowed and `i64` operands.

use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::Int;

/// A checked product that is one machine multiplication when both factors fit in a word.
#[inline(always)]
pub(crate) fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a).wrapping_mul(i128::from(b))),
        _ => a.checked_mul(b),
    }
}

macro_rules! operator {
    ($Op:ident $op:ident, $Assign:ident $assign:ident, $narrow:expr) => {
        impl $Op<&Int> for &Int {
            type Output = Int;

            #[inline(always)]
            fn $op(self, other: &Int) -> Int {
                self.combine(other, $narrow, |a, b| a.$op(b))
            }
        }
        operator!(@forward $Op $op, Int, &Int, |a, b| (&a).$op(b));
        operator!(@forward $Op $op, &Int, Int, |a, b| a.$op(&b));
        operator!(@forward $Op $op, Int, Int, |a, b| (&a).$op(&b));
        operator!(@forward $Op $op, &Int, i64, |a, b| a.$op(&Int::from(b)));
        operator!(@forward $Op $op, Int, i64, |a, b| (&a).$op(&Int::from(b)));
        operator!(@assign $Assign $assign $op, &Int, Int, i64);
    };
    (@forward $Op:ident $op:ident, $Left:ty, $Right:ty, |$a:ident, $b:ident| $body:expr) => {
        impl $Op<$Right> for $Left {
            type Output = Int;

            #[inline]
            fn $op(self, $b: $Right) -> Int {
                let $a = self;
                $body
            }
        }
    };
    (@assign $Assign:ident $assign:ident $op:ident, $($Right:ty),*) => {$(
        impl $Assign<$Right> for Int {
            #[inline]
            fn $assign(&mut self, other: $Right) {
                *self = (&*self).$op(other);
            }
        }
    )*};
}

operator!(Add add, AddAssign add_assign, i128::checked_add);
operator!(Sub sub, SubAssign sub_assign, i128::checked_sub);
operator!(Mul mul, MulAssign mul_assign, multiply);

impl Neg for &Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        &Int::ZERO - self
    }
}

impl Neg for Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        -&self
    }
}
