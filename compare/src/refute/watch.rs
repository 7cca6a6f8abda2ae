//! Watches a run for instances that meet, and for what a better input would have to supply.

use std::collections::BTreeMap;
use std::ops::Range;

use depan::AccessId;
use depan_interp::{Access, Observer, State, Value};
use depan_ir::{BlockId, Function, Op, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Dispute;

/// How many executions of one access are kept for each address, and in all.
const EVENTS_PER_ADDRESS: usize = 12;
const EVENTS_PER_ACCESS: usize = 1 << 14;
/// How many loads are kept as places to put a value.
const MAX_LOADS: usize = 64;

/// One execution of an access in dispute.
pub struct Event {
    pub access: AccessId,
    step: u64,
    pub object: usize,
    pub offset: u64,
    pub size: u64,
    pub writes: bool,
    pub iteration: Vec<u64>,
}

/// The executions of one access.
#[derive(Default)]
struct Events {
    by_address: BTreeMap<u64, Vec<Event>>,
    count: usize,
    widest: u64,
}

/// The first read of some bytes.
pub struct Load {
    pub instruction: ValueId,
    pub object: usize,
    pub offset: u64,
    pub size: u64,
}

/// What is learned from one run.
pub struct Watch<'a> {
    function: &'a Function<'a>,
    /// The instructions in dispute, with their ids as accesses.
    watched: FxHashMap<ValueId, AccessId>,
    events: FxHashMap<AccessId, Events>,
    /// The first load of each instruction, and the first few of pointers.
    pub loads: Vec<Load>,
    loaded: FxHashSet<ValueId>,
    /// For each pointer value, the object and offset that it last had.
    pointers: Vec<Option<(usize, i64)>>,
    /// For each object, the offsets that were accessed or pointed at.
    pub extents: FxHashMap<usize, Range<i128>>,
    pub accessed: FxHashSet<usize>,
    pub steps: u64,
}

impl<'a> Watch<'a> {
    pub fn new(function: &'a Function<'a>, watched: FxHashMap<ValueId, AccessId>) -> Self {
        let (events, loads, loaded, extents, accessed) = Default::default();
        let pointers = vec![None; function.values.len()];
        Self { function, watched, events, loads, loaded, pointers, extents, accessed, steps: 0 }
    }

    /// Two instances, in the order that they ran, that share a byte at a distance which LLVM excludes.
    pub fn meeting(&self, dispute: &Dispute) -> Option<[&Event; 2]> {
        let (firsts, seconds) = (self.events.get(&dispute.accesses[0])?, self.events.get(&dispute.accesses[1])?);
        firsts.by_address.iter().find_map(|(&address, here)| {
            here.iter().find_map(|a| {
                let near = seconds.by_address.range(address.saturating_sub(seconds.widest - 1)..address + a.size);
                let b = near.flat_map(|(_, events)| events).find(|b| {
                    let distances =
                        || a.iteration.iter().zip(&b.iteration).map(|(&a, &b)| i128::from(b) - i128::from(a));
                    a.step != b.step
                        && a.object == b.object
                        && a.offset < b.offset + b.size
                        && dispute.excluded.iter().any(|region| region.contains(distances()))
                })?;
                Some(if a.step < b.step { [a, b] } else { [b, a] })
            })
        })
    }

    /// The object and offset of the address that `instruction` was last given.
    pub fn target_of(&self, instruction: ValueId) -> Option<(usize, i64)> {
        self.pointers[self.function[instruction].op.access()?.pointer.index()]
    }

    fn include(&mut self, object: usize, offsets: Range<i128>) {
        let extent = self.extents.entry(object).or_insert(offsets.clone());
        *extent = extent.start.min(offsets.start)..extent.end.max(offsets.end);
    }
}

impl Observer for Watch<'_> {
    fn value(&mut self, state: &State, id: ValueId, value: &Value) {
        let &Value::Pointer(pointer) = value else { return };
        self.pointers[id.index()] = state.locate(pointer);
        let needs_bounds = match self.function[id].op {
            Op::Gep { flags, base, .. } => flags.contains(depan_ir::Flags::IN_BOUNDS).then_some([base, id]),
            _ => None,
        };
        for id in needs_bounds.into_iter().flatten() {
            if let Some((object, offset)) = self.pointers[id.index()] {
                self.include(object, offset.into()..offset.into());
            }
        }
    }

    fn block(&mut self, state: &State, _: BlockId) {
        self.steps = state.steps();
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        let &Access { instruction, object, offset, size, writes, .. } = access;
        self.include(object, offset.into()..(offset + size).into());
        self.accessed.insert(object);
        let value = &self.function[instruction];
        if matches!(value.op, Op::Load(_))
            && self.loads.len() < MAX_LOADS
            && (self.loaded.insert(instruction) || matches!(value.ty, Type::Ptr(_)))
        {
            self.loads.push(Load { instruction, object, offset, size });
        }
        let Some(&id) = self.watched.get(&instruction) else { return };
        let events = self.events.entry(id).or_default();
        if events.count < EVENTS_PER_ACCESS {
            let here = events.by_address.entry(access.address).or_default();
            // The latest is always kept, as it may be the one that another loop meets.
            here.truncate(EVENTS_PER_ADDRESS - 1);
            let iteration = access.iterations.to_vec();
            here.push(Event { access: id, step: state.steps(), object, offset, size, writes, iteration });
            events.count += 1;
            events.widest = events.widest.max(size);
        }
    }
}
