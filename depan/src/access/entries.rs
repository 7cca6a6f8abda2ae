//! Which entries to a loop an analysis speaks of.

use depan_ir::LoopId;

/// Which executions of some accesses are compared with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entries {
    /// All executions in one call of the function.
    All,
    /// Only those within one entry to this loop, as a [focused](depan_scev::Scev::focused) core has them. Assumptions may hold
    /// of that entry which do not hold of the next.
    OneTo(LoopId),
}
