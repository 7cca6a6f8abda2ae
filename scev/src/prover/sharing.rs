//! What two executions of program points have in common, and when their guards exclude each other.

use depan_ir::{BlockId, LoopId};

use super::Prover;
use crate::facts::{Bound, Context};
use crate::integer::Symbol;
use crate::place::Rank;

/// How many scopes of one point are searched for a guard that the other point contradicts.
const MAX_CLASHING_SCOPES: usize = 7;

impl Prover<'_> {
    /// Whether a symbol is the same at any two executions of `blocks` that are in one iteration of `same_iteration`.
    pub fn is_same_symbol_at(&self, symbol: Symbol, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        self.symbols[symbol].ranks.iter().all(|&rank| self.is_fixed(rank, blocks, same_iteration))
    }

    /// Whether the guards of two points cannot both hold at executions in one iteration of `same_iteration`, as with
    /// `n > 0` and `n <= 0`, or one of them is plainly false.
    pub fn guards_clash(&self, first: &Context, second: &Context, same_iteration: Option<LoopId>) -> bool {
        if first.is_contradictory || second.is_contradictory {
            return true;
        }
        let are_on_one_path =
            self.flow.dominates(first.block, second.block) || self.flow.dominates(second.block, first.block);
        if are_on_one_path {
            return false;
        }
        let clashes = |Bound { symbol, interval, .. }: &Bound| {
            let [low, high] = self.scopes.ends(*symbol, &self.symbols[*symbol], first);
            let Some(low) = low.max(interval.low.as_ref()) else { return false };
            let is_empty = high.into_iter().chain(&interval.high).any(|high| low > high);
            is_empty && self.is_same_symbol_at(*symbol, [first.block, second.block], same_iteration)
        };
        self.scopes.of(second).take(MAX_CLASHING_SCOPES).flat_map(|scope| &scope.bounds).any(clashes)
    }

    /// Whether any fact at the point mentions a symbol.
    pub fn is_constrained(&self, context: &Context, symbol: Symbol) -> bool {
        let info = &self.symbols[symbol];
        self.scopes.is_bounded(symbol, info, context)
            || self.scopes.relations_on(symbol, info, context).next().is_some()
    }

    /// Whether what changes at `rank` is the same at two executions of `blocks` in one iteration of `same_iteration`.
    ///
    /// The place dominates both blocks, so it can run between them only by a cycle through itself and one of them.
    pub(crate) fn is_fixed(&self, rank: Rank, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        let flow = self.flow;
        let mut around = std::iter::successors(rank.home(flow), |&id| flow[id].parent);
        let innermost = around.find(|&id| blocks.iter().any(|&block| flow.contains(id, block)));
        innermost.is_none_or(|id| same_iteration.is_some_and(|same| flow.encloses(id, same)))
            && !rank.is_in_irreducible_cycle(flow)
    }
}
