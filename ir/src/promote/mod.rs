//! Promotes stack slots to SSA values, so that unoptimized code shows its counters and pointers.
//!
//! A slot whose address is only ever the pointer of plain loads and stores of one type can be reached by nothing else.
//! Each load then reads the value of the last store on the path taken, or `undef` if the `alloca` ran since. That fails
//! only where control flow has edges that the graph does not show, so functions that call `setjmp` are left alone.
//! Leaving a slot in memory is always correct, and is what happens when the budget runs out.

mod names;
mod reaching;
mod slots;
mod written;

use rustc_hash::FxHashMap;

use self::names::PhiNames;
use self::reaching::Reaching;
use self::slots::Slot;
use crate::function::PromotedPhi;
use crate::skeleton::{Graph, Skeleton};
use crate::{BlockId, Call, Function, List, Op, PromiseFlags, Type, Value, ValueId, limits};

/// Promoting a slot that holds the address of another frees that one for the next round.
const ROUND_LIMIT: usize = 32;

/// `text` is that of the function.
pub(crate) fn promote(function: &mut Function<'_>, text: &str, Skeleton { graph, dominators }: &Skeleton) {
    let mut slots = slots::promotable(function);
    if slots.is_empty()
        || function.values.iter().any(|value| matches!(&value.op, Op::Call(call) if returns_twice(call)))
    {
        return;
    }
    let mut reaching = Reaching::new(graph, dominators, function.values.len());
    let mut names = PhiNames::new(function, text);
    for _ in 0..ROUND_LIMIT {
        let mut rewrite = Rewrite::new(function, &slots);
        slots.retain(|slot| reaching.resolve(function, slot, &mut rewrite));
        rewrite.remove_trivial_phis(graph);
        let frees_slots = slots.iter().any(|slot| slot.holds_address(function));
        rewrite.apply(function, &slots, &mut names);
        slots = if frees_slots { slots::promotable(function) } else { Vec::new() };
        if slots.is_empty() {
            break;
        }
    }
    function.promoted_accesses.sort_unstable_by_key(|&(id, _)| id);
}

/// The names are for code compiled without builtins, where the attribute may be missing.
fn returns_twice(call: &Call<'_>) -> bool {
    let name = call.callee_name.unwrap_or_default().trim_start_matches('_');
    call.attributes.flags.contains(PromiseFlags::RETURNS_TWICE)
        || matches!(name, "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext")
}

struct NewPhi {
    slot: ValueId,
    block: BlockId,
    incoming: Vec<(BlockId, ValueId)>,
}

/// The changes of one round. The ids of new phis follow those of the function's values.
struct Rewrite {
    /// For each value, the value that replaces it, or itself.
    replacement: Vec<ValueId>,
    phis: Vec<NewPhi>,
    first_phi: usize,
    undefined: FxHashMap<Type, ValueId>,
}

impl Rewrite {
    fn new(function: &mut Function<'_>, slots: &[Slot]) -> Self {
        let mut undefined = FxHashMap::default();
        for slot in slots {
            undefined.entry(slot.ty).or_insert_with(|| {
                function.values.push(Value::new(Op::Undef, slot.ty, "undef"));
                ValueId::new(function.values.len() - 1)
            });
        }
        Self {
            replacement: function.value_ids().collect(),
            phis: Vec::new(),
            first_phi: function.values.len(),
            undefined,
        }
    }

    fn add_phi(&mut self, slot: ValueId, block: BlockId) -> ValueId {
        let id = ValueId::new(self.replacement.len());
        self.replacement.push(id);
        self.phis.push(NewPhi { slot, block, incoming: Vec::new() });
        id
    }

    fn resolve(&mut self, mut id: ValueId) -> ValueId {
        while self.replacement[id.index()] != id {
            self.replacement[id.index()] = self.replacement[self.replacement[id.index()].index()];
            id = self.replacement[id.index()];
        }
        id
    }

    /// Replaces each phi that merges only itself and one other value. A pass follows forward edges to their end.
    fn remove_trivial_phis(&mut self, graph: &Graph) {
        if self.phis.is_empty() {
            return;
        }
        let rank = graph.reverse_post_order_ranks();
        let mut remaining: Vec<usize> = (0..self.phis.len()).collect();
        remaining.sort_by_key(|&index| rank[self.phis[index].block.index()]);
        for _ in 0..=limits::LOOP_DEPTH {
            let before = remaining.len();
            remaining.retain(|&index| !self.replace_if_trivial(index, graph));
            if remaining.len() == before {
                break;
            }
        }
    }

    fn replace_if_trivial(&mut self, index: usize, graph: &Graph) -> bool {
        let phi = ValueId::new(self.first_phi + index);
        let mut only = None;
        for entry in 0..self.phis[index].incoming.len() {
            let (from, value) = self.phis[index].incoming[entry];
            let value = self.resolve(value);
            if graph.is_reachable(from) && value != phi && *only.get_or_insert(value) != value {
                return false;
            }
        }
        let Some(value) = only else { return false };
        self.replacement[phi.index()] = value;
        true
    }

    fn apply(mut self, function: &mut Function<'_>, slots: &[Slot], names: &mut PhiNames) {
        let final_ids = self.insert_phis(function, slots, names);
        let mut final_id = |id| {
            let id = self.resolve(id);
            id.index().checked_sub(self.first_phi).map_or(id, |index| final_ids[index])
        };
        for value in function.values.iter_mut().filter(|value| value.block.is_some()) {
            value.op.for_each_operand_mut(
                #[inline(always)]
                |operand| *operand = final_id(*operand),
            );
        }
        for (_, value) in &mut function.promoted_values {
            *value = final_id(*value);
        }
        let mut variables = Vec::new();
        for slot in slots {
            let variable = function.variable(slot.alloca);
            for &id in &slot.uses {
                let mut access = match std::mem::replace(&mut function.values[id.index()].op, Op::Pure(List::default()))
                {
                    Op::Load(access) => {
                        let read = final_id(id);
                        function.promoted_values.push((id, read));
                        let phis = &mut function.promoted_phis;
                        if let Ok(position) = phis.binary_search_by_key(&read, |promoted| promoted.phi)
                            && phis[position].slot == slot.alloca
                        {
                            phis[position].loads.push(id);
                        }
                        access
                    }
                    Op::Store { access, value } => {
                        function.promoted_values.push((id, value));
                        let is_constant =
                            function[value].block.is_none() && !matches!(function[value].op, Op::Argument(_));
                        if !is_constant && let Some(variable) = variable {
                            variables.push((value, variable));
                        }
                        access
                    }
                    _ => continue,
                };
                access.pointer = slot.alloca;
                function.values[id.index()].promoted = true;
                function.promoted_accesses.push((id, access));
            }
        }
        function.add_variables(variables);
    }

    /// Puts the phis that remain at the start of their blocks, and returns the id of each.
    fn insert_phis(&mut self, function: &mut Function<'_>, slots: &[Slot], names: &mut PhiNames) -> Vec<ValueId> {
        let types: FxHashMap<_, _> = slots.iter().map(|slot| (slot.alloca, slot.ty)).collect();
        let mut final_ids = Vec::new();
        let mut inserted = Vec::new();
        let mut variables = Vec::new();
        for (index, phi) in (self.first_phi..).zip(std::mem::take(&mut self.phis)) {
            let id = ValueId::new(function.values.len());
            final_ids.push(id);
            if self.replacement[index].index() == index {
                let value = Value::new(Op::Phi(List::new(phi.incoming)), types[&phi.slot], "");
                function.values.push(Value { block: Some(phi.block), ..value });
                function.given_names.insert(id, names.next(function, phi.slot));
                if let Some(variable) = function.variable(phi.slot) {
                    variables.push((id, variable));
                }
                function.promoted_phis.push(PromotedPhi { phi: id, slot: phi.slot, loads: Vec::new() });
                inserted.push((phi.block, id));
            }
        }
        function.add_variables(variables);
        inserted.sort_unstable();
        for phis in inserted.chunk_by(|(first, _), (second, _)| first == second) {
            let (block, _) = phis[0];
            let instructions = &mut function.blocks[block.index()].instructions;
            *instructions = phis.iter().map(|&(_, id)| id).chain(instructions.iter().copied()).collect();
            for (position, id) in (0..).zip(instructions.iter()) {
                function.values[id.index()].position = position;
            }
        }
        final_ids
    }
}
