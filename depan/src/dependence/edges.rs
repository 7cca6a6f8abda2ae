//! Builds the dependences of an analysis as they are asked for.
//!
//! Only pairs on one base have stored edges. Those of all other pairs follow from aliasing and control flow.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::stored::StoredGraph;
use crate::access::{AliasResult, Common, Conflict};
use crate::checks::Separation;
use crate::report::{AccessId, Dependence, Reason, Vector};

/// All that the vectors of a pair rest on, if its addresses were not compared.
#[derive(PartialEq, Eq, Hash)]
struct Circumstances<'a> {
    depth: usize,
    irreducible_at: Option<usize>,
    levels: u8,
    can_precede: bool,
    separation: Option<&'a Separation>,
}

/// A source of edges, among which those that have equal vectors share them.
pub(crate) struct Edges<'a> {
    graph: &'a StoredGraph,
    vectors: FxHashMap<Circumstances<'a>, Arc<[Vector]>>,
}

impl<'a> Edges<'a> {
    pub fn of(graph: &'a StoredGraph) -> Self {
        Self { graph, vectors: FxHashMap::default() }
    }

    /// Adds the dependences from one access to another; none if the pair is out of scope.
    pub fn between(&mut self, source: AccessId, sink: AccessId, found: &mut Vec<Dependence>) {
        let graph = self.graph;
        let Some(alias) = graph.alias(source, sink) else { return };
        if graph.shares_base(source, sink) {
            let edges = &graph.tested[source];
            let first = edges.partition_point(|edge| edge.sink < sink);
            found.extend(edges[first..].iter().take_while(|edge| edge.sink == sink).cloned());
        } else {
            self.untested(source, sink, alias, found);
        }
    }

    /// Every stored dependence, and the others of the pairs that are wanted, sorted by source, sink and kind. Within one
    /// nest, `is_wanted` must not tell apart accesses that share a signature.
    pub fn all_where(
        mut self,
        is_wanted: impl Fn(AccessId, AccessId, AliasResult) -> bool,
    ) -> impl Iterator<Item = Dependence> {
        let graph = self.graph;
        let mut wanted_conflicts = FxHashMap::default();
        graph.tested.keys().flat_map(move |source| {
            let mut edges = graph.tested[source].clone();
            let Some(member) = graph.membership[source] else { return edges };
            let region = &graph.regions[member.region as usize];
            let signature = region.signatures[member.position as usize];
            let conflicts = wanted_conflicts.entry((member.region, signature)).or_insert_with(|| {
                // Within one nest, the first access of a signature answers for all.
                let may_be_wanted = |conflict: &&Conflict| {
                    !region.is_one_nest
                        || is_wanted(source, region.alike[conflict.signature as usize][0], conflict.alias)
                };
                region.conflicts[signature as usize].iter().filter(may_be_wanted).collect::<Vec<_>>()
            });
            for &&Conflict { signature, alias } in conflicts.iter() {
                for &sink in &region.alike[signature as usize] {
                    if !graph.shares_base(source, sink) && (region.is_one_nest || is_wanted(source, sink, alias)) {
                        self.untested(source, sink, alias, &mut edges);
                    }
                }
            }
            edges.sort_unstable_by_key(|edge| (edge.sink, edge.kind));
            edges
        })
    }

    /// Adds the edges of a pair whose addresses were not compared.
    fn untested(&mut self, source: AccessId, sink: AccessId, alias: AliasResult, found: &mut Vec<Dependence>) {
        let StoredGraph { layout, separations, .. } = self.graph;
        let common = layout.common(source, sink);
        let can_precede = layout.can_precede(source, sink, &common);
        let separation = separations.get(&(source.min(sink), source.max(sink)));
        let circumstances = Circumstances {
            depth: common.loops.len(),
            irreducible_at: common.irreducible_at,
            levels: alias.levels,
            can_precede,
            separation,
        };
        let vectors = self.vectors.entry(circumstances).or_insert_with(|| {
            let mut vectors = widest_vectors(&common, alias, can_precede);
            if let Some(separation) = separation {
                separation.apply(&mut vectors);
            }
            vectors.into()
        });
        if vectors.is_empty() {
            return;
        }
        let reason = Some(reason_in(&common, alias.reason));
        for kind in alias.kinds.each() {
            found.push(Dependence { source, sink, kind, reason, vectors: vectors.clone() });
        }
    }
}

/// A vector for every level at which the source can run first: the carried ones, and the last if it `can_precede`.
pub(crate) fn widest_vectors(common: &Common<'_>, alias: AliasResult, can_precede: bool) -> Vec<Vector> {
    let levels = (0..common.last_level() + usize::from(can_precede)).filter(|&level| alias.has_level(level));
    levels.map(|level| common.widest(level)).collect()
}

/// The reason of an edge, which an irreducible cycle around both accesses overrides.
pub(crate) fn reason_in(common: &Common<'_>, reason: Reason) -> Reason {
    if common.irreducible_at.is_some() { Reason::Irreducible } else { reason }
}
