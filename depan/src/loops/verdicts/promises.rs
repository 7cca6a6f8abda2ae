//! What `llvm.loop.parallel_accesses` promises of a loop, and whether its dependences say otherwise.

use crate::loops::statements::StatementGraph;
use crate::report::{MemoryLink, Promise};

pub(super) fn promise(graph: &StatementGraph<'_>) -> Option<Promise> {
    let accesses = graph.promised_accesses()?;
    let breaks_promise = |link: &MemoryLink| {
        // At a distance that depends on run-time values, the programmer may know better.
        let is_certain = link.is_carried() && link.reason.is_none() && link.constant_distance.is_some();
        is_certain && [link.source, link.sink].iter().all(|end| accesses.binary_search(end).is_ok())
    };
    let broken_by = graph.memory_links().find(|link| breaks_promise(link)).map(|link| (link.source, link.sink));
    Some(Promise { accesses, broken_by })
}
