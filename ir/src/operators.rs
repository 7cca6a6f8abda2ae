//! The operators, predicates and flags of instructions.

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
        /// `contract` or `fast`
        const CONTRACT = 1 << 11;
        /// No flag of LLVM's. The source language says that the signed result fits, whether or not it is used.
        const NEVER_OVERFLOWS = 1 << 12;
    }
}

/// An integer operation on two operands. The set is closed: any that LLVM adds gets an [`Op`](crate::Op) of its own.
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
#[non_exhaustive]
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

/// A conversion between integers and pointers. Those to and from floating point are [`Op::Pure`](crate::Op::Pure).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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

/// How an `atomicrmw` combines the old value with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "named after LLVM's operations")]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    UMin,
    UMax,
    /// Any other, such as `nand` or `fadd`.
    Other,
}

/// An integer comparison. The set is closed.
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
