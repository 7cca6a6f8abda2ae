//! The dependence graph of a function, and the explanation of each pair in it.
//!
//! [`graph`] gathers it. Pairs on one base go to the pair test and have their edges [stored]. The [edges] of all other pairs
//! follow from aliasing and control flow, and are built when they are asked for.

mod analysis;
mod edges;
mod explain;
mod findings;
pub(crate) mod graph;
mod groups;
mod memory_links;
pub(crate) mod notes;
mod search;
mod stored;

pub use analysis::Analysis;
pub(crate) use edges::Edges;
pub(crate) use explain::Explainer;
pub(crate) use search::EdgeSearch;
pub(crate) use stored::Base;
