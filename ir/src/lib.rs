//! Reads LLVM IR text, and finds its control flow, dominators and loops.

mod attributes;
mod function;
mod ids;
mod module;
mod op;
mod types;

pub use attributes::{CallAttributes, MemoryEffects, ModRef, ParamAttributes, ParamFlags, PromiseFlags, ValueRange};
pub use function::{Block, Function, Value};
pub use ids::{BlockId, GlobalId, LoopId, MetadataId, ValueId};
pub use module::{DataLayout, Global, GlobalKind, Location, Module};
pub use op::{
    AccessInfo, AliasTags, BinaryOp, Call, CastOp, Flags, FloatOp, GepStep, IntConstant, Op, Ordering, Predicate,
};
pub use types::{Scalar, Type};
