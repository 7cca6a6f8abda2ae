//! Trip counts.
//!
//! An exit whose test runs in every iteration has a count: the first iteration in which it would leave. The loop takes
//! at most that many backedges, whatever its other exits do. A count may rest on the absence of undefined behaviour,
//! which is why it says nothing of executions that have some.
//!
//! Counts come in two layers. A plain count uses no guards, so that recurrences of outer loops can use it. A full
//! count uses the guards at the loop's entry, which rest on full counts of earlier and outer loops only.

mod constants;
mod counter;
mod equality;
mod ordering;
mod progress;
mod search;

use std::rc::Rc;

use depan_ir::{BlockId, LoopId};
use depan_solver::Int;

pub(crate) use progress::Progress;
use search::Search;

use crate::integer::{Context, Lifter};
use crate::values::{Frame, Stop};
use crate::{End, ExprId, Scev, Sign};

/// In which iteration an exit is taken, as an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitCount {
    /// In none.
    Never,
    /// Nothing is known.
    Unknown,
    /// No later than this one.
    AtMost(ExprId),
    /// In this one, if the loop gets that far, and in no earlier one.
    Exactly(ExprId),
}

impl ExitCount {
    /// The last iteration that the exit lets the loop reach.
    pub fn limit(self) -> Option<ExprId> {
        match self {
            ExitCount::AtMost(count) | ExitCount::Exactly(count) => Some(count),
            _ => None,
        }
    }

    /// The count, if it is exact.
    pub fn exact(self) -> Option<ExprId> {
        self.limit().filter(|&count| self == ExitCount::Exactly(count))
    }
}

/// How often a loop takes a backedge between being entered and leaving by an exit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TripCount {
    /// The count over all exits.
    pub total: ExitCount,
    /// That of each exiting block.
    pub exits: Vec<(BlockId, ExitCount)>,
}

impl Scev<'_> {
    /// The backedge-taken count of a loop, valid once it is entered.
    pub fn trip_count(&mut self, id: LoopId) -> Rc<TripCount> {
        self.count_query(self.cache.loops[id.index()].trip_count.is_some());
        if let Some(known) = &self.cache.loops[id.index()].trip_count {
            return known.clone();
        }
        let context = self.context_before_loop(id);
        let count = Rc::new(self.count_exits(id, Frame::Function, Some(context)));
        self.cache.loops[id.index()].trip_count = Some(count.clone());
        count
    }

    /// A constant that the backedge-taken count never exceeds.
    pub fn constant_max_count(&mut self, id: LoopId) -> Option<Int> {
        let count = self.trip_count(id).total.limit()?;
        let context = self.context_before_loop(id);
        let mut lifter = Lifter::new(self, context);
        let poly = lifter.exact(count, Sign::Unsigned);
        let widest = Sign::Unsigned.limit(End::Max, lifter.scev.arena[count].width);
        Some(lifter.scev.bound(&lifter.context, &poly, End::Max)?.clamp(Int::ZERO, widest))
    }

    /// The exact count as far as it is known without guards.
    pub(crate) fn plain_count(&mut self, id: LoopId, frame: Frame) -> Result<Option<ExprId>, Stop> {
        if let Some(&(_, known)) = self.cache.loops[id.index()].plain_counts.iter().find(|entry| entry.0 == frame) {
            return Ok(known);
        }
        // What the search will read is evaluated first, so that a chain of loops does not become a chain of calls.
        for block in self.exiting_blocks(id).into_iter().take(self.limits.exits) {
            if let Some(tested) = self.function[self.function.terminator(block)].op.tested() {
                self.evaluated(tested, frame)?;
            }
        }
        for start in self.header_phis(id).filter_map(|phi| self.start_of(phi, id)).collect::<Vec<_>>() {
            self.evaluated(start, frame)?;
        }
        let count = self.count_exits(id, frame, None).total.exact();
        self.cache.loops[id.index()].plain_counts.push((frame, count));
        Ok(count)
    }

    pub(crate) fn exiting_blocks(&self, id: LoopId) -> Vec<BlockId> {
        let mut blocks: Vec<_> = self.flow[id].exits.iter().map(|exit| exit.0).collect();
        blocks.sort_by_key(|&block| self.flow.order_of(block));
        blocks.dedup();
        blocks
    }

    pub(crate) fn runs_every_iteration(&self, block: BlockId, id: LoopId) -> bool {
        self.flow[id].latches.iter().all(|&latch| self.flow.dominates(block, latch))
    }

    fn count_exits(&mut self, id: LoopId, frame: Frame, guards: Option<Context>) -> TripCount {
        let (blocks, header, is_plain) = (self.exiting_blocks(id), self.flow[id].header, guards.is_none());
        let is_only_way_out = blocks.len() == 1 && self.progress(id).calls_return;
        let lifter = Lifter::new(self, guards.unwrap_or_else(|| Context::empty(header)));
        let mut search = Search { lifter, id, frame, is_plain, exiting: header, runs_always: true, is_only_way_out };
        let mut result = TripCount { total: ExitCount::Never, exits: Vec::new() };
        for (position, block) in blocks.into_iter().enumerate() {
            (search.exiting, search.is_only_way_out) = (block, is_only_way_out);
            search.runs_always = search.lifter.scev.runs_every_iteration(block, id);
            let mut count =
                if position < search.lifter.scev.limits.exits { search.of_block() } else { ExitCount::Unknown };
            if count != ExitCount::Never && !search.runs_always {
                count = ExitCount::Unknown;
            }
            result.total = search.earlier(result.total, count, true);
            result.exits.push((block, count));
        }
        result
    }
}
