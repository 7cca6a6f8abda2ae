//! The plain counts of loops, from which their final values follow.

use depan_ir::{BlockId, LoopId, ValueId};

use super::memo::ValueMemo;
use super::{Stop, Values};
use crate::exits::{Evaluator, TripCount, count_exits};
use crate::expr::ExprId;
use crate::facts::Context;
use crate::lift::Integers;
use crate::place::Frame;

impl Values<'_, '_> {
    /// The exact count as far as it is known without guards.
    pub(crate) fn plain_count(&mut self, id: LoopId, frame: Frame) -> Result<Option<ExprId>, Stop> {
        if let Some(&(_, known)) =
            self.memo.loops[id.index()].plain_counts.iter().find(|&&(counted_in, _)| counted_in == frame)
        {
            return Ok(known);
        }
        // What the search will read is evaluated first, so that a chain of loops does not become a chain of calls.
        for block in self.code.exiting_blocks(id).into_iter().take(self.code.limits.exits) {
            if let Some(tested) = self.code.function[self.code.function.terminator(block)].op.tested() {
                self.evaluated(tested, frame)?;
            }
        }
        for start in self.code.header_phis(id).filter_map(|phi| self.code.start_of(phi, id)).collect::<Vec<_>>() {
            self.evaluated(start, frame)?;
        }
        let count = self.count_exits(id, frame, None).total.exact();
        self.memo.loops[id.index()].plain_counts.push((frame, count));
        Ok(count)
    }

    /// Whether no cycle within an iteration of the loop can run for ever.
    pub(crate) fn inner_cycles_end(&mut self, id: LoopId) -> bool {
        let flow = self.code.flow;
        let is_reducible = || {
            !flow.has_irreducible_cycles()
                || flow.blocks_of(id).iter().all(|&block| flow.irreducible_cycle(block, Some(id)).is_none())
        };
        self.code.progress(id).is_finite
            || (is_reducible() && flow[id].children.iter().all(|&inner| self.always_ends(inner, id)))
    }

    fn always_ends(&mut self, id: LoopId, parent: LoopId) -> bool {
        let frame = Frame::Iteration(parent);
        if self.code.progress(id).is_finite {
            return true;
        }
        let count = self.retrying(frame, |values| values.plain_count(id, frame)).flatten();
        count.is_some() && self.inner_cycles_end(id)
    }

    /// The full count of a loop under the `guards` at its entry, or the plain one without them.
    pub(crate) fn count_exits(&mut self, id: LoopId, frame: Frame, guards: Option<Context>) -> TripCount {
        count_exits(
            Integers { code: self.code, arena: self.arena, prover: self.prover },
            &mut *self.memo,
            id,
            frame,
            guards,
        )
    }
}

impl Evaluator for ValueMemo {
    fn evaluate(&mut self, integers: Integers<'_, '_>, value: ValueId, frame: Frame) -> ExprId {
        Values::new(integers, self).evaluate(value, frame)
    }

    fn at_exit(
        &mut self,
        integers: Integers<'_, '_>,
        value: ValueId,
        frame: Frame,
        exiting: BlockId,
        inside: Option<LoopId>,
    ) -> Option<ExprId> {
        Values::new(integers, self).retrying(frame, |values| {
            let expr = values.evaluated_as_integer(value, frame)?;
            values.after_loops(expr, exiting, frame, inside)
        })
    }

    fn next_of(&mut self, integers: Integers<'_, '_>, phi: ValueId, id: LoopId) -> Option<ExprId> {
        Values::new(integers, self).next_of(phi, id)
    }

    fn inner_cycles_end(&mut self, integers: Integers<'_, '_>, id: LoopId) -> bool {
        Values::new(integers, self).inner_cycles_end(id)
    }
}
