//! What depends on what inside one loop, through operands and through branches.

use depan_ir::{ControlFlow, Function, LoopId, ModRef, Op, ValueId};
use itertools::Itertools;
use petgraph::visit::Dfs;
use smallvec::SmallVec;

use crate::loop_graph::LoopGraph;

/// The instructions of a loop and of the loops inside it.
pub(super) struct Body<'a, 's> {
    pub function: &'a Function<'s>,
    flow: &'a ControlFlow,
    within: LoopId,
    /// The node of a block stands for the way in which an iteration reaches it, which decides among the operands of its
    /// phis. The last node stands for memory.
    dependences: LoopGraph<'a, 's, ()>,
    /// By node, whether it lies on a cycle with another, and whether it depends on memory.
    is_on_cycle: Vec<bool>,
    is_after_load: Vec<bool>,
}

impl<'a, 's> Body<'a, 's> {
    pub fn new(function: &'a Function<'s>, flow: &'a ControlFlow, within: LoopId) -> Self {
        let mut dependences = LoopGraph::new(function, flow, within);
        let (memory, header) = (dependences.graph.add_node(None), flow[within].header);
        for &block in flow.blocks_of(within) {
            let path = dependences.block(block);
            let mut node = path;
            for &user in &function[block].instructions {
                node = petgraph::graph::node_index(node.index() + 1);
                let op = &function[user].op;
                op.for_each_operand(|operand| {
                    dependences
                        .node(operand)
                        .into_iter()
                        .for_each(|from| _ = dependences.graph.add_edge(from, node, ()));
                });
                if matches!(op, Op::Phi(_)) && block != header {
                    dependences.graph.add_edge(path, node, ());
                } else if reads_memory(op) {
                    dependences.graph.add_edge(memory, node, ());
                }
            }
            let onward = || flow.successors(block).iter().filter(|&&next| flow.contains(within, next));
            // A branch that only decides whether to leave the loop chooses no value inside it.
            let terminator = onward().nth(1).map(|_| node);
            for &next in onward().filter(|&&next| next != header) {
                let next = dependences.block(next);
                std::iter::once(path).chain(terminator).for_each(|from| _ = dependences.graph.add_edge(from, next, ()));
            }
        }
        let (numbers, sizes) = dependences.components();
        let is_on_cycle = numbers.iter().map(|&number| sizes[number] > 1).collect();
        let (mut from_memory, mut is_after_load) = (Dfs::new(&dependences.graph, memory), vec![false; numbers.len()]);
        while let Some(node) = from_memory.next(&dependences.graph) {
            is_after_load[node.index()] = true;
        }
        Self { function, flow, within, dependences, is_on_cycle, is_after_load }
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

    /// The instructions in the loop that use `value`, each once, in the order of its blocks.
    pub fn users(&self, value: ValueId) -> SmallVec<[ValueId; 4]> {
        let graph = &self.dependences.graph;
        let latest_first = self.dependences.node(value).into_iter().flat_map(|node| graph.neighbors(node));
        let mut users: SmallVec<_> = latest_first.filter_map(|user| graph[user]).dedup().collect();
        users.reverse();
        users
    }

    /// Whether `value` lies on a cycle with another instruction.
    pub fn feeds_itself(&self, value: ValueId) -> bool {
        self.dependences.node(value).is_some_and(|node| self.is_on_cycle[node.index()])
    }

    pub fn depends_on_load(&self, value: ValueId) -> bool {
        self.dependences.node(value).is_some_and(|node| self.is_after_load[node.index()])
    }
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
