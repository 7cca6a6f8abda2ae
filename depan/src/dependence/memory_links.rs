//! The dependences within one entry to a loop. They are the links through memory of its statement graph.

use depan_ir::LoopId;
use typed_index_collections::TiSlice;

use super::edges::Edges;
use super::stored::StoredGraph;
use crate::report::{AccessId, Check, CheckId, Dependence, Direction, Distances, Kind, MemoryLink, Vector};

/// Reads the vectors of a graph from the viewpoint of one loop.
#[derive(Clone, Copy)]
pub(super) struct Viewpoint<'a> {
    graph: &'a StoredGraph,
    checks: &'a TiSlice<CheckId, Check>,
    members: &'a [AccessId],
    /// The loops around the loop, outermost first, and then the loop itself.
    nest: &'a [LoopId],
}

impl<'a> Viewpoint<'a> {
    pub fn of(id: LoopId, graph: &'a StoredGraph, checks: &'a TiSlice<CheckId, Check>) -> Self {
        let members = graph.layout.inside(id);
        let around_first = members.first().map_or(&[][..], |&first| &graph.layout.place(first).loops);
        let depth = around_first.iter().position(|&around| around == id).map_or(0, |level| level + 1);
        Self { graph, checks, members, nest: &around_first[..depth] }
    }

    /// The links, by source, then by sink and then by kind.
    pub fn links(self) -> impl Iterator<Item = MemoryLink> {
        let (mut edges, mut from_source) = (Edges::of(self.graph), Vec::new());
        self.members.iter().flat_map(move |&source| {
            for &sink in self.members {
                edges.between(source, sink, &mut from_source);
            }
            let mut links = Vec::with_capacity(2 * from_source.len());
            for edge in from_source.drain(..).filter(|edge| self.orders_its_ends(edge)) {
                for vector in edge.vectors.iter() {
                    if let Some(link) = self.link(&edge, vector) {
                        links.push(link);
                    }
                }
            }
            links
        })
    }

    /// Two plain reads may run in any order, even if the graph was asked to list them.
    fn orders_its_ends(&self, edge: &Dependence) -> bool {
        edge.kind != Kind::Input || self.graph.alias(edge.source, edge.sink).is_some_and(|alias| alias.binds)
    }

    /// `None` if the vector only joins instances in different entries to the loop.
    fn link(&self, edge: &Dependence, vector: &Vector) -> Option<MemoryLink> {
        let level = self.nest.len() - 1;
        let distances = Distances::of(vector, level)?;
        let is_around = |&check: &CheckId| self.checks[check].in_loop.is_none_or(|id| self.nest.contains(&id));
        Some(MemoryLink {
            source: edge.source,
            sink: edge.sink,
            kind: edge.kind,
            reason: edge.reason,
            distances,
            constant_distance: vector.distance[level],
            may_go_back_inside: matches!(vector.direction.get(level + 1), Some(Direction::Greater | Direction::Any)),
            is_removable_on_entry: !vector.unless.is_empty() && vector.unless.iter().all(is_around),
            unless: vector.unless.clone(),
        })
    }
}
