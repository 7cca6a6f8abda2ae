//! Moves a loop inwards, past loops that it holds. Interchange, tiling and jamming are all made of this one move.
//!
//! ```text
//! for i { A; if (i >= 1) for j < i { B }; C }    becomes    for i { A }; for j { for i > j, i >= 1 { B } }; for i { C }
//! ```
//!
//! # Why the instances stay the same
//!
//! The loop that ends up inside gets each bound and each condition that names its index, and the other keeps the rest. So an
//! instance has to meet just what it had to before. The outer loop also gets bounds that those imply, which only spare it
//! iterations with nothing in them. A condition that moves outwards has one value for all iterations that it leaves, and reads no
//! memory.

use typed_index_collections::TiSlice;

use super::affine::{Affine, Unknown, eliminate, tightest};
use super::dependence::Dependence;
use super::distribution::{Ties, Unit, assemble, units};
use super::legality::{Effect, effect};
use super::recipes::{Recipes, can_precede};
use super::statement::Operand;
use super::tree::{Axis, Condition, Loop, Node, Relation, Role, Tile};
use super::variables::Homes;
use crate::report::TileId;

/// What a move has to respect. An error is a dependence that ties an inner loop to the rest of a body.
#[derive(Clone, Copy)]
pub(super) struct Mover<'m> {
    pub dependences: &'m [Dependence],
    pub homes: &'m Homes,
    pub recipes: &'m Recipes,
    pub tiles: &'m TiSlice<TileId, Tile>,
}

impl<'m> Mover<'m> {
    /// The ties in the body of a loop that has these loops around it. A dependence that a check can rule out is none.
    pub fn ties<'t>(self, units: &'t [Unit], around: &[Axis]) -> Ties<'t>
    where
        'm: 't,
    {
        let is_open = |dependence: &&Dependence| {
            let mut effects = around.iter().map(|&axis| effect(dependence, axis, self.tiles));
            dependence.is_firm() && effects.find(|&effect| effect != Effect::LeavesOpen) != Some(Effect::Settles)
        };
        Ties::new(units, self.dependences.iter().filter(is_open))
    }

    /// Moves a loop inside each loop in it that it `passes`, at any depth.
    pub fn sink(
        self,
        mut lp: Loop,
        around: &[Axis],
        passes: &impl Fn(&Loop) -> bool,
    ) -> Result<Vec<Node>, Box<Dependence>> {
        let units = units(std::mem::take(&mut lp.body));
        let to_pass = units.iter().enumerate().find_map(|(position, unit)| match &unit.node {
            Node::Loop(inner) if passes(inner) => Some((position, inner)),
            _ => None,
        });
        let Some((position, inner)) = to_pass else {
            return Ok(Vec::from_iter((!units.is_empty()).then(|| Node::Loop(lp.with_body(assemble(units))))));
        };
        let [before, after] =
            self.ties(&units, around).before_and_after(position).map_err(|dependence| Box::new(dependence.clone()))?;
        let sink_part = |part: Vec<usize>| {
            self.sink(lp.with_body(assemble(part.into_iter().map(|unit| units[unit].clone()))), around, passes)
        };

        let (conditions, mut outer, sunk) = self.swap(&lp, &units[position].conditions, inner.clone());
        outer.body = self.sink(sunk, &[around, &[outer.axis]].concat(), passes)?;
        let swapped = assemble([Unit { conditions, node: Node::Loop(outer) }]);
        Ok([sink_part(before)?, swapped, sink_part(after)?].concat())
    }

    /// Exchanges a loop with the one that it holds under some conditions. Returns the conditions that are now outside both, the
    /// new outer loop without a body, and the new inner loop.
    fn swap(self, lp: &Loop, conditions: &[Condition], mut inner: Loop) -> (Vec<Condition>, Loop, Loop) {
        let index = lp.axis.index();
        let mut sunk = lp.with_body(std::mem::take(&mut inner.body));
        let mut outside = Vec::new();
        for condition in conditions.iter().rev() {
            match condition {
                _ if self.can_leave(condition, lp.axis) => outside.insert(0, condition.clone()),
                Condition::Index(margin, Relation::NotNegative) => sunk.bounds.push(margin.clone()),
                _ => sunk.body = vec![Node::branch(condition.clone(), sunk.body)],
            }
        }
        // A loop over tiles gets its bounds once its place is final.
        if !inner.axis.fixes_index() {
            return (outside, inner, sunk);
        }
        let (shared, own): (Vec<_>, Vec<_>) = inner.bounds.into_iter().partition(|bound| bound.mentions(index));
        if let Role::Lanes(tile) = lp.axis.role {
            // On the side of such a cut where all lanes run, no lane needs a test.
            let cuts = inner.cuts.iter().chain(&shared).map(|margin| in_all_lanes(margin, index, tile));
            inner.cuts = tightest(cuts.collect::<Vec<_>>());
        }
        sunk.bounds = tightest(sunk.bounds.into_iter().chain(shared));
        let implied = eliminate(&sunk.bounds, index).into_iter().filter(|bound| bound.mentions(inner.axis.index()));
        inner.bounds = tightest(own.into_iter().chain(implied));
        (outside, inner, sunk)
    }

    /// Whether a condition in a loop may be tested before the loop instead.
    fn can_leave(self, condition: &Condition, axis: Axis) -> bool {
        match *condition {
            Condition::Index(ref sum, _) => !sum.mentions(axis.index()),
            Condition::Value(Operand::Variable(variable), _) => !self.homes[variable].contains(&axis.of),
            Condition::Value(Operand::Value(value), _) => can_precede(self.recipes, value, axis.of),
            Condition::Value(Operand::Truth(_), _) => true,
        }
    }
}

/// The margin that holds if this one does for each index in a tile.
fn in_all_lanes(margin: &Affine, index: Unknown, tile: TileId) -> Affine {
    let origin = Affine::from(Unknown::Origin(tile));
    let worst =
        if margin.coefficient(index).is_negative() { origin.plus(&Unknown::Reach(tile).into()) } else { origin };
    margin.substitute(index, &worst)
}
