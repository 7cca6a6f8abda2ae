//! The values of a nest that can be computed anew wherever they are needed: inductions, the integer and pointer arithmetic on
//! them, and loads of what the nest never writes.
//!
//! # Why a recipe gives the original value
//!
//! It repeats the original operations on the same indices, so even their flags hold. A statement uses only values that dominated
//! it, so a load in its recipe had run before it in the original too, and cannot fault.

use std::collections::BTreeSet;

use depan_ir::{BinaryOp, Function, LoopId, Op, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::Affine;
use super::indices::Indices;
use super::statement::{Computation, Operand};
use super::view::NestView;
use crate::loops::scalars::cannot_trap;

/// How to compute a value from the indices, and from values outside the nest. Outside a loop, its index is as the loop left it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recipe {
    /// Each operand is an [`Operand::Value`].
    pub computation: Computation,
    /// The loops in which the value may change.
    pub varies_in: BTreeSet<LoopId>,
    /// Whether it reads memory. Any other recipe may be computed at any indices.
    pub has_load: bool,
}

pub(super) type Recipes = FxHashMap<ValueId, Recipe>;

/// Whether a value, from outside the nest or with a recipe, may be computed once before a loop.
pub(super) fn can_precede(recipes: &Recipes, value: ValueId, id: LoopId) -> bool {
    recipes.get(&value).is_none_or(|recipe| !recipe.has_load && !recipe.varies_in.contains(&id))
}

/// `unwritten` has the loads whose bytes the nest does not write.
pub(super) fn find(indices: &mut Indices<'_, '_, '_>, unwritten: &FxHashSet<ValueId>) -> Recipes {
    let view = indices.view;
    let mut recipes = Recipes::default();
    for value in view.instructions() {
        let Some(recipe) = computation(indices, value, unwritten).and_then(|own| with_parts(view, own, &recipes))
        else {
            continue;
        };
        // A load that moves is better left a statement, which can stay outside the loops that do not move it.
        if recipe.varies_in.is_empty() || !matches!(view.function[value].op, Op::Load(_)) {
            recipes.insert(value, recipe);
        }
    }
    recipes
}

/// The computation of a value that has a recipe if its operands have.
fn computation(
    indices: &mut Indices<'_, '_, '_>,
    value: ValueId,
    unwritten: &FxHashSet<ValueId>,
) -> Option<Computation> {
    let view = indices.view;
    let definition = &view.function[value];
    if let Some(id) = view.headed_by(value) {
        let start = Operand::Value(view.start(value, id)?);
        let step = indices.step(value, id)?;
        return Some(Computation::Induction { phi: value, start, counter: indices.counter(id).clone(), step });
    }
    let may_be_repeated = match &definition.op {
        Op::Phi(_) => return Some(Computation::Integer { phi: value, sum: indices.integer(value)? }),
        Op::Load(_) => unwritten.contains(&value),
        // Each copy of a `freeze` may choose another value.
        Op::Freeze(_) | Op::Float { .. } | Op::Pure(_) => false,
        op => matches!(definition.ty, Type::Int(_) | Type::Ptr(_)) && is_total(view.function, op),
    };
    let operands = definition.op.operands().into_iter().map(|operand| (operand, Operand::Value(operand))).collect();
    may_be_repeated.then_some(Computation::Instruction { instruction: value, operands })
}

fn is_total(function: &Function<'_>, op: &Op<'_>) -> bool {
    let Op::Binary { op: BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem, rhs, .. } = *op else {
        return cannot_trap(op);
    };
    function[rhs].op.as_int().and_then(|divisor| divisor.to_i64()).is_some_and(|divisor| divisor > 0)
}

/// `None` if an operand is computed in the nest, and has no recipe.
fn with_parts(view: NestView<'_>, computation: Computation, known: &Recipes) -> Option<Recipe> {
    let own_sum: Option<&Affine> = match &computation {
        Computation::Induction { counter: sum, .. } | Computation::Integer { sum, .. } => Some(sum),
        _ => None,
    };
    // Where a loop ends may depend on the loops around it.
    let mut varies_in: BTreeSet<_> =
        own_sum.into_iter().flat_map(Affine::indices).flat_map(|id| view.outwards_from(id)).collect();
    let mut has_load = computation.instruction().is_some_and(|own| matches!(view.function[own].op, Op::Load(_)));
    for operand in computation.operands() {
        if let Operand::Value(value) = operand
            && view.loop_of(value).is_some()
        {
            let part = known.get(&value)?;
            varies_in.extend(&part.varies_in);
            has_load |= part.has_load;
        }
    }
    Some(Recipe { computation, varies_in, has_load })
}
