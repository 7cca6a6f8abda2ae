//! Reduces a system to a small one that allows the same values of some expressions.
//!
//! Only one-to-one substitutions and exact projections are made, so no value is gained or lost.

use super::{Eliminator, Shadow};
use crate::budget::{Budget, Stop};
use crate::interval::Interval;
use crate::linear::Terms;
use crate::{Int, Linear, System};

/// A system whose first variables take exactly the values that `outputs` take on the points of `system`.
pub(crate) fn image(
    eliminator: &mut Eliminator,
    system: &System,
    outputs: &[Linear],
    budget: &mut Budget,
) -> Result<System, Stop> {
    let choices = || system.disjunctions.iter().flatten().flatten();
    let first_output = system
        .nonnegative
        .iter()
        .chain(&system.zero)
        .chain(choices())
        .chain(outputs)
        .map(Linear::dimension)
        .fold(0, usize::max);
    eliminator.reset(first_output + outputs.len(), None);
    eliminator.kept.resize(first_output, false);
    eliminator.kept.resize(first_output + outputs.len(), true);
    choices().flat_map(|row| &row.terms).for_each(|term| eliminator.kept[term.0] = true);

    let problem = &mut eliminator.problem;
    for long in [false, true] {
        system
            .nonnegative
            .iter()
            .filter(|row| (row.terms.len() > 1) == long)
            .try_for_each(|row| problem.add_nonnegative(row, budget))?;
    }
    system.zero.iter().try_for_each(|row| problem.add_zero(row, budget))?;
    for (output, variable) in outputs.iter().zip(first_output..) {
        let mut definition = output.clone();
        definition.add_term(variable, &Int::from(-1));
        problem.add_zero(&definition, budget)?;
    }
    eliminator.eliminate_unkept(budget)?;

    let problem = &eliminator.problem;
    let mut used: Vec<usize> = (first_output..first_output + outputs.len()).collect();
    let mut renumbered = |terms: &Terms| {
        let mut linear = Linear::default();
        for (variable, coefficient) in terms {
            let position = used.iter().position(|other| other == variable).unwrap_or_else(|| {
                used.push(*variable);
                used.len() - 1
            });
            linear.add_term(position, coefficient);
        }
        linear
    };
    let mut result = System::default();
    problem.rows.iter().for_each(|row| result.require_within(renumbered(&row.terms), &row.range));
    for alternatives in &system.disjunctions {
        let mut row = |row: &Linear| Linear { constant: row.constant.clone(), ..renumbered(&row.terms) };
        result.require_any(alternatives.iter().map(|rows| rows.iter().map(&mut row).collect()).collect());
    }
    used.iter()
        .enumerate()
        .for_each(|(position, &variable)| result.require_within(Linear::variable(position), &problem.bounds[variable]));
    Ok(result)
}

impl System {
    fn require_within(&mut self, sum: Linear, range: &Interval) {
        self.nonnegative.extend(range.upper.iter().map(|upper| Linear { constant: upper.clone(), ..sum.negated() }));
        self.nonnegative.extend(range.lower.as_ref().map(|lower| Linear { constant: -lower, ..sum }));
    }
}

impl Eliminator {
    pub(super) fn is_kept(&self, variable: usize) -> bool {
        Some(variable) == self.objective || self.kept.get(variable) == Some(&true)
    }

    fn eliminate_unkept(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let row_limit = self.problem.rows.len() + 4;
        loop {
            self.problem.fold_fixed_variables(budget)?;
            budget.charge(1 + self.problem.term_count() / 3)?;
            let solvable = |row: &crate::problem::Row| {
                row.range.single().is_some() && row.terms.iter().any(|term| term.1.is_unit() && !self.is_kept(term.0))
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
