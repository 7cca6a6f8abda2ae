//! The nodes and edges of a statement graph.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, ValueId};
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use petgraph::visit::{Dfs, DfsPostOrder, EdgeFiltered, Reversed};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Why one node, the later, has to wait for another, the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// The later uses the value of the earlier, within one iteration.
    Operand,
    /// The earlier decides whether the later runs, or which operand a phi takes.
    Control,
    /// The later is a header phi, and takes the value of the earlier from the iteration before.
    NextValue,
    /// The later is an induction. It takes its value from the iteration before, but could compute it from its number instead.
    Step,
    /// The earlier picked the latch in the iteration before, and so the operand of a header phi.
    Latch,
    /// The earlier may end the loop in an iteration that is not known on entry.
    Exit,
    /// The two are in one inner loop, so neither can be finished for all lanes before the other starts.
    InnerLoop,
    /// The links through memory between the two, which start at this position in the graph's list.
    Memory(u32),
    /// The two are consecutive accesses of a loop that has too many to link in pairs.
    NextAccess,
}

/// A graph over one loop. Each block has a node for the way in which an iteration reaches it, and the nodes of its
/// instructions follow.
#[derive(Clone)]
pub(crate) struct Links<'a> {
    function: &'a Function<'a>,
    /// The index of each block's own node.
    blocks: FxHashMap<BlockId, usize>,
    /// A node's weight is its instruction, if it has one.
    graph: DiGraph<Option<ValueId>, Link>,
}

/// The strongly connected components of some of the links. An edge between two leads to the lower number.
pub(crate) struct Components {
    /// By node.
    numbers: Vec<usize>,
    sizes: Vec<usize>,
}

impl Components {
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    pub fn of(&self, node: NodeIndex) -> usize {
        self.numbers[node.index()]
    }

    /// Whether a node lies on a cycle with another.
    pub fn is_on_cycle(&self, node: NodeIndex) -> bool {
        self.sizes[self.of(node)] > 1
    }
}

impl<'a> Links<'a> {
    /// The links through operands, phis and branches. `inductions` are the header phis with a closed form, ascending.
    pub fn new(function: &'a Function<'a>, flow: &ControlFlow, id: LoopId, inductions: &[ValueId]) -> Self {
        let size = flow.blocks_of(id).iter().map(|&block| 1 + function[block].instructions.len()).sum::<usize>();
        let mut links = Self { function, blocks: FxHashMap::default(), graph: DiGraph::with_capacity(size, 2 * size) };
        links.blocks.reserve(flow.blocks_of(id).len());
        for &block in flow.blocks_of(id) {
            let path = links.graph.add_node(None);
            links.blocks.insert(block, path.index());
            for &instruction in &function[block].instructions {
                links.graph.add_node(Some(instruction));
            }
        }
        for &block in flow.blocks_of(id) {
            links.link_block(flow, id, block, inductions);
        }
        links
    }

    /// Adds the links into the instructions of a block, and those from it into the paths to its successors.
    fn link_block(&mut self, flow: &ControlFlow, id: LoopId, block: BlockId, inductions: &[ValueId]) {
        let function = self.function;
        let header = flow[id].header;
        let path = self.path_to(block);
        let runs_once_per_iteration =
            flow.loop_of(block) == Some(id) && flow[id].latches.iter().all(|&latch| flow.dominates(block, latch));
        for (position, &user) in function[block].instructions.iter().enumerate() {
            let node = NodeIndex::new(path.index() + 1 + position);
            let op = &function[user].op;
            let link = match op {
                Op::Phi(_) if block != header => {
                    self.graph.add_edge(path, node, Link::Control);
                    Link::Operand
                }
                Op::Phi(_) if inductions.binary_search(&user).is_ok() => Link::Step,
                Op::Phi(incoming) => {
                    self.link_latches(flow, id, user, incoming);
                    Link::NextValue
                }
                _ => {
                    if !runs_once_per_iteration {
                        self.graph.add_edge(path, node, Link::Control);
                    }
                    Link::Operand
                }
            };
            op.for_each_operand(|operand| {
                if let Some(definition) = self.node(operand) {
                    self.graph.add_edge(definition, node, link);
                }
            });
        }

        let successors_in_loop = || flow.successors(block).iter().filter(|&&next| flow.contains(id, next));
        // A branch that only decides whether to leave the loop chooses nothing inside it.
        let chooses_inside = successors_in_loop().count() > 1;
        let branch = NodeIndex::new(path.index() + function[block].instructions.len());
        for &next in successors_in_loop().filter(|&&next| next != header) {
            let path_to_next = self.path_to(next);
            if !runs_once_per_iteration {
                self.graph.add_edge(path, path_to_next, Link::Control);
            }
            if chooses_inside {
                self.graph.add_edge(branch, path_to_next, Link::Control);
            }
        }
    }

    /// If the latches hand a header phi different values, the phi depends on which latch was taken.
    fn link_latches(&mut self, flow: &ControlFlow, id: LoopId, phi: ValueId, incoming: &[(BlockId, ValueId)]) {
        let from_latches = || incoming.iter().filter(|&&(block, _)| flow.contains(id, block));
        if !from_latches().map(|&(_, value)| value).all_equal() {
            for &(latch, _) in from_latches() {
                self.add(self.function.terminator(latch), phi, Link::Latch);
            }
        }
    }

    fn path_to(&self, block: BlockId) -> NodeIndex {
        NodeIndex::new(self.blocks[&block])
    }

    /// The node of a value, if it is an instruction in the loop.
    pub fn node(&self, value: ValueId) -> Option<NodeIndex> {
        let definition = &self.function[value];
        Some(NodeIndex::new(self.blocks.get(&definition.block?)? + 1 + definition.position as usize))
    }

    /// Adds a link, if both instructions are in the loop.
    pub fn add(&mut self, from: ValueId, to: ValueId, link: Link) {
        if let (Some(from), Some(to)) = (self.node(from), self.node(to)) {
            self.graph.add_edge(from, to, link);
        }
    }

    /// By node, its instruction. The nodes are in an order of the blocks that follows their edges.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Option<ValueId>> {
        self.graph.node_indices().map(|node| self.graph[node])
    }

    /// Each link, with its ends.
    pub fn all(&self) -> impl Iterator<Item = (NodeIndex, NodeIndex, Link)> {
        self.graph.edge_references().map(|edge| (edge.source(), edge.target(), *edge.weight()))
    }

    /// The instructions in the loop that have `value` as an operand, each once, in the order of its blocks.
    pub fn users(&self, value: ValueId) -> SmallVec<[ValueId; 4]> {
        let latest_first = self.node(value).into_iter().flat_map(|node| self.graph.edges(node));
        let uses = latest_first.filter(|edge| matches!(edge.weight(), Link::Operand | Link::NextValue | Link::Step));
        let mut users: SmallVec<_> = uses.filter_map(|edge| self.graph[edge.target()]).dedup().collect();
        users.reverse();
        users
    }

    /// By node, whether the links that `count` lead to it from an instruction that `is_source`.
    pub fn reached(&self, is_source: impl Fn(ValueId) -> bool, counts: impl Fn(Link) -> bool) -> Vec<bool> {
        let graph = EdgeFiltered::from_fn(&self.graph, |edge| counts(*edge.weight()));
        let mut search = Dfs::empty(&graph);
        search.stack.extend(self.graph.node_indices().filter(|&node| self.graph[node].is_some_and(&is_source)));
        let mut reached = vec![false; self.graph.node_count()];
        while let Some(node) = search.next(&graph) {
            reached[node.index()] = true;
        }
        reached
    }

    /// The components of the links that `count`.
    ///
    /// This is Kosaraju's algorithm. That of `petgraph` makes a list for each component, and nearly all have one node.
    pub fn components(&self, counts: impl Fn(Link) -> bool) -> Components {
        let graph = EdgeFiltered::from_fn(&self.graph, |edge| counts(*edge.weight()));
        let mut backwards = DfsPostOrder::empty(&graph);
        let mut finished = Vec::with_capacity(self.graph.node_count());
        for start in self.graph.node_indices() {
            backwards.move_to(start);
            while let Some(node) = backwards.next(Reversed(&graph)) {
                finished.push(node);
            }
        }

        let mut forwards = Dfs::empty(&graph);
        let mut components = Components { numbers: vec![0; self.graph.node_count()], sizes: Vec::new() };
        for start in finished.into_iter().rev() {
            forwards.move_to(start);
            let mut size = 0;
            while let Some(node) = forwards.next(&graph) {
                components.numbers[node.index()] = components.sizes.len();
                size += 1;
            }
            if size > 0 {
                components.sizes.push(size);
            }
        }
        components
    }
}
