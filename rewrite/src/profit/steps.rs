//! How far an access moves through memory from one iteration to the next. The answer is an estimate: indices may wrap.

use depan::Int;
use depan_ir::{LoopId, Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use crate::guard::{Factor, Sum, Translation, Variable};
use crate::loop_view::LoopView;
use crate::version::UnitStride;

/// A step of up to so many elements is served by wide accesses and shuffles.
const MAX_SMALL_STEP: u64 = 4;

pub(super) enum Step {
    /// By a few elements at most, or not at all.
    Small,
    /// By a multiple of a variable, which may make the step one element.
    Symbolic(UnitStride),
    /// By a variable stride, while an outer loop moves by a constant. The stride is then the length of a row, not a unit.
    DownAColumn,
    /// By many elements, or irregularly.
    Scattered,
}

pub(super) fn step_of(lp: LoopView<'_, '_, '_>, scev: &mut Scev<'_>, instruction: ValueId) -> Step {
    let function = lp.listing.function;
    let (pointer, element) = match &function[instruction].op {
        Op::Load(access) => (access.pointer, instruction),
        Op::Store { access, value, .. } => (access.pointer, *value),
        _ => return Step::Small,
    };
    let layout = &lp.listing.source.module.layout;
    let element_size = function[element].ty.scalar().map_or(1, |scalar| layout.width_of(scalar).div_ceil(8));
    let Some(address) = address_by_counters(lp, scev, pointer, instruction) else { return Step::Scattered };

    let step = step_in_loop(&address, lp.id);
    if let Some(bytes) = step.as_constant() {
        let is_small = bytes.abs() <= Int::from(MAX_SMALL_STEP * u64::from(element_size));
        return if is_small { Step::Small } else { Step::Scattered };
    }
    let Some(stride) = unit_stride(&step, Int::from(element_size)) else { return Step::Scattered };
    let outer_loop_walks_a_row = lp
        .ancestors()
        .any(|outer| step_in_loop(&address, outer.id).as_constant().is_some_and(|bytes| !bytes.is_zero()));
    if outer_loop_walks_a_row { Step::DownAColumn } else { Step::Symbolic(stride) }
}

/// The bytes by which an address grows in one iteration of a loop.
fn step_in_loop(address: &Sum, id: LoopId) -> Sum {
    let counter = Variable::Counter(id);
    let next_counter = Sum::from(counter).plus(&Sum::constant(1));
    address.substitute(counter, &next_counter).minus(address)
}

/// For a step of the form `scale * stride`, the value of `stride` that makes the step one element, forwards or backwards.
fn unit_stride(step: &Sum, element_size: Int) -> Option<UnitStride> {
    let (factors, scale) = step.terms().exactly_one().ok()?;
    let &[Factor::Variable(Variable::Value { value, signed })] = factors else { return None };
    if !step.constant_term().is_zero() || !element_size.is_multiple_of(scale) {
        return None;
    }
    Some(UnitStride { stride: value, signed, unit: element_size.div_floor(&scale.abs()) })
}

/// An address in terms of the counters, or zero if it is invariant. `None` if anything but a counter changes it in the loop.
fn address_by_counters(
    lp: LoopView<'_, '_, '_>,
    scev: &mut Scev<'_>,
    pointer: ValueId,
    access: ValueId,
) -> Option<Sum> {
    let expr = scev.expression(pointer)?;
    if scev.is_invariant(expr, lp.id) {
        return Some(Sum::default());
    }
    let facts = scev.context_at(access);
    let address = scev.congruent_value(pointer, &facts)?;
    if !scev.leaves(&address).all(|symbol| symbol.as_counter().is_some() || scev.is_invariant_symbol(symbol, lp.id)) {
        return None;
    }
    Translation::default().poly(scev, &address)
}
