//! Whether it is worth looking into the callees of a loop, or analysing it again. A wrong guess here costs time or a plan, and never a wrong answer.

use depan_ir::{Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use super::constraints;
use super::privatization::Candidates;
use super::roles::Roles;
use crate::access::SitePair;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::{StatementGraph, slices};
use crate::pairs::{Pair, is_seen_to_hand_over};
use crate::report::{AccessId, Kind, MemoryLink};

/// How many links are searched for an example.
const MAX_LINKS_TRIED: usize = 8;

/// Whether a loop has nothing against a parallel plan that the bodies of its callees could not settle.
pub(crate) fn may_be_parallel_but_for_calls(scev: &mut Scev<'_>, graph: StatementGraph<'_>) -> bool {
    let exits_may_be_counted = graph.count.exits.iter().all(|&(exiting, count)| {
        count.exact().is_some() || compares_induction_with_loads(&graph, graph.function.terminator(exiting))
    });
    if !exits_may_be_counted {
        return false;
    }
    let analysis = LoopAnalysis::of(scev, graph);
    let graph = &analysis.graph;
    let phis_may_have_roles = match Roles::of(scev, &analysis) {
        Ok(roles) => roles.cursors.is_empty() && roles.fixed_order.iter().all(|&phi| is_reloaded_counter(graph, phi)),
        Err(phi) => is_reloaded_counter(graph, phi),
    };
    if !phis_may_have_roles {
        return false;
    }
    let candidates = Candidates::of(scev, graph);
    constraints::gather(scev, graph, |constraint| candidates.cannot_remove(constraint)).is_some()
}

/// Whether an iteration is seen to read what the one before has written, so that no check and no private copy lets them run at
/// once. With `may_reduce`, the updates of a reduction do not count.
pub(crate) fn needs_the_iteration_before(scev: &Scev<'_>, graph: &StatementGraph<'_>, may_reduce: bool) -> bool {
    let accesses = graph.accesses;
    let candidates = Candidates::of(scev, graph);
    let order_of = |access: AccessId| accesses.layout.place(access).order;
    let comes_before_all_writes = |read: AccessId| {
        let base = accesses.sites.of(read).first().and_then(|site| site.base());
        graph.sites().all(|site| !site.writes() || site.base() != base || order_of(site.access) > order_of(read))
    };
    // Under a premise, `t->sum[j] += x` may turn out to be a reduction although `t` has other accesses.
    let offset_of =
        |access: AccessId| accesses.sites.main_footprint(access).map(|footprint| footprint.address.offset());
    let may_be_reduced =
        |link: &MemoryLink| candidates.may_be_reduced(link.source) || offset_of(link.source) == offset_of(link.sink);
    let is_suspect = |link: &MemoryLink| {
        link.kind == Kind::Flow
            && link.distances.carried == Some(1)
            && !link.is_removable_on_entry
            && graph.analysis.stored.shares_base(link.source, link.sink)
            && !(may_reduce && may_be_reduced(link))
            && comes_before_all_writes(link.sink)
    };
    let hands_over = |(write, read): (AccessId, AccessId)| {
        let [SitePair { site_ids, alias }] = accesses.aliases(write, read)[..] else { return false };
        Pair::of(accesses, site_ids, alias).is_some_and(|pair| is_seen_to_hand_over(scev, &pair, graph.level()))
    };
    let suspects = graph.memory_links().filter(|link| is_suspect(link)).map(|link| (link.source, link.sink));
    !graph.is_in_irreducible_cycle() && suspects.dedup().take(MAX_LINKS_TRIED).any(hands_over)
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
