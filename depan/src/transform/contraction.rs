//! Which products a compiler fuses with a sum, so that the new code can round just as the original does.
//!
//! The flag `contract`, which flang sets by default, leaves that open. LLVM fuses a product whose only use is a sum in its own
//! block, and of two such operands the first. In other loops it might choose otherwise, so the choice is made here. Either is one
//! that the flags allow.

use depan_ir::{Flags, FloatOp, Function, Op, Type, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::view::NestView;

/// For each sum or difference that may be contracted, the product that is fused with it, if any.
pub(super) type Contractions = FxHashMap<ValueId, Option<ValueId>>;

pub(super) fn find(view: NestView<'_>) -> Contractions {
    let function = view.function;
    let is_sum = |&value: &ValueId| matches!(contractible(function, value), Some(FloatOp::Add | FloatOp::Sub));
    let sums = view.instructions().filter(is_sum).collect_vec();
    if sums.is_empty() {
        return Contractions::default();
    }
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    let uses = instructions.flat_map(|&user| function[user].op.operands()).counts();
    let product_of = |sum: ValueId| {
        function[sum].op.operands().into_iter().find(|&operand| {
            contractible(function, operand) == Some(FloatOp::Mul)
                && function[operand].block == function[sum].block
                && uses[&operand] == 1
        })
    };
    sums.into_iter().map(|sum| (sum, product_of(sum))).collect()
}

/// Code that may be regrouped has no one result to keep, and is better left to the optimizer.
fn contractible(function: &Function<'_>, value: ValueId) -> Option<FloatOp> {
    match (&function[value].op, function[value].ty) {
        (&Op::Float { op, flags, .. }, Type::Float(32 | 64)) => {
            (flags & (Flags::CONTRACT | Flags::REASSOC) == Flags::CONTRACT).then_some(op)
        }
        _ => None,
    }
}
