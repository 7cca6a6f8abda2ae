//! The facts that hold at each block: the branches taken on the way down the dominator tree, the bounds of the loop
//! counters, `llvm.assume`, and divisors that were not zero.
//!
//! A fact speaks of the latest values of symbols that dominate the place where it was learned. That place runs again
//! after any of them changes and before a block that it dominates is reached, so the fact holds there too.

use depan_ir::{BinaryOp, BlockId, LoopId, Op, Predicate, Switch, ValueId};
use smallvec::SmallVec;

use crate::conditions::Logic;
use crate::integer::{Context, Fact, Interval, Lifter, Poly, Symbol};
use crate::place::Rank;
use crate::values::Frame;
use crate::{ExprId, Kind, Origin, Scev, Sign};

/// The most blocks on the paths into a join that become facts.
const MAX_WAYS: usize = 6;

/// A larger switch gives no facts, since each of its edges would search all its cases.
const MAX_CASES: usize = 256;

/// A block with more facts than this gets further layers, since each new fact is compared with all in its own.
const MAX_FACTS_PER_LAYER: usize = 64;

impl Scev<'_> {
    /// The facts on entry to a block.
    pub(crate) fn context_at_start(&mut self, block: BlockId) -> Context {
        if let Some(known) = &self.cache.at_start[block.index()] {
            return known.clone();
        }
        let mut missing = SmallVec::<[_; 16]>::new();
        let mut next = Some(block).filter(|&block| self.flow.is_reachable(block));
        while let Some(current) = next.filter(|current| self.cache.at_start[current.index()].is_none()) {
            missing.push(current);
            next = self.flow.immediate_dominator(current);
        }
        for current in missing.into_iter().rev() {
            let mut context = match self.flow.loop_of(current).filter(|&id| self.flow[id].header == current) {
                Some(id) => self.context_in_loop(id),
                None => self.context_on_arrival(current),
            };
            self.layers.seal(&self.symbols, &mut context);
            self.cache.at_start[current.index()] = Some(context);
        }
        self.cache.at_start[block.index()].clone().unwrap_or_else(|| Context::empty(block))
    }

    /// The facts just before an instruction, without those that its own operands' flags give.
    #[doc(hidden)]
    pub fn context_at(&mut self, instruction: ValueId) -> Context {
        let definition = &self.function[instruction];
        let Some(block) = definition.block else { return Context::empty(BlockId::new(0)) };
        let (context, settled_at) = self.context_at_end(block);
        if definition.position >= settled_at { context } else { self.context_at_start(block) }
    }

    /// The facts at a block's terminator, and the position from which they all hold.
    pub(crate) fn context_at_end(&mut self, block: BlockId) -> (Context, u32) {
        if let Some(known) = &self.cache.at_end[block.index()] {
            return known.clone();
        }
        let (function, context) = (self.function, self.context_at_start(block));
        let mut settled_at = 0;
        let is_reachable = self.flow.is_reachable(block);
        let mut lifter = Lifter::new(self, context);
        for &value in function[block].instructions.iter().filter(|_| is_reachable) {
            match function[value].op {
                Op::Call(ref call) if matches!(call.intrinsic(), Some("assume" | "experimental.guard")) => {
                    let condition =
                        call.args.first().filter(|&&condition| function[condition].ty == depan_ir::Type::Int(1));
                    let Some(&condition) = condition else { continue };
                    lifter.learn_condition(condition, true);
                }
                Op::Binary { op: BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem, rhs, .. }
                    if lifter.scev.width_of(rhs).is_some() && function[rhs].op.as_int().is_none() =>
                {
                    let sign = lifter.scev.promised_or_fitting_sign(rhs);
                    let divisor = lifter.value(rhs, sign);
                    lifter.learn_nonzero(divisor);
                }
                _ => continue,
            }
            settled_at = function[value].position + 1;
            if lifter.context.own_count() > MAX_FACTS_PER_LAYER {
                lifter.scev.layers.seal(&lifter.scev.symbols, &mut lifter.context);
            }
        }
        let mut context = lifter.context;
        self.layers.seal(&self.symbols, &mut context);
        self.cache.at_end[block.index()].insert((context, settled_at)).clone()
    }

    /// The facts on entry to a loop.
    #[doc(hidden)]
    pub fn context_before_loop(&mut self, id: LoopId) -> Context {
        if let Some(known) = &self.cache.loops[id.index()].entry {
            return known.clone();
        }
        let mut context = self.context_on_arrival(self.flow[id].header);
        self.layers.seal(&self.symbols, &mut context);
        self.cache.loops[id.index()].entry.insert(context).clone()
    }

    fn context_in_loop(&mut self, id: LoopId) -> Context {
        let (count, context) = (self.trip_count(id), self.context_before_loop(id));
        let mut lifter = Lifter::new(self, context);
        let mut limits = Vec::new();
        for &(exiting, count) in &count.exits {
            let Some(limit) = count.limit() else { continue };
            let limit = lifter.exact(limit, Sign::Unsigned);
            let most = lifter.interval(&limit).high;
            lifter.context.bound(Origin::TripCount, Symbol::counter(id), Interval { low: None, high: most });
            lifter.context.add_row(&lifter.scev.symbols, Origin::TripCount, &limit - Poly::from(Symbol::counter(id)));
            limits.extend(count.exact().map(|_| (exiting, limit)));
        }
        let context = lifter.context;
        self.cache.loops[id.index()].exit_iterations = limits;
        context
    }

    /// The facts on reaching a block from outside any loop that it heads.
    fn context_on_arrival(&mut self, block: BlockId) -> Context {
        let flow = self.flow;
        let Some(fork) = flow.immediate_dominator(block) else { return Context::empty(block) };
        let ways: SmallVec<[_; 4]> =
            flow.predecessors(block).iter().copied().filter(|&from| !flow.dominates(block, from)).collect();
        if let Some(finished) = flow.loop_of(fork).filter(|&id| !flow.contains(id, block) && self.leaves_no_trace(id)) {
            return self.context_before_loop(finished).at(block);
        }
        if ways[..] == [fork] {
            return self.context_on_edge(fork, block);
        }
        let base = self.context_at_end(fork).0.at(block);
        if !self.is_partial_join(fork, block, &ways) {
            return base;
        }
        let latest = Rank::of_block(flow, fork);
        let mut cases = Vec::new();
        for from in ways {
            let context = self.context_on_edge(from, block);
            let mut facts = self.layers.facts_since(&context, &base);
            facts.retain(|fact| {
                fact.rows()
                    .flat_map(Poly::symbols)
                    .all(|symbol| self.symbols[symbol].ranks.iter().all(|&rank| rank <= latest))
            });
            cases.push(facts);
        }
        let mut lifter = Lifter::new(self, base);
        lifter.learn_one_of(cases);
        lifter.context
    }

    /// Whether a loop has one way out and none of its values is used after it. What was learned in it is then of
    /// little use there, and would only lengthen every later search.
    fn leaves_no_trace(&self, id: LoopId) -> bool {
        let (function, flow) = (self.function, self.flow);
        let is_used_after = self.loops_used_after.get_or_init(|| {
            let mut is_used_after = vec![false; flow.loop_count()];
            for (user, block) in function.instructions().filter_map(|user| Some((user, function[user].block?))) {
                function[user].op.for_each_operand(|operand| {
                    let home = function[operand].block.and_then(|home| flow.loop_of(home));
                    let left =
                        std::iter::successors(home, |&id| flow[id].parent).take_while(|&id| !flow.contains(id, block));
                    left.for_each(|id| is_used_after[id.index()] = true);
                });
            }
            is_used_after
        });
        flow[id].exits.len() == 1 && !is_used_after[id.index()]
    }

    /// Whether a join is reached from its dominator by a few straight paths, as in `if (a || b)`, while others
    /// pass it by.
    fn is_partial_join(&self, fork: BlockId, join: BlockId, ways: &[BlockId]) -> bool {
        let mut region = SmallVec::<[_; 8]>::from_slice(&[fork]);
        for &way in ways {
            let mut block = way;
            while !region.contains(&block) {
                region.push(block);
                match self.flow.predecessors(block) {
                    &[only] if region.len() <= MAX_WAYS => block = only,
                    _ => return false,
                }
            }
        }
        let passes_by = |&block: &BlockId| {
            self.flow.successors(block).iter().any(|next| *next != join && !region[1..].contains(next))
        };
        region.iter().any(passes_by)
    }

    /// The facts when control passes from `from` to `to`.
    pub(crate) fn context_on_edge(&mut self, from: BlockId, to: BlockId) -> Context {
        let (function, flow) = (self.function, self.flow);
        let context = self.context_at_end(from).0.at(to);
        if flow.successors(from).len() == 1 {
            return context;
        }
        let mut lifter = Lifter::new(self, context);
        let is_counted = lifter.learn_exit_iteration(from, to);
        match function[function.terminator(from)].op {
            Op::Branch { condition, if_true, .. } => {
                let is_equality = matches!(
                    lifter.scev.logic(condition),
                    Logic::Compare { predicate: Predicate::Eq | Predicate::Ne, .. }
                );
                if !(is_counted && is_equality) {
                    lifter.learn_condition(condition, to == if_true);
                }
            }
            Op::Switch(ref switch) if !is_counted && switch.cases.len() <= MAX_CASES => {
                let Switch { value, default, ref cases, .. } = **switch;
                let most = lifter.scev.limits.condition_size;
                let listed: Vec<_> =
                    cases.iter().filter(|case| (case.1 == to) != (default == to)).take(most + 2).collect();
                // Data goes either way, so nothing is lost with a switch on that.
                let is_cut = listed.len() > most + usize::from(default == to);
                lifter.context.omissions.large_condition |= is_cut && !lifter.scev.is_data(value);
                if default == to {
                    listed
                        .iter()
                        .take(most + 1)
                        .for_each(|case| lifter.learn_comparison(Predicate::Ne, value, case.0, false));
                } else if !is_cut {
                    let each = listed.iter().map(|case| {
                        lifter.supposing(|lifter| lifter.learn_comparison(Predicate::Eq, value, case.0, false))
                    });
                    let cases: Vec<Vec<Fact>> = each.collect();
                    lifter.learn_one_of(cases);
                }
            }
            Op::Switch(ref switch) if !is_counted => {
                lifter.context.omissions.large_condition |= !lifter.scev.is_data(switch.value);
            }
            _ => {}
        }
        lifter.context
    }

    /// Whether a value changes in a loop in a way that is not known.
    fn is_data(&mut self, value: ValueId) -> bool {
        let expr = self.evaluate(value, Frame::Function);
        let varies = |part: ExprId| self.arena[part].rank.home(self.flow).is_some();
        self.arena.any(expr, &|part| matches!(self.arena[part].kind, Kind::Unknown(_)) && varies(part))
    }
}

impl Lifter<'_, '_> {
    /// At an exit with an exact count, leaving means that the counter has reached it and staying that it has not.
    fn learn_exit_iteration(&mut self, from: BlockId, to: BlockId) -> bool {
        let Some(id) = self.scev.flow.loop_of(from) else { return false };
        let iterations = &self.scev.cache.loops[id.index()].exit_iterations;
        let Some((_, last)) = iterations.iter().find(|entry| entry.0 == from) else { return false };
        let remaining = last - Poly::from(Symbol::counter(id));
        self.learn(Origin::TripCount, if self.scev.flow.contains(id, to) { remaining - 1 } else { -&remaining });
        true
    }
}
