//! The one guard of a nest. It makes the checks of a schedule, and computes the parameters of its bounds.

use depan::transform::{Nest, Schedule, Unsupported};
use depan_ir::ValueId;
use itertools::Itertools;

use crate::guard::{Condition, Guard, GuardCode, Stage, StagedChecks, Sum, Translation};
use crate::loop_view::LoopView;

pub(super) const UNWRITABLE: Unsupported = Unsupported::Nest("needs a check that cannot be made before it");

pub(super) struct NestGuard {
    checks: StagedChecks,
    /// By the id of the parameter.
    pub parameters: Vec<Sum>,
    /// In simple instructions.
    pub cost: u64,
}

impl NestGuard {
    pub fn new(root: LoopView<'_, '_, '_>, nest: &Nest, schedule: &Schedule) -> Result<Self, Unsupported> {
        let checks = schedule.checks.iter().map(|&id| &nest.checks[id]).collect_vec();
        let mut checks = StagedChecks::new(root, &checks, &[]).ok_or(UNWRITABLE)?;
        let mut translation = Translation::default();
        let parameters = nest.parameters.iter().map(|term| translation.number(term).ok_or(UNWRITABLE)).try_collect()?;
        checks.stages.push(Stage::exact(translation.with_assumptions(Condition::TRUE)));

        let mut guard = Self { checks, parameters, cost: 0 };
        guard.cost =
            guard.write(root, "", &|value| root.listing.function.name_of(value).into()).ok_or(UNWRITABLE)?.cost.total;
        Ok(guard)
    }

    /// Adds an estimate, as early as its values can be read. `None` if it never passes.
    pub fn add_size_test(&mut self, root: LoopView<'_, '_, '_>, estimate: Condition) -> Option<()> {
        if estimate != Condition::TRUE {
            // The first stage loads nothing. Any other has to make its loads before the estimate can use them.
            let stage = self.checks.first_stage_for(root, &estimate).filter(|_| estimate != Condition::FALSE)?;
            self.checks.stages.insert(if stage == 0 { 0 } else { stage + 1 }, Stage::estimate(estimate));
        }
        Some(())
    }

    pub fn tests_sizes(&self) -> bool {
        self.checks.stages.iter().any(|stage| stage.is_estimate)
    }

    /// The [results](GuardCode::results) of the code are the parameters.
    pub fn write(
        &self,
        root: LoopView<'_, '_, '_>,
        prefix: &str,
        operand_of: &dyn Fn(ValueId) -> String,
    ) -> Option<GuardCode> {
        let guard = Guard { site: root.id, stages: self.checks.stages.clone() };
        guard.write_with_results(root.listing, prefix, operand_of, &self.parameters)
    }
}
