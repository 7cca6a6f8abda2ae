//! Facts about polynomials, each with its origin, and the sets of them that hold at program points.

mod context;
mod fact;

pub use context::Context;
pub(crate) use context::{Bound, Relation, Scope, Scopes};
pub use fact::{Fact, Origin};
