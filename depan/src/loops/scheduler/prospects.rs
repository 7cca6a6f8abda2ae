//! Whether it is worth looking into the callees of a loop. A wrong guess here costs time or a plan, and never a wrong answer.

use depan_ir::{Op, ValueId};
use depan_scev::Scev;

use super::constraints;
use super::privatization::Candidates;
use super::roles::Roles;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::{StatementGraph, slices};

/// Whether a loop has nothing against a parallel plan that the bodies of its callees could not settle.
pub(crate) fn may_be_parallel_but_for_calls(scev: &mut Scev<'_>, analysis: &LoopAnalysis<'_>) -> bool {
    let graph = &analysis.graph;
    let exits_may_be_counted = graph.count.exits.iter().all(|&(exiting, count)| {
        count.exact().is_some() || compares_induction_with_loads(graph, graph.function.terminator(exiting))
    });
    if !exits_may_be_counted {
        return false;
    }
    let phis_may_have_roles = match Roles::of(scev, analysis) {
        Ok(roles) => roles.cursors.is_empty() && roles.fixed_order.iter().all(|&phi| is_reloaded_counter(graph, phi)),
        Err(phi) => is_reloaded_counter(graph, phi),
    };
    if !phis_may_have_roles {
        return false;
    }
    let candidates = Candidates::of(scev, graph);
    constraints::gather(graph, |constraint| candidates.cannot_remove(constraint)).is_some()
}

/// Such an exit has a count once the callees are known not to change its bound.
fn compares_induction_with_loads(graph: &StatementGraph<'_>, exit: ValueId) -> bool {
    let test = slices::slice(graph, [exit], |op| !matches!(op, Op::Load(_)));
    let phis = test.iter().filter(|&&value| matches!(graph.function[value].op, Op::Phi(_)));
    phis.count() == 1 && test.iter().any(|value| graph.inductions.contains(value))
}

/// Fortran passes a loop's variable by reference, and reloads it to add the step.
fn is_reloaded_counter(graph: &StatementGraph<'_>, phi: ValueId) -> bool {
    let function = graph.function;
    let loads_a_variable = |&value: &ValueId| match &function[value].op {
        Op::Load(access) => matches!(function[access.pointer].op, Op::Alloca(_) | Op::Global(_)),
        _ => false,
    };
    let step = slices::slice(graph, function[phi].op.operands(), |op| matches!(op, Op::Binary { .. }));
    // The addition and the load.
    step.len() == 2 && step.iter().any(loads_a_variable)
}
