//! Products of symbols.

use std::ops::Deref;

use smallvec::SmallVec;

use super::symbols::{Symbol, filter_bit};

/// A product of symbols, in ascending order. The empty one is 1.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Monomial(SmallVec<[Symbol; 2]>);

impl Monomial {
    /// The product with one factor `symbol` fewer, if it has one.
    pub fn without(&self, symbol: Symbol) -> Option<Monomial> {
        let position = self.iter().position(|&factor| factor == symbol)?;
        let mut rest = self.clone();
        rest.0.remove(position);
        Some(rest)
    }

    /// An even number that identifies the monomial: exactly if it has one factor, and almost surely otherwise.
    pub(crate) fn key(&self) -> u64 {
        self.iter().fold(0, |key: u64, factor| key.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) ^ factor.key())
            & !1
    }

    /// One bit of a 64-bit filter over sets of monomials. That of a single symbol is the symbol's.
    pub(crate) fn filter_bit(&self) -> u64 {
        filter_bit(self.key())
    }
}

impl Clone for Monomial {
    /// Most have one factor, and the general copy of a `SmallVec` is slow.
    #[inline]
    fn clone(&self) -> Monomial {
        match self[..] {
            [only] => only.into(),
            _ => Monomial(SmallVec::from_slice(self)),
        }
    }
}

impl Deref for Monomial {
    type Target = [Symbol];

    #[inline]
    fn deref(&self) -> &[Symbol] {
        &self.0
    }
}

impl From<Symbol> for Monomial {
    #[inline]
    fn from(symbol: Symbol) -> Monomial {
        Monomial(SmallVec::from_buf_and_len([symbol; 2], 1))
    }
}

impl Extend<Symbol> for Monomial {
    fn extend<I: IntoIterator<Item = Symbol>>(&mut self, factors: I) {
        for factor in factors {
            self.0.push(factor);
        }
        self.0.sort_unstable();
    }
}

impl FromIterator<Symbol> for Monomial {
    fn from_iter<I: IntoIterator<Item = Symbol>>(factors: I) -> Monomial {
        let mut product = Monomial::default();
        product.extend(factors);
        product
    }
}
