//! The test of two locations on one base.
//!
//! # Why "independent" is sound
//!
//! The pairs of instances are split by level: those that agree in the first `c` common loops and differ in the next.
//! For each level one integer system holds the facts that the SCEV core gives for both instances, and says that their
//! byte ranges overlap. Every real conflict is a solution of it, so a direction without a solution does not occur.
//! The system uses offsets only as far as a [`WrapCount`](depan_scev::symbolic::WrapCount) relates them to real distances, and subscripts only where
//! both shapes are the same and validated. Products are relaxed, never dropped, and a solver that runs out of steps
//! counts as having found a solution.

mod accounts;
mod comparison;
mod directions;
mod facts;
mod levels;
mod neighbours;
mod overlap;
mod products;
mod shortcuts;
mod tester;
#[cfg(test)]
mod tests;
mod witness;

use depan_scev::symbolic::Model;
use depan_scev::{Address, Context, Poly};

pub(crate) use overlap::Overlap;
pub(crate) use tester::Tester;

use crate::layout::Common;
use crate::limits::Reached;
use crate::relations::AliasResult;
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

/// One location as a test sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<'s> {
    pub address: &'s Address,
    pub context: &'s Context,
    /// That of the address, as `context` is.
    pub offset: &'s Poly,
    pub size: &'s Poly,
    pub coordinates: Option<&'s Coordinates>,
    /// See [`Footprint::free_loops`].
    pub free_loops: usize,
    /// See [`Footprint::is_plain`].
    pub is_plain: bool,
    /// The limits that have cost its address something.
    pub reached: Reached,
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
            is_plain: footprint.is_plain,
            reached: footprint.reached,
        }
    }
}

/// Two locations on one base.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'p> {
    pub sides: [Side<'p>; 2],
    pub common: Common<'p>,
    pub alias: AliasResult,
    /// Whether the first can run before the second at the last level, and the second before the first.
    pub can_precede: [bool; 2],
    /// Whether they are one and the same location, so that both orders have the same answer.
    pub is_self: bool,
}

/// The vectors from the first location to the second, and from the second to the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    pub vectors: [Vec<Vector>; 2],
    pub reasons: [Option<Reason>; 2],
    /// Whether the wrap count was open at some level.
    pub may_wrap: bool,
    pub reached: Reached,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.vectors.iter().all(Vec::is_empty)
    }

    fn add(&mut self, order: usize, vectors: impl IntoIterator<Item = Vector>, reason: Option<Reason>) {
        let before = self.vectors[order].len();
        self.vectors[order].extend(vectors);
        if self.vectors[order].len() > before {
            self.reasons[order] = Reason::of_both(self.reasons[order], reason);
        }
    }
}

impl Pair<'_> {
    /// The coordinates of both, if they are of one shape that is the same for both instances.
    fn shared_shape(&self, model: &Model<'_>) -> Option<(&Coordinates, &Coordinates)> {
        let (x, y) = self.sides[0].coordinates.zip(self.sides[1].coordinates)?;
        (x.shape == y.shape && x.shape.iter().flat_map(Poly::symbols).all(|symbol| model.is_shared(symbol)))
            .then_some((x, y))
    }

    /// Whether the first location can be the source at a level, and the second.
    fn orders(&self, level: usize) -> [bool; 2] {
        let [first, second] = self.can_precede.map(|can_precede| can_precede || level < self.common.last_level());
        [first, second && !self.is_self]
    }
}
