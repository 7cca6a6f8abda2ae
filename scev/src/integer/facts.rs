//! What is known at a program point, stored in layers that follow the dominator tree.

use depan_ir::BlockId;
use depan_solver::Int;
use smallvec::SmallVec;

use super::{Interval, Poly, Symbol, Symbols};

/// How many layers back from a point facts are looked for, so that the cost of a query is bounded.
const MAX_LAYERS: usize = 192;

/// A disjunction of conjunctions of `polynomial >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact(pub(crate) Vec<Vec<Poly>>);

impl Fact {
    /// `poly >= 0`
    pub fn nonnegative(poly: Poly) -> Fact {
        Fact(vec![vec![poly]])
    }

    /// At least one of `polys` is not negative.
    pub fn any(polys: impl IntoIterator<Item = Poly>) -> Fact {
        Fact(polys.into_iter().map(|poly| vec![poly]).collect())
    }

    /// The cases of which one holds, each a list of polynomials that are not negative.
    pub fn cases(&self) -> &[Vec<Poly>] {
        &self.0
    }

    /// The polynomial, if the fact is just that it is not negative.
    pub fn as_row(&self) -> Option<&Poly> {
        match &self.0[..] {
            [case] if case.len() == 1 => Some(&case[0]),
            _ => None,
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Poly> {
        self.0.iter().flatten()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Relation {
    pub fact: Fact,
    pub leaves: SmallVec<[Symbol; 4]>,
    pub filter: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Layer {
    parent: Option<u32>,
    /// Facts about one symbol each.
    pub bounds: Vec<(Symbol, Interval)>,
    bounded: u64,
    /// Whether one of its facts is false whatever the symbols are.
    pub is_contradictory: bool,
    /// All other facts.
    pub relations: Vec<Relation>,
}

/// The facts that hold at a program point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub(crate) block: BlockId,
    pub(crate) top: Layer,
}

impl Context {
    pub(crate) fn empty(block: BlockId) -> Context {
        Context { block, top: Layer::default() }
    }

    /// The block of the point.
    pub fn block(&self) -> BlockId {
        self.block
    }

    pub(crate) fn bound(&mut self, symbol: Symbol, interval: Interval) {
        self.top.bounded |= symbol.filter_bit();
        match self.top.bounds.iter_mut().find(|bound| bound.0 == symbol) {
            Some(bound) => bound.1.restrict(&interval),
            None => self.top.bounds.push((symbol, interval)),
        }
    }

    pub(crate) fn add(&mut self, symbols: &Symbols, mut fact: Fact) {
        if fact.0.len() == 1 {
            fact.0.swap_remove(0).into_iter().for_each(|row| self.add_row(symbols, row));
        } else {
            self.add_relation(symbols, fact);
        }
    }

    pub(crate) fn add_row(&mut self, symbols: &Symbols, mut row: Poly) {
        let content = row.content();
        if content > 1 {
            row = row.map_coefficients(|coefficient| coefficient.div_floor(&content));
        }
        match row.terms() {
            [] if !row.constant().is_negative() => return,
            [(monomial, coefficient)] if let [symbol] = monomial[..] => {
                let interval = match coefficient.is_positive() {
                    true => Interval { low: Some(-row.constant()), high: None },
                    false => Interval { low: None, high: Some(row.constant().clone()) },
                };
                self.bound(symbol, interval);
                // A bound on a derived symbol also says something of its parts, so it is a relation as well.
                if symbols[symbol].weight == 1 {
                    return;
                }
            }
            _ => {}
        }
        if let Some(rows) = distributed(symbols, &row) {
            return rows.into_iter().for_each(|row| self.add_row(symbols, row));
        }
        let parallel = |other: &&mut Relation| other.fact.as_row().is_some_and(|other| other.terms() == row.terms());
        match self.top.relations.iter_mut().find(parallel) {
            Some(other) if other.fact.0[0][0].constant() <= row.constant() => {}
            Some(other) => other.fact.0[0][0] = row,
            None => self.add_relation(symbols, Fact::nonnegative(row)),
        }
    }

    fn add_relation(&mut self, symbols: &Symbols, fact: Fact) {
        let mut leaves: SmallVec<_> = fact.rows().flat_map(|row| symbols.leaves(row)).collect();
        leaves.sort_unstable();
        leaves.dedup();
        let filter = leaves.iter().fold(0, |filter, leaf: &Symbol| filter | leaf.filter_bit());
        self.top.is_contradictory |= fact.0.is_empty() || fact.as_row().is_some_and(|row| row.as_constant().is_some());
        self.top.relations.push(Relation { fact, leaves, filter });
    }
}

/// `x <= min(a, b)` as `x <= a` and `x <= b`, which spares the solver the cases of the minimum.
fn distributed(symbols: &Symbols, row: &Poly) -> Option<[Poly; 2]> {
    const MAX_WEIGHT: u32 = 16;
    let weight = row.symbols().fold(0u32, |weight, symbol| weight.saturating_add(symbols[symbol].weight));
    row.terms().iter().filter(|term| term.0.len() == 1 && weight <= MAX_WEIGHT).find_map(|(monomial, coefficient)| {
        let super::Definition::Extremum(end, a, b) = &symbols[monomial[0]].definition else { return None };
        let rest = row - Poly::term(monomial, coefficient.clone());
        (coefficient.is_positive() == (*end == crate::End::Min))
            .then(|| [a, b].map(|operand| operand * coefficient + &rest))
    })
}

impl Layer {
    /// Its bounds and relations as facts.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let rows = self.bounds.iter().flat_map(|(symbol, interval)| {
            let above = interval.low.as_ref().map(|low| Poly::from(*symbol) - low);
            let below = interval.high.as_ref().map(|high| Poly::term(&[*symbol], -Int::ONE) + high);
            above.into_iter().chain(below)
        });
        rows.map(Fact::nonnegative).chain(self.relations.iter().map(|relation| relation.fact.clone()))
    }
}

/// The layers that contexts share.
#[derive(Default)]
pub(crate) struct Layers(Vec<Layer>);

impl Layers {
    /// Moves a context's own facts into shared storage, which makes it cheap to copy.
    pub fn seal(&mut self, context: &mut Context) {
        if !context.top.bounds.is_empty() || !context.top.relations.is_empty() {
            let sealed = Layer { parent: Some(self.0.len() as u32), ..Layer::default() };
            self.0.push(std::mem::replace(&mut context.top, sealed));
        }
    }

    /// The layers of a context, nearest first.
    pub fn of<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Layer> {
        let parent = |layer: &&'s Layer| layer.parent.map(|parent| &self.0[parent as usize]);
        std::iter::successors(Some(&context.top), parent).take(MAX_LAYERS)
    }

    /// The facts that `context` has beyond those of `base`, a sealed context that it grew from.
    pub fn facts_since(&self, context: &Context, base: &Context) -> Vec<Fact> {
        let mut facts = Vec::new();
        for layer in self.of(context) {
            facts.extend(layer.facts());
            if layer.parent == base.top.parent {
                break;
            }
        }
        facts
    }

    pub fn restrict(&self, interval: &mut Interval, symbol: Symbol, context: &Context) {
        let bit = symbol.filter_bit();
        for layer in self.of(context).filter(|layer| layer.bounded & bit != 0) {
            if let Some((_, bound)) = layer.bounds.iter().find(|bound| bound.0 == symbol) {
                interval.restrict(bound);
            }
        }
    }
}
