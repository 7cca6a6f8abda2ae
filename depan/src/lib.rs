//! A sound and exact memory-dependence analyser for LLVM IR.
//!
//! ```
//! use depan::{Direction, Kind, Options};
//!
//! // for (long i = 4; i < 100; i++) a[i] = a[i - 4];
//! let module = depan::ir::parse("
//!     define void @shift(ptr %a) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 4, %entry ], [ %next, %loop ]
//!       %to = getelementptr i64, ptr %a, i64 %i
//!       %from = getelementptr i64, ptr %to, i64 -4
//!       %x = load i64, ptr %from
//!       store i64 %x, ptr %to
//!       %next = add i64 %i, 1
//!       %more = icmp slt i64 %next, 100
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }")?;
//! let analysis = depan::analyse(&module, &module.functions[0], &Options::default());
//!
//! let [dependence] = &analysis.dependences().collect::<Vec<_>>()[..] else { unreachable!() };
//! assert_eq!((dependence.source.index(), dependence.sink.index(), dependence.kind), (1, 0, Kind::Flow));
//! assert_eq!(dependence.vectors[0].direction[..], [Direction::Less]);
//! assert_eq!(dependence.vectors[0].distance[..], [Some(4)]);
//!
//! let verdict = &analysis.loops[0];
//! assert_eq!(verdict.max_safe_width, Some(4));
//! assert!(verdict.vectorizable && !verdict.parallel);
//! # Ok::<(), depan::ir::ParseError>(())
//! ```
//!
//! [`Analyser`] also explains a pair and finds witnesses, [`json`] serializes the result, and [`transform`] says how a
//! nest may be rearranged.

// The modules are layers. `tests/layers.rs` has their order.
mod access;
mod alias;
mod analyser;
mod calls;
mod checks;
#[doc(hidden)]
pub mod demangle;
mod dependence;
mod fatal_paths;
mod forks;
pub mod json;
mod limits;
mod loops;
mod pairs;
mod report;
pub mod transform;

pub use access::{Expression, SubscriptExpression};
pub use analyser::Analyser;
pub use depan_ir as ir;
pub use depan_scev as scev;
pub use depan_solver::Int;
pub use dependence::Analysis;
pub use limits::{Limit, Limits};
/// The version of `petgraph` that [`Analysis::graph`] uses.
pub use petgraph;
pub use report::{
    Access, AccessId, AddressNotes, Blocker, Check, CheckId, CheckKind, Component, Dependence, Direction,
    DistanceRange, Distances, Explanation, GraphChecks, Kind, Legality, Licence, Loop, MemoryLink, Need, Obstacle,
    Operator, Options, Outsider, PairAnswer, ParallelPlan, Plans, Promise, Reason, Recurrence, RecurrenceKind,
    ReductionOperator, Role, Scope, Storage, Subscript, Term, UnknownGroup, UnrollAndJam, Variable, Vector, VectorPlan,
    Witness,
};

/// The dependences of one function, and what they allow for each of its loops.
pub fn analyse(module: &ir::Module<'_>, function: &ir::Function<'_>, options: &Options) -> Analysis {
    Analyser::new(module, function, &ir::ControlFlow::new(function), options).analyse()
}
