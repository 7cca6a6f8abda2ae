//! Values that are noted whenever a minimum or maximum is beaten, such as its index.
//!
//! # Why each lane may keep its own
//!
//! ```c
//! if (v[i] > top) { top = v[i]; where = i; }
//! ```
//!
//! `where` ends as what the first iteration with the greatest term noted, or the last of them if a tie is enough. The lane
//! that runs that iteration notes it too, and nothing later in that lane beats it. A NaN never wins such a comparison.

use depan_ir::{FloatOp, Op, Predicate, ValueId};
use itertools::Itertools;

use super::branches::Choices;
use super::reduction::float_order;
use crate::access::header_phis;
use crate::report::ReductionOperator;
use crate::report::ReductionOperator::*;

/// A header phi that takes a new value when a comparison with another phi, the extreme, says so.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub phi: ValueId,
    pub keeps_last: bool,
    /// The select or phi that is its next value.
    pub(super) next: ValueId,
    pub noted: ValueId,
    /// What the extreme has to be for that, and to be taken of.
    operator: ReductionOperator,
    term: ValueId,
    condition: ValueId,
}

/// The phis that may be positions of `extreme`.
pub(super) fn candidates(choices: &Choices<'_>, extreme: ValueId) -> Vec<Position> {
    let body = choices.body;
    let position = |phi: ValueId| {
        let [next] = body.next_values(phi)[..] else { return None };
        let (condition, arms) = choices.condition_and_arms(next)?;
        let side = arms.iter().positions(|&arm| arm != phi).exactly_one().ok()?;
        let [lhs, rhs] = body.function[condition].op.operands()[..] else { return None };
        let term = [lhs, rhs].into_iter().filter(|&operand| operand != extreme).exactly_one().ok()?;
        let (is_negated, is_swapped) = (side == 1, term == rhs);
        let (operators, is_less, keeps_last) = match body.function[condition].op {
            Op::ICmp { predicate, .. } => {
                use Predicate::*;
                let operators = if matches!(predicate, Slt | Sle | Sgt | Sge) { [SMax, SMin] } else { [UMax, UMin] };
                (!matches!(predicate, Eq | Ne)).then_some(())?;
                (operators, matches!(predicate, Slt | Sle | Ult | Ule), matches!(predicate, Sle | Sge | Ule | Uge))
            }
            Op::Float { op: FloatOp::Cmp, .. } => {
                let predicate =
                    float_order(&body.function[condition]).filter(|own| own.starts_with('u') == is_negated)?;
                ([FMax, FMin], predicate.contains('l'), predicate.ends_with('e'))
            }
            _ => return None,
        };
        let (operator, keeps_last) =
            (operators[usize::from(is_less ^ is_negated ^ is_swapped)], keeps_last ^ is_negated);
        Some(Position { phi, keeps_last, next, noted: arms[side], operator, term, condition })
    };
    header_phis(body.function, body.flow, body.within).filter(|&phi| phi != extreme).filter_map(position).collect()
}

impl Position {
    /// Whether `extreme`, a reduction by `operator`, takes the term of this comparison and no other.
    pub(super) fn belongs_to(&self, choices: &Choices<'_>, extreme: ValueId, operator: ReductionOperator) -> bool {
        let function = choices.body.function;
        let [next] = choices.body.next_values(extreme)[..] else { return false };
        let is_float = matches!(operator, FMin | FMax);
        let operands = match (choices.condition_and_arms(next), &function[next].op) {
            (Some((condition, arms)), _) if condition == self.condition => arms.to_vec(),
            (None, Op::Call(call)) if !is_float => call.args.to_vec(),
            _ => return false,
        };
        let mut terms = operands.iter().filter(|&&operand| operand != extreme);
        operator == self.operator
            && function[next].block == function[self.next].block
            && operands.len() == 2
            && terms.next().is_some_and(|&term| choices.are_equal(term, self.term))
            && terms.next().is_none()
    }
}
