//! One entry to a loop, with all that is known of it before any step is chosen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use depan_ir::{LoopId, ValueId};
use rustc_hash::FxHashMap;
use typed_index_collections::TiVec;

use super::affine::{Affine, Unknown, eliminate};
use super::indices::IndexRange;
use super::motion::Motion;
use super::program::Program;
use super::recipes::Recipe;
use super::statement::{Operand, Transfer};
use crate::report::{Check, CheckId, ParameterId, Term};

/// A loop and those inside it, as a tree that steps can rearrange.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The outermost loop.
    pub root: LoopId,
    /// The range of each loop's index.
    pub ranges: BTreeMap<LoopId, IndexRange>,
    /// For the loops that have one, a number of iterations that no entry exceeds.
    pub most_iterations: BTreeMap<LoopId, u64>,
    /// The value of each parameter. It may be computed once the checks of a schedule have passed.
    pub parameters: TiVec<ParameterId, Term>,
    /// The values of the nest that no statement computes.
    pub recipes: Arc<FxHashMap<ValueId, Recipe>>,
    /// For each sum or difference that may be contracted, the product that is fused with it, if any. The statement of such a sum
    /// has the factors among its operands.
    pub contractions: FxHashMap<ValueId, Option<ValueId>>,
    /// One for each instruction that touches memory.
    pub motions: FxHashMap<ValueId, Motion>,
    /// All checks that a schedule may need. They are made before the root, in the order of their ids.
    pub checks: TiVec<CheckId, Check>,
    pub(super) program: Program,
    pub(super) transfers: FxHashMap<ValueId, Transfer>,
}

impl Nest {
    /// The values of the nest that are used after it.
    pub fn live_outs(&self) -> &[(ValueId, Operand)] {
        &self.program.live_outs
    }

    /// A loop and those around it in the nest, from the inside out.
    pub fn outwards_from(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(id), |inner| self.ranges[inner].parent)
    }

    /// Bounds on the index of a loop that name only the indices of the `fixed` loops. The `facts` hold too.
    pub(super) fn bounds_given(&self, id: LoopId, fixed: &[LoopId], facts: Vec<Affine>) -> Vec<Affine> {
        let named = fixed.iter().copied().chain([id]).chain(facts.iter().flat_map(Affine::indices));
        let loops: BTreeSet<_> = named.flat_map(|inner| self.outwards_from(inner)).collect();
        let mut bounds = facts;
        bounds.extend(loops.iter().flat_map(|&each| self.ranges[&each].bounds(each)));
        for &free in loops.iter().rev().filter(|&&other| other != id && !fixed.contains(&other)) {
            bounds = eliminate(&bounds, Unknown::Index(free));
        }
        bounds.retain(|bound| bound.mentions(Unknown::Index(id)));
        bounds
    }
}
