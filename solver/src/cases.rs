//! Splits disjunctions into cases, lazily and depth first.
//!
//! A case picks one alternative from some of the disjunctions and ignores the others, so it holds every point of the
//! cases below it. It is closed when it has no point (or none better than the best so far), or when its answer happens
//! to satisfy the disjunctions that it ignored. Otherwise it is split on all alternatives of one of them.

use std::cell::RefCell;
use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::budget::{Budget, Stop, if_feasible};
use crate::eliminate::Eliminator;
use crate::optimize::{Optimum, find_optimum};
use crate::search::find_point;
use crate::{Int, Linear, System};

thread_local! {
    /// Storage that spares small queries from allocating. Nothing in it outlives a case.
    pub(crate) static SCRATCH: RefCell<Eliminator> = RefCell::default();
}

/// One alternative of one disjunction.
struct Choice {
    disjunction: usize,
    alternative: usize,
}

struct Cases<'a> {
    system: &'a System,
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
    let failures = SmallVec::from_elem(0, system.disjunctions.len());
    let rows = system.nonnegative.iter().chain(&system.zero).chain(system.disjunctions.iter().flatten().flatten());
    let dimension = rows.chain(objective).map(Linear::dimension).fold(0, usize::max);
    let mut cases = Cases { system, objective, dimension, path: SmallVec::new(), failures };
    SCRATCH.with_borrow_mut(|scratch| cases.explore(scratch, budget))
}

impl Cases<'_> {
    fn explore(&mut self, scratch: &mut Eliminator, budget: &mut Budget) -> Result<Optimum, Stop> {
        if self.system.disjunctions.iter().any(Vec::is_empty) {
            return Err(Stop::Infeasible);
        }
        let mut best: Option<Optimum> = None;
        loop {
            let found = if_feasible(self.solve_case(best.as_ref(), scratch, budget))?;
            if let Some(found) = found {
                if let Some(disjunction) = self.next_split(&found, budget)? {
                    self.path.push(Choice { disjunction, alternative: 0 });
                    continue;
                }
                self.verify(&found.point)?;
                if self.objective.is_none() || found.unbounded {
                    return Ok(found);
                }
                best = Some(found);
            } else if let Some(last) = self.path.last() {
                self.failures[last.disjunction] += 1;
            }
            if !self.advance() {
                return best.ok_or(Stop::Infeasible);
            }
        }
    }

    /// Solves the current case, among the points that improve on `best`.
    fn solve_case(
        &self,
        best: Option<&Optimum>,
        scratch: &mut Eliminator,
        budget: &mut Budget,
    ) -> Result<Optimum, Stop> {
        let system = self.system;
        // The objective's value is one more variable, after all the others.
        let value = self.objective.map(|_| self.dimension);
        let dimension = self.dimension.saturating_add(usize::from(value.is_some()));
        budget.charge(2 + dimension / 2 + system.nonnegative.len() / 2 + self.path.len())?;
        scratch.reset(dimension, value);

        // Bounds go first, so that they can simplify the longer rows.
        let problem = &mut scratch.problem;
        for long in [false, true] {
            let chosen =
                self.path.iter().flat_map(|choice| &system.disjunctions[choice.disjunction][choice.alternative]);
            let mut rows = system.nonnegative.iter().chain(chosen).filter(|row| (row.terms.len() > 1) == long);
            rows.try_for_each(|row| problem.add_nonnegative(row, budget))?;
        }
        system.zero.iter().try_for_each(|row| problem.add_zero(row, budget))?;

        let Some((objective, value)) = self.objective.zip(value) else {
            return Ok(Optimum { point: find_point(scratch, budget)?, unbounded: false });
        };
        problem.bounds[value].upper = best.map(|best| &best.point[value] - 1);
        let mut definition = objective.clone();
        definition.add_term(value, &Int::from(-1));
        problem.add_zero(&definition, budget)?;
        find_optimum(scratch, value, budget)
    }

    /// The ignored disjunction to split on, if `found` is not yet an answer.
    fn next_split(&self, found: &Optimum, budget: &mut Budget) -> Result<Option<usize>, Stop> {
        let mut best = None;
        for (disjunction, alternatives) in self.system.disjunctions.iter().enumerate() {
            budget.charge(alternatives.iter().map(Vec::len).sum::<usize>() + self.path.len() / 32)?;
            if self.path.iter().any(|choice| choice.disjunction == disjunction) {
                continue;
            }
            // One point says nothing of the whole ray, so an unbounded case must choose from every disjunction.
            let violated = !any_holds(alternatives, &found.point);
            if violated || found.unbounded {
                best = best.max(Some((self.failures[disjunction], violated, Reverse(disjunction))));
            }
        }
        Ok(best.map(|(.., Reverse(disjunction))| disjunction))
    }

    /// Moves on from a closed case, and returns whether any case is left.
    fn advance(&mut self) -> bool {
        while let Some(last) = self.path.last_mut() {
            last.alternative += 1;
            if last.alternative < self.system.disjunctions[last.disjunction].len() {
                return true;
            }
            self.path.pop();
        }
        false
    }

    /// Substitutes `point` into the constraints as the caller wrote them. A failure is a bug in the solver; a release
    /// build then gives the one answer that claims nothing.
    fn verify(&self, point: &[Int]) -> Result<(), Stop> {
        let holds = all_hold(&self.system.nonnegative, point)
            && self.system.zero.iter().all(|row| row.evaluate(point).is_zero())
            && self.system.disjunctions.iter().all(|alternatives| any_holds(alternatives, point));
        debug_assert!(holds, "{point:?} does not satisfy {:?}", self.system);
        if holds { Ok(()) } else { Err(Stop::OutOfBudget) }
    }
}

fn all_hold(rows: &[Linear], point: &[Int]) -> bool {
    rows.iter().all(|row| !row.evaluate(point).is_negative())
}

fn any_holds(alternatives: &[Vec<Linear>], point: &[Int]) -> bool {
    alternatives.iter().any(|rows| all_hold(rows, point))
}
