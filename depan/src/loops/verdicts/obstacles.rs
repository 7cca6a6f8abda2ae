//! What stands in a vectorizer's way besides dependences through memory.

use depan_ir::{ModRef, Op, ValueId};
use depan_scev::{ExitCount, TripCount};

use crate::access::{Accesses, Site};
use crate::alias::Extent;
use crate::loops::statements::{StatementGraph, Subject, may_stop};
use crate::report::{Obstacle, Recurrence, RecurrenceKind};

/// Each obstacle with the first instruction to blame.
pub(super) fn obstacles(
    graph: &StatementGraph<'_>,
    call: Option<ValueId>,
    recurrences: &[Recurrence],
) -> Vec<(Obstacle, Option<ValueId>)> {
    let function = graph.function;
    let counting = counting_exit(graph);
    let exits = || graph.count.exits.iter().filter(|exit| exit.1 != ExitCount::Never);
    let early = exits().map(|exit| function.terminator(exit.0)).find(|&exit| Some(exit) != counting);
    let uncounted = exits().find(|exit| exit.1.exact().is_none()).map(|exit| function.terminator(exit.0));
    let phi_where = |test: fn(&RecurrenceKind) -> bool| {
        recurrences.iter().find(|recurrence| test(&recurrence.kind)).map(|found| Some(found.phi))
    };
    let found = [
        (Obstacle::Call, call.map(Some)),
        (Obstacle::EarlyExit, early.map(Some)),
        (Obstacle::UnknownTripCount, graph.count.total.exact().is_none().then_some(uncounted)),
        (Obstacle::Recurrence, phi_where(|kind| *kind == RecurrenceKind::Other)),
        (Obstacle::Reassociation, phi_where(RecurrenceKind::needs_reassociation)),
        (Obstacle::Irreducible, graph.has_irreducible_cycle().then_some(None)),
        (Obstacle::Wait, graph.wait.map(Some)),
    ];
    found.into_iter().filter_map(|(obstacle, blamed)| Some((obstacle, blamed?))).collect()
}

/// An access by which a loop may wait for another thread or a device, which may in turn wait for what the program does
/// first. That takes a loop with no bound, such as `while (atomic_load(&ack) != i);`.
pub(super) fn wait(subject: &Subject<'_>, count: &TripCount, accesses: &[usize]) -> Option<ValueId> {
    let mut sites =
        accesses.iter().filter(|_| count.total.limit().is_none()).flat_map(|&access| subject.accesses.sites.of(access));
    // LLVM counts an atomic load in a callee as a write. A callee that may not return is an obstacle as it is.
    let may_poll = |site: &Site| match &subject.accesses.aliasing.function[site.location.instruction].op {
        op @ Op::Call(call) => call.intrinsic().is_none() && !may_stop(op) && (site.writes() || site.location.ordered),
        _ => site.location.ordered,
    };
    sites.find(|site| may_poll(site)).map(|site| site.location.instruction)
}

/// The branch that counts the iterations: the last exit with a count, or else the last.
pub(super) fn counting_exit(graph: &StatementGraph<'_>) -> Option<ValueId> {
    let exits = || graph.count.exits.iter().filter(|exit| exit.1 != ExitCount::Never);
    let exit = exits().rfind(|exit| exit.1.exact().is_some()).or_else(|| exits().next_back())?;
    Some(graph.function.terminator(exit.0))
}

/// The first call that has side effects or may not return. `memset`, `memcpy` and `memmove` are accesses like any other.
pub(super) fn troublesome_call(graph: &StatementGraph<'_>, accesses: &Accesses<'_>) -> Option<ValueId> {
    let is_transfer = |call: ValueId| {
        let sites = accesses.id_of(call).map_or(&[][..], |access| accesses.sites.of(access));
        !may_stop(&graph.function[call].op) && sites.iter().any(|site| matches!(site.location.extent, Extent::Bytes(_)))
    };
    let is_harmless = |call: ValueId| accesses.aliasing.memory.is_marker(call) || is_transfer(call);
    graph.instructions().find(|&value| is_troublesome_call(&graph.function[value].op) && !is_harmless(value))
}

fn is_troublesome_call(op: &Op<'_>) -> bool {
    let Op::Call(call) = op else { return may_stop(op) };
    let memory = call.attributes.memory;
    let writes = (memory.arguments | memory.inaccessible | memory.errno | memory.other).contains(ModRef::WRITE);
    let is_masked_access = call.intrinsic().is_some_and(|name| name.starts_with("masked."));
    may_stop(op) || (writes && !is_masked_access)
}
