//! The test of two touches on one base.
//!
//! # Why "independent" is sound
//!
//! The pairs of instances are split by level: those that agree in the first `c` common loops and differ in the next.
//! For each level one integer system holds the facts that the SCEV core gives for both instances, and says that their
//! byte ranges overlap. Every real conflict is a solution of it, so a direction without a solution does not occur.
//! The system uses offsets only as far as [`Model::laps`] relates them to real distances, and subscripts only where
//! both shapes are the same and validated. Products are relaxed, never dropped, and a solver that runs out of steps
//! counts as having found a solution.

mod directions;
mod levels;
mod overlap;
mod products;
mod shortcuts;
#[cfg(test)]
mod tests;
mod witness;

use depan_scev::{Address, Context, NearBase, Poly, Scev};

use directions::STEPS_PER_PAIR;
use levels::LevelSystem;
pub(crate) use overlap::Overlap;
use shortcuts::Answer;

use crate::layout::Common;
use crate::relations::Contact;
use crate::sites::Footprint;
use crate::{Reason, Vector};

/// An address as coordinates: two of one shape overlap only if their rows are equal and their bytes overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Coordinates {
    /// The sizes or strides that make it so. They must be the same for both instances.
    pub shape: Vec<Poly>,
    pub rows: Vec<Poly>,
    pub bytes: Poly,
}

impl Coordinates {
    pub fn of(subscripts: &depan_delin::Subscripts) -> Option<Coordinates> {
        let (column, rows) = subscripts.indices().split_last().filter(|split| !split.1.is_empty())?;
        let shape = subscripts.dimensions().iter().cloned().chain([subscripts.element().clone().into()]).collect();
        Some(Coordinates { shape, rows: rows.to_vec(), bytes: column * subscripts.element() })
    }
}

/// One touch as a test sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<'s> {
    pub address: &'s Address,
    pub context: &'s Context,
    /// The address's offset, or one that is equal to it under `context`.
    pub offset: &'s Poly,
    pub size: &'s Poly,
    pub coordinates: Option<&'s Coordinates>,
    /// See [`Footprint::free_loops`].
    pub free_loops: usize,
    /// The core's condition against laps, if a check makes it hold.
    pub near_base: Option<&'s NearBase>,
}

impl<'s> Side<'s> {
    pub fn of(footprint: &'s Footprint) -> Self {
        let address = &footprint.address;
        Side {
            address,
            context: address.context(),
            offset: address.offset(),
            size: &footprint.size,
            coordinates: footprint.coordinates.as_deref(),
            free_loops: footprint.free_loops,
            near_base: None,
        }
    }
}

/// Two touches on one base.
pub(crate) struct Pair<'p> {
    pub sides: [Side<'p>; 2],
    pub common: Common<'p>,
    pub contact: Contact,
    /// Whether the first can run before the second at the last level, and the second before the first.
    pub can_precede: [bool; 2],
    /// Whether they are one and the same touch, so that both orders have the same answer.
    pub is_self: bool,
    /// Off only in tests, which compare the answers.
    pub use_shortcuts: bool,
}

/// The vectors from the first touch to the second, and from the second to the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    pub vectors: [Vec<Vector>; 2],
    pub reasons: [Option<Reason>; 2],
    /// Whether the number of laps was open at some level.
    pub may_lap: bool,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.vectors.iter().all(Vec::is_empty)
    }

    fn add(&mut self, order: usize, vectors: impl IntoIterator<Item = Vector>, reason: Option<Reason>) {
        let before = self.vectors[order].len();
        self.vectors[order].extend(vectors);
        if self.vectors[order].len() > before {
            self.reasons[order] = self.reasons[order].or(reason);
        }
    }
}

impl Pair<'_> {
    /// The orders in which the instances of a level can run.
    fn orders(&self, level: usize) -> impl Iterator<Item = usize> {
        (0..2 - usize::from(self.is_self))
            .filter(move |&order| level < self.common.last_level() || self.can_precede[order])
    }

    pub fn test(&self, scev: &Scev<'_>) -> Found {
        let (mut found, mut steps_left) = (Found::default(), STEPS_PER_PAIR);
        let [first, second] = self.sides.each_ref().map(|side| side.context);
        // The system of an outer level, as long as it also serves for the inner ones.
        let mut reusable: Option<Box<LevelSystem>> = None;
        for level in (0..=self.common.last_level())
            .take_while(|&level| self.contact.has_level(level) && self.orders(level).next().is_some())
        {
            let same_iteration = self.common.same_iteration(level);
            let mut widest =
                |reason| self.orders(level).for_each(|order| found.add(order, [self.common.widest(level)], reason));
            let is_one_base =
                scev.is_same_at(self.sides[0].address.base(), [first.block(), second.block()], same_iteration);
            let answer = (is_one_base && self.use_shortcuts).then(|| self.shortcut(scev, level)).flatten();
            match answer {
                Some(Answer::Never) => break,
                _ if scev.guards_clash(first, second, same_iteration) => break,
                _ if !is_one_base => widest(Some(Reason::MayAlias)),
                Some(Answer::Always) => widest(None),
                None => {
                    let mut system =
                        reusable.take().unwrap_or_else(|| Box::new(LevelSystem::new(scev, self, level, &mut found)));
                    // Every level is asked, so that the details of an outer one cannot cost an inner loop its proof.
                    let steps = steps_left.max(STEPS_PER_PAIR / 16);
                    let Some(left) = system.refine(scev, self, level, steps, &mut found) else { break };
                    steps_left = left;
                    reusable = (self.use_shortcuts && system.serves_inner_levels).then_some(system);
                }
            }
        }
        if self.common.irreducible_at.is_some() {
            found.reasons = [Some(Reason::Irreducible); 2];
        }
        found
    }
}
