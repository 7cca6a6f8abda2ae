//! Chooses what goes into the model for a bound on one polynomial. Leaving something out only adds solutions.
//!
//! It works back from the goal. A lower bound on `n - i` needs a lower bound on `n` and an upper one on `i`; the fact
//! `m - i >= 0` may give the second, if `m` has an upper bound in turn. A fact that resists no such move cannot matter
//! at a point that can run: any solution without it can be mended in the variables that nothing has asked about. The
//! nearest facts and definitions come first, so those that do not fit are the least likely to help.

use smallvec::SmallVec;

use super::Prover;
use super::model::{MAX_DEFINED_WEIGHT, Model};
use crate::facts::{Context, Relation};
use crate::integer::{Definition, Monomial, Poly, Symbol, Symbols};
use crate::sign::End;

/// A variable of the model, and the end at which a bound on it would help.
type Need<'m> = (&'m Monomial, End);

/// A number for a need, which is quicker to search for. Two products that share one would only cost a proof.
fn key((monomial, end): Need<'_>) -> u64 {
    monomial.key() | u64::from(end == End::Max)
}

/// A system is too large if it leaves a proof fewer steps than this for each term: they would most likely run out.
const STEPS_PER_TERM: u64 = 16;

/// What is too large is cut to this fraction of the largest size. Few proofs need more, and failures cost far less.
const NEAREST_SHARE: usize = 3;

/// A longer row is seldom a guard or a count, and more often says that a whole offset fits its object.
const MAX_SHORT_ROW: usize = 4;

#[derive(Clone, Copy)]
enum Premise<'m> {
    Fact(&'m Relation),
    Definition(Symbol),
}

/// A premise that the search has chosen.
struct Chosen<'m> {
    premise: Premise<'m>,
    /// About how many terms a system has with this premise and all before it.
    size_so_far: usize,
}

/// A fact among the premises.
struct Taken<'m> {
    relation: &'m Relation,
    /// Whether all its terms are needed.
    is_whole: bool,
}

/// The search for what can bound a goal.
struct Search<'m> {
    prover: &'m Prover<'m>,
    context: &'m Context,
    /// In the order in which they were found.
    needs: SmallVec<[Need<'m>; 32]>,
    keys: SmallVec<[u64; 32]>,
    taken: SmallVec<[Taken<'m>; 16]>,
    premises: SmallVec<[Chosen<'m>; 24]>,
    size: usize,
    /// The facts that are long, or have a needed leaf only inside a definition. They wait until nothing nearer is left.
    waiting: SmallVec<[&'m Relation; 16]>,
}

impl<'m> Search<'m> {
    /// Finds all premises, unless they have more than `most` terms.
    fn run(&mut self, most: usize) -> bool {
        let (mut next_need, mut next_waiting) = (0, 0);
        while self.size <= most {
            if next_need < self.needs.len() {
                self.follow(next_need);
                next_need += 1;
            } else if let Some(&relation) = self.waiting.get(next_waiting) {
                self.take(relation, None);
                next_waiting += 1;
            } else {
                return true;
            }
        }
        false
    }

    fn follow(&mut self, position: usize) {
        let symbols = &self.prover.symbols;
        let need @ (monomial, end) = self.needs[position];
        let info = &symbols[monomial[0]];
        let is_new = !self.keys[..position].contains(&key((monomial, end.opposite())));
        self.size += usize::from(is_new);
        if monomial.len() == 1 && (2..=MAX_DEFINED_WEIGHT).contains(&info.weight) {
            if is_new {
                let terms: usize = info.definition.operands().map(|operand| operand.terms().len() + 1).sum();
                let is_equation = matches!(info.definition, Definition::Wrap { .. });
                self.push(Premise::Definition(monomial[0]), if is_equation { terms + 1 } else { 2 * terms });
            }
            for (operand, end) in operand_ends(&info.definition, end) {
                self.need(operand, end, None);
            }
        }
        let Some(&leaf) = info.leaves.last() else { return };
        let resists = |row: &Poly| {
            row.terms()
                .iter()
                .any(|(other, coefficient)| other == monomial && coefficient.is_positive() == (end == End::Min))
        };
        let bit = monomial.filter_bit();
        let is_leaf = monomial[..] == [leaf];
        for relation in self.prover.scopes.relations_on(leaf, &symbols[leaf], self.context) {
            let resisting = if end == End::Min { relation.positive } else { relation.negative };
            let is_direct = resisting & bit != 0 && relation.fact.rows().any(resists);
            if is_direct && relation.fact.rows().all(|row| row.terms().len() <= MAX_SHORT_ROW) {
                self.take(relation, Some(need));
                continue;
            }
            let may_be_nested = is_leaf && relation.nested & bit != 0;
            if !(is_direct || may_be_nested) || self.waiting.iter().any(|&other| std::ptr::eq(other, relation)) {
                continue;
            }
            if is_direct || relation.fact.rows().any(|row| bounds_within(symbols, row, End::Min, leaf, end)) {
                self.waiting.push(relation);
            }
        }
    }

    /// Takes a fact, which bounds the term of `served` if its other terms are bounded from above.
    fn take(&mut self, relation: &'m Relation, mut served: Option<Need<'_>>) {
        match self.taken.iter_mut().find(|taken| std::ptr::eq(taken.relation, relation)) {
            Some(taken) if taken.is_whole => return,
            Some(taken) => {
                taken.is_whole = true;
                served = None;
            }
            None => {
                self.taken.push(Taken { relation, is_whole: served.is_none() });
                self.push(Premise::Fact(relation), relation.fact.rows().map(|row| row.terms().len()).sum());
            }
        }
        for row in relation.fact.rows() {
            self.need(row, End::Max, served);
        }
    }

    fn push(&mut self, premise: Premise<'m>, terms: usize) {
        self.size += terms;
        self.premises.push(Chosen { premise, size_so_far: self.size });
    }

    fn need(&mut self, poly: &'m Poly, end: End, served: Option<Need<'_>>) {
        let known = served.map(|(monomial, end)| key((monomial, end.opposite())));
        for (monomial, coefficient) in poly.terms() {
            let need = (monomial, if coefficient.is_positive() { end } else { end.opposite() });
            let key = key(need);
            if known != Some(key) && !self.keys.contains(&key) {
                self.needs.push(need);
                self.keys.push(key);
            }
        }
    }
}

/// The operands of a derived symbol, each with an end at which a bound on it may bound the symbol at `end`.
fn operand_ends(definition: &Definition, end: End) -> impl Iterator<Item = (&Poly, End)> {
    definition.operands().enumerate().flat_map(move |(position, operand)| {
        let is_monotonic = match definition {
            Definition::Extremum(..) => true,
            Definition::Quotient(_, divisor) => divisor.as_constant().is_some(),
            Definition::Choice(..) => position > 0,
            _ => false,
        };
        [end, end.opposite()].into_iter().take(if is_monotonic { 1 } else { 2 }).map(move |end| (operand, end))
    })
}

/// Whether a bound on `poly` at `end` says something of the `wanted` end of `leaf`, by way of a definition.
fn bounds_within(symbols: &Symbols, poly: &Poly, end: End, leaf: Symbol, wanted: End) -> bool {
    poly.terms().iter().any(|(monomial, coefficient)| {
        let end = if coefficient.is_positive() { end } else { end.opposite() };
        match monomial[..] {
            [symbol] if symbol == leaf => end == wanted,
            [symbol] if symbol.is_derived() => {
                let info = &symbols[symbol];
                info.weight <= MAX_DEFINED_WEIGHT
                    && info.leaves.contains(&leaf)
                    && operand_ends(&info.definition, end)
                        .any(|(part, end)| bounds_within(symbols, part, end, leaf, wanted))
            }
            _ => false,
        }
    })
}

impl<'m> Model<'m> {
    /// A model with the facts and definitions that can bound `goals` at `end`, and whether it has them all.
    pub(super) fn for_goals(prover: &'m Prover<'m>, context: &'m Context, goals: &'m [Poly], end: End) -> (Self, bool) {
        let mut search = Search {
            prover,
            context,
            needs: SmallVec::new(),
            keys: SmallVec::new(),
            taken: SmallVec::new(),
            premises: SmallVec::new(),
            size: 0,
            waiting: SmallVec::new(),
        };
        for goal in goals {
            search.need(goal, end, None);
        }
        let most = usize::try_from(prover.limits.proof_steps / STEPS_PER_TERM).unwrap_or(usize::MAX);
        let is_complete = search.run(most);
        let mut model = Model::of_point(prover, context);
        model.defines_on_sight = false;
        for &Chosen { premise, size_so_far } in &search.premises {
            if !is_complete && size_so_far > most / NEAREST_SHARE {
                break;
            }
            match premise {
                Premise::Fact(relation) => model.add_fact(&relation.fact, false),
                Premise::Definition(symbol) => model.add_definition(symbol),
            }
        }
        (model, is_complete)
    }
}
