//! What attributes promise about functions, calls, arguments and results.

use crate::{IntConstant, List};

bitflags::bitflags! {
    /// Whether memory may be read or written.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        /// It may be read.
        const READ = 1;
        /// It may be written.
        const WRITE = 2;
    }

    /// Promises about a function or a call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PromiseFlags: u16 {
        /// `mustprogress`
        const MUST_PROGRESS = 1;
        /// `willreturn`
        const WILL_RETURN = 1 << 1;
        /// `nounwind`
        const NO_UNWIND = 1 << 2;
        /// `noreturn`
        const NO_RETURN = 1 << 3;
        /// `returns_twice`, or a call of a C library function that does
        const RETURNS_TWICE = 1 << 4;
        /// `null_pointer_is_valid`
        const NULL_IS_VALID = 1 << 5;
        /// `nobuiltin`, or `"no-builtins"`
        const NO_BUILTIN = 1 << 6;
        /// `nosync`
        const NO_SYNC = 1 << 7;
        /// `strictfp`
        const STRICT_FP = 1 << 8;
        /// `optsize`, `minsize` or `optnone`
        const KEEP_SMALL = 1 << 9;
        /// `noinline`
        const NO_INLINE = 1 << 10;
        /// `speculatable`: no arguments make the call undefined
        const SPECULATABLE = 1 << 11;
        /// `norecurse`
        const NO_RECURSE = 1 << 12;
    }

    /// Promises about an argument or a result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u16 {
        /// `noalias`
        const NO_ALIAS = 1;
        /// `nocapture`, or a `captures(...)` that lets no provenance out, not even through the result
        const NO_CAPTURE = 1 << 1;
        /// `noundef`
        const NO_UNDEF = 1 << 2;
        /// `nonnull`
        const NON_NULL = 1 << 3;
        /// `readonly` or `readnone`
        const NO_WRITE = 1 << 4;
        /// `writeonly` or `readnone`
        const NO_READ = 1 << 5;
        /// `byval`
        const BY_VALUE = 1 << 6;
        /// `returned`
        const RETURNED = 1 << 7;
    }
}

/// The `memory(...)` attribute, or the older `readnone`, `argmemonly` and their kin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryEffects {
    /// Memory reached through pointer arguments.
    pub arguments: ModRef,
    /// Memory that the module cannot reach.
    pub inaccessible: ModRef,
    /// `errno`.
    pub errno: ModRef,
    /// Everything else.
    pub other: ModRef,
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self { arguments: ModRef::all(), inaccessible: ModRef::all(), errno: ModRef::all(), other: ModRef::all() }
    }
}

/// The integers from `low` up to but not including `high`, wrapping around.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueRange {
    /// The first value.
    pub low: IntConstant,
    /// One past the last value.
    pub high: IntConstant,
}

/// The attributes of one argument or result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParamAttributes {
    /// The attributes that have no operands.
    pub flags: ParamFlags,
    /// `dereferenceable(N)`, or 0.
    pub dereferenceable: u64,
    /// `align N`, or 0.
    pub align: u64,
    /// `range(...)`, or the hull of `!range`. Outside it the value is poison.
    pub range: Option<Box<ValueRange>>,
}

/// The attributes of a function, or of a call site merged with those of its callee.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallAttributes {
    /// The attributes that have no operands.
    pub flags: PromiseFlags,
    /// What the function may read and write.
    pub memory: MemoryEffects,
    /// The attributes of the result.
    pub result: ParamAttributes,
    /// The attributes of each argument, in order.
    pub params: List<ParamAttributes>,
}

impl MemoryEffects {
    /// The same access to every kind of memory.
    pub const fn uniform(access: ModRef) -> Self {
        Self { arguments: access, inaccessible: access, errno: access, other: access }
    }

    fn combine(self, with: Self, operation: fn(ModRef, ModRef) -> ModRef) -> Self {
        Self {
            arguments: operation(self.arguments, with.arguments),
            inaccessible: operation(self.inaccessible, with.inaccessible),
            errno: operation(self.errno, with.errno),
            other: operation(self.other, with.other),
        }
    }

    pub(crate) fn union(self, with: Self) -> Self {
        self.combine(with, ModRef::union)
    }

    pub(crate) fn intersection(self, with: Self) -> Self {
        self.combine(with, ModRef::intersection)
    }
}

impl ParamAttributes {
    /// Adds what `other` promises of the same value.
    pub(crate) fn include(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.align = self.align.max(other.align);
        if self.range.is_none() {
            self.range.clone_from(&other.range);
        }
    }
}
