//! What each lane finds in a header phi, and what becomes of the values that it leaves for the next iteration.

use std::collections::BTreeMap;

use depan_ir::{Type, ValueId};

use super::Role;
use super::body::Body;
use super::lanes::{Lane, Runner};
use crate::Value;
use crate::replay::Failure;
use crate::replay::operators::{Operator, dependents, narrowed};
use crate::replay::recording::Entry;

/// A header phi in one entry to its loop.
pub(super) struct Carried<'a> {
    pub phi: ValueId,
    /// `None` if it is shared.
    pub role: Option<Role>,
    /// The value that counts so far. For a reduction, the first.
    pub current: Value,
    /// What each iteration's copy starts as, if it is copied in.
    first: Option<Value>,
    /// How many iterations there are up to the one that gave `current`.
    age: usize,
    operator: Option<Operator<'a>>,
    /// By worker, its copy of a reduction, once it has one.
    accumulators: Vec<Option<Value>>,
    /// By worker, the latest iteration in which it assigned its copy of a position, and the value.
    noted: BTreeMap<usize, (usize, Value)>,
}

impl<'a> Carried<'a> {
    pub fn new(body: &Body<'a>, entry: &Entry, phi: ValueId, role: Option<Role>) -> Self {
        let function = body.function;
        let current = body.recording.phi_value(entry, 0, phi);
        let operator = if let Some(Role::Reduction(name)) = role {
            let partials = dependents(function, body.flow, body.id, [phi]);
            Some(Operator::new(function, name, function[phi].ty, current.clone(), &partials))
        } else {
            None
        };
        let is_copied_in = body
            .phis
            .iter()
            .any(|&(other, variable)| other == phi && variable.is_some_and(|variable| variable.is_copied_in));
        Self {
            phi,
            role,
            first: is_copied_in.then(|| current.clone()),
            current,
            age: 0,
            operator,
            accumulators: Vec::new(),
            noted: BTreeMap::new(),
        }
    }

    /// What a private copy holds until it is assigned. It spoils all that is computed from it.
    fn unassigned(&self) -> Value {
        Value::opaque(("unassigned", self.phi))
    }

    /// Whether a lane needs the lanes before it for its value.
    pub fn is_passed_on(&self) -> bool {
        matches!(self.role, Some(Role::FixedOrder | Role::Cursor))
    }

    /// Gives a lane its value, unless that [is passed on](Self::is_passed_on).
    pub fn start(&self, runner: &Runner<'_, '_>, lane: &mut Lane) -> Result<(), Failure> {
        let value = match (self.role, &self.operator) {
            (_, Some(operator)) => match lane.worker.and_then(|worker| self.accumulators.get(worker)?.clone()) {
                Some(partial) => partial,
                None => operator.identity()?,
            },
            (Some(Role::Linear), _) => runner.body.recording.phi_value(runner.entry, lane.iteration, self.phi),
            (Some(Role::Private | Role::Last), _) if let Some(first) = &self.first => first.clone(),
            (Some(Role::Private | Role::Last | Role::LastAssigned | Role::Position { .. }), _) => self.unassigned(),
            (None, _) if let Some(undefined) = self.still_undefined(runner, lane.iteration) => undefined,
            _ => self.current.clone(),
        };
        lane.values.insert(self.phi, value);
        Ok(())
    }

    /// What the recording has for an integer that starts undefined and stays so. A trip through memory renames it.
    fn still_undefined(&self, runner: &Runner<'_, '_>, iteration: usize) -> Option<Value> {
        let [first, current] =
            [0, iteration].map(|number| runner.body.recording.phi_value(runner.entry, number, self.phi));
        let ty = runner.body.function[self.phi].ty;
        match (ty, first, current) {
            (Type::Int(_), Value::Opaque(_), current @ Value::Opaque(_)) => Some(current),
            _ => None,
        }
    }

    /// Takes the value that a lane leaves for the next iteration.
    pub fn end(&mut self, lane: &Lane, next: Value) {
        match (self.role, lane.worker) {
            (Some(Role::Reduction(_)), Some(worker)) => {
                self.accumulators.resize(self.accumulators.len().max(worker + 1), None);
                self.accumulators[worker] = Some(next);
            }
            (Some(Role::Position { .. }), _) if next == self.unassigned() => {}
            (Some(Role::Position { .. }), Some(worker)) => _ = self.noted.insert(worker, (lane.iteration, next)),
            (Some(Role::Last | Role::LastAssigned), _) if lane.iteration < self.age => {}
            (Some(Role::LastAssigned), _) if next == self.unassigned() => {}
            _ => (self.current, self.age) = (next, lane.iteration + 1),
        }
    }

    /// Its value after the iterations that ran together.
    pub fn total(&self, runner: &mut Runner<'_, '_>, variables: &[Carried<'_>]) -> Result<Value, Failure> {
        let body = runner.body;
        let entry = runner.entry;
        match (self.role, &self.operator) {
            (Some(Role::Linear), _) => Ok(body.recording.phi_value(entry, entry.count() - 1, self.phi)),
            (Some(Role::Private), _) => Ok(self.first.clone().unwrap_or_else(|| self.unassigned())),
            (Some(Role::Position { of, keeps_last }), _) => {
                let extreme = variables.iter().find(|other| other.phi == of);
                extreme.and_then(|extreme| self.best_noted(extreme, keeps_last)).ok_or(Failure::ValueDiffers(self.phi))
            }
            (_, Some(operator)) if !self.accumulators.is_empty() => {
                let mut partials = self.accumulators.iter().flatten().cloned();
                let total = partials.try_fold(self.current.clone(), |total, partial| operator.apply(total, partial));
                let last = body.incoming(self.phi, body.latches()[0]);
                let total = total.zip(last).and_then(|(total, last)| narrowed(&mut runner.replay.machine, last, total));
                total.ok_or(Failure::ValueDiffers(self.phi))
            }
            _ => Ok(self.current.clone()),
        }
    }

    /// The copy of a position that goes with the best copy of `extreme`.
    fn best_noted(&self, extreme: &Carried<'_>, keeps_last: bool) -> Option<Value> {
        let operator = extreme.operator.as_ref()?;
        let mut copies = extreme.accumulators.iter().flatten().cloned();
        let best = copies.try_fold(extreme.current.clone(), |best, copy| operator.apply(best, copy))?;
        let is_best = |worker: usize| extreme.accumulators.get(worker).is_some_and(|copy| copy.as_ref() == Some(&best));
        let tied = self.noted.iter().filter(|&(&worker, _)| is_best(worker)).map(|(_, noted)| noted);
        let iteration_of = |&&(iteration, _): &&(usize, Value)| iteration;
        let winner = if keeps_last { tied.max_by_key(iteration_of) } else { tied.min_by_key(iteration_of) };
        Some(winner.map_or(&self.current, |(_, position)| position).clone())
    }

    /// Puts the total into the last lane, which ran with a copy, for the code after the loop.
    pub fn hand_over(&self, runner: &Runner<'_, '_>, last: &mut Lane, total: Value) {
        let body = runner.body;
        match self.role {
            Some(Role::Reduction(_)) => {
                // How an earlier step is made whole is up to the client, so only the runs with a tail judge those.
                let is_last_value =
                    |id| body.plan.variables.iter().any(|variable| variable.value == id && variable.role == Role::Last);
                let steps = dependents(body.function, body.flow, body.id, [self.phi]);
                let next = body.incoming(self.phi, runner.exiting);
                for instance in &body.recording.instances[runner.entry.iteration(last.iteration)] {
                    if steps.contains(&instance.id) && !is_last_value(instance.id) {
                        last.values.extend(instance.value.clone().map(|value| (instance.id, value)));
                    }
                }
                last.values.extend(next.map(|next| (next, total)));
            }
            Some(Role::Position { .. }) => {
                last.values.extend(body.incoming(self.phi, runner.exiting).map(|next| (next, total)));
            }
            Some(Role::LastAssigned) => {
                for value in last.values.values_mut().filter(|value| **value == self.unassigned()) {
                    *value = total.clone();
                }
            }
            _ => {}
        }
    }
}
