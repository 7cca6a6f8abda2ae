//! Which values are equal, invariant, or a constant distance apart, as far as [`super::numbering`] has found.

use std::ops::Range;

use depan_ir::{BinaryOp, CastOp, Function, GepStep, LoopId, Module, Op, Predicate, Type, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::locations::{Extent, MemoryLocation};
use super::nest::Nest;

/// A pointer, and a constant number of bytes after it.
pub(super) type Address = (ValueId, i64);

/// What is known of each value.
pub(super) struct Values {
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
    pub fn new(module: &Module<'_>, function: &Function<'_>, nest: &Nest, locations: &[MemoryLocation]) -> Self {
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
            varies: function.values.iter().map(|value| value.block.and_then(|block| nest.loop_of(block))).collect(),
            address: function.value_ids().map(|value| (value, 0)).collect(),
            lengths: lengths.collect(),
            max_offset: 1 << index_widths.fold(62, u32::min).saturating_sub(2),
        }
    }

    pub fn address(&self, pointer: ValueId) -> Address {
        let (base, offset) = self.address[self.leader[pointer.index()].index()];
        (self.leader[base.index()], offset)
    }

    /// A pointer, and the offsets from it between which `location` lies.
    pub fn span(&self, location: &MemoryLocation) -> Option<(ValueId, Range<i64>)> {
        let size = match location.extent {
            Extent::Exactly(size) | Extent::AtMost(size) => size,
            Extent::Bytes(length) => *self.lengths.get(&length)?,
            Extent::Anywhere => return None,
        };
        let size = i64::try_from(size).ok().filter(|&size| size <= self.max_offset)?;
        let (base, start) = self.address(location.pointer?);
        Some((base, start..start + size))
    }

    /// Whether two locations lie side by side at constant offsets from one pointer.
    pub fn misses(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let spans = self.span(a).zip(self.span(b));
        spans.is_some_and(|((base, a), (other, b))| base == other && (a.end <= b.start || b.end <= a.start))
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
