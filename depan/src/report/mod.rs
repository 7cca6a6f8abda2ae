//! What the analysis of one function says, as plain data, and the options that it is made with.
//!
//! Every other layer writes its answers in these types, so they know nothing of how an answer is found.

/// Gives each of these enums its `ALL` and its `name`.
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

mod access;
mod check;
mod dependence;
mod explanation;
mod ids;
mod memory_link;
mod options;
mod pair_answer;
mod plan;
mod recurrence;
mod verdict;

pub use access::{Access, Subscript};
pub use check::{Check, CheckKind, Operator, Outsider, Term};
pub use dependence::{Dependence, Direction, Kind, Reason, UnknownGroup, Vector};
pub use explanation::{AddressNotes, DistanceRange, Explanation, Witness};
pub use ids::{AccessId, CheckId, ParameterId, StatementId, TileId, VariableId};
pub use memory_link::{Distances, MemoryLink};
pub use options::{Licence, Options, Scope};
pub use pair_answer::PairAnswer;
pub use plan::{GraphChecks, Need, ParallelPlan, Plans, Promise, Role, Storage, UnrollAndJam, Variable, VectorPlan};
pub use recurrence::{Recurrence, RecurrenceKind, ReductionOperator};
pub use verdict::{Blocker, Component, Legality, Loop, Obstacle};
