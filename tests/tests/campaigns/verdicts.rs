//! Holds each verdict to a run of its loop in the way that it allows.

use depan::{Analysis, Loop, RecurrenceKind};
use depan_interp::replay::{Claims, Exits, Failure, Order, Part, Recording, Reduction};
use depan_ir::LoopId;

use crate::{ALL_LANES, Tally};

/// What the verdict says of the loop's phis and exits. Floating-point order is kept unless its flags say otherwise.
fn claims_of(verdict: &Loop) -> Claims {
    let exits = if verdict.backedge_taken_count.is_some() { Exits::Counted } else { Exits::Unknown };
    let mut claims = Claims::new(Vec::new(), exits);
    for found in &verdict.recurrences {
        match found.kind {
            RecurrenceKind::Induction | RecurrenceKind::FloatInduction { needs_reassociation: false, .. } => {
                claims.inductions.push(found.phi);
            }
            RecurrenceKind::Reduction { operator, needs_reassociation: false, needs_flags_dropped, .. } => {
                claims.reductions.push(Reduction::new(found.phi, operator.name(), needs_flags_dropped));
            }
            _ => {}
        }
    }
    claims
}

/// Each transformation that the verdict of a loop allows: its name, the loop that it starts from, and how it runs.
fn allowed(analysis: &Analysis, id: usize, checks_pass: bool, seed: u64) -> Vec<(&'static str, usize, Order, Claims)> {
    let (verdict, mut allowed) = (&analysis.loops[id], Vec::new());
    let (width, vectorizable, parallel) = match checks_pass {
        true => (verdict.width_under_checks, verdict.vectorizable_under_checks, verdict.parallel_under_checks),
        false => (verdict.max_safe_width, verdict.vectorizable, verdict.parallel),
    };
    let (width, claims) = (width.unwrap_or(ALL_LANES), claims_of(verdict));
    if width > 1 {
        // The width speaks of memory alone, so every phi is given.
        let inductions = verdict.recurrences.iter().map(|found| found.phi).collect();
        let given = Claims::new(inductions, Exits::Given);
        allowed.push(("lockstep", id, Order::Lockstep { width, seed }, given));
    }
    for width in [width, width.min(2 + seed % 3)].into_iter().filter(|_| vectorizable) {
        allowed.push(("vector", id, Order::Lockstep { width, seed: seed + 1 }, claims.clone()));
    }
    allowed.extend(parallel.then(|| ("shuffled", id, Order::Shuffled { seed }, claims.clone())));
    if let Some(outer) = verdict.interchange.as_ref().filter(|legality| legality.legal).map(|legality| legality.with) {
        for by in std::iter::once(None).chain(claims.inductions.iter().copied().map(Some)) {
            let order = Order::Interchanged { inner: LoopId::new(id), by };
            allowed.push(("interchanged", outer, order, claims_of(&analysis.loops[outer])));
        }
    }
    if let Some(jam) = &verdict.unroll_and_jam {
        let (inner, largest) = (LoopId::new(jam.with), jam.factor.unwrap_or(ALL_LANES));
        for factor in [largest, largest.min(2 + seed % 3)].into_iter().filter(|&factor| factor > 1) {
            allowed.push(("jammed", id, Order::Jammed { inner, factor }, claims.clone()));
        }
    }
    let in_order = Claims::new(claims.inductions, claims.exits);
    if let Some(fusion) = verdict.fusion.as_ref().filter(|legality| legality.legal) {
        allowed.push(("fused", id, Order::Fused(LoopId::new(fusion.with)), in_order.clone()));
    }
    if verdict.components.len() > 1 || verdict.components.iter().any(|component| !component.cyclic) {
        let parts = verdict.components.iter().map(|component| {
            let accesses = component.accesses.iter().map(|&access| analysis.accesses[access].instruction);
            Part::new(accesses.collect(), !component.cyclic)
        });
        allowed.push(("distributed", id, Order::Distributed(parts.collect()), in_order));
    }
    allowed
}

pub fn judge_verdicts(
    analysis: &Analysis,
    recording: &Recording<'_>,
    passed: &[bool],
    seed: u64,
    tally: &mut Tally,
) -> Result<(), String> {
    for (id, verdict) in analysis.loops.iter().enumerate() {
        let checks_pass = verdict.checks.iter().all(|&check| passed[check]);
        for (name, id, order, claims) in allowed(analysis, id, checks_pass, seed) {
            match recording.replay(LoopId::new(id), &order, &claims) {
                Ok(true) => tally.count("reorderings", name),
                Ok(false) => {}
                Err(Failure::Skipped(why)) => tally.skip(why),
                Err(failure) => return Err(format!("loop {id}, {name}: {failure:?} in {order:?} with {claims:?}")),
            }
        }
    }
    Ok(())
}
