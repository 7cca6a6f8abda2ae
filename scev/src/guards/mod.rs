//! The facts that hold at each block: the branches taken on the way down the dominator tree, the bounds of the loop
//! counters, `llvm.assume`, and divisors that were not zero.
//!
//! A fact speaks of the latest values of symbols that dominate the place where it was learned. That place runs again
//! after any of them changes and before a block that it dominates is reached, so the fact holds there too.
//! Inside `if (n > 0) for (i = 0; i < n; i++)` they are `n >= 1` and that the counter is at most `n - 1`.

mod conditions;
mod counts;
mod memo;

use depan_ir::{BinaryOp, BlockId, LoopId, Op, Predicate, Switch, ValueId};
use smallvec::SmallVec;

use memo::BlockEnd;
pub(crate) use memo::GuardMemo;

use crate::code::{Code, Logic};
use crate::expr::Arena;
use crate::facts::{Context, Fact, Origin};
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::Lifter;
use crate::place::Rank;
use crate::prover::Prover;
use crate::sign::Sign;
use crate::values::{ValueMemo, Values};

/// The most blocks on the paths into a join that become facts.
const MAX_WAYS: usize = 6;

/// A larger switch gives no facts, since each of its edges would search all its cases.
const MAX_CASES: usize = 256;

/// A block with more facts than this gets further scopes, since each new fact is compared with all in its own.
const MAX_FACTS_PER_SCOPE: usize = 64;

/// The layer that finds contexts and full counts, in dominator order. It uses flags, and no induction.
pub(crate) struct Guards<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub value_memo: &'l mut ValueMemo,
    pub memo: &'l mut GuardMemo,
}

impl<'a> Guards<'_, 'a> {
    pub fn values(&mut self) -> Values<'_, 'a> {
        Values { code: self.code, arena: self.arena, prover: self.prover, memo: self.value_memo }
    }

    /// The facts on entry to a block.
    pub(crate) fn context_at_start(&mut self, block: BlockId) -> Context {
        if let Some(known) = &self.memo.at_start[block.index()] {
            return known.clone();
        }
        let mut missing = SmallVec::<[_; 16]>::new();
        let mut next = Some(block).filter(|&block| self.code.flow.is_reachable(block));
        while let Some(current) = next.filter(|current| self.memo.at_start[current.index()].is_none()) {
            missing.push(current);
            next = self.code.flow.immediate_dominator(current);
        }
        for current in missing.into_iter().rev() {
            let mut context = match self.code.flow.loop_of(current).filter(|&id| self.code.flow[id].header == current) {
                Some(id) => self.context_in_loop(id),
                None => self.context_on_arrival(current),
            };
            self.prover.seal(&mut context);
            self.memo.at_start[current.index()] = Some(context);
        }
        self.memo.at_start[block.index()].clone().unwrap_or_else(|| Context::empty(block))
    }

    /// The facts just before an instruction, without those that its own operands' flags give.
    pub fn context_at(&mut self, instruction: ValueId) -> Context {
        let definition = &self.code.function[instruction];
        let Some(block) = definition.block else { return Context::empty(BlockId::new(0)) };
        let BlockEnd { context, settled_at } = self.block_end(block);
        if definition.position >= settled_at { context } else { self.context_at_start(block) }
    }

    /// The facts at a block's terminator.
    pub(crate) fn context_at_end(&mut self, block: BlockId) -> Context {
        self.block_end(block).context
    }

    fn block_end(&mut self, block: BlockId) -> BlockEnd {
        if let Some(known) = &self.memo.at_end[block.index()] {
            return known.clone();
        }
        let function = self.code.function;
        let context = self.context_at_start(block);
        let instructions = if self.code.flow.is_reachable(block) { &function[block].instructions[..] } else { &[] };
        let mut settled_at = 0;
        let mut lifter = Lifter::by_flags(self.values(), context);
        for &value in instructions {
            match function[value].op {
                Op::Call(ref call) if matches!(call.intrinsic(), Some("assume" | "experimental.guard")) => {
                    let condition =
                        call.args.first().filter(|&&condition| function[condition].ty == depan_ir::Type::Int(1));
                    let Some(&condition) = condition else { continue };
                    lifter.learn_condition(condition, true);
                }
                Op::Binary { op: BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem, rhs, .. }
                    if lifter.code.width_of(rhs).is_some() && function[rhs].op.as_int().is_none() =>
                {
                    let sign = lifter.values().promised_or_fitting_sign(rhs);
                    let divisor = lifter.value(rhs, sign);
                    lifter.learn_nonzero(divisor);
                }
                _ => continue,
            }
            settled_at = function[value].position + 1;
            if lifter.context.unsealed_count() > MAX_FACTS_PER_SCOPE {
                lifter.prover.seal(&mut lifter.context);
            }
        }
        let mut context = lifter.context;
        self.prover.seal(&mut context);
        self.memo.at_end[block.index()].insert(BlockEnd { context, settled_at }).clone()
    }

    /// The facts on entry to a loop.
    pub fn context_before_loop(&mut self, id: LoopId) -> Context {
        if let Some(known) = &self.memo.loops[id.index()].entry {
            return known.clone();
        }
        let mut context = self.context_on_arrival(self.code.flow[id].header);
        for margin in self.code.focus.iter().filter(|focus| focus.id == id).flat_map(|focus| &focus.margins) {
            self.prover.record(&mut context, Fact::nonnegative(Origin::Assumed, margin.clone()));
        }
        self.prover.seal(&mut context);
        self.memo.loops[id.index()].entry.insert(context).clone()
    }

    fn context_in_loop(&mut self, id: LoopId) -> Context {
        let count = self.trip_count(id);
        let context = self.context_before_loop(id);
        let mut lifter = Lifter::by_flags(self.values(), context);
        let mut limits = Vec::new();
        for &(exiting, count) in &count.exits {
            let Some(limit) = count.limit() else { continue };
            let limit = lifter.exact(limit, Sign::Unsigned);
            let most = lifter.interval(&limit).high;
            lifter.context.bound(Origin::TripCount, Symbol::counter(id), Interval { low: None, high: most });
            lifter.context.add_row(&lifter.prover.symbols, Origin::TripCount, &limit - Poly::from(Symbol::counter(id)));
            if count.exact().is_some() {
                limits.push((exiting, limit));
            }
        }
        let context = lifter.context;
        self.memo.loops[id.index()].exit_iterations = limits;
        context
    }

    /// The facts on reaching a block from outside any loop that it heads.
    fn context_on_arrival(&mut self, block: BlockId) -> Context {
        let flow = self.code.flow;
        let Some(fork) = flow.immediate_dominator(block) else { return Context::empty(block) };
        let ways: SmallVec<[_; 4]> =
            flow.predecessors(block).iter().copied().filter(|&from| !flow.dominates(block, from)).collect();
        if let Some(finished) =
            flow.loop_of(fork).filter(|&id| !flow.contains(id, block) && self.code.leaves_no_trace(id))
        {
            return self.context_before_loop(finished).at(block);
        }
        if ways[..] == [fork] {
            return self.context_on_edge(fork, block);
        }
        let base = self.context_at_end(fork).at(block);
        if !self.is_partial_join(fork, block, &ways) {
            return base;
        }
        let latest = Rank::of_block(flow, fork);
        let mut cases = Vec::new();
        for from in ways {
            let context = self.context_on_edge(from, block);
            let mut facts = self.prover.scopes.facts_since(&context, &base);
            facts.retain(|fact| {
                fact.rows()
                    .flat_map(Poly::symbols)
                    .all(|symbol| self.prover.symbols[symbol].ranks.iter().all(|&rank| rank <= latest))
            });
            cases.push(facts);
        }
        let mut lifter = Lifter::by_flags(self.values(), base);
        lifter.learn_one_of(cases);
        lifter.context
    }

    /// Whether a join is reached from its dominator by a few straight paths, as in `if (a || b)`, while others
    /// pass it by.
    fn is_partial_join(&self, fork: BlockId, join: BlockId, ways: &[BlockId]) -> bool {
        let mut region = SmallVec::<[_; 8]>::from_slice(&[fork]);
        for &way in ways {
            let mut block = way;
            while !region.contains(&block) {
                region.push(block);
                match self.code.flow.predecessors(block) {
                    &[only] if region.len() <= MAX_WAYS => block = only,
                    _ => return false,
                }
            }
        }
        let passes_by = |&block: &BlockId| {
            self.code.flow.successors(block).iter().any(|next| *next != join && !region[1..].contains(next))
        };
        region.iter().any(passes_by)
    }

    /// The facts when control passes from `from` to `to`.
    pub(crate) fn context_on_edge(&mut self, from: BlockId, to: BlockId) -> Context {
        let (function, flow) = (self.code.function, self.code.flow);
        let context = self.context_at_end(from).at(to);
        if flow.successors(from).len() == 1 {
            return context;
        }
        let by_count = self.exit_margin(from, to);
        let is_counted = by_count.is_some();
        let mut lifter = Lifter::by_flags(self.values(), context);
        if let Some(margin) = by_count {
            lifter.learn(Origin::TripCount, margin);
        }
        match function[function.terminator(from)].op {
            Op::Branch { condition, if_true, .. } => {
                let is_equality = matches!(
                    lifter.code.logic(condition),
                    Logic::Compare { predicate: Predicate::Eq | Predicate::Ne, .. }
                );
                if !(is_counted && is_equality) {
                    lifter.learn_condition(condition, to == if_true);
                }
            }
            Op::Switch(ref switch) if !is_counted && switch.cases.len() <= MAX_CASES => {
                let Switch { value, default, ref cases, .. } = **switch;
                let most = lifter.code.limits.condition_size;
                let listed: Vec<_> =
                    cases.iter().filter(|&&(_, target)| (target == to) != (default == to)).take(most + 2).collect();
                let is_cut = listed.len() > most + usize::from(default == to);
                // A switch on data may go either way, so leaving out its cases loses nothing.
                lifter.context.omissions.large_condition |= is_cut && !lifter.values().is_data(value);
                if default == to {
                    for &&(case, _) in listed.iter().take(most + 1) {
                        lifter.learn_comparison(Predicate::Ne, value, case, false);
                    }
                } else if !is_cut {
                    let mut cases = Vec::with_capacity(listed.len());
                    for &(case, _) in listed {
                        cases.push(
                            lifter.supposing(|lifter| lifter.learn_comparison(Predicate::Eq, value, case, false)),
                        );
                    }
                    lifter.learn_one_of(cases);
                }
            }
            Op::Switch(ref switch) if !is_counted => {
                lifter.context.omissions.large_condition |= !lifter.values().is_data(switch.value);
            }
            _ => {}
        }
        lifter.context
    }
}
