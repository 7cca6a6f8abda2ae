//! Watching a run.

use depan_ir::{BlockId, LoopId, MetadataId, ValueId};

use crate::memory::Memory;
use crate::{Pointer, Value};

/// A run in progress.
pub struct State {
    pub(crate) values: Vec<Option<Value>>,
    pub(crate) iterations: Vec<u64>,
    pub(crate) steps: u64,
    pub(crate) memory: Memory,
}

impl State {
    /// The latest value of an argument, constant or instruction; `None` before it first runs, or if it has no result.
    pub fn value(&self, id: ValueId) -> Option<&Value> {
        self.values[id.index()].as_ref()
    }

    /// The current iteration of a loop, counted from 0 at each entry. For a loop that was left, its last.
    pub fn iteration(&self, id: LoopId) -> u64 {
        self.iterations[id.index()]
    }

    /// How many instructions have started.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The object that a pointer is based on, numbered as [`Access::object`] is, and its offset from that object's start.
    pub fn locate(&self, pointer: Pointer) -> Option<(usize, i64)> {
        let object = self.memory.object_index(pointer)?;
        let unused_bits = 64u32.saturating_sub(self.memory.pointer_width);
        let offset = pointer.address.wrapping_sub(self.memory.objects[object].start);
        Some((object, (offset << unused_bits) as i64 >> unused_bits))
    }

    pub(crate) fn get(&self, id: ValueId) -> &Value {
        self.value(id).unwrap_or(&Value::Opaque(0))
    }
}

/// One read or write of at least one byte. An instruction may make several: a copy reads and then writes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access<'a> {
    /// The instruction.
    pub instruction: ValueId,
    /// The object: a position in [`Input::buffers`](crate::Input::buffers), or a higher number for any other.
    pub object: usize,
    /// The address of the first byte.
    pub address: u64,
    /// How far that is from the start of the object.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    /// Whether it is a write.
    pub writes: bool,
    /// The iteration of each loop around the instruction, outermost first.
    pub iterations: &'a [u64],
}

/// Is told what a run does. `()` ignores everything, and a pair tells both of its members.
///
/// Along an edge the order is `loop_left` from the inside out, `loop_entered`, `block`, and `value` for each phi.
/// The phis have their new values from `loop_entered` on.
#[expect(unused_variables, reason = "the defaults ignore their arguments")]
pub trait Observer {
    /// An argument was bound, or an instruction gave its result. All arguments and constants are set by then.
    fn value(&mut self, state: &State, id: ValueId, value: &Value) {}

    /// An instruction other than a phi is done.
    fn executed(&mut self, state: &State, id: ValueId) {}

    /// A block starts.
    fn block(&mut self, state: &State, block: BlockId) {}

    /// The header of a loop is reached from outside.
    fn loop_entered(&mut self, state: &State, id: LoopId) {}

    /// A loop is left along `edge`, having taken `backedges` back edges. Values are those of its last iteration.
    fn loop_left(&mut self, state: &State, id: LoopId, edge: (BlockId, BlockId), backedges: u64) {}

    /// A new instance begins of each alias scope in `list`.
    fn scopes_declared(&mut self, state: &State, list: MetadataId) {}

    /// Memory is read, or is about to be written. The access has passed every check.
    fn access(&mut self, state: &State, access: &Access<'_>) {}
}

impl Observer for () {}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn value(&mut self, state: &State, id: ValueId, value: &Value) {
        self.0.value(state, id, value);
        self.1.value(state, id, value);
    }

    fn executed(&mut self, state: &State, id: ValueId) {
        self.0.executed(state, id);
        self.1.executed(state, id);
    }

    fn block(&mut self, state: &State, block: BlockId) {
        self.0.block(state, block);
        self.1.block(state, block);
    }

    fn loop_entered(&mut self, state: &State, id: LoopId) {
        self.0.loop_entered(state, id);
        self.1.loop_entered(state, id);
    }

    fn loop_left(&mut self, state: &State, id: LoopId, edge: (BlockId, BlockId), backedges: u64) {
        self.0.loop_left(state, id, edge, backedges);
        self.1.loop_left(state, id, edge, backedges);
    }

    fn scopes_declared(&mut self, state: &State, list: MetadataId) {
        self.0.scopes_declared(state, list);
        self.1.scopes_declared(state, list);
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        self.0.access(state, access);
        self.1.access(state, access);
    }
}
