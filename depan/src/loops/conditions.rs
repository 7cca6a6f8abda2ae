//! Branch conditions, taken apart into comparisons.

use depan_ir::{BinaryOp, Function, Op, Predicate, ValueId};
use depan_scev::{End, Poly, Sign};

/// How deep into `and` and `or` a condition is taken apart. What lies deeper stays one test, so no answer is lost.
const MAX_LOGIC_DEPTH: u32 = 3;

/// A condition, with the truth value that it needs for the test to pass.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub condition: ValueId,
    pub truth: bool,
}

impl Test {
    /// Tests that together make this one pass.
    pub fn conjuncts(self, function: &Function<'_>) -> Vec<Test> {
        let mut tests = vec![self];
        for _ in 0..MAX_LOGIC_DEPTH {
            tests = tests.into_iter().flat_map(|test| test.parts(function)).collect();
        }
        tests
    }

    /// Both operands of an `and` that is true or of an `or` that is false, also where a `select` spells it. Else the test itself.
    fn parts(self, function: &Function<'_>) -> Vec<Test> {
        let truth = self.truth;
        let test = |condition, truth| Test { condition, truth };
        let always_fails = |value: ValueId| {
            let constant = function[value].op.as_int().and_then(|bit| bit.to_i64());
            constant.is_some_and(|bit| (bit != 0) != truth)
        };
        let needs_both = if truth { BinaryOp::And } else { BinaryOp::Or };
        match function[self.condition].op {
            Op::Binary { op, lhs, rhs, .. } if op == needs_both => vec![test(lhs, truth), test(rhs, truth)],
            Op::Select { condition, if_true, if_false, .. } if always_fails(if_false) => {
                vec![test(condition, true), test(if_true, truth)]
            }
            Op::Select { condition, if_true, if_false, .. } if always_fails(if_true) => {
                vec![test(condition, false), test(if_false, truth)]
            }
            _ => vec![self],
        }
    }

    /// The comparison that holds when the test passes, if its condition is one.
    pub fn comparison(self, function: &Function<'_>) -> Option<Comparison> {
        let Op::ICmp { predicate, lhs, rhs, .. } = function[self.condition].op else { return None };
        Some(Comparison { predicate: if self.truth { predicate } else { predicate.negated() }, lhs, rhs })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    pub predicate: Predicate,
    pub lhs: ValueId,
    pub rhs: ValueId,
}

impl Comparison {
    /// An equivalent comparison with the operands the other way round.
    pub fn swapped(self) -> Comparison {
        Comparison { predicate: self.predicate.swapped(), lhs: self.rhs, rhs: self.lhs }
    }
}

/// A predicate that orders its operands.
#[derive(Clone, Copy)]
pub(crate) struct Inequality {
    pub sign: Sign,
    /// The end towards which the right operand lies.
    pub end: End,
    /// Whether the operands may also be equal.
    pub is_inclusive: bool,
}

impl Inequality {
    /// `None` for `eq` and `ne`.
    pub fn of(predicate: Predicate) -> Option<Inequality> {
        use Predicate::*;
        if matches!(predicate, Eq | Ne) {
            return None;
        }
        Some(Inequality {
            sign: if matches!(predicate, Slt | Sle | Sgt | Sge) { Sign::Signed } else { Sign::Unsigned },
            end: if matches!(predicate, Slt | Sle | Ult | Ule) { End::Max } else { End::Min },
            is_inclusive: matches!(predicate, Sle | Sge | Ule | Uge),
        })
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
