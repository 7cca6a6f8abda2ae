//! The kinds of calls that a loop may contain if its code is to be moved or copied.

use crate::{Call, MemoryEffects, ModRef};

/// Whether a call only tells the optimizer something. LLVM counts some of these among the accesses of a loop.
pub fn is_hint(call: &Call<'_>) -> bool {
    call.intrinsic() == Some("assume") || declares_alias_scope(call) || is_debug_intrinsic(call)
}

/// Whether a call starts an instance of an alias scope.
pub fn declares_alias_scope(call: &Call<'_>) -> bool {
    call.intrinsic() == Some("experimental.noalias.scope.decl")
}

/// Whether a call only carries debug information.
pub fn is_debug_intrinsic(call: &Call<'_>) -> bool {
    call.intrinsic().is_some_and(|name| name.starts_with("dbg."))
}

/// Whether a call touches no memory. An operand bundle may imply an access, whatever the attributes say.
pub fn is_pure(call: &Call<'_>) -> bool {
    call.attributes.memory == MemoryEffects::uniform(ModRef::empty()) && call.bundle_operands.is_empty()
}

/// Whether a call is `memset`, `memcpy` or `memmove`, as an intrinsic.
pub fn is_memory_intrinsic(call: &Call<'_>) -> bool {
    matches!(call.intrinsic_family(), Some("memset" | "memcpy" | "memmove"))
}

/// Whether a call is a pure mathematical function, or a pure intrinsic that belongs to no target.
pub fn is_arithmetic(call: &Call<'_>) -> bool {
    if !is_pure(call) {
        return false;
    }
    match call.intrinsic_family() {
        // A target's intrinsics may be convergent. Their names start with the target's name and a dot.
        Some(family) => !family.contains('.') || family.ends_with(".sat"),
        None => call.callee_name.is_some_and(crate::is_math_function),
    }
}
