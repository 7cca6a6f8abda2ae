//! Seeded queries for the unit tests, with numbers at the edges of machine words.

mod seeds;

use fastrand::Rng;

use crate::{Int, Linear, System};
pub use seeds::for_seeds;

/// Draws numbers, some of which lie near a power of two.
struct Numbers {
    exponents: &'static [u32],
    /// One coefficient in this many is large.
    rarity: u32,
}

impl Numbers {
    fn random(rng: &mut Rng) -> Numbers {
        let choices: [&[u32]; 6] = [&[2], &[62, 63, 64], &[56, 60, 64], &[119, 120], &[126, 127], &[63, 64, 120, 127]];
        Numbers { exponents: choices[rng.usize(..choices.len())], rarity: [4, 12, 100][rng.usize(..3)] }
    }

    fn large(&self, rng: &mut Rng) -> Int {
        let size = Int::pow2(self.exponents[rng.usize(..self.exponents.len())]) + rng.i64(-1..=1);
        if rng.bool() { size } else { -size }
    }

    fn constant(&self, rng: &mut Rng) -> Int {
        if rng.u8(..6) == 0 { self.large(rng) } else { Int::from(rng.i64(-3..=3)) }
    }

    fn coefficient(&self, rng: &mut Rng) -> Int {
        let small = [1, 1, 1, -1, -1, -1, 2, -2, 3, -4, 6];
        if rng.u32(..self.rarity) == 0 { self.large(rng) } else { Int::from(small[rng.usize(..small.len())]) }
    }
}

/// A system and two expressions on its variables.
#[derive(Debug)]
pub struct Query {
    pub system: System,
    pub expressions: [Linear; 2],
}

impl Query {
    /// The same seed gives the same query, whatever numbers `rename` gives its variables, of which it has at most six.
    pub fn random(seed: u64, rename: impl Fn(usize) -> usize) -> Query {
        let rng = &mut Rng::with_seed(seed);
        let numbers = Numbers::random(rng);
        // Rows pass close to a common point, so that feasibility often turns on rounding.
        let centre: Vec<_> = (0..rng.usize(2..=6)).map(|_| numbers.constant(rng)).collect();
        let through_centre = |rng: &mut Rng| {
            let mut row = Linear::default();
            for _ in 0..rng.usize(1..=3) {
                let (variable, coefficient) = (rng.usize(..centre.len()), numbers.coefficient(rng));
                row.add_term(rename(variable), &coefficient);
                row.add_constant(&-(coefficient * &centre[variable]));
            }
            row
        };
        let moved = |mut row: Linear, rng: &mut Rng| {
            row.add_constant(&(numbers.constant(rng).abs() - rng.i64(0..=1)));
            row
        };
        let row = |rng: &mut Rng| moved(through_centre(rng), rng);
        let mut system = System::default();
        for (variable, value) in centre.iter().enumerate() {
            let mut margin = || (rng.u8(..3) > 0).then(|| numbers.constant(rng).abs());
            let (below, above) = (margin(), margin());
            system.require_bounds(rename(variable), below.map(|gap| value - gap), above.map(|gap| value + gap));
        }
        for _ in 0..rng.usize(..6) {
            system.require_nonnegative(row(rng));
        }
        for _ in 0..rng.usize(..3) {
            let middle = through_centre(rng);
            for side in [middle.negated(), middle] {
                system.require_nonnegative(moved(side, rng));
            }
        }
        for _ in 0..rng.i32(-1..3) {
            system.require_zero(if rng.u8(..4) == 0 { row(rng) } else { through_centre(rng) });
        }
        for _ in 0..rng.i32(-1..4) {
            let either_side = |rng: &mut Rng| if rng.bool() { row(rng) } else { row(rng).negated() };
            let alternative = |rng: &mut Rng| (0..rng.usize(1..=2)).map(|_| either_side(rng)).collect::<Vec<_>>();
            system.require_any((0..rng.usize(2..=3)).map(|_| alternative(rng)));
        }
        Query { system, expressions: [row(rng), row(rng)] }
    }
}
