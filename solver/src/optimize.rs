//! The integer minimum of one variable over a conjunction.
//!
//! Projecting onto the variable gives a lower limit, which is the minimum if a point lifts from it. Otherwise
//! feasibility tests close the gap. A conjunction with an integer point is unbounded over the integers exactly when it
//! is over the rationals, because a rational ray has an integer multiple; and real shadows keep the rays.

use crate::budget::{Budget, Stop, if_feasible};
use crate::eliminate::{Eliminator, Shadow};
use crate::interval::Interval;
use crate::problem::{Problem, Row};
use crate::search::{find_point, find_point_with};
use crate::simplex::Simplex;
use crate::{Int, Linear};

/// An integer point. The objective is least there, unless it has no least value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Optimum {
    pub point: Vec<Int>,
    pub unbounded: bool,
}

/// Minimizes the variable `objective`, which `eliminator` keeps.
pub(crate) fn find_optimum(
    eliminator: &mut Eliminator,
    objective: usize,
    budget: &mut Budget,
) -> Result<Optimum, Stop> {
    let Optimum { point, unbounded } = if eliminator.run(Shadow::Exact, budget)? {
        lowest_corner(eliminator, objective)
    } else {
        minimize_inexact(&eliminator.problem, objective, budget)?
    };
    Ok(Optimum { point: eliminator.lift(point, budget)?, unbounded })
}

/// The optimum of a problem without rows.
fn lowest_corner(eliminator: &Eliminator, objective: usize) -> Optimum {
    Optimum { point: eliminator.corner(), unbounded: eliminator.problem.bounds[objective].lower.is_none() }
}

fn minimize_inexact(problem: &Problem, objective: usize, budget: &mut Budget) -> Result<Optimum, Stop> {
    let mut real = Eliminator::new(problem.duplicate(budget)?, Some(objective));
    let projected = real.run(Shadow::Real, budget)?;
    if projected {
        let Optimum { point, unbounded } = lowest_corner(&real, objective);
        if let Some(point) = if_feasible(real.lift(point, budget))? {
            return Ok(Optimum { point, unbounded });
        }
    }
    let point = find_point(&mut Eliminator::new(problem.duplicate(budget)?, None), budget)?;
    let limit = if projected {
        real.problem.bounds[objective].lower.clone().map(|lower| real.lift_objective(lower))
    } else {
        Simplex::new(problem, budget)?.range(&Linear::variable(objective).terms, budget)?.lower
    };
    Ok(match limit {
        Some(limit) => Optimum { point: close_gap(problem, objective, limit, point, budget)?, unbounded: false },
        None => Optimum { point, unbounded: true },
    })
}

/// Improves `best` until it meets `lower`, below which there is no point. The minimum is usually close to `lower`, so
/// the windows tried start as a single value and square in size, up to half of the gap.
fn close_gap(
    problem: &Problem,
    objective: usize,
    mut lower: Int,
    mut best: Vec<Int>,
    budget: &mut Budget,
) -> Result<Vec<Int>, Stop> {
    let mut reach = Int::ZERO;
    while lower < best[objective] {
        reach = reach.min((&best[objective] - &lower - 1).shr(1));
        let upper = &lower + &reach;
        let window = Interval { lower: Some(lower.clone()), upper: Some(upper.clone()) };
        match find_point_with(problem, Row::bound(objective, window), budget)? {
            Some(point) => best = point,
            None => lower = upper + 1,
        }
        reach = (&reach + 1) * (&reach + 1);
    }
    Ok(best)
}
