//! Remembers the answers to recent queries, since programs repeat their loops and guards.
//!
//! The key is the whole query, and a remembered answer is charged the steps that it took. A search does not look at
//! its budget until that runs out, so neither answers nor step counts depend on what was asked before.

#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::thread::LocalKey;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::budget::{Budget, Stop};
use crate::optimize::Optimum;
use crate::{Linear, System};

/// A system with fewer terms is solved about as quickly as it is looked up.
const LEAST_TERMS: usize = 12;

/// The [`weight`] that the entries of one table may have in all, which keeps it to a few megabytes.
const MAX_WEIGHT: usize = 1 << 17;

thread_local! {
    pub(crate) static OPTIMA: RefCell<Memo<Optimum>> = const { RefCell::new(Memo::EMPTY) };
    pub(crate) static IMAGES: RefCell<Memo<System>> = const { RefCell::new(Memo::EMPTY) };
}

pub(crate) struct Memo<T> {
    entries: HashTable<Box<Entry<T>>>,
    weight: usize,
}

impl<T> Memo<T> {
    const EMPTY: Self = Memo { entries: HashTable::new(), weight: 0 };
}

struct Entry<T> {
    hash: u64,
    system: System,
    expressions: Vec<Linear>,
    answer: Result<T, Stop>,
    /// The steps that the query took or, if it ran out, the steps that were not enough.
    steps: u64,
}

/// About how many numbers an entry holds. A point has one for each variable up to the largest, used or not.
fn weight(system: &System, expressions: &[Linear]) -> usize {
    let dimension = expressions.iter().map(Linear::dimension).fold(system.dimension(), usize::max);
    let terms = system.term_count() + expressions.iter().map(|linear| 1 + linear.terms.len()).sum::<usize>();
    dimension.saturating_add(terms + system.required().len() + system.optional().len())
}

/// What `compute` gives for the query about `expressions` in `system`. It must not ask a remembered query itself.
pub(crate) fn recalled<T: Clone>(
    memo: &'static LocalKey<RefCell<Memo<T>>>,
    system: &System,
    expressions: &[Linear],
    budget: &mut Budget,
    compute: impl FnOnce(&mut Budget) -> Result<T, Stop>,
) -> Result<T, Stop> {
    if system.term_count() < LEAST_TERMS {
        return compute(budget);
    }
    let hash = FxBuildHasher.hash_one((system, expressions));
    memo.with_borrow_mut(|memo| {
        let is_same = |entry: &Entry<T>| entry.system == *system && entry.expressions == expressions;
        if let Ok(known) = memo.entries.find_entry(hash, |entry| entry.hash == hash && is_same(entry)) {
            let Entry { answer, steps, .. } = &**known.get();
            if !matches!(answer, Err(Stop::OutOfBudget)) {
                return budget.spend(*steps).and_then(|()| answer.clone());
            } else if budget.left() <= *steps {
                return budget.spend(u64::MAX).and(Err(Stop::OutOfBudget));
            }
            known.remove();
        }
        let before = budget.spent();
        let answer = compute(budget);
        let weight = weight(system, expressions);
        if weight > MAX_WEIGHT {
            return answer;
        } else if memo.weight + weight > MAX_WEIGHT {
            *memo = Memo::EMPTY;
        }
        memo.weight += weight;
        let steps = budget.spent() - before;
        let entry =
            Entry { hash, system: system.clone(), expressions: expressions.to_vec(), answer: answer.clone(), steps };
        memo.entries.insert_unique(hash, Box::new(entry), |entry| entry.hash);
        answer
    })
}
