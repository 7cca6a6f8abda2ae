//! Samples: values for the symbols at which all the facts of a point hold.
//!
//! Most questions have the answer "not proved", and one sample shows that far sooner than the solver can. Under `i < n`, the
//! sample `i = 2, n = 17` refutes `i >= 5` as it stands, and refutes `n >= 5` once `n` has moved to 4.
//!
//! A sample is a solution of every system that the facts give, so it only ever settles what the solver would settle in the same
//! way. Where none is found, the solver is asked. The sample of a scope follows from that of its parent and its own facts, so no
//! answer depends on what was asked before.

mod assignment;
mod demands;
mod moves;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use depan_ir::LoopId;
use smallvec::SmallVec;

use assignment::Assignment;
use demands::Demand;
pub use demands::Goal;
use search::Effort;
pub use search::Sample;

use super::Prover;
use crate::facts::{Context, Scope};

/// An assignment that lists more leaves than this is too slow to copy and to search.
const MAX_LISTED: usize = 96;

/// By the number of a scope, whether its sample has been looked for, and what was found.
#[derive(Clone, Default)]
pub(super) struct ScopeSamples(Vec<Option<Option<Arc<Assignment>>>>);

impl Prover<'_> {
    /// Whether a sample was found that meets the goals.
    pub(super) fn has_sample(&self, context: &Context, goals: &[Goal<'_>]) -> bool {
        self.sample_with(context, goals).is_some()
    }

    fn sample_with<'s>(&'s self, context: &'s Context, goals: &[Goal<'_>]) -> Option<Sample<'s>> {
        let mut sample = Sample::at(self.sealed_sample(context)?.as_ref(), self, context);
        let unsealed = self.scopes.of(context).take(1).filter(|scope| !scope.is_sealed());
        sample.mend(unsealed.flat_map(|scope| Demand::all_of(scope, false)), goals, Effort::USUAL).then_some(sample)
    }

    /// A sample of two executions, within one call, in the same iteration of `same_iteration` and the loops around it.
    pub(crate) fn sample_of_executions<'s>(
        &'s self,
        [first, second]: [&'s Context; 2],
        same_iteration: Option<LoopId>,
    ) -> Option<Sample<'s>> {
        let mut sample = self.sample_with(first, &[])?;
        sample.add_second(second, same_iteration);
        // The scopes that both have hold of the second execution too, since it starts as a copy of the first.
        let mut of_first = self.scopes.of(first).filter(|scope| scope.is_sealed()).peekable();
        // Both lists descend by number, so they are walked together up to their first common scope.
        let is_own = |scope: &&Scope| {
            while of_first.next_if(|other| other.number > scope.number).is_some() {}
            of_first.peek().is_none_or(|other| other.number != scope.number)
        };
        let own = self.scopes.of(second).take_while(is_own);
        sample.mend(own.flat_map(|scope| Demand::all_of(scope, true)), &[], Effort::USUAL).then_some(sample)
    }

    /// The sample of the sealed scopes of a context. A scope without one leaves all the scopes below it without one.
    fn sealed_sample(&self, context: &Context) -> Option<Arc<Assignment>> {
        if context.is_contradictory || context.omissions.distant_guards {
            return None;
        }
        let samples = &mut self.scope_samples.borrow_mut().0;
        let mut missing = SmallVec::<[&Scope; 8]>::new();
        let mut nearest = None;
        for scope in self.scopes.of(context).filter(|scope| scope.is_sealed()) {
            match samples.get(scope.number as usize) {
                Some(Some(known)) => {
                    nearest = Some(known.clone());
                    break;
                }
                _ => missing.push(scope),
            }
        }
        let mut assignment = nearest.unwrap_or_else(|| Some(Arc::default()));
        for scope in missing.into_iter().rev() {
            assignment =
                assignment.and_then(|parent| self.sample_below(&parent, &context.cut_back_to(Some(scope)), scope));
            let number = scope.number as usize;
            if samples.len() <= number {
                samples.resize(number + 1, None);
            }
            samples[number] = Some(assignment.clone());
        }
        assignment
    }

    /// The sample of a `context` whose nearest scope is `scope`, from that of the scopes above.
    fn sample_below(&self, parent: &Assignment, context: &Context, scope: &Scope) -> Option<Arc<Assignment>> {
        let mut sample = Sample::at(parent, self, context);
        if !sample.mend(Demand::all_of(scope, false), &[], Effort::USUAL) {
            return None;
        }
        let assignment = sample.into_assignment();
        (assignment.len() <= MAX_LISTED).then(|| Arc::new(assignment))
    }
}
