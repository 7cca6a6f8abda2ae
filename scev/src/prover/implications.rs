//! Ranges and implications at a program point: intervals first, then the solver.

use std::hash::BuildHasher;

use depan_solver::{Budget, Int, Minimum, Outcome};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::model::Model;
use super::{Goal, Prover};
use crate::facts::{Context, Fact};
use crate::integer::{Definition, Interval, Monomial, Poly, Symbol, SymbolInfo, product_interval};
use crate::sign::End;

/// How many of the solver's answers are kept, and how many ranges.
const MAX_REMEMBERED: usize = 1 << 12;

/// A derived symbol heavier than this keeps the range that it has at every point.
const MAX_REFINED_WEIGHT: u32 = 32;

/// Whether the facts of a context prove a polynomial not negative. It holds the whole question, so it cannot go stale.
#[derive(Clone)]
pub(crate) struct Implication {
    hash: u64,
    context: Context,
    poly: Poly,
    /// `None` if the steps did not suffice.
    is_implied: Option<bool>,
}

impl Prover<'_> {
    pub(crate) fn symbol_interval(&self, symbol: Symbol, context: &Context) -> Interval {
        let info = &self.symbols[symbol];
        let by_bounds = || {
            let [low, high] = self.scopes.ends(symbol, info, context);
            Interval { low: low.cloned(), high: high.cloned() }
        };
        let mut interval = match self.scopes.number_if_deep(context) {
            Some(scope) if !symbol.is_derived() => self.recalled_range(symbol, scope, by_bounds),
            _ => by_bounds(),
        };
        if (2..=MAX_REFINED_WEIGHT).contains(&info.weight) && !matches!(info.definition, Definition::Wrap { .. }) {
            self.restrict_by_parts(&mut interval, symbol, info, context);
        }
        interval
    }

    /// Narrows the range of a derived symbol to what the ranges of its operands allow.
    fn restrict_by_parts(&self, interval: &mut Interval, symbol: Symbol, info: &SymbolInfo, context: &Context) {
        let Some(scope) = self.scopes.nearest_bounding(info.parts, context) else { return };
        let anew = || info.definition.range(|operand| self.interval(operand, context));
        // Only a context that sees all the scopes above it shares its bounds with others.
        if !scope.is_sealed() || context.omissions.distant_guards {
            interval.restrict(&anew());
            return;
        }
        interval.restrict(&self.recalled_range(symbol, scope.number, anew));
    }

    fn recalled_range(&self, symbol: Symbol, scope: u32, anew: impl FnOnce() -> Interval) -> Interval {
        if let Some(known) = self.ranges.borrow().get(&(symbol, scope)) {
            return known.clone();
        }
        let range = anew();
        let mut ranges = self.ranges.borrow_mut();
        if ranges.len() == MAX_REMEMBERED {
            ranges.clear();
        }
        ranges.insert((symbol, scope), range.clone());
        range
    }

    /// A quick range of a polynomial, from the range of each symbol alone.
    pub fn interval(&self, poly: &Poly, context: &Context) -> Interval {
        let mut sum = Interval::point(poly.constant().clone());
        for (monomial, coefficient) in poly.terms() {
            match monomial[..] {
                [symbol] if !symbol.is_derived() => {
                    sum.add_scaled(self.scopes.ends(symbol, &self.symbols[symbol], context), coefficient)
                }
                _ => sum.add_scaled(
                    product_interval(monomial, |symbol| self.symbol_interval(symbol, context)).ends(),
                    coefficient,
                ),
            }
        }
        sum
    }

    /// Adds a fact to a context.
    pub(crate) fn record(&self, context: &mut Context, fact: Fact) {
        context.add(&self.symbols, fact);
    }

    /// The facts of a context that relate several symbols, nearest first.
    pub fn relations<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Fact> {
        self.scopes.of(context).flat_map(|scope| scope.relations.iter().map(|relation| &relation.fact))
    }

    /// Whether the facts prove `poly >= 0`.
    pub fn implies(&self, context: &Context, poly: &Poly) -> bool {
        let interval = self.interval(poly, context);
        if interval.is_nonnegative() {
            return true;
        }
        !interval.is_negative() && self.is_held_back(context, poly, End::Min) && self.solver_implies(context, poly)
    }

    /// Whether the facts prove `low <= poly <= high`.
    pub(crate) fn implies_within(&self, context: &Context, poly: &Poly, range: &Interval) -> bool {
        self.implies_within_given(context, poly, &self.interval(poly, context), range)
    }

    /// [`Self::implies_within`] for a caller that has the quick range of `poly`.
    pub(crate) fn implies_within_given(
        &self,
        context: &Context,
        poly: &Poly,
        quick: &Interval,
        range: &Interval,
    ) -> bool {
        let [low, high] = quick.ends_beyond(range);
        if low.is_none() && high.is_none() {
            return true;
        }
        let solver_may_help = quick.meets(range)
            && (low.is_none() || self.is_held_back(context, poly, End::Min))
            && (high.is_none() || self.is_held_back(context, poly, End::Max));
        solver_may_help
            && low.is_none_or(|low| self.solver_implies(context, &(poly.clone() - low)))
            && high.is_none_or(|high| self.solver_implies(context, &(-poly + high)))
    }

    /// Whether a fact may keep `poly` from one end of its quick range. If none does, the solver can say no more.
    fn is_held_back(&self, context: &Context, poly: &Poly, end: End) -> bool {
        poly.terms().iter().any(|(monomial, coefficient)| {
            if monomial.iter().any(|&symbol| symbol.is_derived() && self.symbols[symbol].weight > 1) {
                return true;
            }
            let leaf = monomial[0];
            let must_fall = coefficient.is_positive() == (end == End::Min);
            let resists = |(other, factor): &(Monomial, Int)| {
                if other == monomial {
                    factor.is_positive() == must_fall
                } else {
                    other.iter().any(|&part| part.is_derived() && self.symbols[part].leaves.contains(&leaf))
                }
            };
            let mut relations = self.scopes.relations_on(leaf, &self.symbols[leaf], context);
            relations.any(|relation| {
                relation.fact.cases().any(|case| case.iter().any(|row| row.terms().iter().any(resists)))
            })
        })
    }

    fn solver_implies(&self, context: &Context, poly: &Poly) -> bool {
        let hash = FxBuildHasher.hash_one((context, poly));
        let mut implications = self.implications.borrow_mut();
        if let Some(known) = implications.find(hash, |known| known.poly == *poly && known.context == *context) {
            return self.settled(known.is_implied);
        }
        let is_refuted = self.has_sample(context, &[Goal::at_most(poly, -1)]);
        let is_implied = if is_refuted { Some(false) } else { self.solver_excludes(context, &[-poly - 1]) };
        if implications.len() == MAX_REMEMBERED {
            implications.clear();
        }
        let known = Implication { hash, context: context.clone(), poly: poly.clone(), is_implied };
        implications.insert_unique(hash, known, |known| known.hash);
        self.settled(is_implied)
    }

    /// Whether the facts prove that one of `margins` is negative, though not always the same one.
    pub fn excludes(&self, context: &Context, margins: &[Poly]) -> bool {
        if margins.iter().any(|margin| self.interval(margin, context).is_negative()) {
            return true;
        }
        let goals: SmallVec<[_; 4]> = margins.iter().map(|margin| Goal::at_least(margin, 0)).collect();
        !self.has_sample(context, &goals) && self.settled(self.solver_excludes(context, margins))
    }

    /// `None` if the steps did not suffice.
    pub(super) fn solver_excludes(&self, context: &Context, margins: &[Poly]) -> Option<bool> {
        let (mut model, is_complete) = Model::for_goals(self, context, margins, End::Max);
        for margin in margins {
            model.require(margin);
        }
        self.try_to_refute(&mut model).filter(|&is_refuted| is_refuted || is_complete)
    }

    /// Takes a question that was left open as not proved, and counts it.
    fn settled(&self, answer: Option<bool>) -> bool {
        if answer.is_none() {
            self.count_unfinished_proof();
        }
        answer == Some(true)
    }

    fn count_unfinished_proof(&self) {
        self.count(|stats| stats.unfinished_proofs += 1);
    }

    pub(crate) fn refutes(&self, model: &mut Model<'_>) -> bool {
        self.settled(self.try_to_refute(model))
    }

    fn try_to_refute(&self, model: &mut Model<'_>) -> Option<bool> {
        self.count(|stats| stats.solver_calls += 1);
        let mut budget = Budget::new(self.limits.proof_steps);
        let outcome = model.system.solve(&mut budget);
        model.steps_spent += budget.spent();
        (outcome != Outcome::OutOfBudget).then_some(outcome == Outcome::Infeasible)
    }

    /// The tightest constant bound on `poly` that the facts give.
    pub fn bound(&self, context: &Context, poly: &Poly, end: End) -> Option<Int> {
        let quick = self.interval(poly, context).end(end).cloned();
        if !self.is_held_back(context, poly, end) {
            return quick;
        }
        let (mut model, is_complete) = Model::for_goals(self, context, std::slice::from_ref(poly), end);
        if !is_complete {
            self.count_unfinished_proof();
        }
        let objective = model.linear(&if end == End::Min { poly.clone() } else { -poly });
        self.count(|stats| stats.solver_calls += 1);
        match model.system.minimize(&objective, &mut Budget::new(self.limits.proof_steps)) {
            Minimum::At(least) => Some(if end == End::Min { least } else { -least }),
            Minimum::OutOfBudget => {
                self.count_unfinished_proof();
                quick
            }
            _ => quick,
        }
    }
}
