//! The generator's programs are valid and worth running. `DEPAN_PROGRAMS` sets how many of each profile are tried.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};

use depan_interp::replay::{Claims, Exits, Order, Recording};
use depan_interp::{Access, Conflict, Direction, End, Interpreter, Observer, State, Trace};
use depan_ir::{BlockId, ControlFlow, LoopId, ValueId};
use depan_tests::{Profile, generate};

const PROFILES: [Profile; 6] = [
    Profile::Arithmetic,
    Profile::Memory,
    Profile::ConstantAffine,
    Profile::Verdicts,
    Profile::Plans,
    Profile::Matrices,
];

fn programs() -> u64 {
    std::env::var("DEPAN_PROGRAMS").map_or(1000, |count| count.parse().expect("DEPAN_PROGRAMS is a number"))
}

/// Instruction, step, bytes, whether it writes, and iterations.
type Touch = (ValueId, u64, std::ops::Range<u64>, bool, Vec<u64>);

#[derive(Default)]
struct Summary {
    most_backedges: u64,
    poison: bool,
    accesses: Vec<Touch>,
}

impl Observer for Summary {
    fn value(&mut self, _: &State, _: ValueId, value: &depan_interp::Value) {
        self.poison |= value.has_poison();
    }

    fn loop_left(&mut self, _: &State, _: LoopId, _: (BlockId, BlockId), backedges: u64) {
        self.most_backedges = self.most_backedges.max(backedges);
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        let bytes = access.address..access.address + access.size;
        self.accesses.push((access.instruction, state.steps(), bytes, access.writes, access.iterations.to_vec()));
    }
}

fn for_each_run(profile: Profile, programs: u64, mut visit: impl FnMut(u64, &ControlFlow, End, &Summary, &Trace<'_>)) {
    for seed in 0..programs {
        let program = generate(profile, seed);
        let module = depan_ir::parse(&program.text).unwrap_or_else(|error| panic!("{profile:?} {seed}: {error}"));
        let function = &module.functions[0];
        let flow = ControlFlow::new(function);
        let interpreter = Interpreter::new(&module, function, &flow);
        for input in &program.inputs {
            let mut observers = (Summary::default(), Trace::new(function, &flow));
            let end = interpreter.run(input, &mut observers);
            visit(seed, &flow, end, &observers.0, &observers.1);
        }
    }
}

/// The percentage of runs that have each property.
fn shares(profile: Profile) -> impl Fn(&str) -> f64 {
    let mut counts = BTreeMap::<String, f64>::new();
    for_each_run(profile, programs(), |seed, _, end, summary, trace| {
        let mut count = |property: &str, holds: bool| *counts.entry(property.into()).or_default() += f64::from(holds);
        count("runs", true);
        match end {
            End::Undefined(kind, _) => count(&format!("{kind:?}"), true),
            End::OutOfSteps => count("OutOfSteps", true),
            End::Unsupported(..) => panic!("{profile:?} {seed}: {end:?}"),
            _ => {
                count("defined", true);
                count("iterates", summary.most_backedges > 0);
                count("long", summary.most_backedges >= 100);
                count("harmless poison", summary.poison);
                count("carries", trace.conflicts().iter().any(|c| (0..c.loops.len()).any(|level| carries(c, level))));
            }
        }
    });
    let runs = counts["runs"];
    counts.values_mut().for_each(|count| *count *= 100.0 / runs);
    println!("{profile:?}, {runs} runs: {counts:.1?}");
    move |property| counts[property]
}

fn carries(conflict: &Conflict, level: usize) -> bool {
    conflict.vectors.iter().any(|vector| vector.directions.iter().position(|&d| d != Direction::Equal) == Some(level))
}

#[test]
fn arithmetic_runs_are_mostly_defined_and_some_wrap() {
    let share = shares(Profile::Arithmetic);
    assert!(share("defined") > 80.0 && share("iterates") > 55.0);
    assert!(share("long") > 2.0 && share("harmless poison") > 10.0);
}

#[test]
fn memory_runs_are_mostly_defined_and_conflict() {
    let share = shares(Profile::Memory);
    assert!(share("defined") > 80.0 && share("iterates") > 60.0);
    assert!((30.0..75.0).contains(&share("carries")));
}

#[test]
fn constant_affine_runs_are_all_defined() {
    let share = shares(Profile::ConstantAffine);
    assert!(share("defined") > 99.9999 && share("harmless poison") == 0.0);
    assert!((50.0..95.0).contains(&share("carries")));
}

#[test]
fn a_seed_decides_its_program() {
    for profile in PROFILES {
        let [first, again, other] = [1, 1, 2].map(|seed| generate(profile, seed));
        assert_eq!((&first.text, &first.inputs), (&again.text, &again.inputs));
        assert_ne!(first.text, other.text);
    }
}

#[test]
fn llvm_accepts_the_programs() {
    for profile in PROFILES {
        for seed in 0..programs() / 50 {
            let mut command = Command::new("opt-22");
            let mut opt =
                command.args(["-passes=verify", "-disable-output"]).stdin(Stdio::piped()).spawn().expect("opt-22 runs");
            opt.stdin.take().unwrap().write_all(generate(profile, seed).text.as_bytes()).unwrap();
            assert!(opt.wait().unwrap().success(), "{profile:?} {seed}");
        }
    }
}

#[test]
fn conflicts_match_a_comparison_of_all_pairs() {
    for_each_run(Profile::Memory, programs() / 5, |seed, _, _, summary, trace| {
        if summary.accesses.len() > 500 {
            return;
        }
        let conflicts = trace.conflicts();
        let mut signs = BTreeSet::new();
        for (source, earlier, bytes, writes, from) in &summary.accesses {
            for (sink, later, other, also_writes, to) in &summary.accesses {
                if earlier < later && bytes.start < other.end && other.start < bytes.end && (*writes || *also_writes) {
                    let kind = match (writes, also_writes) {
                        (true, true) => depan_interp::Kind::Output,
                        (true, false) => depan_interp::Kind::Flow,
                        _ => depan_interp::Kind::Anti,
                    };
                    let position = conflicts.iter().position(|c| (c.source, c.sink, c.kind) == (*source, *sink, kind));
                    let conflict = &conflicts[position.unwrap_or_else(|| panic!("seed {seed} misses a conflict"))];
                    let distances: Vec<_> = (0..conflict.loops.len()).map(|k| to[k] as i64 - from[k] as i64).collect();
                    let is_listed = conflict.vectors.iter().any(|vector| vector.combinations.contains(&distances));
                    assert!(is_listed, "seed {seed}");
                    signs.insert((position, distances.iter().map(|d| d.signum()).collect::<Vec<_>>()));
                }
            }
        }
        assert_eq!(signs.len(), conflicts.iter().map(|conflict| conflict.vectors.len()).sum::<usize>(), "seed {seed}");
    });
}

#[test]
fn only_carried_conflicts_make_order_matter_and_most_do() {
    let (mut carrying, mut noticed) = (0, 0);
    for seed in 0..programs() / 5 {
        let program = generate(Profile::Memory, seed);
        let module = depan_ir::parse(&program.text).unwrap();
        let (function, input) = (&module.functions[0], &program.inputs[0]);
        let flow = ControlFlow::new(function);
        let (interpreter, mut trace) = (Interpreter::new(&module, function, &flow), Trace::new(function, &flow));
        interpreter.run(input, &mut trace);
        // The order of calls matters in ways that are no conflicts.
        let is_plain = !flow.has_irreducible_cycles() && !program.text.contains("inaccessiblemem");
        let Some(recording) = Recording::new(&interpreter, input).filter(|_| is_plain) else { continue };
        let conflicts = trace.conflicts();
        for id in flow.loop_ids() {
            let level = flow[id].depth as usize - 1;
            let carried = conflicts.iter().any(|c| c.loops.get(level) == Some(&id) && carries(c, level));
            let header = function[flow[id].header].instructions.iter().copied();
            let inductions = header.filter(|&value| function[value].opcode() == "phi").collect();
            let claims = Claims::new(inductions, Exits::Given);
            let differs = |order| recording.replay(id, &order, &claims).is_err();
            let any_differs = recording.check_width(id, 4, Exits::Given, seed).is_err()
                || (0..4).any(|seed| differs(Order::Shuffled { seed }));
            assert!(carried || !any_differs, "seed {seed}");
            carrying += u32::from(carried);
            noticed += u32::from(any_differs);
        }
    }
    println!("reordering shows {noticed} of {carrying} carrying loops");
    assert!(noticed * 10 > carrying * 9);
}
