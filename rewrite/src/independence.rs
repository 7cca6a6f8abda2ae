//! Which pairs of a loop's accesses are independent where some checks pass.

use std::collections::BTreeSet;

use depan::{AccessId, CheckId, MemoryLink};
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
