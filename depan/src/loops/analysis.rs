//! The analysis of one loop in a scenario: its statement graph, and the class of each header phi.

use depan_ir::{LoopId, ModRef, Op, ValueId};
use depan_scev::Scev;
use rustc_hash::FxHashSet;

use super::scalars;
use super::scenario::Scenario;
use super::statements::{StatementGraph, is_forwarded_store, may_stop, slices};
use crate::access::header_phis;
use crate::alias::Extent;
use crate::report::{Licence, Recurrence, RecurrenceKind};

/// What the scheduler reads.
pub(crate) struct LoopAnalysis<'a> {
    pub graph: StatementGraph<'a>,
    /// One for each header phi. A fixed-order phi may yet lie on a cycle through memory, which the scheduler finds.
    pub recurrences: Vec<Recurrence>,
    /// The partial values of the reductions.
    pub partials: FxHashSet<ValueId>,
    /// The first call that cannot be made for several lanes, since it has side effects or may not return.
    pub scalar_call: Option<ValueId>,
}

impl<'a> LoopAnalysis<'a> {
    pub fn new(scev: &mut Scev<'_>, scenario: &'a Scenario<'a>, id: LoopId) -> Self {
        let graph = StatementGraph::new(scev, scenario, id);
        Self::of(scev, graph)
    }

    pub fn of(scev: &mut Scev<'_>, graph: StatementGraph<'a>) -> Self {
        let StatementGraph { scenario, id, .. } = graph;
        let (mut recurrences, partials) =
            scalars::classify(graph.function, graph.flow, id, &graph.inductions, || graph.value_links(), scenario.uses);
        let counter = counter(&graph);
        let may_reassociate = scenario.options.licences.contains(&Licence::Reassociation);
        for Recurrence { phi, kind, is_counter } in &mut recurrences {
            let stands_for_a_dependence = match kind {
                RecurrenceKind::FloatInduction { .. } => is_forwarded_store(scev, graph.accesses, id, *phi),
                _ => graph.forwarded_stores.contains(phi),
            };
            if stands_for_a_dependence {
                *kind = RecurrenceKind::Other;
            }
            if may_reassociate
                && let RecurrenceKind::Reduction { needs_reassociation, .. }
                | RecurrenceKind::FloatInduction { needs_reassociation } = kind
            {
                *needs_reassociation = false;
            }
            *is_counter = counter == Some(*phi);
        }
        let scalar_call = graph.instructions().find(|&instruction| is_scalar_call(&graph, instruction));
        Self { graph, recurrences, partials, scalar_call }
    }

    /// Whether nothing but memory ties the iterations to their order: their number is known on entry, each runs to its end, and
    /// each header phi is an induction or a reduction that may be regrouped.
    pub fn is_ordered_only_by_memory(&self) -> bool {
        self.graph.is_counted()
            && !self.graph.may_stop
            && self.recurrences.iter().all(|recurrence| recurrence.kind.allows_any_order())
    }
}

/// The induction that counts the loop: the only one, or else the first that its counting exit tests.
fn counter(graph: &StatementGraph<'_>) -> Option<ValueId> {
    if let [only] = graph.inductions[..] {
        return Some(only);
    }
    let header = graph.flow[graph.id].header;
    let mut tested = slices::Slice::default();
    let mut pending = vec![graph.counting_exit()?];
    while let Some(value) = pending.pop() {
        let definition = &graph.function[value];
        let is_header_phi = definition.block == Some(header) && matches!(definition.op, Op::Phi(_));
        if graph.contains(value) && tested.insert(value) && !is_header_phi {
            pending.extend(definition.op.operands());
        }
    }
    header_phis(graph.function, graph.flow, graph.id).find(|phi| tested.contains(phi) && graph.inductions.contains(phi))
}

/// Whether an instruction is a call that has side effects or may not return.
fn is_scalar_call(graph: &StatementGraph<'_>, instruction: ValueId) -> bool {
    let op = &graph.function[instruction].op;
    let Op::Call(call) = op else { return may_stop(op) };
    if graph.accesses.aliasing.memory.is_marker(instruction) {
        return false;
    }
    if may_stop(op) {
        return true;
    }
    let effects = call.attributes.memory;
    let writes = (effects.arguments | effects.inaccessible | effects.errno | effects.other).contains(ModRef::WRITE);
    let is_masked_access = call.intrinsic().is_some_and(|name| name.starts_with("masked."));
    writes && !is_masked_access && !is_memory_transfer(graph, instruction)
}

/// Whether a call is `memset`, `memcpy` or `memmove`, which are accesses like any other.
fn is_memory_transfer(graph: &StatementGraph<'_>, call: ValueId) -> bool {
    let Some(access) = graph.accesses.id_of(call) else { return false };
    graph
        .accesses
        .sites
        .of(access)
        .iter()
        .any(|site| matches!(site.location.extent, Extent::Bytes(_) | Extent::Elements(..)))
}
