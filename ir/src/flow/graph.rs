//! The edges between blocks, and a depth-first search over them.

use std::borrow::Cow;

use crate::{BlockId, Function};

/// Stands for "no number" in tables of positions.
pub(super) const NONE: u32 = u32::MAX;

/// One list of blocks per block, stored end to end.
#[derive(Clone, Debug)]
pub(crate) struct Lists {
    starts: Vec<u32>,
    items: Vec<BlockId>,
}

impl Lists {
    pub fn get(&self, block: BlockId) -> &[BlockId] {
        &self.items[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The same edges backwards, leaving out those from blocks that `keep` rejects.
    fn reversed(&self, keep: impl Fn(BlockId) -> bool) -> Self {
        let count = self.starts.len() - 1;
        let sources = (0..count).map(BlockId::new).filter(|&block| keep(block));
        let mut starts = vec![0; count + 1];
        for target in sources.clone().flat_map(|source| self.get(source)) {
            starts[target.index()] += 1;
        }
        for index in 0..count {
            starts[index + 1] += starts[index];
        }
        let mut items = vec![BlockId::new(0); starts[count] as usize];
        for source in sources.rev() {
            for target in self.get(source) {
                starts[target.index()] -= 1;
                items[starts[target.index()] as usize] = source;
            }
        }
        Self { starts, items }
    }
}

/// A depth-first search from the entry.
#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    /// The reachable blocks as they were first met.
    pub pre_order: Vec<BlockId>,
    /// Each block's position in `pre_order`, or [`NONE`].
    pub number: Vec<u32>,
    /// By position in `pre_order`, the position of the block that the search came from.
    pub parent: Vec<u32>,
    /// The reachable blocks as they were left.
    pub post_order: Vec<BlockId>,
}

impl Search {
    /// Takes later blocks first, so that reverse post-order follows the text where it can.
    fn new(successors: &Lists) -> Self {
        enum Step {
            Enter { block: BlockId, parent: u32 },
            Leave(BlockId),
        }
        let mut search = Self { number: vec![NONE; successors.starts.len() - 1], ..Self::default() };
        let mut stack = vec![Step::Enter { block: BlockId::new(0), parent: 0 }];
        let mut sorted = Vec::new();
        while let Some(step) = stack.pop() {
            match step {
                Step::Leave(block) => search.post_order.push(block),
                Step::Enter { block, .. } if search.number[block.index()] != NONE => {}
                Step::Enter { block, parent } => {
                    let number = search.pre_order.len() as u32;
                    search.number[block.index()] = number;
                    search.pre_order.push(block);
                    search.parent.push(parent);
                    stack.push(Step::Leave(block));
                    sorted.extend_from_slice(successors.get(block));
                    sorted.sort_unstable();
                    stack.extend(sorted.drain(..).map(|block| Step::Enter { block, parent: number }));
                }
            }
        }
        search
    }
}

/// The distinct edges of a function.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    successors: Lists,
    predecessors: Lists,
    pub(super) search: Search,
}

impl Graph {
    pub fn of(function: &Function<'_>) -> Self {
        Self::new(function.blocks.len(), |block| function[function.terminator(block)].op.successors())
    }

    pub fn new<I: IntoIterator<Item = BlockId>>(count: usize, targets_of: impl Fn(BlockId) -> I) -> Self {
        let mut successors = Lists { starts: Vec::with_capacity(count + 1), items: Vec::with_capacity(count * 2) };
        let mut last_source = vec![None; count];
        successors.starts.push(0);
        for source in (0..count).map(BlockId::new) {
            let is_new = |target: &BlockId| last_source[target.index()].replace(source) != Some(source);
            successors.items.extend(targets_of(source).into_iter().filter(is_new));
            successors.starts.push(successors.items.len() as u32);
        }
        let search = Search::new(&successors);
        let predecessors = successors.reversed(|block| search.number[block.index()] != NONE);
        Self { successors, predecessors, search }
    }

    pub fn block_count(&self) -> usize {
        self.search.number.len()
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.get(block)
    }

    /// The reachable ones, in text order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block)
    }

    /// The predecessors of every block, unreachable ones included.
    pub fn all_predecessors(&self) -> Cow<'_, Lists> {
        if self.search.pre_order.len() == self.block_count() {
            Cow::Borrowed(&self.predecessors)
        } else {
            Cow::Owned(self.successors.reversed(|_| true))
        }
    }

    /// By block, its position in reverse post-order.
    pub fn reverse_post_order_ranks(&self) -> Vec<u32> {
        let mut ranks = vec![NONE; self.block_count()];
        for (rank, block) in (0..).zip(self.search.post_order.iter().rev()) {
            ranks[block.index()] = rank;
        }
        ranks
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.search.number[block.index()] != NONE
    }
}
