//! Memory of which each lane or thread may have a copy: [cells] at a fixed address, and [arrays].
//!
//! The argument for a copy takes all the accesses to its bytes, so the plan has to keep every other access off them.

mod arrays;
mod cells;
mod certainty;
mod choices;
mod copied;
mod cover;
mod liveness;

pub(super) use choices::{Candidates, Choice};
pub(super) use liveness::is_read_from;
