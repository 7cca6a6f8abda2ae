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

use depan_ir::{Op, ValueId};
use itertools::Itertools;

use super::branches::{Choices, Selection};
use super::comparisons::{Comparison, Operands};
use crate::access::header_phis;
use crate::report::ReductionOperator;

/// A header phi that takes a new value when a term beats another phi, the *extreme*.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub phi: ValueId,
    /// Whether a tie is enough, so that the last of several equal terms wins.
    pub keeps_last: bool,
    /// The value that the phi takes when the extreme is beaten.
    pub noted: ValueId,
    /// The select or phi that is the next value of the phi.
    pub(super) next: ValueId,
    /// The comparison of `term` with the extreme.
    condition: ValueId,
    term: ValueId,
    /// The minimum or maximum that `term` becomes when it wins that comparison.
    operator: ReductionOperator,
}

/// The phis that look like positions of `extreme`. Whether they are depends on [what that phi does](Position::belongs_to).
pub(super) fn candidates(choices: &Choices<'_>, extreme: ValueId) -> Vec<Position> {
    let body = choices.body;
    let other_phis = header_phis(body.function, body.flow, body.within).filter(|&phi| phi != extreme);
    other_phis.filter_map(|phi| Position::of(choices, phi, extreme)).collect()
}

impl Position {
    fn of(choices: &Choices<'_>, phi: ValueId, extreme: ValueId) -> Option<Self> {
        let body = choices.body;
        let [next] = body.next_values(phi)[..] else { return None };
        let Selection { condition, if_true, if_false } = choices.selection(next)?;
        let comparison = Comparison::of(body.function, condition)?;
        // Turn the comparison so that it holds when the value is noted, and has the term on its left.
        let (noted, comparison) = match (if_true == phi, if_false == phi) {
            (false, true) => (if_true, comparison),
            (true, false) => (if_false, comparison.negated()),
            _ => return None,
        };
        let wins = match (comparison.lhs == extreme, comparison.rhs == extreme) {
            (false, true) => comparison,
            (true, false) => comparison.swapped(),
            _ => return None,
        };
        if wins.operands == Operands::Float && wins.holds_on_nan {
            return None;
        }
        let keeps_last = wins.holds_if_equal;
        Some(Self { phi, keeps_last, noted, next, condition, term: wins.lhs, operator: wins.extreme() })
    }

    /// Whether `extreme`, a reduction by `operator`, takes the term of this comparison and no other, in the same iterations.
    pub(super) fn belongs_to(&self, choices: &Choices<'_>, extreme: ValueId, operator: ReductionOperator) -> bool {
        let function = choices.body.function;
        let [next_extreme] = choices.body.next_values(extreme)[..] else { return false };
        if operator != self.operator || function[next_extreme].block != function[self.next].block {
            return false;
        }
        // A floating-point intrinsic may treat a NaN otherwise than the comparison does.
        let is_float = matches!(operator, ReductionOperator::FMin | ReductionOperator::FMax);
        let operands = match (choices.selection(next_extreme), &function[next_extreme].op) {
            (Some(selection), _) if selection.condition == self.condition => [selection.if_true, selection.if_false],
            (None, Op::Call(call)) if !is_float && call.args.len() == 2 => [call.args[0], call.args[1]],
            _ => return false,
        };
        let term = operands.into_iter().filter(|&operand| operand != extreme).exactly_one();
        term.is_ok_and(|term| choices.are_same_term(term, self.term))
    }
}
