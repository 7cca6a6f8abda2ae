//! Whether analysing one entry to a loop again, under assumptions, would give the scheduler the [help](Help) that it asks for.
//!
//! That analysis is costly, so this is told from the first. A wrong guess costs time or a plan, and never a wrong answer.

use depan_ir::{Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use super::premises;
use super::reloads::Reloads;
use crate::loops::scheduler::{Help, Schedules, needs_the_iteration_before, plan_limits};
use crate::loops::statements::{StatementGraph, slices};

/// What to analyse one entry with.
pub(super) struct Assumptions {
    pub reloads: Reloads,
    /// Whether the entry gets as many solver steps as a whole nest.
    pub needs_more_steps: bool,
}

/// `None` if nothing that can be assumed would help.
pub(super) fn assumptions_for(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    schedules: &Schedules,
) -> Option<Assumptions> {
    let mut helps = schedules.helps().collect_vec();
    helps.sort_unstable();
    helps.dedup();
    // The dependences of such a loop have no directions, whatever is assumed.
    if helps.is_empty() || graph.is_in_irreducible_cycle() && graph.memory_links().next().is_some() {
        return None;
    }
    let reloads = Reloads::of(scev, graph, &plan_limits(graph));
    let on_offer = Offer { graph, reloads: &reloads, may_pin_strides: schedules.vector.plan.is_none() };
    // The first analysis has already tried a plan with an uncounted exit. A second is worth it only if it may count every exit.
    if !on_offer.may_count_exits(scev) || !helps.iter().any(|&help| on_offer.gives(scev, help)) {
        return None;
    }
    // Only the lanes of an innermost loop can wait for each other.
    let may_gain_an_order = graph.is_innermost() && !schedules.vector.helps.is_empty();
    let may_reduce = schedules.parallel.plan.is_none();
    if !may_gain_an_order && graph.promised_accesses().is_none() && needs_the_iteration_before(scev, graph, may_reduce)
    {
        return None;
    }
    Some(Assumptions { reloads, needs_more_steps: helps.contains(&Help::MoreSteps) })
}

/// What the analysis of one entry could assume.
struct Offer<'o, 'g> {
    graph: &'o StatementGraph<'g>,
    reloads: &'o Reloads,
    /// A stride of one is assumed only as a last resort for lockstep.
    may_pin_strides: bool,
}

impl Offer<'_, '_> {
    fn gives(&self, scev: &mut Scev<'_>, help: Help) -> bool {
        let graph = self.graph;
        match help {
            // The caller has seen that the exits may be counted.
            Help::TripCount => true,
            // The analysis of one entry has steps of its own, and its checks may read the loads that do not change.
            Help::MoreSteps | Help::LoadsInChecks => true,
            Help::ClosedForm(phi) => self.reloads.bear_on(&slices::whole_slice(graph, [phi])),
            Help::SimplerAddresses => {
                !self.reloads.fixed.is_empty()
                    || self.has_stride_to_pin(scev)
                    || has_chosen_address(graph)
                    || !premises::first_indices(scev, graph).is_empty()
            }
            Help::SubscriptChecks => {
                let nest_is_too_large_for_checks =
                    graph.members.first().is_some_and(|&access| graph.accesses.checked_nests[access].is_none());
                nest_is_too_large_for_checks
                    || self.reloads.has_steady
                    || !premises::inner_counts(scev, graph).is_empty()
            }
        }
    }

    fn has_stride_to_pin(&self, scev: &mut Scev<'_>) -> bool {
        self.may_pin_strides && !premises::unit_strides(scev, self.graph).is_empty()
    }

    /// Whether each exit has a count, or may get one from loads that do not change or from a premise. Any open premise is taken to
    /// serve all exits.
    fn may_count_exits(&self, scev: &mut Scev<'_>) -> bool {
        let graph = self.graph;
        if graph.is_counted() {
            return true;
        }
        let uncounted = graph.exits().filter(|(_, count)| count.exact().is_none());
        let tests = uncounted.map(|(branch, _)| slices::whole_slice(graph, [branch])).collect_vec();
        // The loop has no count, so if no exit lacks one, no exit is ever taken.
        let never_exits = tests.is_empty();
        let exits_on_data = tests.iter().flatten().any(|&value| self.is_data(scev, value));
        if never_exits || exits_on_data {
            return false;
        }
        tests.iter().all(|test| self.reloads.bear_on(test))
            || !premises::for_counts(scev, graph).is_empty()
            || self.has_stride_to_pin(scev)
    }

    /// Whether a value is a load that changes from one iteration to the next, whatever is assumed.
    fn is_data(&self, scev: &mut Scev<'_>, value: ValueId) -> bool {
        matches!(self.graph.function[value].op, Op::Load(_))
            && !self.reloads.fixed.contains(&value)
            && scev.expression(value).is_none_or(|expr| !scev.is_invariant(expr, self.graph.id))
    }
}

/// Whether a `select` or a branch in the loop chooses part of an address. For one entry, each alternative is tested by itself.
fn has_chosen_address(graph: &StatementGraph<'_>) -> bool {
    let StatementGraph { function, flow, .. } = *graph;
    let is_header = |block| flow.loop_of(block).is_some_and(|id| flow[id].header == block);
    let arithmetic = slices::slice(graph, slices::addresses(graph), |op| !matches!(op, Op::Load(_) | Op::Phi(_)));
    arithmetic.into_iter().any(|value| match function[value].op {
        Op::Select { .. } => true,
        Op::Phi(_) => !function[value].block.is_some_and(is_header),
        _ => false,
    })
}
