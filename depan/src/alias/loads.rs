//! The facts about a function's loads, in the form in which they are asked for.

use depan_ir::{ControlFlow, Function, LoopId, Module, Op, Ordering, ValueId};
use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::clobbers::{Allowance, ClobberSearch, Writes};
use super::locations::MemoryLocation;
use super::nest::Nest;
use super::numbering;
use super::numbering::{Facts, reachable_instructions};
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
    pub equal: Vec<(ValueId, ValueId)>,
    /// For each load that repeats a value, the earliest such value.
    pub repeats: FxHashMap<ValueId, ValueId>,
    pub copied: FxHashMap<ValueId, (ValueId, i128)>,
    /// The limits that may have made a load count as changing though it does not.
    pub reached: Reached,
}

impl Loads {
    pub fn new(
        module: &Module<'_>,
        function: &Function<'_>,
        flow: &ControlFlow,
        nest: &Nest,
        classes: &Classes,
        locations: &[MemoryLocation],
        limits: &Limits,
    ) -> Self {
        let writes = Writes::new(function, flow, classes, locations);
        let is_plain_load = |value: ValueId| matches!(&function[value].op, Op::Load(access) if !access.volatile && access.ordering == Ordering::NotAtomic);
        let plain = (locations.iter().enumerate())
            .filter(|(_, location)| is_plain_load(location.instruction))
            .map(|(index, location)| {
                (
                    location.instruction,
                    (index, function[location.instruction].block.and_then(|block| nest.loop_of(block))),
                )
            })
            .collect();
        let allowance = Allowance { steps: limits.count(Limit::ClobberSteps), is_reached: false.into() };
        let search = ClobberSearch::new(function, flow, nest, classes, locations, &writes, &allowance);
        let Facts { mut repeats, throughout, copied, reached } = numbering::run(module, search, &plain, limits);

        let (mut invariant, mut equal) = (Vec::new(), Vec::new());
        for load in reachable_instructions(function, flow).filter(|&value| is_plain_load(value)) {
            let mut earlier = repeats.get(&load).map(|earlier| *repeats.get(earlier).unwrap_or(earlier));
            repeats.extend(earlier.map(|earlier| (load, earlier)));
            if let Some(&throughout) = throughout.get(&load) {
                let same_as = earlier.take_if(|earlier| is_plain_load(*earlier)).unwrap_or(load);
                invariant.push(InvariantLoad { load, throughout, same_as });
            }
            equal.extend(earlier.map(|earlier| (load, earlier)));
        }
        let reached = reached | Reached::when(allowance.is_reached.get(), Limit::ClobberSteps);
        Self { invariant, equal, repeats, copied, reached }
    }
}
