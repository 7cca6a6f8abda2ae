//! The edges between the blocks of a function, and their dominators.

mod dominators;
mod graph;

pub(crate) use dominators::Dominators;
pub(crate) use graph::{Graph, Lists, NONE};

use crate::Op;

/// The part of control flow that checking a function needs, and that the function then keeps.
#[derive(Debug)]
pub(crate) struct Skeleton {
    pub graph: Graph,
    pub dominators: Dominators,
}

impl Skeleton {
    /// `terminators` has the last instruction of each block, in order.
    pub fn new<'a>(terminators: impl ExactSizeIterator<Item = &'a Op<'a>>) -> Self {
        let (graph, pre_order) = Graph::new(terminators);
        Self { dominators: Dominators::new(&graph, &pre_order), graph }
    }
}
