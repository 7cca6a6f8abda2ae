//! Judges a claim that memory allows some number of lanes, from the recorded effects alone.
//!
//! Lockstep runs each instruction for all lanes, in order, before the next. So among the iterations of one group, an
//! instance overtakes exactly those that come later in the loop's text. The claim is false if it conflicts with one of
//! them. Nothing has to be evaluated for that, so a wrong claim is found even where the values happen to be equal.

use std::ops::Range;

use depan_ir::BlockId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::control::rank_blocks;
use super::recording::{Entry, Recording};
use super::{Exits, Failure};
use crate::effects::Resource;

/// Where an instance is in the text of its iteration, with the loops inside unrolled: the rank of the header and the
/// iteration number of each such loop around it, then the rank of its block and its position there.
type Place = SmallVec<[u32; 6]>;

/// The latest places at which a group has touched something so far.
#[derive(Clone, Copy, Default)]
struct Latest<'p> {
    write: Option<&'p Place>,
    access: Option<&'p Place>,
}

/// Tells whether lockstep would move any instance of this entry.
pub(super) fn check(
    recording: &Recording<'_>,
    entry: &Entry,
    width: u64,
    exits: Exits,
    seed: u64,
) -> Result<bool, Failure> {
    let ranks = rank_blocks(recording.interpreter.flow, entry.id, seed);
    let mut places: Vec<_> = (0..entry.count()).map(|number| places_in(recording, entry, number, &ranks)).collect();
    if !places.iter().all(|iteration| iteration.is_sorted_by(|a, b| a < b)) {
        // An irreducible cycle has no place for its instances, so the lanes simply take turns.
        for iteration in &mut places {
            *iteration = (0..iteration.len() as u32).map(|turn| Place::from_slice(&[turn])).collect();
        }
    }
    let width = width.clamp(1, entry.count() as u64) as usize;
    let mut has_moved = false;
    for (number, lanes) in places.chunks(width).enumerate() {
        let first = number * width;
        check_group(recording, entry.bounds[first]..entry.bounds[first + lanes.len()], lanes, exits)?;
        has_moved |= !lanes.iter().flatten().is_sorted();
    }
    Ok(has_moved)
}

/// `lanes` has the places of `instances`, by iteration.
fn check_group(
    recording: &Recording<'_>,
    instances: Range<usize>,
    lanes: &[Vec<Place>],
    exits: Exits,
) -> Result<(), Failure> {
    let mut touched = FxHashMap::<Resource, Latest<'_>>::default();
    for (at, place) in instances.zip(lanes.iter().flatten()) {
        for effect in recording.effects_of(at).iter().filter(|effect| exits.keeps_order_of(effect)) {
            for part in parts_of(effect.resource) {
                let latest = touched.entry(part).or_default();
                let conflicting = if effect.writes { latest.access } else { latest.write };
                if conflicting > Some(place) {
                    return Err(Failure::OutOfOrder(recording.instances[at].id));
                }
                latest.access = latest.access.max(Some(place));
                if effect.writes {
                    latest.write = Some(place);
                }
            }
        }
    }
    Ok(())
}

/// A resource in parts that are either equal or apart.
fn parts_of(resource: Resource) -> SmallVec<[Resource; 8]> {
    match resource {
        Resource::Bytes { object, address, size } => {
            (address..address + size).map(|address| Resource::Bytes { object, address, size: 1 }).collect()
        }
        other => SmallVec::from_slice(&[other]),
    }
}

/// The place of each instance of an iteration. Inner loops advance one iteration at a time in all lanes.
fn places_in(
    recording: &Recording<'_>,
    entry: &Entry,
    iteration: usize,
    ranks: &FxHashMap<BlockId, u32>,
) -> Vec<Place> {
    let function = recording.interpreter.function;
    let flow = recording.interpreter.flow;
    let span = entry.iteration(iteration);
    let mut places = vec![Place::new(); span.len()];
    let inside = recording.entries.iter().filter(|inner| inner.id != entry.id && flow.encloses(entry.id, inner.id));
    for inner in inside.filter(|inner| span.contains(&inner.span().start)) {
        for number in 0..inner.count() {
            let prefix = [ranks[&flow[inner.id].header], number as u32];
            for at in inner.iteration(number) {
                places[at - span.start].extend(prefix);
            }
        }
    }
    for (place, instance) in places.iter_mut().zip(&recording.instances[span]) {
        place.extend([ranks[&instance.block], function[instance.id].position]);
    }
    places
}
