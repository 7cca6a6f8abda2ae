//! Plans while they are being made, before their checks have ids.

use depan_ir::ValueId;
use itertools::Itertools;

use crate::report::{Check, Licence, Need, ParallelPlan, Plans, Variable, VectorPlan};

/// Why a plan has no directive until a client that has the source writes one.
const NO_SOURCE: &str = "Only IR was given, and a directive has to be checked against the source file.";

/// A plan whose checks have no ids yet.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub checks: Vec<Check>,
    pub(super) needs: Vec<Need>,
    pub variables: Vec<Variable>,
    /// Whether it has a reduction in an array, to which one under premises is preferred.
    pub(super) reduces_array: bool,
    /// Of a vector plan.
    pub(super) width: Option<u64>,
    pub(super) order: Vec<usize>,
    /// Of a parallel plan.
    pub(super) within_iteration: Option<Vec<(usize, usize)>>,
    pub(super) repeated_loads: Vec<(ValueId, ValueId)>,
}

#[derive(Default)]
pub(crate) struct Drafts {
    pub(super) vector: Option<Draft>,
    pub parallel: Option<Draft>,
    pub(super) parallel_if_assumed: Vec<Licence>,
}

impl Drafts {
    pub(super) fn each(&mut self) -> impl Iterator<Item = &mut Draft> {
        self.vector.iter_mut().chain(&mut self.parallel)
    }

    /// The plans, with the id that `number` gives each check.
    pub fn numbered(self, mut number: impl FnMut(Check) -> usize) -> Plans {
        let mut ids = |checks: Vec<Check>| checks.into_iter().map(&mut number).unique().collect();
        let sorted = |needs: Vec<Need>| needs.into_iter().sorted().dedup().collect();
        let vector = self.vector.map(|Draft { checks, needs, variables, width, order, .. }| VectorPlan {
            width,
            checks: ids(checks),
            needs: sorted(needs),
            order,
            directive: None,
            no_directive: Some(NO_SOURCE.into()),
            variables,
        });
        let parallel = self.parallel.map(|draft| ParallelPlan {
            directive: None,
            no_directive: Some(NO_SOURCE.into()),
            checks: ids(draft.checks),
            needs: sorted(draft.needs),
            variables: draft.variables,
            within_iteration: draft.within_iteration,
            repeated_loads: draft.repeated_loads,
        });
        Plans { vector, parallel, parallel_if_assumed: self.parallel_if_assumed }
    }
}
