//! The full counts of loops, under the guards at their entries.

use std::sync::Arc;

use depan_ir::{BlockId, LoopId};
use depan_solver::Int;

use super::Guards;
use crate::exits::TripCount;
use crate::integer::{Poly, Symbol};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::sign::{End, Sign};

impl Guards<'_, '_> {
    /// The backedge-taken count of a loop, valid once it is entered.
    pub fn trip_count(&mut self, id: LoopId) -> Arc<TripCount> {
        self.prover.count_query(self.memo.loops[id.index()].trip_count.is_some());
        if let Some(known) = &self.memo.loops[id.index()].trip_count {
            return known.clone();
        }
        let context = self.context_before_loop(id);
        let count = Arc::new(self.values().count_exits(id, Frame::Function, Some(context)));
        self.memo.loops[id.index()].trip_count = Some(count.clone());
        count
    }

    /// A constant that the backedge-taken count never exceeds.
    pub fn constant_max_count(&mut self, id: LoopId) -> Option<Int> {
        let count = self.trip_count(id).total.limit()?;
        let context = self.context_before_loop(id);
        let mut lifter = Lifter::by_flags(self.values(), context);
        let poly = lifter.exact(count, Sign::Unsigned);
        let widest = Sign::Unsigned.limit(End::Max, lifter.arena[count].width);
        Some(lifter.prover.bound(&lifter.context, &poly, End::Max)?.clamp(Int::ZERO, widest))
    }

    /// What is not negative on an edge from an exit with an exact count: leaving means that the counter has reached
    /// the count, and staying that it has not.
    pub(super) fn exit_margin(&self, from: BlockId, to: BlockId) -> Option<Poly> {
        let id = self.code.flow.loop_of(from)?;
        let (_, last) = self.memo.exit_iterations(id).iter().find(|&&(exiting, _)| exiting == from)?;
        let remaining = last - Poly::from(Symbol::counter(id));
        Some(if self.code.flow.contains(id, to) { remaining - 1 } else { -&remaining })
    }
}
