//! Guesses before a nest what a number will be in its first iteration.
//!
//! The guess reads only what the program has read already, or reads first thing in the nest, so it cannot fault. It takes
//! two loads from one address for equal whatever is stored between them, and so proves nothing.

use depan_ir::{GepStep, Op, ValueId};
use itertools::Itertools;

use super::entry_values::is_available_before;
use super::sum::{Sum, Variable};
use crate::loop_view::LoopView;
use depan_ir::calls::is_hint;

/// How many blocks before the nest are searched for a load.
const BLOCKS_SEARCHED: usize = 4;

/// How many operations deep two computations are compared.
const DEPTH_COMPARED: u32 = 6;

/// What `number` is likely to be in the first iteration of a nest.
///
/// The variables of the guess are values from before the nest or from the start of its header.
pub(crate) fn guess_in_first_iteration(nest: LoopView<'_, '_, '_>, number: &Sum) -> Option<Sum> {
    let candidates = readable_values(nest);
    let mut guess = number.clone();
    for variable in number.variables().into_iter().sorted().dedup() {
        let sample = match variable {
            Variable::Counter(id) if nest.listing.flow.encloses(nest.id, id) => Sum::default(),
            Variable::Counter(_) => return None,
            Variable::Value { value, .. } if !nest.defines(value) => continue,
            Variable::Value { value, signed } => {
                let &value = candidates.iter().find(|&&other| start_alike(nest, value, other, DEPTH_COMPARED))?;
                Variable::Value { value, signed }.into()
            }
        };
        guess = guess.substitute(variable, &sample);
    }
    Some(guess)
}

/// The values shortly before a nest, and then those that the nest's header computes before its first side effect.
fn readable_values(nest: LoopView<'_, '_, '_>) -> Vec<ValueId> {
    let listing = nest.listing;
    let header = nest.header();
    let dominator = |&block: &_| listing.flow.immediate_dominator(block);
    let blocks_before = std::iter::successors(dominator(&header), dominator).take(BLOCKS_SEARCHED);
    let before =
        blocks_before.flat_map(|block| listing.instructions(block)).filter(|&value| is_available_before(nest, value));
    let has_no_effect = |&value: &ValueId| match &listing.function[value].op {
        Op::Call(call) => is_hint(call),
        Op::Phi(_) | Op::Load(_) | Op::Gep { .. } | Op::Cast { .. } | Op::Binary { .. } => true,
        _ => false,
    };
    before.chain(listing.instructions(header).take_while(has_no_effect)).collect()
}

/// Whether two values seem to be computed in the same way from what the nest starts with.
fn start_alike(nest: LoopView<'_, '_, '_>, first: ValueId, second: ValueId, depth: u32) -> bool {
    let function = nest.listing.function;
    let (first, second) = (initial_value(nest, first), initial_value(nest, second));
    if first == second {
        return true;
    }
    let (left, right) = (&function[first], &function[second]);
    let is_same_operation = match (&left.op, &right.op) {
        (Op::Load(_), Op::Load(_)) | (Op::Cast { .. }, Op::Cast { .. }) => true,
        (Op::Gep { steps: one, .. }, Op::Gep { steps: other, .. }) => {
            one.iter().map(constant_bytes).eq(other.iter().map(constant_bytes))
        }
        (Op::Binary { op: one, .. }, Op::Binary { op: other, .. }) => one == other,
        _ => false,
    };
    let (operands, others) = (left.op.operands(), right.op.operands());
    depth > 0
        && is_same_operation
        && left.ty == right.ty
        && operands.len() == others.len()
        && operands.into_iter().zip(others).all(|(one, other)| start_alike(nest, one, other, depth - 1))
}

/// The offset or the stride of a `getelementptr` step, which is not among the instruction's operands.
fn constant_bytes(step: &GepStep) -> u64 {
    match *step {
        GepStep::Field(offset) => offset,
        GepStep::Scaled { stride, .. } => stride,
    }
}

/// What a header phi in the nest starts as. Any other value stays as it is.
fn initial_value(nest: LoopView<'_, '_, '_>, value: ValueId) -> ValueId {
    let function = nest.listing.function;
    let flow = &nest.listing.flow;
    if let Op::Phi(incoming) = &function[value].op
        && nest.defines(value)
        && let Some(id) = function[value].block.and_then(|block| flow.loop_of(block))
        && let Some(&(_, start)) =
            incoming.iter().find(|(from, _)| flow.is_reachable(*from) && !flow.contains(id, *from))
    {
        return initial_value(nest, start);
    }
    value
}
