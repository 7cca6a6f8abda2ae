//! The image of a system, against the system itself.

use depan_solver::{Budget, Int, Linear, Outcome, System};

use crate::for_seeds;

fn random_row(rng: &mut fastrand::Rng) -> Linear {
    let mut row = Linear::constant(rng.i64(-6..=9).into());
    for _ in 0..rng.usize(1..=3) {
        row.add_term(rng.usize(..5), &Int::from([-3, -1, -1, 1, 1, 2][rng.usize(..6)]));
    }
    row
}

fn allows(system: &System, outputs: &[Linear], values: [i64; 2]) -> bool {
    let mut system = system.clone();
    for (output, value) in outputs.iter().zip(values) {
        let mut row = output.clone();
        row.add_constant(&Int::from(-value));
        system.require_zero(row);
    }
    match system.solve(&mut Budget::new(10_000_000)) {
        Outcome::OutOfBudget => panic!("{system:?}"),
        outcome => outcome != Outcome::Infeasible,
    }
}

#[test]
fn an_image_allows_the_same_values() {
    let (mut allowed, mut refused, mut bounded) = (0, 0, 0);
    for_seeds(600, |seed, rng| {
        let mut system = System::default();
        (0..rng.usize(2..9)).for_each(|_| system.require_nonnegative(random_row(rng)));
        (0..rng.usize(..2)).for_each(|_| system.require_zero(random_row(rng)));
        (0..rng.usize(..2)).for_each(|_| system.require_any(vec![vec![random_row(rng)], vec![random_row(rng)]]));
        let outputs = [random_row(rng), random_row(rng)];
        let image = system.image(&outputs, &mut Budget::new(1_000_000)).unwrap();
        let variables = [0, 1].map(Linear::variable);
        for values in (0..25).map(|at| [at / 5 - 2, at % 5 - 2]) {
            let expected = allows(&system, &outputs, values);
            assert_eq!(allows(&image, &variables, values), expected, "seed {seed}, {values:?}");
            *if expected { &mut allowed } else { &mut refused } += 1;
            if let Some((low, high)) = image.plain_bounds(0).filter(|_| allows(&system, &outputs[1..], [values[1], 0]))
            {
                let is_within = low.is_none_or(|low| low <= values[0]) && high.is_none_or(|high| high >= values[0]);
                assert_eq!(is_within, expected, "seed {seed}, {values:?}");
                bounded += 1;
            }
        }
    });
    assert!(allowed > 1_000 && refused > 1_000 && bounded > 100, "{allowed} {refused} {bounded}");
}
