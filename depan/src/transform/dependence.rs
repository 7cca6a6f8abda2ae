//! An order between the instances of two statements, which each schedule has to keep.

use std::collections::BTreeSet;

use depan_ir::{LoopId, ValueId};
use smallvec::SmallVec;

use crate::report::{CheckId, Direction, Kind, Reason, StatementId};

/// Some instances of `source` have to run before some of `sink`, in one entry to the nest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dependence {
    /// The statement that runs first.
    pub source: StatementId,
    /// The statement that runs second.
    pub sink: StatementId,
    /// What the two do.
    pub kind: Kind,
    /// What they share.
    pub cause: Cause,
    /// One for each loop of the nest that was around both, outermost first.
    pub levels: SmallVec<[Level; 4]>,
    /// The [checks](super::Nest::checks) under which it does not occur. It is empty if there are none.
    pub unless: Vec<CheckId>,
}

/// What the ends of a dependence share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Bytes of memory.
    Memory {
        /// The instruction that runs first, and the one that runs second.
        instructions: [ValueId; 2],
        /// Why the dependence may not be real.
        reason: Option<Reason>,
    },
    /// A variable, with the value that it [holds](super::Variable::holds).
    Variable(Option<ValueId>),
}

/// How the indices of the two instances are related in one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Level {
    /// The loop.
    pub id: LoopId,
    /// The source's index against the sink's.
    pub direction: Direction,
    /// The sink's index less the source's, if that is a constant.
    pub distance: Option<i64>,
    /// For the direction `<`, a lower bound on that difference.
    pub least_distance: u64,
}

impl Level {
    pub(super) fn new(id: LoopId, direction: Direction) -> Self {
        Self { id, direction, distance: (direction == Direction::Equal).then_some(0), least_distance: 1 }
    }
}

impl Dependence {
    /// What it says of a loop. Of one that was not around both ends it says nothing.
    pub fn level(&self, id: LoopId) -> Level {
        self.levels.iter().copied().find(|level| level.id == id).unwrap_or(Level::new(id, Direction::Any))
    }

    /// Whether its ends may be in different iterations of a loop.
    pub fn crosses(&self, id: LoopId) -> bool {
        self.level(id).direction != Direction::Equal
    }

    /// Whether its ends share bytes of memory, and not a variable.
    pub fn is_through_memory(&self) -> bool {
        matches!(self.cause, Cause::Memory { .. })
    }

    /// Whether it comes from an exact model of its ends.
    pub fn is_exact(&self) -> bool {
        !matches!(self.cause, Cause::Memory { reason: Some(_), .. })
    }

    /// Whether no check can rule it out.
    pub(super) fn is_firm(&self) -> bool {
        self.unless.is_empty()
    }

    pub(super) fn is_ruled_out_by(&self, passed: &BTreeSet<CheckId>) -> bool {
        !self.is_firm() && self.unless.iter().all(|check| passed.contains(check))
    }
}

/// The kind of a dependence, by whether its source and its sink write. Two reads have none.
pub(super) fn kind_of(source_writes: bool, sink_writes: bool) -> Option<Kind> {
    match (source_writes, sink_writes) {
        (true, true) => Some(Kind::Output),
        (true, false) => Some(Kind::Flow),
        (false, true) => Some(Kind::Anti),
        (false, false) => None,
    }
}
