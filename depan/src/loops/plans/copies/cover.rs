//! Whether the bytes of an access have been written earlier in the same iteration of a loop.
//!
//! # Why a covered byte has been
//!
//! For each write, dividing by its strides names one instance of it as a function of the byte. That is only a guess. The
//! margins say that this instance is [sure to run](super::certainty), comes first, and holds the byte. The solver then
//! shows that no instance of the access misses the margins of all the writes. Equal offsets are equal addresses whether or
//! not they wrap. The converse is needed only to say that no iteration writes a byte, and [`Written`] has the proofs for it.
//!
//! ```c
//! c[0] = 0;
//! for (j = 1; j < n; j++) c[j] = f(c[j - 1]);    // by the first write if `j == 1`, else by iteration `j - 1`
//! ```

use std::cmp::Reverse;

use depan_ir::{BlockId, LoopId};
use depan_scev::symbolic::{Executions, Model, NearBase};
use depan_scev::{Definition, End, Poly, Scev, Sign, Symbol};
use depan_solver::{Budget, Int, Linear, Outcome};
use itertools::Itertools;

use super::certainty::{Certainty, Paths, Until};
use crate::access::{Footprint, ProgramOrder};
use crate::checks::Ends;

/// The most strides of one write that are run-time values.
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

/// The bytes that a write may touch in any iteration.
pub(super) struct WriteRange<'w> {
    pub write: NearBase<'w>,
    /// Bounds on its offsets.
    pub ends: Ends,
}

/// The bytes of a read that some iteration may write. An offset outside all the ranges is a byte that none writes,
/// because the read and the writes stay near their base.
pub(super) struct Written<'w> {
    pub read: NearBase<'w>,
    pub ranges: Vec<WriteRange<'w>>,
}

/// Some instances of a write: one for each value of the `free` counters at which no margin is negative.
struct Instances {
    /// With the free counters at zero.
    offset: Poly,
    size: Poly,
    /// Each with its stride, the longest first.
    free: Vec<(Symbol, Poly)>,
    /// Linear in the free counters.
    margins: Vec<Poly>,
    /// The free counter that has to be less than it is at the access.
    earlier: Option<Symbol>,
}

/// Answers for one loop, within one budget.
pub(super) struct Cover {
    id: LoopId,
    certainty: Certainty,
    budget: Budget,
    /// Whether a question was left open for want of steps.
    pub is_cut_short: bool,
}

impl Cover {
    pub fn new(id: LoopId, steps: u64) -> Self {
        Self { id, certainty: Certainty::default(), budget: Budget::new(steps), is_cut_short: false }
    }

    /// Whether `writes` cover each byte of `access`; if `only` is given, each of those bytes.
    pub fn holds(
        &mut self,
        scev: &mut Scev<'_>,
        access: Touch<'_>,
        (writes, when): (&[Touch<'_>], When),
        only: Option<&Written<'_>>,
    ) -> bool {
        let mut all = Vec::new();
        for &write in writes {
            let [own, other] = [write, access].map(|touch| self.loops_around(scev, touch.block));
            let common = own.iter().zip(&other).take_while(|pair| pair.0 == pair.1).count();
            let levels = if when == When::BeforeAccess { 1..=common } else { 1..=1 };
            all.extend(levels.filter_map(|same| self.instances(scev, write, access, (same, common), when)));
        }
        let (address, size) = (&access.footprint.address, &access.footprint.size);
        let (context, offset) = (address.context(), access.footprint.subscripts.offset());
        let mut runs = Executions::of_points(scev, [context, context], scev.flow().loop_of(access.block));
        let polys = all.iter().flat_map(|own| own.margins.iter().chain([&own.offset, &own.size]));
        let ranges = only.into_iter().flat_map(|written| &written.ranges);
        let polys = polys.chain([&offset, size]).chain(ranges.flat_map(|range| range.ends.iter().flatten()));
        let is_of_access = |symbol: &Symbol| symbol.as_counter().is_none_or(|id| !scev.flow().encloses(self.id, id));
        let counters = self.loops_around(scev, access.block).into_iter().map(Symbol::counter);
        runs.add_facts_about(polys.flat_map(Poly::symbols).filter(is_of_access).chain(counters), |_, _| true);
        let mut model = runs.into_model();

        // One byte at a time, unless each write is as large as the access.
        let fits = |own: &Instances| (&own.size - size).as_constant().is_some_and(|spare| !spare.is_negative());
        let (mut byte, mut length) = (Linear::default(), size.clone());
        if only.is_some() || !all.iter().all(fits) {
            (byte, length) = (Linear::variable(model.fresh_variable()), Poly::from(1));
            let room = less(model.linear(&(size.clone() - 1)), &byte);
            [byte.clone(), room].into_iter().for_each(|margin| model.system.require_nonnegative(margin));
        }
        if let Some(Written { read, ranges }) = only {
            debug_assert!(ranges.iter().all(|range| range.write.base() == read.base()));
            let mut at = model.linear(read.offset());
            at.add_scaled(&byte, &Int::ONE);
            let ends =
                ranges.iter().flat_map(|WriteRange { ends: [firsts, ends], .. }| itertools::iproduct!(firsts, ends));
            let mut inside = |(first, end): (&Poly, &Poly)| {
                [less(at.clone(), &model.linear(first)), less(model.linear(&(end.clone() - 1)), &at)]
            };
            let alternatives = ends.map(&mut inside).collect_vec();
            model.system.require_any(alternatives);
        }
        for own in &all {
            for margins in own.guesses(&mut model, &offset, (&byte, &length)) {
                let missed = |margin: Linear| [less(Linear::constant(-Int::ONE), &margin)];
                model.system.require_any(margins.into_iter().map(missed));
            }
        }
        scev.count_solver_calls(1);
        let outcome = model.system.solve(&mut self.budget);
        self.is_cut_short |= outcome == Outcome::OutOfBudget;
        outcome == Outcome::Infeasible
    }

    /// This loop and those inside it that hold a block.
    fn loops_around(&self, scev: &Scev<'_>, block: BlockId) -> Vec<LoopId> {
        scev.flow().nest_of(block).into_iter().filter(|&own| scev.flow().encloses(self.id, own)).collect()
    }

    /// Those that agree with the access in the first `same` of their `common` loops, and come before it.
    fn instances(
        &mut self,
        scev: &mut Scev<'_>,
        write: Touch<'_>,
        access: Touch<'_>,
        (same, common): (usize, usize),
        when: When,
    ) -> Option<Instances> {
        let (flow, loops) = (scev.flow(), self.loops_around(scev, write.block));
        let step = |loops: &[LoopId], at: usize, block| loops.get(at + 1).map_or(block, |&inner| flow[inner].header);
        let goal = |at: usize| step(&loops, at, write.block);
        let is_earlier = when == When::BeforeAccess && same < common;
        let mut margins = match when {
            When::InEveryIteration => self.certainty.margins(scev, self.id, goal(0), Until::Backedge)?,
            When::BeforeAccess if is_earlier => {
                self.certainty.margins(scev, loops[same], goal(same), Until::Backedge)?
            }
            When::BeforeAccess => {
                let until = step(&self.loops_around(scev, access.block), same - 1, access.block);
                let is_first = flow.order_of(goal(same - 1)) < flow.order_of(until) || write.block == access.block;
                (is_first && (write.order < access.order || same < loops.len())).then_some(())?;
                self.certainty.margins(scev, loops[same - 1], goal(same - 1), Until::Block(until))?
            }
        };
        for (at, &id) in loops.iter().enumerate().skip(same + usize::from(is_earlier)) {
            let (count, entry) = (scev.trip_count(id).total.exact()?, scev.context_before_loop(id));
            let left = scev.integer_of(count, Sign::Unsigned, &entry) - Poly::from(Symbol::counter(id));
            let runs_last = Paths { flow, id, until: Until::End }.all_pass(flow[id].header, &[goal(at)]);
            let to_end = || flow[id].exits.iter().all(|exit| flow[id].latches.contains(&exit.0));
            let until = if runs_last || to_end() { Until::End } else { Until::Backedge };
            margins.push(left - i64::from(until == Until::Backedge));
            margins.extend(self.certainty.margins(scev, id, goal(at), until)?);
        }

        let counters = loops[same..].iter().map(|&id| Symbol::counter(id)).collect_vec();
        let is_fixed = |symbol: Symbol| match when {
            When::InEveryIteration => scev.is_invariant_symbol(symbol, self.id),
            When::BeforeAccess => scev.is_same_symbol_at(symbol, [write.block, access.block], Some(loops[same - 1])),
        };
        let mut offset = write.footprint.subscripts.offset();
        let mut free = Vec::new();
        for &counter in &counters {
            let stride;
            (stride, offset) = offset.split(counter);
            free.push((counter, stride));
        }
        let degree = |stride: &Poly| stride.terms().iter().map(|term| term.0.len()).max();
        free.sort_by_key(|(_, stride)| Reverse((degree(stride), stride.content(), stride.constant().abs())));
        let size = write.footprint.size.clone();
        let parts = free.iter().map(|own| &own.1).chain([&offset, &size]);
        (parts.flat_map(Poly::symbols).all(is_fixed)
            && free.iter().filter(|own| degree(&own.1).is_some()).count() <= MAX_SYMBOLIC_STRIDES)
            .then_some(())?;
        let margins = linear_in(scev, margins, &counters, &is_fixed)?;
        Some(Instances { offset, size, free, margins, earlier: is_earlier.then(|| counters[0]) })
    }
}

/// Margins that imply these, and in which all but some counters with constant factors `is_fixed`.
fn linear_in(
    scev: &Scev<'_>,
    mut pending: Vec<Poly>,
    counters: &[Symbol],
    is_fixed: &dyn Fn(Symbol) -> bool,
) -> Option<Vec<Poly>> {
    let mut margins = Vec::new();
    while let Some(margin) = pending.pop() {
        let Some(symbol) = margin.symbols().find(|&own| !is_fixed(own) && !counters.contains(&own)) else {
            counters.iter().all(|&counter| margin.split(counter).0.as_constant().is_some()).then_some(())?;
            margins.push(margin);
            continue;
        };
        let (Definition::Extremum(end, a, b), (factor, rest)) = (scev.definition(symbol), margin.split(symbol)) else {
            return None;
        };
        let needs_both = factor.as_constant()?.is_positive() == (*end == End::Min);
        let operands =
            [a, b].into_iter().sorted_by_key(|own| own.symbols().all(is_fixed)).take(1 + usize::from(needs_both));
        pending.extend(operands.map(|operand| operand * &factor + &rest));
    }
    Some(margins)
}

impl Instances {
    /// For each guess at the instance that writes `length` bytes, `byte` past `offset`: the margins under which it does.
    fn guesses(&self, model: &mut Model<'_>, offset: &Poly, (byte, length): (&Linear, &Poly)) -> Vec<Vec<Linear>> {
        let symbolic = self.free.partition_point(|own| own.1.as_constant().is_none());
        // An index that counts down from the length of its row looks like one of the next row.
        let shifts = (0..symbolic).map(|_| [0, -1]).multi_cartesian_product();
        // Rows of a constant size overlap where a bound exceeds it, and then only the terms of an offset tell its row.
        let rows = self.free.iter().take_while(|own| !own.1.is_zero()).count().saturating_sub(1);
        let by_terms =
            (rows > symbolic && self.margins.iter().any(|margin| self.is_open_ended(margin))).then(|| vec![0; rows]);
        let guess = |shifts: Vec<i64>| {
            let (symbolic, constant) = self.free.split_at(shifts.len());
            let (mut rest, mut values) = (offset - &self.offset, Vec::new());
            for ((_, stride), shift) in symbolic.iter().zip(shifts) {
                let quotient = match stride.as_constant().filter(|own| own.is_negative()) {
                    Some(_) => -&depan_delin::divide(&rest, &-stride).0,
                    None => depan_delin::divide(&rest, stride).0 + shift,
                };
                rest = rest - &quotient * stride;
                values.push(model.linear(&quotient));
            }
            let mut rest = model.linear(&rest);
            rest.add_scaled(byte, &Int::ONE);
            for (at, (counter, stride)) in constant.iter().enumerate() {
                let value = match stride.constant() {
                    zero if zero.is_zero() && self.earlier == Some(*counter) => {
                        model.linear(&(Poly::from(*counter) - 1))
                    }
                    zero if zero.is_zero() => Linear::default(),
                    stride => {
                        take_steps(model, &mut rest, stride, constant.get(at + 1).map(|inner| inner.1.constant()))
                    }
                };
                values.push(value);
            }
            let mut margins = vec![less(model.linear(&(&self.size - length)), &rest), rest];
            for margin in &self.margins {
                let fixed = self.free.iter().fold(margin.clone(), |rest, own| rest.split(own.0).1);
                let mut row = model.linear(&fixed);
                self.free
                    .iter()
                    .zip(&values)
                    .for_each(|(own, value)| row.add_scaled(value, margin.split(own.0).0.constant()));
                margins.push(row);
            }
            let earlier = self.free.iter().zip(&values).find(|(own, _)| Some(own.0) == self.earlier);
            margins.extend(earlier.map(|(own, value)| less(model.linear(&(Poly::from(own.0) - 1)), value)));
            margins.extend(values);
            margins
        };
        shifts.chain(by_terms).map(guess).collect()
    }

    /// Whether a margin bounds a free counter by a run-time value.
    fn is_open_ended(&self, margin: &Poly) -> bool {
        let is_free = |symbol: &Symbol| self.free.iter().any(|own| own.0 == *symbol);
        margin.symbols().any(|symbol| is_free(&symbol)) && margin.symbols().any(|symbol| !is_free(&symbol))
    }
}

/// Takes whole strides out of `rest`, and gives their number. What is left suits the next stride further in.
fn take_steps(model: &mut Model<'_>, rest: &mut Linear, stride: &Int, inner: Option<&Int>) -> Linear {
    let steps = Linear::variable(model.fresh_variable());
    rest.add_scaled(&steps, &-stride);
    let least = inner.filter(|inner| inner.is_negative()).map_or(Int::ZERO, |inner| inner.abs() - stride.abs());
    // Every `rest` has one such number, so this rules out no instance of the access.
    model.system.require_nonnegative(less(Linear::constant(&least + stride.abs() - 1), rest));
    model.system.require_nonnegative(less(rest.clone(), &Linear::constant(least)));
    steps
}

fn less(mut minuend: Linear, subtrahend: &Linear) -> Linear {
    minuend.add_scaled(subtrahend, &-Int::ONE);
    minuend
}
