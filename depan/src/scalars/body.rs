//! What depends on what inside one loop, through operands and through branches.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ModRef, Op, ValueId};
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The instructions of a loop and of the loops inside it.
pub(super) struct Body<'a, 's> {
    pub function: &'a Function<'s>,
    flow: &'a ControlFlow,
    within: LoopId,
    instructions: FxHashMap<ValueId, Instruction>,
}

#[derive(Default)]
struct Instruction {
    /// Those in the loop, each once.
    users: SmallVec<[ValueId; 2]>,
    feeds_itself: bool,
    depends_on_load: bool,
}

/// A node of the dependence graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(ValueId),
    /// The way in which an iteration reaches a block, which decides among the operands of its phis.
    Path(BlockId),
    Memory,
}

impl<'a, 's> Body<'a, 's> {
    pub fn new(function: &'a Function<'s>, flow: &'a ControlFlow, within: LoopId) -> Self {
        let mut body = Self { function, flow, within, instructions: FxHashMap::default() };
        let mut graph = DiGraph::<Node, ()>::new();
        let memory = graph.add_node(Node::Memory);
        let mut nodes = FxHashMap::<Node, NodeIndex>::from_iter([(Node::Memory, memory)]);
        let mut depend = |from: Node, to: Node| {
            let [from, to] = [from, to].map(|node| *nodes.entry(node).or_insert_with(|| graph.add_node(node)));
            graph.add_edge(from, to, ());
        };
        let header = flow[within].header;
        for &block in flow.blocks_of(within) {
            for &user in &function[block].instructions {
                let op = &function[user].op;
                for operand in op.operands() {
                    if body.holds(operand) {
                        let users = &mut body.instructions.entry(operand).or_default().users;
                        if users.last() != Some(&user) {
                            users.push(user);
                        }
                        depend(Node::Value(operand), Node::Value(user));
                    }
                }
                if matches!(op, Op::Phi(_)) && block != header {
                    depend(Node::Path(block), Node::Value(user));
                } else if reads_memory(op) {
                    depend(Node::Memory, Node::Value(user));
                }
            }
            let onward = || flow.successors(block).iter().filter(|&&next| flow.contains(within, next));
            for &next in onward().filter(|&&next| next != header) {
                depend(Node::Path(block), Node::Path(next));
                // A branch that only decides whether to leave the loop chooses no value inside it.
                if onward().nth(1).is_some() {
                    depend(Node::Value(function.terminator(block)), Node::Path(next));
                }
            }
        }

        let mut note = |node: NodeIndex, set: fn(&mut Instruction)| {
            if let Node::Value(value) = graph[node] {
                set(body.instructions.entry(value).or_default());
            }
        };
        for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1) {
            cycle.into_iter().for_each(|node| note(node, |instruction| instruction.feeds_itself = true));
        }
        let mut from_memory = Dfs::new(&graph, memory);
        while let Some(node) = from_memory.next(&graph) {
            note(node, |instruction| instruction.depends_on_load = true);
        }
        body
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
        inside.map(|&(_, value)| value).unique().collect()
    }

    /// The instructions in the loop that use `value`.
    pub fn users(&self, value: ValueId) -> &[ValueId] {
        self.instructions.get(&value).map_or(&[], |instruction| &instruction.users)
    }

    /// Whether `value` lies on a cycle with another instruction.
    pub fn feeds_itself(&self, value: ValueId) -> bool {
        self.instructions.get(&value).is_some_and(|instruction| instruction.feeds_itself)
    }

    pub fn depends_on_load(&self, value: ValueId) -> bool {
        self.instructions.get(&value).is_some_and(|instruction| instruction.depends_on_load)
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
