//! Branches that do nothing but choose between two values, as a `select` does.
//!
//! # Why any lane may take either arm
//!
//! An arm only computes without trapping, and has only loads that cannot fault in any iteration. One phi or one store is all that
//! comes of the branch:
//!
//! ```c
//! if (v[i] > top) top = v[i];    // unoptimized, the arm loads `v[i]` again
//! ```

use depan_ir::{BlockId, Op, ValueId};
use smallvec::SmallVec;

use super::body::Body;
use super::computations::{are_same_term, cannot_trap};
use crate::alias::Memory;

/// A branch of which nothing comes but one phi or one store.
pub(super) struct Choice {
    pub condition: ValueId,
    /// The phi where the arms meet, or the store in one of them.
    pub result: ValueId,
    /// The value of the result if the condition holds. `None` if the result is a store in the other arm.
    pub if_true: Option<ValueId>,
    /// Like `if_true`, if the condition does not hold.
    pub if_false: Option<ValueId>,
    /// If the result is a phi, a store in an arm of what the phi takes from that arm.
    pub store: Option<ValueId>,
}

/// A value that is one of two, by a condition.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub condition: ValueId,
    pub if_true: ValueId,
    pub if_false: ValueId,
}

/// A branch whose sides meet at once, after at most one block each.
struct Diamond {
    condition: ValueId,
    /// The block from which the join is reached if the condition holds. That is the fork itself if the side is empty.
    from_true: BlockId,
    /// Like `from_true`, if the condition does not hold.
    from_false: BlockId,
    join: BlockId,
}

/// Finds the choices of one loop.
pub(super) struct Choices<'a> {
    pub body: &'a Body<'a>,
    pub memory: &'a Memory,
    /// Loads that stay inside their objects, whatever the branches before them do.
    pub safe_loads: &'a [ValueId],
    /// The next values of [positions](super::positions). They may come of a choice besides its result.
    pub next_positions: &'a [ValueId],
}

impl Choices<'_> {
    /// The choice that a phi or a store is the result of.
    pub fn with_result(&self, result: ValueId) -> Option<Choice> {
        let Body { function, flow, .. } = *self.body;
        if !matches!(function[result].op, Op::Phi(_) | Op::Store { .. }) {
            return None;
        }
        let fork = flow.immediate_dominator(function[result].block?)?;
        self.made_by(function.terminator(fork)).filter(|choice| choice.result == result)
    }

    /// The choice that an instruction makes, if it is such a branch.
    pub fn made_by(&self, branch: ValueId) -> Option<Choice> {
        let function = self.body.function;
        let fork = function[branch].block?;
        if function.terminator(fork) != branch {
            return None;
        }
        let diamond = self.diamond(fork)?;
        let (result, store) = match self.effects(fork, &diamond)[..] {
            [result] => (result, None),
            [store, phi] if self.stores_input_of(store, phi) => (phi, Some(store)),
            _ => return None,
        };
        let value_from = |side: BlockId| match function[result].op {
            Op::Phi(_) if function[result].block == Some(diamond.join) => self.input_from(result, side),
            Op::Store { value, .. } if function[result].block == Some(side) => Some(value),
            _ => None,
        };
        let if_true = value_from(diamond.from_true);
        let if_false = value_from(diamond.from_false);
        if if_true.is_none() && if_false.is_none() {
            return None;
        }
        Some(Choice { condition: diamond.condition, result, if_true, if_false, store })
    }

    /// What a `select` chooses from, or a phi at the join of a diamond, whatever else the arms do.
    pub fn selection(&self, value: ValueId) -> Option<Selection> {
        match *self.body.op(value) {
            Op::Select { condition, if_true, if_false, .. } => Some(Selection { condition, if_true, if_false }),
            Op::Phi(_) => {
                let block = self.body.function[value].block?;
                let diamond = self.diamond(self.body.flow.immediate_dominator(block)?)?;
                if diamond.join != block {
                    return None;
                }
                Some(Selection {
                    condition: diamond.condition,
                    if_true: self.input_from(value, diamond.from_true)?,
                    if_false: self.input_from(value, diamond.from_false)?,
                })
            }
            _ => None,
        }
    }

    /// Whether a store writes what a phi takes from the store's block, and that block leads nowhere else.
    pub fn stores_input_of(&self, store: ValueId, phi: ValueId) -> bool {
        let (Op::Store { value, .. }, Op::Phi(incoming)) = (self.body.op(store), self.body.op(phi)) else {
            return false;
        };
        let Some(block) = self.body.function[store].block else { return false };
        incoming.contains(&(block, *value)) && self.body.flow.successors(block).len() == 1
    }

    /// Whether two terms are computed in the same way from equal values, as when an arm computes again what was compared.
    pub fn are_same_term(&self, first: ValueId, second: ValueId) -> bool {
        are_same_term(self.body.function, self.memory, first, second)
    }

    /// The diamond that starts at `fork` and ends in the same iteration.
    fn diamond(&self, fork: BlockId) -> Option<Diamond> {
        let Body { function, flow, within, .. } = *self.body;
        let Op::Branch { condition, if_true, if_false, .. } = function[function.terminator(fork)].op else {
            return None;
        };
        let last_edge = |side: BlockId| match flow.successors(side) {
            &[join] if flow.predecessors(side) == [fork] => (side, join),
            _ => (fork, side),
        };
        let (from_true, join) = last_edge(if_true);
        let (from_false, other_join) = last_edge(if_false);
        let is_closed = join == other_join && from_true != from_false && flow.predecessors(join).len() == 2;
        let is_in_iteration = flow.contains(within, join) && join != flow[within].header;
        (is_closed && is_in_iteration).then_some(Diamond { condition, from_true, from_false, join })
    }

    /// All that comes of a diamond but the positions: the instructions of its arms that are not idle, and then its phis.
    fn effects(&self, fork: BlockId, diamond: &Diamond) -> SmallVec<[ValueId; 4]> {
        let function = self.body.function;
        let mut effects = SmallVec::new();
        for arm in [diamond.from_true, diamond.from_false] {
            if arm != fork {
                effects.extend(function[arm].instructions.iter().copied().filter(|&value| !self.is_idle(value, arm)));
            }
        }
        let at_join = function[diamond.join].instructions.iter().copied();
        effects.extend(at_join.take_while(|&value| matches!(function[value].op, Op::Phi(_))));
        effects.retain(|effect| !self.next_positions.contains(effect));
        effects
    }

    /// Whether an instruction of an arm could also run in an iteration that takes the other arm.
    fn is_idle(&self, instruction: ValueId, arm: BlockId) -> bool {
        match self.body.op(instruction) {
            Op::Load(_) if self.safe_loads.contains(&instruction) => true,
            // A load cannot fault if it repeats a value from before the branch.
            Op::Load(_) => self.body.function[self.memory.repeated(instruction)].block != Some(arm),
            Op::Jump(_) => true,
            op => cannot_trap(op),
        }
    }

    fn input_from(&self, phi: ValueId, predecessor: BlockId) -> Option<ValueId> {
        let Op::Phi(incoming) = self.body.op(phi) else { return None };
        incoming.iter().find(|&&(from, _)| from == predecessor).map(|&(_, input)| input)
    }
}
