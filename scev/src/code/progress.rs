//! Whether a loop can stop, or run for ever, without taking an exit.

use depan_ir::{LoopId, ModRef, Op, Ordering, PromiseFlags};

use super::Code;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// Every instruction in the loop passes control on.
    pub calls_return: bool,
    /// Staying in the loop for ever is undefined.
    pub is_finite: bool,
}

impl Code<'_> {
    pub(crate) fn progress(&self, id: LoopId) -> Progress {
        *self.progress[id.index()].get_or_init(|| self.find_progress(id))
    }

    fn find_progress(&self, id: LoopId) -> Progress {
        if self.focus.as_ref().is_some_and(|focus| focus.may_break) {
            return Progress { calls_return: false, is_finite: false };
        }
        let mut calls_return = true;
        let mut is_quiet = true;
        for &value in self.flow.blocks_of(id).iter().flat_map(|&block| &self.function[block].instructions) {
            let behaviour = behaviour(&self.function[value].op);
            calls_return &= behaviour.returns;
            is_quiet &= behaviour.is_quiet;
        }
        let promises = self.function.attributes.flags;
        let must_progress = promises.contains(PromiseFlags::MUST_PROGRESS)
            || self.flow[id].latches.iter().all(|&latch| self.function[latch].must_progress);
        let is_finite = promises.contains(PromiseFlags::WILL_RETURN) || (must_progress && is_quiet);
        Progress { calls_return, is_finite }
    }
}

struct Behaviour {
    /// The instruction always passes control on.
    returns: bool,
    /// It does nothing that counts as progress for `mustprogress`: no volatile access, synchronization, input or
    /// output.
    is_quiet: bool,
}

fn behaviour(op: &Op<'_>) -> Behaviour {
    match op {
        Op::Call(call) => {
            let (flags, memory) = (call.attributes.flags, call.attributes.memory);
            let returns = flags.contains(PromiseFlags::WILL_RETURN)
                && (flags.contains(PromiseFlags::NO_UNWIND) || !call.successors.is_empty());
            let is_marker =
                call.intrinsic().is_some_and(|name| name == "assume" || name == "experimental.noalias.scope.decl");
            let touches_world = (memory.inaccessible | memory.other).contains(ModRef::WRITE);
            let may_be_volatile = memory.arguments.contains(ModRef::WRITE);
            Behaviour { returns, is_quiet: returns && (is_marker || !(touches_world || may_be_volatile)) }
        }
        Op::Opaque(_) | Op::Transfer { .. } => Behaviour { returns: false, is_quiet: false },
        Op::Fence => Behaviour { returns: true, is_quiet: false },
        _ => match op.access() {
            Some(access) => Behaviour {
                returns: !access.volatile,
                is_quiet: !access.volatile && access.ordering <= Ordering::Unordered,
            },
            None => Behaviour { returns: true, is_quiet: true },
        },
    }
}
