//! Prints the time and the steps that each family of generated queries takes: `cargo bench -p depan-solver`.

#[path = "../tests/solver/workload.rs"]
mod workload;

use std::hint::black_box;
use std::time::{Duration, Instant};

use depan_solver::{Budget, Minimum, Outcome};
use fastrand::Rng;
use workload::{FAMILIES, Query};

const QUERIES: u64 = 500;
const STEPS: u64 = 1_000_000;

/// Runs a query, and returns whether the budget sufficed.
type Operation = fn(&Query, &mut Budget) -> bool;

const OPERATIONS: [(&str, Operation); 2] = [
    ("solve", |(system, _), budget| system.solve(budget) != Outcome::OutOfBudget),
    ("minimize", |(system, objective), budget| system.minimize(objective, budget) != Minimum::OutOfBudget),
];

/// For each query, the best time of a few passes, the steps spent, and whether they sufficed.
fn measure(operation: Operation, queries: &[Query]) -> Vec<(Duration, u64, bool)> {
    let run = |query| {
        let (mut budget, start) = (Budget::new(STEPS), Instant::now());
        let answered = operation(black_box(query), &mut budget);
        (start.elapsed(), budget.spent(), answered)
    };
    // A thread remembers its answers, so each pass takes a new one.
    let pass = || -> Vec<_> {
        std::thread::scope(|scope| scope.spawn(|| queries.iter().map(run).collect()).join().expect("no query panics"))
    };
    (0..2).fold(pass(), |best, _| best.into_iter().zip(pass()).map(|(best, run)| best.min(run)).collect())
}

fn main() {
    println!("family           query       median       mean        p99  max steps  ns/step  unanswered");
    for (family, generate) in FAMILIES {
        let queries: Vec<_> = (0..QUERIES).map(|seed| generate(&mut Rng::with_seed(seed))).collect();
        for (name, operation) in OPERATIONS {
            let mut runs = measure(operation, &queries);
            runs.sort();
            let total: Duration = runs.iter().map(|run| run.0).sum();
            let [median, p99] = [50, 99].map(|percent| runs[runs.len() * percent / 100].0);
            let mean = total / runs.len() as u32;
            let most = runs.iter().map(|run| run.1).fold(0, u64::max);
            let rate = total.as_nanos() / runs.iter().map(|run| u128::from(run.1)).sum::<u128>();
            let unanswered = runs.iter().filter(|run| !run.2).count();
            println!("{family:16} {name:8} {median:9.1?} {mean:10.1?} {p99:10.1?} {most:10} {rate:8} {unanswered:11}");
        }
    }
}
