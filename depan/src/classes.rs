//! Sites that no test can tell apart, such as the load and the store of `a[i] += x`.
//!
//! # Why one answer serves for a class
//!
//! A pair test or a check sees a site as its address, size and shape, and the loops around it. Those are equal within a
//! class, and each member's are true of that member. Only which of two accesses comes first in an iteration differs, and
//! that is part of each [`Question`].

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::layout::Layout;
use crate::pairs::{Found, Pair};
use crate::sites::{Footprint, Site};

/// Gives the sites of one array their classes.
pub(crate) fn find(all: &mut [Site], members: &[usize], layout: &Layout) {
    let mut firsts = FxHashMap::<_, SmallVec<[(usize, &Footprint); 2]>>::default();
    let mut classes = Vec::new();
    for (position, site) in members.iter().map(|&position| (position, &all[position])) {
        let place = layout.place(site.access);
        let Some(own) = site.footprint.as_ref().filter(|_| !place.is_reentered) else { continue };
        let firsts = firsts.entry((place.loops.last(), own.address.offset())).or_default();
        match firsts.iter().rev().take(MAX_COMPARED).find(|first| are_alike(first.1, own)) {
            Some(&(first, _)) => classes.push((position, first)),
            None => firsts.push((position, own)),
        }
    }
    drop(firsts);
    for (position, class) in classes {
        (all[position].class, all[class].stands_for_others) = (class, true);
    }
}

/// How many classes at one offset a site is compared with. The cases of a switch may have thousands.
const MAX_COMPARED: usize = 4;

fn are_alike(a: &Footprint, b: &Footprint) -> bool {
    a.address.is_like(&b.address) && (&a.size, &a.coordinates, a.reached) == (&b.size, &b.coordinates, b.reached)
}

/// All that the test of a pair depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Question {
    pub classes: [usize; 2],
    levels: u8,
    binds: bool,
    can_precede: [bool; 2],
}

impl Question {
    /// The question that covers a pair of sites of these classes. The lesser class is first.
    pub fn of(pair: &Pair<'_>, mut classes: [usize; 2]) -> Self {
        let mut can_precede = if classes[0] == classes[1] { [true; 2] } else { pair.can_precede };
        if classes[0] > classes[1] {
            classes.reverse();
            can_precede.reverse();
        }
        Self { classes, levels: pair.alias.levels, binds: pair.alias.binds, can_precede }
    }

    /// The pair to test, given that of the first sites of its classes.
    pub fn asked<'p>(&self, firsts: Pair<'p>) -> Pair<'p> {
        Pair { can_precede: self.can_precede, ..firsts }
    }

    /// What its answer says of the pair that it was made for.
    pub fn apply(&self, mut answer: Found, pair: &Pair<'_>, classes: [usize; 2]) -> Found {
        if classes != self.classes {
            answer.vectors.reverse();
            answer.reasons.reverse();
        } else if classes[0] == classes[1] {
            if !pair.is_self {
                (answer.vectors[1], answer.reasons[1]) = (answer.vectors[0].clone(), answer.reasons[0]);
            }
            for (vectors, can_precede) in answer.vectors.iter_mut().zip(pair.can_precede) {
                vectors.retain(|vector| can_precede || vector.carrying_level().is_some());
            }
            answer.reached = if answer.is_empty() { Default::default() } else { answer.reached };
        }
        answer
    }
}
