//! A function body: tables of values and blocks.

use std::borrow::Cow;
use std::ops::Index;

use crate::{BlockId, CallAttributes, GlobalId, MetadataId, Op, Type, ValueId};

/// An argument, constant or instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Value<'s> {
    /// How it is computed.
    pub op: Op<'s>,
    /// Its type.
    pub ty: Type,
    /// The block that defines it; `None` for arguments and constants.
    pub block: Option<BlockId>,
    /// Its position among the instructions of `block`.
    pub position: u32,
    /// An instruction's text, without indentation or comment; an argument's name; a constant without its type.
    pub text: &'s str,
    /// Its `!dbg` attachment.
    pub location: Option<MetadataId>,
}

/// A basic block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block<'s> {
    /// Its label without quotes or escapes; an unnamed block has its number.
    pub name: Cow<'s, str>,
    /// Its instructions: phis first, and one terminator last.
    pub instructions: Vec<ValueId>,
    /// Whether its terminator has `llvm.loop.mustprogress`.
    pub must_progress: bool,
}

/// A function with a body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function<'s> {
    /// Its name without `@`, quotes or escapes.
    pub name: Cow<'s, str>,
    /// Its entry in the module's table of globals.
    pub global: GlobalId,
    /// Its arguments, in order.
    pub arguments: Vec<ValueId>,
    /// Its attributes, with one `params` entry per argument.
    pub attributes: CallAttributes,
    /// Its blocks, in text order.
    pub blocks: Vec<Block<'s>>,
    /// Its arguments, instructions and constants. Equal integer constants and globals share an entry.
    pub values: Vec<Value<'s>>,
}

impl<'s> Index<ValueId> for Function<'s> {
    type Output = Value<'s>;

    fn index(&self, id: ValueId) -> &Value<'s> {
        &self.values[id.index()]
    }
}

impl<'s> Index<BlockId> for Function<'s> {
    type Output = Block<'s>;

    fn index(&self, id: BlockId) -> &Block<'s> {
        &self.blocks[id.index()]
    }
}
