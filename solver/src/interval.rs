//! Intervals of integers, possibly open-ended.

use std::ops::Neg;

use crate::Int;
use crate::budget::Stop;

/// The integers from `lower` to `upper`, both included. `None` is an open end; the default holds every integer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub lower: Option<Int>,
    pub upper: Option<Int>,
}

impl Interval {
    #[inline]
    pub fn exactly(value: Int) -> Interval {
        Interval { lower: Some(value.clone()), upper: Some(value) }
    }

    #[inline]
    pub fn is_everything(&self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }

    #[inline]
    pub fn ends(&self) -> Option<(&Int, &Int)> {
        self.lower.as_ref().zip(self.upper.as_ref())
    }

    /// The member of an interval that has exactly one.
    #[inline]
    pub fn single(&self) -> Option<&Int> {
        let (lower, upper) = self.ends()?;
        (lower == upper).then_some(lower)
    }

    /// `upper - lower`, if both exist.
    #[inline]
    pub fn width(&self) -> Option<Int> {
        self.ends().map(|(lower, upper)| upper - lower)
    }

    #[inline]
    pub fn require_nonempty(&self) -> Result<(), Stop> {
        if self.ends().is_some_and(|(lower, upper)| lower > upper) { Err(Stop::Infeasible) } else { Ok(()) }
    }

    /// The member of least magnitude.
    #[inline]
    pub fn nearest_zero(&self) -> &Int {
        match (&self.lower, &self.upper) {
            (Some(lower), _) if !lower.is_negative() => lower,
            (_, Some(upper)) if upper.is_negative() => upper,
            _ => const { &Int::ZERO },
        }
    }

    #[inline]
    pub fn contains(&self, value: &Int) -> bool {
        self.lower.as_ref().is_none_or(|lower| lower <= value) && self.upper.as_ref().is_none_or(|upper| value <= upper)
    }

    #[inline]
    pub fn negated(&self) -> Interval {
        Interval { lower: self.upper.as_ref().map(Neg::neg), upper: self.lower.as_ref().map(Neg::neg) }
    }

    /// Keeps the members that `other` shares.
    #[inline]
    pub fn restrict(&mut self, other: Interval) {
        if other.lower > self.lower {
            self.lower = other.lower;
        }
        if other.upper.as_ref().is_some_and(|upper| self.upper.as_ref().is_none_or(|old| old > upper)) {
            self.upper = other.upper;
        }
    }

    /// Keeps the members that `other` shares, and fails if there are none.
    #[inline]
    pub fn intersect(&mut self, other: Interval) -> Result<(), Stop> {
        self.restrict(other);
        self.require_nonempty()
    }

    /// Subtracts `offset` from every member.
    #[inline]
    pub fn subtract(&mut self, offset: &Int) {
        if let Some(lower) = &mut self.lower {
            *lower -= offset;
        }
        if let Some(upper) = &mut self.upper {
            *upper -= offset;
        }
    }

    /// Moves each end inwards by `margin`.
    pub fn shrink(&mut self, margin: &Int) {
        self.lower = self.lower.take().map(|lower| lower + margin);
        self.upper = self.upper.take().map(|upper| upper - margin);
    }

    /// The ends that become the lower and the upper one when multiplied by `factor`.
    #[inline]
    pub fn oriented(&self, factor: &Int) -> (Option<&Int>, Option<&Int>) {
        let (lower, upper) = (self.lower.as_ref(), self.upper.as_ref());
        if factor.is_negative() { (upper, lower) } else { (lower, upper) }
    }

    /// Widens the interval to hold each sum of a member and `factor` times a member of `other`.
    #[inline]
    pub fn add_scaled(&mut self, factor: &Int, other: &Interval) {
        let add = |end: &mut Option<Int>, other: Option<&Int>| match (end.as_mut(), other) {
            (Some(end), Some(other)) => *end += factor * other,
            _ => *end = None,
        };
        let (lower, upper) = other.oriented(factor);
        add(&mut self.lower, lower);
        add(&mut self.upper, upper);
    }

    /// The least interval that holds `factor` times each member.
    #[inline]
    pub fn scaled(&self, factor: &Int) -> Interval {
        let (lower, upper) = self.oriented(factor);
        Interval { lower: lower.map(|end| end * factor), upper: upper.map(|end| end * factor) }
    }

    /// The integers whose product with `divisor` is a member.
    #[inline]
    pub fn divided(&self, divisor: &Int) -> Interval {
        let (lower, upper) = self.oriented(divisor);
        Interval { lower: lower.map(|end| end.div_ceil(divisor)), upper: upper.map(|end| end.div_floor(divisor)) }
    }
}
