//! Prepares IR on which no pass has run: its loops get their small helpers inlined, and stay as the source has them.

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_ir::{ControlFlow, Function, GlobalId, Module, Op, PromiseFlags, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extrema;

/// The most instructions that one call may become.
const MAX_INLINED: usize = 2_000;

/// Helpers within helpers are followed this deep, which also ends a recursion.
const MAX_DEPTH: usize = 16;

/// Clang claims this of each function once it writes alias metadata, and depan gives no directive for such a loop.
const OPTIMIZED: &str = " | DISPFlagOptimized";

pub struct Prepared {
    pub text: String,
    /// Whether some calls are marked `alwaysinline`.
    pub has_marks: bool,
}

/// `None` if the text cannot be read.
///
/// In C++, even the start of a loop and the variables before it come from helpers, such as `begin()`. So `beside_loops` also
/// marks the user's calls outside loops, if they leave no call of a function with a body behind.
pub fn prepare(text: &str, beside_loops: bool) -> Option<Prepared> {
    let module = depan_ir::parse(text).ok()?;
    let mut helpers = Helpers { module: &module, known: FxHashMap::default() };
    let mut edits = Edits::new(text);
    let mut pending = Vec::new();
    let mut replaced = FxHashSet::default();
    for function in &module.functions {
        let node = module[function.global].debug_info.and_then(|node| module.metadata_text(node)).unwrap_or_default();
        if let Some(flag) = node.rmatches(OPTIMIZED).next() {
            edits.replace(flag, "");
        }
        let flow = ControlFlow::new(function);
        replaced.extend(extrema::replace(function, &mut edits).into_iter().map(|call| (function.global, call)));
        let is_of_user = !module.is_library_function(function);
        for call in function.instructions().filter(|_| flow.loop_count() > 0 || beside_loops && is_of_user) {
            let is_in_loop = function[call].block.is_some_and(|block| flow.loop_of(block).is_some());
            if is_in_loop || beside_loops && helpers.called_by(function, call, 0).is_some_and(|helper| helper.is_leaf) {
                pending.push((function, call));
            }
        }
    }
    let mut has_marks = false;
    let mut visited = FxHashSet::default();
    while let Some((caller, call)) = pending.pop() {
        if let Some(Helper { function: callee, .. }) = helpers.called_by(caller, call, 0)
            && !replaced.contains(&(caller.global, call))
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

/// A small function without loops, for which the linker cannot put one that does something else.
#[derive(Clone, Copy)]
struct Helper<'m, 's> {
    function: &'m Function<'s>,
    /// With those of the helpers that it calls.
    instructions: usize,
    /// Whether all that it calls with a body is such a helper.
    is_leaf: bool,
}

struct Helpers<'m, 's> {
    module: &'m Module<'s>,
    known: FxHashMap<GlobalId, Option<Helper<'m, 's>>>,
}

impl<'m, 's> Helpers<'m, 's> {
    fn called_by(&mut self, caller: &Function<'s>, call: ValueId, depth: usize) -> Option<Helper<'m, 's>> {
        let Op::Call(call) = &caller[call].op else { return None };
        let Op::Global(global) = caller[call.callee].op else { return None };
        if !call.bundle_operands.is_empty() || depth > MAX_DEPTH {
            return None;
        }
        if !self.known.contains_key(&global) {
            // This is what a recursive call finds.
            self.known.insert(global, None);
            let helper = self.module.definition(global).and_then(|function| self.measure(function, depth));
            self.known.insert(global, helper);
        }
        self.known[&global]
    }

    fn measure(&mut self, function: &'m Function<'s>, depth: usize) -> Option<Helper<'m, 's>> {
        if function.attributes.flags.contains(PromiseFlags::NO_INLINE) || ControlFlow::new(function).loop_count() > 0 {
            return None;
        }
        let mut helper = Helper { function, instructions: function.values.len(), is_leaf: true };
        for instruction in function.instructions() {
            let Op::Call(call) = &function[instruction].op else { continue };
            let is_recursive = function[call.callee].op == Op::Global(function.global);
            match self.called_by(function, instruction, depth + 1) {
                Some(inner) => {
                    helper.instructions += inner.instructions;
                    helper.is_leaf &= inner.is_leaf;
                }
                None if is_recursive => return None,
                None => {
                    helper.is_leaf &=
                        function.global_called(instruction).is_some_and(|global| self.module.body_of(global).is_none())
                }
            }
        }
        (helper.instructions <= MAX_INLINED).then_some(helper)
    }
}

fn end_of_arguments(call: &str) -> Option<&str> {
    tokens(call)
        .take_while(|token| token.kind != TokenKind::Metadata)
        .filter(|token| token.text == ")")
        .last()
        .map(|token| token.text)
}
