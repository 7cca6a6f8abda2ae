//! What has to hold at a sample, and by how much an assignment misses it.

use std::ops::RangeInclusive;

use depan_solver::Int;

use super::assignment::Valuation;
use super::moves::{Aim, Guesses, Move};
use crate::facts::{Bound, Fact, Scope};
use crate::integer::Poly;

/// A range that a polynomial is to lie in. It names the second execution's symbols as [`Model::second`](crate::symbolic::Model::second) does.
#[derive(Clone, Copy)]
pub struct Goal<'p> {
    poly: &'p Poly,
    low: i128,
    high: i128,
}

impl<'p> Goal<'p> {
    /// `poly` is in the range.
    pub fn within(poly: &'p Poly, range: RangeInclusive<i128>) -> Self {
        Self { poly, low: *range.start(), high: *range.end() }
    }

    /// `poly == number`
    pub fn exactly(poly: &'p Poly, number: i128) -> Self {
        Self::within(poly, number..=number)
    }

    /// `poly >= number`
    pub fn at_least(poly: &'p Poly, number: i128) -> Self {
        Self::within(poly, number..=i128::MAX)
    }

    /// `poly <= number`
    pub fn at_most(poly: &'p Poly, number: i128) -> Self {
        Self::within(poly, i128::MIN..=number)
    }
}

/// The flag tells whether it is of the second execution.
#[derive(Clone, Copy)]
pub(super) enum Demand<'d> {
    Fact(&'d Fact, bool),
    Bound(&'d Bound, bool),
    Goal(&'d Goal<'d>),
}

impl<'d> Demand<'d> {
    /// All that a scope asks.
    pub fn all_of(scope: &'d Scope, is_second: bool) -> impl Iterator<Item = Self> {
        let relations = scope.relations.iter().map(move |relation| Demand::Fact(&relation.fact, is_second));
        scope.bounds.iter().map(move |bound| Demand::Bound(bound, is_second)).chain(relations)
    }

    /// Identity. It is never true of bounds, which no step can break.
    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Demand::Fact(a, first), Demand::Fact(b, second)) => std::ptr::eq(a, b) && first == second,
            (Demand::Goal(a), Demand::Goal(b)) => std::ptr::eq(a, b),
            _ => false,
        }
    }

    /// It is zero just if the demand is met.
    pub fn shortfall(self, valuation: &mut Valuation<'_>) -> u128 {
        match self {
            Demand::Fact(fact, is_second) => valuation.shortfall(fact, is_second),
            Demand::Bound(bound, is_second) => {
                move_into(bound, is_second, valuation).map_or(u128::MAX, |wanted| wanted.by.unsigned_abs())
            }
            Demand::Goal(&Goal { poly, low, high }) => match valuation.of_poly(poly, false) {
                Some(number) if number < low => low.abs_diff(number),
                Some(number) if number > high => number.abs_diff(high),
                Some(_) => 0,
                None => u128::MAX,
            },
        }
    }

    /// The ways in which a demand that is not met might be.
    pub fn guess(self, valuation: &mut Valuation<'_>, guesses: &mut Guesses<'d>) {
        match self {
            Demand::Fact(fact, is_second) if let Some(poly) = fact.as_row() => {
                guesses.add_aim(Aim { poly, is_second, target: 0 });
            }
            Demand::Fact(fact, is_second) => {
                for poly in fact.rows().filter(|row| valuation.of_poly(row, is_second).is_some_and(i128::is_negative)) {
                    guesses.add_aim(Aim { poly, is_second, target: 0 });
                }
            }
            Demand::Bound(bound, is_second) => {
                if let Some(wanted) = move_into(bound, is_second, valuation) {
                    guesses.add_move(wanted);
                }
            }
            Demand::Goal(&Goal { poly, low, high }) => {
                let is_below = low == high || valuation.of_poly(poly, false).is_some_and(|number| number < low);
                guesses.add_aim(Aim { poly, is_second: false, target: if is_below { low } else { high } });
            }
        }
    }
}

fn move_into(bound: &Bound, is_second: bool, valuation: &mut Valuation<'_>) -> Option<Move> {
    let symbol = bound.symbol.as_read_by(is_second);
    let number = valuation.of_symbol(symbol)?;
    let (low, high) = narrowed(i128::MIN..=i128::MAX, bound.interval.ends()).into_inner();
    (low <= high).then_some(Move { symbol, by: number.max(low).min(high).checked_sub(number)? })
}

/// The part of a range that lies between two ends.
pub(super) fn narrowed(range: RangeInclusive<i128>, [low, high]: [Option<&Int>; 2]) -> RangeInclusive<i128> {
    let (start, end) = range.into_inner();
    let start = low.filter(|&low| *low > Int::from(start)).map_or(Some(start), Int::to_i128);
    let end = high.filter(|&high| *high < Int::from(end)).map_or(Some(end), Int::to_i128);
    // An end that narrows the range and does not fit 128 bits leaves nothing of it.
    start.zip(end).map_or(RangeInclusive::new(1, 0), |(start, end)| start..=end)
}
