//! Which pairs of a loop's accesses are independent where some checks pass.

use std::collections::{BTreeMap, BTreeSet};

use depan::{AccessId, CheckId, MemoryLink};
use depan_ir::ValueId;
use rustc_hash::FxHashSet;

/// The checks under which a link does not occur. `None` unless there are some, and a guard before the loop can make them.
pub(crate) fn checks_against(link: &MemoryLink) -> Option<&[CheckId]> {
    link.is_removable_on_entry.then_some(&link.unless)
}

/// The pairs of accesses that may meet within one entry to a loop.
pub(crate) struct DependentPairs(FxHashSet<(AccessId, AccessId)>);

impl DependentPairs {
    /// The pairs that are left of the loop's `links` where `passed_checks` pass.
    pub fn under(links: &[MemoryLink], passed_checks: &BTreeSet<CheckId>) -> Self {
        let is_removed = |link: &MemoryLink| {
            checks_against(link).is_some_and(|checks| checks.iter().all(|check| passed_checks.contains(check)))
        };
        Self(links.iter().filter(|link| !is_removed(link)).map(|link| (link.source, link.sink)).collect())
    }

    pub fn are_independent(&self, first: AccessId, second: AccessId) -> bool {
        !self.0.contains(&(first, second)) && !self.0.contains(&(second, first))
    }
}

pub(crate) struct AliasScope<I = ValueId> {
    /// The writes that get the scope in `!alias.scope`.
    pub writes: Vec<I>,
    /// The accesses that get the scope in `!noalias`. Within one entry to the loop, they overlap none of the writes.
    pub independent: Vec<I>,
}

impl<I: Ord> AliasScope<I> {
    /// The scopes for some accesses, each given with whether it writes. Writes that are independent of the same accesses share one.
    pub fn around_writes<A: Copy + PartialEq>(
        accesses: &[(A, bool)],
        instruction_of: impl Fn(A) -> I,
        are_independent: impl Fn(A, A) -> bool,
    ) -> Vec<Self> {
        let mut writes_by_independent: BTreeMap<Vec<I>, Vec<I>> = BTreeMap::new();
        for &(write, _) in accesses.iter().filter(|(_, writes)| *writes) {
            let others = accesses
                .iter()
                .map(|&(other, _)| other)
                .filter(|&other| other != write && are_independent(write, other));
            let independent: Vec<_> = others.map(&instruction_of).collect();
            if !independent.is_empty() {
                writes_by_independent.entry(independent).or_default().push(instruction_of(write));
            }
        }
        writes_by_independent.into_iter().map(|(independent, writes)| AliasScope { writes, independent }).collect()
    }
}
