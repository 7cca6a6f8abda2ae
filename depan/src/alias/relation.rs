//! What aliasing can say of two locations, and the rules by which it says so.

use depan_ir::LoopId;

/// What is known of two locations before their addresses are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    /// No two instances in one call of the function conflict.
    Disjoint(Why),
    /// Both locations are inside this loop, and instances in the same iteration of one entry to it do not conflict.
    DisjointWithin(LoopId, Why),
    /// The addresses decide.
    MayOverlap,
    /// They must stay in order whatever their addresses, even if both only read.
    Ordered,
}

/// The rule that separates two locations. Where several are needed, the last in this order is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Why {
    DistinctObjects,
    Inaccessible,
    LocalAgainstArgument,
    NoAlias,
    DoesNotEscape,
    LargerThanObject,
    Errno,
    ConstantMemory,
    Callers,
    Tbaa,
    AliasScope,
}

impl Why {
    /// A phrase that completes "independent because ...".
    pub fn description(self) -> &'static str {
        match self {
            Why::DistinctObjects => "they are in distinct objects",
            Why::LocalAgainstArgument => "an argument cannot point to an object made during the call",
            Why::NoAlias => "one goes through a noalias argument and the other does not",
            Why::DoesNotEscape => "the address of one's object does not escape",
            Why::LargerThanObject => "one access is larger than the other's object",
            Why::Errno => "one touches only errno, and the other cannot",
            Why::Inaccessible => "one touches only memory that the program cannot address",
            Why::ConstantMemory => "one reads memory that does not change",
            Why::Callers => "all callers are known, and each passes distinct objects",
            Why::Tbaa => "their types cannot alias (TBAA)",
            Why::AliasScope => "an alias scope separates them",
        }
    }
}
