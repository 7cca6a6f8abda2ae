//! The allocatable components of Fortran variables, which flang's tags do not tell apart.
//!
//! ```fortran
//! world%patches(p)%heat(i, j) = world%patches(p)%flow(i, j) * world%patches(p)%nx
//! ```
//!
//! # Why they are apart
//!
//! Each descriptor on the way from a variable to its data is that of an allocatable, and so has storage of its own. Either the debug
//! information says so, or flang has given the data the variable's tag, which it does only if no pointer is on the way. So two ways
//! end in different storage if they pass different numbers of descriptors, or descriptors in different fields, or if they start at
//! different variables. An argument may be another variable, so it does not count as different. All this holds
//! [for as long as](super::fortran) nothing is moved.

use depan_ir::{Function, GepStep, Op, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most descriptors, and copies of them, on one way.
const MAX_DEPTH: usize = 16;

/// The way from a variable to some data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Way {
    /// The address of the variable.
    pub root: ValueId,
    is_from_argument: bool,
    /// Where each descriptor is, from the data back to the variable.
    descriptors: SmallVec<[Position; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Position {
    /// At this offset in the derived type that directly holds it.
    InType(u64),
    /// At this offset in a global, where flang has folded the steps.
    InGlobal(i64),
    Unknown,
}

impl Way {
    pub fn ends_apart_from(&self, other: &Way) -> bool {
        let differ = |pair: (&Position, &Position)| match pair {
            (Position::InType(own), Position::InType(others)) => own != others,
            (Position::InGlobal(own), Position::InGlobal(others)) => own != others,
            _ => false,
        };
        let (own, others) = (&self.descriptors, &other.descriptors);
        if self.root == other.root {
            return own.len() != others.len() || own.iter().zip(others).any(differ);
        }
        // Two variables without a descriptor may share their storage by `equivalence`.
        !self.is_from_argument && !other.is_from_argument && own.len() + others.len() > 0
    }
}

/// Finds the ways of one function.
pub(super) struct Ways<'a, 's> {
    function: &'a Function<'s>,
    /// By stack object, the sources of the `memcpy`s into it.
    copies: FxHashMap<ValueId, Vec<ValueId>>,
}

impl<'a, 's> Ways<'a, 's> {
    pub fn new(function: &'a Function<'s>) -> Self {
        let mut copies = FxHashMap::<_, Vec<_>>::default();
        for instruction in function.instructions() {
            if let Op::Call(call) = &function[instruction].op
                && let (Some("memcpy"), &[to, from, ..]) = (call.intrinsic_family(), &call.args[..])
                && matches!(function[to].op, Op::Alloca(_))
            {
                copies.entry(to).or_default().push(from);
            }
        }
        Self { function, copies }
    }

    pub fn to(&self, mut pointer: ValueId, is_allocatable: impl Fn(ValueId) -> bool) -> Option<Way> {
        let function = self.function;
        let mut descriptors = SmallVec::new();
        for _ in 0..MAX_DEPTH {
            let start = function.without_offsets(pointer);
            let Op::Load(load) = &function[start].op else {
                let is_variable = matches!(function[start].op, Op::Global(_) | Op::Argument(_) | Op::Alloca(_));
                return is_variable.then_some(Way {
                    root: start,
                    is_from_argument: matches!(function[start].op, Op::Argument(_)),
                    descriptors,
                });
            };
            pointer = self.original(function.descriptor_at(load.pointer)?);
            if !is_allocatable(pointer) {
                return None;
            }
            descriptors.push(self.position(pointer));
        }
        None
    }

    /// Flang copies a descriptor before it reads it.
    fn original(&self, descriptor: ValueId) -> ValueId {
        let is_variable = self.function.source_name(descriptor).is_some();
        let sources = self.copies.get(&descriptor).filter(|_| !is_variable).into_iter().flatten();
        sources.copied().exactly_one().unwrap_or(descriptor)
    }

    fn position(&self, descriptor: ValueId) -> Position {
        let (start, offset) = self.function.with_constant_offset(descriptor);
        match &self.function[descriptor].op {
            _ if matches!(self.function[start].op, Op::Global(_)) => Position::InGlobal(offset),
            Op::Gep { steps, .. } if let Some(&GepStep::Field(bytes)) = steps.last() => Position::InType(bytes),
            _ => Position::Unknown,
        }
    }
}
