//! The value of a condition.

use depan_ir::ValueId;
use depan_solver::Int;

use crate::{Operator, Term};

impl Term {
    /// Its value, with 1 for true and 0 for false. `value_of` gives each SSA value, read as a signed number or not.
    /// `None` if that gives none, a divisor is zero, or it has an [outsider](crate::Outsider).
    pub fn evaluate(&self, value_of: &dyn Fn(ValueId, bool) -> Option<Int>) -> Option<Int> {
        let (operator, operands) = match self {
            Term::Constant(constant) => return Some(constant.clone()),
            Term::Value { value, signed } => return value_of(*value, *signed),
            Term::Apply(Operator::Outsider, _) => return None,
            Term::Apply(operator, operands) => (operator, operands),
        };
        let truth = |holds: bool| Int::from(i64::from(holds));
        let mut values = operands.iter().map(|operand| operand.evaluate(value_of));
        let first = values.next()??;
        values.try_fold(first, |a, b| {
            let b = b?;
            Some(match operator {
                Operator::And => truth(!a.is_zero() && !b.is_zero()),
                Operator::Or => truth(!a.is_zero() || !b.is_zero()),
                Operator::Eq => truth(a == b),
                Operator::Ne => truth(a != b),
                Operator::Lt => truth(a < b),
                Operator::Le => truth(a <= b),
                Operator::Add => a + b,
                Operator::Mul => a * b,
                Operator::FloorDiv => (!b.is_zero()).then(|| a.div_floor(&b))?,
                Operator::Min => a.min(b),
                Operator::Max => a.max(b),
                Operator::Outsider => return None,
            })
        })
    }
}
