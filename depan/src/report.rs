//! What the analysis of one function says, as plain data.

use std::ops::Range;
use std::sync::Arc;

use depan_ir::{BlockId, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

use crate::scalars::Recurrence;

/// Which pairs of accesses are tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those inside one outermost loop or irreducible cycle.
    #[default]
    Nest,
    /// All of them.
    Function,
}

/// How to analyse.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which pairs are tested.
    pub scope: Scope,
    /// Ignore type-based alias metadata.
    pub ignore_tbaa: bool,
    /// Also report pairs of reads.
    pub input_dependences: bool,
    /// Kinds of check that are taken as true: the vectors that they remove are left out, also from loop verdicts.
    pub assume: Vec<CheckKind>,
}

/// An instruction that touches memory. Its id is its position in [`Analysis::accesses`](crate::Analysis::accesses).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// The instruction.
    pub instruction: ValueId,
    /// The id of the innermost loop around it.
    pub in_loop: Option<usize>,
    /// Whether it may read.
    pub reads: bool,
    /// Whether it may write.
    pub writes: bool,
    /// Whether it is on a stack slot that became an SSA value. It then has no dependences.
    pub promoted: bool,
    /// The pointer that its address is computed from, such as `%a`.
    pub base: Option<String>,
    /// Its size in bytes, if constant.
    pub size: Option<u64>,
    /// The validated shape, outermost first; empty when the address is not understood.
    pub subscripts: Vec<Subscript>,
}

/// One dimension of an access.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subscript {
    /// The size of the dimension in elements; `None` for the outermost.
    pub dimension: Option<String>,
    /// The index, such as `{4,+,1}<%for.body>`.
    pub expr: String,
    /// Where the SCEV core's proof of `nuw` came from, if it has one.
    pub nuw: Option<&'static str>,
    /// Where the SCEV core's proof of `nsw` came from, if it has one.
    pub nsw: Option<&'static str>,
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
    /// A volatile or atomic access, or a fence, must stay in order.
    Ordering,
    /// The solver ran out of steps.
    Budget,
    /// The pair is in a cycle that is not a natural loop.
    Irreducible,
}

/// What a run-time check asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CheckKind {
    /// Two byte ranges are apart.
    NoOverlap,
    /// A subscript stays in its row.
    InBounds,
    /// A stride keeps elements apart.
    NonzeroStride,
    /// An index or offset does not wrap.
    NoWrap,
}

macro_rules! names {
    ($($type:ident { $($variant:ident $name:literal),* })*) => {$(
        impl $type {
            /// Every variant.
            pub const ALL: &[$type] = &[$($type::$variant),*];

            /// Its name in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name),*
                }
            }
        }
    )*};
}

names! {
    Scope { Nest "nest", Function "function" }
    Kind { Flow "flow", Anti "anti", Output "output", Input "input" }
    Direction { Less "<", Equal "=", Greater ">", Any "*" }
    Reason {
        MayAlias "may-alias", NonAffine "non-affine", MayWrap "may-wrap", UnvalidatedShape "unvalidated-shape",
        Call "call", Ordering "ordering", Budget "budget", Irreducible "irreducible"
    }
    CheckKind { NoOverlap "no-overlap", InBounds "in-bounds", NonzeroStride "nonzero-stride", NoWrap "no-wrap" }
    Obstacle { Call "call", EarlyExit "early-exit", UnknownTripCount "unknown-trip-count", Recurrence "recurrence",
        Reassociation "reassociation", Irreducible "irreducible" }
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
    pub unless: SmallVec<[usize; 2]>,
}

impl Vector {
    /// The position of the first direction that is not `=`.
    pub fn carrying_level(&self) -> Option<usize> {
        self.direction.iter().position(|&direction| direction != Direction::Equal)
    }
}

/// Some instance of `source` may run before one of `sink` that touches a common byte.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The id of the access that runs first.
    pub source: usize,
    /// The id of the access that runs second.
    pub sink: usize,
    /// What the two do.
    pub kind: Kind,
    /// `None` if the vectors come from an exact model of the pair.
    pub reason: Option<Reason>,
    /// Their union covers every dependent pair of instances.
    pub vectors: Arc<[Vector]>,
}

/// Accesses of one nest of which nothing is known: any on the left may depend on any on the right, in both orders and
/// all directions, if one of them writes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownGroup {
    /// Ids of accesses, ascending.
    pub left: Vec<usize>,
    /// Ids of accesses, ascending.
    pub right: Vec<usize>,
    /// Why nothing is known.
    pub reason: Reason,
}

/// A condition that can be evaluated on entry to a loop. Its id is its position in the analysis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Check {
    /// What it asks.
    pub kind: CheckKind,
    /// The id of the loop; `None` for the function.
    pub in_loop: Option<usize>,
    /// The condition, for people.
    pub text: String,
    /// The condition, for programs.
    pub condition: Term,
}

/// An operation on unbounded integers; a truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each does what its name says")]
pub enum Operator {
    And,
    Or,
    Eq,
    Ne,
    Lt,
    Le,
    Add,
    Mul,
    FloorDiv,
    Min,
    Max,
}

names! {
    Operator { And "and", Or "or", Eq "eq", Ne "ne", Lt "lt", Le "le", Add "add", Mul "mul", FloorDiv "floordiv", Min "min", Max "max" }
}

/// A tree over unbounded integers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// A constant.
    Constant(Int),
    /// An SSA value that is defined on entry to the check's loop; a pointer is its unsigned address.
    Value {
        /// The value.
        value: ValueId,
        /// Whether it is read as a signed number.
        signed: bool,
    },
    /// An operation: a comparison or division has two operands, the others two or more.
    Apply(Operator, Vec<Term>),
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
}

/// A dependence that a loop carries and that limits its verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blocker {
    /// The dependence, with only the vectors that this loop carries.
    pub dependence: Dependence,
    /// The width that it allows; `None` if it rules out parallel execution only.
    pub width: Option<u64>,
}

/// A set of a loop's accesses that depend on each other in a cycle, or a single one that is in none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Component {
    /// Ids of accesses, ascending.
    pub accesses: Vec<usize>,
    /// Whether the loop carries a dependence within it, through memory or a phi.
    pub cyclic: bool,
}

/// Whether a transformation keeps every dependence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Legality {
    /// The id of the other loop.
    pub with: usize,
    /// Whether it is legal with no run-time check.
    pub legal: bool,
    /// The ids of the source and sink of a dependence that forbids it, if one through memory does.
    pub blocked_by: Option<(usize, usize)>,
}

/// A natural loop and what its dependences allow. Its id is its position in the analysis, and its `LoopId`'s index.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Loop {
    /// Its header.
    pub header: BlockId,
    /// The id of the loop around it.
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The exact count once the loop is entered; a constant is unsigned decimal digits.
    pub backedge_taken_count: Option<String>,
    /// How many consecutive iterations memory allows in lockstep with no check; `None` for any number.
    pub max_safe_width: Option<u64>,
    /// The same, when the checks in `checks` pass.
    pub width_under_checks: Option<u64>,
    /// Ids of the checks that remove a vector carried by this loop.
    pub checks: Vec<usize>,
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
}

/// Two instances that meet, by the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// The arguments, loaded values and other unknowns that matter, each with its value; a pointer has its address.
    pub values: Vec<(ValueId, Int)>,
    /// The source's iteration in each loop around it, outermost first.
    pub source_iteration: Vec<Int>,
    /// The sink's iteration in each loop around it.
    pub sink_iteration: Vec<Int>,
}

/// How the address of one access is understood.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressNotes {
    /// The address as an expression.
    pub address: Option<String>,
    /// The byte offset from the base, in terms of iteration numbers.
    pub offset: Option<String>,
    /// The access as source code would have it, such as `a[i - 1][j]`.
    pub reference: Option<String>,
    /// For each inner dimension, how its subscript was shown to stay in bounds, or the check that would.
    pub validation: Vec<String>,
    /// Each no-wrap fact that is used, and where it came from.
    pub no_wrap: Vec<String>,
}

/// Why a pair has the dependences that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// The two accesses, in the order asked for.
    pub accesses: [AddressNotes; 2],
    /// The test that decided.
    pub test: String,
    /// The dependences in both orders; each exact one has a witness if one was found.
    pub dependences: Vec<(Dependence, Option<Witness>)>,
}

/// The distances at which a witness is looked for, in one common loop: the sink's iteration less the source's.
pub type DistanceRange = Range<i64>;
