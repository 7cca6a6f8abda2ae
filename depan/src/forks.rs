//! Shares work that needs a SCEV core among threads.
//!
//! No answer of a core depends on what it was asked before, so it does not matter which fork gets which item.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use depan_scev::{Scev, Snapshot};
use itertools::Itertools;

/// What `work` makes of each item, in their order, with the core on this thread and forks of it on the pool's others.
/// A result must hold nothing that only its core understands.
pub(crate) fn map_on_forks<'a, I: Sync, T: Send>(
    scev: &mut Scev<'a>,
    items: &[I],
    work: impl Fn(&mut Scev<'a>, &I) -> T + Sync,
) -> Vec<T> {
    let unclaimed = AtomicUsize::new(0);
    let take_items = |scev: &mut Scev<'a>| {
        let claim = || Some(unclaimed.fetch_add(1, Ordering::Relaxed)).filter(|&position| position < items.len());
        std::iter::from_fn(claim).map(|position| (position, work(scev, &items[position]))).collect_vec()
    };
    let (snapshot, helped) = (Mutex::new(Snapshot::of(scev)), Mutex::new(Vec::new()));
    let help = |_: &rayon::Scope<'_>| {
        // A helper that starts late finds nothing left, and copies nothing.
        if unclaimed.load(Ordering::Relaxed) < items.len() {
            let mut fork = lock(&snapshot).fork();
            let results = take_items(&mut fork);
            lock(&helped).push((results, fork.stats()));
        }
    };
    let mut results = rayon::in_place_scope(|scope| {
        (1..rayon::current_num_threads().min(items.len())).for_each(|_| scope.spawn(help));
        take_items(scev)
    });
    for (more, stats) in lock(&helped).drain(..) {
        results.extend(more);
        scev.count_work(stats);
    }
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
