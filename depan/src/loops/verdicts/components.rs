//! The loops that a loop can be distributed into: the strongly connected components of its statement graph.
//!
//! # Why the distribution is legal
//!
//! Run in topological order, each component finds what it needs from the others complete, and no link is reversed.

use crate::loops::statements::{Link, StatementGraph};
use crate::report::{Component, MemoryLink};

pub(super) fn components(graph: &StatementGraph<'_>) -> Vec<Component> {
    if graph.members.is_empty() {
        return Vec::new();
    }
    // Whatever stops a loop halfway must find all that came before it done, and nothing else.
    if !graph.can_be_scheduled() || graph.stored_memory_links().is_none() {
        return vec![Component { accesses: graph.members.to_vec(), cyclic: true }];
    }
    let links = graph.links();
    let connected = links.components(|link| !matches!(link, Link::Step | Link::InnerLoop));
    let mut components = vec![Component { accesses: Vec::new(), cyclic: false }; connected.count()];
    for &access in graph.members {
        if let Some(node) = links.node(graph.accesses.instructions[access]) {
            components[connected.of(node)].accesses.push(access);
        }
    }
    for (from, to, link) in links.all() {
        let component = &mut components[connected.of(from)];
        if connected.of(from) == connected.of(to) && !component.cyclic {
            component.cyclic = match link {
                Link::Memory(position) => graph.memory_links_at(position).iter().any(MemoryLink::is_carried),
                _ => matches!(link, Link::NextValue | Link::Latch | Link::Exit),
            };
        }
    }
    // A link leads to a lower number.
    components.into_iter().rev().filter(|component| !component.accesses.is_empty()).collect()
}
