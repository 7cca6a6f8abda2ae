//! The steps from which a transformation is made.

use depan_ir::LoopId;

/// One step. It applies to each loop of the tree that runs through the index of a named loop.
///
/// A sequence runs in three phases. `Keep` comes first, wherever it stands. `Distribute`, `Isolate`, `Order` and `Tile` follow in
/// their order. `Jam`, `Peel` and `Split` shape the loops that result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Holds in a variable each cell that all iterations of the loop store to, and stores it once after the loop.
    Keep(LoopId),
    /// Gives each store, inner loop and recurrence a loop of its own, as far as dependences allow.
    Distribute(LoopId),
    /// Distributes the loop only so far that its recurrences are apart from the rest.
    Isolate(LoopId),
    /// Puts the loops in this order, from the outermost inwards. The statements between them get loops of their own.
    Order(Vec<LoopId>),
    /// Cuts the loops into tiles of these sizes. The loops over the tiles go outside them all, and then outside each further loop
    /// that holds nothing else, as far as that is legal.
    Tile(Vec<(LoopId, u64)>),
    /// Runs so many iterations of the loop together, in the innermost loops inside it.
    Jam(LoopId, u64),
    /// Gives the first so many iterations a loop of their own, or for a negative number the last.
    Peel(LoopId, i64),
    /// Cuts the range of the loop wherever a test of its index changes.
    Split(LoopId),
    /// Also makes each check that rules out a dependence in an innermost loop, so that LLVM can be told of that.
    Version,
}

impl Step {
    /// The largest size of a tile, and the most iterations that can be peeled.
    pub const MAX_SIZE: u64 = 1 << 20;

    /// The most copies that jams may make of a statement.
    pub const MAX_LANES: u64 = 256;

    /// The loops that it names.
    pub fn loops(&self) -> Vec<LoopId> {
        match self {
            Step::Keep(id) | Step::Distribute(id) | Step::Isolate(id) | Step::Split(id) => vec![*id],
            Step::Jam(id, _) | Step::Peel(id, _) => vec![*id],
            Step::Order(ids) => ids.clone(),
            Step::Tile(sizes) => sizes.iter().map(|&(id, _)| id).collect(),
            Step::Version => Vec::new(),
        }
    }

    /// Whether its numbers are within their limits.
    pub(super) fn has_valid_sizes(&self) -> bool {
        match self {
            Step::Tile(sizes) => sizes.iter().all(|(_, size)| (1..=Self::MAX_SIZE).contains(size)),
            Step::Jam(_, lanes) => (1..=Self::MAX_LANES).contains(lanes),
            Step::Peel(_, count) => count.unsigned_abs() <= Self::MAX_SIZE,
            _ => true,
        }
    }
}
