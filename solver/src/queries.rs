//! The questions that can be asked of a system, and their answers.

use crate::budget::{Budget, Stop};
use crate::memo::{IMAGES, OPTIMA, recalled};
use crate::optimize::Optimum;
use crate::{Int, Linear, System, cases, image};

/// The answer of [`System::solve`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No integer point satisfies the system.
    Infeasible,
    /// This point satisfies the system, as checked by substitution. It has a value for each variable up to the largest
    /// one used.
    Feasible(Vec<Int>),
    /// The budget ended first, and nothing is known.
    OutOfBudget,
}

impl Outcome {
    pub(crate) fn without_point(stop: Stop) -> Outcome {
        match stop {
            Stop::Infeasible => Outcome::Infeasible,
            Stop::OutOfBudget => Outcome::OutOfBudget,
        }
    }
}

/// The answer of [`System::minimize`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Minimum {
    /// No integer point satisfies the system.
    Infeasible,
    /// Integer points take the objective below every limit.
    Unbounded,
    /// The least value of the objective over the integer points.
    At(Int),
    /// The budget ended first, and nothing is known.
    OutOfBudget,
}

impl System {
    /// Decides whether an integer point satisfies the system. The point returned leans towards small magnitudes,
    /// without a promise to be the smallest.
    pub fn solve(&self, budget: &mut Budget) -> Outcome {
        self.search(None, budget).map_or_else(Outcome::without_point, |optimum| Outcome::Feasible(optimum.point))
    }

    /// Finds the least value of `objective` over the integer points. For the greatest, minimize its negation.
    pub fn minimize(&self, objective: &Linear, budget: &mut Budget) -> Minimum {
        match self.search(Some(objective), budget) {
            Ok(optimum) if optimum.unbounded => Minimum::Unbounded,
            Ok(optimum) => Minimum::At(objective.evaluate(&optimum.point)),
            Err(Stop::Infeasible) => Minimum::Infeasible,
            Err(Stop::OutOfBudget) => Minimum::OutOfBudget,
        }
    }

    /// A system, usually far smaller, in which variable `i` takes exactly the values that `outputs[i]` takes here,
    /// jointly for all `i`. Many questions about a few expressions cost less there. `None` if the budget ends first.
    pub fn image(&self, outputs: &[Linear], budget: &mut Budget) -> Option<System> {
        match recalled(&IMAGES, self, outputs, budget, |budget| image::image(self, outputs, budget)) {
            Ok(image) => Some(image),
            Err(Stop::Infeasible) => {
                let mut empty = System::default();
                empty.require_any(Vec::<Vec<Linear>>::new());
                Some(empty)
            }
            Err(Stop::OutOfBudget) => None,
        }
    }

    fn search(&self, objective: Option<&Linear>, budget: &mut Budget) -> Result<Optimum, Stop> {
        let objectives = objective.map_or(&[][..], std::slice::from_ref);
        recalled(&OPTIMA, self, objectives, budget, |budget| cases::search(self, objective, budget))
    }
}
