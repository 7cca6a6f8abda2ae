//! Gathers the dependence graph of a function, from what the pairs of each region come to.

use std::sync::{Mutex, PoisonError};

use depan_scev::Scev;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::accesses::Accesses;
use crate::analysis::Base;
use crate::checks::Checker;
use crate::findings::Findings;
use crate::limits::Reached;
use crate::relations::Region;
use crate::{Analysis, Check, CheckKind, Options};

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
    let mut reached = if regions.is_empty() { Reached::default() } else { accesses.limits_reached() };
    let mut add = |(number, region): (usize, &Region), findings: Findings| {
        for ((position, &access), edges) in region.members.iter().enumerate().zip(findings.tested) {
            analysis.membership[access] = Some((number as u32, position as u32));
            analysis.tested[access] = edges;
        }
        analysis.separations.extend(findings.separations);
        reached |= findings.reached;
    };
    if options.parallel_nests && regions.len() > 1 {
        let found = search_on_forks(&regions, accesses, scev, options);
        for (region, (findings, checks)) in regions.iter().enumerate().zip(found) {
            add(region, findings.renumbered(&checks.into_iter().map(|check| checker.number(check)).collect_vec()));
        }
    } else {
        for region in regions.iter().enumerate() {
            add(region, Findings::of(region.1, accesses, scev, checker, options.limits));
        }
    }
    (analysis.regions, analysis.checks) = (regions, checker.checks());
    (analysis, reached)
}

/// The findings of each region, with its checks in the order of their first use. No answer of a core depends on what it
/// was asked before, so it does not matter which fork gets which region.
fn search_on_forks(
    regions: &[Region],
    accesses: &Accesses<'_>,
    scev: &mut Scev<'_>,
    options: &Options,
) -> Vec<(Findings, Vec<Check>)> {
    let shared = Mutex::new(scev);
    let original = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let runs = regions.par_iter().fold(
        || (original().fork(), Vec::new()),
        |(mut fork, mut found), region| {
            let mut checker = Checker::new(accesses.names, options.assume.clone());
            found.push((Findings::of(region, accesses, &mut fork, &mut checker, options.limits), checker.checks()));
            (fork, found)
        },
    );
    let runs = runs.flat_map_iter(|(fork, found)| {
        original().count_work(fork.stats());
        found
    });
    runs.collect()
}
