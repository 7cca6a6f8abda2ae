//! What each loop's [statement graph](crate::loops::statements) allows.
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

use std::cell::Cell;
use std::collections::VecDeque;

use depan_ir::LoopId;
use depan_scev::{Kind, Scev, Sign};
use itertools::Itertools;

use super::scalars::Uses;
use super::statements::Subject;
use crate::access::Accesses;
use crate::dependence::Analysis;
use crate::forks::map_on_forks;
use crate::limits::{Limit, Reached};
use crate::report::{Loop, Obstacle, Options};
use fusion::Fusion;
use lockstep::{Allowed, Carried};

pub(crate) use examined::Examined;

/// By id, the verdict of each loop and what `draft` makes of it; and the limits that the verdicts lost something to.
pub(crate) fn judge_loops<'a, T: Send>(
    scev: &mut Scev<'a>,
    accesses: &Accesses<'_>,
    analysis: &Analysis,
    options: &Options,
    draft: impl Fn(&mut Scev<'a>, &Subject<'_>, &Uses<'_>, &Examined<'_>, &Loop) -> T + Sync,
) -> (Vec<Loop>, Vec<T>, Reached) {
    let flow = accesses.aliasing.flow;
    let uses = Uses::new(accesses.aliasing.function, flow, &options.limits);
    let mut members = vec![Vec::new(); flow.loop_count()];
    for (access, place) in analysis.stored.layout.places.iter().enumerate() {
        place.iter().flat_map(|place| &place.loops).for_each(|id| members[id.index()].push(access));
    }
    let judge_nest = |scev: &mut Scev<'a>, nest: &&[LoopId]| {
        let solved = Cell::default();
        let subject = Subject::new(accesses, analysis, options, &solved);
        let (mut later, mut drafts) = (VecDeque::<Loop>::new(), VecDeque::new());
        for &id in nest.iter().rev() {
            let inner = flow[id].children.iter().flat_map(|child| &later[child.index() - id.index() - 1].obstacles);
            let inner_wait = inner.filter(|obstacle| obstacle.0 == Obstacle::Wait).find_map(|obstacle| obstacle.1);
            let examined = Examined::new(scev, &subject, &uses, (id, &members[id.index()]), inner_wait);
            let verdict = judge(scev, &subject, &examined, later.front_mut());
            drafts.push_front(draft(scev, &subject, &uses, &examined, &verdict));
            later.push_front(verdict);
        }
        later.into_iter().zip(drafts)
    };
    let ids = flow.loop_ids().collect_vec();
    let nests = ids.chunk_by(|_, &next| flow[next].parent.is_some()).collect_vec();
    let (mut loops, drafts): (Vec<_>, Vec<_>) = if options.parallel_nests && nests.len() > 1 {
        map_on_forks(scev, &nests, judge_nest).into_iter().flatten().unzip()
    } else {
        nests.iter().flat_map(|nest| judge_nest(scev, nest)).unzip()
    };

    let solved = Cell::default();
    let subject = &Subject::new(accesses, analysis, options, &solved);
    let mut reached = uses.limits_reached();
    flow.loop_ids().for_each(|id| reached |= losses(scev, subject, id, members[id.index()].len()));
    let mut previous_child = vec![None; flow.loop_count() + 1];
    for id in flow.loop_ids() {
        if let Some(before) = previous_child[flow[id].parent.map_or(0, |parent| parent.index() + 1)].replace(id) {
            let accesses = [before, id].map(|id: LoopId| &members[id.index()][..]);
            loops[before.index()].fusion =
                Fusion { subject, loops: [before, id], accesses }.legality(scev, &loops, &mut reached);
        }
    }
    (loops, drafts, reached)
}

/// The limits on the size of a loop that may have cost its verdict something. `count` is the number of its accesses.
fn losses(scev: &mut Scev<'_>, subject: &Subject<'_>, id: LoopId, count: usize) -> Reached {
    let is_past = |limit, count: usize| Reached::when(count > subject.limits.count(limit), limit);
    let checked = if scev.flow()[id].parent.is_none() { count } else { 0 };
    is_past(Limit::LinkedAccesses, count)
        | is_past(Limit::CheckedAccesses, checked)
        | is_past(Limit::Exits, scev.trip_count(id).exits.len())
}

/// Judges a loop, and whether its only child may be interchanged with it. `next` is the verdict of the loop with
/// the next id, which is its first child if it has any.
fn judge(scev: &mut Scev<'_>, subject: &Subject<'_>, examined: &Examined<'_>, next: Option<&mut Loop>) -> Loop {
    let Examined { graph, partials, call, .. } = examined;
    let (flow, id, mut recurrences) = (graph.flow, graph.id, examined.recurrences.clone());
    let carried = Carried::by(graph);
    carried.demote_phis_on_cycles(graph, &mut recurrences);
    let mut unroll_and_jam = None;
    if let (&[child], Some(inner)) = (&flow[id].children[..], next) {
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
