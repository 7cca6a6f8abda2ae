//! Takes variables out of a tableau by substitution and projection, and gives them values again.

use std::ops::Range;

use super::number::{Span, add, floor, gcd, is_unit};
use super::rows::Row;
use super::variables::{Variables, members, only};
use super::{Halt, Tableau};
use crate::budget::Budget;

/// One change to the tableau, as needed to undo it on a point.
pub(super) enum Step {
    /// The variable was solved for in this equality, where its coefficient is ±1.
    Solution { variable: usize, equality: Row },
    /// The variable stood for itself plus this sum of others.
    Shift { variable: usize, sum: Row },
    /// The variable was projected out of these retired rows.
    Projection { variable: usize, rows: Range<usize> },
}

impl Tableau {
    /// The variable among `candidates` to solve an equality for: the one with the smallest coefficient, and among
    /// those one without bounds to carry along.
    fn pivot(&self, equality: &Row, candidates: Variables) -> Option<usize> {
        members(equality.variables & candidates)
            .min_by_key(|&variable| (self.size(equality, variable), !self.bounds[variable].is_everything()))
    }

    /// Removes the equality at `position` and one of `candidates`, running Euclid's algorithm on its coefficients
    /// until one is ±1.
    pub(super) fn eliminate_equality(
        &mut self,
        position: usize,
        candidates: Variables,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let mut equality = self.rows.swap_remove(position);
        loop {
            let variable = self.pivot(&equality, candidates).ok_or(Halt::Undecided)?;
            let coefficient = self.coefficient(&equality, variable);
            if is_unit(coefficient) {
                self.substitute(variable, &equality.negated_if(coefficient > 0), budget)?;
                self.trail.push(Step::Solution { variable, equality });
                return Ok(());
            }
            // Each other coefficient ends up at most half of the pivot's.
            let mut sum = self.new_row(Span::exactly(0));
            let size = coefficient.abs();
            for other in members(equality.variables & !only(variable)) {
                let times = floor(self.coefficient(&equality, other) + size / 2, size);
                self.set_term(&mut sum, other, -times * coefficient.signum());
            }
            if sum.variables == 0 {
                return Err(Halt::Undecided);
            }
            budget.charge(1 + equality.variables.count_ones() as usize)?;
            equality = self.plus_multiple(&equality, coefficient, &sum)?;
            self.substitute(variable, &sum, budget)?;
            self.trail.push(Step::Shift { variable, sum });
        }
    }

    /// Replaces `variable` by itself plus `shift` in every constraint on it, its bounds included. The range of `shift`
    /// is the single value to subtract from its sum.
    fn substitute(&mut self, variable: usize, shift: &Row, budget: &mut Budget) -> Result<(), Halt> {
        let rows = self.retire(variable);
        for position in rows.clone() {
            let row = self.retired[position];
            let row = self.plus_multiple(&row, self.coefficient(&row, variable), shift)?;
            self.add(row, budget)?;
        }
        self.retired.truncate(rows.start);
        Ok(())
    }

    /// Replaces the constraints on `variable` by what each pair of them says about the others: the real shadow.
    pub(super) fn project(&mut self, variable: usize, budget: &mut Budget) -> Result<(), Halt> {
        let rows = self.retire(variable);
        budget.charge(1 + rows.len() * rows.len() / 8)?;
        // With the variable positive in each row, two of them cancel it in their difference.
        for position in rows.clone() {
            let row = self.retired[position];
            self.retired[position] = row.negated_if(row.negative & only(variable) != 0);
        }
        for first in rows.clone() {
            let left = self.retired[first];
            for second in first + 1..rows.end {
                let right = self.retired[second].negated_if(true);
                if (left.range.has_lower() && right.range.has_lower())
                    || (left.range.has_upper() && right.range.has_upper())
                {
                    let row = self.cancel(&left, &right, variable)?;
                    self.add(row, budget)?;
                }
            }
        }
        self.trail.push(Step::Projection { variable, rows });
        Ok(())
    }

    /// The combination without `variable` of two rows in which it has opposite signs.
    #[inline(always)]
    fn cancel(&mut self, left: &Row, right: &Row, variable: usize) -> Result<Row, Halt> {
        if (left.steep | right.steep) & only(variable) == 0 {
            return self.sum(left, right);
        }
        let (a, b) = (self.size(left, variable), self.size(right, variable));
        let common = gcd(a, b);
        let left = self.scaled(left, floor(b, common))?;
        self.plus_multiple(&left, floor(a, common), right)
    }

    /// Moves every constraint on `variable`, its bounds included, to the end of the retired rows.
    fn retire(&mut self, variable: usize) -> Range<usize> {
        let start = self.retired.len();
        let bounds = self.bounds[variable];
        self.set_bounds(variable, Span::EVERYTHING);
        if !bounds.is_everything() {
            let mut row = self.new_row(bounds);
            self.set_term(&mut row, variable, 1);
            self.retired.push(row);
        }
        for position in (0..self.rows.len()).rev() {
            if self.rows[position].mentions(variable) {
                self.retired.push(self.rows.swap_remove(position));
            }
        }
        start..self.retired.len()
    }

    /// Turns a point of the tableau as it is into one of the original, giving each projected variable its value
    /// nearest the start. A real shadow may hold a point with no integer above it, which decides nothing.
    pub(super) fn lift(&self, point: &mut [i128]) -> Result<(), Halt> {
        for step in self.trail.iter().rev() {
            let (variable, rows) = match step {
                Step::Shift { variable, sum } => {
                    point[*variable] = add(point[*variable], self.value_at(sum, sum.variables, |other| point[other])?)?;
                    continue;
                }
                Step::Solution { variable, equality } => (*variable, std::slice::from_ref(equality)),
                Step::Projection { variable, rows } => (*variable, &self.retired[rows.clone()]),
            };
            let mut allowed = Span::EVERYTHING;
            for row in rows {
                let others = self.value_at(row, row.variables & !only(variable), |other| point[other])?;
                let range = row.range.plus(Span::exactly(-others))?.divided(self.coefficient(row, variable));
                allowed = allowed.intersection(range).or(Err(Halt::Undecided))?;
            }
            point[variable] = allowed.nearest(self.start[variable]);
        }
        Ok(())
    }
}
