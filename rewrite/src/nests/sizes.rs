//! The test that sends a small nest to its original code. Both compute the same, so the test may be wrong.

use depan::transform::{Affine, Nest, Node, Role, Schedule, TileKind, Unknown};
use depan_ir::LoopId;
use depan_scev::End;

use crate::guard::{Condition, Sum};

/// A loop that has become the innermost has to fill a few vectors. One that was so already only has to hide its set-up.
const LEAST_NEW_INNERMOST: u64 = 16;
const LEAST_OLD_INNERMOST: u64 = 6;

/// A loop whose range moves with another index has ragged ends, which are slow.
const LEAST_RAGGED: u64 = 32;

/// The nest has to run its deepest statement this often, and that much more for each instruction of its guard.
const LEAST_INSTANCES: u64 = 256;
const INSTANCES_PER_GUARD_INSTRUCTION: u64 = 8;

/// `parameters` has the value of each parameter, and `guard_cost` is in simple instructions.
pub(super) fn large_enough(nest: &Nest, schedule: &Schedule, parameters: &[Sum], guard_cost: u64) -> Condition {
    let sizes = Sizes { nest, parameters };
    let deepest = deepest_path(&schedule.tree);
    let Some(&innermost) = deepest.last() else { return Condition::TRUE };
    let was_innermost = nest.ranges.values().all(|range| range.parent != Some(innermost));
    let least_innermost = if was_innermost { LEAST_OLD_INNERMOST } else { LEAST_NEW_INNERMOST };
    let mut tests = vec![sizes.at_least(least_innermost, innermost)];

    // After an interchange, even the remainder of a jam is faster than the original.
    let jams =
        schedule.tiles.iter().filter(|tile| was_innermost && tile.kind == TileKind::Jam && deepest.contains(&tile.of));
    tests.extend(jams.min_by_key(|tile| tile.size).map(|tile| sizes.at_least(tile.size, tile.of)));

    let is_ragged = |&&id: &&LoopId| {
        let range = &nest.ranges[&id];
        range.limits.iter().chain([&range.first]).any(|bound| bound.indices().any(|other| other != id))
    };
    tests.extend(deepest.iter().filter(is_ragged).map(|&id| sizes.at_least(LEAST_RAGGED, id)));

    let instances = deepest.iter().fold(Sum::constant(1), |product, &id| product.times(&sizes.length(id)));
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

/// The ranges of a nest's loops, each with the loops around it half way through theirs.
#[derive(Clone, Copy)]
struct Sizes<'n> {
    nest: &'n Nest,
    parameters: &'n [Sum],
}

impl Sizes<'_> {
    fn at_least(self, least: u64, id: LoopId) -> Condition {
        let is_too_short = self.nest.most_iterations.get(&id).is_some_and(|&most| most < least);
        if is_too_short { Condition::FALSE } else { Condition::at_least(least, &self.length(id)) }
    }

    fn length(self, id: LoopId) -> Sum {
        let [first, last] = self.ends(id);
        last.minus(&first).plus(&Sum::constant(1))
    }

    fn ends(self, id: LoopId) -> [Sum; 2] {
        let (range, index) = (&self.nest.ranges[&id], Unknown::Index(id));
        let last_within = |limit: &Affine| {
            self.value(&limit.without(index)).div_floor(&Sum::constant(limit.coefficient(index).abs()))
        };
        [self.value(&range.first), Sum::extreme(End::Min, range.limits.iter().map(last_within))]
    }

    fn value(self, affine: &Affine) -> Sum {
        let value_of = |unknown| match unknown {
            Unknown::Parameter(id) => self.parameters[id.index()].clone(),
            Unknown::Index(outer) => {
                let [first, last] = self.ends(outer);
                first.plus(&last).div_floor(&Sum::constant(2))
            }
            Unknown::Origin(_) | Unknown::Reach(_) => Sum::constant(0),
        };
        affine.terms().fold(Sum::constant(affine.constant().clone()), |sum, (unknown, coefficient)| {
            sum.plus(&value_of(unknown).times(&Sum::constant(coefficient.clone())))
        })
    }
}
