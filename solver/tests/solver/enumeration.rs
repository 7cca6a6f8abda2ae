//! Compares the solver with enumeration of a small box.
//!
//! The solver may see the box in disguise: through a change of variables that is one-to-one on integer points, and
//! with extra unbounded variables. That makes the numbers huge and the shape slanted, and keeps the answers.

use depan_solver::{Budget, Int, Linear, Minimum, Outcome, System};
use fastrand::Rng;

use crate::{for_seeds, linear};

/// Coefficients and a constant, evaluated without any of the solver's code.
#[derive(Clone, Debug)]
struct Form(Vec<i128>, i128);

impl Form {
    fn at(&self, point: &[i128]) -> i128 {
        self.0.iter().zip(point).map(|(a, x)| a * x).sum::<i128>() + self.1
    }

    /// The form that is nonnegative where this one is at most `limit`.
    fn at_most(&self, limit: i128) -> Form {
        Form(self.0.iter().map(|a| -a).collect(), limit - self.1)
    }
}

#[derive(Debug)]
struct Case {
    dimension: usize,
    radius: i128,
    nonnegative: Vec<Form>,
    zero: Vec<Form>,
    disjunctions: Vec<Vec<Vec<Form>>>,
    objective: Form,
}

type Coefficient = fn(&mut Rng) -> i128;

fn sparse(rng: &mut Rng) -> i128 {
    [0, 0, 0, 1, 1, -1, -1, 2, -2, 4, -8][rng.usize(..11)]
}

fn dense(rng: &mut Rng) -> i128 {
    rng.i128(-30..=30)
}

fn huge(rng: &mut Rng) -> i128 {
    let power = 1 << [0, 32, 59, 62, 64, 64, 100][rng.usize(..7)];
    rng.i128(-2..=2) * power + rng.i128(-3..=3)
}

impl Case {
    fn random(rng: &mut Rng, coefficient: Coefficient) -> Case {
        let dimension = rng.usize(1..=5);
        let radius = [40, 15, 6, 3, 2][dimension - 1];
        // Rows pass close to a common point, so that feasibility often turns on rounding.
        let centre: Vec<_> = (0..dimension).map(|_| rng.i128(-radius..=radius)).collect();
        let form = |rng: &mut Rng| {
            let form = Form((0..dimension).map(|_| coefficient(rng)).collect(), 0);
            let offset = coefficient(rng).abs() * rng.i128(-1..=3) + rng.i128(-1..=1) - form.at(&centre);
            Form(form.0, offset)
        };
        let forms = |rng: &mut Rng, count| (0..rng.usize(..=count)).map(|_| form(rng)).collect::<Vec<_>>();
        let mut nonnegative = forms(rng, 7);
        for window in forms(rng, 2) {
            nonnegative.extend([window.at_most(coefficient(rng).abs() * rng.i128(1..=4)), window]);
        }
        for axis in 0..dimension {
            let above = Form((0..dimension).map(|variable| i128::from(variable == axis)).collect(), radius);
            nonnegative.extend([above.at_most(2 * radius), above]);
        }
        rng.shuffle(&mut nonnegative);
        let zero = if rng.u8(..3) == 0 { forms(rng, 2) } else { Vec::new() };
        let disjunction = |rng: &mut Rng| (0..rng.usize(1..=3)).map(|_| forms(rng, 3)).collect();
        let disjunctions = (0..rng.i32(-3..=4)).map(|_| disjunction(rng)).collect();
        Case { dimension, radius, nonnegative, zero, disjunctions, objective: form(rng) }
    }

    fn enumerated_minimum(&self) -> Option<i128> {
        let side = 2 * self.radius + 1;
        let mut point = vec![0; self.dimension];
        let values = (0..side.pow(self.dimension as u32)).filter_map(|mut index| {
            for coordinate in &mut point {
                (*coordinate, index) = (index % side - self.radius, index / side);
            }
            let all_hold = |forms: &Vec<Form>| forms.iter().all(|form| form.at(&point) >= 0);
            let holds = self.zero.iter().all(|form| form.at(&point) == 0)
                && all_hold(&self.nonnegative)
                && self.disjunctions.iter().all(|alternatives| alternatives.iter().any(all_hold));
            holds.then(|| self.objective.at(&point))
        });
        values.min()
    }

    fn system(&self, translate: impl Fn(&Form) -> Linear) -> System {
        let mut system = System::default();
        self.nonnegative.iter().for_each(|form| system.require_nonnegative(translate(form)));
        self.zero.iter().for_each(|form| system.require_zero(translate(form)));
        for alternatives in &self.disjunctions {
            system.require_any(alternatives.iter().map(|forms| forms.iter().map(&translate)));
        }
        system
    }
}

/// Each hidden variable as an affine function of the solver's variables; the last entry is the constant.
struct Disguise(Vec<Vec<Int>>);

impl Disguise {
    fn random(rng: &mut Rng, dimension: usize, coefficient: Coefficient) -> Disguise {
        let axis = |axis| (0..=dimension).map(|variable| Int::from(i32::from(variable == axis))).collect();
        let mut rows: Vec<Vec<Int>> = (0..dimension).map(axis).collect();
        for _ in 0..rng.usize(1..=2 * dimension) {
            let (target, source) = (rng.usize(..=dimension), rng.usize(..dimension));
            let factor = Int::from(if target == source { 0 } else { coefficient(rng) });
            rows.iter_mut().for_each(|row| row[target] = &row[target] + &row[source] * &factor);
        }
        Disguise(rows)
    }

    fn apply(&self, form: &Form) -> Linear {
        let mut result = Linear::constant(Int::from(form.1));
        for (&coefficient, row) in form.0.iter().zip(&self.0) {
            for (variable, entry) in row.iter().enumerate() {
                let product = entry * Int::from(coefficient);
                if variable < self.0.len() {
                    result.add_term(variable, &product)
                } else {
                    result.add_constant(&product)
                }
            }
        }
        result
    }
}

const STEPS: u64 = 100_000_000;

/// Checks both queries, and returns whether the case is feasible.
fn check(seed: u64, case: &Case, system: &System, objective: &Linear) -> bool {
    let expected = case.enumerated_minimum();
    match system.solve(&mut Budget::new(STEPS)) {
        Outcome::Feasible(_) if expected.is_some() => {}
        Outcome::Infeasible if expected.is_none() => {}
        outcome => panic!("seed {seed}: {outcome:?}, but the minimum is {expected:?} in {case:?}"),
    }
    let minimum = expected.map_or(Minimum::Infeasible, |value| Minimum::At(Int::from(value)));
    assert_eq!(system.minimize(objective, &mut Budget::new(STEPS)), minimum, "seed {seed}: {case:?}");
    expected.is_some()
}

fn check_plain(coefficient: Coefficient) {
    for_seeds(1500, |seed, rng| {
        let case = Case::random(rng, coefficient);
        let translate = |form: &Form| linear(&form.0, form.1);
        check(seed, &case, &case.system(translate), &translate(&case.objective));
    });
}

#[test]
fn a_probe_answers_each_of_its_queries() {
    for_seeds(900, |seed, rng| {
        let coefficient = [sparse, dense, huge][seed as usize % 3];
        let mut case = Case::random(rng, coefficient);
        let translate = |form: &Form| linear(&form.0, form.1);
        let (system, subjects) = (case.system(translate), [translate(&case.objective)]);
        let (mut probe, own) = (system.probe(&subjects), case.nonnegative.len());
        for _ in 0..6 {
            let row = |rng: &mut Rng| match rng.u8(..5) {
                0 => Form((0..case.dimension).map(|_| sparse(rng)).collect(), sparse(rng)),
                1 | 2 => case.objective.at_most(coefficient(rng)),
                _ => case.objective.at_most(coefficient(rng)).at_most(0),
            };
            let forms: Vec<_> = (0..rng.usize(..3)).map(|_| row(rng)).collect();
            let rows: Vec<_> = forms.iter().map(translate).collect();
            case.nonnegative.splice(own.., forms);
            let is_feasible = case.enumerated_minimum().is_some();
            // A query that is cut short must not spoil the next.
            for steps in [rng.u64(..60), STEPS] {
                match probe.solve(&rows, &mut Budget::new(steps)) {
                    Outcome::OutOfBudget => assert!(steps < STEPS, "seed {seed}: {case:?}"),
                    outcome => assert_eq!(outcome != Outcome::Infeasible, is_feasible, "seed {seed}: {case:?}"),
                }
            }
        }
    });
}

/// Hides the box among up to two more variables, which range over a cone or are free.
fn check_disguised(count: u64, coefficient: Coefficient, shear: Coefficient) {
    for_seeds(count, |seed, rng| {
        let case = Case::random(rng, coefficient);
        let extra = rng.usize(..=2);
        let disguise = Disguise::random(rng, case.dimension + extra, shear);
        let mut system = case.system(|form| disguise.apply(form));
        // Raising the last variable far enough satisfies each of these rows, and then lowers their negation at will.
        let receding = |rng: &mut Rng| {
            let others: Vec<_> = (1..case.dimension + extra).map(|_| dense(rng)).collect();
            disguise.apply(&Form([others, vec![rng.i128(1..=9)]].concat(), dense(rng)))
        };
        for _ in 0..extra * rng.usize(..=3) {
            system.require_nonnegative(receding(rng));
        }
        if check(seed, &case, &system, &disguise.apply(&case.objective)) && extra > 0 {
            let minimum = system.minimize(&receding(rng).negated(), &mut Budget::new(STEPS));
            assert_eq!(minimum, Minimum::Unbounded, "seed {seed}: {case:?}");
        }
    });
}

#[test]
fn sparse_rows() {
    check_plain(sparse);
}

#[test]
fn dense_rows() {
    check_plain(dense);
}

#[test]
fn huge_coefficients() {
    check_plain(huge);
}

#[test]
fn slanted_and_unbounded() {
    check_disguised(500, sparse, sparse);
    check_disguised(300, dense, dense);
}

#[test]
fn slanted_by_huge_factors() {
    check_disguised(150, sparse, huge);
}
