//! Many queries about one system, each under a few rows of its own.
//!
//! A query is the usual search, of the system and its rows. Only the work that does not depend on the rows is kept, and
//! the latest point, which is where the next search starts.

use crate::budget::{Budget, Stop};
use crate::words::{self, Scratch};
use crate::{Linear, Outcome, System, cases};

/// A system that is ready for many queries. Answers and step counts depend only on the queries put to it so far.
///
/// ```
/// use depan_solver::{Budget, Int, Linear, Outcome, System};
///
/// let mut system = System::default();
/// system.require_bounds(0, Some(Int::ZERO), Some(Int::from(9)));
/// let subjects = [Linear::variable(0)];
/// let mut probe = system.probe(&subjects);
/// for least in 0..20 {
///     let mut row = Linear::variable(0);
///     row.add_constant(&Int::from(-least));
///     assert_eq!(probe.solve(&[row], &mut Budget::new(1_000)) == Outcome::Infeasible, least > 9);
/// }
/// ```
pub struct Probe<'s> {
    system: &'s System,
    subjects: &'s [Linear],
    /// The rows of the latest query.
    rows: System,
    tableau: Scratch,
    /// Whether the system fits the tableau, once a query has had the steps to find out.
    fits: Option<bool>,
}

impl System {
    /// Prepares for queries that add rows on the variables of `subjects`. Rows on others are allowed, and cost more.
    pub fn probe<'s>(&'s self, subjects: &'s [Linear]) -> Probe<'s> {
        Probe { system: self, subjects, rows: System::default(), tableau: Scratch::take(), fits: None }
    }
}

impl Probe<'_> {
    /// Like [`System::solve`], among the points at which none of `rows` is negative.
    pub fn solve(&mut self, rows: &[Linear], budget: &mut Budget) -> Outcome {
        self.rows.clear();
        for row in rows {
            self.rows.require_nonnegative(row);
        }
        self.search(budget).map_or_else(Outcome::without_point, Outcome::Feasible)
    }

    fn search(&mut self, budget: &mut Budget) -> Result<Vec<crate::Int>, Stop> {
        let dimension = self.subjects.iter().map(Linear::dimension).fold(self.system.dimension(), usize::max);
        if self.fits.is_none() {
            let prepared = self.tableau.prepare_for_rows(self.system, self.subjects, dimension, budget);
            self.fits = Some(words::decided(prepared)?.is_some());
        }
        let tableau = (self.fits == Some(true) && self.tableau.can_take(&self.rows)).then_some(&mut *self.tableau);
        cases::search_with(self.system, &self.rows, dimension, tableau, budget)
    }
}
