//! The ways in which a loop may stall, or be left other than by an exit.

use depan_ir::{LoopId, Op, PromiseFlags, ValueId};
use depan_scev::Scev;

use crate::access::{Accesses, Site};

/// Whether an instruction may unwind or never return.
pub(crate) fn may_stop(op: &Op<'_>) -> bool {
    let Op::Call(call) = op else { return matches!(op, Op::Opaque(_)) };
    !call.attributes.flags.contains(PromiseFlags::WILL_RETURN | PromiseFlags::NO_UNWIND)
}

/// An access by which a loop, or one inside it, may wait for another thread or a device. Those may in turn wait for what the
/// program does first. It takes a loop with no bound, such as `while (atomic_load(&ack) != i);`.
pub(super) fn waiting_access(scev: &mut Scev<'_>, accesses: &Accesses<'_>, id: LoopId) -> Option<ValueId> {
    let mut in_this_loop = None;
    for site in accesses.sites_inside(id).filter(|site| may_poll(accesses, site)) {
        let inner_loops = accesses.layout.place(site.access).loops.iter().rev().take_while(|&&inner| inner != id);
        // An inner loop that waits is the better one to blame.
        if inner_loops.copied().any(|inner| is_unbounded(scev, inner)) {
            return Some(site.location.instruction);
        }
        in_this_loop.get_or_insert(site.location.instruction);
    }
    in_this_loop.filter(|_| is_unbounded(scev, id))
}

fn is_unbounded(scev: &mut Scev<'_>, id: LoopId) -> bool {
    scev.trip_count(id).total.limit().is_none()
}

/// Whether a site may see what another thread or a device writes.
fn may_poll(accesses: &Accesses<'_>, site: &Site) -> bool {
    match &accesses.aliasing.function[site.location.instruction].op {
        // LLVM counts an atomic load in a callee as a write, and no intrinsic hides one. A callee that may not return needs no
        // second reason to stop the loop.
        op @ Op::Call(call) => call.intrinsic().is_none() && !may_stop(op) && (site.writes() || site.location.ordered),
        _ => site.location.ordered,
    }
}
