//! Reads LLVM IR text, and finds its control flow, dominators and loops.
//!
//! ```
//! let text = "
//!     define void @clear(ptr %a, i64 %n) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %p = getelementptr inbounds i32, ptr %a, i64 %i
//!       store i32 0, ptr %p
//!       %next = add nuw i64 %i, 1
//!       %done = icmp eq i64 %next, %n
//!       br i1 %done, label %exit, label %loop
//!     exit:
//!       ret void
//!     }";
//! let module = depan_ir::parse(text)?;
//! let function = &module.functions[0];
//! let flow = depan_ir::ControlFlow::new(function);
//!
//! let store = function.instructions().map(|id| &function[id]).find(|value| value.opcode() == "store").unwrap();
//! let access = store.op.access().unwrap();
//! assert_eq!((&*function.name_of(access.pointer), access.size), ("%p", Some(4)));
//! let around = flow.loop_of(store.block.unwrap()).unwrap();
//! assert_eq!(function[flow[around].header].name, "loop");
//! # Ok::<(), depan_ir::ParseError>(())
//! ```
//!
//! # What a module guarantees
//!
//! - Every value, block, global and type that is used is defined, and operands have the types that their instruction
//!   needs. So do the arguments of common intrinsics; those of any other call may differ from its callee's.
//! - Every block ends in its only terminator, and nothing branches to the entry.
//! - In reachable code, definitions dominate their uses. Unreachable code may hold cycles without a phi.
//! - Stack slots that are only loaded and stored are [promoted](Value::promoted) to SSA values.
//! - An argument of a function whose callers are all known has the `range` of the constants that they pass.
//! - In a module from flang, subscripts and bounds have the flags that Fortran's rules justify.
//! - An attribute or attachment that is not known promises nothing. An instruction that is not known is an
//!   [`Op::Opaque`], which may touch any memory.
//!
//! The reader takes the text of LLVM 14 and later, with typed or opaque pointers, within the [`limits`]. Lines end in
//! LF, CR or both, and a string must end on the line where it starts. Without a `target datalayout`, a common
//! `target triple` decides the layout.
//!
//! A module is for reading. Its structs and enums are `#[non_exhaustive]` unless their documentation says that they are
//! closed.
//!
//! The cargo feature `llvm` adds the module `llvm`, which reads bitcode and converts modules of the `llvm-ir` crate.

mod attributes;
pub mod calls;
mod debug;
mod error;
mod flow;
mod fortran;
mod frames;
mod function;
mod holders;
mod ids;
mod integer;
mod layout;
mod libm;
pub mod limits;
pub mod lines;
mod list;
#[cfg(feature = "llvm")]
pub mod llvm;
mod metadata;
mod module;
mod op;
mod operands;
mod operators;
mod owned;
mod passed;
mod program;
mod promote;
mod reader;
mod skeleton;
mod source;
mod syntax;
mod terms;
pub mod text;
mod types;
mod vscale;
mod written_terms;

pub use attributes::{CallAttributes, MemoryEffects, ModRef, ParamAttributes, ParamFlags, PromiseFlags, ValueRange};
pub use debug::LoopMarks;
pub use error::ParseError;
pub use flow::{ControlFlow, Loop};
pub use fortran::{DescriptorField, RuntimeCall, Section};
pub use frames::Frame;
pub use function::{Block, Function, Value};
pub use ids::{BlockId, GlobalId, LoopId, MetadataId, ValueId};
pub use integer::IntConstant;
pub use layout::DataLayout;
pub use libm::is_math_function;
pub use list::List;
pub use metadata::MetadataOperand;
pub use module::{Global, GlobalKind, Location, Module};
pub use op::{AccessInfo, AliasTags, Alloca, Call, GepStep, Op, Ordering, Switch};
pub use operators::{AtomicOp, BinaryOp, CastOp, Flags, FloatOp, Predicate};
pub use owned::OwnedModule;
pub use program::{Gap, Inlined, InlinedSize, Origin, gaps, link, link_part};
pub use reader::{describe_foreign, parse};
pub use source::{Language, Number, SourceLoop, SourceType, SourceVariable};
pub use terms::{Designator, DesignatorKind, SourceTerms, Witness};
pub use types::{Scalar, Type};
