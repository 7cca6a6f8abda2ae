//! A loop's statement graph as far as SSA values go.

use std::cell::OnceCell;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ModRef, Op, ValueId};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::loops::statements::{Components, Link, Links};

/// The instructions of a loop and of the loops inside it.
pub(super) struct Body<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub within: LoopId,
    pub links: &'a Links<'a>,
    /// The strongly connected components of the links that [pass a value](passes_value).
    cycles: Components,
    /// By node, whether it depends on memory.
    is_after_load: OnceCell<Vec<bool>>,
}

impl<'a> Body<'a> {
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow, within: LoopId, links: &'a Links<'a>) -> Self {
        Self { function, flow, within, links, cycles: links.components(passes_value), is_after_load: OnceCell::new() }
    }

    pub fn op(&self, value: ValueId) -> &'a Op<'a> {
        &self.function[value].op
    }

    /// The value of a constant integer, read as signed.
    pub fn constant(&self, value: ValueId) -> Option<i64> {
        self.op(value).as_int()?.to_i64()
    }

    /// Whether `value` is defined in the loop.
    pub fn defines(&self, value: ValueId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(self.within, block))
    }

    /// Whether `value` is defined in the loop's header.
    pub fn is_in_header(&self, value: ValueId) -> bool {
        self.function[value].block == Some(self.flow[self.within].header)
    }

    /// The blocks from which the loop can be left.
    pub fn exiting_blocks(&self) -> impl Iterator<Item = BlockId> {
        self.flow[self.within].exits.iter().map(|&(exiting, _)| exiting)
    }

    /// The blocks from which the next iteration can start.
    pub fn latches(&self) -> impl Iterator<Item = BlockId> {
        self.flow[self.within].latches.iter().copied()
    }

    /// The operands of `phi` on edges from inside the loop, each once. A header phi takes them in the next iteration.
    pub fn next_values(&self, phi: ValueId) -> SmallVec<[ValueId; 2]> {
        let Op::Phi(incoming) = &self.function[phi].op else { return SmallVec::new() };
        let inside = incoming.iter().filter(|&&(block, _)| self.flow.contains(self.within, block));
        inside.map(|&(_, value)| value).sorted_unstable().dedup().collect()
    }

    /// Whether `value` lies on a cycle with another instruction.
    pub fn feeds_itself(&self, value: ValueId) -> bool {
        self.links.node(value).is_some_and(|node| self.cycles.is_on_cycle(node))
    }

    /// Whether each of two values depends on the other.
    pub fn are_on_one_cycle(&self, a: ValueId, b: ValueId) -> bool {
        self.links.node(a).zip(self.links.node(b)).is_some_and(|(a, b)| self.cycles.of(a) == self.cycles.of(b))
    }

    /// Whether `value` depends on something that the loop reads from memory.
    pub fn depends_on_load(&self, value: ValueId) -> bool {
        let Some(node) = self.links.node(value) else { return false };
        let reached_from_loads = || self.links.reached(|source| reads_memory(self.op(source)), passes_value);
        self.is_after_load.get_or_init(reached_from_loads)[node.index()]
    }
}

/// Whether a link has a say in what an SSA value is, as an operand or as the branch that picks one.
fn passes_value(link: Link) -> bool {
    matches!(link, Link::Operand | Link::Control | Link::NextValue | Link::Step | Link::Latch)
}

fn reads_memory(op: &Op<'_>) -> bool {
    match op {
        Op::Load(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Opaque(_) => true,
        Op::Call(call) => {
            let effects = call.attributes.memory;
            (effects.arguments | effects.inaccessible | effects.errno | effects.other).contains(ModRef::READ)
        }
        _ => false,
    }
}
