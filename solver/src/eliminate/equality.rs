//! Solves equalities by substitutions that lose no integer point and add none.

use super::{Eliminator, Step, retired_coefficient};
use crate::budget::{Budget, Stop};
use crate::linear::{Term, coefficient_of, weighted_sum};
use crate::problem::Row;
use crate::{Int, Linear};

impl Eliminator {
    /// Removes an equality from the problem, if it has one, preferring one that needs a single substitution.
    pub(super) fn take_equality(&mut self) -> Option<Row> {
        let equalities = self.problem.rows.iter().enumerate().filter(|(_, row)| row.range.single().is_some());
        let (position, _) = equalities.min_by_key(|(_, row)| {
            let (_, coefficient) = self.pivot(row);
            (!coefficient.is_unit(), row.terms.len())
        })?;
        Some(self.problem.rows.swap_remove(position))
    }

    /// The term to solve for: the smallest coefficient, and among those a variable without bounds to carry along.
    fn pivot<'a>(&self, equality: &'a Row) -> &'a Term {
        let candidates = equality.terms.iter().filter(|(variable, _)| !self.is_kept(*variable));
        candidates
            .min_by_key(|(variable, coefficient)| (coefficient.abs(), !self.problem.bounds[*variable].is_everything()))
            .expect("an equality keeps a variable besides the objective")
    }

    /// Runs Euclid's algorithm on the coprime coefficients of `equality` until one is ±1, then solves for its variable.
    pub(super) fn eliminate_equality(&mut self, mut equality: Row, budget: &mut Budget) -> Result<(), Stop> {
        loop {
            equality.charge(budget)?;
            let (variable, coefficient) = self.pivot(&equality).clone();
            let target = equality.range.single().expect("substitution keeps an equality one");
            if coefficient.is_unit() {
                let mut shift = Linear::constant(target * &coefficient);
                shift.terms = weighted_sum(&-coefficient, &equality.terms, &Int::ONE, &[]);
                return self.shift_variable(variable, shift, budget);
            }
            let kept = self.objective.and_then(|kept| Some((kept, coefficient_of(&equality.terms, kept)?)));
            let (variable, shift) = match kept {
                Some((kept, factor)) if equality.terms.len() == 2 => {
                    (kept, residue_class(kept, factor, target, &coefficient.abs()))
                }
                _ => (variable, euclid_step(&equality, variable, &coefficient)),
            };
            equality = shifted(&equality, variable, &shift);
            equality.normalize();
            self.shift_variable(variable, shift, budget)?;
        }
    }

    /// Replaces `variable` by `variable + shift` throughout the problem.
    fn shift_variable(&mut self, variable: usize, mut shift: Linear, budget: &mut Budget) -> Result<(), Stop> {
        let rows = self.retire(variable);
        for row in &self.retired[rows.clone()] {
            self.problem.add(shifted(row, variable, &shift), budget)?;
        }
        self.retired.truncate(rows.start);
        shift.add_term(variable, &Int::ONE);
        self.trail.push(Step::Substitution { variable, value: shift });
        Ok(())
    }
}

/// `row` with `variable + shift` in place of `variable`.
fn shifted(row: &Row, variable: usize, shift: &Linear) -> Row {
    let coefficient = retired_coefficient(row, variable);
    let mut range = row.range.clone();
    range.subtract(&(coefficient * &shift.constant));
    Row { terms: weighted_sum(&Int::ONE, &row.terms, coefficient, &shift.terms), range }
}

/// The shift of `pivot` that leaves every other coefficient of `equality` at most half of the pivot's `coefficient`.
fn euclid_step(equality: &Row, pivot: usize, coefficient: &Int) -> Linear {
    let mut shift = Linear::default();
    for (variable, other) in equality.terms.iter().filter(|(variable, _)| *variable != pivot) {
        shift.add_term(*variable, &-(other.shl(1) + coefficient).div_floor(&coefficient.shl(1)));
    }
    shift
}

/// The shift that turns `variable` into `modulus·variable + residue`, which runs in increasing order through the
/// solutions of `factor·variable ≡ target (mod modulus)`.
fn residue_class(variable: usize, factor: &Int, target: &Int, modulus: &Int) -> Linear {
    let inverse = factor.inverse_mod(modulus).expect("the coefficients of a normalized row are coprime");
    let mut shift = Linear::constant((inverse * target).mod_floor(modulus));
    shift.add_term(variable, &(modulus - 1));
    shift
}
