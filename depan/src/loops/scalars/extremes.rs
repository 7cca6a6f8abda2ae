//! Recognizes a minimum or maximum that is written as a comparison and a choice between the two values compared.
//!
//! ```c
//! top = v[i] > top ? v[i] : top;
//! ```

use depan_ir::{CastOp, Op, ValueId};

use super::branches::Selection;
use super::chain::Chain;
use super::comparisons::{Comparison, Operands};
use super::operators::{OnNan, Operator};

/// The operator of `member`, if its `selection` is between a partial value and a term, by a comparison of those two.
pub(super) fn extreme(chain: &Chain<'_>, member: ValueId, selection: Selection) -> Option<Operator> {
    let Selection { condition, if_true, if_false } = selection;
    chain.only_member(&[if_true, if_false])?;
    let mut comparison = Comparison::of(chain.body.function, condition)?;
    if chain.is_for_plan() {
        comparison = before_widening(chain, comparison, if_true);
    }
    // From here on, the comparison has `if_true` on its left.
    let chooses_lhs =
        |comparison: &Comparison| chain.are_same(comparison.lhs, if_true) && chain.are_same(comparison.rhs, if_false);
    let comparison = [comparison.swapped(), comparison].into_iter().find(chooses_lhs)?;

    if comparison.operands != Operands::Float {
        return Some(Operator::exact(comparison.extreme()));
    }
    let chosen_on_nan = if comparison.holds_on_nan { if_true } else { if_false };
    let on_nan = if chain.has(chosen_on_nan) { OnNan::KeepsPartial } else { OnNan::TakesTerm };
    Some(Operator::float_extreme(comparison.extreme(), chain.flags(member), on_nan))
}

/// The same comparison of the integers that its operands extend, if those have the type of the value `chosen`.
///
/// Unoptimized code widens small integers to compare them.
fn before_widening(chain: &Chain<'_>, comparison: Comparison, chosen: ValueId) -> Comparison {
    let function = chain.body.function;
    let (&Op::Cast { op: extension, value: lhs, .. }, &Op::Cast { op: rhs_extension, value: rhs, .. }) =
        (&function[comparison.lhs].op, &function[comparison.rhs].op)
    else {
        return comparison;
    };
    let are_widened_alike = matches!(extension, CastOp::ZExt | CastOp::SExt) && extension == rhs_extension;
    if !are_widened_alike || function[lhs].ty != function[chosen].ty {
        return comparison;
    }
    // Extending the sign keeps both orders. Extending with zeros makes the signed order the unsigned one.
    let operands = if extension == CastOp::ZExt { Operands::Unsigned } else { comparison.operands };
    Comparison { lhs, rhs, operands, ..comparison }
}
