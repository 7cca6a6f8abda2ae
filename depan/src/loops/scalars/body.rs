//! A loop's statement graph as far as SSA values go.

use std::cell::OnceCell;

use depan_ir::{ControlFlow, Function, LoopId, ModRef, Op, ValueId};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::loops::statements::{Components, Link, Links};

/// The instructions of a loop and of the loops inside it.
pub(super) struct Body<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub within: LoopId,
    pub links: &'a Links<'a>,
    cycles: Components,
    /// By node, whether it depends on memory.
    is_after_load: OnceCell<Vec<bool>>,
}

impl<'a> Body<'a> {
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow, within: LoopId, links: &'a Links<'a>) -> Self {
        Self { function, flow, within, links, cycles: links.components(passes_value), is_after_load: OnceCell::new() }
    }

    /// Whether `value` is defined in the loop.
    pub fn holds(&self, value: ValueId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(self.within, block))
    }

    /// Whether `value` is defined in the loop's header.
    pub fn is_in_header(&self, value: ValueId) -> bool {
        self.function[value].block == Some(self.flow[self.within].header)
    }

    /// The operands of `phi` on edges from inside the loop, each once.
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

    pub fn depends_on_load(&self, value: ValueId) -> bool {
        let reached = || self.links.reached(|value| reads_memory(&self.function[value].op), passes_value);
        self.links.node(value).is_some_and(|node| self.is_after_load.get_or_init(reached)[node.index()])
    }
}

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
