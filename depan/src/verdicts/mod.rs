//! What the dependences allow for each loop.
//!
//! In lockstep, each instruction is done for all lanes before the next. That keeps a carried dependence whose source
//! comes first in the body, or is its own sink, and breaks any other whose distance is below the width. In a loop that
//! contains loops, every carried dependence is taken to limit the width.

mod components;
mod obstacles;
mod transforms;

use depan_ir::LoopId;
use depan_scev::{Kind, Sign};
use itertools::Itertools;

use crate::edges::Edges;
use crate::{Analyser, Analysis, Blocker, Direction, Loop, Obstacle, RecurrenceKind, Vector};

/// How many blocking dependences are listed for a loop.
const MAX_BLOCKERS: usize = 8;

/// What memory allows, with or without checks.
#[derive(Clone, Copy, Default)]
struct Limit {
    carries: bool,
    width: Option<u64>,
}

impl Limit {
    fn tighten(&mut self, width: Option<u64>) {
        self.carries = true;
        self.width = self.width.into_iter().chain(width).min();
    }
}

#[derive(Default)]
struct Carried {
    plain: Limit,
    checked: Limit,
    checks: Vec<usize>,
    blockers: Vec<Blocker>,
}

/// Whether a vector has instances in different iterations of the loop at `level`, within one entry to it.
fn is_carried_at(vector: &Vector, level: usize) -> bool {
    within_one_entry(vector, level) && vector.direction[level] != Direction::Equal
}

/// Whether a vector has instances in the same iteration of every loop outside the one at `level`.
fn within_one_entry(vector: &Vector, level: usize) -> bool {
    vector.direction[..level].iter().all(|direction| matches!(direction, Direction::Equal | Direction::Any))
}

impl Analyser<'_> {
    pub(crate) fn judge_loops(&mut self, analysis: &Analysis) -> Vec<Loop> {
        let flow = self.aliasing.flow;
        let mut members = vec![Vec::new(); flow.loop_count()];
        for (access, place) in self.layout.places.iter().enumerate() {
            place.iter().flat_map(|place| &place.loops).for_each(|id| members[id.index()].push(access));
        }
        let mut loops: Vec<Loop> = flow.loop_ids().map(|id| self.judge(analysis, id, &members[id.index()])).collect();
        let mut previous_child = vec![None; flow.loop_count() + 1];
        for id in flow.loop_ids() {
            loops[id.index()].interchange = self.interchange(analysis, id, &members, &loops);
            if let Some(before) = previous_child[flow[id].parent.map_or(0, |parent| parent.index() + 1)].replace(id) {
                loops[before.index()].fusion = self.fusion([before, id], &members, &loops);
            }
        }
        loops
    }

    fn judge(&mut self, analysis: &Analysis, id: LoopId, members: &[usize]) -> Loop {
        let natural = &self.aliasing.flow[id];
        let count = self.scev.trip_count(id).total.exact().map(|count| match self.scev.expr(count).kind() {
            Kind::Constant(value) => Sign::Unsigned.wrap(value, self.scev.expr(count).width()).to_string(),
            _ => self.scev.display(count).to_string(),
        });
        let recurrences = self.recurrences(id, members);
        let obstacles = self.obstacles(id, &recurrences);
        let Carried { plain, checked, checks, mut blockers } = self.carried(analysis, id, members);
        let has_more_blockers = blockers.len() > MAX_BLOCKERS;
        blockers.truncate(MAX_BLOCKERS);

        let is_sequential =
            obstacles.iter().any(|obstacle| !matches!(obstacle.0, Obstacle::EarlyExit | Obstacle::Call))
                || self.stops(id).next().is_some()
                || recurrences.iter().any(|recurrence| matches!(recurrence.kind, RecurrenceKind::FixedOrder { .. }));
        let is_vectorizable = |limit: Limit| obstacles.is_empty() && limit.width != Some(1);
        Loop {
            header: natural.header,
            parent: natural.parent.map(LoopId::index),
            depth: natural.depth,
            backedge_taken_count: count,
            max_safe_width: plain.width,
            width_under_checks: checked.width,
            checks,
            parallel: !plain.carries && !is_sequential,
            parallel_under_checks: !checked.carries && !is_sequential,
            vectorizable: is_vectorizable(plain),
            vectorizable_under_checks: is_vectorizable(checked),
            blockers,
            has_more_blockers,
            components: self.components(analysis, id, members, &recurrences),
            obstacles,
            recurrences,
            interchange: None,
            fusion: None,
        }
    }

    fn carried(&self, analysis: &Analysis, id: LoopId, members: &[usize]) -> Carried {
        let natural = &self.aliasing.flow[id];
        let level = natural.depth as usize - 1;
        let mut carried = Carried::default();
        let is_straight = natural.children.is_empty() && !self.has_irreducible_cycle(id);
        for edge in Edges::of(analysis).among(members) {
            let is_kept = is_straight
                && edge.reason != Some(crate::Reason::Irreducible)
                && self.layout.place(edge.source).order <= self.layout.place(edge.sink).order;
            let mut own = Limit::default();
            for vector in edge.vectors.iter().filter(|vector| is_carried_at(vector, level)) {
                let distance = vector.min_distance.filter(|_| vector.carrying_level() == Some(level)).unwrap_or(1);
                let width = (!is_kept).then_some(distance);
                own.tighten(width);
                carried.plain.tighten(width);
                if vector.unless.is_empty() {
                    carried.checked.tighten(width);
                }
                carried.checks.extend(&vector.unless);
            }
            if own.carries {
                let rank = |width: Option<u64>| width.unwrap_or(u64::MAX);
                let position = carried.blockers.partition_point(|other| rank(other.width) <= rank(own.width));
                if position <= MAX_BLOCKERS {
                    carried.blockers.insert(position, Blocker { dependence: edge, width: own.width });
                    carried.blockers.truncate(MAX_BLOCKERS + 1);
                }
            }
            // Nothing later can change the verdict, and no check can help.
            if carried.checked.width == Some(1)
                && carried.blockers.len() > MAX_BLOCKERS
                && members.len() > crate::checks::MAX_CHECKED_ACCESSES / 4
            {
                carried.checks.clear();
                break;
            }
        }
        for Blocker { dependence, .. } in &mut carried.blockers {
            dependence.vectors =
                dependence.vectors.iter().filter(|vector| is_carried_at(vector, level)).cloned().collect();
        }
        carried.checks = carried.checks.into_iter().sorted().dedup().collect();
        carried
    }

    /// Whether an iteration of the loop can go round a cycle that is not a natural loop.
    fn has_irreducible_cycle(&self, id: LoopId) -> bool {
        let flow = self.aliasing.flow;
        flow.has_irreducible_cycles()
            && flow.blocks_of(id).iter().any(|&block| flow.irreducible_cycle(block, flow.loop_of(block)).is_some())
    }
}
