//! Systems of constraints, and the answers about them.

use crate::budget::{Budget, Stop};
use crate::shrink::shrink;
use crate::{Int, Linear, cases};

/// Constraints on integer variables, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct System {
    pub(crate) nonnegative: Vec<Linear>,
    pub(crate) zero: Vec<Linear>,
    pub(crate) disjunctions: Vec<Vec<Vec<Linear>>>,
}

/// A state of a [`System`] to return to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    nonnegative: usize,
    zero: usize,
    disjunctions: usize,
}

/// The answer of [`System::solve`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No integer point satisfies the system.
    Infeasible,
    /// This point does, as checked by substitution. It has a value for each variable up to the largest one used.
    Feasible(Vec<Int>),
    /// The budget ended first, and nothing is known.
    OutOfBudget,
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
    /// Requires `linear >= 0`.
    #[inline]
    pub fn require_nonnegative(&mut self, linear: Linear) {
        self.nonnegative.push(linear);
    }

    /// Requires `linear = 0`.
    #[inline]
    pub fn require_zero(&mut self, linear: Linear) {
        self.zero.push(linear);
    }

    /// Requires that, in at least one of the `alternatives`, every expression is `>= 0`. An empty alternative always
    /// holds, and an empty list of them never does.
    ///
    /// The search splits into cases only when a point that it found without this constraint violates it.
    pub fn require_any(&mut self, alternatives: Vec<Vec<Linear>>) {
        self.disjunctions.push(alternatives);
    }

    /// Marks the constraints required so far.
    pub fn checkpoint(&self) -> Checkpoint {
        let System { nonnegative, zero, disjunctions } = self;
        Checkpoint { nonnegative: nonnegative.len(), zero: zero.len(), disjunctions: disjunctions.len() }
    }

    /// Drops the constraints required since `checkpoint`. Checkpoints taken after that one lose their meaning.
    pub fn rollback(&mut self, checkpoint: Checkpoint) {
        self.nonnegative.truncate(checkpoint.nonnegative);
        self.zero.truncate(checkpoint.zero);
        self.disjunctions.truncate(checkpoint.disjunctions);
    }

    /// Decides whether an integer point satisfies the system. The point returned leans towards small magnitudes,
    /// without a promise to be the smallest.
    pub fn solve(&self, budget: &mut Budget) -> Outcome {
        match cases::search(self, None, budget) {
            Ok(optimum) => Outcome::Feasible(optimum.point),
            Err(Stop::Infeasible) => Outcome::Infeasible,
            Err(Stop::OutOfBudget) => Outcome::OutOfBudget,
        }
    }

    /// Like [`System::solve`], but spends more queries on making the point small, for a witness that will be shown or
    /// replayed. If some point has no coordinate beyond ±1024, so has this one; otherwise lower variables are the
    /// first to be made small. A budget that ends after a point was found gives the best one so far.
    pub fn solve_small(&self, budget: &mut Budget) -> Outcome {
        match self.solve(budget) {
            Outcome::Feasible(point) => Outcome::Feasible(shrink(self, point, budget)),
            other => other,
        }
    }

    /// The least and greatest value of a variable that is constrained by such bounds alone; `None` at an open end.
    /// It then takes every value between them in a system that has a point, whatever the other variables are.
    pub fn plain_bounds(&self, variable: usize) -> Option<(Option<Int>, Option<Int>)> {
        let mentions = |row: &&Linear| row.terms.iter().any(|term| term.0 == variable);
        if self.zero.iter().chain(self.disjunctions.iter().flatten().flatten()).any(|row| mentions(&row)) {
            return None;
        }
        let mut bounds = crate::interval::Interval::default();
        for row in self.nonnegative.iter().filter(mentions) {
            match &row.terms[..] {
                [(_, coefficient)] if *coefficient == 1 => bounds.raise_lower(-&row.constant),
                [(_, coefficient)] if *coefficient == -1 => bounds.cut_upper(row.constant.clone()),
                _ => return None,
            }
        }
        Some((bounds.lower, bounds.upper))
    }

    /// A system, usually far smaller, in which variable `i` takes exactly the values that `outputs[i]` takes here,
    /// jointly for all `i`. Many questions about a few expressions cost less there. `None` if the budget ends first.
    pub fn image(&self, outputs: &[Linear], budget: &mut Budget) -> Option<System> {
        match cases::SCRATCH.with_borrow_mut(|scratch| crate::eliminate::image(scratch, self, outputs, budget)) {
            Ok(image) => Some(image),
            Err(Stop::Infeasible) => Some(System { disjunctions: vec![Vec::new()], ..System::default() }),
            Err(Stop::OutOfBudget) => None,
        }
    }

    /// Finds the least value of `objective` over the integer points. For the greatest, minimize its negation.
    pub fn minimize(&self, objective: &Linear, budget: &mut Budget) -> Minimum {
        match cases::search(self, Some(objective), budget) {
            Ok(optimum) if optimum.unbounded => Minimum::Unbounded,
            Ok(optimum) => Minimum::At(objective.evaluate(&optimum.point)),
            Err(Stop::Infeasible) => Minimum::Infeasible,
            Err(Stop::OutOfBudget) => Minimum::OutOfBudget,
        }
    }
}
