//! The header phis that are functions of the iteration number.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Disposition, Scev};

use crate::access::{Accesses, header_phis};

/// The header phis that the core has a closed form for.
pub(super) fn closed_forms(scev: &mut Scev<'_>, id: LoopId) -> Vec<ValueId> {
    header_phis(scev.function(), scev.flow(), id)
        .filter(|&phi| scev.expression(phi).is_some_and(|expr| scev.disposition(expr, id) != Disposition::Variant))
        .collect()
}

/// Whether a phi starts as a load from an array to which the loop stores the phi's next value. That is what an optimizer
/// makes of `a[i] = a[i-1] + 1`: the phi has a closed form, but it stands for a dependence in the source.
pub(crate) fn is_forwarded_store(scev: &mut Scev<'_>, accesses: &Accesses<'_>, id: LoopId, phi: ValueId) -> bool {
    let function = scev.function();
    let inputs = function[phi].op.operands();
    let stores_an_input =
        |instruction: ValueId| matches!(function[instruction].op, Op::Store { value, .. } if inputs.contains(&value));
    inputs.iter().filter_map(|&input| function[input].op.access()).any(|load| {
        let array = scev.expression(load.pointer).map(|pointer| scev.pointer_base(pointer));
        accesses.sites_inside(id).any(|site| stores_an_input(site.location.instruction) && site.base() == array)
    })
}
