//! What `llvm.loop.parallel_accesses` promises of a loop, and whether its dependences say otherwise.

use itertools::Itertools;

use crate::access::Accesses;
use crate::loops::statements::StatementGraph;
use crate::report::{Dependence, Promise, Vector};

pub(super) fn promise(all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Option<Promise> {
    let promised = all.names.module.parallel_accesses(graph.function, graph.flow, graph.id)?;
    let accesses = promised.into_iter().filter_map(|value| all.id_of(value)).sorted().collect_vec();
    // At a distance that depends on run-time values, the programmer may know better.
    let is_certain = |vector: &Vector| graph.carries(vector) && vector.distance[graph.level()].is_some();
    let breaks = |edge: &Dependence| {
        [edge.source, edge.sink].iter().all(|end| accesses.binary_search(end).is_ok())
            && edge.reason.is_none()
            && edge.vectors.iter().any(is_certain)
    };
    let broken_by = graph.dependences().find(breaks).map(|edge| (edge.source, edge.sink));
    Some(Promise { accesses, broken_by })
}
