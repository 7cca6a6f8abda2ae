//! Reduces a system to a small one that allows the same values of some expressions.
//!
//! Only one-to-one substitutions and exact projections are made, so no value is gained or lost.

use smallvec::SmallVec;

use crate::budget::{Budget, Stop};
use crate::eliminate::Eliminator;
use crate::interval::Interval;
use crate::linear::Term;
use crate::words::{self, Scratch};
use crate::{Int, Linear, System};

/// A system whose first variables take exactly the values that `outputs` take on the points of `system`.
pub(crate) fn image(system: &System, outputs: &[Linear], budget: &mut Budget) -> Result<System, Stop> {
    // Each output is a variable of its own, after all the others.
    let first_output = outputs.iter().map(Linear::dimension).fold(system.dimension(), usize::max);
    let dimension = first_output.saturating_add(outputs.len());
    budget.charge(1 + dimension / 4)?;
    let mut image = Image { system: System::default(), variables: (first_output..dimension).collect() };
    let mut tableau = Scratch::take();
    match words::decided(tableau.reduce(system, outputs, first_output, budget))? {
        Some(()) => {
            tableau.for_each_row(|terms, range| image.require(terms, range));
            Ok(image.finish(system, |variable| tableau.bounds_of(variable)))
        }
        None => {
            let problem = Eliminator::reduced(system, outputs, first_output, budget)?;
            for mut row in problem.rows {
                image.require(&mut row.terms, row.range);
            }
            Ok(image.finish(system, |variable| problem.bounds[variable].clone()))
        }
    }
}

/// What is left of a system, with its variables numbered anew in order of use.
struct Image {
    system: System,
    /// The old number of each variable.
    variables: SmallVec<[usize; 16]>,
}

fn renumber(variables: &mut SmallVec<[usize; 16]>, old: usize) -> usize {
    if let Some(new) = variables.iter().position(|&other| other == old) {
        return new;
    }
    variables.push(old);
    variables.len() - 1
}

impl Image {
    fn require(&mut self, terms: &mut [Term], range: Interval) {
        for (variable, _) in terms.iter_mut() {
            *variable = renumber(&mut self.variables, *variable);
        }
        terms.sort_unstable_by_key(|&(variable, _)| variable);
        self.system.require(terms, range);
    }

    fn finish(mut self, original: &System, bounds_of: impl Fn(usize) -> Interval) -> System {
        self.system.require_renamed_disjunctions(original, |old| renumber(&mut self.variables, old));
        let bounds = self.variables.iter().map(|&old| bounds_of(old)).enumerate();
        for (variable, bounds) in bounds.filter(|(_, bounds)| !bounds.is_everything()) {
            self.system.require(&[(variable, Int::ONE)], bounds);
        }
        self.system
    }
}
