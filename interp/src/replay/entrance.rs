//! What a run-time check sees on entry to a loop.

use depan_ir::{BlockId, LoopId, Op, ValueId};

use super::Failure;
use super::operators::instructions_of;
use super::recording::Entry;
use super::run::Replay;
use crate::{Pointer, Value};

/// A run that is about to enter a loop.
pub struct Entrance<'a, 'r> {
    replay: &'a mut Replay<'r>,
    entry: &'a Entry,
}

impl<'a, 'r> Entrance<'a, 'r> {
    pub(super) fn new(replay: &'a mut Replay<'r>, entry: &'a Entry) -> Self {
        Self { replay, entry }
    }

    /// The loop.
    pub fn loop_id(&self) -> LoopId {
        self.entry.id
    }

    /// The block in which this entry will end.
    pub fn last_block(&self) -> BlockId {
        self.replay.recording.instances[self.entry.span().end - 1].block
    }

    /// A value that is defined by now, or what a load in the loop would read now: its address is computed as in the
    /// first iteration, and leads to the source of a copy that the loop first makes of that memory.
    ///
    /// It fails with [`Failure::Unsafe`] if that faults, and with [`Failure::TooEarly`] for any other value.
    pub fn value(&mut self, id: ValueId) -> Result<Value, Failure> {
        let function = self.replay.machine.function;
        let flow = self.replay.recording.interpreter.flow;
        let header = flow[self.entry.id].header;
        let is_available = match (function[id].block, &function[id].op) {
            (None, _) => true,
            (Some(block), Op::Phi(_)) if block == header => true,
            (Some(block), op) if flow.contains(self.entry.id, block) => matches!(op, Op::Load(_)),
            (Some(block), _) => flow.dominates(block, header),
        };
        if !is_available {
            return Err(Failure::TooEarly(id));
        }
        self.compute(id)?;
        Ok(self.replay.machine.state.get(id).clone())
    }

    /// Gives the machine the first value of `id`.
    fn compute(&mut self, id: ValueId) -> Result<(), Failure> {
        let recording = self.replay.recording;
        let function = recording.interpreter.function;
        let flow = recording.interpreter.flow;
        let Some(block) = function[id].block.filter(|&block| flow.contains(self.entry.id, block)) else {
            return Ok(());
        };
        let value = match &function[id].op {
            Op::Phi(_) if block == flow[self.entry.id].header => recording.phi_value(self.entry, 0, id),
            Op::Phi(incoming) => {
                let from = self.way_into(block)?;
                let &(_, source) =
                    incoming.iter().find(|&&(predecessor, _)| predecessor == from).ok_or(Failure::TooEarly(id))?;
                self.compute(source)?;
                self.replay.machine.state.get(source).clone()
            }
            Op::Load(access) => {
                let pointer = self.pointer(access.pointer).map_err(|failure| failure.unwrap_or(Failure::Unsafe(id)))?;
                let source = self.source_of_copy(id, pointer).unwrap_or(pointer);
                let machine = &mut self.replay.machine;
                let size = access.size.ok_or(Failure::Skipped("the size of a load is not constant"))?;
                let bytes = machine.read(source, size, 1).map_err(|_| Failure::Unsafe(id))?;
                machine.decode(&bytes, function[id].ty)
            }
            op if op.access().is_some() || matches!(op, Op::Alloca(_)) => return Err(Failure::TooEarly(id)),
            op => {
                for operand in op.operands() {
                    self.compute(operand)?;
                }
                self.replay.machine.evaluate(id).map_err(|_| Failure::Unsafe(id))?
            }
        };
        self.replay.machine.state.values[id.index()] = Some(value);
        Ok(())
    }

    /// `Err(None)` if the value is computed, but is no pointer.
    fn pointer(&mut self, id: ValueId) -> Result<Pointer, Option<Failure>> {
        self.compute(id)?;
        self.replay.machine.state.get(id).accessed().map_err(|_| None)
    }

    /// The block from which the first iteration comes to `block`.
    fn way_into(&mut self, block: BlockId) -> Result<BlockId, Failure> {
        let function = self.replay.machine.function;
        let flow = self.replay.recording.interpreter.flow;
        let mut ways = flow.predecessors(block).iter().filter(|&&from| !flow.dominates(block, from));
        if let (Some(&only), None) = (ways.next(), ways.next()) {
            return Ok(only);
        }
        let unknown = Failure::Skipped("an address is chosen in an inner loop");
        let mut from = flow.immediate_dominator(block).ok_or(unknown)?;
        loop {
            let terminator = function.terminator(from);
            function[terminator].op.tested().map_or(Ok(()), |tested| self.compute(tested))?;
            let to = self.replay.machine.target(from).map_err(|_| Failure::Unsafe(terminator))?;
            if to == block {
                return Ok(from);
            } else if flow.order_of(to) <= flow.order_of(from) || flow.order_of(to) > flow.order_of(block) {
                return Err(unknown);
            }
            from = to;
        }
    }

    /// Where the last copy that the loop makes before `load` takes the byte at `pointer` from.
    fn source_of_copy(&mut self, load: ValueId, pointer: Pointer) -> Option<Pointer> {
        let function = self.replay.machine.function;
        let flow = self.replay.recording.interpreter.flow;
        self.replay.machine.state.memory.object_of(pointer).filter(|object| object.is_local)?;
        let earlier: Vec<_> = instructions_of(function, flow, self.entry.id).take_while(|&id| id != load).collect();
        earlier.into_iter().rev().find_map(|id| {
            let Op::Call(call) = &function[id].op else { return None };
            let (Some("memcpy" | "memmove"), &[to, from, length, ..]) = (call.intrinsic_family(), &call.args[..])
            else {
                return None;
            };
            if !flow.dominates(function[id].block?, function[load].block?) {
                return None;
            }
            let offset = pointer.address.checked_sub(self.pointer(to).ok()?.address)?;
            if u128::from(offset) >= self.replay.machine.state.get(length).as_int()?.to_u128()? {
                return None;
            }
            // A source that cannot be computed is one that faults.
            let from = self.pointer(from).unwrap_or(Pointer { address: 0, origin: None });
            let source = Pointer { address: from.address.wrapping_add(offset), ..from };
            Some(self.source_of_copy(id, source).unwrap_or(source))
        })
    }
}
