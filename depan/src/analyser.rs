//! Runs the analysis of one function: finds the pairs that can conflict, tests them, and gathers the graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use depan_ir::{ControlFlow, Function, Module, ValueId};
use depan_scev::{Scev, Stats};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Separation;
use crate::checks::Checker;
use crate::edges::{reason_in, widest_vectors};
use crate::layout::{Layout, Nest};
use crate::limits::Reached;
use crate::memory::Memory;
use crate::naming::Names;
use crate::pairs::{Found, Pair, Side, Tester};
use crate::relations::{Aliasing, Contact, Region};
use crate::sites::{Group, Sites, access_instructions};
use crate::statements::Subject;
use crate::verdicts::judge_loops;
use crate::{Analysis, CheckKind, Dependence, Limit, Options, Reason, Scope, Vector};

/// The analysis of one function, with all that is needed to explain it.
pub struct Analyser<'a> {
    pub(crate) options: Options,
    pub(crate) aliasing: Aliasing<'a>,
    pub(crate) scev: Scev<'a>,
    /// By access.
    pub(crate) instructions: Vec<ValueId>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) sites: Sites,
    pub(crate) checker: Checker<'a>,
    /// By access, its nest, if that is a loop with few enough accesses for checks.
    checked_nests: Vec<Option<Nest>>,
    pub(crate) tester: Tester,
    /// The limits that the pair tests so far have lost something to.
    reached: Reached,
    /// The distinct lists of vectors, which are far fewer than the edges.
    vector_lists: FxHashSet<Arc<[Vector]>>,
}

impl<'a> Analyser<'a> {
    /// Finds the accesses of a function and their addresses.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow, options: &Options) -> Self {
        let memory = Memory::new(module, function, flow, !options.ignore_tbaa);
        let mut scev = Scev::with_limits(module, function, flow, options.limits.of_core());
        let invariant = memory.invariant_loads();
        let repeated = invariant.iter().map(|load| (load.load, load.same_as)).chain(memory.equal_loads());
        scev.declare_loads(invariant.iter().map(|load| (load.load, load.throughout)), repeated);

        let instructions = access_instructions(function, memory.touches());
        let layout = Layout::new(function, flow, instructions.iter().copied());
        let sites = Sites::new(&mut scev, memory.touches(), &instructions, &layout, &options.limits);
        let nests = || layout.places.iter().map(|place| place.as_ref()?.nest());
        let mut sizes = vec![0; flow.loop_count()];
        nests().for_each(|nest| {
            if let Some(Nest::Loop(id)) = nest {
                sizes[id.index()] += 1;
            }
        });
        let is_checked = |nest: &Nest| matches!(nest, Nest::Loop(id) if sizes[id.index()] <= options.limits.count(Limit::CheckedAccesses));
        let checked_nests = nests().map(|nest| nest.filter(is_checked)).collect();
        Self {
            options: options.clone(),
            aliasing: Aliasing { memory, function, flow, input_dependences: options.input_dependences },
            scev,
            instructions,
            layout: Arc::new(layout),
            sites,
            checker: Checker::new(Names { module, function }, options.assume.clone()),
            checked_nests,
            tester: Tester::new(flow, options.limits),
            reached: Reached::default(),
            vector_lists: FxHashSet::default(),
        }
    }

    /// The SCEV core, which knows the loads that aliasing has shown to be invariant.
    #[doc(hidden)]
    pub fn scev(&mut self) -> &mut Scev<'a> {
        &mut self.scev
    }

    /// How much work the SCEV core and the solver have done.
    #[doc(hidden)]
    pub fn stats(&self) -> Stats {
        self.scev.stats()
    }

    /// Tests every pair in scope and judges every loop.
    pub fn analyse(&mut self) -> Analysis {
        let count = self.instructions.len();
        let regions = self.regions();
        self.tester = Tester::new(self.aliasing.flow, self.options.limits);
        self.reached = Reached::when(!self.sites.crowded.is_empty(), Limit::ComparedPairs);
        let mut analysis = Analysis {
            accesses: self
                .instructions
                .iter()
                .enumerate()
                .map(|(access, &value)| self.sites.describe(&mut self.scev, access, value))
                .collect(),
            loops: Vec::new(),
            checks: Vec::new(),
            limits_reached: Vec::new(),
            scope: self.options.scope,
            layout: self.layout.clone(),
            regions: Vec::new(),
            membership: vec![None; count],
            bases: (0..count).map(|access| self.sites.groups_of(access)).collect(),
            tested: vec![Vec::new(); count],
            separations: FxHashMap::default(),
            assumes_no_overlap: self.options.assume.contains(&CheckKind::NoOverlap),
            groups: Default::default(),
        };
        for (number, region) in regions.iter().enumerate() {
            for (position, &access) in region.members.iter().enumerate() {
                analysis.membership[access] = Some((number as u32, position as u32));
            }
            self.test_region(region, &mut analysis);
            self.separate_region(region, &mut analysis);
        }
        analysis.tested.iter_mut().for_each(|edges| edges.sort_unstable_by_key(|edge| (edge.sink, edge.kind)));
        analysis.regions = regions;
        analysis.checks = self.checker.checks();
        let (aliasing, sites, limits) = (&self.aliasing, &self.sites, &self.options.limits);
        let (loops, lost) = judge_loops(&mut self.scev, &Subject { aliasing, sites, analysis: &analysis, limits });
        (analysis.loops, analysis.limits_reached) = (loops, (self.reached | lost).to_vec());
        analysis
    }

    fn regions(&self) -> Vec<Region> {
        let mut members: BTreeMap<Option<Nest>, Vec<usize>> = BTreeMap::new();
        for (access, place) in
            self.layout.places.iter().enumerate().filter(|&(access, _)| !self.sites.of(access).is_empty())
        {
            match (place, self.options.scope) {
                (Some(_), Scope::Function) => members.entry(None).or_default().push(access),
                (Some(place), _) if place.nest().is_some() => members.entry(place.nest()).or_default().push(access),
                _ => {}
            }
        }
        members
            .into_iter()
            .map(|(nest, members)| Region::new(&self.aliasing, &self.sites, members, nest.is_some()))
            .collect()
    }

    /// Tests the pairs that share a base.
    fn test_region(&mut self, region: &Region, analysis: &mut Analysis) {
        let mut users: FxHashMap<Group, Vec<usize>> = FxHashMap::default();
        let (mut firsts, mut edges) = (Vec::new(), Vec::new());
        for (second, &b) in region.members.iter().enumerate() {
            for &base in &analysis.bases[b] {
                let users = users.entry(base).or_default();
                users.push(second);
                firsts.extend(users.iter().filter_map(|&first| Some((first, region.contact(first, second)?))));
            }
            if analysis.bases[b].len() > 1 {
                firsts.sort_unstable_by_key(|first| first.0);
                firsts.dedup();
            }
            for (first, contact) in firsts.drain(..) {
                let a = region.members[first];
                match [a, b].map(|access| self.sites.positions_of(access)) {
                    [x, y] if x.len() + y.len() == 2 => self.add_edges([x.start, y.start], contact, &mut edges),
                    _ => edges = self.test_accesses(a, b),
                }
                edges.drain(..).for_each(|edge| analysis.tested[edge.source].push(edge));
            }
        }
    }

    /// Finds the checks that separate the pairs on different bases.
    fn separate_region(&mut self, region: &Region, analysis: &mut Analysis) {
        let checked = region.members.iter().enumerate();
        let checked = checked.filter_map(|(position, &access)| Some((self.checked_nests[access]?, position, access)));
        for members in checked.sorted_unstable().collect_vec().chunk_by(|a, b| a.0 == b.0) {
            for (&(nest, first, a), &(_, second, b)) in members.iter().tuple_combinations() {
                if region.contact(first, second).is_some_and(|contact| contact.reason == Reason::MayAlias)
                    && !analysis.shares_base(a, b)
                    && let Some(separation) = self.separate_accesses(a, b, nest)
                {
                    analysis.separations.insert((a, b), separation);
                }
            }
        }
    }

    /// The nest of two accesses, if they have the same one and it is small enough for checks.
    fn checked_nest(&self, a: usize, b: usize) -> Option<Nest> {
        self.checked_nests[a].filter(|&nest| self.checked_nests[b] == Some(nest))
    }

    fn separate_accesses(&mut self, a: usize, b: usize, nest: Nest) -> Option<Separation> {
        let common = self.layout.common(a, b);
        let (mut from_level, mut checks) = (0, Vec::new());
        for (x, y) in itertools::iproduct!(self.sites.positions_of(a), self.sites.positions_of(b)) {
            if let Some(contact) = self.aliasing.contact(&self.sites.all[x], &self.sites.all[y]) {
                (contact.reason == Reason::MayAlias).then_some(())?;
                let (level, more) = self.checker.separate(&mut self.scev, &self.sites, [x, y], nest, &common)?;
                from_level = from_level.max(level);
                checks.extend(more);
            }
        }
        Some(self.checker.separation(from_level, checks))
    }

    /// The dependences between two accesses that can run, in both orders.
    pub(crate) fn test_accesses(&mut self, a: usize, b: usize) -> Vec<Dependence> {
        let mut edges = Vec::new();
        self.aliasing
            .contacts(&self.sites, a, b)
            .into_iter()
            .for_each(|(positions, contact)| self.add_edges(positions, contact, &mut edges));
        edges
    }

    /// Tests two touches, and adds what it finds to the `edges` between their accesses.
    fn add_edges(&mut self, positions: [usize; 2], contact: Contact, edges: &mut Vec<Dependence>) {
        let [a, b] = positions.map(|site| self.sites.all[site].access);
        let found = self.test_touches(positions, contact);
        let orders = [(a, b, contact.kinds), (b, a, contact.kinds.reversed())];
        for (order, (source, sink, kinds)) in orders.into_iter().enumerate() {
            let (vectors, reason) = (&found.vectors[order][..], found.reasons[order]);
            for kind in kinds.each().filter(|_| !vectors.is_empty()) {
                match edges.iter_mut().find(|edge| (edge.source, edge.sink, edge.kind) == (source, sink, kind)) {
                    Some(edge) => {
                        edge.reason = Reason::of_both(edge.reason, reason);
                        edge.vectors = edge.vectors.iter().chain(vectors).unique().cloned().collect();
                    }
                    None => edges.push(Dependence { source, sink, kind, reason, vectors: self.shared_list(vectors) }),
                }
            }
        }
    }

    fn shared_list(&mut self, vectors: &[Vector]) -> Arc<[Vector]> {
        self.vector_lists.get(vectors).cloned().unwrap_or_else(|| {
            let list = Arc::<[Vector]>::from(vectors);
            self.vector_lists.insert(list.clone());
            list
        })
    }

    fn test_touches(&mut self, positions: [usize; 2], contact: Contact) -> Found {
        let [a, b] = positions.map(|site| self.sites.all[site].access);
        let (nest, common) = (self.checked_nest(a, b), self.layout.common(a, b));
        if let Some(pair) = comparable(&self.sites, &self.layout, positions, contact) {
            let mut found = self.tester.test(&self.scev, &pair);
            if let Some(nest) = nest.filter(|_| !found.is_empty()) {
                self.checker.narrow_pair(
                    (&mut self.scev, &mut self.tester),
                    &self.sites,
                    positions,
                    nest,
                    &pair,
                    &mut found,
                );
            }
            self.reached |= found.reached;
            return found;
        }
        let mut vectors = [(a, b), (b, a)]
            .map(|(source, sink)| widest_vectors(&common, contact, self.layout.can_precede(source, sink, &common)));
        if let Some(nest) = nest.filter(|_| contact.reason == Reason::MayAlias)
            && let Some((level, checks)) = self.checker.separate(&mut self.scev, &self.sites, positions, nest, &common)
        {
            let separation = self.checker.separation(level, checks);
            vectors.iter_mut().for_each(|vectors| separation.apply(vectors));
        }
        Found { vectors, reasons: [Some(reason_in(&common, contact.reason)); 2], ..Found::default() }
    }
}

/// The pair test of two touches, if their addresses decide and have one base.
pub(crate) fn comparable<'p>(
    sites: &'p Sites,
    layout: &'p Layout,
    positions: [usize; 2],
    contact: Contact,
) -> Option<Pair<'p>> {
    let [x, y] = positions.map(|site| &sites.all[site]);
    let (first, second) = (x.footprint.as_ref()?, y.footprint.as_ref()?);
    let is_reentered = [x, y].iter().all(|site| layout.place(site.access).is_reentered);
    (contact.reason != Reason::Ordering && x.base() == y.base() && !is_reentered).then(|| {
        let common = layout.common(x.access, y.access);
        let can_precede =
            [(x, y), (y, x)].map(|(source, sink)| layout.can_precede(source.access, sink.access, &common));
        Pair {
            sides: [Side::of(first), Side::of(second)],
            common,
            contact,
            can_precede,
            is_self: positions[0] == positions[1],
        }
    })
}
