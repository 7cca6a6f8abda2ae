//! An access and its shape.

use depan_ir::{LoopId, ValueId};

/// An instruction that touches memory. Its id is its position in [`Analysis::accesses`](crate::Analysis::accesses).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// The instruction.
    pub instruction: ValueId,
    /// The id of the innermost loop around it.
    pub in_loop: Option<LoopId>,
    /// Whether it may read.
    pub reads: bool,
    /// Whether it may write.
    pub writes: bool,
    /// Whether it is on a stack slot that became an SSA value. It then has no dependences.
    pub promoted: bool,
    /// The pointer that its address is computed from, such as `%a`.
    pub base: Option<String>,
    /// Its size in bytes, if constant.
    pub size: Option<u64>,
    /// The validated shape, outermost first; empty when the address is not understood.
    pub subscripts: Vec<Subscript>,
}

/// One dimension of an access.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subscript {
    /// The size of the dimension in elements; `None` for the outermost.
    pub dimension: Option<String>,
    /// The index, such as `{4,+,1}<%for.body>`.
    pub expr: String,
    /// Whether the SCEV core proved that it does not wrap as an unsigned number. [`AddressNotes`](crate::AddressNotes) says how.
    pub nuw: bool,
    /// Whether it proved that it does not wrap as a signed number.
    pub nsw: bool,
}
