//! Leads from a phi that promotion made back to a value that the text has.

use crate::{BlockId, ControlFlow, Function, ValueId};

impl Function<'_> {
    /// A value of the text that equals `id` on entry to the loop at `header`, which `id` must dominate. That is `id`
    /// itself unless it is a phi made by promotion. For such a phi it is a load of the slot: one before the loop, or
    /// else one in the loop, which stands for what the slot holds on entry.
    pub fn as_written(&self, flow: &ControlFlow, id: ValueId, header: BlockId) -> Option<ValueId> {
        let Some(promoted) = self.promoted_phi(id) else { return Some(id) };
        let is_before =
            |load: &&ValueId| self[**load].block.is_some_and(|at| at != header && flow.dominates(at, header));
        let is_inside = |load: &&ValueId| {
            self[**load].block.zip(flow.loop_of(header)).is_some_and(|(at, in_loop)| flow.contains(in_loop, at))
        };
        // If the loop changes the slot, its loads read a phi of its own, which starts as `id`.
        let phis = self[header].instructions.iter().map_while(|&phi| self.promoted_phi(phi));
        let carrying = phis.filter(|other| other.slot == promoted.slot && self[other.phi].op.operands().contains(&id));
        let in_loop = || promoted.loads.iter().chain(carrying.flat_map(|other| &other.loads)).find(is_inside);
        promoted.loads.iter().find(is_before).or_else(in_loop).copied()
    }
}
