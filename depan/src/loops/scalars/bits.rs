//! How many bits an integer has, and how many of them an instruction looks at.

use depan_ir::{BinaryOp, CastOp, Function, Op, Scalar, Type, ValueId};

/// How many low bits of its operand a `trunc` keeps, or an `and` with a constant of the form `2^n - 1`.
pub(super) fn bits_read(function: &Function<'_>, value: ValueId) -> Option<u32> {
    match function[value].op {
        Op::Cast { op: CastOp::Trunc, .. } => width_of(function[value].ty),
        Op::Binary { op: BinaryOp::And, rhs, .. } => {
            let mask = function[rhs].op.as_int()?.to_i64()?;
            let is_low_mask = mask > 0 && mask & mask.wrapping_add(1) == 0;
            is_low_mask.then(|| mask.count_ones())
        }
        _ => None,
    }
}

/// The width of an integer, or of each lane.
pub(super) fn width_of(ty: Type) -> Option<u32> {
    let Scalar::Int(bits) = ty.scalar()? else { return None };
    Some(bits)
}
