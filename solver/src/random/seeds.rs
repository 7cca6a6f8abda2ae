//! The seeds of both the unit tests and those of the public interface.

use fastrand::Rng;

/// Runs `check` on `count` seeds, or on `DEPAN_SOLVER_ROUNDS` times as many.
pub fn for_seeds(count: u64, mut check: impl FnMut(u64, &mut Rng)) {
    let rounds = std::env::var("DEPAN_SOLVER_ROUNDS").map_or(1, |text| text.parse().expect("a number of rounds"));
    for seed in 0..count * rounds {
        check(seed, &mut Rng::with_seed(seed));
    }
}
