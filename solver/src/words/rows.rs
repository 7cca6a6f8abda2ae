//! The rows of a tableau, and the normal form in which they are kept.

use super::number::{Span, add, checked, floor, gcd, is_unit, multiply, word};
use super::variables::{Variables, lowest, members, only};
use super::{Halt, Tableau};
use crate::budget::Budget;
use crate::linear::Term;
use crate::tally::Sides;

/// The constraint that a weighted sum of `variables` lies in `range`.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub variables: Variables,
    /// The variables with a negative coefficient.
    pub negative: Variables,
    /// The variables with a coefficient other than ±1. Only these have their coefficient in a cell.
    pub steep: Variables,
    /// The size of the coefficient of variable `v` is in cell `start + v`.
    pub start: usize,
    pub range: Span,
}

impl Row {
    #[inline(always)]
    pub fn mentions(&self, variable: usize) -> bool {
        self.variables & only(variable) != 0
    }

    /// The variables that the row limits from below, and from above.
    #[inline(always)]
    pub fn limited(&self) -> Sides<Variables> {
        let by = |has_end: bool, set: Variables| if has_end { set } else { 0 };
        let (lower, upper) = (self.range.has_lower(), self.range.has_upper());
        let positive = self.variables & !self.negative;
        Sides {
            lower: by(lower, positive) | by(upper, self.negative),
            upper: by(upper, positive) | by(lower, self.negative),
        }
    }

    #[inline(always)]
    pub fn negated_if(self, is_negated: bool) -> Row {
        let negative = if is_negated { self.variables & !self.negative } else { self.negative };
        Row { negative, range: self.range.negated_if(is_negated), ..self }
    }

    #[inline(always)]
    fn without(self, gone: Variables) -> Row {
        Row { variables: self.variables & !gone, negative: self.negative & !gone, steep: self.steep & !gone, ..self }
    }
}

/// The variables whose bounds have each property, so that a whole row is tested at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    /// The variables that have a single value.
    fixed: Variables,
    /// The variables that cannot be 0.
    pub off_origin: Variables,
    /// The variables whose lower bound is 0.
    from_origin: Variables,
    /// The variables that have a bound on each side.
    bounded: Sides<Variables>,
}

impl Tableau {
    #[inline(always)]
    pub(super) fn size(&self, row: &Row, variable: usize) -> i128 {
        if row.steep & only(variable) == 0 { 1 } else { self.cells[row.start + variable] }
    }

    #[inline(always)]
    pub(super) fn coefficient(&self, row: &Row, variable: usize) -> i128 {
        let size = self.size(row, variable);
        if row.negative & only(variable) == 0 { size } else { size.wrapping_neg() }
    }

    /// A row of no variables, with cells of its own.
    #[inline]
    pub(super) fn new_row(&mut self, range: Span) -> Row {
        let start = self.cells_used;
        self.cells_used += self.bounds.len();
        if self.cells.len() < self.cells_used {
            self.cells.resize(2 * self.cells_used, 0);
        }
        Row { variables: 0, negative: 0, steep: 0, range, start }
    }

    /// Gives `row` a term in a variable that it lacks.
    #[inline(always)]
    pub(super) fn set_term(&mut self, row: &mut Row, variable: usize, coefficient: i128) {
        if coefficient != 0 {
            row.variables |= only(variable);
            row.negative |= if coefficient < 0 { only(variable) } else { 0 };
            if !is_unit(coefficient) {
                row.steep |= only(variable);
                self.cells[row.start + variable] = coefficient.wrapping_abs();
            }
        }
    }

    pub(super) fn row_of(&mut self, terms: &[Term], range: Span) -> Result<Row, Halt> {
        let mut row = self.new_row(range);
        for (variable, coefficient) in terms {
            self.set_term(&mut row, *variable, word(coefficient)?);
        }
        Ok(row)
    }

    /// `factor·row`, for a factor other than 0.
    #[inline(always)]
    pub(super) fn scaled(&mut self, row: &Row, factor: i128) -> Result<Row, Halt> {
        let row = row.negated_if(factor < 0);
        if is_unit(factor) { Ok(row) } else { self.enlarged(&row, factor.wrapping_abs()) }
    }

    fn enlarged(&mut self, row: &Row, factor: i128) -> Result<Row, Halt> {
        let Row { start, range, .. } = self.new_row(row.range.scaled(factor)?);
        for variable in members(row.variables) {
            self.cells[start + variable] = multiply(factor, self.size(row, variable))?;
        }
        Ok(Row { steep: row.variables, start, range, ..*row })
    }

    /// `left + right`. Terms with coefficient ±1, which most are, are added all at once.
    #[inline(always)]
    pub(super) fn sum(&mut self, left: &Row, right: &Row) -> Result<Row, Halt> {
        let shared = left.variables & right.variables;
        let steep = left.steep | right.steep;
        let mut row = self.new_row(left.range.plus(right.range)?);
        row.variables = left.variables ^ right.variables;
        row.negative = (left.negative | right.negative) & !shared;
        row.steep = steep & !shared;
        for variable in members(row.steep) {
            let source = if left.mentions(variable) { left } else { right };
            self.cells[row.start + variable] = self.cells[source.start + variable];
        }
        let cancelled = (left.negative ^ right.negative) & !steep;
        for variable in members(shared & !cancelled) {
            let coefficient = add(self.coefficient(left, variable), self.coefficient(right, variable))?;
            self.set_term(&mut row, variable, coefficient);
        }
        Ok(row)
    }

    /// `row + factor·other`
    pub(super) fn plus_multiple(&mut self, row: &Row, factor: i128, other: &Row) -> Result<Row, Halt> {
        let multiple = self.scaled(other, factor)?;
        self.sum(row, &multiple)
    }

    /// Narrows the bounds of a variable.
    #[inline]
    pub(super) fn confine(&mut self, variable: usize, range: Span) -> Result<(), Halt> {
        let bounds = self.bounds[variable].intersection(range)?;
        self.set_bounds(variable, bounds);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_bounds(&mut self, variable: usize, bounds: Span) {
        self.bounds[variable] = bounds;
        let Traits { fixed, off_origin, from_origin, bounded } = &mut self.traits;
        let set = |set: &mut Variables, is_member: bool| {
            *set = *set & !only(variable) | Variables::from(is_member) << variable
        };
        set(fixed, bounds.is_single());
        set(off_origin, !bounds.contains(0));
        set(from_origin, bounds.lower == 0);
        set(&mut bounded.lower, bounds.has_lower());
        set(&mut bounded.upper, bounds.has_upper());
    }

    /// Adds a row, and fails if it is seen to leave no point.
    pub(super) fn add(&mut self, mut row: Row, budget: &mut Budget) -> Result<(), Halt> {
        if row.variables & self.traits.fixed != 0 {
            let known =
                self.value_at(&row, row.variables & self.traits.fixed, |variable| self.bounds[variable].lower)?;
            row.range = row.range.plus(Span::exactly(-known))?;
            row = row.without(self.traits.fixed);
        }
        if row.variables == 0 {
            return row.range.intersection(Span::exactly(0)).map(drop);
        }
        let first = lowest(row.variables);
        if row.variables == only(first) {
            return self.confine(first, row.range.divided(self.coefficient(&row, first)));
        }
        budget.charge(3 + self.rows.len() / 16)?;
        row = row.negated_if(row.negative & only(first) != 0);
        if row.steep == row.variables {
            row = self.in_lowest_terms(row);
        }
        let reach = Span::between(self.least(&row), self.least(&row.negated_if(true)).map(i128::wrapping_neg));
        row.range.intersection(reach)?;
        let range = row.range;
        let mut needed = range;
        // An end that the bounds imply is dropped, except from an equality, which removes a variable for free.
        if !range.is_single() {
            needed.lower = if reach.lower >= range.lower { Span::EVERYTHING.lower } else { range.lower };
            needed.upper = if reach.upper <= range.upper { Span::EVERYTHING.upper } else { range.upper };
            if needed.is_everything() {
                return Ok(());
            }
        }
        let is_parallel = |other: &Row| {
            other.variables == row.variables
                && (other.negative, other.steep) == (row.negative, row.steep)
                && members(row.steep).all(|variable| self.size(other, variable) == self.size(&row, variable))
        };
        match self.rows.iter().position(is_parallel) {
            Some(parallel) => self.rows[parallel].range = self.rows[parallel].range.intersection(range)?,
            None => self.rows.push(Row { range: needed, ..row }),
        }
        Ok(())
    }

    /// The least value that the bounds let the sum in `row` take, if there is one and each of its terms fits.
    #[inline(always)]
    fn least(&self, row: &Row) -> Option<i128> {
        let positive = row.variables & !row.negative;
        if (positive & !self.traits.bounded.lower) | (row.negative & !self.traits.bounded.upper) != 0 {
            return None;
        }
        let rising =
            self.weighted(row, positive & !self.traits.from_origin, |variable| self.bounds[variable].lower).ok()?;
        Some(rising.wrapping_sub(self.weighted(row, row.negative, |variable| self.bounds[variable].upper).ok()?))
    }

    /// The value of the terms of `row` in `variables`.
    #[inline(always)]
    pub(super) fn value_at(
        &self,
        row: &Row,
        variables: Variables,
        point: impl Fn(usize) -> i128,
    ) -> Result<i128, Halt> {
        let added = self.weighted(row, variables & !row.negative, &point)?;
        checked(added.wrapping_sub(self.weighted(row, variables & row.negative, &point)?))
    }

    /// Like [`Self::value_at`], leaving aside the signs of the coefficients.
    #[inline(always)]
    fn weighted(&self, row: &Row, variables: Variables, point: impl Fn(usize) -> i128) -> Result<i128, Halt> {
        let mut sum = members(variables & !row.steep).map(&point).fold(0, i128::wrapping_add);
        for variable in members(variables & row.steep) {
            sum = sum.wrapping_add(multiply(self.cells[row.start + variable], point(variable))?);
        }
        Ok(sum)
    }

    /// The row divided by the gcd of its coefficients, with its ends rounded inwards.
    fn in_lowest_terms(&mut self, row: Row) -> Row {
        let divisor = members(row.variables).map(|variable| self.size(&row, variable)).fold(0, gcd);
        if divisor == 1 {
            return row;
        }
        let mut divided = self.new_row(row.range.divided(divisor));
        for variable in members(row.variables) {
            self.set_term(&mut divided, variable, floor(self.coefficient(&row, variable), divisor));
        }
        divided
    }

    /// Replaces every variable that has a single value by that value.
    pub(super) fn fold_fixed_variables(&mut self, budget: &mut Budget) -> Result<(), Halt> {
        while self.traits.fixed != 0
            && let Some(position) = self.rows.iter().rposition(|row| row.variables & self.traits.fixed != 0)
        {
            let row = self.rows.swap_remove(position);
            self.add(row, budget)?;
        }
        Ok(())
    }
}
