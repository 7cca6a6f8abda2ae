//! A record of the memory accesses of one run.

use std::ops::Range;

use depan_ir::{ControlFlow, Function, LoopId, ValueId};
use smallvec::SmallVec;

use crate::{Access, Observer, State};

/// An [`Observer`] that records the accesses of one run.
pub struct Trace<'a> {
    pub(crate) function: &'a Function<'a>,
    pub(crate) flow: &'a ControlFlow,
    pub(crate) events: Vec<Event>,
}

pub(crate) struct Event {
    pub instruction: ValueId,
    /// The same for the accesses of one execution of an instruction, and greater for later ones.
    pub instance: u64,
    pub address: u64,
    pub size: u64,
    pub writes: bool,
    pub iterations: SmallVec<[u64; 4]>,
}

impl Event {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

impl<'a> Trace<'a> {
    /// An empty record for a run of `function`.
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow) -> Self {
        Self { function, flow, events: Vec::new() }
    }

    /// The loops around an instruction, outermost first.
    pub(crate) fn nest_of(&self, instruction: ValueId) -> SmallVec<[LoopId; 4]> {
        self.function[instruction].block.map(|block| self.flow.nest_of(block)).unwrap_or_default()
    }
}

impl Observer for Trace<'_> {
    fn access(&mut self, state: &State, access: &Access<'_>) {
        self.events.push(Event {
            instruction: access.instruction,
            instance: state.steps,
            address: access.address,
            size: access.size,
            writes: access.writes,
            iterations: SmallVec::from_slice(access.iterations),
        });
    }
}
