//! Scalar evolution for LLVM IR: recurrences, trip counts, ranges and no-wrap proofs.
//!
//! Expressions are immutable and carry no flags. Whether one wraps is a question about a program point, and the answer
//! is a [`NoWrap`] proof that only this crate can make. No answer depends on what was asked before.
//!
//! ```
//! use depan_ir::{ControlFlow, LoopId};
//! use depan_scev::{Scev, Sign};
//!
//! let module = depan_ir::parse("
//!     define void @fill(ptr %a) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!       %p = getelementptr i8, ptr %a, i32 %i
//!       store i8 0, ptr %p
//!       %next = add i32 %i, 3
//!       %more = icmp ult i32 %next, 100
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }")?;
//! let function = &module.functions[0];
//! let flow = ControlFlow::new(function);
//! let mut scev = Scev::new(&module, function, &flow);
//!
//! let count = scev.trip_count(LoopId::new(0)).total.exact().unwrap();
//! assert_eq!(scev.display(count).to_string(), "33");
//!
//! let [i, _, store, ..] = function.blocks[1].instructions[..] else { unreachable!() };
//! let counter = scev.expression(i).unwrap();
//! assert_eq!(scev.display(counter).to_string(), "{0,+,3}<%loop>");
//! assert!(scev.no_wrap(counter, Sign::Signed, store).is_some());
//! # Ok::<(), depan_ir::ParseError>(())
//! ```
//!
//! An analysis that reasons with offsets and facts, as a delinearizer or a dependence test does, starts at
//! [`symbolic`].

// A module uses only those before it in the order that `docs/scev.md` gives, so the order of queries is irrelevant.
mod address;
mod code;
mod exits;
mod expr;
mod facts;
mod flags;
mod front;
mod guards;
mod induction;
mod integer;
mod lift;
mod limits;
mod place;
mod proof;
mod prover;
mod sign;
mod stats;
pub mod symbolic;
mod values;
mod wrapping;

pub use address::{Address, Reach};
pub use depan_solver::Int;
pub use exits::{CountedTest, ExitCount, TripCount};
pub use expr::{Expr, ExprId, Kind};
pub use facts::Context;
pub use front::{Description, Disposition, Mismatch, Scev, Snapshot, Verification};
pub use integer::{Definition, Monomial, Poly, Symbol};
pub use limits::{Limits, Omissions};
pub use proof::{NoWrap, Source};
pub use sign::{End, Sign};
pub use stats::Stats;
