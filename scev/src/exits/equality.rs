//! Exits that test for equality, solved modulo 2^width.
//!
//! An 8-bit `i` that starts at 0 and gains 3 meets `n` after `171 * n` steps, as `3 * 171` is 1 modulo 256.

use depan_ir::ValueId;
use depan_solver::Int;

use super::ExitCount;
use super::counter::{Counter, Moves};
use super::search::Search;
use crate::expr::{ExprId, Kind};
use crate::sign::{End, Sign};

impl Search<'_, '_> {
    pub(super) fn of_equality(&mut self, stays_if_equal: bool, lhs: ValueId, rhs: ValueId) -> Option<ExitCount> {
        if !stays_if_equal
            && let Some(count) = self.before_wrapping(lhs, rhs).or_else(|| self.before_wrapping(rhs, lhs))
        {
            return Some(ExitCount::Exactly(count));
        }
        let gap = self.gap(lhs, rhs)?;
        let solve =
            |search: &mut Self| if stays_if_equal { search.until_nonzero(&gap) } else { search.until_zero(&gap) };
        // Where the gap without wraps would never end the loop, the wrap of a narrow counter still may.
        let count = if gap.predicates.is_empty() { solve(self) } else { self.without_progress(solve) }?;
        let predicates_hold = match count.limit() {
            Some(limit) => self.hold_until(&gap.predicates, limit),
            None => gap.predicates.is_empty(),
        };
        predicates_hold.then_some(count)
    }

    /// The exit is taken when a one-bit recurrence has this value.
    pub(super) fn of_bit(&mut self, bit: ExprId, exit_if: bool) -> ExitCount {
        let id = self.id;
        let gap = self.arena().add_constant(bit, i64::from(exit_if));
        let Some((start, step)) = self.arena().as_affine(gap, id) else { return ExitCount::Unknown };
        self.until_zero(&Counter::unflagged(start, step)).unwrap_or(ExitCount::Unknown)
    }

    /// A counter that must not wrap, in a loop that nothing else ends, meets its bound on the way to the end of its
    /// type.
    fn before_wrapping(&mut self, value: ValueId, bound: ValueId) -> Option<ExprId> {
        let bound = self.expression(bound).filter(|&bound| self.is_invariant(bound))?;
        let counter =
            self.counter(value).filter(|counter| counter.predicates.is_empty() && !counter.moves.is_empty())?;
        if self.constant_step(&counter).is_some_and(|step| step.abs() == 1) || !self.keeps_iterating() {
            return None;
        }
        let end = [End::Max, End::Min]
            .into_iter()
            .find(|&end| Sign::BOTH.iter().any(|&sign| self.moves_towards(&counter, sign, end)))?;
        let arena = self.arena();
        let (mut size, distance) = match end {
            End::Max => (counter.step, arena.sub(bound, counter.start)),
            End::Min => (arena.negate(counter.step), arena.sub(counter.start, bound)),
        };
        let stride = self.read(size, Sign::Unsigned);
        if !self.lifter.implies(&(stride - 1)) {
            if !self.must_exit() {
                return None;
            }
            let one = self.constant(1, size);
            size = self.arena().extremum(Sign::Unsigned, End::Max, &[size, one]);
        }
        Some(self.arena().divide(Sign::Unsigned, distance, size))
    }

    /// The difference of the two sides.
    fn gap(&mut self, lhs: ValueId, rhs: ValueId) -> Option<Counter> {
        let (a, b) = (self.expression(lhs)?, self.expression(rhs)?);
        let id = self.id;
        let (a, b) = self.without_extension(a, b);
        let difference = self.arena().sub(a, b);
        if let Some((start, step)) = self.arena().as_affine(difference, id) {
            return Some(Counter::unflagged(start, step));
        }
        let (left, right) = (self.counter(lhs), self.counter(rhs));
        let mut side = |counter: Option<Counter>, value: ValueId| {
            counter.or_else(|| {
                let start = self.expression(value).filter(|&expr| self.is_invariant(expr))?;
                Some(Counter::unflagged(start, self.constant(0, start)))
            })
        };
        let (left, right) = (side(left, lhs)?, side(right, rhs)?);
        let start = self.arena().sub(left.start, right.start);
        let step = self.arena().sub(left.step, right.step);
        Some(Counter { start, step, moves: Moves::empty(), predicates: [left.predicates, right.predicates].concat() })
    }

    /// Extension keeps values apart, so two values are equal when their narrow forms are.
    fn without_extension(&mut self, a: ExprId, b: ExprId) -> (ExprId, ExprId) {
        let arena = self.arena();
        let sign = match arena[a].kind {
            Kind::ZExt => Sign::Unsigned,
            Kind::SExt => Sign::Signed,
            _ => return (a, b),
        };
        let narrow = arena[a].operands[0];
        let other = arena.truncate(b, arena[narrow].width);
        if arena.extend(other, sign, arena[b].width) == b { (narrow, other) } else { (a, b) }
    }

    fn until_nonzero(&mut self, gap: &Counter) -> Option<ExitCount> {
        let step = self.read(gap.step, Sign::Unsigned);
        if !self.lifter.implies(&(step - 1)) && !self.must_exit() {
            return None;
        }
        let one = self.constant(1, gap.start);
        let differs = self.arena().extremum(Sign::Unsigned, End::Min, &[gap.start, one]);
        Some(ExitCount::Exactly(self.arena().sub(one, differs)))
    }

    fn until_zero(&mut self, gap: &Counter) -> Option<ExitCount> {
        let width = self.arena()[gap.start].width;
        let ahead = self.arena().negate(gap.start);
        let step = self.constant_step(gap)?;
        let twos = step.trailing_zeros()?;
        let remainder = self.lifter.congruent(gap.start);
        let remainder = if twos == 0 { Default::default() } else { self.lifter.wrap(remainder, Sign::Unsigned, twos) };
        let code = self.lifter.code;
        let divides =
            remainder.is_zero() || self.arena().trailing_zeros(gap.start, &|leaf| code.low_zeros(leaf)) >= twos;
        if !divides && remainder.as_constant().is_some() {
            return Some(ExitCount::Never);
        }
        if !(divides || self.lifter.implies(&-&remainder) || self.must_exit()) {
            return None;
        }
        let scaled = self.arena().scale(ahead, step.shr(twos).inverse_mod_pow2(width)?);
        let divisor = self.constant(Int::pow2(twos), scaled);
        Some(ExitCount::Exactly(self.arena().divide(Sign::Unsigned, scaled, divisor)))
    }
}
