//! What is known at a point of the new code.
//!
//! # Why a test that is left out would have passed
//!
//! The *facts* at a point are the bounds of the loops and the conditions of the branches around it, which the code itself makes
//! true. A bound or a branch is left out only if the solver proves it from those, and code only if its facts contradict each other.

use std::collections::BTreeMap;

use depan_solver::Int;
use itertools::Itertools;

use super::affine::{Affine, PARAMETER_BITS, Unknown, are_contradictory};
use super::refusal::Unsupported;
use super::tree::{Condition, Relation};
use crate::report::TileId;

/// No sum is further from zero than 2 to this power, so that words of 64 bits can compute it and step past it.
const SUM_BITS: u32 = 61;

/// A loop is short if it has no more iterations than this.
const FEW_ITERATIONS: i64 = 8;

#[derive(Clone, Default)]
pub(super) struct Facts {
    /// None of these is negative.
    pub margins: Vec<Affine>,
    /// The tests that hold in all lanes.
    pub tests: Vec<Condition>,
    /// Whether it is in the remainder of a jam, which is not worth the code of another.
    pub is_remainder: bool,
    /// Whether it is in a short piece of a jammed loop.
    pub is_ragged_end: bool,
    /// The size of each current tile.
    pub sizes: BTreeMap<TileId, u64>,
    /// How far from zero each index and origin can be.
    pub magnitudes: BTreeMap<Unknown, Int>,
}

impl Facts {
    pub fn with(&self, margins: impl IntoIterator<Item = Affine>) -> Facts {
        let mut more = self.clone();
        more.margins.extend(margins);
        more
    }

    /// Whether they cannot all hold, so that the code at this point never runs.
    pub fn are_contradictory(&self) -> bool {
        self.contradict([])
    }

    /// Whether they rule out that none of these margins is negative.
    pub fn contradict<'m>(&'m self, margins: impl IntoIterator<Item = &'m Affine>) -> bool {
        are_contradictory(self.margins.iter().chain(margins))
    }

    /// Whether a condition is known to hold, or known not to.
    pub fn decide(&self, sum: &Affine, relation: Relation) -> Option<bool> {
        let negated = sum.times(&-Int::ONE);
        let is_never_negative = self.contradict([&sum.complement()]);
        let (holds, fails) = match relation {
            Relation::NotNegative => (is_never_negative, self.contradict([sum])),
            _ => (is_never_negative && self.contradict([&negated.complement()]), self.contradict([sum, &negated])),
        };
        (holds || fails).then_some(holds != (relation == Relation::NonZero))
    }

    /// A sum of the tree as it is here. The error is that it may not fit a word.
    pub fn localize(&self, sum: &Affine) -> Result<Affine, Unsupported> {
        let with_size =
            |sum: Affine, (&tile, &size)| sum.substitute(Unknown::Reach(tile), &Affine::number(Int::from(size) - 1));
        let local = self.sizes.iter().fold(sum.clone(), with_size);
        if self.magnitude(&local) > Int::pow2(SUM_BITS) {
            return Err(Unsupported::Nest("has bounds that may not fit 64 bits"));
        }
        Ok(local)
    }

    /// The counter of a loop whose bounds are being read counts as a parameter, which covers its coefficient.
    pub fn magnitude(&self, sum: &Affine) -> Int {
        sum.magnitude(|unknown| self.magnitudes.get(&unknown).cloned().unwrap_or_else(|| Int::pow2(PARAMETER_BITS)))
    }

    /// Whether some bounds let an index take only a few steps of this size.
    pub fn leave_few(&self, index: Unknown, bounds: &[Affine], step: u64) -> bool {
        let further = Affine::from(index).shifted(FEW_ITERATIONS * step as i64);
        self.contradict(
            bounds.iter().chain(&bounds.iter().map(|bound| bound.substitute(index, &further)).collect_vec()),
        )
    }

    /// How far from zero some bounds let an index go.
    pub fn magnitude_within(&self, index: Unknown, bounds: &[Affine]) -> Int {
        bounds.iter().map(|bound| self.magnitude(&bound.without(index))).max().unwrap_or_default()
    }

    /// The bounds that neither the others nor the facts imply.
    pub fn needed(&self, mut bounds: Vec<Affine>) -> Vec<Affine> {
        for position in (0..bounds.len()).rev() {
            let bound = bounds.remove(position);
            if !self.contradict(bounds.iter().chain([&bound.complement()])) {
                bounds.insert(position, bound);
            }
        }
        bounds
    }
}
