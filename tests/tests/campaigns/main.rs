//! Runs generated programs in the interpreter and holds the analysis to what happens.
//!
//! `DEPAN_PROGRAMS` sets how many programs of each profile are run, and `DEPAN_FIRST_SEED` where the seeds start.

mod annotation;
mod compiled;
mod entries;
mod equivalence;
mod graph;
mod plans;
mod sources;
mod tally;
mod threads;
mod transformation;
mod verdicts;

use std::ops::Range;

use depan::{CheckKind, Licence, Limit, Limits, Need, Options, Scope};
use depan_interp::replay::Recording;
use depan_interp::{End, Interpreter, Promises, Trace};
use depan_ir::ControlFlow;
use depan_tests::{Profile, Program};
use rayon::prelude::*;

use graph::{Checks, judge_compact_form, judge_conflicts, judge_exactness};
use plans::{OnlyExits, Run, UninitializedLoads, judge_plans};
use sources::Source::{self, Generated, Optimized};
use tally::Tally;
use verdicts::Judge;

const REORDERINGS: [&str; 7] = ["lockstep", "vector", "shuffled", "interchanged", "jammed", "fused", "distributed"];
/// Stands for any number of lanes.
const ALL_LANES: u64 = 1 << 20;

fn options(profile: Profile, program: &Program, seed: u64, scope: Scope, limits: Limits) -> Options {
    let mut options = Options::default();
    (options.scope, options.limits) = (scope, limits);
    options.width = [None, Some(4), None, Some(2), Some(3)][(seed % 5) as usize];
    // A promise is only ever taken from a run that keeps it.
    options
        .licences
        .extend((profile == Profile::Plans && !seed.is_multiple_of(3)).then_some(Licence::ParallelAccesses));
    // The floats of this profile are small integers, whose sums are exact in any grouping.
    options.licences.extend((profile == Profile::Plans && seed.is_multiple_of(7)).then_some(Licence::Reassociation));
    if program.is_vouched_for {
        options.licences.extend([Licence::DistinctRows, Licence::DistinctIndices]);
    }
    options
}

fn judge_program(source: Source, seed: u64, limits: Limits, tally: &mut Tally) -> Result<(), String> {
    let (profile, program) = (source.profile(), source.program(seed));
    let module = depan_ir::parse(&program.text).map_err(|error| error.to_string())?;
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let analyses = [Scope::Function, Scope::Nest]
        .map(|scope| depan::analyse(&module, function, &options(profile, &program, seed, scope, limits)));
    analyses.iter().try_for_each(judge_compact_form)?;
    // Checks are numbered by scope. Verdicts that are the same in both need no second replay.
    let is_alike = analyses[0].loops == analyses[1].loops && analyses[0].checks == analyses[1].checks;
    let interpreter = Interpreter::new(&module, function, &flow);
    let unevaluated = analyses.each_ref().map(Checks::new);
    let mut exits = [OnlyExits::new(), OnlyExits::new()];
    for (number, input) in (0..).zip(&program.inputs) {
        let [whole, nests] = unevaluated.clone();
        let doubts = (Promises::new(&module, function), UninitializedLoads { function, seen: false });
        let mut observers = ((Trace::new(function, &flow), doubts), (whole, nests));
        let end = interpreter.run(input, &mut observers);
        let ((trace, (promises, uninitialized)), (whole, nests)) = observers;
        if let End::Unsupported(why, ..) = end {
            tally.skip(why);
        }
        // The only promises of `Profile::Plans` are those of parallel loops, which `judge_plans` looks at itself.
        let is_doubtful = match profile {
            Profile::Plans => uninitialized.seen,
            _ => promises.doubted().is_some() && !program.has_stale_tags,
        };
        if !end.is_defined() || is_doubtful {
            continue;
        }
        tally.runs += 1;
        let recording = Recording::new(&interpreter, input).ok_or("a defined run cannot be recorded")?;
        for (scope, Checks { analysis, passed, .. }) in [(Scope::Function, whole), (Scope::Nest, nests)] {
            let located = |fault| format!("input {number}, scope {}: {fault}", scope.name());
            judge_conflicts(analysis, scope, &trace, &passed, tally).map_err(located)?;
            if scope == Scope::Nest || !is_alike {
                let run = Run { recording: &recording, trace: &trace, seed: seed * 8 + number };
                let mut judge = Judge { function, flow: &flow, analysis, recording: &recording, seed: run.seed, tally };
                judge.verdicts(&passed).map_err(located)?;
                judge_plans(analysis, &run, &mut exits[usize::from(scope == Scope::Nest)], tally).map_err(located)?;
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

fn campaign(source: Source, default_count: u64, limits: fn(u64) -> Limits) -> Tally {
    campaign_of(source, default_count, |seed, tally| judge_program(source, seed, limits(seed), tally))
}

fn campaign_of(
    source: Source,
    default_count: u64,
    judge: impl Fn(u64, &mut Tally) -> Result<(), String> + Sync,
) -> Tally {
    let tally = judge_seeds(source, chosen_seeds(default_count), judge);
    let (figures, faults) = (tally.figures(), &tally.faults);
    println!("figures: {figures}");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(40)].join("\n"));
    assert!(tally.skipped() * 50 <= tally.runs, "too much was skipped: {figures}");
    tally
}

/// The seeds that the environment asks for, or else the first `default_count`.
fn chosen_seeds(default_count: u64) -> Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("DEPAN_FIRST_SEED").unwrap_or(0);
    first..first + setting("DEPAN_PROGRAMS").unwrap_or(default_count)
}

fn judge_seeds(
    source: Source,
    seeds: Range<u64>,
    judge: impl Fn(u64, &mut Tally) -> Result<(), String> + Sync,
) -> Tally {
    let judged = seeds.into_par_iter().map(|seed| {
        let mut tally = Tally::default();
        tally.programs = 1;
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| judge(seed, &mut tally)));
        let fault = outcome.unwrap_or_else(|_| Err("a panic".into())).err();
        tally.faults.extend(fault.map(|fault| format!("{}: {fault}", source.save(seed))));
        tally
    });
    judged.reduce(Tally::default, Tally::merged)
}

#[track_caller]
fn assert_occurred(tally: &Tally, topic: &str, kinds: impl IntoIterator<Item = &'static str>, more_than: u64) {
    let rare: Vec<_> = kinds.into_iter().filter(|kind| tally.of(topic, kind) <= more_than).collect();
    assert!(rare.is_empty(), "too few {topic} of {rare:?}: {}", tally.figures());
}

#[test]
fn plans() {
    let tally = campaign(Generated(Profile::Plans), 1_500, |_| Limits::default());
    assert_occurred(&tally, "plans", ["vector", "parallel"], tally.programs / 2);
    assert_occurred(&tally, "reorderings", ["jammed"], 0);
    // The interpreter has no `errno`.
    assert_occurred(
        &tally,
        "needs",
        Need::ALL.iter().filter(|&&need| !matches!(need, Need::Errno | Need::NoExit)).map(|need| need.name()),
        0,
    );
    assert_occurred(
        &tally,
        "roles",
        ["private", "lastprivate", "linear", "reduction", "position", "fixed-order", "cursor"],
        0,
    );
    assert_occurred(&tally, "roles in memory", ["private", "firstprivate", "lastprivate", "reduction"], 0);
    assert_occurred(&tally, "operators", ["add", "mul", "smin", "smax", "fadd", "any-of"], 0);
    for side in ["passed", "failed"] {
        assert_occurred(&tally, side, CheckKind::ALL.iter().map(|kind| kind.name()), 0);
    }
    assert_occurred(&tally, "needed", ["distance", "no-overlap", "sign"], 0);
}

#[test]
fn optimized_plans() {
    let tally = campaign(Optimized(Profile::Plans), 200, |_| Limits::default());
    assert_occurred(&tally, "plans", ["vector", "parallel"], tally.programs / 2);
}

#[test]
fn verdicts() {
    const PROGRAMS: u64 = 3_000;
    let source = Generated(Profile::Verdicts);
    let tally = campaign(source, PROGRAMS, |_| Limits::default());
    assert!(tally.runs > 2 * tally.programs, "{tally:?}");
    assert_occurred(
        &tally,
        "reorderings",
        REORDERINGS.into_iter().filter(|&kind| kind != "fused"),
        tally.programs / 20,
    );
    assert_occurred(&tally, "plans", ["vector", "parallel"], tally.programs / 2);

    // So few programs have a legal fusion that a fresh range of seeds may miss a useful floor by chance. So fusions are always
    // counted on the same seeds, where only a change to the generator or the analysis can lower their number.
    let fixed_seeds = 0..PROGRAMS;
    let on_fixed_seeds = if chosen_seeds(PROGRAMS) == fixed_seeds {
        tally
    } else {
        judge_seeds(source, fixed_seeds, |seed, tally| judge_program(source, seed, Limits::default(), tally))
    };
    assert_occurred(&on_fixed_seeds, "reorderings", ["fused"], PROGRAMS / 20);
}

#[test]
fn memory() {
    let tally = campaign(Generated(Profile::Memory), 1_500, |_| Limits::default());
    assert!(tally.vectors > tally.runs && tally.vectors_removed_by_checks > 0, "{tally:?}");
    assert_occurred(&tally, "reorderings", REORDERINGS, 0);
    assert_occurred(&tally, "plans", ["vector", "parallel"], tally.programs / 10);
}

#[test]
fn constant_affine() {
    let tally = campaign(Generated(Profile::ConstantAffine), 500, |_| Limits::default());
    assert!(tally.vectors > tally.runs && tally.inexact * 10_000 <= tally.programs, "{tally:?}");
}

fn annotation_campaign(source: Source, default_count: u64) -> Tally {
    campaign_of(source, default_count, |seed, tally| annotation::judge(source, seed, tally))
}

#[test]
fn annotation() {
    let tally = annotation_campaign(Generated(Profile::Plans), 1_500);
    assert_occurred(&tally, "treatments", ["parallel", "scoped", "versioned", "reordered"], 0);
    assert_occurred(&tally, "guards", ["overflow flags", "copied nest", "bypass"], 0);
    assert_occurred(&tally, "copies", ["fast", "slow"], tally.programs / 20);
}

#[test]
fn annotation_of_other_programs() {
    for source in [Optimized(Profile::Plans), Generated(Profile::Verdicts), Generated(Profile::Memory)] {
        assert_occurred(&annotation_campaign(source, 500), "treatments", ["parallel", "versioned"], 0);
    }
}

fn transformation_campaign(source: Source, default_count: u64) -> Tally {
    campaign_of(source, default_count, |seed, tally| transformation::judge(source, seed, tally))
}

#[test]
fn transformation() {
    let tally = transformation_campaign(Generated(Profile::Matrices), 1_000);
    assert_occurred(&tally, "steps", transformation::STEPS, tally.programs / 50);
    assert_occurred(&tally, "copies", ["fast", "slow"], tally.programs / 2);
    assert_occurred(&tally, "nests", ["chosen", "with expanded scalars", "with tests of lanes"], tally.programs / 200);
    assert_occurred(&tally, "illegal steps", ["caught"], tally.of("illegal steps", "forced") / 4);
}

#[test]
fn optimized_transformation() {
    let tally = transformation_campaign(Optimized(Profile::Matrices), 200);
    assert_occurred(&tally, "copies", ["fast", "slow"], tally.programs / 4);
}

#[test]
fn transformation_of_other_programs() {
    for profile in [Profile::Plans, Profile::Verdicts, Profile::Memory, Profile::ConstantAffine] {
        assert_occurred(&transformation_campaign(Generated(profile), 300), "copies", ["fast"], 0);
    }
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
    campaign(Generated(Profile::Verdicts), 600, low_limits);
    campaign(Generated(Profile::Memory), 450, low_limits);
    let tally = campaign(Generated(Profile::ConstantAffine), 300, low_limits);
    assert!(tally.inexact * 20 > tally.programs, "{tally:?}");
}

#[test]
fn nests_on_several_threads() {
    for profile in [Profile::Memory, Profile::Verdicts] {
        let limits = |seed: u64| if seed.is_multiple_of(3) { low_limits(seed / 3) } else { Limits::default() };
        let source = Generated(profile);
        let tally = campaign_of(source, 600, |seed, tally| threads::judge(source, seed, limits(seed), tally));
        assert_occurred(&tally, "programs", ["with checks in several nests"], tally.programs / 100);
    }
}
