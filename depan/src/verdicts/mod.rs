//! What each loop's [statement graph](crate::statements) allows.
//!
//! # Why a loop that is called parallel is
//!
//! No link leads from one iteration to another, but through an induction, which each iteration can compute for itself,
//! or through a reduction, whose terms may come in any order. Which iterations there are is known on entry.

mod components;
mod distances;
mod examined;
mod fusion;
mod inductions;
mod interchange;
mod jam;
mod lockstep;
mod obstacles;
mod promises;

use depan_ir::LoopId;
use depan_scev::{Kind, Scev, Sign};

pub(crate) use examined::Examined;
use fusion::Fusion;
use lockstep::{Allowed, Carried};

use crate::limits::Reached;
use crate::scalars::Uses;
use crate::statements::Subject;
use crate::{Limit, Loop, Obstacle};

/// The verdict of each loop, by id, and the limits that they lost something to. `finish` may add to each.
pub(crate) fn judge_loops<'a>(
    scev: &mut Scev<'a>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    mut finish: impl FnMut(&mut Scev<'a>, &Examined<'_>, &mut Loop),
) -> (Vec<Loop>, Reached) {
    let flow = subject.accesses.aliasing.flow;
    let mut members = vec![Vec::new(); flow.loop_count()];
    for (access, place) in subject.analysis.layout.places.iter().enumerate() {
        place.iter().flat_map(|place| &place.loops).for_each(|id| members[id.index()].push(access));
    }
    let mut loops: Vec<Loop> = Vec::with_capacity(flow.loop_count());
    for id in flow.loop_ids().rev() {
        let inner = flow[id].children.iter().flat_map(|child| &loops[flow.loop_count() - 1 - child.index()].obstacles);
        let inner_wait = inner.filter(|obstacle| obstacle.0 == Obstacle::Wait).find_map(|obstacle| obstacle.1);
        let examined = Examined::new(scev, subject, uses, (id, &members[id.index()]), inner_wait);
        let mut verdict = judge(scev, subject, &examined, &mut loops);
        finish(scev, &examined, &mut verdict);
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
fn judge(scev: &mut Scev<'_>, subject: &Subject<'_>, examined: &Examined<'_>, later: &mut [Loop]) -> Loop {
    let Examined { graph, partials, call, .. } = examined;
    let (flow, id, mut recurrences) = (graph.flow, graph.id, examined.recurrences.clone());
    let carried = Carried::by(graph);
    carried.demote_phis_on_cycles(graph, &mut recurrences);
    let mut unroll_and_jam = None;
    if let [child] = flow[id].children[..] {
        let inner = &mut later[flow.loop_count() - 1 - child.index()];
        unroll_and_jam = Some(jam::unroll_and_jam(graph, &recurrences, (child, inner)));
        inner.interchange = Some(interchange::interchange(scev, graph, (&recurrences, partials), (child, inner)));
    }

    let count = graph.count.total.exact().map(|count| match scev.expr(count).kind() {
        Kind::Constant(value) => Sign::Unsigned.wrap(value, scev.expr(count).width()).to_string(),
        _ => scev.display(count).to_string(),
    });
    let obstacles = obstacles::obstacles(graph, *call, &recurrences);
    let is_free = count.is_some()
        && recurrences.iter().all(|found| found.kind.allows_any_order())
        && !graph.has_irreducible_cycle()
        && !graph.may_stop();
    let Carried { plain, checked, checks, mut blockers, has_more_blockers } = carried;
    for blocker in &mut blockers {
        blocker.symbolic_distance = distances::symbolic(scev, subject.accesses, graph, &blocker.dependence);
    }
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
        components: components::components(graph),
        obstacles,
        recurrences,
        interchange: None,
        fusion: None,
        unroll_and_jam,
        plans: Default::default(),
        promise: promises::promise(subject.accesses, graph),
    }
}
