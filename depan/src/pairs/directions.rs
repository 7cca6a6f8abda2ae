//! Refines the system of one level into direction vectors and distances, by adding and retracting constraints.

use std::rc::Rc;

use depan_scev::Scev;
use depan_solver::{Budget, Int, Linear, Minimum, Outcome, System};
use smallvec::SmallVec;

use super::products::combination;
use super::{Found, Overlap, Pair};
use crate::{Direction, Reason, Vector};

/// The solver's steps for one question, and for all questions about one pair.
const STEPS_PER_QUESTION: u64 = 400_000;
pub(super) const STEPS_PER_PAIR: u64 = 3_000_000;

/// Steps on a model that is not exact buy less, so they count this many times.
const INEXACT_STEP_COST: u64 = 32;

/// How many loops inside the carrying one get directions of their own; none, if there are twice as many.
const MAX_REFINED_LOOPS: usize = 5;

/// How many earlier solutions are tried before the solver is asked for another.
const MAX_SAMPLES_TRIED: usize = 16;

/// A solution, or `None` if the solver could not tell whether there is one.
type Sample = Option<Rc<[Int]>>;

pub(super) struct Refinement<'r> {
    scev: &'r Scev<'r>,
    pair: &'r Pair<'r>,
    system: System,
    /// Why solutions may not be real.
    reason: Option<Reason>,
    /// Whether an inner level's own system would say no more than this one with the outer distances at zero.
    pub serves_inner_levels: bool,
    level: usize,
    /// For each common loop from the level inwards, the sink's iteration less the source's.
    distances: Vec<Linear>,
    /// Those that are the same in all solutions of the level.
    fixed: SmallVec<[Option<Int>; 4]>,
    /// For each of those loops, whether its distance takes at least -2 to 2, whatever the others are.
    free: SmallVec<[bool; 8]>,
    /// The latest solutions, and the rows added to the system, which one of them must satisfy to serve again.
    samples: Vec<Rc<[Int]>>,
    added: Vec<Linear>,
    /// How many more steps the pair may take.
    pub steps_left: u64,
    gave_up: bool,
}

impl<'r> Refinement<'r> {
    pub fn new(scev: &'r Scev<'r>, pair: &'r Pair<'r>, level: usize, found: &mut Found) -> Self {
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
        if pair.use_shortcuts
            && !distances.is_empty()
            && let Some(image) = system.image(&distances, &mut Budget::new(STEPS_PER_QUESTION))
        {
            let is_wide = |(low, high): (Option<Int>, Option<Int>)| {
                low.is_none_or(|low| low <= -2) && high.is_none_or(|high| high >= 2)
            };
            free = (0..distances.len()).map(|at| image.plain_bounds(at).is_some_and(is_wide)).collect();
            (system, distances) = (image, (0..distances.len()).map(Linear::variable).collect());
        }
        Self {
            scev,
            pair,
            system,
            reason,
            serves_inner_levels,
            level,
            distances,
            fixed: SmallVec::new(),
            free,
            samples: Vec::new(),
            added: Vec::new(),
            steps_left: 0,
            gave_up,
        }
    }

    /// Adds the vectors of a level, which is this system's or an inner one. Returns false if no deeper level can have any.
    pub fn run(&mut self, level: usize, found: &mut Found) -> bool {
        for outer in self.distances.drain(..level - self.level) {
            self.samples.retain(|point| outer.evaluate(point).is_zero());
            self.system.require_zero(outer);
        }
        self.free.drain(..level - self.level);
        self.level = level;
        self.fixed.clear();
        let Some(sample) = self.solve() else { return false };
        let pair = self.pair;
        if self.distances.is_empty() {
            pair.orders(level).for_each(|order| found.add(order, [pair.common.widest(level)], self.reason()));
            return true;
        }
        let carried = self.constant_distance(0, &sample);
        self.fixed.push(carried.clone());
        if carried.as_ref().is_some_and(Int::is_zero) {
            return true;
        }
        for at in 1..self.distances.len() {
            let distance = self.constant_distance(at, &sample);
            self.fixed.push(distance);
        }
        for order in 0..2 {
            if pair.orders(level).any(|possible| possible == order) {
                let mut vectors = Vec::new();
                self.descend(&mut pair.common.widest(level), 0, &sample, &mut vectors);
                found.add(order, vectors, self.reason());
            }
            self.distances.iter_mut().for_each(|distance| *distance = distance.negated());
            self.fixed.iter_mut().flatten().for_each(|distance| *distance = -&*distance);
        }
        carried.is_none()
    }

    fn reason(&self) -> Option<Reason> {
        self.reason.or(self.gave_up.then_some(Reason::Budget))
    }

    fn within_budget<T>(&mut self, question: impl FnOnce(&Self, &mut Budget) -> T) -> T {
        let cost = if self.reason.is_some() { INEXACT_STEP_COST } else { 1 };
        let mut budget = Budget::new(self.steps_left.min(STEPS_PER_QUESTION) / cost);
        let answer = question(self, &mut budget);
        self.steps_left = self.steps_left.saturating_sub(budget.spent().saturating_mul(cost));
        answer
    }

    /// `None` if there is no solution.
    fn solve(&mut self) -> Option<Sample> {
        let mut earlier = self.samples.iter().rev().take(MAX_SAMPLES_TRIED);
        if let Some(point) = earlier.find(|point| self.added.iter().rev().all(|row| !row.evaluate(point).is_negative()))
        {
            return Some(Some(point.clone()));
        }
        match self.within_budget(|refinement, budget| refinement.scev.decide(&refinement.system, budget)) {
            Outcome::Infeasible => None,
            Outcome::Feasible(point) => {
                self.samples.push(point.into());
                Some(self.samples.last().cloned())
            }
            Outcome::OutOfBudget => {
                self.gave_up = true;
                Some(None)
            }
        }
    }

    /// Runs `then` with the rows added, unless they leave no solution.
    fn given<T>(
        &mut self,
        rows: impl IntoIterator<Item = Linear>,
        then: impl FnOnce(&mut Self, &Sample) -> T,
    ) -> Option<T> {
        let (checkpoint, count) = (self.system.checkpoint(), self.added.len());
        for row in rows {
            self.system.require_nonnegative(&row);
            self.added.push(row);
        }
        let result = self.solve().map(|sample| then(self, &sample));
        self.system.rollback(checkpoint);
        self.added.truncate(count);
        result
    }

    /// Whether no solution has `sign · distance >= least`.
    fn never_reaches(&mut self, at: usize, sign: i64, least: Int) -> bool {
        self.given([self.at_least(at, sign, least)], |_, _| ()).is_none()
    }

    /// `sign · distance >= least`
    fn at_least(&self, at: usize, sign: i64, least: Int) -> Linear {
        combination(-least, &[(&self.distances[at], sign.into())])
    }

    /// The distance in a loop, if all solutions agree on it.
    fn constant_distance(&mut self, at: usize, sample: &Sample) -> Option<Int> {
        let value = self.distances[at].evaluate(sample.as_ref().filter(|_| !self.free[at])?);
        let mirrored = self.pair.is_self && value.is_zero();
        (self.never_reaches(at, 1, &value + 1) && (mirrored || self.never_reaches(at, -1, -&value + 1)))
            .then_some(value)
    }

    /// Chooses the direction in each loop from the one at `at` inwards.
    fn descend(&mut self, vector: &mut Vector, at: usize, sample: &Sample, vectors: &mut Vec<Vector>) {
        if at == self.distances.len() || (at > 0 && sample.is_none()) {
            vector.direction[self.level + at..].fill(Direction::Any);
            return vectors.push(self.measured(vector, sample));
        }
        if at > 0 && self.free[at] {
            vector.direction[self.level + at] = Direction::Any;
            return self.descend(vector, at + 1, sample, vectors);
        }
        let mut ends = SmallVec::<[usize; 4]>::from_slice(&[vectors.len()]);
        let choices = [(Direction::Less, 1), (Direction::Equal, 0), (Direction::Greater, -1)];
        for &(direction, sign) in &choices[..if at == 0 { 1 } else { 3 }] {
            if self.fixed[at].as_ref().is_none_or(|distance| i64::from(distance.signum()) == sign) {
                let rows = match sign {
                    0 => [1, -1].map(|sign| Some(self.at_least(at, sign, Int::ZERO))),
                    _ => [Some(self.at_least(at, sign, Int::ONE)), None],
                };
                vector.direction[self.level + at] = direction;
                self.given(rows.into_iter().flatten(), |this, sample| this.descend(vector, at + 1, sample, vectors));
            }
            ends.push(vectors.len());
        }
        if let [start, less, equal, greater] = ends[..] {
            merge_directions(vectors, [start, less, equal, greater], self.level + at);
        }
    }

    /// The vector with its constant distances and its least carried distance.
    fn measured(&mut self, vector: &Vector, sample: &Sample) -> Vector {
        let mut vector = vector.clone();
        for at in 0..self.distances.len() {
            let distance = match vector.direction[self.level + at] {
                _ if self.fixed[at].is_some() => self.fixed[at].clone(),
                Direction::Equal => Some(Int::ZERO),
                Direction::Any => None,
                _ if self.free[at] || (at > 0 && self.reason.is_some()) => None,
                direction => self.constant_size(at, if direction == Direction::Less { 1 } else { -1 }, sample),
            };
            vector.distance[self.level + at] = distance.as_ref().and_then(Int::to_i64);
            if at == 0 {
                let least =
                    distance.or(self.free[0].then_some(Int::ONE)).or_else(|| self.least_distance(sample.as_ref()?));
                vector.min_distance = Some(least.map_or(1, |least| least.to_u64().unwrap_or(u64::MAX)));
            }
        }
        vector
    }

    /// Like [`Self::constant_distance`], for a distance whose sign is already fixed.
    fn constant_size(&mut self, at: usize, sign: i64, sample: &Sample) -> Option<Int> {
        let size = self.distances[at].evaluate(sample.as_ref()?).abs();
        let is_only =
            self.never_reaches(at, sign, &size + 1) && (size == 1 || self.never_reaches(at, -sign, -&size + 1));
        is_only.then(|| size * sign)
    }

    fn least_distance(&mut self, point: &[Int]) -> Option<Int> {
        if self.distances[0].evaluate(point) == 1 {
            return Some(Int::ONE);
        }
        match self.within_budget(|refinement, budget| refinement.system.minimize(&refinement.distances[0], budget)) {
            Minimum::At(least) => Some(least),
            _ => {
                self.gave_up = true;
                None
            }
        }
    }
}

/// Replaces three runs of vectors that differ only in being `<`, `=` and `>` at one position by one run with `*`.
fn merge_directions(vectors: &mut Vec<Vector>, [start, less, equal, end]: [usize; 4], at: usize) {
    let widened = |run: &[Vector]| {
        let widen = |vector: &Vector| {
            let mut vector = vector.clone();
            let tells_nothing_more = vector.distance[at].is_none_or(|distance| distance == 0);
            (vector.direction[at], vector.distance[at]) = (Direction::Any, None);
            tells_nothing_more.then_some(vector)
        };
        run.iter().map(widen).collect::<Option<Vec<_>>>()
    };
    if less > start
        && let Some(merged) = widened(&vectors[start..less])
        && [less..equal, equal..end].into_iter().all(|run| widened(&vectors[run]).as_ref() == Some(&merged))
    {
        vectors.splice(start.., merged);
    }
}
