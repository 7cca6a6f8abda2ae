//! How many bits an integer has, and how many of them an instruction looks at.

use depan_ir::{BinaryOp, CastOp, Function, Op, Scalar, Type, ValueId};
use indexmap::IndexSet;

/// The most values from which a bit may be computed.
const MAX_SOURCES: usize = 64;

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

/// Whether an integer is always 0 or 1.
pub(super) fn is_bit(function: &Function<'_>, value: ValueId) -> bool {
    let mut sources = IndexSet::from([value]);
    let mut visited = 0;
    while let Some(&source) = sources.get_index(visited) {
        visited += 1;
        match &function[source].op {
            _ if function[source].ty == Type::Int(1) => {}
            Op::Int(number) if matches!(number.to_i64(), Some(0 | 1)) => {}
            Op::Phi(incoming) => sources.extend(incoming.iter().map(|&(_, input)| input)),
            &Op::Cast { op: CastOp::ZExt | CastOp::Trunc, value, .. } => sources.extend([value]),
            &Op::Select { if_true: lhs, if_false: rhs, .. }
            | &Op::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, lhs, rhs, .. } => {
                sources.extend([lhs, rhs])
            }
            _ => return false,
        }
        if sources.len() > MAX_SOURCES {
            return false;
        }
    }
    true
}

/// The width of an integer, or of each lane.
pub(super) fn width_of(ty: Type) -> Option<u32> {
    let Scalar::Int(bits) = ty.scalar()? else { return None };
    Some(bits)
}
