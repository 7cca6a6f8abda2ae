//! The orders in which lockstep may run the accesses of a loop, and how many lanes each allows.
//!
//! # Why the width is safe
//!
//! In lockstep, each instruction is done for all lanes, in order, before the next. That keeps a dependence whose source is its
//! own sink or comes before it. Any other dependence is kept only if its source is in an earlier group of lanes, so its distance
//! limits the width:
//!
//! ```c
//! x = a[i];  a[i + 4] = x + 1;    // the store comes after the load that it feeds: at most 4 lanes
//! ```
//!
//! A compiler may lay out the arms of an `if` in either order, so as written no dependence between them is taken as kept. In a
//! loop that contains loops, the lanes may interleave in any way, and no dependence between two of them is.

use rustc_hash::FxHashMap;

use crate::access::Layout;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, Distances};

/// How many consecutive iterations may run in lockstep. A greater width is a better one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Width {
    AtMost(u64),
    #[default]
    Any,
}

impl Width {
    /// One iteration at a time.
    pub const SCALAR: Width = Width::AtMost(1);

    /// As reports have it, with `None` for any number.
    pub fn lanes(self) -> Option<u64> {
        match self {
            Width::AtMost(lanes) => Some(lanes),
            Width::Any => None,
        }
    }

    /// Whether two instances that are this far apart may be in one group of lanes.
    pub fn joins(self, distances: Distances) -> bool {
        distances.least().is_some_and(|least| Width::AtMost(least) < self)
    }
}

/// A dependence of a sink on a source, at some distances.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub source: AccessId,
    pub sink: AccessId,
    pub distances: Distances,
}

/// What is known of the order in which the lanes run the accesses.
pub(super) enum Order<'l> {
    /// Each lane runs its accesses in the program's order, and nothing is known of one lane against another.
    Interleaved,
    /// Any order of the blocks that follows their edges.
    OfBlocks(&'l Layout),
    /// This position for each access.
    Listed(FxHashMap<AccessId, usize>),
}

impl<'l> Order<'l> {
    /// The order of the loop as it is written.
    pub fn as_written(graph: &StatementGraph<'l>) -> Self {
        let is_acyclic_body = graph.is_innermost() && !graph.has_irreducible_cycle();
        if is_acyclic_body && !graph.is_in_irreducible_cycle() {
            Order::OfBlocks(&graph.accesses.layout)
        } else {
            Order::Interleaved
        }
    }

    pub fn listed(accesses: &[AccessId]) -> Self {
        Order::Listed(accesses.iter().copied().zip(0..).collect())
    }

    /// The greatest width at which this order keeps an edge.
    pub fn width_for(&self, Edge { source, sink, distances }: Edge) -> Width {
        let nearest_broken = match self {
            Order::OfBlocks(layout) if layout.leads_to(source, sink) => None,
            // Within one iteration, the program's order holds.
            Order::OfBlocks(_) | Order::Interleaved => distances.carried,
            Order::Listed(positions) if positions[&source] <= positions[&sink] => None,
            Order::Listed(_) => distances.least(),
        };
        nearest_broken.map_or(Width::Any, |distance| Width::AtMost(distance.max(1)))
    }

    /// The greatest width at which it keeps all of some edges.
    pub fn width_for_all(&self, edges: impl IntoIterator<Item = Edge>) -> Width {
        edges.into_iter().map(|edge| self.width_for(edge)).min().unwrap_or(Width::Any)
    }
}
