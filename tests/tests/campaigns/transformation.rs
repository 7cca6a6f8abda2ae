//! Transforms nests by random steps and by depan's own choice, and holds them to the results of the original.

use depan::transform::{IndexRange, Nest, Refusal, Step, TileKind};
use depan_interp::Fill;
use depan_ir::{ControlFlow, LoopId};
use depan_rewrite::{Options, Plan, Planner};
use fastrand::Rng;
use itertools::Itertools;

use crate::sources::Source;
use crate::{Tally, equivalence};

pub const STEPS: [&str; 9] = ["keep", "distribute", "isolate", "order", "tile", "jam", "peel", "split", "version"];

/// What some random steps make of a module's first function.
#[derive(Default)]
pub struct Transformed {
    pub legal: Option<String>,
    /// With a step that a dependence through memory forbids.
    illegal: Option<String>,
}

pub fn transformed_at_random(text: &str, seed: u64, probe: Option<&str>, tally: &mut Tally) -> Transformed {
    let (module, mut options) = (depan_ir::parse(text).unwrap(), Options::default());
    options.probe = probe.map(String::from);
    let (planner, function) = (Planner::new(text, &module, &options), &module.functions[0]);
    let flow = ControlFlow::new(function);
    let mut rng = Rng::with_seed(seed);
    let (mut plans, mut forced): (Vec<Plan<'_, '_>>, _) = (Vec::new(), None);
    for root in flow.loop_ids() {
        if plans.iter().any(|plan| flow.encloses(plan.nest.root, root)) || rng.u32(..10) == 0 {
            continue;
        }
        let Ok(Plan { nest, .. }) = planner.plan(function, root, &[]) else {
            tally.count("nests", "refused");
            continue;
        };
        if nest.ranges.values().any(is_endless) {
            continue;
        }
        let (legal, illegal) = draw_steps(&mut rng, &nest);
        let force = |steps: Vec<_>| planner.plan_by(function, root, &steps, Nest::schedule_despite_memory).ok();
        forced = forced.or_else(|| illegal.and_then(force));
        plans.extend(planner.plan(function, root, &legal).ok());
    }
    for plan in &plans {
        count_plan(plan, "by random steps", tally);
    }
    Transformed {
        legal: (!plans.is_empty()).then(|| planner.write(&plans).apply()),
        illegal: forced.map(|plan| planner.write(&[plan]).apply()),
    }
}

/// Whether a loop has billions of iterations whatever the input. Only a test that always skips it lets the program end, and a step
/// that moves the loop outside that test would not.
fn is_endless(range: &IndexRange) -> bool {
    let billion = 1 << 30;
    range.first.as_constant().is_some()
        && range.limits.iter().all(|limit| limit.terms().count() == 1 && *limit.constant() > billion)
}

/// A legal sequence, and one that ends in a forbidden step.
fn draw_steps(rng: &mut Rng, nest: &Nest) -> (Vec<Step>, Option<Vec<Step>>) {
    let (mut legal, mut illegal) = (Vec::new(), None);
    let loops = nest.ranges.keys().copied().collect_vec();
    for _ in 0..rng.u32(1..=7) {
        let longer = [legal.clone(), vec![draw_step(rng, &loops)]].concat();
        match nest.schedule(&longer) {
            Ok(_) => legal = longer,
            Err(Refusal::Forbidden { .. }) => illegal = Some(longer),
            Err(Refusal::Unsupported(_)) => {}
        }
    }
    (legal, illegal)
}

fn draw_step(rng: &mut Rng, loops: &[LoopId]) -> Step {
    let mut shuffled = loops.to_vec();
    shuffled.sort_by_cached_key(|_| rng.u32(..));
    let id = shuffled[0];
    shuffled.truncate(rng.u32(2..=3) as usize);
    match rng.u32(..14) {
        0 => Step::Keep(id),
        1 | 2 => Step::Distribute(id),
        3 => Step::Isolate(id),
        4..=6 => Step::Order(shuffled),
        7 => Step::Tile(vec![(id, rng.u64(1..=5))]),
        8 => Step::Tile(shuffled.into_iter().map(|id| (id, rng.u64(2..=4))).collect()),
        9 | 10 => Step::Jam(id, rng.u64(2..=4)),
        11 => Step::Peel(id, rng.i64(-2..=2)),
        12 => Step::Split(id),
        _ => Step::Version,
    }
}

fn count_plan(plan: &Plan<'_, '_>, origin: &'static str, tally: &mut Tally) {
    tally.count("nests", origin);
    if plan.schedule.tiles.iter().any(|tile| tile.kind == TileKind::Strip) {
        tally.count("nests", "with expanded scalars");
    }
    if plan.schedule.loops().iter().any(|lp| !plan.schedule.tests_of_lanes(lp).is_empty()) {
        tally.count("nests", "with tests of lanes");
    }
    for step in &plan.steps {
        let spelled = format!("{step:?}").to_lowercase();
        tally.count("steps", STEPS.into_iter().find(|name| spelled.starts_with(name)).unwrap());
    }
}

fn transformed_by_choice(text: &str, seed: u64, tally: &mut Tally) -> Option<String> {
    let (module, mut options) = (depan_ir::parse(text).unwrap(), Options::default());
    options.everywhere = !seed.is_multiple_of(4);
    let planner = Planner::new(text, &module, &options);
    let plans = planner.choose(&module.functions[0], &|_| true);
    for plan in &plans {
        count_plan(plan, "chosen", tally);
    }
    (!plans.is_empty()).then(|| planner.write(&plans).apply())
}

pub fn judge(source: Source, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut program = source.program(seed);
    let before = depan_ir::parse(&program.text).map_err(|error| error.to_string())?;
    // Random contents go by the address, and new stack slots move a global that only a callee names.
    if before.functions.len() > 1 {
        program.inputs.iter_mut().for_each(|input| input.globals = Fill::Zero);
    }
    let compare = |text: &str, tally: &mut Tally| {
        let after = depan_ir::parse(text).map_err(|error| format!("the output is not valid: {error}"))?;
        equivalence::judge(source.profile(), &program, [&before, &after], tally)
    };
    let Transformed { legal, illegal } = transformed_at_random(&program.text, seed, None, tally);
    for (origin, text) in [("random", legal), ("chosen", transformed_by_choice(&program.text, seed, tally))] {
        let Some(text) = text else { continue };
        compare(&text, tally).map_err(|fault| {
            std::fs::write(format!("{}.{origin}.ll", source.save(seed)), &text).unwrap();
            format!("after {origin} steps, {fault}")
        })?;
    }
    if let Some(text) = illegal.filter(|_| seed.is_multiple_of(4)) {
        tally.count("illegal steps", "forced");
        if compare(&text, &mut Tally::default()).is_err() {
            tally.count("illegal steps", "caught");
        }
    }
    Ok(())
}
