//! The recurrences that no verdict allows, but that a plan can describe.
//!
//! # Why each frees the loop
//!
//! - A reduction may also choose by a [branch](super::branches), round to another type, or be stored in one place. Its
//!   terms can still be regrouped, as nothing but that place sees a partial value.
//! - A value that iterations only overwrite is, in the end, what the last of them wrote. They may read it where they are
//!   [known to have written it](super::merges).
//! - If one condition decides for all iterations whether they overwrite a value before they read it, each of them sees either its own
//!   or the first.
//! - A sum to which each iteration adds what does not depend on the sum can be computed for all lanes at once.

use depan_ir::{BinaryOp, BlockId, Op, ValueId};
use itertools::Itertools;

use super::body::Body;
use super::branches::Choices;
use super::chain::{Partials, Purpose};
use super::computations::are_same_term;
use super::merges;
use super::positions;
use super::positions::Position;
use super::reduction::Reduction;
use super::results::has_one_result;
use crate::alias::{Memory, is_plain_access};
use crate::loops::conditions::Test;
use crate::loops::statements::StatementGraph;
use crate::loops::uses::Uses;
use crate::report::ReductionOperator;

/// A last value or a running sum that passes through more instructions than this is not examined.
const MAX_DEPENDENTS: usize = 256;

/// What a header phi does.
#[derive(Clone, Debug)]
pub(crate) enum Idiom {
    Reduction {
        operator: ReductionOperator,
        needs_reassociation: bool,
        /// The store that leaves the total in memory.
        store: Option<ValueId>,
        positions: Vec<Position>,
    },
    /// Nothing in the loop reads the phi. It is `conditional` if an iteration may leave the value as it was.
    LastValue { conditional: bool },
    /// The phi is read by no statement, in the loop or after it.
    Temporary,
    /// The phi is the same in all iterations, or is read by none, provided that this condition is the same in all.
    Switched { condition: ValueId },
    /// The phi is only added to, though the rest of the loop may read it.
    RunningSum,
}

/// A load whose value only goes back to memory, with terms combined into it, as in `total[k] += x`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub store: ValueId,
    pub operator: ReductionOperator,
    pub needs_reassociation: bool,
}

/// Recognizes the idioms of one loop.
pub(crate) struct Idioms<'a> {
    body: Body<'a>,
    uses: &'a Uses<'a>,
    memory: &'a Memory,
    /// Loads that may run in any iteration.
    pub safe_loads: Vec<ValueId>,
}

impl<'a> Idioms<'a> {
    pub fn new(graph: &'a StatementGraph<'_>, uses: &'a Uses<'a>, memory: &'a Memory) -> Self {
        Self {
            body: Body::new(graph.function, graph.flow, graph.id, graph.value_links()),
            uses,
            memory,
            safe_loads: Vec::new(),
        }
    }

    /// What a phi does, and the values that stand for it within an iteration.
    pub fn of_phi(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        self.last_value(phi)
            .or_else(|| self.reduction(phi))
            .or_else(|| self.running_sum(phi))
            .or_else(|| self.switched(phi))
    }

    /// The update that starts with a load. The caller has to see that its store has the same address.
    pub fn update(&self, load: ValueId) -> Option<Update> {
        let body = &self.body;
        let reduction = Reduction::starting_at(body, load, &[], Purpose::Plan(&self.choices(&[])))?;
        let store = self.stores_among(&reduction.partials).exactly_one().ok()?;
        let Op::Store { value: stored, .. } = *body.op(store) else { return None };

        let stores_all_bits = reduction.kept_bits.is_none() && body.function[stored].ty == body.function[load].ty;
        let mut users = reduction.partials.iter().flat_map(|&partial| self.uses.of(partial));
        if !stores_all_bits || !self.is_plain(load) || !self.is_plain(store) || users.any(|&user| !body.defines(user)) {
            return None;
        }
        Some(Update { store, operator: reduction.operator, needs_reassociation: reduction.needs_reassociation })
    }

    pub fn reduction(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let body = &self.body;
        let next_values = body.next_values(phi);
        let positions = positions::candidates(&self.choices(&[]), phi);
        let next_positions = positions.iter().map(|position| position.next).collect_vec();
        let choices = self.choices(&next_positions);
        let Reduction { operator, needs_reassociation, partials, kept_bits, stores, .. } =
            Reduction::starting_at(body, phi, &next_values, Purpose::Plan(&choices))?;

        // The chain has left the candidates out, which is right only if each of them is a position.
        let is_position =
            |position: &Position| !partials.contains(&position.noted) && position.belongs_to(&choices, phi, operator);
        if !positions.iter().all(is_position) || !has_one_result(body, self.uses, phi, &partials, kept_bits) {
            return None;
        }
        // A store that runs only when a term beats the phi leaves no total in memory.
        if self.stores_among(&partials).count() != stores.len() {
            return None;
        }
        let store = match (&stores[..], &next_values[..]) {
            ([], _) => None,
            (&[store], &[next]) if kept_bits.is_none() && self.leaves_total(&choices, store, phi, next) => Some(store),
            _ => return None,
        };
        Some((Idiom::Reduction { operator, needs_reassociation, store, positions }, partials))
    }

    /// Whether the last execution of a store writes the total of a reduction, on whichever way the loop is left.
    fn leaves_total(&self, choices: &Choices<'_>, store: ValueId, phi: ValueId, next: ValueId) -> bool {
        let Body { function, flow, .. } = self.body;
        let (&Op::Store { value: stored, .. }, Some(block)) = (&function[store].op, function[store].block) else {
            return false;
        };
        if !self.is_plain(store) {
            return false;
        }
        let mut iteration_ends = self.body.latches().chain(self.body.exiting_blocks());
        if stored == next {
            return iteration_ends.all(|end| flow.dominates(block, end));
        }
        // Otherwise an iteration may skip the store, and then has to leave the total as it was.
        let (Op::Phi(incoming), Some(join)) = (&function[next].op, function[next].block) else { return false };
        let changes_only_with_store =
            choices.stores_input_of(store, next) && incoming.iter().all(|&(from, input)| from == block || input == phi);
        changes_only_with_store && iteration_ends.all(|end| flow.dominates(join, end) || flow.dominates(end, block))
    }

    fn last_value(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let body = &self.body;
        let partials =
            self.dependents(phi, |members, member, user| !self.sees_only_new_value(members, member, user))?;
        let only_passes_on = |&member: &ValueId| match *body.op(member) {
            Op::Phi(_) => !body.is_in_header(member),
            Op::Select { condition, .. } => !partials.contains(&condition),
            _ => false,
        };
        if !partials.iter().skip(1).all(only_passes_on) {
            return None;
        }
        if partials.len() > 1
            && partials.iter().flat_map(|&partial| self.uses.of(partial)).all(|&user| body.defines(user))
        {
            return Some((Idiom::Temporary, partials));
        }
        let next_values = body.next_values(phi);
        let conditional = next_values.iter().any(|next| partials.contains(next));
        let is_latest_after_loop = if conditional {
            has_one_result(body, self.uses, phi, &partials, None)
        } else {
            // After an exit that follows the next value, the phi would not be the last value but the one before.
            partials.len() == 1 && self.is_assigned_after_all_exits(phi)
        };
        is_latest_after_loop.then_some((Idiom::LastValue { conditional }, partials))
    }

    /// Whether a user of a merge runs only where that has taken a value which is not among the `members`.
    fn sees_only_new_value(&self, members: &Partials, merge: ValueId, user: ValueId) -> bool {
        let body = &self.body;
        let mut inputs = body.op(merge).operands().into_iter().filter(|input| members.contains(input));
        let Some(keeps) = inputs.next().and_then(|old| merges::keeps_when(body, merge, old)) else { return false };
        // The other input must not turn out to be a member later.
        let is_new = |input: ValueId| !matches!(body.op(input), Op::Phi(_) | Op::Select { .. }) || !body.defines(input);
        let is_opposite = |guard: &Test| {
            guard.truth != keeps.truth && are_same_term(body.function, self.memory, guard.condition, keeps.condition)
        };
        let mut others =
            body.op(merge).operands().into_iter().filter(|input| !members.contains(input) && *input != keeps.condition);
        others.all(is_new) && !matches!(body.op(user), Op::Phi(_)) && merges::guards(body, user).iter().any(is_opposite)
    }

    /// Whether an iteration has passed every exit when it gives a phi its next value. That is at the stores to its stack slot, if it
    /// has one. Otherwise a value from outside is got at the latches.
    fn is_assigned_after_all_exits(&self, phi: ValueId) -> bool {
        let Body { function, flow, within, .. } = self.body;
        let follows_exits = |block: BlockId| {
            self.body.exiting_blocks().all(|exiting| exiting != block && flow.dominates(exiting, block))
        };
        if let Some(slot) = function.slot_of(phi) {
            let assigns = |&value: &ValueId| {
                function[value].opcode() == "store"
                    && function.promoted_access(value).is_some_and(|own| own.pointer == slot)
            };
            let mut blocks = flow.blocks_of(within).iter().copied();
            return blocks.all(|block| follows_exits(block) || !function[block].instructions.iter().any(assigns));
        }
        self.body.next_values(phi).into_iter().all(|next| match function[next].block {
            Some(block) if self.body.defines(next) => follows_exits(block),
            _ => self.body.latches().all(follows_exits),
        })
    }

    fn switched(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let body = &self.body;
        let (&[next], &[user]) = (&body.next_values(phi)[..], &body.links.users(phi)[..]) else { return None };
        let condition = merges::keeps_when(body, next, phi).filter(|_| user == next)?.condition;
        let partials = Partials::from_iter([phi, next]);
        has_one_result(body, self.uses, phi, &partials, None).then_some((Idiom::Switched { condition }, partials))
    }

    fn running_sum(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let body = &self.body;
        // All that lies on a cycle with the phi is a member, so no other operand of a member depends on the sum.
        let members = self.dependents(phi, |_, _, user| body.are_on_one_cycle(phi, user))?;
        let is_member = |value: ValueId| members.contains(&value);
        let only_adds = |&member: &ValueId| match *body.op(member) {
            Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } => is_member(lhs) != is_member(rhs),
            Op::Binary { op: BinaryOp::Sub, lhs, rhs, .. } => is_member(lhs) && !is_member(rhs),
            ref gep @ Op::Gep { base, .. } => {
                gep.operands().into_iter().filter(|&operand| is_member(operand)).eq([base])
            }
            Op::Select { condition, if_true, if_false, .. } => {
                !is_member(condition) && is_member(if_true) && is_member(if_false)
            }
            Op::Phi(_) => {
                let is_other_header_phi = member != phi && body.is_in_header(member);
                !is_other_header_phi && body.next_values(member).into_iter().all(is_member)
            }
            _ => false,
        };
        members.iter().all(only_adds).then_some((Idiom::RunningSum, members))
    }

    /// A phi, its users in the loop, and theirs in turn. `None` if there are too many. `is_followed` gets the members so far, one
    /// of them, and a user of that.
    fn dependents(&self, phi: ValueId, is_followed: impl Fn(&Partials, ValueId, ValueId) -> bool) -> Option<Partials> {
        let mut members = Partials::from_iter([phi]);
        let mut visited = 0;
        while let Some(&member) = members.get_index(visited) {
            visited += 1;
            let mut users = self.body.links.users(member);
            users.retain(|user| is_followed(&members, member, *user));
            members.extend(users);
            if members.len() > MAX_DEPENDENTS {
                return None;
            }
        }
        Some(members)
    }

    fn choices<'c>(&'c self, next_positions: &'c [ValueId]) -> Choices<'c> {
        Choices { body: &self.body, memory: self.memory, safe_loads: &self.safe_loads, next_positions }
    }

    fn stores_among(&self, partials: &Partials) -> impl Iterator<Item = ValueId> {
        partials.iter().copied().filter(|&value| matches!(self.body.op(value), Op::Store { .. }))
    }

    fn is_plain(&self, access: ValueId) -> bool {
        self.body.op(access).access().is_some_and(is_plain_access)
    }
}
