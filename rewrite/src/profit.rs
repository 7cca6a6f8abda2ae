//! Whether a second copy of a loop pays for its guard, and where the guard runs.
//!
//! Work is counted in simple instructions. A guard has to be a small share of the work between two of its runs, so that it
//! does no harm even if it always fails. It goes before the outermost loop that it can, and its first tests send loops
//! that are short at run time to the original code, before any check is paid for.
//!
//! Nothing here bears on soundness, but for one thing: a stride is taken to be a constant only where a test says so.

use depan::Int;
use depan_ir::{Op, ValueId};
use depan_scev::{Disposition, End, Scev, Sign};
use itertools::Itertools;

use crate::guard::{Checks, Condition, Cost, Factor, Guard, Hoister, Leaf, Stage, Sum, Translation};
use crate::shape::{Shape, is_hint};
use crate::vectorizer::most_iterations;

/// A loop with fewer iterations gains too little from vectors.
const LEAST_ITERATIONS: u64 = 8;

/// What a guard may cost.
struct Allowance {
    /// The work that it takes to pay for one instruction of it.
    work_per_instruction: u64,
    most_instructions: u64,
}

/// For a loop that moves through memory in small steps. Vectors make it several times as fast.
const DENSE: Allowance = Allowance { work_per_instruction: 16, most_instructions: 4_000 };

/// For one that has to gather or scatter. Whether it gains at all depends on the processor, so that is left to LLVM.
const SCATTERED: Allowance = Allowance { work_per_instruction: 64, most_instructions: 100 };

/// A step of up to so many elements is served by wide accesses and shuffles.
const LARGEST_DENSE_STEP: u64 = 4;

/// No test of a length can skip the [invariant](Cost::invariant) part of a guard, so that part has to be small.
const MOST_INVARIANT_INSTRUCTIONS: u64 = 40;

/// A second copy of a loop, and what chooses it.
pub(crate) struct Version {
    pub guard: Guard,
    /// Each load that the fast copy does without, and the value that it has instead.
    pub fixed: Vec<(ValueId, ValueId)>,
    /// The strides that the guard tests for one value.
    pub strides: Vec<UnitStride>,
}

/// A variable stride, and the value at which the elements are adjacent. LLVM vectorizes for no other.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct UnitStride {
    pub stride: ValueId,
    signed: bool,
    pub unit: Int,
}

impl UnitStride {
    fn leaf(&self) -> Leaf {
        Leaf::Value { value: self.stride, signed: self.signed }
    }

    fn test(&self) -> Condition {
        Condition::zero(Sum::from(self.leaf()).minus(&Sum::constant(self.unit.clone())))
    }
}

/// What the fast copy of a loop is like.
struct Profile {
    iterations: Sum,
    most_iterations: u64,
    work_per_iteration: u64,
    strides: Vec<UnitStride>,
    allowance: Allowance,
}

/// The version of an innermost loop under some checks, if it can pay. With `everywhere` its cost is not asked.
pub(crate) fn version(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>, checks: Checks, everywhere: bool) -> Option<Version> {
    let profile = if everywhere { None } else { Some(Profile::of(shape, scev, &checks)?) };
    let guard = sites(shape, &checks).into_iter().rev().find_map(|site| {
        let hoister = Hoister::new(scev, shape.id, site);
        let mut placement = Placement { shape, site, hoister, checks: &checks };
        match &profile {
            Some(profile) => placement.guard_that_pays(profile),
            None => placement.guard(&[]).filter(|guard| guard.cost(shape.listing).is_some()),
        }
    })?;
    Some(Version { guard, fixed: checks.fixed, strides: profile.map(|profile| profile.strides).unwrap_or_default() })
}

/// The loops before which the guard might run, from the inside out.
fn sites<'l, 'm, 's>(shape: Shape<'l, 'm, 's>, checks: &Checks) -> Vec<Shape<'l, 'm, 's>> {
    // What the loop loads may be another thing, or not be there, before an outer loop.
    if checks.stages.iter().any(|stage| !stage.reads.is_empty()) {
        return vec![shape];
    }
    // A loop that the data may skip promises no work to pay for a guard outside it.
    let outwards = std::iter::successors(Some(shape), |inner| inner.parent().filter(|_| !inner.is_entered_by_data()));
    outwards.filter(|site| site.entry().is_some()).collect()
}

impl Profile {
    /// `None` if the loop has no count, without which LLVM does not vectorize it.
    fn of(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>, checks: &Checks) -> Option<Profile> {
        let read = checks.fixed.iter().map(|pair| pair.1).filter(|&value| shape.holds(value)).unique();
        let repeated = checks.fixed.iter().copied().filter(|(load, value)| load != value);
        let mut focused = (!checks.fixed.is_empty()).then(|| scev.focused(shape.id, read, repeated));
        let scev = focused.as_mut().unwrap_or(scev);

        let (backedges, facts) = (scev.trip_count(shape.id).total.exact()?, scev.context_before_loop(shape.id));
        let backedges = scev.integer_of(backedges, Sign::Unsigned, &facts);
        let mut profile = Profile {
            iterations: Translation::default().poly(scev, &backedges)?.plus(&Sum::constant(1)),
            most_iterations: most_iterations(scev, shape.id),
            work_per_iteration: work_per_iteration(shape, scev),
            strides: Vec::new(),
            allowance: DENSE,
        };
        for instruction in shape.instructions() {
            match step_of(shape, scev, instruction) {
                Step::Small => {}
                Step::Variable(stride) if checks.first_stage_for(&shape, &stride.test()).is_some() => {
                    match profile.strides.iter().find(|known| known.stride == stride.stride) {
                        None => profile.strides.push(stride),
                        Some(known) if known.unit == stride.unit => {}
                        Some(_) => profile.allowance = SCATTERED,
                    }
                }
                _ => profile.allowance = SCATTERED,
            }
        }
        Some(profile)
    }
}

/// The instructions that each iteration runs for certain. Those for addresses and counters mostly melt away.
fn work_per_iteration(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>) -> u64 {
    const COUNT_AND_BRANCH: u64 = 2;
    let (function, flow) = (shape.listing.function, &shape.listing.flow);
    let always_runs = |&value: &ValueId| {
        function[value].block.is_some_and(|block| flow[shape.id].latches.iter().all(|&latch| flow.dominates(block, latch)))
    };
    let is_work = |&value: &ValueId| match &function[value].op {
        Op::Load(_) | Op::Store { .. } => true,
        Op::Call(call) => !is_hint(call),
        Op::Binary { .. } | Op::Select { .. } => {
            scev.expression(value).is_none_or(|expr| scev.disposition(expr, shape.id) == Disposition::Variant)
        }
        _ => false,
    };
    shape.instructions().filter(always_runs).filter(is_work).count() as u64 + COUNT_AND_BRANCH
}

/// How far an instruction moves through memory from one iteration to the next.
enum Step {
    /// By a few elements at most, or not at all.
    Small,
    Variable(UnitStride),
    Other,
}

fn step_of(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>, instruction: ValueId) -> Step {
    let (function, layout) = (shape.listing.function, &shape.listing.source.module.layout);
    let (pointer, element) = match &function[instruction].op {
        Op::Load(access) => (access.pointer, instruction),
        Op::Store { access, value, .. } => (access.pointer, *value),
        _ => return Step::Small,
    };
    let size = function[element].ty.scalar().map_or(1, |scalar| layout.width_of(scalar).div_ceil(8));
    let Some(step) = bytes_per_iteration(shape, scev, pointer, instruction) else { return Step::Other };
    if let Some(bytes) = step.as_constant() {
        return if bytes.abs() <= Int::from(LARGEST_DENSE_STEP * u64::from(size)) { Step::Small } else { Step::Other };
    }
    match step.terms().exactly_one() {
        Ok((&[Factor::Leaf(Leaf::Value { value, signed })], scale))
            if step.constant_term().is_zero() && Int::from(size).is_multiple_of(scale) =>
        {
            Step::Variable(UnitStride { stride: value, signed, unit: Int::from(size).div_floor(&scale.abs()) })
        }
        _ => Step::Other,
    }
}

/// The step of an address, unless an index wraps. `None` if it does not move evenly.
fn bytes_per_iteration(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>, pointer: ValueId, at: ValueId) -> Option<Sum> {
    let expr = scev.expression(pointer)?;
    if scev.is_invariant(expr, shape.id) {
        return Some(Sum::default());
    }
    let facts = scev.context_at(at);
    let address = scev.congruent_value(pointer, &facts)?;
    if !scev.leaves(&address).all(|leaf| leaf.as_counter().is_some() || scev.is_invariant_symbol(leaf, shape.id)) {
        return None;
    }
    let (address, counter) = (Translation::default().poly(scev, &address)?, Leaf::Counter(shape.id));
    let step = address.substitute(counter, &Sum::from(counter).plus(&Sum::constant(1))).minus(&address);
    (!step.leaves().contains(&counter)).then_some(step)
}

/// The guard of a loop at one site.
struct Placement<'p, 'm, 's, 'a> {
    shape: Shape<'p, 'm, 's>,
    site: Shape<'p, 'm, 's>,
    hoister: Hoister<'p, 'm, 's, 'a>,
    checks: &'p Checks,
}

impl Placement<'_, '_, '_, '_> {
    /// The checks alone, one stage for each of theirs, as they are where the strides have their units.
    fn guard(&mut self, strides: &[UnitStride]) -> Option<Guard> {
        let mut stages = Vec::new();
        for (position, stage) in self.checks.stages.iter().enumerate() {
            let mut condition = stage.condition.clone();
            for stride in strides {
                if self.checks.first_stage_for(&self.shape, &stride.test())? <= position {
                    condition = condition.substitute(stride.leaf(), &Sum::constant(stride.unit.clone()));
                }
            }
            stages.push(Stage { reads: stage.reads.clone(), condition: self.hoister.condition(&condition)? });
        }
        Some(Guard { site: self.site.id, stages })
    }

    /// The checks, each stage behind those tests of strides and lengths that can be made before it.
    fn guard_that_pays(&mut self, profile: &Profile) -> Option<Guard> {
        let checks = self.guard(&profile.strides)?;
        let Cost { total, invariant } = checks.cost(self.shape.listing)?;
        if total > profile.allowance.most_instructions || invariant > MOST_INVARIANT_INSTRUCTIONS {
            return None;
        }
        let cost = total + profile.strides.len() as u64;
        let least_total = (cost * profile.allowance.work_per_instruction).div_ceil(profile.work_per_iteration);
        let mut tests = self.length_tests(profile, least_total)?;
        for stride in &profile.strides {
            tests.push(self.hoister.condition(&stride.test())?);
        }
        let mut stages = Vec::new();
        let first_stages = tests.iter().map(|test| self.checks.first_stage_for(&self.shape, test));
        let first_stages = first_stages.collect::<Option<Vec<_>>>()?;
        for (position, stage) in checks.stages.into_iter().enumerate() {
            let due = tests.iter().zip(&first_stages).filter(|&(_, &first)| first == position);
            stages.extend(due.map(|(test, _)| Stage::from(test.clone())));
            stages.push(stage);
        }
        Some(Guard { site: self.site.id, stages }).filter(|guard| guard.cost(self.shape.listing).is_some())
    }

    /// Tests that the loop is long enough for vectors, and has `least_total` iterations for each run of the guard.
    fn length_tests(&mut self, profile: &Profile, least_total: u64) -> Option<Vec<Condition>> {
        let mut length = self.hoister.halfway(&profile.iterations)?;
        for stride in &profile.strides {
            length = length.substitute(stride.leaf(), &Sum::constant(stride.unit.clone()));
        }
        // As a maximum, each count stays one factor of the product.
        let at_least_one = |count: Sum| Sum::extreme(End::Max, [count, Sum::constant(1)]);
        let (mut entries, mut most_total) = (Sum::constant(1), profile.most_iterations);
        for id in self.hoister.crossed().to_vec() {
            let Some(backedges) = self.hoister.backedges(id).and_then(|count| self.hoister.halfway(&count)) else {
                continue;
            };
            entries = entries.times(&at_least_one(backedges.plus(&Sum::constant(1))));
            most_total = most_total.saturating_mul(most_iterations(self.hoister.scev, id));
        }
        if profile.most_iterations < LEAST_ITERATIONS || most_total < least_total {
            return None;
        }
        let at_least = |least: u64, count: &Sum| Condition::at_most(&Sum::constant(least), count);
        if let Some(entries) = entries.as_constant().and_then(|entries| entries.to_u64()) {
            return Some(vec![at_least(least_total.div_ceil(entries).max(LEAST_ITERATIONS), &length)]);
        }
        let mut tests = vec![at_least(LEAST_ITERATIONS, &length)];
        if least_total > LEAST_ITERATIONS {
            tests.push(at_least(least_total, &entries.times(&at_least_one(length))));
        }
        Some(tests)
    }
}
