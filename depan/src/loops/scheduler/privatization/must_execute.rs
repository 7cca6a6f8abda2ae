//! The conditions under which a block must execute.
//!
//! ```c
//! if (j < m) work[j] = 0;    // the store runs if `m - j - 1` is not negative
//! ```
//!
//! # Why they suffice
//!
//! The core's contexts say what holds if a block runs. This is the converse. From the header on, each dominator of the
//! block leads to the next: by every path that gets as far as the iteration is known to get, or by a branch whose
//! condition is among the margins. A branch that cannot be written as margins gives no answer.

use depan_ir::{BlockId, ControlFlow, LoopId, Op, Predicate, Type};
use depan_scev::{Context, Poly, Scev, Sign};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::conditions::{Comparison, Inequality, Test};

/// How far an iteration is known to get.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Until {
    /// To a block that comes later than those asked about.
    Block(BlockId),
    Backedge,
    /// To a backedge or an exit.
    End,
}

/// Remembers its answers.
#[derive(Default)]
pub(super) struct MustExecute {
    known: FxHashMap<(LoopId, BlockId, Until), Option<Vec<Poly>>>,
}

impl MustExecute {
    /// Margins under which an iteration that gets so far has run `block`, which is in the loop or heads one inside it.
    pub fn margins(&mut self, scev: &mut Scev<'_>, id: LoopId, block: BlockId, until: Until) -> Option<Vec<Poly>> {
        let paths = Paths { flow: scev.flow(), id, until };
        self.known.entry((id, block, until)).or_insert_with(|| paths.margins(scev, block)).clone()
    }
}

/// The paths through one iteration that get as far as `until`.
pub(super) struct Paths<'f> {
    pub flow: &'f ControlFlow,
    pub id: LoopId,
    pub until: Until,
}

impl Paths<'_> {
    /// Walks up the dominators of a block, to one that all paths pass.
    fn margins(&self, scev: &mut Scev<'_>, mut block: BlockId) -> Option<Vec<Poly>> {
        let mut margins = Vec::new();
        while !self.all_pass(self.flow[self.id].header, &[block]) {
            let dominator = self.flow.immediate_dominator(block)?;
            if !self.all_pass(dominator, &[block]) {
                margins.extend(self.margins_of_branch(scev, dominator, block)?);
            }
            block = dominator;
        }
        Some(margins)
    }

    /// Margins under which the branch at the end of `fork` takes the side that leads to `goal`.
    fn margins_of_branch(&self, scev: &mut Scev<'_>, fork: BlockId, goal: BlockId) -> Option<Vec<Poly>> {
        let (function, flow) = (scev.function(), self.flow);
        let branch = function.terminator(fork);
        let Op::Branch { condition, if_true, if_false, .. } = function[branch].op else { return None };
        // A branch in an inner loop has no one outcome for the iteration.
        if flow.loop_of(fork) != Some(self.id) {
            return None;
        }
        let leads_to_goal = |side: BlockId| {
            side != flow[self.id].header
                && flow.contains(self.id, side)
                && flow.order_of(side) <= flow.order_of(goal)
                && self.all_pass(side, &[goal])
        };
        let truth = leads_to_goal(if_true);
        if !truth && !leads_to_goal(if_false) {
            return None;
        }
        let context = scev.context_at(branch);
        let mut margins = Vec::new();
        for test in (Test { condition, truth }).conjuncts(function) {
            margins.extend(margins_of_test(scev, &context, test)?);
        }
        Some(margins)
    }

    /// Whether all the paths that pass `from` also pass one of `blocks`, there or later.
    pub fn all_pass(&self, from: BlockId, blocks: &[BlockId]) -> bool {
        let flow = self.flow;
        let mut pending = vec![from];
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if blocks.contains(&block) || !seen.insert(block) {
                continue;
            }
            if self.until == Until::Block(block) {
                return false;
            }
            for &next in flow.successors(block) {
                let is_backedge = next == flow[self.id].header;
                let is_exit = !flow.contains(self.id, next);
                let has_got_far_enough = match self.until {
                    Until::Block(_) => false,
                    Until::Backedge => is_backedge,
                    Until::End => is_backedge || is_exit,
                };
                if has_got_far_enough {
                    return false;
                }
                if !is_backedge && !is_exit {
                    pending.push(next);
                }
            }
        }
        true
    }
}

/// Margins under which a test passes.
fn margins_of_test(scev: &mut Scev<'_>, context: &Context, test: Test) -> Option<Vec<Poly>> {
    let function = scev.function();
    let margins_for_zero = |difference: Poly| vec![-&difference, difference];
    let of_integers =
        test.comparison(function).filter(|comparison| matches!(function[comparison.lhs].ty, Type::Int(_)));
    let Some(Comparison { predicate, lhs, rhs }) = of_integers else {
        let bit = scev.integer_value(test.condition, Sign::Unsigned, context)?;
        return Some(margins_for_zero(bit - i64::from(test.truth)));
    };
    let inequality = Inequality::of(predicate);
    let sign = inequality.map_or(Sign::Signed, |inequality| inequality.sign);
    let lhs = scev.integer_value(lhs, sign, context)?;
    let rhs = scev.integer_value(rhs, sign, context)?;
    Some(match inequality {
        Some(inequality) => vec![inequality.margin(lhs, rhs)],
        None if predicate == Predicate::Eq => margins_for_zero(lhs - rhs),
        // `a != b` follows from `a < b` and from `a > b`, so either is sound. The first is the one to take if `a <= b` is known.
        None if scev.implies(context, &(&rhs - &lhs)) => vec![rhs - lhs - 1],
        // Otherwise guess the second, as for `n != 0`.
        None => vec![lhs - rhs - 1],
    })
}
