//! The statement graph of a loop: all that ties its instructions to an order, through memory, phis and branches.
//!
//! # Why an order that keeps its links is as good as the program's
//!
//! What an instruction does is decided by its operands, by the bytes that it reads, and by the branches that lead to it.
//! Each of those is a link here, and so is every pair of accesses that writes a common byte or must stay in order. Only
//! what can be computed on entry is left out: the value of an induction, and the iteration in which a counted loop ends.
//!
//! A cycle may run through links of several kinds, so no verdict may look at one kind alone:
//!
//! ```c
//! a[i + 2] = p;        // the store reaches the load through memory,
//! p = 3 * a[i] + 1;    // and the load reaches the store through the phi of `p`
//! ```

mod graph;
mod inductions;
mod links;
pub(crate) mod slices;
mod stops;

pub(crate) use graph::StatementGraph;
pub(crate) use inductions::is_forwarded_store;
pub(crate) use links::{Components, Link, Links};
pub(crate) use stops::may_stop;
