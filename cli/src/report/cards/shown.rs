//! Which of a loop's plans the report shows, and under which checks.
//!
//! The JSON may have three checks for one pair of arrays: the graph's, and a weaker one for each plan. A reader needs only one. The
//! graph's is listed in any case, since the dependences name it, so a plan is shown under that check wherever it will do.

use depan::{Analysis, CheckId, CheckKind, Loop, ParallelPlan, Reason, VectorPlan};

/// The plans that say more than the verdict.
pub(super) struct ShownPlans {
    pub vector: Option<VectorPlan>,
    pub parallel: Option<ParallelPlan>,
}

impl ShownPlans {
    pub fn of(analysis: &Analysis, verdict: &Loop) -> Self {
        let mut vector = verdict.plans.vector.clone().filter(|plan| adds_to_vectorizable(verdict, plan));
        let mut parallel = verdict.plans.parallel.clone().filter(|plan| adds_to_parallel(verdict, plan));
        if let Some(plan) = &mut parallel
            && let Some(of_graph) = plan.graph_checks.take()
        {
            plan.checks = of_graph.checks;
        }
        if let Some(plan) = &mut vector {
            if let Some(of_graph) = plan.graph_checks.take() {
                plan.checks = of_graph.checks;
                plan.width = of_graph.width;
            } else if let Some(parallel) = &parallel
                && differ_only_in_distances(analysis, verdict, plan, parallel)
            {
                // Iterations that may run in any order may also run in lockstep, at any width.
                plan.checks.clone_from(&parallel.checks);
                plan.width = None;
            }
        }
        Self { vector, parallel }
    }

    pub fn checks(&self) -> impl Iterator<Item = CheckId> {
        let of_vector = self.vector.iter().flat_map(|plan| &plan.checks);
        of_vector.chain(self.parallel.iter().flat_map(|plan| &plan.checks)).copied()
    }
}

fn adds_to_vectorizable(verdict: &Loop, plan: &VectorPlan) -> bool {
    let is_as_wide = verdict.width_under_checks.unwrap_or(u64::MAX) >= plan.width.unwrap_or(u64::MAX);
    let verdicts_checks_serve = verdict.vectorizable_under_checks && is_as_wide && !plan.checks.is_empty();
    !verdict.vectorizable && !verdicts_checks_serve
}

fn adds_to_parallel(verdict: &Loop, plan: &ParallelPlan) -> bool {
    let verdicts_checks_serve =
        verdict.parallel_under_checks && verdict.obstacles.is_empty() && !plan.checks.is_empty();
    !verdict.parallel && !verdicts_checks_serve
}

/// Whether the two plans ask for the same, except in how far apart different arrays have to be.
fn differ_only_in_distances(analysis: &Analysis, verdict: &Loop, vector: &VectorPlan, parallel: &ParallelPlan) -> bool {
    let is_on_distance = |&check: &CheckId| matches!(analysis[check].kind, CheckKind::Distance | CheckKind::NoOverlap);
    let mut only_for_lanes = vector.checks.iter().filter(|check| !parallel.checks.contains(check)).peekable();
    let mut only_for_threads = parallel.checks.iter().filter(|check| !vector.checks.contains(check));
    // Within one array, lanes often pass a check that threads fail, and the reader should see both.
    let is_between_arrays = verdict.blockers.iter().all(|blocker| blocker.dependence.reason == Some(Reason::MayAlias));
    vector.needs == parallel.needs
        && vector.variables == parallel.variables
        && is_between_arrays
        && only_for_lanes.peek().is_some()
        && only_for_lanes.all(is_on_distance)
        && only_for_threads.all(is_on_distance)
}
