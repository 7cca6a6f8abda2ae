//! The variables of polynomials, and what each stands for.

use std::cell::Cell;
use std::ops::Index;

use depan_ir::{LoopId, ValueId};
use depan_solver::Int;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::interval::{Interval, evaluate_interval};
use super::poly::Poly;
use crate::expr::{ExprId, mix};
use crate::place::Rank;
use crate::sign::{End, Sign};

/// An integer that has a value at a program point. It is named by what it stands for, not by when it was made, so
/// the order of terms does not depend on the order of queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u64);

const VALUE: u64 = 1 << 62;
const DERIVED: u64 = 1 << 63;

impl Symbol {
    /// The number of the loop's latest iteration, from 0.
    pub fn counter(id: LoopId) -> Symbol {
        Symbol((id.index() as u64) << 1)
    }

    pub(crate) fn of_value(value: ValueId) -> Symbol {
        Symbol(VALUE | (value.index() as u64) << 1)
    }

    /// The loop whose iterations the symbol counts.
    pub fn as_counter(self) -> Option<LoopId> {
        (self.0 < VALUE).then(|| LoopId::new((self.0 >> 1) as usize))
    }

    /// Whether the symbol is neither a counter nor an SSA value.
    pub(crate) fn is_derived(self) -> bool {
        self.0 >= DERIVED
    }

    /// The same quantity in the second of two executions.
    pub(crate) fn twin(self) -> Symbol {
        Symbol(self.0 | 1)
    }

    pub(crate) fn is_twin(self) -> bool {
        self.0 & 1 == 1
    }

    /// Its twin for the second execution, and else itself.
    pub(crate) fn as_read_by(self, is_second: bool) -> Symbol {
        Symbol(self.0 | u64::from(is_second))
    }

    pub(crate) fn original(self) -> Symbol {
        Symbol(self.0 & !1)
    }

    /// One bit of a 64-bit filter over sets of symbols.
    pub(crate) fn filter_bit(self) -> u64 {
        filter_bit(self.key())
    }

    pub(super) fn key(self) -> u64 {
        self.original().0
    }
}

pub(super) fn filter_bit(key: u64) -> u64 {
    1 << (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

/// What a symbol stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Definition {
    /// The number of the loop's latest iteration, from 0.
    Counter(LoopId),
    /// An SSA value read with this sign; for a pointer, its address.
    Value(ValueId, Sign),
    /// The integer from `low` to `low + modulus - 1` that is congruent to `value`.
    Wrap {
        /// What is wrapped.
        value: Poly,
        /// The least result.
        low: Int,
        /// The number of possible results.
        modulus: Int,
    },
    /// The first divided by the second, rounded down. Either the divisor is a positive constant, or neither is
    /// negative; a divisor of zero gives zero.
    Quotient(Poly, Poly),
    /// The lesser or greater of two.
    Extremum(End, Poly, Poly),
    /// The second if the first is not negative, else the third.
    Choice(Poly, Poly, Poly),
    /// An expression read with this sign, of which only a range is known.
    Opaque(ExprId, Sign),
}

impl Definition {
    /// The polynomials that it is defined from.
    pub fn operands(&self) -> impl Iterator<Item = &Poly> {
        let operands = match self {
            Definition::Counter(_) | Definition::Value(..) | Definition::Opaque(..) => [None; 3],
            Definition::Wrap { value, .. } => [Some(value), None, None],
            Definition::Quotient(a, b) | Definition::Extremum(_, a, b) => [Some(a), Some(b), None],
            Definition::Choice(test, a, b) => [Some(test), Some(a), Some(b)],
        };
        operands.into_iter().flatten()
    }

    /// Its range, given those of its operands.
    pub(crate) fn range(&self, of: impl Fn(&Poly) -> Interval) -> Interval {
        match self {
            Definition::Counter(_) => Interval { low: Some(Int::ZERO), high: None },
            Definition::Value(..) | Definition::Opaque(..) => Interval::default(),
            Definition::Wrap { low, modulus, .. } => Interval::new(low.clone(), low + modulus - 1),
            Definition::Quotient(a, b) => match b.as_constant() {
                Some(divisor) => of(a).div_floor(divisor),
                None => Interval { low: Some(Int::ZERO), high: of(a).high.map(|high| high.max(Int::ZERO)) },
            },
            Definition::Extremum(end, a, b) => of(a).extremum(*end, &of(b)),
            Definition::Choice(_, a, b) => of(a).hull(&of(b)),
        }
    }
}

#[derive(Clone)]
pub(crate) struct SymbolInfo {
    pub definition: Definition,
    /// Its range at every point.
    pub range: Interval,
    /// For a leaf, the number in that range at which the search for a sample starts.
    pub usual: i128,
    /// The counters, values and opaque expressions that it is made of; itself if it is one of those.
    pub leaves: SmallVec<[Symbol; 2]>,
    /// Every place at which it may change.
    pub ranks: SmallVec<[Rank; 2]>,
    /// The number of symbols in its definition, written out as a tree.
    pub weight: u32,
    /// Whether that tree has no product of symbols, and no division by one.
    pub is_linear: bool,
    /// The filter bits of the symbols in that tree.
    pub parts: u64,
    /// The numbers of the first sealed scopes with a bound and with a relation on it, where searches for those end.
    pub first_bounded: Cell<u32>,
    pub first_related: Cell<u32>,
}

impl SymbolInfo {
    fn new(definition: Definition, range: Interval, leaves: SmallVec<[Symbol; 2]>, ranks: SmallVec<[Rank; 2]>) -> Self {
        let (first_bounded, first_related) = (Cell::new(u32::MAX), Cell::new(u32::MAX));
        let (usual, weight, is_linear, parts) = (0, 1, true, 0);
        Self { definition, range, usual, leaves, ranks, weight, is_linear, parts, first_bounded, first_related }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Symbols(FxHashMap<Symbol, Box<SymbolInfo>>);

impl Index<Symbol> for Symbols {
    type Output = SymbolInfo;

    #[inline]
    fn index(&self, symbol: Symbol) -> &SymbolInfo {
        &self.0[&symbol.original()]
    }
}

impl Symbols {
    pub fn with_counters(flow: &depan_ir::ControlFlow) -> Self {
        let mut symbols = Self::default();
        symbols.0.reserve(4 * flow.loop_count());
        for id in flow.loop_ids() {
            let rank = Rank::of_entry(flow, id).header();
            let range = Definition::Counter(id).range(|_| Interval::default());
            symbols.insert_leaf(Symbol::counter(id), Definition::Counter(id), range, &[rank]);
        }
        symbols
    }

    pub fn insert_leaf(&mut self, symbol: Symbol, definition: Definition, range: Interval, ranks: &[Rank]) {
        // Most guards hold if the counters are small, and the other values are larger and differ from each other.
        let likely = if symbol.as_counter().is_some() { 0 } else { 16 + symbol.filter_bit().trailing_zeros() / 2 };
        let usual = range.nearest(likely.into()).to_i128().unwrap_or_default();
        let info = SymbolInfo::new(definition, range, SmallVec::from_slice(&[symbol]), SmallVec::from_slice(ranks));
        self.0.insert(symbol, Box::new(SymbolInfo { usual, ..info }));
    }

    pub fn contains(&self, symbol: Symbol) -> bool {
        self.0.contains_key(&symbol)
    }

    /// The symbol that `definition` has, or the free one that it should get.
    pub fn find(&self, hash: u64, definition: &Definition) -> Result<Symbol, Symbol> {
        let mut symbol = Symbol((hash | DERIVED) & !1);
        loop {
            match self.0.get(&symbol) {
                None => return Err(symbol),
                Some(info) if info.definition == *definition => return Ok(symbol),
                Some(_) => symbol = Symbol(symbol.0.wrapping_add(2) | DERIVED),
            }
        }
    }

    /// The symbol for a definition in terms of other symbols.
    pub fn derived(&mut self, definition: Definition) -> Symbol {
        self.find(mix(&definition), &definition).unwrap_or_else(|symbol| {
            let mut leaves = SmallVec::new();
            let mut ranks = SmallVec::new();
            let mut weight = 1u32;
            let mut parts = 0;
            let divides_by_symbol = matches!(&definition, Definition::Quotient(_, by) if by.as_constant().is_none());
            let mut is_linear = !divides_by_symbol && definition.operands().all(Poly::is_linear);
            for part in definition.operands().flat_map(Poly::symbols) {
                leaves.extend_from_slice(&self[part].leaves);
                ranks.extend_from_slice(&self[part].ranks);
                parts |= part.filter_bit() | self[part].parts;
                is_linear &= self[part].is_linear;
                weight = weight.saturating_add(self[part].weight);
            }
            leaves.sort_unstable();
            leaves.dedup();
            ranks.sort_unstable();
            ranks.dedup();
            let range = definition.range(|operand| self.range(operand));
            self.0.insert(
                symbol,
                Box::new(SymbolInfo { weight, is_linear, parts, ..SymbolInfo::new(definition, range, leaves, ranks) }),
            );
            symbol
        })
    }

    /// The range that a polynomial has at every point.
    pub fn range(&self, poly: &Poly) -> Interval {
        evaluate_interval(poly, |symbol| self[symbol].range.clone())
    }

    /// The leaves of a symbol. For a twin, the leaves of its original.
    pub fn leaves_of(&self, symbol: Symbol) -> impl Iterator<Item = Symbol> {
        let derived = if symbol.is_derived() { &self[symbol].leaves[..] } else { &[] };
        derived.iter().copied().chain((!symbol.is_derived()).then_some(symbol.original()))
    }

    /// Adds the leaves of `symbol` that `gathered` lacks.
    #[inline]
    pub fn gather_leaves_of<A: smallvec::Array<Item = Symbol>>(&self, symbol: Symbol, gathered: &mut SmallVec<A>) {
        let itself = [symbol.original()];
        for leaf in if symbol.is_derived() { &self[symbol].leaves[..] } else { &itself } {
            if !gathered.contains(leaf) {
                gathered.push(*leaf);
            }
        }
    }

    /// Whether no symbol of `poly` is defined from others.
    pub fn are_all_leaves(&self, poly: &Poly) -> bool {
        poly.symbols().all(|symbol| !symbol.is_derived() || self[symbol].weight == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_symbol_does_not_depend_on_those_made_before() {
        let sizes = [Int::ZERO, Int::ONE, Int::pow2(32), Int::pow2(63), Int::pow2(64)];
        let numbers: Vec<Int> = sizes.iter().flat_map(|size| [size.clone(), size - 1, -size, -size - 1]).collect();
        let mut all = Symbols::default();
        for (value, low, modulus) in itertools::iproduct!(&numbers, &numbers, &sizes[1..]) {
            let definition =
                Definition::Wrap { value: value.clone().into(), low: low.clone(), modulus: modulus.clone() };
            let alone = Symbols::default().derived(definition.clone());
            assert_eq!(all.derived(definition), alone, "{value} wrapped into {modulus} numbers from {low}");
        }
    }
}
