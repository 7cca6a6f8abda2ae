//! A loop, and what its dependences allow.

use depan_ir::{BlockId, LoopId, ValueId};

use super::dependence::Dependence;
use super::ids::{AccessId, CheckId};
use super::plan::{Plans, Promise, UnrollAndJam};
use super::recurrence::Recurrence;

/// A natural loop and what its dependences allow. Its [`LoopId`] is the same in the analysis and in the control flow.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Loop {
    /// Its header.
    pub header: BlockId,
    /// The id of the loop around it.
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The exact count once the loop is entered; a constant is unsigned decimal digits.
    pub backedge_taken_count: Option<String>,
    /// How many consecutive iterations memory allows in lockstep with no check; `None` for any number. It holds for
    /// every order of the loop's blocks that follows their edges.
    pub max_safe_width: Option<u64>,
    /// The same, when the checks in `checks` pass.
    pub width_under_checks: Option<u64>,
    /// Ids of the checks that remove a vector carried by this loop.
    pub checks: Vec<CheckId>,
    /// Whether it carries nothing through memory, and nothing through phis but inductions and reductions that may be
    /// regrouped; its trip count is known on entry; and its calls return. It may still have a call or a counted exit
    /// among its `obstacles`.
    pub parallel: bool,
    /// The same, when the checks in `checks` pass.
    pub parallel_under_checks: bool,
    /// Whether memory allows a width above 1 and nothing is in `obstacles`.
    pub vectorizable: bool,
    /// The same, when the checks in `checks` pass.
    pub vectorizable_under_checks: bool,
    /// The first few carried dependences, the most limiting first.
    pub blockers: Vec<Blocker>,
    /// Whether there are more than those.
    pub has_more_blockers: bool,
    /// What else stands in the way, each with the first instruction to blame.
    pub obstacles: Vec<(Obstacle, Option<ValueId>)>,
    /// Its header phis.
    pub recurrences: Vec<Recurrence>,
    /// The strongly connected components of its statement graph in topological order: the loop can be distributed
    /// into one loop for each, in this order.
    pub components: Vec<Component>,
    /// Whether it may be interchanged with its parent, if it is the parent's only loop.
    pub interchange: Option<Legality>,
    /// Whether it may be fused with the sibling loop that runs next, if there is one.
    pub fusion: Option<Legality>,
    /// How far it may be unrolled and jammed, if it has exactly one loop inside it.
    pub unroll_and_jam: Option<UnrollAndJam>,
    /// How it can run in lockstep and in parallel, by means that the fields above never assume.
    pub plans: Plans,
    /// What the programmer has promised of it.
    pub promise: Option<Promise>,
}

/// Something other than a memory dependence that stands in a vectorizer's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Obstacle {
    /// A call that has side effects or may not return.
    Call,
    /// An exit besides the one that counts iterations.
    EarlyExit,
    /// The number of iterations is not known on entry.
    UnknownTripCount,
    /// A header phi that is no induction or reduction carries a value from one iteration to the next.
    Recurrence,
    /// A floating-point reduction or induction whose operations may not be reordered.
    Reassociation,
    /// A cycle that is not a natural loop.
    Irreducible,
    /// A loop without a bound, this one or one inside it, that may wait for another thread or a device.
    Wait,
}

/// A dependence that a loop carries and that limits its verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blocker {
    /// The dependence, with only the vectors that this loop carries.
    pub dependence: Dependence,
    /// The width that it allows; `None` if it rules out parallel execution only.
    pub width: Option<u64>,
    /// Its distance in iterations, such as `n - 1`, if that is no constant but is known on entry.
    pub symbolic_distance: Option<String>,
}

/// A set of a loop's accesses that depend on each other in a cycle, or a single one that is in none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Component {
    /// Ids of accesses, ascending.
    pub accesses: Vec<AccessId>,
    /// Whether the loop carries a dependence within it, through memory or a phi.
    pub cyclic: bool,
}

/// Whether a transformation keeps every dependence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Legality {
    /// The id of the other loop.
    pub with: LoopId,
    /// Whether it is legal with no run-time check.
    pub legal: bool,
    /// The ids of the source and sink of a dependence that forbids it, if one through memory does.
    pub blocked_by: Option<(AccessId, AccessId)>,
}

names! {
    Obstacle {
        Call "call", EarlyExit "early-exit", UnknownTripCount "unknown-trip-count", Recurrence "recurrence",
        Reassociation "reassociation", Irreducible "irreducible", Wait "wait"
    }
}
