//! Phis that join two sides of a branch, and values that have left their loop.

use depan_ir::{BlockId, LoopId, Op, ValueId};

use super::{Attempt, Stop, Values};
use crate::expr::{ExprId, Kind, Operands};
use crate::place::Frame;

/// A phi with more inputs than this stays unknown.
const MAX_INPUTS: usize = 8;

impl Values<'_, '_> {
    pub(super) fn attempt_merge(&mut self, phi: ValueId, incoming: &[(BlockId, ValueId)], frame: Frame) -> Attempt {
        let flow = self.code.flow;
        let block = self.code.function[phi].block.ok_or(Stop::Opaque)?;
        let live: Vec<_> = incoming.iter().filter(|(from, _)| flow.is_reachable(*from)).collect();
        // An input from later in the order comes round an irreducible cycle.
        if live.len() > MAX_INPUTS || live.iter().any(|(from, _)| flow.order_of(*from) >= flow.order_of(block)) {
            return Err(Stop::Opaque);
        }
        let mut inputs = Operands::new();
        for &&(_, input) in &live {
            let input = self.evaluated(input, frame)?;
            let input =
                if self.is_available_at(input, block) { input } else { self.after_loops(input, block, frame, None)? };
            if !self.is_available_at(input, block) {
                return Err(Stop::Opaque);
            }
            inputs.push(input);
        }
        if inputs.iter().all(|&input| input == inputs[0]) {
            return Ok(inputs[0]);
        }
        let [&(first, _), &(second, _)] = live[..] else { return Err(Stop::Opaque) };
        let fork = flow.immediate_dominator(block).ok_or(Stop::Opaque)?;
        let Op::Branch { condition, if_true, if_false, .. } =
            self.code.function[self.code.function.terminator(fork)].op
        else {
            return Err(Stop::Opaque);
        };
        let follows = |side, from| self.code.follows(fork, side, from, block);
        let (if_true, if_false) = if follows(if_true, first) && follows(if_false, second) {
            (inputs[0], inputs[1])
        } else if follows(if_true, second) && follows(if_false, first) {
            (inputs[1], inputs[0])
        } else {
            return Err(Stop::Opaque);
        };
        let condition = self.evaluated(condition, frame)?;
        if let Some(general) = self.general_arm(condition, if_true, if_false) {
            return Ok(general);
        }
        // A premise may decide a test of the counter.
        let may_be_decided = |id| self.code.focus.is_some() && self.arena.is_computable(condition, id);
        if flow.loop_of(block).is_some_and(|id| self.arena.is_invariant(condition, id) || may_be_decided(id)) {
            return Ok(self.arena.select(condition, if_true, if_false));
        }
        self.arena.select_as_arithmetic(condition, if_true, if_false).ok_or(Stop::Opaque)
    }

    fn is_available_at(&self, expr: ExprId, block: BlockId) -> bool {
        !self.arena.any(expr, &|part| !self.arena[part].rank.is_available_at(self.code.flow, block))
    }

    /// `expr` with the counters of the loops that `block` is outside of replaced by their final values, as far as
    /// those are known without guards. `inside` limits this to the loops within that one.
    pub(crate) fn after_loops(
        &mut self,
        mut expr: ExprId,
        block: BlockId,
        frame: Frame,
        inside: Option<LoopId>,
    ) -> Attempt {
        let mut tried = Vec::new();
        loop {
            let mut latest = None;
            self.arena.walk(expr, &mut |part| {
                if let Kind::Recurrence(id) = self.arena[part].kind
                    && !self.code.flow.contains(id, block)
                    && inside.is_none_or(|outer| self.code.flow.encloses(outer, id))
                    && !tried.contains(&id)
                {
                    latest = latest.max(Some((self.arena[part].rank, id)));
                }
                true
            });
            let Some((_, id)) = latest else { return Ok(expr) };
            tried.push(id);
            if let Some(count) = self.plain_count(id, frame)? {
                expr = self.arena.in_iteration(expr, id, count).unwrap_or(expr);
            }
        }
    }
}
