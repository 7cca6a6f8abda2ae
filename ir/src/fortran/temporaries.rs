//! Reads the fields of a temporary descriptor from the values that flang has built it of.
//!
//! ```fortran
//! call damp(b(:, j))    ! the callee's base and stride are those of this section
//! ```
//!
//! # Why a load gets that value
//!
//! The temporary is stored once, as a whole, at a place that dominates the load. It describes neither a pointer nor an allocatable,
//! so no callee may change it. The value dominates the store, so it has not been computed anew between the two.

use rustc_hash::FxHashMap;

use crate::{ControlFlow, Function, List, Op, ValueId};

/// Treats each such load as one of a promoted slot.
pub(crate) fn forward_fields(function: &mut Function<'_>) {
    let stores = only_stores(function);
    if stores.is_empty() {
        return;
    }
    let flow = ControlFlow::new(function);
    let mut forwarded = FxHashMap::default();
    for load in function.instructions() {
        let Op::Load(access) = &function[load].op else { continue };
        let (descriptor, offset) = function.with_constant_offset(access.pointer);
        let Some(&(store, built)) = stores.get(&descriptor) else { continue };
        let precedes = match (function[store].block, function[load].block) {
            (Some(first), Some(second)) if first == second => function[store].position < function[load].position,
            (Some(first), Some(second)) => flow.is_reachable(second) && flow.dominates(first, second),
            _ => false,
        };
        let field =
            function.inserted_at(built, offset).filter(|&field| precedes && function[field].ty == function[load].ty);
        forwarded.extend(field.map(|field| (load, field)));
    }
    // A section of a section is built of forwarded loads.
    let last = |value| {
        std::iter::successors(Some(value), |own| forwarded.get(own).copied())
            .take(forwarded.len() + 1)
            .last()
            .unwrap_or(value)
    };
    for value in function.values.iter_mut().filter(|value| value.block.is_some()) {
        value.op.for_each_operand_mut(|operand| *operand = last(*operand));
    }
    function.promoted_values.iter_mut().for_each(|(_, value)| *value = last(*value));
    for &load in forwarded.keys() {
        if let Op::Load(access) = std::mem::replace(&mut function.values[load.index()].op, Op::Pure(List::default())) {
            function.values[load.index()].promoted = true;
            function.promoted_accesses.push((load, access));
        }
    }
    function.promoted_accesses.sort_unstable_by_key(|&(id, _)| id);
}

/// By temporary descriptor, the one instruction that writes it and the value that it stores.
fn only_stores(function: &Function<'_>) -> FxHashMap<ValueId, (ValueId, ValueId)> {
    let mut writers = FxHashMap::<_, Option<_>>::default();
    for instruction in function.instructions() {
        let (pointer, stored) = match &function[instruction].op {
            Op::Store { access, value } => (access.pointer, Some(*value)),
            Op::Call(call) if call.intrinsic().is_some_and(|name| name.starts_with("mem")) => (call.args[0], None),
            // The library fills in the descriptors of its results.
            Op::Call(call)
                if call.callee_name.is_some_and(|name| name.starts_with("_Fortran"))
                    && function.runtime_call(instruction).is_none() =>
            {
                writers.extend(call.args.iter().map(|&argument| (argument, None)));
                continue;
            }
            _ => continue,
        };
        let object = function.without_offsets(pointer);
        if matches!(function[object].op, Op::Alloca(_)) {
            let whole = stored.filter(|&value| pointer == object && function.describes_plain_array(value));
            writers.entry(object).and_modify(|known| *known = None).or_insert(whole.map(|value| (instruction, value)));
        }
    }
    writers.into_iter().filter_map(|(object, writer)| Some((object, writer?))).collect()
}
