//! The recurrences that no verdict allows, but that a plan can describe.
//!
//! # Why each frees the loop
//!
//! - A reduction may also choose by a [branch](super::branches), round to another type, or be stored in one place. Its
//!   terms can still be regrouped, as nothing but that place sees a partial value.
//! - A value that iterations only overwrite is, in the end, what the last of them wrote.
//! - A sum to which each iteration adds what does not depend on it can be computed for all lanes at once.

use depan_ir::{BinaryOp, Op, Ordering, ValueId};

use super::body::Body;
use super::branches::Choices;
use super::positions;
use super::positions::Position;
use super::reduction::{Reduction, accumulate};
use super::results::{Accumulation, Partials, Uses};
use crate::alias::Memory;
use crate::loops::statements::StatementGraph;
use crate::report::{RecurrenceKind, ReductionOperator};

/// A chain with more values than this is not examined.
const MAX_CHAIN: usize = 256;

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
    /// Nothing in the loop reads it.
    LastValue { conditional: bool },
    /// It is only added to, though others may read it.
    RunningSum,
}

/// A load whose value only goes back to memory, with terms combined into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub store: ValueId,
    pub operator: ReductionOperator,
    pub needs_reassociation: bool,
}

pub(crate) struct Idioms<'a> {
    body: Body<'a>,
    uses: &'a Uses<'a>,
    memory: &'a Memory,
}

impl<'a> Idioms<'a> {
    pub fn new(graph: &'a StatementGraph<'_>, uses: &'a Uses<'a>, memory: &'a Memory) -> Self {
        Self { body: Body::new(graph.function, graph.flow, graph.id, graph.links()), uses, memory }
    }

    /// What a phi does, and the values that stand for it within an iteration.
    pub fn of_phi(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        self.last_value(phi).or_else(|| self.reduction(phi)).or_else(|| self.running_sum(phi))
    }

    /// The update that starts with a load. That its store has the same address is for the caller to see.
    pub fn update(&self, load: ValueId) -> Option<Update> {
        let Self { body, uses, memory } = self;
        let Reduction { kind, partials, kept_bits: None, .. } =
            accumulate(body, load, &[], Some(&Choices { body, memory, noted: &[] }))?
        else {
            return None;
        };
        let RecurrenceKind::Reduction { operator, needs_reassociation, .. } = kind else { return None };
        let mut stores = partials.iter().filter(|&&value| matches!(body.function[value].op, Op::Store { .. }));
        let store = *stores.next().filter(|_| stores.next().is_none())?;
        let Op::Store { value, .. } = body.function[store].op else { return None };
        let is_seen = partials.iter().any(|&value| uses.of(value).iter().any(|&user| !body.holds(user)));
        (!is_seen && body.function[value].ty == body.function[load].ty && self.is_plain(load) && self.is_plain(store))
            .then_some(Update { store, operator, needs_reassociation })
    }

    fn is_plain(&self, access: ValueId) -> bool {
        self.body.function[access].op.access().is_some_and(|own| !own.volatile && own.ordering == Ordering::NotAtomic)
    }

    fn reduction(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let Self { body, uses, memory } = self;
        let (function, flow, next) = (body.function, body.flow, body.next_values(phi));
        let positions = positions::candidates(&Choices { body, memory, noted: &[] }, phi);
        let choices = Choices { body, memory, noted: &positions.iter().map(|own| own.next).collect::<Vec<_>>() };
        let Reduction { kind, partials, kept_bits, stores } = accumulate(body, phi, &next, Some(&choices))?;
        let RecurrenceKind::Reduction { operator, needs_reassociation, .. } = kind else { return None };
        let is_position = |own: &Position| !partials.contains(&own.noted) && own.belongs_to(&choices, phi, operator);
        positions.iter().all(is_position).then_some(())?;
        Accumulation { body, uses, phi, partials: &partials, kept_bits }.has_one_result().then_some(())?;
        let is_store = |value: &&ValueId| matches!(function[**value].op, Op::Store { .. });
        (partials.iter().filter(is_store).count() == stores.len()).then_some(())?;
        // The last store has to hold the total, on whichever way the loop is left.
        let leaves_total = |store: ValueId| {
            let (&Op::Store { value, .. }, Some(block), &[next]) =
                (&function[store].op, function[store].block, &next[..])
            else {
                return false;
            };
            let own = &flow[body.within];
            let mut ends = own.latches.iter().chain(own.exits.iter().map(|exit| &exit.0));
            let is_last = match (&function[next].op, function[next].block) {
                _ if next == value => ends.all(|&end| flow.dominates(block, end)),
                // An iteration that skips the store leaves the total as it was.
                (Op::Phi(inputs), Some(join)) if choices.stores_input_of(store, next) => {
                    inputs.iter().all(|input| input.0 == block || input.1 == phi)
                        && ends.all(|&end| flow.dominates(join, end) || flow.dominates(end, block))
                }
                _ => false,
            };
            is_last && kept_bits.is_none() && self.is_plain(store)
        };
        let store = match stores[..] {
            [] => None,
            [store] if leaves_total(store) => Some(store),
            _ => return None,
        };
        Some((Idiom::Reduction { operator, needs_reassociation, store, positions }, partials))
    }

    fn last_value(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let Self { body, uses, .. } = self;
        let (function, flow, next) = (body.function, body.flow, body.next_values(phi));
        let partials = self.closure(phi, |_| true)?;
        let only_passes = |&member: &ValueId| match function[member].op {
            Op::Phi(_) => !body.is_in_header(member),
            Op::Select { condition, .. } => !partials.contains(&condition),
            _ => false,
        };
        partials.iter().skip(1).all(only_passes).then_some(())?;
        let conditional = next.iter().any(|value| partials.contains(value));
        let is_latest = if conditional {
            Accumulation { body, uses, phi, partials: &partials, kept_bits: None }.has_one_result()
        } else {
            // After an exit that comes later in the iteration, the phi is not the last value but the one before.
            let is_after_exits = |&value: &ValueId| {
                let home = function[value].block.filter(|_| body.holds(value));
                let own = &flow[body.within];
                let is_after = |exiting, home| exiting != home && flow.dominates(exiting, home);
                let comes_first = |exiting| match home {
                    Some(home) => is_after(exiting, home),
                    None => own.latches.iter().all(|&latch| is_after(exiting, latch)),
                };
                own.exits.iter().all(|exit| comes_first(exit.0))
            };
            partials.len() == 1 && next.iter().all(is_after_exits)
        };
        is_latest.then_some((Idiom::LastValue { conditional }, partials))
    }

    fn running_sum(&self, phi: ValueId) -> Option<(Idiom, Partials)> {
        let (body, function) = (&self.body, self.body.function);
        let members = self.closure(phi, |user| body.are_on_one_cycle(phi, user))?;
        let has = |value: ValueId| members.contains(&value);
        let only_adds = |&member: &ValueId| match function[member].op {
            Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } => has(lhs) != has(rhs),
            Op::Binary { op: BinaryOp::Sub, lhs, rhs, .. } => has(lhs) && !has(rhs),
            ref op @ Op::Gep { base, .. } => op.operands().into_iter().filter(|&operand| has(operand)).eq([base]),
            Op::Select { condition, if_true, if_false, .. } => !has(condition) && has(if_true) && has(if_false),
            Op::Phi(_) => {
                body.next_values(member).into_iter().all(has) && (member == phi || !body.is_in_header(member))
            }
            _ => false,
        };
        members.iter().all(only_adds).then_some((Idiom::RunningSum, members))
    }

    /// A phi, and the users that are `kept`, and theirs.
    fn closure(&self, phi: ValueId, kept: impl Fn(ValueId) -> bool) -> Option<Partials> {
        let (mut members, mut visited) = (Partials::from_iter([phi]), 0);
        while let Some(&member) = members.get_index(visited) {
            visited += 1;
            members.extend(self.body.links.users(member).into_iter().filter(|&user| kept(user)));
            (members.len() <= MAX_CHAIN).then_some(())?;
        }
        Some(members)
    }
}
