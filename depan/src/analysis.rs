//! The dependence graph of one function.
//!
//! Only pairs on one base have edges of their own. The edges of all other pairs follow from aliasing and control flow,
//! and are built when they are asked for, so a graph with millions of them takes little memory.

use std::sync::OnceLock;

use depan_scev::ExprId;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::layout::{Common, Layout};
use crate::relations::{Contact, Region};
use crate::{Access, Check, Dependence, Loop, Reason, UnknownGroup, Vector};

/// Checks that keep two accesses apart from some level inwards.
#[derive(Clone, Debug)]
pub(crate) struct Separation {
    pub from_level: usize,
    pub checks: SmallVec<[usize; 2]>,
    /// Whether all of them are taken as true.
    pub is_assumed: bool,
}

/// The accesses of one function, their dependences, and what those allow for each loop.
#[derive(Debug)]
pub struct Analysis {
    /// The instructions that touch memory, in text order.
    pub accesses: Vec<Access>,
    /// The natural loops; a parent comes before its children.
    pub loops: Vec<Loop>,
    /// The run-time checks that vectors refer to.
    pub checks: Vec<Check>,
    pub(crate) layout: std::sync::Arc<Layout>,
    pub(crate) regions: Vec<Region>,
    /// By access, its region and its position there.
    pub(crate) membership: Vec<Option<(u32, u32)>>,
    /// By access, the bases of its touches.
    pub(crate) bases: Vec<SmallVec<[ExprId; 2]>>,
    /// The edges of pairs that share a base, by source and sorted by sink.
    pub(crate) tested: Vec<Vec<Dependence>>,
    /// By pair, the lesser id first.
    pub(crate) separations: FxHashMap<(usize, usize), Separation>,
    pub(crate) assumes_no_overlap: bool,
    pub(crate) groups: OnceLock<Vec<UnknownGroup>>,
}

impl Analysis {
    /// Every dependence in scope, sorted by source, sink and kind. A pair that has none is proved independent.
    pub fn dependences(&self) -> impl Iterator<Item = Dependence> {
        self.dependences_where(|_, _, _| true)
    }

    /// The dependences that [`Self::unknown_groups`] does not stand for.
    pub fn known_dependences(&self) -> impl Iterator<Item = Dependence> {
        self.dependences_where(|source, sink, contact| !self.is_grouped(source, sink, contact))
    }

    /// The pairs of which nothing is known, in few entries. They leave out which checks would separate them.
    pub fn unknown_groups(&self) -> &[UnknownGroup] {
        self.groups.get_or_init(|| self.find_groups())
    }

    /// The dependences from one access to another; none if the pair is out of scope.
    pub fn between(&self, source: usize, sink: usize) -> Vec<Dependence> {
        let (Some(&Some(from)), Some(&Some(to))) = (self.membership.get(source), self.membership.get(sink)) else {
            return Vec::new();
        };
        if self.shares_base(source, sink) {
            let edges = &self.tested[source];
            let first = edges.partition_point(|edge| edge.sink < sink);
            return edges[first..].iter().take_while(|edge| edge.sink == sink).cloned().collect();
        }
        let contact =
            (from.0 == to.0).then(|| self.regions[from.0 as usize].contact(from.1 as usize, to.1 as usize)).flatten();
        contact.map_or_else(Vec::new, |contact| self.untested(source, sink, contact).collect())
    }

    /// The ids of the loops around both accesses, outermost first. A vector has one entry for each.
    pub fn common_loops(&self, a: usize, b: usize) -> SmallVec<[usize; 4]> {
        let can_run = |access: usize| self.layout.places.get(access).is_some_and(Option::is_some);
        if can_run(a) && can_run(b) {
            self.layout.common(a, b).loops.iter().map(|id| id.index()).collect()
        } else {
            SmallVec::new()
        }
    }

    /// The whole graph. Each node's index and weight are the id of an access.
    pub fn graph(&self) -> DiGraph<usize, Dependence> {
        let mut graph = DiGraph::new();
        (0..self.accesses.len()).for_each(|access| _ = graph.add_node(access));
        for edge in self.dependences() {
            graph.add_edge(NodeIndex::new(edge.source), NodeIndex::new(edge.sink), edge);
        }
        graph
    }

    pub(crate) fn shares_base(&self, a: usize, b: usize) -> bool {
        self.bases[a].iter().any(|base| self.bases[b].contains(base))
    }

    fn dependences_where(&self, is_wanted: impl Fn(usize, usize, Contact) -> bool) -> impl Iterator<Item = Dependence> {
        (0..self.accesses.len()).flat_map(move |source| {
            let mut edges = self.tested[source].clone();
            if let Some((region, position)) = self.membership[source] {
                let region = &self.regions[region as usize];
                let mut contacts = vec![None; region.contacts.len()];
                for &(signature, contact) in &region.contacts[region.signatures[position as usize] as usize] {
                    // Within one nest, accesses that share a signature are all wanted or all not.
                    let is_possible =
                        !region.is_one_nest || is_wanted(source, region.examples[signature as usize], contact);
                    contacts[signature as usize] = is_possible.then_some(contact);
                }
                let sinks = if contacts.iter().any(Option::is_some) { &region.members[..] } else { &[] };
                for (&sink, &signature) in sinks.iter().zip(&region.signatures) {
                    if let Some(contact) = contacts[signature as usize]
                        && is_wanted(source, sink, contact)
                        && !self.shares_base(source, sink)
                    {
                        edges.extend(self.untested(source, sink, contact));
                    }
                }
            }
            edges.sort_by_key(|edge| (edge.sink, edge.kind));
            edges
        })
    }

    /// The edges of a pair whose addresses were not compared.
    fn untested(&self, source: usize, sink: usize, contact: Contact) -> impl Iterator<Item = Dependence> + use<> {
        let common = self.layout.common(source, sink);
        let mut vectors = widest_vectors(&self.layout, source, sink, &common, contact);
        if let Some(separation) = self.separations.get(&(source.min(sink), source.max(sink))) {
            separation.apply(&mut vectors);
        }
        let reason = Some(reason_in(&common, contact.reason));
        let kinds: SmallVec<[_; 4]> = contact.kinds.each().filter(|_| !vectors.is_empty()).collect();
        itertools::repeat_n(vectors, kinds.len()).zip(kinds).map(move |(vectors, kind)| Dependence {
            source,
            sink,
            kind,
            reason,
            vectors,
        })
    }
}

impl Separation {
    /// Marks the vectors that the checks remove or, if those are assumed, removes them.
    pub fn apply(&self, vectors: &mut Vec<Vector>) {
        vectors.retain_mut(|vector| {
            let is_removed = vector.carrying_level().is_none_or(|level| level >= self.from_level);
            if is_removed {
                vector.unless.clone_from(&self.checks);
            }
            !(is_removed && self.is_assumed)
        });
    }
}

/// A vector for every level at which `source` can run before `sink`.
pub(crate) fn widest_vectors(
    layout: &Layout,
    source: usize,
    sink: usize,
    common: &Common<'_>,
    contact: Contact,
) -> Vec<Vector> {
    let levels = (0..=common.last_level()).filter(|&level| contact.has_level(level));
    levels
        .filter(|&level| level < common.last_level() || layout.can_precede(source, sink, common))
        .map(|level| common.widest(level))
        .collect()
}

pub(crate) fn reason_in(common: &Common<'_>, reason: Reason) -> Reason {
    if common.irreducible_at.is_some() { Reason::Irreducible } else { reason }
}
