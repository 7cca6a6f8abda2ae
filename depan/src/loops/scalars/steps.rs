//! What each member of a chain does to a partial value.
//!
//! An instruction is a step only if its result holds each earlier term exactly once. So `s + x` and `s - x` are steps, and
//! `x - s` and `s + s` are not.

use depan_ir::{BinaryOp, CastOp, FloatOp, Op, Predicate, Type, ValueId};
use itertools::Itertools;

use super::bits::{bits_read, is_bit, width_of};
use super::branches::Selection;
use super::chain::Chain;
use super::extremes::extreme;
use super::operators::Operator;
use crate::report::ReductionOperator::{Add, And, FAdd, FMul, Mul, Or, Xor};

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Passes a partial value on, or only serves to choose a minimum or maximum.
    Pass,
    /// Combines a partial value with a term.
    Combine(Operator),
    /// Passes a partial value on, or replaces it with this value from outside the loop.
    Replace(ValueId),
    /// Changes the width of a partial value, and keeps at least the bits of the phi.
    Resize,
    /// Keeps only this many low bits.
    Narrow(u32),
    /// The same by an `and` with a constant, which may also be a term.
    Mask(u32),
    /// Takes a partial value to another floating-point type.
    Round,
    /// Writes a partial value to memory.
    Store,
}

/// The step that a member of a chain makes. `None` if it does something that no reduction may.
pub(super) fn step(chain: &Chain<'_>, member: ValueId) -> Option<Step> {
    let body = chain.body;
    if let Some(choice) = chain.choice_with_result(member)
        && chain.has(choice.condition)
    {
        // A store that is skipped leaves what was loaded.
        let selection = Selection {
            condition: choice.condition,
            if_true: choice.if_true.unwrap_or(chain.start),
            if_false: choice.if_false.unwrap_or(chain.start),
        };
        return extreme(chain, member, selection).or_else(|| short_circuit(chain, selection)).map(Step::Combine);
    }
    if let Some(step) = step_for_plan(chain, member) {
        return Some(step);
    }
    match *body.op(member) {
        Op::Binary { op, lhs, rhs, .. } => integer_step(chain, member, op, chain.only_member(&[lhs, rhs])?),
        Op::ICmp { .. } | Op::Float { op: FloatOp::Cmp, .. } => {
            only_chooses_extremes(chain, member).then_some(Step::Pass)
        }
        Op::Float { op, flags, lhs, rhs, .. } => match (op, chain.only_member(&[lhs, rhs])?) {
            (FloatOp::Add, _) | (FloatOp::Sub, 0) => Some(Step::Combine(Operator::rounding(FAdd, flags))),
            (FloatOp::Mul, _) => Some(Step::Combine(Operator::rounding(FMul, flags))),
            _ => None,
        },
        Op::Cast { op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt, .. } => {
            let whole_width = width_of(body.function[chain.start].ty)?;
            match bits_read(body.function, member) {
                Some(bits) if bits < whole_width => Some(Step::Narrow(bits)),
                _ => Some(Step::Resize),
            }
        }
        Op::Select { condition, if_true, if_false, .. } => {
            select_step(chain, member, Selection { condition, if_true, if_false })
        }
        // Another header phi would carry a partial value into the next iteration.
        Op::Phi(_) if !body.is_in_header(member) => merge(chain, &body.next_values(member)),
        Op::Call(ref call) => Operator::of_intrinsic(call, chain.only_member(&call.args)?).map(Step::Combine),
        Op::Pure(ref operands) if body.function[member].opcode() == "insertelement" => {
            starts_vector(chain, operands).then_some(Step::Pass)
        }
        _ => None,
    }
}

/// The step of a member, if it is one that only a plan allows.
fn step_for_plan(chain: &Chain<'_>, member: ValueId) -> Option<Step> {
    if !chain.is_for_plan() {
        return None;
    }
    let body = chain.body;
    match *body.op(member) {
        Op::Branch { .. } if chain.choice_made_by(member).is_some() => Some(Step::Pass),
        Op::Store { ref access, .. } if !chain.has(access.pointer) => Some(Step::Store),
        // Unoptimized code widens a small integer to compare it.
        Op::Cast { op: CastOp::ZExt | CastOp::SExt, .. } if is_only_compared(chain, member) => Some(Step::Pass),
        // Unoptimized code keeps a truth value in a wider integer, and compares that with zero.
        Op::ICmp { .. } if tests_bit(chain, member) == Some(true) => Some(Step::Narrow(1)),
        Op::Pure(_) if matches!(body.function[member].opcode(), "fpext" | "fptrunc") => Some(Step::Round),
        _ => None,
    }
}

/// The step of an integer instruction whose operand at `partial_at` is the partial value.
fn integer_step(chain: &Chain<'_>, member: ValueId, op: BinaryOp, partial_at: usize) -> Option<Step> {
    let name = match (op, partial_at) {
        (BinaryOp::Add, _) | (BinaryOp::Sub, 0) => Add,
        (BinaryOp::Mul, _) | (BinaryOp::Shl, 0) => Mul,
        (BinaryOp::And, _) => match bits_read(chain.body.function, member) {
            Some(bits) => return Some(Step::Mask(bits)),
            None => And,
        },
        (BinaryOp::Or, _) => Or,
        (BinaryOp::Xor, _) => Xor,
        _ => return None,
    };
    Some(Step::Combine(Operator::exact(name)))
}

fn select_step(chain: &Chain<'_>, select: ValueId, selection: Selection) -> Option<Step> {
    if chain.has(selection.condition) {
        let logical = || logical_operator(chain, selection).or_else(|| short_circuit(chain, selection));
        return extreme(chain, select, selection).or_else(logical).map(Step::Combine);
    }
    match logical_operator(chain, selection) {
        Some(operator) => Some(Step::Combine(operator)),
        None => merge(chain, &[selection.if_true, selection.if_false]),
    }
}

/// Recognizes `select c, x, false` as `c && x` and `select c, true, x` as `c || x`, where `c` or `x` is the partial value.
fn logical_operator(chain: &Chain<'_>, selection: Selection) -> Option<Operator> {
    let Selection { condition, if_true, if_false } = selection;
    chain.only_member(&[condition, if_true, if_false])?;
    let body = chain.body;
    let truth_of = |value: ValueId| match body.function[value].ty {
        Type::Int(1) => body.constant(value).map(|bit| bit != 0),
        _ => None,
    };
    if truth_of(if_false) == Some(false) {
        Some(Operator::exact(And))
    } else if truth_of(if_true) == Some(true) {
        Some(Operator::exact(Or))
    } else {
        None
    }
}

/// A choice, by a condition outside the chain, among partial values and at most one value from outside the loop.
fn merge(chain: &Chain<'_>, inputs: &[ValueId]) -> Option<Step> {
    match inputs.iter().copied().filter(|&input| !chain.has(input)).at_most_one().ok()? {
        None => Some(Step::Pass),
        Some(other) if chain.body.defines(other) => None,
        Some(invariant) => Some(Step::Replace(invariant)),
    }
}

/// Whether a comparison of a partial value serves only to choose a minimum or maximum and its positions, or to cut `||` or `&&` short.
fn only_chooses_extremes(chain: &Chain<'_>, comparison: ValueId) -> bool {
    let chooses_extreme = |user: ValueId| match *chain.body.op(user) {
        Op::Select { condition, if_true, if_false, .. } => {
            let selection = Selection { condition, if_true, if_false };
            condition == comparison
                && extreme(chain, user, selection).or_else(|| short_circuit(chain, selection)).is_some()
        }
        // The branch and its result are members too, so each has to be a step of its own.
        Op::Branch { .. } => chain.is_for_plan(),
        _ => false,
    };
    let mut users = chain.body.links.users(comparison).into_iter();
    !chain.next_values.contains(&comparison) && users.all(|user| chain.is_next_position(user) || chooses_extreme(user))
}

/// Whether only integer comparisons use a member.
fn is_only_compared(chain: &Chain<'_>, member: ValueId) -> bool {
    let mut users = chain.body.links.users(member).into_iter();
    !chain.next_values.contains(&member) && users.all(|user| matches!(chain.body.op(user), Op::ICmp { .. }))
}

/// If a condition tests a partial value that is 0 or 1, whether it holds where that is 1.
fn tests_bit(chain: &Chain<'_>, condition: ValueId) -> Option<bool> {
    let body = chain.body;
    match *body.op(condition) {
        Op::ICmp { predicate: predicate @ (Predicate::Eq | Predicate::Ne), lhs, rhs, .. } => {
            (body.constant(rhs) == Some(0) && is_bit(body.function, lhs)).then_some(predicate == Predicate::Ne)
        }
        Op::ICmp { .. } | Op::Float { .. } => None,
        _ => Some(true),
    }
}

/// Recognizes `found ? 1 : x` as `found || x` and `fine ? x : 0` as `fine && x`, where all are bits.
fn short_circuit(chain: &Chain<'_>, Selection { condition, if_true, if_false }: Selection) -> Option<Operator> {
    let body = chain.body;
    let [if_set, if_clear] = if tests_bit(chain, condition)? { [if_true, if_false] } else { [if_false, if_true] };
    let is_term = |value: ValueId| !chain.has(value) && is_bit(body.function, value);
    let truth_of = |value: ValueId| body.constant(value).filter(|_| is_term(value)).map(|bit| bit != 0);
    if !chain.is_for_plan() || !is_bit(body.function, chain.start) {
        None
    } else if truth_of(if_set) == Some(true) && is_term(if_clear) {
        Some(Operator::exact(Or))
    } else {
        (truth_of(if_clear) == Some(false) && is_term(if_set)).then(|| Operator::exact(And))
    }
}

/// Whether an `insertelement` puts a scalar partial value into the first lane, as a vectorized inner loop starts.
///
/// If the value could be in two lanes, a choice that is made lane by lane could take it twice.
fn starts_vector(chain: &Chain<'_>, operands: &[ValueId]) -> bool {
    let &[_vector, _element, lane, ..] = operands else { return false };
    let is_scalar = !matches!(chain.body.function[chain.start].ty, Type::Vector { .. });
    let only_element_is_partial = chain.only_member(operands) == Some(1);
    is_scalar && only_element_is_partial && chain.body.constant(lane) == Some(0)
}
