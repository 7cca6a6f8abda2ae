//! Sites that no test can tell apart, such as the load and the store of `a[i] += x`.
//!
//! # Why one answer serves for a class
//!
//! A pair test or a check sees a site as its address, size and shape, and the loops around it. Those are equal within a
//! class, and each member's are true of that member. Only which of two accesses comes first in an iteration differs, and
//! the pair test asks about that separately.

use depan_ir::LoopId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::footprint::Footprint;
use super::site_id::SiteId;

/// How many classes at one offset a site is compared with. The cases of a switch may have thousands.
const MAX_COMPARED: usize = 4;

/// A site of one array.
pub(super) struct Member<'a> {
    pub site: SiteId,
    pub innermost_loop: Option<LoopId>,
    pub footprint: &'a Footprint,
}

/// A site that is in the class of an earlier one.
pub(super) struct Repeat {
    pub site: SiteId,
    pub first_of_class: SiteId,
}

/// The sites of one array that are not the first of their class.
pub(super) fn find_repeats<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<Repeat> {
    let mut firsts_by_offset = FxHashMap::<_, SmallVec<[Member<'_>; 2]>>::default();
    let mut repeats = Vec::new();
    for member in members {
        let firsts = firsts_by_offset.entry((member.innermost_loop, member.footprint.address.offset())).or_default();
        let mut latest = firsts.iter().rev().take(MAX_COMPARED);
        match latest.find(|first| are_alike(first.footprint, member.footprint)) {
            Some(first) => repeats.push(Repeat { site: member.site, first_of_class: first.site }),
            None => firsts.push(member),
        }
    }
    repeats
}

fn are_alike(a: &Footprint, b: &Footprint) -> bool {
    a.address.is_like(&b.address) && (&a.size, &a.coordinates, a.reached) == (&b.size, &b.coordinates, b.reached)
}
