//! Trip counts.
//!
//! An exit whose test runs in every iteration has a count: the first iteration in which it would leave. The loop takes
//! at most that many backedges, whatever its other exits do. A count may rest on the absence of undefined behaviour,
//! which is why it says nothing of executions that have some.
//!
//! Counts are of two kinds. A plain count uses no guards, so that recurrences of outer loops can use it. A full
//! count uses the guards at the loop's entry, which rest on full counts of earlier and outer loops only.

mod constants;
mod counter;
mod equality;
mod increments;
mod ordering;
mod search;

use depan_ir::{BlockId, LoopId, ValueId};

use search::Search;

use crate::expr::ExprId;
use crate::facts::Context;
use crate::lift::{ByFacts, Integers, Lifter};
use crate::place::Frame;

/// In which iteration an exit is taken, as an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitCount {
    /// The exit is never taken.
    Never,
    /// Nothing is known.
    Unknown,
    /// No later than in this iteration.
    AtMost(ExprId),
    /// In this iteration, if the loop gets that far, and in no earlier one.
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
        match self {
            ExitCount::Exactly(count) => Some(count),
            _ => None,
        }
    }
}

/// How often a loop takes a backedge between being entered and leaving by an exit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TripCount {
    /// The count over all exits.
    pub total: ExitCount,
    /// The count of each exiting block.
    pub exits: Vec<(BlockId, ExitCount)>,
    /// For exits without an exact count: a part of the condition that has an exact count and suffices to leave.
    pub counted_tests: Vec<CountedTest>,
}

/// The `i < n` of a loop that goes on while `i < n && a[i] != 0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CountedTest {
    /// The block that leaves the loop.
    pub exiting: BlockId,
    /// The block that branches on the test: `exiting`, or one before it if the rest of the condition is then skipped.
    pub block: BlockId,
    /// The first iteration in which the test asks to leave, as an unsigned number.
    pub count: ExprId,
}

/// The expressions of the values that an exit tests.
///
/// These expressions may hold the final values of other loops, so evaluating and counting take turns. The recursion
/// ends, as the count of a loop asks only for the counts of loops that are inside it or finish before it.
pub(crate) trait Evaluator {
    /// The expression of a value.
    fn evaluate(&mut self, integers: Integers<'_, '_>, value: ValueId, frame: Frame) -> ExprId;

    /// The expression of an integer or address at `exiting`, with the final values of finished loops within `inside`.
    fn at_exit(
        &mut self,
        integers: Integers<'_, '_>,
        value: ValueId,
        frame: Frame,
        exiting: BlockId,
        inside: Option<LoopId>,
    ) -> Option<ExprId>;

    /// The value of a header phi in the next iteration, in the frame of this one.
    fn next_of(&mut self, integers: Integers<'_, '_>, phi: ValueId, id: LoopId) -> Option<ExprId>;

    /// Whether no cycle within an iteration of the loop can run for ever.
    fn inner_cycles_end(&mut self, integers: Integers<'_, '_>, id: LoopId) -> bool;
}

/// The full count of a loop under the `guards` at its entry, or the plain one without them.
pub(crate) fn count_exits<'l>(
    integers: Integers<'l, '_>,
    evaluator: &'l mut dyn Evaluator,
    id: LoopId,
    frame: Frame,
    guards: Option<Context>,
) -> TripCount {
    let code = integers.code;
    let blocks = code.exiting_blocks(id);
    let header = code.flow[id].header;
    let is_plain = guards.is_none();
    let is_only_way_out = blocks.len() == 1 && code.progress(id).calls_return;
    let lifter = Lifter::new(integers, ByFacts, guards.unwrap_or_else(|| Context::empty(header)));
    let mut search = Search {
        lifter,
        evaluator,
        id,
        frame,
        is_plain,
        exiting: header,
        runs_always: true,
        is_only_way_out,
        counted_test: None,
    };
    let mut result = TripCount { total: ExitCount::Never, exits: Vec::new(), counted_tests: Vec::new() };
    for (position, block) in blocks.into_iter().enumerate() {
        search.exiting = block;
        search.is_only_way_out = is_only_way_out;
        search.runs_always = code.runs_every_iteration(block, id);
        let is_counted = position < code.limits.exits && code.is_in_view(id);
        let mut count = if is_counted { search.of_block() } else { ExitCount::Unknown };
        if count != ExitCount::Never && !search.runs_always {
            count = ExitCount::Unknown;
        }
        if let Some(test) = search.counted_test.take()
            && matches!(count, ExitCount::AtMost(_))
        {
            result.counted_tests.push(test);
        }
        result.total = search.earlier(result.total, count, true);
        result.exits.push((block, count));
    }
    result
}
