use super::super::polynomial::{Leaf, LeafType};
use super::*;

const NAMES: [&str; 3] = ["k", "m", "n"];

fn leaf(name: &str) -> Polynomial {
    let range = Range { min: i32::MIN.into(), max: i32::MAX.into() };
    Atom::Leaf(Leaf { ty: LeafType::Integer { width: 32, is_unsigned: false }, text: name.into(), range }).into()
}

fn number(value: i64) -> Polynomial {
    Polynomial::number(value)
}

fn simplified(formulas: &[Formula]) -> Option<Vec<Formula>> {
    let mut conjunction = Conjunction::new(Bounds::new());
    formulas.iter().enumerate().for_each(|(position, formula)| conjunction.push(formula, position % 3 == 2));
    conjunction.finish()
}

#[test]
fn a_clamp_is_opened_and_the_weaker_of_two_is_dropped() {
    let clamped = leaf("n") - Atom::Extremum(End::Min, vec![number(0), leaf("n")]).into() - number(1);
    assert_eq!(simplified(&[NotNegative(clamped)]), Some(vec![NotNegative(leaf("n") - number(1))]));
    let room = leaf("n") - leaf("m");
    let strict = NotNegative(room.clone() - number(1));
    assert_eq!(simplified(&[NotNegative(room * number(8)), strict.clone()]), Some(vec![strict]));
    assert_eq!(simplified(&[NotNegative(leaf("n") - number(3)), NotNegative(number(2) - leaf("n"))]), None);
}

fn random_polynomial(rng: &mut fastrand::Rng, depth: u32, may_wrap: bool) -> Polynomial {
    let operand = |rng: &mut fastrand::Rng| random_polynomial(rng, depth - 1, may_wrap);
    match rng.u8(if depth == 0 { 0..2 } else { 0..9 }) {
        0 => number(rng.i64(-4..=4)),
        1 => leaf(NAMES[rng.usize(..3)]),
        2 => operand(rng) + operand(rng),
        3 => operand(rng) - operand(rng),
        4 => operand(rng) * operand(rng),
        5 => Atom::Extremum(End::Min, vec![operand(rng), operand(rng)]).into(),
        6 => Atom::Extremum(End::Max, vec![operand(rng), operand(rng)]).into(),
        7 if may_wrap => Atom::Quotient(operand(rng), Int::pow2(32)).into(),
        _ => Atom::Quotient(operand(rng), rng.i64(2..5).into()).into(),
    }
}

fn random_formula(rng: &mut fastrand::Rng, depth: u32, may_wrap: bool) -> Formula {
    let parts = |rng: &mut fastrand::Rng| (0..2).map(|_| random_formula(rng, depth - 1, may_wrap)).collect();
    match rng.u8(if depth == 0 { 0..8 } else { 0..12 }) {
        0 => Zero(random_polynomial(rng, 1, may_wrap)),
        1 => NonZero(random_polynomial(rng, 2, may_wrap)),
        2..8 => NotNegative(random_polynomial(rng, 3, may_wrap)),
        8..10 => All(parts(rng)),
        _ => Any(parts(rng)),
    }
}

fn holds(formula: &Formula, values: &Bounds) -> bool {
    match formula {
        NotNegative(margin) => margin.is_never_negative(values),
        Zero(value) => value.range(values).min.is_zero(),
        NonZero(value) => !value.range(values).min.is_zero(),
        All(parts) => parts.iter().all(|part| holds(part, values)),
        Any(parts) => parts.iter().any(|part| holds(part, values)),
    }
}

#[test]
fn the_result_implies_the_checks_and_is_equivalent_where_nothing_wraps() {
    let mut passed = 0;
    for seed in 0..2000 {
        let (rng, may_wrap) = (&mut fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let checks = (0..3).map(|_| random_formula(rng, 1, may_wrap)).collect_vec();
        let result = simplified(&checks).map_or(FALSE, All);
        for _ in 0..20 {
            let values = NAMES.iter().map(|&name| (name.into(), Range::only(rng.i64(-5..=5).into()))).collect();
            let (before, after) = (holds(&All(checks.clone()), &values), holds(&result, &values));
            assert!(if may_wrap { before || !after } else { before == after }, "seed {seed} at {values:?}");
            passed += u32::from(after);
        }
    }
    assert!(passed > 2000, "{passed}");
}
