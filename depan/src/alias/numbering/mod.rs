//! Value numbering: which values are equal, and which loads do not change in a loop.
//!
//! There is one [pass], and two questions that it answers. They differ only in what they know of memory.
//!
//! | Question | Instructions visited | A load does not change in a loop if |
//! |---|---|---|
//! | What is [proved]? | the whole function, once | a search finds no write that may meet it |
//! | What follows from an [assumption](assumed)? | some of one loop | the caller says that no write meets it, and checks that |
//!
//! # Why equal numbers are equal values
//!
//! A *leaf* is a value that the pass does not look into, such as an argument, or a load that repeats nothing. A
//! [number](super::values::Number) names one expression over leaves. A value with that number equals the expression over
//! the *latest instance* of each leaf.
//!
//! - **Dominance.** Each leaf of a value dominates that value. So wherever the value can be used, none of its leaves has
//!   run again since the value did: a path from the leaf to the use that avoided the value would also be a path from the
//!   entry that avoided it. Two values with one number are therefore equal wherever both can be used, even if neither
//!   dominates the other.
//! - **Poison.** Numbers ignore flags such as `nsw`, so two values with one number are equal unless one is poison. That is
//!   enough for addresses, because an access through poison is undefined. No computation is reported to equal another.
//! - **Phis.** If all inputs of a phi have one number, the leaves of that number dominate every edge into the phi. So the
//!   phi has the number too.
//! - **Loads.** A load *repeats* a dominating load or store whose address has the same number, if no write can meet the
//!   bytes in between. A plain load changes only through a write by this thread or after a barrier, since any other
//!   change is a data race.
//! - **Metadata.** A load is poison outside its `!range`. So an earlier load stands for a later one only if it has no range
//!   or the same range, and nothing else such as `!nonnull` that could make it poison.
//! - **Copies.** A load from the bytes that a `memcpy` has just written is also a read of the source, made at the time of
//!   the `memcpy`. Unoptimized flang copies a descriptor before each use.
//!
//! Two accesses at constant offsets from one number are that far apart, provided that no leaf has run again between them.
//! None has if the first access dominates the second, and none has changed if the address is invariant in a loop around both.
//!
//! # Why the same holds under an assumption
//!
//! ```c
//! for (i = 0; i < list->length; i++) list->items[i] = 0;    // assume that the store misses `length` and `items`
//! ```
//!
//! The results are about one entry to the loop in which the assumption is true. If the address of an assumed load does not
//! change, the load gives *the content of that address on entry*, whenever it runs.
//!
//! - **Loads that may not run.** The content on entry exists whether or not a load reads it. So an assumed load takes the
//!   number of any earlier assumed load of its address. It is a *twin* of that load if that load does not dominate it.
//! - **Accesses before the loop.** The content on entry is what a dominating access has left, if no write can come between
//!   that access and the entry. This search uses only proved facts, since the assumption may have been false in an earlier
//!   entry. It uses what is known of the earlier access, which is sure to have run, but not its type. In C a later store
//!   may put another type in the same bytes, and the loop may then read them as that type, or as `char`.
//! - **Phis that are reloaded.** Optimized code loads at the end of one iteration for the next. The phi in the header then
//!   keeps its first value if that value and the reload have one number. Where they do not, the caller may also assume that
//!   the reload gives a certain value, and compare the two on entry.

mod accesses;
mod assumed;
mod outline;
mod pass;
mod proved;

pub(super) use assumed::consequences;
pub(crate) use assumed::{Assumption, Consequences};
pub(super) use outline::{Code, Outline};
pub(crate) use pass::{CopyRead, Equality};
pub(super) use proved::Proved;
