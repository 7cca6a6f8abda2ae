//! Natural loops, the block order that keeps them contiguous, and the cycles that are not natural loops.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::skeleton::{Dominators, Graph, NONE};
use crate::{BlockId, LoopId};

/// A natural loop: a header, and the blocks that reach a back edge to it without passing it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The block that starts each iteration and dominates all the others.
    pub header: BlockId,
    /// The loop directly around it.
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The loops directly inside it, in order.
    pub children: Vec<LoopId>,
    /// The sources of its back edges, in reverse post-order.
    pub latches: Vec<BlockId>,
    /// The distinct edges that leave it, in reverse post-order of their sources.
    pub exits: Vec<(BlockId, BlockId)>,
    /// The positions of its blocks in the order.
    pub(super) span: Range<u32>,
}

#[derive(Clone, Debug)]
pub(super) struct LoopForest {
    pub loops: Vec<Loop>,
    pub innermost: Vec<Option<LoopId>>,
    pub order: Vec<BlockId>,
    pub position: Vec<u32>,
    /// The irreducible cycle of each block, where a header stands for its whole loop. Empty if there is none.
    pub cycles: Vec<Option<u32>>,
}

impl LoopForest {
    pub fn new(graph: &Graph, dominators: &Dominators) -> Self {
        let mut forest = Self::lay_out(graph, &Nesting::new(graph, dominators));
        if forest.link_edges(graph, dominators) {
            forest.find_irreducible_cycles(graph, dominators);
        }
        forest
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.loops[id.index()].span.contains(&self.position[block.index()])
    }

    /// The loops around `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block.index()], |id| self.loops[id.index()].parent)
    }

    /// Walks the nesting tree in pre-order, taking the members of each loop in reverse post-order.
    fn lay_out(graph: &Graph, nesting: &Nesting) -> Self {
        let count = graph.block_count();
        let mut first_member = vec![None; count];
        let mut next_member = vec![None; count];
        let mut next = None;
        for &block in &graph.post_order {
            let list =
                nesting.header_around[block.index()].map_or(&mut next, |header| &mut first_member[header.index()]);
            next_member[block.index()] = list.replace(block);
        }
        let mut innermost = vec![None; count];
        let mut position = vec![NONE; count];
        let mut loops = Vec::<Loop>::new();
        let mut order = Vec::with_capacity(count);
        let mut open: Option<LoopId> = None;
        loop {
            if let Some(block) = next {
                let start = order.len() as u32;
                next = next_member[block.index()];
                if nesting.is_header[block.index()] {
                    let id = LoopId::new(loops.len());
                    let parent = open.replace(id);
                    let mut depth = 1;
                    if let Some(parent) = parent {
                        loops[parent.index()].children.push(id);
                        depth += loops[parent.index()].depth;
                    }
                    loops.push(Loop {
                        header: block,
                        parent,
                        depth,
                        children: Vec::new(),
                        latches: Vec::new(),
                        exits: Vec::new(),
                        span: start..start,
                    });
                    next = first_member[block.index()];
                }
                innermost[block.index()] = open;
                position[block.index()] = start;
                order.push(block);
            } else if let Some(id) = open {
                let closed = &mut loops[id.index()];
                closed.span.end = order.len() as u32;
                open = closed.parent;
                next = next_member[closed.header.index()];
            } else {
                return Self { loops, innermost, order, position, cycles: Vec::new() };
            }
        }
    }

    /// Records latches and exits, and tells whether an edge other than a back edge leads backwards in the order.
    fn link_edges(&mut self, graph: &Graph, dominators: &Dominators) -> bool {
        let mut irreducible = false;
        for position in 0..self.order.len() {
            let source = self.order[position];
            for &target in graph.successors(source) {
                let mut around = self.innermost[source.index()];
                while let Some(id) = around.filter(|&id| !self.contains(id, target)) {
                    self.loops[id.index()].exits.push((source, target));
                    around = self.loops[id.index()].parent;
                }
                match around {
                    Some(id) if dominators.dominates(target, source) => self.loops[id.index()].latches.push(source),
                    _ => irreducible |= self.position[target.index()] as usize <= position,
                }
            }
        }
        irreducible
    }

    /// Each edge belongs to the innermost body that holds both its ends, so one graph serves for all bodies.
    fn find_irreducible_cycles(&mut self, graph: &Graph, dominators: &Dominators) {
        let mut collapsed = DiGraph::<(), ()>::new();
        for _ in 0..graph.block_count() {
            collapsed.add_node(());
        }
        for &source in &self.order {
            for &target in graph.successors(source).iter().filter(|&&target| !dominators.dominates(target, source)) {
                let left = self.around(source).take_while(|&id| !self.contains(id, target)).last();
                let node = match (left, self.innermost[source.index()]) {
                    (Some(id), _) => self.loops[id.index()].header,
                    // Nothing in a body leads to its header, whose node stands for the loop one level out.
                    (None, Some(id)) if self.loops[id.index()].header == source => continue,
                    (None, _) => source,
                };
                collapsed.add_edge(NodeIndex::new(node.index()), NodeIndex::new(target.index()), ());
            }
        }
        self.cycles = vec![None; graph.block_count()];
        let components = petgraph::algo::kosaraju_scc(&collapsed);
        for (id, component) in (0..).zip(components.iter().filter(|component| component.len() > 1)) {
            for node in component {
                self.cycles[node.index()] = Some(id);
            }
        }
    }
}

/// The header of a loop that has `limit` loops around it.
pub(crate) fn header_deeper_than(limit: u32, graph: &Graph, dominators: &Dominators) -> Option<BlockId> {
    if graph.block_count() <= limit as usize {
        return None;
    }
    let nesting = Nesting::new(graph, dominators);
    let mut depths = vec![0; graph.block_count()];
    for &header in graph.post_order.iter().rev().filter(|block| nesting.is_header[block.index()]) {
        depths[header.index()] = 1 + nesting.header_around[header.index()].map_or(0, |outer| depths[outer.index()]);
        if depths[header.index()] > limit {
            return Some(header);
        }
    }
    None
}

/// The loop tree, with loops named by their headers.
struct Nesting {
    is_header: Vec<bool>,
    /// The header of the innermost loop around a block; for a header, around its loop.
    header_around: Vec<Option<BlockId>>,
}

impl Nesting {
    /// Grows each loop backwards from its latches, inner loops first, stepping over those with a union-find.
    fn new(graph: &Graph, dominators: &Dominators) -> Self {
        let count = graph.block_count();
        let mut nesting = Self { is_header: vec![false; count], header_around: vec![None; count] };
        let mut leader: Vec<BlockId> = (0..count).map(BlockId::new).collect();
        let mut pending = Vec::with_capacity(count);
        for &header in &graph.post_order {
            pending.extend(graph.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            nesting.is_header[header.index()] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while leader[BlockId::index(block)] != block {
                    leader[block.index()] = leader[leader[block.index()].index()];
                    block = leader[block.index()];
                }
                if block != header {
                    leader[block.index()] = header;
                    nesting.header_around[block.index()] = Some(header);
                    pending.extend_from_slice(graph.predecessors(block));
                }
            }
        }
        nesting
    }
}
