//! Decides which variable of a tableau goes next.

use super::rows::Row;
use super::variables::{MAX_VARIABLES, Variables, lowest, members, only};
use super::{Halt, Tableau};
use crate::budget::Budget;
use crate::tally::{Limit, Sides, Tally};

/// A variable to project.
struct Choice {
    variable: usize,
    /// Whether its projection keeps exactly the images of the integer points.
    is_exact: bool,
}

impl Tableau {
    /// Eliminates variables other than `objective` until the corner satisfies every row: the point nearest the start
    /// that the bounds allow, with the objective at its lower bound. Only what is tied to a violated row is touched.
    pub(super) fn eliminate_until_satisfied(&mut self, objective: Variables, budget: &mut Budget) -> Result<(), Halt> {
        let row_limit = 2 * self.rows.len() + crate::eliminate::SPARE_ROWS;
        loop {
            self.fold_fixed_variables(budget)?;
            budget.charge(1 + self.rows.len() / 2)?;
            let (mut violated, mut in_equalities) = (0, 0);
            for row in &self.rows {
                violated |= if self.holds_at_corner(row, objective) { 0 } else { row.variables };
                in_equalities |= if row.range.is_single() { row.variables } else { 0 };
            }
            if violated == 0 {
                return Ok(());
            }
            if violated & in_equalities != 0 {
                self.eliminate_best_equality(violated, !objective, budget)?;
                continue;
            }
            match self.choose(violated & !objective, row_limit) {
                Some(Choice { variable, is_exact: true }) => self.project(variable, budget)?,
                // Exact steps elsewhere may still simplify the violated rows.
                _ if in_equalities != 0 => self.eliminate_best_equality(in_equalities, !objective, budget)?,
                _ => {
                    let Choice { variable, .. } = self.choose(!objective, row_limit).ok_or(Halt::Undecided)?;
                    self.project(variable, budget)?;
                }
            }
        }
    }

    /// Eliminates the variables outside `kept` for as long as that is exact and adds at most `spare_rows` rows.
    pub(super) fn eliminate_unkept(
        &mut self,
        kept: Variables,
        spare_rows: usize,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let row_limit = self.rows.len() + spare_rows;
        loop {
            self.fold_fixed_variables(budget)?;
            budget.charge(1 + self.rows.len() / 2)?;
            let is_solvable = |row: &Row| row.range.is_single() && row.variables & !row.steep & !kept != 0;
            if let Some(position) = self.rows.iter().position(is_solvable) {
                self.eliminate_equality(position, !kept, budget)?;
            } else if let Some(Choice { variable, is_exact: true }) = self.choose(!kept, row_limit) {
                self.project(variable, budget)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Eliminates an equality that has one of `wanted`, preferring a short one that needs a single substitution.
    fn eliminate_best_equality(
        &mut self,
        wanted: Variables,
        candidates: Variables,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let equalities =
            self.rows.iter().enumerate().filter(|(_, row)| row.range.is_single() && row.variables & wanted != 0);
        let best = equalities
            .min_by_key(|(_, row)| (row.variables & !row.steep & candidates == 0, row.variables.count_ones()));
        let (position, _) = best.ok_or(Halt::Undecided)?;
        self.eliminate_equality(position, candidates, budget)
    }

    /// A coordinate of the corner.
    #[inline(always)]
    pub(super) fn corner(&self, variable: usize, objective: Variables) -> i128 {
        let bounds = self.bounds[variable];
        if only(variable) == objective && bounds.has_lower() {
            bounds.lower
        } else {
            bounds.nearest(self.start[variable])
        }
    }

    /// An objective that can fall without limit has no place at the corner, so no row on it holds there.
    #[inline(always)]
    fn holds_at_corner(&self, row: &Row, objective: Variables) -> bool {
        let value = self.value_at(row, row.variables & (self.traits.off_origin | self.moved | objective), |at| {
            self.corner(at, objective)
        });
        value.is_ok_and(|value| row.range.contains(value))
            && members(row.variables & objective).all(|objective| self.bounds[objective].has_lower())
    }

    /// The one of `candidates` whose projection loses least and then makes the fewest rows.
    fn choose(&mut self, candidates: Variables, row_limit: usize) -> Option<Choice> {
        // The variables in at least one, two and three rows.
        let (mut in_one, mut in_two, mut in_three) = (0, 0, 0);
        let (mut below, mut above, mut steep) = (0, 0, 0);
        for row in &self.rows {
            in_three |= in_two & row.variables;
            in_two |= in_one & row.variables;
            in_one |= row.variables;
            let limited = row.limited();
            below |= limited.lower;
            above |= limited.upper;
            steep |= row.steep;
        }
        let candidates = candidates & in_one;
        // A variable that is limited on one side only, or by a single unit term, goes exactly and adds no rows.
        let harmless = candidates & ((below ^ above) | (!in_two & !steep));
        if harmless != 0 {
            return Some(Choice { variable: lowest(harmless), is_exact: true });
        }
        let promising = [candidates & !in_three & !steep, candidates & !steep, candidates];
        promising.into_iter().filter(|&set| set != 0).find_map(|set| self.best_of(set, row_limit))
    }

    fn best_of(&mut self, candidates: Variables, row_limit: usize) -> Option<Choice> {
        let mut tallies = std::mem::take(&mut self.tallies);
        tallies.resize(MAX_VARIABLES, Tally::default());
        for variable in members(candidates) {
            tallies[variable] = Tally::default();
            let bounds = self.bounds[variable];
            tallies[variable].count_bounds(Sides { lower: bounds.has_lower(), upper: bounds.has_upper() });
        }
        for row in self.rows.iter().filter(|row| row.variables & candidates != 0) {
            let limited = row.limited();
            for variable in members(row.variables & candidates) {
                let is_steep = row.steep & only(variable) != 0;
                let is_narrow = is_steep && !row.range.has_room_for(self.size(row, variable));
                let sides =
                    Sides { lower: limited.lower & only(variable) != 0, upper: limited.upper & only(variable) != 0 };
                tallies[variable].count_row(Limit { sides, is_steep, is_narrow });
            }
        }
        let room = row_limit as i64 - self.rows.len() as i64;
        let fitting = members(candidates).filter(|&variable| tallies[variable].growth() <= room);
        let best = fitting.min_by_key(|&variable| tallies[variable].rank());
        let best = best.map(|variable| Choice { variable, is_exact: tallies[variable].is_exact() });
        self.tallies = tallies;
        best
    }
}
