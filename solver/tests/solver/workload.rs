//! Generators of systems like those of dependence analysis, shared by the tests and the benchmark.

use std::ops::RangeInclusive;

use depan_solver::{Int, Linear, System};
use fastrand::Rng;

/// A system and an objective.
pub type Query = (System, Linear);

/// Makes queries of one kind.
pub type Generator = fn(&mut Rng) -> Query;

/// Every generator, by name.
pub const FAMILIES: [(&str, Generator); 9] = [
    ("implication", |rng| guards(rng, 2..=16, 1..=6)),
    ("many guards", |rng| guards(rng, 12..=25, 15..=30)),
    ("loop nest", |rng| loop_nest(rng, &[1, 1, -1, 2, 4, 100], false)),
    ("nest with cases", nest_with_cases),
    ("wrapping nest", |rng| loop_nest(rng, &[1, 1, -1, 2, 4, 100], true)),
    ("floor division", floor_division),
    ("huge strides", |rng| loop_nest(rng, &[1, (1 << 62) + 1, (1 << 59) + 1, -3], true)),
    ("tangled", tangled),
    ("dense", dense),
];

type Terms = Vec<(usize, i128)>;

fn expression(terms: &[(usize, i128)], constant: i128) -> Linear {
    let mut linear = Linear::constant(Int::from(constant));
    terms.iter().for_each(|&(variable, coefficient)| linear.add_term(variable, &Int::from(coefficient)));
    linear
}

fn pick(rng: &mut Rng, choices: &[i128]) -> i128 {
    choices[rng.usize(..choices.len())]
}

#[derive(Default)]
struct Builder {
    system: System,
    variables: usize,
}

impl Builder {
    fn free(&mut self) -> usize {
        self.variables += 1;
        self.variables - 1
    }

    fn ranging(&mut self, lower: i128, upper: i128) -> usize {
        let variable = self.free();
        self.between(&[(variable, 1)], lower, upper);
        variable
    }

    fn signed(&mut self, width: u32) -> usize {
        self.ranging(-1 << (width - 1), (1 << (width - 1)) - 1)
    }

    fn counter(&mut self) -> usize {
        self.ranging(0, u64::MAX.into())
    }

    fn at_least(&mut self, terms: &[(usize, i128)], lower: i128) {
        self.system.require_nonnegative(expression(terms, -lower));
    }

    fn between(&mut self, terms: &[(usize, i128)], lower: i128, upper: i128) {
        self.at_least(terms, lower);
        self.system.require_nonnegative(expression(terms, -upper).negated());
    }

    fn random_terms(&self, rng: &mut Rng, count: usize, coefficients: &[i128]) -> Terms {
        (0..count).map(|_| (rng.usize(..self.variables), pick(rng, coefficients))).collect()
    }

    /// Adds a few short rows over the variables so far, and a short objective.
    fn with_guards(mut self, rng: &mut Rng, count: usize) -> Query {
        for _ in 0..count {
            let length = rng.usize(2..=3);
            let terms = self.random_terms(rng, length, &[1, -1, 1, -1, 1, -1, 2, -2]);
            self.at_least(&terms, rng.i128(-3..=2));
        }
        let objective = expression(&self.random_terms(rng, 2, &[1, -1]), 0);
        (self.system, objective)
    }
}

fn guards(rng: &mut Rng, variables: RangeInclusive<usize>, rows: RangeInclusive<usize>) -> Query {
    let mut builder = Builder::default();
    for _ in 0..rng.usize(variables) {
        if rng.bool() {
            builder.signed(32)
        } else {
            builder.counter()
        };
    }
    let guards = rng.usize(rows);
    builder.with_guards(rng, guards)
}

/// Two instances of a rectangular or triangular nest whose eight-byte accesses overlap, and their distance.
fn loop_nest(rng: &mut Rng, strides: &[i128], wraps: bool) -> Query {
    let mut builder = Builder::default();
    let mut overlap = Terms::new();
    let mut counters: Vec<[usize; 2]> = Vec::new();
    for _ in 0..rng.usize(1..=3) {
        let width = if rng.bool() { 32 } else { 64 };
        let limit = if rng.u8(..4) == 0 { builder.ranging(100, 100) } else { builder.signed(width) };
        let pair = [builder.counter(), builder.counter()];
        let (step, triangular) = (pick(rng, &[1, 1, 1, 2, 4]), rng.u8(..3) == 0);
        let mut stride = pick(rng, strides);
        for (instance, sign) in [(0, 8), (1, -8)] {
            let limit = counters.last().filter(|_| triangular).map_or(limit, |outer| outer[instance]);
            builder.at_least(&[(limit, 1), (pair[instance], -step)], 1);
            overlap.push((pair[instance], sign * stride));
            stride = if rng.u8(..4) == 0 { pick(rng, strides) } else { stride };
        }
        counters.push(pair);
    }
    if wraps {
        overlap.push((builder.free(), -1 << 64));
    }
    let offset = pick(rng, &[0, 0, 4, 8, -8, 32, 800]);
    builder.between(&overlap, offset - 7, offset + 7);
    let mut distance = Linear::default();
    for &[source, sink] in &counters[..rng.usize(1..=counters.len())] {
        let sign = pick(rng, &[1, -1]);
        let terms = [(sink, sign), (source, -sign)];
        if rng.u8(..3) == 0 {
            builder.between(&terms, 0, 0)
        } else {
            builder.at_least(&terms, 1)
        }
        distance = expression(&terms, 0);
    }
    (builder.system, distance)
}

fn nest_with_cases(rng: &mut Rng) -> Query {
    let (mut system, distance) = loop_nest(rng, &[1, 1, -1, 2, 100], false);
    for _ in 0..rng.usize(1..=4) {
        let (variable, excluded) = (rng.usize(..3), rng.i128(0..=2));
        system.require_any([1, -1].map(|sign| vec![expression(&[(variable, sign)], -sign * excluded - 1)]));
    }
    (system, distance)
}

fn floor_division(rng: &mut Rng) -> Query {
    let mut builder = Builder::default();
    for _ in 0..rng.usize(2..=4) {
        if rng.bool() {
            builder.signed(32)
        } else {
            builder.counter()
        };
    }
    for _ in 0..rng.usize(1..=4) {
        let length = rng.usize(1..=2);
        let mut remainder = builder.random_terms(rng, length, &[1, 1, 1, -1, 2, 3]);
        let divisor = pick(rng, &[2, 3, 4, 7, 8, 800, 1 << 32, 1 << 64]);
        remainder.push((builder.free(), -divisor));
        let offset = rng.i128(-2..=2);
        builder.between(&remainder, offset, offset + divisor - 1);
        if rng.u8(..3) == 0 {
            builder.at_least(&remainder, offset + divisor / 2);
        }
    }
    let guards = rng.usize(1..=4);
    builder.with_guards(rng, guards)
}

/// Many short rows that all pass near one point, so that few variables can be projected exactly.
fn tangled(rng: &mut Rng) -> Query {
    let mut builder = Builder::default();
    let point: Vec<_> = (0..rng.usize(6..=20)).map(|_| (builder.signed(32), rng.i128(-20..=20)).1).collect();
    for _ in 0..rng.usize(10..=30) {
        let length = rng.usize(2..=4);
        let terms = builder.random_terms(rng, length, &[1, -1, 1, -1, 1, -1, 2, -2, 4, -4, 8, -8, 800]);
        let value: i128 = terms.iter().map(|&(variable, coefficient)| coefficient * point[variable]).sum();
        builder.at_least(&terms, value - rng.i128(-1..=4));
    }
    builder.with_guards(rng, 0)
}

/// Narrow windows with large unrelated coefficients, which no shortcut settles.
fn dense(rng: &mut Rng) -> Query {
    let mut builder = Builder::default();
    let variables: Vec<_> = (0..rng.usize(3..=6)).map(|_| builder.signed(32)).collect();
    for _ in 0..rng.usize(1..=3) {
        let terms: Terms = variables.iter().map(|&variable| (variable, rng.i128(-1 << 40..1 << 40))).collect();
        let lower = rng.i128(..) >> 64;
        builder.between(&terms, lower, lower + (1 << rng.u32(..30)));
    }
    builder.with_guards(rng, 2)
}
