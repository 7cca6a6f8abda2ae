//! What the dependences of a function allow each of its loops.
//!
//! 1. A [scenario](scenario) is some code under a set of assumptions, with its pairs of accesses tested.
//! 2. The [analysis] of a loop in a scenario has its [statement graph](statements), which joins its dependences with its operands,
//!    phis and branches, and the class of each [header phi](scalars).
//! 3. The [scheduler] reads from that analysis how the loop can run in lockstep and in parallel, or what would help.
//! 4. A [verdict](verdicts) is the scheduler's answer for the loop as it is written. [Plans](plans) are its answer when it may use
//!    all its means, in the function's scenario or in one with more assumptions.

pub(crate) mod analysis;
pub(crate) mod conditions;
pub(crate) mod nests;
pub(crate) mod plans;
pub(crate) mod scalars;
pub(crate) mod scenario;
pub(crate) mod scheduler;
pub(crate) mod statements;
pub(crate) mod uses;
mod verdicts;
