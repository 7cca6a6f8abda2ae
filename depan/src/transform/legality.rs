//! Tests a tree against the dependences.
//!
//! # Why a dependence that passes is kept
//!
//! Two instances run in the order of the outermost loop in which they differ, or else in the order of the text. So the test goes
//! down the loops that hold both statements. A loop in which the sink's index may be the lower reverses the dependence, and one in
//! which it is surely the higher settles it. A loop over tiles is only reached with all loops around it at equal values, so both
//! instances see the same tiles, and a higher index is in the same tile or a later one.

use rustc_hash::FxHashMap;
use typed_index_collections::TiSlice;

use super::dependence::Dependence;
use super::tree::{Axis, Node, Role, Tile};
use crate::report::{Direction, TileId};

/// What one loop does to a dependence whose ends may be in one entry to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Settles,
    /// The ends may be in the same iteration.
    LeavesOpen,
    MayReverse,
}

pub(super) fn effect(dependence: &Dependence, axis: Axis, tiles: &TiSlice<TileId, Tile>) -> Effect {
    let level = dependence.level(axis.of);
    match (level.direction, axis.role) {
        (Direction::Greater | Direction::Any, _) => Effect::MayReverse,
        (Direction::Equal, _) => Effect::LeavesOpen,
        (Direction::Less, Role::Tiles(tile)) if level.least_distance < tiles[tile].size => Effect::LeavesOpen,
        (Direction::Less, _) => Effect::Settles,
    }
}

/// The positions of the dependences that a tree may reverse. Also notes in each loop which are [open](super::Loop::open) there.
pub(super) fn reversed(tree: &mut [Node], dependences: &[Dependence], tiles: &TiSlice<TileId, Tile>) -> Vec<usize> {
    let mut test = TreeTest { dependences, tiles, reversed: Vec::new() };
    test.sequence(tree, (0..dependences.len()).collect());
    test.reversed.sort_unstable();
    test.reversed
}

struct TreeTest<'t> {
    dependences: &'t [Dependence],
    tiles: &'t TiSlice<TileId, Tile>,
    reversed: Vec<usize>,
}

impl TreeTest<'_> {
    /// Both ends of each `open` dependence are among the nodes, and may be in one run of them.
    fn sequence(&mut self, nodes: &mut [Node], open: Vec<usize>) {
        let mut owners = FxHashMap::default();
        for (position, node) in nodes.iter().enumerate() {
            owners.extend(node.statements().map(|statement| (statement, position)));
        }
        let mut within = vec![Vec::new(); nodes.len()];
        for number in open {
            let Dependence { source, sink, .. } = &self.dependences[number];
            match owners[source].cmp(&owners[sink]) {
                std::cmp::Ordering::Less => {}
                std::cmp::Ordering::Equal => within[owners[source]].push(number),
                std::cmp::Ordering::Greater => self.reversed.push(number),
            }
        }
        for (node, mut open) in nodes.iter_mut().zip(within) {
            if let Node::Loop(lp) = node {
                lp.open.clone_from(&open);
                let effect_on = |number: usize| effect(&self.dependences[number], lp.axis, self.tiles);
                self.reversed.extend(open.iter().filter(|&&number| effect_on(number) == Effect::MayReverse));
                open.retain(|&number| effect_on(number) == Effect::LeavesOpen);
            }
            if let Some(body) = node.children_mut() {
                self.sequence(body, open);
            }
        }
    }
}
