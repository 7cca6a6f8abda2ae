//! The code that runs when some instructions do.

use depan_ir::{Call, Function, GlobalId, ModRef, Module, Op, ValueId, is_math_function};
use indexmap::IndexSet;

use super::object_of;

/// Calls within calls are followed this deep for what they write.
const MAX_DEPTH: usize = 12;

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
    let (mut globals, mut pending) = (Vec::new(), function[instruction].op.operands().to_vec());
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
    let (mut functions, mut visited) = (Vec::new(), 0);
    while let Some(&global) = globals.get_index(visited) {
        visited += 1;
        if let Some(function) = module.body_of(global) {
            globals.extend(function.instructions().flat_map(|instruction| globals_named(function, instruction)));
            functions.push(function);
        }
    }
    functions
}

/// What a call may write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Written {
    Global(GlobalId),
    /// An argument or a stack object of the caller.
    Local(ValueId),
}

/// All objects that an instruction may write. `None` if it may write through a pointer of unknown origin.
pub(crate) fn objects_written<'s>(
    module: &Module<'s>,
    function: &Function<'s>,
    instruction: ValueId,
) -> Option<Vec<Written>> {
    written_at_depth(module, function, instruction, 0)
}

fn written_at_depth<'s>(
    module: &Module<'s>,
    function: &Function<'s>,
    instruction: ValueId,
    depth: usize,
) -> Option<Vec<Written>> {
    let written_through = |pointer: ValueId| {
        let object = object_of(function, pointer);
        match function[object].op {
            Op::Global(global) => Some(Written::Global(global)),
            Op::Alloca(_) | Op::Argument(_) => Some(Written::Local(object)),
            _ => None,
        }
    };
    let call = match &function[instruction].op {
        Op::Store { access, .. } => return Some(vec![written_through(access.pointer)?]),
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Opaque(_) => return None,
        Op::Call(call) => call,
        _ => return Some(Vec::new()),
    };
    let Some(callee) = body_called(module, function, call).filter(|_| depth < MAX_DEPTH) else {
        let memory = call.attributes.memory;
        return match call.intrinsic_family() {
            Some("memset" | "memcpy" | "memmove") => Some(vec![written_through(*call.args.first()?)?]),
            Some("lifetime.start" | "lifetime.end" | "stacksave" | "stackrestore") => Some(Vec::new()),
            _ if call.callee_name.is_some_and(is_math_function) => Some(Vec::new()),
            _ if (memory.arguments | memory.other).contains(ModRef::WRITE) => None,
            _ => Some(Vec::new()),
        };
    };
    let mut in_caller = IndexSet::new();
    for inner in callee.instructions() {
        for object in written_at_depth(module, callee, inner, depth + 1)? {
            let Written::Local(local) = object else {
                in_caller.insert(object);
                continue;
            };
            if let Op::Argument(position) = callee[local].op {
                in_caller.insert(written_through(*call.args.get(position as usize)?)?);
            }
        }
    }
    Some(in_caller.into_iter().collect())
}
