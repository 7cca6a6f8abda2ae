//! Gathers the dependence graph of a function, by going through the pairs in scope that can conflict.

use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::accesses::Accesses;
use crate::analysis::Base;
use crate::checks::Checker;
use crate::limits::Reached;
use crate::relations::Region;
use crate::search::EdgeSearch;
use crate::{Analysis, CheckKind, Options, Reason};

/// An analysis that lacks only its loops and its list of limits, and the limits reached so far.
pub(crate) fn gather(
    accesses: &Accesses<'_>,
    scev: &mut Scev<'_>,
    checker: &mut Checker<'_>,
    options: &Options,
) -> (Analysis, Reached) {
    let Accesses { instructions, layout, sites, .. } = accesses;
    let (count, regions) = (instructions.len(), accesses.regions(options.scope));
    let describe = |(access, &value)| sites.describe(scev, access, value, !options.omit_subscripts);
    let mut analysis = Analysis {
        accesses: instructions.iter().enumerate().map(describe).collect(),
        loops: Vec::new(),
        checks: Vec::new(),
        limits_reached: Vec::new(),
        scope: options.scope,
        layout: layout.clone(),
        regions: Vec::new(),
        membership: vec![None; count],
        bases: (0..count).map(|access| sites.groups_of(access).into_iter().map(Base::Address).collect()).collect(),
        tested: vec![Vec::new(); count],
        separations: FxHashMap::default(),
        assumes_no_overlap: options.assume.contains(&CheckKind::NoOverlap),
        groups: Default::default(),
    };
    let is_focused = scev.focus().is_some();
    let mut search = EdgeSearch::new(accesses, scev, checker, options.limits);
    for (number, region) in regions.iter().enumerate() {
        for (position, &access) in region.members.iter().enumerate() {
            analysis.membership[access] = Some((number as u32, position as u32));
        }
        test_region(accesses, &mut search, region, &mut analysis);
        // A focus serves plans, which make checks of their own between different bases.
        if !is_focused {
            separate_region(accesses, &mut search, region, &mut analysis);
        }
    }
    analysis.tested.iter_mut().for_each(|edges| edges.sort_unstable_by_key(|edge| (edge.sink, edge.kind)));
    analysis.regions = regions;
    let reached =
        if analysis.regions.is_empty() { Reached::default() } else { search.reached | accesses.limits_reached() };
    analysis.checks = checker.checks();
    (analysis, reached)
}

/// Tests the pairs that share a base.
fn test_region(accesses: &Accesses<'_>, search: &mut EdgeSearch<'_, '_, '_>, region: &Region, analysis: &mut Analysis) {
    let mut users: FxHashMap<Base, Vec<usize>> = FxHashMap::default();
    let (mut firsts, mut edges) = (Vec::new(), Vec::new());
    for (second, &b) in region.members.iter().enumerate() {
        for &base in &analysis.bases[b] {
            let users = users.entry(base).or_default();
            users.push(second);
            firsts.extend(users.iter().filter_map(|&first| Some((first, region.alias(first, second)?))));
        }
        if analysis.bases[b].len() > 1 {
            firsts.sort_unstable_by_key(|first| first.0);
            firsts.dedup();
        }
        for (first, alias) in firsts.drain(..) {
            let a = region.members[first];
            match [a, b].map(|access| accesses.sites.positions_of(access)) {
                [x, y] if x.len() + y.len() == 2 => search.add_edges([x.start, y.start], alias, &mut edges),
                _ => edges = search.between(a, b),
            }
            edges.drain(..).for_each(|edge| analysis.tested[edge.source].push(edge));
        }
    }
}

/// Finds the checks that separate the pairs on different bases.
fn separate_region(
    accesses: &Accesses<'_>,
    search: &mut EdgeSearch<'_, '_, '_>,
    region: &Region,
    analysis: &mut Analysis,
) {
    let checked = region.members.iter().enumerate();
    let checked = checked.filter_map(|(position, &access)| Some((accesses.checked_nests[access]?, position, access)));
    for members in checked.sorted_unstable().collect_vec().chunk_by(|a, b| a.0 == b.0) {
        for (&(nest, first, a), &(_, second, b)) in members.iter().tuple_combinations() {
            if region.alias(first, second).is_some_and(|alias| alias.reason == Reason::MayAlias)
                && !analysis.shares_base(a, b)
                && let Some(separation) = search.separation(a, b, nest)
            {
                analysis.separations.insert((a, b), separation);
            }
        }
    }
}
