//! The table in which expressions are interned.

use std::cmp::Ordering;
use std::ops::Index;

use depan_ir::{LoopId, ValueId};
use depan_solver::Int;
use hashbrown::HashTable;

use super::{Expr, ExprId, Kind, Operands, mix};
use crate::place::Rank;
use crate::sign::Sign;

#[derive(Clone)]
struct Measures {
    size: u32,
    fingerprint: u64,
}

/// The table of all expressions of one function.
#[derive(Clone)]
pub(crate) struct Arena {
    nodes: Vec<Expr>,
    /// The ids, by fingerprint.
    ids: HashTable<ExprId>,
    measures: Vec<Measures>,
    pub(super) loop_entries: Vec<Rank>,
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
        let mut whole = Measures { size: 1, fingerprint: mix((&expr.kind, expr.width, expr.rank)) };
        for operand in &expr.operands {
            let measures = &self.measures[operand.index()];
            whole.size = whole.size.saturating_add(measures.size);
            whole.fingerprint = mix((whole.fingerprint, measures.fingerprint));
        }
        if let Some(&known) = self.ids.find(whole.fingerprint, |&known| self[known] == expr) {
            return known;
        }
        let id = ExprId::new(self.nodes.len());
        self.ids.insert_unique(whole.fingerprint, id, |other| self.measures[other.index()].fingerprint);
        self.nodes.push(expr);
        self.measures.push(whole);
        id
    }

    /// Interns a node as it is, without simplifying it.
    pub(super) fn node(&mut self, kind: Kind, operands: &[ExprId], width: u32) -> ExprId {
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
                let differing = left.operands.iter().zip(&right.operands).find(|(first, second)| first != second);
                differing.map_or(left.rank.cmp(&right.rank), |(&first, &second)| self.compare(first, second))
            })
    }

    pub(super) fn sort(&self, operands: &mut [ExprId]) {
        operands.sort_unstable_by(|&a, &b| self.compare(a, b));
    }

    /// The operands of `id` if it is of this kind, else `id` alone.
    pub fn flattened(&self, id: ExprId, kind: &Kind) -> Operands {
        Operands::from_slice(if self[id].kind == *kind { &self[id].operands } else { std::slice::from_ref(&id) })
    }
}
