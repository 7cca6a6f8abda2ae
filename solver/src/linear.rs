//! Sparse linear expressions.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::Int;
use crate::int::multiply;

/// A variable and its coefficient.
pub(crate) type Term = (usize, Int);

/// Terms in increasing order of variable, none with a zero coefficient.
pub(crate) type Terms = SmallVec<[Term; 4]>;

/// `constant + Σ coefficient·variable`, where a variable is an index that stands for an integer of any size and sign.
///
/// Equal expressions compare and hash alike, however they were built. The default is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub(crate) terms: Terms,
    pub(crate) constant: Int,
}

impl Linear {
    /// The expression that is always `value`.
    #[inline]
    pub fn constant(value: Int) -> Linear {
        Linear { terms: Terms::new(), constant: value }
    }

    /// The expression `1·variable`.
    #[inline]
    pub fn variable(variable: usize) -> Linear {
        let mut linear = Linear::default();
        linear.terms.push((variable, Int::ONE));
        linear
    }

    /// Adds `factor·other`.
    pub fn add_scaled(&mut self, other: &Linear, factor: &Int) {
        for (variable, coefficient) in &other.terms {
            self.add_term(*variable, &(coefficient * factor));
        }
        if !other.constant.is_zero() {
            self.constant += &other.constant * factor;
        }
    }

    /// Adds `coefficient·variable`.
    #[inline]
    pub fn add_term(&mut self, variable: usize, coefficient: &Int) {
        if self.dimension() > variable {
            self.add_inner_term(variable, coefficient);
        } else if !coefficient.is_zero() {
            self.terms.push((variable, coefficient.clone()));
        }
    }

    fn add_inner_term(&mut self, variable: usize, coefficient: &Int) {
        match self.terms.binary_search_by_key(&variable, |&(other, _)| other) {
            Ok(position) => {
                let (_, sum) = &mut self.terms[position];
                *sum += coefficient;
                if sum.is_zero() {
                    self.terms.remove(position);
                }
            }
            Err(_) if coefficient.is_zero() => {}
            Err(position) => self.terms.insert(position, (variable, coefficient.clone())),
        }
    }

    /// Adds `value`.
    #[inline]
    pub fn add_constant(&mut self, value: &Int) {
        self.constant += value;
    }

    /// The expression times -1.
    pub fn negated(&self) -> Linear {
        let mut negated = Linear::constant(-&self.constant);
        for (variable, coefficient) in &self.terms {
            negated.terms.push((*variable, -coefficient));
        }
        negated
    }

    /// The value at `point`, which is indexed by variable. Variables past its end are 0, so the point of a system
    /// also serves for variables that the system does not mention.
    #[inline]
    pub fn evaluate(&self, point: &[Int]) -> Int {
        dot(&self.terms, point) + &self.constant
    }

    /// One more than the largest variable.
    #[inline]
    pub(crate) fn dimension(&self) -> usize {
        self.terms.last().map_or(0, |(variable, _)| variable.saturating_add(1))
    }
}

/// The value of `terms` at `point`.
#[inline]
pub(crate) fn dot(terms: &[Term], point: &[Int]) -> Int {
    let products = || terms.iter().filter_map(|(variable, coefficient)| Some((coefficient, point.get(*variable)?)));
    let in_words = products().try_fold(0i128, |sum, (a, b)| sum.checked_add(multiply(a.to_i128()?, b.to_i128()?)?));
    in_words.map_or_else(|| products().fold(Int::ZERO, |sum, (a, b)| sum + a * b), Int::from)
}

/// The coefficient of `variable`, unless it is 0.
#[inline]
pub(crate) fn coefficient_of(terms: &[Term], variable: usize) -> Option<&Int> {
    terms.iter().find(|(other, _)| *other == variable).map(|(_, coefficient)| coefficient)
}

/// `left_factor·left + right_factor·right`, for factors other than 0.
#[inline]
pub(crate) fn weighted_sum(left_factor: &Int, mut left: &[Term], right_factor: &Int, mut right: &[Term]) -> Terms {
    let mut sum = Terms::new();
    while let ([(x, a), left_rest @ ..], [(y, b), right_rest @ ..]) = (left, right) {
        match x.cmp(y) {
            Ordering::Less => {
                sum.push((*x, a * left_factor));
                left = left_rest;
            }
            Ordering::Greater => {
                sum.push((*y, b * right_factor));
                right = right_rest;
            }
            Ordering::Equal => {
                let coefficient = a * left_factor + b * right_factor;
                if !coefficient.is_zero() {
                    sum.push((*x, coefficient));
                }
                (left, right) = (left_rest, right_rest);
            }
        }
    }
    let (rest, factor) = if left.is_empty() { (right, right_factor) } else { (left, left_factor) };
    for (variable, coefficient) in rest {
        sum.push((*variable, coefficient * factor));
    }
    sum
}
