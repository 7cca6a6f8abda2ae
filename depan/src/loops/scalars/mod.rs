//! The values that a loop carries from one iteration to the next in its header phis.
//!
//! [`recurrences`] gives each phi the class that the verdicts use. [`idioms`] recognizes the further kinds that only a plan
//! can describe. Both find reductions in the same way:
//!
//! ```c
//! for (...) { t = s + a[i]; s = t + b[i]; }    return s;
//! ```
//!
//! | Module | Question | In the example |
//! |---|---|---|
//! | [`chain`] | Which values depend on the phi? They are its *partial values*. | `s`, `t` and the next `s` |
//! | [`steps`] | What does each of them do to the one before? | Each adds a *term*: `a[i]` or `b[i]`. |
//! | [`reduction`] | Do the steps form one associative operator? | an integer sum |
//! | [`results`] | Does the code after the loop see only the total? | It returns `s`, and not `t`. |

mod bits;
mod body;
mod branches;
mod chain;
mod comparisons;
mod computations;
mod extremes;
mod idioms;
mod merges;
mod operators;
mod positions;
mod recurrences;
mod reduction;
mod results;
mod steps;
#[cfg(test)]
mod tests;

pub(crate) use chain::Partials;
pub(crate) use computations::cannot_trap;
pub(crate) use idioms::{Idiom, Idioms};
pub(crate) use recurrences::classify;
