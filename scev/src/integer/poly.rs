//! Polynomials with integer coefficients.

use std::ops::{Add, Mul, Neg, Sub};

use depan_solver::Int;
use smallvec::SmallVec;

use super::monomial::Monomial;
use super::symbols::Symbol;

/// A polynomial over the unbounded integers. Unlike an expression it never wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    /// In ascending order, and none with a zero coefficient.
    terms: Vec<(Monomial, Int)>,
    constant: Int,
}

impl From<Int> for Poly {
    fn from(constant: Int) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Self {
        Int::from(constant).into()
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Self {
        Self { terms: vec![(symbol.into(), Int::ONE)], constant: Int::ZERO }
    }
}

impl Poly {
    /// `coefficient` times the product of `symbols`.
    pub fn term(symbols: &[Symbol], coefficient: Int) -> Self {
        Self::collect([(symbols.iter().copied().collect(), coefficient)])
    }

    /// The sum of these terms. An empty monomial is 1.
    pub fn collect(terms: impl IntoIterator<Item = (Monomial, Int)>) -> Self {
        let mut result = Self::default();
        for (monomial, coefficient) in terms {
            if monomial.is_empty() {
                result.constant += coefficient;
                continue;
            }
            match result.terms.binary_search_by(|(other, _)| other.cmp(&monomial)) {
                Ok(position) => result.terms[position].1 += coefficient,
                Err(gap) => result.terms.insert(gap, (monomial, coefficient)),
            }
        }
        result.terms.retain(|(_, coefficient)| !coefficient.is_zero());
        result
    }

    /// The terms other than the constant.
    pub fn terms(&self) -> &[(Monomial, Int)] {
        &self.terms
    }

    /// Every term; the constant is last, with an empty monomial.
    pub fn all_terms(&self) -> impl Iterator<Item = (Monomial, Int)> {
        self.terms.iter().cloned().chain([(Monomial::default(), self.constant.clone())])
    }

    /// The constant term.
    pub fn constant(&self) -> &Int {
        &self.constant
    }

    /// The value of a polynomial that has no symbols.
    pub fn as_constant(&self) -> Option<&Int> {
        self.terms.is_empty().then_some(&self.constant)
    }

    /// Whether the polynomial is 0.
    pub fn is_zero(&self) -> bool {
        self.as_constant().is_some_and(Int::is_zero)
    }

    /// Whether no term multiplies symbols.
    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|(monomial, _)| monomial.len() == 1)
    }

    /// The symbols of all terms, with repeats.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|(monomial, _)| monomial.iter().copied())
    }

    /// The greatest common divisor of the coefficients other than the constant; 0 if there are none.
    pub fn content(&self) -> Int {
        let sizes = self.terms.iter().map(|(_, coefficient)| coefficient.abs());
        sizes.reduce(|content, size| if content == 1 { content } else { content.gcd(&size) }).unwrap_or_default()
    }

    /// `(quotient, rest)` with `self = symbol·quotient + rest`, where `rest` lacks the symbol.
    pub fn split(&self, symbol: Symbol) -> (Poly, Poly) {
        let divided = self
            .terms
            .iter()
            .filter_map(|(monomial, coefficient)| Some((monomial.without(symbol)?, coefficient.clone())));
        let without = self.terms.iter().filter(|(monomial, _)| !monomial.contains(&symbol));
        (Self::collect(divided), Poly { terms: without.cloned().collect(), constant: self.constant.clone() })
    }

    /// The same monomials with each coefficient, and the constant, changed.
    pub fn map_coefficients(&self, change: impl Fn(&Int) -> Int) -> Poly {
        self.clone().with_coefficients(change)
    }

    pub(crate) fn with_coefficients(mut self, change: impl Fn(&Int) -> Int) -> Poly {
        self.terms.retain_mut(|(_, coefficient)| {
            *coefficient = change(coefficient);
            !coefficient.is_zero()
        });
        Poly { constant: change(&self.constant), terms: self.terms }
    }

    /// Replaces each symbol that `replacement` has a polynomial for.
    pub fn substitute(&self, mut replacement: impl FnMut(Symbol) -> Option<Poly>) -> Poly {
        let mut kept = Poly { terms: Vec::with_capacity(self.terms.len()), constant: self.constant.clone() };
        let mut replaced = Poly::default();
        for term @ (monomial, coefficient) in &self.terms {
            let replacements: SmallVec<[Option<Poly>; 2]> =
                monomial.iter().map(|&symbol| replacement(symbol)).collect();
            if replacements.iter().all(Option::is_none) {
                kept.terms.push(term.clone());
                continue;
            }
            let factors = monomial.iter().zip(replacements).map(|(&symbol, new)| new.unwrap_or_else(|| symbol.into()));
            replaced = replaced + factors.reduce(Poly::mul).unwrap_or_default() * coefficient;
        }
        kept + replaced
    }

    /// The value of the polynomial, given the value of each symbol.
    pub fn evaluate(&self, mut value_of: impl FnMut(Symbol) -> Option<Int>) -> Option<Int> {
        let mut sum = self.constant.clone();
        for (monomial, coefficient) in &self.terms {
            sum +=
                monomial.iter().try_fold(coefficient.clone(), |product, &symbol| Some(product * value_of(symbol)?))?;
        }
        Some(sum)
    }

    /// `self + other`, or `self - other`, in the storage of `self`.
    fn merged(mut self, other: &Poly, subtract: bool) -> Poly {
        let signed = |value: &Int| if subtract { -value } else { value.clone() };
        let mut position = 0;
        for (monomial, coefficient) in &other.terms {
            position += self.terms[position..].iter().take_while(|(earlier, _)| earlier < monomial).count();
            match self.terms.get_mut(position).filter(|(present, _)| present == monomial) {
                None => self.terms.insert(position, (monomial.clone(), signed(coefficient))),
                Some((_, sum)) => {
                    *sum += signed(coefficient);
                    if sum.is_zero() {
                        self.terms.remove(position);
                    }
                }
            }
        }
        self + signed(&other.constant)
    }

    /// A copy with room for the terms of `other` as well.
    fn with_room_for(&self, other: &Poly) -> Poly {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        terms.extend_from_slice(&self.terms);
        Poly { terms, constant: self.constant.clone() }
    }

    fn multiplied(&self, other: &Poly) -> Poly {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) => other * factor,
            (_, Some(factor)) => self * factor,
            _ => Poly::collect(self.all_terms().flat_map(|(left, left_coefficient)| {
                other.all_terms().map(move |(right, right_coefficient)| {
                    (left.iter().chain(&*right).copied().collect(), &left_coefficient * right_coefficient)
                })
            })),
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident, $left:ty, $right:ty, |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl $name<$right> for $left {
            type Output = Poly;

            fn $method(self, $b: $right) -> Poly {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    Add add, Poly, Poly, |a, b| if a.terms.len() < b.terms.len() { b + &a } else { a + &b };
    Add add, Poly, &Poly, |a, b| a.merged(b, false);
    Add add, &Poly, Poly, |a, b| b + a;
    Add add, &Poly, &Poly, |a, b| a.with_room_for(b) + b;
    Sub sub, Poly, Poly, |a, b| a - &b;
    Sub sub, Poly, &Poly, |a, b| a.merged(b, true);
    Sub sub, &Poly, Poly, |a, b| -b + a;
    Sub sub, &Poly, &Poly, |a, b| a.with_room_for(b) - b;
    Mul mul, Poly, Poly, |a, b| a.multiplied(&b);
    Mul mul, Poly, &Poly, |a, b| a.multiplied(b);
    Mul mul, &Poly, Poly, |a, b| a.multiplied(&b);
    Mul mul, &Poly, &Poly, |a, b| a.multiplied(b);
    Mul mul, Poly, &Int, |a, b| a.with_coefficients(|coefficient| coefficient * b);
    Mul mul, &Poly, &Int, |a, b| a.clone() * b;
}

macro_rules! constant_operators {
    ($($constant:ty),*) => {$(
        impl Add<$constant> for Poly {
            type Output = Poly;

            fn add(self, constant: $constant) -> Poly {
                Poly { terms: self.terms, constant: self.constant + constant }
            }
        }

        impl Sub<$constant> for Poly {
            type Output = Poly;

            fn sub(self, constant: $constant) -> Poly {
                Poly { terms: self.terms, constant: self.constant - constant }
            }
        }
    )*};
}

constant_operators!(i64, Int, &Int);

impl Neg for Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.with_coefficients(|coefficient| -coefficient)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        -self.clone()
    }
}

/// A product with more terms than this, or with more symbols in a term, is too large to reason about.
const MAX_TERMS: usize = 32;
const MAX_DEGREE: usize = 16;

/// The product, unless it is too large to reason about.
pub(crate) fn small_product(a: &Poly, b: &Poly) -> Option<Poly> {
    let degree = |poly: &Poly| poly.terms().iter().map(|(monomial, _)| monomial.len()).max().unwrap_or(0);
    (a.terms().len() * b.terms().len() <= MAX_TERMS && degree(a) + degree(b) <= MAX_DEGREE).then(|| a * b)
}
