//! One iteration with values of its own, and the running of its instructions.

use depan_ir::{BlockId, Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::Body;
use super::carried::Carried;
use super::copies::Copies;
use crate::Value;
use crate::replay::Failure;
use crate::replay::recording::Entry;
use crate::replay::run::Replay;

pub(super) struct Lane {
    pub iteration: usize,
    /// Whose copy of a reduction it uses; `None` if it runs as the loop was written, without any copy.
    pub worker: Option<usize>,
    pub values: FxHashMap<ValueId, Value>,
    /// The block that it is in, and its next instruction there, when it runs one after the other.
    pub block: BlockId,
    pub position: usize,
    /// For an instruction, the recorded instance that its latest run stood for.
    matched: FxHashMap<ValueId, usize>,
}

impl Lane {
    pub fn new(body: &Body<'_>, iteration: usize, worker: Option<usize>) -> Self {
        let (values, matched) = Default::default();
        Self { iteration, worker, values, block: body.header, position: body.phis.len(), matched }
    }
}

/// Runs the lanes of one entry to a loop, on the machine of a replay.
pub(super) struct Runner<'a, 'r> {
    pub replay: &'a mut Replay<'r>,
    pub body: &'a Body<'a>,
    pub entry: &'a Entry,
    /// The block from which the last iteration leaves.
    pub exiting: BlockId,
    copies: Copies<'a>,
}

impl<'a, 'r> Runner<'a, 'r> {
    pub fn new(replay: &'a mut Replay<'r>, body: &'a Body<'a>, entry: &'a Entry) -> Self {
        let exiting = body.recording.instances[entry.span().end - 1].block;
        Self { copies: Copies::new(body, entry, &replay.machine), replay, body, entry, exiting }
    }

    pub fn is_last(&self, lane: &Lane) -> bool {
        lane.iteration + 1 == self.entry.count()
    }

    pub fn value(&self, lane: &Lane, id: ValueId) -> Value {
        lane.values.get(&id).unwrap_or_else(|| self.replay.machine.state.get(id)).clone()
    }

    /// What a phi takes when the lane comes from a block.
    pub fn incoming(&self, lane: &Lane, phi: ValueId, from: BlockId) -> Value {
        self.body.incoming(phi, from).map_or(Value::Poison, |source| self.value(lane, source))
    }

    fn load_operands(&mut self, lane: &Lane, id: ValueId) {
        let values = &mut self.replay.machine.state.values;
        self.body.function[id].op.for_each_operand(|operand| {
            if let Some(value) = lane.values.get(&operand) {
                values[operand.index()] = Some(value.clone());
            }
        });
    }

    /// Runs an instruction other than a phi or a branch.
    pub fn execute(&mut self, lane: &mut Lane, id: ValueId) -> Result<(), Failure> {
        let body = self.body;
        let op = &self.body.function[id].op;
        // What is made up depends on the step, an object keeps its address, and ordered effects are told by instance.
        let needs_instance = matches!(op, Op::Call(_) | Op::Alloca(_) | Op::Freeze(_) | Op::Fence)
            || body.has_ordered_effects && op.access().is_some();
        if let Some(at) = needs_instance.then(|| self.next_instance(lane, id)).flatten() {
            let instance = &body.recording.instances[at];
            self.replay.history.push(at);
            self.replay.machine.state.steps = instance.step;
            if instance.allocates && instance.effects.is_empty() {
                lane.values.extend(instance.value.clone().map(|pointer| (id, pointer)));
                return Ok(());
            }
        }
        self.load_operands(lane, id);
        let machine = &mut self.replay.machine;
        machine.at = Some(id);
        machine.drops_flags = body.partials.contains(&id);
        let value = match lane.worker.zip(body.owners.get(&id)) {
            Some((worker, owners)) => self.copies.access(machine, id, owners, lane.iteration, worker)?,
            None => machine.evaluate(id).map_err(|_| Failure::ValueDiffers(id))?,
        };
        lane.values.insert(id, value);
        Ok(())
    }

    fn next_instance(&self, lane: &mut Lane, id: ValueId) -> Option<usize> {
        let span = self.entry.bounds.get(lane.iteration..=lane.iteration + 1)?;
        let first = lane.matched.get(&id).map_or(span[0], |latest| latest + 1);
        let instance = (first..span[1]).find(|&at| self.body.recording.instances[at].id == id)?;
        lane.matched.insert(id, instance);
        Some(instance)
    }

    /// Where the lane goes from a block, by its own values.
    pub fn target(&mut self, lane: &Lane, block: BlockId) -> Result<BlockId, Failure> {
        let terminator = self.body.function.terminator(block);
        self.load_operands(lane, terminator);
        let machine = &mut self.replay.machine;
        machine.charge(1).and_then(|()| machine.target(block)).map_err(|_| Failure::ValueDiffers(terminator))
    }

    /// The same, if it agrees with the number of iterations.
    pub fn counted_target(&mut self, lane: &Lane, block: BlockId) -> Result<BlockId, Failure> {
        let target = self.target(lane, block)?;
        let agrees = if self.body.flow.contains(self.body.id, target) {
            target != self.body.header || !self.is_last(lane)
        } else {
            self.is_last(lane) && block == self.exiting
        };
        agrees.then_some(target).ok_or(Failure::ValueDiffers(self.body.function.terminator(block)))
    }

    /// Runs the next instruction of a lane. At the end of its iteration, it gives the last block.
    pub fn step(&mut self, lane: &mut Lane) -> Result<Option<BlockId>, Failure> {
        let function = self.body.function;
        let block = lane.block;
        let id = function[block].instructions[lane.position];
        lane.position += 1;
        let is_branch = matches!(function[id].op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_));
        if !is_branch && !function[id].promoted {
            self.execute(lane, id)?;
        }
        if id == function.terminator(block) {
            let target = self.counted_target(lane, block)?;
            if target == self.body.header || !self.body.flow.contains(self.body.id, target) {
                return Ok(Some(block));
            }
            self.follow(lane, target);
        }
        Ok(None)
    }

    /// Moves a lane on to a block, and sets all its phis at once.
    pub fn follow(&self, lane: &mut Lane, target: BlockId) {
        let function = self.body.function;
        let phis = function[target].instructions.iter().take_while(|&&id| matches!(function[id].op, Op::Phi(_)));
        let values: SmallVec<[_; 4]> = phis.map(|&phi| (phi, self.incoming(lane, phi, lane.block))).collect();
        lane.block = target;
        lane.position = values.len();
        lane.values.extend(values);
    }

    /// Puts back what the first `count` iterations left in copies, and stores the totals of phis that are also stored.
    pub fn merge_copies(&mut self, count: usize, carried: &[Carried<'_>], totals: &[Value]) -> Result<(), Failure> {
        let total_of = |phi| carried.iter().position(|variable| variable.phi == phi).map(|at| totals[at].clone());
        self.copies.merge(self.replay, count, total_of)
    }
}
