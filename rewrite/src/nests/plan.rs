//! What is done to one nest.

use depan::Check;
use depan::transform::{Code, Nest, Schedule, Step};
use depan_ir::Function;

use super::guard::NestGuard;

/// Legal steps on one nest, whose code is known to be writable.
pub struct Plan<'m, 's> {
    /// The function that has the nest.
    pub function: &'m Function<'s>,
    /// The nest as it was.
    pub nest: Nest,
    /// The steps.
    pub steps: Vec<Step>,
    /// The nest after them.
    pub schedule: Schedule,
    pub(super) code: Vec<Code>,
    pub(super) guard: NestGuard,
}

impl Plan<'_, '_> {
    /// The checks that choose the new code, in their order.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.schedule.checks.iter().map(|&id| &self.nest.checks[id])
    }

    /// Whether small sizes are sent to the original code too.
    pub fn tests_sizes(&self) -> bool {
        self.guard.tests_sizes()
    }
}
