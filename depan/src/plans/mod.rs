//! How a loop can run in lockstep, and how in parallel, by means that its verdict may not assume.
//!
//! # Why a plan holds
//!
//! A run is as good as the program's if it keeps every link of the [statement graph](crate::statements). A plan accounts
//! for each link between two iterations in one of four ways:
//!
//! | The link | Is left to |
//! |---|---|
//! | runs through a header phi | the phi's [role](roles) |
//! | decides whether an iteration runs | the count, or what the [exits] need |
//! | joins two accesses to one [variable in memory](copies) | a copy for each lane or thread |
//! | joins any other two accesses | the [order](schedule) of the lanes, or a [check](remedies) under which it does not occur |
//!
//! Where that fails, the loop is analysed again under [premises], and the plan also checks those.

mod conditions;
mod constraints;
mod copies;
mod exits;
mod focus;
mod leaves;
mod planner;
mod premises;
mod reloads;
mod remedies;
mod roles;
mod schedule;
mod slices;

use depan_scev::Scev;
use itertools::Itertools;

use crate::limits::Reached;
use crate::scalars::Uses;
use crate::statements::Subject;
use crate::verdicts::Examined;
use crate::{Check, Limit, Loop, Need, ParallelPlan, Plans, Variable, VectorPlan};
use planner::Planner;
pub(crate) use slices::slice;

/// The plans of one loop get this fraction of the solver's steps for a nest.
const SHARE_OF_STEPS: u64 = 16;

/// A plan whose checks have no ids yet.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub checks: Vec<Check>,
    needs: Vec<Need>,
    pub variables: Vec<Variable>,
    /// Whether it has a reduction in an array, to which one under premises is preferred.
    reduces_array: bool,
    /// Of a vector plan.
    width: Option<u64>,
    order: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Drafts {
    vector: Option<Draft>,
    pub parallel: Option<Draft>,
}

impl Drafts {
    fn each(&mut self) -> impl Iterator<Item = &mut Draft> {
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
            variables,
        });
        let parallel = self.parallel.map(|Draft { checks, needs, variables, .. }| ParallelPlan {
            checks: ids(checks),
            needs: sorted(needs),
            variables,
        });
        Plans { vector, parallel }
    }
}

/// The plans of a loop, and the limits that may have cost it one. `verdict` spares work.
pub(crate) fn draft(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    uses: &Uses<'_>,
    examined: &Examined<'_>,
    verdict: Option<&Loop>,
) -> (Drafts, Reached) {
    if examined.graph.may_stop() || examined.graph.has_irreducible_cycle() {
        return Default::default();
    }
    let promise = verdict.and_then(|verdict| verdict.promise.as_ref());
    let mut attempt = Planner::new(scev, subject, uses, examined).attempt(verdict, promise, &[]);
    let lost = focus::complete(scev, subject, uses, examined, promise, &mut attempt);
    for draft in attempt.drafts.each() {
        draft.checks.retain(|check| !subject.options.assume.contains(&check.kind));
    }
    let is_cut_short = attempt.is_cut_short && attempt.drafts.parallel.is_none();
    (attempt.drafts, lost | Reached::when(is_cut_short, Limit::NestSteps))
}
