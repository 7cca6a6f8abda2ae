//! Which values are equal, invariant, or a constant distance apart, as far as [`super::numbering`] has found.

use std::ops::Range;

use depan_ir::{BinaryOp, CastOp, Function, GepStep, LoopId, Module, Op, Predicate, Type, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::locations::{Extent, MemoryLocation};
use super::loop_tree::LoopTree;

/// A pointer, and a constant number of bytes after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub base: ValueId,
    pub offset: i64,
}

/// A pointer, and the offsets from it between which a location lies.
pub(super) struct Span {
    pub base: ValueId,
    pub bytes: Range<i64>,
}

/// What is known of each value.
pub(super) struct Values {
    /// A dominating value that it equals, or itself.
    pub leader: Vec<ValueId>,
    /// The innermost loop in which it may change.
    pub varies: Vec<Option<LoopId>>,
    pub address: Vec<Address>,
    /// The value of each constant length.
    lengths: FxHashMap<ValueId, u64>,
    /// Offsets and sizes beyond this are not tracked, so that no sum of them wraps in any address space in use.
    pub max_offset: i64,
}

impl Values {
    /// Knows nothing yet.
    pub fn new(module: &Module<'_>, function: &Function<'_>, tree: &LoopTree, locations: &[MemoryLocation]) -> Self {
        let lengths = locations.iter().filter_map(|location| match location.extent {
            Extent::Bytes(length) => Some((length, u64::try_from(small_constant(function, length)?).ok()?)),
            _ => None,
        });
        let index_widths = function.values.iter().filter_map(|value| match value.ty {
            Type::Ptr(space) => Some(module.layout.index_width(space)),
            _ => None,
        });
        Self {
            leader: function.value_ids().collect(),
            varies: function.values.iter().map(|value| value.block.and_then(|block| tree.loop_of(block))).collect(),
            address: function.value_ids().map(|base| Address { base, offset: 0 }).collect(),
            lengths: lengths.collect(),
            max_offset: 1 << index_widths.fold(62, u32::min).saturating_sub(2),
        }
    }

    pub fn address(&self, pointer: ValueId) -> Address {
        let Address { base, offset } = self.address[self.leader[pointer.index()].index()];
        Address { base: self.leader[base.index()], offset }
    }

    pub fn span(&self, location: &MemoryLocation) -> Option<Span> {
        let size = match location.extent {
            Extent::Exactly(size) | Extent::AtMost(size) => size,
            Extent::Bytes(length) => *self.lengths.get(&length)?,
            Extent::Anywhere => return None,
        };
        let size = i64::try_from(size).ok().filter(|&size| size <= self.max_offset)?;
        let Address { base, offset } = self.address(location.pointer?);
        Some(Span { base, bytes: offset..offset + size })
    }

    /// Whether two locations lie side by side at constant offsets from one pointer.
    pub fn misses(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let (Some(a), Some(b)) = (self.span(a), self.span(b)) else { return false };
        a.base == b.base && (a.bytes.end <= b.bytes.start || b.bytes.end <= a.bytes.start)
    }
}

/// A deterministic operation, without its operands and the flags that only add poison.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Operation<'s> {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare(Predicate),
    Select,
    Extract(u32),
    Offset(i64),
    /// For each step, whether it has an index, and its bytes.
    Gep(SmallVec<[(bool, u64); 2]>),
    Intrinsic(&'s str),
}

/// Splits `op` if equal operands always give it equal results, which `freeze` and floating point do not.
pub(crate) fn operation<'s>(op: &Op<'s>) -> Option<(Operation<'s>, SmallVec<[ValueId; 4]>)> {
    let operation = match op {
        Op::Binary { op, .. } => Operation::Binary(*op),
        Op::Cast { op, .. } => Operation::Cast(*op),
        Op::ICmp { predicate, .. } => Operation::Compare(*predicate),
        Op::Select { .. } => Operation::Select,
        Op::ExtractValue { index, .. } => Operation::Extract(*index),
        Op::Gep { steps, .. } => {
            let shape = steps.iter().map(|step| match *step {
                GepStep::Field(bytes) => Some((false, bytes)),
                GepStep::Scaled { stride, scalable, .. } => (!scalable).then_some((true, stride)),
            });
            Operation::Gep(shape.collect::<Option<_>>()?)
        }
        Op::Call(call) => {
            let name = call.intrinsic()?;
            let family = name.split('.').next()?;
            let is_known = ["smin", "smax", "umin", "umax", "abs", "threadlocal"].contains(&family);
            return is_known.then(|| (Operation::Intrinsic(name), call.args[..].into()));
        }
        _ => return None,
    };
    Some((operation, op.operands()))
}

pub(super) fn small_constant(function: &Function<'_>, value: ValueId) -> Option<i64> {
    function[value].op.as_int()?.to_i64()
}
