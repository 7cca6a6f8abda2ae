//! The search for an order of an innermost loop's accesses that allows the most lanes.
//!
//! # Why the order keeps the links
//!
//! It is a topological order of the links through operands and branches, and of the links through memory that are shorter than
//! its width. So [each of those is kept](super::order). A fixed-order phi also comes after the value that it takes from the lane
//! before. A [cursor](crate::Role::Cursor) is one node, since its values are computed together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use depan_ir::ValueId;
use itertools::Itertools;

use super::order::{Edge, Order, Width};
use super::roles::Roles;
use crate::loops::statements::{Link, StatementGraph};
use crate::report::AccessId;

/// One order of the accesses, with the width that it allows.
pub(super) struct Sequence {
    pub accesses: Vec<AccessId>,
    pub width: Width,
    /// Whether it is the order of the blocks.
    pub is_block_order: bool,
    order: Order<'static>,
}

impl Sequence {
    /// An order that keeps `edges` for several lanes. It is that of the blocks if that allows `enough` lanes, or as many as any.
    pub fn find(
        graph: &StatementGraph<'_>,
        roles: &Roles,
        edges: impl IntoIterator<Item = Edge>,
        enough: u64,
    ) -> Option<Sequence> {
        // Any order keeps the dependence of an access on itself.
        let edges = edges.into_iter().filter(|edge| edge.source != edge.sink).collect_vec();
        let of_blocks = Self::new(graph.members_in_block_order(), &edges);
        let may_keep_block_order = roles.has_independent_lanes();
        if may_keep_block_order && of_blocks.width >= Width::AtMost(enough) {
            return Some(Sequence { is_block_order: true, ..of_blocks });
        }
        let widest = Self::new(widest_order(graph, roles, &edges)?, &edges);
        if may_keep_block_order && of_blocks.width == widest.width {
            return Some(Sequence { is_block_order: true, ..of_blocks });
        }
        Some(Sequence { is_block_order: widest.accesses == of_blocks.accesses, ..widest })
    }

    fn new(accesses: Vec<AccessId>, edges: &[Edge]) -> Sequence {
        let order = Order::listed(&accesses);
        Sequence { width: order.width_for_all(edges.iter().copied()), accesses, is_block_order: false, order }
    }

    /// Whether a sink may run before its source at this sequence's width.
    pub fn breaks(&self, edge: Edge) -> bool {
        self.order.width_for(edge) < self.width
    }
}

/// The order for the greatest width at which the links form no cycle. `None` if they do with two lanes.
fn widest_order(graph: &StatementGraph<'_>, roles: &Roles, edges: &[Edge]) -> Option<Vec<AccessId>> {
    // An edge has to be kept once the width exceeds its distance, so no other widths need to be tried.
    let distances = edges.iter().filter_map(|edge| edge.distances.least()).filter(|&distance| distance > 1);
    let widths = distances.map(Width::AtMost).chain([Width::Any]).sorted_unstable().dedup().collect_vec();
    let mut untried = &widths[..];
    let mut widest = None;
    while !untried.is_empty() {
        let middle = untried.len() / 2;
        let to_keep = edges.iter().filter(|edge| untried[middle].joins(edge.distances));
        if let Some(order) = topological_order(graph, roles, to_keep) {
            widest = Some(order);
            untried = &untried[middle + 1..];
        } else {
            untried = &untried[..middle];
        }
    }
    widest
}

/// The accesses in an order that keeps these edges and is as near that of the blocks as can be. `None` if there is a cycle.
fn topological_order<'e>(
    graph: &StatementGraph<'_>,
    roles: &Roles,
    edges: impl Iterator<Item = &'e Edge>,
) -> Option<Vec<AccessId>> {
    let links = graph.links();
    let node_of = |value: ValueId| links.node(value).expect("roles and accesses are in the loop").index();
    let node_of_access = |access: AccessId| node_of(graph.accesses.instructions[access]);

    let mut precedence = Precedence::new(links.instructions().len());
    for cursor in &roles.cursors {
        for &value in cursor {
            precedence.representatives[node_of(value)] = node_of(cursor[0]);
        }
    }
    let cursor_phis = roles.cursors.iter().map(|cursor| &cursor[0]);
    let waiting_phis = roles.fixed_order.iter().chain(cursor_phis).map(|&phi| node_of(phi)).collect_vec();
    for (from, to, link) in links.all() {
        let must_be_kept = match link {
            Link::Operand | Link::Control => true,
            Link::NextValue | Link::Latch => waiting_phis.contains(&to.index()),
            _ => false,
        };
        if must_be_kept {
            precedence.add(from.index(), to.index());
        }
    }
    for edge in edges {
        precedence.add(node_of_access(edge.source), node_of_access(edge.sink));
    }
    let times = precedence.times()?;
    Some(graph.members.iter().copied().sorted_by_key(|&access| times[node_of_access(access)]).collect())
}

/// Which nodes have to come before which.
struct Precedence {
    /// By node, the one that stands for it.
    representatives: Vec<usize>,
    successors: Vec<Vec<usize>>,
    predecessor_counts: Vec<usize>,
}

impl Precedence {
    fn new(nodes: usize) -> Self {
        Self {
            representatives: (0..nodes).collect(),
            successors: vec![Vec::new(); nodes],
            predecessor_counts: vec![0; nodes],
        }
    }

    fn add(&mut self, earlier: usize, later: usize) {
        let [earlier, later] = [earlier, later].map(|node| self.representatives[node]);
        if earlier != later {
            self.successors[earlier].push(later);
            self.predecessor_counts[later] += 1;
        }
    }

    /// By node, its position in the topological order that always takes the lowest node that is ready. `None` if there is a cycle.
    fn times(mut self) -> Option<Vec<usize>> {
        let mut ready: BinaryHeap<_> =
            self.predecessor_counts.iter().positions(|&count| count == 0).map(Reverse).collect();
        let mut times = vec![0; self.successors.len()];
        let mut placed = 0;
        while let Some(Reverse(node)) = ready.pop() {
            times[node] = placed;
            placed += 1;
            for &next in &self.successors[node] {
                self.predecessor_counts[next] -= 1;
                if self.predecessor_counts[next] == 0 {
                    ready.push(Reverse(next));
                }
            }
        }
        (placed == times.len()).then_some(times)
    }
}
