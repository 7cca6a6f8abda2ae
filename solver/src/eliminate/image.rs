//! Eliminates what it exactly can of the variables that an image does not keep.

use super::{Eliminator, Shadow};
use crate::budget::{Budget, Stop};
use crate::problem::{Problem, Row};
use crate::{Linear, System};

impl Eliminator {
    /// What `system` requires of the variables in its disjunctions and of `outputs`, which become the variables from
    /// `first_output` on.
    pub fn reduced(
        system: &System,
        outputs: &[Linear],
        first_output: usize,
        budget: &mut Budget,
    ) -> Result<Problem, Stop> {
        let dimension = first_output + outputs.len();
        let mut eliminator = Eliminator::new(Problem::of(dimension, system.required(), budget)?, None);
        eliminator.kept = (0..dimension).map(|variable| variable >= first_output).collect();
        for (variable, _) in system.optional().flat_map(|row| row.terms) {
            eliminator.kept[*variable] = true;
        }
        for (output, variable) in outputs.iter().zip(first_output..) {
            eliminator.problem.define(variable, output, budget)?;
        }
        eliminator.eliminate_unkept(budget)?;
        Ok(eliminator.problem)
    }

    pub(super) fn is_kept(&self, variable: usize) -> bool {
        Some(variable) == self.objective || self.kept.get(variable) == Some(&true)
    }

    fn eliminate_unkept(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let row_limit = self.problem.rows.len() + super::SPARE_IMAGE_ROWS;
        loop {
            self.problem.fold_fixed_variables(budget)?;
            budget.charge(1 + self.problem.term_count() / 3)?;
            let solvable = |row: &Row| {
                row.range.single().is_some()
                    && row.terms.iter().any(|(variable, coefficient)| coefficient.is_unit() && !self.is_kept(*variable))
            };
            if let Some(position) = self.problem.rows.iter().position(solvable) {
                let equality = self.problem.rows.swap_remove(position);
                self.eliminate_equality(equality, budget)?;
            } else if let Some(variable) = self.choose_variable(Shadow::Exact, row_limit) {
                self.project(variable, Shadow::Exact, budget)?;
            } else {
                return Ok(());
            }
        }
    }
}
