//! The verdict of a loop: the scheduler's answer with no means, and which transformations keep the links of its statement graph.

mod components;
mod distances;
mod fusion;
mod interchange;
mod jam;
mod promises;

use depan_ir::{ControlFlow, LoopId};
use depan_scev::{Kind, Scev, Sign};

use super::scheduler::{CarriedDependence, Scheduler};
use super::statements::StatementGraph;
use crate::report::{Blocker, Dependence, Distances, Loop, Vector};

pub(super) use fusion::fusion;
pub(super) use interchange::interchange;
pub(super) use jam::unroll_and_jam;

/// The verdict, without plans and without what concerns another loop too.
pub(super) fn verdict(scev: &mut Scev<'_>, scheduler: &Scheduler<'_, '_>) -> Loop {
    let graph = &scheduler.analysis.graph;
    let as_written = scheduler.without_means();
    let carried = as_written.carried;
    Loop {
        backedge_taken_count: backedge_taken_count(scev, graph),
        max_safe_width: carried.unchecked.width.lanes(),
        width_under_checks: carried.checked.width.lanes(),
        checks: carried.checks.clone(),
        parallel: as_written.is_parallel(carried.unchecked),
        parallel_under_checks: as_written.is_parallel(carried.checked),
        vectorizable: as_written.is_vectorizable(carried.unchecked),
        vectorizable_under_checks: as_written.is_vectorizable(carried.checked),
        blockers: carried.blockers.iter().map(|dependence| blocker(scev, graph, dependence)).collect(),
        has_more_blockers: carried.has_more_blockers,
        components: components::components(graph),
        obstacles: as_written.obstacles,
        recurrences: as_written.recurrences,
        promise: promises::promise(graph),
        ..unjudged(graph.flow, graph.id)
    }
}

/// The verdict that allows nothing.
pub(super) fn unjudged(flow: &ControlFlow, id: LoopId) -> Loop {
    Loop {
        header: flow[id].header,
        parent: flow[id].parent,
        depth: flow[id].depth,
        backedge_taken_count: None,
        max_safe_width: Some(1),
        width_under_checks: Some(1),
        checks: Vec::new(),
        parallel: false,
        parallel_under_checks: false,
        vectorizable: false,
        vectorizable_under_checks: false,
        blockers: Vec::new(),
        has_more_blockers: false,
        obstacles: Vec::new(),
        recurrences: Vec::new(),
        components: Vec::new(),
        promise: None,
        interchange: None,
        fusion: None,
        unroll_and_jam: None,
        plans: Default::default(),
    }
}

fn backedge_taken_count(scev: &Scev<'_>, graph: &StatementGraph<'_>) -> Option<String> {
    let count = graph.count.total.exact()?;
    Some(match scev.expr(count).kind() {
        Kind::Constant(value) => Sign::Unsigned.wrap(value, scev.expr(count).width()).to_string(),
        _ => scev.display(count).to_string(),
    })
}

fn blocker(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, carried: &CarriedDependence) -> Blocker {
    let mut of_pair = graph.analysis.edges_if_in_scope(carried.source, carried.sink).into_iter();
    let dependence = of_pair.find(|edge| edge.kind == carried.kind).expect("each link comes from a dependence");
    let is_carried =
        |vector: &&Vector| Distances::of(vector, graph.level()).is_some_and(|distances| distances.carried.is_some());
    let vectors = dependence.vectors.iter().filter(is_carried).cloned().collect();
    Blocker {
        dependence: Dependence { vectors, ..dependence },
        width: carried.width.lanes(),
        symbolic_distance: distances::symbolic(scev, graph, carried.source, carried.sink),
    }
}
