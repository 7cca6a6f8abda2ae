//! The system of one level of a pair, reduced to what it says of the loop distances.

use depan_scev::Scev;
use depan_solver::{Budget, Int, Linear};

use super::directions::{Question, STEPS_PER_QUESTION};
use super::{Found, Overlap, Pair};
use crate::Reason;

/// How many loops inside the carrying one get directions of their own; none, if there are twice as many.
const MAX_REFINED_LOOPS: usize = 5;

pub(super) struct LevelSystem {
    question: Question,
    /// Why solutions may not be real.
    reason: Option<Reason>,
    /// Whether an inner level's own system would say no more than this one with the outer distances at zero.
    pub serves_inner_levels: bool,
    is_reduced: bool,
}

impl LevelSystem {
    pub fn new(scev: &Scev<'_>, pair: &Pair<'_>, level: usize, found: &mut Found) -> Self {
        let mut overlap = Overlap::new(scev, pair, level);
        let loops = if level < pair.common.last_level() { &pair.common.loops[level..] } else { &[] };
        let refined = if loops.len() > 2 * MAX_REFINED_LOOPS { 1 } else { MAX_REFINED_LOOPS + 1 };
        let mut distances: Vec<_> = loops.iter().take(refined).map(|&id| overlap.distance(id, id)).collect();
        let gave_up = loops.len() > distances.len();
        let reason = overlap.reason.or((!overlap.model.is_complete()).then_some(Reason::Budget));
        let serves_inner_levels =
            reason.is_none() && !gave_up && pair.common.irreducible_at.is_none() && !overlap.model.has_varying_data();
        found.may_lap |= overlap.may_lap;
        let mut system = overlap.model.system;
        let mut free = smallvec::smallvec![false; distances.len()];
        let wants_image = pair.use_shortcuts && !distances.is_empty();
        let image = wants_image.then(|| system.image(&distances, &mut Budget::new(STEPS_PER_QUESTION))).flatten();
        let is_reduced = image.is_some();
        if let Some(image) = image {
            let is_wide = |(low, high): (Option<Int>, Option<Int>)| {
                low.is_none_or(|low| low <= -2) && high.is_none_or(|high| high >= 2)
            };
            for at in 0..distances.len() {
                (distances[at], free[at]) = (Linear::variable(at), image.plain_bounds(at).is_some_and(is_wide));
            }
            system = image;
        }
        let question = Question {
            system,
            distances,
            free,
            level,
            widest: pair.common.widest(level),
            orders: [false; 2],
            is_self: pair.is_self,
            is_exact: reason.is_none(),
            gave_up,
            steps: 0,
        };
        Self { question, reason, serves_inner_levels, is_reduced }
    }

    /// Adds the vectors of a level, which is this system's or an inner one, within `steps`. Returns the steps that are
    /// left, or `None` if no deeper level can have any vectors.
    pub fn refine(
        &mut self,
        scev: &Scev<'_>,
        pair: &Pair<'_>,
        level: usize,
        steps: u64,
        found: &mut Found,
    ) -> Option<u64> {
        let question = &mut self.question;
        if level > question.level {
            question.distances.drain(..level - question.level).for_each(|outer| question.system.require_zero(outer));
            question.free.drain(..level - question.level);
            (question.level, question.widest) = (level, pair.common.widest(level));
        }
        question.orders = [0, 1].map(|order| pair.orders(level).any(|possible| possible == order));
        question.steps = steps;
        let answer = if self.is_reduced { question.recalled_answer() } else { question.answer().into() };
        scev.count_solver_calls(answer.solver_calls);
        for order in 0..2 {
            let reason = self.reason.or(answer.gave_up[order].then_some(Reason::Budget));
            found.add(order, answer.vectors[order].iter().cloned(), reason);
        }
        question.gave_up = answer.gave_up[1];
        answer.steps_left
    }
}
