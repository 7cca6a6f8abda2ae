//! The index of each loop, and the core's polynomials as affine sums of indices and parameters.
//!
//! ```c
//! for (i = 0; i < n; i++) for (j = i + 1; j < n; j++) ...
//! ```
//!
//! The core counts the iterations of each loop from zero. The *index* of the inner loop here is that counter plus `i`, so that it
//! moves as `j` does, and an interchange gives the loops that a person would write. Any such *skew* is sound, as long as the pair
//! test measures its distances in the same indices.
//!
//! # Why the bounds are those of the loop
//!
//! They restate the core's exact count, which holds wherever the loop is entered. The part of a sum that does not change in the
//! nest is a *parameter*. A check keeps each parameter small, so that machine words can hold all sums.

use std::collections::BTreeMap;

use depan_ir::{BlockId, LoopId, Op, Predicate, Type, ValueId};
use depan_scev::{Definition, End, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;
use indexmap::IndexMap;

use super::affine::{Affine, PARAMETER_BITS, Unknown};
use super::refusal::Unsupported;
use super::tree::{Condition, Relation};
use super::view::NestView;
use crate::access::{Skews, header_phis};
use crate::checks::{TermWriter, apply};
use crate::loops::conditions::{Inequality, Test};
use crate::loops::plans::OneEntry;
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckKind, Operator, ParameterId, Term};

/// A variable that starts this much further on in each outer iteration is an offset into a flat array, and no triangular bound.
const MAX_SKEW: i64 = 4;

/// How many minima, maxima and quotients of a count are taken apart.
const MAX_PIECES: u32 = 6;

/// The values that the index of one loop takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexRange {
    /// The loop of the nest directly around it.
    pub parent: Option<LoopId>,
    /// The first index, in terms of the indices further out.
    pub first: Affine,
    /// The loop goes on while none of these is negative. Each falls as the index rises.
    pub limits: Vec<Affine>,
    /// Whether it tests before each iteration. It may then have none, and is left with the index after the last.
    pub tests_first: bool,
}

impl IndexRange {
    /// All bounds of the loop `id`, whose range it is.
    pub(super) fn bounds(&self, id: LoopId) -> Vec<Affine> {
        let from_below = Affine::from(Unknown::Index(id)).minus(&self.first);
        std::iter::once(from_below).chain(self.limits.iter().cloned()).collect()
    }
}

/// For the loops of a nest that have one, a number of iterations that no entry exceeds.
pub(super) fn most_iterations(scev: &mut Scev<'_>, view: NestView<'_>) -> BTreeMap<LoopId, u64> {
    let most_of = |id: LoopId| {
        let (limit, context) = (scev.trip_count(id).total.limit()?, scev.context_before_loop(id));
        let backedges = scev.integer_of(limit, Sign::Unsigned, &context);
        let most = scev.bound(&context, &backedges, End::Max)? + i64::from(!view.tests_first(id));
        Some((id, most.to_u64()?))
    };
    view.loops().filter_map(most_of).collect()
}

/// The skew of each loop that has a triangular start.
pub(super) fn skews(scev: &mut Scev<'_>, view: NestView<'_>) -> Skews {
    view.loops().skip(1).filter_map(|id| Some((id, skew(scev, view, id)?))).collect()
}

/// How far the loop's counting variable starts further on in each iteration of a loop around it, in its own steps.
fn skew(scev: &mut Scev<'_>, view: NestView<'_>, id: LoopId) -> Option<Vec<(LoopId, Int)>> {
    let context = scev.context_before_loop(id);
    let integers =
        header_phis(view.function, view.flow, id).filter(|&phi| matches!(view.function[phi].ty, Type::Int(_)));
    let counting = integers.filter_map(|phi| {
        let (step, start) = scev.congruent_value(phi, &context)?.split(Symbol::counter(id));
        Some((step.as_constant().filter(|step| !step.is_zero())?.clone(), start))
    });
    let (step, start) = counting.min_by_key(|(step, _)| (step.is_negative(), step.abs()))?;
    let mut skew = Vec::new();
    for outer in view.outwards_from(id).skip(1) {
        let (drift, _) = start.split(Symbol::counter(outer));
        let steps = drift.as_constant().filter(|drift| drift.is_multiple_of(&step))?.div_floor(&step);
        if steps.abs() > MAX_SKEW {
            return None;
        }
        if !steps.is_zero() {
            skew.push((outer, steps));
        }
    }
    Some(skew)
}

/// Puts the core's answers about one entry to a nest in terms of indices and parameters.
pub(super) struct Indices<'i, 'g, 's> {
    pub scev: &'i mut Scev<'s>,
    pub graph: &'i StatementGraph<'g>,
    pub entry: &'i OneEntry,
    pub view: NestView<'g>,
    /// The counter of each loop.
    counters: BTreeMap<LoopId, Affine>,
    /// The parameters so far, by their ids.
    pub parameters: IndexMap<Poly, Term>,
    /// The checks that make them safe to compute, and small.
    pub checks: Vec<Check>,
}

impl<'i, 'g, 's> Indices<'i, 'g, 's> {
    pub fn new(scev: &'i mut Scev<'s>, graph: &'i StatementGraph<'g>, entry: &'i OneEntry, view: NestView<'g>) -> Self {
        let mut counters = BTreeMap::<LoopId, Affine>::new();
        for id in view.loops() {
            let mut counter = Affine::from(Unknown::Index(id));
            for (outer, steps) in graph.accesses.skews.get(&id).into_iter().flatten() {
                counter = counter.plus_times(&counters[outer], &-steps);
            }
            counters.insert(id, counter);
        }
        Self { scev, graph, entry, view, counters, parameters: IndexMap::new(), checks: Vec::new() }
    }

    pub fn counter(&self, id: LoopId) -> &Affine {
        &self.counters[&id]
    }

    pub fn range(&mut self, id: LoopId) -> Result<IndexRange, Unsupported> {
        let count = self.scev.trip_count(id).total.exact();
        let count = count.ok_or(Unsupported::Loop(id, "has no count that is known on entry"))?;
        let context = self.scev.context_before_loop(id);
        let tests_first = self.view.tests_first(id);
        let backedges = self.scev.integer_of(count, Sign::Unsigned, &context);
        let left = backedges - Poly::from(Symbol::counter(id)) - i64::from(tests_first);
        let limits = self.margins(&left, self.view.flow[id].header, MAX_PIECES).ok_or(Unsupported::Loop(
            id,
            "has a count that is not affine in the loops around it, or that cannot be computed before the nest",
        ))?;
        let first = Affine::from(Unknown::Index(id)).minus(self.counter(id));
        Ok(IndexRange { parent: self.view.parent(id), first, limits, tests_first })
    }

    /// Affine margins that all hold just where `margin` does.
    fn margins(&mut self, margin: &Poly, at: BlockId, pieces: u32) -> Option<Vec<Affine>> {
        let is_piecewise = |&symbol: &Symbol| symbol.as_counter().is_none() && !self.is_invariant(symbol);
        let Some(symbol) = margin.symbols().find(is_piecewise) else { return Some(vec![self.affine(margin, at)?]) };
        let pieces = pieces.checked_sub(1)?;
        let (factor, rest) = margin.split(symbol);
        let factor = factor.as_constant()?;
        match self.scev.definition(symbol).clone() {
            Definition::Quotient(dividend, divisor) if *factor == 1 => {
                self.margins(&(rest * divisor.as_constant()? + dividend), at, pieces)
            }
            Definition::Extremum(end, first, second) => {
                let [first, second] = [first, second].map(|candidate| candidate * factor + &rest);
                let needs_both = (end == End::Min) == factor.is_positive();
                if needs_both {
                    Some([self.margins(&first, at, pieces)?, self.margins(&second, at, pieces)?].concat())
                } else if is_always_negative(&first) {
                    self.margins(&second, at, pieces)
                } else if is_always_negative(&second) {
                    self.margins(&first, at, pieces)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    fn is_invariant(&self, symbol: Symbol) -> bool {
        self.scev.is_invariant_symbol(symbol, self.view.root)
    }

    /// A polynomial as it is read in a block of the nest.
    pub fn affine(&mut self, poly: &Poly, at: BlockId) -> Option<Affine> {
        let mut sum = Affine::number(poly.constant().clone());
        let mut invariant = Poly::default();
        for (monomial, coefficient) in poly.terms() {
            if monomial.iter().all(|&symbol| self.is_invariant(symbol)) {
                invariant = invariant + Poly::term(monomial, coefficient.clone());
                continue;
            }
            let [symbol] = monomial[..] else { return None };
            let id = symbol.as_counter().filter(|&id| self.view.flow.contains(id, at))?;
            sum = sum.plus_times(self.counters.get(&id)?, coefficient);
        }
        // `n` and `-n` share a parameter, so that they can cancel.
        let Some((_, leading)) = invariant.terms().first() else { return Some(sum) };
        let sign = Int::from(leading.signum());
        let parameter = self.parameter(invariant * &sign)?;
        Some(sum.plus_times(&Unknown::Parameter(parameter).into(), &sign))
    }

    fn parameter(&mut self, poly: Poly) -> Option<ParameterId> {
        if let Some(known) = self.parameters.get_index_of(&poly) {
            return Some(ParameterId::new(known));
        }
        let root = self.view.root;
        let term = TermWriter { scev: self.scev, id: root }.poly(&poly)?;
        let limit = Int::pow2(PARAMETER_BITS);
        let context = self.scev.context_before_loop(root);
        let is_small = self.scev.interval(&poly, &context).magnitude().is_some_and(|most| most <= limit);
        // A load in the nest has to be named by a check, since only that makes it safe to read before the nest.
        if !is_small || self.scev.leaves(&poly).any(|leaf| self.is_in_nest(leaf)) {
            let sides = [[Term::Constant(-&limit), term.clone()], [term.clone(), Term::Constant(limit)]];
            let is_small = apply(Operator::And, sides.map(|side| apply(Operator::Le, side)));
            let check = self.graph.accesses.names.check(CheckKind::NoWrap, root, is_small);
            self.checks.extend(self.entry.with_safe_loads(self.scev, self.graph, vec![check])?);
        }
        Some(ParameterId::new(self.parameters.insert_full(poly, term).0))
    }

    fn is_in_nest(&self, leaf: Symbol) -> bool {
        matches!(*self.scev.definition(leaf), Definition::Value(value, _) if self.graph.contains(value))
    }

    /// The step of a header phi that moves by the same amount throughout the nest.
    pub fn step(&mut self, phi: ValueId, id: LoopId) -> Option<Affine> {
        if !matches!(self.view.function[phi].ty, Type::Int(..=64) | Type::Ptr(0)) {
            return None;
        }
        let expr = self.scev.expression(phi)?;
        let expr = self.scev.expr(expr);
        let (&Kind::Recurrence(of), &[_, step]) = (expr.kind(), expr.operands()) else { return None };
        if of != id || !self.scev.is_invariant(step, self.view.root) {
            return None;
        }
        let context = self.scev.context_before_loop(id);
        let step = self.scev.integer_of(step, Sign::Signed, &context);
        self.affine(&step, self.view.flow[id].header)
    }

    /// A sum that an integer of the nest is congruent to.
    pub fn integer(&mut self, value: ValueId) -> Option<Affine> {
        let definition = &self.view.function[value];
        if !matches!(definition.ty, Type::Int(..=64)) {
            return None;
        }
        let context = self.scev.context_at(value);
        let poly = self.scev.congruent_value(value, &context)?;
        self.affine(&poly, definition.block?)
    }

    /// The condition under which the branch of a block goes to its first successor, if that compares indices.
    pub fn condition(&mut self, block: BlockId) -> Option<Condition> {
        let function = self.view.function;
        let branch = function.terminator(block);
        let Op::Branch { condition, .. } = function[branch].op else { return None };
        let comparison = Test { condition, truth: true }.comparison(function)?;
        let inequality = Inequality::of(comparison.predicate);
        let context = self.scev.context_at(branch);
        let sign = inequality.map_or(Sign::Signed, |inequality| inequality.sign);
        let lhs = self.scev.integer_value(comparison.lhs, sign, &context)?;
        let rhs = self.scev.integer_value(comparison.rhs, sign, &context)?;
        let (poly, relation) = match inequality {
            Some(inequality) => (inequality.margin(lhs, rhs), Relation::NotNegative),
            // `i != 0` is `i >= 1` where `i` is never negative, and only that form can become a bound.
            None if self.scev.implies(&context, &(&lhs - &rhs)) => (rhs - lhs, Relation::NotNegative),
            None if self.scev.implies(&context, &(&rhs - &lhs)) => (lhs - rhs, Relation::NotNegative),
            None => (lhs - rhs, Relation::Zero),
        };
        if self.scev.is_invariant_poly(&poly, self.view.root) {
            return None;
        }
        let condition = Condition::Index(self.affine(&poly, block)?, relation);
        Some(if comparison.predicate == Predicate::Ne { condition.negated() } else { condition })
    }
}

/// Whether a polynomial is negative for all values of the counters, as `-counter - 1` is.
fn is_always_negative(poly: &Poly) -> bool {
    let falls = |(monomial, coefficient): &(depan_scev::Monomial, Int)| {
        coefficient.is_negative() && monomial.iter().all(|symbol| symbol.as_counter().is_some())
    };
    poly.constant().is_negative() && poly.terms().iter().all(falls)
}
