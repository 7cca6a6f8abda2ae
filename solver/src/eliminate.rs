//! Removes variables one at a time, and records how to give them values again.
//!
//! Substitutions are one-to-one on integer points. A projection keeps at least the image of every integer point
//! ([`Shadow::Real`]), at most that ([`Shadow::Dark`]), or exactly that ([`Shadow::Exact`]). So a contradiction proves
//! the original problem infeasible unless dark shadows were taken, and a point lifts unless real ones were.

mod equality;
mod image;
mod projection;

use std::ops::Range;

use crate::budget::{Budget, Stop};
use crate::interval::Interval;
use crate::linear::{Term, coefficient_of, dot};
use crate::problem::{Problem, Row};
use crate::tally::Tally;
use crate::{Int, Linear};
pub(crate) use projection::Shadow;

/// Projections may grow a problem to twice its rows, plus this many. Past that the simplex method is cheaper.
pub(crate) const SPARE_ROWS: usize = 24;

/// An image may have this many more rows than its system.
pub(crate) const SPARE_IMAGE_ROWS: usize = 4;

/// One change to the problem, as needed to undo it on a point.
enum Step {
    /// The variable stood for `value`, which may mention the variable in its new meaning.
    Substitution { variable: usize, value: Linear },
    /// The variable was projected out of these retired rows.
    Projection { variable: usize, rows: Range<usize> },
}

/// A problem on its way to having no rows.
#[derive(Default)]
pub(crate) struct Eliminator {
    pub problem: Problem,
    /// A variable that is never eliminated, and only ever replaced by an increasing function of itself.
    pub objective: Option<usize>,
    /// By variable, whether it is never eliminated either. Empty unless an image is being made.
    kept: Vec<bool>,
    trail: Vec<Step>,
    retired: Vec<Row>,
    tallies: Vec<Tally>,
}

impl Eliminator {
    pub fn new(problem: Problem, objective: Option<usize>) -> Eliminator {
        Eliminator { problem, objective, ..Eliminator::default() }
    }

    /// Eliminates variables for as long as `shadow` and the limit on rows allow. Returns whether it reached a
    /// problem whose [`Eliminator::corner`] satisfies every row, and then drops the rows.
    pub fn run(&mut self, shadow: Shadow, budget: &mut Budget) -> Result<bool, Stop> {
        let row_limit = 2 * self.problem.rows.len() + SPARE_ROWS;
        loop {
            self.problem.fold_fixed_variables(budget)?;
            budget.charge(1 + self.problem.term_count() / 3 + self.problem.bounds.len() / 8)?;
            if self.problem.rows.iter().all(|row| self.holds_at_corner(row)) {
                self.problem.rows.clear();
                return Ok(true);
            }
            if let Some(equality) = self.take_equality() {
                self.eliminate_equality(equality, budget)?;
            } else if let Some(variable) = self.choose_variable(shadow, row_limit) {
                self.project(variable, shadow, budget)?;
            } else {
                return Ok(false);
            }
        }
    }

    /// The best point that the bounds allow, whatever the rows say: nearest the origin, but with the objective at its
    /// lower bound if it has one.
    pub fn corner(&self) -> Vec<Int> {
        let bounds = self.problem.bounds.iter().enumerate();
        bounds.map(|(variable, bounds)| self.preferred(variable).unwrap_or(bounds.nearest_zero()).clone()).collect()
    }

    /// A coordinate of the corner, or `None` for an objective that can fall without limit.
    #[inline]
    fn preferred(&self, variable: usize) -> Option<&Int> {
        let bounds = &self.problem.bounds[variable];
        if Some(variable) == self.objective { bounds.lower.as_ref() } else { Some(bounds.nearest_zero()) }
    }

    fn holds_at_corner(&self, row: &Row) -> bool {
        let add = |sum, (variable, coefficient): &Term| Some(sum + coefficient * self.preferred(*variable)?);
        row.terms.iter().try_fold(Int::ZERO, add).is_some_and(|value| row.range.contains(&value))
    }

    /// Turns a point of the current problem into one of the original, giving each projected variable its value of
    /// least magnitude. It is infeasible only where a real shadow holds a point with no integer above it.
    pub fn lift(&self, mut point: Vec<Int>, budget: &mut Budget) -> Result<Vec<Int>, Stop> {
        for step in self.trail.iter().rev() {
            match step {
                Step::Substitution { variable, value } => point[*variable] = value.evaluate(&point),
                Step::Projection { variable, rows } => {
                    point[*variable] = Int::ZERO;
                    let mut allowed = Interval::default();
                    for row in &self.retired[rows.clone()] {
                        let mut range = row.range.clone();
                        range.subtract(&dot(&row.terms, &point));
                        allowed.intersect(range.divided(retired_coefficient(row, *variable)))?;
                    }
                    point[*variable] = allowed.nearest_zero().clone();
                }
            }
            // Values can grow at each step, far beyond any number in the rows.
            let (Step::Substitution { variable, .. } | Step::Projection { variable, .. }) = step;
            budget.charge_number(&point[*variable])?;
        }
        Ok(point)
    }

    /// What a value of the objective in the current problem stands for in the original.
    pub fn lift_objective(&self, current: Int) -> Int {
        self.trail.iter().rev().fold(current, |current, step| match step {
            Step::Substitution { variable, value } if Some(*variable) == self.objective => {
                let (_, factor) = &value.terms[0];
                current * factor + &value.constant
            }
            _ => current,
        })
    }

    /// Moves every constraint on `variable`, its bounds included, to the end of the retired rows.
    fn retire(&mut self, variable: usize) -> Range<usize> {
        let start = self.retired.len();
        let bounds = std::mem::take(&mut self.problem.bounds[variable]);
        if !bounds.is_everything() {
            self.retired.push(Row::bound(variable, bounds));
        }
        self.problem.take_rows(variable, &mut self.retired);
        start..self.retired.len()
    }
}

#[inline]
fn retired_coefficient(row: &Row, variable: usize) -> &Int {
    coefficient_of(&row.terms, variable).expect("a row is retired for a variable that it mentions")
}
