//! Trades a point for a smaller one, by solving again inside boxes around the origin.

use std::ops::Range;

use crate::{Budget, Int, Outcome, System};

/// The half-widths of the boxes tried, in order.
const RADII: [i64; 4] = [4, 64, 1024, 1 << 31];

/// The radii up to this one are tried for all variables at once before any variable is confined alone.
const SMALL: i64 = 1024;

impl System {
    /// Like [`System::solve`], but spends more queries on making the point small, for a witness that will be shown or
    /// replayed. If some point has no coordinate beyond ±1024, so has this one; otherwise lower variables are the
    /// first to be made small. A budget that ends after a point was found gives the best one so far.
    pub fn solve_small(&self, budget: &mut Budget) -> Outcome {
        match self.solve(budget) {
            Outcome::Feasible(point) => Outcome::Feasible(shrink(self, point, budget)),
            other => other,
        }
    }
}

/// A point of `system` that is as small as `budget` can make `point`.
fn shrink(system: &System, point: Vec<Int>, budget: &mut Budget) -> Vec<Int> {
    let dimension = point.len();
    let mut shrinker = Shrinker { system: system.clone(), point, budget };
    if !RADII.iter().any(|&radius| radius <= SMALL && shrinker.confine(0..dimension, radius)) {
        let mut loose: Vec<usize> = (0..dimension).collect();
        for radius in RADII {
            loose.retain(|&variable| !shrinker.confine(variable..variable + 1, radius));
        }
    }
    shrinker.point
}

/// A system with the limits accepted so far, and a point of it.
struct Shrinker<'a> {
    system: System,
    point: Vec<Int>,
    budget: &'a mut Budget,
}

impl Shrinker<'_> {
    /// Keeps `variables` within `radius` of 0 from now on, if a point allows it.
    fn confine(&mut self, variables: Range<usize>, radius: i64) -> bool {
        let checkpoint = self.system.checkpoint();
        for variable in variables.clone() {
            self.system.require_bounds(variable, Some(Int::from(-radius)), Some(Int::from(radius)));
        }
        if self.point[variables].iter().any(|value| value.abs() > radius) {
            let Outcome::Feasible(point) = self.system.solve(self.budget) else {
                self.system.rollback(checkpoint);
                return false;
            };
            self.point = point;
        }
        true
    }
}
