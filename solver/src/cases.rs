//! Splits disjunctions into cases, lazily and depth first.
//!
//! A case picks one alternative from some of the disjunctions and ignores the others, so it holds every point of the
//! cases below it. It is closed when it has no point (or none better than the best so far), or when its answer happens
//! to satisfy the disjunctions that it ignored. Otherwise it is split on all alternatives of one of them.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::budget::{Budget, Stop, if_feasible};
use crate::eliminate::Eliminator;
use crate::optimize::{Optimum, find_optimum};
use crate::problem::Problem;
use crate::search::find_point;
use crate::system::Constraint;
use crate::words::{self, Scratch, Tableau};
use crate::{Int, Linear, System};

/// One alternative of one disjunction.
struct Choice {
    disjunction: usize,
    /// Its number in the system.
    alternative: usize,
}

struct Cases<'a> {
    system: &'a System,
    /// Constraints that every case adds, none of them a disjunction.
    rows: &'a System,
    objective: Option<&'a Linear>,
    /// One more than the largest variable of the system and the objective.
    dimension: usize,
    /// The current case.
    path: SmallVec<[Choice; 8]>,
    /// For each disjunction, how many cases failed on adding it. Splitting first where failures were keeps a
    /// contradiction from being found again under every choice that has nothing to do with it.
    failures: SmallVec<[u64; 16]>,
}

/// A point of `system`, which minimizes `objective` if there is one.
pub(crate) fn search(system: &System, objective: Option<&Linear>, budget: &mut Budget) -> Result<Optimum, Stop> {
    let dimension = system.dimension().max(objective.map_or(0, Linear::dimension));
    let no_rows = System::default();
    let mut tableau = Scratch::take();
    let mut cases = Cases::new(system, &no_rows, objective, dimension)?;
    let fits = words::decided(tableau.prepare(system, objective, dimension, budget))?.is_some();
    cases.explore(fits.then_some(&mut *tableau), budget)
}

/// A point of `system` and `rows`, from a tableau that is prepared for those if there is one.
pub(crate) fn search_with(
    system: &System,
    rows: &System,
    dimension: usize,
    mut tableau: Option<&mut Tableau>,
    budget: &mut Budget,
) -> Result<Vec<Int>, Stop> {
    if let Some(tableau) = &mut tableau {
        tableau.restart();
    }
    Ok(Cases::new(system, rows, None, dimension.max(rows.dimension()))?.explore(tableau, budget)?.point)
}

impl<'a> Cases<'a> {
    fn new(
        system: &'a System,
        rows: &'a System,
        objective: Option<&'a Linear>,
        dimension: usize,
    ) -> Result<Self, Stop> {
        if (0..system.disjunction_count()).any(|disjunction| system.alternatives_of(disjunction).is_empty()) {
            return Err(Stop::Infeasible);
        }
        let failures = SmallVec::from_elem(0, system.disjunction_count());
        Ok(Cases { system, rows, objective, dimension, path: SmallVec::new(), failures })
    }

    fn explore(&mut self, mut tableau: Option<&mut Tableau>, budget: &mut Budget) -> Result<Optimum, Stop> {
        let mut best: Option<Optimum> = None;
        loop {
            // The objective's value is one more variable, after all the others.
            let ceiling = best.as_ref().map(|best| &best.point[self.dimension] - 1);
            if let Some(optimum) = if_feasible(self.solve_case(ceiling, tableau.as_deref_mut(), budget))? {
                if let Some(disjunction) = self.next_split(&optimum, budget)? {
                    self.path.push(Choice { disjunction, alternative: self.system.alternatives_of(disjunction).start });
                    continue;
                }
                self.verify(&optimum.point)?;
                if self.objective.is_none() || optimum.unbounded {
                    return Ok(optimum);
                }
                best = Some(optimum);
            } else if let Some(last) = self.path.last() {
                self.failures[last.disjunction] += 1;
            }
            if !self.advance() {
                return best.ok_or(Stop::Infeasible);
            }
        }
    }

    /// The constraints that the current case adds to the required ones.
    fn chosen(&self) -> impl Iterator<Item = Constraint<'a>> + Clone {
        self.rows.required().chain(self.path.iter().flat_map(|choice| self.system.alternative(choice.alternative)))
    }

    /// Solves the current case among the points where the objective is at most `ceiling`, in machine words if it can.
    fn solve_case(
        &self,
        ceiling: Option<Int>,
        tableau: Option<&mut Tableau>,
        budget: &mut Budget,
    ) -> Result<Optimum, Stop> {
        let constraints = || self.system.required().chain(self.chosen());
        if let Some(tableau) = tableau {
            if !self.path.is_empty() {
                tableau.restart();
            }
            if let Some(optimum) = words::decided(tableau.solve(self.chosen(), ceiling.as_ref(), budget))? {
                // A relaxed tableau may have points and rays that the system lacks.
                let holds_exactly = || !optimum.unbounded && constraints().all(|row| row.holds_at(&optimum.point));
                if !tableau.is_relaxed() || holds_exactly() {
                    return Ok(optimum);
                }
            }
        }
        let dimension = self.dimension.saturating_add(usize::from(self.objective.is_some()));
        let mut problem = Problem::of(dimension, constraints(), budget)?;
        let Some(objective) = self.objective else {
            return Ok(Optimum { point: find_point(&mut Eliminator::new(problem, None), budget)?, unbounded: false });
        };
        problem.bounds[self.dimension].upper = ceiling;
        problem.define(self.dimension, objective, budget)?;
        find_optimum(&mut Eliminator::new(problem, Some(self.dimension)), self.dimension, budget)
    }

    /// The ignored disjunction to split on, if `optimum` is not yet an answer.
    fn next_split(&self, optimum: &Optimum, budget: &mut Budget) -> Result<Option<usize>, Stop> {
        budget.charge(self.system.optional().len() / 2 + self.system.disjunction_count() * self.path.len() / 32)?;
        let ignored = (0..self.system.disjunction_count())
            .filter(|&disjunction| self.path.iter().all(|choice| choice.disjunction != disjunction));
        let candidates = ignored.filter_map(|disjunction| {
            // One point says nothing of the whole ray, so an unbounded case must choose from every disjunction.
            let violated = !self.system.disjunction_holds_at(disjunction, &optimum.point);
            (violated || optimum.unbounded).then(|| (self.failures[disjunction], violated, Reverse(disjunction)))
        });
        Ok(candidates.max().map(|(.., Reverse(disjunction))| disjunction))
    }

    /// Moves on from a closed case, and returns whether any case is left.
    fn advance(&mut self) -> bool {
        while let Some(last) = self.path.last_mut() {
            last.alternative += 1;
            if last.alternative < self.system.alternatives_of(last.disjunction).end {
                return true;
            }
            self.path.pop();
        }
        false
    }

    /// Substitutes `point`, which satisfies the ignored disjunctions, into the other constraints as the caller wrote
    /// them. A failure is a bug in the solver; a release build then gives the one answer that claims nothing.
    fn verify(&self, point: &[Int]) -> Result<(), Stop> {
        let holds = self.system.required().chain(self.chosen()).all(|constraint| constraint.holds_at(point));
        debug_assert!(holds, "{point:?} does not satisfy {:?}", self.system);
        if holds { Ok(()) } else { Err(Stop::OutOfBudget) }
    }
}
