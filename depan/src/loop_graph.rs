//! A graph over the blocks and instructions of one loop, and its strongly connected components.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ValueId};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, Reversed};
use rustc_hash::FxHashMap;

/// Each block is a node, and its instructions are the nodes that follow it.
pub(crate) struct LoopGraph<'a, 's, E> {
    function: &'a Function<'s>,
    blocks: FxHashMap<BlockId, usize>,
    /// A node's weight is its instruction, if it has one.
    pub graph: DiGraph<Option<ValueId>, E>,
}

impl<'a, 's, E> LoopGraph<'a, 's, E> {
    /// A graph without edges.
    pub fn new(function: &'a Function<'s>, flow: &ControlFlow, id: LoopId) -> Self {
        let size = flow.blocks_of(id).iter().map(|&block| 1 + function[block].instructions.len()).sum::<usize>();
        let mut graph = DiGraph::with_capacity(size + 1, 2 * size);
        let blocks = flow.blocks_of(id).iter().map(|&block| {
            let node = graph.add_node(None);
            function[block].instructions.iter().for_each(|&value| _ = graph.add_node(Some(value)));
            (block, node.index())
        });
        Self { function, blocks: blocks.collect(), graph }
    }

    /// The node of a block in the loop.
    pub fn block(&self, block: BlockId) -> NodeIndex {
        NodeIndex::new(self.blocks[&block])
    }

    /// The node of a value, if it is an instruction in the loop.
    pub fn node(&self, value: ValueId) -> Option<NodeIndex> {
        let definition = &self.function[value];
        Some(NodeIndex::new(self.blocks.get(&definition.block?)? + 1 + definition.position as usize))
    }

    /// By node, the number of its component; and the size of each. An edge between two leads to the lower number.
    ///
    /// This is Kosaraju's algorithm. That of `petgraph` makes a list for each component, and nearly all have one node.
    pub fn components(&self) -> (Vec<usize>, Vec<usize>) {
        let graph = &self.graph;
        let (mut backwards, mut finished) = (DfsPostOrder::empty(graph), Vec::with_capacity(graph.node_count()));
        for start in graph.node_indices() {
            backwards.move_to(start);
            finished.extend(std::iter::from_fn(|| backwards.next(Reversed(graph))));
        }
        let (mut forwards, mut numbers, mut sizes) = (Dfs::empty(graph), vec![0; graph.node_count()], Vec::new());
        for start in finished.into_iter().rev() {
            forwards.move_to(start);
            let members = std::iter::from_fn(|| forwards.next(graph));
            let size = members.inspect(|node| numbers[node.index()] = sizes.len()).count();
            sizes.extend((size > 0).then_some(size));
        }
        (numbers, sizes)
    }
}
