//! Tests of the public interface. `DEPAN_SOLVER_ROUNDS=100` makes the seeded ones a hundred times longer.

mod enumeration;
mod examples;
mod int;
mod large;
mod workload;

use depan_solver::{Int, Linear};
use fastrand::Rng;

/// Runs `check` on `count` seeds, or a multiple of that for a long campaign.
fn for_seeds(count: u64, check: impl Fn(u64, &mut Rng)) {
    let rounds = std::env::var("DEPAN_SOLVER_ROUNDS").map_or(1, |text| text.parse().expect("a number of rounds"));
    (0..count * rounds).for_each(|seed| check(seed, &mut Rng::with_seed(seed)));
}

/// `constant + Σ coefficients[i]·variable i`.
fn linear(coefficients: &[i128], constant: i128) -> Linear {
    let mut linear = Linear::constant(Int::from(constant));
    for (variable, &coefficient) in coefficients.iter().enumerate() {
        linear.add_term(variable, &Int::from(coefficient));
    }
    linear
}
