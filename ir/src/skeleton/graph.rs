//! The edges between blocks, and a depth-first search over them.

use std::borrow::Cow;

use crate::{BlockId, Op};

/// Stands for "no number" in tables of positions.
pub(crate) const NONE: u32 = u32::MAX;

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
        for source in sources.clone() {
            for target in self.get(source) {
                starts[target.index()] += 1;
            }
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = vec![BlockId::new(0); total as usize];
        for source in sources.rev() {
            for target in self.get(source) {
                let start = &mut starts[target.index()];
                *start -= 1;
                items[*start as usize] = source;
            }
        }
        Self { starts, items }
    }
}

/// A reachable block, as a depth-first search from the entry first meets it.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub block: BlockId,
    /// The position in pre-order of the block that the search came from.
    pub parent: u32,
}

/// The distinct edges of a function.
#[derive(Debug)]
pub(crate) struct Graph {
    successors: Lists,
    predecessors: Lists,
    /// Each block's position in pre-order, or [`NONE`].
    pub(crate) number: Vec<u32>,
    /// The reachable blocks as the search left them.
    pub(crate) post_order: Vec<BlockId>,
}

/// The result of a depth-first search.
struct Orders {
    /// Each block's position in `pre_order`, or [`NONE`].
    number: Vec<u32>,
    pre_order: Vec<Visit>,
    post_order: Vec<BlockId>,
}

/// Takes later blocks first, so that reverse post-order follows the text where it can.
fn search(successors: &Lists) -> Orders {
    const LEAVE: u32 = NONE;
    let count = successors.starts.len() - 1;
    let mut number = vec![NONE; count];
    let mut pre_order = Vec::with_capacity(count);
    let mut post_order = Vec::with_capacity(count);
    let mut stack = Vec::with_capacity(count + successors.items.len() + 1);
    stack.push(Visit { block: BlockId::new(0), parent: 0 });
    while let Some(visit @ Visit { block, parent }) = stack.pop() {
        if parent == LEAVE {
            post_order.push(block);
        } else if number[block.index()] == NONE {
            let parent = pre_order.len() as u32;
            number[block.index()] = parent;
            pre_order.push(visit);
            stack.push(Visit { block, parent: LEAVE });
            match *successors.get(block) {
                [block] => stack.push(Visit { block, parent }),
                [a, b] => stack.extend([a.min(b), a.max(b)].map(|block| Visit { block, parent })),
                ref targets => {
                    let first = stack.len();
                    stack.extend(targets.iter().map(|&block| Visit { block, parent }));
                    stack[first..].sort_unstable_by_key(|visit| visit.block);
                }
            }
        }
    }
    Orders { number, pre_order, post_order }
}

impl Graph {
    /// Also returns the reachable blocks in pre-order.
    pub(super) fn new<'a>(terminators: impl ExactSizeIterator<Item = &'a Op<'a>>) -> (Self, Vec<Visit>) {
        let count = terminators.len();
        let mut starts = Vec::with_capacity(count + 1);
        let mut items = Vec::with_capacity(count * 2);
        let mut last_source = vec![None; count];
        starts.push(0);
        for (source, terminator) in terminators.enumerate() {
            terminator.for_each_successor(|target| {
                if last_source[target.index()].replace(source) != Some(source) {
                    items.push(target);
                }
            });
            starts.push(items.len() as u32);
        }
        let successors = Lists { starts, items };
        let Orders { number, pre_order, post_order } = search(&successors);
        let predecessors = successors.reversed(|block| number[block.index()] != NONE);
        (Self { successors, predecessors, number, post_order }, pre_order)
    }

    pub fn block_count(&self) -> usize {
        self.number.len()
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.get(block)
    }

    /// The reachable predecessors, in text order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block)
    }

    /// The predecessors of every block, unreachable ones included.
    pub fn all_predecessors(&self) -> Cow<'_, Lists> {
        if self.post_order.len() == self.block_count() {
            Cow::Borrowed(&self.predecessors)
        } else {
            Cow::Owned(self.successors.reversed(|_| true))
        }
    }

    /// By block, its position in reverse post-order.
    pub fn reverse_post_order_ranks(&self) -> Vec<u32> {
        let mut ranks = vec![NONE; self.block_count()];
        for (rank, block) in (0..).zip(self.post_order.iter().rev()) {
            ranks[block.index()] = rank;
        }
        ranks
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.number[block.index()] != NONE
    }
}
