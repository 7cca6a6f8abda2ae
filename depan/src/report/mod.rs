//! What the analysis of one function says, as plain data.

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
mod options;
mod plan;
mod verdict;

pub use access::{Access, Subscript};
pub use check::{Check, CheckKind, Operator, Outsider, Term};
pub use dependence::{Dependence, Direction, Kind, Reason, UnknownGroup, Vector};
pub use explanation::{AddressNotes, DistanceRange, Explanation, Witness};
pub use options::{Licence, Options, Scope};
pub use plan::{Need, ParallelPlan, Plans, Promise, Role, UnrollAndJam, Variable, VectorPlan};
pub use verdict::{Blocker, Component, Legality, Loop, Obstacle};
