//! Instructions that only compute a value.

use depan_ir::{BinaryOp, FloatOp, Function, MemoryEffects, ModRef, Op, PromiseFlags, Value, ValueId};
use itertools::Itertools;

use crate::alias::{Memory, operation};
use crate::loops::statements::may_stop;

/// How deep two computations are compared.
const MAX_DEPTH: u32 = 8;

/// Whether an instruction only computes a value, whatever its operands are.
pub(crate) fn cannot_trap(op: &Op<'_>) -> bool {
    match op {
        Op::Binary { op, .. } => !matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem),
        Op::Call(call) => {
            let is_pure = call.attributes.memory == MemoryEffects::uniform(ModRef::empty());
            // Being pure is not enough: `llvm.sdiv.fix` is undefined for a divisor of zero.
            let takes_any_arguments = call.attributes.flags.contains(PromiseFlags::SPECULATABLE);
            is_pure && takes_any_arguments && !may_stop(op) && call.intrinsic().is_some()
        }
        Op::Float { .. } | Op::Cast { .. } | Op::ICmp { .. } | Op::Select { .. } | Op::Gep { .. } => true,
        Op::Freeze(_) | Op::ExtractValue { .. } | Op::Pure(_) => true,
        _ => false,
    }
}

/// Whether two terms are computed in the same way from equal values.
///
/// The numbers of `alias` cannot tell this. They leave out floating point, whose results may differ in the bits of a NaN.
pub(super) fn are_same_term(function: &Function<'_>, memory: &Memory, first: ValueId, second: ValueId) -> bool {
    are_same_within(function, memory, first, second, MAX_DEPTH)
}

fn are_same_within(function: &Function<'_>, memory: &Memory, first: ValueId, second: ValueId, depth: u32) -> bool {
    let (first, second) = (memory.repeated(first), memory.repeated(second));
    if first == second {
        return true;
    }
    let (first, second) = (&function[first], &function[second]);
    if depth == 0 || first.ty != second.ty || !have_same_operation(first, second) {
        return false;
    }
    let mut operands = first.op.operands().into_iter().zip(second.op.operands());
    operands.all(|(first, second)| are_same_within(function, memory, first, second, depth - 1))
}

/// Whether two values would be the same if their operands were.
fn have_same_operation(first: &Value<'_>, second: &Value<'_>) -> bool {
    match (&first.op, &second.op) {
        // The predicate of a comparison is not part of its `op`.
        (Op::Float { op: FloatOp::Cmp, .. }, _) => {
            let words = |value: &Value<'_>| {
                value.text.split_whitespace().skip(2).take_while(|word| !word.ends_with(',')).join(" ")
            };
            words(first) == words(second)
        }
        (Op::Float { op, flags, .. }, Op::Float { op: second_op, flags: second_flags, .. }) => {
            op == second_op && flags == second_flags
        }
        (Op::Call(call), Op::Call(second_call)) => call.callee == second_call.callee && cannot_trap(&first.op),
        // These casts have nothing but their operand and their type. Other opcodes may have parts that `Op::Pure` leaves out.
        (Op::Pure(_), Op::Pure(_)) => {
            first.opcode() == second.opcode() && matches!(first.opcode(), "fpext" | "fptrunc" | "sitofp" | "uitofp")
        }
        (Op::Constant { .. }, Op::Constant { .. }) => first.text == second.text,
        _ => match (operation(&first.op), operation(&second.op)) {
            (Some((first, _)), Some((second, _))) => first == second,
            _ => false,
        },
    }
}
