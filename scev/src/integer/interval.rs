//! Intervals of integers, with either end possibly open.

use depan_solver::Int;

use super::monomial::Monomial;
use super::poly::Poly;
use super::symbols::Symbol;
use crate::sign::{End, Sign};

/// The integers from `low` to `high`, both included. `None` is no bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Interval {
    /// The least member.
    pub low: Option<Int>,
    /// The greatest member.
    pub high: Option<Int>,
}

impl Interval {
    pub(crate) fn new(low: Int, high: Int) -> Self {
        Self { low: Some(low), high: Some(high) }
    }

    pub(crate) fn point(value: Int) -> Self {
        Self::new(value.clone(), value)
    }

    #[inline]
    pub(crate) fn of_type(sign: Sign, width: u32) -> Self {
        Self::new(sign.limit(End::Min, width), sign.limit(End::Max, width))
    }

    /// The bound at one end.
    pub fn end(&self, end: End) -> Option<&Int> {
        if end == End::Min { self.low.as_ref() } else { self.high.as_ref() }
    }

    /// The greatest absolute value of a member.
    pub fn magnitude(&self) -> Option<Int> {
        Some(self.low.as_ref()?.abs().max(self.high.as_ref()?.abs()))
    }

    /// Whether no member is negative.
    pub(crate) fn is_nonnegative(&self) -> bool {
        self.low.as_ref().is_some_and(|low| !low.is_negative())
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.high.as_ref().is_some_and(Int::is_negative)
    }

    /// The member that is nearest to a number.
    pub(crate) fn nearest(&self, number: Int) -> Int {
        let at_least_low = self.low.iter().fold(&number, Ord::max);
        self.high.iter().fold(at_least_low, Ord::min).clone()
    }

    pub(crate) fn as_point(&self) -> Option<&Int> {
        if self.low == self.high { self.low.as_ref() } else { None }
    }

    /// The lower and the upper end of `range`, each only if some member lies beyond it.
    pub(crate) fn ends_beyond<'r>(&self, range: &'r Interval) -> [Option<&'r Int>; 2] {
        let low = range.low.as_ref().filter(|&low| self.low.as_ref().is_none_or(|least| least < low));
        let high = range.high.as_ref().filter(|&high| self.high.as_ref().is_none_or(|greatest| greatest > high));
        [low, high]
    }

    pub(crate) fn is_within(&self, range: &Interval) -> bool {
        self.ends_beyond(range) == [None, None]
    }

    /// Whether neither lies wholly on one side of the other.
    pub(crate) fn meets(&self, other: &Interval) -> bool {
        let is_below = |a: &Interval, b: &Interval| matches!((&a.high, &b.low), (Some(high), Some(low)) if high < low);
        !is_below(self, other) && !is_below(other, self)
    }

    /// Narrows the interval to the members of `other`.
    #[inline]
    pub(crate) fn restrict(&mut self, other: &Interval) {
        if other.low > self.low {
            self.low.clone_from(&other.low);
        }
        if other.high.as_ref().is_some_and(|high| self.high.as_ref().is_none_or(|greatest| high < greatest)) {
            self.high.clone_from(&other.high);
        }
    }

    pub(crate) fn hull(&self, other: &Interval) -> Interval {
        Interval { low: both(&self.low, &other.low, End::Min), high: both(&self.high, &other.high, End::Max) }
    }

    /// The interval of the least or greatest of two members.
    pub(crate) fn extremum(&self, end: End, other: &Interval) -> Interval {
        let either = |a: &Option<Int>, b: &Option<Int>| both(a, b, end).or_else(|| a.clone()).or_else(|| b.clone());
        match end {
            End::Min => Interval { low: both(&self.low, &other.low, end), high: either(&self.high, &other.high) },
            End::Max => Interval { low: either(&self.low, &other.low), high: both(&self.high, &other.high, end) },
        }
    }

    pub(crate) fn ends(&self) -> [Option<&Int>; 2] {
        [self.low.as_ref(), self.high.as_ref()]
    }

    /// Adds `factor` times a number between these ends.
    #[inline]
    pub(crate) fn add_scaled(&mut self, [low, high]: [Option<&Int>; 2], factor: &Int) {
        let (low, high) = if factor.is_negative() { (high, low) } else { (low, high) };
        for (end, added) in [(&mut self.low, low), (&mut self.high, high)] {
            match (end.as_mut(), added) {
                (Some(end), Some(added)) => *end += added * factor,
                _ => *end = None,
            }
        }
    }

    pub(crate) fn times(&self, other: &Interval) -> Interval {
        if let (Some(a), Some(b), Some(c), Some(d)) = (&self.low, &self.high, &other.low, &other.high)
            && !a.is_negative()
            && !c.is_negative()
            && a <= b
            && c <= d
        {
            return Interval::new(a * c, b * d);
        }
        let mut result: Option<Interval> = None;
        for (a, a_sign) in [(&self.low, -1), (&self.high, 1)] {
            for (b, b_sign) in [(&other.low, -1), (&other.high, 1)] {
                let sign = a.as_ref().map_or(a_sign, Int::signum) * b.as_ref().map_or(b_sign, Int::signum);
                let corner = match (a, b) {
                    (Some(a), Some(b)) => Interval::point(a * b),
                    _ => Interval { low: (sign >= 0).then_some(Int::ZERO), high: (sign <= 0).then_some(Int::ZERO) },
                };
                result = Some(result.map_or_else(|| corner.clone(), |so_far| so_far.hull(&corner)));
            }
        }
        result.unwrap_or_default()
    }

    pub(crate) fn div_floor(&self, divisor: &Int) -> Interval {
        let divide = |end: &Option<Int>| end.as_ref().map(|end| end.div_floor(divisor));
        Interval { low: divide(&self.low), high: divide(&self.high) }
    }
}

fn both(a: &Option<Int>, b: &Option<Int>, end: End) -> Option<Int> {
    Some(end.pick(a.clone()?, b.clone()?))
}

pub(crate) fn product_interval(monomial: &Monomial, of: impl FnMut(Symbol) -> Interval) -> Interval {
    monomial.iter().copied().map(of).reduce(|a, b| a.times(&b)).unwrap_or_default()
}

pub(crate) fn evaluate_interval(poly: &Poly, mut of: impl FnMut(Symbol) -> Interval) -> Interval {
    let mut sum = Interval::point(poly.constant().clone());
    for (monomial, coefficient) in poly.terms() {
        sum.add_scaled(product_interval(monomial, &mut of).ends(), coefficient);
    }
    sum
}
