//! The count of a C loop.
//!
//! # Why the counts agree
//!
//! C runs `for (i = start; i < bound; i += step)` by testing. OpenMP converts the bound to the type of `i`, and computes
//! `(bound - start + step - 1) / step` in that type. The two agree if the step is positive, the conversion keeps the bound,
//! the counter does not wrap, and that numerator does not overflow. Only the SCEV core says whether the counter wraps.
//! The numerator is not in the IR, so its range is computed here from those that the core gives for its parts.
//!
//! The numerator often cannot be shown to fit, since `for (i = 1; i < n; i++)` overflows it where `n` is the least `int`. LLVM
//! is right all the same: it first tests whether there is an iteration, and then counts without a sign. GCC does neither for
//! a static schedule, but leaves any other to its library, which does both. So such a loop gets a guided schedule.

use depan_ir::{Op, Predicate, ValueId};
use depan_scev::{End, ExprId, Int, Kind, Sign};

use super::Count;
use super::ranges::{Quantity, Range, Ranges};
use crate::NoDirective;
use crate::code::{Header, LoopCode};

/// With a step of at most this, a 64-bit counter cannot cross half its range in any run that ends.
const SMALL_STEP: i64 = 1024;

/// A `for` statement. One that counts down is mirrored: all its values are negated, so that it counts up.
pub(super) struct ForLoop<'f, 'c, 's> {
    pub code: &'f LoopCode<'c, 's>,
    pub header: &'f Header,
    /// Of its variable.
    pub name: &'f str,
    /// Its test is `counter predicate bound`.
    pub predicate: Predicate,
    pub bound: ValueId,
}

/// The type of an integer counter.
#[derive(Clone, Copy)]
pub(super) struct IntegerType {
    pub sign: Sign,
    pub width: u32,
}

impl ForLoop<'_, '_, '_> {
    pub fn count_with_integer(&self, ty: IntegerType, ranges: &mut Ranges<'_, '_>) -> Result<Count, NoDirective> {
        let (recurrence, step) = self.step(ranges)?;
        let start = self.mirrored(ranges.of_value(self.header.start, ty.sign).ok_or_else(|| self.overflows())?);
        let mut end = self.end(ty, &start, ranges)?;
        let limits = self.limits(ty);

        // A counter that does not wrap reaches the end, so the end is in its type too.
        if !self.stays_in_type(recurrence, ty, &step, ranges) {
            return Err(self.overflows());
        }
        end.range.max = end.range.max.min(limits.max.clone());

        let widest = Range { min: &end.range.min - &start.range.max, max: &end.range.max - &start.range.min };
        let span = ranges.narrowed(&(&end.value - &start.value), widest);
        // GCC folds a test such as `i < 0u`, and then refuses the loop.
        if !span.max.is_positive() {
            return Err(NoDirective::NeverEntered);
        }
        let mut numerator = Range { min: &span.min + &step.range.min - 1, max: &span.max + &step.range.max - 1 };
        if let Some(step) = step.value.as_constant() {
            // The counter's last value is a whole number of steps from its first, and it is in the type.
            let most_steps = (&limits.max - &start.range.min).div_floor(step);
            numerator.max = numerator.max.min(&most_steps * step + step - 1);
        }

        let is_too_large = numerator.max > ty.sign.limit(End::Max, ty.width);
        // With an unsigned counter, GCC does test first whether there is an iteration.
        let is_too_small = ty.sign == Sign::Signed && numerator.min < limits.min;
        if is_too_large && !self.both_count_past_the_type(ty, &numerator, &step) {
            return Err(self.overflows());
        }
        Ok(Count {
            is_entered: span.min.is_positive(),
            needs_guided_schedule: is_too_large || is_too_small,
            may_exceed_type: is_too_large,
        })
    }

    /// Two pointers into one object are never too far apart, but their distance is rounded to whole elements.
    pub fn count_with_pointer(&self, ranges: &mut Ranges<'_, '_>) -> Result<Count, NoDirective> {
        let (_, step) = self.step(ranges)?;
        let start = ranges.scev.congruent_value(self.header.start, &ranges.context);
        let bound = ranges.scev.congruent_value(self.bound, &ranges.context);
        let (Some(start), Some(bound), Some(step)) = (start, bound, step.value.as_constant()) else {
            return Err(NoDirective::UnevenPointers);
        };
        let is_even = (bound - start).all_terms().all(|(_, factor)| factor.is_multiple_of(step));
        if is_even { Ok(Count::default()) } else { Err(NoDirective::UnevenPointers) }
    }

    /// Whether the core shows that the counter never wraps. To the core, an unsigned counter that goes down adds a huge step,
    /// which does wrap. So it is also asked whether the next value, as an integer, is just one step further.
    fn stays_in_type(&self, recurrence: ExprId, ty: IntegerType, step: &Quantity, ranges: &mut Ranges<'_, '_>) -> bool {
        let scev = &mut *ranges.scev;
        if scev.no_wrap(recurrence, ty.sign, ranges.at).is_some() {
            return true;
        }
        let facts = scev.context_at(self.header.next);
        let current = scev.integer_value(self.header.counter, ty.sign, &facts);
        let next = scev.integer_value(self.header.next, ty.sign, &facts);
        let (Some(current), Some(next)) = (current, next) else { return false };
        let advance = if self.is_upward() { next - current } else { current - next };
        let excess = &advance - &step.value;
        scev.implies(&facts, &excess) && scev.implies(&facts, &-excess)
    }

    /// Whether a numerator above the counter's type is still right under a guided schedule.
    fn both_count_past_the_type(&self, ty: IntegerType, numerator: &Range, step: &Quantity) -> bool {
        // LLVM counts without a sign, and GCC's library in a `long`.
        let suits_llvm = numerator.max < Int::pow2(ty.width);
        let long_is_wider = ty.width < self.code.module.layout.pointer_width(0);
        let would_never_end = ty.width == 64 && step.range.max <= SMALL_STEP;
        suits_llvm && (long_is_wider || would_never_end)
    }

    /// The counter as a recurrence, and its step, which is positive.
    fn step(&self, ranges: &mut Ranges<'_, '_>) -> Result<(ExprId, Quantity), NoDirective> {
        let function = self.code.function;
        let scev = &mut *ranges.scev;
        let recurrence = scev.expression(self.header.counter).ok_or(NoDirective::HeaderChanges)?;
        let (Kind::Recurrence(_), &[_, step]) = (scev.expr(recurrence).kind(), scev.expr(recurrence).operands()) else {
            return Err(NoDirective::HeaderChanges);
        };
        let step = ranges.of_expression(step, Sign::Signed).map(|step| self.mirrored(step));
        let step = step.filter(|step| step.range.min.is_positive()).ok_or(NoDirective::StepSign)?;
        // A step of a wider type is narrowed in each iteration, and not by OpenMP.
        let next = &function[self.header.next].op;
        if matches!(next, Op::Cast { .. }) {
            return Err(self.overflows());
        }
        // OpenMP evaluates the step even if there is no iteration, and a load or a division could fault then.
        let is_computed = |&operand: &ValueId| operand != self.header.counter && self.code.contains(operand);
        if step.value.as_constant().is_none() && next.operands().iter().any(is_computed) {
            return Err(NoDirective::HeaderHasEffect);
        }
        Ok((recurrence, step))
    }

    /// The least value that fails the test: the bound for `<`, and one more for `<=`.
    fn end(&self, ty: IntegerType, start: &Quantity, ranges: &mut Ranges<'_, '_>) -> Result<Quantity, NoDirective> {
        let changes_type = || NoDirective::BoundType(self.name.into());
        let compared_as = if self.predicate.is_signed() { Sign::Signed } else { Sign::Unsigned };
        let bound = self.mirrored(ranges.of_value(self.bound, compared_as).ok_or_else(changes_type)?);
        // Against an unsigned bound, a negative counter compares as a huge number.
        let may_be_negative = !self.is_upward() || start.range.min.is_negative();
        let is_misread = ty.sign == Sign::Signed && compared_as == Sign::Unsigned && may_be_negative;
        if is_misread || bound.range.min < self.limits(ty).min {
            return Err(changes_type());
        }
        let is_inclusive = matches!(self.predicate, Predicate::Sle | Predicate::Sge | Predicate::Ule | Predicate::Uge);
        let past = i64::from(is_inclusive);
        Ok(Quantity {
            value: bound.value + past,
            range: Range { min: bound.range.min + past, max: bound.range.max + past },
        })
    }

    fn is_upward(&self) -> bool {
        matches!(self.predicate, Predicate::Slt | Predicate::Sle | Predicate::Ult | Predicate::Ule)
    }

    fn mirrored(&self, quantity: Quantity) -> Quantity {
        if self.is_upward() { quantity } else { quantity.negated() }
    }

    /// The values of the counter's type, mirrored.
    fn limits(&self, ty: IntegerType) -> Range {
        let limits = Range::of_type(ty.sign, ty.width);
        if self.is_upward() { limits } else { limits.negated() }
    }

    fn overflows(&self) -> NoDirective {
        NoDirective::CountOverflows(self.name.into())
    }
}
