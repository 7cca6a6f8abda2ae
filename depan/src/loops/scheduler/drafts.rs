//! Plans while they are being made, before their checks have ids.

use depan_ir::ValueId;
use itertools::Itertools;

use crate::report::{AccessId, Check, CheckId, GraphChecks, Need, ParallelPlan, Variable, VectorPlan};

/// Why a plan has no directive until a client that has the source writes one.
const NO_SOURCE: &str = "Only IR was given, and a directive has to be checked against the source file.";

/// A [`VectorPlan`] or a [`ParallelPlan`] whose checks have no ids yet. The fields of the same names mean the same.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub checks: Vec<Check>,
    /// These have the ids of the scenario's graph, so only a plan from the function's own scenario may keep them.
    pub graph_checks: Option<GraphChecks>,
    pub needs: Vec<Need>,
    pub variables: Vec<Variable>,
    /// Whether each thread reduces into a copy of a whole array. That is costly, so any other plan is preferred.
    pub reduces_array: bool,
    pub width: Option<u64>,
    pub order: Vec<AccessId>,
    pub within_iteration: Option<Vec<(AccessId, AccessId)>>,
    pub repeated_loads: Vec<(ValueId, ValueId)>,
}

impl Draft {
    /// Replaces the id of each access that it names.
    pub fn renumber_accesses(&mut self, new_id: impl Fn(AccessId) -> AccessId) {
        let of_variables = self.variables.iter_mut().flat_map(|variable| &mut variable.accesses);
        let of_pairs = self.within_iteration.iter_mut().flatten().flat_map(|(source, sink)| [source, sink]);
        for access in of_variables.chain(&mut self.order).chain(of_pairs) {
            *access = new_id(*access);
        }
    }

    /// `number` gives each check its id.
    pub fn into_vector_plan(self, number: impl FnMut(Check) -> CheckId) -> VectorPlan {
        VectorPlan {
            width: self.width,
            checks: self.checks.into_iter().map(number).unique().collect(),
            graph_checks: self.graph_checks,
            needs: self.needs.into_iter().sorted().dedup().collect(),
            order: self.order,
            variables: self.variables,
            directive: None,
            no_directive: Some(NO_SOURCE.into()),
        }
    }

    /// `number` gives each check its id.
    pub fn into_parallel_plan(self, number: impl FnMut(Check) -> CheckId) -> ParallelPlan {
        ParallelPlan {
            checks: self.checks.into_iter().map(number).unique().collect(),
            graph_checks: self.graph_checks,
            needs: self.needs.into_iter().sorted().dedup().collect(),
            variables: self.variables,
            within_iteration: self.within_iteration,
            repeated_loads: self.repeated_loads,
            directive: None,
            no_directive: Some(NO_SOURCE.into()),
        }
    }
}
