//! The dependence graph of one function.

use std::sync::OnceLock;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::edges::Edges;
use crate::layout::Layout;
use crate::relations::{AliasResult, Region};
use crate::sites::Group;
use crate::{Access, Check, Dependence, Limit, Loop, Scope, UnknownGroup, Vector};

/// Checks that keep two accesses apart from some level inwards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Separation {
    pub from_level: usize,
    pub checks: SmallVec<[usize; 2]>,
    /// Whether all of them are taken as true.
    pub is_assumed: bool,
}

/// What two accesses have in common if their edges are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Base {
    Address(Group),
    /// This access has it, and so has each call whose callee's accesses were compared with it.
    Callees(usize),
}

/// The accesses of one function, their dependences, and what those allow for each loop.
///
/// Most edges are built when they are asked for, so a graph with millions of them takes little memory.
#[derive(Debug)]
pub struct Analysis {
    /// The instructions that touch memory, in text order.
    pub accesses: Vec<Access>,
    /// The natural loops; a parent comes before its children.
    pub loops: Vec<Loop>,
    /// The run-time checks that vectors and plans refer to.
    pub checks: Vec<Check>,
    /// The limits that made an edge wider, or kept a check or a verdict from being found. As a rule there are none.
    pub limits_reached: Vec<Limit>,
    pub(crate) scope: Scope,
    pub(crate) layout: std::sync::Arc<Layout>,
    pub(crate) regions: Vec<Region>,
    /// By access, its region and its position there.
    pub(crate) membership: Vec<Option<(u32, u32)>>,
    /// By access, the groups of its locations. Only accesses that share one are compared by address.
    pub(crate) bases: Vec<SmallVec<[Base; 1]>>,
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
        Edges::of(self).all_where(|_, _, _| true)
    }

    /// The dependences that [`Self::unknown_groups`] does not stand for.
    pub fn known_dependences(&self) -> impl Iterator<Item = Dependence> {
        Edges::of(self).all_where(|source, sink, alias| !self.is_grouped(source, sink, alias))
    }

    /// The pairs of which nothing is known, in few entries. They leave out which checks would separate them.
    pub fn unknown_groups(&self) -> &[UnknownGroup] {
        self.groups.get_or_init(|| self.find_groups())
    }

    /// The dependences from one access to another; none if the pair is out of scope, which [`Self::pair`] tells
    /// from independence.
    pub fn between(&self, source: usize, sink: usize) -> Vec<Dependence> {
        let mut found = Vec::new();
        Edges::of(self).between(source, sink, &mut found);
        found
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
    ///
    /// ```
    /// let module = depan::ir::parse("
    ///     define void @spin(ptr %p) {
    ///       br label %loop
    ///     loop:
    ///       %x = load i8, ptr %p
    ///       store i8 %x, ptr %p
    ///       br label %loop
    ///     }")?;
    /// let graph = depan::analyse(&module, &module.functions[0], &Default::default()).graph();
    /// assert_eq!((graph.node_count(), graph.edge_count()), (2, 3));
    /// assert!(graph.contains_edge(1.into(), 0.into()) && !graph.contains_edge(0.into(), 0.into()));
    /// # Ok::<(), depan::ir::ParseError>(())
    /// ```
    pub fn graph(&self) -> DiGraph<usize, Dependence> {
        let mut graph = DiGraph::new();
        (0..self.accesses.len()).for_each(|access| _ = graph.add_node(access));
        for edge in self.dependences() {
            graph.add_edge(NodeIndex::new(edge.source), NodeIndex::new(edge.sink), edge);
        }
        graph
    }

    /// What aliasing says of a pair in scope.
    pub(crate) fn alias(&self, source: usize, sink: usize) -> Option<AliasResult> {
        let (from, to) = ((*self.membership.get(source)?)?, (*self.membership.get(sink)?)?);
        (from.0 == to.0).then(|| self.regions[from.0 as usize].alias(from.1 as usize, to.1 as usize))?
    }

    pub(crate) fn shares_base(&self, a: usize, b: usize) -> bool {
        self.bases[a].iter().any(|base| self.bases[b].contains(base))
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
