//! Mathematical integers: polynomials over loop counters, unknown values and derived symbols, and the facts that
//! hold of them at a program point.
//!
//! A modular expression becomes a polynomial only through [`Lifter`]. It drops a wrap only where flags, ranges or the
//! solver rule it out at that point, and otherwise keeps it as a symbol with an exact definition.

mod atoms;
mod context;
mod fact;
mod interval;
mod lagging;
mod lift_expr;
mod lift_value;
mod lower;
mod model;
mod monomial;
mod poly;
mod prove;
mod relevance;
mod sharing;
mod steps;
mod symbols;

pub(crate) use atoms::Lifter;
pub use context::Context;
pub(crate) use context::Layers;
pub use fact::{Fact, Origin};
pub use interval::Interval;
pub(crate) use lift_expr::small_product;
pub use model::Model;
pub use monomial::Monomial;
pub use poly::Poly;
pub(crate) use prove::Implication;
pub(crate) use symbols::Symbols;
pub use symbols::{Definition, Symbol};
