//! Guesses at how one leaf could change a polynomial by a wanted amount. The search tries each, so a guess may be wrong.
//!
//! The likeliest guess comes first, and the others are worked out only if they are asked for.

use smallvec::SmallVec;

use super::assignment::{Valuation, multiply};
use crate::integer::{Definition, Poly, Symbol};
use crate::sign::End;

/// A symbol is to change by so much.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub symbol: Symbol,
    pub by: i128,
}

/// A polynomial is to come to `target`, or a little past it.
#[derive(Clone, Copy)]
pub(super) struct Aim<'p> {
    pub poly: &'p Poly,
    pub is_second: bool,
    pub target: i128,
}

/// The guesses that are left. Each list is taken from its end.
#[derive(Default)]
pub(super) struct Guesses<'p> {
    /// Terms list counters first. So values, which have fewer facts on them, are tried first.
    of_leaves: SmallVec<[Move; 8]>,
    of_derived: SmallVec<[Move; 4]>,
    aims: SmallVec<[Aim<'p>; 4]>,
    /// These make a value wrap, or take the other arm of a choice, which changes more than was asked for.
    jumps: SmallVec<[Aim<'p>; 4]>,
}

impl<'p> Guesses<'p> {
    pub fn add_aim(&mut self, aim: Aim<'p>) {
        self.aims.push(aim);
    }

    pub fn add_move(&mut self, wanted: Move) {
        if wanted.symbol.is_derived() { self.of_derived.push(wanted) } else { self.of_leaves.push(wanted) }
    }

    /// The next move of a leaf.
    pub fn next<'s: 'p>(&mut self, valuation: &mut Valuation<'s>) -> Option<Move> {
        loop {
            if let Some(of_leaf) = self.of_leaves.pop() {
                return Some(of_leaf);
            }
            if let Some(aim) = self.aims.pop() {
                self.add_moves_for(valuation, aim);
            } else if let Some(of_derived) = self.of_derived.pop() {
                self.add_aims_for(valuation, of_derived);
            } else {
                self.aims.push(self.jumps.pop()?);
            }
        }
    }

    /// Adds a move for each symbol of a polynomial, by its slope there.
    fn add_moves_for(&mut self, valuation: &mut Valuation<'_>, aim: Aim<'_>) -> Option<()> {
        let Aim { poly, is_second, target } = aim;
        let change = target.checked_sub(valuation.of_poly(poly, is_second)?).filter(|&change| change != 0)?;
        let mut slopes = SmallVec::<[(Symbol, i128); 8]>::new();
        for (monomial, coefficient) in poly.terms() {
            for (position, symbol) in monomial.iter().enumerate() {
                let mut slope = coefficient.to_i128()?;
                for (_, other) in monomial.iter().enumerate().filter(|&(at, _)| at != position) {
                    slope = multiply(slope, valuation.of_symbol(other.as_read_by(is_second))?)?;
                }
                let symbol = symbol.as_read_by(is_second);
                match slopes.iter_mut().find(|(known, _)| *known == symbol) {
                    Some((_, sum)) => *sum = sum.checked_add(slope)?,
                    None => slopes.push((symbol, slope)),
                }
            }
        }
        for &(symbol, slope) in slopes.iter().filter(|&&(_, slope)| slope != 0) {
            let size = i128::try_from(change.unsigned_abs().div_ceil(slope.unsigned_abs())).ok()?;
            self.add_move(Move { symbol, by: if (change < 0) == (slope < 0) { size } else { -size } });
        }
        Some(())
    }

    /// Adds what the operands of a derived symbol could do to move it.
    fn add_aims_for<'s: 'p>(&mut self, valuation: &mut Valuation<'s>, wanted: Move) -> Option<()> {
        let Move { symbol, by } = wanted;
        let (symbols, is_second) = (valuation.symbols, symbol.is_twin());
        let number = valuation.of_symbol(symbol)?;
        let target = number.checked_add(by)?;
        let aim = |poly: &'p Poly, target: i128| Aim { poly, is_second, target };
        match &symbols[symbol].definition {
            Definition::Counter(_) | Definition::Value(..) | Definition::Opaque(..) => self.of_leaves.push(wanted),
            Definition::Wrap { value, low, modulus } => {
                let low = low.to_i128()?;
                let high = modulus.to_i128().and_then(|modulus| low.checked_add(modulus - 1)).unwrap_or(i128::MAX);
                let wraps = valuation.of_poly(value, is_second)?.checked_sub(number)?;
                self.aims.push(aim(value, target.clamp(low, high).checked_add(wraps)?));
                let past_other_end = if by < 0 { high.checked_add(1)? } else { low.checked_sub(1)? };
                self.jumps.push(aim(value, past_other_end.checked_add(wraps)?));
            }
            Definition::Quotient(dividend, divisor) => {
                let divisor = valuation.of_poly(divisor, is_second)?;
                let nearest_rest = if by < 0 { divisor.checked_sub(1)? } else { 0 };
                self.aims.push(aim(dividend, multiply(target, divisor)?.checked_add(nearest_rest)?));
            }
            Definition::Extremum(end, a, b) => {
                let moves_outwards = (by > 0) == (*end == End::Max);
                for operand in [a, b] {
                    if moves_outwards || valuation.of_poly(operand, is_second)? == number {
                        self.aims.push(aim(operand, target));
                    }
                }
            }
            Definition::Choice(test, a, b) => {
                let passes = valuation.of_poly(test, is_second)? >= 0;
                self.aims.push(aim(if passes { a } else { b }, target));
                self.jumps.push(aim(test, if passes { -1 } else { 0 }));
            }
        }
        Some(())
    }
}
