//! The loads of bases and bounds that would not change in a loop, if only its stores stayed off them.
//!
//! This module chooses what to assume. [`Memory::assuming`](crate::alias::Memory::assuming) says what follows from it.
//!
//! # Why a check can show that the stores stay off
//!
//! ```c
//! for (i = 0; i < list->length; i++) list->items[i] = 0;    // `items[0 .. length)` misses `length` and `items`
//! ```
//!
//! Assume that the loads do not change, and compute the bytes that each store then touches. If those bytes miss the loads,
//! no store can be the first to change a load: up to that store the assumption was true, and so was all that had been
//! computed from it.

use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Scev, Sign};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::access::{Names, SiteId, header_phis};
use crate::alias::{Assumption, Consequences, Equality, is_plain_load};
use crate::checks::{TermWriter, apply};
use crate::limits::{Limits, Reached};
use crate::loops::statements::slices::Slice;
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{Check, CheckKind, Operator};

/// What is assumed of the loads that the addresses and exits of one loop are computed from.
#[derive(Default)]
pub(crate) struct Reloads {
    /// The loads that are taken not to change, in the order of the blocks. A plan has to keep the stores off each of them.
    pub fixed: Vec<ValueId>,
    /// Loads, each with a dominating value that it then repeats.
    pub equal: Vec<(ValueId, ValueId)>,
    /// Loads, each with another that reads the same but may not have run, as the bounds of two inner loops do.
    pub twins: Vec<(ValueId, ValueId)>,
    /// The pairs in `equal` that only a check can show: a load, and the value that the first iteration has in its place.
    pub compared: Vec<(ValueId, ValueId)>,
    /// Whether some load is *steady*: it is known not to change, but only a plan's check can read it before the loop.
    pub has_steady: bool,
    /// The limits that may have hidden a fixed load, or a value that it equals.
    pub reached: Reached,
}

/// An assumption while it is being chosen, with what follows from it so far.
struct Trial<'t, 'g> {
    graph: &'t StatementGraph<'g>,
    limits: &'t Limits,
    /// The loads that are not known to stay the same, and that may yet become fixed.
    candidates: Vec<ValueId>,
    assumption: Assumption,
    consequences: Consequences<'g>,
}

impl<'g> Trial<'_, 'g> {
    fn consequences_of(graph: &StatementGraph<'g>, assumption: &Assumption, limits: &Limits) -> Consequences<'g> {
        graph.accesses.aliasing.memory.assuming(graph.function, graph.flow, assumption, limits)
    }

    /// Takes nothing for granted of a load to whose very address the loop stores. No check could keep the store off it.
    fn give_up_overwritten_loads(&mut self) {
        let overwritten = overwritten_loads(self.graph, &self.consequences, &self.candidates);
        if !overwritten.is_empty() {
            self.candidates.retain(|load| !overwritten.contains(load));
            self.assumption.unwritten.retain(|load| !overwritten.contains(load));
            self.consequences = Self::consequences_of(self.graph, &self.assumption, self.limits);
        }
    }

    /// An optimizer may give the first iteration a value from before the loop, and reload it for each later one. Such a phi does
    /// not change if the reload equals that value, so this assumes it. `size` is that of the slice which holds the phi.
    fn assume_phi_keeps_its_value(&mut self, phi: ValueId, size: usize) {
        let Some(Difference { start, next }) = only_difference(self.graph, &self.consequences, phi, size) else {
            return;
        };
        let load = self.graph.accesses.aliasing.memory.repeated(next);
        let is_fixed = self.candidates.contains(&load) && self.consequences.is_fixed(load);
        let is_new = self.assumption.contents.iter().all(|&(compared, _)| compared != load);
        if is_fixed && is_new {
            self.assumption.contents.push((load, start));
            self.consequences = Self::consequences_of(self.graph, &self.assumption, self.limits);
        }
    }

    fn into_reloads(self, has_steady: bool) -> Reloads {
        let Self { candidates, assumption, consequences, .. } = self;
        let mut reloads = Reloads { has_steady, reached: consequences.reached, ..Reloads::default() };
        for &load in &assumption.unwritten {
            match consequences.equality(load) {
                Some(Equality::Repeats(value) | Equality::Assumed(value)) => reloads.equal.push((load, value)),
                Some(Equality::Twin(twin)) => reloads.twins.push((load, twin)),
                None => {}
            }
        }
        // A load that nothing writes may still change, since its address may.
        reloads.fixed = candidates.into_iter().filter(|&load| consequences.is_fixed(load)).collect();
        reloads.compared = assumption.contents;
        reloads
    }
}

impl Reloads {
    /// Assumes that the loop writes none of the loads which its addresses and exits need, as far as a check could confirm that.
    pub fn of(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, limits: &Limits) -> Reloads {
        let needed = needed_instructions(graph);
        let loads =
            graph.instructions().filter(|load| is_plain_load(&graph.function[*load].op) && needed.contains(load));
        let (steady, mut candidates): (Vec<_>, Vec<_>) =
            loads.partition(|&load| scev.expression(load).is_some_and(|expr| scev.is_invariant(expr, graph.id)));
        candidates.retain(|&load| matches!(graph.function[load].ty, Type::Int(_) | Type::Ptr(_)));
        let has_steady = !steady.is_empty();
        let unwritten = [&possible_twins(graph, steady)[..], &candidates[..]].concat();
        if unwritten.is_empty() {
            return Reloads { has_steady, ..Reloads::default() };
        }

        let is_computation = |value: &ValueId| !matches!(graph.function[*value].op, Op::Load(_));
        let computations = needed.iter().copied().filter(is_computation).collect();
        let assumption = Assumption { within: graph.id, unwritten, contents: Vec::new(), computations };
        let consequences = Trial::consequences_of(graph, &assumption, limits);
        let mut trial = Trial { graph, limits, candidates, assumption, consequences };
        trial.give_up_overwritten_loads();
        for phi in header_phis(graph.function, graph.flow, graph.id).filter(|phi| needed.contains(phi)) {
            trial.assume_phi_keeps_its_value(phi, needed.len());
        }
        trial.into_reloads(has_steady)
    }

    /// The checks that the [compared](Self::compared) loads read on entry what the first iteration has in their place.
    pub fn comparisons(&self, scev: &mut Scev<'_>, names: &Names<'_>, id: LoopId) -> Option<Vec<Check>> {
        // The address of a load may rest on an earlier comparison, so the checks are in the order of the loads.
        let mut in_order = self.compared.clone();
        in_order.sort_by_key(|&(load, _)| self.fixed.iter().position(|&fixed| fixed == load));
        let mut checks = Vec::new();
        for (load, start) in in_order {
            let mut writer = TermWriter { scev, id };
            let sides = [writer.value(load, Sign::Unsigned)?, writer.value(start, Sign::Unsigned)?];
            checks.push(names.check(CheckKind::Reloaded, id, apply(Operator::Eq, sides)));
        }
        Some(checks)
    }

    /// Whether any fixed load is in a slice.
    pub fn bear_on(&self, slice: &Slice) -> bool {
        self.fixed.iter().any(|load| slice.contains(load))
    }
}

/// The site from which a load in a loop gets its bytes: the source of a copy in that loop, or its own.
pub(crate) fn origin(graph: &StatementGraph<'_>, load: ValueId) -> Option<SiteId> {
    let reader = match graph.accesses.aliasing.memory.copy_read_by(load) {
        Some(read) if graph.contains(read.copy) => read.copy,
        _ => load,
    };
    let sites = graph.accesses.sites.ids_of(graph.accesses.id_of(reader)?);
    sites.filter(|&site| !graph.accesses.sites.all[site].writes()).exactly_one().ok()
}

/// The instructions of a loop that its addresses and exits are computed from.
fn needed_instructions(graph: &StatementGraph<'_>) -> Slice {
    let used = slices::whole_slice(graph, slices::addresses(graph).chain(slices::exits(graph)));
    // The core knows a load by the earlier value that it repeats.
    let with_repeated = used.iter().flat_map(|&value| [value, graph.accesses.aliasing.memory.repeated(value)]);
    slices::whole_slice(graph, with_repeated)
}

/// The steady loads that may be worth replacing by a twin. It takes no check to keep the stores off these.
fn possible_twins(graph: &StatementGraph<'_>, mut steady: Vec<ValueId>) -> Vec<ValueId> {
    // Twins serve to give inner loops the same bounds and bases.
    if steady.len() < 2 || graph.is_innermost() {
        return Vec::new();
    }
    steady.retain(|&load| {
        // A load that repeats a stored value is steady although its bytes are written.
        let is_unwritten = graph.accesses.aliasing.memory.repeated(load) == load;
        // The core would lose the `!range` of a load that it replaces.
        let has_range = graph.function[load].op.access().is_some_and(|access| access.range_node.is_some());
        is_unwritten && !has_range
    });
    steady
}

/// The `loads` that get their bytes from an address to which the loop also writes.
fn overwritten_loads(graph: &StatementGraph<'_>, consequences: &Consequences<'_>, loads: &[ValueId]) -> Vec<ValueId> {
    let writes = graph.sites().filter(|site| site.writes());
    let written: FxHashSet<_> = writes.filter_map(|site| consequences.number(site.location.pointer?)).collect();
    let is_overwritten = |&load: &ValueId| {
        let pointer = origin(graph, load).and_then(|site| graph.accesses.sites.all[site].location.pointer);
        let Some(pointer) = pointer else { return true };
        consequences.number(pointer).is_some_and(|address| written.contains(&address))
    };
    loads.iter().copied().filter(is_overwritten).collect()
}

/// Two values that have the same place in the computations of a header phi's two inputs.
#[derive(Clone, Copy)]
struct Difference {
    /// A value from before the loop, in the input on entry.
    start: ValueId,
    /// A value in the loop that does not change, in the input on the back edge.
    next: ValueId,
}

/// The two values that have to be equal for a header phi to keep its first value.
///
/// For a phi of `first + 1` and `reload + 1`, they are `first` and `reload`. `size` bounds the depth of the computation.
fn only_difference(
    graph: &StatementGraph<'_>,
    consequences: &Consequences<'_>,
    phi: ValueId,
    size: usize,
) -> Option<Difference> {
    let function = graph.function;
    let Op::Phi(incoming) = &function[phi].op else { return None };
    let mut difference = match incoming[..] {
        [(_, start), (latch, next)] | [(latch, next), (_, start)] if graph.flow.contains(graph.id, latch) => {
            Difference { start, next }
        }
        _ => return None,
    };
    if consequences.number(difference.start)? == consequences.number(difference.next)? {
        return None;
    }
    // Only malformed code can use up the steps, by a value that is computed from itself.
    for _ in 0..size {
        let (start, next) = (&function[difference.start], &function[difference.next]);
        // The input of a phi need not dominate the loop, so a check could not use it.
        if start.opcode() != next.opcode() || matches!(start.op, Op::Phi(_)) || !graph.contains(difference.next) {
            break;
        }
        let operands = start.op.operands().into_iter().zip(next.op.operands());
        let different = operands.filter(|&(start, next)| consequences.number(start) != consequences.number(next));
        let Ok((start, next)) = different.exactly_one() else { break };
        difference = Difference { start, next };
    }
    let Difference { start, next } = difference;
    let is_comparable = function[start].ty == function[next].ty && !graph.contains(start) && graph.contains(next);
    is_comparable.then_some(difference)
}
