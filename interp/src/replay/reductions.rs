//! Gives each lane or thread an accumulator of its own, and combines them after the loop.

use depan_ir::{BinaryOp, BlockId, Flags, FloatOp, Op, Type, ValueId};
use rustc_hash::FxHashSet;

use super::recording::{Entry, Recording};
use super::run::{Replay, Rewired};
use super::{Failure, Reduction};
use crate::evaluate::binary;
use crate::intrinsics::on_integers;
use crate::{Int, Value, floats};

/// One reduction in one entry to its loop.
pub(super) struct Accumulators<'r> {
    recording: &'r Recording<'r>,
    entry: &'r Entry,
    claim: &'r Reduction,
    /// The phi, and all in the loop that depends on it.
    partials: FxHashSet<ValueId>,
    start: Value,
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
        let start = recording.instances[recording.phi_in(entry, 0, claim.phi)].value.clone().unwrap_or(Value::Poison);
        let mut this =
            Self { recording, entry, claim, partials: FxHashSet::from_iter([claim.phi]), start, ends: Vec::new() };
        this.gather_partials();
        replay.partials.extend(this.partials.iter().map(|&partial| (partial, claim.drops_flags)));
        for (number, iterations) in workers.iter().filter(|iterations| !iterations.is_empty()).enumerate() {
            let mut source = Rewired::Value(if number == 0 { this.start.clone() } else { this.identity()? });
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

    fn instructions(&self, entry: &Entry) -> impl Iterator<Item = ValueId> + use<'r> {
        let (function, flow) = (self.recording.interpreter.function, self.recording.interpreter.flow);
        flow.blocks_of(entry.id).iter().flat_map(|&block| function[block].instructions.iter().copied())
    }

    fn gather_partials(&mut self) {
        let (function, known) = (self.recording.interpreter.function, self.partials.len());
        for value in self.instructions(self.entry) {
            if function[value].op.operands().iter().any(|operand| self.partials.contains(operand)) {
                self.partials.insert(value);
            }
        }
        if self.partials.len() > known {
            self.gather_partials();
        }
    }

    /// The instance with all the terms up to the end of an iteration.
    fn end_of(&self, iteration: usize) -> Result<usize, Failure> {
        let end = match iteration + 1 < self.entry.count() {
            true => {
                self.recording.instances[self.recording.phi_in(self.entry, iteration + 1, self.claim.phi)].operands[0].1
            }
            false => self.latest(self.entry),
        };
        end.ok_or(Failure::ValueDiffers(self.claim.phi))
    }

    /// The last partial value that the loop of `entry` computed, of those that it would have gone on with.
    fn latest(&self, entry: &Entry) -> Option<usize> {
        let (function, flow) = (self.recording.interpreter.function, self.recording.interpreter.flow);
        let exiting = self.recording.instances[entry.span().end - 1].block;
        let (mut ahead, mut pending) = (FxHashSet::<BlockId>::default(), vec![exiting]);
        while let Some(block) = pending.pop() {
            let onward = flow.successors(block).iter().filter(|&&next| flow.contains(entry.id, next));
            pending.extend(onward.filter(|&&next| next != flow[entry.id].header && ahead.insert(next)));
        }
        let mut needed = FxHashSet::default();
        for user in self.instructions(entry) {
            match &function[user].op {
                Op::Phi(incoming) => {
                    needed.extend(
                        incoming.iter().filter(|way| way.0 == exiting || ahead.contains(&way.0)).map(|way| way.1),
                    );
                }
                op if function[user].block.is_some_and(|block| ahead.contains(&block)) => needed.extend(op.operands()),
                _ => {}
            }
        }
        entry.iteration(entry.count() - 1).rfind(|&at| {
            let (id, block) = (self.recording.instances[at].id, self.recording.instances[at].block);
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
        self.latest(inner)
            .filter(|_| is_threaded)
            .into_iter()
            .for_each(|total| self.replace_partials(replay, inner, total));
    }

    /// Combines the accumulators, once the loop has run.
    pub fn combine(&self, replay: &mut Replay<'_>) -> Result<(), Failure> {
        let (latest, differs) = (self.end_of(self.entry.count() - 1)?, Failure::ValueDiffers(self.claim.phi));
        let mut ends = self.ends.iter().filter_map(|&end| replay.values[end].clone());
        let first = ends.next().ok_or(differs)?;
        let mut total = ends.try_fold(first, |total, end| self.apply(total, end)).ok_or(differs)?;
        if self.recording.instances[latest].value == Some(Value::Poison) {
            // Any value would do, and this one keeps the rest of the run comparable.
            total = Value::Poison;
        } else if self.ends.len() > 1 {
            total = self.narrowed(replay, self.recording.instances[latest].id, total).ok_or(differs)?;
        }
        replay.values.push(Some(total));
        self.replace_partials(replay, self.entry, replay.values.len() - 1);
        Ok(())
    }

    /// Applies to the total the casts and masks that lead up to `last`.
    fn narrowed(&self, replay: &mut Replay<'_>, last: ValueId, total: Value) -> Option<Value> {
        let function = self.recording.interpreter.function;
        let next = || self.recording.instances[self.recording.phi_in(self.entry, 1, self.claim.phi)].operands[0].0;
        let steps = std::iter::successors(Some(if last == self.claim.phi { next() } else { last }), |&step| {
            match function[step].op {
                Op::Cast { value, .. } => Some(value),
                Op::Binary { op: BinaryOp::And, lhs, rhs, .. } if function[rhs].op.as_int().is_some() => Some(lhs),
                _ => None,
            }
        });
        let steps: Vec<_> = steps.collect();
        let (Value::Int(int), Type::Int(width)) = (&total, function[*steps.last()?].ty) else { return Some(total) };
        let machine = &mut replay.machine;
        machine.drops_flags = true;
        steps.windows(2).rev().try_fold(Value::Int(int.resize(width, false)), |value, pair| {
            machine.state.values[pair[1].index()] = Some(value);
            machine.evaluate(pair[0]).ok()
        })
    }

    fn identity(&self) -> Result<Value, Failure> {
        Ok(match (self.claim.operator, self.recording.interpreter.function[self.claim.phi].ty) {
            ("add" | "or" | "xor", Type::Int(width)) => Value::Int(Int::new(width, 0)),
            ("mul", Type::Int(width)) => Value::Int(Int::new(width, 1)),
            ("and", Type::Int(width)) => Value::Int(Int::new(width, -1)),
            ("fadd", Type::Float(64)) => floats::double(-0.0),
            ("fmul", Type::Float(64)) => floats::double(1.0),
            ("smin" | "smax" | "umin" | "umax", Type::Int(_)) | ("fmin" | "fmax", Type::Float(64)) | ("any-of", _) => {
                self.start.clone()
            }
            _ => return Err(Failure::Skipped("a reduction has a type that is not computed")),
        })
    }

    fn apply(&self, a: Value, b: Value) -> Option<Value> {
        let on_bits = |op| binary(op, Flags::empty(), &a, &b).ok();
        let on_floats = |op| floats::binary(op, Flags::empty(), "", &a, &b);
        match self.claim.operator {
            "any-of" => Some(if b == self.start { a } else { b }),
            _ if a == Value::Poison || b == Value::Poison => Some(Value::Poison),
            "add" => on_bits(BinaryOp::Add),
            "mul" => on_bits(BinaryOp::Mul),
            "and" => on_bits(BinaryOp::And),
            "or" => on_bits(BinaryOp::Or),
            "xor" => on_bits(BinaryOp::Xor),
            "fadd" => on_floats(FloatOp::Add),
            "fmul" => on_floats(FloatOp::Mul),
            "fmin" => floats::intrinsic(self.own_intrinsic().unwrap_or("minnum"), Flags::empty(), &[a, b]),
            "fmax" => floats::intrinsic(self.own_intrinsic().unwrap_or("maxnum"), Flags::empty(), &[a, b]),
            extremum => on_integers(extremum, &[&a, &b]),
        }
    }

    /// The first intrinsic among the steps, which says what becomes of a NaN.
    fn own_intrinsic(&self) -> Option<&'r str> {
        let function = self.recording.interpreter.function;
        self.instructions(self.entry)
            .filter(|value| self.partials.contains(value))
            .find_map(|value| if let Op::Call(call) = &function[value].op { call.intrinsic_family() } else { None })
    }
}
