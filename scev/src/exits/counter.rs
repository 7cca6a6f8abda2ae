//! The operand of an exit test as a start and a step, with what its flags promise.
//!
//! The test runs in every iteration and a branch on poison is undefined, so the operand is never poison there. Its
//! flags, and those of the chain that carries its phi round the loop, therefore held in every iteration so far.

use depan_ir::{Flags, GepStep, ValueId};
use depan_solver::Int;

use super::search::Search;
use crate::code::{Arithmetic, Link, Operand};
use crate::expr::{ExprId, Kind, Ring, log2};
use crate::integer::Interval;
use crate::sign::{End, Sign};

/// How many instructions back from an exit test flags are followed.
const MAX_DEPTH: u32 = 8;

bitflags::bitflags! {
    /// How the integer value is known to move from one iteration to the next.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Moves: u8 {
        /// The signed value, by the signed step.
        const SIGNED = 1;
        /// The unsigned value, up by the unsigned step.
        const UP = 1 << 1;
        /// The unsigned value, down by the unsigned negated step.
        const DOWN = 1 << 2;
        /// The unsigned value, by the signed step.
        const ADDRESS = 1 << 3;
    }
}

/// The supposition that a narrow recurrence does not wrap before the loop ends. The recurrence is extended on that
/// basis, and a count is kept only if the supposition is then proved: in `for (unsigned char i = 0; i < n; i++)` with
/// an `int` bound, where `n <= 255`.
#[derive(Clone, Copy, Debug)]
pub(super) struct NoWrapPredicate {
    pub start: ExprId,
    pub step: ExprId,
    pub sign: Sign,
    /// The width that the recurrence was extended to.
    pub width: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Counter {
    pub start: ExprId,
    pub step: ExprId,
    pub moves: Moves,
    pub predicates: Vec<NoWrapPredicate>,
}

impl Counter {
    /// A counter of which no flag says anything.
    pub fn unflagged(start: ExprId, step: ExprId) -> Self {
        Self { start, step, moves: Moves::empty(), predicates: Vec::new() }
    }
}

/// The ways of moving that survive adding an invariant under these flags.
pub(super) fn kept_by(flags: Flags) -> Moves {
    let mut kept = Moves::empty();
    kept.set(Moves::SIGNED, flags.contains(Flags::NSW));
    kept.set(Moves::UP | Moves::DOWN | Moves::ADDRESS, flags.intersects(Flags::NUW | Flags::NUSW));
    kept
}

impl Search<'_, '_> {
    pub(super) fn counter(&mut self, value: ValueId) -> Option<Counter> {
        self.counter_within(value, MAX_DEPTH)
    }

    fn counter_within(&mut self, value: ValueId, depth: u32) -> Option<Counter> {
        let expr = self.expression(value).filter(|&expr| !self.is_invariant(expr))?;
        if depth > 0
            && self.runs_always
            && let Some(flagged) = self.flagged_counter(value, expr, depth - 1)
        {
            return Some(flagged);
        }
        self.unflagged_counter(expr)
    }

    fn unflagged_counter(&mut self, expr: ExprId) -> Option<Counter> {
        let id = self.id;
        let node = self.arena()[expr].clone();
        let sign = match node.kind {
            Kind::ZExt => Sign::Unsigned,
            Kind::SExt => Sign::Signed,
            _ => {
                let (start, step) = self.arena().as_affine(expr, id)?;
                return Some(Counter::unflagged(start, step));
            }
        };
        let narrow = self.unflagged_counter(node.operands[0])?;
        Some(self.widened(narrow, sign, node.width))
    }

    fn flagged_counter(&mut self, value: ValueId, expr: ExprId, depth: u32) -> Option<Counter> {
        let width = self.arena()[expr].width;
        let (source, kept) = match self.lifter.code.link(value)? {
            Link::Arithmetic(Arithmetic::Copy(source)) => return self.counter_within(source, depth),
            Link::Arithmetic(Arithmetic::Extend { sign, value: source, nonnegative }) => {
                let narrow = self.counter_within(source, depth)?;
                let sign = if nonnegative && narrow.moves.contains(Moves::SIGNED) { Sign::Signed } else { sign };
                return Some(self.widened(narrow, sign, width));
            }
            Link::Arithmetic(Arithmetic::Ring { op, lhs, rhs, flags }) => {
                return self.combined(op, [lhs, rhs], flags, width, depth);
            }
            Link::PtrToInt(source) if self.lifter.code.width_of(source) == Some(width) => (source, Moves::all()),
            Link::Gep { flags, base, steps } => match self.expression(base) {
                Some(fixed) if self.is_invariant(fixed) => return self.indexed(expr, flags, steps, depth),
                _ => (base, kept_by(flags)),
            },
            Link::Header(id) if id == self.id => {
                let mut counter = self.unflagged_counter(expr).filter(|counter| counter.predicates.is_empty())?;
                counter.moves = self.moves_of_phi(value, counter.step);
                return Some(counter);
            }
            _ => return None,
        };
        let from = self.counter_within(source, depth)?;
        let mut counter = self.unflagged_counter(expr)?;
        if from.step == counter.step && from.predicates.is_empty() && counter.predicates.is_empty() {
            counter.moves = from.moves & kept;
        }
        Some(counter)
    }

    /// An invariant pointer moved by a counter. Under `nusw` it moves as the scaled index does.
    fn indexed(&mut self, address: ExprId, flags: Flags, steps: &[GepStep], depth: u32) -> Option<Counter> {
        let mut counter = self.unflagged_counter(address)?;
        let width = self.arena()[address].width;
        let mut distance = Int::ZERO;
        for step in steps {
            let GepStep::Scaled { index, stride, .. } = *step else { continue };
            let expr = self.expression(index)?;
            if !self.is_invariant(expr) {
                let index = self.counter_within(index, depth).filter(|index| index.predicates.is_empty())?;
                if !index.moves.contains(Moves::SIGNED) || self.arena()[expr].width != width {
                    return None;
                }
                distance += self.constant_step(&index)? * Sign::Signed.wrap(&stride.into(), width);
            }
        }
        let is_exact = flags.contains(Flags::NUSW) && self.constant_step(&counter) == Some(distance);
        counter.moves.set(Moves::ADDRESS, is_exact);
        Some(counter)
    }

    /// A counter plus, less or times an invariant.
    fn combined(
        &mut self,
        op: Ring,
        [lhs, rhs]: [Operand; 2],
        flags: Flags,
        width: u32,
        depth: u32,
    ) -> Option<Counter> {
        let mut invariant = |operand: &Operand| match *operand {
            Operand::Constant(ref constant) => Some(self.arena().constant(constant.clone(), width)),
            Operand::Value(value) => self.expression(value).filter(|&expr| self.is_invariant(expr)),
        };
        let (source, other) = match (invariant(&lhs), invariant(&rhs)) {
            (None, Some(other)) => (&lhs, other),
            (Some(other), None) if op != Ring::Sub => (&rhs, other),
            _ => return None,
        };
        let &Operand::Value(source) = source else { return None };
        let mut counter = self.counter_within(source, depth)?;
        let arena = self.arena();
        counter.moves &= kept_by(flags);
        counter.start = match op {
            Ring::Add => arena.add(counter.start, other),
            Ring::Sub => arena.sub(counter.start, other),
            Ring::Mul => {
                let product = arena.as_constant(counter.step).zip(arena.as_constant(other)).map(|(a, b)| a * b);
                let fits = product.is_some_and(|product| product.wrap_signed(width) == product);
                counter.moves &= if fits { Moves::SIGNED | Moves::UP } else { Moves::UP };
                counter.step = arena.mul(counter.step, other);
                arena.mul(counter.start, other)
            }
        };
        Some(counter)
    }

    /// Whether the value, read with `sign`, moves towards `end` by the size of its step and never wraps.
    pub(super) fn moves_towards(&mut self, counter: &Counter, sign: Sign, end: End) -> bool {
        let direct = if end == End::Max { Moves::UP } else { Moves::DOWN };
        if sign == Sign::Unsigned && counter.moves.contains(direct) {
            return true;
        }
        let by_signed_step = match sign {
            Sign::Signed => counter.moves.contains(Moves::SIGNED),
            Sign::Unsigned if counter.moves.contains(Moves::ADDRESS) => true,
            Sign::Unsigned if end == End::Max && counter.moves.contains(Moves::SIGNED) => {
                let start = self.read(counter.start, Sign::Signed);
                self.lifter.implies(&start)
            }
            Sign::Unsigned => false,
        };
        if !by_signed_step {
            return false;
        }
        let step = self.read(counter.step, Sign::Signed);
        self.lifter.implies(&if end == End::Max { step } else { -&step })
    }

    /// The counter extended to `width`; with a no-wrap predicate if its flags do not justify that.
    pub(super) fn widened(&mut self, mut counter: Counter, sign: Sign, width: u32) -> Counter {
        let (start, step) = (counter.start, counter.step);
        let by_signed_step = if sign == Sign::Signed { Moves::SIGNED } else { Moves::ADDRESS };
        let mut moves = Moves::SIGNED;
        moves.set(Moves::ADDRESS, sign == Sign::Unsigned);
        let wide_step = if counter.moves.contains(by_signed_step) {
            self.arena().extend(step, Sign::Signed, width)
        } else if self.moves_towards(&counter, sign, End::Max) {
            self.arena().extend(step, Sign::Unsigned, width)
        } else if self.moves_towards(&counter, sign, End::Min) {
            let size = self.arena().negate(step);
            let size = self.arena().extend(size, Sign::Unsigned, width);
            self.arena().negate(size)
        } else {
            counter.predicates.push(NoWrapPredicate { start, step, sign, width });
            self.arena().extend(step, Sign::Signed, width)
        };
        Counter {
            start: self.arena().extend(start, sign, width),
            step: wide_step,
            moves,
            predicates: counter.predicates,
        }
    }

    /// Whether the recurrence of each predicate is still in range in iteration `count`, and so in all before it.
    pub(super) fn hold_until(&mut self, predicates: &[NoWrapPredicate], count: ExprId) -> bool {
        predicates.iter().all(|predicate| {
            let start = self.read(predicate.start, predicate.sign);
            let step = self.read(predicate.step, Sign::Signed);
            let last = start + step * self.read(count, Sign::Unsigned);
            let range = Interval::of_type(predicate.sign, self.arena()[predicate.start].width);
            self.lifter.prover.implies_within(&self.lifter.context, &last, &range)
        })
    }

    /// Whether a step of this size brings a wrapping value back to the very values that it had before.
    pub(super) fn revisits(&mut self, size: ExprId) -> bool {
        self.arena().constant_as(size, Sign::Unsigned).as_ref().and_then(log2).is_some()
    }

    pub(super) fn constant_step(&mut self, counter: &Counter) -> Option<Int> {
        self.arena().as_constant(counter.step).cloned()
    }
}
