//! The facts about a function's loads, in the form in which they are asked for.

use depan_ir::{ControlFlow, Function, LoopId, Module, Op, Ordering, ValueId};
use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::clobbers::{Allowance, ClobberSearch, Writes};
use super::locations::MemoryLocation;
use super::loop_tree::LoopTree;
use super::numbering;
use super::numbering::{CopyRead, Facts, PlainLoads, reachable_instructions};
use crate::limits::{Limit, Limits, Reached};

/// A plain load that gives one value throughout each entry to a loop. It need not run in every iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InvariantLoad {
    /// The load.
    pub load: ValueId,
    /// The outermost such loop.
    pub throughout: LoopId,
    /// The load itself, or a dominating load whose latest value it repeats.
    pub same_as: ValueId,
}

/// The facts about the loads of a function.
pub(super) struct Loads {
    pub invariant: Vec<InvariantLoad>,
    /// See [`Memory::equal_loads`](super::Memory::equal_loads).
    pub equal: Vec<(ValueId, ValueId)>,
    /// For each load that repeats a value, the earliest such value.
    pub repeats: FxHashMap<ValueId, ValueId>,
    pub copied: FxHashMap<ValueId, CopyRead>,
    /// The limits that may have made a load count as changing though it does not.
    pub reached: Reached,
}

impl Loads {
    pub fn new(
        module: &Module<'_>,
        function: &Function<'_>,
        flow: &ControlFlow,
        classes: &Classes,
        locations: &[MemoryLocation],
        limits: &Limits,
    ) -> Self {
        let tree = LoopTree::new(function, flow);
        let writes = Writes::new(function, flow, classes, locations);
        let mut plain = PlainLoads::default();
        for location in locations.iter().filter(|location| is_plain_load(function, location.instruction)) {
            plain.insert(location.instruction, location);
        }
        let allowance = Allowance { steps: limits.count(Limit::ClobberSteps), is_reached: false.into() };
        let search = ClobberSearch::new(function, flow, &tree, classes, locations, &writes, &allowance);
        let Facts { repeats, throughout, copied, reached } = numbering::run(module, search, &plain, limits);

        let reached = reached | Reached::when(allowance.is_reached.get(), Limit::ClobberSteps);
        let mut loads = Self { invariant: Vec::new(), equal: Vec::new(), repeats, copied, reached };
        for load in reachable_instructions(function, flow).filter(|&value| is_plain_load(function, value)) {
            let earliest = loads.shorten_repeat(load);
            let mut same_as = load;
            match earliest {
                Some(value) if throughout.contains_key(&load) && is_plain_load(function, value) => same_as = value,
                Some(value) => loads.equal.push((load, value)),
                None => {}
            }
            if let Some(&throughout) = throughout.get(&load) {
                loads.invariant.push(InvariantLoad { load, throughout, same_as });
            }
        }
        loads
    }

    /// Makes a load repeat the earliest value that it equals, and returns that. The loads that dominate it have been done.
    fn shorten_repeat(&mut self, load: ValueId) -> Option<ValueId> {
        let earlier = *self.repeats.get(&load)?;
        let earliest = self.repeats.get(&earlier).copied().unwrap_or(earlier);
        self.repeats.insert(load, earliest);
        Some(earliest)
    }
}

fn is_plain_load(function: &Function<'_>, value: ValueId) -> bool {
    matches!(&function[value].op, Op::Load(access) if !access.volatile && access.ordering == Ordering::NotAtomic)
}
