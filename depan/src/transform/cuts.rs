//! Where peeling and splitting cut the range of a loop. The pieces run in order, so any cut is legal.

use depan_solver::Int;
use typed_index_collections::TiSlice;

use super::affine::{Affine, Unknown};
use super::step::Step;
use super::tree::{Branch, Condition, Loop, Node, Relation, Role, Tile, TileKind, for_each_loop, loops_in};
use crate::report::TileId;

/// Adds the cuts of a step, if it makes any.
pub(super) fn add(tree: &mut [Node], step: &Step, tiles: &TiSlice<TileId, Tile>) {
    for_each_loop(tree, &mut |lp| {
        let visits_each_index = match lp.axis.role {
            Role::Points => true,
            Role::Tiles(tile) => tiles[tile].kind == TileKind::Jam,
            Role::Lanes(_) => false,
        };
        match *step {
            Step::Peel(id, count) if visits_each_index && id == lp.axis.of => lp.cuts.extend(peeling_cut(lp, count)),
            Step::Split(id) if visits_each_index && id == lp.axis.of => lp.cuts.extend(tests_of_index(lp)),
            _ => {}
        }
    });
}

/// The cut after the first `count` iterations, or before the last `-count`.
fn peeling_cut(lp: &Loop, count: i64) -> Option<Affine> {
    let index = lp.axis.index();
    let at_that_end = lp.bounds.iter().filter(|bound| i64::from(bound.coefficient(index).signum()) == count.signum());
    // The end of a tile is no end of the loop as it was written.
    let bound =
        at_that_end.min_by_key(|bound| bound.terms().any(|(unknown, _)| matches!(unknown, Unknown::Origin(_))))?;
    Some(bound.plus_times(&Affine::number(bound.coefficient(index)), &Int::from(-count)))
}

/// The margins at which a branch in a loop changes its way, as far as they are known where the loop starts.
fn tests_of_index(lp: &Loop) -> Vec<Affine> {
    let inner_loops = loops_in(&lp.body);
    let changes_inside = |unknown: Unknown| {
        inner_loops.iter().any(|inner| match inner.axis.role {
            Role::Tiles(tile) => unknown == Unknown::Origin(tile) || unknown == Unknown::Reach(tile),
            _ => unknown == inner.axis.index() && inner.axis.of != lp.axis.of,
        })
    };
    let mut margins = Vec::new();
    for node in lp.body.iter().flat_map(Node::descendants) {
        let Node::Branch(Branch { condition: Condition::Index(sum, relation), .. }) = node else { continue };
        if sum.mentions(lp.axis.index()) && !sum.terms().any(|(unknown, _)| changes_inside(unknown)) {
            margins.push(sum.clone());
            margins.extend((*relation != Relation::NotNegative).then(|| sum.shifted(-1)));
        }
    }
    margins
}
