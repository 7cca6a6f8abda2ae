//! What is left of a loop's constraints once some of its sites are set apart.

use rustc_hash::FxHashMap;

use super::constraints::Constraint;
use crate::access::SiteId;
use crate::loops::analysis::LoopAnalysis;

/// Sets of sites that a plan keeps every other access off: those of one private copy, the store of a reduction's total, or a
/// load that is taken not to change.
#[derive(Clone, Default)]
pub(crate) struct SiteGroups {
    /// By site, the first site of its group.
    leaders: FxHashMap<SiteId, SiteId>,
}

impl SiteGroups {
    pub fn add(&mut self, sites: &[SiteId]) {
        self.leaders.extend(sites.iter().map(|&site| (site, sites[0])));
    }

    pub fn is_empty(&self) -> bool {
        self.leaders.is_empty()
    }

    pub fn contains(&self, site: SiteId) -> bool {
        self.leaders.contains_key(&site)
    }

    pub fn relation(&self, sites: [SiteId; 2]) -> Grouping {
        match sites.map(|site| self.leaders.get(&site)) {
            [None, None] => Grouping::Outside,
            [first, second] if first == second => Grouping::Together,
            _ => Grouping::Across,
        }
    }
}

/// How two sites lie towards the groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grouping {
    /// Neither is in a group.
    Outside,
    /// Both are in the same group.
    Together,
    /// One is in a group that the other is not in. A check has to keep them apart altogether.
    Across,
}

pub(super) struct Problem<'p, 'a> {
    pub analysis: &'p LoopAnalysis<'a>,
    /// All constraints of the loop.
    pub constraints: &'p [Constraint],
    pub groups: SiteGroups,
    /// What the groups leave of the constraints, for an order or a check to settle.
    pub open: Vec<Constraint>,
}

impl<'p, 'a> Problem<'p, 'a> {
    pub fn new(analysis: &'p LoopAnalysis<'a>, constraints: &'p [Constraint], groups: SiteGroups) -> Self {
        if groups.is_empty() {
            return Self { analysis, constraints, groups, open: constraints.to_vec() };
        }
        let mut open = Vec::with_capacity(constraints.len());
        for constraint in constraints {
            let conflicts = constraint.conflicts(&analysis.graph);
            let has = |grouping| conflicts.iter().any(|conflict| groups.relation(conflict.sites) == grouping);
            if !has(Grouping::Together) && !has(Grouping::Across) {
                open.push(constraint.clone());
                continue;
            }
            if has(Grouping::Together) {
                // Each iteration still has to find in its copy what it put there.
                open.extend(constraint.within_iteration());
            }
            if has(Grouping::Outside) {
                // The constant distance may have been that of the sites in the group.
                open.push(Constraint { is_firm: false, is_certain: false, ..constraint.clone() });
            }
        }
        Self { analysis, constraints, groups, open }
    }
}
