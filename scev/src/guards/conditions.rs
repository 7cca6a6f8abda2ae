//! The facts that follow from a branch condition being true or false: `i < n && j != 0` gives `n - i - 1 >= 0`, and
//! that one of `j - 1` and `-j - 1` is not negative.

use depan_ir::{Op, Predicate, ValueId};

use crate::code::{CheckedOperation, Logic};
use crate::expr::Ring;
use crate::facts::{Fact, Origin};
use crate::flags::ByFlags;
use crate::integer::{Interval, Poly};
use crate::lift::Lifter;
use crate::sign::{End, Sign};

/// Whatever the limits, a condition is followed no deeper than this, as operands may be shared.
const MAX_DEPTH: usize = 16;

impl Lifter<'_, '_, ByFlags<'_>> {
    /// Records what follows from a condition that is not poison having this value.
    pub(crate) fn learn_condition(&mut self, condition: ValueId, truth: bool) {
        self.learn_within_depth(condition, truth, self.code.limits.condition_size.min(MAX_DEPTH));
    }

    fn learn_within_depth(&mut self, condition: ValueId, truth: bool, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else {
            self.context.omissions.large_condition = true;
            return;
        };
        match self.code.logic(condition) {
            Logic::Not(inner) => self.learn_within_depth(inner, !truth, depth),
            Logic::Compare { predicate, lhs, rhs, same_sign } => {
                self.learn_comparison(if truth { predicate } else { predicate.negated() }, lhs, rhs, same_sign);
            }
            Logic::Junction { decisive, operands, .. } if decisive != truth => {
                for (operand, negated) in operands {
                    self.learn_within_depth(operand, truth != negated, depth);
                }
            }
            // Whichever operand decided is not poison, and nothing is assumed of the other.
            Logic::Junction { operands, .. } => {
                let cases = operands.map(|(operand, negated)| {
                    self.supposing(|case| case.learn_within_depth(operand, truth != negated, depth))
                });
                self.learn_one_of(cases);
            }
            Logic::Overflow(aggregate) if !truth => self.learn_no_overflow(aggregate),
            _ => {
                let bit = self.value(condition, Sign::Unsigned);
                self.learn(Origin::Guard, if truth { bit - 1 } else { -&bit });
            }
        }
    }

    /// The facts that `learn` would add, without adding them.
    pub(crate) fn supposing(&mut self, learn: impl FnOnce(&mut Lifter<'_, '_, ByFlags<'_>>)) -> Vec<Fact> {
        self.prover.seal(&mut self.context);
        let context = self.context.clone();
        let mut case = Lifter::by_flags(self.values(), context);
        learn(&mut case);
        let context = case.context;
        self.context.omissions |= context.omissions;
        self.prover.scopes.facts_since(&context, &self.context)
    }

    /// Records that all the facts of at least one case hold.
    pub(crate) fn learn_one_of(&mut self, cases: impl IntoIterator<Item = Vec<Fact>>) {
        let most = self.code.limits.condition_size + 2;
        let mut alternatives = Vec::new();
        let mut is_cut = false;
        for facts in cases {
            let mut expanded: Vec<Vec<Poly>> = vec![Vec::new()];
            for fact in facts.into_iter().filter(|fact| fact.rows().all(|row| self.is_defined(row))) {
                if expanded.len() * fact.cases().len() > most {
                    is_cut = true;
                } else {
                    let extend =
                        |rows: &Vec<Poly>| fact.cases().map(|case| [&rows[..], case].concat()).collect::<Vec<_>>();
                    expanded = expanded.iter().flat_map(extend).collect();
                }
            }
            alternatives.extend(expanded);
        }
        alternatives.retain(|rows| !rows.iter().any(|row| self.interval(row).is_negative()));
        if alternatives.iter().all(|rows| !rows.is_empty()) {
            self.context.omissions.large_condition |= is_cut || alternatives.len() > most;
            if alternatives.len() <= most {
                self.learn_fact(Fact::one_of(Origin::Guard, alternatives));
            }
        }
    }

    pub(crate) fn learn_comparison(&mut self, predicate: Predicate, lhs: ValueId, rhs: ValueId, same_sign: bool) {
        use Predicate::*;
        let function = self.code.function;
        if function[lhs].op == Op::Null || function[rhs].op == Op::Null {
            return;
        }
        let variable = if self.code.literal(lhs).is_some() { rhs } else { lhs };
        let fitting = self.values().promised_or_fitting_sign(variable);
        let (low, high) = if matches!(predicate, Ugt | Uge | Sgt | Sge) { (rhs, lhs) } else { (lhs, rhs) };
        let mut sign = if same_sign || matches!(predicate, Eq | Ne) { fitting } else { Sign::of(predicate) };
        let upper = self.value(high, sign);
        let half = Sign::Signed.limit(End::Max, self.code.width_of(lhs).unwrap_or(1));
        let small = Interval::new(0.into(), half);
        let is_small = |lifter: &Self, poly: &Poly| lifter.interval(poly).is_within(&small);
        // Below a bound that fits the signed range, the unsigned order is a signed range check.
        let is_range_check = matches!(predicate, Ult | Ule | Ugt | Uge) && is_small(self, &upper);
        if is_range_check {
            sign = self.values().promised_or_fitting_sign(low);
        }
        let lower = self.value(low, sign);
        if is_range_check {
            self.learn(Origin::Guard, lower.clone());
        } else if same_sign && is_small(self, &lower) {
            self.learn_within(Origin::Guard, &upper, &small);
        }
        let gap = upper - lower;
        match predicate {
            Ult | Slt | Ugt | Sgt => self.learn(Origin::Guard, gap - 1),
            Ule | Sle | Uge | Sge => self.learn(Origin::Guard, gap),
            Eq => self.learn_within(Origin::Guard, &gap, &Interval::point(0.into())),
            Ne => self.learn_nonzero(gap),
        }
    }

    pub(crate) fn learn_nonzero(&mut self, poly: Poly) {
        let Interval { low, high } = self.interval(&poly);
        let low = low.map_or(-1, |low| low.signum());
        let high = high.map_or(1, |high| high.signum());
        if low <= 0 && high >= 0 && self.is_defined(&poly) {
            let mut sides = Vec::new();
            if high > 0 {
                sides.push(vec![poly.clone() - 1]);
            }
            if low < 0 {
                sides.push(vec![-poly - 1]);
            }
            self.learn_fact(Fact::one_of(Origin::Guard, sides));
        }
    }

    fn learn_no_overflow(&mut self, aggregate: ValueId) {
        let Some(CheckedOperation { sign, op, lhs, rhs }) = self.code.checked_operation(aggregate) else { return };
        let Some(width) = self.code.width_of(lhs) else { return };
        let (a, b) = (self.value(lhs, sign), self.value(rhs, sign));
        let result = match op {
            Ring::Add => a + b,
            Ring::Sub => a - b,
            Ring::Mul => a * b,
        };
        self.learn_within(Origin::Guard, &result, &Interval::of_type(sign, width));
    }
}
