//! The instances of a write that are sure to have run by some time, and which of them holds a given byte.
//!
//! ```c
//! for (j = 0; j < m; j++) work[2 * j] = 0;    // byte `b` is written by instance `j = b / 16`, if `0 <= j < m` and `b % 16 < 8`
//! ```
//!
//! # Why such an instance has run
//!
//! Its margins say that each loop around it gets to that iteration, and that [each branch on the way](super::must_execute) leads
//! to it. Dividing by its strides only guesses which instance to ask about. A bad guess fails its conditions.

use std::cmp::Reverse;

use depan_ir::{BlockId, ControlFlow, LoopId};
use depan_scev::symbolic::Model;
use depan_scev::{Definition, End, Poly, Scev, Sign, Symbol};
use depan_solver::{Int, Linear};
use itertools::Itertools;

use super::must_execute::{MustExecute, Paths, Until};
use crate::access::{Footprint, ProgramOrder};

/// The most strides of one write that are run-time values. Each doubles the number of guesses.
const MAX_SYMBOLIC_STRIDES: usize = 4;

/// An access, or the arms of a branch that all make the same one.
#[derive(Clone, Copy)]
pub(super) struct Touch<'t> {
    pub footprint: &'t Footprint,
    /// A block that does not run without it.
    pub block: BlockId,
    /// Within an iteration, it has run before whatever comes later in this order.
    pub order: ProgramOrder,
}

/// When a byte has to have been written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    BeforeAccess,
    /// By the end of any iteration, this one or another.
    InEveryIteration,
}

/// How some instances of a write lie towards an instance of an access. Loops are counted from the one that is privatized.
#[derive(Clone, Copy)]
struct Timing {
    when: When,
    /// In how many loops the write's iteration is not left free. For [`When::BeforeAccess`] it is the access's iteration.
    fixed_loops: usize,
    /// Whether the next loop holds the access too, so that the write has to be in an earlier iteration of it.
    is_in_earlier_iteration: bool,
}

/// The counter of a loop around a write, whose value a guess chooses.
struct FreeCounter {
    symbol: Symbol,
    /// The bytes by which the write moves for each step of the counter.
    stride: Poly,
}

/// Some instances of a write: one for each value of the `free` counters at which no margin is negative.
pub(super) struct Instances {
    /// With the free counters at zero.
    offset: Poly,
    pub size: Poly,
    /// The longest stride first.
    free: Vec<FreeCounter>,
    /// Linear in the free counters.
    margins: Vec<Poly>,
    /// The free counter that has to be less than it is at the access.
    earlier: Option<Symbol>,
}

/// `length` bytes that start `skipped` bytes past `offset`.
pub(super) struct WantedBytes<'w> {
    pub offset: &'w Poly,
    pub skipped: Linear,
    pub length: Poly,
}

/// Finds the instances of the writes in one loop.
pub(super) struct InstanceFinder {
    id: LoopId,
    must_execute: MustExecute,
}

impl InstanceFinder {
    pub fn new(id: LoopId) -> Self {
        Self { id, must_execute: MustExecute::default() }
    }

    /// This loop and those inside it that hold a block, outermost first.
    pub fn loops_around(&self, flow: &ControlFlow, block: BlockId) -> Vec<LoopId> {
        flow.nest_of(block).into_iter().filter(|&inner| flow.encloses(self.id, inner)).collect()
    }

    /// The sets of instances of `writes` that have run at the time that `when` says.
    pub fn candidates(
        &mut self,
        scev: &mut Scev<'_>,
        access: Touch<'_>,
        writes: &[Touch<'_>],
        when: When,
    ) -> Vec<Instances> {
        let around_access = self.loops_around(scev.flow(), access.block);
        let mut candidates = Vec::new();
        for &write in writes {
            let around_write = self.loops_around(scev.flow(), write.block);
            let common_loops = around_write.iter().zip(&around_access).take_while(|(a, b)| a == b).count();
            let most_fixed = if when == When::BeforeAccess { common_loops } else { 1 };
            for fixed_loops in 1..=most_fixed {
                let timing = Timing { when, fixed_loops, is_in_earlier_iteration: fixed_loops < most_fixed };
                candidates.extend(self.instances(scev, write, access, timing));
            }
        }
        candidates
    }

    fn instances(
        &mut self,
        scev: &mut Scev<'_>,
        write: Touch<'_>,
        access: Touch<'_>,
        timing: Timing,
    ) -> Option<Instances> {
        let margins = self.margins_for_running(scev, write, access, timing)?;
        let loops = self.loops_around(scev.flow(), write.block);
        let counters = loops[timing.fixed_loops..].iter().map(|&id| Symbol::counter(id)).collect_vec();
        let is_fixed = |symbol: Symbol| match timing.when {
            When::InEveryIteration => scev.is_invariant_symbol(symbol, self.id),
            When::BeforeAccess => {
                scev.is_same_symbol_at(symbol, [write.block, access.block], Some(loops[timing.fixed_loops - 1]))
            }
        };

        let mut offset = write.footprint.subscripts.offset();
        let mut free = Vec::new();
        for &symbol in &counters {
            let (stride, rest) = offset.split(symbol);
            free.push(FreeCounter { symbol, stride });
            offset = rest;
        }
        let degree = |stride: &Poly| stride.terms().iter().map(|(monomial, _)| monomial.len()).max();
        free.sort_by_key(|FreeCounter { stride, .. }| {
            Reverse((degree(stride), stride.content(), stride.constant().abs()))
        });

        let size = write.footprint.size.clone();
        let strides = || free.iter().map(|counter| &counter.stride);
        let is_affine = strides().chain([&offset, &size]).flat_map(Poly::symbols).all(is_fixed);
        if !is_affine || strides().filter(|stride| stride.as_constant().is_none()).count() > MAX_SYMBOLIC_STRIDES {
            return None;
        }
        let margins = linear_in(scev, margins, &counters, &is_fixed)?;
        Some(Instances { offset, size, free, margins, earlier: timing.is_in_earlier_iteration.then(|| counters[0]) })
    }

    /// Margins, in terms of the counters around a write, under which that instance of it has run in time.
    fn margins_for_running(
        &mut self,
        scev: &mut Scev<'_>,
        write: Touch<'_>,
        access: Touch<'_>,
        timing: Timing,
    ) -> Option<Vec<Poly>> {
        let flow = scev.flow();
        let loops = self.loops_around(flow, write.block);
        let way_to_write = |depth: usize| next_on_way(flow, &loops, depth, write.block);
        // The loop within whose iteration the write has to be reached. The loops inside that one have run to their end.
        let deciding = if timing.is_in_earlier_iteration { timing.fixed_loops } else { timing.fixed_loops - 1 };
        let until = if timing.when == When::InEveryIteration || timing.is_in_earlier_iteration {
            Until::Backedge
        } else {
            let way_to_access = next_on_way(flow, &self.loops_around(flow, access.block), deciding, access.block);
            let is_block_first =
                flow.order_of(way_to_write(deciding)) < flow.order_of(way_to_access) || write.block == access.block;
            let is_in_finished_loop = timing.fixed_loops < loops.len();
            if !is_block_first || !is_in_finished_loop && write.order >= access.order {
                return None;
            }
            Until::Block(way_to_access)
        };
        let mut margins = self.must_execute.margins(scev, loops[deciding], way_to_write(deciding), until)?;
        for (depth, &inner) in loops.iter().enumerate().skip(deciding + 1) {
            margins.extend(self.margins_in_finished_loop(scev, inner, way_to_write(depth))?);
        }
        Some(margins)
    }

    /// Margins under which a loop that has run to its end has run `block` in the iteration that its counter names.
    fn margins_in_finished_loop(&mut self, scev: &mut Scev<'_>, id: LoopId, block: BlockId) -> Option<Vec<Poly>> {
        let flow = scev.flow();
        let count = scev.trip_count(id).total.exact()?;
        let entry = scev.context_before_loop(id);
        let backedges_left = scev.integer_of(count, Sign::Unsigned, &entry) - Poly::from(Symbol::counter(id));
        let last_iteration_counts = Paths { flow, id, until: Until::End }.all_pass(flow[id].header, &[block])
            || flow[id].exits.iter().all(|(exiting, _)| flow[id].latches.contains(exiting));
        let (until, iterations_left) =
            if last_iteration_counts { (Until::End, backedges_left) } else { (Until::Backedge, backedges_left - 1) };
        let mut margins = vec![iterations_left];
        margins.extend(self.must_execute.margins(scev, id, block, until)?);
        Some(margins)
    }
}

/// What an iteration of `loops[depth]` has to reach to get to `block`: the header of the next of the loops, or the block itself.
fn next_on_way(flow: &ControlFlow, loops: &[LoopId], depth: usize, block: BlockId) -> BlockId {
    loops.get(depth + 1).map_or(block, |&inner| flow[inner].header)
}

/// Margins that imply the `pending` ones, and that are linear in the `counters`, with nothing else in them but what `is_fixed`.
fn linear_in(
    scev: &Scev<'_>,
    mut pending: Vec<Poly>,
    counters: &[Symbol],
    is_fixed: &dyn Fn(Symbol) -> bool,
) -> Option<Vec<Poly>> {
    let mut margins = Vec::new();
    while let Some(margin) = pending.pop() {
        let Some(varying) = margin.symbols().find(|&symbol| !is_fixed(symbol) && !counters.contains(&symbol)) else {
            if counters.iter().any(|&counter| margin.split(counter).0.as_constant().is_none()) {
                return None;
            }
            margins.push(margin);
            continue;
        };
        let Definition::Extremum(end, first, second) = scev.definition(varying) else { return None };
        let (factor, rest) = margin.split(varying);
        // `min(a, b) >= 0` needs both operands. For `max(a, b) >= 0` either will do, and the one with a counter is the likelier.
        let needs_both = factor.as_constant()?.is_positive() == (*end == End::Min);
        let operands = [first, second].into_iter().sorted_by_key(|operand| operand.symbols().all(is_fixed));
        pending.extend(operands.take(if needs_both { 2 } else { 1 }).map(|operand| operand * &factor + &rest));
    }
    Some(margins)
}

impl Instances {
    pub fn polynomials(&self) -> impl Iterator<Item = &Poly> {
        self.margins.iter().chain([&self.offset, &self.size])
    }

    /// For each guess at the instance that writes the wanted bytes, what must not be negative for the guess to be right.
    pub fn guesses(&self, model: &mut Model<'_>, wanted: &WantedBytes<'_>) -> Vec<Vec<Linear>> {
        let symbolic_strides = self.free.partition_point(|counter| counter.stride.as_constant().is_none());
        // An index that counts down from the length of its row looks like one of the next row, so each row is also tried one lower.
        let mut row_shifts = (0..symbolic_strides).map(|_| [0, -1]).multi_cartesian_product().collect_vec();
        // Rows of a constant size overlap where a bound exceeds it, and then only the terms of an offset tell its row.
        let rows = self.free.iter().take_while(|counter| !counter.stride.is_zero()).count().saturating_sub(1);
        if rows > symbolic_strides && self.margins.iter().any(|margin| self.has_run_time_bound(margin)) {
            row_shifts.push(vec![0; rows]);
        }
        row_shifts.iter().map(|shifts| self.guess(model, wanted, shifts)).collect()
    }

    /// The first counters are found by dividing polynomials, one for each of the `shifts`. The solver finds the others.
    fn guess(&self, model: &mut Model<'_>, wanted: &WantedBytes<'_>, shifts: &[i64]) -> Vec<Linear> {
        let (by_division, by_solver) = self.free.split_at(shifts.len());
        let mut counter_values = Vec::new();
        let mut rest = wanted.offset - &self.offset;
        for (FreeCounter { stride, .. }, &shift) in by_division.iter().zip(shifts) {
            let quotient = if stride.as_constant().is_some_and(Int::is_negative) {
                -&depan_delin::divide(&rest, &-stride).0
            } else {
                depan_delin::divide(&rest, stride).0 + shift
            };
            rest = rest - &quotient * stride;
            counter_values.push(model.linear(&quotient));
        }
        let mut rest = model.linear(&rest);
        rest.add_scaled(&wanted.skipped, &Int::ONE);
        for (position, counter) in by_solver.iter().enumerate() {
            let stride = counter.stride.constant();
            counter_values.push(if !stride.is_zero() {
                let next_stride = by_solver.get(position + 1).map(|next| next.stride.constant());
                take_steps(model, &mut rest, stride, next_stride)
            } else if self.earlier == Some(counter.symbol) {
                // Any iteration has the same bytes, so take the one before.
                model.linear(&(Poly::from(counter.symbol) - 1))
            } else {
                Linear::default()
            });
        }
        // What is left is how far into that instance the wanted bytes start.
        let bytes_after = difference(model.linear(&(&self.size - &wanted.length)), &rest);
        let mut conditions = vec![bytes_after, rest];
        conditions.extend(self.conditions_for_running(model, counter_values));
        conditions
    }

    /// What must not be negative for the instance with these values of the free counters to have run in time.
    fn conditions_for_running(&self, model: &mut Model<'_>, counter_values: Vec<Linear>) -> Vec<Linear> {
        let mut conditions = Vec::new();
        for margin in &self.margins {
            let without_counters = self.free.iter().fold(margin.clone(), |rest, counter| rest.split(counter.symbol).1);
            let mut condition = model.linear(&without_counters);
            for (counter, value) in self.free.iter().zip(&counter_values) {
                let (factor, _) = margin.split(counter.symbol);
                condition.add_scaled(value, factor.constant());
            }
            conditions.push(condition);
        }
        for (counter, value) in self.free.iter().zip(&counter_values) {
            if self.earlier == Some(counter.symbol) {
                conditions.push(difference(model.linear(&(Poly::from(counter.symbol) - 1)), value));
            }
        }
        conditions.extend(counter_values);
        conditions
    }

    /// Whether a margin bounds a free counter by a run-time value.
    fn has_run_time_bound(&self, margin: &Poly) -> bool {
        let is_free = |symbol: Symbol| self.free.iter().any(|counter| counter.symbol == symbol);
        margin.symbols().any(is_free) && !margin.symbols().all(is_free)
    }
}

/// Takes whole strides out of `rest`, and gives their number. What is left has the sign that the next stride further in needs.
fn take_steps(model: &mut Model<'_>, rest: &mut Linear, stride: &Int, next_stride: Option<&Int>) -> Linear {
    let steps = Linear::variable(model.fresh_variable());
    rest.add_scaled(&steps, &-stride);
    let least = next_stride.filter(|next| next.is_negative()).map_or(Int::ZERO, |next| next.abs() - stride.abs());
    // Every `rest` has one such number, so this rules out no instance of the access.
    model.system.require_nonnegative(difference(Linear::constant(&least + stride.abs() - 1), rest));
    model.system.require_nonnegative(difference(rest.clone(), &Linear::constant(least)));
    steps
}

pub(super) fn difference(mut minuend: Linear, subtrahend: &Linear) -> Linear {
    minuend.add_scaled(subtrahend, &-Int::ONE);
    minuend
}
