//! Which instructions touch memory, which of them can meet, and which loads always give the same value.
//!
//! # Why a `Disjoint` answer is sound
//!
//! An access must lie inside the object that its pointer is based on, or the program is undefined. [`origins`] finds
//! for each pointer a set that holds every such object over *all* executions, so an argument about two sets holds
//! between any two instances, whatever their iterations. Where all callers are known, so are the objects that they pass.
//!
//! The other rules rest on promises in the IR. `noalias`, constant memory and TBAA hold for a whole call of the function,
//! except for flang's tags ([`fortran`]). An alias scope holds for one execution of its declaration ([`scopes`]).
//! An `!invariant.load` is compared with the writes through
//! pointers of its own origin; any other write to its bytes is left out, as it can only repeat their value.
//!
//! These promises only speak of memory that is written, so [`Memory::relation`] is about
//! pairs in which one side writes. Objects are told apart by identity: one that reuses the address of a freed one is
//! another object.
//!
//! # Ordering
//!
//! | Location | Ordered against |
//! |---|---|
//! | volatile | volatile locations, and calls that may hold some: those without `nosync` or with inaccessible memory |
//! | acquire, release, `seq_cst`, `fence`, a call without `nosync` | each other, and all that another thread could see |
//! | monotonic | atomic locations of a common byte, even if both only read |
//! | a `strictfp` call | whatever touches inaccessible memory, where the floating-point environment is |
//!
//! Another thread cannot see a local object or a `noalias` argument that does not escape, nor a change to constant
//! memory. The exception is a dummy argument in Fortran that is compiled for OpenMP, which all threads may have been given.

mod classes;
mod clobbers;
mod components;
mod fortran;
mod library;
mod loads;
mod locations;
mod loop_tree;
mod numbering;
mod operations;
mod origins;
mod relation;
mod scopes;
mod tbaa;
#[cfg(test)]
mod tests;
mod values;

use depan_ir::{ControlFlow, Function, LoopId, Module, ValueId};
use rustc_hash::FxHashSet;

use crate::limits::{Limits, Reached};
use crate::report::Options;
use classes::Classes;
use loads::{InvariantLoad, Loads};
use numbering::{Code, Outline, Proved};
use relation::Why;

pub(crate) use locations::{ClassId, Extent, MemoryLocation, is_plain_access, is_plain_load};
pub(crate) use numbering::{Assumption, Consequences, CopyRead, Equality};
pub(crate) use operations::operation;
pub(crate) use relation::Relation;

/// The memory behaviour of one function.
pub(crate) struct Memory {
    locations: Vec<MemoryLocation>,
    markers: FxHashSet<ValueId>,
    classes: Classes,
    outline: Outline,
    numbering: Proved,
    loads: Loads,
}

impl Memory {
    pub fn new(module: &Module<'_>, function: &Function<'_>, flow: &ControlFlow, options: &Options) -> Self {
        let library = library::Library::new(module, function);
        let (unclassified, markers) = locations::collect(function, &library);
        let (locations, classes) =
            classes::partition(module, function, flow, &library, &unclassified, !options.ignore_tbaa);
        let outline = Outline::new(function, flow, &classes, &locations);
        let code = Code { function, flow, classes: &classes, locations: &locations, outline: &outline };
        let numbering = Proved::new(module, code, &options.limits);
        let loads = Loads::new(function, flow, &numbering);
        Self { locations, markers, classes, outline, numbering, loads }
    }

    /// Which values are equal or unchanged in an entry to a loop in which an assumption is true.
    pub fn assuming<'a>(
        &'a self,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        assumption: &Assumption,
        limits: &Limits,
    ) -> Consequences<'a> {
        let code = Code { function, flow, classes: &self.classes, locations: &self.locations, outline: &self.outline };
        numbering::consequences(code, &self.numbering, assumption, limits)
    }

    /// The limits that may have made a load count as changing though it does not.
    pub fn limits_reached(&self) -> Reached {
        self.numbering.reached
    }

    /// Whether a class is that of `errno` alone.
    pub fn is_errno(&self, class: ClassId) -> bool {
        self.classes.is_errno(class)
    }

    /// Whether the pointers of two classes may be computed from the same argument, global or allocation.
    pub fn share_an_object(&self, a: ClassId, b: ClassId) -> bool {
        self.classes.share_an_object(a, b)
    }

    /// Whether any location has one of flang's TBAA tags.
    pub fn has_fortran_tags(&self) -> bool {
        self.classes.has_fortran_tags()
    }

    /// For two plain reads, why they could not meet if one of them wrote.
    pub fn apart_if_written(&self, a: ClassId, b: ClassId) -> Option<Why> {
        self.classes.apart_if_written(a, b)
    }

    /// Every location, reachable or not, in text order. Those of one instruction are adjacent.
    pub fn locations(&self) -> &[MemoryLocation] {
        &self.locations
    }

    /// The locations of one instruction of the function.
    pub fn locations_of(&self, function: &Function<'_>, instruction: ValueId) -> &[MemoryLocation] {
        locations::of_instruction(function, &self.locations, instruction)
    }

    /// A location, for the instances in which its pointer derives from `chosen`.
    pub fn through(&self, location: &MemoryLocation, chosen: ValueId) -> MemoryLocation {
        MemoryLocation { class: self.classes.through(location.class, chosen), ..*location }
    }

    /// The dominating value that a load repeats, or else `value` itself.
    pub fn repeated(&self, value: ValueId) -> ValueId {
        self.numbering.loads.repeated(value)
    }

    /// The `memcpy` or `memmove` whose latest copy a load reads.
    pub fn copy_read_by(&self, load: ValueId) -> Option<CopyRead> {
        self.numbering.copy_reads.get(&load).copied()
    }

    /// Whether `instruction` is a call that only informs the optimizer, such as `llvm.assume` or a lifetime marker.
    pub fn is_marker(&self, instruction: ValueId) -> bool {
        self.markers.contains(&instruction)
    }

    /// How a location of class `a` and one of class `b` relate, if one of them writes or is `ordered`. It is symmetric.
    pub fn relation(&self, a: ClassId, b: ClassId) -> Relation {
        self.classes.relation(a, b)
    }

    /// As [`Self::relation`], if the `read` were made in the loop `id`, which has the `write`.
    pub fn relation_in_loop(&self, id: LoopId, write: ClassId, read: ClassId) -> Relation {
        self.classes.relation_in_loop(id, write, read)
    }

    /// Whether two reads are atomic, so that they must stay in order where they share a byte.
    pub fn are_coherent(&self, a: ClassId, b: ClassId) -> bool {
        self.classes.are_coherent(a, b)
    }

    /// Why two reads share no byte, for input dependences. `noalias`, TBAA and scopes promise nothing about those.
    pub fn reads_apart(&self, a: ClassId, b: ClassId) -> Option<Why> {
        self.classes.reads_apart(a, b)
    }

    /// The loads that no write, call or fence in a loop can change, each after the loads that its address needs.
    ///
    /// The address is defined outside the loop, or computed inside it from such values, other invariant loads and
    /// [`Self::equal_loads`]. A load from a copy of such memory counts too, although the loop makes the copy.
    pub fn invariant_loads(&self) -> Vec<InvariantLoad> {
        self.loads.invariant.clone()
    }

    /// Pairs of a plain load and a dominating value whose latest instance it repeats: an earlier load, or a value that
    /// was stored. Pairs that an [`InvariantLoad::same_as`] states are left out.
    pub fn equal_loads(&self) -> Vec<(ValueId, ValueId)> {
        self.loads.equal.clone()
    }
}
