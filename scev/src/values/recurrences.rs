//! Header phis as recurrences.
//!
//! The phis of a loop are solved together in the frame of one iteration, which depends on inner loops only. The
//! resulting summaries speak of values outside the loop, and are bound to the expressions of those on use.
//! `%i = phi [ %a, %entry ], [ %next, %loop ]` with `%next = add %i, 2` is `{%a,+,2}`.

use std::sync::Arc;

use depan_ir::{BlockId, LoopId, Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Attempt, Stop, Values};
use crate::expr::{ExprId, Kind, Operands};
use crate::place::Frame;

/// The most operands of a recurrence.
const MAX_ORDER: usize = 6;

#[derive(Clone, Copy, Debug)]
enum Summary {
    /// The phi is this recurrence or invariant.
    Solved(ExprId),
    /// The phi is `start` and then what `next` was one iteration before, and `next` does not depend on it.
    Lagging { start: ExprId, next: ExprId },
}

/// A header phi that is not solved yet, in the frame of one iteration.
struct OpenPhi {
    phi: ValueId,
    start: ExprId,
    next: ExprId,
}

/// What is known of the header phis of one loop, in terms of values defined outside it.
#[derive(Debug, Default)]
pub(crate) struct Summaries(FxHashMap<ValueId, Summary>);

impl Values<'_, '_> {
    pub(super) fn attempt_header_phi(&mut self, phi: ValueId, id: LoopId, frame: Frame) -> Attempt {
        match *self.summaries(id).0.get(&phi).ok_or(Stop::Opaque)? {
            Summary::Solved(expr) => self.instantiated(expr, frame),
            Summary::Lagging { start, next } => {
                let (start, next) = (self.instantiated(start, frame)?, self.instantiated(next, frame)?);
                self.shifted_back(start, next, id).ok_or(Stop::Opaque)
            }
        }
    }

    /// A summary with its leaves replaced by their expressions in an enclosing frame.
    fn instantiated(&mut self, summary: ExprId, frame: Frame) -> Attempt {
        let mut bindings: SmallVec<[(ValueId, ExprId); 4]> = SmallVec::new();
        for leaf in self.arena.unknowns(summary) {
            bindings.push((leaf, self.evaluated(leaf, frame)?));
        }
        let lookup = |leaf| bindings.iter().find(|&&(bound, _)| bound == leaf).map(|&(_, expr)| expr);
        self.arena.bind(summary, &lookup).ok_or(Stop::Opaque)
    }

    /// The value of a header phi in the next iteration, in the frame of this one.
    pub(crate) fn next_of(&mut self, phi: ValueId, id: LoopId) -> Option<ExprId> {
        let frame = Frame::Iteration(id);
        let header = self.code.flow[id].header;
        let mut agreed = None;
        for (latch, input) in self.code.backedge_inputs(phi, id) {
            let next = self.evaluate(input, frame);
            let next = self.given_backedge(next, latch, id, frame)?;
            let next = self.retrying(frame, |values| values.after_loops(next, header, frame, Some(id)))?;
            if *agreed.get_or_insert(next) != next {
                return None;
            }
        }
        agreed
    }

    /// Runs `attempt` until every value that it needs has been evaluated.
    pub(crate) fn retrying<T>(&mut self, frame: Frame, attempt: impl Fn(&mut Self) -> Result<T, Stop>) -> Option<T> {
        loop {
            match attempt(self) {
                Ok(result) => return Some(result),
                Err(Stop::Opaque) => return None,
                Err(Stop::Needs(value)) => self.evaluate(value, frame),
            };
        }
    }

    /// `next` with the conditions that taking the backedge decides replaced by their values.
    pub(crate) fn given_backedge(&mut self, next: ExprId, latch: BlockId, id: LoopId, frame: Frame) -> Option<ExprId> {
        let Op::Branch { condition, if_true, if_false, .. } =
            self.code.function[self.code.function.terminator(latch)].op
        else {
            return Some(next);
        };
        if if_true == if_false || !self.arena.any(next, &|part| self.arena[part].width == 1) {
            return Some(next);
        }
        let mut decided = Vec::new();
        for (value, truth) in self.code.conjuncts(condition, if_true == self.code.flow[id].header) {
            decided.push((self.evaluate(value, frame), truth));
        }
        self.arena.rewrite(next, &mut |arena, part| {
            let &(_, truth) = decided.iter().find(|&&(condition, _)| condition == part)?;
            Some(arena.constant(i64::from(truth), 1))
        })
    }

    fn summaries(&mut self, id: LoopId) -> Arc<Summaries> {
        if let Some(known) = &self.memo.loops[id.index()].summaries {
            return known.clone();
        }
        let mut open = Vec::new();
        for phi in self.code.header_phis(id).collect::<Vec<_>>() {
            if let Some(start) = self.code.start_of(phi, id)
                && let Some(next) = self.next_of(phi, id)
            {
                open.push(OpenPhi { phi, start: self.evaluate(start, Frame::Iteration(id)), next });
            }
        }
        // A phi whose step is another phi is solved one round after that one.
        let mut solved = FxHashMap::default();
        for _ in 0..MAX_ORDER {
            let before = open.len();
            open.retain_mut(|OpenPhi { phi, start, next }| {
                *next = self.arena.bind(*next, &|leaf| solved.get(&leaf).copied()).unwrap_or(*next);
                let Some(recurrence) = self.solve(*phi, *start, *next, id) else { return true };
                solved.insert(*phi, recurrence);
                false
            });
            if open.len() == before {
                break;
            }
        }
        for OpenPhi { phi, start, next } in &mut open {
            *next = self.through_low_bits(*phi, *start, *next, id).unwrap_or(*next);
        }
        let lagging = open.into_iter().filter(|open| self.arena.is_computable(open.next, id));
        let lagging = lagging.map(|OpenPhi { phi, start, next }| (phi, Summary::Lagging { start, next }));
        let solved = solved.into_iter().map(|(phi, expr)| (phi, Summary::Solved(expr)));
        let summaries = Arc::new(Summaries(solved.chain(lagging).collect()));
        self.memo.loops[id.index()].summaries = Some(summaries.clone());
        summaries
    }

    fn solve(&mut self, phi: ValueId, start: ExprId, next: ExprId, id: LoopId) -> Option<ExprId> {
        let current = self.integers().leaf(phi);
        if self.arena[next].pointer && self.arena.pointer_base(next) != current {
            return None;
        }
        let step = self.arena.difference(next, current);
        let mut operands = Operands::from_slice(&[start]);
        operands.extend(self.arena.flattened(step, &Kind::Recurrence(id)));
        let valid = operands.len() <= MAX_ORDER && operands.iter().all(|&operand| self.arena.is_invariant(operand, id));
        valid.then(|| self.arena.recurrence(id, &operands))
    }

    /// `next` without the phi, if it uses only the phi's low bits and those are a recurrence. Widening a counter
    /// leaves this form: `next = sext(trunc(phi)) + step`.
    fn through_low_bits(&mut self, phi: ValueId, start: ExprId, next: ExprId, id: LoopId) -> Option<ExprId> {
        let current = self.integers().leaf(phi);
        let arena = &mut self.arena;
        let mut low = None;
        arena.walk(next, &mut |part| {
            if low.is_none() && arena[part].kind == Kind::Trunc && arena[part].operands[0] == current {
                low = Some(part);
            }
            low.is_none()
        });
        let low = low?;
        let [narrow_start, narrow_next] = [start, next].map(|expr| arena.truncate(expr, arena[low].width));
        let step = arena.sub(narrow_next, low);
        if !arena.is_invariant(step, id) {
            return None;
        }
        let recurrence = arena.recurrence(id, &[narrow_start, step]);
        arena.rewrite(next, &mut |_, part| (part == low).then_some(recurrence))
    }

    /// The phi as `next` one iteration earlier, if that gives `start` in the first iteration and is as well defined.
    fn shifted_back(&mut self, start: ExprId, next: ExprId, id: LoopId) -> Option<ExprId> {
        let shifted = self.arena.rewrite(next, &mut |arena, part| {
            if arena[part].kind != Kind::Recurrence(id) {
                return None;
            }
            let mut operands = arena[part].operands.clone();
            for position in (1..operands.len()).rev() {
                operands[position - 1] = arena.sub(operands[position - 1], operands[position]);
            }
            Some(arena.recurrence(id, &operands))
        })?;
        let zero = self.arena.constant(0, 1);
        let agrees = self.arena.in_iteration(shifted, id, zero)? == start;
        (agrees && self.is_harmless_at_first(shifted, start, id)).then_some(shifted)
    }

    /// The program never computes `shifted` for iteration 0. It must not divide by zero there, nor be poison when
    /// `start` is not.
    pub(super) fn is_harmless_at_first(&mut self, shifted: ExprId, start: ExprId, id: LoopId) -> bool {
        let mut poisons_start = Vec::new();
        self.arena.walk(start, &mut |part| {
            poisons_start.push(part);
            !matches!(self.arena[part].kind, Kind::Select | Kind::SequentialUMin | Kind::Recurrence(_))
        });
        let zero = self.arena.constant(0, 1);
        let mut pending = vec![shifted];
        while let Some(part) = pending.pop() {
            if poisons_start.contains(&part) {
                continue;
            }
            let expr = self.arena[part].clone();
            let mut second_at_first = || {
                let second = self.arena.in_iteration(expr.operands[1], id, zero)?;
                self.arena.as_constant(second).cloned()
            };
            let harmless = match expr.kind {
                Kind::Recurrence(of) if of == id => {
                    pending.push(expr.operands[0]);
                    continue;
                }
                Kind::Div(sign) => {
                    second_at_first().is_some_and(|by| !by.is_zero() && sign.wrap(&by, expr.width) != -1)
                }
                Kind::Bitwise(depan_ir::BinaryOp::And | depan_ir::BinaryOp::Or | depan_ir::BinaryOp::Xor) => true,
                Kind::Bitwise(_) => second_at_first().is_some_and(|by| by >= 0 && by < i64::from(expr.width)),
                Kind::Unknown(value) => self.code.is_never_poison(value),
                _ => true,
            };
            if !harmless {
                return false;
            }
            pending.extend(expr.operands);
        }
        true
    }
}
