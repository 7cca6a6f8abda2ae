//! Polynomials over unbounded integers, in a normal form in which like terms cancel.

use std::collections::BTreeMap;

use depan::Int;
use depan_ir::{LoopId, ValueId};
use depan_scev::End;
use itertools::Itertools;

/// A variable of a polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Leaf {
    /// An integer, or the address of a pointer.
    Value { value: ValueId, signed: bool },
    /// The number of a loop's current iteration, from 0.
    Counter(LoopId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Factor {
    Leaf(Leaf),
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

impl From<Leaf> for Sum {
    fn from(leaf: Leaf) -> Sum {
        Sum::term(vec![Factor::Leaf(leaf)], Int::ONE)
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
        self.0.iter().filter(|(factors, _)| !factors.is_empty()).map(|(factors, times)| (&factors[..], times))
    }

    pub fn constant_term(&self) -> Int {
        self.0.get(&Vec::new()).cloned().unwrap_or_default()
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
        for ((left, first), (right, second)) in self.0.iter().cartesian_product(&other.0) {
            product.add_term(left.iter().merge(right).cloned().collect(), first * second);
        }
        product
    }

    /// The least or greatest of one or more sums. What they share is taken out: `min(p + a, p + b)` is `p + min(a, b)`.
    pub fn extreme(which: End, candidates: impl IntoIterator<Item = Sum>) -> Sum {
        // Of those that differ by a constant, only one can win.
        let mut constants: BTreeMap<Sum, Int> = BTreeMap::new();
        for mut candidate in candidates {
            let constant = candidate.0.remove(&Vec::new()).unwrap_or_default();
            let best = constants.entry(candidate).or_insert_with(|| constant.clone());
            if (constant < *best) == (which == End::Min) {
                *best = constant;
            }
        }
        let candidates =
            constants.into_iter().map(|(rest, constant)| rest.plus(&Sum::constant(constant))).collect_vec();
        let mut shared = candidates[0].clone();
        if candidates.len() == 1 {
            return shared;
        }
        shared.0.retain(|factors, times| candidates.iter().all(|candidate| candidate.0.get(factors) == Some(times)));
        let differences = candidates.iter().map(|candidate| candidate.minus(&shared)).sorted().collect();
        shared.add_term(vec![Factor::Extreme(which, differences)], Int::ONE);
        shared
    }

    /// The quotient, rounded down.
    pub fn over(&self, divisor: &Sum) -> Sum {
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

    /// Its variables at any depth, with repeats.
    pub fn leaves(&self) -> Vec<Leaf> {
        self.0.keys().flatten().flat_map(Factor::leaves).collect()
    }

    fn mentions(&self, leaf: Leaf) -> bool {
        self.leaves().contains(&leaf)
    }

    pub fn substitute(&self, leaf: Leaf, replacement: &Sum) -> Sum {
        let mut total = Sum::default();
        for (factors, coefficient) in &self.0 {
            let replaced = factors.iter().map(|factor| factor.substitute(leaf, replacement));
            let product = replaced.fold(Sum::constant(coefficient.clone()), |product, factor| product.times(&factor));
            product.0.into_iter().for_each(|(factors, coefficient)| total.add_term(factors, coefficient));
        }
        total
    }

    /// A sum without `leaf` that this one is never below while `leaf` lies between 0 and `last`.
    ///
    /// A function that is concave or monotone is least at one end of an interval. The concave terms add up to a concave
    /// function, and each other term has to be monotone. The least values of these parts add up to a lower bound.
    pub fn lower_bound(&self, leaf: Leaf, last: &Sum) -> Option<Sum> {
        let (mut concave, mut parts) = (Sum::default(), Vec::new());
        for (factors, coefficient) in &self.0 {
            let term = Sum::term(factors.clone(), coefficient.clone());
            if term.bends_like(End::Min, leaf) {
                concave.add_term(factors.clone(), coefficient.clone());
            } else if term.is_monotone(leaf) {
                parts.push(term);
            } else {
                return None;
            }
        }
        parts.push(concave);
        let at_ends = |part: &Sum| [part.substitute(leaf, &Sum::default()), part.substitute(leaf, last)];
        Some(parts.iter().fold(Sum::default(), |total, part| total.plus(&Sum::extreme(End::Min, at_ends(part)))))
    }

    /// Whether it is concave in `leaf`, as the least of some lines is, or convex, as the greatest is.
    fn bends_like(&self, which: End, leaf: Leaf) -> bool {
        self.0.iter().all(|(factors, coefficient)| match moving(factors, leaf)[..] {
            [] | [Factor::Leaf(_)] => true,
            [Factor::Extreme(inner, candidates)] if factors.len() == 1 => {
                let bend = if coefficient.is_positive() { *inner } else { inner.opposite() };
                bend == which && candidates.iter().all(|candidate| candidate.bends_like(*inner, leaf))
            }
            _ => false,
        })
    }

    /// Whether it moves only one way as `leaf` grows. Which way may depend on the other leaves.
    fn is_monotone(&self, leaf: Leaf) -> bool {
        let terms = self.0.keys().map(|factors| moving(factors, leaf)).filter(|found| !found.is_empty()).collect_vec();
        if terms.iter().all(|term| matches!(term[..], [Factor::Leaf(_)])) {
            return true;
        }
        match terms.concat()[..] {
            [Factor::Extreme(_, candidates)] => {
                let only = candidates.iter().filter(|candidate| candidate.mentions(leaf)).exactly_one();
                only.is_ok_and(|candidate| candidate.is_monotone(leaf))
            }
            [Factor::Quotient { dividend, divisor }] => !divisor.mentions(leaf) && dividend.is_monotone(leaf),
            _ => false,
        }
    }
}

/// The factors of a product that change with `leaf`.
fn moving(factors: &[Factor], leaf: Leaf) -> Vec<&Factor> {
    factors.iter().filter(|factor| factor.leaves().contains(&leaf)).collect()
}

impl Factor {
    fn leaves(&self) -> Vec<Leaf> {
        match self {
            Factor::Leaf(leaf) => vec![*leaf],
            Factor::Extreme(_, candidates) => candidates.iter().flat_map(Sum::leaves).collect(),
            Factor::Quotient { dividend, divisor } => [dividend.leaves(), divisor.leaves()].concat(),
        }
    }

    fn substitute(&self, leaf: Leaf, replacement: &Sum) -> Sum {
        let replaced = |sum: &Sum| sum.substitute(leaf, replacement);
        match self {
            Factor::Leaf(other) if *other == leaf => replacement.clone(),
            Factor::Leaf(other) => Sum::from(*other),
            Factor::Extreme(which, candidates) => Sum::extreme(*which, candidates.iter().map(replaced)),
            Factor::Quotient { dividend, divisor } => replaced(dividend).over(&replaced(divisor)),
        }
    }
}
