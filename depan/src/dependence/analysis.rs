//! The dependence graph of one function.

use std::ops::Index;
use std::sync::OnceLock;

use depan_ir::{LoopId, ValueId};
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;
use typed_index_collections::TiSlice;

use super::edges::Edges;
use super::groups::Grouping;
use super::memory_links::Viewpoint;
use super::stored::StoredGraph;
use crate::access::Coverage;
use crate::limits::Limit;
use crate::report::{Access, AccessId, Check, CheckId, Dependence, Loop, MemoryLink, PairAnswer, Scope, UnknownGroup};

/// The accesses of one function, their dependences, and what those allow for each loop.
///
/// Most edges are built when they are asked for, so a graph with millions of them takes little memory.
#[derive(Debug)]
pub struct Analysis {
    /// The instructions that touch memory, in text order.
    pub accesses: Vec<Access>,
    /// The natural loops; a parent comes before its children. It is empty with [`Options::graph_only`](crate::Options::graph_only).
    pub loops: Vec<Loop>,
    /// The run-time checks that vectors and plans refer to.
    pub checks: Vec<Check>,
    /// The limits that made an edge wider, or kept a check or a verdict from being found. As a rule there are none.
    pub limits_reached: Vec<Limit>,
    pub(crate) scope: Scope,
    pub(crate) coverage: Coverage,
    pub(crate) stored: StoredGraph,
    pub(crate) groups: OnceLock<Vec<UnknownGroup>>,
}

impl Analysis {
    /// Every dependence in scope, sorted by source, sink and kind. A pair that has none is proved independent.
    pub fn dependences(&self) -> impl Iterator<Item = Dependence> {
        Edges::of(&self.stored).all_where(|_, _, _| true)
    }

    /// The dependences that [`Self::unknown_groups`] does not stand for.
    pub fn known_dependences(&self) -> impl Iterator<Item = Dependence> {
        Edges::of(&self.stored).all_where(|source, sink, alias| !self.grouping().is_grouped(source, sink, alias))
    }

    /// The pairs of which nothing is known, in few entries. They leave out which checks would separate them.
    pub fn unknown_groups(&self) -> &[UnknownGroup] {
        self.groups.get_or_init(|| self.grouping().find_groups())
    }

    /// The dependences from one access to another; none if the pair is out of scope, which [`Self::pair`] tells
    /// from independence.
    pub(crate) fn edges_if_in_scope(&self, source: AccessId, sink: AccessId) -> Vec<Dependence> {
        let mut found = Vec::new();
        Edges::of(&self.stored).between(source, sink, &mut found);
        found
    }

    /// The ids of the accesses that can run in a loop, ascending. Those on promoted stack slots are not among them.
    pub fn accesses_in(&self, id: LoopId) -> &[AccessId] {
        self.stored.layout.inside(id)
    }

    /// The dependences that order two accesses within one entry to a loop, by source, then by sink and then by kind.
    pub fn memory_links(&self, id: LoopId) -> impl Iterator<Item = MemoryLink> {
        Viewpoint::of(id, &self.stored, TiSlice::from_ref(&self.checks)).links()
    }

    /// The ids of the loops around both accesses, outermost first. A vector has one entry for each.
    pub fn common_loops(&self, a: AccessId, b: AccessId) -> SmallVec<[LoopId; 4]> {
        let can_run = |access: AccessId| self.stored.layout.places.get(access).is_some_and(Option::is_some);
        if can_run(a) && can_run(b) { self.stored.layout.common(a, b).loops.into() } else { SmallVec::new() }
    }

    /// The whole graph. Each node's weight is the id of an access, and its index is the number of that id.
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
    pub fn graph(&self) -> DiGraph<AccessId, Dependence> {
        let mut graph = DiGraph::new();
        for access in self.access_ids() {
            graph.add_node(access);
        }
        for edge in self.dependences() {
            graph.add_edge(NodeIndex::new(edge.source.index()), NodeIndex::new(edge.sink.index()), edge);
        }
        graph
    }

    /// The answer for two accesses, in both orders.
    ///
    /// ```
    /// use depan::{Options, PairAnswer, Scope};
    ///
    /// let module = depan::ir::parse("
    ///     define void @f(ptr noalias %p, ptr %q) {
    ///       store i8 0, ptr %p
    ///       store i8 0, ptr %q
    ///       ret void
    ///     }")?;
    /// let answer = |scope| {
    ///     let mut options = Options::default();
    ///     options.scope = scope;
    ///     let analysis = depan::analyse(&module, &module.functions[0], &options);
    ///     let stores: Vec<_> = analysis.access_ids().collect();
    ///     analysis.pair(stores[0], stores[1])
    /// };
    /// assert_eq!(answer(Scope::Nest), PairAnswer::Untested);
    /// assert_eq!(answer(Scope::Function), PairAnswer::Independent);
    /// # Ok::<(), depan::ir::ParseError>(())
    /// ```
    pub fn pair(&self, first: AccessId, second: AccessId) -> PairAnswer {
        if !self.is_in_scope(first, second) {
            return PairAnswer::Untested;
        }
        let mut found = self.edges_if_in_scope(first, second);
        if first != second {
            found.extend(self.edges_if_in_scope(second, first));
        }
        if found.is_empty() { PairAnswer::Independent } else { PairAnswer::Dependent(found) }
    }

    fn grouping(&self) -> Grouping<'_> {
        Grouping { graph: &self.stored, accesses: TiSlice::from_ref(&self.accesses) }
    }

    fn is_in_scope(&self, a: AccessId, b: AccessId) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|access| self.stored.layout.places.get(access)?.as_ref()) else {
            return false;
        };
        if !self.coverage.is_tested(a) || !self.coverage.is_tested(b) {
            return false;
        }
        match self.scope {
            Scope::Nest => a.nest().is_some() && a.nest() == b.nest(),
            Scope::Function => true,
        }
    }

    /// Its accesses, in text order.
    pub fn access_ids(&self) -> impl ExactSizeIterator<Item = AccessId> + use<> {
        (0..self.accesses.len()).map(AccessId::new)
    }

    /// The ids of its [`loops`](Self::loops); a parent comes before its children.
    pub fn loop_ids(&self) -> impl ExactSizeIterator<Item = LoopId> + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    /// Its run-time checks.
    pub fn check_ids(&self) -> impl ExactSizeIterator<Item = CheckId> + use<> {
        (0..self.checks.len()).map(CheckId::new)
    }

    /// The access that an instruction is, if it touches memory. It takes time linear in the number of accesses.
    pub fn access_of(&self, instruction: ValueId) -> Option<AccessId> {
        self.accesses.iter().position(|access| access.instruction == instruction).map(AccessId::new)
    }
}

impl Index<AccessId> for Analysis {
    type Output = Access;

    fn index(&self, id: AccessId) -> &Access {
        &self.accesses[id.index()]
    }
}

impl Index<LoopId> for Analysis {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}

impl Index<CheckId> for Analysis {
    type Output = Check;

    fn index(&self, id: CheckId) -> &Check {
        &self.checks[id.index()]
    }
}
