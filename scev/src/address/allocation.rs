//! Reference offsets from allocation bounds.
//!
//! Two executed accesses through one base lie in one object, so their real distance is below half the address space.
//! If their offsets also differ by no more than that, the two differences are congruent and less than 2^width apart:
//! they are equal. Such links join each execution to the one in the iteration before, loop by loop, back to a first
//! execution, whose offset is the reference. Every link needs the earlier execution to have happened; nothing is said
//! across skipped iterations.
//!
//! ```c
//! for (i = 0; i < n; i++) a[k + i] = 0;            // without flags, the reference is a[k]
//! for (i = 0; i < n; i++) if (c[i]) a[k + i] = 0;  // none: two stores may be 2^62 iterations apart
//! ```

use depan_ir::{CastOp, LoopId, Op, ValueId};
use depan_solver::Int;
use itertools::Itertools;

use super::execution::Iterations;
use super::extents::at_iterations;
use super::{Address, Addresses, Reach, Reference, largest_object};
use crate::code::Code;
use crate::expr::{ExprId, Kind};
use crate::facts::{Fact, Origin};
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::proof::Source;
use crate::prover::Prover;
use crate::sign::End;

/// How many dominating instructions are searched for an access that can lend its reference offset.
const MAX_LENDERS: usize = 64;

/// An invariant symbol heavier than this is not simplified again once sizes are learned: that takes a proof per part.
const MAX_SIMPLIFIED_WEIGHT: u32 = 4;

/// How many varying facts are restated for the first execution of an access.
const MAX_RESTATED_FACTS: usize = 32;

/// How many combinations of last iterations are tried as the end of a row.
const MAX_ROW_ENDS: usize = 9;

/// One loop across which the executions of an access are joined.
pub(super) struct Level {
    pub id: LoopId,
    /// The first iteration in which the access can run.
    pub first: Int,
    /// What the position gains in each iteration; if zero, nothing has been shown of earlier iterations.
    pub step: Poly,
    /// The position in the first iteration of this loop and of those inside it.
    pub position: Poly,
    /// How far the access may lie from `position` through terms that are not affine in the counters.
    pub slack: Int,
}

impl Addresses<'_, '_> {
    /// Whether all accesses through this base are in one object. An address made from an integer may be in several.
    pub(super) fn names_one_object(&self, base: ExprId) -> bool {
        let function = self.code.function;
        let is_int_to_ptr = |value: ValueId| matches!(function[value].op, Op::Cast { op: CastOp::IntToPtr, .. });
        let is_from_integer = |value: ValueId| match &function[value].op {
            Op::Null => true,
            // Null beside other inputs is a missing object, not a number.
            op @ (Op::Freeze(_) | Op::Phi(_)) => op.operands().into_iter().any(is_int_to_ptr),
            _ => is_int_to_ptr(value),
        };
        let is_pointer_from_integer = |part: ExprId| match self.arena[part].kind {
            Kind::Unknown(value) => self.arena[part].pointer && is_from_integer(value),
            _ => false,
        };
        !self.arena.any(base, &is_pointer_from_integer)
    }

    pub(super) fn add_reference_by_allocation(&mut self, address: &mut Address, size: u64) {
        let levels = if self.names_one_object(address.base) { self.executed_levels(address) } else { Vec::new() };
        let reach = Int::pow2(address.width - 1) + Int::from(size);
        let is_small = |poly: &Poly| {
            self.prover.interval(poly, &address.context).magnitude().is_some_and(|length| length.shl(3) <= reach)
        };
        let is_large = !levels.iter().all(|level| is_small(&level.step))
            || levels.last().is_some_and(|level| !is_small(&level.position));
        if is_large {
            self.learn_sizes(address, &levels);
            self.learn_outer_extents(address, &levels, size);
        }
        let mut linked = None;
        for (count, level) in levels.iter().enumerate() {
            let limit = &reach - level.slack.shl(1);
            let range = Interval::new(-&limit, limit);
            let is_linked = self.prover.implies_within(&address.context, &level.step, &range)
                || self.rows_adjoin(address, &levels[..=count], &range);
            if !is_linked {
                break;
            }
            linked = Some(level);
        }
        if let Some(level) = linked {
            if is_large && levels.last().is_some_and(|outermost| outermost.id == level.id) {
                self.learn_far_corner(address, &levels, size);
            }
            self.add_reference(
                address,
                Reference { position: level.position.clone(), slack: level.slack.clone(), source: Source::Allocation },
            );
        }
    }

    fn add_reference(&self, address: &mut Address, reference: Reference) {
        let distance = &address.offset - &reference.position;
        let limit = largest_object(address.width) + &reference.slack;
        for row in [-&distance + &limit, distance + limit] {
            self.prover.record(&mut address.context, Fact::nonnegative(Origin::Allocation, row));
        }
        address.references.insert(0, reference);
    }

    /// The loops, innermost first, in all of whose earlier iterations the access has run.
    fn executed_levels(&mut self, address: &Address) -> Vec<Level> {
        let nest = self.code.nest_of(address.context.block);
        let short = Int::pow2(address.width.saturating_sub(4));
        let mut levels: Vec<Level> = Vec::new();
        let mut position = address.offset.clone();
        let mut slack = Int::ZERO;
        for &id in nest.iter().rev() {
            let counter = Symbol::counter(id);
            let is_regular = |symbol: &Symbol| *symbol == counter || self.prover.is_invariant_symbol(*symbol, id);
            let (regular, rest): (Vec<_>, Vec<_>) =
                position.all_terms().partition(|(monomial, _)| monomial.iter().all(is_regular));
            let (step, start) = Poly::collect(regular).split(counter);
            let total = self.prover.symbols.range(&Poly::collect(rest)).magnitude().map(|length| length + &slack);
            let Some(total) = total.filter(|total| *total <= short) else { break };
            if !self.arena.is_invariant(address.base, id) || !self.prover.is_invariant_poly(&step, id) {
                break;
            }
            let targets: Vec<_> =
                levels.iter().rev().map(|level| (level.id, Poly::from(level.first.clone()))).collect();
            let first = self.prover.bound(&address.context, &counter.into(), End::Min).unwrap_or_default();
            if !step.is_zero() && !self.runs_in(&address.context, id, Iterations::Before(&first), &targets) {
                break;
            }
            position = start + &step * &first;
            slack = total;
            levels.push(Level { id, first, step, position: position.clone(), slack: slack.clone() });
        }
        levels
    }

    /// Adds bounds on the sizes that strides are made of: those that a loop's accesses could not exceed, and what
    /// the guards said at the first execution.
    ///
    /// In `for (i = 0; i < m; i++) for (j = 0; j < n; j++) a[i * n + j]`, one row fits an object,
    /// which bounds the stride `n`.
    fn learn_sizes(&mut self, address: &mut Address, levels: &[Level]) {
        for level in levels {
            for fact in self.footprint(level.id).iter() {
                self.prover.record(&mut address.context, fact.clone());
            }
        }
        let Some(outermost) = levels.iter().rposition(|level| !level.step.is_zero()) else { return };
        let at_first = |prover: &Prover<'_>, symbol: Symbol| {
            let counted = levels[..=outermost].iter().find(|level| Some(level.id) == symbol.as_counter());
            if let Some(level) = counted {
                return (!level.step.is_zero()).then(|| level.first.clone().into());
            }
            let is_kept = !(2..=MAX_SIMPLIFIED_WEIGHT).contains(&prover.symbols[symbol].weight);
            (is_kept && prover.is_invariant_symbol(symbol, levels[outermost].id)).then(|| symbol.into())
        };
        let varies =
            |fact: &&Fact| fact.as_row().is_some_and(|row| !self.prover.is_invariant_poly(row, levels[outermost].id));
        let facts: Vec<Fact> =
            self.prover.relations(&address.context).filter(varies).take(MAX_RESTATED_FACTS).cloned().collect();
        let mut lifter = Lifter::by_flags(self.values(), address.context.clone());
        for fact in facts {
            if let Some(row) = fact.as_row().and_then(|row| lifter.rebuild(row, &at_first)) {
                lifter.learn(fact.origin(), row);
            }
        }
        address.context = lifter.context;
    }

    /// Whether the first execution in each iteration of the outermost of `levels` is within `range` of the last one in
    /// the iteration before. That links rows whose length has no bound of its own.
    ///
    /// With `j < n`, `a[i * n + j]` goes from the end of one row to the start of the next by one element,
    /// whatever `n` is.
    fn rows_adjoin(&mut self, address: &Address, levels: &[Level], range: &Interval) -> bool {
        let Some((outer, inner)) = levels.split_last() else { return false };
        if inner.is_empty() || !outer.slack.is_zero() {
            return false;
        }
        let candidates: Vec<Vec<_>> = inner.iter().rev().map(|level| self.last_iterations(address, level.id)).collect();
        candidates.into_iter().multi_cartesian_product().take(MAX_ROW_ENDS).any(|lasts| {
            let row_end = at_iterations(&address.offset, &lasts);
            let next_row = &inner[inner.len() - 1].position + &outer.step;
            let gap = next_row - row_end;
            self.prover.is_invariant_poly(&gap, outer.id)
                && self.prover.implies_within(&address.context, &gap, range)
                && self.runs_in(&address.context, outer.id, Iterations::Before(&outer.first), &lasts)
        })
    }

    /// Guesses at the last iteration of a loop in which the access runs: the upper bounds of its counter.
    fn last_iterations(&self, address: &Address, id: LoopId) -> Vec<(LoopId, Poly)> {
        let counter = Symbol::counter(id);
        let rows = self.prover.relations(&address.context).filter_map(Fact::as_row).map(|row| row.split(counter));
        let bounds = rows
            .filter(|(factor, rest)| *factor == Poly::from(-1) && self.prover.is_invariant_poly(rest, id))
            .map(|(_, bound)| bound);
        let is_plain = |bound: &Poly| bound.is_linear() && self.prover.symbols.are_all_leaves(bound);
        let constant = self.prover.interval(&counter.into(), &address.context).high.map(Poly::from);
        bounds.filter(is_plain).unique().take(2).chain(constant).map(|last| (id, last)).collect()
    }

    /// Takes over the reference offset of a dominating access that is a short constant distance away.
    ///
    /// In `x = a[i]; if (x) a[i + 1] = 0;` the store skips iterations, but it is next to a load that does not.
    pub(super) fn borrow_reference(
        &mut self,
        address: &mut Address,
        instruction: ValueId,
        pointer: ValueId,
        reach: Reach,
    ) {
        let Code { function, flow, .. } = *self.code;
        let block = address.context.block;
        let short = Int::pow2(address.width.saturating_sub(4));
        let (Reach::Always(size) | Reach::Sometimes(size)) = reach;
        if !self.names_one_object(address.base) || Int::from(size) > short {
            return;
        }
        let borrower = self.values().evaluate(pointer, Frame::Function);
        let dominators =
            std::iter::successors(flow.immediate_dominator(block), |&above| flow.immediate_dominator(above));
        let earlier = dominators
            .take_while(|&above| flow.loop_of(above) == flow.loop_of(block))
            .flat_map(|above| function[above].instructions.iter().rev());
        for &other in earlier.take(MAX_LENDERS).filter(|&&other| other != instruction) {
            let Some(access) = function[other].op.access().filter(|access| !access.volatile) else { continue };
            let Some(size @ 1..) = access.size else { continue };
            let expr = self.values().evaluate(access.pointer, Frame::Function);
            if self.arena.pointer_base(expr) != address.base {
                continue;
            }
            let distance = self.arena.difference(borrower, expr);
            if self.arena.as_constant(distance).is_none() {
                continue;
            }
            let Some(lender) = self.own_address(other, access.pointer, Reach::Always(size)) else { continue };
            if lender.proof(self.arena, self.prover).is_some()
                && (&address.offset - &lender.offset).as_constant().is_some_and(|distance| distance.abs() <= short)
            {
                for fact in self.prover.scopes.facts_since(&lender.context, &lender.guards) {
                    self.prover.record(&mut address.context, fact);
                }
                address.references.insert_many(0, lender.references);
            }
            return;
        }
    }
}
