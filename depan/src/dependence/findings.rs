//! What the pairs of one region come to. It depends on no other region, so they can be searched in any order or at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use typed_index_collections::TiSlice;

use super::search::EdgeSearch;
use crate::access::{Accesses, Entries, Group, Region};
use crate::checks::{Checker, Separation};
use crate::limits::{Limits, Reached};
use crate::report::{AccessId, CheckId, Dependence, Reason, Vector};

pub(crate) struct Findings {
    /// The edges of pairs that share a base: by the position of the source in the region, sorted by sink and kind.
    pub tested: Vec<Vec<Dependence>>,
    /// Of pairs on different bases, the lesser id first.
    pub separations: Vec<((AccessId, AccessId), Separation)>,
    pub reached: Reached,
}

impl Findings {
    /// Tests the pairs of a region. The checks get their ids from `checker`.
    pub fn of(
        region: &Region,
        accesses: &Accesses<'_>,
        scev: &mut Scev<'_>,
        checker: &mut Checker<'_>,
        limits: Limits,
    ) -> Self {
        let groups = region.members.iter().map(|&access| accesses.sites.groups_of(access)).collect_vec();
        let mut search = EdgeSearch::new(accesses, scev, checker, limits);
        let tested = test_shared_bases(accesses, &mut search, region, &groups);
        let separations = match accesses.entries {
            Entries::All => separate_bases(accesses, &mut search, region, &groups),
            // One entry is analysed for its plans, which ask for checks between different bases as they need them.
            Entries::OneTo(_) => Vec::new(),
        };
        Findings { tested, separations, reached: search.reached }
    }

    /// These findings with `ids[n]` for each check `n`.
    pub fn renumbered(mut self, ids: &TiSlice<CheckId, CheckId>) -> Self {
        let renumber = |checks: &mut [CheckId]| {
            checks.iter_mut().for_each(|id| *id = ids[*id]);
            checks.sort_unstable();
        };
        self.separations.iter_mut().for_each(|(_, separation)| renumber(&mut separation.checks));
        let mut lists = FxHashMap::<Arc<[Vector]>, Arc<[Vector]>>::default();
        let has_checks = |edge: &&mut Dependence| edge.vectors.iter().any(|vector| !vector.unless.is_empty());
        for edge in self.tested.iter_mut().flatten().filter(has_checks) {
            let list = lists.entry(edge.vectors.clone()).or_insert_with_key(|old| {
                let mut vectors = old.to_vec();
                vectors.iter_mut().for_each(|vector| renumber(&mut vector.unless));
                vectors.into()
            });
            edge.vectors = list.clone();
        }
        self
    }
}

/// Tests the pairs that share a base. `groups` has those of each member.
fn test_shared_bases(
    accesses: &Accesses<'_>,
    search: &mut EdgeSearch<'_, '_, '_>,
    region: &Region,
    groups: &[SmallVec<[Group; 1]>],
) -> Vec<Vec<Dependence>> {
    // `first` and `second` are positions among the members, and `a` and `b` the ids of those accesses.
    let mut tested = vec![Vec::new(); region.members.len()];
    let mut members_so_far: FxHashMap<Group, Vec<usize>> = FxHashMap::default();
    let mut partners = Vec::new();
    let mut edges = Vec::new();
    for (second, &b) in region.members.iter().enumerate() {
        for &group in &groups[second] {
            let members = members_so_far.entry(group).or_default();
            members.push(second);
            partners.extend_from_slice(members);
        }
        if groups[second].len() > 1 {
            partners.sort_unstable();
            partners.dedup();
        }
        for first in partners.drain(..) {
            let Some(alias) = region.alias(first, second) else { continue };
            let a = region.members[first];
            if let Ok(site_of_a) = accesses.sites.ids_of(a).exactly_one()
                && let Ok(site_of_b) = accesses.sites.ids_of(b).exactly_one()
            {
                // What aliasing says of the accesses is then what it says of their locations.
                search.add_edges([site_of_a, site_of_b], alias, &mut edges);
            } else {
                edges = search.between(a, b);
            }
            for edge in edges.drain(..) {
                let source = if edge.source == a { first } else { second };
                tested[source].push(edge);
            }
        }
    }
    for edges in &mut tested {
        edges.sort_unstable_by_key(|edge| (edge.sink, edge.kind));
    }
    tested
}

/// Finds the checks that separate the pairs on different bases.
fn separate_bases(
    accesses: &Accesses<'_>,
    search: &mut EdgeSearch<'_, '_, '_>,
    region: &Region,
    groups: &[SmallVec<[Group; 1]>],
) -> Vec<((AccessId, AccessId), Separation)> {
    let mut positions_by_nest = BTreeMap::<_, Vec<usize>>::new();
    for (position, &access) in region.members.iter().enumerate() {
        if let Some(nest) = accesses.checked_nests[access] {
            positions_by_nest.entry(nest).or_default().push(position);
        }
    }
    let mut separations = Vec::new();
    for (nest, positions) in positions_by_nest {
        for (&first, &second) in positions.iter().tuple_combinations() {
            let may_alias = region.alias(first, second).is_some_and(|alias| alias.reason == Reason::MayAlias);
            let are_compared_by_address = groups[first].iter().any(|group| groups[second].contains(group));
            if !may_alias || are_compared_by_address {
                continue;
            }
            let (a, b) = (region.members[first], region.members[second]);
            if let Some(separation) = search.separation(a, b, nest) {
                separations.push(((a, b), separation));
            }
        }
    }
    separations
}
