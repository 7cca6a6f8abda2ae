//! A decision procedure for integer linear constraints.

mod budget;
mod cases;
mod eliminate;
mod int;
mod interval;
mod lattice;
mod linear;
mod optimize;
mod problem;
mod search;
mod simplex;
mod system;

pub use budget::Budget;
pub use int::Int;
pub use linear::Linear;
pub use system::{Checkpoint, Minimum, Outcome, System};
