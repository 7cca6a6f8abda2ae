//! Exits in which everything is a constant: solved outright, wraps included, or run for a while. Also those that
//! test a value which ends up constant.

use depan_ir::{Predicate, ValueId};
use depan_solver::Int;

use super::ExitCount;
use super::search::Search;
use crate::code::{Arithmetic, Operand};
use crate::expr::{ExprId, Ring};
use crate::place::Frame;
use crate::sign::{End, Sign};

/// How many iterations of a loop without a closed form are run.
const MAX_SIMULATED: i64 = 128;

/// How many phis and outside values a simulated exit test may depend on.
const MAX_STATE: usize = 8;

/// A phi or an outside value in a simulated loop.
struct Variable {
    leaf: ValueId,
    /// Its constant value in the present iteration.
    current: ExprId,
    /// Its value in the next iteration, in terms of the variables.
    update: ExprId,
}

impl Search<'_, '_> {
    /// The count of a loop that goes on while a constant affine recurrence and a constant compare as `predicate`.
    pub(super) fn of_constants(&mut self, predicate: Predicate, lhs: ValueId, rhs: ValueId) -> Option<ExitCount> {
        use Predicate::*;
        let id = self.id;
        let (lhs, rhs) = (self.expression(lhs)?, self.expression(rhs)?);
        let (predicate, counter, bound) =
            if self.is_invariant(lhs) { (predicate.swapped(), rhs, lhs) } else { (predicate, lhs, rhs) };
        let arena = self.arena();
        let sign = Sign::of(predicate);
        let width = arena[counter].width;
        let (start, step) = arena.as_affine(counter, id)?;
        let (start, step) = (arena.as_constant(start)?, arena.as_constant(step)?);
        let bound = arena.constant_as(bound, sign)?;
        let (least, greatest) = (sign.limit(End::Min, width), sign.limit(End::Max, width));
        // The values at which the loop is left.
        let (first, last) = match predicate {
            Ult | Slt => (bound, greatest),
            Ule | Sle => (bound + 1, greatest),
            Ugt | Sgt => (least, bound),
            Uge | Sge => (least, bound - 1),
            Ne => (bound.clone(), bound),
            Eq => (&bound + 1, bound + Int::pow2(width) - 1),
        };
        let low = (&first - start).wrap_unsigned(width);
        let high = &low + (&last - &first);
        let modulus = Int::pow2(width);
        let count = if last < first {
            None
        } else if high >= modulus {
            Some(Int::ZERO)
        } else {
            first_multiple_within(step.wrap_unsigned(width), modulus, low, high)
        };
        Some(count.map_or(ExitCount::Never, |count| ExitCount::Exactly(arena.constant(count, width))))
    }

    /// Runs the loop's phis from constant starts until the condition ends it.
    pub(super) fn by_simulation(&mut self, condition: ValueId, exit_if: bool) -> Option<ExitCount> {
        let (id, frame) = (self.id, self.frame);
        let code = self.lifter.code;
        let test = self.evaluate(condition, Frame::Iteration(id));
        let mut pending = self.arena().unknowns(test);
        let mut state: Vec<Variable> = Vec::new();
        while let Some(leaf) = pending.pop() {
            if state.iter().any(|variable| variable.leaf == leaf) {
                continue;
            }
            let is_phi = code.loop_headed_by(leaf) == Some(id);
            if state.len() == MAX_STATE || (!is_phi && code.is_defined_in(leaf, id)) {
                return None;
            }
            let first = self.evaluate(if is_phi { code.start_of(leaf, id)? } else { leaf }, frame);
            self.arena().as_constant(first)?;
            let next = if is_phi { self.evaluator.next_of(self.lifter.integers(), leaf, id)? } else { first };
            pending.extend(self.arena().unknowns(next));
            state.push(Variable { leaf, current: first, update: next });
        }
        let arena = self.arena();
        for iteration in 0..MAX_SIMULATED {
            let lookup = |leaf| state.iter().find(|variable| variable.leaf == leaf).map(|variable| variable.current);
            let outcome = arena.bind(test, &lookup)?;
            if arena.as_constant(outcome)?.is_zero() != exit_if {
                return Some(ExitCount::Exactly(arena.constant(iteration, 32)));
            }
            let mut advance = |update| arena.bind(update, &lookup).filter(|&next| arena.as_constant(next).is_some());
            let next: Vec<_> = state.iter().map(|variable| advance(variable.update)).collect::<Option<_>>()?;
            if state.iter().map(|variable| &variable.current).eq(&next) {
                return Some(ExitCount::Never);
            }
            for (variable, next) in state.iter_mut().zip(next) {
                variable.current = next;
            }
        }
        None
    }

    /// A phi that loses at least one bit in each iteration comes to rest within as many iterations as it has bits. That
    /// bounds the loop if the test, which reads nothing else that changes, ends it at every value of rest.
    pub(super) fn by_draining(&mut self, condition: ValueId, exit_if: bool) -> Option<ExitCount> {
        let (id, code) = (self.id, self.lifter.code);
        let test = self.evaluate(condition, Frame::Iteration(id));
        let phi = self.arena().unknowns(test).into_iter().find(|&leaf| code.loop_headed_by(leaf) == Some(id))?;
        let [(_, next)] = code.backedge_inputs(phi, id)[..] else { return None };
        let width = code.width_of(phi)?;
        let rests: &[i64] = match code.matched(next)? {
            Arithmetic::ShiftRight { sign, value, shift: 1.., .. } if value == phi => {
                if sign == Sign::Signed {
                    &[0, -1]
                } else {
                    &[0]
                }
            }
            Arithmetic::Div { sign, lhs, rhs } if lhs == phi && sign.wrap(&code.literal(rhs)?, width).abs() > 1 => &[0],
            Arithmetic::Ring { op: Ring::Mul, lhs, rhs: Operand::Constant(factor), .. }
                if lhs == Operand::Value(phi) && factor.is_multiple_of(&2.into()) =>
            {
                &[0]
            }
            _ => return None,
        };
        let arena = self.arena();
        for &rest in rests {
            let rest = arena.constant(rest, width);
            let outcome = arena.bind(test, &|leaf| (leaf == phi).then_some(rest))?;
            let exits_at_rest = arena.as_constant(outcome)?.is_zero() != exit_if;
            if !exits_at_rest {
                return None;
            }
        }
        Some(ExitCount::AtMost(arena.constant(i64::from(width), 32)))
    }
}

/// The least `k >= 0` with `low <= step·k mod modulus <= high`, for `0 <= low <= high < modulus`.
///
/// If no multiple of `step` falls in the window before the first wrap, the window lies between two multiples, and
/// the number of wraps `y` is the least with `modulus·y mod step` in the mirrored window: Euclid's descent.
fn first_multiple_within(mut step: Int, mut modulus: Int, mut low: Int, mut high: Int) -> Option<Int> {
    let mut descent = Vec::new();
    let mut answer = loop {
        if low.is_zero() {
            break Int::ZERO;
        }
        if step.is_zero() {
            return None;
        }
        let direct = low.div_ceil(&step);
        if &direct * &step <= high {
            break direct;
        }
        let next = (modulus.mod_floor(&step), step.clone(), (-&high).mod_floor(&step), (-&low).mod_floor(&step));
        descent.push((step, modulus, low));
        (step, modulus, low, high) = next;
    };
    for (step, modulus, low) in descent.into_iter().rev() {
        answer = (low + modulus * answer).div_ceil(&step);
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_multiple_agrees_with_stepping() {
        let modulus = 32i64;
        for (step, low, high) in
            itertools::iproduct!(0..modulus, 0..modulus, 0..modulus).filter(|case| case.1 <= case.2)
        {
            let stepped = (0..modulus).find(|k| (low..=high).contains(&(step * k % modulus)));
            let solved = first_multiple_within(step.into(), modulus.into(), low.into(), high.into());
            assert_eq!(solved, stepped.map(Int::from), "step {step}, window {low}..={high}");
        }
    }
}
