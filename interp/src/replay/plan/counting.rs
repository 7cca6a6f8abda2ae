//! Makes sure that what the lanes take from the recording could have been computed before the loop.

use depan_ir::{BinaryOp, Op, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Role;
use super::body::Body;
use crate::replay::Failure;
use crate::replay::recording::Entry;
use crate::{Int, Value};

/// The highest degree of a closed form that is recognized by its values alone.
const MAX_DEGREE: usize = 3;

/// The role of each header phi, where the counter is linear and a shared one has none.
pub(super) fn roles_on_entry(body: &Body<'_>, entry: &Entry) -> Result<Vec<(ValueId, Option<Role>)>, Failure> {
    let function = body.function;
    let recording = body.recording;
    let last = &recording.instances[entry.span().end - 1];
    if last.id != function.terminator(last.block)
        || !body.flow[body.id].exits.iter().any(|&(from, _)| from == last.block)
    {
        // A call did not return.
        return Err(Failure::NotCounted(last.id));
    }
    let varying = varying(body, entry);
    let exits: Vec<_> = body.flow[body.id].exits.iter().map(|&(from, _)| function.terminator(from)).collect();
    let mut roles: Vec<_> =
        body.phis.iter().map(|&(phi, variable)| (phi, variable.map(|variable| variable.role))).collect();
    let tested: FxHashSet<_> = exits.iter().flat_map(|&exit| body.slice(exit, |_| false)).collect();
    // Only a phi that moves by one step can be the counter. A loop of two iterations may test a flag instead of it.
    let candidates = roles
        .iter_mut()
        .filter(|(phi, role)| role.is_none() && varying.contains(phi) && has_degree(body, entry, *phi, 1));
    if let Some(counter) = candidates.min_by_key(|(phi, _)| !tested.contains(phi)) {
        counter.1 = Some(Role::Linear);
    }
    let is_shared_but_changes = |(phi, role): &&(ValueId, Option<Role>)| role.is_none() && varying.contains(phi);
    if let Some(&(phi, _)) = roles.iter().filter(is_shared_but_changes).find(|(phi, _)| tested.contains(phi)) {
        return Err(Failure::NotCounted(phi));
    }
    let is_linear = |value| roles.contains(&(value, Some(Role::Linear)));
    let reads = varying_reads(body, entry);
    // A number such as `x - x` may be known whatever was read. A condition that never changed may just have been lucky.
    let is_constant = |value: ValueId| matches!(function[value].ty, Type::Int(2..)) && !varying.contains(&value);
    let is_known = |value| is_linear(value) || is_constant(value);
    let follows_data = |root| !body.slice(root, |value| value != root && is_known(value)).is_disjoint(&reads);
    let mut linear = roles.iter().map(|&(phi, _)| phi).filter(|&phi| is_linear(phi));
    let unknown_phi = linear.find(|&phi| !is_polynomial(body, entry, phi) && follows_data(phi));
    // A scalar tail that is the only iteration runs by itself, whichever exit it takes.
    let needs_count = !(body.plan.speculates || body.plan.scalar_tail && entry.count() == 1);
    let unknown_exit = exits.into_iter().find(|&exit| needs_count && follows_data(exit));
    unknown_phi.or(unknown_exit).map_or(Ok(roles), |value| Err(Failure::NotCounted(value)))
}

/// The instructions that give more than one value in this entry.
fn varying(body: &Body<'_>, entry: &Entry) -> FxHashSet<ValueId> {
    let mut firsts = FxHashMap::<ValueId, &Option<Value>>::default();
    let instances = body.recording.instances[entry.span()].iter();
    let changed = instances.filter(|instance| **firsts.entry(instance.id).or_insert(&instance.value) != instance.value);
    changed.map(|instance| instance.id).collect()
}

/// Those of them that read memory, or are calls that may.
pub(super) fn varying_reads(body: &Body<'_>, entry: &Entry) -> FxHashSet<ValueId> {
    let reads = |&value: &ValueId| match &body.function[value].op {
        Op::Call(call) => call.intrinsic().is_none(),
        op => op.access().is_some(),
    };
    varying(body, entry).into_iter().filter(reads).collect()
}

/// Whether the values of an instruction in this entry have a closed form.
pub(super) fn is_polynomial(body: &Body<'_>, entry: &Entry, id: ValueId) -> bool {
    has_degree(body, entry, id, MAX_DEGREE)
}

/// Whether the values of an instruction in this entry are a polynomial of at most this degree in the iteration number.
fn has_degree(body: &Body<'_>, entry: &Entry, id: ValueId, degree: usize) -> bool {
    let instances = body.recording.instances[entry.span()].iter().filter(|instance| instance.id == id);
    // Poison stands for any value.
    let defined = instances.take_while(|instance| instance.value != Some(Value::Poison));
    let values: Option<Vec<_>> =
        defined.map(|instance| instance.value.as_ref()?.to_bits(body.recording.memory.pointer_width)).collect();
    let differences = |row: Vec<Int>, _| row.array_windows().map(|[a, b]| b.wrapping(BinaryOp::Sub, a)).collect();
    values.is_some_and(|values| (0..=degree).fold(values, differences).iter().all(Int::is_zero))
}
