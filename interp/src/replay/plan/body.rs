//! What the text of a loop says, as far as running a plan needs it.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Plan, Role, Variable};
use crate::effects::Resource;
use crate::replay::Recording;
use crate::replay::control::{control_dependences, onward};
use crate::replay::operators::{dependents, instructions_of};

pub(super) struct Body<'a> {
    pub recording: &'a Recording<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub id: LoopId,
    pub header: BlockId,
    pub plan: &'a Plan,
    /// The header phis, each with its variable if the plan lists it.
    pub phis: Vec<(ValueId, Option<&'a Variable>)>,
    /// The partial values of reductions.
    pub partials: FxHashSet<ValueId>,
    /// For an access, the positions of the variables that claim it.
    pub owners: FxHashMap<ValueId, Vec<usize>>,
    pub deciders: FxHashMap<BlockId, Vec<BlockId>>,
    /// Whether an iteration runs no block twice.
    pub is_acyclic: bool,
    /// Whether the run has operations that must stay in order whatever their addresses.
    pub has_ordered_effects: bool,
}

impl<'a> Body<'a> {
    pub fn new(recording: &'a Recording<'a>, id: LoopId, plan: &'a Plan) -> Self {
        let function = recording.interpreter.function;
        let flow = recording.interpreter.flow;
        let header = flow[id].header;
        let variable_of = |phi| {
            let named = |value| plan.variables.iter().find(|variable| variable.value == value);
            named(phi).or_else(|| named(function.slot_of(phi)?))
        };
        let phis = function[header].instructions.iter().take_while(|&&phi| matches!(function[phi].op, Op::Phi(_)));
        let phis: Vec<_> = phis.map(|&phi| (phi, variable_of(phi))).collect();
        let mut owners = FxHashMap::<_, Vec<_>>::default();
        for (position, variable) in plan.variables.iter().enumerate() {
            for &access in &variable.accesses {
                owners.entry(access).or_default().push(position);
            }
        }
        let is_reduction = |variable: &Variable| matches!(variable.role, Role::Reduction(_));
        let in_phis = phis.iter().filter(|(_, variable)| variable.is_some_and(is_reduction)).map(|&(phi, _)| phi);
        let in_cells = plan.variables.iter().filter(|variable| is_reduction(variable)).flat_map(|cell| &cell.accesses);
        let partials = dependents(function, flow, id, in_phis.chain(in_cells.copied()));
        let goes_on = |from, to| to == header || flow.order_of(to) > flow.order_of(from);
        let is_acyclic = flow.blocks_of(id).iter().all(|&from| onward(flow, id, from).all(|to| goes_on(from, to)));
        let deciders = if is_acyclic { control_dependences(flow, id) } else { FxHashMap::default() };
        let has_ordered_effects =
            recording.effects.iter().any(|effect| effect.writes && !matches!(effect.resource, Resource::Bytes { .. }));
        Self {
            recording,
            function,
            flow,
            id,
            header,
            plan,
            phis,
            partials,
            owners,
            deciders,
            is_acyclic,
            has_ordered_effects,
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = ValueId> + use<'a> {
        instructions_of(self.function, self.flow, self.id)
    }

    /// The block of a value that the loop computes.
    pub fn block_of(&self, value: ValueId) -> Option<BlockId> {
        self.function[value].block.filter(|&block| self.flow.contains(self.id, block))
    }

    pub fn is_header_phi(&self, value: ValueId) -> bool {
        self.phis.iter().any(|&(phi, _)| phi == value)
    }

    pub fn latches(&self) -> &'a [BlockId] {
        &self.flow[self.id].latches
    }

    /// The successors of a block within the loop.
    pub fn onward(&self, block: BlockId) -> impl Iterator<Item = BlockId> + use<'a> {
        onward(self.flow, self.id, block)
    }

    /// Whether nothing of an iteration comes after this block.
    pub fn ends_iteration(&self, block: BlockId) -> bool {
        self.onward(block).eq([self.header])
    }

    /// What a phi takes on the edge from a block.
    pub fn incoming(&self, phi: ValueId, from: BlockId) -> Option<ValueId> {
        let Op::Phi(incoming) = &self.function[phi].op else { return None };
        incoming.iter().find(|&&(predecessor, _)| predecessor == from).map(|&(_, value)| value)
    }

    /// All in the loop that `root` is computed from, itself included, without looking behind a value that `is_given`.
    /// A phi that joins the arms of a branch is computed from that branch too, unless the arms compute the same.
    pub fn slice(&self, root: ValueId, is_given: impl Fn(ValueId) -> bool) -> FxHashSet<ValueId> {
        let mut slice = FxHashSet::default();
        let mut pending = vec![root];
        while let Some(value) = pending.pop() {
            let Some(block) = self.block_of(value) else { continue };
            if !slice.insert(value) || is_given(value) {
                continue;
            }
            pending.extend(self.function[value].op.operands());
            let is_join = self.flow.loop_of(block).is_some_and(|innermost| self.flow[innermost].header != block);
            if is_join
                && let Op::Phi(inputs) = &self.function[value].op
                && !inputs.iter().all(|input| self.are_computed_alike(input.1, inputs[0].1))
            {
                pending.extend(self.flow.immediate_dominator(block).map(|fork| self.function.terminator(fork)));
            }
        }
        slice
    }

    /// Whether two values are one, or one operation on the same operands, as an optimizer leaves `i + 1` in each arm.
    fn are_computed_alike(&self, a: ValueId, b: ValueId) -> bool {
        let parts = |value: ValueId| match self.function[value].op {
            Op::Binary { op, lhs, rhs, .. } => Some((op, lhs, rhs)),
            _ => None,
        };
        a == b || parts(a).is_some() && parts(a) == parts(b)
    }
}
