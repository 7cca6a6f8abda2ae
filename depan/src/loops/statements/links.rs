//! The nodes and edges of a statement graph.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, ValueId};
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use petgraph::visit::{Dfs, DfsPostOrder, EdgeFiltered, Reversed};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Why one node has to wait for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// It uses the other's value, within one iteration.
    Operand,
    /// The other decides whether it runs, or which operand a phi takes.
    Control,
    /// A header phi takes the other's value from the iteration before.
    NextValue,
    /// The same for an induction, which can be computed from the iteration number instead.
    Step,
    /// The other picked the latch in the iteration before, and so the operand of a header phi.
    Latch,
    /// The other may end the loop in an iteration that is not known on entry.
    Exit,
    /// They are in one inner loop, so neither can be finished for all lanes before the other starts.
    InnerLoop,
    /// The dependence with this position in the graph's list.
    Memory(u32),
    /// They are consecutive accesses of a loop that has too many to link in pairs.
    NextAccess,
}

/// A graph over one loop. Each block has a node for the way in which an iteration reaches it, and the nodes of its
/// instructions follow.
pub(crate) struct Links<'a> {
    function: &'a Function<'a>,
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
    /// The links through operands, phis and branches. `inductions` are the header phis with a closed form.
    pub fn new(function: &'a Function<'a>, flow: &ControlFlow, id: LoopId, inductions: &[ValueId]) -> Self {
        let size = flow.blocks_of(id).iter().map(|&block| 1 + function[block].instructions.len()).sum::<usize>();
        let mut graph = DiGraph::with_capacity(size, 2 * size);
        let blocks = flow.blocks_of(id).iter().map(|&block| {
            let node = graph.add_node(None);
            function[block].instructions.iter().for_each(|&value| _ = graph.add_node(Some(value)));
            (block, node.index())
        });
        let mut links = Self { function, blocks: blocks.collect(), graph };
        flow.blocks_of(id).iter().for_each(|&block| links.link_block(flow, id, block, inductions));
        links
    }

    fn link_block(&mut self, flow: &ControlFlow, id: LoopId, block: BlockId, inductions: &[ValueId]) {
        let (function, header, path) = (self.function, flow[id].header, self.path_to(block));
        let always_runs =
            flow.loop_of(block) == Some(id) && flow[id].latches.iter().all(|&latch| flow.dominates(block, latch));
        let mut node = path;
        for &user in &function[block].instructions {
            node = NodeIndex::new(node.index() + 1);
            let op = &function[user].op;
            let link = match op {
                Op::Phi(_) if block != header => {
                    self.graph.add_edge(path, node, Link::Control);
                    Link::Operand
                }
                Op::Phi(_) if inductions.binary_search(&user).is_ok() => Link::Step,
                Op::Phi(incoming) => {
                    let from_latches = || incoming.iter().filter(|entry| flow.contains(id, entry.0));
                    if !from_latches().map(|entry| entry.1).all_equal() {
                        from_latches().for_each(|entry| self.add(function.terminator(entry.0), user, Link::Latch));
                    }
                    Link::NextValue
                }
                _ => {
                    if !always_runs {
                        self.graph.add_edge(path, node, Link::Control);
                    }
                    Link::Operand
                }
            };
            op.for_each_operand(|operand| {
                self.node(operand).into_iter().for_each(|from| _ = self.graph.add_edge(from, node, link))
            });
        }
        let onward = || flow.successors(block).iter().filter(|&&next| flow.contains(id, next));
        // A branch that only decides whether to leave the loop chooses nothing inside it.
        let deciders = [(!always_runs).then_some(path), onward().nth(1).map(|_| node)];
        for &next in onward().filter(|&&next| next != header) {
            let next = self.path_to(next);
            deciders.into_iter().flatten().for_each(|from| _ = self.graph.add_edge(from, next, Link::Control));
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
        let (mut search, mut reached) = (Dfs::empty(&graph), vec![false; self.graph.node_count()]);
        search.stack.extend(self.graph.node_indices().filter(|&node| self.graph[node].is_some_and(&is_source)));
        std::iter::from_fn(|| search.next(&graph)).for_each(|node| reached[node.index()] = true);
        reached
    }

    /// The components of the links that `count`.
    ///
    /// This is Kosaraju's algorithm. That of `petgraph` makes a list for each component, and nearly all have one node.
    pub fn components(&self, counts: impl Fn(Link) -> bool) -> Components {
        let (graph, count) =
            (EdgeFiltered::from_fn(&self.graph, |edge| counts(*edge.weight())), self.graph.node_count());
        let (mut backwards, mut finished) = (DfsPostOrder::empty(&graph), Vec::with_capacity(count));
        for start in self.graph.node_indices() {
            backwards.move_to(start);
            finished.extend(std::iter::from_fn(|| backwards.next(Reversed(&graph))));
        }
        let (mut forwards, mut numbers, mut sizes) = (Dfs::empty(&graph), vec![0; count], Vec::new());
        for start in finished.into_iter().rev() {
            forwards.move_to(start);
            let members = std::iter::from_fn(|| forwards.next(&graph));
            let size = members.inspect(|node| numbers[node.index()] = sizes.len()).count();
            sizes.extend((size > 0).then_some(size));
        }
        Components { numbers, sizes }
    }
}
