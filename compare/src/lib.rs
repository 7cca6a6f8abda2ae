//! Sets the answers of LLVM's dependence analyser beside depan's, and finds out who is right where they differ.
//!
//! [`read`] takes what `opt -passes='print<da>'` printed for a module. [`Answers::compare`] then gives each pair of a
//! function a [`Class`]. Where LLVM rules out more, it looks for a run that shows LLVM to be wrong.
//!
//! ```
//! use depan_compare::{Class, Settings};
//!
//! // for (long i = 0; i < 20; i++) a[i % 8] = 0;
//! let module = depan::ir::parse("
//!     define void @ring(ptr %a) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %k = and i64 %i, 7
//!       %p = getelementptr i8, ptr %a, i64 %k
//!       store i8 0, ptr %p
//!       %next = add i64 %i, 1
//!       %more = icmp ult i64 %next, 20
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }")?;
//! let printed = "\
//! Printing analysis 'Dependence Analysis' for function 'ring':
//! Src:  store i8 0, ptr %p, align 1 --> Dst:  store i8 0, ptr %p, align 1
//!   da analyze - none!";
//!
//! let comparison = depan_compare::read(&module, printed)?[0].compare(&Settings::default())?;
//! assert_eq!(comparison.summary.count(Class::LlvmRefuted), 1);
//! let run = comparison.rows[0].refutation.as_ref().unwrap();
//! assert_eq!(run.second.iteration[0] - run.first.iteration[0], 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`print()`] goes the other way: it writes depan's answers in LLVM's format.

mod answers;
mod claim;
mod class;
mod comparison;
mod excerpt;
mod listing;
mod printer;
mod reader;
mod refute;
mod region;
mod spelling;
pub mod vectorizer;

pub use answers::{Answers, Error, read};
pub use class::{Class, Summary};
pub use comparison::{Comparison, Row, Settings, Side, all_pairs};
pub use excerpt::Excerpt;
pub use printer::print;
pub use refute::{Binding, Instance, Replay};
