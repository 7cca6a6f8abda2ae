//! Writes the plans of depan as OpenMP directives for a C, C++ or Fortran source file, and checks those that are there.
//!
//! # Why a directive keeps what the program computes
//!
//! A plan speaks of bytes and of iterations in the IR. A directive speaks of names in the text, and OpenMP counts the
//! iterations in its own way. So a plan gets a directive only if its loop has a shape that is known to be right, under both
//! GCC and LLVM. Each module below settles one question, and opens with its argument.
//!
//! | Module | Question |
//! |---|---|
//! | `source` | Is the loop a statement that can take a directive, in a program that `-fopenmp` does not change? |
//! | `stability` | Does its header give the same values whenever it is evaluated? |
//! | `count` | Does OpenMP count the same iterations? |
//! | `threads` | Do the iterations do the same on another thread, and fit on its stack? |
//! | `names`, `objects`, `copies`, `clauses`, `reductions` | Does a clause give each variable its role, for every access to it? |
//! | `condition` | Can the checks be written in the names that the statement sees? |
//! | `simd` | Do compilers keep the order that the lanes need? |
//! | `probe` | Does the file compile with the directive, and does the result still reach an original? |
//!
//! [`FileDirectives`] asks them all. [`ProgramChooser`] picks among the directives those that make a program faster, and [`check`]
//! puts the same questions to the directives that a file has already. The crate runs no process and opens no file: the caller supplies a [`Compiler`].

mod check;
mod choice;
mod clauses;
mod code;
mod compiler;
mod condition;
mod copies;
mod count;
mod directive;
mod file;
mod loop_file;
mod names;
mod no_directive;
mod no_plan;
mod objects;
mod probe;
mod proposal;
mod reductions;
mod runtime;
mod sentinel;
mod simd;
mod source;
mod stability;
mod threads;
mod work;

pub use check::{Finding, FindingKind, Judgement, Mention, Verdict, check};
pub use choice::{Choices, Chosen, PassedOver, ProgramChooser};
pub use compiler::{Compiler, Dialect};
pub use file::{FileDirectives, refuse_other_language};
pub use loop_file::{LoopFile, Wanted};
use no_directive::NoDirective;
pub use proposal::Proposal;
pub use runtime::acts_on_callers_team;
pub use sentinel::{Sentinel, SentinelKind, fortran_sentinel};
pub use source::has_unseen_openmp;
pub use work::Estimator;
