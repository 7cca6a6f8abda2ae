//! Systems with known answers. Each infeasible one has a feasible neighbour, and all must be cheap.

use depan_solver::{Budget, Int, Linear, Minimum, Outcome, System};

use crate::linear;

const WORD: i128 = 1 << 64;

/// A system of rows `lower <= coefficients·variables <= upper`.
fn windows(rows: &[(i128, &[i128], i128)]) -> System {
    let mut system = System::default();
    for &(lower, coefficients, upper) in rows {
        system.require_nonnegative(linear(coefficients, -lower));
        system.require_nonnegative(linear(coefficients, -upper).negated());
    }
    system
}

fn solve(system: &System) -> Outcome {
    system.solve(&mut Budget::new(20_000))
}

fn minimize(system: &System, coefficients: &[i128]) -> Minimum {
    system.minimize(&linear(coefficients, 0), &mut Budget::new(20_000))
}

fn point(values: &[i128]) -> Outcome {
    Outcome::Feasible(values.iter().copied().map(Int::from).collect())
}

fn at(value: i128) -> Minimum {
    Minimum::At(Int::from(value))
}

#[test]
fn degenerate_systems() {
    let mut system = System::default();
    assert_eq!(solve(&system), point(&[]));
    assert_eq!(minimize(&system, &[]), at(0));
    assert_eq!(minimize(&system, &[0, 3]), Minimum::Unbounded);
    system.require_any([Vec::<Linear>::new()]);
    system.require_zero(linear(&[], 0));
    assert_eq!(solve(&system), point(&[]));

    let (checkpoint, saved) = (system.checkpoint(), system.clone());
    let contradictions: [fn(&mut System); 3] = [
        |system| system.require_any(Vec::<Vec<Linear>>::new()),
        |system| system.require_zero(linear(&[2], 1)),
        |system| system.require_nonnegative(linear(&[], -1)),
    ];
    for contradict in contradictions {
        contradict(&mut system);
        assert_eq!(solve(&system), Outcome::Infeasible);
        assert_eq!(minimize(&system, &[0, 1]), Minimum::Infeasible);
        system.rollback(checkpoint);
        assert_eq!(system, saved);
    }
}

#[test]
fn equal_expressions_are_equal() {
    let mut built = Linear::variable(2);
    built.add_term(1, &Int::from(5));
    built.add_term(0, &Int::from(3));
    built.add_term(1, &Int::from(-5));
    assert_eq!(built, linear(&[3, 0, 1], 0));
    assert_eq!(built.evaluate(&[Int::from(7)]), 21);
}

#[test]
fn rational_points_are_not_enough() {
    let system = |upper| windows(&[(27, &[11, 13], 45), (-10, &[7, -9], upper)]);
    assert_eq!(solve(&system(4)), Outcome::Infeasible);
    assert_eq!(solve(&system(5)), point(&[2, 1]));
}

#[test]
fn an_unbounded_prism_can_miss_the_lattice() {
    let system = |upper| windows(&[(27, &[11, 13, -24], 45), (-10, &[7, -9, 2], upper)]);
    assert_eq!(minimize(&system(4), &[1]), Minimum::Infeasible);
    assert_eq!(minimize(&system(5), &[1]), Minimum::Unbounded);
    assert_eq!(minimize(&system(5), &[1, 0, -1]), at(2));
}

#[test]
fn a_wrapping_stride_meets_itself_only_after_a_full_period() {
    // 8·(2^59 + 1)·distance is a multiple of 2^64 just when the distance is a multiple of 2^61.
    let stride = 8 * ((1 << 59) + 1);
    let system =
        |last| windows(&[(0, &[1], last), (0, &[0, 1], last), (1, &[-1, 1], WORD), (-7, &[stride, -stride, -WORD], 7)]);
    assert_eq!(solve(&system((1 << 61) - 1)), Outcome::Infeasible);
    assert_eq!(minimize(&system(1 << 61), &[-1, 1]), at(1 << 61));
    assert_eq!(minimize(&system(WORD - 1), &[1, -1]), at(-7 << 61));
}

#[test]
fn a_wrapping_stride_comes_close_to_itself_early() {
    // Four steps of 2^62 + 1 wrap round to 4.
    let system = |reach: i128| windows(&[(1, &[1], 1 << 32), (-reach, &[(1 << 62) + 1, -WORD], reach)]);
    assert_eq!(solve(&system(3)), Outcome::Infeasible);
    assert_eq!(solve(&system(4)), point(&[4, 1]));
    assert_eq!(minimize(&system(1000), &[-1]), at(-1000));
}

#[test]
fn knapsack_at_the_frobenius_number() {
    // The largest sum that two coprime coins cannot make is ab - a - b.
    let (a, b) = ((1 << 40) + 15, (1 << 41) - 21);
    let system = |sum| windows(&[(0, &[1], WORD), (0, &[0, 1], WORD), (sum, &[a, b], sum)]);
    assert_eq!(solve(&system(a * b - a - b)), Outcome::Infeasible);
    assert_eq!(minimize(&system(a * b - a - b + 1), &[a, b]), at(a * b - a - b + 1));
}

#[test]
fn a_disjunction_can_bound_an_objective() {
    let mut system = System::default();
    system.require_any(vec![vec![linear(&[1], 3)], vec![linear(&[1], 9), linear(&[-1], -8)]]);
    assert_eq!(minimize(&system, &[1]), at(-9));
    assert_eq!(minimize(&system, &[-1]), Minimum::Unbounded);
}

#[test]
fn unrelated_disjunctions_do_not_multiply() {
    let nonzero = |variable| {
        let mut sides = [Linear::variable(variable), Linear::variable(variable).negated()];
        sides.iter_mut().for_each(|side| side.add_constant(&Int::from(-1)));
        sides.map(|side| vec![side]).to_vec()
    };
    let system = |upper| {
        let mut system = windows(&[(0, &[1], upper)]);
        (0..30).rev().for_each(|variable| system.require_any(nonzero(variable)));
        system
    };
    assert_eq!(solve(&system(0)), Outcome::Infeasible);
    assert_eq!(solve(&system(1)), point(&[1; 30]));
    assert_eq!(minimize(&system(9), &[1]), at(1));
}

#[test]
fn a_coordinate_that_must_be_huge_leaves_the_others_small() {
    let system = windows(&[(0, &[1], WORD), (0, &[0, 1], WORD), (WORD, &[1, 1], WORD), (1, &[-1, 0, 3], 1)]);
    assert_eq!(system.solve_small(&mut Budget::new(20_000)), point(&[2, WORD - 2, 1]));
}

#[test]
fn oversized_queries_run_out_of_budget() {
    let mut far = System::default();
    far.require_nonnegative(Linear::variable(usize::MAX));
    assert_eq!(solve(&far), Outcome::OutOfBudget);
    assert_eq!(minimize(&far, &[1]), Minimum::OutOfBudget);

    // Each variable is 2^6400 times the one before.
    let mut tower = windows(&[(1, &[1], 2)]);
    for variable in 1..300 {
        let mut row = Linear::variable(variable);
        row.add_term(variable - 1, &-Int::pow2(6400));
        tower.require_nonnegative(row);
    }
    assert_eq!(tower.solve(&mut Budget::new(5_000_000)), Outcome::OutOfBudget);
}
