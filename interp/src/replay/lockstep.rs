//! Runs sets of iterations as vector code does: one instruction at a time, for all lanes.

use std::collections::BTreeMap;

use depan_ir::{BlockId, ControlFlow, LoopId};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Failure;
use super::recording::{Entry, Recording};
use super::run::Replay;
use crate::effects::Effect;

/// Orders the instances of an iteration, in the same way for all iterations.
type Place = SmallVec<[u32; 6]>;

pub(super) fn run(replay: &mut Replay<'_>, entry: &Entry, width: usize, seed: u64) -> Result<(), Failure> {
    let recording = replay.recording;
    let ranks = rank_blocks(recording.interpreter.flow, entry.id, seed);
    let mut places: Vec<_> =
        (0..entry.count()).map(|iteration| places_in(recording, entry, iteration, &ranks)).collect();
    if !places.iter().all(|own| own.is_sorted_by(|a, b| a < b)) {
        // An irreducible cycle has no place for its instances, so the lanes simply take turns.
        places.iter_mut().for_each(|own| *own = (0..own.len() as u32).map(|turn| Place::from_slice(&[turn])).collect());
    }
    for (chunk, lanes) in places.chunks(width).enumerate() {
        let mut steps = BTreeMap::<&Place, Vec<usize>>::new();
        for (at, place) in (entry.bounds[chunk * width]..).zip(lanes.iter().flatten()) {
            steps.entry(place).or_default().push(at);
        }
        run_steps(replay, steps.into_values().collect())?;
    }
    Ok(())
}

/// A random topological order of a loop's blocks, or reverse post-order if its body has cycles.
pub(super) fn rank_blocks(flow: &ControlFlow, id: LoopId, seed: u64) -> FxHashMap<BlockId, u32> {
    let (mut rng, mut ranks) = (Rng::with_seed(seed), FxHashMap::from_iter([(flow[id].header, 0)]));
    while ranks.len() < flow.blocks_of(id).len() {
        let is_ready = |block: &BlockId| {
            !ranks.contains_key(block) && flow.predecessors(*block).iter().all(|from| ranks.contains_key(from))
        };
        let ready: Vec<_> = flow.blocks_of(id).iter().copied().filter(is_ready).collect();
        if ready.is_empty() {
            return flow.blocks_of(id).iter().copied().zip(0..).collect();
        }
        ranks.insert(ready[rng.u32(..ready.len() as u32) as usize], ranks.len() as u32);
    }
    ranks
}

/// Inner loops advance one iteration at a time in all lanes.
fn places_in(
    recording: &Recording<'_>,
    entry: &Entry,
    iteration: usize,
    ranks: &FxHashMap<BlockId, u32>,
) -> Vec<Place> {
    let (function, flow, span) =
        (recording.interpreter.function, recording.interpreter.flow, entry.iteration(iteration));
    let mut places = vec![Place::new(); span.len()];
    let inside = recording.entries.iter().filter(|inner| inner.id != entry.id && flow.encloses(entry.id, inner.id));
    for inner in inside.filter(|inner| span.contains(&inner.span().start)) {
        for number in 0..inner.count() {
            let prefix = [ranks[&flow[inner.id].header], number as u32];
            inner.iteration(number).for_each(|at| places[at - span.start].extend(prefix));
        }
    }
    for (place, instance) in places.iter_mut().zip(&recording.instances[span]) {
        place.extend([ranks[&instance.block], function[instance.id].position]);
    }
    places
}

/// Runs each step once all its lanes have what they need and it conflicts with no earlier step that is still waiting.
fn run_steps(replay: &mut Replay<'_>, mut steps: Vec<Vec<usize>>) -> Result<(), Failure> {
    let recording = replay.recording;
    while let Some(first) = steps.first().map(|lanes| lanes[0]) {
        let (count, mut held_back) = (steps.len(), Vec::<&Effect>::new());
        for lanes in std::mem::take(&mut steps) {
            let effects =
                || lanes.iter().flat_map(|&at| recording.effects_of(at)).filter(|effect| replay.counts(effect));
            if lanes.iter().any(|&at| !replay.has_run(at) && replay.awaited(at).is_some())
                || effects().any(|effect| held_back.iter().any(|earlier| earlier.conflicts_with(effect)))
            {
                held_back.extend(effects());
                steps.push(lanes);
            } else {
                lanes.into_iter().try_for_each(|at| replay.run(at))?;
            }
        }
        if steps.len() == count {
            return Err(Failure::TooEarly(recording.instances[first].id));
        }
    }
    Ok(())
}
