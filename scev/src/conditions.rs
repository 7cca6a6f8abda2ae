//! Branch conditions as logic over comparisons, and the facts that follow from their being true or false.

use depan_ir::{BinaryOp, Flags, Op, Predicate, Type, ValueId};

use crate::integer::{Fact, Interval, Lifter, Poly};
use crate::{End, Origin, Scev, Sign};

/// Whatever the limits, a condition is followed no deeper than this, as operands may be shared.
const MAX_DEPTH: usize = 16;

/// How many conditions are listed as following from one.
const MAX_CONJUNCTS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Logic {
    Not(ValueId),
    Compare {
        predicate: Predicate,
        lhs: ValueId,
        rhs: ValueId,
        same_sign: bool,
    },
    /// Is `decisive` if either operand is: false for `and`, true for `or`. An operand may be negated. If
    /// `in_sequence`, the second may be poison when the first decides.
    Junction {
        decisive: bool,
        operands: [(ValueId, bool); 2],
        in_sequence: bool,
    },
    /// The overflow bit of this `with.overflow` call.
    Overflow(ValueId),
    Other,
}

impl Scev<'_> {
    pub(crate) fn logic(&self, condition: ValueId) -> Logic {
        let truth = |value| self.literal(value).map(|bit| !bit.is_zero());
        let comparable = |value: ValueId| match self.function[value].ty {
            Type::Ptr(space) => self.layout.pointer_width(space) == self.layout.index_width(space),
            ty => matches!(ty, Type::Int(_)),
        };
        match self.function[condition].op {
            Op::ICmp { predicate, flags, lhs, rhs, .. } if comparable(lhs) => {
                Logic::Compare { predicate, lhs, rhs, same_sign: flags.contains(Flags::SAME_SIGN) }
            }
            Op::Binary { op: BinaryOp::Xor, lhs, rhs, .. } if truth(rhs) == Some(true) => Logic::Not(lhs),
            Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs, .. } => Logic::Junction {
                decisive: op == BinaryOp::Or,
                operands: [(lhs, false), (rhs, false)],
                in_sequence: false,
            },
            Op::Select { condition, if_true, if_false, .. } => match (truth(if_true), truth(if_false)) {
                (Some(decisive), _) => Logic::Junction {
                    decisive,
                    operands: [(condition, !decisive), (if_false, false)],
                    in_sequence: true,
                },
                (_, Some(decisive)) => {
                    Logic::Junction { decisive, operands: [(condition, decisive), (if_true, false)], in_sequence: true }
                }
                _ => Logic::Other,
            },
            Op::ExtractValue { aggregate, index: 1, .. } if self.checked_operation(aggregate).is_some() => {
                Logic::Overflow(aggregate)
            }
            _ => Logic::Other,
        }
    }

    /// The conditions whose values follow from that of `condition`, itself first.
    pub(crate) fn conjuncts(&self, condition: ValueId, truth: bool) -> Vec<(ValueId, bool)> {
        let mut found = vec![(condition, truth)];
        let mut next = 0;
        while let Some(&(condition, truth)) = found.get(next).filter(|_| next < MAX_CONJUNCTS) {
            match self.logic(condition) {
                Logic::Not(inner) => found.push((inner, !truth)),
                Logic::Junction { decisive, operands, .. } if decisive != truth => {
                    found.extend(operands.map(|(operand, negated)| (operand, truth != negated)));
                }
                _ => {}
            }
            next += 1;
        }
        found
    }
}

impl Lifter<'_, '_> {
    /// Records what follows from a condition that is not poison having this value.
    pub(crate) fn learn_condition(&mut self, condition: ValueId, truth: bool) {
        self.learn_within_depth(condition, truth, self.scev.limits.condition_size.min(MAX_DEPTH));
    }

    fn learn_within_depth(&mut self, condition: ValueId, truth: bool, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return self.context.omissions.large_condition = true };
        match self.scev.logic(condition) {
            Logic::Not(inner) => self.learn_within_depth(inner, !truth, depth),
            Logic::Compare { predicate, lhs, rhs, same_sign } => {
                self.learn_comparison(if truth { predicate } else { predicate.negated() }, lhs, rhs, same_sign);
            }
            Logic::Junction { decisive, operands, .. } if decisive != truth => {
                operands
                    .iter()
                    .for_each(|&(operand, negated)| self.learn_within_depth(operand, truth != negated, depth));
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
    pub(crate) fn supposing(&mut self, learn: impl FnOnce(&mut Lifter<'_, '_>)) -> Vec<Fact> {
        self.scev.layers.seal(&self.scev.symbols, &mut self.context);
        let mut case = Lifter::new(self.scev, self.context.clone());
        learn(&mut case);
        let context = case.context;
        self.context.omissions |= context.omissions;
        self.scev.layers.facts_since(&context, &self.context)
    }

    /// Records that all the facts of at least one case hold.
    pub(crate) fn learn_one_of(&mut self, cases: impl IntoIterator<Item = Vec<Fact>>) {
        let (mut alternatives, most, mut is_cut) = (Vec::new(), self.scev.limits.condition_size + 2, false);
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
        let function = self.scev.function;
        if function[lhs].op == Op::Null || function[rhs].op == Op::Null {
            return;
        }
        let variable = if self.scev.literal(lhs).is_some() { rhs } else { lhs };
        let fitting = self.scev.promised_or_fitting_sign(variable);
        let (low, high) = if matches!(predicate, Ugt | Uge | Sgt | Sge) { (rhs, lhs) } else { (lhs, rhs) };
        let mut sign = if same_sign || matches!(predicate, Eq | Ne) { fitting } else { Sign::of(predicate) };
        let upper = self.value(high, sign);
        let half = Sign::Signed.limit(End::Max, self.scev.width_of(lhs).unwrap_or(1));
        let small = Interval::new(0.into(), half);
        let is_small = |lifter: &Self, poly: &Poly| lifter.interval(poly).is_within(&small);
        // Below a bound that fits the signed range, the unsigned order is a signed range check.
        let is_range_check = matches!(predicate, Ult | Ule | Ugt | Uge) && is_small(self, &upper);
        if is_range_check {
            sign = self.scev.promised_or_fitting_sign(low);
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
        let (low, high) = (low.map_or(-1, |low| low.signum()), high.map_or(1, |high| high.signum()));
        if low <= 0 && high >= 0 && self.is_defined(&poly) {
            let sides = [(high > 0).then(|| poly.clone() - 1), (low < 0).then(|| -poly - 1)];
            self.learn_fact(Fact::one_of(Origin::Guard, sides.into_iter().flatten().map(|row| vec![row]).collect()));
        }
    }

    fn learn_no_overflow(&mut self, aggregate: ValueId) {
        use crate::values::Ring;
        let Some((sign, op, lhs, rhs)) = self.scev.checked_operation(aggregate) else { return };
        let Some(width) = self.scev.width_of(lhs) else { return };
        let (a, b) = (self.value(lhs, sign), self.value(rhs, sign));
        let result = match op {
            Ring::Add => a + b,
            Ring::Sub => a - b,
            Ring::Mul => a * b,
        };
        self.learn_within(Origin::Guard, &result, &Interval::of_type(sign, width));
    }
}
