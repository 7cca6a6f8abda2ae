//! The loops that a loop can be distributed into: the strongly connected components of its statement graph.
//!
//! # Why the distribution is legal
//!
//! Run in topological order, each component finds what it needs from the others complete, and no link is reversed.

use crate::loops::statements::{Link, StatementGraph};
use crate::report::Component;

pub(super) fn components(graph: &StatementGraph<'_>) -> Vec<Component> {
    if graph.members.is_empty() {
        return Vec::new();
    }
    // Whatever stops a loop halfway must find all that came before it done, and nothing else.
    let Some(memory_links) = graph.stored_memory_links().filter(|_| graph.can_be_scheduled()) else {
        return vec![Component { accesses: graph.members.to_vec(), cyclic: true }];
    };
    let links = graph.links();
    let connected = links.components(|link| !matches!(link, Link::Step | Link::InnerLoop));
    let mut components = vec![Component { accesses: Vec::new(), cyclic: false }; connected.count()];
    for &access in graph.members {
        if let Some(node) = links.node(graph.accesses.instructions[access]) {
            components[connected.of(node)].accesses.push(access);
        }
    }
    for (from, to, link) in links.all() {
        let is_carried = match link {
            Link::Memory(position) => memory_links[position as usize].is_carried(),
            _ => matches!(link, Link::NextValue | Link::Latch | Link::Exit),
        };
        if is_carried && connected.of(from) == connected.of(to) {
            components[connected.of(from)].cyclic = true;
        }
    }
    // A link leads to a lower number.
    components.into_iter().rev().filter(|component| !component.accesses.is_empty()).collect()
}
