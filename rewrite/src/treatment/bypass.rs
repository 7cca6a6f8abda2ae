//! Sends a whole nest to its original code if the versioned loops in it are short.
//!
//! A guard that has to stay inside a nest, as one that loads does, costs a test and a branch on each entry. The fast copy
//! also takes registers from the code around it. Short loops cannot hide either, so the nest gets one more copy, without
//! any of that, and an estimate of the loops' lengths chooses it. Both copies do the same, so the estimate may be wrong.

use depan_ir::LoopId;
use depan_scev::Scev;
use itertools::Itertools;

use super::Treatment;
use crate::guard::{Condition, Guard, Hoister, Stage, first_iteration};
use crate::listing::Listing;
use crate::shape::Shape;

/// For each nest that gets a bypass, the guard that passes if one of its loops seems long enough.
pub(crate) fn choose(listing: &Listing<'_, '_>, scev: &mut Scev<'_>, treatments: &[Treatment]) -> Vec<Guard> {
    let flow = &listing.flow;
    let mut pending = flow.loop_ids().filter(|&id| flow[id].parent.is_none()).collect_vec();
    let mut bypasses = Vec::new();
    while let Some(id) = pending.pop() {
        let inside = treatments.iter().filter(|treatment| treatment.changes_code() && flow.encloses(id, treatment.id));
        let inside = inside.collect_vec();
        if inside.is_empty() || inside.iter().any(|treatment| treatment.copied == id) {
            continue;
        }
        match bypass(Shape { listing, id }, scev, &inside) {
            Some(guard) => bypasses.push(guard),
            None => pending.extend(&flow[id].children),
        }
    }
    bypasses
}

fn bypass(nest: Shape<'_, '_, '_>, scev: &mut Scev<'_>, inside: &[&Treatment]) -> Option<Guard> {
    let flow = &nest.listing.flow;
    // An edge has room for only one block in which copies meet.
    let ends_within = |id: LoopId| flow[id].exits.iter().all(|&(_, to)| flow.contains(nest.id, to));
    let mut long_enough = Vec::new();
    for treatment in inside {
        let length = treatment.version.as_ref()?.length.as_ref().filter(|_| ends_within(treatment.copied))?;
        let halfway = Hoister::new(scev, treatment.id, nest).halfway(&length.iterations);
        let estimate = halfway.or_else(|| first_iteration(nest, &length.iterations))?;
        long_enough.push(Condition::at_least(length.least, &estimate));
    }
    let condition = Condition::any(long_enough);
    if condition == Condition::TRUE || !nest.can_be_copied_whole() {
        return None;
    }
    let guard = Guard { site: nest.id, stages: vec![Stage::estimate(condition)] };
    guard.cost(nest.listing).is_some().then_some(guard)
}
