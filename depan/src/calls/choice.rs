//! Which loops are worth a second analysis with their callees in place. A wrong guess costs time or precision, and no more.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, ValueId};
use depan_scev::{ExprId, Scev};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::inlining::Inlining;
use crate::access::{Accesses, Footprint, Site};
use crate::limits::{Limit, Reached};
use crate::loops::scenario::Scenario;
use crate::loops::scheduler::may_be_parallel_but_for_calls;
use crate::loops::statements::{StatementGraph, may_stop};
use crate::loops::uses::Uses;

/// A loop with at most this many instructions, those of its callees included, is always looked into if its function is small.
const SMALL_LOOP: usize = 120;

/// The most values of a function that counts as small.
const SMALL_FUNCTION: usize = 400;

/// A write of more bytes than this fills an array or a structure, and is not the write of one scalar.
const LARGEST_SCALAR: u64 = 16;

/// The outermost loops whose calls are all known, and that may turn out parallel or are small.
#[derive(Default)]
pub(super) struct Chosen {
    pub loops: Vec<LoopId>,
    /// The calls in those loops that are known by a body, ascending.
    pub calls: Vec<ValueId>,
    /// The limits that have kept other loops from being chosen.
    pub reached: Reached,
}

pub(super) fn choose(scev: &mut Scev<'_>, scenario: &Scenario<'_>) -> Chosen {
    let accesses = scenario.accesses;
    let (function, flow) = (accesses.names.function, accesses.aliasing.flow);
    let mut chosen = Chosen::default();
    if flow.has_irreducible_cycles() || accesses.layout.places.iter().flatten().any(|place| place.is_reentered) {
        return chosen;
    }
    let calls = CallsInLoops::of(scenario);
    let mut instructions_left = scenario.options.limits.count(Limit::CalleeInstructions);
    for id in flow.loop_ids().filter(|&id| accesses.coverage.is_judged(id)) {
        let inside = calls.with_body.iter().filter(|call| flow.contains(id, call.block));
        let size: usize = inside.clone().map(|call| call.instructions).sum();
        let is_in_chosen_loop = chosen.loops.last().is_some_and(|&outer| flow.encloses(outer, id));
        if size == 0 || is_in_chosen_loop || calls.loops_that_may_stop.contains(&id) {
            continue;
        }
        let past_limits = Reached::when(size > instructions_left, Limit::CalleeInstructions)
            | Reached::when(calls.loops_with_costly_callee.contains(&id), Limit::ExportedStores);
        if !past_limits.is_empty() {
            chosen.reached |= past_limits;
            continue;
        }
        let is_cheap = function.values.len() <= SMALL_FUNCTION && size_of_loop(function, flow, id) + size <= SMALL_LOOP;
        if is_cheap || may_be_parallel(scev, scenario, id) {
            instructions_left -= size;
            chosen.loops.push(id);
            chosen.calls.extend(inside.map(|call| call.call));
        }
    }
    chosen.calls.sort_unstable();
    chosen
}

fn may_be_parallel(scev: &mut Scev<'_>, scenario: &Scenario<'_>, id: LoopId) -> bool {
    let graph = StatementGraph::new(scev, scenario, id);
    may_be_parallel_but_for_calls(scev, graph)
}

fn size_of_loop(function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> usize {
    flow.blocks_of(id).iter().map(|&block| function[block].instructions.len()).sum()
}

struct CallWithBody {
    call: ValueId,
    block: BlockId,
    /// How many inlining it would add.
    instructions: usize,
}

#[derive(Default)]
struct CallsInLoops {
    with_body: Vec<CallWithBody>,
    /// The loops around a call that has no body and may not return.
    loops_that_may_stop: FxHashSet<LoopId>,
    /// The loops around a call that is past [`Limit::ExportedStores`].
    loops_with_costly_callee: FxHashSet<LoopId>,
}

impl CallsInLoops {
    fn of(scenario: &Scenario<'_>) -> Self {
        let names = &scenario.accesses.names;
        let (function, flow, limits) = (names.function, names.flow, &scenario.options.limits);
        let mut calls = Self::default();
        for block in function.block_ids() {
            let Some(id) = flow.loop_of(block) else { continue };
            for &call in &function[block].instructions {
                let op = &function[call].op;
                // Nothing will be inlined in a loop that may stop, nor in those around it.
                if !matches!(op, Op::Call(_) | Op::Opaque(_)) || calls.loops_that_may_stop.contains(&id) {
                    continue;
                }
                if let Some(size) = names.module.inlined_size(function, call, limits.count(Limit::CalleeInstructions)) {
                    calls.with_body.push(CallWithBody { call, block, instructions: size.instructions });
                    if size.exported_stores > limits.count(Limit::ExportedStores) {
                        calls.loops_with_costly_callee.extend(flow.nest_of(block));
                    }
                } else if may_stop(op) {
                    calls.loops_that_may_stop.extend(flow.nest_of(block));
                }
            }
        }
        calls
    }
}

/// Of the caller's loops that are in a `chosen` one and have an inlined call, those whose pairs are worth testing.
pub(super) fn worth_testing(
    scev: &Scev<'_>,
    inlining: &Inlining<'_>,
    accesses: &Accesses<'_>,
    uses: &Uses<'_>,
    chosen: &[LoopId],
) -> Vec<LoopId> {
    let flow = inlining.caller_flow();
    let blocks_of_calls = inlining.calls().iter().filter_map(|&call| inlining.caller.names.function[call].block);
    let with_calls = blocks_of_calls.flat_map(|block| flow.nest_of(block)).unique();
    let is_worth_it = |&id: &LoopId| {
        let in_copy = inlining.loop_in_copy(id);
        size_of_loop(inlining.function(), &inlining.flow, in_copy) <= SMALL_LOOP
            || !keeps_state(scev, accesses, uses, in_copy)
    };
    with_calls.filter(|&id| chosen.iter().any(|&outer| flow.encloses(outer, id))).filter(is_worth_it).collect()
}

/// Whether a loop with its callees in place plainly keeps state in memory, as a reader of bits or a generator of numbers
/// does: it starts by reading a fixed place that it also writes, and not as a reduction would.
fn keeps_state(scev: &Scev<'_>, accesses: &Accesses<'_>, uses: &Uses<'_>, id: LoopId) -> bool {
    let mut sites_by_place: IndexMap<_, Vec<&Site>> = IndexMap::new();
    for site in accesses.sites_inside(id).sorted_by_key(|site| accesses.layout.place(site.access).order) {
        let Some(Footprint { address, .. }) = &site.footprint else { continue };
        if address.offset().as_constant().is_some() && scev.is_invariant(address.base(), id) {
            sites_by_place.entry((address.base(), address.offset())).or_default().push(site);
        }
    }
    let looks_like_update = |pair: &[&Site]| {
        let [load, store] = pair else { return false };
        !load.writes() && store.writes() && uses.of(load.location.instruction).len() <= 2
    };
    sites_by_place.iter().any(|(&(base, _), sites)| {
        let is_read_and_then_written = !sites[0].writes() && sites.iter().any(|site| site.writes());
        is_read_and_then_written && !sites.chunks(2).all(looks_like_update) && !may_be_filled(accesses, id, base)
    })
}

/// An inner loop or a `memset` may have filled a local array before a constant index reads it.
fn may_be_filled(accesses: &Accesses<'_>, id: LoopId, base: ExprId) -> bool {
    let writes = accesses.sites_inside(id).filter(|site| site.writes() && site.base() == Some(base));
    writes.filter_map(|site| site.footprint.as_ref()).any(|write| {
        write.address.offset().as_constant().is_none() || write.constant_size().is_none_or(|size| size > LARGEST_SCALAR)
    })
}
