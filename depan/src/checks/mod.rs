//! Run-time checks: conditions, on values known at a loop's entry, under which dependences do not occur.
//!
//! The graph asks a [`Checker`] which of its vectors a check would remove. A plan asks [`Separations`] for the checks
//! that keep some pairs of accesses apart. Each kind of check is made in one place, whoever asks:
//!
//! | Kind | Example | Made in |
//! |---|---|---|
//! | `no-overlap` | `bytes [x, x + 4*n) and [y, y + 4*n) do not overlap` | `overlap` |
//! | `distance` | `to - from <= 0 or 32 <= to - from` | `distances`, written by `gap_terms` |
//! | `no-wrap`, `in-bounds`, `sign`, `unit-stride`, `entered` | `k + n <= 2^32`, `m <= lda` | `requirement` |
//! | `nonzero-stride` | `incx != 0` | `strides` |
//!
//! Two checks borrow another kind's name, since the kind says what a user may vouch for. A `no-overlap` check on two pointers into
//! what may be one array is called `distance`. A `distance` check of which only the limits of the address space are left is called
//! `no-wrap`.
//!
//! # Why a removed vector does not occur
//!
//! A *margin* is a polynomial that has to be non-negative, such as `lda - 1 - j` for a subscript `j` that has to stay in
//! its row. A check starts as a margin at every instance of an access. [`extremes()`] replaces the counters by their
//! bounds, which gives a margin that is never larger and does not change in the loop: here `lda - m`. So where the check
//! passes, the first margin is a fact at the access, and the ordinary pair test is run again with it. A check may sit on
//! an inner loop, where its values are known: an access in that loop cannot run unless the check has been made.

mod candidate;
mod checker;
mod confinement;
mod distances;
mod extremes;
mod gap_terms;
mod gaps;
mod hoisting;
mod overlap;
mod placement;
mod ranges;
mod requirement;
mod separations;
mod streams;
mod strides;
mod terms;
mod text;
mod view;
mod views;

pub(crate) use checker::{Checker, Separation, covers, have_different_starts};
pub(crate) use distances::Span;
pub(crate) use extremes::extremes;
pub(crate) use hoisting::margin_text;
pub(crate) use overlap::{are_unrelated, share_address_space};
pub(crate) use placement::PairInNest;
pub(crate) use ranges::Ends;
pub(crate) use requirement::{Requirement, Standing};
pub(crate) use separations::{Refusal, Separations};
pub(crate) use streams::Stream;
pub(crate) use terms::{TermWriter, apply};
