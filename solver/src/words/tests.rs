//! Compares the answers in machine words with those of the unbounded search.

use super::variables::MAX_VARIABLES;
use super::{Halt, Tableau};
use crate::random::{Query, for_seeds};
use crate::{Budget, Int, Linear, Minimum, Outcome, System};

fn ample() -> Budget {
    Budget::new(200_000_000)
}

/// The same system with a variable that no tableau has room for and no query uses, which leaves it to the unbounded
/// search.
fn beyond_words(system: &System) -> System {
    let mut system = system.clone();
    system.require_bounds(system.dimension().max(2 * MAX_VARIABLES), Some(Int::ZERO), None);
    let prepared = Tableau::default().prepare(&system, None, system.dimension(), &mut ample());
    assert_eq!(prepared, Err(Halt::Undecided));
    system
}

fn point(system: &System) -> Option<Vec<Int>> {
    match system.solve(&mut ample()) {
        Outcome::Feasible(point) => Some(point),
        Outcome::Infeasible => None,
        Outcome::OutOfBudget => panic!("{system:?} ran out of budget"),
    }
}

fn minimum(system: &System, objective: &Linear) -> Minimum {
    let minimum = system.minimize(objective, &mut ample());
    assert_ne!(minimum, Minimum::OutOfBudget, "{system:?}");
    minimum
}

/// How the attempt in words ends on the required constraints.
fn ending(system: &System, objective: &Linear) -> &'static str {
    let (mut tableau, budget) = (Tableau::default(), &mut ample());
    let prepared = tableau.prepare(system, Some(objective), system.dimension().max(objective.dimension()), budget);
    match prepared.and_then(|()| tableau.solve(std::iter::empty(), None, budget)) {
        Ok(_) if tableau.is_relaxed() => "relaxed",
        Ok(optimum) if optimum.unbounded => "unbounded",
        Ok(optimum) if optimum.point.iter().any(|value| value.to_i64().is_none()) => "large",
        Ok(_) => "small",
        Err(Halt::Infeasible) => "infeasible",
        Err(_) => "undecided",
    }
}

#[test]
fn points_and_minima_agree() {
    let mut endings = Vec::new();
    for_seeds(4000, |seed, rng| {
        let Query { system, expressions: [objective, _] } = Query::random(seed, |variable| variable);
        let reference = beyond_words(&system);
        let expected = (point(&reference).is_some(), minimum(&reference, &objective));
        assert_eq!((point(&system).is_some(), minimum(&system, &objective)), expected, "seed {seed}");
        endings.push(ending(&system, &objective));

        // The variables take the last places of a tableau, or go past them.
        let last = rng.usize(MAX_VARIABLES - 3..MAX_VARIABLES + 2);
        let Query { system, expressions: [objective, _] } = Query::random(seed, |variable| last - variable);
        assert_eq!((point(&system).is_some(), minimum(&system, &objective)), expected, "seed {seed}, up to {last}");
    });
    for kind in ["relaxed", "unbounded", "large", "small", "infeasible", "undecided"] {
        let count = endings.iter().filter(|&&ending| ending == kind).count();
        assert!(count > endings.len() / 100, "only {count} are {kind}");
    }
}

fn allows(system: &System, expressions: &[Linear; 2], values: &[Int; 2]) -> bool {
    let mut system = beyond_words(system);
    for (mut row, value) in expressions.iter().cloned().zip(values) {
        row.add_constant(&-value);
        system.require_zero(row);
    }
    point(&system).is_some()
}

#[test]
fn images_allow_the_same_values() {
    let (mut in_words, mut allowed, mut refused) = (0, 0, 0);
    for_seeds(1000, |seed, rng| {
        let first = [0, 0, 0, MAX_VARIABLES - 8, MAX_VARIABLES - 4][rng.usize(..5)];
        let Query { system, expressions } = Query::random(seed, |variable| first + variable);
        let (reference, variables) = (beyond_words(&system), [0, 1].map(Linear::variable));
        let images = [&system, &reference].map(|system| system.image(&expressions, &mut ample()).expect("an image"));
        in_words += usize::from(Tableau::default().reduce(&system, &expressions, first + 6, &mut ample()).is_ok());

        let factors = [0, 1].map(|_| Int::from(rng.i64(-2..=2)));
        let blend = |parts: &[Linear; 2]| {
            let mut sum = Linear::default();
            parts.iter().zip(&factors).for_each(|(part, factor)| sum.add_scaled(part, factor));
            sum
        };
        let least = minimum(&reference, &blend(&expressions));
        for image in &images {
            assert_eq!(minimum(&beyond_words(image), &blend(&variables)), least, "seed {seed}");
        }
        // An inexact projection would fill the gaps between the values that are taken.
        let Some(point) = point(&reference) else { return };
        for _ in 0..6 {
            let values = expressions.each_ref().map(|expression| expression.evaluate(&point) + rng.i64(-1..=1));
            let expected = allows(&system, &expressions, &values);
            for image in &images {
                assert_eq!(allows(image, &variables, &values), expected, "seed {seed}, {values:?}");
            }
            *if expected { &mut allowed } else { &mut refused } += 1;
        }
    });
    assert!(in_words > 200 && allowed > 200 && refused > 200, "{in_words} {allowed} {refused}");
}

/// Every variable is in use and large, so sums over a whole row come as near to overflow as they can.
#[test]
fn full_tableaus_and_those_just_too_large() {
    let sizes = [63, 64, 114, 120, 121, 122, 126, 127].map(Int::pow2).into_iter().flat_map(|size| [&size - 1, size]);
    for size in sizes {
        for (count, sign) in (MAX_VARIABLES - 2..MAX_VARIABLES + 3).flat_map(|count| [(count, 1), (count, -1)]) {
            // Each variable, times the sign, lies within 3 below `size`.
            let (mut system, mut sum) = (System::default(), Linear::default());
            for variable in 0..count {
                let [a, b] = [(&size - 3) * sign, &size * sign];
                system.require_bounds(variable, Some((&a).min(&b).clone()), Some(a.max(b)));
                sum.add_term(variable, &Int::from(sign));
            }
            let greatest = &size * Int::from(count);
            assert_eq!(minimum(&system, &sum.negated()), Minimum::At(-&greatest), "{count} of {size}");
            for (least, is_feasible) in [(Int::ONE, true), (greatest.clone(), true), (greatest + 1, false)] {
                let (mut system, mut row) = (system.clone(), sum.clone());
                row.add_constant(&-least);
                system.require_nonnegative(&row);
                assert_eq!(point(&system).is_some(), is_feasible, "{count} of {size}");
                system.require_nonnegative(sum.negated());
                assert_eq!(point(&system), None, "{count} of {size}");
            }
        }
    }
}
