//! Merges whose one input is just the other in a special case.
//!
//! Partial redundancy elimination turns `i * n` into `i == 0 ? 0 : i * n`. The select is its general arm, if that arm
//! gives the special one wherever the equality holds.

use depan_ir::Predicate;

use super::Values;
use crate::expr::{ExprId, Kind};

impl Values<'_, '_> {
    pub(super) fn general_arm(&mut self, condition: ExprId, if_true: ExprId, if_false: ExprId) -> Option<ExprId> {
        let arena = &mut self.arena;
        let (special, general) = match arena[condition].kind {
            Kind::Compare(Predicate::Eq) => (if_true, if_false),
            Kind::Compare(Predicate::Ne) => (if_false, if_true),
            _ => return None,
        };
        let gap = arena.sub(arena[condition].operands[0], arena[condition].operands[1]);
        let Kind::Recurrence(id) = arena[gap].kind else { return None };
        let (start, step) = arena.as_affine(gap, id)?;
        let width = arena[gap].width;
        // With an odd step the gap is zero in one iteration modulo 2^width, which fixes every affine recurrence that is
        // no wider. Only the first iteration is taken: there the steps, which may be poison, do not count.
        let is_odd = arena.as_constant(step)?.trailing_zeros() == Some(0);
        let is_fixed = |part: ExprId| {
            arena[part].kind != Kind::Recurrence(id) || (arena[part].width <= width && arena[part].operands.len() == 2)
        };
        if !is_odd || !arena.is_zero(start) || arena.any(general, &|part| !is_fixed(part)) {
            return None;
        }
        let agrees = arena.in_iteration(general, id, start)? == special;
        (agrees && self.is_harmless_at_first(general, special, id)).then_some(general)
    }
}
