//! Runs iterations on threads, which take turns at random.

use fastrand::Rng;

use super::carried::Carried;
use super::lanes::{Lane, Runner};
use crate::replay::Failure;

/// Shuffles the iterations, and deals them to one thread, to a few, or to one each.
pub(super) fn deal(count: usize, rng: &mut Rng) -> Vec<Vec<usize>> {
    let mut iterations: Vec<_> = (0..count).collect();
    iterations.sort_by_cached_key(|_| rng.u32(..));
    let threads = [1, 3, 3, count][rng.u32(..4) as usize];
    (0..threads).map(|thread| iterations.iter().copied().skip(thread).step_by(threads).collect()).collect()
}

/// Each list of iterations has a thread. It gives the lane of the loop's last iteration, if that is among them.
pub(super) fn run(
    runner: &mut Runner<'_, '_>,
    carried: &mut [Carried<'_>],
    lists: Vec<Vec<usize>>,
    rng: &mut Rng,
) -> Result<Option<Lane>, Failure> {
    if let Some(variable) = carried.iter().find(|variable| variable.is_passed_on()) {
        return Err(Failure::TooEarly(variable.phi));
    }
    let mut threads: Vec<_> =
        lists.into_iter().enumerate().map(|(worker, list)| (worker, list.into_iter(), None)).collect();
    let longest_turn = [4, 24, 400][rng.u32(..3) as usize];
    let mut last = None;
    while !threads.is_empty() {
        let chosen = rng.u32(..threads.len() as u32) as usize;
        let (worker, iterations, running) = &mut threads[chosen];
        let mut lane = match running.take() {
            Some(lane) => lane,
            None if let Some(iteration) = iterations.next() => {
                let mut lane = Lane::new(runner.body, iteration, Some(*worker));
                for variable in carried.iter() {
                    variable.start(runner, &mut lane)?;
                }
                lane
            }
            None => {
                threads.swap_remove(chosen);
                continue;
            }
        };
        match (0..rng.u32(1..longest_turn)).find_map(|_| runner.step(&mut lane).transpose()).transpose()? {
            Some(latch) => {
                if runner.body.latches().contains(&latch) {
                    for variable in carried.iter_mut() {
                        variable.end(&lane, runner.incoming(&lane, variable.phi, latch));
                    }
                }
                if runner.is_last(&lane) {
                    last = Some(lane);
                }
            }
            None => *running = Some(lane),
        }
    }
    Ok(last)
}
