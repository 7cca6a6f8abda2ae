//! Polynomials over unbounded integers, in a normal form in which like terms cancel.

use std::collections::BTreeMap;

use depan::Int;
use depan_ir::{LoopId, ValueId};
use depan_scev::End;
use itertools::Itertools;

/// A variable of a polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variable {
    /// An integer, or the address of a pointer.
    Value { value: ValueId, signed: bool },
    /// The number of a loop's current iteration, from 0.
    Counter(LoopId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Factor {
    Variable(Variable),
    /// The minimum or the maximum of two or more sums.
    Extreme(End, Vec<Sum>),
    /// Rounded down.
    Quotient {
        dividend: Sum,
        divisor: Sum,
    },
}

/// The coefficient of each product of factors. None is zero, and the constant belongs to the empty product.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sum(BTreeMap<Vec<Factor>, Int>);

impl From<Variable> for Sum {
    fn from(variable: Variable) -> Sum {
        Sum::term(vec![Factor::Variable(variable)], Int::ONE)
    }
}

impl Sum {
    pub fn constant(value: impl Into<Int>) -> Sum {
        Sum::term(Vec::new(), value.into())
    }

    fn term(factors: Vec<Factor>, coefficient: Int) -> Sum {
        let mut sum = Sum::default();
        sum.add_term(factors, coefficient);
        sum
    }

    fn add_term(&mut self, factors: Vec<Factor>, coefficient: Int) {
        let total = self.0.remove(&factors).unwrap_or_default() + coefficient;
        if !total.is_zero() {
            self.0.insert(factors, total);
        }
    }

    /// The terms other than the constant.
    pub fn terms(&self) -> impl Iterator<Item = (&[Factor], &Int)> {
        self.0
            .iter()
            .filter(|(factors, _)| !factors.is_empty())
            .map(|(factors, coefficient)| (&factors[..], coefficient))
    }

    pub fn constant_term(&self) -> Int {
        self.0.get(&Vec::new()).cloned().unwrap_or_default()
    }

    pub fn without_constant(&self) -> Sum {
        let mut rest = self.clone();
        rest.0.remove(&Vec::new());
        rest
    }

    pub fn as_constant(&self) -> Option<Int> {
        self.terms().next().is_none().then(|| self.constant_term())
    }

    pub fn plus(&self, other: &Sum) -> Sum {
        let mut total = self.clone();
        for (factors, coefficient) in &other.0 {
            total.add_term(factors.clone(), coefficient.clone());
        }
        total
    }

    pub fn negated(&self) -> Sum {
        Sum(self.0.iter().map(|(factors, coefficient)| (factors.clone(), -coefficient)).collect())
    }

    pub fn minus(&self, other: &Sum) -> Sum {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Sum) -> Sum {
        let mut product = Sum::default();
        for (left_factors, left_coefficient) in &self.0 {
            for (right_factors, right_coefficient) in &other.0 {
                // Merging keeps the factors sorted, so that equal products have equal keys.
                let factors = left_factors.iter().merge(right_factors).cloned().collect();
                product.add_term(factors, left_coefficient * right_coefficient);
            }
        }
        product
    }

    /// The least or greatest of one or more sums. What they share is taken out: `min(p + a, p + b)` is `p + min(a, b)`.
    pub fn extreme(end: End, candidates: impl IntoIterator<Item = Sum>) -> Sum {
        // Of candidates that differ by a constant, only one can win.
        let mut best_constants: BTreeMap<Sum, Int> = BTreeMap::new();
        for mut candidate in candidates {
            let constant = candidate.0.remove(&Vec::new()).unwrap_or_default();
            let best = best_constants.entry(candidate).or_insert_with(|| constant.clone());
            let is_better = match end {
                End::Min => constant < *best,
                End::Max => constant > *best,
            };
            if is_better {
                *best = constant;
            }
        }
        let candidates =
            best_constants.into_iter().map(|(rest, constant)| rest.plus(&Sum::constant(constant))).collect_vec();
        let mut shared = candidates[0].clone();
        if candidates.len() == 1 {
            return shared;
        }
        shared.0.retain(|factors, coefficient| {
            candidates.iter().all(|candidate| candidate.0.get(factors) == Some(coefficient))
        });
        let differences = candidates.iter().map(|candidate| candidate.minus(&shared)).sorted().collect();
        shared.add_term(vec![Factor::Extreme(end, differences)], Int::ONE);
        shared
    }

    /// The quotient, rounded down.
    pub fn div_floor(&self, divisor: &Sum) -> Sum {
        if let Some(divisor) = divisor.as_constant().filter(Int::is_positive)
            && self.terms().all(|(_, coefficient)| coefficient.is_multiple_of(&divisor))
        {
            let mut quotient = Sum::default();
            for (factors, coefficient) in &self.0 {
                quotient.add_term(factors.clone(), coefficient.div_floor(&divisor));
            }
            return quotient;
        }
        Sum::term(vec![Factor::Quotient { dividend: self.clone(), divisor: divisor.clone() }], Int::ONE)
    }

    /// The sum's variables at any depth, with repeats.
    pub fn variables(&self) -> Vec<Variable> {
        self.0.keys().flatten().flat_map(Factor::variables).collect()
    }

    fn mentions(&self, variable: Variable) -> bool {
        self.variables().contains(&variable)
    }

    pub fn substitute(&self, variable: Variable, replacement: &Sum) -> Sum {
        let mut total = Sum::default();
        for (factors, coefficient) in &self.0 {
            let replaced = factors.iter().map(|factor| factor.substitute(variable, replacement));
            let product = replaced.fold(Sum::constant(coefficient.clone()), |product, factor| product.times(&factor));
            for (factors, coefficient) in product.0 {
                total.add_term(factors, coefficient);
            }
        }
        total
    }

    /// A sum without `variable` that this one is never below while `variable` lies between 0 and `last`.
    ///
    /// A function that is concave or monotone is least at one end of an interval. The concave terms add up to a concave
    /// function, and each other term has to be monotone. The least values of these parts add up to a lower bound.
    pub fn lower_bound(&self, variable: Variable, last: &Sum) -> Option<Sum> {
        let mut concave = Sum::default();
        let mut parts = Vec::new();
        for (factors, coefficient) in &self.0 {
            let term = Sum::term(factors.clone(), coefficient.clone());
            if term.is_curved_like(End::Min, variable) {
                concave.add_term(factors.clone(), coefficient.clone());
            } else if term.is_monotone(variable) {
                parts.push(term);
            } else {
                return None;
            }
        }
        parts.push(concave);
        let mut bound = Sum::default();
        for part in parts {
            let at_ends = [part.substitute(variable, &Sum::default()), part.substitute(variable, last)];
            bound = bound.plus(&Sum::extreme(End::Min, at_ends));
        }
        Some(bound)
    }

    /// Whether the sum is known to be concave in `variable` (for `End::Min`, like a minimum of linear functions), or convex
    /// (for `End::Max`). It is if each of its terms is.
    fn is_curved_like(&self, end: End, variable: Variable) -> bool {
        self.0.iter().all(|(factors, coefficient)| match varying_factors(factors, variable)[..] {
            // A linear term is both concave and convex.
            [] | [Factor::Variable(_)] => true,
            // With a second factor, whose sign is unknown, the term could be curved either way.
            [Factor::Extreme(inner, candidates)] if factors.len() == 1 => {
                let curve = if coefficient.is_positive() { *inner } else { inner.opposite() };
                curve == end && candidates.iter().all(|candidate| candidate.is_curved_like(*inner, variable))
            }
            _ => false,
        })
    }

    /// Whether the sum moves only one way as `variable` grows. Which way may depend on the other variables.
    fn is_monotone(&self, variable: Variable) -> bool {
        let varying_by_term = self.0.keys().map(|factors| varying_factors(factors, variable)).collect_vec();
        let is_linear = varying_by_term.iter().all(|varying| matches!(varying[..], [] | [Factor::Variable(_)]));
        if is_linear {
            return true;
        }
        // Two parts that vary could move against each other, so there has to be only one.
        match varying_by_term.concat()[..] {
            [Factor::Extreme(_, candidates)] => {
                let varying = candidates.iter().filter(|candidate| candidate.mentions(variable)).exactly_one();
                varying.is_ok_and(|candidate| candidate.is_monotone(variable))
            }
            [Factor::Quotient { dividend, divisor }] => !divisor.mentions(variable) && dividend.is_monotone(variable),
            _ => false,
        }
    }
}

/// The factors of a product that change with `variable`.
fn varying_factors(factors: &[Factor], variable: Variable) -> Vec<&Factor> {
    factors.iter().filter(|factor| factor.variables().contains(&variable)).collect()
}

impl Factor {
    fn variables(&self) -> Vec<Variable> {
        match self {
            Factor::Variable(variable) => vec![*variable],
            Factor::Extreme(_, candidates) => candidates.iter().flat_map(Sum::variables).collect(),
            Factor::Quotient { dividend, divisor } => [dividend.variables(), divisor.variables()].concat(),
        }
    }

    fn substitute(&self, variable: Variable, replacement: &Sum) -> Sum {
        let replaced = |sum: &Sum| sum.substitute(variable, replacement);
        match self {
            Factor::Variable(other) if *other == variable => replacement.clone(),
            Factor::Variable(other) => Sum::from(*other),
            Factor::Extreme(end, candidates) => Sum::extreme(*end, candidates.iter().map(replaced)),
            Factor::Quotient { dividend, divisor } => replaced(dividend).div_floor(&replaced(divisor)),
        }
    }
}
