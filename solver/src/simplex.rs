//! The rational relaxation of a problem, solved exactly by the simplex method with bounded variables.
//!
//! The *unknowns* are the problem's variables followed by the values of its rows, and each has an interval. One
//! unknown per column holds an integer within its interval; each of the others is a row of the tableau over a common
//! denominator. With `s = x + 2y`, exchanging `s` and `y` gives columns `(x, s)` and the row `2·y = -x + s`.
//!
//! Pivots are fraction-free, so every entry is a minor of the original matrix. Ties go to the lowest unknown (Bland's
//! rule), which rules out cycling.

use rug::ops::NegAssign;
use rug::{Assign, Integer};

use crate::Int;
use crate::budget::{Budget, Stop};
use crate::interval::Interval;
use crate::linear::Term;
use crate::problem::Problem;

/// `denominator·unknown = Σ entries[j]·columns[j]`.
struct BasicRow {
    unknown: usize,
    entries: Vec<Integer>,
}

struct Column {
    unknown: usize,
    value: Integer,
}

/// An unknown that meets an end of its interval as a column moves.
struct Obstacle<'s> {
    unknown: usize,
    /// Its row; `None` if it is the moving column itself.
    row: Option<usize>,
    /// Whether the end that it meets is the upper one.
    at_upper: bool,
    /// The column can move `|gap / rate|` before the obstacle stops it.
    gap: Integer,
    rate: &'s Integer,
}

/// A tableau whose current point satisfies every constraint.
pub(crate) struct Simplex {
    /// For each unknown, the end that it meets going down and the one going up.
    ends: Vec<[Option<Integer>; 2]>,
    rows: Vec<BasicRow>,
    columns: Vec<Column>,
    /// Always positive.
    denominator: Integer,
}

impl Simplex {
    /// Finds a rational point, starting from the one nearest the origin that respects the bounds.
    pub fn new(problem: &Problem, budget: &mut Budget) -> Result<Simplex, Stop> {
        let dimension = problem.bounds.len();
        budget.charge((problem.rows.len() + 4).saturating_mul(2 * dimension))?;
        let intervals = problem.bounds.iter().chain(problem.rows.iter().map(|row| &row.range));
        let ends = intervals.map(|range| [&range.lower, &range.upper].map(|end| end.as_ref().map(Int::to_integer)));
        let start = problem.bounds.iter().map(|bounds| bounds.nearest_zero().to_integer());
        let columns = start.enumerate().map(|(unknown, value)| Column { unknown, value }).collect();
        let mut simplex = Simplex { ends: ends.collect(), rows: Vec::new(), columns, denominator: Integer::from(1) };
        for (position, row) in problem.rows.iter().enumerate() {
            let entries = simplex.express(&row.terms);
            simplex.rows.push(BasicRow { unknown: dimension + position, entries });
        }
        while let Some((row, rising)) = simplex.violated_row() {
            // With no column free to help, the row and the ends that hold its columns contradict each other.
            let (column, _) = simplex.helpful_column(row, rising).ok_or(Stop::Infeasible)?;
            simplex.pivot(row, column, !rising, budget)?;
        }
        Ok(simplex)
    }

    /// The current point with each coordinate rounded to a nearest integer.
    pub fn rounded_point(&self) -> Vec<Int> {
        let mut point = vec![Int::ZERO; self.ends.len()];
        for column in &self.columns {
            point[column.unknown] = Int::from(column.value.clone());
        }
        for row in &self.rows {
            point[row.unknown] = Int::from(self.numerator(row).div_rem_round(self.denominator.clone()).0);
        }
        point.truncate(self.columns.len());
        point
    }

    /// The integers between the least and the greatest rational value of `terms`. Fails if there are none.
    pub fn range(&mut self, terms: &[Term], budget: &mut Budget) -> Result<Interval, Stop> {
        // The objective is a row without ends, so no pivot picks it.
        let objective = self.rows.len();
        self.rows.push(BasicRow { unknown: self.ends.len(), entries: self.express(terms) });
        self.ends.push([None, None]);
        let lower = self.extreme(objective, false, budget);
        let upper = self.extreme(objective, true, budget);
        self.rows.pop();
        self.ends.pop();
        let range = Interval { lower: lower?, upper: upper? };
        range.require_nonempty().map(|()| range)
    }

    /// Moves the row `objective` as far up or down as it goes, and rounds its value inwards.
    fn extreme(&mut self, objective: usize, rising: bool, budget: &mut Budget) -> Result<Option<Int>, Stop> {
        budget.charge_wide(4 + 2 * self.columns.len(), self.denominator.significant_bits())?;
        while let Some((column, upwards)) = self.helpful_column(objective, rising) {
            self.charge_sweep(1, column, budget)?;
            let Some(Obstacle { row, at_upper, .. }) = self.first_obstacle(column, upwards) else { return Ok(None) };
            match row {
                Some(row) => self.pivot(row, column, at_upper, budget)?,
                None => self.rest_at_end(column, at_upper),
            }
        }
        let value = Int::from(self.numerator(&self.rows[objective]));
        let denominator = Int::from(self.denominator.clone());
        Ok(Some(if rising { value.div_floor(&denominator) } else { value.div_ceil(&denominator) }))
    }

    /// The entries of a row for `terms`.
    fn express(&self, terms: &[Term]) -> Vec<Integer> {
        let mut entries = vec![Integer::new(); self.columns.len()];
        for (variable, coefficient) in terms {
            let coefficient = coefficient.to_integer();
            if let Some(column) = self.columns.iter().position(|column| column.unknown == *variable) {
                entries[column] += &coefficient * &self.denominator;
            } else if let Some(row) = self.rows.iter().find(|row| row.unknown == *variable) {
                for (sum, entry) in entries.iter_mut().zip(&row.entries) {
                    *sum += &coefficient * entry;
                }
            }
        }
        entries
    }

    /// The value of `row`, times the denominator.
    fn numerator(&self, row: &BasicRow) -> Integer {
        Integer::dot(row.entries.iter().zip(self.columns.iter().map(|column| &column.value))).into()
    }

    /// The lowest unknown outside its interval, and whether it must rise.
    fn violated_row(&self) -> Option<(usize, bool)> {
        let violations = self.rows.iter().enumerate().filter_map(|(position, row)| {
            let value = self.numerator(row);
            match self.ends[row.unknown].each_ref().map(|end| end.clone().map(|end| end * &self.denominator)) {
                [Some(lower), _] if value < lower => Some((position, true)),
                [_, Some(upper)] if value > upper => Some((position, false)),
                _ => None,
            }
        });
        violations.min_by_key(|&(position, _)| self.rows[position].unknown)
    }

    /// The lowest column that is free to move `row` the way it should go, and whether the column moves up.
    fn helpful_column(&self, row: usize, rising: bool) -> Option<(usize, bool)> {
        let entries = self.rows[row].entries.iter().enumerate().filter(|(_, entry)| !entry.is_zero());
        entries
            .map(|(position, entry)| (position, entry.is_positive() == rising))
            .filter(|&(position, upwards)| {
                let column = &self.columns[position];
                self.ends[column.unknown][usize::from(upwards)].as_ref() != Some(&column.value)
            })
            .min_by_key(|&(position, _)| self.columns[position].unknown)
    }

    /// The unknown that first meets an end as `column` moves.
    fn first_obstacle(&self, column: usize, upwards: bool) -> Option<Obstacle<'_>> {
        let Column { unknown, value } = &self.columns[column];
        let column_end = self.ends[*unknown][usize::from(upwards)].as_ref();
        let itself = column_end.map(|end| Obstacle {
            unknown: *unknown,
            row: None,
            at_upper: upwards,
            gap: Integer::from(end - value),
            rate: Integer::ONE,
        });
        let rows = self.rows.iter().enumerate().filter_map(|(position, row)| {
            let rate = Some(&row.entries[column]).filter(|rate| !rate.is_zero())?;
            let at_upper = rate.is_positive() == upwards;
            let end = self.ends[row.unknown][usize::from(at_upper)].as_ref()?;
            let gap = self.numerator(row) - end * &self.denominator;
            Some(Obstacle { unknown: row.unknown, row: Some(position), at_upper, gap, rate })
        });
        let (mut left, mut right) = (Integer::new(), Integer::new());
        itself.into_iter().chain(rows).min_by(|a, b| {
            left.assign(&a.gap * b.rate);
            right.assign(&b.gap * a.rate);
            left.cmp_abs(&right).then(a.unknown.cmp(&b.unknown))
        })
    }

    /// Exchanges the unknowns of `row` and `column`, and leaves the new column at one of its ends.
    fn pivot(&mut self, row: usize, column: usize, at_upper: bool, budget: &mut Budget) -> Result<(), Stop> {
        self.charge_sweep(2, column, budget)?;
        // Solve the row for the column's unknown, over a positive denominator.
        let mut solved = std::mem::take(&mut self.rows[row].entries);
        let mut denominator = std::mem::replace(&mut solved[column], -self.denominator.clone());
        if denominator.is_positive() {
            for entry in &mut solved {
                entry.neg_assign();
            }
        } else {
            denominator.neg_assign();
        }
        let mut factor = Integer::new();
        for other in self.rows.iter_mut().filter(|other| !other.entries.is_empty()) {
            std::mem::swap(&mut factor, &mut other.entries[column]);
            other.entries[column].assign(0);
            for (entry, replacement) in other.entries.iter_mut().zip(&solved) {
                *entry *= &denominator;
                *entry += &factor * replacement;
                entry.div_exact_mut(&self.denominator);
            }
        }
        self.rows[row].entries = solved;
        self.denominator = denominator;
        std::mem::swap(&mut self.rows[row].unknown, &mut self.columns[column].unknown);
        self.rest_at_end(column, at_upper);
        Ok(())
    }

    fn rest_at_end(&mut self, column: usize, at_upper: bool) {
        let Column { unknown, value } = &mut self.columns[column];
        value.assign(self.ends[*unknown][usize::from(at_upper)].as_ref().expect("only an end stops an unknown"));
    }

    /// Pays for `passes` over the tableau, judging the size of its numbers by one column.
    fn charge_sweep(&self, passes: usize, column: usize, budget: &mut Budget) -> Result<(), Stop> {
        let sample = self.rows.iter().map(|row| &row.entries[column]).chain([&self.columns[column].value]);
        let bits = sample.fold(self.denominator.significant_bits(), |bits, entry| bits.max(entry.significant_bits()));
        budget.charge_wide(passes * self.rows.len() * (self.columns.len() + 3), bits)
    }
}
