//! Chooses the steps for one nest: first which loops are innermost, and then which are jammed. Each step is the one that lowers the
//! [cost](super::cost) most.

use depan::transform::{Condition, Nest, Node, Role, Schedule, Step};
use depan_ir::LoopId;
use itertools::Itertools;

use super::cost::{self, CostContext};

/// A nest is left alone unless it is expected to run this many times as fast.
const LEAST_GAIN: f64 = 1.3;

/// What one more step has to gain. A jam multiplies the code, and so has to gain more.
const GAIN_OF_MOVE: f64 = 1.03;
const GAIN_OF_JAM: f64 = 1.2;

/// The lanes that a jam may have, and that all jams around a statement may have together.
const LANES: [u64; 3] = [2, 4, 8];
const MOST_LANES: u64 = 16;

/// What each lane adds to the cost. Of two jams that are about as fast, the smaller suits more sizes and takes less code.
const COST_OF_LANE: f64 = 0.015;

/// The most statements that jams may put into one loop.
const MOST_JAMMED_STATEMENTS: u64 = 160;

/// The most steps of each kind.
const MOST_STEPS: usize = 8;

pub(super) struct Choice {
    pub steps: Vec<Step>,
    pub schedule: Schedule,
    /// In cycles, on each entry.
    pub saving: f64,
}

/// Legal steps, and what the nest costs after them.
#[derive(Clone)]
struct Trial {
    steps: Vec<Step>,
    schedule: Schedule,
    cycles: f64,
}

/// `None` if the nest is best left alone.
pub(super) fn choose(context: CostContext<'_, '_>, nest: &Nest) -> Option<Choice> {
    let chooser = Chooser { context, nest };
    // Checks alone are the business of `annotate`, so they count for the original too.
    let original = chooser.try_steps(vec![Step::Version])?;
    // A cell in a register never costs more than one in memory, so each legal `keep` is taken.
    let mut kept = original.clone();
    for &id in nest.ranges.keys().rev() {
        kept = chooser.with_step(&kept, Step::Keep(id)).unwrap_or(kept);
    }
    let moved = chooser.improve(kept.clone(), GAIN_OF_MOVE, |trial| moves(&trial.schedule.tree, &mut Vec::new()));
    // A jam of the loops as they are may beat any other order, as it does for a recurrence along a row.
    let starts = if moved.steps == kept.steps { vec![kept] } else { vec![moved, kept] };
    let jammed = starts.into_iter().map(|start| chooser.improve(start, GAIN_OF_JAM, |trial| chooser.jams(trial)));
    let Trial { mut steps, schedule, cycles } =
        jammed.min_by(|first, second| first.cycles.total_cmp(&second.cycles))?;
    // `version` was first for the search, and reads better last.
    steps.rotate_left(1);
    (original.cycles >= LEAST_GAIN * cycles).then_some(Choice { steps, schedule, saving: original.cycles - cycles })
}

struct Chooser<'c, 's> {
    context: CostContext<'c, 's>,
    nest: &'c Nest,
}

impl Chooser<'_, '_> {
    fn try_steps(&self, steps: Vec<Step>) -> Option<Trial> {
        let schedule = self.nest.schedule(&steps).ok()?;
        let cycles = cost::cycles(self.context, self.nest, &schedule) * (1.0 + COST_OF_LANE * lanes_of(&steps) as f64);
        Some(Trial { steps, schedule, cycles })
    }

    fn with_step(&self, trial: &Trial, step: Step) -> Option<Trial> {
        self.try_steps(trial.steps.iter().cloned().chain([step]).collect())
    }

    /// Adds the best of the candidates for as long as that gains enough.
    fn improve(&self, mut best: Trial, least_gain: f64, candidates: impl Fn(&Trial) -> Vec<Step>) -> Trial {
        for _ in 0..MOST_STEPS {
            let new_steps = candidates(&best).into_iter().unique().filter(|step| !best.steps.contains(step));
            let trials = new_steps.filter_map(|step| self.with_step(&best, step));
            match trials.min_by(|first, second| first.cycles.total_cmp(&second.cycles)) {
                Some(next) if best.cycles >= least_gain * next.cycles => best = next,
                _ => break,
            }
        }
        best
    }

    /// A jam for each loop that has none and holds another, with each number of lanes that keeps the code small.
    fn jams(&self, trial: &Trial) -> Vec<Step> {
        let loops = trial.schedule.loops();
        let lanes_so_far = lanes_of(&trial.steps);
        let mut jams = Vec::new();
        for lp in loops.iter().filter(|lp| lp.axis.role == Role::Points && !lp.is_innermost()) {
            let statements = lp.body.iter().flat_map(Node::statements).count() as u64;
            let fits = |&lanes: &u64| {
                lanes * lanes_so_far <= MOST_LANES && lanes * lanes_so_far * statements <= MOST_JAMMED_STATEMENTS
            };
            jams.extend(LANES.into_iter().filter(fits).map(|lanes| Step::Jam(lp.axis.of, lanes)));
        }
        jams
    }
}

fn lanes_of(steps: &[Step]) -> u64 {
    steps.iter().map(|step| if let Step::Jam(_, lanes) = step { *lanes } else { 1 }).product()
}

/// The steps that change an innermost loop: they put a loop of its `path` inside it, set its recurrences apart, or split it.
fn moves(nodes: &[Node], path: &mut Vec<LoopId>) -> Vec<Step> {
    let mut found = Vec::new();
    for node in nodes {
        let depth = path.len();
        if let Node::Loop(lp) = node
            && lp.axis.role == Role::Points
        {
            path.push(lp.axis.of);
            if lp.is_innermost() {
                found.extend((0..depth).map(|outer| Step::Order([&path[outer + 1..], &[path[outer]]].concat())));
                found.push(Step::Isolate(lp.axis.of));
                let tests_index = |inner: &Node| matches!(inner, Node::Branch(branch) if matches!(branch.condition, Condition::Index(..)));
                found.extend(node.descendants().any(tests_index).then_some(Step::Split(lp.axis.of)));
            }
        }
        found.extend(moves(node.children(), path));
        path.truncate(depth);
    }
    found
}
