//! Which transformations of a loop nest are legal, and what code they give.
//!
//! ```
//! use depan::ir::{ControlFlow, LoopId};
//! use depan::transform::{Nests, Refusal, Step};
//!
//! // for (i = 0; i < 8; i++) for (j = 0; j < 8; j++) a[i + 1][j] = a[i][j + 1];
//! let module = depan::ir::parse("
//!     define void @smear(ptr %a) {
//!     entry:
//!       br label %outer
//!     outer:
//!       %i = phi i64 [ 0, %entry ], [ %i1, %latch ]
//!       %i1 = add i64 %i, 1
//!       br label %inner
//!     inner:
//!       %j = phi i64 [ 0, %outer ], [ %j1, %inner ]
//!       %j1 = add i64 %j, 1
//!       %from = getelementptr [9 x i8], ptr %a, i64 %i, i64 %j1
//!       %to = getelementptr [9 x i8], ptr %a, i64 %i1, i64 %j
//!       %x = load i8, ptr %from
//!       store i8 %x, ptr %to
//!       %more = icmp ult i64 %j1, 8
//!       br i1 %more, label %inner, label %latch
//!     latch:
//!       %again = icmp ult i64 %i1, 8
//!       br i1 %again, label %outer, label %done
//!     done:
//!       ret void
//!     }")?;
//! let function = &module.functions[0];
//! let flow = ControlFlow::new(function);
//! let [i, j] = [0, 1].map(LoopId::new);
//! let nest = Nests::new(&module, function, &flow, &Default::default()).nest(i).unwrap();
//! assert!(nest.schedule(&[Step::Jam(j, 4)]).is_ok());
//! assert!(matches!(nest.schedule(&[Step::Order(vec![j, i])]), Err(Refusal::Forbidden { .. })));
//! # Ok::<(), depan::ir::ParseError>(())
//! ```
//!
//! 1. [`Nests`] *raises* one entry to a loop into a [`Nest`]: a tree of loops with affine bounds over statements, and the
//!    dependences between those statements.
//! 2. [`Nest::schedule`] rearranges the tree by some [`Step`]s, and tests the result against each dependence.
//! 3. [`Schedule::code`] spells out the lanes, remainders and pieces of that tree, for a code generator to follow.
//!
//! # Why a schedule computes what the nest did
//!
//! An *instance* is a statement with a value for the index of each loop that was around it. No step adds or drops an instance,
//! and each instance repeats the original instruction, so nothing is regrouped and no new load runs. What is left to show is that
//! each instance gets the same operands.
//!
//! - Values travel through memory and through *variables*, which stand for SSA values and phis. Each pair of instances that
//!   share a byte or a variable, and of which one writes, is covered by a [`Dependence`]. The finished tree is tested against
//!   all of them, so a mistake in choosing where a statement goes can only lead to a refusal.
//! - Each iteration of a variable's *home* loops has a copy of its own. Where a step makes several such iterations overlap, the
//!   variable gets a slot for each.
//! - Arithmetic on indices is no statement. It is a *recipe*, which is computed anew wherever it is needed.

mod affine;
mod code;
mod contraction;
mod cuts;
mod dependence;
mod distribution;
mod draft;
mod facts;
mod front;
mod indices;
mod keep;
mod layers;
mod legality;
mod memory;
mod motion;
mod nest;
mod program;
mod raise;
mod recipes;
mod refusal;
mod schedule;
mod sinking;
mod statement;
mod step;
mod storage;
mod tiling;
mod tree;
mod variables;
mod view;

pub use affine::{Affine, Unknown};
pub use code::{Code, For, Vote};
pub use dependence::{Cause, Dependence, Level};
pub use front::Nests;
pub use indices::IndexRange;
pub use motion::{Motion, Stride};
pub use nest::Nest;
pub use recipes::Recipe;
pub use refusal::{Refusal, Unsupported};
pub use schedule::Schedule;
pub use statement::{Computation, Operand, Statement, Variable};
pub use step::Step;
pub use storage::Storage;
pub use tree::{Axis, Branch, Condition, Loop, Node, Relation, Role, Tile, TileKind};

pub use crate::report::{ParameterId, StatementId, TileId, VariableId};
