//! The test of two locations on one base.
//!
//! # Why "independent" is sound
//!
//! The pairs of instances are split by level: those that agree in the first `c` common loops and differ in the next.
//! For each level one integer system holds the facts that the SCEV core gives for both instances, and says that their
//! byte ranges overlap. Every real conflict is a solution of it, so a direction without a solution does not occur.
//! The system uses offsets only as far as a [`WrapCount`](depan_scev::symbolic::WrapCount) relates them to real distances, and subscripts only where
//! both shapes are the same and validated. Products are relaxed, never dropped, and a solver that runs out of steps
//! counts as having found a solution.

mod accounts;
mod classes;
mod comparison;
mod decision;
mod directions;
mod domains;
mod examples;
mod facts;
mod handover;
mod levels;
mod meeting;
mod neighbours;
mod overlap;
mod pair;
mod products;
mod shortcuts;
mod siblings;
mod tester;
#[cfg(test)]
mod tests;
mod witness;

pub(crate) use classes::Question;
pub(crate) use decision::Test;
pub(crate) use handover::is_seen_to_hand_over;
pub(crate) use pair::{Found, Pair, Side};
pub(crate) use siblings::may_meet_in_earlier_iteration;
pub(crate) use tester::Tester;
