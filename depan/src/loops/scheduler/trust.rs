//! The constraints that a plan drops on someone's word, and the needs by which it says so.

use depan_ir::ModRef;
use depan_scev::Scev;

use super::constraints::Constraint;
use super::distinct::Distinctness;
use super::privatization::Candidates;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, Licence, Need};

/// Takes out the constraints that the programmer or the user has ruled out, or may accept the loss of.
pub(super) fn take_on_trust(
    scev: &Scev<'_>,
    graph: &StatementGraph<'_>,
    licences: &[Licence],
    candidates: &Candidates,
    constraints: &mut Vec<Constraint>,
) -> Vec<Need> {
    let mut needs = Vec::new();
    for distinctness in Distinctness::ALL {
        let applies = licences.contains(&distinctness.licence()) && distinctness.concerns(scev, graph);
        if applies && distinctness.narrow(scev, graph, constraints) {
            needs.push(distinctness.need());
        }
    }
    if licences.contains(&Licence::ParallelAccesses) && drop_promised(scev, graph, candidates, constraints) {
        needs.push(Need::ParallelAccesses);
    }
    if drop_between_errno_writes(graph, constraints) {
        needs.push(Need::Errno);
    }
    needs
}

/// Drops what the loop carries between the accesses that `llvm.loop.parallel_accesses` names. Tells whether there was any.
fn drop_promised(
    scev: &Scev<'_>,
    graph: &StatementGraph<'_>,
    candidates: &Candidates,
    constraints: &mut Vec<Constraint>,
) -> bool {
    let Some(promised) = graph.promised_accesses() else { return false };
    let is_promised_away = |constraint: &Constraint| {
        let ends = [constraint.source, constraint.sink];
        // Clang also marks the accesses to the body's own variables, of which each iteration is meant to have a copy.
        let is_between_locals = || ends.iter().all(|&access| candidates.may_be_local(scev, graph, access));
        constraint.is_carried()
            && !constraint.is_certain
            && ends.iter().all(|access| promised.contains(access))
            && !is_between_locals()
    };
    let mut has_dropped_any = false;
    for constraint in std::mem::take(constraints) {
        if is_promised_away(&constraint) {
            has_dropped_any = true;
            constraints.extend(constraint.within_iteration());
        } else {
            constraints.push(constraint);
        }
    }
    has_dropped_any
}

/// The maths library only ever sets `errno`, of which each thread has its own. Tells whether a constraint was dropped.
fn drop_between_errno_writes(graph: &StatementGraph<'_>, constraints: &mut Vec<Constraint>) -> bool {
    let memory = &graph.accesses.aliasing.memory;
    let only_sets_errno = |access: AccessId| {
        let mut locations = graph.accesses.sites.of(access).iter().map(|site| &site.location);
        locations.all(|location| memory.is_errno(location.class) && location.effect == ModRef::WRITE)
    };
    let count_before = constraints.len();
    constraints.retain(|constraint| !(only_sets_errno(constraint.source) && only_sets_errno(constraint.sink)));
    constraints.len() < count_before
}
