//! What the pairs of one region come to. It depends on no other region, so they can be searched in any order or at once.

use std::sync::Arc;

use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::search::EdgeSearch;
use crate::access::{Accesses, Group, Region};
use crate::checks::{Checker, Separation};
use crate::limits::{Limits, Reached};
use crate::report::{Dependence, Reason, Vector};

pub(crate) struct Findings {
    /// The edges of pairs that share a base: by the position of the source in the region, sorted by sink and kind.
    pub tested: Vec<Vec<Dependence>>,
    /// Of pairs on different bases, the lesser id first.
    pub separations: Vec<((usize, usize), Separation)>,
    pub reached: Reached,
}

impl Findings {
    /// Its checks get their ids from `checker`.
    pub fn of(
        region: &Region,
        accesses: &Accesses<'_>,
        scev: &mut Scev<'_>,
        checker: &mut Checker<'_>,
        limits: Limits,
    ) -> Self {
        let groups = region.members.iter().map(|&access| accesses.sites.groups_of(access)).collect_vec();
        let is_focused = scev.focus().is_some();
        let mut search = EdgeSearch::new(accesses, scev, checker, limits);
        let tested = test(accesses, &mut search, region, &groups);
        // A focus serves plans, which make checks of their own between different bases.
        let separations = if is_focused { Vec::new() } else { separate(accesses, &mut search, region, &groups) };
        Findings { tested, separations, reached: search.reached }
    }

    /// The same, with `ids[n]` for each check `n`.
    pub fn renumbered(mut self, ids: &[usize]) -> Self {
        let renumber = |checks: &mut [usize]| {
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
fn test(
    accesses: &Accesses<'_>,
    search: &mut EdgeSearch<'_, '_, '_>,
    region: &Region,
    groups: &[SmallVec<[Group; 1]>],
) -> Vec<Vec<Dependence>> {
    let mut tested = vec![Vec::new(); region.members.len()];
    let mut users: FxHashMap<Group, Vec<usize>> = FxHashMap::default();
    let (mut firsts, mut edges) = (Vec::new(), Vec::new());
    for (second, &b) in region.members.iter().enumerate() {
        for &group in &groups[second] {
            let users = users.entry(group).or_default();
            users.push(second);
            firsts.extend(users.iter().filter_map(|&first| Some((first, region.alias(first, second)?))));
        }
        if groups[second].len() > 1 {
            firsts.sort_unstable_by_key(|first| first.0);
            firsts.dedup();
        }
        for (first, alias) in firsts.drain(..) {
            let a = region.members[first];
            match [a, b].map(|access| accesses.sites.positions_of(access)) {
                [x, y] if x.len() + y.len() == 2 => {
                    search.add_edges([x.start, y.start], alias, &mut edges);
                }
                _ => edges = search.between(a, b),
            }
            edges.drain(..).for_each(|edge| tested[if edge.source == a { first } else { second }].push(edge));
        }
    }
    tested.iter_mut().for_each(|edges| edges.sort_unstable_by_key(|edge| (edge.sink, edge.kind)));
    tested
}

/// Finds the checks that separate the pairs on different bases.
fn separate(
    accesses: &Accesses<'_>,
    search: &mut EdgeSearch<'_, '_, '_>,
    region: &Region,
    groups: &[SmallVec<[Group; 1]>],
) -> Vec<((usize, usize), Separation)> {
    let mut separations = Vec::new();
    let checked = region.members.iter().enumerate();
    let checked = checked.filter_map(|(position, &access)| Some((accesses.checked_nests[access]?, position, access)));
    for members in checked.sorted_unstable().collect_vec().chunk_by(|a, b| a.0 == b.0) {
        for (&(nest, first, a), &(_, second, b)) in members.iter().tuple_combinations() {
            if region.alias(first, second).is_some_and(|alias| alias.reason == Reason::MayAlias)
                && !groups[first].iter().any(|group| groups[second].contains(group))
                && let Some(separation) = search.separation(a, b, nest)
            {
                separations.push(((a, b), separation));
            }
        }
    }
    separations
}
