//! What a loop that is sure to finish says of sizes.
//!
//! If a loop has one exit, every call in it returns and every cycle in it ends, then once it is entered it runs to its
//! count, or the program is undefined. So its later accesses count as executed too, and all that one access covers
//! has to fit in one object.
//!
//! ```c
//! for (size_t i = 0; i < n; i++) a[i] = 0;   // with `int *a`, 4n < 2^63 is known from the first iteration on
//! ```
//!
//! The examples below are for 64-bit addresses and 4-byte elements.

use std::sync::Arc;

use depan_ir::{BlockId, LoopId};
use depan_solver::Int;
use itertools::Itertools;

use super::allocation::Level;
use super::execution::Iterations;
use super::{Address, Addresses, Reference, largest_object};
use crate::expr::ExprId;
use crate::facts::{Fact, Origin};
use crate::integer::{Definition, Poly, Symbol};
use crate::place::Frame;
use crate::proof::Source;

/// How many accesses of a loop are used for its footprint.
const MAX_ACCESSES: usize = 32;

/// An access that moves by a constant in every iteration.
struct Walk {
    address: ExprId,
    size: Int,
    step: Int,
    /// Whether it also runs in the iteration that leaves the loop.
    runs_in_last: bool,
}

/// `position` with the counter of each listed loop, outermost first, replaced by the given iteration.
pub(super) fn at_iterations(position: &Poly, iterations: &[(LoopId, Poly)]) -> Poly {
    let mut position = position.clone();
    for (id, iteration) in iterations.iter().rev() {
        position = position.substitute(|symbol| (symbol == Symbol::counter(*id)).then(|| iteration.clone()));
    }
    position
}

impl Addresses<'_, '_> {
    /// The exiting block and the count of a loop that is sure to finish.
    fn sure_count(&mut self, id: LoopId) -> Option<(BlockId, Poly)> {
        let [exit] = &self.exit_iterations(id).to_vec()[..] else { return None };
        let is_sure_to_finish = self.code.exiting_blocks(id).len() == 1
            && self.code.progress(id).calls_return
            && self.values().inner_cycles_end(id);
        is_sure_to_finish.then(|| exit.clone())
    }

    /// The last iteration that runs all the way to a latch, in a loop that is sure to finish.
    fn last_full_iteration(&mut self, id: LoopId) -> Option<Poly> {
        let (exiting, count) = self.sure_count(id)?;
        Some(count - i64::from(self.code.flow[id].latches != [exiting]))
    }

    /// Bounds on the count of a loop, from its own accesses that move by a constant in every iteration. If one access
    /// lies a constant above another, the bytes from the first of the lower to the last of the upper are in one object.
    ///
    /// `for (i = 0; i < n; i++) a[i] = a[i + 8];` covers `4 * (n + 8)` bytes, so that is below 2^63.
    pub(super) fn footprint(&mut self, id: LoopId) -> Arc<[Fact]> {
        if let Some(known) = &self.memo.0[id.index()] {
            return known.clone();
        }
        let mut facts = Vec::new();
        if let Some((exiting, count)) = self.sure_count(id) {
            let walks = self.walks(id, exiting);
            for (low, high) in walks.iter().cartesian_product(&walks) {
                if let Some(fact) = self.span_fits_object(low, high, &count)
                    && !facts.contains(&fact)
                {
                    facts.push(fact);
                }
            }
        }
        self.memo.0[id.index()].insert(facts.into()).clone()
    }

    /// The fact that all bytes from `low` to `high` fit one object, over a loop with `count` backedges.
    fn span_fits_object(&mut self, low: &Walk, high: &Walk, count: &Poly) -> Option<Fact> {
        if low.runs_in_last != high.runs_in_last
            || self.arena.pointer_base(low.address) != self.arena.pointer_base(high.address)
        {
            return None;
        }
        let width = self.arena[low.address].width;
        let gap = self.arena.difference(high.address, low.address);
        let gap = self.arena.as_constant(gap)?;
        // A short gap fits beside no moves at all, so the fact also holds if the accesses never run.
        if gap.is_negative() || gap.bit_length() + 2 >= width {
            return None;
        }
        let moves = count.clone() - i64::from(!low.runs_in_last);
        let room = largest_object(width) - gap - &high.size;
        Some(Fact::nonnegative(Origin::Allocation, moves * &-low.step.abs() + room))
    }

    /// Adds the footprint of each loop around the access whose count may have wrapped.
    ///
    /// `i = 0; do a[i] = 0; while (++i != n);` takes `n - 1` backedges, but 2^64 - 1 for `n = 0`. No object is that
    /// large, so `n` is not 0.
    pub(super) fn rule_out_wrapped_counts(&mut self, address: &mut Address) {
        for id in self.code.nest_of(address.context.block) {
            let wraps = |symbol: Symbol| {
                symbol.is_derived()
                    && matches!(self.prover.definition(symbol), Definition::Wrap { modulus, .. } if modulus.bit_length() > address.width)
            };
            if self.exit_iterations(id).iter().any(|(_, count)| count.symbols().any(wraps)) {
                for fact in self.footprint(id).iter() {
                    self.prover.record(&mut address.context, fact.clone());
                }
            }
        }
    }

    /// The accesses that run in every iteration of the loop and move by a constant.
    fn walks(&mut self, id: LoopId, exiting: BlockId) -> Vec<Walk> {
        let (function, flow) = (self.code.function, self.code.flow);
        let blocks: Vec<_> =
            flow.blocks_of(id).iter().copied().filter(|&block| self.code.runs_every_iteration(block, id)).collect();
        let accesses = blocks.into_iter().flat_map(|block| {
            function[block].instructions.iter().filter_map(move |&value| Some((block, function[value].op.access()?)))
        });
        let walks = accesses.filter_map(|(block, access)| {
            let address = self.values().evaluate(access.pointer, Frame::Function);
            let size = Int::from(access.size?);
            let (_, step) = self.arena.as_affine(address, id)?;
            let step = self.arena.as_constant(step)?.clone();
            let is_usable = !access.volatile
                && size.is_positive()
                && size.bit_length() + 2 < self.arena[address].width
                && self.names_one_object(self.arena.pointer_base(address));
            is_usable.then(|| Walk { address, size, step, runs_in_last: flow.dominates(block, exiting) })
        });
        walks.take(MAX_ACCESSES).collect()
    }

    /// Records that two executions of the access, each within `slack` of its position, are `distance` apart in
    /// one object.
    fn learn_distance(&self, address: &mut Address, distance: Poly, slack: &Int, size: u64) {
        let limit = largest_object(address.width) + slack.shl(1) - Int::from(size);
        for row in [-&distance + &limit, distance + limit] {
            self.prover.record(&mut address.context, Fact::nonnegative(Origin::Allocation, row));
        }
    }

    /// Bounds the count of each outer loop in which the access moves by a constant. With the inner loops at their first
    /// iteration, those executions are linked to each other whatever the inner strides are.
    ///
    /// `for (j = 0; j < n; j++) for (i = 0; i < m; i++) a[i * n + j] = 0;` stores `a[0]` to `a[n - 1]` at `i = 0`. So
    /// `4n < 2^63`, which bounds the stride of the inner loop.
    pub(super) fn learn_outer_extents(&mut self, address: &mut Address, levels: &[Level], size: u64) {
        for (depth, level) in levels.iter().enumerate().skip(1).filter(|(_, level)| level.slack.is_zero()) {
            let firsts: Vec<_> =
                levels[..depth].iter().rev().map(|inner| (inner.id, Poly::from(inner.first.clone()))).collect();
            if level.step.as_constant().is_some_and(|step| !step.is_zero())
                && let Some(last) = self.last_full_iteration(level.id)
                && self.prover.implies(&address.context, &(last.clone() - &level.first))
                && self.runs_in(&address.context, level.id, Iterations::Through(&level.first, &last), &firsts)
            {
                self.learn_distance(address, (last - &level.first) * &level.step, &level.slack, size);
            }
        }
    }

    /// Uses the execution in which all inner loops are at their last iteration, if that is sure to come.
    ///
    /// In `a[(k * m + j) * n + i]` with `j < m` and `i < n` it is `m * n - 1` elements past the first of its plane, so
    /// a plane fits one object. That of the first plane is also a second reference offset: it lies next to the start of
    /// the second plane, however large a plane is.
    pub(super) fn learn_far_corner(&mut self, address: &mut Address, levels: &[Level], size: u64) {
        let [inner @ .., outer] = levels else { return };
        let [_, .., widest] = inner else { return };
        if !outer.slack.is_zero() {
            return;
        }
        let mut lasts = Vec::new();
        for level in inner.iter().rev() {
            let Some(last) = self.last_full_iteration(level.id) else { return };
            lasts.push((level.id, last));
        }
        let [(id, last), within @ ..] = &lasts[..] else { return };
        let will_run = self.prover.implies(&address.context, &(last.clone() - &widest.first))
            && self.runs_in(&address.context, *id, Iterations::Through(&widest.first, last), within);
        if !will_run {
            return;
        }
        let corner = at_iterations(&address.offset, &lasts);
        self.learn_distance(address, &corner - &widest.position, &outer.slack, size);
        let position = at_iterations(&corner, &[(outer.id, outer.first.clone().into())]);
        if self.prover.is_invariant_poly(&position, outer.id)
            && self.runs_in(&address.context, outer.id, Iterations::Before(&outer.first), &lasts)
        {
            address.references.push(Reference { position, slack: Int::ZERO, source: Source::Allocation });
        }
    }
}
