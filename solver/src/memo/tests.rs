//! Compares remembered answers and their steps with those of a first search.

use std::fmt::Debug;

use fastrand::Rng;

use super::*;
use crate::random::{Query, for_seeds};
use crate::{Int, Minimum, cases, image};

const AMPLE: u64 = 200_000_000;

/// Asks one query under budgets that fall short, just suffice and are ample, in any order and partly spent. Returns how
/// many answers were remembered.
fn check<T: Clone + Debug + PartialEq + Send>(
    memo: &'static LocalKey<RefCell<Memo<T>>>,
    system: &System,
    expressions: &[Linear],
    compute: impl Fn(&mut Budget) -> Result<T, Stop> + Sync,
    rng: &mut Rng,
) -> usize {
    // A new thread has a tableau that no other query has used.
    let mut ample = Budget::new(AMPLE);
    let first = std::thread::scope(|scope| scope.spawn(|| compute(&mut ample)).join().expect("no panic"));
    assert_ne!(first, Err(Stop::OutOfBudget), "{system:?}");
    let needed = ample.spent();
    let mut allowances = [0, rng.u64(..=needed), rng.u64(..=needed), needed - 1, needed - 1, needed, needed + 1, AMPLE];
    rng.shuffle(&mut allowances);
    let mut remembered = allowances.len();
    for left in allowances {
        let spent = rng.u64(..100);
        let mut fresh = Budget::new(spent + left);
        fresh.spend(spent).expect("the limit is higher");
        let mut budget = fresh.clone();
        let answer = recalled(memo, system, expressions, &mut budget, |budget| {
            remembered -= 1;
            compute(budget)
        });
        assert_eq!(answer, if left < needed { Err(Stop::OutOfBudget) } else { first.clone() }, "{system:?}");
        assert_eq!(budget.spent(), spent + left.min(needed), "{system:?}");
        assert_eq!((answer, budget), (compute(&mut fresh), fresh), "{system:?}");
    }
    remembered
}

#[test]
fn a_remembered_answer_is_a_fresh_one_under_any_budget() {
    let mut remembered = 0;
    for_seeds(300, |seed, rng| {
        let Query { system, expressions } = Query::random(seed, |variable| variable);
        for objective in [None, Some(&expressions[0]), Some(&expressions[1])] {
            let objectives = objective.map_or(&[][..], std::slice::from_ref);
            remembered += check(&OPTIMA, &system, objectives, |budget| cases::search(&system, objective, budget), rng);
        }
        for outputs in [&expressions[..1], &expressions] {
            remembered += check(&IMAGES, &system, outputs, |budget| image::image(&system, outputs, budget), rng);
        }
    });
    assert!(remembered > 3000, "{remembered}");
}

#[test]
fn points_with_many_unused_variables_do_not_pile_up() {
    for last in [MAX_WEIGHT / 8, 2 * MAX_WEIGHT] {
        for least in 0..20 {
            let mut system = System::default();
            (0..LEAST_TERMS).for_each(|offset| system.require_bounds(last - offset, Some(Int::from(least)), None));
            let minimum = system.minimize(&Linear::variable(last), &mut Budget::new(AMPLE));
            assert_eq!(minimum, Minimum::At(Int::from(least)));
            let held = |memo: &Memo<Optimum>| -> usize {
                memo.entries.iter().flat_map(|entry| &entry.answer).map(|optimum| optimum.point.len()).sum()
            };
            assert!(OPTIMA.with_borrow(held) <= MAX_WEIGHT);
        }
    }
}
