//! Fourier–Motzkin projection over the integers.
//!
//! A lower limit `α <= a·x` and an upper limit `b·x <= β` leave room for a rational `x` when `a·β - b·α >= 0`, and
//! surely for an integer when `a·β - b·α >= (a-1)(b-1)`. The first condition gives the real shadow and the second
//! Pugh's dark shadow. They agree when `a` or `b` is 1, and both always hold for the two ends of one row whose range
//! has at least `a` members.

use super::{Eliminator, Step, retired_coefficient};
use crate::Int;
use crate::budget::{Budget, Stop};
use crate::interval::Interval;
use crate::linear::weighted_sum;
use crate::problem::Row;
use crate::tally::{Limit, Sides, Tally};

/// Which projections are allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shadow {
    /// Only those whose real and dark shadows agree.
    Exact,
    /// Any, at the risk of gaining points.
    Real,
    /// Any, at the risk of losing points.
    Dark,
}

fn sides(coefficient: &Int, range: &Interval) -> Sides<bool> {
    let (lower, upper) = range.oriented(coefficient);
    Sides { lower: lower.is_some(), upper: upper.is_some() }
}

fn limit(coefficient: &Int, range: &Interval) -> Limit {
    let is_steep = !coefficient.is_unit();
    let is_narrow = is_steep && range.width().is_some_and(|width| width + 1 < coefficient.abs());
    Limit { sides: sides(coefficient, range), is_steep, is_narrow }
}

impl Eliminator {
    /// The variable whose projection loses least and then makes the fewest rows.
    pub(super) fn choose_variable(&mut self, shadow: Shadow, row_limit: usize) -> Option<usize> {
        self.tallies.clear();
        self.tallies.resize(self.problem.bounds.len(), Tally::default());
        for row in &self.problem.rows {
            for (variable, coefficient) in &row.terms {
                self.tallies[*variable].count_row(limit(coefficient, &row.range));
            }
        }
        let room = row_limit as i64 - self.problem.rows.len() as i64;
        let mut best = None;
        for (variable, tally) in self.tallies.iter_mut().enumerate() {
            let is_kept = Some(variable) == self.objective || self.kept.get(variable) == Some(&true);
            if tally.rows == 0 || is_kept || (shadow == Shadow::Exact && !tally.is_exact()) {
                continue;
            }
            tally.count_bounds(sides(&Int::ONE, &self.problem.bounds[variable]));
            let rank = (tally.rank(), variable);
            if tally.growth() <= room && best.is_none_or(|best| rank < best) {
                best = Some(rank);
            }
        }
        best.map(|(.., variable)| variable)
    }

    /// Replaces the constraints on `variable` by what each pair of them says about the other variables.
    pub(super) fn project(&mut self, variable: usize, shadow: Shadow, budget: &mut Budget) -> Result<(), Stop> {
        if shadow == Shadow::Dark && self.tallies[variable].narrow > 0 {
            return Err(Stop::Infeasible);
        }
        let rows = self.retire(variable);
        budget.charge(rows.len() + rows.len() * rows.len() / 8)?;
        for first in rows.clone() {
            for second in first + 1..rows.end {
                if let Some(row) = cancel(&self.retired[first], &self.retired[second], variable, shadow) {
                    self.problem.add(row, budget)?;
                }
            }
        }
        self.trail.push(Step::Projection { variable, rows });
        Ok(())
    }
}

/// The combination of two rows that is free of `variable`, unless they limit it on the same side only.
#[inline]
fn cancel(first: &Row, second: &Row, variable: usize, shadow: Shadow) -> Option<Row> {
    let (a, b) = (retired_coefficient(first, variable), retired_coefficient(second, variable));
    let (first_sides, second_sides) = (sides(a, &first.range), sides(b, &second.range));
    let are_opposed = (first_sides.lower && second_sides.upper) || (first_sides.upper && second_sides.lower);
    if !are_opposed {
        return None;
    }
    let common = if a.is_unit() || b.is_unit() { Int::ONE } else { a.gcd(b) };
    let (first_factor, second_factor) = (b.div_trunc(&common), -a.div_trunc(&common));
    let mut range = first.range.scaled(&first_factor);
    range.add_scaled(&second_factor, &second.range);
    if shadow == Shadow::Dark {
        range.shrink(&((a.abs() - 1) * (b.abs() - 1)).div_ceil(&common));
    }
    Some(Row { terms: weighted_sum(&first_factor, &first.terms, &second_factor, &second.terms), range })
}
