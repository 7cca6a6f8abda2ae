//! Fixed-order phis in a loop that has loops inside.
//!
//! The lanes of such a loop interleave at random, so none can wait for the value of the lane before. They take it from the
//! recording instead. That is fair only if all lanes could have computed it first, which they can unless it needs the phi.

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
    if !roles.iter().any(|&(_, role)| role == Some(Role::FixedOrder)) {
        return Ok(());
    }
    let mut needs = needs_in(body, entry);
    // A lane has the other header phis from its start.
    for (phi, _) in roles.iter().filter(|&&(_, role)| role != Some(Role::FixedOrder)) {
        needs.remove(phi);
    }
    for (phi, role) in roles.iter_mut().filter(|(_, role)| *role == Some(Role::FixedOrder)) {
        if needs_itself(&needs, *phi) {
            return Err(Failure::TooEarly(*phi));
        }
        *role = Some(Role::Linear);
    }
    Ok(())
}

/// An instance waits for its operands, for the branches that lead to it, and for what it conflicts with in its iteration.
fn needs_in(body: &Body<'_>, entry: &Entry) -> Needs {
    let (recording, span) = (body.recording, entry.span());
    let guards = guards(recording, entry, &control_dependences(body.flow, body.id), Exits::Counted);
    let mut needs = Needs::default();
    for iteration in 0..entry.count() {
        let mut earlier_effects = Vec::<(usize, &Effect)>::new();
        for at in entry.iteration(iteration) {
            let instance = &recording.instances[at];
            let mut awaited = guards[at - span.start].to_vec();
            awaited.extend(instance.operands.iter().filter_map(|&(_, source)| source).filter(|at| span.contains(at)));
            for effect in recording.effects_of(at) {
                let conflicting = earlier_effects.iter().filter(|(_, earlier)| earlier.conflicts_with(effect));
                awaited.extend(conflicting.map(|&(source, _)| source));
            }
            earlier_effects.extend(recording.effects_of(at).iter().map(|effect| (at, effect)));
            needs
                .entry(instance.id)
                .or_default()
                .extend(awaited.into_iter().map(|source| recording.instances[source].id));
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
