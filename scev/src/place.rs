//! Where a quantity takes a new value, as a position in reverse post-order.

use depan_ir::{BlockId, ControlFlow, LoopId};

/// A block, or the moment just before a loop is entered. The leaves of one expression all dominate its use, so of two
/// ranks the greater is dominated by the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank(u32);

impl Rank {
    /// Before the function's first instruction: the rank of arguments and constants.
    pub const START: Rank = Rank(0);

    pub fn of_block(flow: &ControlFlow, block: BlockId) -> Rank {
        if flow.is_reachable(block) { Rank(2 * flow.order_of(block) + 1) } else { Rank::START }
    }

    pub fn of_entry(flow: &ControlFlow, id: LoopId) -> Rank {
        Rank(2 * flow.order_of(flow[id].header))
    }

    /// The rank of the header that follows this loop entry.
    pub fn header(self) -> Rank {
        Rank(self.0 + 1)
    }

    pub fn block(self, flow: &ControlFlow) -> BlockId {
        flow.reverse_post_order()[self.0 as usize / 2]
    }

    /// The innermost loop in each iteration of which the quantity may change.
    pub fn home(self, flow: &ControlFlow) -> Option<LoopId> {
        let innermost = flow.loop_of(self.block(flow));
        if self.0 % 2 == 1 { innermost } else { innermost.and_then(|id| flow[id].parent) }
    }

    /// Whether an irreducible cycle can change it between two iterations that have the same numbers.
    pub fn is_in_irreducible_cycle(self, flow: &ControlFlow) -> bool {
        let mut levels = std::iter::successors(Some(self.home(flow)), |within| within.map(|id| flow[id].parent));
        flow.has_irreducible_cycles() && levels.any(|within| flow.irreducible_cycle(self.block(flow), within).is_some())
    }

    /// Whether the quantity has its value whenever control reaches `block`, before the block's own instructions.
    pub fn is_available_at(self, flow: &ControlFlow, block: BlockId) -> bool {
        self < Rank::of_block(flow, block) && flow.dominates(self.block(flow), block)
    }
}

/// What an evaluation treats as given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    /// Only what cannot be looked into.
    Function,
    /// Also the header phis of this loop, and all that is defined outside it: the view of a single iteration.
    Iteration(LoopId),
}
