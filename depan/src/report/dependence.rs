//! The edges of the graph.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ids::{AccessId, CheckId};

/// Some instance of `source` may run before one of `sink` that touches a common byte.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The id of the access that runs first.
    pub source: AccessId,
    /// The id of the access that runs second.
    pub sink: AccessId,
    /// What the two do.
    pub kind: Kind,
    /// `None` if the vectors come from an exact model of the pair.
    pub reason: Option<Reason>,
    /// Their union covers every dependent pair of instances.
    pub vectors: Arc<[Vector]>,
}

impl Dependence {
    /// The field [`source`](Self::source).
    pub fn source_id(&self) -> AccessId {
        self.source
    }
}

/// What the two ends of a dependence do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
    /// Two reads: on request, or when they must stay in order.
    Input,
}

/// Why the vectors of a dependence may be too wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The two base pointers may point into one object.
    MayAlias,
    /// An address has a term that is not affine in the loop counters.
    NonAffine,
    /// An index may wrap.
    MayWrap,
    /// A subscript may leave its row.
    UnvalidatedShape,
    /// A call touches memory that is not known exactly.
    Call,
    /// A volatile or atomic access, a fence, or a call that may hold one, must stay in order.
    Ordering,
    /// A [limit](crate::Limit) was reached.
    Budget,
    /// The pair is in a cycle that is not a natural loop.
    Irreducible,
}

impl Reason {
    /// The reason for vectors that have either: the first, unless the second is a limit, which must not stay hidden.
    pub(crate) fn of_both(first: Option<Reason>, second: Option<Reason>) -> Option<Reason> {
        if second == Some(Reason::Budget) { second } else { first.or(second) }
    }
}

/// A direction vector over the common loops, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Vector {
    /// The direction in each loop. The first that is not `=` is `<`, except in an irreducible cycle.
    pub direction: SmallVec<[Direction; 4]>,
    /// In each loop, the sink's iteration less the source's, if that is one constant that fits 64 bits.
    pub distance: SmallVec<[Option<i64>; 4]>,
    /// A lower bound on the distance in the carrying loop.
    pub min_distance: Option<u64>,
    /// Ids of checks. If each holds at every entry to its loop, this vector does not occur.
    pub unless: SmallVec<[CheckId; 2]>,
}

impl Vector {
    /// The position of the first direction that is not `=`.
    pub fn carrying_level(&self) -> Option<usize> {
        self.direction.iter().position(|&direction| direction != Direction::Equal)
    }
}

/// The source's iteration number against the sink's, in one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// `<`
    Less,
    /// `=`
    Equal,
    /// `>`
    Greater,
    /// `*`
    Any,
}

/// Accesses of one nest of which nothing is known: any on the left may depend on any on the right, in both orders and
/// all directions, if one of them writes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownGroup {
    /// Ids of accesses, ascending.
    pub left: Vec<AccessId>,
    /// Ids of accesses, ascending.
    pub right: Vec<AccessId>,
    /// Why nothing is known.
    pub reason: Reason,
}

names! {
    Kind { Flow "flow", Anti "anti", Output "output", Input "input" }
    Reason {
        MayAlias "may-alias", NonAffine "non-affine", MayWrap "may-wrap", UnvalidatedShape "unvalidated-shape",
        Call "call", Ordering "ordering", Budget "budget", Irreducible "irreducible"
    }
    Direction { Less "<", Equal "=", Greater ">", Any "*" }
}
