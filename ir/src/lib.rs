//! Reads LLVM IR text, and finds its control flow, dominators and loops.

mod attributes;
mod debug;
mod error;
mod flow;
mod function;
mod ids;
mod layout;
pub mod limits;
mod metadata;
mod module;
mod op;
mod promote;
mod reader;
mod types;
mod verify;

pub use attributes::{CallAttributes, MemoryEffects, ModRef, ParamAttributes, ParamFlags, PromiseFlags, ValueRange};
pub use debug::{Language, LoopMarks};
pub use error::ParseError;
pub use flow::{ControlFlow, Loop};
pub use function::{Block, Function, Value};
pub use ids::{BlockId, GlobalId, LoopId, MetadataId, ValueId};
pub use layout::DataLayout;
pub use metadata::MetadataOperand;
pub use module::{Global, GlobalKind, Location, Module};
pub use op::{
    AccessInfo, AliasTags, BinaryOp, Call, CastOp, Flags, FloatOp, GepStep, IntConstant, Op, Ordering, Predicate,
};
pub use reader::{describe_foreign, parse};
pub use types::{Scalar, Type};
