//! Small integers that name the parts of a module. Analyses keep side tables indexed by them.

use std::num::NonZeroU32;

// Each holds its index plus one, so that an optional id takes no more room.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// The id at position `index` of its table.
            pub const fn new(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The position in its table.
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.index())
            }
        }
    )*};
}

ids! {
    /// An argument, instruction or constant of one function.
    ValueId "v";
    /// A basic block of one function. Blocks are numbered in text order; the entry is 0.
    BlockId "b";
    /// A natural loop of one function. Loops are numbered in pre-order, so a parent precedes its children.
    LoopId "l";
    /// A global variable, function or alias of a module.
    GlobalId "g";
    /// A metadata node of a module.
    MetadataId "m";
}
