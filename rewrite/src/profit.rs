//! Whether a second copy of a loop pays for its guard, and where the guard runs.
//!
//! Work is counted in simple instructions. A guard has to be a small share of the work between two of its runs, so that it
//! does no harm even if it always fails. It goes before the outermost loop that it can, and its first tests send loops
//! that are short at run time to the original code, before any check is paid for.
//!
//! Nothing here bears on soundness, but for one thing: a stride is taken to be a constant only where a test says so.

use depan::Int;
use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Disposition, End, Kind, Scev, Sign};
use itertools::Itertools;

use crate::Options;
use crate::guard::{Checks, Condition, Cost, Factor, Guard, Hoister, Leaf, Stage, Sum, Translation};
use crate::shape::{Shape, is_hint};
use crate::vectorizer::most_iterations;

/// A loop with fewer iterations gains too little from vectors.
const LEAST_ITERATIONS: u64 = 8;

/// What a guard may cost.
#[derive(PartialEq)]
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
    /// `None` if the guard does not ask how long the loop is.
    pub length: Option<Length>,
    /// Whether the fast copy can be expected to gain on any processor.
    pub gains: bool,
}

/// How many iterations a loop has on an entry, and how many it needs for the fast copy to be chosen.
pub(crate) struct Length {
    pub iterations: Sum,
    pub least: u64,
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

/// The version of an innermost loop under some checks, if it can pay.
pub(crate) fn version(
    shape: Shape<'_, '_, '_>,
    scev: &mut Scev<'_>,
    checks: Checks,
    options: &Options,
) -> Option<Version> {
    if count_needs_library(shape, scev) {
        return None;
    }
    let is_regardless = options.everywhere && options.least_iterations.is_none();
    let profile = if is_regardless { None } else { Some(Profile::of(shape, scev, &checks)?) };
    sites(shape, &checks).into_iter().rev().find_map(|site| {
        let hoister = Hoister::new(scev, shape.id, site);
        let mut placement = Placement { shape, site, hoister, checks: &checks };
        let version = match &profile {
            Some(profile) => placement.version_that_pays(profile, options.least_iterations)?,
            None => {
                let guard = placement.guard(&[])?;
                Version { guard, fixed: checks.fixed.clone(), strides: Vec::new(), length: None, gains: true }
            }
        };
        version.guard.cost(shape.listing).is_some().then_some(version)
    })
}

/// Whether LLVM might call a library to count the iterations of the fast copy. It divides by the step of a counter, and that
/// takes a call if the counter is wider than a word and the step is no power of two.
fn count_needs_library(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>) -> bool {
    let word_bits = shape.listing.source.module.layout.pointer_width(0);
    let (function, header) = (scev.function(), scev.flow()[shape.id].header);
    let is_wide_phi = |&value: &ValueId| matches!((&function[value].op, function[value].ty), (Op::Phi(_), Type::Int(bits)) if bits > word_bits);
    function[header].instructions.iter().copied().filter(is_wide_phi).any(|phi| {
        let Some(counter) = scev.expression(phi) else { return false };
        let (Kind::Recurrence(_), &[_, step]) = (scev.expr(counter).kind(), scev.expr(counter).operands()) else {
            return false;
        };
        let Kind::Constant(step) = scev.expr(step).kind() else { return true };
        !step.abs().to_u64().is_some_and(u64::is_power_of_two)
    })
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
    /// `None` if the loop has no count, without which LLVM does not vectorize it, or if it walks down a column.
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
                Step::DownAColumn => return None,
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
        for stride in &profile.strides {
            profile.iterations = profile.iterations.substitute(stride.leaf(), &Sum::constant(stride.unit.clone()));
        }
        Some(profile)
    }
}

/// The instructions that each iteration runs for certain. Those for addresses and counters mostly melt away.
fn work_per_iteration(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>) -> u64 {
    const COUNT_AND_BRANCH: u64 = 2;
    let (function, flow) = (shape.listing.function, &shape.listing.flow);
    let always_runs = |&value: &ValueId| {
        function[value]
            .block
            .is_some_and(|block| flow[shape.id].latches.iter().all(|&latch| flow.dominates(block, latch)))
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
    /// By a variable stride, while an outer loop moves by a constant. The stride is then the length of a row, not a unit.
    DownAColumn,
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
    let Some(address) = address_of(shape, scev, pointer, instruction) else { return Step::Other };
    let step_in = |id: LoopId| {
        let counter = Leaf::Counter(id);
        address.substitute(counter, &Sum::from(counter).plus(&Sum::constant(1))).minus(&address)
    };
    let step = step_in(shape.id);
    if let Some(bytes) = step.as_constant() {
        return if bytes.abs() <= Int::from(LARGEST_DENSE_STEP * u64::from(size)) { Step::Small } else { Step::Other };
    }
    match step.terms().exactly_one() {
        Ok((&[Factor::Leaf(Leaf::Value { value, signed })], scale))
            if step.constant_term().is_zero() && Int::from(size).is_multiple_of(scale) =>
        {
            let mut around = std::iter::successors(shape.parent(), Shape::parent);
            if around.any(|outer| step_in(outer.id).as_constant().is_some_and(|bytes| !bytes.is_zero())) {
                return Step::DownAColumn;
            }
            Step::Variable(UnitStride { stride: value, signed, unit: Int::from(size).div_floor(&scale.abs()) })
        }
        _ => Step::Other,
    }
}

/// An address in terms of the counters, unless an index wraps. `None` if anything else changes it in the loop.
fn address_of(shape: Shape<'_, '_, '_>, scev: &mut Scev<'_>, pointer: ValueId, at: ValueId) -> Option<Sum> {
    let expr = scev.expression(pointer)?;
    if scev.is_invariant(expr, shape.id) {
        return Some(Sum::default());
    }
    let facts = scev.context_at(at);
    let address = scev.congruent_value(pointer, &facts)?;
    if !scev.leaves(&address).all(|leaf| leaf.as_counter().is_some() || scev.is_invariant_symbol(leaf, shape.id)) {
        return None;
    }
    Translation::default().poly(scev, &address)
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
            stages.push(Stage { condition: self.hoister.condition(&condition)?, ..stage.clone() });
        }
        Some(Guard { site: self.site.id, stages })
    }

    /// The checks behind tests of lengths and strides. `given_least` overrides the length that their cost would ask for.
    fn version_that_pays(&mut self, profile: &Profile, given_least: Option<u64>) -> Option<Version> {
        let checks = self.guard(&profile.strides)?;
        let Cost { total, invariant } = checks.cost(self.shape.listing)?;
        if total > profile.allowance.most_instructions || invariant > MOST_INVARIANT_INSTRUCTIONS {
            return None;
        }
        let cost = total + profile.strides.len() as u64;
        let least_total = (cost * profile.allowance.work_per_instruction).div_ceil(profile.work_per_iteration);
        let (least, mut tests) = match given_least {
            Some(least) => self.length_tests(profile, least, least)?,
            None => self.length_tests(profile, LEAST_ITERATIONS, least_total)?,
        };
        for stride in &profile.strides {
            tests.push(Stage::exact(self.hoister.condition(&stride.test())?));
        }
        Some(Version {
            guard: self.behind(checks, tests)?,
            fixed: self.checks.fixed.clone(),
            strides: profile.strides.clone(),
            length: Some(Length { iterations: profile.iterations.clone(), least }),
            gains: profile.allowance == DENSE || !self.checks.fixed.is_empty(),
        })
    }

    /// The checks with each of some tests as early as its loads allow.
    fn behind(&self, checks: Guard, tests: Vec<Stage>) -> Option<Guard> {
        let mut placed = Vec::new();
        for test in tests {
            placed.push((self.checks.first_stage_for(&self.shape, &test.condition)?, test));
        }
        placed.extend(checks.stages.into_iter().enumerate());
        // The sort is stable, so a test stays before the stage that allows it.
        placed.sort_by_key(|(position, _)| *position);
        Some(Guard { site: checks.site, stages: placed.into_iter().map(|(_, stage)| stage).collect() })
    }

    /// Tests that the loop has `least` iterations on an entry, and `least_total` for each run of the guard. If the number of
    /// entries is a constant, one test does both, with a higher `least`. That is returned beside the tests.
    fn length_tests(&mut self, profile: &Profile, least: u64, least_total: u64) -> Option<(u64, Vec<Stage>)> {
        let length = self.hoister.halfway(&profile.iterations)?;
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
        if profile.most_iterations < least || most_total < least_total {
            return None;
        }
        let at_least = |least: u64, count: &Sum| Stage::estimate(Condition::at_least(least, count));
        if let Some(entries) = entries.as_constant().and_then(|entries| entries.to_u64()) {
            let least = least_total.div_ceil(entries).max(least);
            return Some((least, vec![at_least(least, &length)]));
        }
        let mut tests = vec![at_least(least, &length)];
        if least_total > least {
            tests.push(at_least(least_total, &entries.times(&at_least_one(length))));
        }
        Some((least, tests))
    }
}
