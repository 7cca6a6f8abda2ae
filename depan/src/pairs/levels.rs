//! The system of one level of a pair, reduced to what it says of the loop distances.

use depan_scev::Scev;
use depan_scev::symbolic::Model;
use depan_solver::{Budget, Int, Linear};

use super::accounts::Work;
use super::decision::Test;
use super::directions::{Question, step_cost};
use super::overlap::Overlap;
use super::pair::Pair;
use crate::limits::{Limit, Limits, Reached};
use crate::report::{Reason, Vector};

/// Writing a term of a system takes about as long as this many steps of the solver.
const STEPS_PER_TERM: u64 = 6;

pub(super) fn steps_to_write(model: &Model<'_>) -> u64 {
    STEPS_PER_TERM * model.system.term_count() as u64 + model.steps_spent()
}

/// What one level has.
pub(super) struct LevelVectors {
    /// For each order.
    pub vectors: [Vec<Vector>; 2],
    pub reached: [Reached; 2],
    /// Why solutions may not be real.
    pub reason: Option<Reason>,
    /// Whether a deeper level can have any vectors.
    pub goes_deeper: bool,
    /// In steps, with those for making the system.
    pub cost: u64,
}

impl LevelVectors {
    /// All instances of a level, which [examples](super::examples) have shown to be no more than those of `model`.
    pub fn widest(model: &Model<'_>, pair: &Pair<'_>, level: usize, reason: Option<Reason>) -> Self {
        let vectors = pair.orders(level).map(|is_wanted| Vec::from_iter(is_wanted.then(|| pair.common.widest(level))));
        Self { vectors, reached: [model.omissions().into(); 2], reason, goes_deeper: true, cost: 0 }
    }

    /// With the vectors of its first order in each of `orders`.
    pub fn mirrored(&self, orders: [bool; 2]) -> Self {
        let vectors = orders.map(|is_wanted| if is_wanted { self.vectors[0].clone() } else { Vec::new() });
        Self { vectors, reached: [self.reached[0]; 2], ..*self }
    }
}

pub(super) struct LevelSystem {
    question: Question,
    reason: Option<Reason>,
    /// The limits that have cost the system something.
    reached: Reached,
    /// Whether an inner level's own system would say no more than this one with the outer distances at zero.
    pub serves_inner_levels: bool,
    pub may_wrap: bool,
    pub test: Test,
    is_reduced: bool,
    /// The steps that making it took, until they are charged.
    unpaid: u64,
}

impl LevelSystem {
    pub fn new(
        mut overlap: Overlap<'_>,
        pair: &Pair<'_>,
        level: usize,
        limits: &Limits,
        work: Work,
        reduces: bool,
    ) -> Self {
        let loops = if level < pair.common.last_level() { &pair.common.loops[level..] } else { &[] };
        // In a nest of twice that depth, the directions would say too little for their cost.
        let most = limits.count(Limit::RefinedLoops);
        let refined = if loops.len() > most.saturating_mul(2) { 1 } else { most + 1 };
        let mut distances: Vec<_> =
            loops.iter().take(refined).map(|&id| overlap.skewed_distance(id, pair.skews)).collect();
        let omitted = Reached::from(overlap.model.omissions());
        let reached = omitted | Reached::when(loops.len() > distances.len(), Limit::RefinedLoops);
        let (reason, is_exact) = (overlap.reason, overlap.reason.is_none() && omitted.is_empty());
        let serves_inner_levels =
            is_exact && reached.is_empty() && pair.common.irreducible_at.is_none() && !overlap.model.has_varying_data();
        let test = overlap.test();
        let written = steps_to_write(&overlap.model);
        let (mut system, per_question) = (overlap.model.system, work.per_question(limits, is_exact));
        let (mut free, mut budget) = (smallvec::smallvec![false; distances.len()], Budget::new(per_question));
        let image = if reduces && !distances.is_empty() { system.image(&distances, &mut budget) } else { None };
        let is_reduced = image.is_some();
        if let Some(image) = image {
            let is_wide = |(low, high): (Option<Int>, Option<Int>)| {
                low.is_none_or(|low| low <= -2) && high.is_none_or(|high| high >= 2)
            };
            for at in 0..distances.len() {
                distances[at] = Linear::variable(at);
                free[at] = image.plain_bounds(at).is_some_and(is_wide);
            }
            system = image;
        }
        let widest = pair.common.widest(level);
        let (orders, is_self) = ([false; 2], pair.is_self);
        let question = Question { system, distances, free, level, widest, orders, is_self, is_exact, per_question };
        let unpaid = (written + budget.spent()) * step_cost(is_exact);
        Self { question, reason, reached, serves_inner_levels, may_wrap: overlap.may_wrap, test, is_reduced, unpaid }
    }

    /// The vectors of a level, which is this system's or an inner one, within `steps`, which `limit` sets.
    pub fn refine(&mut self, scev: &Scev<'_>, pair: &Pair<'_>, level: usize, steps: u64, limit: Limit) -> LevelVectors {
        let question = &mut self.question;
        if level > question.level {
            for outer in question.distances.drain(..level - question.level) {
                question.system.require_zero(outer);
            }
            question.free.drain(..level - question.level);
            question.level = level;
            question.widest = pair.common.widest(level);
        }
        question.orders = pair.orders(level);
        let answer = if self.is_reduced { question.recalled_answer(steps) } else { question.answer(steps).into() };
        scev.count_solver_calls(answer.solver_calls);
        LevelVectors {
            vectors: answer.vectors.clone(),
            reached: answer.gave_up.map(|gave_up| self.reached | Reached::when(gave_up, limit)),
            reason: self.reason,
            goes_deeper: answer.goes_deeper,
            cost: answer.spent + std::mem::take(&mut self.unpaid),
        }
    }
}
