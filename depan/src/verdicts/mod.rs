//! What each loop's [statement graph](crate::statements) allows.
//!
//! # Why a loop that is called parallel is
//!
//! No link leads from one iteration to another, but through an induction, which each iteration can compute for itself,
//! or through a reduction, whose terms may come in any order. Which iterations there are is known on entry.

mod components;
mod fusion;
mod inductions;
mod interchange;
mod lockstep;
mod obstacles;

use depan_ir::LoopId;
use depan_scev::{Kind, Scev, Sign};

use fusion::Fusion;
use lockstep::{Allowed, Carried};

use crate::limits::Reached;
use crate::relations::Aliasing;
use crate::scalars::{self, Uses};
use crate::statements::{StatementGraph, Subject};
use crate::{Limit, Loop, Obstacle, RecurrenceKind};

/// The verdict of each loop, by id, and the limits that they lost something to.
pub(crate) fn judge_loops(scev: &mut Scev<'_>, subject: &Subject<'_>) -> (Vec<Loop>, Reached) {
    let (function, flow) = (subject.accesses.aliasing.function, subject.accesses.aliasing.flow);
    let mut members = vec![Vec::new(); flow.loop_count()];
    for (access, place) in subject.analysis.layout.places.iter().enumerate() {
        place.iter().flat_map(|place| &place.loops).for_each(|id| members[id.index()].push(access));
    }
    let (uses, mut loops) = (Uses::new(function, flow), Vec::with_capacity(flow.loop_count()));
    for id in flow.loop_ids().rev() {
        let verdict = judge(scev, subject, &uses, (id, &members[id.index()]), &mut loops);
        loops.push(verdict);
    }
    loops.reverse();
    let mut reached = Reached::default();
    flow.loop_ids().for_each(|id| reached |= losses(scev, subject, id, members[id.index()].len()));
    let mut previous_child = vec![None; flow.loop_count() + 1];
    for id in flow.loop_ids() {
        if let Some(before) = previous_child[flow[id].parent.map_or(0, |parent| parent.index() + 1)].replace(id) {
            let accesses = [before, id].map(|id: LoopId| &members[id.index()][..]);
            loops[before.index()].fusion =
                Fusion { subject, loops: [before, id], accesses }.legality(scev, &loops, &mut reached);
        }
    }
    (loops, reached)
}

/// The limits on the size of a loop that may have cost its verdict something. `count` is the number of its accesses.
fn losses(scev: &mut Scev<'_>, subject: &Subject<'_>, id: LoopId, count: usize) -> Reached {
    let is_past = |limit, count: usize| Reached::when(count > subject.limits.count(limit), limit);
    let checked = if scev.flow()[id].parent.is_none() { count } else { 0 };
    is_past(Limit::LinkedAccesses, count)
        | is_past(Limit::CheckedAccesses, checked)
        | is_past(Limit::Exits, scev.trip_count(id).exits.len())
}

/// Judges a loop, and whether its only child may be interchanged with it. `later` has the verdicts of all loops with
/// higher ids, backwards.
fn judge(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    (id, accesses): (LoopId, &[usize]),
    later: &mut [Loop],
) -> Loop {
    let Aliasing { function, flow, memory, .. } = &subject.accesses.aliasing;
    let mut closed = inductions::closed_forms(scev, id);
    let forwarded: Vec<_> =
        closed.extract_if(.., |phi| inductions::is_forwarded_store(scev, subject, *phi, accesses)).collect();
    let (count, position) = (scev.trip_count(id), |child: &LoopId| flow.loop_count() - 1 - child.index());
    let inner_obstacles = flow[id].children.iter().flat_map(|child| &later[position(child)].obstacles);
    let inner_wait = inner_obstacles.filter(|obstacle| obstacle.0 == Obstacle::Wait).find_map(|obstacle| obstacle.1);
    let wait = inner_wait.or_else(|| obstacles::wait(subject, &count, accesses));
    let graph = StatementGraph::new(subject, (id, accesses), count, closed, wait);

    let (mut recurrences, partials) = scalars::classify(function, flow, id, &graph.inductions, || graph.links(), uses);
    let counter = inductions::counter(&graph);
    for found in &mut recurrences {
        let steps = matches!(found.kind, RecurrenceKind::FloatInduction { .. });
        if forwarded.contains(&found.phi) || steps && inductions::is_forwarded_store(scev, subject, found.phi, accesses)
        {
            found.kind = RecurrenceKind::Other;
        }
        found.is_counter = counter == Some(found.phi);
    }
    let carried = Carried::by(&graph);
    carried.demote_phis_on_cycles(&graph, &mut recurrences);
    if let [child] = flow[id].children[..] {
        let inner = &mut later[position(&child)];
        inner.interchange = Some(interchange::interchange(scev, &graph, (&recurrences, &partials), (child, inner)));
    }

    let count = graph.count.total.exact().map(|count| match scev.expr(count).kind() {
        Kind::Constant(value) => Sign::Unsigned.wrap(value, scev.expr(count).width()).to_string(),
        _ => scev.display(count).to_string(),
    });
    let obstacles = obstacles::obstacles(&graph, memory, &recurrences);
    let is_free = count.is_some()
        && recurrences.iter().all(|found| found.kind.allows_any_order())
        && !graph.has_irreducible_cycle()
        && !graph.may_stop();
    let Carried { plain, checked, checks, blockers, has_more_blockers } = carried;
    let is_vectorizable = |allowed: Allowed| obstacles.is_empty() && allowed.width != Some(1);
    Loop {
        header: flow[id].header,
        parent: flow[id].parent.map(LoopId::index),
        depth: flow[id].depth,
        backedge_taken_count: count,
        max_safe_width: plain.width,
        width_under_checks: checked.width,
        checks,
        parallel: is_free && !plain.carries,
        parallel_under_checks: is_free && !checked.carries,
        vectorizable: is_vectorizable(plain),
        vectorizable_under_checks: is_vectorizable(checked),
        blockers,
        has_more_blockers,
        components: components::components(&graph),
        obstacles,
        recurrences,
        interchange: None,
        fusion: None,
        unroll_and_jam: None,
        plans: Default::default(),
        promise: None,
    }
}
