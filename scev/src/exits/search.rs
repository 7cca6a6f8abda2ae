//! Follows the condition of one exit through its logic, down to the comparisons that can be counted.

use depan_ir::{BlockId, LoopId, Op, Predicate, Switch, Type, ValueId};
use depan_solver::Int;

use super::{CountedTest, Evaluator, ExitCount};
use crate::code::Logic;
use crate::expr::{Arena, ExprId, Operands};
use crate::integer::Poly;
use crate::lift::{ByFacts, Lifter};
use crate::place::Frame;
use crate::sign::{End, Sign};

/// How deep into `and` and `or` an exit condition is followed.
const MAX_LOGIC_DEPTH: u32 = 6;

/// The search for the count of one exit.
pub(super) struct Search<'l, 'a> {
    /// Holds the facts at the loop's entry.
    pub lifter: Lifter<'l, 'a, ByFacts>,
    pub evaluator: &'l mut dyn Evaluator,
    pub id: LoopId,
    pub frame: Frame,
    /// Whether the count must do without guards.
    pub is_plain: bool,
    pub exiting: BlockId,
    /// Whether the test runs in every iteration, so that what its flags promise held in all of them.
    pub runs_always: bool,
    /// Whether the comparison at hand is the only way out of the loop, and every call in the loop returns.
    pub is_only_way_out: bool,
    /// The first test with an exact count that suffices to take the exit at hand.
    pub counted_test: Option<CountedTest>,
}

impl Search<'_, '_> {
    pub fn arena(&mut self) -> &mut Arena {
        self.lifter.arena
    }

    /// The expression of a value as the exit test reads it.
    pub fn expression(&mut self, value: ValueId) -> Option<ExprId> {
        let inside = self.is_plain.then_some(self.id);
        self.evaluator.at_exit(self.lifter.integers(), value, self.frame, self.exiting, inside)
    }

    pub fn evaluate(&mut self, value: ValueId, frame: Frame) -> ExprId {
        self.evaluator.evaluate(self.lifter.integers(), value, frame)
    }

    pub fn is_invariant(&self, expr: ExprId) -> bool {
        self.lifter.arena.is_invariant(expr, self.id)
    }

    pub fn read(&mut self, expr: ExprId, sign: Sign) -> Poly {
        self.lifter.exact(expr, sign)
    }

    /// Whether the program is undefined unless this comparison ends the loop.
    pub fn must_exit(&mut self) -> bool {
        self.is_only_way_out && self.lifter.code.progress(self.id).is_finite
    }

    /// Whether the loop iterates without end unless this comparison ends it.
    pub fn keeps_iterating(&mut self) -> bool {
        self.is_only_way_out && self.evaluator.inner_cycles_end(self.lifter.integers(), self.id)
    }

    /// Runs a search that may not argue from the loop's having to end.
    pub fn without_progress<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        let was_only = std::mem::replace(&mut self.is_only_way_out, false);
        let result = search(self);
        self.is_only_way_out = was_only;
        result
    }

    pub fn constant(&mut self, value: impl Into<Int>, like: ExprId) -> ExprId {
        let width = self.arena()[like].width;
        self.arena().constant(value, width)
    }

    /// The count of leaving by whichever comes first. If `in_sequence`, the second may be poison when the first is 0.
    pub fn earlier(&mut self, a: ExitCount, b: ExitCount, in_sequence: bool) -> ExitCount {
        if a == ExitCount::Never {
            return b;
        }
        if b == ExitCount::Never {
            return a;
        }
        let count = match (a.limit(), b.limit()) {
            (None, None) => return ExitCount::Unknown,
            (Some(only), None) | (None, Some(only)) => only,
            (Some(first), Some(second)) => {
                let arena = self.arena();
                let width = arena[first].width.max(arena[second].width);
                let both: Operands =
                    [first, second].iter().map(|&count| arena.extend(count, Sign::Unsigned, width)).collect();
                if in_sequence { arena.sequential_umin(&both) } else { arena.extremum(Sign::Unsigned, End::Min, &both) }
            }
        };
        let is_exact = (a.exact().is_some() && b.exact().is_some()) || self.arena().is_zero(count);
        if is_exact { ExitCount::Exactly(count) } else { ExitCount::AtMost(count) }
    }

    pub fn of_block(&mut self) -> ExitCount {
        let (function, flow) = (self.lifter.code.function, self.lifter.code.flow);
        let id = self.id;
        match function[function.terminator(self.exiting)].op {
            Op::Branch { condition, if_true, .. } => {
                let exit_if = !flow.contains(id, if_true);
                let count = self.of_condition(condition, exit_if, MAX_LOGIC_DEPTH);
                match count {
                    ExitCount::Exactly(_) | ExitCount::Never => count,
                    _ => self
                        .by_simulation(condition, exit_if)
                        .or_else(|| self.by_draining(condition, exit_if))
                        .unwrap_or(count),
                }
            }
            Op::Switch(ref switch) if switch.cases.len() <= self.lifter.code.limits.exits => {
                let Switch { value, default, ref cases, .. } = **switch;
                let default_stays = flow.contains(id, default);
                let others: Vec<_> =
                    cases.iter().filter(|&&(_, target)| flow.contains(id, target) != default_stays).collect();
                self.is_only_way_out &= others.len() == 1;
                if !default_stays {
                    let [&(staying, _)] = others[..] else { return ExitCount::Unknown };
                    return self.of_comparison(Predicate::Eq, value, staying, false);
                }
                let mut earliest = ExitCount::Never;
                for &(leaving, _) in others {
                    let count = self.of_comparison(Predicate::Ne, value, leaving, false);
                    earliest = self.earlier(earliest, count, false);
                }
                earliest
            }
            _ => ExitCount::Unknown,
        }
    }

    /// The value of a condition, if it is known and the same in every iteration.
    fn decided(&mut self, condition: ValueId) -> Option<bool> {
        let expr = self.expression(condition).filter(|&expr| self.is_invariant(expr))?;
        let poly = self.read(expr, Sign::Unsigned);
        self.lifter.interval(&poly).as_point().map(|bit| !bit.is_zero()).or_else(|| self.by_premises(condition))
    }

    /// The value that the margins of the focus give to a comparison from before it, which is otherwise an unknown.
    fn by_premises(&mut self, condition: ValueId) -> Option<bool> {
        use Predicate::*;
        if self.lifter.code.focus.as_ref()?.margins.is_empty() {
            return None;
        }
        let Logic::Compare { predicate, lhs, rhs, .. } = self.lifter.code.logic(condition) else { return None };
        let (low, high) = if matches!(predicate, Ult | Ule | Slt | Sle) { (lhs, rhs) } else { (rhs, lhs) };
        let is_ordering = !matches!(predicate, Eq | Ne) && matches!(self.lifter.code.function[lhs].ty, Type::Int(_));
        let [low, high] = [low, high].map(|value| {
            let expr = self.expression(value).filter(|&expr| is_ordering && self.is_invariant(expr))?;
            Some(self.read(expr, Sign::of(predicate)))
        });
        let margin = high? - low? - i64::from(matches!(predicate, Ult | Slt | Ugt | Sgt));
        if self.lifter.implies(&margin) {
            Some(true)
        } else if self.lifter.implies(&(-margin - 1)) {
            Some(false)
        } else {
            None
        }
    }

    fn of_condition(&mut self, condition: ValueId, exit_if: bool, depth: u32) -> ExitCount {
        let Some(expr) = self.expression(condition) else { return ExitCount::Unknown };
        let logic = self.lifter.code.logic(condition);
        let at_once = |search: &mut Self| {
            let width =
                if let Logic::Compare { lhs, .. } = logic { search.lifter.code.width_of(lhs).unwrap_or(1) } else { 1 };
            ExitCount::Exactly(search.arena().constant(0, width))
        };
        if self.is_invariant(expr) {
            return match self.decided(condition) {
                Some(value) if value != exit_if => ExitCount::Never,
                None if !self.must_exit() => ExitCount::Unknown,
                _ => at_once(self),
            };
        }
        let Some(depth) = depth.checked_sub(1) else { return ExitCount::Unknown };
        let count = match logic {
            Logic::Not(inner) => self.of_condition(inner, !exit_if, depth),
            Logic::Compare { predicate, lhs, rhs, same_sign } => {
                self.of_comparison(if exit_if { predicate.negated() } else { predicate }, lhs, rhs, same_sign)
            }
            Logic::Junction { decisive, operands, in_sequence } => {
                let wanted = |(operand, negated): (ValueId, bool)| (operand, exit_if != negated);
                self.of_junction(operands.map(wanted), decisive == exit_if, in_sequence, depth)
            }
            Logic::Overflow(aggregate) if exit_if => self.of_overflow(aggregate).unwrap_or(ExitCount::Unknown),
            _ if let Some(tests) = self.lifter.code.short_circuit(condition, exit_if) => {
                let mut earliest = ExitCount::Never;
                for test in tests {
                    let count =
                        self.without_progress(|search| search.of_condition(test.condition, test.decisive, depth));
                    self.note_test(test.block, count);
                    earliest = self.earlier(earliest, count, true);
                }
                earliest
            }
            _ => self.of_bit(expr, exit_if),
        };
        match count {
            ExitCount::Unknown | ExitCount::AtMost(_) if self.is_true_at_first(expr, exit_if) => at_once(self),
            _ => count,
        }
    }

    fn of_junction(
        &mut self,
        operands: [(ValueId, bool); 2],
        either_exits: bool,
        in_sequence: bool,
        depth: u32,
    ) -> ExitCount {
        for [(known, exit_if), (other, other_exit_if)] in [operands, [operands[1], operands[0]]] {
            if self.decided(known) == Some(exit_if != either_exits) {
                return self.of_condition(other, other_exit_if, depth);
            }
        }
        let before = self.counted_test;
        let [a, b] = operands
            .map(|(operand, exit_if)| self.without_progress(|search| search.of_condition(operand, exit_if, depth)));
        if either_exits {
            self.note_test(self.exiting, a);
            self.note_test(self.exiting, b);
            return self.earlier(a, b, in_sequence);
        }
        self.counted_test = before;
        if a == ExitCount::Never {
            return ExitCount::Never;
        }
        // While the first operand keeps the loop going, the second may be poison, and its flags prove nothing.
        if in_sequence {
            return ExitCount::Unknown;
        }
        if b == ExitCount::Never || (a == b && a.exact().is_some()) { b } else { ExitCount::Unknown }
    }

    fn note_test(&mut self, block: BlockId, count: ExitCount) {
        let test = count.exact().map(|count| CountedTest { exiting: self.exiting, block, count });
        self.counted_test = self.counted_test.or(test);
    }

    fn is_true_at_first(&mut self, condition: ExprId, wanted: bool) -> bool {
        let id = self.id;
        let zero = self.arena().constant(0, 1);
        let first = self.arena().in_iteration(condition, id, zero).filter(|&first| self.is_invariant(first));
        first.is_some_and(|first| self.read(first, Sign::Unsigned) == Poly::from(i64::from(wanted)))
    }

    /// The count of a loop that goes on while `lhs predicate rhs` holds.
    fn of_comparison(&mut self, predicate: Predicate, lhs: ValueId, rhs: ValueId, same_sign: bool) -> ExitCount {
        let stepped = self.of_constants(predicate, lhs, rhs);
        let argued = match predicate {
            Predicate::Eq | Predicate::Ne => self.of_equality(predicate == Predicate::Eq, lhs, rhs),
            _ => {
                let sign = Sign::of(predicate);
                let as_written = self.of_ordering(predicate, sign, lhs, rhs);
                let with_other_sign =
                    if same_sign { self.of_ordering(predicate, sign.other(), lhs, rhs) } else { None };
                let exact = [as_written, with_other_sign].into_iter().flatten().find(|count| count.exact().is_some());
                exact.or(as_written).or(with_other_sign)
            }
        };
        let mut constant = |count: Option<ExitCount>| self.arena().constant_as(count?.exact()?, Sign::Unsigned);
        match (constant(stepped), constant(argued), argued.and_then(ExitCount::limit)) {
            // The counter would break its flags before it got there, so no defined execution leaves by this test.
            (Some(reached), Some(allowed), Some(limit)) if allowed < reached => ExitCount::AtMost(limit),
            _ => stepped.or(argued).unwrap_or(ExitCount::Unknown),
        }
    }
}
