//! Gathers the dependence graph of a function, from what the pairs of each region come to.

use depan_scev::Scev;
use rustc_hash::FxHashMap;
use typed_index_collections::{TiVec, ti_vec};

use super::analysis::Analysis;
use super::findings::Findings;
use super::stored::{Base, Membership, StoredGraph};
use crate::access::{Accesses, Describer, Region};
use crate::checks::Checker;
use crate::forks::map_on_forks;
use crate::limits::Reached;
use crate::report::{CheckKind, Options};

/// An analysis that lacks only its loops and its list of limits, and the limits reached so far.
pub(crate) fn gather(
    accesses: &Accesses<'_>,
    scev: &mut Scev<'_>,
    checker: &mut Checker<'_>,
    options: &Options,
) -> (Analysis, Reached) {
    let Accesses { instructions, layout, sites, .. } = accesses;
    let (count, regions) = (instructions.len(), accesses.regions(options.scope));
    let mut describer = Describer::new(sites, !options.omit_subscripts);
    let describe = |(access, &value)| describer.access(scev, access, value);
    let mut analysis = Analysis {
        accesses: instructions.iter_enumerated().map(describe).collect(),
        loops: Vec::new(),
        checks: Vec::new(),
        limits_reached: Vec::new(),
        scope: options.scope,
        coverage: accesses.coverage.clone(),
        stored: StoredGraph {
            layout: layout.clone(),
            regions: Vec::new(),
            membership: ti_vec![None; count],
            bases: instructions
                .keys()
                .map(|access| sites.groups_of(access).into_iter().map(Base::Address).collect())
                .collect(),
            tested: ti_vec![Vec::new(); count],
            separations: FxHashMap::default(),
            assumes_no_overlap: options.assume.contains(&CheckKind::NoOverlap),
        },
        groups: Default::default(),
    };
    let mut reached = if regions.is_empty() { Reached::default() } else { accesses.limits_reached() };
    let findings = find_in_regions(&regions, accesses, scev, checker, options);
    for (number, (region, findings)) in regions.iter().zip(findings).enumerate() {
        for ((position, &access), edges) in region.members.iter().enumerate().zip(findings.tested) {
            analysis.stored.membership[access] = Some(Membership { region: number as u32, position: position as u32 });
            analysis.stored.tested[access] = edges;
        }
        analysis.stored.separations.extend(findings.separations);
        reached |= findings.reached;
    }
    analysis.stored.regions = regions;
    analysis.checks = checker.checks_after(0);
    (analysis, reached)
}

/// The findings of each region. Their checks get the same ids from `checker` on any number of threads.
fn find_in_regions(
    regions: &[Region],
    accesses: &Accesses<'_>,
    scev: &mut Scev<'_>,
    checker: &mut Checker<'_>,
    options: &Options,
) -> Vec<Findings> {
    if !options.parallel_nests || regions.len() < 2 {
        return regions.iter().map(|region| Findings::of(region, accesses, scev, checker, options.limits)).collect();
    }
    let with_checks = map_on_forks(scev, regions, |fork, region| {
        let mut local_checker = Checker::new(accesses.names, options.assume.clone());
        let findings = Findings::of(region, accesses, fork, &mut local_checker, options.limits);
        (findings, local_checker.checks_after(0))
    });
    let renumbered = with_checks.into_iter().map(|(findings, checks)| {
        let ids: TiVec<_, _> = checks.into_iter().map(|check| checker.number(check)).collect();
        findings.renumbered(&ids)
    });
    renumbered.collect()
}
