//! One test for all the pairs between two classes of sites, which no test can tell apart.
//!
//! Only which of two accesses comes first in an iteration differs within a class, and that is part of each [`Question`].

use super::pair::{Found, Pair};
use crate::access::SiteId;

/// All that the test of a pair depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Question {
    pub classes: [SiteId; 2],
    levels: u8,
    binds: bool,
    can_precede: [bool; 2],
}

impl Question {
    /// The question that covers a pair of sites of these classes. The lesser class is first.
    pub fn of(pair: &Pair<'_>, mut classes: [SiteId; 2]) -> Self {
        let mut can_precede = if classes[0] == classes[1] { [true; 2] } else { pair.can_precede };
        if classes[0] > classes[1] {
            classes.reverse();
            can_precede.reverse();
        }
        Self { classes, levels: pair.alias.levels, binds: pair.alias.binds, can_precede }
    }

    /// The pair to test, given that of the first sites of its classes.
    pub fn asked<'p>(&self, firsts: Pair<'p>) -> Pair<'p> {
        Pair { can_precede: self.can_precede, ..firsts }
    }

    /// What its answer says of the pair that it was made for.
    pub fn apply(&self, mut answer: Found, pair: &Pair<'_>, classes: [SiteId; 2]) -> Found {
        if classes != self.classes {
            answer.vectors.reverse();
            answer.reasons.reverse();
        } else if classes[0] == classes[1] {
            if !pair.is_self {
                (answer.vectors[1], answer.reasons[1]) = (answer.vectors[0].clone(), answer.reasons[0]);
            }
            for (vectors, can_precede) in answer.vectors.iter_mut().zip(pair.can_precede) {
                vectors.retain(|vector| can_precede || vector.carrying_level().is_some());
            }
            if let Some(last) = answer.decisions.last().copied()
                && pair.orders(last.level) == [false; 2]
            {
                answer.decisions.pop();
                answer.decide_by_control_flow(pair, last.level);
            }
            answer.reached = if answer.is_empty() { Default::default() } else { answer.reached };
        }
        answer
    }
}
