//! What a value is: an argument, a constant or the result of an instruction.

use smallvec::SmallVec;

use crate::{BlockId, CallAttributes, GlobalId, MetadataId, ValueId, ValueRange};

/// An integer constant, sign-extended from its width: `i1 true` is -1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IntConstant {
    /// Every constant that fits 64 bits.
    Small(i64),
    /// Every other.
    Big(Box<rug::Integer>),
}

impl IntConstant {
    /// Its signed value, if that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self {
            Self::Small(value) => Some(*value),
            Self::Big(_) => None,
        }
    }

    /// Its signed value.
    pub fn to_integer(&self) -> rug::Integer {
        match self {
            Self::Small(value) => (*value).into(),
            Self::Big(value) => (**value).clone(),
        }
    }
}

bitflags::bitflags! {
    /// The flags of an instruction. All but the floating-point ones make its result poison when broken.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `nuw`
        const NUW = 1;
        /// `nsw`
        const NSW = 1 << 1;
        /// `exact`
        const EXACT = 1 << 2;
        /// `disjoint`
        const DISJOINT = 1 << 3;
        /// `nneg`
        const NNEG = 1 << 4;
        /// `samesign`
        const SAME_SIGN = 1 << 5;
        /// `inbounds`; `NUSW` is set with it
        const IN_BOUNDS = 1 << 6;
        /// `nusw`
        const NUSW = 1 << 7;
        /// `reassoc` or `fast`
        const REASSOC = 1 << 8;
        /// `nnan` or `fast`
        const NO_NANS = 1 << 9;
        /// `nsz` or `fast`
        const NO_SIGNED_ZEROS = 1 << 10;
    }
}

/// An integer operation on two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after LLVM's opcodes")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

/// A floating-point operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after LLVM's opcodes")]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    Cmp,
}

/// A conversion between integers and pointers. Those to and from floating point are [`Op::Pure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after LLVM's opcodes")]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    PtrToInt,
    PtrToAddr,
    IntToPtr,
    BitCast,
    AddrSpaceCast,
}

/// An integer comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after LLVM's predicates")]
pub enum Predicate {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl Predicate {
    /// The predicate that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Predicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
            Slt => Sge,
            Sle => Sgt,
            Sgt => Sle,
            Sge => Slt,
        }
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        match self {
            Eq => Eq,
            Ne => Ne,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
        }
    }

    /// Whether it orders its operands as signed numbers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

/// One index of a `getelementptr`, with its type resolved to bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// A struct field at this byte offset.
    Field(u64),
    /// `index`, sign-extended or truncated to the index width, times `stride` bytes.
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
    pub args: SmallVec<[ValueId; 4]>,
    /// The operands of all operand bundles.
    pub bundle_operands: Vec<ValueId>,
    /// Those of the call site, the callee and, for an intrinsic, LLVM's definition; one `params` entry per argument.
    pub attributes: CallAttributes,
    /// Fast-math flags.
    pub flags: Flags,
    /// Alias metadata.
    pub tags: AliasTags,
    /// Empty for `call`. The first is where `invoke` and `callbr` continue normally.
    pub successors: SmallVec<[BlockId; 2]>,
}

impl<'s> Call<'s> {
    /// The callee's name after `llvm.`, type suffixes included, if it is an intrinsic.
    pub fn intrinsic(&self) -> Option<&'s str> {
        self.callee_name?.strip_prefix("llvm.")
    }

    /// The callee's name after `llvm.` without type suffixes, such as `memcpy` or `sadd.with.overflow`.
    pub fn intrinsic_family(&self) -> Option<&'s str> {
        self.intrinsic().map(crate::reader::intrinsic_family)
    }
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
    /// Any other constant, as its text and the globals and constant expressions in it.
    Constant { text: &'s str, operands: Box<[ValueId]> },
    /// Integer arithmetic, on scalars or vectors.
    Binary { op: BinaryOp, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// Floating-point arithmetic or comparison. `fneg` has its operand on both sides.
    Float { op: FloatOp, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// A conversion.
    Cast { op: CastOp, flags: Flags, value: ValueId },
    /// `icmp`
    ICmp { predicate: Predicate, flags: Flags, lhs: ValueId, rhs: ValueId },
    /// `select`
    Select { flags: Flags, condition: ValueId, if_true: ValueId, if_false: ValueId },
    /// `phi`, with one entry per distinct predecessor, unreachable ones included.
    Phi(Box<[(BlockId, ValueId)]>),
    /// `getelementptr`
    Gep { flags: Flags, base: ValueId, steps: Box<[GepStep]> },
    /// `freeze`
    Freeze(ValueId),
    /// `extractvalue` with one index; with more it is [`Op::Pure`].
    ExtractValue { aggregate: ValueId, index: u32 },
    /// `alloca` of `count` elements; `element_size` is `None` for a scalable type.
    Alloca { element_size: Option<u64>, count: Option<ValueId>, align: u64 },
    /// `load`
    Load(Box<AccessInfo>),
    /// `store`
    Store { access: Box<AccessInfo>, value: ValueId },
    /// `atomicrmw`, with its operation as written.
    AtomicRmw { access: Box<AccessInfo>, operation: &'s str, value: ValueId },
    /// `cmpxchg`
    CmpXchg { access: Box<AccessInfo>, expected: ValueId, value: ValueId },
    /// `fence`
    Fence,
    /// `call`, `invoke` or `callbr`.
    Call(Box<Call<'s>>),
    /// Any other instruction that touches no memory.
    Pure(Box<[ValueId]>),
    /// `va_arg`, a funclet pad, or an instruction that the reader does not know: it may touch any memory.
    Opaque(Box<[ValueId]>),
    /// `br` without a condition.
    Jump(BlockId),
    /// `br` with a condition.
    Branch { condition: ValueId, if_true: BlockId, if_false: BlockId },
    /// `switch`; each case is an [`Op::Int`].
    Switch { value: ValueId, default: BlockId, cases: Box<[(ValueId, BlockId)]> },
    /// `ret`
    Return(Option<ValueId>),
    /// `unreachable`
    Unreachable,
    /// Any other terminator: `indirectbr`, `resume`, `catchswitch`, `catchret`, `cleanupret`.
    Transfer { operands: Box<[ValueId]>, successors: Box<[BlockId]> },
}
