//! Whether OpenMP counts as many iterations as the loop runs.
//!
//! # Why the counts agree
//!
//! C runs `for (i = start; i < bound; i += step)` by testing. OpenMP converts the bound to the type of `i`, and computes
//! `(bound - start + step - 1) / step` in that type. The two agree if the step is positive, the conversion keeps the bound,
//! the counter does not wrap, and that numerator does not overflow. The SCEV core gives the ranges and the no-wrap proof.
//!
//! The numerator often cannot be shown to fit, since `for (i = 1; i < n; i++)` overflows it where `n` is the least `int`. LLVM
//! is right all the same: it first tests whether there is an iteration, and then counts without a sign. GCC does neither for
//! a static schedule, but leaves any other to its library, which does both. So such a loop gets a guided schedule.
//!
//! Fortran defines the count of a `do` by the same expression, so a conforming program does not overflow it. Real programs
//! keep that rule unless they stride through the whole range of the type, so only a large step needs a proof.

use depan_ir::{Op, Predicate, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{Context, End, ExprId, Int, Kind, Poly, Scev, Sign};

use crate::NoDirective;
use crate::code::{Header, LoopCode, Test};

/// With a step of at most this, a 64-bit counter cannot cross its range in any run that ends.
const SMALL_STEP: i64 = 1024;

/// Wide enough for any sum of the values in a header.
const EXACT_WIDTH: u32 = 128;

pub(crate) struct Count {
    /// Whether there is always an iteration.
    pub is_entered: bool,
    /// Whether GCC's static schedule may count wrongly.
    pub needs_guided_schedule: bool,
}

/// The integers from `min` to `max`.
#[derive(Clone)]
struct Range {
    min: Int,
    max: Int,
}

impl Range {
    fn of_type(sign: Sign, width: u32) -> Self {
        Self { min: sign.limit(End::Min, width), max: sign.limit(End::Max, width) }
    }

    fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min }
    }

    fn magnitude(&self) -> Int {
        self.min.abs().max(self.max.abs())
    }
}

/// An integer of the header, and what is known of it at the loop's test.
#[derive(Clone)]
struct Quantity {
    value: Poly,
    range: Range,
}

impl Quantity {
    fn negated(self) -> Self {
        Self { value: -self.value, range: self.range.negated() }
    }
}

/// Asks the core about the values at a loop's test. What holds whenever the test runs holds when it first does.
struct Ranges<'r, 's> {
    scev: &'r mut Scev<'s>,
    at: ValueId,
    context: Context,
}

impl Ranges<'_, '_> {
    fn of_value(&mut self, value: ValueId, sign: Sign) -> Option<Quantity> {
        let expression = self.scev.expression(value)?;
        self.of_expression(expression, sign)
    }

    fn of_expression(&mut self, expression: ExprId, sign: Sign) -> Option<Quantity> {
        let width = self.scev.expr(expression).width();
        if width >= EXACT_WIDTH {
            return None;
        }
        let extended = self.scev.extended(expression, sign, EXACT_WIDTH, self.at);
        let value = self.scev.integer_of(extended, Sign::Signed, &self.context);
        let range = self.narrowed(&value, Range::of_type(sign, width));
        Some(Quantity { value, range })
    }

    fn narrowed(&self, value: &Poly, known: Range) -> Range {
        let bound = |end: End| self.scev.bound(&self.context, value, end);
        Range {
            min: bound(End::Min).into_iter().fold(known.min, Int::max),
            max: bound(End::Max).into_iter().fold(known.max, Int::min),
        }
    }
}

impl Count {
    pub fn of(
        code: &LoopCode<'_, '_>,
        header: &Header,
        counter: &SourceVariable<'_>,
        scev: &mut Scev<'_>,
    ) -> Result<Self, NoDirective> {
        let at = code.function.terminator(code.test);
        let context = scev.context_at(header.comparison);
        let mut counting = Counting { code, header, name: &counter.name, ranges: Ranges { scev, at, context } };
        let number = counter.number.filter(|_| counter.ty == SourceType::Scalar);
        match (&header.test, code.function[header.counter].ty, number) {
            (&Test::Bound { predicate, bound }, Type::Ptr(_), _) => counting.with_pointer(predicate, bound),
            (&Test::Bound { predicate, bound }, Type::Int(width @ (32 | 64)), Some(number)) => {
                let sign = if number.is_unsigned { Sign::Unsigned } else { Sign::Signed };
                counting.with_integer(predicate, bound, sign, width)
            }
            (&Test::Countdown { count, .. }, Type::Int(width @ (32 | 64)), Some(_)) => counting.with_do(count, width),
            _ => Err(NoDirective::CounterType(counter.name.to_string())),
        }
    }
}

struct Counting<'a, 'c, 's, 'r, 'e> {
    code: &'a LoopCode<'c, 's>,
    header: &'a Header,
    /// Of the loop's variable.
    name: &'a str,
    ranges: Ranges<'r, 'e>,
}

/// Which way a test lets the counter go, and whether it may equal the bound.
struct Direction {
    is_upward: bool,
    is_inclusive: bool,
}

impl Direction {
    fn of(predicate: Predicate) -> Result<Self, NoDirective> {
        use Predicate::{Eq, Ne, Sge, Sle, Slt, Uge, Ule, Ult};
        if matches!(predicate, Eq | Ne) {
            return Err(NoDirective::NotCanonical);
        }
        let is_upward = matches!(predicate, Slt | Sle | Ult | Ule);
        Ok(Self { is_upward, is_inclusive: matches!(predicate, Sle | Sge | Ule | Uge) })
    }

    /// A loop that goes down is mirrored, so that the rest need only think of one that goes up.
    fn mirror(&self, quantity: Quantity) -> Quantity {
        if self.is_upward { quantity } else { quantity.negated() }
    }
}

impl Counting<'_, '_, '_, '_, '_> {
    /// The counter as a recurrence, and its step in the direction of the bound.
    fn step(&mut self, direction: &Direction) -> Result<(ExprId, Quantity), NoDirective> {
        let scev = &mut *self.ranges.scev;
        let recurrence = scev.expression(self.header.counter).ok_or(NoDirective::HeaderChanges)?;
        let (Kind::Recurrence(_), &[_, step]) = (scev.expr(recurrence).kind(), scev.expr(recurrence).operands()) else {
            return Err(NoDirective::HeaderChanges);
        };
        // A step of a wider type is narrowed in each iteration, and not by OpenMP.
        let is_narrowed = matches!(self.code.function[self.header.next].op, Op::Cast { .. });
        let step = self.ranges.of_expression(step, Sign::Signed).map(|step| direction.mirror(step));
        match step.filter(|step| step.range.min.is_positive()) {
            Some(_) if is_narrowed => Err(NoDirective::CountOverflows(self.name.into())),
            Some(step) => Ok((recurrence, step)),
            None => Err(NoDirective::StepSign),
        }
    }

    fn with_integer(
        &mut self,
        predicate: Predicate,
        bound: ValueId,
        sign: Sign,
        width: u32,
    ) -> Result<Count, NoDirective> {
        let (overflows, changes_type) =
            (NoDirective::CountOverflows(self.name.into()), NoDirective::BoundType(self.name.into()));
        let direction = Direction::of(predicate)?;
        let (recurrence, step) = self.step(&direction)?;
        let compared_as = if predicate.is_signed() { Sign::Signed } else { Sign::Unsigned };
        let start = self.ranges.of_value(self.header.start, sign).ok_or(overflows.clone())?;
        let bound = self.ranges.of_value(bound, compared_as).ok_or(changes_type.clone())?;
        // A negative counter compares as a huge number.
        if (sign, compared_as) == (Sign::Signed, Sign::Unsigned)
            && (start.range.min.is_negative() || !direction.is_upward)
        {
            return Err(changes_type);
        }

        let (start, bound) = (direction.mirror(start), direction.mirror(bound));
        let of_type = Range::of_type(sign, width);
        let limits = if direction.is_upward { of_type.clone() } else { of_type.clone().negated() };
        if bound.range.min < limits.min {
            return Err(changes_type);
        }
        // The first value that fails the test if the step is 1.
        let past = i64::from(direction.is_inclusive);
        let (end, mut end_range) =
            (bound.value + past, Range { min: &bound.range.min + past, max: &bound.range.max + past });
        let stops_short_of_limit = &end_range.max + &step.range.max - 1 <= limits.max;
        if !stops_short_of_limit && self.ranges.scev.no_wrap(recurrence, sign, self.ranges.at).is_none() {
            return Err(if bound.range.max > limits.max { changes_type } else { overflows });
        }
        end_range.max = end_range.max.min(limits.max.clone());

        let widest = Range { min: &end_range.min - &start.range.max, max: &end_range.max - &start.range.min };
        let span = self.ranges.narrowed(&(&end - &start.value), widest);
        let mut numerator = Range { min: &span.min + &step.range.min - 1, max: &span.max + &step.range.max - 1 };
        if let Some(step) = step.value.as_constant() {
            // The counter's last value is a whole number of steps from its first, and it is in the type.
            let most_steps = (&limits.max - &start.range.min).div_floor(step);
            numerator.max = numerator.max.min(&most_steps * step + step - 1);
        }

        let fits_above = numerator.max <= of_type.max;
        // GCC does test for no iteration if the counter is unsigned.
        let fits_below = sign == Sign::Unsigned || numerator.min >= limits.min;
        // GCC's library counts in a `long`.
        let fits_library = fits_above
            || width < self.code.module.layout.pointer_width(0)
            || width == 64 && step.range.max <= SMALL_STEP;
        if numerator.max >= Int::pow2(width) || !fits_library {
            return Err(overflows);
        }
        Ok(Count { is_entered: span.min.is_positive(), needs_guided_schedule: !(fits_above && fits_below) })
    }

    /// Two pointers into one object are never too far apart, but their distance is rounded to whole elements.
    fn with_pointer(&mut self, predicate: Predicate, bound: ValueId) -> Result<Count, NoDirective> {
        let (_, step) = self.step(&Direction::of(predicate)?)?;
        let Ranges { scev, context, .. } = &mut self.ranges;
        let start = scev.congruent_value(self.header.start, context);
        let distance = scev.congruent_value(bound, context).zip(start).map(|(bound, start)| bound - start);
        let is_even = distance
            .zip(step.value.as_constant())
            .is_some_and(|(distance, step)| distance.all_terms().all(|(_, factor)| factor.is_multiple_of(step)));
        if is_even {
            Ok(Count { is_entered: false, needs_guided_schedule: false })
        } else {
            Err(NoDirective::UnevenPointers)
        }
    }

    fn with_do(&mut self, count: ValueId, width: u32) -> Result<Count, NoDirective> {
        let overflows = NoDirective::CountOverflows(self.name.into());
        let mut step = self.header.fortran_step(self.code).ok_or(NoDirective::NotCanonical)?;
        // Flang narrows the step inside the loop, after the test.
        if let Op::Cast { value, .. } = self.code.function[step].op
            && self.code.contains(step)
        {
            step = value;
        }
        let step = self.ranges.of_value(step, Sign::Signed).ok_or(overflows.clone())?.range.magnitude();
        let count = self.ranges.of_value(count, Sign::Signed).ok_or(overflows.clone())?.range;
        let fits = (count.magnitude() + 1) * &step <= Sign::Signed.limit(End::Max, width);
        if !fits && step > SMALL_STEP && width < 64 {
            return Err(overflows);
        }
        Ok(Count { is_entered: count.min.is_positive(), needs_guided_schedule: false })
    }
}
