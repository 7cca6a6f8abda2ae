//! The arrays that a loop writes, and those of them that are reductions.
//!
//! ```c
//! for (i = 0; i < n; i++) histogram[key[i]] += 1;
//! ```
//!
//! # Why a copy for each thread does
//!
//! If all accesses are [updates](super::copy::reduction) of whole elements, each element is a reduction of its own.

use depan_scev::{ExprId, Kind, Poly, Scev, Symbol};
use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::copy::{PrivateCopy, can_be_redirected, reduction};
use crate::access::{Footprint, Site, SiteId};
use crate::loops::scalars::Idioms;
use crate::loops::scheduler::constraints::Constraint;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, Role, Variable};

/// Some sites of a loop on one base.
#[derive(Clone)]
pub(super) struct Array {
    pub base: ExprId,
    /// In the order of the blocks.
    pub sites: Vec<SiteId>,
}

/// The bases that a loop writes, each with all its sites there.
pub(super) fn written_arrays(graph: &StatementGraph<'_>) -> Vec<Array> {
    let sites = &graph.accesses.sites;
    let mut by_base: IndexMap<ExprId, Vec<SiteId>> = IndexMap::new();
    for site in graph.members_in_block_order().into_iter().flat_map(|access| sites.ids_of(access)) {
        if let Some(base) = sites.all[site].base() {
            by_base.entry(base).or_default().push(site);
        }
    }
    let arrays = by_base.into_iter().map(|(base, sites)| Array { base, sites });
    arrays.filter(|array| array.each_site(graph).any(Site::writes)).collect()
}

/// The footprint of a site of an array.
pub(super) fn footprint(site: &Site) -> &Footprint {
    site.footprint.as_ref().expect("a site with a base has a footprint")
}

/// The bytes of a site, if their number is a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Element<'f> {
    offset: &'f Poly,
    size: u64,
}

impl<'f> Element<'f> {
    fn of(site: &'f Site) -> Option<Self> {
        let size = footprint(site).constant_size().filter(|&size| size > 0)?;
        Some(Element { offset: footprint(site).address.offset(), size })
    }

    /// Whether each instance is either the same bytes as an instance of `first`, or apart from it.
    fn is_aligned_with(self, first: Element<'_>) -> bool {
        let size = self.size.into();
        let distance = self.offset - first.offset;
        self.size == first.size
            && distance.content().gcd(distance.constant()).is_multiple_of(&size)
            && self.offset.content().is_multiple_of(&size)
    }
}

impl Array {
    pub fn each_site<'g>(&self, graph: &StatementGraph<'g>) -> impl Iterator<Item = &'g Site> {
        let sites = &graph.accesses.sites.all;
        self.sites.iter().map(move |&site| &sites[site])
    }

    /// The constraints between its accesses.
    fn constraints<'c>(
        &self,
        graph: &StatementGraph<'_>,
        constraints: &'c [Constraint],
    ) -> impl Iterator<Item = &'c Constraint> {
        let accesses: FxHashSet<AccessId> = self.each_site(graph).map(|site| site.access).collect();
        constraints
            .iter()
            .filter(move |constraint| accesses.contains(&constraint.source) && accesses.contains(&constraint.sink))
    }

    /// Whether the loop carries something between its sites that no check of the graph removes.
    pub fn is_carried(&self, graph: &StatementGraph<'_>, constraints: &[Constraint]) -> bool {
        self.constraints(graph, constraints).any(Constraint::is_carried_under_checks)
    }

    /// Its parts that never meet, such as the members of a structure. There are none if it is all one.
    pub fn parts(&self, graph: &StatementGraph<'_>, constraints: &[Constraint]) -> Vec<Array> {
        let mut connected = UnionFind::new(graph.accesses.instructions.len());
        for constraint in self.constraints(graph, constraints) {
            connected.union(constraint.source.index(), constraint.sink.index());
        }
        let mut parts: IndexMap<usize, Vec<SiteId>> = IndexMap::new();
        for &site in &self.sites {
            parts.entry(connected.find(graph.accesses.sites.all[site].access.index())).or_default().push(site);
        }
        if parts.len() == 1 {
            return Vec::new();
        }
        parts.into_values().map(|sites| Array { base: self.base, sites }).collect()
    }

    /// Whether its sites come as a load and then a store of the same whole element, as those of a reduction do.
    pub fn is_only_updated(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>) -> bool {
        let Some(first) = self.each_site(graph).next().and_then(Element::of) else { return false };
        let is_update = |(load, store): (&Site, &Site)| {
            let [Some(loaded), Some(stored)] = [load, store].map(Element::of) else { return false };
            let blocks = [load, store].map(|site| footprint(site).address.context().block());
            let is_same_at_both = |symbol| scev.is_same_symbol_at(symbol, blocks, scev.flow().loop_of(blocks[0]));
            !load.writes()
                && store.writes()
                && loaded == stored
                && loaded.is_aligned_with(first)
                && loaded.offset.symbols().all(is_same_at_both)
        };
        self.sites.len().is_multiple_of(2) && self.each_site(graph).tuples().all(is_update)
    }

    /// Whether its place moves with the iterations, so that a check may well keep them apart.
    pub fn moves(&self, graph: &StatementGraph<'_>) -> bool {
        self.each_site(graph)
            .all(|site| footprint(site).address.offset().symbols().contains(&Symbol::counter(graph.id)))
    }

    /// The copy of an array that [is only updated](Self::is_only_updated), if the updates make a reduction.
    pub fn as_reduction(
        &self,
        scev: &Scev<'_>,
        graph: &StatementGraph<'_>,
        idioms: &Idioms<'_>,
    ) -> Option<PrivateCopy> {
        let sites = self.each_site(graph).collect_vec();
        if !scev.is_invariant(self.base, graph.id) || !can_be_redirected(graph, &sites) {
            return None;
        }
        let reduction = reduction(graph, idioms, &sites)?;
        let copy = self.copy(scev, graph, vec![Role::Reduction { operator: reduction.operator }])?;
        Some(PrivateCopy { needs_reassociation: reduction.needs_reassociation, ..copy })
    }

    /// A copy of it with these roles. `None` if its base is no value that a plan could name.
    pub fn copy(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, roles: Vec<Role>) -> Option<PrivateCopy> {
        let Kind::Unknown(base) = *scev.expr(self.base).kind() else { return None };
        let accesses = self.each_site(graph).map(|site| site.access).sorted().dedup().collect_vec();
        let variable = |role| Variable::new(graph.accesses.names.variable(base), base, role, accesses.clone());
        let variables = roles.into_iter().map(variable).collect();
        Some(PrivateCopy { sites: self.sites.clone(), variables, needs_reassociation: false })
    }
}
