//! Proofs that a recurrence wraps in no iteration of its loop.
//!
//! # Why it does not wrap
//!
//! The start is in range, as it is a value of the type. If being in range in one iteration, with the facts on every
//! backedge, implies being in range in the next, then it is in all. In `for (unsigned i = a; i < n; i++)` a backedge
//! gives `i < n <= UINT_MAX`, so `i + 1` fits. The facts on a backedge come from guards, which cannot reach this
//! layer, so no proof rests on itself.

mod lagging;

use depan_ir::{LoopId, ValueId};
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::expr::{Arena, ExprId, Kind};
use crate::facts::{Context, Origin};
use crate::flags::ReadsValues;
use crate::guards::{GuardMemo, Guards};
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::{Integers, Lifter, Strategy};
use crate::prover::Prover;
use crate::sign::Sign;
use crate::values::{ValueMemo, Values};

/// By loop, the recurrences that induction was tried on, each with the sign of the step for which it succeeded.
#[derive(Clone)]
pub(crate) struct InductionMemo(Vec<FxHashMap<(ExprId, Sign), Option<Sign>>>);

impl InductionMemo {
    pub fn new(code: &Code<'_>) -> Self {
        Self(vec![FxHashMap::default(); code.flow.loop_count()])
    }

    pub fn forget_loop(&mut self, id: LoopId) {
        self.0[id.index()].clear();
    }
}

/// The facts at the point, the flags of the values that are read, and arguments that look round a backedge.
pub(crate) struct ByInduction<'l> {
    pub value_memo: &'l mut ValueMemo,
    pub guard_memo: &'l mut GuardMemo,
    memo: &'l mut InductionMemo,
    /// How many iterations back from the present one values are being read.
    lag: u32,
}

impl<'l> ByInduction<'l> {
    pub fn new(value_memo: &'l mut ValueMemo, guard_memo: &'l mut GuardMemo, memo: &'l mut InductionMemo) -> Self {
        Self { value_memo, guard_memo, memo, lag: 0 }
    }

    pub fn reborrow(&mut self) -> ByInduction<'_> {
        ByInduction::new(self.value_memo, self.guard_memo, self.memo)
    }
}

impl Strategy for ByInduction<'_> {
    fn recurrence(lifter: &mut Lifter<'_, '_, Self>, expr: ExprId, congruent: Poly, sign: Sign) -> Poly {
        let wrapped = lifter.wrap(congruent.clone(), sign, lifter.arena[expr].width);
        let may_wrap = wrapped.terms() != congruent.terms();
        if may_wrap && let Some(proved) = lifter.by_induction(expr, sign) {
            return proved;
        }
        wrapped
    }

    fn unknown(lifter: &mut Lifter<'_, '_, Self>, value: ValueId) -> Option<Poly> {
        lifter.lagging(value)
    }
}

impl ReadsValues for ByInduction<'_> {
    fn value_memo(&mut self) -> &mut ValueMemo {
        self.value_memo
    }
}

/// The layer that proves by induction.
pub(crate) struct Induction<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub strategy: ByInduction<'l>,
}

impl<'l, 'a> Induction<'l, 'a> {
    pub fn values(&mut self) -> Values<'_, 'a> {
        Values { code: self.code, arena: self.arena, prover: self.prover, memo: self.strategy.value_memo }
    }

    pub fn guards(&mut self) -> Guards<'_, 'a> {
        Guards {
            code: self.code,
            arena: self.arena,
            prover: self.prover,
            value_memo: self.strategy.value_memo,
            memo: self.strategy.guard_memo,
        }
    }

    pub fn lifter(self, context: Context) -> Lifter<'l, 'a, ByInduction<'l>> {
        Lifter::new(Integers { code: self.code, arena: self.arena, prover: self.prover }, self.strategy, context)
    }

    /// The sign of the step with which an affine recurrence never wraps, read with `sign`, in any iteration of its
    /// loop. It is tried once: the answer holds throughout the loop, and a failure is remembered too.
    pub fn step_sign(&mut self, expr: ExprId, sign: Sign) -> Option<Sign> {
        let Kind::Recurrence(id) = self.arena[expr].kind else { return None };
        let (start, step) = self.arena.as_affine(expr, id)?;
        if let Some(&known) = self.strategy.memo.0[id.index()].get(&(expr, sign)) {
            return known;
        }
        self.prover.count(|stats| stats.induction_proofs += 1);
        let readings = if sign == Sign::Signed { &[Sign::Signed][..] } else { &Sign::BOTH };
        let proved = readings.iter().copied().find(|&reading| self.stays_in_range(id, start, sign, step, reading));
        *self.strategy.memo.0[id.index()].entry((expr, sign)).or_insert(proved)
    }

    /// The induction step: in range now, and taking a backedge, means in range in the next iteration. The value is read
    /// with `sign`, and the step with `reading`.
    fn stays_in_range(&mut self, id: LoopId, start: ExprId, sign: Sign, step: ExprId, reading: Sign) -> bool {
        let flow = self.code.flow;
        let range = Interval::of_type(sign, self.arena[start].width);
        flow[id].latches.iter().all(|&latch| {
            let context = self.guards().context_on_edge(latch, flow[id].header);
            let mut lifter = Lifter::by_flags(self.values(), context);
            let step = lifter.exact(step, reading);
            let now = lifter.exact(start, sign) + &step * Poly::from(Symbol::counter(id));
            lifter.learn_within(Origin::Induction, &now, &range);
            lifter.prover.implies_within(&lifter.context, &(now + step), &range)
        })
    }
}

impl<'a> Lifter<'_, 'a, ByInduction<'_>> {
    fn induction(&mut self) -> Induction<'_, 'a> {
        Induction { code: self.code, arena: self.arena, prover: self.prover, strategy: self.strategy.reborrow() }
    }

    /// The value of a recurrence that induction shows not to wrap.
    fn by_induction(&mut self, expr: ExprId, sign: Sign) -> Option<Poly> {
        let reading = self.induction().step_sign(expr, sign)?;
        let Kind::Recurrence(id) = self.arena[expr].kind else { return None };
        let (start, step) = self.arena.as_affine(expr, id)?;
        let operands = [self.exact(start, sign), self.exact(step, reading)];
        let poly = self.closed_form(id, &operands)?;
        self.learn_within(Origin::Induction, &poly, &Interval::of_type(sign, self.arena[expr].width));
        Some(poly)
    }
}
