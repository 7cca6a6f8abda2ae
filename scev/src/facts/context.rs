//! What is known at a program point, stored in scopes that follow the dominator tree.

use std::hash::BuildHasher;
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
    /// Those of the terms with a negative coefficient and with a positive one, and of the parts of their definitions.
    pub signed: [u64; 2],
    pub nested: u64,
}

/// The facts that one block or edge adds to those of its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    /// Facts about one symbol each, with the origins of the lower and the upper end.
    pub bounds: Vec<(Symbol, Interval, [Origin; 2])>,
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
    /// The facts that it has beyond those.
    own: Option<Arc<Scope>>,
    /// Whether one of its facts is false whatever the symbols are.
    pub(crate) is_contradictory: bool,
    pub(crate) omissions: Omissions,
}

impl Context {
    pub(crate) fn empty(block: BlockId) -> Context {
        Context { block, sealed: None, own: None, is_contradictory: false, omissions: Omissions::default() }
    }

    /// The same facts, at another block.
    pub(crate) fn at(self, block: BlockId) -> Context {
        Context { block, ..self }
    }

    /// The facts of a sealed scope and those above it, with the omissions of this context.
    pub(crate) fn cut_back_to(&self, scope: Option<&Scope>) -> Context {
        Context { sealed: scope.map(|scope| scope.number), own: None, ..*self }
    }

    /// Whether another context has the same facts, at whatever block.
    pub(crate) fn says_the_same_as(&self, other: &Context) -> bool {
        *self == other.clone().at(self.block)
    }

    /// The block of the point.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// The limits that have kept facts out of it.
    pub fn omissions(&self) -> Omissions {
        self.omissions
    }

    /// How many of its facts are not sealed.
    pub(crate) fn own_count(&self) -> usize {
        self.own.as_ref().map_or(0, |own| own.bounds.len() + own.relations.len())
    }

    fn own_mut(&mut self) -> &mut Scope {
        Arc::make_mut(
            self.own
                .get_or_insert_with(|| Arc::new(Scope { parent: self.sealed, number: u32::MAX, ..Scope::default() })),
        )
    }

    pub(crate) fn bound(&mut self, origin: Origin, symbol: Symbol, interval: Interval) {
        let own = self.own_mut();
        own.bounded |= symbol.filter_bit();
        match own.bounds.iter_mut().find(|bound| bound.0 == symbol) {
            Some((_, known, origins)) => {
                for (end, tighter) in origins.iter_mut().zip(known.ends_beyond(&interval)) {
                    *end = tighter.map_or(*end, |_| origin);
                }
                known.restrict(&interval);
            }
            None => push_sparingly(&mut own.bounds, (symbol, interval, [origin; 2])),
        }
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
                let interval = match coefficient.is_positive() {
                    true => Interval { low: Some(-row.constant()), high: None },
                    false => Interval { low: None, high: Some(row.constant().clone()) },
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
            return rows.into_iter().for_each(|row| self.add_row(symbols, origin, row));
        }
        let rows = self.own.iter().flat_map(|own| &own.relations).map(|relation| relation.fact.as_row());
        match rows.enumerate().find_map(|(at, other)| Some((at, other.filter(|other| other.terms() == row.terms())?))) {
            Some((_, parallel)) if parallel.constant() <= row.constant() => {}
            Some((position, _)) => self.own_mut().relations[position].fact = Fact::nonnegative(origin, row),
            None => self.add_relation(symbols, Fact::nonnegative(origin, row)),
        }
    }

    fn add_relation(&mut self, symbols: &Symbols, fact: Fact) {
        let mut leaves = SmallVec::new();
        let (mut signed, mut nested) = ([0; 2], 0);
        for (monomial, coefficient) in fact.rows().flat_map(Poly::terms) {
            signed[usize::from(coefficient.is_positive())] |= monomial.filter_bit();
            for &symbol in &monomial[..] {
                symbols.gather_leaves_of(symbol, &mut leaves);
                nested |= if symbol.is_derived() { symbols[symbol].parts } else { 0 };
            }
        }
        leaves.sort_unstable();
        let filter = leaves.iter().fold(0, |filter, leaf: &Symbol| filter | leaf.filter_bit());
        self.is_contradictory |=
            fact.cases().len() == 0 || fact.as_row().is_some_and(|row| row.as_constant().is_some());
        let own = self.own_mut();
        own.related |= filter;
        push_sparingly(&mut own.relations, Relation { fact, leaves, filter, signed, nested });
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
    row.terms().iter().filter(|term| term.0.len() == 1 && term.0[0].is_derived()).find_map(|(monomial, coefficient)| {
        let Definition::Extremum(end, a, b) = &symbols[monomial[0]].definition else { return None };
        (coefficient.is_positive() == (*end == End::Min) && weight() <= MAX_WEIGHT).then(|| {
            let rest = row - Poly::term(monomial, coefficient.clone());
            [a, b].map(|operand| operand * coefficient + &rest)
        })
    })
}

impl Scope {
    pub fn is_sealed(&self) -> bool {
        self.number != u32::MAX
    }

    /// What tells most scopes on the same symbols apart, and is quick to hash.
    fn constants(&self) -> (Option<&Interval>, Option<&Int>) {
        let row = self.relations.last().and_then(|relation| relation.fact.rows().next());
        (self.bounds.last().map(|bound| &bound.1), row.map(Poly::constant))
    }

    /// Its bounds and relations as facts.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let rows = self.bounds.iter().flat_map(|(symbol, interval, origins)| {
            let above = interval.low.as_ref().map(|low| Poly::from(*symbol) - low);
            let below = interval.high.as_ref().map(|high| Poly::term(&[*symbol], -Int::ONE) + high);
            [above, below].into_iter().zip(origins).filter_map(|(row, &origin)| Some(Fact::nonnegative(origin, row?)))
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

    /// Moves a context's own facts into shared storage, so that adding to a copy of it does not copy them.
    pub fn seal(&mut self, symbols: &Symbols, context: &mut Context) {
        let Some(own) = context.own.take() else { return };
        let depth = own.parent.map_or(0, |parent| self.all[parent as usize].depth + 1);
        // A context that grows from this one has a scope of its own as well.
        context.omissions.distant_guards |= depth as usize + 2 > self.reach;
        let hash = FxBuildHasher.hash_one((own.parent, own.bounded, own.related, own.constants()));
        let is_equal = |&(_, number): &(u64, u32)| {
            let known = &self.all[number as usize];
            (known.parent, &known.bounds, &known.relations) == (own.parent, &own.bounds, &own.relations)
        };
        if let Some(&(_, number)) = self.numbers.find(hash, is_equal) {
            context.sealed = Some(number);
            return;
        }
        let number = self.all.len() as u32;
        let mention = |first: &std::cell::Cell<u32>| first.set(first.get().min(number));
        own.bounds.iter().for_each(|bound| mention(&symbols[bound.0].first_bounded));
        own.relations
            .iter()
            .flat_map(|relation| &relation.leaves)
            .for_each(|&leaf| mention(&symbols[leaf].first_related));
        context.sealed = Some(number);
        self.numbers.insert_unique(hash, (hash, number), |known| known.0);
        self.all.push(Scope { number, depth, ..Arc::unwrap_or_clone(own) });
    }

    /// The scopes of a context, nearest first.
    pub fn of<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Scope> {
        self.since(context, 0)
    }

    /// The same, without the sealed ones that come before number `first`.
    #[inline]
    fn since<'s>(&'s self, context: &'s Context, first: u32) -> impl Iterator<Item = &'s Scope> {
        let (mut own, mut next, mut left) = (context.own.as_deref(), context.sealed, self.reach);
        std::iter::from_fn(move || {
            left = left.checked_sub(1)?;
            if own.is_some() {
                return own.take();
            }
            let scope = &self.all[next.filter(|&number| number >= first)? as usize];
            next = scope.parent;
            Some(scope)
        })
    }

    /// The number of the nearest scope of a sealed context that has so many that a walk over them is slow.
    #[inline]
    pub fn number_if_deep(&self, context: &Context) -> Option<u32> {
        context.sealed.filter(|&number| context.own.is_none() && self.all[number as usize].depth >= 32)
    }

    /// The facts that `context` has beyond those of `base`, a sealed context that it grew from.
    pub fn facts_since(&self, context: &Context, base: &Context) -> Vec<Fact> {
        self.of(context).take_while(|scope| Some(scope.number) != base.sealed).flat_map(Scope::facts).collect()
    }

    /// The tightest lower and upper bound on a symbol, from its own range and the bounds in `context`.
    #[inline]
    pub fn ends<'s>(&'s self, symbol: Symbol, info: &'s SymbolInfo, context: &'s Context) -> [Option<&'s Int>; 2] {
        let ([mut low, mut high], bit) = (info.range.ends(), symbol.filter_bit());
        for scope in self.since(context, info.first_bounded.get()) {
            if scope.bounded & bit != 0
                && let Some((_, bound, _)) = scope.bounds.iter().find(|bound| bound.0 == symbol)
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
        self.since(context, info.first_bounded.get()).any(|scope| scope.bounds.iter().any(|bound| bound.0 == symbol))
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
