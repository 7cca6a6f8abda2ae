//! A decision procedure for integer linear constraints.

mod int;

pub use int::Int;
