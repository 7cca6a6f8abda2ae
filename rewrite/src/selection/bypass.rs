//! Sends a whole nest to its original code if the versioned loops in it are short.
//!
//! A guard that has to stay inside a nest, as one that loads does, costs a test and a branch on each entry. The fast copy
//! also takes registers from the code around it. Short loops cannot hide either cost. So the nest gets one more copy, with
//! no guard and no fast loop inside, and an estimate of the loops' lengths chooses that copy: the *bypass*. Both copies of
//! the nest compute the same, so the estimate may be wrong.

use depan_scev::Scev;
use itertools::Itertools;

use crate::cloning;
use crate::guard::{Condition, Guard, Hoister, Stage, guess_in_first_iteration};
use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::transformation::Transformation;

/// The guards of the outermost nests that need a bypass and can have one.
pub(super) fn choose_bypasses(
    listing: &Listing<'_, '_>,
    scev: &mut Scev<'_>,
    transformations: &[Transformation],
) -> Vec<Guard> {
    let flow = &listing.flow;
    let mut pending = flow.loop_ids().filter(|&id| flow[id].parent.is_none()).collect_vec();
    let mut bypasses = Vec::new();
    while let Some(nest) = pending.pop() {
        let changes_nest = |inner: &&Transformation| inner.changes_code() && flow.encloses(nest, inner.loop_id);
        let in_nest = transformations.iter().filter(changes_nest).collect_vec();
        let is_already_cloned = in_nest.iter().any(|inner| inner.cloned_loop == nest);
        if in_nest.is_empty() || is_already_cloned {
            continue;
        }
        match bypass_guard(LoopView::new(listing, nest), scev, &in_nest) {
            Some(guard) => bypasses.push(guard),
            None => pending.extend(&flow[nest].children),
        }
    }
    bypasses
}

/// The guard that passes if one of the transformed loops in a nest seems long enough for its fast copy.
fn bypass_guard(nest: LoopView<'_, '_, '_>, scev: &mut Scev<'_>, in_nest: &[&Transformation]) -> Option<Guard> {
    let mut long_enough = Vec::new();
    for transformation in in_nest {
        let test = transformation.version.as_ref()?.length_test.as_ref()?;
        // An edge has room for only one block in which copies meet, so no edge may leave two cloned loops.
        let cloned = LoopView::new(nest.listing, transformation.cloned_loop);
        if cloned.exits().any(|exit| !nest.contains(exit.to)) {
            return None;
        }
        let halfway = Hoister::new(scev, transformation.loop_id, nest).estimate_halfway(&test.iterations);
        let iterations = halfway.or_else(|| guess_in_first_iteration(nest, &test.iterations))?;
        long_enough.push(Condition::at_least(test.min_iterations, &iterations));
    }
    let condition = Condition::any(long_enough);
    if condition == Condition::TRUE || !cloning::can_clone_nest(nest) {
        return None;
    }
    let guard = Guard { site: nest.id, stages: vec![Stage::estimate(condition)] };
    guard.can_be_written(nest.listing).then_some(guard)
}
