//! How long flang's TBAA tags hold.
//!
//! They name variables, not types, and a byte can belong to one variable now and to another later:
//!
//! ```fortran
//! do t = 1, n; call step(w(t), w(t + 1)); end do    ! inlined: this call's `y` is the next call's `x`
//! do t = 1, n; u = v + 1; call move_alloc(u, tmp); call move_alloc(v, u); call move_alloc(tmp, v); end do
//! ```
//!
//! # Why the answer is sound
//!
//! Two tags that differ separate their accesses only while both variables keep their storage.
//!
//! - A dummy argument keeps it for one call. The IR does not say where an inlined call ends, so the tag of a dummy
//!   counts only in the procedure that its root names. Even there a recursion may have become a loop, so the address
//!   must also come from one argument of the function.
//! - Storage passes between two allocatable variables only in a call, of `move_alloc` or of code that may use it.
//!   Within one entry to a loop that has no such call, it stays where it is.
//! - A descriptor is never a variable's data.

use std::cell::OnceCell;

use depan_ir::{ControlFlow, Function, LoopId, ModRef, Module, Op, Type, ValueId};

use super::components::{Way, Ways};
use super::locations::{RawLocation, Target};
use super::origins::{Origin, Origins};
use super::relation::{Relation, Why};
use super::tbaa::FortranTag;

/// How many GEPs of an address are looked at. A field of a descriptor is at most two from its type.
const MAX_STEPS: usize = 4;

/// For how long the variable that a tag names is the only one with its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Association {
    /// The tag is that of a descriptor.
    Descriptor,
    /// For the whole call.
    Fixed,
    /// For one entry to a loop, and so for one iteration of the loop around that.
    During { entry_to: LoopId, parent: Option<LoopId> },
    /// It may be allocatable, and the access is in no loop that leaves allocations alone.
    Movable,
    /// Not even from one access to the next.
    Unknown,
}

/// Whether some bytes say where an array is, or are a number of the program. No byte is both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Descriptor,
    Data,
}

impl Association {
    /// How two accesses relate whose tags differ.
    pub fn relation(self, other: Association) -> Relation {
        use Association::*;
        match (self, other) {
            (Descriptor, _) | (_, Descriptor) => Relation::Disjoint(Why::Tbaa),
            (Unknown, _) | (_, Unknown) => Relation::MayOverlap,
            (Fixed, _) | (_, Fixed) => Relation::Disjoint(Why::Tbaa),
            (During { parent, .. }, _) if self == other => {
                parent.map_or(Relation::Disjoint(Why::Tbaa), |parent| Relation::DisjointWithin(parent, Why::Tbaa))
            }
            _ => Relation::MayOverlap,
        }
    }
}

/// Finds the associations of the accesses of one function.
pub(super) struct Associations<'a, 's> {
    module: &'a Module<'s>,
    function: &'a Function<'s>,
    flow: &'a ControlFlow,
    origins: &'a Origins,
    locations: &'a [RawLocation],
    /// By loop, whether a call in it may move an allocation; `None` if no call in the function may.
    moves: OnceCell<Option<Vec<bool>>>,
    ways: OnceCell<Ways<'a, 's>>,
}

impl<'a, 's> Associations<'a, 's> {
    pub fn new(
        module: &'a Module<'s>,
        function: &'a Function<'s>,
        flow: &'a ControlFlow,
        origins: &'a Origins,
        locations: &'a [RawLocation],
    ) -> Self {
        Self { module, function, flow, origins, locations, moves: OnceCell::new(), ways: OnceCell::new() }
    }

    /// Unoptimized flang reaches each field of a descriptor by a GEP of its type, or copies it whole to a temporary of that type.
    pub fn part(&self, location: &RawLocation) -> Option<Part> {
        let function = self.function;
        let is_descriptor = |pointer: &ValueId| function.descriptor_at(*pointer).is_some();
        let is_number = |value: ValueId| matches!(function[value].ty, Type::Int(_) | Type::Float(_));
        let (pointer, value) = match &function[location.instruction].op {
            Op::Call(call) if call.intrinsic_family() == Some("memcpy") => {
                return call.args.iter().take(2).any(is_descriptor).then_some(Part::Descriptor);
            }
            Op::Load(access) => (access.pointer, location.instruction),
            Op::Store { access, value, .. } => (access.pointer, *value),
            _ => return None,
        };
        if is_descriptor(&pointer) {
            return Some(Part::Descriptor);
        }
        let steps = std::iter::successors(Some(pointer), |&step| {
            if let Op::Gep { base, .. } = function[step].op { Some(base) } else { None }
        });
        // The offset of a field in a global is folded into a constant, which has no type.
        let is_folded = function[pointer].block.is_none() && matches!(function[value].ty, Type::Int(8 | 64));
        (is_number(value) && !is_folded && !steps.take(MAX_STEPS).any(|step| is_descriptor(&step)))
            .then_some(Part::Data)
    }

    /// The way from its variable to a location.
    pub fn way_to(&self, location: &RawLocation, tag: FortranTag<'_>) -> Option<Way> {
        let (Target::Pointer(pointer), false) = (location.target, tag.is_descriptor) else { return None };
        let terms = OnceCell::new();
        let is_allocatable = |descriptor| {
            let terms = || terms.get_or_init(|| self.module.terms_at(self.function, self.flow, location.instruction));
            tag.is_exclusive || terms().as_ref().is_some_and(|terms| terms.is_allocatable(descriptor))
        };
        self.ways.get_or_init(|| Ways::new(self.function)).to(pointer, is_allocatable)
    }

    pub fn of(&self, location: &RawLocation, tag: FortranTag<'_>) -> Association {
        if tag.is_descriptor {
            return Association::Descriptor;
        }
        if tag.is_dummy && !self.is_procedure(tag.procedure) {
            return Association::Unknown;
        }
        let Target::Pointer(pointer) = location.target else { return Association::Unknown };
        let origins = self.origins.of(pointer);
        let descriptor = self.descriptor_of(pointer).map(|descriptor| self.origins.of(descriptor));
        let starts_at_argument =
            || self.way_to(location, tag).is_some_and(|way| matches!(self.function[way.root].op, Op::Argument(_)));
        let is_one_argument =
            matches!(descriptor.unwrap_or(origins), [Origin::Argument(_) | Origin::Restricted { .. }]);
        if tag.is_dummy && !is_one_argument && !starts_at_argument() {
            return Association::Unknown;
        }
        let has_constant_descriptor = matches!(descriptor, Some([origin]) if origin.is_constant());
        if has_constant_descriptor || origins.iter().all(|&origin| self.is_never_allocated(origin)) {
            return Association::Fixed;
        }
        self.of_allocatable(location.instruction)
    }

    /// Whether this function is the procedure. An external `_QPname` has the symbol `name_`, or `name`.
    fn is_procedure(&self, procedure: &str) -> bool {
        let symbol = &*self.function.name;
        let is_external = |name| symbol == name || symbol.strip_suffix('_') == Some(name);
        procedure == symbol || procedure.strip_prefix("_QP").is_some_and(is_external)
    }

    /// Where the base of `pointer` is loaded from.
    fn descriptor_of(&self, pointer: ValueId) -> Option<ValueId> {
        let Op::Load(load) = &self.function[self.function.without_offsets(pointer)].op else { return None };
        Some(load.pointer)
    }

    fn is_never_allocated(&self, origin: Origin) -> bool {
        match origin {
            Origin::Local { value, .. } => !matches!(self.function[value].op, Op::Call(_)),
            _ => matches!(origin, Origin::Argument(_) | Origin::Restricted { .. } | Origin::Global { .. }),
        }
    }

    fn of_allocatable(&self, access: ValueId) -> Association {
        let Some(moves) = self.moves.get_or_init(|| self.find_moves()) else { return Association::Fixed };
        let nest = self.function[access].block.map(|block| self.flow.nest_of(block)).unwrap_or_default();
        let is_entered_once =
            |id: LoopId| self.flow.irreducible_cycle(self.flow[id].header, self.flow[id].parent).is_none();
        let quiet = nest.into_iter().find(|&id| !moves[id.index()] && is_entered_once(id));
        quiet.map_or(Association::Movable, |id| Association::During { entry_to: id, parent: self.flow[id].parent })
    }

    fn find_moves(&self) -> Option<Vec<bool>> {
        let mut calls = self
            .locations
            .iter()
            .filter(|location| location.effect.contains(ModRef::WRITE) && location.runs_unknown_code)
            .peekable();
        calls.peek()?;
        let mut moves = vec![false; self.flow.loop_count()];
        for block in calls.filter_map(|call| self.function[call.instruction].block) {
            self.flow.nest_of(block).iter().for_each(|id| moves[id.index()] = true);
        }
        Some(moves)
    }
}
