//! What is known at a program point, stored in scopes that follow the dominator tree.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use depan_ir::BlockId;
use depan_solver::Int;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::fact::{Fact, Origin};
use crate::integer::{Definition, Interval, Poly, Symbol, SymbolInfo, Symbols};
use crate::limits::Omissions;
use crate::sign::End;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Relation {
    pub fact: Fact,
    pub leaves: SmallVec<[Symbol; 4]>,
    /// The filter bits of the leaves.
    pub filter: u64,
    /// The filter bits of the terms with a negative coefficient.
    pub negative: u64,
    /// The filter bits of the terms with a positive coefficient.
    pub positive: u64,
    /// The filter bits of the symbols within the definitions of its terms.
    pub nested: u64,
}

/// A fact about one symbol alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bound {
    pub symbol: Symbol,
    pub interval: Interval,
    low_origin: Origin,
    high_origin: Origin,
}

/// From this many scopes on, a walk over those of a context is slow.
const DEEP: u32 = 32;

/// The facts that one block or edge adds to those of its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    pub bounds: Vec<Bound>,
    /// All other facts.
    pub relations: Vec<Relation>,
    /// The filter bits of the symbols in `bounds`, and of the leaves of `relations`.
    bounded: u64,
    pub related: u64,
    parent: Option<u32>,
    /// How many scopes lie above it, once it is sealed.
    depth: u32,
    /// Its position in [`Scopes`]; past all of those until it is sealed.
    pub number: u32,
}

/// The facts that hold at a program point. It is cheap to copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub(crate) block: BlockId,
    /// The nearest of its scopes in [`Scopes`].
    sealed: Option<u32>,
    /// The facts that have been added since the last sealing.
    unsealed: Option<Arc<Scope>>,
    /// Whether one of its facts is false whatever the symbols are.
    pub(crate) is_contradictory: bool,
    pub(crate) omissions: Omissions,
}

impl Context {
    pub(crate) fn empty(block: BlockId) -> Context {
        Context { block, sealed: None, unsealed: None, is_contradictory: false, omissions: Omissions::default() }
    }

    /// The same facts, at another block.
    pub(crate) fn at(self, block: BlockId) -> Context {
        Context { block, ..self }
    }

    /// The facts of a sealed scope and those above it, with the omissions of this context.
    pub(crate) fn cut_back_to(&self, scope: Option<&Scope>) -> Context {
        Context { sealed: scope.map(|scope| scope.number), unsealed: None, ..*self }
    }

    /// Whether another context has the same facts, at whatever block.
    pub(crate) fn says_the_same_as(&self, other: &Context) -> bool {
        *self == other.clone().at(self.block)
    }

    /// The block of the point.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// The limits that have kept facts out of the context.
    pub fn omissions(&self) -> Omissions {
        self.omissions
    }

    /// How many of its facts are not sealed.
    pub(crate) fn unsealed_count(&self) -> usize {
        self.unsealed.as_ref().map_or(0, |scope| scope.bounds.len() + scope.relations.len())
    }

    fn unsealed_mut(&mut self) -> &mut Scope {
        let empty = || Arc::new(Scope { parent: self.sealed, number: u32::MAX, ..Scope::default() });
        Arc::make_mut(self.unsealed.get_or_insert_with(empty))
    }

    pub(crate) fn bound(&mut self, origin: Origin, symbol: Symbol, interval: Interval) {
        let scope = self.unsealed_mut();
        scope.bounded |= symbol.filter_bit();
        let Some(known) = scope.bounds.iter_mut().find(|bound| bound.symbol == symbol) else {
            push_sparingly(&mut scope.bounds, Bound { symbol, interval, low_origin: origin, high_origin: origin });
            return;
        };
        let [tighter_low, tighter_high] = known.interval.ends_beyond(&interval);
        if tighter_low.is_some() {
            known.low_origin = origin;
        }
        if tighter_high.is_some() {
            known.high_origin = origin;
        }
        known.interval.restrict(&interval);
    }

    pub(crate) fn add(&mut self, symbols: &Symbols, fact: Fact) {
        let origin = fact.origin();
        if let Some(fact) = fact.into_rows(|row| self.add_row(symbols, origin, row)) {
            self.add_relation(symbols, fact);
        }
    }

    pub(crate) fn add_row(&mut self, symbols: &Symbols, origin: Origin, mut row: Poly) {
        let content = row.content();
        if content > 1 {
            row = row.map_coefficients(|coefficient| coefficient.div_floor(&content));
        }
        match row.terms() {
            [] if !row.constant().is_negative() => return,
            [(monomial, coefficient)] if let [symbol] = monomial[..] => {
                let interval = if coefficient.is_positive() {
                    Interval { low: Some(-row.constant()), high: None }
                } else {
                    Interval { low: None, high: Some(row.constant().clone()) }
                };
                self.bound(origin, symbol, interval);
                // A bound on a derived symbol also says something of its parts, so it is a relation as well.
                if !symbol.is_derived() || symbols[symbol].weight == 1 {
                    return;
                }
            }
            _ => {}
        }
        if let Some(rows) = distributed(symbols, &row) {
            for row in rows {
                self.add_row(symbols, origin, row);
            }
            return;
        }
        // Of two rows that differ only in their constant, the tighter is kept.
        let relations = self.unsealed.as_ref().map_or(&[][..], |scope| &scope.relations);
        let parallel = relations.iter().enumerate().find_map(|(position, relation)| {
            let other = relation.fact.as_row()?;
            (other.terms() == row.terms()).then_some((position, other))
        });
        match parallel {
            Some((_, other)) if other.constant() <= row.constant() => {}
            Some((position, _)) => self.unsealed_mut().relations[position].fact = Fact::nonnegative(origin, row),
            None => self.add_relation(symbols, Fact::nonnegative(origin, row)),
        }
    }

    fn add_relation(&mut self, symbols: &Symbols, fact: Fact) {
        let mut leaves = SmallVec::new();
        let (mut negative, mut positive, mut nested) = (0, 0, 0);
        for (monomial, coefficient) in fact.rows().flat_map(Poly::terms) {
            if coefficient.is_positive() {
                positive |= monomial.filter_bit();
            } else {
                negative |= monomial.filter_bit();
            }
            for &symbol in &monomial[..] {
                symbols.gather_leaves_of(symbol, &mut leaves);
                if symbol.is_derived() {
                    nested |= symbols[symbol].parts;
                }
            }
        }
        leaves.sort_unstable();
        let filter = leaves.iter().fold(0, |filter, leaf: &Symbol| filter | leaf.filter_bit());
        self.is_contradictory |=
            fact.cases().len() == 0 || fact.as_row().is_some_and(|row| row.as_constant().is_some());
        let scope = self.unsealed_mut();
        scope.related |= filter;
        push_sparingly(&mut scope.relations, Relation { fact, leaves, filter, negative, positive, nested });
    }
}

/// Most scopes have one fact, and a `Vec` would make room for four.
fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    list.reserve_exact(usize::from(list.is_empty()));
    list.push(item);
}

/// `x <= min(a, b)` as `x <= a` and `x <= b`, which spares the solver the cases of the minimum.
fn distributed(symbols: &Symbols, row: &Poly) -> Option<[Poly; 2]> {
    const MAX_WEIGHT: u32 = 16;
    let weight = || row.symbols().fold(0u32, |weight, symbol| weight.saturating_add(symbols[symbol].weight));
    for (monomial, coefficient) in row.terms() {
        if let [symbol] = monomial[..]
            && symbol.is_derived()
            && let Definition::Extremum(end, a, b) = &symbols[symbol].definition
            && coefficient.is_positive() == (*end == End::Min)
            && weight() <= MAX_WEIGHT
        {
            let rest = row - Poly::term(monomial, coefficient.clone());
            return Some([a, b].map(|operand| operand * coefficient + &rest));
        }
    }
    None
}

impl Hash for Scope {
    /// Takes only what tells most scopes apart, and is quick to reach.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let last_row = self.relations.last().and_then(|relation| relation.fact.rows().next());
        let constants = (self.bounds.last().map(|bound| &bound.interval), last_row.map(Poly::constant));
        (self.parent, self.bounded, self.related, constants).hash(state);
    }
}

impl Scope {
    pub fn is_sealed(&self) -> bool {
        self.number != u32::MAX
    }

    /// Its bounds and relations as facts.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let rows = self.bounds.iter().flat_map(|Bound { symbol, interval, low_origin, high_origin }| {
            let above = interval.low.as_ref().map(|low| Fact::nonnegative(*low_origin, Poly::from(*symbol) - low));
            let below = interval
                .high
                .as_ref()
                .map(|high| Fact::nonnegative(*high_origin, Poly::term(&[*symbol], -Int::ONE) + high));
            above.into_iter().chain(below)
        });
        rows.chain(self.relations.iter().map(|relation| relation.fact.clone()))
    }
}

/// The scopes that contexts share. Each comes after its parent, and no two are equal, so that points which have learned
/// the same share their proofs.
#[derive(Clone)]
pub(crate) struct Scopes {
    all: Vec<Scope>,
    /// The hash and the number of each.
    numbers: HashTable<(u64, u32)>,
    /// How many scopes back from a point facts are looked for, so that the cost of a query is bounded.
    reach: usize,
}

impl Scopes {
    pub fn new(reach: usize) -> Self {
        Self { all: Vec::new(), numbers: HashTable::new(), reach }
    }

    /// Keeps later scopes from being taken for earlier ones, whose symbols have lost their meaning.
    pub fn forget_symbols(&mut self) {
        self.numbers.clear();
    }

    /// Moves a context's unsealed facts into shared storage, so that adding to a copy of it does not copy them.
    pub fn seal(&mut self, symbols: &Symbols, context: &mut Context) {
        let Some(scope) = context.unsealed.take() else { return };
        let depth = scope.parent.map_or(0, |parent| self.all[parent as usize].depth + 1);
        // A context that grows from this one has a scope of its own as well.
        context.omissions.distant_guards |= depth as usize + 2 > self.reach;
        let hash = FxBuildHasher.hash_one(&*scope);
        let is_equal = |&(_, number): &(u64, u32)| {
            let known = &self.all[number as usize];
            (known.parent, &known.bounds, &known.relations) == (scope.parent, &scope.bounds, &scope.relations)
        };
        if let Some(&(_, number)) = self.numbers.find(hash, is_equal) {
            context.sealed = Some(number);
            return;
        }
        let number = self.all.len() as u32;
        let mention = |first: &std::cell::Cell<u32>| first.set(first.get().min(number));
        for bound in &scope.bounds {
            mention(&symbols[bound.symbol].first_bounded);
        }
        for &leaf in scope.relations.iter().flat_map(|relation| &relation.leaves) {
            mention(&symbols[leaf].first_related);
        }
        context.sealed = Some(number);
        self.numbers.insert_unique(hash, (hash, number), |&(hash, _)| hash);
        self.all.push(Scope { number, depth, ..Arc::unwrap_or_clone(scope) });
    }

    /// The scopes of a context, nearest first.
    pub fn of<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Scope> {
        self.since(context, 0)
    }

    /// The scopes of a context, nearest first, without the sealed ones that come before number `first`.
    #[inline]
    fn since<'s>(&'s self, context: &'s Context, first: u32) -> impl Iterator<Item = &'s Scope> {
        let mut unsealed = context.unsealed.as_deref();
        let mut next = context.sealed;
        let mut left = self.reach;
        std::iter::from_fn(move || {
            left = left.checked_sub(1)?;
            if unsealed.is_some() {
                return unsealed.take();
            }
            let scope = &self.all[next.filter(|&number| number >= first)? as usize];
            next = scope.parent;
            Some(scope)
        })
    }

    /// The number of the nearest scope, if the context is sealed and has so many scopes that a walk over them is slow.
    #[inline]
    pub fn number_if_deep(&self, context: &Context) -> Option<u32> {
        context.sealed.filter(|&number| context.unsealed.is_none() && self.all[number as usize].depth >= DEEP)
    }

    /// The facts that `context` has beyond those of `base`, a sealed context that it grew from.
    pub fn facts_since(&self, context: &Context, base: &Context) -> Vec<Fact> {
        self.of(context).take_while(|scope| Some(scope.number) != base.sealed).flat_map(Scope::facts).collect()
    }

    /// The tightest lower and upper bound on a symbol, from its own range and the bounds in `context`.
    #[inline]
    pub fn ends<'s>(&'s self, symbol: Symbol, info: &'s SymbolInfo, context: &'s Context) -> [Option<&'s Int>; 2] {
        let [mut low, mut high] = info.range.ends();
        let bit = symbol.filter_bit();
        for scope in self.since(context, info.first_bounded.get()) {
            if scope.bounded & bit != 0
                && let Some(Bound { interval: bound, .. }) = scope.bounds.iter().find(|bound| bound.symbol == symbol)
            {
                if bound.low.as_ref() > low {
                    low = bound.low.as_ref();
                }
                if bound.high.as_ref().is_some_and(|bound| high.is_none_or(|high| bound < high)) {
                    high = bound.high.as_ref();
                }
            }
        }
        [low, high]
    }

    /// The nearest scope of `context` that may have a bound on a symbol in `filter`.
    #[inline]
    pub fn nearest_bounding<'s>(&'s self, filter: u64, context: &'s Context) -> Option<&'s Scope> {
        self.of(context).find(|scope| scope.bounded & filter != 0)
    }

    /// Whether `context` has a bound on a symbol.
    pub fn is_bounded(&self, symbol: Symbol, info: &SymbolInfo, context: &Context) -> bool {
        self.since(context, info.first_bounded.get())
            .any(|scope| scope.bounds.iter().any(|bound| bound.symbol == symbol))
    }

    /// The relations that `context` has on a leaf.
    pub fn relations_on<'s>(
        &'s self,
        leaf: Symbol,
        info: &SymbolInfo,
        context: &'s Context,
    ) -> impl Iterator<Item = &'s Relation> {
        let scopes =
            self.since(context, info.first_related.get()).filter(move |scope| scope.related & leaf.filter_bit() != 0);
        scopes.flat_map(|scope| &scope.relations).filter(move |relation| relation.leaves.contains(&leaf))
    }
}
