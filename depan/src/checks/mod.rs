//! Run-time checks: conditions, on values known at a loop's entry, under which vectors do not occur.
//!
//! # Why a removed vector does not occur
//!
//! A check starts as a margin that has to be non-negative at every instance of an access. [`extremes`] replaces the
//! counters by their bounds, which gives a margin that is never larger and does not change in the loop. So where the
//! check passes, the margin is a fact at the access, and the ordinary pair test is run again with it. A check may sit
//! on an inner loop, where its values are known: an access in that loop cannot run unless the check has been made.

mod evaluate;
mod extremes;
mod gaps;
mod ranges;
mod requirements;
mod separations;
mod streams;
mod strides;
mod terms;
mod text;
mod views;

use std::cell::OnceCell;
use std::rc::Rc;

use depan_scev::ExprId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::layout::Nest;
use crate::naming::Names;
use crate::pairs::Found;
use crate::{Check, CheckKind, Direction, Vector};

pub(crate) use extremes::extremes;
pub(crate) use gaps::Span;
pub(crate) use requirements::margin_text;
pub(crate) use separations::{Refusal, Separations, are_unrelated};
pub(crate) use streams::{Ends, Stream};
pub(crate) use terms::{Entry, apply};

/// A check that pairs may come to use. It is cheap to copy, and gets an id on its first use.
#[derive(Clone, Debug)]
pub(crate) struct Offer(Rc<(Check, OnceCell<usize>)>);

impl From<Check> for Offer {
    fn from(check: Check) -> Offer {
        Offer(Rc::new((check, OnceCell::new())))
    }
}

impl Offer {
    fn check(&self) -> &Check {
        &self.0.0
    }
}

/// Makes the checks of one function.
pub(crate) struct Checker<'a> {
    names: Names<'a>,
    assumed: Vec<CheckKind>,
    used: indexmap::IndexSet<Check, rustc_hash::FxBuildHasher>,
    arrays: FxHashMap<(ExprId, Nest), views::Array>,
    ranges: ranges::Memo,
}

impl<'a> Checker<'a> {
    pub fn new(names: Names<'a>, assumed: Vec<CheckKind>) -> Self {
        Self { names, assumed, used: Default::default(), arrays: FxHashMap::default(), ranges: Default::default() }
    }

    /// The checks that have been used, by id.
    pub fn checks(&self) -> Vec<Check> {
        self.used.iter().cloned().collect()
    }

    /// The id of a check that a plan uses.
    pub fn number(&mut self, check: Check) -> usize {
        self.used.insert_full(check).0
    }

    /// The ids of some checks, and whether all of them are assumed.
    fn register(&mut self, checks: impl IntoIterator<Item = Offer>) -> (SmallVec<[usize; 2]>, bool) {
        let mut ids: SmallVec<[usize; 2]> = checks
            .into_iter()
            .map(|offer| *offer.0.1.get_or_init(|| self.used.insert_full(offer.check().clone()).0))
            .collect();
        ids.sort_unstable();
        ids.dedup();
        let is_assumed = ids.iter().all(|&id| self.assumed.contains(&self.used[id].kind));
        (ids, is_assumed)
    }

    /// Marks the vectors of `wide` that `checks` narrow, and lists what is left of them beside them.
    fn narrow(&mut self, wide: &mut Found, narrow: Found, checks: Vec<Offer>) {
        wide.reached |= narrow.reached;
        let stays = |order: usize, vector: &Vector| narrow.vectors[order].iter().any(|other| covers(other, vector));
        if checks.is_empty() || (0..2).all(|order| wide.vectors[order].iter().all(|vector| stays(order, vector))) {
            return;
        }
        let (ids, is_assumed) = self.register(checks);
        for order in 0..2 {
            let (mut kept, mut removed): (Vec<_>, Vec<_>) =
                wide.vectors[order].drain(..).partition(|vector| stays(order, vector));
            let remains = |part: &&Vector| {
                removed.iter().any(|vector| meet(vector, part)) && !kept.iter().any(|vector| covers(vector, part))
            };
            let remaining: Vec<_> = narrow.vectors[order].iter().filter(remains).cloned().collect();
            kept.extend(remaining);
            if is_assumed {
                wide.reasons[order] = narrow.reasons[order];
            } else {
                removed.iter_mut().for_each(|vector| vector.unless.clone_from(&ids));
                kept.append(&mut removed);
            }
            wide.vectors[order] = kept;
        }
    }
}

/// Whether every pair of instances that `narrow` allows is allowed by `wide`.
pub(crate) fn covers(wide: &Vector, narrow: &Vector) -> bool {
    wide.direction.iter().zip(&narrow.direction).all(|(wide, narrow)| wide == narrow || *wide == Direction::Any)
        && wide.distance.iter().zip(&narrow.distance).all(|(wide, narrow)| wide.is_none() || wide == narrow)
        && wide.min_distance <= narrow.min_distance
}

/// Whether two vectors have a direction in common.
fn meet(a: &Vector, b: &Vector) -> bool {
    a.direction.iter().zip(&b.direction).all(|(a, b)| a == b || *a == Direction::Any || *b == Direction::Any)
}
