//! Systems of constraints, and how they are stored.

use std::borrow::Borrow;
use std::ops::Range;

use crate::interval::Interval;
use crate::linear::{Term, dot};
use crate::{Int, Linear};

/// Constraints on integer variables, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct System {
    /// The terms of all constraints, back to back.
    terms: Vec<Term>,
    required: Vec<Stored>,
    /// The constraints of all alternatives.
    optional: Vec<Stored>,
    /// Positions in `optional`.
    alternatives: Vec<Range<usize>>,
    /// Positions in `alternatives`.
    disjunctions: Vec<Range<usize>>,
    /// One more than the largest variable.
    dimension: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Stored {
    terms: Range<usize>,
    range: Interval,
}

/// The demand that the sum of `terms` lies in `range`.
#[derive(Clone, Copy)]
pub(crate) struct Constraint<'s> {
    pub terms: &'s [Term],
    pub range: &'s Interval,
}

impl Constraint<'_> {
    pub fn holds_at(self, point: &[Int]) -> bool {
        self.range.contains(&dot(self.terms, point))
    }
}

/// A state of a [`System`] to return to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    terms: usize,
    required: usize,
    optional: usize,
    alternatives: usize,
    disjunctions: usize,
    dimension: usize,
}

impl System {
    /// Requires `linear >= 0`.
    pub fn require_nonnegative(&mut self, linear: impl Borrow<Linear>) {
        let stored = self.store_nonnegative(linear.borrow());
        self.required.push(stored);
    }

    /// Requires `linear = 0`.
    pub fn require_zero(&mut self, linear: impl Borrow<Linear>) {
        let Linear { terms, constant } = linear.borrow();
        self.require(terms, Interval::exactly(-constant));
    }

    /// Requires `lower <= variable <= upper`, where `None` is no bound.
    pub fn require_bounds(&mut self, variable: usize, lower: Option<Int>, upper: Option<Int>) {
        if lower.is_some() || upper.is_some() {
            self.require(&[(variable, Int::ONE)], Interval { lower, upper });
        }
    }

    /// Requires that, in at least one of the `alternatives`, every expression is `>= 0`. An empty alternative always
    /// holds, and an empty list of them never does.
    ///
    /// The search splits into cases only when a point that it found without this constraint violates it.
    pub fn require_any(&mut self, alternatives: impl IntoIterator<Item: IntoIterator<Item: Borrow<Linear>>>) {
        self.require_one_of(alternatives, |system, linear| system.store_nonnegative(linear.borrow()));
    }

    pub(crate) fn require(&mut self, terms: &[Term], range: Interval) {
        let stored = self.store(terms, range);
        self.required.push(stored);
    }

    /// Requires the disjunctions of `other`, with the variables of each constraint renamed by `rename`.
    pub(crate) fn require_renamed_disjunctions(&mut self, other: &System, mut rename: impl FnMut(usize) -> usize) {
        for disjunction in 0..other.disjunction_count() {
            let alternatives = other.alternatives_of(disjunction).map(|alternative| other.alternative(alternative));
            self.require_one_of(alternatives, |system, Constraint { terms, range }| {
                let stored = system.store(terms, range.clone());
                let renamed = &mut system.terms[stored.terms.clone()];
                for (variable, _) in renamed.iter_mut() {
                    *variable = rename(*variable);
                }
                renamed.sort_unstable_by_key(|&(variable, _)| variable);
                stored
            });
        }
        self.dimension = self.terms.iter().map(|(variable, _)| variable + 1).max().unwrap_or(0);
    }

    fn require_one_of<T>(
        &mut self,
        alternatives: impl IntoIterator<Item: IntoIterator<Item = T>>,
        mut store: impl FnMut(&mut System, T) -> Stored,
    ) {
        let first_alternative = self.alternatives.len();
        if first_alternative == 0 {
            self.optional.reserve(16);
            self.alternatives.reserve(8);
        }
        for alternative in alternatives {
            let first = self.optional.len();
            for constraint in alternative {
                let stored = store(self, constraint);
                self.optional.push(stored);
            }
            self.alternatives.push(first..self.optional.len());
        }
        self.disjunctions.push(first_alternative..self.alternatives.len());
    }

    fn store_nonnegative(&mut self, linear: &Linear) -> Stored {
        self.store(&linear.terms, Interval { lower: Some(-&linear.constant), upper: None })
    }

    #[inline]
    fn store(&mut self, terms: &[Term], range: Interval) -> Stored {
        let first = self.terms.len();
        if self.terms.capacity() == 0 {
            self.make_room();
        }
        self.terms.extend_from_slice(terms);
        self.dimension = self.dimension.max(terms.last().map_or(0, |(variable, _)| variable.saturating_add(1)));
        Stored { terms: first..self.terms.len(), range }
    }

    /// Room for a typical system at once, and none for one that stays empty.
    #[cold]
    fn make_room(&mut self) {
        self.terms.reserve(64);
        self.required.reserve(16);
    }

    /// Marks the constraints required so far.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            terms: self.terms.len(),
            required: self.required.len(),
            optional: self.optional.len(),
            alternatives: self.alternatives.len(),
            disjunctions: self.disjunctions.len(),
            dimension: self.dimension,
        }
    }

    /// Drops the constraints required since `checkpoint`. Checkpoints taken after that one lose their meaning: with
    /// one of those, or one of another system, later queries may panic.
    pub fn rollback(&mut self, checkpoint: Checkpoint) {
        let Checkpoint { terms, required, optional, alternatives, disjunctions, dimension } = checkpoint;
        self.terms.truncate(terms);
        self.required.truncate(required);
        self.optional.truncate(optional);
        self.alternatives.truncate(alternatives);
        self.disjunctions.truncate(disjunctions);
        self.dimension = dimension;
    }

    pub(crate) fn clear(&mut self) {
        self.rollback(Checkpoint {
            terms: 0,
            required: 0,
            optional: 0,
            alternatives: 0,
            disjunctions: 0,
            dimension: 0,
        });
    }

    /// The lower and upper bound of a variable, each `None` if open, unless a disjunction or a constraint on several
    /// variables mentions it. In a system that has a point, it takes every value between them whatever the others are.
    pub fn plain_bounds(&self, variable: usize) -> Option<(Option<Int>, Option<Int>)> {
        let mentions = |constraint: &Constraint<'_>| constraint.terms.iter().any(|&(other, _)| other == variable);
        if self.optional().any(|constraint| mentions(&constraint)) {
            return None;
        }
        let mut bounds = Interval::default();
        for Constraint { terms, range } in self.required().filter(mentions) {
            let [(_, coefficient)] = terms else { return None };
            bounds.restrict(range.divided(coefficient));
        }
        Some((bounds.lower, bounds.upper))
    }

    pub(crate) fn dimension(&self) -> usize {
        self.dimension
    }

    /// How many terms the constraints have in all, as a measure of the system's size.
    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    #[inline]
    fn view<'s>(&'s self, stored: &'s [Stored]) -> impl ExactSizeIterator<Item = Constraint<'s>> + Clone {
        stored.iter().map(|stored| Constraint { terms: &self.terms[stored.terms.clone()], range: &stored.range })
    }

    /// The constraints outside all disjunctions.
    pub(crate) fn required(&self) -> impl ExactSizeIterator<Item = Constraint<'_>> + Clone {
        self.view(&self.required)
    }

    /// The constraints inside disjunctions.
    pub(crate) fn optional(&self) -> impl ExactSizeIterator<Item = Constraint<'_>> + Clone {
        self.view(&self.optional)
    }

    pub(crate) fn disjunction_count(&self) -> usize {
        self.disjunctions.len()
    }

    /// The numbers of the alternatives of a disjunction.
    pub(crate) fn alternatives_of(&self, disjunction: usize) -> Range<usize> {
        self.disjunctions[disjunction].clone()
    }

    pub(crate) fn alternative(&self, number: usize) -> impl ExactSizeIterator<Item = Constraint<'_>> + Clone {
        self.view(&self.optional[self.alternatives[number].clone()])
    }

    pub(crate) fn disjunction_holds_at(&self, disjunction: usize, point: &[Int]) -> bool {
        self.alternatives_of(disjunction).any(|number| self.alternative(number).all(|row| row.holds_at(point)))
    }
}
