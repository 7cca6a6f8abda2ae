use depan_ir::{BlockId, ControlFlow, ValueId};
use depan_solver::Int;
use fastrand::Rng;

use super::Goal;
use crate::facts::{Context, Fact, Origin};
use crate::integer::{Definition, Interval, Poly, Symbol};
use crate::limits::Limits;
use crate::prover::Prover;
use crate::sign::{End, Sign};

fn random_row(rng: &mut Rng, symbols: &[Symbol]) -> Poly {
    let mut row = Poly::from(rng.i64(-20..40));
    for _ in 0..rng.usize(1..=3) {
        row = row + Poly::term(&[symbols[rng.usize(..symbols.len())]], rng.i64(-2..=2).into());
    }
    row
}

/// Three values, and a symbol of each derived kind.
fn random_symbols(rng: &mut Rng, prover: &mut Prover<'_>) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for value in (0..3).map(ValueId::new) {
        let (symbol, range) = (Symbol::of_value(value), Interval::of_type(Sign::Signed, 8));
        prover.symbols.insert_leaf(symbol, Definition::Value(value, Sign::Signed), range, &[]);
        symbols.push(symbol);
    }
    for kind in 0..4 {
        let [a, b, c] = std::array::from_fn(|_| random_row(rng, &symbols));
        symbols.push(prover.symbols.derived(match kind {
            0 => Definition::Wrap { value: a, low: Int::from(-8), modulus: Int::from(16) },
            1 => Definition::Quotient(a, 3.into()),
            2 => Definition::Extremum(if rng.bool() { End::Min } else { End::Max }, a, b),
            _ => Definition::Choice(a, b, c),
        }));
    }
    symbols
}

#[test]
fn a_sample_refutes_most_of_what_the_solver_refutes_and_nothing_else() {
    let module = depan_ir::parse("define void @f() { ret void }").unwrap();
    let flow = ControlFlow::new(&module.functions[0]);
    let (mut possible, mut sampled, mut impossible) = (0, 0, 0);
    for seed in 0..1_500 {
        let rng = &mut Rng::with_seed(seed);
        let mut prover = Prover::new(&flow, Limits::default());
        let symbols = random_symbols(rng, &mut prover);
        let mut context = Context::empty(BlockId::new(0));
        for _ in 0..5 {
            let cases = (0..rng.usize(1..=2)).map(|_| vec![random_row(rng, &symbols)]).collect();
            prover.record(&mut context, Fact::one_of(Origin::Guard, cases));
            if rng.bool() {
                prover.seal(&mut context);
            }
            let margin = random_row(rng, &symbols);
            let has_sample = prover.has_sample(&context, &[Goal::at_least(&margin, 0)]);
            if prover.solver_excludes(&context, &[margin]) == Some(true) {
                assert!(!has_sample, "seed {seed}");
                impossible += 1;
            } else {
                possible += 1;
                sampled += usize::from(has_sample);
            }
        }
    }
    assert!(impossible > 300 && 4 * sampled > 3 * possible, "{impossible} impossible, {sampled} of {possible} sampled");
}
