//! The test that sends a small nest to its original code. Both compute the same, so the test may be wrong.

use depan::transform::{Affine, Nest, Node, Role, Schedule, TileKind, Unknown};
use depan_ir::LoopId;
use depan_scev::End;

use crate::guard::{Condition, Sum};

/// A loop that has become the innermost has to fill a few vectors. One that was so already only has to hide its set-up.
const LEAST_NEW_INNERMOST: u64 = 16;
const LEAST_OLD_INNERMOST: u64 = 6;

/// The nest has to run its deepest statement this often, and that much more for each instruction of its guard.
const LEAST_INSTANCES: u64 = 256;
const INSTANCES_PER_GUARD_INSTRUCTION: u64 = 8;

/// `parameters` has the value of each parameter, and `guard_cost` is in simple instructions.
pub(super) fn large_enough(nest: &Nest, schedule: &Schedule, parameters: &[Sum], guard_cost: u64) -> Condition {
    let length = |id: LoopId| length(nest, id, parameters);
    let deepest = deepest_path(&schedule.tree);
    let Some(&innermost) = deepest.last() else { return Condition::TRUE };
    let was_innermost = nest.ranges.values().all(|range| range.parent != Some(innermost));
    let mut tests = vec![Condition::at_least(
        if was_innermost { LEAST_OLD_INNERMOST } else { LEAST_NEW_INNERMOST },
        &length(innermost),
    )];
    // After an interchange, even the remainder of a jam is faster than the original.
    let jams =
        schedule.tiles.iter().filter(|tile| was_innermost && tile.kind == TileKind::Jam && deepest.contains(&tile.of));
    tests.extend(jams.min_by_key(|tile| tile.size).map(|tile| Condition::at_least(tile.size, &length(tile.of))));
    let instances = deepest.iter().fold(Sum::constant(1), |product, &id| product.times(&length(id)));
    tests.push(Condition::at_least(LEAST_INSTANCES + INSTANCES_PER_GUARD_INSTRUCTION * guard_cost, &instances));
    Condition::all(tests)
}

/// The loops around the statement that has most. The last is the innermost that is no jam.
fn deepest_path(nodes: &[Node]) -> Vec<LoopId> {
    let path_through = |node: &Node| {
        let mut path = deepest_path(node.children());
        match node {
            Node::Loop(lp) if !matches!(lp.axis.role, Role::Lanes(_)) && !path.contains(&lp.axis.of) => {
                path.insert(0, lp.axis.of)
            }
            _ => {}
        }
        path
    };
    nodes.iter().map(path_through).max_by_key(Vec::len).unwrap_or_default()
}

/// How many values the index of a loop takes in all.
fn length(nest: &Nest, id: LoopId, parameters: &[Sum]) -> Sum {
    let index = Unknown::Index(id);
    let bounds = nest.extent(id);
    // How far the index may go from zero, downwards or upwards.
    let room = |is_lower: bool| {
        let on_that_side = bounds.iter().filter(|bound| bound.coefficient(index).is_positive() == is_lower);
        Sum::extreme(
            End::Min,
            on_that_side
                .map(|bound| as_sum(bound, parameters).div_floor(&Sum::constant(bound.coefficient(index).abs()))),
        )
    };
    room(true).plus(&room(false)).plus(&Sum::constant(1))
}

/// The constant and the parameters of a sum.
fn as_sum(affine: &Affine, parameters: &[Sum]) -> Sum {
    affine.terms().fold(Sum::constant(affine.constant().clone()), |sum, (unknown, coefficient)| match unknown {
        Unknown::Parameter(id) => sum.plus(&parameters[id.index()].times(&Sum::constant(coefficient.clone()))),
        _ => sum,
    })
}
