//! Whether a loop can get new blocks on its entry, or a second copy.
//!
//! The two copies of a loop meet in a new block on each exit. That block has a phi for each value of the loop that is used
//! further on, so each such use has to belong to one exit.

use depan_ir::{BlockId, Op, Type, ValueId, calls};
use itertools::Itertools;

use crate::annotatable;
use crate::listing::Local;
use crate::loop_view::{Edge, LoopView};

/// A loop with more instructions than this is not cloned.
const MAX_CLONED_LOOP: usize = 1_000;

/// In a larger nest, a branch before one inner loop costs too little to be worth a copy of the whole.
const MAX_CLONED_NEST: usize = 400;

/// The only edge into a loop. `None` if there are several, or if no block can be put on the edge.
pub(crate) fn splittable_entry(lp: LoopView<'_, '_, '_>) -> Option<Edge> {
    let predecessors = lp.listing.flow.predecessors(lp.header());
    let &from = predecessors.iter().filter(|&&block| !lp.contains(block)).exactly_one().ok()?;
    let entry = Edge { from, to: lp.header() };
    (can_split(lp, entry) && lp.listing.can_be_restructured()).then_some(entry)
}

/// Whether a block can be put on an edge. A `switch` may have the edge several times, and terminators other than `br` need
/// their targets as they are.
fn can_split(lp: LoopView<'_, '_, '_>, edge: Edge) -> bool {
    let function = lp.listing.function;
    match function[function.terminator(edge.from)].op {
        Op::Jump(_) => true,
        Op::Branch { if_true, if_false, .. } => if_true != if_false,
        _ => false,
    }
}

/// The exit by which control has left a loop whenever it reaches `block`, which uses a value of the loop from outside.
pub(crate) fn dominating_exit(lp: LoopView<'_, '_, '_>, block: BlockId) -> Option<Edge> {
    if let Ok(only_exit) = lp.exits().exactly_one() {
        return Some(only_exit);
    }
    let flow = &lp.listing.flow;
    lp.exits().find(|exit| {
        let is_exit_or_backedge = |&from: &BlockId| from == exit.from || flow.dominates(exit.to, from);
        flow.dominates(exit.to, block) && flow.predecessors(exit.to).iter().all(is_exit_or_backedge)
    })
}

/// Whether the text of a loop can be written twice. The caller has to know that the loop's calls may be duplicated.
pub(crate) fn can_clone_loop(lp: LoopView<'_, '_, '_>) -> bool {
    let Some(entry) = splittable_entry(lp) else { return false };
    lp.instructions().count() <= MAX_CLONED_LOOP
        && lp.instructions().all(|instruction| can_clone_instruction(lp, instruction, entry))
        && lp.exits().all(|exit| can_split(lp, exit))
        && can_merge_live_outs(lp)
}

fn can_clone_instruction(lp: LoopView<'_, '_, '_>, instruction: ValueId, entry: Edge) -> bool {
    let definition = &lp.listing.function[instruction];
    // A result without a name takes the next number, so its copy would take the number of another value.
    let has_unnamed_result = definition.ty != Type::Void && !definition.text.starts_with('%');
    if has_unnamed_result {
        return false;
    }
    match &definition.op {
        // Any other predecessor is unreachable, and does not branch to the copy.
        Op::Phi(incoming) => incoming.iter().all(|&(from, _)| from == entry.from || lp.contains(from)),
        _ => true,
    }
}

/// Whether each use of the loop's values in reachable code outside the loop can get a phi on an exit.
fn can_merge_live_outs(lp: LoopView<'_, '_, '_>) -> bool {
    let listing = lp.listing;
    let function = listing.function;
    for block in function.block_ids() {
        if !listing.flow.is_reachable(block) || lp.contains(block) {
            continue;
        }
        for user in listing.instructions(block) {
            // Reading the text is slow. The parsed operands tell enough, unless promotion has hidden some.
            let may_use_loop =
                function[user].promoted || function[user].op.operands().iter().any(|&operand| lp.defines(operand));
            if may_use_loop && !can_merge_operands(lp, user, block) {
                return false;
            }
        }
    }
    true
}

fn can_merge_operands(lp: LoopView<'_, '_, '_>, user: ValueId, user_block: BlockId) -> bool {
    let listing = lp.listing;
    for mention in listing.operands(user) {
        let Local::Value(value) = mention.local else { continue };
        // A phi uses its operand at the end of the incoming block.
        let used_in = mention.incoming_block.unwrap_or(user_block);
        if !lp.defines(value) || !listing.flow.is_reachable(used_in) {
            continue;
        }
        let has_one_exit = lp.contains(used_in) || dominating_exit(lp, used_in).is_some();
        if !has_one_exit || listing.type_of(value).is_none() {
            return false;
        }
    }
    true
}

/// Whether a loop is a small nest of plain code, which can have a second copy as a whole.
pub(crate) fn can_clone_nest(nest: LoopView<'_, '_, '_>) -> bool {
    let may_be_duplicated = |value: ValueId| match &nest.listing.function[value].op {
        // Any other call may be `noduplicate` or convergent.
        Op::Call(call) => calls::is_hint(call) || calls::is_arithmetic(call) || calls::is_memory_intrinsic(call),
        Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) => true,
        op => !op.is_terminator(),
    };
    nest.instructions().count() <= MAX_CLONED_NEST
        && nest.instructions().all(may_be_duplicated)
        && annotatable::has_plain_accesses(nest)
        && !nest.has_promoted_accesses()
        && annotatable::accepts_metadata(nest)
        && can_clone_loop(nest)
}
