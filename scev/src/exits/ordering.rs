//! Exits of the form "go on while the counter has not reached the bound".
//!
//! `for (i = a; i < n; i += 4)` takes `(n - a) / 4` steps, rounded up, if the counter cannot jump past the end of its
//! type: by its flags, by the room above `n`, or because the loop would then never end.

use depan_ir::{Flags, Op, Predicate, ValueId};

use super::ExitCount;
use super::counter::{Counter, Moves};
use super::search::Search;
use crate::code::CheckedOperation;
use crate::expr::{ExprId, Ring};
use crate::integer::Poly;
use crate::sign::{End, Sign};

/// The loop goes on while the counter, read with `sign`, is on the near side of `bound` as it moves towards `end`.
#[derive(Clone, Copy)]
struct Race {
    sign: Sign,
    end: End,
    bound: ExprId,
    /// Whether the loop also goes on at the bound itself.
    inclusive: bool,
}

impl Search<'_, '_> {
    pub(super) fn of_ordering(
        &mut self,
        predicate: Predicate,
        sign: Sign,
        lhs: ValueId,
        rhs: ValueId,
    ) -> Option<ExitCount> {
        use Predicate::*;
        let (low, high) = if matches!(predicate, Ult | Ule | Slt | Sle) { (lhs, rhs) } else { (rhs, lhs) };
        let inclusive = matches!(predicate, Ule | Uge | Sle | Sge);
        let (rising, falling) = (self.counter(low), self.counter(high));
        if let (Some(rising), Some(falling)) = (rising.clone(), falling.clone())
            && let Some(count) = self
                .of_meeting_pointers([low, high], [&rising, &falling], sign, inclusive)
                .or_else(|| self.of_closing_gap(rising, falling, sign, inclusive))
        {
            return Some(ExitCount::Exactly(count));
        }
        if let Some(rising) = rising
            && let Some(bound) = self.expression(high)
            && let Some(count) = self.of_race(&rising, Race { sign, end: End::Max, bound, inclusive })
        {
            return Some(count);
        }
        let falling = falling?;
        let bound = self.expression(low)?;
        self.of_race(&falling, Race { sign, end: End::Min, bound, inclusive })
    }

    /// The count of a race whose bound may change in the loop.
    fn of_race(&mut self, counter: &Counter, race: Race) -> Option<ExitCount> {
        let Race { sign, end, bound, .. } = race;
        if self.is_invariant(bound) {
            return self.race(counter, race).map(ExitCount::Exactly);
        }
        // A bound that changes is no further off than its range allows, but it need not be the same on a second
        // pass, so a wrap does not make the loop endless.
        let poly = self.read(bound, sign);
        let type_limit = sign.limit(end, self.arena()[bound].width);
        let furthest = end.opposite().pick(self.lifter.interval(&poly).end(end)?.clone(), type_limit);
        let bound = self.constant(furthest, bound);
        self.without_progress(|search| search.race(counter, Race { bound, ..race })).map(ExitCount::AtMost)
    }

    /// Two pointers that are in bounds of one object are less than half the address space apart, so their order is the sign of
    /// their difference. That moves towards zero, and so cannot wrap before the loop ends.
    fn of_meeting_pointers(
        &mut self,
        pointers: [ValueId; 2],
        [rising, falling]: [&Counter; 2],
        sign: Sign,
        inclusive: bool,
    ) -> Option<ExprId> {
        let code = self.lifter.code;
        // A GEP that does not move is in bounds wherever it points.
        let moves_in_bounds = |&pointer: &ValueId| {
            let (start, offset) = code.function.with_constant_offset(pointer);
            matches!(code.function[pointer].op, Op::Gep { flags, base, .. } if flags.contains(Flags::IN_BOUNDS) && base == start && offset != 0)
        };
        if sign != Sign::Unsigned || !self.runs_always || !pointers.iter().all(moves_in_bounds) {
            return None;
        }
        let [own, other] = pointers.map(|pointer| {
            let expr = self.evaluate(pointer, self.frame);
            self.arena().pointer_base(expr)
        });
        let start = self.arena().sub(rising.start, falling.start);
        let step = self.arena().sub(rising.step, falling.step);
        let gap = Counter { start, step, moves: Moves::SIGNED, predicates: Vec::new() };
        if own != other || !self.is_invariant(own) || !self.constant_step(&gap)?.is_positive() {
            return None;
        }
        let race = Race { sign: Sign::Signed, end: End::Max, bound: self.constant(0, start), inclusive };
        self.without_progress(|search| search.race(&gap, race))
    }

    /// Two counters meet when their difference, taken in a wider type, reaches zero.
    fn of_closing_gap(&mut self, rising: Counter, falling: Counter, sign: Sign, inclusive: bool) -> Option<ExprId> {
        let width = (2 * self.arena()[rising.start].width).max(8);
        let (rising, falling) = (self.widened(rising, sign, width), self.widened(falling, sign, width));
        let start = self.arena().sub(rising.start, falling.start);
        let step = self.arena().sub(rising.step, falling.step);
        let gap = Counter { start, step, moves: Moves::SIGNED, predicates: Vec::new() };
        if !self.constant_step(&gap)?.is_positive() {
            return None;
        }
        let race = Race { sign: Sign::Signed, end: End::Max, bound: self.constant(0, start), inclusive };
        let count = self.without_progress(|search| search.race(&gap, race));
        count.filter(|&count| self.hold_until(&rising.predicates, count) && self.hold_until(&falling.predicates, count))
    }

    /// The exit is taken when a `with.overflow` addition or subtraction of a constant to a counter overflows.
    pub(super) fn of_overflow(&mut self, aggregate: ValueId) -> Option<ExitCount> {
        let CheckedOperation { sign, op, lhs, rhs } = self.lifter.code.checked_operation(aggregate)?;
        let counter = self.counter(lhs)?;
        let width = self.lifter.code.width_of(lhs)?;
        let constant = sign.wrap(&self.lifter.code.literal(rhs)?, width);
        let change = match op {
            Ring::Add => constant,
            Ring::Sub => -constant,
            Ring::Mul => return None,
        };
        let end = if change.is_negative() { End::Min } else { End::Max };
        let bound = self.arena().constant(sign.limit(end, width) - change, width);
        self.race(&counter, Race { sign, end, bound, inclusive: true }).map(ExitCount::Exactly)
    }

    fn race(&mut self, counter: &Counter, race: Race) -> Option<ExprId> {
        let count = self.race_without_predicates(counter, race)?;
        (self.hold_until(&counter.predicates, count) || self.wrap_is_endless(counter, race)).then_some(count)
    }

    /// Whether a wrap of the narrow counter is ruled out because the loop must end: the counter would be back among
    /// values that did not end the loop, and would stay there.
    fn wrap_is_endless(&mut self, counter: &Counter, race: Race) -> bool {
        let [narrow] = counter.predicates[..] else { return false };
        if narrow.sign == Sign::Signed && race.sign == Sign::Unsigned {
            return false;
        }
        let arena = self.arena();
        let width = arena[counter.start].width;
        let size = if race.end == End::Max { narrow.step } else { arena.negate(narrow.step) };
        let is_plain_extension = (narrow.width == width || narrow.sign == Sign::Unsigned)
            && arena.extend(narrow.start, narrow.sign, width) == counter.start
            && arena.extend(narrow.step, Sign::Signed, width) == counter.step;
        let approaches_bound =
            self.constant_step(counter).is_some_and(|step| step.is_positive() == (race.end == End::Max));
        is_plain_extension && approaches_bound && self.revisits(size) && self.must_exit()
    }

    /// A value read so that the race's direction is upwards.
    fn progress_of(&mut self, expr: ExprId, race: Race) -> Poly {
        let poly = self.read(expr, race.sign);
        if race.end == End::Max { poly } else { -&poly }
    }

    fn race_without_predicates(&mut self, counter: &Counter, mut race: Race) -> Option<ExprId> {
        let width = self.arena()[counter.start].width;
        let mut size = if race.end == End::Max { counter.step } else { self.arena().negate(counter.step) };
        let last = self.arena().constant(race.sign.limit(race.end, width), width);
        let room = self.progress_of(last, race) - self.progress_of(race.bound, race);
        let stride = self.read(size, Sign::Unsigned);

        // A flagged counter that moves away from the bound leaves at once, or runs on into undefined behaviour.
        let by_signed_step = if race.sign == Sign::Signed { Moves::SIGNED } else { Moves::ADDRESS };
        let is_flagged = self.moves_towards(counter, race.sign, race.end)
            || (counter.moves.contains(by_signed_step) && counter.predicates.is_empty() && self.keeps_iterating());
        let cannot_jump_the_end = is_flagged
            || self.lifter.implies(&(&room - &stride + i64::from(!race.inclusive)))
            || (self.revisits(size) && self.must_exit());
        if !cannot_jump_the_end {
            return None;
        }
        if !self.lifter.implies(&(stride - 1)) {
            // With a step of zero the loop ends at once or never.
            if !self.must_exit() {
                return None;
            }
            let one = self.constant(1, size);
            size = self.arena().extremum(Sign::Unsigned, End::Max, &[size, one]);
        }
        if race.inclusive {
            let onwards = if race.end == End::Max { 1 } else { -1 };
            if !self.lifter.implies(&(room - 1)) && !self.must_exit() {
                // The count can be 2^width.
                if !is_flagged {
                    return None;
                }
                let wide_width = (2 * width).max(8);
                let wide = self.widened(counter.clone(), race.sign, wide_width);
                let bound = self.arena().extend(race.bound, race.sign, wide_width);
                let bound = self.arena().add_constant(bound, onwards);
                return self
                    .race_without_predicates(&wide, Race { sign: Sign::Signed, bound, inclusive: false, ..race });
            }
            race.bound = self.arena().add_constant(race.bound, onwards);
        }
        Some(self.steps_to_reach(counter.start, size, race))
    }

    /// The distance to the bound, if it lies ahead, divided by `size` and rounded up.
    fn steps_to_reach(&mut self, start: ExprId, size: ExprId, race: Race) -> ExprId {
        let ahead = self.progress_of(race.bound, race) - self.progress_of(start, race);
        if self.lifter.implies(&-&ahead) {
            return self.constant(0, start);
        }
        let padded = ahead + self.read(size, Sign::Unsigned) - 1;
        let widest = Sign::Unsigned.limit(End::Max, self.arena()[start].width);
        let padding_fits = self.lifter.implies(&(-&padded + widest));
        let target = if padding_fits && self.lifter.implies(&padded) {
            race.bound
        } else {
            self.arena().extremum(race.sign, race.end, &[start, race.bound])
        };
        let one = self.constant(1, start);
        let arena = self.arena();
        let distance = if race.end == End::Max { arena.sub(target, start) } else { arena.sub(start, target) };
        if padding_fits || size == one {
            let padded = arena.add(distance, size);
            let padded = arena.sub(padded, one);
            return arena.divide(Sign::Unsigned, padded, size);
        }
        let first = arena.extremum(Sign::Unsigned, End::Min, &[distance, one]);
        let rest = arena.sub(distance, first);
        let later = arena.divide(Sign::Unsigned, rest, size);
        arena.add(first, later)
    }
}
