//! Compares `Int` with `rug` around the edges of its representations.

use depan_solver::Int;
use fastrand::Rng;
use rug::Integer;
use rug::integer::Order;

use crate::for_seeds;

const EDGES: [u32; 14] = [0, 1, 2, 31, 32, 62, 63, 64, 65, 126, 127, 128, 129, 200];

fn edge(rng: &mut Rng) -> u32 {
    EDGES[rng.usize(..EDGES.len())]
}

fn number(rng: &mut Rng) -> (Int, Integer) {
    let magnitude = match rng.u8(..3) {
        0 => Integer::from_digits(&[rng.u128(..), rng.u128(..)], Order::Lsf).keep_bits(edge(rng)),
        _ => (Integer::from(1) << edge(rng)) + rng.i32(-1..=1),
    };
    let value = if rng.bool() { -magnitude } else { magnitude };
    (Int::from(value.clone()), value)
}

/// Equality of `Int`s also shows that the result has the one representation of its value.
#[track_caller]
fn same(actual: Int, expected: impl Into<Integer>) {
    let expected = expected.into();
    assert_eq!(actual.to_integer(), expected);
    assert_eq!(actual, Int::from(expected));
}

#[test]
fn binary_operations() {
    for_seeds(50_000, |_, rng| {
        let ((a, x), (b, y)) = (number(rng), number(rng));
        same(&a + &b, &x + &y);
        same(a.clone() - &b, &x - &y);
        same(&a * b.clone(), &x * &y);
        same(a.gcd(&b), x.gcd_ref(&y));
        same(a.bit_and(&b), &x & &y);
        same(a.bit_or(&b), &x | &y);
        same(a.bit_xor(&b), &x ^ &y);
        assert_eq!((a.cmp(&b), a == b), (x.cmp(&y), x == y));
        assert_eq!(a.is_multiple_of(&b), x.is_divisible(&y));
        if let Some(word) = y.to_i64() {
            assert_eq!((a.partial_cmp(&word), a == word), (x.partial_cmp(&word), x == word));
            same(&a * word - word, x.clone() * word - word);
        }
        if y != 0 {
            let (quotient, remainder) = x.clone().div_rem_floor(y.clone());
            same(a.div_floor(&b), quotient);
            same(a.mod_floor(&b), remainder);
            same(a.div_ceil(&b), x.clone().div_rem_ceil(y.clone()).0);
            same(a.div_trunc(&b), &x / &y);
        }
        let mut accumulator = a.clone();
        accumulator *= &b;
        accumulator += b;
        accumulator -= a;
        same(accumulator, x.clone() * &y + y - x);
    });
}

#[test]
fn unary_operations() {
    for_seeds(20_000, |_, rng| {
        let ((a, x), bits) = (number(rng), edge(rng));
        same(-&a, -&x);
        same(a.abs(), x.abs_ref());
        same(Int::from(a.signum()), x.signum_ref());
        same(Int::pow2(bits), Integer::from(1) << bits);
        same(a.shl(bits), &x << bits);
        same(a.shr(bits), &x >> bits);
        same(a.wrap_unsigned(bits), x.keep_bits_ref(bits));
        same(a.wrap_signed(bits), x.keep_signed_bits_ref(bits));
        assert_eq!((a.is_negative(), a.is_zero(), a.is_positive()), (x < 0, x == 0, x > 0));
        assert_eq!((a.bit_length(), a.trailing_zeros()), (x.significant_bits(), x.find_one(0)));
        assert_eq!((a.to_i64(), a.to_u64(), a.to_i128()), (x.to_i64(), x.to_u64(), x.to_i128()));
        assert_eq!(format!("{a} {a:+}"), format!("{x} {x:+}"));
        match a.inverse_mod_pow2(bits) {
            Some(inverse) => {
                assert_eq!(inverse.wrap_unsigned(bits), inverse);
                assert!((inverse * &a - 1).wrap_unsigned(bits).is_zero());
            }
            None => assert!(x.is_even() && bits > 0),
        }
        assert_eq!(x.to_string().parse(), Ok(a));
    });
}

#[test]
fn rejects_text_that_is_not_a_number() {
    for text in ["", "-", "12a", "0x10", "1.5", "--1", "1 2", "1_000", " 7"] {
        assert!(text.parse::<Int>().is_err(), "{text:?}");
    }
}

#[test]
fn is_three_words() {
    assert_eq!((size_of::<Int>(), size_of::<Option<Int>>(), align_of::<Int>()), (24, 24, 8));
}
