//! Turns polynomials and facts into a system for the solver.
//!
//! Every real execution gives a solution of the system: symbols take their values, a product of symbols is a variable
//! of its own, and only true facts are added. So a system without a solution stands for no execution.
//!
//! A model may describe two executions, each of its own point, that are in the same iteration of some loops. A symbol
//! is one variable for both if nothing can change it between them, and two variables otherwise.

use std::cell::RefCell;

use depan_ir::LoopId;
use depan_solver::{Int, Linear, System};
use smallvec::SmallVec;

use super::{Prover, Sample};
use crate::facts::{Context, Fact};
use crate::integer::{Definition, Interval, Monomial, Poly, Symbol, evaluate_interval, product_interval};
use crate::limits::Omissions;
use crate::sign::End;

/// A derived symbol heavier than this is known by its range alone.
pub(super) const MAX_DEFINED_WEIGHT: u32 = 64;

/// A system of integer constraints on the symbols of one or two program points.
pub struct Model<'m> {
    pub(crate) prover: &'m Prover<'m>,
    pub(super) first: &'m Context,
    pub(super) second: Option<&'m Context>,
    pub(super) same_iteration: Option<LoopId>,
    /// The constraints so far. Encode every polynomial that is needed before taking a checkpoint of it.
    pub system: System,
    /// The variables of symbols, and of products of several. Few enough for a linear search.
    variables: SmallVec<[(Symbol, usize); 16]>,
    products: Vec<(Monomial, usize)>,
    next_variable: usize,
    /// Whether a derived symbol gets its definition with its variable.
    pub(super) defines_on_sight: bool,
    /// What [`Model::is_shared`] has answered.
    sharing: RefCell<SmallVec<[(Symbol, bool); 8]>>,
    /// What [`Model::symbol_interval`] has answered.
    intervals: RefCell<Vec<(Symbol, Interval)>>,
    pub(super) omissions: Omissions,
    /// The solver's steps for the questions that the core has asked of it.
    pub(super) steps_spent: u64,
}

impl<'m> Model<'m> {
    /// A model of one execution of a point.
    pub(crate) fn of_point(prover: &'m Prover<'m>, context: &'m Context) -> Self {
        Self {
            prover,
            first: context,
            second: None,
            same_iteration: None,
            system: System::default(),
            variables: SmallVec::new(),
            products: Vec::new(),
            sharing: RefCell::default(),
            intervals: RefCell::default(),
            next_variable: 0,
            defines_on_sight: true,
            omissions: context.omissions,
            steps_spent: 0,
        }
    }

    /// A model of two executions, within one call, in the same iteration of `same_iteration` and the loops around it.
    pub(crate) fn of_executions(
        prover: &'m Prover<'m>,
        [first, second]: [&'m Context; 2],
        same_iteration: Option<LoopId>,
    ) -> Self {
        let mut model = Self { second: Some(second), same_iteration, ..Self::of_point(prover, first) };
        model.omissions |= second.omissions;
        model
    }

    /// Values at which all the facts of its points hold, if a quick search finds some.
    pub(crate) fn sample(&self) -> Option<Sample<'m>> {
        self.prover.sample_of_executions([self.first, self.second?], self.same_iteration)
    }

    /// Whether a symbol has the same value in both executions.
    pub fn is_shared(&self, symbol: Symbol) -> bool {
        let Some(second) = self.second else { return true };
        let mut sharing = self.sharing.borrow_mut();
        if let Some(&(_, is_shared)) = sharing.iter().find(|&&(known, _)| known == symbol) {
            return is_shared;
        }
        let is_shared = self.prover.is_same_symbol_at(symbol, [self.first.block, second.block], self.same_iteration);
        sharing.push((symbol, is_shared));
        is_shared
    }

    /// A symbol as read by the second execution.
    fn twin(&self, symbol: Symbol) -> Symbol {
        if self.is_shared(symbol) { symbol } else { symbol.twin() }
    }

    /// A polynomial as read by the second execution.
    pub fn second(&self, poly: &Poly) -> Poly {
        let twin = |(monomial, coefficient): &(Monomial, Int)| match monomial[..] {
            [symbol] => (self.twin(symbol).into(), coefficient.clone()),
            _ => (monomial.iter().map(|&symbol| self.twin(symbol)).collect(), coefficient.clone()),
        };
        Poly::collect(poly.terms().iter().map(twin)) + poly.constant()
    }

    /// The iteration of a loop in the first execution or the second.
    pub fn iteration(&mut self, id: LoopId, is_second: bool) -> usize {
        self.variable(if is_second { self.twin(Symbol::counter(id)) } else { Symbol::counter(id) })
    }

    /// The limits that have kept facts or definitions out of the model.
    pub fn omissions(&self) -> Omissions {
        self.omissions
    }

    /// The solver's steps for the questions that the core has asked of the model.
    pub fn steps_spent(&self) -> u64 {
        self.steps_spent
    }

    /// Whether the system has a value that may differ between the two executions, other than through the counters.
    /// If not, a model with more loops in common would say no more than this one does with their counters equal.
    pub fn has_varying_data(&self) -> bool {
        let factors = self.products.iter().flat_map(|(monomial, _)| &monomial[..]);
        let symbols = self.variables.iter().map(|(symbol, _)| symbol).chain(factors);
        let mut leaves = symbols.flat_map(|&symbol| &self.prover.symbols[symbol].leaves);
        leaves.any(|&leaf| leaf.as_counter().is_none() && !self.is_shared(leaf))
    }

    /// An equal polynomial without the shared wraps and extrema that the two points together decide. One access may
    /// know that a stride is positive where the other does not.
    pub fn plainest(&self, poly: Poly) -> Poly {
        let plainer = |symbol: Symbol| match self.prover.definition(symbol) {
            Definition::Wrap { value, .. } if self.is_shared(symbol) => {
                let range = &self.prover.symbols[symbol].range;
                (self.interval(value).hull(range) == *range).then(|| value.clone())
            }
            Definition::Extremum(end, a, b) if self.is_shared(symbol) => {
                [(a, b), (b, a)].into_iter().find_map(|(winner, loser)| {
                    let lead = if *end == End::Max { winner - loser } else { loser - winner };
                    self.interval(&lead).is_nonnegative().then(|| winner.clone())
                })
            }
            _ => None,
        };
        if self.prover.symbols.are_all_leaves(&poly) { poly } else { poly.substitute(plainer) }
    }

    /// Whether the system defines a symbol exactly, which it does not where that takes a product that varies.
    pub fn is_linearly_defined(&self, symbol: Symbol) -> bool {
        if !symbol.is_derived() {
            return true;
        }
        let info = &self.prover.symbols[symbol];
        if info.is_linear && info.weight <= MAX_DEFINED_WEIGHT {
            return true;
        }
        let is_linear =
            |operand: &Poly| operand.is_linear() && operand.symbols().all(|part| self.is_linearly_defined(part));
        let divides_by_symbol =
            matches!(&info.definition, Definition::Quotient(_, divisor) if divisor.as_constant().is_none());
        self.is_shared(symbol)
            || (info.weight <= MAX_DEFINED_WEIGHT && !divides_by_symbol && info.definition.operands().all(is_linear))
    }

    /// Whether each term of a fact is tied to its symbols by the system, or is one variable for both executions. Any
    /// other product is a variable that nothing else constrains.
    pub fn ties_all_terms(&self, fact: &Fact) -> bool {
        fact.rows().flat_map(Poly::terms).all(|(monomial, _)| match monomial[..] {
            [symbol] => self.is_linearly_defined(symbol),
            _ => monomial.iter().all(|&symbol| self.is_shared(symbol)),
        })
    }

    pub(super) fn add_fact(&mut self, fact: &Fact, is_second: bool) {
        match fact.as_row() {
            Some(row) => self.require_of(row, is_second),
            None => self.require_any_of(fact.cases(), is_second),
        }
    }

    fn require_any_of<'c>(&mut self, cases: impl Iterator<Item = &'c [Poly]> + Clone, is_second: bool) {
        // Encoding a row may define a variable, which must not happen in the middle of the disjunction.
        let rows: SmallVec<[Linear; 4]> = cases.clone().flatten().map(|row| self.encode(row, is_second)).collect();
        let mut rest = &rows[..];
        self.system.require_any(cases.map(|case| rest.split_off(..case.len()).unwrap_or_default()));
    }

    /// Requires `poly >= 0`.
    pub(crate) fn require(&mut self, poly: &Poly) {
        self.require_of(poly, false);
    }

    fn require_of(&mut self, poly: &Poly, is_second: bool) {
        let row = self.encode(poly, is_second);
        self.system.require_nonnegative(&row);
    }

    /// Requires `poly == 0`.
    pub(crate) fn require_zero(&mut self, poly: &Poly) {
        let row = self.linear(poly);
        self.system.require_zero(row);
    }

    /// A variable that stands for no symbol.
    pub fn fresh_variable(&mut self) -> usize {
        self.next_variable += 1;
        self.next_variable - 1
    }

    /// The symbols in use as the first execution reads them, each with its variable.
    pub fn symbols(&self) -> impl Iterator<Item = (Symbol, usize)> {
        self.variables.iter().copied().filter(|(symbol, _)| symbol.original() == *symbol)
    }

    /// A polynomial over the solver's variables.
    pub fn linear(&mut self, poly: &Poly) -> Linear {
        self.encode(poly, false)
    }

    fn encode(&mut self, poly: &Poly, is_second: bool) -> Linear {
        let mut linear = Linear::constant(poly.constant().clone());
        for (monomial, coefficient) in poly.terms() {
            let variable = match monomial[..] {
                [symbol] => self.variable(if is_second { self.twin(symbol) } else { symbol }),
                _ if is_second => self.product(monomial.iter().map(|&symbol| self.twin(symbol)).collect()),
                _ => self.product(monomial.clone()),
            };
            linear.add_term(variable, coefficient);
        }
        linear
    }

    /// The range of a symbol in the execution or executions that it belongs to.
    pub fn symbol_interval(&self, symbol: Symbol) -> Interval {
        let Some(second) = self.second else { return self.prover.symbol_interval(symbol, self.first) };
        let mut intervals = self.intervals.borrow_mut();
        if let Some((_, known)) = intervals.iter().find(|&&(known, _)| known == symbol) {
            return known.clone();
        }
        let mut interval =
            self.prover.symbol_interval(symbol.original(), if symbol.is_twin() { second } else { self.first });
        if !symbol.is_twin() && !std::ptr::eq(second, self.first) && self.is_shared(symbol) {
            interval.restrict(&self.prover.symbol_interval(symbol, second));
        }
        intervals.push((symbol, interval.clone()));
        interval
    }

    /// A quick range of a polynomial over both executions.
    pub fn interval(&self, poly: &Poly) -> Interval {
        evaluate_interval(poly, |symbol| self.symbol_interval(symbol))
    }

    fn variable_within(&mut self, range: Interval) -> usize {
        let variable = self.fresh_variable();
        self.system.require_bounds(variable, range.low, range.high);
        variable
    }

    fn variable(&mut self, symbol: Symbol) -> usize {
        if let Some(&(_, variable)) = self.variables.iter().find(|&&(known, _)| known == symbol) {
            return variable;
        }
        let variable = self.variable_within(self.symbol_interval(symbol));
        self.variables.push((symbol, variable));
        if symbol.is_derived() && self.defines_on_sight {
            self.define(symbol.original(), variable, symbol.original() != symbol);
        }
        variable
    }

    fn product(&mut self, monomial: Monomial) -> usize {
        if let Some(&(_, variable)) = self.products.iter().find(|(known, _)| *known == monomial) {
            return variable;
        }
        let variable = self.variable_within(product_interval(&monomial, |symbol| self.symbol_interval(symbol)));
        self.products.push((monomial, variable));
        variable
    }

    pub(super) fn add_definition(&mut self, symbol: Symbol) {
        let variable = self.variable(symbol);
        self.define(symbol, variable, false);
    }

    /// Ties the variable of a derived symbol to those of its operands.
    fn define(&mut self, symbol: Symbol, variable: usize, is_second: bool) {
        let info = &self.prover.symbols[symbol];
        if info.weight > MAX_DEFINED_WEIGHT {
            self.omissions.surplus_facts = true;
            return;
        }
        // The variable less the operand, and the operand less the variable.
        let excess_over = |model: &mut Self, operand: &Poly| {
            let mut excess = model.encode(operand, is_second);
            excess.add_term(variable, &-Int::ONE);
            (excess.negated(), excess)
        };
        match &info.definition {
            Definition::Counter(_) | Definition::Value(..) | Definition::Opaque(..) => {}
            Definition::Wrap { value, modulus, .. } => {
                let (mut excess, _) = excess_over(self, value);
                excess.add_term(self.fresh_variable(), modulus);
                self.system.require_zero(excess);
            }
            Definition::Quotient(dividend, divisor) => {
                let rest = dividend - Poly::from(symbol) * divisor;
                let mut cases = vec![vec![divisor - &rest - 1, rest]];
                if divisor.as_constant().is_some() {
                    for row in cases[0].iter().rev() {
                        self.require_of(row, is_second);
                    }
                    return;
                }
                // The quotient has a meaning only where neither operand is negative, which a second execution need not
                // know.
                cases[0].push(dividend - Poly::from(symbol));
                cases.extend([vec![-divisor], vec![-dividend - 1]]);
                self.require_any_of(cases.iter().map(Vec::as_slice), is_second);
            }
            Definition::Extremum(end, a, b) => {
                let [(beyond_a, short_of_a), (beyond_b, short_of_b)] = [a, b].map(|operand| {
                    let (above, below) = excess_over(self, operand);
                    if *end == End::Max { (above, below) } else { (below, above) }
                });
                self.system.require_nonnegative(beyond_a);
                self.system.require_nonnegative(beyond_b);
                self.system.require_any([[&short_of_a], [&short_of_b]]);
            }
            Definition::Choice(test, a, b) => {
                let (at_least_a, at_most_a) = excess_over(self, a);
                let holds = self.encode(test, is_second);
                let (at_least_b, at_most_b) = excess_over(self, b);
                let mut fails = holds.negated();
                fails.add_constant(&-Int::ONE);
                self.system.require_any([[&at_least_a, &at_most_a, &holds], [&at_least_b, &at_most_b, &fails]]);
            }
        }
    }
}
