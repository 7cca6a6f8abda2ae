//! Turns polynomials and facts into a system for the solver.
//!
//! Every real execution gives a solution of the system: symbols take their values, a product of symbols is a variable
//! of its own, and only true facts are added. So a system without a solution stands for no execution.
//!
//! A model may describe two executions, each of its own point, that are in the same iteration of some loops. A symbol
//! is one variable for both if nothing can change it between them, and two variables otherwise.

use depan_ir::LoopId;
use depan_solver::{Int, Linear, System};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::Relation;
use super::{Context, Definition, Fact, Interval, Monomial, Poly, Symbol};
use crate::{End, Scev};

/// The most facts that a model of two points takes from their contexts. One of a single point takes a third.
const MAX_FACTS: usize = 64;

/// A derived symbol heavier than this is known by its range alone.
const MAX_DEFINED_WEIGHT: u32 = 64;

/// A system of integer constraints on the symbols of one or two program points.
pub struct Model<'m> {
    scev: &'m Scev<'m>,
    first: &'m Context,
    second: Option<&'m Context>,
    same_iteration: Option<LoopId>,
    /// The constraints so far. Encode every polynomial that is needed before taking a checkpoint of it.
    pub system: System,
    variables: FxHashMap<Monomial, usize>,
    next_variable: usize,
    is_complete: bool,
}

impl<'m> Model<'m> {
    /// A model of one execution of a point.
    pub fn of_point(scev: &'m Scev<'m>, context: &'m Context) -> Self {
        let (system, variables) = Default::default();
        Self {
            scev,
            first: context,
            second: None,
            same_iteration: None,
            system,
            variables,
            next_variable: 0,
            is_complete: true,
        }
    }

    /// A model of two executions, within one call, in the same iteration of `same_iteration` and the loops around it.
    pub fn of_pair(
        scev: &'m Scev<'m>,
        first: &'m Context,
        second: &'m Context,
        same_iteration: Option<LoopId>,
    ) -> Self {
        Self { second: Some(second), same_iteration, ..Self::of_point(scev, first) }
    }

    /// Whether a symbol has the same value in both executions.
    pub fn is_shared(&self, symbol: Symbol) -> bool {
        let Some(second) = self.second else { return true };
        self.scev.is_same_symbol_at(symbol, [self.first.block, second.block], self.same_iteration)
    }

    /// A polynomial as read by the second execution.
    pub fn second(&self, poly: &Poly) -> Poly {
        let twin = |&symbol: &Symbol| if self.is_shared(symbol) { symbol } else { symbol.twin() };
        Poly::collect(
            poly.all_terms().map(|(monomial, coefficient)| (monomial.iter().map(twin).collect(), coefficient)),
        )
    }

    /// Whether no relevant fact or definition was left out for reasons of size.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Adds the facts that bear on these polynomials, directly or through other facts.
    pub fn add_facts_about(&mut self, polys: &[&Poly]) {
        let scev = self.scev;
        let mut relevant: SmallVec<[Symbol; 16]> = polys.iter().flat_map(|poly| scev.symbols.leaves(poly)).collect();
        let mut filter = relevant.iter().fold(0, |filter, symbol| filter | symbol.filter_bit());
        let sides = [(Some(self.first), false), (self.second, true)];
        let mut taken: SmallVec<[(&Relation, bool); 16]> = SmallVec::new();
        let mut known = 0;
        while std::mem::replace(&mut known, relevant.len()) < relevant.len() {
            for (context, is_second) in sides.into_iter().filter_map(|(context, is_second)| Some((context?, is_second)))
            {
                for relation in scev.layers.of(context).flat_map(|layer| &layer.relations) {
                    // The bounds of a finished loop matter only if its counter does.
                    let is_finished = |leaf: &Symbol| {
                        leaf.as_counter().is_some_and(|id| !scev.flow.contains(id, context.block))
                            && !relevant.contains(leaf)
                    };
                    if relation.filter & filter == 0
                        || !relation.leaves.iter().any(|leaf| relevant.contains(leaf))
                        || relation.leaves.iter().any(is_finished)
                        || taken.iter().any(|&(other, side)| std::ptr::eq(other, relation) && side == is_second)
                    {
                        continue;
                    }
                    if self.second.is_some() && !self.is_of_use_to_pairs(&relation.fact) {
                        continue;
                    }
                    if taken.len() == if self.second.is_some() { MAX_FACTS } else { MAX_FACTS / 3 } {
                        self.is_complete = false;
                        break;
                    }
                    taken.push((relation, is_second));
                    filter |= relation.filter;
                    for leaf in &relation.leaves {
                        if !relevant.contains(leaf) {
                            relevant.push(*leaf);
                        }
                    }
                }
            }
        }
        for &(relation, is_second) in &taken {
            let in_first = || taken.iter().any(|&(other, side)| std::ptr::eq(other, relation) && !side);
            if !(is_second && relation.leaves.iter().all(|&leaf| self.is_shared(leaf)) && in_first()) {
                self.add_fact(&relation.fact, is_second);
            }
        }
    }

    /// A product that differs between the executions is a variable that nothing else constrains, so a fact about one
    /// only makes the system larger.
    fn is_of_use_to_pairs(&self, fact: &Fact) -> bool {
        let is_of_use = |monomial: &Monomial| match monomial[..] {
            [symbol] => self.scev.symbols[symbol].weight == 1 || self.is_linearly_defined(symbol),
            _ => monomial.iter().all(|&symbol| self.is_shared(symbol)),
        };
        fact.rows().flat_map(Poly::terms).all(|term| is_of_use(&term.0))
    }

    /// Whether the system has a value that may differ between the two executions, other than through the counters.
    /// If not, a model with more loops in common would say no more than this one does with their counters equal.
    pub fn has_varying_data(&self) -> bool {
        let leaves = self.variables.keys().flatten().flat_map(|&symbol| &self.scev.symbols[symbol].leaves);
        leaves.into_iter().any(|&leaf| leaf.as_counter().is_none() && !self.is_shared(leaf))
    }

    /// Adds what both points know of any symbol, as far as it fits: a solution is then more likely to reach them.
    pub fn add_all_guards(&mut self) {
        let layers =
            [Some(self.first), self.second].into_iter().flatten().flat_map(|context| self.scev.layers.of(context));
        let symbols = layers.flat_map(|layer| {
            layer
                .bounds
                .iter()
                .map(|bound| bound.0)
                .chain(layer.relations.iter().flat_map(|relation| relation.leaves.clone()))
        });
        let subjects: Vec<Poly> =
            symbols.filter(|&symbol| self.is_shared(symbol)).take(MAX_FACTS).map(Poly::from).collect();
        self.add_facts_about(&subjects.iter().collect::<Vec<_>>());
        subjects.iter().for_each(|subject| drop(self.linear(subject)));
    }

    /// An equal polynomial without the shared wraps and extrema that the two points together decide. One access may
    /// know that a stride is positive where the other does not.
    pub fn plainest(&self, poly: &Poly) -> Poly {
        let plainer = |symbol: Symbol| match self.scev.definition(symbol) {
            Definition::Wrap { value, .. } if self.is_shared(symbol) => {
                let range = &self.scev.symbols[symbol].range;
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
        if poly.symbols().all(|symbol| self.scev.symbols[symbol].weight == 1) {
            poly.clone()
        } else {
            poly.substitute(plainer)
        }
    }

    /// Whether the system defines a symbol exactly, which it does not where that takes a product that varies.
    pub fn is_linearly_defined(&self, symbol: Symbol) -> bool {
        let info = &self.scev.symbols[symbol];
        let is_linear =
            |operand: &&Poly| operand.is_linear() && operand.symbols().all(|part| self.is_linearly_defined(part));
        let divides_by_symbol =
            matches!(&info.definition, Definition::Quotient(_, divisor) if divisor.as_constant().is_none());
        self.is_shared(symbol)
            || (info.weight <= MAX_DEFINED_WEIGHT
                && !divides_by_symbol
                && info.definition.operands().iter().all(is_linear))
    }

    fn add_fact(&mut self, fact: &Fact, is_second: bool) {
        if let Some(row) = fact.as_row() {
            let row = self.encode(row, is_second);
            return self.system.require_nonnegative(row);
        }
        let cases = fact.0.iter().map(|case| case.iter().map(|row| self.encode(row, is_second)).collect()).collect();
        self.system.require_any(cases);
    }

    /// Requires `poly >= 0`.
    pub fn require(&mut self, poly: &Poly) {
        let row = self.linear(poly);
        self.system.require_nonnegative(row);
    }

    /// Requires `poly == 0`.
    pub fn require_zero(&mut self, poly: &Poly) {
        let row = self.linear(poly);
        self.system.require_zero(row);
    }

    /// A variable that stands for no symbol.
    pub fn fresh_variable(&mut self) -> usize {
        self.next_variable += 1;
        self.next_variable - 1
    }

    /// The variable of a symbol, if it has been used.
    pub fn variable_of(&self, symbol: Symbol) -> Option<usize> {
        self.variables.get(&[symbol][..]).copied()
    }

    /// The symbols in use as the first execution reads them, each with its variable.
    pub fn symbols(&self) -> impl Iterator<Item = (Symbol, usize)> {
        let single = self.variables.iter().filter(|(monomial, _)| monomial.len() == 1);
        single.map(|(monomial, &variable)| (monomial[0], variable)).filter(|(symbol, _)| symbol.original() == *symbol)
    }

    /// A polynomial over the solver's variables.
    pub fn linear(&mut self, poly: &Poly) -> Linear {
        self.encode(poly, false)
    }

    fn encode(&mut self, poly: &Poly, is_second: bool) -> Linear {
        let mut linear = Linear::constant(poly.constant().clone());
        for (monomial, coefficient) in poly.terms() {
            let mut monomial = monomial.clone();
            if is_second {
                monomial
                    .iter_mut()
                    .filter(|symbol| !self.is_shared(**symbol))
                    .for_each(|symbol| *symbol = symbol.twin());
                monomial.sort_unstable();
            }
            linear.add_term(self.variable(monomial), coefficient);
        }
        linear
    }

    /// The range of a symbol in the execution or executions that it belongs to.
    pub fn symbol_interval(&self, symbol: Symbol) -> Interval {
        let original = symbol.original();
        match self.second {
            Some(second) if original != symbol => self.scev.symbol_interval(original, second),
            Some(second) if self.is_shared(symbol) => {
                let mut interval = self.scev.symbol_interval(symbol, self.first);
                interval.restrict(&self.scev.symbol_interval(symbol, second));
                interval
            }
            _ => self.scev.symbol_interval(symbol, self.first),
        }
    }

    /// A quick range of a polynomial over both executions.
    pub fn interval(&self, poly: &Poly) -> Interval {
        super::prove::evaluate_interval(poly, |symbol| self.symbol_interval(symbol))
    }

    fn variable(&mut self, monomial: Monomial) -> usize {
        if let Some(&known) = self.variables.get(&monomial) {
            return known;
        }
        let variable = self.fresh_variable();
        let factors = monomial.iter().map(|&symbol| self.symbol_interval(symbol));
        let interval = factors.reduce(|a, b| a.times(&b)).unwrap_or_default();
        for (end, direction) in [(interval.low, Int::ONE), (interval.high, -Int::ONE)] {
            if let Some(end) = end {
                let mut row = Linear::constant(-(end * &direction));
                row.add_term(variable, &direction);
                self.system.require_nonnegative(row);
            }
        }
        self.variables.insert(monomial.clone(), variable);
        if let [symbol] = monomial[..] {
            self.define(symbol.original(), symbol.original() != symbol);
        }
        variable
    }

    fn define(&mut self, symbol: Symbol, is_second: bool) {
        let info = &self.scev.symbols[symbol];
        if info.weight > MAX_DEFINED_WEIGHT {
            self.is_complete = false;
            return;
        }
        let own = || Poly::from(symbol);
        let equal = |to: &Poly| [own() - to, to - own()];
        let facts = match &info.definition {
            Definition::Counter(_) | Definition::Value(..) | Definition::Opaque(..) => return,
            Definition::Wrap { value, modulus, .. } => {
                let mut row = self.encode(&(own() - value), is_second);
                row.add_term(self.fresh_variable(), modulus);
                return self.system.require_zero(row);
            }
            Definition::Quotient(dividend, divisor) => {
                let rest = dividend - own() * divisor;
                let small = divisor - &rest - 1;
                match divisor.as_constant() {
                    Some(_) => vec![Fact::nonnegative(rest), Fact::nonnegative(small)],
                    // It has a meaning only where neither operand is negative, which a second execution need not know.
                    None => vec![Fact(vec![vec![rest, small, dividend - own()], vec![-divisor], vec![-dividend - 1]])],
                }
            }
            Definition::Extremum(end, a, b) => {
                let beyond = |operand: &Poly| if *end == End::Max { own() - operand } else { operand - own() };
                vec![Fact::nonnegative(beyond(a)), Fact::nonnegative(beyond(b)), Fact::any([-&beyond(a), -&beyond(b)])]
            }
            Definition::Choice(test, a, b) => {
                let case = |test: Poly, result: &Poly| equal(result).into_iter().chain([test]).collect();
                vec![Fact(vec![case(test.clone(), a), case(-test - 1, b)])]
            }
        };
        facts.iter().for_each(|fact| self.add_fact(fact, is_second));
    }
}
