//! Run-time checks: conditions, on values known at a loop's entry, under which vectors do not occur.
//!
//! # Why a removed vector does not occur
//!
//! A check starts as a margin that has to be non-negative at every instance of an access. [`extremes()`] replaces the
//! counters by their bounds, which gives a margin that is never larger and does not change in the loop. So where the
//! check passes, the margin is a fact at the access, and the ordinary pair test is run again with it. A check may sit
//! on an inner loop, where its values are known: an access in that loop cannot run unless the check has been made.

mod checker;
mod extremes;
mod gaps;
mod offer;
mod ranges;
mod requirements;
mod separations;
mod streams;
mod strides;
mod terms;
mod text;
mod view;
mod views;

pub(crate) use checker::{Checker, Separation, covers};
pub(crate) use extremes::extremes;
pub(crate) use gaps::Span;
pub(crate) use requirements::margin_text;
pub(crate) use separations::{Refusal, Separations, are_unrelated};
pub(crate) use streams::{Ends, Stream};
pub(crate) use terms::{Entry, apply};
