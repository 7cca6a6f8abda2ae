//! The code that runs when some instructions do.

use depan_ir::{Call, Function, GlobalId, Module, Op, ValueId};
use indexmap::IndexSet;

/// The body that a call runs, if it is direct and the program has one.
pub(crate) fn body_called<'m, 's>(
    module: &'m Module<'s>,
    caller: &Function<'s>,
    call: &Call<'_>,
) -> Option<&'m Function<'s>> {
    let Op::Global(global) = caller[call.callee].op else { return None };
    module.body_of(global)
}

/// The globals among the operands of an instruction, those inside constants included.
pub(crate) fn globals_named(function: &Function<'_>, instruction: ValueId) -> Vec<GlobalId> {
    let mut globals = Vec::new();
    let mut pending = function[instruction].op.operands().to_vec();
    while let Some(operand) = pending.pop() {
        match &function[operand].op {
            Op::Global(global) => globals.push(*global),
            constant if function[operand].block.is_none() => pending.extend(constant.operands()),
            _ => {}
        }
    }
    globals
}

/// The functions with a body that some globals are, and in turn those that such a function names.
pub(crate) fn functions_reached<'m, 's>(
    module: &'m Module<'s>,
    named: impl IntoIterator<Item = GlobalId>,
) -> Vec<&'m Function<'s>> {
    let mut globals: IndexSet<GlobalId> = named.into_iter().collect();
    let mut functions = Vec::new();
    let mut visited = 0;
    while let Some(&global) = globals.get_index(visited) {
        visited += 1;
        if let Some(function) = module.body_of(global) {
            globals.extend(
                module.nonfatal_instructions(function).flat_map(|instruction| globals_named(function, instruction)),
            );
            functions.push(function);
        }
    }
    functions
}
