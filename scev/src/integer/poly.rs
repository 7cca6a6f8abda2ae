//! Polynomials with integer coefficients.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use depan_solver::Int;
use smallvec::SmallVec;

use super::Symbol;

/// A product of one or more symbols, in ascending order.
pub type Monomial = SmallVec<[Symbol; 2]>;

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
        Self::term(&[symbol], Int::ONE)
    }
}

impl Poly {
    /// `coefficient` times the product of `symbols`.
    pub fn term(symbols: &[Symbol], coefficient: Int) -> Self {
        Self::collect([(symbols.into(), coefficient)])
    }

    /// The sum of these terms. An empty monomial is 1.
    pub fn collect(terms: impl IntoIterator<Item = (Monomial, Int)>) -> Self {
        let mut result = Self::default();
        for (mut monomial, coefficient) in terms {
            if monomial.is_empty() {
                result.constant += coefficient;
                continue;
            }
            monomial.sort_unstable();
            match result.terms.binary_search_by(|term| term.0.cmp(&monomial)) {
                Ok(found) => result.terms[found].1 += coefficient,
                Err(gap) => result.terms.insert(gap, (monomial, coefficient)),
            }
        }
        result.terms.retain(|term| !term.1.is_zero());
        result
    }

    /// The terms other than the constant.
    pub fn terms(&self) -> &[(Monomial, Int)] {
        &self.terms
    }

    /// Every term; the constant is last, with an empty monomial.
    pub fn all_terms(&self) -> impl Iterator<Item = (Monomial, Int)> {
        self.terms.iter().cloned().chain([(Monomial::new(), self.constant.clone())])
    }

    /// The constant term.
    pub fn constant(&self) -> &Int {
        &self.constant
    }

    /// Its value, if it has no symbols.
    pub fn as_constant(&self) -> Option<&Int> {
        self.terms.is_empty().then_some(&self.constant)
    }

    /// Whether it is 0.
    pub fn is_zero(&self) -> bool {
        self.as_constant().is_some_and(Int::is_zero)
    }

    /// Whether no term multiplies symbols.
    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|term| term.0.len() == 1)
    }

    /// Its symbols, with repeats.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|term| term.0.iter().copied())
    }

    /// The greatest common divisor of the coefficients other than the constant; 0 if there are none.
    pub fn content(&self) -> Int {
        self.terms.iter().fold(Int::ZERO, |content, term| content.gcd(&term.1))
    }

    /// `(quotient, rest)` with `self = symbol·quotient + rest`, where `rest` lacks the symbol.
    pub fn split(&self, symbol: Symbol) -> (Poly, Poly) {
        let (with, without): (Vec<_>, Vec<_>) = self.all_terms().partition(|term| term.0.contains(&symbol));
        let divided = with.into_iter().map(|(mut monomial, coefficient)| {
            monomial.remove(monomial.iter().position(|&factor| factor == symbol).unwrap_or(0));
            (monomial, coefficient)
        });
        (Self::collect(divided), Self::collect(without))
    }

    /// The same monomials with each coefficient, and the constant, changed.
    pub fn map_coefficients(&self, change: impl Fn(&Int) -> Int) -> Poly {
        let terms = self.terms.iter().map(|(monomial, coefficient)| (monomial.clone(), change(coefficient)));
        Poly { terms: terms.filter(|term| !term.1.is_zero()).collect(), constant: change(&self.constant) }
    }

    /// Replaces each symbol that `replacement` has a polynomial for.
    pub fn substitute(&self, mut replacement: impl FnMut(Symbol) -> Option<Poly>) -> Poly {
        let mut result = Poly::from(self.constant.clone());
        for (monomial, coefficient) in &self.terms {
            let factors = monomial.iter().map(|&symbol| replacement(symbol).unwrap_or_else(|| symbol.into()));
            result = result + factors.fold(Poly::from(coefficient.clone()), |product, factor| product * factor);
        }
        result
    }

    /// Its value, given that of each symbol.
    pub fn evaluate(&self, mut value_of: impl FnMut(Symbol) -> Option<Int>) -> Option<Int> {
        let mut sum = self.constant.clone();
        for (monomial, coefficient) in &self.terms {
            sum +=
                monomial.iter().try_fold(coefficient.clone(), |product, &symbol| Some(product * value_of(symbol)?))?;
        }
        Some(sum)
    }

    fn merged(&self, other: &Poly, subtract: bool) -> Poly {
        let signed = |value: &Int| if subtract { -value } else { value.clone() };
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let (mut left, mut right) = (&self.terms[..], &other.terms[..]);
        while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
            let order = a.0.cmp(&b.0);
            let term = match order {
                Ordering::Less => a.clone(),
                Ordering::Equal => (a.0.clone(), &a.1 + signed(&b.1)),
                Ordering::Greater => (b.0.clone(), signed(&b.1)),
            };
            terms.extend((!term.1.is_zero()).then_some(term));
            (left, right) =
                (if order.is_le() { left_rest } else { left }, if order.is_ge() { right_rest } else { right });
        }
        terms.extend_from_slice(left);
        terms.extend(right.iter().map(|term| (term.0.clone(), signed(&term.1))));
        Poly { terms, constant: &self.constant + signed(&other.constant) }
    }

    fn multiplied(&self, other: &Poly) -> Poly {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) => other * factor,
            (_, Some(factor)) => self * factor,
            _ => {
                Poly::collect(self.all_terms().flat_map(|a| {
                    other.all_terms().map(move |b| (a.0.iter().chain(&b.0).copied().collect(), &a.1 * b.1))
                }))
            }
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        operators!(@one $name $method, Poly, Poly, |$a, $b| $body);
        operators!(@one $name $method, Poly, &Poly, |$a, $b| $body);
        operators!(@one $name $method, &Poly, Poly, |$a, $b| $body);
        operators!(@one $name $method, &Poly, &Poly, |$a, $b| $body);
    )*};
    (@one $name:ident $method:ident, $left:ty, $right:ty, |$a:ident, $b:ident| $body:expr) => {
        impl $name<$right> for $left {
            type Output = Poly;

            fn $method(self, other: $right) -> Poly {
                let ($a, $b): (&Poly, &Poly) = (&self, &other);
                $body
            }
        }
    };
}

operators! {
    Add add |a, b| a.merged(b, false);
    Sub sub |a, b| a.merged(b, true);
    Mul mul |a, b| a.multiplied(b);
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

impl Mul<&Int> for &Poly {
    type Output = Poly;

    fn mul(self, factor: &Int) -> Poly {
        self.map_coefficients(|coefficient| coefficient * factor)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.map_coefficients(|coefficient| -coefficient)
    }
}
