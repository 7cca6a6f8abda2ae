//! Prepares IR on which no pass has run: its loops get their small helpers inlined, and stay as the source has them.

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_ir::{ControlFlow, Function, GlobalId, Module, Op, PromiseFlags, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most instructions that one call may become.
const MAX_INLINED: usize = 2_000;

/// Clang claims this of each function once it writes alias metadata, and depan gives no directive for such a loop.
const OPTIMIZED: &str = " | DISPFlagOptimized";

pub struct Prepared {
    pub text: String,
    /// Whether some calls are marked `alwaysinline`.
    pub has_marks: bool,
}

/// `None` if the text cannot be read.
pub fn prepare(text: &str) -> Option<Prepared> {
    let module = depan_ir::parse(text).ok()?;
    let flows: Vec<_> = module.functions.iter().map(ControlFlow::new).collect();
    let bodies: FxHashMap<_, _> =
        module.functions.iter().zip(&flows).map(|(function, flow)| (function.global, (function, flow))).collect();
    let mut edits = Edits::new(text);
    let mut pending = Vec::new();
    for (function, flow) in module.functions.iter().zip(&flows) {
        let node = module[function.global].debug_info.and_then(|node| module.metadata_text(node)).unwrap_or_default();
        if let Some(flag) = node.rmatches(OPTIMIZED).next() {
            edits.replace(flag, "");
        }
        let is_in_loop = |&value: &ValueId| function[value].block.is_some_and(|block| flow.loop_of(block).is_some());
        pending.extend(function.instructions().filter(is_in_loop).map(|call| (function, call)));
    }
    let mut has_marks = false;
    let mut visited = FxHashSet::default();
    while let Some((caller, call)) = pending.pop() {
        let Some(&(callee, _)) = callee_of(caller, call).and_then(|global| bodies.get(&global)) else { continue };
        if is_helper(&module, &bodies, caller, call)
            && let Some(end) = end_of_arguments(caller[call].text)
        {
            edits.insert_after(end, " alwaysinline");
            has_marks = true;
            if visited.insert(callee.global) {
                pending.extend(callee.instructions().map(|inner| (callee, inner)));
            }
        }
    }
    Some(Prepared { text: edits.apply(), has_marks })
}

fn callee_of(function: &Function<'_>, call: ValueId) -> Option<GlobalId> {
    let Op::Call(call) = &function[call].op else { return None };
    if let Op::Global(global) = function[call.callee].op {
        call.bundle_operands.is_empty().then_some(global)
    } else {
        None
    }
}

/// Whether a call is of a small function without loops, whose body the linker cannot replace.
fn is_helper<'s>(
    module: &Module<'s>,
    bodies: &FxHashMap<GlobalId, (&Function<'s>, &ControlFlow)>,
    caller: &Function<'s>,
    call: ValueId,
) -> bool {
    let is_plain = |&(callee, flow): &(&Function<'_>, &ControlFlow)| {
        flow.loop_count() == 0 && !callee.attributes.flags.contains(PromiseFlags::NO_INLINE)
    };
    callee_of(caller, call).and_then(|global| bodies.get(&global)).is_some_and(is_plain)
        && module.inlined_size(caller, call, MAX_INLINED).is_some_and(|size| size.instructions <= MAX_INLINED)
}

fn end_of_arguments(call: &str) -> Option<&str> {
    tokens(call)
        .take_while(|token| token.kind != TokenKind::Metadata)
        .filter(|token| token.text == ")")
        .last()
        .map(|token| token.text)
}
