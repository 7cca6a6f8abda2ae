//! Where peeling and splitting cut the range of a loop. The pieces run in order, so any cut is legal.

use depan_solver::Int;
use itertools::Itertools;
use typed_index_collections::TiSlice;

use super::affine::{Affine, Unknown};
use super::refusal::Unsupported;
use super::step::Step;
use super::tree::{Branch, Condition, Loop, Node, Relation, Role, Tile, TileKind, for_each_loop, loops_in};
use crate::report::TileId;

/// The most cuts of one loop, since each may double its code.
pub(super) const MAX_CUTS: usize = 4;

/// Adds the cuts that the steps ask for. They go before those of jams, of which the code may ignore some.
pub(super) fn add(tree: &mut [Node], steps: &[Step], tiles: &TiSlice<TileId, Tile>) -> Result<(), Unsupported> {
    let mut outcome = Ok(());
    for_each_loop(tree, &mut |lp| {
        let visits_each_index = match lp.axis.role {
            Role::Points => true,
            Role::Tiles(tile) => tiles[tile].kind == TileKind::Jam,
            Role::Lanes(_) => false,
        };
        let cuts_of = |step: &Step| match *step {
            Step::Peel(id, count) if id == lp.axis.of => Vec::from_iter(peeling_cut(lp, count)),
            Step::Split(id) if id == lp.axis.of => tests_of_index(lp),
            _ => Vec::new(),
        };
        let cuts = steps.iter().filter(|_| visits_each_index).flat_map(cuts_of).collect_vec();
        if distinct(&cuts, lp.axis.index()).count() > MAX_CUTS {
            outcome = Err(Unsupported::Loop(lp.axis.of, "would be cut at more than 4 places"));
        }
        lp.cuts.splice(0..0, cuts);
    });
    outcome
}

/// The places at which some cuts divide the range of an index, each as the margin that holds from there on.
pub(super) fn distinct(cuts: &[Affine], index: Unknown) -> impl Iterator<Item = Affine> {
    let from_below =
        move |cut: &Affine| if cut.coefficient(index).is_positive() { cut.clone() } else { cut.complement() };
    cuts.iter().filter(move |cut| cut.mentions(index)).map(from_below).unique()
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
