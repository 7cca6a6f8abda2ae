//! Comparisons of order, in one form for integers and floating-point values.

use depan_ir::{FloatOp, Function, Op, Predicate, ValueId};

use crate::report::ReductionOperator;

/// How a comparison reads its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operands {
    Signed,
    Unsigned,
    Float,
}

/// `lhs < rhs`, `lhs <= rhs`, `lhs > rhs` or `lhs >= rhs`.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub lhs: ValueId,
    pub rhs: ValueId,
    pub operands: Operands,
    pub is_less: bool,
    pub holds_if_equal: bool,
    /// Whether it holds if an operand is a NaN. This means nothing for integers.
    pub holds_on_nan: bool,
}

impl Comparison {
    /// The comparison that `condition` makes, if it is one of order.
    pub fn of(function: &Function<'_>, condition: ValueId) -> Option<Self> {
        use Predicate::*;
        match function[condition].op {
            Op::ICmp { predicate: Eq | Ne, .. } => None,
            Op::ICmp { predicate, lhs, rhs, .. } => Some(Self {
                lhs,
                rhs,
                operands: if matches!(predicate, Slt | Sle | Sgt | Sge) {
                    Operands::Signed
                } else {
                    Operands::Unsigned
                },
                is_less: matches!(predicate, Slt | Sle | Ult | Ule),
                holds_if_equal: matches!(predicate, Sle | Sge | Ule | Uge),
                holds_on_nan: false,
            }),
            Op::Float { op: FloatOp::Cmp, lhs, rhs, .. } => {
                // Only the text of an `fcmp` has its predicate.
                let orders = ["olt", "ole", "ult", "ule", "ogt", "oge", "ugt", "uge"];
                let predicate = function[condition].text.split_whitespace().find(|word| orders.contains(word))?;
                Some(Self {
                    lhs,
                    rhs,
                    operands: Operands::Float,
                    is_less: predicate.contains('l'),
                    holds_if_equal: predicate.ends_with('e'),
                    holds_on_nan: predicate.starts_with('u'),
                })
            }
            _ => None,
        }
    }

    /// The same condition with its operands exchanged: `b > a` for `a < b`.
    pub fn swapped(self) -> Self {
        Self { lhs: self.rhs, rhs: self.lhs, is_less: !self.is_less, ..self }
    }

    /// The comparison that holds exactly when this one does not: `a >= b` for `a < b`.
    pub fn negated(self) -> Self {
        Self { is_less: !self.is_less, holds_if_equal: !self.holds_if_equal, holds_on_nan: !self.holds_on_nan, ..self }
    }

    /// The operator that takes `lhs` if the comparison holds, and else `rhs`.
    pub fn extreme(self) -> ReductionOperator {
        let (minimum, maximum) = match self.operands {
            Operands::Signed => (ReductionOperator::SMin, ReductionOperator::SMax),
            Operands::Unsigned => (ReductionOperator::UMin, ReductionOperator::UMax),
            Operands::Float => (ReductionOperator::FMin, ReductionOperator::FMax),
        };
        if self.is_less { minimum } else { maximum }
    }
}
