//! Runs a group of iterations as vector code does: each instruction once, for all lanes that reach it.

use std::ops::Range;
use std::rc::Rc;

use depan_ir::{BinaryOp, BlockId, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Role;
use super::carried::Carried;
use super::lanes::{Lane, Runner};
use crate::effects::Effect;
use crate::replay::Failure;
use crate::{Int, Pointer, Value};

/// What a group has computed.
#[derive(Clone, Default)]
struct Progress {
    /// For an instruction that has been begun, whether it is done.
    is_done: FxHashMap<ValueId, bool>,
    /// The lanes that reach a block.
    masks: FxHashMap<BlockId, Rc<[bool]>>,
    /// Where a lane goes from a block.
    ways: FxHashMap<(usize, BlockId), BlockId>,
}

struct Group<'g, 'a, 'r, 'c> {
    runner: &'g mut Runner<'a, 'r>,
    carried: &'g [Carried<'c>],
    accesses: FxHashSet<ValueId>,
    lanes: Vec<Lane>,
    progress: Progress,
}

/// It gives the last lane.
pub(super) fn run(
    runner: &mut Runner<'_, '_>,
    carried: &mut [Carried<'_>],
    iterations: Range<usize>,
    order: &[ValueId],
) -> Result<Option<Lane>, Failure> {
    let body = runner.body;
    let mut lanes = Vec::new();
    for (worker, iteration) in iterations.clone().enumerate() {
        let mut lane = Lane::new(body, iteration, Some(worker));
        for variable in carried.iter() {
            variable.start(runner, &mut lane)?;
        }
        lanes.push(lane);
    }
    let accesses = order.iter().copied().collect();
    let mut group = Group { runner, carried, accesses, lanes, progress: Progress::default() };
    if body.plan.lets_accesses_wait {
        group.compute_when_ready(order, iterations)?;
    } else {
        for &access in order {
            group.compute(access)?;
        }
    }
    for id in body.instructions().filter(|&id| !body.function[id].promoted) {
        group.need(id)?;
    }
    let nexts = carried.iter().map(|variable| group.incoming(variable.phi)).collect::<Result<Vec<_>, _>>()?;
    let mut lanes = group.lanes;
    for (variable, nexts) in carried.iter_mut().zip(nexts) {
        let mut passed = nexts.iter().zip(&lanes[1..]);
        if variable.is_passed_on() && passed.any(|(next, lane)| next.as_ref() != lane.values.get(&variable.phi)) {
            return Err(Failure::ValueDiffers(variable.phi));
        }
        for (lane, next) in lanes.iter().zip(nexts) {
            if let Some(next) = next {
                variable.end(lane, next);
            }
        }
    }
    Ok(lanes.pop())
}

impl Group<'_, '_, '_, '_> {
    /// Runs each access once it has its operands, and conflicts with no earlier one that is still waiting.
    fn compute_when_ready(&mut self, order: &[ValueId], iterations: Range<usize>) -> Result<(), Failure> {
        let recording = self.runner.body.recording;
        let bounds = &self.runner.entry.bounds;
        let instances = bounds[iterations.start]..bounds[iterations.end];
        let effects_of = |access: ValueId| {
            let of_access = instances.clone().filter(move |&at| recording.instances[at].id == access);
            of_access.flat_map(|at| recording.effects_of(at))
        };
        let mut pending = order.to_vec();
        while let Some(&first) = pending.first() {
            let mut waiting = Vec::new();
            let mut waiting_effects = Vec::<&Effect>::new();
            for &access in &pending {
                let is_held_back = !waiting.is_empty()
                    && effects_of(access)
                        .any(|effect| waiting_effects.iter().any(|earlier| earlier.conflicts_with(effect)));
                if is_held_back || !self.try_to_compute(access)? {
                    waiting.push(access);
                    waiting_effects.extend(effects_of(access));
                }
            }
            if waiting.len() == pending.len() {
                return Err(Failure::TooEarly(first));
            }
            pending = waiting;
        }
        Ok(())
    }

    /// Tells whether the access had what it needs.
    fn try_to_compute(&mut self, access: ValueId) -> Result<bool, Failure> {
        match self.compute(access) {
            Ok(()) => Ok(true),
            Err(Failure::TooEarly(_)) => {
                // What was begun for it has to begin again.
                self.progress.is_done.retain(|_, is_done| *is_done);
                Ok(false)
            }
            Err(failure) => Err(failure),
        }
    }

    /// Makes sure that a value is there for all lanes. An access has to have had its turn.
    fn need(&mut self, id: ValueId) -> Result<(), Failure> {
        let body = self.runner.body;
        match self.progress.is_done.get(&id) {
            Some(true) => Ok(()),
            None if body.block_of(id).is_none() => Ok(()),
            None if !self.accesses.contains(&id) && body.function[id].op.access().is_none() => self.compute(id),
            _ => Err(Failure::TooEarly(id)),
        }
    }

    fn compute(&mut self, id: ValueId) -> Result<(), Failure> {
        let (op, block) =
            (&self.runner.body.function[id].op, self.runner.body.block_of(id).ok_or(Failure::TooEarly(id))?);
        self.progress.is_done.insert(id, false);
        if let Some(variable) = self.carried.iter().find(|variable| variable.phi == id) {
            match variable.role {
                Some(Role::FixedOrder) => self.incoming(id).map(|nexts| self.pass_on(id, nexts))?,
                Some(Role::Cursor) => self.running_sums(variable).map(|nexts| self.pass_on(id, nexts))?,
                _ => {}
            }
        } else if let Op::Phi(_) = op {
            let values = self.incoming(id)?;
            for (lane, value) in self.lanes.iter_mut().zip(values) {
                if let Some(value) = value {
                    lane.values.insert(id, value);
                }
            }
        } else {
            let mask = self.mask(block)?;
            for operand in op.operands() {
                self.need(operand)?;
            }
            for (position, lane) in self.lanes.iter_mut().enumerate().filter(|&(position, _)| mask[position]) {
                if !matches!(op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_)) {
                    self.runner.execute(lane, id)?;
                }
                if op.is_terminator() {
                    self.progress.ways.insert((position, block), self.runner.counted_target(lane, block)?);
                }
            }
        }
        self.progress.is_done.insert(id, true);
        Ok(())
    }

    /// Gives each lane but the first what the lane before leaves.
    fn pass_on(&mut self, phi: ValueId, nexts: Vec<Option<Value>>) {
        for (lane, next) in self.lanes[1..].iter_mut().zip(nexts) {
            if let Some(next) = next {
                lane.values.insert(phi, next);
            }
        }
    }

    /// What a phi takes from within the loop, in each lane that comes to it.
    fn incoming(&mut self, phi: ValueId) -> Result<Vec<Option<Value>>, Failure> {
        let body = self.runner.body;
        let mut values = vec![None; self.lanes.len()];
        let (Op::Phi(incoming), Some(block)) = (&body.function[phi].op, body.block_of(phi)) else { return Ok(values) };
        for &(from, source) in incoming.iter().filter(|&&(from, _)| body.flow.contains(body.id, from)) {
            let mask = self.mask(from)?;
            self.need(source)?;
            if body.onward(from).count() > 1 {
                self.need(body.function.terminator(from))?;
            }
            for position in (0..values.len()).filter(|&position| mask[position]) {
                if self.way(position, from) == Some(block) {
                    values[position] = Some(self.runner.value(&self.lanes[position], source));
                }
            }
        }
        Ok(values)
    }

    /// Where a lane goes from a block if it stays in the loop; any way, if that is not known yet.
    fn way(&self, position: usize, from: BlockId) -> Option<BlockId> {
        let body = self.runner.body;
        let known = self.progress.ways.get(&(position, from)).filter(|&&to| body.flow.contains(body.id, to));
        known.copied().or_else(|| body.onward(from).next())
    }

    /// It waits only for the branches that decide whether the block runs. Where the last lane leaves is given.
    fn mask(&mut self, block: BlockId) -> Result<Rc<[bool]>, Failure> {
        let body = self.runner.body;
        if let Some(mask) = self.progress.masks.get(&block) {
            return Ok(mask.clone());
        }
        let deciders = body.deciders.get(&block).into_iter().flatten();
        for &decider in deciders {
            self.need(body.function.terminator(decider))?;
        }
        let reaches = |position: usize| {
            let leaves = |from| from == self.runner.exiting && self.runner.is_last(&self.lanes[position]);
            let next = |&from: &BlockId| self.way(position, from).filter(|&to| to != body.header && !leaves(from));
            std::iter::successors(Some(body.header), next).any(|passed| passed == block)
        };
        let mask: Rc<[bool]> = (0..self.lanes.len()).map(reaches).collect();
        self.progress.masks.insert(block, mask.clone());
        Ok(mask)
    }

    /// What each lane leaves of a cursor. Its gain is found by a trial in which all lanes start from the same place.
    fn running_sums(&mut self, cursor: &Carried<'_>) -> Result<Vec<Option<Value>>, Failure> {
        let before = self.progress.clone();
        let width = self.runner.body.recording.memory.pointer_width;
        for lane in &mut self.lanes {
            lane.values.insert(cursor.phi, cursor.current.clone());
        }
        // What is waiting for the cursor may well be one of its steps.
        self.progress.is_done.retain(|_, is_done| *is_done);
        self.progress.is_done.insert(cursor.phi, true);
        let trials = self.incoming(cursor.phi)?;
        self.progress = before;
        let mut sum = cursor.current.clone();
        let mut advance = |trial: Value| {
            let gain = trial.to_bits(width)?.wrapping(BinaryOp::Sub, &cursor.current.to_bits(width)?);
            let bits: Int = sum.to_bits(width)?.wrapping(BinaryOp::Add, &gain);
            sum = match sum {
                Value::Pointer(pointer) => Value::Pointer(Pointer { address: bits.low_word(), ..pointer }),
                _ => Value::Int(bits),
            };
            (!gain.is_negative()).then(|| sum.clone())
        };
        let sums = trials
            .into_iter()
            .map(|trial| trial.map(|trial| advance(trial).ok_or(Failure::ValueDiffers(cursor.phi))).transpose());
        sums.collect()
    }
}
