//! Evaluates the instances of a recording again, in whatever order it is told.

use std::ops::Range;

use depan_ir::{BlockId, LoopId, Op, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::control::{self, Guards};
use super::recording::{Entry, Recording};
use super::{Claims, Exits, Failure};
use crate::effects::{Effect, Resource};
use crate::machine::Machine;
use crate::{Observer, Value};

/// Where an instance of a header phi gets its value, if not from the iteration before.
pub(super) enum Rewired {
    To(usize),
    Value(Value),
}

pub(super) struct Replay<'r> {
    pub recording: &'r Recording<'r>,
    pub machine: Machine<'r>,
    exits: Exits,
    /// By instance, once it has run; the totals of reductions follow.
    pub values: Vec<Option<Value>>,
    pub rewired: FxHashMap<usize, Rewired>,
    /// For an instance of a partial value: from which instance on its users see another, and which. The last counts.
    pub replaced: FxHashMap<usize, SmallVec<[(usize, usize); 2]>>,
    /// The partial values of reductions, which may differ from the recording, and whether each runs without its flags.
    pub partials: FxHashMap<ValueId, bool>,
    /// The guards of the current entry, and its first instance.
    guards: (Vec<Guards>, usize),
    deciders: FxHashMap<LoopId, FxHashMap<BlockId, Vec<BlockId>>>,
    /// The instances in the order in which they ran.
    pub history: Vec<usize>,
    /// The objects whose contents at the end do not count.
    pub dead: FxHashSet<usize>,
}

impl<'r> Replay<'r> {
    pub fn new(recording: &'r Recording<'r>, observer: &'r mut dyn Observer, exits: Exits) -> Result<Self, Failure> {
        let mut machine = recording.interpreter.machine(recording.input, observer);
        machine.set_up(recording.interpreter.constants()).map_err(|_| Failure::Skipped("the set-up differs"))?;
        machine.state.memory.adopt_objects(&recording.memory);
        let (rewired, replaced, partials, guards, deciders, history, dead) = Default::default();
        let values = vec![None; recording.instances.len()];
        Ok(Self { recording, machine, exits, values, rewired, replaced, partials, guards, deciders, history, dead })
    }

    /// Makes the instances of an entry wait for their branches, and gives its inductions their values.
    pub fn enter(&mut self, entry: &Entry, claims: &Claims) {
        let recording = self.recording;
        let flow = self.recording.interpreter.flow;
        let deciders = self.deciders.entry(entry.id).or_insert_with(|| control::control_dependences(flow, entry.id));
        self.guards = (control::guards(recording, entry, deciders, claims.exits), entry.span().start);
        for &phi in &claims.inductions {
            for at in (0..entry.count()).map(|iteration| recording.phi_in(entry, iteration, phi)) {
                self.values[at].clone_from(&recording.instances[at].value);
            }
        }
    }

    fn has_run(&self, at: usize) -> bool {
        self.values[at].is_some()
    }

    fn source(&self, user: usize, recorded: usize) -> usize {
        let replacements = self.replaced.get(&recorded).into_iter().flatten();
        replacements.rev().find(|&&(from, _)| user >= from).map_or(recorded, |&(_, other)| other)
    }

    /// An instance that `at` needs and that has not run.
    fn awaited(&self, at: usize) -> Option<usize> {
        match self.rewired.get(&at) {
            // It continues its worker's own iteration, so the latch that the recorded one took does not matter.
            Some(&Rewired::To(source)) => Some(source).filter(|&source| !self.has_run(source)),
            Some(Rewired::Value(_)) => None,
            None => {
                let sources = self.recording.instances[at].operands.iter().filter_map(|&(_, source)| source);
                let guards = at.checked_sub(self.guards.1).and_then(|position| self.guards.0.get(position));
                let sources = sources.map(|source| self.source(at, source));
                sources.chain(guards.into_iter().flatten().copied()).find(|&needed| !self.has_run(needed))
            }
        }
    }

    /// Runs an instance, unless it has run.
    pub fn run(&mut self, at: usize) -> Result<(), Failure> {
        self.run_after(at, |_| false)
    }

    pub fn run_rest(&mut self, mut instances: Range<usize>) -> Result<(), Failure> {
        instances.try_for_each(|at| self.run(at))
    }

    /// Runs instances in order, and leaves the machine with the latest value of each instruction among them.
    pub fn catch_up(&mut self, instances: Range<usize>) -> Result<(), Failure> {
        self.run_rest(instances.clone())?;
        for instance in &self.recording.instances[instances] {
            self.machine.state.values[instance.id.index()].clone_from(&instance.value);
        }
        Ok(())
    }

    /// Runs an instance, and before it whatever it needs that `can_move` ahead.
    pub fn run_after(&mut self, goal: usize, can_move: impl Fn(usize) -> bool) -> Result<(), Failure> {
        let mut pending: SmallVec<[usize; 8]> = (!self.has_run(goal)).then_some(goal).into_iter().collect();
        while let Some(&at) = pending.last() {
            match self.awaited(at) {
                Some(first) if can_move(first) => pending.push(first),
                Some(_) => return Err(Failure::TooEarly(self.recording.instances[goal].id)),
                None => {
                    let differs = Failure::ValueDiffers(self.recording.instances[at].id);
                    self.values[at] = Some(self.evaluate(at).ok_or(differs)?);
                    self.history.push(at);
                    pending.pop();
                }
            }
        }
        Ok(())
    }

    /// `None` if it departs from the recording where it must not.
    fn evaluate(&mut self, at: usize) -> Option<Value> {
        let instances = &self.recording.instances;
        let instance = &instances[at];
        let instruction = &self.machine.function[instances[at].id];
        match self.rewired.get(&at) {
            Some(&Rewired::To(source)) => return self.values[source].clone(),
            Some(Rewired::Value(value)) => return Some(value.clone()),
            None => {}
        }
        for (operand, source) in instance.operands.iter().filter_map(|&(operand, source)| Some((operand, source?))) {
            let value = self.values[self.source(at, source)].clone();
            if instruction.ty == Type::Void && value != instances[source].value {
                return None;
            }
            self.machine.state.values[operand.index()] = value;
        }
        let drops_flags = self.partials.get(&instance.id).copied();
        self.machine.at = Some(instance.id);
        self.machine.state.steps = instance.step;
        self.machine.drops_flags = drops_flags == Some(true);
        let value = match instruction.op {
            Op::Phi(_) => return Some(self.machine.state.get(instance.operands.first()?.0).clone()),
            Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) | Op::Return(_) => Value::Poison,
            _ if instance.allocates && instance.effects.is_empty() => return instance.value.clone(),
            _ => self.machine.evaluate(instance.id).ok()?,
        };
        (drops_flags.is_some() || instance.value.as_ref().is_none_or(|recorded| *recorded == value)).then_some(value)
    }

    /// Compares the order of effects and the final memory, and tells whether any instance moved.
    pub fn finish(self) -> Result<bool, Failure> {
        let recording = self.recording;
        let expected: FxHashSet<_> = self.last_writers(0..recording.instances.len()).collect();
        if let Some((at, ..)) = self.last_writers(self.history.iter().copied()).find(|seen| !expected.contains(seen)) {
            return Err(Failure::OutOfOrder(recording.instances[at].id));
        }
        let replayed_effects = self.machine.state.memory.log.0.iter().flatten();
        for effect in recording.effects.iter().chain(replayed_effects).filter(|effect| effect.writes) {
            let Resource::Bytes { object, address, size } = effect.resource else { continue };
            if self.dead.contains(&object) {
                continue;
            }
            let differs =
                |&byte: &u64| self.machine.state.memory.peek(object, byte) != recording.memory.peek(object, byte);
            (address..address + size).find(differs).map_or(Ok(()), |byte| Err(Failure::MemoryDiffers(byte)))?;
        }
        Ok(!self.history.is_sorted())
    }

    /// For each effect on something other than bytes: its instance, and the one that last wrote there.
    fn last_writers(
        &self,
        order: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Resource, Option<usize>)> {
        let mut writers = FxHashMap::default();
        let effects = order.flat_map(|at| self.recording.effects_of(at).iter().map(move |effect| (at, effect)));
        effects
            .filter(|(_, effect)| {
                !matches!(effect.resource, Resource::Bytes { .. }) && self.exits.keeps_order_of(effect)
            })
            .map(move |(at, &Effect { resource, writes })| {
                (at, resource, if writes { writers.insert(resource, at) } else { writers.get(&resource).copied() })
            })
    }
}
