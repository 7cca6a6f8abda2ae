//! What a value is: an argument, a constant or the result of an instruction.

use crate::{
    AtomicOp, BinaryOp, BlockId, CallAttributes, CastOp, Flags, FloatOp, GlobalId, IntConstant, List, MetadataId,
    Predicate, ValueId, ValueRange,
};

/// One index of a `getelementptr`, with its type resolved to bytes. The set is closed: an address that these cannot
/// describe is an [`Op::Pure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// A struct field at this byte offset.
    Field(u64),
    /// `index`, sign-extended or truncated to the index width, times `stride` bytes.
    #[non_exhaustive]
    Scaled {
        /// The index operand.
        index: ValueId,
        /// The allocation size of the element; times `vscale` if scalable.
        stride: u64,
        /// Whether the element is a scalable vector.
        scalable: bool,
    },
}

/// How a memory operation is ordered with other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "named after LLVM's orderings")]
pub enum Ordering {
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The alias metadata of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AliasTags {
    /// `!tbaa`
    pub tbaa: Option<MetadataId>,
    /// `!alias.scope`
    pub scopes: Option<MetadataId>,
    /// `!noalias`
    pub noalias: Option<MetadataId>,
    /// `!llvm.access.group`
    pub groups: Option<MetadataId>,
}

/// What loads, stores and atomic updates have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessInfo {
    /// The address.
    pub pointer: ValueId,
    /// The store size in bytes; `None` for a scalable type.
    pub size: Option<u64>,
    /// The alignment of the address: as written, else that of the type.
    pub align: u64,
    /// `volatile`
    pub volatile: bool,
    /// The strongest ordering named.
    pub ordering: Ordering,
    /// Alias metadata.
    pub tags: AliasTags,
    /// `!invariant.load`
    pub invariant: bool,
    /// The hull of `!range`. Outside it the loaded value is poison.
    pub range: Option<Box<ValueRange>>,
    /// The node of `!range`. It may have gaps that the hull does not show, in which the value is poison too.
    pub range_node: Option<MetadataId>,
    /// Whether other metadata may make the loaded value poison, as `!nonnull` and `!align` do without `!noundef`.
    pub may_be_made_poison: bool,
}

/// An `alloca`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alloca {
    /// The allocation size of one element; `None` for a scalable type.
    pub element_size: Option<u64>,
    /// The number of elements; `None` for one.
    pub count: Option<ValueId>,
    /// The alignment: as written, else that of the type.
    pub align: u64,
}

/// A `switch`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Switch {
    /// What is tested.
    pub value: ValueId,
    /// Where it goes if no case matches.
    pub default: BlockId,
    /// Each an [`Op::Int`], and where it goes.
    pub cases: List<(ValueId, BlockId)>,
}

/// A `call`, `invoke` or `callbr`. An unknown instruction with successors is a call of an [`Op::Constant`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call<'s> {
    /// What is called; inline assembly is an [`Op::Constant`].
    pub callee: ValueId,
    /// The callee's name without `@`, if the call is direct.
    pub callee_name: Option<&'s str>,
    /// The arguments. A metadata operand is an [`Op::Metadata`].
    pub args: List<ValueId>,
    /// The operands of all operand bundles.
    pub bundle_operands: List<ValueId>,
    /// Those of the call site, the callee and, for an intrinsic, LLVM's definition; one `params` entry per argument.
    pub attributes: CallAttributes,
    /// Fast-math flags.
    pub flags: Flags,
    /// Alias metadata.
    pub tags: AliasTags,
    /// Empty for `call`. The first is where `invoke` and `callbr` continue normally.
    pub successors: List<BlockId>,
}

impl<'s> Call<'s> {
    /// The callee's name after `llvm.`, type suffixes included, if it is an intrinsic.
    pub fn intrinsic(&self) -> Option<&'s str> {
        self.callee_name?.strip_prefix("llvm.")
    }

    /// The callee's name after `llvm.` without type suffixes, such as `memcpy` or `sadd.with.overflow`.
    pub fn intrinsic_family(&self) -> Option<&'s str> {
        self.intrinsic().map(intrinsic_family)
    }
}

/// The name of an intrinsic without its type suffixes: `memcpy.inline` for `memcpy.inline.p0.p0.i64`.
pub(crate) fn intrinsic_family(name: &str) -> &str {
    let starts_type = |rest: &str| {
        let digits = rest.trim_start_matches(|c: char| c.is_ascii_lowercase());
        matches!(&rest[..rest.len() - digits.len()], "p" | "i" | "f" | "v" | "a" | "b" | "bf" | "nxv" | "ppcf")
            && digits.starts_with(|c: char| c.is_ascii_digit())
    };
    let mut dots = name.bytes().enumerate().filter(|&(_, byte)| byte == b'.');
    dots.find(|&(dot, _)| starts_type(&name[dot + 1..])).map_or(name, |(dot, _)| &name[..dot])
}

/// How a value is computed. A constant expression has the `Op` of the like instruction, and no block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "fields are named after the operands in LLVM's language reference")]
pub enum Op<'s> {
    /// The function's argument at this position.
    Argument(u32),
    /// A scalar integer constant.
    Int(IntConstant),
    /// The null pointer.
    Null,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The address of a global.
    Global(GlobalId),
    /// A metadata operand; `None` unless it is a numbered node.
    Metadata(Option<MetadataId>),
    /// Any other constant, with the globals and constant expressions in it. Only its [text](crate::Value::text) tells
    /// it from another.
    #[non_exhaustive]
    Constant { operands: List<ValueId> },
    /// Integer arithmetic, on scalars or vectors.
    #[non_exhaustive]
    Binary { op: BinaryOp, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// Floating-point arithmetic or comparison. `fneg` has its operand on both sides.
    #[non_exhaustive]
    Float { op: FloatOp, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// A conversion.
    #[non_exhaustive]
    Cast { op: CastOp, flags: Flags, value: ValueId },
    /// `icmp`
    #[non_exhaustive]
    ICmp { predicate: Predicate, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// `select`
    #[non_exhaustive]
    Select { flags: Flags, condition: ValueId, if_true: ValueId, if_false: ValueId },
    /// `phi`, with one entry per distinct predecessor, unreachable ones included.
    Phi(List<(BlockId, ValueId)>),
    /// `getelementptr`
    #[non_exhaustive]
    Gep { flags: Flags, base: ValueId, steps: List<GepStep> },
    /// `freeze`
    Freeze(ValueId),
    /// `extractvalue` with one index; with more it is [`Op::Pure`].
    #[non_exhaustive]
    ExtractValue { aggregate: ValueId, index: u32 },
    /// `alloca`
    Alloca(Box<Alloca>),
    /// `load`
    Load(Box<AccessInfo>),
    /// `store`
    #[non_exhaustive]
    Store { access: Box<AccessInfo>, value: ValueId },
    /// `atomicrmw`
    #[non_exhaustive]
    AtomicRmw { access: Box<AccessInfo>, operation: AtomicOp, value: ValueId },
    /// `cmpxchg`
    #[non_exhaustive]
    CmpXchg { access: Box<AccessInfo>, expected: ValueId, value: ValueId },
    /// `fence`
    Fence,
    /// `call`, `invoke` or `callbr`.
    Call(Box<Call<'s>>),
    /// Any other instruction that touches no memory.
    Pure(List<ValueId>),
    /// `va_arg`, a funclet pad, or an instruction that the reader does not know: it may touch any memory.
    Opaque(List<ValueId>),
    /// `br` without a condition.
    Jump(BlockId),
    /// `br` with a condition.
    #[non_exhaustive]
    Branch { condition: ValueId, if_true: BlockId, if_false: BlockId },
    /// `switch`
    Switch(Box<Switch>),
    /// `ret`
    Return(Option<ValueId>),
    /// `unreachable`
    Unreachable,
    /// Any other terminator: `indirectbr`, `resume`, `catchswitch`, `catchret`, `cleanupret`.
    #[non_exhaustive]
    Transfer { operand: ValueId, successors: List<BlockId> },
}
