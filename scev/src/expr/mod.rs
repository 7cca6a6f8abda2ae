//! Immutable, interned, flag-free expressions that denote values modulo 2^width.
//!
//! An expression is read at a program point that all of its leaves dominate. A leaf stands for the latest value of
//! its SSA name, and a recurrence for its value at the latest iteration of its loop. The constructors use only
//! identities of modular arithmetic, so what they return never depends on what has been proved or asked before.

mod arena;
mod arithmetic;
mod casts;
mod choices;
mod display;
mod division;
mod extensions;
mod rewrite;

use std::hash::{BuildHasher, Hash};

use depan_ir::{BinaryOp, LoopId, Predicate, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

pub(crate) use arena::Arena;
pub(crate) use display::Printer;
pub(crate) use division::log2;
pub(crate) use extensions::extends_without_wrap;

use crate::place::Rank;
use crate::sign::{End, Sign};

/// An expression of one [`Scev`](crate::Scev). Two ids are equal exactly when the expressions are; their order
/// means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExprId(u32);

impl ExprId {
    pub(crate) fn new(index: usize) -> ExprId {
        ExprId(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) type Operands = SmallVec<[ExprId; 4]>;

/// An operation of the ring of integers modulo 2^width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ring {
    Add,
    Sub,
    Mul,
}

/// The operation at the root of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A constant, as a signed number.
    Constant(Int),
    /// The low bits of the operand.
    Trunc,
    /// The operand, widened with zeros.
    ZExt,
    /// The operand, widened with its sign.
    SExt,
    /// The address of a pointer leaf.
    PtrToInt,
    /// The sum of the operands, of which at most one is a pointer.
    Add,
    /// The product of the operands.
    Mul,
    /// A quotient, rounded towards zero.
    Div(Sign),
    /// `{a,+,b,+,c}` is `a + b·k + c·k(k-1)/2` in iteration `k` of the loop, and so on for more operands.
    Recurrence(LoopId),
    /// The least or greatest operand.
    Extremum(Sign, End),
    /// The unsigned minimum, which does not look past an operand that is zero.
    SequentialUMin,
    /// A bitwise operation or shift that is no arithmetic.
    Bitwise(BinaryOp),
    /// A comparison, one bit wide.
    Compare(Predicate),
    /// The second operand if the first is true, else the third.
    Select,
    /// A value that the core does not look into.
    Unknown(ValueId),
}

impl Kind {
    fn order(&self) -> (u8, usize) {
        match self {
            Kind::Constant(_) => (0, 0),
            Kind::Trunc => (1, 0),
            Kind::ZExt => (2, 0),
            Kind::SExt => (3, 0),
            Kind::Add => (4, 0),
            Kind::Mul => (5, 0),
            Kind::Div(sign) => (6, *sign as usize),
            Kind::Recurrence(id) => (7, id.index()),
            Kind::Extremum(sign, end) => (8, *sign as usize * 2 + *end as usize),
            Kind::SequentialUMin => (9, 0),
            Kind::Bitwise(op) => (10, *op as usize),
            Kind::Compare(predicate) => (11, *predicate as usize),
            Kind::Select => (12, 0),
            Kind::PtrToInt => (13, 0),
            Kind::Unknown(value) => (14, value.index()),
        }
    }
}

/// One node of an expression.
#[derive(Debug, PartialEq, Eq)]
pub struct Expr {
    pub(crate) kind: Kind,
    pub(crate) operands: Operands,
    pub(crate) width: u32,
    pub(crate) pointer: bool,
    /// The latest place at which one of its leaves or loop counters changes.
    pub(crate) rank: Rank,
}

impl Clone for Expr {
    #[inline]
    fn clone(&self) -> Expr {
        Expr { kind: self.kind.clone(), operands: Operands::from_slice(&self.operands), ..*self }
    }
}

impl Expr {
    /// The operation.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The operands, in canonical order.
    pub fn operands(&self) -> &[ExprId] {
        &self.operands
    }

    /// The width in bits. For a pointer, the width of its index.
    pub fn width(&self) -> u32 {
        self.width
    }
}

/// A value whose expression, written out as a tree, would have more nodes than this stays unknown. This bounds the
/// depth of every recursion over expressions and the length of their text.
pub(crate) const MAX_SIZE: u32 = 160;

/// [`MAX_SIZE`] for a function with loops this deep. An array of rank `r` has `r` strides of up to `r` extents each.
pub(crate) fn max_size(depth: u32) -> u32 {
    const MAX_RANK: u32 = 16;
    MAX_SIZE.max(4 * depth.min(MAX_RANK).pow(2))
}

/// A hash that is good enough to name things by. Symbols whose hashes collide are numbered in order of creation, and a
/// linear hash such as `FxHash` collides on numbers that differ by 2^63.
pub(crate) fn mix(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
