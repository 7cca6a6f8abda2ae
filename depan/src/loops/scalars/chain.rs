//! A phi, and all that depends on it in its loop.

use depan_ir::{Flags, Op, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::body::Body;
use super::branches::{Choice, Choices};

/// A longer chain is not examined, so that a loop with many phis costs no more than this for each.
const MAX_CHAIN: usize = 4096;

/// A phi or a load, and then the instructions of the loop that depend on it.
pub(crate) type Partials = IndexSet<ValueId, FxBuildHasher>;

/// Who asks for a reduction, which decides what steps it may have.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// A verdict allows only what a vectorizer takes as it stands.
    Verdict,
    /// A plan can also describe branches, stores, changes of precision, and the detours of unoptimized code.
    Plan(&'a Choices<'a>),
}

/// The candidates for the partial values of one reduction.
pub(super) struct Chain<'a> {
    pub body: &'a Body<'a>,
    pub purpose: Purpose<'a>,
    /// A header phi, or the load of a total that is kept in memory.
    pub start: ValueId,
    /// The values of the phi on the back edges.
    pub next_values: &'a [ValueId],
    /// `start` comes first.
    pub members: Partials,
}

impl<'a> Chain<'a> {
    /// Follows the users of `start`. `None` if there are too many, or if a next value does not depend on `start`.
    pub fn new(body: &'a Body<'a>, start: ValueId, next_values: &'a [ValueId], purpose: Purpose<'a>) -> Option<Self> {
        let mut chain = Self { body, purpose, start, next_values, members: Partials::from_iter([start]) };
        let mut visited = 0;
        while let Some(&member) = chain.members.get_index(visited) {
            visited += 1;
            let mut users = body.links.users(member);
            if chain.members.len() + users.len() > MAX_CHAIN {
                return None;
            }
            users.retain(|user| !chain.is_next_position(*user));
            chain.members.extend(users);
            // What a branch on a partial value chooses depends on that value too.
            if let Some(choice) = chain.choice_made_by(member) {
                chain.members.insert(choice.result);
                chain.members.extend(choice.store);
            }
        }
        next_values.iter().all(|&next| chain.has(next)).then_some(chain)
    }

    pub fn has(&self, value: ValueId) -> bool {
        self.members.contains(&value)
    }

    /// The position of the member among `operands`, if there is exactly one. Two would count the earlier terms twice.
    pub fn only_member(&self, operands: &[ValueId]) -> Option<usize> {
        operands.iter().positions(|&operand| self.has(operand)).exactly_one().ok()
    }

    pub fn is_for_plan(&self) -> bool {
        self.choices().is_some()
    }

    /// Whether `value` is the next value of a [position](super::positions), which is no part of the chain.
    pub fn is_next_position(&self, value: ValueId) -> bool {
        self.choices().is_some_and(|choices| choices.next_positions.contains(&value))
    }

    /// The choice that `member` makes, if it is such a branch and the purpose allows branches.
    pub fn choice_made_by(&self, member: ValueId) -> Option<Choice> {
        self.choices()?.made_by(member)
    }

    /// The choice that `member` is the result of, if the purpose allows branches.
    pub fn choice_with_result(&self, member: ValueId) -> Option<Choice> {
        self.choices()?.with_result(member)
    }

    /// Whether two values are the same partial value, or the same term.
    pub fn are_same(&self, first: ValueId, second: ValueId) -> bool {
        if first == second {
            return true;
        }
        let are_terms = !self.has(first) && !self.has(second);
        are_terms && self.choices().is_some_and(|choices| choices.are_same_term(first, second))
    }

    /// The flags that hold for a member. The result of a choice has those of its condition.
    pub fn flags(&self, member: ValueId) -> Flags {
        match *self.body.op(member) {
            Op::Select { flags, condition, .. } => match *self.body.op(condition) {
                // A NaN makes a select poison through its comparison too.
                Op::Float { flags: of_comparison, .. } => flags | (of_comparison & Flags::NO_NANS),
                _ => flags,
            },
            Op::Binary { flags, .. } | Op::Float { flags, .. } | Op::Cast { flags, .. } | Op::ICmp { flags, .. } => {
                flags
            }
            Op::Call(ref call) => call.flags,
            _ => self.choice_with_result(member).map_or(Flags::empty(), |choice| self.flags(choice.condition)),
        }
    }

    fn choices(&self) -> Option<&'a Choices<'a>> {
        match self.purpose {
            Purpose::Verdict => None,
            Purpose::Plan(choices) => Some(choices),
        }
    }
}
