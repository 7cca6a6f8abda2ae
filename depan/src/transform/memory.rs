//! The dependences through memory within one entry to a nest, each with the checks that rule it out.
//!
//! Between two arrays, those checks say that the two do not overlap. Within one array they are the graph's own, such as that a
//! row fits its leading dimension.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use depan_ir::ValueId;
use depan_scev::{ExprId, Scev};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dependence::{Cause, Dependence, Level};
use crate::access::SiteId;
use crate::checks::{Separations, Span, Stream, share_address_space};
use crate::loops::plans::OneEntry;
use crate::loops::statements::StatementGraph;
use crate::report::{self, AccessId, Check, CheckId, Distances, Kind, Reason, StatementId, Vector};

/// A dependence between two instructions.
#[derive(Clone, Debug)]
pub(super) struct MemoryDependence {
    /// The source and the sink.
    pub instructions: [ValueId; 2],
    kind: Kind,
    reason: Option<Reason>,
    levels: SmallVec<[Level; 4]>,
    /// It is empty if no check rules the link out.
    pub unless: Vec<CheckId>,
}

impl MemoryDependence {
    /// The same between the statements of its instructions.
    pub fn between(&self, source: StatementId, sink: StatementId) -> Dependence {
        let cause = Cause::Memory { instructions: self.instructions, reason: self.reason };
        Dependence { source, sink, kind: self.kind, cause, levels: self.levels.clone(), unless: self.unless.clone() }
    }

    pub fn is_ruled_out_by(&self, passed: &BTreeSet<CheckId>) -> bool {
        !self.unless.is_empty() && self.unless.iter().all(|check| passed.contains(check))
    }
}

/// Numbers checks. Each comes after those that make its loads safe, so any of them may be made in the order of their ids.
#[derive(Default)]
pub(super) struct CheckList(pub IndexSet<Check>);

impl CheckList {
    pub fn ids_of(&mut self, checks: impl IntoIterator<Item = Check>) -> Vec<CheckId> {
        checks.into_iter().map(|check| CheckId::new(self.0.insert_full(check).0)).collect()
    }
}

/// Pairs of sites on two bases, which share their checks.
type Bases = [ExprId; 2];

pub(super) fn find(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    entry: &OneEntry,
    checks: &mut CheckList,
) -> Vec<MemoryDependence> {
    let mut edges = Vec::new();
    for (&source, &sink) in itertools::iproduct!(graph.members, graph.members) {
        let is_within_entry = |vector: &Vector| Distances::of(vector, graph.level()).is_some();
        let found = graph.analysis.edges_if_in_scope(source, sink).into_iter();
        edges.extend(found.filter(|edge| edge.kind != Kind::Input && edge.vectors.iter().any(is_within_entry)));
    }
    let mut finder =
        CheckFinder { scev, graph, entry, checks, streams: FxHashMap::default(), of_graph: FxHashMap::default() };
    let separated = finder.separate(edges.iter().map(|edge| [edge.source, edge.sink]).dedup());

    let mut links = Vec::new();
    for edge in &edges {
        let instructions = [edge.source, edge.sink].map(|access| graph.accesses.instructions[access]);
        let loops = graph.accesses.layout.common(edge.source, edge.sink).loops;
        for vector in edge.vectors.iter().filter(|vector| Distances::of(vector, graph.level()).is_some()) {
            let unless = match separated.get(&[edge.source, edge.sink]) {
                Some(checks) if checks.is_empty() => continue,
                Some(checks) => checks.clone(),
                None => finder.checks_of_graph(edge, vector),
            };
            let levels =
                (graph.level()..loops.len()).map(|position| level(vector, position, loops[position])).collect();
            links.push(MemoryDependence { instructions, kind: edge.kind, reason: edge.reason, levels, unless });
        }
    }
    links
}

fn level(vector: &Vector, position: usize, id: depan_ir::LoopId) -> Level {
    let distance = vector.distance[position];
    let if_carrying = vector.min_distance.filter(|_| vector.carrying_level() == Some(position));
    let least_distance = distance.map(i64::unsigned_abs).or(if_carrying).unwrap_or(1);
    Level { id, direction: vector.direction[position], distance, least_distance }
}

struct CheckFinder<'f, 'g, 's> {
    scev: &'f mut Scev<'s>,
    graph: &'f StatementGraph<'g>,
    entry: &'f OneEntry,
    checks: &'f mut CheckList,
    /// By the first site of a class.
    streams: FxHashMap<SiteId, Option<Rc<Stream>>>,
    /// What each list of the graph's checks has become.
    of_graph: FxHashMap<Vec<CheckId>, Vec<CheckId>>,
}

impl CheckFinder<'_, '_, '_> {
    /// The graph's checks against a vector, if they can be made before the nest.
    fn checks_of_graph(&mut self, edge: &report::Dependence, vector: &Vector) -> Vec<CheckId> {
        let graph = self.graph;
        // Only a loop that ends before it gets that far could pass a check against an exact distance.
        let is_certain =
            edge.reason.is_none() && vector.carrying_level().is_some_and(|level| vector.distance[level].is_some());
        let is_around =
            |&check: &CheckId| graph.analysis[check].in_loop.is_none_or(|id| graph.flow.encloses(id, graph.id));
        if is_certain || !vector.unless.iter().all(is_around) {
            return Vec::new();
        }
        let make = || {
            let checks = vector.unless.iter().map(|&check| graph.analysis[check].clone()).collect();
            self.checks.ids_of(self.entry.with_safe_loads(self.scev, graph, checks).unwrap_or_default())
        };
        self.of_graph.entry(vector.unless.to_vec()).or_insert_with(make).clone()
    }

    /// For each pair of accesses to different arrays that can be kept apart, the checks which do that.
    fn separate(&mut self, pairs: impl Iterator<Item = [AccessId; 2]>) -> FxHashMap<[AccessId; 2], Vec<CheckId>> {
        let mut separations = BTreeMap::<Bases, Separations>::new();
        let mut separable = Vec::new();
        for pair in pairs {
            if let Some(bases) = self.add_pair(pair, &mut separations) {
                separable.push((pair, bases));
            }
        }
        let mut checks_of_bases = BTreeMap::new();
        for (bases, separation) in separations {
            let checks = separation.into_checks(self.scev, &self.graph.accesses.names);
            if let Some(checks) = self.entry.with_safe_loads(self.scev, self.graph, checks) {
                checks_of_bases.insert(bases, self.checks.ids_of(checks));
            }
        }
        let with_checks = |(pair, bases): ([AccessId; 2], Vec<Bases>)| {
            let lists: Vec<_> = bases.iter().map(|bases| checks_of_bases.get(bases).cloned()).collect::<Option<_>>()?;
            Some((pair, lists.concat()))
        };
        separable.into_iter().filter_map(with_checks).collect()
    }

    /// Asks that the sites of two accesses are apart. Returns whose checks that takes, or `None` if no check can do it.
    fn add_pair(&mut self, pair: [AccessId; 2], separations: &mut BTreeMap<Bases, Separations>) -> Option<Vec<Bases>> {
        let accesses = self.graph.accesses;
        let mut needed = Vec::new();
        for (source, sink) in itertools::iproduct!(accesses.sites.ids_of(pair[0]), accesses.sites.ids_of(pair[1])) {
            let sites = [source, sink].map(|site| &accesses.sites.all[site]);
            let Some(alias) = accesses.aliasing.alias(sites[0], sites[1]) else { continue };
            if alias.reason != Reason::MayAlias || sites[0].base() == sites[1].base() {
                return None;
            }
            let streams = [self.stream(source)?, self.stream(sink)?];
            let mut bases = streams.each_ref().map(|stream| stream.base);
            bases.sort();
            if bases[0] == bases[1] || !share_address_space(self.graph.function, sites) {
                return None;
            }
            let separation = separations.entry(bases).or_insert_with(|| Separations::new(self.graph.id));
            separation.add(self.scev, streams.each_ref(), Span::Whole).ok()?;
            needed.push(bases);
        }
        Some(needed).filter(|needed| !needed.is_empty())
    }

    fn stream(&mut self, site: SiteId) -> Option<Rc<Stream>> {
        let (graph, site) = (self.graph, &self.graph.accesses.sites.all[site]);
        let make = || Stream::new(self.scev, &graph.accesses.names, site.footprint.as_ref()?, graph.id).map(Rc::new);
        self.streams.entry(site.class).or_insert_with(make).clone()
    }
}
