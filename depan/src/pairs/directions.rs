//! Refines the system of one level into direction vectors and distances, by adding and retracting constraints.

use std::cell::RefCell;
use std::rc::Rc;

use depan_solver::{Budget, Int, Linear, Minimum, Outcome, Probe, System};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::products::combination;
use crate::report::{Direction, Vector};

/// Steps on a model that is not exact buy less, so each counts as several.
pub(super) fn step_cost(is_exact: bool) -> u64 {
    if is_exact { 1 } else { 16 }
}

/// How many answers each thread remembers.
const MAX_REMEMBERED: usize = 1024;

/// How many earlier solutions are tried before the solver is asked for another.
const MAX_SAMPLES_TRIED: usize = 16;

/// A solution, or `None` if the solver could not tell whether there is one.
type Sample = Option<Rc<[Int]>>;

/// All that the vectors of a level depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Question {
    pub system: System,
    /// For each common loop from the level inwards, the sink's iteration less the source's.
    pub distances: Vec<Linear>,
    /// For each of those loops, whether its distance takes at least -2 to 2, whatever the others are.
    pub free: SmallVec<[bool; 8]>,
    pub level: usize,
    /// The vector that is being refined.
    pub widest: Vector,
    /// Whether the first location can be the source, and the second.
    pub orders: [bool; 2],
    /// Whether the two locations are one, so that solutions come in mirrored pairs.
    pub is_self: bool,
    /// Whether every solution is real.
    pub is_exact: bool,
    /// The most steps for one call of the solver.
    pub per_question: u64,
}

#[derive(Default)]
pub(super) struct Directions {
    /// For each order, its vectors, and whether a question had gone unanswered by the time they were found.
    pub vectors: [Vec<Vector>; 2],
    pub gave_up: [bool; 2],
    /// Whether a deeper level can have any vectors.
    pub goes_deeper: bool,
    /// The steps that it was given, and those that it took.
    allowed: u64,
    pub spent: u64,
    pub solver_calls: u64,
}

impl Directions {
    /// Whether it would have come out the same with this many steps.
    fn holds_for(&self, steps: u64) -> bool {
        steps == self.allowed || (self.spent < self.allowed.min(steps) && self.gave_up == [false; 2])
    }
}

impl Question {
    pub fn answer(&self, steps: u64) -> Directions {
        let mut refinement = Refinement {
            question: self,
            probe: self.system.probe(&self.distances),
            level: self.level,
            distances: self.distances.clone(),
            fixed: SmallVec::new(),
            samples: Vec::new(),
            added: Vec::new(),
            steps_left: steps,
            gave_up: false,
            calls: 0,
        };
        let mut answer = Directions::default();
        let goes_deeper = refinement.run(&mut answer);
        answer.gave_up[1] = refinement.gave_up;
        let spent = steps - refinement.steps_left;
        Directions { goes_deeper, allowed: steps, spent, solver_calls: refinement.calls, ..answer }
    }

    /// The answer, from memory if this thread has met the question lately. Many pairs reduce to one system.
    pub fn recalled_answer(&self, steps: u64) -> Rc<Directions> {
        thread_local! {
            static ANSWERS: RefCell<FxHashMap<Box<Question>, Rc<Directions>>> = RefCell::default();
        }
        ANSWERS.with_borrow_mut(|answers| {
            if let Some(known) = answers.get(self)
                && known.holds_for(steps)
            {
                return known.clone();
            }
            if answers.len() == MAX_REMEMBERED {
                answers.clear();
            }
            let answer = Rc::new(self.answer(steps));
            answers.insert(Box::new(self.clone()), answer.clone());
            answer
        })
    }
}

struct Refinement<'q> {
    question: &'q Question,
    probe: Probe<'q>,
    level: usize,
    /// The distances of the question, in the order at hand.
    distances: Vec<Linear>,
    /// The distances that are the same in all solutions of the level.
    fixed: SmallVec<[Option<Int>; 4]>,
    /// The latest solutions, and the rows added to the system, which one of them must satisfy to serve again.
    samples: Vec<Rc<[Int]>>,
    added: Vec<Linear>,
    steps_left: u64,
    gave_up: bool,
    calls: u64,
}

impl Refinement<'_> {
    /// Finds the vectors. Returns false if no deeper level can have any.
    fn run(&mut self, answer: &mut Directions) -> bool {
        let Some(sample) = self.solve() else { return false };
        for at in 0..self.distances.len() {
            let distance = self.constant_distance(at, &sample);
            if at == 0 && distance.as_ref().is_some_and(Int::is_zero) {
                return true;
            }
            self.fixed.push(distance);
        }
        for order in 0..2 {
            if self.question.orders[order] {
                self.descend(&mut self.question.widest.clone(), 0, &sample, &mut answer.vectors[order]);
            }
            answer.gave_up[order] = self.gave_up;
            self.distances.iter_mut().for_each(|distance| *distance = distance.negated());
            self.fixed.iter_mut().flatten().for_each(|distance| *distance = -&*distance);
        }
        self.fixed.first().is_none_or(Option::is_none)
    }

    fn within_budget<T>(&mut self, question: impl FnOnce(&mut Self, &mut Budget) -> T) -> T {
        let cost = step_cost(self.question.is_exact);
        self.calls += 1;
        let mut budget = Budget::new(self.steps_left.min(self.question.per_question) / cost);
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
        match self.within_budget(|refinement, budget| refinement.probe.solve(&refinement.added, budget)) {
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
        let count = self.added.len();
        self.added.extend(rows);
        let result = self.solve().map(|sample| then(self, &sample));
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
        if self.question.free[at] {
            return None;
        }
        let value = self.distances[at].evaluate(sample.as_ref()?);
        if !self.never_reaches(at, 1, &value + 1) {
            return None;
        }
        // An access and itself have a negative distance for each positive one.
        let is_mirrored = self.question.is_self && value.is_zero();
        if is_mirrored || self.never_reaches(at, -1, -&value + 1) { Some(value) } else { None }
    }

    /// Chooses the direction in each loop from the one at `at` inwards.
    fn descend(&mut self, vector: &mut Vector, at: usize, sample: &Sample, vectors: &mut Vec<Vector>) {
        if at == self.distances.len() || (at > 0 && sample.is_none()) {
            vector.direction[self.level + at..].fill(Direction::Any);
            return vectors.push(self.measured(vector, sample));
        }
        if at > 0 && self.question.free[at] {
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
            let distance = self.distance_in_direction(at, vector.direction[self.level + at], sample);
            vector.distance[self.level + at] = distance.as_ref().and_then(Int::to_i64);
            if at == 0 {
                let least = distance.or_else(|| self.least_distance(sample.as_ref()?));
                vector.min_distance = Some(least.map_or(1, |least| least.to_u64().unwrap_or(u64::MAX)));
            }
        }
        vector
    }

    /// The distance in a loop, if all solutions with the directions chosen so far agree on it.
    fn distance_in_direction(&mut self, at: usize, direction: Direction, sample: &Sample) -> Option<Int> {
        if self.fixed[at].is_some() {
            return self.fixed[at].clone();
        }
        let sign = match direction {
            Direction::Equal => return Some(Int::ZERO),
            Direction::Any => return None,
            Direction::Less => 1,
            Direction::Greater => -1,
        };
        let is_worth_asking = !self.question.free[at] && (at == 0 || self.question.is_exact);
        if is_worth_asking { self.constant_size(at, sign, sample) } else { None }
    }

    /// Like [`Self::constant_distance`], for a distance whose sign is already fixed.
    fn constant_size(&mut self, at: usize, sign: i64, sample: &Sample) -> Option<Int> {
        let size = self.distances[at].evaluate(sample.as_ref()?).abs();
        let is_only =
            self.never_reaches(at, sign, &size + 1) && (size == 1 || self.never_reaches(at, -sign, -&size + 1));
        is_only.then(|| size * sign)
    }

    fn least_distance(&mut self, point: &[Int]) -> Option<Int> {
        if self.question.free[0] || self.distances[0].evaluate(point) == 1 || !self.never_reaches(0, -1, -Int::ONE) {
            return Some(Int::ONE);
        }
        let mut system = self.question.system.clone();
        self.added.iter().for_each(|row| system.require_nonnegative(row));
        match self.within_budget(|refinement, budget| system.minimize(&refinement.distances[0], budget)) {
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
