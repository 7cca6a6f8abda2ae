//! The complete search for an integer point of a conjunction.
//!
//! "Infeasible" comes from three places only: a contradiction after exact or real-shadow elimination, an empty rational
//! relaxation, and the failure of every integer value that the relaxation allows in some direction. Each covers all
//! integer points. Dark shadows and rounding can only find points.
//!
//! The search ends because each branch has finitely many values and adds an equality, which removes a variable.

use crate::Int;
use crate::budget::{Budget, Stop, if_feasible};
use crate::eliminate::{Eliminator, Shadow};
use crate::interval::Interval;
use crate::lattice::thin_direction;
use crate::problem::{Problem, Row};
use crate::simplex::Simplex;

/// A range this narrow is enumerated without looking for a thinner direction.
const NARROW_WIDTH: i64 = 2;

/// An integer point of the problem that `eliminator` holds.
pub(crate) fn find_point(eliminator: &mut Eliminator, budget: &mut Budget) -> Result<Vec<Int>, Stop> {
    eliminator.run(Shadow::Exact, budget)?;
    let mut point = eliminator.corner();
    let mut undecided = Vec::new();
    // Any part may be refuted cheaply, so the costly search waits until shadows have been tried on all.
    while let Some((part, variables)) = eliminator.problem.split_component(budget)? {
        match try_shadows(&part, budget)? {
            Some(values) => scatter(values, &variables, &mut point),
            None => undecided.push((part, variables)),
        }
    }
    for (part, variables) in undecided {
        scatter(branch(&part, budget)?, &variables, &mut point);
    }
    eliminator.lift(point, budget)
}

/// An integer point of `problem` that also satisfies `row`, if there is one.
pub(crate) fn find_point_with(problem: &Problem, row: Row, budget: &mut Budget) -> Result<Option<Vec<Int>>, Stop> {
    let mut eliminator = Eliminator::new(problem.duplicate(budget)?, None);
    if_feasible(eliminator.problem.add(row, budget).and_then(|()| find_point(&mut eliminator, budget)))
}

fn scatter(values: Vec<Int>, variables: &[usize], point: &mut [Int]) {
    for (value, &variable) in values.into_iter().zip(variables) {
        point[variable] = value;
    }
}

/// Tries to settle the problem by inexact projection, and returns `None` if that shows nothing.
fn try_shadows(problem: &Problem, budget: &mut Budget) -> Result<Option<Vec<Int>>, Stop> {
    let mut real = Eliminator::new(problem.duplicate(budget)?, None);
    if !real.run(Shadow::Real, budget)? {
        return Ok(None);
    }
    if let Some(point) = if_feasible(real.lift(real.corner(), budget))? {
        return Ok(Some(point));
    }
    let mut dark = Eliminator::new(problem.duplicate(budget)?, None);
    let finished = if_feasible(dark.run(Shadow::Dark, budget))? == Some(true);
    if finished { if_feasible(dark.lift(dark.corner(), budget)) } else { Ok(None) }
}

/// Slices the problem along a thin direction, as in Lenstra's algorithm, and searches each slice.
fn branch(problem: &Problem, budget: &mut Budget) -> Result<Vec<Int>, Stop> {
    let mut relaxation = Simplex::new(problem, budget)?;
    if let Some(point) = if_feasible(round_inner_point(problem, budget))? {
        return Ok(point);
    }
    let Row { terms, range } = choose_direction(problem, &mut relaxation, budget)?;
    for value in trial_values(&range) {
        let slice = Row { terms: terms.clone(), range: Interval::exactly(value) };
        if let Some(point) = find_point_with(problem, slice, budget)? {
            return Ok(point);
        }
    }
    Err(Stop::Infeasible)
}

/// Rounds a rational point that lies so deep inside every row that rounding cannot leave it. The bounds need no
/// margin, being integers. This always succeeds on a non-empty relaxation in which no row or bound has a finite range:
/// some ray then moves away from all of them at once.
fn round_inner_point(problem: &Problem, budget: &mut Budget) -> Result<Vec<Int>, Stop> {
    let mut inner = problem.duplicate(budget)?;
    for row in &mut inner.rows {
        // Rounding moves the row by at most half this sum, and to an integer.
        let sum = row.terms.iter().fold(Int::ZERO, |sum, (_, coefficient)| sum + coefficient.abs());
        row.range.shrink(&sum.shr(1));
        row.range.require_nonempty()?;
    }
    Ok(Simplex::new(&inner, budget)?.rounded_point())
}

/// A direction with few integer values over the relaxation, and those values.
fn choose_direction(problem: &Problem, relaxation: &mut Simplex, budget: &mut Budget) -> Result<Row, Stop> {
    let axes = problem.bounds.iter().enumerate().map(|(variable, bounds)| Row::bound(variable, bounds.clone()));
    let mut finite = Vec::new();
    for mut row in axes.chain(problem.rows.iter().cloned()) {
        row.range = relaxation.range(&row.terms, budget)?;
        match row.range.width() {
            Some(width) if width <= NARROW_WIDTH => return Ok(row),
            Some(_) => finite.push(row),
            None => {}
        }
    }
    let terms = thin_direction(&finite, problem.bounds.len(), budget)?;
    finite.push(Row { range: relaxation.range(&terms, budget)?, terms });
    let thinnest = finite.into_iter().min_by_key(|row| row.range.width());
    Ok(thinnest.expect("a direction was just added"))
}

/// Every member of a finite range: first the one nearest 0, where small points lie, and then from the middle outwards,
/// because the middle slices are the largest.
fn trial_values(range: &Interval) -> impl Iterator<Item = Int> {
    let (lower, upper) = range.ends().expect("a combination of rows with finite ranges has a finite range");
    let middle = (lower + upper).shr(1);
    let first = range.nearest_zero();
    let offsets = std::iter::successors(Some(Int::ZERO), |last| Some(-last + i64::from(!last.is_positive())));
    let outwards = offsets.map(move |offset| offset + &middle).take_while(|value| range.contains(value));
    std::iter::once(first.clone()).chain(outwards.filter(move |value| value != first))
}
