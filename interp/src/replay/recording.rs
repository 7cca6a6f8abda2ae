//! A run as a list of instances of instructions, and the data that flows between them.

use std::ops::Range;

use depan_ir::{BlockId, LoopId, Op, ValueId};
use smallvec::SmallVec;

use super::run::Replay;
use super::{Claims, Entrance, Exits, Failure, Order, Plan, orders, plan, width};
use crate::effects::Effect;
use crate::memory::Memory;
use crate::{Input, Interpreter, Observer, State, Value};

/// One execution of an instruction. Instances are named by their positions in the recording.
pub(super) struct Instance {
    pub id: ValueId,
    pub block: BlockId,
    pub step: u64,
    pub value: Option<Value>,
    /// Its operands, each with the instance that gave it, if one did. A phi has only the one that it took.
    pub operands: SmallVec<[(ValueId, Option<usize>); 2]>,
    /// Positions in the log of effects.
    pub effects: Range<usize>,
    /// Whether it made an object, whose address a replay has to keep.
    pub allocates: bool,
}

/// One entry to a loop.
pub(super) struct Entry {
    pub id: LoopId,
    /// The first instance of each iteration, and then the first after the loop.
    pub bounds: Vec<usize>,
}

impl Entry {
    pub fn span(&self) -> Range<usize> {
        self.bounds[0]..self.bounds[self.count()]
    }

    /// How many iterations were begun.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iteration(&self, number: usize) -> Range<usize> {
        self.bounds[number]..self.bounds[number + 1]
    }
}

/// A complete run that is free of undefined behaviour.
pub struct Recording<'a> {
    pub(super) interpreter: &'a Interpreter<'a>,
    pub(super) input: &'a Input,
    pub(super) instances: Vec<Instance>,
    /// In the order in which they begin.
    pub(super) entries: Vec<Entry>,
    pub(super) effects: Vec<Effect>,
    /// Memory at the end.
    pub(super) memory: Memory,
}

impl<'a> Recording<'a> {
    /// Runs the function; `None` unless the run [is defined](crate::End::is_defined).
    pub fn new(interpreter: &'a Interpreter<'a>, input: &'a Input) -> Option<Self> {
        let latest = vec![None; interpreter.function.values.len()];
        let (instances, entries, open) = Default::default();
        let mut recorder = Recorder { interpreter, instances, entries, open, latest, objects: 0 };
        let mut machine = interpreter.machine(input, &mut recorder);
        machine.state.memory.keeps_objects = true;
        machine.state.memory.log.0 = Some(Vec::new());
        if !interpreter.run_on(&mut machine).is_defined() {
            return None;
        }
        let mut memory = machine.state.memory;
        let Recorder { instances, mut entries, open, .. } = recorder;
        for entry in open {
            entries[entry].bounds.push(instances.len());
        }
        Some(Self { interpreter, input, instances, entries, effects: memory.log.0.take()?, memory })
    }

    /// Runs the function again, with each entry to the loop `id` in `order`. It tells whether that moved anything.
    pub fn replay(&self, id: LoopId, order: &Order, claims: &Claims) -> Result<bool, Failure> {
        let mut silent = ();
        let mut replay = Replay::new(self, &mut silent, claims.exits)?;
        let mut done = 0;
        for entry in self.entries_within(id, 0..self.instances.len()) {
            replay.run_rest(done..entry.span().start)?;
            orders::run(&mut replay, entry, order, claims)?;
            done = entry.span().end;
        }
        replay.run_rest(done..self.instances.len())?;
        replay.finish()
    }

    /// How often the loop `id` is entered.
    pub fn entry_count(&self, id: LoopId) -> usize {
        self.entries_within(id, 0..self.instances.len()).count()
    }

    /// Runs the function again, with the loop `id` run as `plan` says on each entry for which `applies` is true.
    /// `seed` decides what the plan leaves open. It tells whether some entry had iterations to run together.
    pub fn run_plan(&self, id: LoopId, plan: &Plan, applies: &[bool], seed: u64) -> Result<bool, Failure> {
        let mut silent = ();
        let entries = self.entries_within(id, 0..self.instances.len()).zip(applies);
        let entries = entries.filter_map(|(entry, &applies)| applies.then_some(entry));
        plan::run(Replay::new(self, &mut silent, Exits::Counted)?, id, entries, plan, seed)
    }

    /// Checks that no two conflicting effects change places if the loop `id` runs `width` iterations at a time, each
    /// instruction for all lanes before the next. `seed` picks an order of the blocks that follows their edges. It tells
    /// whether that would move anything.
    pub fn check_width(&self, id: LoopId, width: u64, exits: Exits, seed: u64) -> Result<bool, Failure> {
        let mut has_moved = false;
        for entry in self.entries_within(id, 0..self.instances.len()) {
            has_moved |= width::check(self, entry, width, exits, seed)?;
        }
        Ok(has_moved)
    }

    /// Runs the function again in order, and stops at each entry to a loop.
    pub fn visit_entries(&self, mut visit: impl FnMut(&mut Entrance<'_, '_>)) -> Result<(), Failure> {
        let mut silent = ();
        let mut replay = Replay::new(self, &mut silent, Exits::Counted)?;
        let mut done = 0;
        replay.machine.state.memory.has_no_alias = false;
        for entry in &self.entries {
            replay.catch_up(done..entry.span().start)?;
            visit(&mut Entrance::new(&mut replay, entry));
            done = entry.span().start;
        }
        Ok(())
    }

    /// The entries to a loop that begin in `span`.
    pub(super) fn entries_within(&self, id: LoopId, span: Range<usize>) -> impl Iterator<Item = &Entry> {
        let from = self.entries.partition_point(|entry| entry.span().start < span.start);
        let begun = self.entries[from..].iter().take_while(move |entry| entry.span().start < span.end);
        begun.filter(move |entry| entry.id == id)
    }

    /// The instance of a header phi in one iteration.
    pub(super) fn phi_in(&self, entry: &Entry, iteration: usize, phi: ValueId) -> usize {
        entry.bounds[iteration] + self.interpreter.function[phi].position as usize
    }

    /// The value of a header phi in one iteration.
    pub(super) fn phi_value(&self, entry: &Entry, iteration: usize, phi: ValueId) -> Value {
        self.instances[self.phi_in(entry, iteration, phi)].value.clone().unwrap_or(Value::Poison)
    }

    pub(super) fn effects_of(&self, instance: usize) -> &[Effect] {
        &self.effects[self.instances[instance].effects.clone()]
    }
}

struct Recorder<'a> {
    interpreter: &'a Interpreter<'a>,
    instances: Vec<Instance>,
    entries: Vec<Entry>,
    /// The entries that have not ended, outermost first.
    open: Vec<usize>,
    /// By value, its latest instance.
    latest: Vec<Option<usize>>,
    /// How many objects there are.
    objects: usize,
}

impl Recorder<'_> {
    fn add(&mut self, state: &State, id: ValueId, block: BlockId, operands: impl IntoIterator<Item = ValueId>) {
        let logged = self.instances.last().map_or(0, |last| last.effects.end);
        let objects = std::mem::replace(&mut self.objects, state.memory.objects.len());
        self.instances.push(Instance {
            id,
            block,
            step: state.steps,
            value: state.value(id).cloned(),
            operands: operands.into_iter().map(|operand| (operand, self.latest[operand.index()])).collect(),
            effects: logged..state.memory.log.0.as_ref().map_or(0, Vec::len),
            allocates: self.objects > objects,
        });
    }
}

impl Observer for Recorder<'_> {
    fn loop_entered(&mut self, _: &State, id: LoopId) {
        self.open.push(self.entries.len());
        self.entries.push(Entry { id, bounds: Vec::new() });
    }

    fn loop_left(&mut self, _: &State, _: LoopId, _: (BlockId, BlockId), _: u64) {
        if let Some(entry) = self.open.pop() {
            self.entries[entry].bounds.push(self.instances.len());
        }
    }

    fn block(&mut self, state: &State, block: BlockId) {
        let function = self.interpreter.function;
        let flow = self.interpreter.flow;
        let first = self.instances.len();
        self.objects = state.memory.objects.len();
        if let Some(entry) = self.open.last().map(|&entry| &mut self.entries[entry])
            && flow[entry.id].header == block
        {
            entry.bounds.push(first);
        }
        let from = self.instances.last().map(|last| last.block);
        for &id in &function[block].instructions {
            let Op::Phi(incoming) = &function[id].op else { break };
            let taken = incoming.iter().find(|&&(predecessor, _)| Some(predecessor) == from);
            self.add(state, id, block, taken.map(|&(_, value)| value));
        }
        for phi in first..self.instances.len() {
            self.latest[self.instances[phi].id.index()] = Some(phi);
        }
    }

    fn executed(&mut self, state: &State, id: ValueId) {
        let instruction = &self.interpreter.function[id];
        if let Some(block) = instruction.block {
            self.add(state, id, block, instruction.op.operands());
        }
        self.latest[id.index()] = Some(self.instances.len() - 1);
    }
}
