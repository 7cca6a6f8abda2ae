//! A dependence as one loop sees it.

use smallvec::SmallVec;

use super::dependence::{Direction, Kind, Reason, Vector};
use super::ids::{AccessId, CheckId};

/// The instances of one [`Vector`] that lie within one entry to a loop.
///
/// The loop's verdict, its plans and the legality of its transformations are all read from these links.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryLink {
    /// The id of the access that runs first.
    pub source: AccessId,
    /// The id of the access that runs second.
    pub sink: AccessId,
    /// What the two accesses do.
    pub kind: Kind,
    /// `None` if the link comes from an exact model of the pair.
    pub reason: Option<Reason>,
    /// How many iterations of the loop may lie between the source and the sink.
    pub distances: Distances,
    /// The distance, if it is one constant.
    pub constant_distance: Option<i64>,
    /// Whether the sink may be in an earlier iteration than the source of the next inner loop that holds both.
    pub may_go_back_inside: bool,
    /// The ids of the checks under which the link does not occur. It is empty if there are none.
    pub unless: SmallVec<[CheckId; 2]>,
    /// Whether there are such checks, and each is made before the loop is entered. Others are made inside it.
    pub is_removable_on_entry: bool,
}

impl MemoryLink {
    /// Whether the source and the sink may be in different iterations.
    pub fn is_carried(&self) -> bool {
        self.distances.carried.is_some()
    }
}

/// How many iterations after its source a sink may run. The default stands for a dependence that never occurs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Distances {
    /// Whether the distance may be zero.
    pub same_iteration: bool,
    /// The least distance that is not zero.
    pub carried: Option<u64>,
}

impl Distances {
    pub(crate) const SAME_ITERATION: Distances = Distances { same_iteration: true, carried: None };

    /// The distances of a vector in the loop at `level`. `None` if a loop further out carries the vector.
    pub(crate) fn of(vector: &Vector, level: usize) -> Option<Distances> {
        let may_be_equal = |direction: &Direction| matches!(direction, Direction::Equal | Direction::Any);
        if !vector.direction[..level].iter().all(may_be_equal) {
            return None;
        }
        Some(match vector.direction[level] {
            Direction::Equal => Self::SAME_ITERATION,
            Direction::Any => Distances { same_iteration: true, carried: Some(1) },
            Direction::Less | Direction::Greater => {
                // A vector's least distance is that in its first loop with unequal iterations.
                let least = if vector.carrying_level() == Some(level) { vector.min_distance } else { None };
                Distances { same_iteration: false, carried: Some(least.unwrap_or(1)) }
            }
        })
    }

    /// The least distance, zero included. `None` if the dependence never occurs.
    pub fn least(self) -> Option<u64> {
        if self.same_iteration { Some(0) } else { self.carried }
    }

    /// Also allows the distances of another link.
    pub(crate) fn include(&mut self, other: Distances) {
        self.same_iteration |= other.same_iteration;
        self.carried = self.carried.into_iter().chain(other.carried).min();
    }
}
