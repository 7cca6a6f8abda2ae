//! The conditions under which a block is sure to run.
//!
//! # Why they suffice
//!
//! The core's contexts say what holds if a block runs. This is the converse. From the header on, each dominator of the
//! block leads to the next: by every path that gets as far as the iteration is known to get, or by a branch whose
//! condition is among the margins. A branch that cannot be written as margins gives no answer.

use depan_ir::{BlockId, ControlFlow, LoopId, Op, Predicate, Type, ValueId};
use depan_scev::{Context, Poly, Scev, Sign};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::plans::conditions::{Order, conjuncts};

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
pub(super) struct Certainty {
    known: FxHashMap<(LoopId, BlockId, Until), Option<Vec<Poly>>>,
}

impl Certainty {
    /// Margins under which an iteration that gets so far has run `block`, which is in the loop or heads one inside it.
    pub fn margins(&mut self, scev: &mut Scev<'_>, id: LoopId, block: BlockId, until: Until) -> Option<Vec<Poly>> {
        self.known
            .entry((id, block, until))
            .or_insert_with(|| Paths { flow: scev.flow(), id, until }.margins(scev, block))
            .clone()
    }
}

/// The paths through one iteration that get as far as `until`.
pub(super) struct Paths<'f> {
    pub flow: &'f ControlFlow,
    pub id: LoopId,
    pub until: Until,
}

impl Paths<'_> {
    fn margins(&self, scev: &mut Scev<'_>, mut block: BlockId) -> Option<Vec<Poly>> {
        let (function, flow, mut margins) = (scev.function(), self.flow, Vec::new());
        while !self.all_pass(flow[self.id].header, &[block]) {
            let fork = flow.immediate_dominator(block)?;
            if !self.all_pass(fork, &[block]) {
                let branch = function.terminator(fork);
                let Op::Branch { condition, if_true, if_false, .. } = function[branch].op else { return None };
                let leads_there = |side: BlockId| {
                    side != flow[self.id].header
                        && flow.contains(self.id, side)
                        && flow.order_of(side) <= flow.order_of(block)
                        && self.all_pass(side, &[block])
                };
                let truth = [(true, if_true), (false, if_false)].into_iter().find(|side| leads_there(side.1))?.0;
                (flow.loop_of(fork) == Some(self.id)).then_some(())?;
                let context = scev.context_at(branch);
                for (test, truth) in conjuncts(function, condition, truth) {
                    margins.extend(of_test(scev, &context, test, truth)?);
                }
            }
            block = fork;
        }
        Some(margins)
    }

    /// Whether all of them that pass `from` also pass one of `blocks`, there or later.
    pub fn all_pass(&self, from: BlockId, blocks: &[BlockId]) -> bool {
        let (flow, mut pending, mut seen) = (self.flow, vec![from], FxHashSet::default());
        while let Some(block) = pending.pop() {
            if blocks.contains(&block) || !seen.insert(block) {
                continue;
            }
            if self.until == Until::Block(block) {
                return false;
            }
            for &next in flow.successors(block) {
                match (next == flow[self.id].header, flow.contains(self.id, next), self.until) {
                    (true, _, Until::Backedge | Until::End) | (_, false, Until::End) => return false,
                    (false, true, _) => pending.push(next),
                    _ => {}
                }
            }
        }
        true
    }
}

/// Margins that give a test the value `truth`.
fn of_test(scev: &mut Scev<'_>, context: &Context, test: ValueId, truth: bool) -> Option<Vec<Poly>> {
    let function = scev.function();
    let equal = |gap: Poly| Some(vec![-&gap, gap]);
    let (predicate, lhs, rhs) = match function[test].op {
        Op::ICmp { predicate, lhs, rhs, .. } if matches!(function[lhs].ty, Type::Int(_)) => {
            (if truth { predicate } else { predicate.negated() }, lhs, rhs)
        }
        _ => return equal(scev.integer_value(test, Sign::Unsigned, context)? - i64::from(truth)),
    };
    let order = Order::of(predicate);
    let [lhs, rhs] =
        [lhs, rhs].map(|side| scev.integer_value(side, order.map_or(Sign::Signed, |own| own.sign), context));
    let (lhs, rhs) = (lhs?, rhs?);
    match order {
        Some(order) => Some(vec![order.margin(lhs, rhs)]),
        None if predicate == Predicate::Eq => equal(lhs - rhs),
        // Either side of the other will do, and a count that is not zero is as a rule positive.
        None if scev.implies(context, &(&rhs - &lhs)) => Some(vec![rhs - lhs - 1]),
        None => Some(vec![lhs - rhs - 1]),
    }
}
