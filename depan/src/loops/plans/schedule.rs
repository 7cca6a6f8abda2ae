//! The order in which lockstep runs the accesses of an innermost loop.
//!
//! # Why it keeps the links
//!
//! Each instruction runs for all lanes before the next, so a link is kept if its source comes first in the order, or is
//! its own sink, or is at least as many iterations back as there are lanes. The order is a topological one of all the other
//! links. A [cursor](crate::Role::Cursor) is one node, since its values are computed together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use depan_ir::ValueId;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constraints::Distances;
use super::roles::Roles;
use crate::loops::statements::{Link, StatementGraph};

/// A source, a sink, and the fewest iterations between them.
pub(super) type Edge = (usize, usize, u64);

pub(super) struct Schedule {
    pub order: Vec<usize>,
    pub width: Option<u64>,
    /// Whether `order` is that of the blocks.
    pub is_plain: bool,
    positions: FxHashMap<usize, usize>,
}

impl Schedule {
    /// The order of the blocks, with the width that it allows.
    pub fn plain(graph: &StatementGraph<'_>, edges: &[Edge]) -> Schedule {
        let place = |&access: &usize| graph.analysis.stored.layout.place(access).order;
        Self::new(graph.accesses.iter().copied().sorted_by_key(place).collect(), true, edges)
    }

    /// An order that allows several lanes. It is that of the blocks if that allows `enough`, or as many as any.
    pub fn find(graph: &StatementGraph<'_>, roles: &Roles, edges: &[Edge], enough: u64) -> Option<Schedule> {
        let plain = Self::plain(graph, edges);
        if roles.is_unordered() && plain.width.is_none_or(|width| width >= enough) {
            return Some(plain);
        }
        // Wider orders keep more edges. Each distance is a width, and so is one past them all.
        let distances = edges.iter().map(|edge| edge.2).filter(|&distance| distance > 1);
        let widths = distances.chain([u64::MAX]).sorted_unstable().dedup().collect_vec();
        let mut best = None;
        _ = widths.partition_point(|&width| {
            let order = topological_order(graph, roles, edges.iter().filter(|edge| edge.2 < width));
            order.map(|order| best = best.take().into_iter().chain([(width, order)]).max()).is_some()
        });
        let (_, order) = best?;
        let is_plain = order == plain.order;
        let best = Self::new(order, is_plain, edges);
        Some(if roles.is_unordered() && best.width == plain.width { plain } else { best })
    }

    fn new(order: Vec<usize>, is_plain: bool, edges: &[Edge]) -> Schedule {
        let positions: FxHashMap<_, _> = order.iter().copied().zip(0..).collect();
        let backward = edges.iter().filter(|(source, sink, _)| positions[source] > positions[sink]);
        Schedule { width: backward.map(|edge| edge.2.max(1)).min(), order, is_plain, positions }
    }

    /// Whether two instances that are this far apart may be in one group of lanes.
    pub fn joins(&self, distances: Distances) -> bool {
        distances.least().is_some_and(|least| self.width.is_none_or(|width| least < width))
    }

    /// Whether the sink may run before the source.
    pub fn reverses(&self, source: usize, sink: usize, distances: Distances) -> bool {
        self.positions[&source] > self.positions[&sink] && self.joins(distances)
    }
}

/// The accesses in an order that keeps these edges and is as near that of the blocks as can be. `None` if there is a cycle.
fn topological_order<'e>(
    graph: &StatementGraph<'_>,
    roles: &Roles,
    edges: impl Iterator<Item = &'e Edge>,
) -> Option<Vec<usize>> {
    let links = graph.links();
    let node = |value: ValueId| links.node(value).map(|node| node.index());
    let of_access = |access: usize| node(graph.analysis.accesses[access].instruction);
    let mut merged: Vec<usize> = (0..links.instructions().len()).collect();
    for members in &roles.cursors {
        members
            .iter()
            .filter_map(|&member| node(member))
            .for_each(|member| merged[member] = node(members[0]).unwrap_or(member));
    }
    let waiting = roles.fixed_order.iter().chain(roles.cursors.iter().map(|members| &members[0]));
    let waiting: Vec<_> = waiting.filter_map(|&phi| node(phi)).collect();
    let through_values =
        links.all().map(|(from, to, link)| (from.index(), to.index(), link)).filter(|(_, to, link)| match link {
            Link::Operand | Link::Control => true,
            Link::NextValue | Link::Latch => waiting.contains(to),
            _ => false,
        });
    let through_memory = edges.filter_map(|&(source, sink, _)| of_access(source).zip(of_access(sink)));

    let (mut successors, mut unmet) = (vec![Vec::new(); merged.len()], vec![0; merged.len()]);
    for (from, to) in through_values.map(|(from, to, _)| (from, to)).chain(through_memory) {
        if merged[from] != merged[to] {
            successors[merged[from]].push(merged[to]);
            unmet[merged[to]] += 1;
        }
    }
    let mut ready: BinaryHeap<_> = (0..merged.len()).filter(|&node| unmet[node] == 0).map(Reverse).collect();
    let (mut times, mut done) = (vec![0; merged.len()], 0);
    while let Some(Reverse(node)) = ready.pop() {
        (times[node], done) = (done, done + 1);
        for &next in &successors[node] {
            unmet[next] -= 1;
            ready.extend((unmet[next] == 0).then_some(Reverse(next)));
        }
    }
    let time = |&access: &usize| of_access(access).map(|node| times[node]);
    (done == merged.len()).then(|| graph.accesses.iter().copied().sorted_by_key(time).collect())
}
