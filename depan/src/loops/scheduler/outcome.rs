//! What the scheduler answers: a plan, or what would help to find one.

use depan_ir::ValueId;

use super::drafts::Draft;
use crate::limits::Reached;

/// Something with which the scheduler might find a plan that it has not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Help {
    /// A closed form for this header phi, which has no role.
    ClosedForm(ValueId),
    /// A count for each exit.
    TripCount,
    /// More solver steps. The graph may have a carried dependence only because its steps ran out.
    MoreSteps,
    /// Leave to read a load of the loop in a check. Two arrays could be kept apart, but the check cannot be written.
    LoadsInChecks,
    /// Addresses that are better understood. A carried dependence is left that is not known to occur.
    SimplerAddresses,
    /// Checks on the subscripts of an array within which such a dependence lies.
    SubscriptChecks,
}

/// The answer for one way to run a loop.
#[derive(Default)]
pub(crate) struct Outcome {
    pub plan: Option<Draft>,
    /// What might give a plan, or a better one than [one that reduces an array](Draft::reduces_array).
    pub helps: Vec<Help>,
    /// The limits at which the search ended.
    pub reached: Reached,
}

impl Outcome {
    pub fn of(plan: Option<Draft>) -> Self {
        Self { plan, ..Self::default() }
    }

    /// The outcome of a goal that nothing would help to reach.
    pub fn out_of_reach() -> Self {
        Self::default()
    }

    /// Asks for no more help, since the plan is good enough or since there can be none.
    pub fn end_search(&mut self) {
        self.helps.clear();
    }

    pub fn lacking(helps: Vec<Help>) -> Self {
        Self { helps, ..Self::default() }
    }
}

/// One value for running a loop in lockstep, and one for running it in parallel.
#[derive(Clone, Copy, Default)]
pub(crate) struct ByGoal<T> {
    pub vector: T,
    pub parallel: T,
}

impl<T> ByGoal<T> {
    pub fn both(&self) -> [&T; 2] {
        [&self.vector, &self.parallel]
    }

    pub fn both_mut(&mut self) -> [&mut T; 2] {
        [&mut self.vector, &mut self.parallel]
    }
}

pub(crate) type Schedules = ByGoal<Outcome>;

impl Schedules {
    pub fn out_of_reach() -> Self {
        Self { vector: Outcome::out_of_reach(), parallel: Outcome::out_of_reach() }
    }

    pub fn both_lacking(help: Help) -> Self {
        Self { vector: Outcome::lacking(vec![help]), parallel: Outcome::lacking(vec![help]) }
    }

    pub fn plans_mut(&mut self) -> impl Iterator<Item = &mut Draft> {
        self.both_mut().into_iter().filter_map(|outcome| outcome.plan.as_mut())
    }

    /// Whether either goal is still open: it has not been reached, and is not out of reach.
    pub fn wants_help(&self) -> bool {
        self.helps().next().is_some()
    }

    /// What would help either goal.
    pub fn helps(&self) -> impl Iterator<Item = Help> {
        self.both().into_iter().flat_map(|outcome| outcome.helps.iter().copied())
    }
}
