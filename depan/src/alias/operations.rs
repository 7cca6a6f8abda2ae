//! The instructions whose results depend on their operands alone.

use depan_ir::{BinaryOp, CastOp, Function, GepStep, Op, Predicate, ValueId};
use smallvec::SmallVec;

/// A deterministic operation, without its operands and the flags that only add poison.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare(Predicate),
    Select,
    Extract(u32),
    /// For each step, whether it has an index, and its bytes.
    Gep(SmallVec<[(bool, u64); 2]>),
    /// A call of this callee.
    Intrinsic(ValueId),
}

/// Splits `op` if equal operands always give it equal results, which `freeze` and floating point do not.
pub(crate) fn operation(op: &Op<'_>) -> Option<(Operation, SmallVec<[ValueId; 4]>)> {
    let operation = match op {
        Op::Binary { op, .. } => Operation::Binary(*op),
        Op::Cast { op, .. } => Operation::Cast(*op),
        Op::ICmp { predicate, .. } => Operation::Compare(*predicate),
        Op::Select { .. } => Operation::Select,
        Op::ExtractValue { index, .. } => Operation::Extract(*index),
        Op::Gep { steps, .. } => {
            let shape = steps.iter().map(|step| match *step {
                GepStep::Field(bytes) => Some((false, bytes)),
                GepStep::Scaled { stride, scalable, .. } => (!scalable).then_some((true, stride)),
            });
            Operation::Gep(shape.collect::<Option<_>>()?)
        }
        Op::Call(call) => {
            let family = call.intrinsic()?.split('.').next()?;
            let is_known = ["smin", "smax", "umin", "umax", "abs", "threadlocal"].contains(&family);
            return is_known.then(|| (Operation::Intrinsic(call.callee), call.args[..].into()));
        }
        _ => return None,
    };
    Some((operation, op.operands()))
}

/// The value of a constant integer that fits in 64 bits.
pub(super) fn small_constant(function: &Function<'_>, value: ValueId) -> Option<i64> {
    function[value].op.as_int()?.to_i64()
}
