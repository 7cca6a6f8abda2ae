//! Where the variables of a rearranged tree live. This is scalar expansion, in strips that keep the arrays small.
//!
//! # Why no two copies of a variable share a slot
//!
//! A variable has a copy for each iteration of its home loops. If one loop over such an index holds all statements that touch the
//! variable, one copy is finished before the next begins. Otherwise a loop over tiles of that index has to hold them all, and the
//! variable gets a slot for each index of a tile.

use depan_ir::LoopId;
use itertools::Itertools;
use typed_index_collections::{TiSlice, TiVec};

use super::program::Program;
use super::refusal::Unsupported;
use super::tiling::in_tiles;
use super::tree::{Axis, Node, Role, Tile, TileKind, places};
use super::variables::{Homes, Touch, Touches, shared_depth};
use crate::report::{TileId, VariableId};

/// A strip is this long, unless the slots would then take more than `USUAL_BYTES`. It is never shorter than the least.
const LONGEST_STRIP: u64 = 512;
const SHORTEST_STRIP: u64 = 8;

/// Half of a first-level cache.
const USUAL_BYTES: u64 = 16 << 10;

/// The most stack that the slots of a nest may take.
const MAX_BYTES: u64 = 64 << 10;

/// Where a variable lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Nothing touches it.
    Unused,
    /// One statement assigns it, and that dominates all reads.
    Register,
    /// An array with one dimension for each of these tiles, or a single slot. The subscripts are the indices less the origins.
    Slots(Vec<TileId>),
}

/// How a tree keeps the copies of a variable for one home loop apart.
enum Separation {
    ByIterations,
    BySlots(TileId),
    NotYet,
}

fn separation(touches: &[Touch<'_>], home: LoopId) -> Separation {
    let mut around_all = touches[0].place.loops_within(shared_depth(touches));
    match around_all.rfind(|axis| axis.of == home).map(|axis| axis.role) {
        Some(Role::Tiles(tile)) => Separation::BySlots(tile),
        Some(_) => Separation::ByIterations,
        None => Separation::NotYet,
    }
}

/// Puts loops over strips around the statements of each variable whose copies nothing keeps apart.
pub(super) fn add_strips(
    program: &mut Program,
    homes: &Homes,
    tiles: &mut TiVec<TileId, Tile>,
) -> Result<(), Unsupported> {
    while let Some(Shortage { path, of, first, last }) = outermost_shortage(program, homes) {
        let mut siblings = &mut program.tree;
        for position in path {
            siblings = siblings[position].children_mut().expect("a path leads through loops and branches");
        }
        // All neighbours over the same index go into the strip, since they are likely to share other variables.
        let is_over_index = |position: &usize| {
            let inside = places(&siblings[*position..=*position]);
            inside.iter().all(|(_, place)| place.loops.iter().any(|&(_, axis)| axis == Axis::points(of)))
        };
        let start = (0..=first).rev().take_while(is_over_index).last().unwrap_or(first);
        let end = start + (start..siblings.len()).take_while(is_over_index).count();
        if end <= last {
            return Err(Unsupported::Loop(of, "would need a copy of a variable for each of its iterations"));
        }
        let tile = tiles.push_and_get_key(Tile { of, size: LONGEST_STRIP, kind: TileKind::Strip });
        let strips = in_tiles(siblings.drain(start..end).collect(), of, tile);
        siblings.insert(start, Node::Loop(strips));
    }
    Ok(())
}

/// A home loop whose copies of a variable are not kept apart, and the siblings that touch the variable.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shortage {
    /// The way to the parent of the siblings.
    path: Vec<usize>,
    of: LoopId,
    first: usize,
    last: usize,
}

fn outermost_shortage(program: &Program, homes: &Homes) -> Option<Shortage> {
    let mut shortages = Vec::new();
    for (touches, home) in Touches::of(&program.tree).by_variable(program).iter().zip(homes) {
        for &of in home.iter().filter(|&&of| matches!(separation(touches, of), Separation::NotYet)) {
            let depth = shared_depth(touches);
            let [first, last] = [touches[0], touches[touches.len() - 1]].map(|touch| &touch.place.path);
            shortages.push(Shortage { path: first[..depth].to_vec(), of, first: first[depth], last: last[depth] });
        }
    }
    shortages.into_iter().min()
}

/// The storage of each variable in a finished tree. Also shortens the strips until the slots are few enough.
pub(super) fn assign(
    program: &Program,
    homes: &Homes,
    tiles: &mut TiSlice<TileId, Tile>,
) -> Result<TiVec<VariableId, Storage>, Unsupported> {
    let touches = Touches::of(&program.tree);
    let mut storage = TiVec::<VariableId, _>::new();
    for (variable, touches) in touches.by_variable(program).iter_enumerated() {
        storage.push(storage_of(touches, &homes[variable], program.is_live_out(variable), tiles)?);
    }
    let total_bytes = |tiles: &TiSlice<TileId, Tile>| {
        let bytes = storage.iter().zip(&program.variables).map(|(storage, variable)| match storage {
            Storage::Slots(dimensions) => {
                dimensions.iter().fold(variable.bytes(), |bytes, &tile| bytes.saturating_mul(tiles[tile].size))
            }
            _ => 0,
        });
        bytes.fold(0, u64::saturating_add)
    };
    while total_bytes(tiles) > USUAL_BYTES {
        // The first of the longest is the outermost, whose length matters least.
        let strips = tiles.iter_mut().filter(|tile| tile.kind == TileKind::Strip && tile.size > SHORTEST_STRIP);
        let Some(longest) = strips.min_by_key(|tile| std::cmp::Reverse(tile.size)) else { break };
        longest.size /= 2;
    }
    if total_bytes(tiles) > MAX_BYTES {
        return Err(Unsupported::Nest("would need more than 64 KiB of stack for its variables; choose smaller tiles"));
    }
    Ok(storage)
}

fn storage_of(
    touches: &[Touch<'_>],
    home: &[LoopId],
    is_live_out: bool,
    tiles: &TiSlice<TileId, Tile>,
) -> Result<Storage, Unsupported> {
    let Some((first, others)) = touches.split_first() else { return Ok(Storage::Unused) };
    let mut dimensions = Vec::new();
    for &of in home {
        match separation(touches, of) {
            Separation::ByIterations => {}
            Separation::BySlots(tile) => dimensions.push(tile),
            Separation::NotYet => {
                return Err(Unsupported::Loop(of, "would need a copy of a variable for each of its iterations"));
            }
        }
    }
    let dominates_others = first.writes && shared_depth(touches) + 1 == first.place.path.len();
    if dominates_others && !is_live_out && dimensions.is_empty() && others.iter().all(|touch| !touch.writes) {
        return Ok(Storage::Register);
    }
    // The last dimension is that of the innermost loop which may run in vectors.
    let deepest = touches
        .iter()
        .map(|touch| &touch.place.loops)
        .max_by_key(|loops| loops.len())
        .into_iter()
        .flatten()
        .collect_vec();
    dimensions.sort_by_key(|&tile| deepest.iter().position(|(_, axis)| *axis == Axis::points(tiles[tile].of)));
    Ok(Storage::Slots(dimensions))
}
