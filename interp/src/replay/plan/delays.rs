//! Finds cycles through fixed-order phis in the recording, where no run in lockstep would meet them.
//!
//! A fixed-order phi needs its previous value for all lanes. The lanes can compute that value first, unless it needs the phi.
//! A group that runs in lockstep finds such a cycle by itself. Two kinds of iterations do not run that way:
//!
//! - The lanes of a loop with loops inside interleave at random, so none can wait for the lane before. They take the phi's
//!   value from the recording instead.
//! - The last iteration may be left to scalar code, although a verdict speaks of that iteration too.

use std::ops::Range;

use depan_ir::ValueId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Role;
use super::body::Body;
use crate::effects::Effect;
use crate::replay::control::{control_dependences, guards};
use crate::replay::recording::Entry;
use crate::replay::{Exits, Failure};

/// For an instruction, those that some instance of it had to wait for.
type Needs = FxHashMap<ValueId, FxHashSet<ValueId>>;

/// Makes each fixed-order phi among `roles` one whose values are given.
pub(super) fn take_from_recording(
    body: &Body<'_>,
    entry: &Entry,
    roles: &mut [(ValueId, Option<Role>)],
) -> Result<(), Failure> {
    let single_iterations: Vec<_> = (0..entry.count()).map(|number| number..number + 1).collect();
    check_no_cycle(body, entry, roles, &single_iterations)?;
    for (_, role) in roles.iter_mut().filter(|(_, role)| *role == Some(Role::FixedOrder)) {
        *role = Some(Role::Linear);
    }
    Ok(())
}

/// Checks that no fixed-order phi needs itself in the group of `width` lanes that ends with the last iteration.
pub(super) fn check_last_group(
    body: &Body<'_>,
    entry: &Entry,
    roles: &[(ValueId, Option<Role>)],
    width: u64,
) -> Result<(), Failure> {
    let lanes = width.clamp(1, entry.count() as u64) as usize;
    let last_group = entry.count() - lanes..entry.count();
    check_no_cycle(body, entry, roles, &[last_group])
}

/// `groups` are one or more consecutive ranges of iterations.
fn check_no_cycle(
    body: &Body<'_>,
    entry: &Entry,
    roles: &[(ValueId, Option<Role>)],
    groups: &[Range<usize>],
) -> Result<(), Failure> {
    if !roles.iter().any(|&(_, role)| role == Some(Role::FixedOrder)) {
        return Ok(());
    }
    let mut needs = needs_in(body, entry, groups);
    // A lane has the other header phis from its start.
    for (phi, _) in roles.iter().filter(|&&(_, role)| role != Some(Role::FixedOrder)) {
        needs.remove(phi);
    }
    match roles.iter().find(|&&(phi, role)| role == Some(Role::FixedOrder) && needs_itself(&needs, phi)) {
        Some(&(phi, _)) => Err(Failure::TooEarly(phi)),
        None => Ok(()),
    }
}

/// An instance waits for its operands, for the branches that lead to it, and for what it conflicts with earlier in its group.
/// It does not wait for anything that ran before the first group.
fn needs_in(body: &Body<'_>, entry: &Entry, groups: &[Range<usize>]) -> Needs {
    let recording = body.recording;
    let guards = guards(recording, entry, &control_dependences(body.flow, body.id), Exits::Counted);
    let first_instance = entry.bounds[groups[0].start];
    let mut needs = Needs::default();
    for group in groups {
        let mut earlier_effects = Vec::<(usize, &Effect)>::new();
        for at in entry.bounds[group.start]..entry.bounds[group.end] {
            let instance = &recording.instances[at];
            let mut awaited = guards[at - entry.span().start].to_vec();
            awaited.extend(instance.operands.iter().filter_map(|&(_, source)| source));
            for effect in recording.effects_of(at) {
                let conflicting = earlier_effects.iter().filter(|(_, earlier)| earlier.conflicts_with(effect));
                awaited.extend(conflicting.map(|&(source, _)| source));
            }
            awaited.retain(|&source| source >= first_instance);
            earlier_effects.extend(recording.effects_of(at).iter().map(|effect| (at, effect)));
            let awaited_instructions = awaited.into_iter().map(|source| recording.instances[source].id);
            needs.entry(instance.id).or_default().extend(awaited_instructions);
        }
    }
    needs
}

fn needs_itself(needs: &Needs, phi: ValueId) -> bool {
    let mut reached = FxHashSet::default();
    let mut pending = vec![phi];
    while let Some(value) = pending.pop() {
        pending.extend(needs.get(&value).into_iter().flatten().filter(|&&needed| reached.insert(needed)));
    }
    reached.contains(&phi)
}
