//! The values that the code after the loop gets.

use depan_ir::{Type, ValueId};
use rustc_hash::FxHashSet;

use super::Role;
use super::body::Body;
use super::counting::{is_polynomial, varying_reads};
use super::lanes::{Lane, Runner};
use crate::replay::recording::{Entry, Instance};
use crate::{Value, floats};

/// The values that are used after the loop, and that a client cannot work out from the variables that it was told to keep.
pub(super) fn unlisted_results(body: &Body<'_>, entry: &Entry) -> impl Iterator<Item = ValueId> {
    let function = body.function;
    let mut kept = FxHashSet::default();
    for &(phi, _) in
        body.phis.iter().filter(|(_, variable)| variable.is_some_and(|variable| variable.role != Role::Private))
    {
        kept.extend(body.latches().iter().filter_map(|&latch| body.incoming(phi, latch)).chain([phi]));
    }
    for variable in body.plan.variables.iter().filter(|variable| variable.role != Role::Private) {
        kept.extend(variable.accesses.iter().copied().chain([variable.value]));
    }
    let reads = varying_reads(body, entry);
    let mut results = FxHashSet::default();
    for user in function.instructions().filter(|&user| body.block_of(user).is_none() && !function[user].promoted) {
        results.extend(function[user].op.operands().into_iter().filter(|&used| body.block_of(used).is_some()));
    }
    results.into_iter().filter(move |&result| {
        let slice = body.slice(result, |value| kept.contains(&value));
        !body.partials.contains(&result)
            && !is_polynomial(body, entry, result)
            && slice.iter().any(|value| reads.contains(value) && !kept.contains(value))
    })
}

/// Gives the code after the loop the values of its last iteration.
pub(super) fn publish(runner: &mut Runner<'_, '_>, last: &Lane) {
    let recording = runner.replay.recording;
    let is_nan = |instance: &Instance| {
        let is_double = runner.body.function[instance.id].ty == Type::Float(64);
        is_double && instance.value.as_ref().and_then(floats::number).is_some_and(f64::is_nan)
    };
    // A comparison that a NaN wins is not associative at all, so regrouping may change more than the rounding.
    let has_nan = runner.body.plan.reassociates && recording.instances[runner.entry.span()].iter().any(is_nan);
    for at in runner.entry.iteration(last.iteration) {
        let instance = &recording.instances[at];
        let computed = last.values.get(&instance.id).cloned().unwrap_or(Value::Poison);
        let is_float = matches!(runner.body.function[instance.id].ty, Type::Float(_));
        // Where any value or rounding would do, the recorded one keeps the rest of the run comparable.
        let is_as_good = |recorded: &&Value| {
            **recorded == Value::Poison
                || runner.body.plan.reassociates && is_float && (has_nan || is_close(recorded, &computed))
        };
        runner.replay.values[at] = Some(instance.value.as_ref().filter(is_as_good).cloned().unwrap_or(computed));
    }
}

fn is_close(a: &Value, b: &Value) -> bool {
    let numbers = floats::number(a).zip(floats::number(b));
    numbers.is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs().max(1.0))
}
