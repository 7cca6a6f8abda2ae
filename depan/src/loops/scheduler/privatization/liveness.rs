//! Whether what a loop leaves in an object can be seen later, and whether it brings anything into an iteration.
//!
//! # Why it cannot
//!
//! A stack object ends with its function, and holds nothing after a lifetime marker. So only a read that the loop's exits
//! reach before such a marker can see it, or one in a later entry to the loop that has no copy of its own.

use depan_ir::{BlockId, CastOp, ModRef, Op, ValueId};
use depan_scev::{ExprId, Kind, Scev};
use rustc_hash::FxHashSet;

use super::copy::precedes;
use crate::access::{Entries, Site};
use crate::alias::Relation;
use crate::loops::statements::StatementGraph;

/// The `alloca` that a base is.
pub(super) fn stack_object(scev: &Scev<'_>, base: ExprId) -> Option<ValueId> {
    let Kind::Unknown(value) = *scev.expr(base).kind() else { return None };
    matches!(scev.function()[value].op, Op::Alloca(_)).then_some(value)
}

/// Whether an instruction leaves nothing of what an object held: it is the object's `alloca`, or a lifetime marker for it.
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

/// Whether nothing after an entry to the loop can see what some sites write to an object.
///
/// `is_blind_in_later_entry` says of a site of the loop that it will not read those bytes when the loop is entered again.
pub(super) fn is_dead_after(
    graph: &StatementGraph<'_>,
    object: ValueId,
    sites: &[&Site],
    is_blind_in_later_entry: impl Fn(&Site) -> bool,
) -> bool {
    let natural_loop = &graph.flow[graph.id];
    if graph.members.iter().any(|&access| graph.accesses.layout.place(access).is_reentered) {
        return false;
    }
    let reads = possible_readers(graph, sites);
    let is_read_in_later_entry = || {
        // What was found under the assumptions for one entry need not hold in the next.
        let holds_of_all_entries = graph.accesses.entries == Entries::All;
        graph.sites().filter(|site| reads.contains(&site.location.instruction)).any(|read| {
            let is_blind = holds_of_all_entries && is_blind_in_later_entry(read);
            !is_blind && !starts_empty(graph, object, &[read])
        })
    };

    let mut pending: Vec<BlockId> = natural_loop.exits.iter().map(|&(_, target)| target).collect();
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            continue;
        }
        if block == natural_loop.header {
            if is_read_in_later_entry() {
                return false;
            }
            continue;
        }
        let mut instructions = graph.function[block].instructions.iter();
        match instructions.find(|&&instruction| reads.contains(&instruction) || clears(graph, instruction, object)) {
            Some(first) if reads.contains(first) => return false,
            Some(_) => {}
            None => pending.extend(graph.flow.successors(block)),
        }
    }
    true
}

/// The instructions of the function that aliasing does not keep from reading the bytes of some sites.
fn possible_readers(graph: &StatementGraph<'_>, sites: &[&Site]) -> FxHashSet<ValueId> {
    let memory = &graph.accesses.aliasing.memory;
    let classes: FxHashSet<_> = sites.iter().map(|site| site.location.class).collect();
    let may_meet = |other| classes.iter().any(|&class| !matches!(memory.relation(class, other), Relation::Disjoint(_)));
    let reads = memory.locations().iter().filter(|other| other.effect.contains(ModRef::READ) && may_meet(other.class));
    reads.map(|read| read.instruction).collect()
}

/// Whether what a promoted stack slot holds at one of `starts` may be loaded, on a path through blocks that are `allowed`.
pub(crate) fn is_live_at(
    graph: &StatementGraph<'_>,
    slot: ValueId,
    starts: impl IntoIterator<Item = BlockId>,
    allowed: impl Fn(BlockId) -> bool,
) -> bool {
    let function = graph.function;
    let touches_slot = |&&instruction: &&ValueId| {
        let accesses_slot = || function.promoted_access(instruction).is_some_and(|access| access.pointer == slot);
        function[instruction].promoted && accesses_slot() || clears(graph, instruction, slot)
    };
    let mut pending = Vec::from_iter(starts);
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if !allowed(block) || !seen.insert(block) {
            continue;
        }
        match function[block].instructions.iter().find(touches_slot) {
            Some(&first) if function[first].opcode() == "load" => return true,
            Some(_) => {}
            None => pending.extend(graph.flow.successors(block)),
        }
    }
    false
}
