//! The instructions that LLVM pairs: all that it deems to read or write memory, in text order.

use depan::{AccessId, Analysis};
use depan_ir::{Function, MemoryEffects, ModRef, Op, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The instructions of `function` that LLVM pairs. Markers and accesses to stack slots are among them.
pub fn paired(function: &Function<'_>) -> Vec<ValueId> {
    function.instructions().filter(|&id| is_paired(function, id)).collect()
}

fn is_paired(function: &Function<'_>, id: ValueId) -> bool {
    match &function[id].op {
        Op::Call(call) => {
            call.attributes.memory != MemoryEffects::uniform(ModRef::empty()) || !call.bundle_operands.is_empty()
        }
        Op::Opaque(_) => function[id].opcode() != "cleanuppad",
        Op::Transfer { .. } => function[id].opcode() == "catchret",
        op => function[id].promoted || op.access().is_some() || *op == Op::Fence,
    }
}

/// The ids of the accesses that depan has an answer for, which leaves out markers and promoted slots.
pub fn analysed(analysis: &Analysis) -> FxHashMap<ValueId, AccessId> {
    let accesses = analysis.access_ids().zip(&analysis.accesses).filter(|(_, access)| !access.promoted);
    accesses.map(|(id, access)| (access.instruction, id)).collect()
}

/// Finds the instruction that each line of `printed` stands for, or else says what does not fit.
///
/// LLVM knows more intrinsics than depan and renames old ones, so the lists may differ in calls, but in nothing else.
pub fn identify(function: &Function<'_>, printed: &[&str]) -> Result<Vec<Option<ValueId>>, String> {
    let is_call = |id: ValueId| matches!(function[id].op, Op::Call(_));
    let expected = paired(function);
    let mut rest = &expected[..];
    let mut found = Vec::new();
    for line in printed {
        let reach = rest.iter().position(|&id| !is_call(id)).map_or(rest.len(), |other| other + 1);
        match rest[..reach].iter().position(|&id| could_print_as(function, id, line)) {
            Some(position) => {
                found.push(Some(rest[position]));
                rest = &rest[position + 1..];
            }
            None if line.contains("@llvm.") => found.push(None),
            None => return Err(format!("the input has no `{line}` at that place")),
        }
    }
    match rest.iter().find(|&&id| !is_call(id)) {
        Some(&missing) => Err(format!("LLVM does not list `{}`", function[missing].text)),
        None => Ok(found),
    }
}

/// Compares what survives LLVM's printer: the opcode, the callee, and the names of the result and address.
fn could_print_as(function: &Function<'_>, id: ValueId, line: &str) -> bool {
    let instruction = &function[id];
    let words = line.split([' ', ',', '(']).collect_vec();
    let has_name = |value: ValueId| {
        // Numbers may be given anew, and quotes dropped.
        let name = function.name_of(value);
        let is_stable = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic());
        !name.strip_prefix('%').is_some_and(is_stable) || words.contains(&&*name)
    };
    let has_operand = match &instruction.op {
        Op::Call(call) => {
            call.intrinsic_family().or(call.callee_name).is_none_or(|name| name.contains('\\') || line.contains(name))
        }
        // A pointer that was loaded from a promoted slot has become the value stored there.
        op => op.access().is_none_or(|access| {
            !instruction.text.split([' ', ',']).contains(&&*function.name_of(access.pointer))
                || has_name(access.pointer)
        }),
    };
    words.contains(&instruction.opcode()) && has_operand && (!instruction.text.starts_with('%') || has_name(id))
}
