//! Runs generated programs in the interpreter and holds the analysis to what happens.
//!
//! `DEPAN_PROGRAMS` sets how many programs of each profile are run, and `DEPAN_FIRST_SEED` where the seeds start.

mod graph;
mod verdicts;

use std::collections::BTreeMap;

use depan::{Limit, Limits, Options, Scope};
use depan_interp::{End, Interpreter, Profile, Promises, Recording, Trace};
use depan_ir::ControlFlow;
use rayon::prelude::*;
use serde_json::json;

use graph::{Checks, judge_compact_form, judge_conflicts, judge_exactness};
use verdicts::judge_verdicts;

const REORDERINGS: [&str; 6] = ["lockstep", "vector", "shuffled", "interchanged", "fused", "distributed"];

/// How much the runs put to the test.
#[derive(Debug, Default)]
struct Tally {
    programs: u64,
    runs: u64,
    vectors: u64,
    vectors_removed_by_checks: u64,
    /// The replays that moved something, by kind.
    reorderings: BTreeMap<&'static str, u64>,
    /// The runs and replays that the interpreter could not make.
    skipped: u64,
    /// The programs that are less than exact because a limit was reached, as their edges say.
    inexact: u64,
    faults: Vec<String>,
}

impl Tally {
    fn merged(mut self, other: Tally) -> Tally {
        self.programs += other.programs;
        self.runs += other.runs;
        self.vectors += other.vectors;
        self.vectors_removed_by_checks += other.vectors_removed_by_checks;
        other.reorderings.into_iter().for_each(|(name, count)| *self.reorderings.entry(name).or_default() += count);
        self.skipped += other.skipped;
        self.inexact += other.inexact;
        self.faults.extend(other.faults);
        self
    }
}

fn judge_program(profile: Profile, seed: u64, limits: Limits, tally: &mut Tally) -> Result<(), String> {
    let program = depan_interp::generate(profile, seed);
    let module = depan_ir::parse(&program.text).map_err(|error| error.to_string())?;
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let analyses = [Scope::Function, Scope::Nest].map(|scope| {
        let mut options = Options::default();
        (options.scope, options.limits) = (scope, limits);
        depan::analyse(&module, function, &options)
    });
    analyses.iter().try_for_each(judge_compact_form)?;
    // Checks are numbered by scope. Verdicts that are the same in both need no second replay.
    let is_alike = analyses[0].loops == analyses[1].loops && analyses[0].checks == analyses[1].checks;
    let interpreter = Interpreter::new(&module, function, &flow);
    for (number, input) in (0..).zip(&program.inputs) {
        let [whole, nests] =
            analyses.each_ref().map(|analysis| Checks { analysis, passed: vec![true; analysis.checks.len()] });
        let mut observers = ((Trace::new(function, &flow), Promises::new(&module, function)), (whole, nests));
        let end = interpreter.run(input, &mut observers);
        let ((trace, promises), (whole, nests)) = observers;
        tally.skipped += u64::from(matches!(end, End::Unsupported(..)));
        if !end.is_defined() || promises.doubted().is_some() && !program.has_stale_tags {
            continue;
        }
        tally.runs += 1;
        let recording = Recording::new(&interpreter, input).ok_or("a defined run cannot be recorded")?;
        for (scope, Checks { analysis, passed }) in [(Scope::Function, whole), (Scope::Nest, nests)] {
            let located = |fault| format!("input {number}, scope {}: {fault}", scope.name());
            judge_conflicts(analysis, scope, &trace, &passed, tally).map_err(located)?;
            if scope == Scope::Nest || !is_alike {
                judge_verdicts(analysis, &recording, &passed, seed * 8 + number, tally).map_err(located)?;
            }
        }
        if profile == Profile::ConstantAffine
            && let Err(fault) = judge_exactness(&analyses[0], &trace)
        {
            analyses[0].dependences().find(|edge| edge.reason == Some(depan::Reason::Budget)).ok_or(fault)?;
            tally.inexact += 1;
        }
    }
    Ok(())
}

fn campaign(profile: Profile, default_count: u64, limits: fn(u64) -> Limits) -> Tally {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("DEPAN_FIRST_SEED").unwrap_or(0);
    let judged = (first..first + setting("DEPAN_PROGRAMS").unwrap_or(default_count)).into_par_iter().map(|seed| {
        let mut tally = Tally { programs: 1, ..Tally::default() };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            judge_program(profile, seed, limits(seed), &mut tally)
        }));
        let fault = outcome.unwrap_or_else(|_| Err("a panic".into())).err();
        tally.faults.extend(fault.map(|fault| format!("{profile:?} {seed}: {fault}")));
        tally
    });
    let mut tally = judged.reduce(Tally::default, Tally::merged);
    REORDERINGS.into_iter().for_each(|name| _ = tally.reorderings.entry(name).or_default());
    let Tally { programs, runs, skipped, inexact, ref reorderings, ref faults, .. } = tally;
    let figures = json!({
        "programs": programs, "runs": runs, "faults": faults.len(), "inexact": inexact, "skipped": skipped,
        "reorderings": reorderings,
    });
    println!("figures: {figures}");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(12)].join("\n"));
    assert!(skipped * 50 <= runs, "too much was skipped: {figures}");
    tally
}

#[test]
fn verdicts() {
    let tally = campaign(Profile::Verdicts, 3_000, |_| Limits::default());
    assert!(tally.runs > 2 * tally.programs, "{tally:?}");
    assert!(tally.reorderings.values().all(|&count| count * 20 > tally.programs), "{tally:?}");
}

#[test]
fn memory() {
    let tally = campaign(Profile::Memory, 1_500, |_| Limits::default());
    assert!(tally.vectors > tally.runs && tally.vectors_removed_by_checks > 0, "{tally:?}");
    assert!(tally.reorderings.values().all(|&count| count > 0), "{tally:?}");
}

#[test]
fn constant_affine() {
    let tally = campaign(Profile::ConstantAffine, 500, |_| Limits::default());
    assert!(tally.vectors > tally.runs && tally.inexact * 10_000 <= tally.programs, "{tally:?}");
}

/// One limit, and on every other round a second, so low that small programs reach it.
fn low_limits(seed: u64) -> Limits {
    let count = Limit::ALL.len() as u64;
    let lower = |limits: Limits, choice: u64| {
        let limit = Limit::ALL[(choice % count) as usize];
        let is_steps = matches!(limit, Limit::NestSteps | Limit::PairSteps | Limit::ProofSteps);
        limits.with(limit, seed / count % 5 * if is_steps { 100 } else { 1 })
    };
    let limits = lower(Limits::default(), seed);
    if seed / count % 2 == 1 { lower(limits, seed / count / 2) } else { limits }
}

#[test]
fn low_limits_cost_precision_only_and_say_so() {
    campaign(Profile::Verdicts, 600, low_limits);
    campaign(Profile::Memory, 450, low_limits);
    let tally = campaign(Profile::ConstantAffine, 300, low_limits);
    assert!(tally.inexact * 20 > tally.programs, "{tally:?}");
}
