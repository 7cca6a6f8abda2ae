//! A number for each leaf, and the numbers that polynomials then have.

use depan_ir::LoopId;
use depan_solver::Int;
use smallvec::SmallVec;

use crate::facts::Fact;
use crate::integer::{Definition, Poly, Symbol, Symbols};
use crate::sign::End;

/// A derived symbol heavier than this has no number, which also bounds the depth of an evaluation.
const MAX_WEIGHT: u32 = 1_024;

/// The leaves that have been set. Any other has its [usual](crate::integer::SymbolInfo::usual) number or, if it is a twin, that of its
/// original.
#[derive(Clone, Default)]
pub(crate) struct Assignment {
    leaves: SmallVec<[Symbol; 16]>,
    numbers: SmallVec<[i128; 16]>,
}

impl Assignment {
    pub fn len(&self) -> usize {
        self.leaves.len()
    }

    /// `Clone` takes the elements one by one.
    fn copy(&self) -> Self {
        Self { leaves: SmallVec::from_slice(&self.leaves), numbers: SmallVec::from_slice(&self.numbers) }
    }

    fn position(&self, leaf: Symbol) -> Option<usize> {
        self.leaves.iter().position(|&listed| listed == leaf)
    }

    fn get(&self, leaf: Symbol) -> Option<i128> {
        let of_original = || if leaf.is_twin() { self.position(leaf.original()) } else { None };
        Some(self.numbers[self.position(leaf).or_else(of_original)?])
    }

    fn set(&mut self, leaf: Symbol, number: i128) {
        match self.position(leaf) {
            Some(position) => self.numbers[position] = number,
            None => {
                self.leaves.push(leaf);
                self.numbers.push(number);
            }
        }
    }
}

/// The number of a symbol under the assignment as it is.
#[derive(Clone, Copy)]
struct Recent {
    symbol: Symbol,
    /// The filter bits of the symbols that it is made of.
    parts: u64,
    number: i128,
}

/// The numbers that were last asked for. Each symbol has one slot, which it shares with others.
#[derive(Clone)]
struct Slots {
    all: Box<[Recent; 64]>,
    /// By slot, whether it holds a number, and whether that is of a derived symbol.
    filled: u64,
    derived: u64,
}

impl Slots {
    fn new() -> Self {
        let vacant = Recent { symbol: Symbol::counter(LoopId::new(0)), parts: 0, number: 0 };
        Self { all: Box::new([vacant; 64]), filled: 0, derived: 0 }
    }

    #[inline]
    fn of(symbol: Symbol) -> usize {
        (symbol.filter_bit().trailing_zeros() as usize ^ usize::from(symbol.is_twin())) % 64
    }

    #[inline]
    fn get(&self, symbol: Symbol) -> Option<i128> {
        let slot = Self::of(symbol);
        (self.filled >> slot & 1 == 1 && self.all[slot].symbol == symbol).then_some(self.all[slot].number)
    }

    fn put(&mut self, recent: Recent) {
        let slot = Self::of(recent.symbol);
        self.all[slot] = recent;
        self.filled |= 1 << slot;
        self.derived = self.derived & !(1 << slot) | u64::from(recent.parts != 0) << slot;
    }

    /// Forgets the twin of a leaf, which may follow it, and all that is made of either.
    fn forget_dependents(&mut self, leaf: Symbol) {
        self.filled &= !(1 << Self::of(leaf.twin()));
        let mut left = self.derived & self.filled;
        while left != 0 {
            let slot = left.trailing_zeros() as usize;
            left &= left - 1;
            if self.all[slot].parts & leaf.filter_bit() != 0 {
                self.filled &= !(1 << slot);
            }
        }
    }
}

/// Evaluates polynomials under an assignment. Each method gives `None` for a number that does not fit 128 bits.
pub(super) struct Valuation<'s> {
    pub symbols: &'s Symbols,
    assignment: Assignment,
    slots: Slots,
    pub terms_evaluated: usize,
}

impl Clone for Valuation<'_> {
    fn clone(&self) -> Self {
        Self { assignment: self.assignment.copy(), slots: self.slots.clone(), ..*self }
    }
}

impl<'s> Valuation<'s> {
    pub fn new(symbols: &'s Symbols, assignment: &Assignment) -> Self {
        Self { symbols, assignment: assignment.copy(), slots: Slots::new(), terms_evaluated: 0 }
    }

    pub fn into_assignment(self) -> Assignment {
        self.assignment
    }

    pub fn set(&mut self, leaf: Symbol, number: i128) {
        self.assignment.set(leaf, number);
        self.slots.forget_dependents(leaf);
        self.slots.put(Recent { symbol: leaf, parts: 0, number });
    }

    /// By how much a fact is missed in its nearest case. It is zero just if the fact holds.
    pub fn shortfall(&mut self, fact: &Fact, is_second: bool) -> u128 {
        if let Some(row) = fact.as_row() {
            return self.shortfall_of_row(row, is_second);
        }
        let mut least = u128::MAX;
        for case in fact.cases() {
            let rows = case.iter().map(|row| self.shortfall_of_row(row, is_second));
            least = least.min(rows.fold(0, u128::saturating_add));
            if least == 0 {
                break;
            }
        }
        least
    }

    fn shortfall_of_row(&mut self, row: &Poly, is_second: bool) -> u128 {
        self.of_poly(row, is_second).map_or(u128::MAX, |number| number.min(0).unsigned_abs())
    }

    pub fn of_poly(&mut self, poly: &Poly, is_second: bool) -> Option<i128> {
        self.terms_evaluated = self.terms_evaluated.wrapping_add(poly.terms().len());
        let mut sum = poly.constant().to_i128()?;
        for (monomial, coefficient) in poly.terms() {
            let mut product = coefficient.to_i128()?;
            for &symbol in &monomial[..] {
                product = multiply(product, self.of_symbol(symbol.as_read_by(is_second))?)?;
            }
            sum = sum.checked_add(product)?;
        }
        Some(sum)
    }

    #[inline]
    pub fn of_symbol(&mut self, symbol: Symbol) -> Option<i128> {
        self.slots.get(symbol).or_else(|| self.evaluate(symbol))
    }

    #[inline(never)]
    fn evaluate(&mut self, symbol: Symbol) -> Option<i128> {
        let (info, is_second) = (&self.symbols[symbol], symbol.is_twin());
        let number = match &info.definition {
            Definition::Counter(_) | Definition::Value(..) | Definition::Opaque(..) => {
                self.assignment.get(symbol).unwrap_or(info.usual)
            }
            _ if info.weight > MAX_WEIGHT => return None,
            Definition::Wrap { value, low, modulus } => wrapped(self.of_poly(value, is_second)?, low, modulus)?,
            Definition::Quotient(dividend, divisor) => {
                let is_constant = divisor.as_constant().is_some();
                let (dividend, divisor) = (self.of_poly(dividend, is_second)?, self.of_poly(divisor, is_second)?);
                let has_meaning = divisor > 0 && (is_constant || dividend >= 0);
                if has_meaning { dividend.div_euclid(divisor) } else { 0 }
            }
            Definition::Extremum(End::Min, a, b) => self.of_poly(a, is_second)?.min(self.of_poly(b, is_second)?),
            Definition::Extremum(End::Max, a, b) => self.of_poly(a, is_second)?.max(self.of_poly(b, is_second)?),
            Definition::Choice(test, a, b) => {
                let chosen = if self.of_poly(test, is_second)? >= 0 { a } else { b };
                self.of_poly(chosen, is_second)?
            }
        };
        self.slots.put(Recent { symbol, parts: info.parts, number });
        Some(number)
    }
}

fn wrapped(number: i128, low: &Int, modulus: &Int) -> Option<i128> {
    let low = low.to_i128()?;
    let Some(modulus) = modulus.to_i128() else { return (number >= low).then_some(number) };
    let above = number.checked_sub(low)?;
    if (0..modulus).contains(&above) { Some(number) } else { low.checked_add(above.rem_euclid(modulus)) }
}

/// A checked product that is one machine multiplication when both factors fit a word.
#[inline]
pub(super) fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a).wrapping_mul(b.into())),
        _ => a.checked_mul(b),
    }
}
