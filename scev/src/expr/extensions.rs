//! Whether the narrow counters in an expression can wrap in iterations that the program may never run.
//!
//! # Why the answer holds
//!
//! Flags and guards speak only of iterations that run, so neither is used. A recurrence with a constant start and step is
//! monotonic as an integer. If its first and last values both fit the narrow type, as its extension reads that type, then so
//! does each one between them. Any other way of changing in the loop is refused.

use depan_ir::LoopId;
use depan_solver::Int;

use super::{Arena, ExprId, Kind};
use crate::sign::Sign;

/// See [`Scev::extends_without_wrap`](crate::Scev::extends_without_wrap).
pub(crate) fn extends_without_wrap(arena: &Arena, expr: ExprId, within: LoopId, backedges: &Int) -> bool {
    if arena.is_invariant(expr, within) {
        return true;
    }
    let root = &arena[expr];
    match (root.kind(), root.operands()) {
        (Kind::Recurrence(_), _) => true,
        (Kind::Add | Kind::Mul, operands) => {
            operands.iter().all(|&operand| extends_without_wrap(arena, operand, within, backedges))
        }
        (Kind::SExt | Kind::ZExt, &[narrow]) => {
            let width = arena[narrow].width();
            let constant = |part: ExprId| match arena[part].kind() {
                Kind::Constant(value) => Some(Sign::Signed.wrap(value, width)),
                _ => None,
            };
            let fits = |value: &Int| value.bit_length() < width && (*root.kind() == Kind::SExt || !value.is_negative());
            let affine = arena.as_affine(narrow, within).and_then(|(start, step)| constant(start).zip(constant(step)));
            affine.is_some_and(|(start, step)| fits(&start) && fits(&(&start + step * backedges)))
        }
        _ => false,
    }
}
