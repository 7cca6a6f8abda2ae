//! Loops over tiles, for tiling, for strips and for jams.
//!
//! # Why each instance is in just one tile
//!
//! The tiles of one entry to such a loop follow each other without a gap, and the loop over the points keeps all its bounds. So it
//! is enough that the tiles cover each index that an instance inside them has. They cover the original range of the index, for
//! any values of the indices that are not fixed around them.

use std::collections::BTreeMap;

use depan_ir::LoopId;
use typed_index_collections::TiSlice;

use super::affine::{Affine, Unknown};
use super::dependence::Dependence;
use super::nest::Nest;
use super::sinking::Mover;
use super::tree::{Axis, Loop, Node, Role, Tile, TileKind, for_each_loop};
use crate::report::TileId;

/// The bounds that keep the index of a loop within the current tile.
fn within_tile(of: LoopId, tile: TileId) -> [Affine; 2] {
    let offset = Affine::from(Unknown::Index(of)).minus(&Unknown::Origin(tile).into());
    [Affine::from(Unknown::Reach(tile)).minus(&offset), offset]
}

/// A loop over the tiles of an index, around nodes whose statements are all in loops over that index.
pub(super) fn in_tiles(mut nodes: Vec<Node>, of: LoopId, tile: TileId) -> Loop {
    for_each_loop(&mut nodes, &mut |lp| {
        if lp.axis == Axis::points(of) {
            lp.bounds.extend(within_tile(of, tile));
        }
    });
    Loop::new(Axis { of, role: Role::Tiles(tile) }, Vec::new(), nodes)
}

/// Jams each loop that has a tile in `jams`, outer loops first. The error also names the loop that could not be jammed.
pub(super) fn jam(
    mover: Mover<'_>,
    nodes: &mut [Node],
    around: &mut Vec<Axis>,
    jams: &BTreeMap<LoopId, TileId>,
) -> Result<(), (LoopId, Box<Dependence>)> {
    for node in nodes {
        let depth = around.len();
        if let Node::Loop(lp) = node {
            let of = lp.axis.of;
            match jams.get(&of).filter(|_| lp.axis.role == Role::Points) {
                Some(&tile) => {
                    let bounds = [&lp.bounds[..], &within_tile(of, tile)].concat();
                    let lanes = Loop::new(Axis { of, role: Role::Lanes(tile) }, bounds, std::mem::take(&mut lp.body));
                    // The loop keeps its bounds and its cuts, so that only full tiles run as lanes.
                    lp.axis.role = Role::Tiles(tile);
                    around.push(lp.axis);
                    lp.body = mover.sink(lanes, around, &|_| true).map_err(|dependence| (of, dependence))?;
                }
                None => around.push(lp.axis),
            }
        }
        if let Some(body) = node.children_mut() {
            jam(mover, body, around, jams)?;
        }
        around.truncate(depth);
    }
    Ok(())
}

/// Gives their bounds to the loops over tiles that have none yet.
pub(super) fn cover(nest: &Nest, nodes: &mut [Node], around: &mut Vec<Axis>, tiles: &TiSlice<TileId, Tile>) {
    for node in nodes {
        let depth = around.len();
        if let Node::Loop(lp) = node {
            if matches!(lp.axis.role, Role::Tiles(tile) if tiles[tile].kind != TileKind::Jam) {
                let fixed: Vec<_> = around.iter().filter(|axis| axis.fixes_index()).map(|axis| axis.of).collect();
                let in_outer_tiles = around.iter().filter_map(|axis| match axis.role {
                    Role::Tiles(tile) => Some(within_tile(axis.of, tile)),
                    _ => None,
                });
                lp.bounds = nest.bounds_given(lp.axis.of, &fixed, in_outer_tiles.flatten().collect());
            }
            around.push(lp.axis);
        }
        if let Some(body) = node.children_mut() {
            cover(nest, body, around, tiles);
        }
        around.truncate(depth);
    }
}
