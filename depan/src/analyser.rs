//! Runs the analysis of one function: finds the pairs that can conflict, tests them, and gathers the graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use depan_ir::{ControlFlow, Function, Module, ValueId};
use depan_scev::{ExprId, Scev, Stats};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{reason_in, widest_vectors};
use crate::checks::{Checker, MAX_CHECKED_ACCESSES};
use crate::layout::{Layout, Nest};
use crate::memory::Memory;
use crate::naming::Names;
use crate::pairs::{Found, Pair, Side};
use crate::relations::{Aliasing, Contact, Region};
use crate::sites::{Sites, access_instructions};
use crate::{Analysis, CheckKind, Dependence, Options, Reason, Scope};

/// The analysis of one function, with all that is needed to explain it.
pub struct Analyser<'a> {
    pub(crate) options: Options,
    pub(crate) aliasing: Aliasing<'a>,
    pub(crate) scev: Scev<'a>,
    /// By access.
    pub(crate) instructions: Vec<ValueId>,
    /// The reverse of `instructions`, for those that can run.
    pub(crate) access_ids: FxHashMap<ValueId, usize>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) sites: Sites,
    pub(crate) checker: Checker<'a>,
    nest_sizes: FxHashMap<Nest, usize>,
}

impl<'a> Analyser<'a> {
    /// Finds the accesses of a function and their addresses.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow, options: &Options) -> Self {
        let memory = Memory::new(module, function, flow, !options.ignore_tbaa);
        let mut scev = Scev::new(module, function, flow);
        let invariant = memory.invariant_loads();
        let repeated = invariant.iter().map(|load| (load.load, load.same_as)).chain(memory.equal_loads());
        scev.declare_loads(invariant.iter().map(|load| (load.load, load.throughout)), repeated);

        let instructions = access_instructions(function, memory.touches());
        let layout = Layout::new(function, flow, instructions.iter().copied());
        let sites = Sites::new(&mut scev, memory.touches(), &instructions, &layout);
        let mut nest_sizes = FxHashMap::default();
        layout
            .places
            .iter()
            .flatten()
            .filter_map(|place| place.nest())
            .for_each(|nest| *nest_sizes.entry(nest).or_default() += 1);
        Self {
            options: options.clone(),
            aliasing: Aliasing { memory, function, flow, input_dependences: options.input_dependences },
            scev,
            access_ids: instructions
                .iter()
                .copied()
                .zip(0..)
                .filter(|&(_, access)| layout.places[access].is_some())
                .collect(),
            instructions,
            layout: Arc::new(layout),
            sites,
            checker: Checker::new(Names { module, function }, options.assume.clone()),
            nest_sizes,
        }
    }

    /// The SCEV core, which knows the loads that aliasing has shown to be invariant.
    pub fn scev(&mut self) -> &mut Scev<'a> {
        &mut self.scev
    }

    /// How much work the SCEV core and the solver have done.
    pub fn stats(&self) -> Stats {
        self.scev.stats()
    }

    /// Tests every pair in scope and judges every loop.
    pub fn analyse(&mut self) -> Analysis {
        let count = self.instructions.len();
        let regions = self.regions();
        let mut analysis = Analysis {
            accesses: self
                .instructions
                .iter()
                .enumerate()
                .map(|(access, &value)| self.sites.describe(&mut self.scev, access, value))
                .collect(),
            loops: Vec::new(),
            checks: Vec::new(),
            layout: self.layout.clone(),
            regions: Vec::new(),
            membership: vec![None; count],
            bases: (0..count)
                .map(|access| self.sites.of(access).iter().filter_map(|site| site.base()).unique().collect())
                .collect(),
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
        analysis.tested.iter_mut().for_each(|edges| edges.sort_by_key(|edge| (edge.sink, edge.kind)));
        analysis.regions = regions;
        analysis.checks = self.checker.checks();
        analysis.loops = self.judge_loops(&analysis);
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
        let mut users: FxHashMap<ExprId, Vec<usize>> = FxHashMap::default();
        for (second, &b) in region.members.iter().enumerate() {
            let mut firsts: Vec<usize> = Vec::new();
            for &base in &analysis.bases[b] {
                let users = users.entry(base).or_default();
                users.push(second);
                firsts.extend(users.iter().filter(|&&first| region.contact(first, second).is_some()));
            }
            if analysis.bases[b].len() > 1 {
                firsts.sort_unstable();
                firsts.dedup();
            }
            for first in firsts {
                self.test_accesses(region.members[first], b)
                    .into_iter()
                    .for_each(|edge| analysis.tested[edge.source].push(edge));
            }
        }
    }

    /// Finds the checks that separate the pairs on different bases.
    fn separate_region(&mut self, region: &Region, analysis: &mut Analysis) {
        let checked = region
            .members
            .iter()
            .enumerate()
            .filter_map(|(position, &access)| Some((self.checked_nest(access, access)?, (position, access))));
        for members in checked.into_grouping_map().collect::<Vec<_>>().into_iter().sorted().map(|entry| entry.1) {
            for (&(first, a), &(second, b)) in members.iter().tuple_combinations() {
                if region.contact(first, second).is_some_and(|contact| contact.reason == Reason::MayAlias)
                    && !analysis.shares_base(a, b)
                    && let Some(separation) = self.separate_accesses(a, b)
                {
                    analysis.separations.insert((a, b), separation);
                }
            }
        }
    }

    /// The nest of two accesses, if they have the same one and it is small enough for checks.
    fn checked_nest(&self, a: usize, b: usize) -> Option<Nest> {
        let nest = self.layout.place(a).nest().filter(|&nest| self.layout.place(b).nest() == Some(nest))?;
        (matches!(nest, Nest::Loop(_)) && self.nest_sizes[&nest] <= MAX_CHECKED_ACCESSES).then_some(nest)
    }

    fn separate_accesses(&mut self, a: usize, b: usize) -> Option<crate::analysis::Separation> {
        let (nest, common) = (self.checked_nest(a, b)?, self.layout.common(a, b));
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

    /// The pairs of touches of two accesses that aliasing does not separate. Each is listed in one order only.
    pub(crate) fn contacts(&self, a: usize, b: usize) -> SmallVec<[([usize; 2], Contact); 2]> {
        let pairs = itertools::iproduct!(self.sites.positions_of(a), self.sites.positions_of(b))
            .filter(|(x, y)| a != b || x <= y);
        pairs
            .filter_map(|(x, y)| Some(([x, y], self.aliasing.contact(&self.sites.all[x], &self.sites.all[y])?)))
            .collect()
    }

    /// The dependences between two accesses that can run, in both orders.
    pub(crate) fn test_accesses(&mut self, a: usize, b: usize) -> Vec<Dependence> {
        let mut edges: Vec<Dependence> = Vec::new();
        for (positions, contact) in self.contacts(a, b) {
            let found = self.test_touches(positions, contact);
            let orders = [(a, b, contact.kinds), (b, a, contact.kinds.reversed())];
            for ((source, sink, kinds), vectors, reason) in itertools::izip!(orders, found.vectors, found.reasons) {
                for kind in kinds.each().filter(|_| !vectors.is_empty()) {
                    match edges.iter_mut().find(|edge| (edge.source, edge.sink, edge.kind) == (source, sink, kind)) {
                        Some(edge) => {
                            edge.reason = edge.reason.or(reason);
                            edge.vectors = edge.vectors.iter().chain(&vectors).unique().cloned().collect();
                        }
                        None => edges.push(Dependence { source, sink, kind, reason, vectors: vectors.clone() }),
                    }
                }
            }
        }
        edges
    }

    fn test_touches(&mut self, positions: [usize; 2], contact: Contact) -> Found {
        let [a, b] = positions.map(|site| self.sites.all[site].access);
        let (nest, common) = (self.checked_nest(a, b), self.layout.common(a, b));
        if let Some(pair) = comparable(&self.sites, &self.layout, positions, contact) {
            let mut found = pair.test(&self.scev);
            if let Some(nest) = nest.filter(|_| !found.is_empty()) {
                self.checker.narrow_pair(&mut self.scev, &self.sites, positions, nest, &pair, &mut found);
            }
            return found;
        }
        let mut vectors =
            [(a, b), (b, a)].map(|(source, sink)| widest_vectors(&self.layout, source, sink, &common, contact));
        if let Some(nest) = nest.filter(|_| contact.reason == Reason::MayAlias)
            && let Some((level, checks)) = self.checker.separate(&mut self.scev, &self.sites, positions, nest, &common)
        {
            let separation = self.checker.separation(level, checks);
            vectors.iter_mut().for_each(|vectors| separation.apply(vectors));
        }
        Found { vectors, reasons: [Some(reason_in(&common, contact.reason)); 2], may_lap: false }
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
            use_shortcuts: true,
        }
    })
}
