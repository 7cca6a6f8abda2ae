//! Which loops are worth a second analysis with their callees in place.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, ValueId};
use depan_scev::Scev;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::access::{Accesses, Site};
use crate::limits::{Limit, Reached};
use crate::loops::plans;
use crate::loops::scalars::Uses;
use crate::loops::statements::{Subject, may_stop};
use crate::loops::verdicts::Examined;

/// A loop with at most this many instructions, those of its callees included, is always looked into if its function has
/// at most so many.
const SMALL_LOOP: usize = 120;
const SMALL_FUNCTION: usize = 400;

/// A call in a loop that is known by its body.
struct Known {
    call: ValueId,
    block: BlockId,
    instructions: usize,
}

/// The outermost loops whose calls are all known, and that may turn out parallel or are small; and those of their calls
/// that are known by a body, ascending.
pub(super) fn choose(scev: &mut Scev<'_>, subject: &Subject<'_>, reached: &mut Reached) -> (Vec<LoopId>, Vec<ValueId>) {
    let (own, mut room) = (subject.accesses, subject.limits.count(Limit::CalleeInstructions));
    let (function, flow) = (own.names.function, own.aliasing.flow);
    if flow.has_irreducible_cycles() || own.layout.places.iter().flatten().any(|place| place.is_reentered) {
        return Default::default();
    }
    let (known, blocked, costly) = calls(subject, room);
    let uses = Uses::new(function, flow, subject.limits);
    let (mut loops, mut calls) = (Vec::<LoopId>::new(), Vec::new());
    for id in flow.loop_ids().filter(|id| !blocked.contains(id) && !known.is_empty()) {
        let inside = known.iter().filter(|call| flow.contains(id, call.block));
        let size: usize = inside.clone().map(|call| call.instructions).sum();
        if size == 0 || loops.last().is_some_and(|&outer| flow.encloses(outer, id)) {
            continue;
        }
        let lost = Reached::when(size > room, Limit::CalleeInstructions)
            | Reached::when(costly.contains(&id), Limit::ExportedStores);
        let mut may_be_parallel = || {
            let members = own.inside(id).collect_vec();
            let examined = Examined::new(scev, subject, &uses, (id, &members), None);
            plans::may_be_parallel_but_for_calls(scev, subject, &uses, &examined)
        };
        *reached |= lost;
        if lost.is_empty()
            && (function.values.len() <= SMALL_FUNCTION && is_small(function, flow, id, size) || may_be_parallel())
        {
            room -= size;
            loops.push(id);
            calls.extend(inside.map(|call| call.call));
        }
    }
    *reached |= uses.limits_reached();
    calls.sort_unstable();
    (loops, calls)
}

/// The calls that are known by a body, the loops with a call that may not return, and those with a callee past the limit.
fn calls(subject: &Subject<'_>, most: usize) -> (Vec<Known>, FxHashSet<LoopId>, FxHashSet<LoopId>) {
    let (module, function, flow) =
        (subject.accesses.names.module, subject.accesses.names.function, subject.accesses.aliasing.flow);
    let (mut known, mut blocked, mut costly) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for (block, id) in function.block_ids().filter_map(|block| Some((block, flow.loop_of(block)?))) {
        let calls = function[block]
            .instructions
            .iter()
            .filter(|&&value| matches!(function[value].op, Op::Call(_) | Op::Opaque(_)));
        for &call in calls {
            match (!blocked.contains(&id)).then(|| module.inlined_size(function, call, most)).flatten() {
                Some(size) => {
                    known.push(Known { call, block, instructions: size.instructions });
                    if size.exported_stores > subject.limits.count(Limit::ExportedStores) {
                        costly.extend(flow.nest_of(block));
                    }
                }
                None if may_stop(&function[call].op) => blocked.extend(flow.nest_of(block)),
                None => {}
            }
        }
    }
    (known, blocked, costly)
}

/// Whether a loop is small, with so many instructions more.
pub(super) fn is_small(function: &Function<'_>, flow: &ControlFlow, id: LoopId, more: usize) -> bool {
    flow.blocks_of(id).iter().map(|&block| function[block].instructions.len()).sum::<usize>() + more <= SMALL_LOOP
}

/// Whether a loop with its callees in place plainly keeps state in memory, as a reader of bits or a generator of numbers
/// does: it starts by reading a fixed place that it also writes, and not as a reduction would.
pub(super) fn keeps_state(scev: &Scev<'_>, all: &Accesses<'_>, uses: &Uses<'_>, id: LoopId) -> bool {
    let mut cells: IndexMap<_, Vec<_>> = IndexMap::new();
    for site in
        all.inside(id).sorted_by_key(|&access| all.layout.place(access).order).flat_map(|access| all.sites.of(access))
    {
        let Some(address) = site.footprint.as_ref().map(|own| &own.address) else { continue };
        if address.offset().as_constant().is_some() && scev.is_invariant(address.base(), id) {
            cells.entry((address.base(), address.offset())).or_default().push(site);
        }
    }
    // An inner loop may have filled a local array before a constant index reads it.
    let is_filled = |base| {
        let mut writes = all
            .inside(id)
            .flat_map(|access| all.sites.of(access))
            .filter(|site| site.writes() && site.base() == Some(base));
        writes.any(|site| {
            site.footprint.as_ref().is_some_and(|own| {
                own.address.offset().as_constant().is_none() || own.constant_size().is_none_or(|size| size > 16)
            })
        })
    };
    cells.iter().any(|((base, _), sites)| {
        let is_update = |pair: &[&Site]| matches!(pair, [load, store] if !load.writes() && store.writes() && uses.of(load.location.instruction).len() <= 2);
        !sites[0].writes() && sites.iter().any(|site| site.writes()) && !sites.chunks(2).all(is_update) && !is_filled(*base)
    })
}
