//! Gives each lane or thread an accumulator of its own, and combines them after the loop.

use depan_ir::{BlockId, Op, ValueId};
use rustc_hash::FxHashSet;

use super::operators::{Operator, dependents, instructions_of, narrowed};
use super::recording::{Entry, Recording};
use super::run::{Replay, Rewired};
use super::{Failure, Reduction};
use crate::Value;

/// One reduction in one entry to its loop.
pub(super) struct Accumulators<'r> {
    recording: &'r Recording<'r>,
    entry: &'r Entry,
    claim: &'r Reduction,
    /// The phi, and all in the loop that depends on it.
    partials: FxHashSet<ValueId>,
    operator: Operator<'r>,
    /// The instance that ends each accumulator.
    ends: Vec<usize>,
}

impl<'r> Accumulators<'r> {
    /// Rewires the phi so that each of `workers`, a list of iterations, passes its own partial value along.
    pub fn new(
        replay: &mut Replay<'r>,
        entry: &'r Entry,
        claim: &'r Reduction,
        workers: &[Vec<usize>],
    ) -> Result<Self, Failure> {
        let recording = replay.recording;
        let start = recording.phi_value(entry, 0, claim.phi);
        let function = recording.interpreter.function;
        let flow = recording.interpreter.flow;
        let partials = dependents(function, flow, entry.id, [claim.phi]);
        let operator = Operator::new(function, claim.operator, function[claim.phi].ty, start.clone(), &partials);
        let mut this = Self { recording, entry, claim, partials, operator, ends: Vec::new() };
        replay.partials.extend(this.partials.iter().map(|&partial| (partial, claim.drops_flags)));
        for (number, iterations) in workers.iter().filter(|iterations| !iterations.is_empty()).enumerate() {
            let mut source = Rewired::Value(if number == 0 { start.clone() } else { this.operator.identity()? });
            for &iteration in iterations {
                let end = Rewired::To(this.end_of(iteration)?);
                replay
                    .rewired
                    .insert(recording.phi_in(entry, iteration, claim.phi), std::mem::replace(&mut source, end));
            }
            this.ends.extend(if let Rewired::To(end) = source { Some(end) } else { None });
        }
        Ok(this)
    }

    /// The instance with all the terms up to the end of an iteration.
    fn end_of(&self, iteration: usize) -> Result<usize, Failure> {
        let end = if iteration + 1 < self.entry.count() {
            self.recording.instances[self.recording.phi_in(self.entry, iteration + 1, self.claim.phi)].operands[0].1
        } else {
            self.latest(self.entry)
        };
        end.ok_or(Failure::ValueDiffers(self.claim.phi))
    }

    /// The last partial value that the loop of `entry` computed, of those that it would have gone on with.
    fn latest(&self, entry: &Entry) -> Option<usize> {
        let function = self.recording.interpreter.function;
        let flow = self.recording.interpreter.flow;
        let exiting = self.recording.instances[entry.span().end - 1].block;
        let mut ahead = FxHashSet::<BlockId>::default();
        let mut pending = vec![exiting];
        while let Some(block) = pending.pop() {
            let onward = flow.successors(block).iter().filter(|&&next| flow.contains(entry.id, next));
            pending.extend(onward.filter(|&&next| next != flow[entry.id].header && ahead.insert(next)));
        }
        let mut needed = FxHashSet::default();
        for user in instructions_of(function, flow, entry.id) {
            match &function[user].op {
                Op::Phi(incoming) => {
                    needed.extend(
                        incoming
                            .iter()
                            .filter(|(from, _)| *from == exiting || ahead.contains(from))
                            .map(|&(_, value)| value),
                    );
                }
                op if function[user].block.is_some_and(|block| ahead.contains(&block)) => needed.extend(op.operands()),
                _ => {}
            }
        }
        entry.iteration(entry.count() - 1).rfind(|&at| {
            let id = self.recording.instances[at].id;
            let block = self.recording.instances[at].block;
            self.partials.contains(&id) && needed.contains(&id) && flow.dominates(block, exiting)
        })
    }

    /// Makes all that follows `entry` see `total` in place of any partial value from it.
    fn replace_partials(&self, replay: &mut Replay<'_>, entry: &Entry, total: usize) {
        for at in
            entry.iteration(entry.count() - 1).filter(|&at| self.partials.contains(&self.recording.instances[at].id))
        {
            replay.replaced.entry(at).or_default().push((entry.span().end, total));
        }
    }

    /// Makes an inner loop accumulate into the same variable, which then holds all its terms.
    pub fn share_with(&self, replay: &mut Replay<'_>, inner: &Entry) {
        let is_threaded = inner.iteration(0).any(|at| {
            let instance = &self.recording.instances[at];
            instance.block == self.recording.interpreter.flow[inner.id].header
                && matches!(self.recording.interpreter.function[instance.id].op, Op::Phi(_))
                && self.partials.contains(&instance.id)
        });
        if is_threaded && let Some(total) = self.latest(inner) {
            self.replace_partials(replay, inner, total);
        }
    }

    /// Combines the accumulators, once the loop has run.
    pub fn combine(&self, replay: &mut Replay<'_>) -> Result<(), Failure> {
        let latest = self.end_of(self.entry.count() - 1)?;
        let differs = Failure::ValueDiffers(self.claim.phi);
        // An accumulator that ends in a shared inner loop has all the terms of that loop.
        let seen = |end: usize| {
            replay.replaced.get(&end).and_then(|replacements| replacements.last()).map_or(end, |last| last.1)
        };
        let mut ends = self.ends.iter().filter_map(|&end| replay.values[seen(end)].clone());
        let first = ends.next().ok_or(differs)?;
        let mut total = ends.try_fold(first, |total, end| self.operator.apply(total, end)).ok_or(differs)?;
        if self.recording.instances[latest].value == Some(Value::Poison) {
            // Any value would do, and this one keeps the rest of the run comparable.
            total = Value::Poison;
        } else if self.ends.len() > 1 {
            let last = match self.recording.instances[latest].id {
                phi if phi == self.claim.phi => {
                    self.recording.instances[self.recording.phi_in(self.entry, 1, phi)].operands[0].0
                }
                step => step,
            };
            total = narrowed(&mut replay.machine, last, total).ok_or(differs)?;
        }
        replay.values.push(Some(total));
        self.replace_partials(replay, self.entry, replay.values.len() - 1);
        Ok(())
    }
}
