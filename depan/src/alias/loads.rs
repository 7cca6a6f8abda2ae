//! The proved facts about a function's loads, in the form in which the core is told them.

use depan_ir::{ControlFlow, Function, LoopId, ValueId};

use super::locations::is_plain_load;
use super::numbering::Proved;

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

/// The facts about the loads of a function, each after the facts about the loads that dominate it.
#[derive(Default)]
pub(super) struct Loads {
    pub invariant: Vec<InvariantLoad>,
    /// See [`Memory::equal_loads`](super::Memory::equal_loads).
    pub equal: Vec<(ValueId, ValueId)>,
}

impl Loads {
    pub fn new(function: &Function<'_>, flow: &ControlFlow, proved: &Proved) -> Self {
        let mut loads = Self::default();
        let instructions = flow.reverse_post_order().iter().flat_map(|&block| &function[block].instructions);
        for &load in instructions.filter(|&&instruction| is_plain_load(&function[instruction].op)) {
            let earliest = proved.loads.repeated(load);
            let throughout = proved.loads.unchanged_in.get(&load).copied();
            let mut same_as = load;
            if throughout.is_some() && is_plain_load(&function[earliest].op) {
                same_as = earliest;
            } else if earliest != load {
                loads.equal.push((load, earliest));
            }
            if let Some(throughout) = throughout {
                loads.invariant.push(InvariantLoad { load, throughout, same_as });
            }
        }
        loads
    }
}
