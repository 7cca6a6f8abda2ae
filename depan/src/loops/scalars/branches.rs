//! Branches that do nothing but choose between two values, as a `select` does.
//!
//! # Why any lane may take either arm
//!
//! An arm only computes without trapping, and repeats loads that the iteration has made. One phi or one store is all that
//! comes of it:
//!
//! ```c
//! if (v[i] > top) top = v[i];    // unoptimized, the arm loads `v[i]` again
//! ```

use depan_ir::{BinaryOp, BlockId, MemoryEffects, ModRef, Op, ValueId};
use itertools::Itertools;

use super::body::Body;
use crate::alias::{Memory, operation};
use crate::loops::statements::may_stop;

/// How deep two computations are compared.
const MAX_DEPTH: u32 = 8;

pub(super) struct Choice {
    pub condition: ValueId,
    /// The phi where the arms meet, or the store in one of them.
    pub result: ValueId,
    /// Its value if the condition holds, and if not; `None` where nothing is stored.
    pub arms: [Option<ValueId>; 2],
    /// A store, in an arm, of what the phi takes from that arm.
    pub store: Option<ValueId>,
}

pub(super) struct Choices<'a> {
    pub body: &'a Body<'a>,
    pub memory: &'a Memory,
    /// The next values of [positions](super::positions), which may come of a choice as well.
    pub noted: &'a [ValueId],
}

impl Choices<'_> {
    /// The choice that a phi or a store is the result of.
    pub fn of(&self, result: ValueId) -> Option<Choice> {
        let Body { function, flow, .. } = *self.body;
        matches!(function[result].op, Op::Phi(_) | Op::Store { .. }).then_some(())?;
        let fork = flow.immediate_dominator(function[result].block?)?;
        self.made_by(function.terminator(fork)).filter(|choice| choice.result == result)
    }

    /// The choice that an instruction makes, if it is such a branch.
    pub fn made_by(&self, branch: ValueId) -> Option<Choice> {
        let (function, fork) = (self.body.function, self.body.function[branch].block?);
        let (condition, [first, second], join) = self.diamond(fork).filter(|_| function.terminator(fork) == branch)?;
        let arms = [first, second].into_iter().filter(|&arm| arm != fork);
        let effects =
            arms.flat_map(|arm| function[arm].instructions.iter().filter(move |&&value| !self.is_idle(value, arm)));
        let phis = function[join].instructions.iter().take_while(|&&value| matches!(function[value].op, Op::Phi(_)));
        let results = effects.chain(phis).copied().filter(|value| !self.noted.contains(value)).collect_vec();
        let (result, store) = match results[..] {
            [result] => (result, None),
            [store, phi] if self.stores_input_of(store, phi) => (phi, Some(store)),
            _ => return None,
        };
        let arms = [first, second].map(|from| match &function[result].op {
            Op::Phi(inputs) if function[result].block == Some(join) => {
                inputs.iter().find(|input| input.0 == from).map(|input| input.1)
            }
            Op::Store { value, .. } if function[result].block == Some(from) => Some(*value),
            _ => None,
        });
        arms.iter().any(Option::is_some).then_some(Choice { condition, result, arms, store })
    }

    /// The condition of a branch whose sides meet at once, the block that each reaches the join from, and the join.
    fn diamond(&self, fork: BlockId) -> Option<(ValueId, [BlockId; 2], BlockId)> {
        let Body { function, flow, within, .. } = *self.body;
        let Op::Branch { condition, if_true, if_false, .. } = function[function.terminator(fork)].op else {
            return None;
        };
        let [(first, join), (second, other)] = [if_true, if_false].map(|side| match flow.successors(side) {
            &[join] if flow.predecessors(side) == [fork] => (side, join),
            _ => (fork, side),
        });
        let is_closed = join == other && first != second && flow.predecessors(join).len() == 2;
        (is_closed && flow.contains(within, join) && join != flow[within].header).then_some((
            condition,
            [first, second],
            join,
        ))
    }

    /// Of a select, or of a phi at such a join, whatever else the arms do.
    pub fn condition_and_arms(&self, value: ValueId) -> Option<(ValueId, [ValueId; 2])> {
        let definition = &self.body.function[value];
        match &definition.op {
            &Op::Select { condition, if_true, if_false, .. } => Some((condition, [if_true, if_false])),
            Op::Phi(inputs) => {
                let (condition, sides, join) = self.diamond(self.body.flow.immediate_dominator(definition.block?)?)?;
                let [first, second] = sides.map(|from| inputs.iter().find(|input| input.0 == from));
                (definition.block == Some(join)).then_some((condition, [first?.1, second?.1]))
            }
            _ => None,
        }
    }

    /// Whether a store writes what a phi takes from its block, and that block leads nowhere else.
    pub fn stores_input_of(&self, store: ValueId, phi: ValueId) -> bool {
        let (store, phi) = (&self.body.function[store], &self.body.function[phi]);
        let (Op::Store { value, .. }, Op::Phi(inputs), Some(from)) = (&store.op, &phi.op, store.block) else {
            return false;
        };
        inputs.contains(&(from, *value)) && self.body.flow.successors(from).len() == 1
    }

    fn is_idle(&self, value: ValueId, arm: BlockId) -> bool {
        let function = self.body.function;
        match function[value].op {
            Op::Load(_) => function[self.memory.repeated(value)].block != Some(arm),
            Op::Jump(_) => true,
            ref op => cannot_trap(op),
        }
    }

    /// Whether two values are computed alike from equal values.
    pub fn are_equal(&self, a: ValueId, b: ValueId) -> bool {
        self.are_equal_within(a, b, MAX_DEPTH)
    }

    fn are_equal_within(&self, a: ValueId, b: ValueId, depth: u32) -> bool {
        let (function, [a, b]) = (self.body.function, [a, b].map(|value| self.memory.repeated(value)));
        let (first, second) = (&function[a], &function[b]);
        let is_alike = || match (&first.op, &second.op) {
            (Op::Float { op, flags, .. }, Op::Float { op: other, flags: more, .. }) => {
                op == other && flags == more && *op != depan_ir::FloatOp::Cmp
            }
            (Op::Call(call), Op::Call(other)) => call.callee == other.callee && cannot_trap(&first.op),
            (Op::Pure(_), Op::Pure(_)) => {
                first.opcode() == second.opcode() && matches!(first.opcode(), "fpext" | "fptrunc" | "sitofp" | "uitofp")
            }
            (Op::Constant { .. }, Op::Constant { .. }) => first.text == second.text,
            (own, other) => operation(own).is_some_and(|own| operation(other).is_some_and(|other| own.0 == other.0)),
        };
        let mut operands = first.op.operands().into_iter().zip(second.op.operands());
        a == b
            || depth > 0
                && first.ty == second.ty
                && is_alike()
                && operands.all(|(a, b)| self.are_equal_within(a, b, depth - 1))
    }
}

/// Whether an instruction only computes a value, whatever its operands are.
pub(crate) fn cannot_trap(op: &Op<'_>) -> bool {
    match op {
        Op::Binary { op, .. } => !matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem),
        Op::Call(call) => {
            let is_pure = call.attributes.memory == MemoryEffects::uniform(ModRef::empty());
            is_pure && !may_stop(op) && call.intrinsic().is_some_and(|name| name != "assume")
        }
        Op::Float { .. } | Op::Cast { .. } | Op::ICmp { .. } | Op::Select { .. } | Op::Gep { .. } => true,
        Op::Freeze(_) | Op::ExtractValue { .. } | Op::Pure(_) => true,
        _ => false,
    }
}
