//! Branch conditions, taken apart into comparisons.

use depan_ir::{BinaryOp, Function, Op, Predicate, ValueId};
use depan_scev::{End, Poly, Sign};

/// How deep into `and` and `or` a condition is followed.
const MAX_LOGIC_DEPTH: u32 = 3;

/// Tests, each with a value, that together give `condition` the value `truth`.
pub(super) fn conjuncts(function: &Function<'_>, condition: ValueId, truth: bool) -> Vec<(ValueId, bool)> {
    let is = |value: ValueId, truth: bool| {
        function[value].op.as_int().and_then(|bit| bit.to_i64()).is_some_and(|bit| (bit != 0) == truth)
    };
    let parts = |(condition, truth): (ValueId, bool)| match function[condition].op {
        Op::Binary { op, lhs, rhs, .. } if op == if truth { BinaryOp::And } else { BinaryOp::Or } => {
            vec![(lhs, truth), (rhs, truth)]
        }
        Op::Select { condition, if_true, if_false, .. } if is(if_false, !truth) => {
            vec![(condition, true), (if_true, truth)]
        }
        Op::Select { condition, if_true, if_false, .. } if is(if_true, !truth) => {
            vec![(condition, false), (if_false, truth)]
        }
        _ => vec![(condition, truth)],
    };
    (0..MAX_LOGIC_DEPTH).fold(vec![(condition, truth)], |tests, _| tests.into_iter().flat_map(parts).collect())
}

/// A predicate that orders its operands.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub sign: Sign,
    /// The end towards which the right operand lies.
    pub end: End,
    /// Whether the operands may also be equal.
    pub is_inclusive: bool,
}

impl Order {
    pub fn of(predicate: Predicate) -> Option<Order> {
        use Predicate::*;
        let sign = if matches!(predicate, Slt | Sle | Sgt | Sge) { Sign::Signed } else { Sign::Unsigned };
        let end = if matches!(predicate, Slt | Sle | Ult | Ule) { End::Max } else { End::Min };
        let is_inclusive = matches!(predicate, Sle | Sge | Ule | Uge);
        (!matches!(predicate, Eq | Ne)).then_some(Order { sign, end, is_inclusive })
    }

    /// A difference, with the sign that makes a move towards `end` positive.
    pub fn towards(self, difference: Poly) -> Poly {
        if self.end == End::Max { difference } else { -difference }
    }

    /// What is not negative just when the predicate holds.
    pub fn margin(self, lhs: Poly, rhs: Poly) -> Poly {
        self.towards(rhs - lhs) - i64::from(!self.is_inclusive)
    }
}
