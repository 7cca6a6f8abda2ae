//! Privatization: memory of which each lane or thread may have a copy. It is either a [cell](cells), which is a few bytes at a
//! fixed address, or an [array](arrays).
//!
//! The argument for a copy takes all the accesses to its bytes, so the plan has to keep every other access off them.

mod arrays;
mod candidates;
mod cells;
mod choices;
mod copy;
mod exposure;
mod instances;
mod liveness;
mod must_execute;
mod private_array;

pub(super) use candidates::Candidates;
pub(super) use choices::Choice;
pub(super) use liveness::is_live_at;
