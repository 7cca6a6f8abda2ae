//! Tests of the public interface. `DEPAN_SOLVER_ROUNDS=100` makes the seeded ones a hundred times longer.

mod enumeration;
mod examples;
mod image;
mod int;
mod large;
#[path = "../../src/random/seeds.rs"]
mod seeds;
mod workload;

use depan_solver::{Int, Linear};
use seeds::for_seeds;

/// `constant + Σ coefficients[i]·variable i`.
fn linear(coefficients: &[i128], constant: i128) -> Linear {
    let mut linear = Linear::constant(Int::from(constant));
    for (variable, &coefficient) in coefficients.iter().enumerate() {
        linear.add_term(variable, &Int::from(coefficient));
    }
    linear
}
