//! A copy of a function in which some calls are inlined, and how its parts correspond to the caller's.

use depan_ir::{CastOp, ControlFlow, Function, Inlined, LoopId, Op, ValueId};

use crate::access::Accesses;
use crate::report::AccessId;

/// The copy has the caller's values and blocks under the same ids, and those of the callees after them.
pub(super) struct Inlining<'a> {
    pub caller: &'a Accesses<'a>,
    /// The caller's calls that were inlined, ascending.
    calls: Vec<ValueId>,
    pub inlined: Inlined<'a>,
    /// The control flow of the copy.
    pub flow: ControlFlow,
}

impl<'a> Inlining<'a> {
    /// `None` if there are no calls, or if the copy's loops are not the caller's with the callees inside them.
    pub fn of(caller: &'a Accesses<'a>, calls: Vec<ValueId>) -> Option<Self> {
        if calls.is_empty() {
            return None;
        }
        let inlined = caller.names.module.inline(caller.names.function, &calls)?;
        let inlining = Self { caller, calls, flow: ControlFlow::new(&inlined.function), inlined };
        let is_faithful = !inlining.flow.has_irreducible_cycles()
            && inlining.caller_flow().loop_ids().all(|id| inlining.keeps_loop(id))
            && inlining.function().value_ids().all(|value| inlining.stays_in_loop_of_its_call(value));
        is_faithful.then_some(inlining)
    }

    /// The copy.
    pub fn function(&self) -> &Function<'a> {
        &self.inlined.function
    }

    pub fn caller_flow(&self) -> &'a ControlFlow {
        self.caller.aliasing.flow
    }

    /// The loop of the copy that has the header of the caller's loop `id`.
    pub fn loop_in_copy(&self, id: LoopId) -> LoopId {
        self.flow.loop_of(self.caller_flow()[id].header).expect("the copy keeps each loop")
    }

    /// The caller's calls that were inlined, ascending.
    pub fn calls(&self) -> &[ValueId] {
        &self.calls
    }

    pub fn is_inlined_call(&self, value: ValueId) -> bool {
        self.calls.binary_search(&value).is_ok()
    }

    /// Whether a value of the copy comes from a callee.
    pub fn is_of_callee(&self, value: ValueId) -> bool {
        self.inlined.origin(value).is_some()
    }

    /// The caller's access that an instruction of the copy is, or is part of. A call that is no access has none.
    pub fn callers_access(&self, instruction: ValueId) -> Option<AccessId> {
        self.caller.id_of(self.inlined.origin(instruction).map_or(instruction, |origin| origin.call))
    }

    /// Whether a pointer is computed in a callee from one of its own stack objects. Each call has such an object anew.
    pub fn points_into_callees_frame(&self, mut pointer: ValueId) -> bool {
        while self.is_of_callee(pointer) {
            match self.function()[pointer].op {
                Op::Gep { base, .. } | Op::Cast { op: CastOp::BitCast, value: base, .. } => pointer = base,
                Op::Alloca(_) => return true,
                _ => break,
            }
        }
        false
    }

    fn keeps_loop(&self, id: LoopId) -> bool {
        let original = &self.caller_flow()[id];
        let in_copy = self.flow.loop_of(original.header).map(|id| &self.flow[id]);
        in_copy.is_some_and(|in_copy| in_copy.header == original.header && in_copy.depth == original.depth)
    }

    /// An instruction of a callee is outside that loop if it is on a path that never returns.
    fn stays_in_loop_of_its_call(&self, value: ValueId) -> bool {
        let instruction = &self.function()[value];
        let (Some(origin), Some(block)) = (self.inlined.origin(value), instruction.block) else { return true };
        let block_of_call = self.caller.names.function[origin.call].block;
        let Some(id) = block_of_call.and_then(|block| self.caller_flow().loop_of(block)) else { return false };
        self.flow.contains(self.loop_in_copy(id), block)
            || !self.flow.is_reachable(block)
            || instruction.op == Op::Unreachable
    }
}
