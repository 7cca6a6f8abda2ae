//! The assignments to the source's variables in a function. The function keeps them, and `terms` finds and reads them.

use rustc_hash::FxHashMap;

use crate::{MetadataId, ValueId};

/// A variable in one inlined copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable {
    pub node: MetadataId,
    /// The call that was inlined.
    pub frame: Option<MetadataId>,
}

/// A variable, or the part of one that starts at some byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    pub variable: Variable,
    pub part: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assigned {
    Value(ValueId),
    /// A constant, or something computed from values.
    Other,
    /// The optimizer has lost track.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Assignment {
    /// The assignment has happened once this instruction is reached.
    pub before: ValueId,
    pub part: Option<u64>,
    pub value: Assigned,
}

#[derive(Debug, Default)]
pub(crate) struct Holders {
    /// In the order of the text.
    pub assignments: FxHashMap<Variable, Vec<Assignment>>,
    pub by_value: FxHashMap<ValueId, Vec<Holder>>,
    /// The variable in memory that each pointer is the address of.
    pub addresses: FxHashMap<ValueId, Vec<Variable>>,
    /// The promoted loads of each variable.
    pub reads: FxHashMap<Variable, Vec<ValueId>>,
    /// The source of the copies into each stack object, if all have the same.
    pub copies: FxHashMap<ValueId, Option<ValueId>>,
}
