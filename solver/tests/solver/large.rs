//! Properties of systems too large to enumerate.

use depan_solver::{Budget, Int, Linear, Minimum, Outcome, System};
use fastrand::Rng;

use crate::workload::{FAMILIES, Query};
use crate::{for_seeds, linear};

const STEPS: u64 = 50_000_000;

fn for_queries(count: u64, check: impl Fn(&str, Query, &mut Rng)) {
    for (family, generate) in FAMILIES {
        let count = if matches!(family, "tangled" | "dense") { count / 10 } else { count };
        for_seeds(count, |seed, rng| check(&format!("{family}, seed {seed}"), generate(rng), rng));
    }
}

fn is_feasible(system: &System) -> bool {
    let outcome = system.solve(&mut Budget::new(STEPS));
    assert_ne!(outcome, Outcome::OutOfBudget, "{system:?}");
    outcome != Outcome::Infeasible
}

fn reaches(mut system: System, objective: &Linear, limit: Int) -> bool {
    let mut slack = objective.negated();
    slack.add_constant(&limit);
    system.require_nonnegative(slack);
    is_feasible(&system)
}

#[test]
fn minima_agree_with_feasibility() {
    for_queries(300, |name, (system, objective), _| match system.minimize(&objective, &mut Budget::new(STEPS)) {
        Minimum::At(least) => {
            assert!(!reaches(system.clone(), &objective, &least - 1), "{name}");
            assert!(reaches(system, &objective, least), "{name}");
        }
        Minimum::Unbounded => assert!(reaches(system, &objective, -Int::pow2(300)), "{name}"),
        Minimum::Infeasible => assert!(!is_feasible(&system), "{name}"),
        Minimum::OutOfBudget => panic!("{name} ran out of budget"),
    });
}

#[test]
fn steps_repeat_and_a_short_budget_claims_nothing() {
    for_queries(100, |name, (system, objective), rng| {
        let mut ample = Budget::new(STEPS);
        let answers = |budget: &mut Budget| (system.solve(budget), system.minimize(&objective, budget));
        let (outcome, minimum) = answers(&mut ample);

        let mut short = Budget::new(rng.u64(..ample.spent()));
        let (early, cut) = answers(&mut short);
        assert!(early == outcome || early == Outcome::OutOfBudget, "{name}");
        assert_eq!(cut, Minimum::OutOfBudget, "{name}");

        assert_eq!(answers(&mut Budget::new(ample.spent())), (outcome, minimum), "{name}");
    });
}

#[test]
fn a_small_point_is_found_whenever_there_is_one() {
    for_queries(100, |name, (mut system, _), _| {
        let Outcome::Feasible(point) = system.solve_small(&mut Budget::new(STEPS)) else {
            return assert!(!is_feasible(&system), "{name}");
        };
        let mut pinned = system.clone();
        for (variable, value) in point.iter().enumerate() {
            let mut difference = Linear::variable(variable);
            difference.add_constant(&-value);
            pinned.require_zero(difference);
            for sign in [1, -1] {
                let mut side = Linear::constant(Int::from(1024));
                side.add_term(variable, &Int::from(sign));
                system.require_nonnegative(side);
            }
        }
        assert!(is_feasible(&pinned), "{name}");
        assert_eq!(point.iter().all(|value| value.abs() <= 1024), is_feasible(&system), "{name}");
    });
}

/// Narrow windows around a hidden point of word size, with nothing else to bound the variables.
#[test]
fn a_planted_point_is_never_lost() {
    for_seeds(300, |seed, rng| {
        let planted: Vec<_> = (0..rng.usize(2..=6)).map(|_| Int::from(rng.i64(..))).collect();
        let mut system = System::default();
        for _ in 0..rng.usize(1..=6) {
            let bits = rng.u32(2..=64);
            let row = linear(&planted.iter().map(|_| rng.i128(-1 << bits..1 << bits)).collect::<Vec<_>>(), 0);
            for mut side in [row.negated(), row].into_iter().take(rng.usize(1..=4)) {
                side.add_constant(&(Int::from(rng.i128(0..1 << bits)) - side.evaluate(&planted)));
                system.require_nonnegative(side);
            }
        }
        assert!(is_feasible(&system), "seed {seed}");
    });
}
