//! Immutable, interned, flag-free expressions that denote values modulo 2^width.
//!
//! An expression is read at a program point that all of its leaves dominate. A leaf stands for the latest value of
//! its SSA name, and a recurrence for its value at the latest iteration of its loop. The constructors use only
//! identities of modular arithmetic, so what they return never depends on what has been proved or asked before.

mod arithmetic;
mod casts;
mod choices;
mod display;
mod division;
mod rewrite;

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use depan_ir::{BinaryOp, LoopId, Predicate, ValueId};
use depan_solver::Int;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub(crate) use display::Printer;
pub(crate) use division::log2;

use crate::Sign;
use crate::place::Rank;

/// An expression of one [`Scev`](crate::Scev). Two ids are equal exactly when the expressions are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// Which end of an order an extremum picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    /// The least value.
    Min,
    /// The greatest value.
    Max,
}

impl End {
    /// The other end.
    pub fn opposite(self) -> Self {
        match self {
            End::Min => End::Max,
            End::Max => End::Min,
        }
    }

    pub(crate) fn pick(self, a: Int, b: Int) -> Int {
        match self {
            End::Min => a.min(b),
            End::Max => a.max(b),
        }
    }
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

    /// Its operands.
    pub fn operands(&self) -> &[ExprId] {
        &self.operands
    }

    /// Its width in bits; that of an index for a pointer.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether it is a pointer.
    pub fn is_pointer(&self) -> bool {
        self.pointer
    }
}

/// A value whose expression, written out as a tree, would have more nodes than this stays unknown. This bounds the
/// depth of every recursion over expressions and the length of their text.
pub(crate) const MAX_SIZE: u32 = 160;

struct Measures {
    size: u32,
    fingerprint: u64,
}

/// The table of all expressions of one function.
pub(crate) struct Arena {
    nodes: Vec<Expr>,
    /// The ids, by fingerprint.
    ids: HashTable<ExprId>,
    measures: Vec<Measures>,
    loop_entries: Vec<Rank>,
}

impl Index<ExprId> for Arena {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.nodes[id.0 as usize]
    }
}

impl Arena {
    /// An arena with room for `capacity` expressions.
    pub fn new(loop_entries: Vec<Rank>, capacity: usize) -> Self {
        let (nodes, measures) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Self { nodes, ids: HashTable::with_capacity(capacity), measures, loop_entries }
    }

    #[inline]
    pub fn intern(&mut self, expr: Expr) -> ExprId {
        let mut own = Measures { size: 1, fingerprint: mix((&expr.kind, expr.width, expr.rank)) };
        for operand in &expr.operands {
            let measures = &self.measures[operand.index()];
            own.size = own.size.saturating_add(measures.size);
            own.fingerprint = mix((own.fingerprint, measures.fingerprint));
        }
        if let Some(&known) = self.ids.find(own.fingerprint, |&known| self[known] == expr) {
            return known;
        }
        let id = ExprId::new(self.nodes.len());
        self.ids.insert_unique(own.fingerprint, id, |other| self.measures[other.index()].fingerprint);
        self.nodes.push(expr);
        self.measures.push(own);
        id
    }

    /// Interns a node as it is, without simplifying it.
    fn node(&mut self, kind: Kind, operands: &[ExprId], width: u32) -> ExprId {
        let pointer = kind != Kind::PtrToInt && operands.iter().any(|&operand| self[operand].pointer);
        let mut rank = operands.iter().map(|&operand| self[operand].rank).max().unwrap_or(Rank::START);
        if let Kind::Recurrence(id) = kind {
            rank = rank.max(self.loop_entries[id.index()].header());
        }
        self.intern(Expr { kind, operands: Operands::from_slice(operands), width, pointer, rank })
    }

    pub fn constant(&mut self, value: impl Into<Int>, width: u32) -> ExprId {
        let kind = Kind::Constant(value.into().wrap_signed(width));
        self.intern(Expr { kind, operands: Operands::new(), width, pointer: false, rank: Rank::START })
    }

    pub fn unknown(&mut self, value: ValueId, width: u32, pointer: bool, rank: Rank) -> ExprId {
        self.intern(Expr { kind: Kind::Unknown(value), operands: Operands::new(), width, pointer, rank })
    }

    pub fn as_constant(&self, id: ExprId) -> Option<&Int> {
        match &self[id].kind {
            Kind::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn constant_as(&self, id: ExprId, sign: Sign) -> Option<Int> {
        self.as_constant(id).map(|value| sign.wrap(value, self[id].width))
    }

    pub fn is_zero(&self, id: ExprId) -> bool {
        self.as_constant(id).is_some_and(Int::is_zero)
    }

    pub fn size(&self, id: ExprId) -> u32 {
        self.measures[id.0 as usize].size
    }

    /// A hash of the structure, the same in every arena of one function.
    pub fn fingerprint(&self, id: ExprId) -> u64 {
        self.measures[id.0 as usize].fingerprint
    }

    /// Whether an expression that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant(&self, id: ExprId, within: LoopId) -> bool {
        self[id].rank <= self.loop_entries[within.index()]
    }

    /// The start and step of an affine recurrence of the loop.
    pub fn as_affine(&self, id: ExprId, of: LoopId) -> Option<(ExprId, ExprId)> {
        match self[id].operands[..] {
            [start, step] if self[id].kind == Kind::Recurrence(of) => Some((start, step)),
            _ => None,
        }
    }

    /// The structural order of operands: it does not depend on when they were interned.
    fn compare(&self, a: ExprId, b: ExprId) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        let (left, right) = (&self[a], &self[b]);
        (left.kind.order(), left.width, left.operands.len())
            .cmp(&(right.kind.order(), right.width, right.operands.len()))
            .then_with(|| self.as_constant(a).cmp(&self.as_constant(b)))
            .then_with(|| {
                let differing = left.operands.iter().zip(&right.operands).find(|(x, y)| x != y);
                differing.map_or(left.rank.cmp(&right.rank), |(&x, &y)| self.compare(x, y))
            })
    }

    fn sort(&self, operands: &mut [ExprId]) {
        operands.sort_unstable_by(|&a, &b| self.compare(a, b));
    }

    /// The operands of `id` if it is of this kind, else `id` alone.
    pub fn flattened(&self, id: ExprId, kind: &Kind) -> Operands {
        Operands::from_slice(if self[id].kind == *kind { &self[id].operands } else { std::slice::from_ref(&id) })
    }
}

pub(crate) fn mix(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
