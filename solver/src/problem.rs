//! A conjunction of constraints in normal form.
//!
//! Adding a row never changes the set of integer points that the conjunction describes, beyond what the row itself
//! demands: the row is only divided by a common factor of its coefficients, merged with a parallel one, or relieved of
//! an end that the bounds of its variables imply.

use smallvec::smallvec;

use crate::budget::{Budget, Stop};
use crate::interval::Interval;
use crate::linear::{Terms, coefficient_of};
use crate::system::Constraint;
use crate::{Int, Linear};

/// The constraint that the sum of `terms` lies in `range`.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub terms: Terms,
    pub range: Interval,
}

impl Row {
    /// The constraint that `variable` lies in `range`.
    #[inline]
    pub fn bound(variable: usize, range: Interval) -> Row {
        Row { terms: smallvec![(variable, Int::ONE)], range }
    }

    pub fn mentions(&self, variable: usize) -> bool {
        coefficient_of(&self.terms, variable).is_some()
    }

    /// Divides by the gcd of the coefficients, rounding the ends inwards, and makes the first coefficient positive.
    #[inline]
    pub fn normalize(&mut self) {
        let mut divisor = if self.terms.iter().any(|(_, coefficient)| coefficient.is_unit()) {
            Int::ONE
        } else {
            self.terms.iter().fold(Int::ZERO, |divisor, (_, coefficient)| coefficient.gcd(&divisor))
        };
        let (_, leading) = &self.terms[0];
        if leading.is_negative() {
            divisor = -divisor;
        }
        if divisor == -1 {
            for (_, coefficient) in &mut self.terms {
                *coefficient = -&*coefficient;
            }
            self.range = self.range.negated();
        } else if divisor != 1 {
            for (_, coefficient) in &mut self.terms {
                *coefficient = coefficient.div_trunc(&divisor);
            }
            self.range = self.range.divided(&divisor);
        }
    }

    /// Pays for making the row and bringing it to normal form.
    #[inline]
    pub fn charge(&self, budget: &mut Budget) -> Result<(), Stop> {
        for (_, coefficient) in &self.terms {
            budget.charge_number(coefficient)?;
        }
        if let Some(lower) = &self.range.lower {
            budget.charge_number(lower)?;
        }
        if let Some(upper) = &self.range.upper {
            budget.charge_number(upper)?;
        }
        budget.charge(1 + self.terms.len())
    }
}

/// Bounds on single variables, and rows that relate several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Problem {
    /// Indexed by variable. None is empty.
    pub bounds: Vec<Interval>,
    /// Normalized, each with at least two terms, and no two parallel.
    pub rows: Vec<Row>,
    /// Whether some variable may have been left with a single value while rows still mention it.
    newly_fixed: bool,
}

impl Problem {
    /// The conjunction of `constraints`, on `dimension` variables.
    pub fn of<'s>(
        dimension: usize,
        constraints: impl Iterator<Item = Constraint<'s>> + Clone,
        budget: &mut Budget,
    ) -> Result<Problem, Stop> {
        budget.charge(2 + dimension / 2)?;
        let mut problem = Problem { bounds: vec![Interval::default(); dimension], ..Problem::default() };
        // Bounds go first, so that they can simplify the longer rows.
        for is_long in [false, true] {
            for Constraint { terms, range } in constraints.clone().filter(|row| (row.terms.len() > 1) == is_long) {
                problem.add(Row { terms: terms.into(), range: range.clone() }, budget)?;
            }
        }
        Ok(problem)
    }

    /// Adds `variable = value`, for a variable past those of `value`.
    pub fn define(&mut self, variable: usize, value: &Linear, budget: &mut Budget) -> Result<(), Stop> {
        let terms = value.terms.iter().cloned().chain([(variable, -Int::ONE)]).collect();
        self.add(Row { terms, range: Interval::exactly(-&value.constant) }, budget)
    }

    /// Adds any row, and fails if it is seen to leave no point.
    pub fn add(&mut self, mut row: Row, budget: &mut Budget) -> Result<(), Stop> {
        row.charge(budget)?;
        for position in (0..row.terms.len()).rev() {
            let (variable, _) = row.terms[position];
            if let Some(value) = self.bounds[variable].single() {
                let (_, coefficient) = row.terms.remove(position);
                row.range.subtract(&(coefficient * value));
            }
        }
        if row.terms.is_empty() {
            return row.range.intersect(Interval::exactly(Int::ZERO));
        }
        row.normalize();
        if let [(variable, _)] = row.terms[..] {
            self.bounds[variable].intersect(row.range)?;
            self.newly_fixed |= self.bounds[variable].single().is_some();
            return Ok(());
        }
        budget.charge(self.rows.len() / 8)?;
        if let Some(parallel) = self.rows.iter_mut().find(|other| other.terms == row.terms) {
            return parallel.range.intersect(row.range);
        }
        self.drop_implied_ends(&mut row)?;
        if !row.range.is_everything() {
            self.rows.push(row);
        }
        Ok(())
    }

    /// Compares a row with the values that the bounds let it reach.
    #[inline]
    fn drop_implied_ends(&self, row: &mut Row) -> Result<(), Stop> {
        let mut reach = Interval::exactly(Int::ZERO);
        for (variable, coefficient) in &row.terms {
            reach.add_scaled(coefficient, &self.bounds[*variable]);
        }
        let below = |left: &Option<Int>, right: &Option<Int>| matches!((left, right), (Some(a), Some(b)) if a < b);
        let range = &mut row.range;
        if below(&reach.upper, &range.lower) || below(&range.upper, &reach.lower) {
            return Err(Stop::Infeasible);
        }
        range.require_nonempty()?;
        // An equality removes a variable for free, so it is worth more whole.
        if range.single().is_none() {
            if reach.lower.is_some() && !below(&reach.lower, &range.lower) {
                range.lower = None;
            }
            if reach.upper.is_some() && !below(&range.upper, &reach.upper) {
                range.upper = None;
            }
        }
        Ok(())
    }

    /// Moves the rows that mention `variable` to the end of `taken`.
    pub fn take_rows(&mut self, variable: usize, taken: &mut Vec<Row>) {
        for position in (0..self.rows.len()).rev() {
            if self.rows[position].mentions(variable) {
                taken.push(self.rows.swap_remove(position));
            }
        }
    }

    /// Replaces every variable that has a single value by that value.
    pub fn fold_fixed_variables(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        while std::mem::take(&mut self.newly_fixed) {
            budget.charge(self.term_count() / 4)?;
            for position in (0..self.rows.len()).rev() {
                if self.rows[position].terms.iter().any(|&(variable, _)| self.bounds[variable].single().is_some()) {
                    let row = self.rows.swap_remove(position);
                    self.add(row, budget)?;
                }
            }
        }
        Ok(())
    }

    /// Splits off the rows connected to the last one, as a problem with its variables numbered from 0. Also returns
    /// the number that each of those variables has here.
    pub fn split_component(&mut self, budget: &mut Budget) -> Result<Option<(Problem, Vec<usize>)>, Stop> {
        let mut rows = Vec::from_iter(self.rows.pop());
        let mut variables = Vec::new();
        let mut visited = 0;
        while visited < rows.len() {
            for position in 0..rows[visited].terms.len() {
                let (variable, _) = rows[visited].terms[position];
                if let Err(place) = variables.binary_search(&variable) {
                    budget.charge(2 + self.term_count() / 8)?;
                    variables.insert(place, variable);
                    self.take_rows(variable, &mut rows);
                }
            }
            visited += 1;
        }
        for (variable, _) in rows.iter_mut().flat_map(|row| &mut row.terms) {
            *variable = variables.partition_point(|other| other < variable);
        }
        let bounds = variables.iter().map(|&variable| self.bounds[variable].clone()).collect();
        Ok((visited > 0).then_some((Problem { bounds, rows, newly_fixed: false }, variables)))
    }

    /// A copy, paid for.
    pub fn duplicate(&self, budget: &mut Budget) -> Result<Problem, Stop> {
        budget.charge(4 + self.term_count() / 2 + self.bounds.len() / 4)?;
        Ok(self.clone())
    }

    /// The number of terms in all rows, which is what a pass over them costs.
    pub fn term_count(&self) -> usize {
        self.rows.iter().map(|row| row.terms.len()).sum()
    }
}
