//! The copies that lanes have of variables in memory.

use std::collections::{BTreeMap, BTreeSet, btree_map};

use depan_ir::{Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::Body;
use super::{Role, Variable};
use crate::effects::Resource;
use crate::machine::Machine;
use crate::memory::Byte;
use crate::replay::Failure;
use crate::replay::operators::{Operator, dependents};
use crate::replay::recording::Entry;
use crate::replay::run::Replay;
use crate::transfer::Bytes;
use crate::value::OriginId;
use crate::{Pointer, Value};

/// Names a copy of an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    variable: usize,
    object: usize,
    /// The worker for a reduction, and else the iteration.
    owner: usize,
}

/// The memory of a reduction, or one element of it.
struct Cell<'a> {
    pointer: Pointer,
    /// An instruction that loads or stores it.
    access: ValueId,
    /// `None` if the reduction is in a phi, and is only stored here.
    operator: Option<Operator<'a>>,
    /// The workers that have a copy of it.
    workers: BTreeSet<usize>,
}

/// By object and address, some bytes as they are before the loop.
type Snapshot = BTreeMap<(usize, u64), Byte>;

pub(super) struct Copies<'a> {
    body: &'a Body<'a>,
    /// By variable, what its pointer is based on.
    origins: Vec<Option<OriginId>>,
    /// Each is a fresh object of the same size, which costs only the bytes that are touched.
    copies: BTreeMap<Key, Pointer>,
    /// By variable, what its copies start with.
    snapshots: Vec<Snapshot>,
    /// By variable and address.
    cells: BTreeMap<(usize, u64), Cell<'a>>,
    /// How long the log of effects was on entry.
    logged: usize,
}

impl<'a> Copies<'a> {
    pub fn new(body: &'a Body<'a>, entry: &Entry, machine: &Machine<'_>) -> Self {
        let origin_of = |variable: &Variable| {
            let value = match body.block_of(variable.value) {
                Some(_) => body.recording.instances[entry.span()]
                    .iter()
                    .find(|instance| instance.id == variable.value)?
                    .value
                    .as_ref(),
                None => machine.state.value(variable.value),
            };
            value?.accessed().ok()?.origin
        };
        let origins = body.plan.variables.iter().map(origin_of).collect();
        let logged = machine.state.memory.log.0.as_ref().map_or(0, Vec::len);
        let snapshots = body.plan.variables.iter().map(|variable| snapshot(body, entry, machine, variable)).collect();
        Self { body, origins, snapshots, copies: BTreeMap::new(), cells: BTreeMap::new(), logged }
    }

    /// Runs an access that belongs to these variables, on the copies of a lane.
    pub fn access(
        &mut self,
        machine: &mut Machine<'_>,
        id: ValueId,
        variables: &[usize],
        iteration: usize,
        worker: usize,
    ) -> Result<Value, Failure> {
        let op = &self.body.function[id].op;
        let mut originals = SmallVec::<[_; 2]>::new();
        for &variable in variables {
            let operands = op.access().map_or_else(|| op.operands(), |access| SmallVec::from_slice(&[access.pointer]));
            for operand in operands {
                let Ok(pointer) = machine.state.get(operand).accessed() else { continue };
                let Some(object) = machine.state.memory.object_index(pointer) else { continue };
                // A call may also touch what is shared.
                if op.access().is_none() && pointer.origin != self.origins[variable] {
                    continue;
                }
                let copy = match self.body.plan.variables[variable].role {
                    Role::Private | Role::Last | Role::LastAssigned => {
                        self.in_copy(machine, Key { variable, object, owner: iteration }, pointer)?
                    }
                    Role::Reduction(name) => {
                        match self.accumulator(machine, Key { variable, object, owner: worker }, name, id, pointer)? {
                            Some(copy) => copy,
                            None => return Ok(Value::Poison),
                        }
                    }
                    _ => return Err(Failure::Skipped("a variable in memory has a role for phis")),
                };
                originals.push((operand, machine.state.values[operand.index()].replace(Value::Pointer(copy))));
            }
        }
        let result = machine.evaluate(id).map_err(|_| Failure::ValueDiffers(id));
        for (operand, value) in originals.into_iter().rev() {
            machine.state.values[operand.index()] = value;
        }
        result
    }

    /// The place in a copy that stands for `pointer`.
    fn in_copy(&mut self, machine: &mut Machine<'_>, key: Key, pointer: Pointer) -> Result<Pointer, Failure> {
        let memory = &mut machine.state.memory;
        let original = key.object;
        let start = match self.copies.get(&key) {
            Some(&start) => start,
            None => {
                let start = memory
                    .allocate_local(memory.objects[original].size, 1, None)
                    .map_err(|_| Failure::Skipped("a copy does not fit the address space"))?;
                let copy = memory.objects.len() - 1;
                let origin = memory.objects[original].start;
                for (&(_, address), &byte) in self.snapshots[key.variable].range((original, 0)..(original + 1, 0)) {
                    memory.write(copy, start.address + (address - origin), &[byte]);
                }
                start
            }
        };
        self.copies.insert(key, start);
        Ok(Pointer {
            address: start.address.wrapping_add(pointer.address.wrapping_sub(memory.objects[original].start)),
            ..start
        })
    }

    /// A worker's copy of a cell; `None` if the reduction is in a phi, so that the store has to wait.
    fn accumulator(
        &mut self,
        machine: &mut Machine<'_>,
        key: Key,
        name: &'static str,
        access: ValueId,
        pointer: Pointer,
    ) -> Result<Option<Pointer>, Failure> {
        let body = self.body;
        let differs = Failure::ValueDiffers(access);
        if body.function[access].op.access().is_none() {
            return Err(Failure::Skipped("a callee updates a reduction"));
        }
        let phi = self.phi_of(key.variable);
        // A phi has only one place to be stored in.
        let place = (key.variable, if phi.is_some() { 0 } else { pointer.address });
        if let btree_map::Entry::Vacant(vacant) = self.cells.entry(place) {
            let operator = match phi {
                Some(_) => None,
                None => {
                    let accesses = body.plan.variables[key.variable].accesses.iter().copied();
                    let partials = dependents(body.function, body.flow, body.id, accesses);
                    let start = load(machine, access, pointer)?;
                    Some(Operator::new(body.function, name, type_moved_by(machine, access), start, &partials))
                }
            };
            vacant.insert(Cell { pointer, access, operator, workers: BTreeSet::new() });
        }
        let cell = self.cells.get_mut(&place).ok_or(differs)?;
        if cell.pointer.address != pointer.address
            || type_moved_by(machine, cell.access) != type_moved_by(machine, access)
        {
            return Err(differs);
        }
        let Some(operator) = &cell.operator else {
            return matches!(body.function[access].op, Op::Store { .. }).then_some(None).ok_or(differs);
        };
        let identity = cell.workers.insert(key.owner).then(|| operator.identity()).transpose()?;
        let copy = self.in_copy(machine, key, pointer)?;
        identity.map_or(Ok(()), |identity| store(machine, access, copy, &identity))?;
        Ok(Some(copy))
    }

    fn phi_of(&self, variable: usize) -> Option<ValueId> {
        let variable = &self.body.plan.variables[variable];
        self.body.phis.iter().find(|&&(_, listed)| listed == Some(variable)).map(|&(phi, _)| phi)
    }

    /// Ends the copies of `count` iterations. `total_of` gives the total of a phi.
    pub fn merge(
        &mut self,
        replay: &mut Replay<'_>,
        count: usize,
        total_of: impl Fn(ValueId) -> Option<Value>,
    ) -> Result<(), Failure> {
        let machine = &mut replay.machine;
        self.keep_last_values(machine, count);
        for ((variable, _), Cell { pointer, access, operator, workers }) in std::mem::take(&mut self.cells) {
            let differs = Failure::ValueDiffers(access);
            let mut total = match self.phi_of(variable) {
                Some(phi) => total_of(phi).ok_or(differs)?,
                None => load(machine, access, pointer)?,
            };
            let object = machine.state.memory.object_index(pointer).ok_or(differs)?;
            for owner in workers {
                let copy = self.in_copy(machine, Key { variable, object, owner }, pointer)?;
                let partial = load(machine, access, copy)?;
                total = operator.as_ref().and_then(|operator| operator.apply(total, partial)).ok_or(differs)?;
            }
            store(machine, access, pointer, &total)?;
        }
        let memory = &machine.state.memory;
        for (key, &copy) in &self.copies {
            let is_dropped = self.body.plan.variables[key.variable].role == Role::Private;
            replay.dead.extend(memory.object_index(copy));
            // The caller can see any other object.
            if is_dropped && memory.objects[key.object].is_local {
                replay.dead.insert(key.object);
            }
        }
        Ok(())
    }

    fn keep_last_values(&self, machine: &mut Machine<'_>, count: usize) {
        let memory = &mut machine.state.memory;
        let keys: FxHashMap<_, _> =
            self.copies.iter().filter_map(|(&key, &copy)| Some((memory.object_index(copy)?, key))).collect();
        let effects = memory.log.0.iter().flat_map(|log| &log[self.logged..]).filter(|effect| effect.writes);
        let mut writes: Vec<_> = effects
            .filter_map(|effect| match effect.resource {
                Resource::Bytes { object, address, size } => {
                    Some((*keys.get(&object)?, address - memory.objects[object].start, size))
                }
                _ => None,
            })
            .collect();
        writes.sort_unstable();
        for (key, offset, size) in writes {
            let source = match self.body.plan.variables[key.variable].role {
                Role::Last => self.copies.get(&Key { owner: count - 1, ..key }),
                Role::LastAssigned => self.copies.get(&key),
                _ => continue,
            };
            let mut bytes = Bytes::new();
            match source.and_then(|&copy| Some((memory.object_index(copy)?, copy.address))) {
                Some((copy, start)) => memory.read(copy, start + offset, size, &mut bytes),
                None => bytes.resize(size as usize, Byte::Poison),
            }
            memory.write(key.object, memory.objects[key.object].start + offset, &bytes);
        }
    }
}

/// Only the bytes that the recording reads, since an object may be huge. A lane that reads others has gone wrong anyway.
fn snapshot(body: &Body<'_>, entry: &Entry, machine: &Machine<'_>, variable: &Variable) -> Snapshot {
    let recording = body.recording;
    let mut bytes = Snapshot::new();
    let is_own = |&at: &usize| variable.is_copied_in && variable.accesses.contains(&recording.instances[at].id);
    for effect in entry.span().filter(is_own).flat_map(|at| recording.effects_of(at)) {
        if let (Resource::Bytes { object, address, size }, false) = (effect.resource, effect.writes) {
            bytes.extend(
                (address..address + size).map(|byte| ((object, byte), machine.state.memory.peek(object, byte))),
            );
        }
    }
    bytes
}

fn type_moved_by(machine: &Machine<'_>, access: ValueId) -> depan_ir::Type {
    match machine.function[access].op {
        Op::Store { value, .. } => machine.function[value].ty,
        _ => machine.function[access].ty,
    }
}

fn size_of(machine: &Machine<'_>, access: ValueId) -> Result<u64, Failure> {
    let size = machine.function[access].op.access().and_then(|access| access.size);
    size.ok_or(Failure::Skipped("a reduction is not kept by loads and stores"))
}

/// Loads what `access` would load or store, but from `pointer`.
fn load(machine: &mut Machine<'_>, access: ValueId, pointer: Pointer) -> Result<Value, Failure> {
    let bytes = machine.read(pointer, size_of(machine, access)?, 1).map_err(|_| Failure::ValueDiffers(access))?;
    Ok(machine.decode(&bytes, type_moved_by(machine, access)))
}

fn store(machine: &mut Machine<'_>, access: ValueId, pointer: Pointer, value: &Value) -> Result<(), Failure> {
    let size = size_of(machine, access)?;
    let ty = type_moved_by(machine, access);
    machine
        .write(pointer, size, 1, |machine| machine.encode(value, ty, size))
        .map_err(|_| Failure::ValueDiffers(access))
}
