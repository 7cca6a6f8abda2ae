//! Builds the guard of a loop for one site: the hoisted checks, behind the tests of length and stride that make them pay.

use depan_scev::{End, Scev};

use super::profile::{AccessPattern, Profile};
use crate::guard::{Condition, Guard, Hoister, Stage, StagedChecks, Sum};
use crate::loop_view::LoopView;
use crate::vectorizer::max_iterations;
use crate::version::{LengthTest, UnitStride, Version};

/// A loop with fewer iterations gains too little from vectors.
const MIN_ITERATIONS: u64 = 8;

/// No test of a length can skip the loop-invariant part of a guard, so that part has to be small.
const MAX_INVARIANT_INSTRUCTIONS: u64 = 40;

/// What a guard may cost.
struct Budget {
    /// The work that it takes to pay for one instruction of the guard.
    work_per_instruction: u64,
    max_instructions: u64,
}

impl Budget {
    fn of(pattern: AccessPattern) -> Budget {
        match pattern {
            AccessPattern::Dense => Budget { work_per_instruction: 16, max_instructions: 4_000 },
            AccessPattern::Scattered => Budget { work_per_instruction: 64, max_instructions: 100 },
        }
    }
}

/// How many iterations a loop needs for its fast copy to be chosen.
#[derive(Clone, Copy)]
struct MinIterations {
    /// On one entry to the loop.
    per_entry: u64,
    /// On all the entries that one run of the guard serves.
    per_guard: u64,
}

/// The stages that send a short loop to the original code.
struct LengthStages {
    stages: Vec<Stage>,
    /// The number of iterations that the stages ask of one entry.
    min_iterations: u64,
}

pub(super) struct Placement<'p, 'm, 's, 'a> {
    lp: LoopView<'p, 'm, 's>,
    /// The loop before which the guard runs.
    site: LoopView<'p, 'm, 's>,
    hoister: Hoister<'p, 'm, 's, 'a>,
    checks: &'p StagedChecks,
}

impl<'p, 'm, 's, 'a> Placement<'p, 'm, 's, 'a> {
    pub fn new(
        lp: LoopView<'p, 'm, 's>,
        site: LoopView<'p, 'm, 's>,
        scev: &'p mut Scev<'a>,
        checks: &'p StagedChecks,
    ) -> Self {
        Self { lp, site, hoister: Hoister::new(scev, lp.id, site), checks }
    }

    /// A version whose guard has the checks and nothing else.
    pub fn version_at_any_cost(&mut self) -> Option<Version> {
        Some(Version {
            guard: self.hoist_checks(&[])?,
            hoisted_loads: self.checks.hoisted_loads.clone(),
            unit_strides: Vec::new(),
            length_test: None,
            gains_on_any_processor: true,
        })
    }

    /// A version whose checks wait behind tests of the length and the strides. `given_min_iterations` overrides the length
    /// that the guard's cost would ask for.
    pub fn version_that_pays(&mut self, profile: &Profile, given_min_iterations: Option<u64>) -> Option<Version> {
        let checks = self.hoist_checks(&profile.unit_strides)?;
        let cost = checks.cost(self.lp.listing)?;
        let budget = Budget::of(profile.pattern);
        if cost.total > budget.max_instructions || cost.invariant > MAX_INVARIANT_INSTRUCTIONS {
            return None;
        }

        let guard_instructions = cost.total + profile.unit_strides.len() as u64;
        let work_to_pay = guard_instructions * budget.work_per_instruction;
        let needed = match given_min_iterations {
            Some(given) => MinIterations { per_entry: given, per_guard: given },
            None => {
                MinIterations { per_entry: MIN_ITERATIONS, per_guard: work_to_pay.div_ceil(profile.work_per_iteration) }
            }
        };
        let LengthStages { stages: mut tests, min_iterations } = self.length_stages(profile, needed)?;
        for stride in &profile.unit_strides {
            tests.push(Stage::exact(self.hoister.hoist(&stride.test())?));
        }
        Some(Version {
            guard: self.insert_tests(checks, tests)?,
            hoisted_loads: self.checks.hoisted_loads.clone(),
            unit_strides: profile.unit_strides.clone(),
            length_test: Some(LengthTest { iterations: profile.iterations.clone(), min_iterations }),
            gains_on_any_processor: profile.pattern == AccessPattern::Dense || !self.checks.hoisted_loads.is_empty(),
        })
    }

    /// The checks as a guard at the site, stage for stage. The caller has to add a test for each of `unit_strides`, since a
    /// stage that comes after that test has the stride's unit value in place of the stride.
    fn hoist_checks(&mut self, unit_strides: &[UnitStride]) -> Option<Guard> {
        let mut stages = Vec::new();
        for (position, stage) in self.checks.stages.iter().enumerate() {
            let mut condition = stage.condition.clone();
            for stride in unit_strides {
                let is_tested_earlier = self.checks.first_stage_for(self.lp, &stride.test())? <= position;
                if is_tested_earlier {
                    condition = condition.substitute(stride.variable(), &stride.unit_as_sum());
                }
            }
            stages.push(Stage { condition: self.hoister.hoist(&condition)?, ..stage.clone() });
        }
        Some(Guard { site: self.site.id, stages })
    }

    /// Puts each test among the stages of the hoisted checks, as early as the test's loads are safe.
    fn insert_tests(&self, checks: Guard, tests: Vec<Stage>) -> Option<Guard> {
        let mut tests_before = vec![Vec::new(); checks.stages.len()];
        for test in tests {
            tests_before[self.checks.first_stage_for(self.lp, &test.condition)?].push(test);
        }
        let mut stages = Vec::new();
        for (tests, check) in tests_before.into_iter().zip(checks.stages) {
            stages.extend(tests);
            stages.push(check);
        }
        Some(Guard { site: checks.site, stages })
    }

    /// Tests that the loop has the `needed` iterations. `None` if it never has, or if its length is unknown at the site.
    fn length_stages(&mut self, profile: &Profile, needed: MinIterations) -> Option<LengthStages> {
        let iterations = self.hoister.estimate_halfway(&profile.iterations)?;
        // As a maximum, each count stays one factor of the product, and is not multiplied out.
        let at_least_one = |count: Sum| Sum::extreme(End::Max, [count, Sum::constant(1)]);

        // A crossed loop whose count is unknown is taken to run once.
        let mut entries = Sum::constant(1);
        let mut max_per_guard = profile.max_iterations;
        for id in self.hoister.crossed_loops().to_vec() {
            let Some(backedges) = self.hoister.estimate_backedges(id) else { continue };
            let Some(backedges) = self.hoister.estimate_halfway(&backedges) else { continue };
            entries = entries.times(&at_least_one(backedges.plus(&Sum::constant(1))));
            max_per_guard = max_per_guard.saturating_mul(max_iterations(self.hoister.scev, id));
        }
        if profile.max_iterations < needed.per_entry || max_per_guard < needed.per_guard {
            return None;
        }

        let test_at_least = |minimum: u64, count: &Sum| Stage::estimate(Condition::at_least(minimum, count));
        // With a constant number of entries, one test does for both minimums.
        if let Some(entries) = entries.as_constant().and_then(|entries| entries.to_u64()) {
            let min_iterations = needed.per_guard.div_ceil(entries).max(needed.per_entry);
            return Some(LengthStages { stages: vec![test_at_least(min_iterations, &iterations)], min_iterations });
        }
        let mut stages = vec![test_at_least(needed.per_entry, &iterations)];
        if needed.per_guard > needed.per_entry {
            stages.push(test_at_least(needed.per_guard, &entries.times(&at_least_one(iterations))));
        }
        Some(LengthStages { stages, min_iterations: needed.per_entry })
    }
}
