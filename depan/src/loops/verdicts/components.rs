//! The loops that a loop can be distributed into: the strongly connected components of its statement graph.
//!
//! Run in topological order, each finds what it needs from the others complete, and no link is reversed.

use crate::loops::statements::{Link, StatementGraph};
use crate::report::Component;

pub(super) fn components(graph: &StatementGraph<'_>) -> Vec<Component> {
    if graph.accesses.is_empty() {
        return Vec::new();
    }
    // Whatever stops it halfway must find all that came before it done, and nothing else.
    let dependences = graph.linked_dependences().filter(|_| !graph.has_irreducible_cycle() && !graph.may_stop());
    let Some(dependences) = dependences else {
        return vec![Component { accesses: graph.accesses.to_vec(), cyclic: true }];
    };
    let links = graph.links();
    let parts = links.components(|link| !matches!(link, Link::Step | Link::InnerLoop));
    let mut found = vec![Component { accesses: Vec::new(), cyclic: false }; parts.count()];
    for &access in graph.accesses {
        if let Some(node) = links.node(graph.analysis.accesses[access].instruction) {
            found[parts.of(node)].accesses.push(access);
        }
    }
    for (from, _, link) in links.all().filter(|&(from, to, _)| parts.of(from) == parts.of(to)) {
        found[parts.of(from)].cyclic |= match link {
            Link::Memory(edge) => dependences[edge as usize].vectors.iter().any(|vector| graph.carries(vector)),
            _ => matches!(link, Link::NextValue | Link::Latch | Link::Exit),
        };
    }
    found.into_iter().rev().filter(|component| !component.accesses.is_empty()).collect()
}
