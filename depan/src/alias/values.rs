//! The tables in which a [numbering](super::numbering) records which values are equal, invariant, or a constant distance apart.

use std::ops::Range;

use depan_ir::{Function, LoopId, Module, Type, ValueId};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::locations::{Extent, MemoryLocation};
use super::loop_tree::LoopTree;
use super::operations::{Operation, small_constant};

/// The name that equal values share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    /// The first value that was found to be computed in this way. It is only a name, and need not dominate the others.
    pub(super) root: ValueId,
    /// For a pointer, how many bytes after the root it points.
    offset: i64,
}

impl Number {
    fn of_root(root: ValueId) -> Self {
        Self { root, offset: 0 }
    }
}

/// What is known of one value.
#[derive(Clone, Copy)]
pub(super) struct Numbered {
    pub number: Number,
    /// The innermost loop in which the value may change.
    pub varies_in: Option<LoopId>,
}

/// An operation on numbers.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Computation {
    pub operation: Operation,
    pub ty: Type,
    pub operands: SmallVec<[Number; 2]>,
}

/// Where a pass keeps its numbers.
pub(super) trait Table {
    fn entry(&self, value: ValueId) -> Numbered;

    fn set(&mut self, value: ValueId, entry: Numbered);

    /// The number of a computation. If the computation is new, `value` becomes its root.
    fn number_of_computation(&mut self, computation: Computation, value: ValueId) -> Number;

    /// Offsets and sizes beyond this are not tracked, so that no sum of them wraps in any address space in use.
    fn max_offset(&self) -> i64;

    /// The number of a value. Its root may have been found to equal something else since the value was last visited.
    fn number(&self, value: ValueId) -> Number {
        let recorded = self.entry(value).number;
        if recorded.root == value {
            return recorded;
        }
        self.shifted(self.entry(recorded.root).number, recorded.offset).unwrap_or(recorded)
    }

    /// The number of the address that lies `bytes` after another.
    fn shifted(&self, address: Number, bytes: i64) -> Option<Number> {
        let offset = address.offset.checked_add(bytes)?;
        (-self.max_offset()..=self.max_offset()).contains(&offset).then_some(Number { offset, ..address })
    }

    /// Whether the table already says of `value` what `entry` does.
    fn has(&self, value: ValueId, entry: Numbered) -> bool {
        self.number(value) == entry.number && self.entry(value).varies_in == entry.varies_in
    }
}

/// The table for a whole function.
pub(super) struct Values {
    /// By value.
    entries: Vec<Numbered>,
    roots: FxHashMap<Computation, ValueId>,
    /// The value of each constant length.
    lengths: FxHashMap<ValueId, u64>,
    max_offset: i64,
}

/// The offsets from a root between which a location lies.
pub(super) struct Span {
    root: ValueId,
    bytes: Range<i64>,
}

impl Span {
    /// How many bytes into `outer` this span starts, if it lies wholly inside.
    pub fn offset_in(&self, outer: &Span) -> Option<i64> {
        let is_inside =
            self.root == outer.root && outer.bytes.start <= self.bytes.start && self.bytes.end <= outer.bytes.end;
        is_inside.then(|| self.bytes.start - outer.bytes.start)
    }
}

impl Values {
    /// A table in which each value has a number of its own, and changes in its innermost loop.
    pub fn new(module: &Module<'_>, function: &Function<'_>, tree: &LoopTree, locations: &[MemoryLocation]) -> Self {
        let entries = function.value_ids().map(|value| Numbered {
            number: Number::of_root(value),
            varies_in: function[value].block.and_then(|block| tree.loop_of(block)),
        });
        let lengths = locations.iter().filter_map(|location| match location.extent {
            Extent::Bytes(length) => Some((length, u64::try_from(small_constant(function, length)?).ok()?)),
            _ => None,
        });
        let index_widths = function.values.iter().filter_map(|value| match value.ty {
            Type::Ptr(space) => Some(module.layout.index_width(space)),
            _ => None,
        });
        Self {
            entries: entries.collect(),
            roots: FxHashMap::with_capacity_and_hasher(function.values.len() / 3, FxBuildHasher),
            lengths: lengths.collect(),
            max_offset: 1 << index_widths.fold(62, u32::min).saturating_sub(2),
        }
    }

    /// The innermost loop in which a value may change.
    pub fn varies_in(&self, value: ValueId) -> Option<LoopId> {
        self.entry(value).varies_in
    }

    pub fn span(&self, location: &MemoryLocation) -> Option<Span> {
        let size = match location.extent {
            Extent::Exactly(size) | Extent::AtMost(size) => size,
            Extent::Bytes(length) => *self.lengths.get(&length)?,
            Extent::Elements(..) | Extent::Anywhere => return None,
        };
        let size = i64::try_from(size).ok().filter(|&size| size <= self.max_offset)?;
        let Number { root, offset } = self.number(location.pointer?);
        Some(Span { root, bytes: offset..offset + size })
    }

    /// Whether two locations lie at constant offsets from one root, and share no byte.
    pub fn are_side_by_side(&self, first: &MemoryLocation, second: &MemoryLocation) -> bool {
        let (Some(first), Some(second)) = (self.span(first), self.span(second)) else { return false };
        first.root == second.root && (first.bytes.end <= second.bytes.start || second.bytes.end <= first.bytes.start)
    }
}

impl Table for Values {
    fn entry(&self, value: ValueId) -> Numbered {
        self.entries[value.index()]
    }

    fn set(&mut self, value: ValueId, entry: Numbered) {
        self.entries[value.index()] = entry;
    }

    fn number_of_computation(&mut self, computation: Computation, value: ValueId) -> Number {
        Number::of_root(*self.roots.entry(computation).or_insert(value))
    }

    fn max_offset(&self) -> i64 {
        self.max_offset
    }
}

/// Changes to the table of a function that hold only under an assumption. That table stays as it is.
pub(super) struct Layer<'a> {
    below: &'a Values,
    entries: FxHashMap<ValueId, Numbered>,
    roots: FxHashMap<Computation, ValueId>,
}

impl<'a> Layer<'a> {
    pub fn over(below: &'a Values) -> Self {
        Self { below, entries: FxHashMap::default(), roots: FxHashMap::default() }
    }
}

impl Table for Layer<'_> {
    fn entry(&self, value: ValueId) -> Numbered {
        self.entries.get(&value).copied().unwrap_or_else(|| self.below.entry(value))
    }

    fn set(&mut self, value: ValueId, entry: Numbered) {
        self.entries.insert(value, entry);
    }

    fn number_of_computation(&mut self, computation: Computation, value: ValueId) -> Number {
        match self.below.roots.get(&computation) {
            Some(&root) => Number::of_root(root),
            None => Number::of_root(*self.roots.entry(computation).or_insert(value)),
        }
    }

    fn max_offset(&self) -> i64 {
        self.below.max_offset
    }
}
