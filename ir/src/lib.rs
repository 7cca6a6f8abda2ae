//! Reads LLVM IR text, and finds its control flow, dominators and loops.

mod attributes;
mod error;
mod flow;
mod function;
mod ids;
mod layout;
pub mod limits;
mod metadata;
mod module;
mod op;
mod types;

pub use attributes::{CallAttributes, MemoryEffects, ModRef, ParamAttributes, ParamFlags, PromiseFlags, ValueRange};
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
pub use types::{Scalar, Type};

/// Reads a module.
pub fn parse(_text: &str) -> Result<Module<'_>, ParseError> {
    Err(ParseError { line: 1, column: 1, span: 0..0, message: "the reader is not built yet".into() })
}
