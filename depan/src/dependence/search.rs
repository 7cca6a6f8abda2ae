//! The edges between two accesses, from the pair test where addresses decide and from aliasing elsewhere.

use std::sync::Arc;

use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edges::{reason_in, widest_vectors};
use crate::access::{Accesses, AliasResult, Entries, Nest, SiteId, SitePair};
use crate::checks::{Checker, PairInNest, Separation};
use crate::limits::{Limits, Reached};
use crate::pairs::{Found, Pair, Question, Tester};
use crate::report::{AccessId, Dependence, Reason, Vector};

/// How many answers for pairs of classes are kept at once. Each takes some hundreds of bytes.
const MAX_ANSWERS: usize = 14_000;

/// What aliasing and the pair test said of two locations.
pub(crate) struct Trace {
    pub alias: AliasResult,
    pub found: Found,
}

/// A run of pair tests. Each run has the whole of the [`Limits`] to spend.
pub(crate) struct EdgeSearch<'s, 'a, 'c> {
    accesses: &'s Accesses<'s>,
    scev: &'s mut Scev<'a>,
    checker: &'s mut Checker<'c>,
    tester: Tester<'s>,
    /// One entry is analysed for its plans, to which what holds under checks matters most. So that has steps of its own.
    under_checks: Option<Tester<'s>>,
    /// The limits that the tests so far have lost something to.
    pub reached: Reached,
    /// The distinct lists of vectors, which are far fewer than the edges.
    vector_lists: FxHashSet<Arc<[Vector]>>,
    /// For the pairs of classes of which one has several sites.
    answers: FxHashMap<Question, Found>,
}

impl<'s, 'a, 'c> EdgeSearch<'s, 'a, 'c> {
    pub fn new(
        accesses: &'s Accesses<'s>,
        scev: &'s mut Scev<'a>,
        checker: &'s mut Checker<'c>,
        limits: Limits,
    ) -> Self {
        let new_tester = || Tester::new(accesses.aliasing.flow, accesses.entries, limits);
        let tester = new_tester();
        let under_checks = (accesses.entries != Entries::All).then(new_tester);
        Self {
            answers: FxHashMap::default(),
            accesses,
            scev,
            checker,
            tester,
            under_checks,
            reached: Reached::default(),
            vector_lists: FxHashSet::default(),
        }
    }

    /// The checks under which two accesses of `nest` on different bases do not meet.
    pub fn separation(&mut self, a: AccessId, b: AccessId, nest: Nest) -> Option<Separation> {
        let Accesses { aliasing, layout, sites, .. } = self.accesses;
        let common = layout.common(a, b);
        let (mut from_level, mut checks) = (0, Vec::new());
        for (x, y) in itertools::iproduct!(sites.ids_of(a), sites.ids_of(b)) {
            if let Some(alias) = aliasing.alias(&sites.all[x], &sites.all[y]) {
                if alias.reason != Reason::MayAlias {
                    return None;
                }
                let (level, more) = self.checker.separate(self.scev, sites, [x, y], nest, &common)?;
                from_level = from_level.max(level);
                checks.extend(more);
            }
        }
        Some(self.checker.separation(from_level, checks))
    }

    /// The dependences between two accesses that can run, in both orders.
    pub fn between(&mut self, a: AccessId, b: AccessId) -> Vec<Dependence> {
        let mut edges = Vec::new();
        for SitePair { site_ids, alias } in self.accesses.aliases(a, b) {
            self.add_edges(site_ids, alias, &mut edges);
        }
        edges
    }

    /// The dependences between two accesses, with what was found for each pair of their locations.
    pub fn traced(&mut self, a: AccessId, b: AccessId) -> (Vec<Dependence>, Vec<Trace>) {
        let mut edges = Vec::new();
        let mut traces = Vec::new();
        for SitePair { site_ids, alias } in self.accesses.aliases(a, b) {
            let found = self.add_edges(site_ids, alias, &mut edges);
            traces.push(Trace { alias, found });
        }
        (edges, traces)
    }

    /// Tests two locations, and adds what it finds to the `edges` between their accesses.
    pub fn add_edges(&mut self, site_ids: [SiteId; 2], alias: AliasResult, edges: &mut Vec<Dependence>) -> Found {
        let [a, b] = site_ids.map(|site| self.accesses.sites.all[site].access);
        let found = self.test_locations(site_ids, alias);
        let orders = [(a, b, alias.kinds), (b, a, alias.kinds.reversed())];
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
        found
    }

    fn shared_list(&mut self, vectors: &[Vector]) -> Arc<[Vector]> {
        if let Some(known) = self.vector_lists.get(vectors) {
            return known.clone();
        }
        let list = Arc::<[Vector]>::from(vectors);
        self.vector_lists.insert(list.clone());
        list
    }

    /// Tests a pair, or recalls the answer for the first sites of their classes.
    fn test_classes(&mut self, site_ids: [SiteId; 2], pair: &Pair<'_>) -> Found {
        let classes = site_ids.map(|site| self.accesses.sites.all[site].class);
        if !classes.iter().any(|&class| self.accesses.sites.all[class].stands_for_others) {
            return self.test_pair(site_ids, pair);
        }
        let question = Question::of(pair, classes);
        if !self.answers.contains_key(&question) {
            let firsts = Pair::of(self.accesses, question.classes, pair.alias).expect("a class has one base");
            let found = self.test_pair(question.classes, &question.asked(firsts));
            if self.answers.len() == MAX_ANSWERS {
                self.answers.clear();
            }
            self.answers.insert(question, found);
        }
        question.apply(self.answers[&question].clone(), pair, classes)
    }

    /// Tests a pair, and marks the vectors that checks would remove.
    fn test_pair(&mut self, site_ids: [SiteId; 2], pair: &Pair<'_>) -> Found {
        let sites = &self.accesses.sites;
        let mut found = self.tester.test(self.scev, pair);
        let [a, b] = site_ids.map(|site| sites.all[site].access);
        if !found.is_empty()
            && let Some(nest) = self.accesses.checked_nest(a, b)
        {
            let tester = self.under_checks.as_mut().unwrap_or(&mut self.tester);
            self.checker.narrow_pair(self.scev, tester, PairInNest { sites, site_ids, nest }, pair, &mut found);
        }
        found
    }

    /// The vectors of two locations, from their addresses if those can be compared.
    fn test_locations(&mut self, site_ids: [SiteId; 2], alias: AliasResult) -> Found {
        let Accesses { layout, sites, .. } = self.accesses;
        let Some(pair) = Pair::of(self.accesses, site_ids, alias) else {
            return self.by_aliasing_alone(site_ids, alias);
        };
        let mut found = self.test_classes(site_ids, &pair);
        // Past the limit on blocks, it is only a guess that one block can run before another in the same iteration.
        let [first_block, second_block] = site_ids.map(|site| layout.place(sites.all[site].access).order.block);
        if !layout.knows_paths && first_block != second_block {
            for (vectors, reason) in found.vectors.iter().zip(&mut found.reasons) {
                if vectors.iter().any(|vector| vector.carrying_level().is_none()) {
                    *reason = Some(Reason::Budget);
                }
            }
        }
        self.reached |= found.reached;
        found
    }

    /// The vectors of two locations whose addresses cannot be compared, with the checks that would separate them.
    fn by_aliasing_alone(&mut self, site_ids: [SiteId; 2], alias: AliasResult) -> Found {
        let Accesses { layout, sites, .. } = self.accesses;
        let [a, b] = site_ids.map(|site| sites.all[site].access);
        let common = layout.common(a, b);
        let vectors = [(a, b), (b, a)]
            .map(|(source, sink)| widest_vectors(&common, alias, layout.can_precede(source, sink, &common)));
        let mut found = Found { vectors, reasons: [Some(reason_in(&common, alias.reason)); 2], ..Found::default() };
        if alias.reason == Reason::MayAlias
            && let Some(nest) = self.accesses.checked_nest(a, b)
            && let Some((level, checks)) = self.checker.separate(self.scev, sites, site_ids, nest, &common)
        {
            let separation = self.checker.separation(level, checks);
            for vectors in &mut found.vectors {
                separation.apply(vectors);
            }
            found.rests_on_assumption = separation.is_assumed;
        }
        found
    }
}
