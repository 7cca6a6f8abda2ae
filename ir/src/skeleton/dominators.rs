//! The dominator tree, by Lengauer and Tarjan's algorithm with simple path compression.

use std::ops::Range;

use super::graph::{Graph, NONE, Visit};
use crate::BlockId;

/// A block's place in the tree. Its subtree is the positions `first..end` of a pre-order walk.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<BlockId>,
    first: u32,
    end: u32,
}

#[derive(Debug)]
pub(crate) struct Dominators {
    nodes: Vec<Node>,
}

impl Dominators {
    pub(crate) fn new(graph: &Graph, pre_order: &[Visit]) -> Self {
        let mut vertices = Forest::with_dominators(graph, pre_order).vertices;
        for number in (1..vertices.len()).rev() {
            let Vertex { dominator, size, .. } = vertices[number];
            vertices[dominator as usize].size += size;
        }
        let mut nodes = vec![Node::default(); graph.block_count()];
        nodes[0].end = 1;
        // While the tree is laid out, `end` is where the next child goes.
        for (visit, vertex) in pre_order.iter().zip(&vertices).skip(1) {
            let parent = pre_order[vertex.dominator as usize].block;
            let first = nodes[parent.index()].end;
            nodes[parent.index()].end += vertex.size;
            nodes[visit.block.index()] = Node { parent: Some(parent), first, end: first + 1 };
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

/// A reachable block. It and all that it refers to go by their positions in the pre-order of the search.
#[derive(Clone, Copy)]
struct Vertex {
    /// Set once it is processed.
    ancestor: u32,
    /// The vertex of least semidominator on the compressed path to `ancestor`.
    best: u32,
    semidominator: u32,
    dominator: u32,
    /// Linked lists of the vertices that wait for their semidominator to be linked.
    first_waiting: u32,
    next_waiting: u32,
    /// How many vertices it dominates.
    size: u32,
}

/// The vertex of least semidominator on a path.
struct Least {
    vertex: u32,
    semidominator: u32,
}

/// The search tree, linked from its last vertex to its first.
struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Forest {
    fn with_dominators(graph: &Graph, pre_order: &[Visit]) -> Self {
        let vertex = |(number, &Visit { parent, .. })| Vertex {
            ancestor: NONE,
            best: number,
            semidominator: parent,
            dominator: parent,
            first_waiting: NONE,
            next_waiting: NONE,
            size: 1,
        };
        let mut forest =
            Self { vertices: (0..pre_order.len() as u32).zip(pre_order).map(vertex).collect(), path: Vec::new() };
        for (number, visit) in pre_order.iter().enumerate().skip(1).rev() {
            forest.link(graph, number as u32, *visit);
        }
        for number in 1..pre_order.len() {
            let Vertex { dominator, semidominator, .. } = forest.vertices[number];
            if dominator != semidominator {
                forest.vertices[number].dominator = forest.at(dominator).dominator;
            }
        }
        forest
    }

    fn at(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    fn link(&mut self, graph: &Graph, number: u32, Visit { block, parent }: Visit) {
        let mut semidominator = parent;
        for predecessor in graph.predecessors(block) {
            let from = graph.number[predecessor.index()];
            let candidate = if from <= number { from } else { self.evaluate(from).semidominator };
            semidominator = semidominator.min(candidate);
        }
        self.at(number).semidominator = semidominator;
        self.at(number).ancestor = parent;
        // A parent that is the semidominator is the dominator too, as it is for most blocks.
        if semidominator != parent {
            self.at(number).next_waiting = std::mem::replace(&mut self.at(semidominator).first_waiting, number);
        }
        let mut waiting = std::mem::replace(&mut self.at(parent).first_waiting, NONE);
        while waiting != NONE {
            let least = self.evaluate(waiting);
            self.at(waiting).dominator = if least.semidominator < parent { least.vertex } else { parent };
            waiting = self.at(waiting).next_waiting;
        }
    }

    /// The vertex of least semidominator between a linked one and the root of its tree, the root left out.
    fn evaluate(&mut self, mut number: u32) -> Least {
        while let ancestor = self.at(number).ancestor
            && self.at(ancestor).ancestor != NONE
        {
            self.path.push(number);
            number = ancestor;
        }
        let Vertex { ancestor: root, mut best, .. } = *self.at(number);
        let mut least = self.at(best).semidominator;
        while let Some(below) = self.path.pop() {
            let candidate = self.at(below).best;
            if self.at(candidate).semidominator <= least {
                best = candidate;
                least = self.at(candidate).semidominator;
            }
            self.at(below).best = best;
            self.at(below).ancestor = root;
        }
        Least { vertex: best, semidominator: least }
    }
}
