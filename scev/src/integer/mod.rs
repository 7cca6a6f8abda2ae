//! Mathematical integers: polynomials over loop counters, unknown values and derived symbols, and their intervals.

mod interval;
mod monomial;
mod poly;
mod symbols;

pub use interval::Interval;
pub(crate) use interval::{evaluate_interval, product_interval};
pub use monomial::Monomial;
pub use poly::Poly;
pub(crate) use poly::small_product;
pub use symbols::{Definition, Symbol};
pub(crate) use symbols::{SymbolInfo, Symbols};
