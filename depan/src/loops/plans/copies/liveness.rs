//! Whether what a loop leaves in an object can be seen later, and whether it brings anything into an iteration.
//!
//! # Why it cannot
//!
//! A stack object ends with its function, and holds nothing after a lifetime marker. So only a read that the loop's exits
//! reach before such a marker can see it, or one in a later entry to the loop that has no copy of its own.

use depan_ir::{BlockId, CastOp, ModRef, Op, ValueId};
use depan_scev::{ExprId, Kind, Scev};
use rustc_hash::FxHashSet;

use super::copied::precedes;
use crate::access::{Accesses, Site};
use crate::alias::Relation;
use crate::loops::statements::StatementGraph;

/// The `alloca` that a base is.
pub(super) fn stack_object(scev: &Scev<'_>, base: ExprId) -> Option<ValueId> {
    let Kind::Unknown(value) = *scev.expr(base).kind() else { return None };
    matches!(scev.function()[value].op, Op::Alloca(_)).then_some(value)
}

/// Whether an instruction leaves nothing of what an object held.
fn clears(graph: &StatementGraph<'_>, instruction: ValueId, object: ValueId) -> bool {
    let Op::Call(call) = &graph.function[instruction].op else { return instruction == object };
    let is_object = |&pointer: &ValueId| match graph.function[pointer].op {
        Op::Cast { op: CastOp::BitCast, value, .. } => value == object,
        _ => pointer == object,
    };
    call.intrinsic().is_some_and(|name| name.starts_with("lifetime.")) && call.args.last().is_some_and(is_object)
}

/// Whether each iteration makes the object anew before any of the sites.
pub(super) fn starts_empty(graph: &StatementGraph<'_>, object: ValueId, sites: &[&Site]) -> bool {
    let mut starts = graph.instructions().filter(|&instruction| clears(graph, instruction, object));
    starts.any(|start| sites.iter().all(|site| precedes(graph, start, site.location.instruction)))
}

/// Whether nothing but these sites can see what they write to an object. `is_apart` says so of other sites of the loop.
pub(super) fn is_dead_after(
    scev: &Scev<'_>,
    all: &Accesses<'_>,
    graph: &StatementGraph<'_>,
    (object, sites): (ValueId, &[&Site]),
    is_apart: impl Fn(&Site) -> bool,
) -> bool {
    let (function, flow, memory) = (graph.function, graph.flow, &all.aliasing.memory);
    let classes: FxHashSet<_> = sites.iter().map(|site| site.location.class).collect();
    let may_meet = |class| classes.iter().any(|&own| !matches!(memory.relation(own, class), Relation::Disjoint(_)));
    let reads = memory.locations().iter().filter(|other| other.effect.contains(ModRef::READ) && may_meet(other.class));
    let reads: FxHashSet<ValueId> = reads.map(|read| read.instruction).collect();
    let is_reentered = graph.accesses.iter().any(|&access| all.layout.place(access).is_reentered);

    let (mut pending, mut seen) =
        (Vec::from_iter(flow[graph.id].exits.iter().map(|exit| exit.1)), FxHashSet::default());
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            continue;
        }
        if block == flow[graph.id].header {
            // Another access of the loop may be kept off these bytes now, and still read them in a later entry. So
            // may these sites, in an entry that does not meet the premises of a focus.
            let is_apart =
                |other: &Site| scev.focus().is_none() && is_apart(other) || starts_empty(graph, object, &[other]);
            let mut others = graph.accesses.iter().flat_map(|&access| all.sites.of(access));
            if others.any(|other| reads.contains(&other.location.instruction) && !is_apart(other)) {
                return false;
            }
            continue;
        }
        match function[block].instructions.iter().find(|&&own| reads.contains(&own) || clears(graph, own, object)) {
            Some(found) if reads.contains(found) => return false,
            Some(_) => {}
            None => pending.extend(flow.successors(block)),
        }
    }
    !is_reentered
}

/// Whether what a promoted stack slot holds at one of `starts` may be loaded, on a path that `stays` in some blocks.
pub(crate) fn is_read_from(
    graph: &StatementGraph<'_>,
    slot: ValueId,
    starts: impl IntoIterator<Item = BlockId>,
    stays: impl Fn(BlockId) -> bool,
) -> bool {
    let (function, flow) = (graph.function, graph.flow);
    let is_on_slot = |&&own: &&ValueId| {
        function[own].promoted && function.promoted_access(own).is_some_and(|access| access.pointer == slot)
    };
    let (mut pending, mut seen) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(block) = pending.pop() {
        let is_new = stays(block) && seen.insert(block);
        match is_new
            .then(|| function[block].instructions.iter().find(|own| is_on_slot(own) || clears(graph, **own, slot)))
        {
            Some(Some(&first)) if function[first].opcode() == "load" => return true,
            Some(None) => pending.extend(flow.successors(block)),
            _ => {}
        }
    }
    false
}
