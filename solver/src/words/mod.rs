//! Substitution and projection in machine words, which settle nearly every query and allocate only its answer.
//!
//! # Why its answers are right
//!
//! The steps are those of [`crate::eliminate`]: substitutions are one-to-one on integer points, and a real shadow keeps
//! the image of every one. So a contradiction proves that there is no point. A number that does not fit ends the
//! attempt as undecided, except at an end of a given range, which may be left open since that only adds points. The
//! caller checks each point against the constraints as they were written, and leaves what is undecided to the unbounded
//! search.
//!
//! The objective is never replaced, so its lower bound holds at every point, and a point that lifts from that bound is
//! optimal. If a point lifts while neither a bound nor a row holds the objective from below, it has no least value,
//! because real shadows keep the rays of a system. An image takes only exact steps, and no range that was left open.

mod eliminate;
mod number;
mod rows;
mod scratch;
mod strategy;
#[cfg(test)]
mod tests;
mod variables;

use crate::budget::{Budget, Stop};
use crate::eliminate::SPARE_IMAGE_ROWS;
use crate::interval::Interval;
use crate::linear::{Term, Terms};
use crate::optimize::Optimum;
use crate::system::Constraint;
use crate::tally::Tally;
use crate::{Int, Linear, System};
use eliminate::Step;
use number::{Span, word};
use rows::{Row, Traits};
pub(crate) use scratch::Scratch;
use variables::{MAX_VARIABLES, Variables, members, only};

/// Why an attempt in machine words ends without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    Infeasible,
    OutOfBudget,
    /// The numbers grew too large, or projection is not enough.
    Undecided,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        match stop {
            Stop::Infeasible => Halt::Infeasible,
            Stop::OutOfBudget => Halt::OutOfBudget,
        }
    }
}

/// Makes an undecided attempt an ordinary value, for callers that have something else to try.
pub(crate) fn decided<T>(result: Result<T, Halt>) -> Result<Option<T>, Stop> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Halt::Undecided) => Ok(None),
        Err(Halt::Infeasible) => Err(Stop::Infeasible),
        Err(Halt::OutOfBudget) => Err(Stop::OutOfBudget),
    }
}

/// A conjunction of constraints, and the steps by which it was reached.
#[derive(Default)]
pub(crate) struct Tableau {
    /// By variable. None is empty.
    bounds: Vec<Span>,
    /// Normalized, each with at least two variables, and no two parallel.
    rows: Vec<Row>,
    traits: Traits,
    /// The coefficients of all rows, past and present. Those in use never change.
    cells: Vec<i128>,
    cells_used: usize,
    trail: Vec<Step>,
    retired: Vec<Row>,
    /// Whether an end of a range was left open for its size, in this case or an earlier one.
    is_relaxed: bool,
    /// The variable that stands for the objective, if there is one.
    objective: Variables,
    /// Where the search starts, and the variables that are not 0 there. It is the origin for the first case, and then
    /// the latest point found, which violates little of the next case.
    start: Vec<i128>,
    moved: Variables,
    shared: Shared,
    point: Vec<i128>,
    tallies: Vec<Tally>,
}

/// The state from which every case of a system starts.
#[derive(Default)]
struct Shared {
    /// The variables that no step has touched.
    kept: Variables,
    bounds: Vec<Span>,
    rows: Vec<Row>,
    traits: Traits,
    cells_used: usize,
    steps: usize,
    retired: usize,
}

impl Tableau {
    /// Starts on the required constraints of `system`, with `outputs` as the variables from `first_output` on.
    fn load(
        &mut self,
        system: &System,
        outputs: &[Linear],
        first_output: usize,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        if first_output.saturating_add(outputs.len()) > MAX_VARIABLES {
            return Err(Halt::Undecided);
        }
        budget.charge(1 + system.required().len() / 2)?;
        self.bounds.clear();
        self.bounds.resize(first_output + outputs.len(), Span::EVERYTHING);
        self.start.clear();
        self.start.resize(self.bounds.len(), 0);
        self.moved = 0;
        self.rows.clear();
        self.trail.clear();
        self.retired.clear();
        self.traits = Traits::default();
        self.cells_used = 0;
        self.is_relaxed = false;
        // Bounds go first, so that they can simplify the longer rows.
        for constraint in system.required() {
            if let [(variable, coefficient)] = constraint.terms {
                let range = self.span_around(constraint.range);
                self.confine(*variable, range.divided(word(coefficient)?))?;
            }
        }
        for constraint in system.required().filter(|constraint| constraint.terms.len() != 1) {
            self.require(constraint, budget)?;
        }
        for (output, variable) in outputs.iter().zip(first_output..) {
            let mut definition = self.row_of(&output.terms, Span::exactly(-word(&output.constant)?))?;
            self.set_term(&mut definition, variable, -1);
            self.add(definition, budget)?;
        }
        Ok(())
    }

    #[inline]
    fn span_around(&mut self, interval: &Interval) -> Span {
        let (span, is_exact) = Span::around(interval);
        self.is_relaxed |= !is_exact;
        span
    }

    /// Adds a constraint on variables that no step has touched.
    fn require(&mut self, constraint: Constraint<'_>, budget: &mut Budget) -> Result<(), Halt> {
        let range = self.span_around(constraint.range);
        let row = self.row_of(constraint.terms, range)?;
        self.add(row, budget)
    }

    /// Does the work that all cases of `system` share, which leaves the variables of its disjunctions as they are. The
    /// objective, if any, is variable `dimension`.
    pub fn prepare(
        &mut self,
        system: &System,
        objective: Option<&Linear>,
        dimension: usize,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        self.load(system, objective.map_or(&[], std::slice::from_ref), dimension, budget)?;
        self.objective = objective.map_or(0, |_| only(dimension));
        if system.disjunction_count() > 0 {
            self.share(self.objective | in_disjunctions(system), budget)?;
        }
        Ok(())
    }

    /// Like [`Self::prepare`] without an objective, for cases that also add rows on the variables of `subjects`.
    pub fn prepare_for_rows(
        &mut self,
        system: &System,
        subjects: &[Linear],
        dimension: usize,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        self.load(system, &[], dimension, budget)?;
        self.objective = 0;
        self.share(variables_of(subjects.iter().flat_map(|subject| &subject.terms)) | in_disjunctions(system), budget)
    }

    /// Eliminates what it can outside `kept`, and marks the result as the start of every case.
    fn share(&mut self, kept: Variables, budget: &mut Budget) -> Result<(), Halt> {
        self.eliminate_unkept(kept, 0, budget)?;
        let shared = &mut self.shared;
        shared.bounds.clone_from(&self.bounds);
        shared.rows.clone_from(&self.rows);
        shared.kept = kept;
        shared.traits = self.traits;
        shared.cells_used = self.cells_used;
        shared.steps = self.trail.len();
        shared.retired = self.retired.len();
        Ok(())
    }

    /// Whether the preparation left all variables of `rows` as they are.
    pub fn can_take(&self, rows: &System) -> bool {
        rows.dimension() <= self.bounds.len()
            && variables_of(rows.required().flat_map(|row| row.terms)) & !self.shared.kept == 0
    }

    /// Returns to where the preparation ended, for a system with disjunctions or further rows.
    pub fn restart(&mut self) {
        let shared = &self.shared;
        self.bounds.clone_from(&shared.bounds);
        self.rows.clone_from(&shared.rows);
        self.traits = shared.traits;
        self.cells_used = shared.cells_used;
        self.trail.truncate(shared.steps);
        self.retired.truncate(shared.retired);
    }

    /// The optimum under the `chosen` constraints, among the points where the objective is at most `ceiling`. If
    /// [`Tableau::is_relaxed`], it is that of a weaker system.
    pub fn solve<'s>(
        &mut self,
        chosen: impl Iterator<Item = Constraint<'s>>,
        ceiling: Option<&Int>,
        budget: &mut Budget,
    ) -> Result<Optimum, Halt> {
        for constraint in chosen {
            self.require(constraint, budget)?;
        }
        if let Some(ceiling) = ceiling {
            self.confine(variables::lowest(self.objective), Span { upper: word(ceiling)?, ..Span::EVERYTHING })?;
        }
        self.eliminate_until_satisfied(self.objective, budget)?;
        budget.charge(1 + self.retired.len() / 2 + self.bounds.len() / 4)?;
        let mut point = std::mem::take(&mut self.point);
        point.clear();
        point.extend((0..self.bounds.len()).map(|variable| self.corner(variable, self.objective)));
        let unbounded = members(self.objective).any(|objective| !self.bounds[objective].has_lower());
        let lifted = self.lift(&mut point).map(|()| point.iter().map(|&value| Int::from(value)).collect());
        if lifted.is_ok() {
            self.moved = point.iter().rfold(0, |moved, &value| moved << 1 | Variables::from(value != 0));
            std::mem::swap(&mut self.start, &mut point);
        }
        self.point = point;
        Ok(Optimum { point: lifted?, unbounded })
    }

    /// Whether the tableau may stand for a system with more points than the one that it was given.
    pub fn is_relaxed(&self) -> bool {
        self.is_relaxed
    }

    /// Becomes what `system` requires of the variables in its disjunctions and of `outputs`, which are the variables
    /// from `first_output` on.
    pub fn reduce(
        &mut self,
        system: &System,
        outputs: &[Linear],
        first_output: usize,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        self.load(system, outputs, first_output, budget)?;
        if self.is_relaxed {
            return Err(Halt::Undecided);
        }
        let kept = (first_output..self.bounds.len()).fold(in_disjunctions(system), |kept, output| kept | only(output));
        self.eliminate_unkept(kept, SPARE_IMAGE_ROWS, budget)
    }

    pub fn for_each_row(&self, mut visit: impl FnMut(&mut [Term], Interval)) {
        for row in &self.rows {
            let mut terms: Terms = members(row.variables).map(|at| (at, self.coefficient(row, at).into())).collect();
            visit(&mut terms, row.range.to_interval());
        }
    }

    pub fn bounds_of(&self, variable: usize) -> Interval {
        self.bounds[variable].to_interval()
    }
}

fn in_disjunctions(system: &System) -> Variables {
    variables_of(system.optional().flat_map(|constraint| constraint.terms))
}

fn variables_of<'t>(terms: impl Iterator<Item = &'t Term>) -> Variables {
    terms.fold(0, |set, &(variable, _)| set | only(variable))
}
