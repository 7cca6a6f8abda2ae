//! The dominator tree, by Lengauer and Tarjan's algorithm with simple path compression.

use std::ops::Range;

use super::graph::{Graph, NONE};
use crate::BlockId;

/// A block's place in the tree. Its subtree is the positions `first..end` of a pre-order walk.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<BlockId>,
    first: u32,
    end: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Dominators {
    nodes: Vec<Node>,
}

impl Dominators {
    pub fn new(graph: &Graph) -> Self {
        let blocks = &graph.search.pre_order;
        let parents = immediate_dominators(graph);
        let mut sizes = vec![1; blocks.len()];
        for number in (1..blocks.len()).rev() {
            sizes[parents[number] as usize] += sizes[number];
        }
        let mut nodes = vec![Node::default(); graph.block_count()];
        nodes[0].end = 1;
        // While the tree is laid out, `end` is where the next child goes.
        for number in 1..blocks.len() {
            let parent = blocks[parents[number] as usize];
            let first = nodes[parent.index()].end;
            nodes[parent.index()].end += sizes[number];
            nodes[blocks[number].index()] = Node { parent: Some(parent), first, end: first + 1 };
        }
        Self { nodes }
    }

    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block.index()].parent
    }

    /// The positions, in a pre-order walk of the tree, of the blocks that `block` dominates.
    pub fn subtree(&self, block: BlockId) -> Range<u32> {
        self.nodes[block.index()].first..self.nodes[block.index()].end
    }

    /// An unreachable block dominates, and is dominated by, itself alone.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (outer, inner) = (self.nodes[a.index()], self.nodes[b.index()]);
        a == b || (outer.first < inner.first && inner.first < outer.end)
    }
}

/// The part of the search tree that is already processed. All indices are depth-first numbers.
struct Forest {
    ancestor: Vec<u32>,
    /// The node of least semidominator on the compressed path to `ancestor`.
    best: Vec<u32>,
    semidominator: Vec<u32>,
    path: Vec<usize>,
}

impl Forest {
    /// The node of least semidominator between `node` and the root of its tree, the root left out.
    fn evaluate(&mut self, node: u32) -> usize {
        let mut at = node as usize;
        while self.ancestor[at] != NONE && self.ancestor[self.ancestor[at] as usize] != NONE {
            self.path.push(at);
            at = self.ancestor[at] as usize;
        }
        while let Some(below) = self.path.pop() {
            if self.semidominator[self.best[at] as usize] < self.semidominator[self.best[below] as usize] {
                self.best[below] = self.best[at];
            }
            self.ancestor[below] = self.ancestor[at];
            at = below;
        }
        self.best[node as usize] as usize
    }
}

/// The immediate dominator of each reachable block, both as depth-first numbers.
fn immediate_dominators(graph: &Graph) -> Vec<u32> {
    let search = &graph.search;
    let count = search.pre_order.len();
    let identity: Vec<u32> = (0..count as u32).collect();
    let mut forest =
        Forest { ancestor: vec![NONE; count], best: identity.clone(), semidominator: identity, path: Vec::new() };
    let mut dominator = vec![0; count];
    // Linked lists of the nodes that wait for their semidominator to be linked.
    let (mut first_waiting, mut next_waiting) = (vec![NONE; count], vec![NONE; count]);
    for node in (1..count).rev() {
        for predecessor in graph.predecessors(search.pre_order[node]) {
            let best = forest.evaluate(search.number[predecessor.index()]);
            forest.semidominator[node] = forest.semidominator[node].min(forest.semidominator[best]);
        }
        next_waiting[node] = std::mem::replace(&mut first_waiting[forest.semidominator[node] as usize], node as u32);
        let parent = search.parent[node];
        forest.ancestor[node] = parent;
        let mut waiting = std::mem::replace(&mut first_waiting[parent as usize], NONE);
        while waiting != NONE {
            let best = forest.evaluate(waiting);
            dominator[waiting as usize] = if forest.semidominator[best] < parent { best as u32 } else { parent };
            waiting = next_waiting[waiting as usize];
        }
    }
    for node in 1..count {
        if dominator[node] != forest.semidominator[node] {
            dominator[node] = dominator[dominator[node] as usize];
        }
    }
    dominator
}
