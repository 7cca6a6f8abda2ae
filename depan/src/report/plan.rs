//! How a loop can run in lockstep, and how in parallel.

use depan_ir::{GlobalId, LoopId, ValueId};

use super::ids::{AccessId, CheckId};
use super::options::Licence;
use super::recurrence::ReductionOperator;

/// The ways that were found to run a loop. Where the checks of a plan pass, the loop, run as the plan says, leaves the
/// same live memory and the same values after it as the loop run in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plans {
    /// In lockstep.
    pub vector: Option<VectorPlan>,
    /// In any order, or all at once.
    pub parallel: Option<ParallelPlan>,
    /// If it has no parallel plan, the licences that together would give it one.
    pub parallel_if_assumed: Vec<Licence>,
}

/// Consecutive iterations may run together, each access for all lanes in order before the next access.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorPlan {
    /// The most lanes; `None` for any number.
    pub width: Option<u64>,
    /// Ids of checks, to be evaluated in this order until one fails.
    pub checks: Vec<CheckId>,
    /// Checks that the graph has already, and that will do instead.
    pub graph_checks: Option<GraphChecks>,
    /// What the client must do or accept, ascending.
    pub needs: Vec<Need>,
    /// The ids of the loop's accesses, but for promoted ones, in the order in which they run.
    pub order: Vec<AccessId>,
    /// What lanes may not simply share.
    pub variables: Vec<Variable>,
    /// The OpenMP directive for the loop statement. The crate `depan-openmp` writes it, given the source.
    pub directive: Option<String>,
    /// If it has no directive, a sentence that says why.
    pub no_directive: Option<String>,
}

/// The iterations may run in any order, or all at once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParallelPlan {
    /// Ids of checks, to be evaluated in this order until one fails.
    pub checks: Vec<CheckId>,
    /// Checks that the graph has already, and that will do instead.
    pub graph_checks: Option<GraphChecks>,
    /// What the client must do or accept, ascending.
    pub needs: Vec<Need>,
    /// What iterations may not simply share.
    pub variables: Vec<Variable>,
    /// The OpenMP directive for the loop statement. The crate `depan-openmp` writes it, given the source.
    pub directive: Option<String>,
    /// If it has no directive, a sentence that says why.
    pub no_directive: Option<String>,
    /// The source and sink of each dependence that may be left within one iteration where the checks pass. `None` if no
    /// more is known of those than the graph says.
    pub within_iteration: Option<Vec<(AccessId, AccessId)>>,
    /// Loads in the loop, each with a dominating value that it is where the checks pass.
    pub repeated_loads: Vec<(ValueId, ValueId)>,
}

/// Checks of the graph under which a plan holds without its own.
///
/// They fail more often. For `to[i] = from[i]`, the graph asks that the two arrays are apart, while the plan's own check also lets
/// a call in place pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphChecks {
    /// Their ids, ascending.
    pub checks: Vec<CheckId>,
    /// The most lanes of a vector plan under them; `None` for any number.
    pub width: Option<u64>,
}

/// Something that the client of a plan must do or accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Need {
    /// Follow [`VectorPlan::order`]: not every order of the loop's blocks will do.
    Reorder,
    /// Accept that regrouping changes a floating-point result.
    Reassociation,
    /// Run the iteration that leaves the loop by itself, after all others. The loop has several exits, all counted.
    ScalarTail,
    /// Compute each [cursor](Role::Cursor) for all lanes, as a running sum of its gains.
    Compress,
    /// Run lanes past an exit that is not counted, and keep the first that leaves. They only read, and cannot fault.
    Speculation,
    /// Accept that a function of the maths library which fails may leave `errno` as it was, or as another does.
    Errno,
    /// Trust the programmer's [promise](Promise).
    ParallelAccesses,
    /// Trust that the rows which a table points to are [distinct](Licence::DistinctRows).
    DistinctRows,
    /// Trust that the elements of an index array are [distinct](Licence::DistinctIndices).
    DistinctIndices,
    /// Trust that no iteration [ends the program](Licence::NoExit).
    NoExit,
}

/// A scalar or an object that the iterations of a loop may not simply share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name in the source if debug information has it, and else in the IR.
    pub name: String,
    /// Where it is in the IR.
    pub storage: Storage,
    /// What has to be done about it.
    pub role: Role,
    /// The ids of the loop's accesses to it, if it is in memory.
    pub accesses: Vec<AccessId>,
}

impl Variable {
    pub(crate) fn new(name: String, value: ValueId, role: Role, accesses: Vec<AccessId>) -> Self {
        Self { name, storage: Storage::Value(value), role, accesses }
    }

    /// Its value in the function. `None` for a global that only a callee names.
    pub fn value(&self) -> Option<ValueId> {
        match self.storage {
            Storage::Value(value) => Some(value),
            Storage::CalleeGlobal { .. } => None,
        }
    }
}

/// Where a [`Variable`] is in the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A header phi, a value that is used after the loop, a promoted stack slot, or a pointer to the memory.
    Value(ValueId),
    /// A global that only a callee names, so that the function has no value for it.
    CalleeGlobal {
        /// The global.
        global: GlobalId,
        /// As an operand is written.
        name: String,
    },
}

/// What a plan does about a [`Variable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Each iteration has its own copy. No value comes in, and none goes out.
    Private,
    /// The same, but each copy starts as the memory is before the loop. It may be listed as `LastPrivate` too.
    FirstPrivate,
    /// Each iteration has its own copy, and after the loop it has the value of the last iteration.
    #[non_exhaustive]
    LastPrivate {
        /// Whether some iterations may not assign it, so that the last one that does counts.
        conditional: bool,
    },
    /// Each iteration computes it from its own number.
    #[non_exhaustive]
    Linear {
        /// Its closed form, such as `{0,+,2}<%loop>`; `None` for a floating-point value.
        form: Option<String>,
    },
    /// Each lane or thread accumulates into its own copy, and the copies are combined at the end.
    #[non_exhaustive]
    Reduction {
        /// What combines the terms.
        operator: ReductionOperator,
    },
    /// It is noted whenever a minimum or maximum is beaten. Each lane or thread has its own copy, and in the end that with the
    /// best extreme counts. A thread has to take its iterations in ascending order.
    #[non_exhaustive]
    Position {
        /// The header phi of that reduction.
        of: ValueId,
        /// Whether, of copies that tie, the one that noted it in the latest iteration counts, and not in the earliest.
        keeps_last: bool,
    },
    /// It is a value of the lane before. Only vector plans have this.
    FixedOrder,
    /// It never falls, and what it gains does not depend on it. Only vector plans have this.
    Cursor,
}

impl Role {
    /// Its name in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Role::Private => "private",
            Role::FirstPrivate => "firstprivate",
            Role::LastPrivate { .. } => "lastprivate",
            Role::Linear { .. } => "linear",
            Role::Reduction { .. } => "reduction",
            Role::Position { .. } => "position",
            Role::FixedOrder => "fixed-order",
            Role::Cursor => "cursor",
        }
    }
}

/// The programmer's word, in `llvm.loop.parallel_accesses`, that a loop carries nothing between some of its accesses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Promise {
    /// The ids of those accesses, ascending.
    pub accesses: Vec<AccessId>,
    /// The ids of the source and sink of an exact dependence at a constant distance that the loop carries between them.
    pub broken_by: Option<(AccessId, AccessId)>,
}

/// How far a loop may be unrolled with the copies of its only inner loop fused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnrollAndJam {
    /// The id of the inner loop.
    pub with: LoopId,
    /// The largest factor that is legal with no run-time check: 1 if none is, and `None` if any is.
    pub factor: Option<u64>,
}

names! {
    Need {
        Reorder "reorder", Reassociation "reassociation", ScalarTail "scalar-tail", Compress "compress",
        Speculation "speculation", Errno "errno", ParallelAccesses "parallel-accesses", DistinctRows "distinct-rows",
        DistinctIndices "distinct-indices", NoExit "no-exit"
    }
}
