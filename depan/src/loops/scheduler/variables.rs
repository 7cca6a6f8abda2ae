//! The scalars that the iterations of a loop may not simply share, as a plan lists them.
//!
//! A scalar without a header phi takes nothing from the iteration before, so a copy for each iteration will do.

use depan_ir::{Op, ValueId};
use depan_scev::{Disposition, Scev};
use itertools::Itertools;

use super::privatization::is_live_at;
use super::roles::Roles;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{Role, Variable};

const LAST_PRIVATE: Role = Role::LastPrivate { conditional: false };

/// The header phis, then the other values that are used after the loop, then the other stack slots that the loop writes.
pub(super) fn scalars(scev: &mut Scev<'_>, analysis: &LoopAnalysis<'_>, roles: &Roles) -> Vec<Variable> {
    let graph = &analysis.graph;
    let variable = |value, role, accesses| Variable::new(graph.accesses.names.variable(value), value, role, accesses);
    let mut variables = Vec::new();
    for phi in &roles.phis {
        variables.push(variable(phi.phi, phi.role.clone(), Vec::from_iter(phi.store_of_total)));
    }
    for value in graph.instructions() {
        if needs_last_value(scev, analysis, roles, value) {
            variables.push(variable(value, LAST_PRIVATE, Vec::new()));
        }
    }
    for slot in slots_without_phi(analysis, roles) {
        variables.extend(roles_of_slot(graph, slot).into_iter().map(|role| variable(slot, role, Vec::new())));
    }
    variables
}

/// Whether a value is used after the loop, and neither a role nor a closed form says what it is there.
fn needs_last_value(scev: &mut Scev<'_>, analysis: &LoopAnalysis<'_>, roles: &Roles, value: ValueId) -> bool {
    let graph = &analysis.graph;
    if graph.function[value].promoted || graph.scenario.uses.of(value).iter().all(|&user| graph.contains(user)) {
        return false;
    }
    let belongs_to_a_phi = analysis.recurrences.iter().any(|recurrence| recurrence.phi == value)
        || analysis.partials.contains(&value)
        || roles.partials.contains(&value);
    !belongs_to_a_phi && !has_evident_form(scev, graph, value)
}

/// Whether a client can work out the last value from the loop's text. It cannot see what the core knows of a load.
fn has_evident_form(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> bool {
    match scev.expression(value).map(|expr| scev.disposition(expr, graph.id)) {
        Some(Disposition::Invariant) => true,
        Some(Disposition::Computable) => {
            let parts = slices::whole_slice(graph, [value]);
            let mut loads = parts.into_iter().filter(|&part| graph.function[part].op.access().is_some());
            loads.all(|load| scev.expression(load).is_some_and(|expr| scev.is_invariant(expr, graph.id)))
        }
        _ => false,
    }
}

/// The promoted stack slots that the loop stores to, and that neither the counter nor a phi with a role stands for.
fn slots_without_phi(analysis: &LoopAnalysis<'_>, roles: &Roles) -> Vec<ValueId> {
    let function = analysis.graph.function;
    let counters = analysis.recurrences.iter().filter(|recurrence| recurrence.is_counter).map(|counter| counter.phi);
    let phis = counters.chain(roles.phis.iter().map(|role| role.phi));
    let slots_of_phis = phis.filter_map(|phi| function.slot_of(phi)).collect_vec();

    let is_promoted_store = |&value: &ValueId| function[value].promoted && function[value].opcode() == "store";
    let stores = analysis.graph.instructions().filter(is_promoted_store);
    let slots = stores.filter_map(|store| function.promoted_access(store)).map(|access| access.pointer).unique();
    slots.filter(|slot| !slots_of_phis.contains(slot) && matches!(function[*slot].op, Op::Alloca(_))).collect()
}

/// Without a phi that changes, a slot holds the same at the start of each iteration. So each iteration may have a copy of it.
fn roles_of_slot(graph: &StatementGraph<'_>, slot: ValueId) -> Vec<Role> {
    let natural_loop = &graph.flow[graph.id];
    let mut roles = Vec::new();
    if is_live_at(graph, slot, [natural_loop.header], |block| graph.flow.contains(graph.id, block)) {
        roles.push(Role::FirstPrivate);
    }
    if is_live_at(graph, slot, natural_loop.exits.iter().map(|&(_, target)| target), |_| true) {
        roles.push(LAST_PRIVATE);
    }
    if roles.is_empty() {
        roles.push(Role::Private);
    }
    roles
}
