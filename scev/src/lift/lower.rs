//! From polynomials back to expressions, for display.

use super::Integers;
use crate::expr::{ExprId, Operands, log2};
use crate::integer::{Definition, Poly, Symbol};
use crate::sign::Sign;

/// A derived symbol heavier than this is not written out.
const MAX_WEIGHT: u32 = 64;

impl Integers<'_, '_> {
    /// An expression of this width with the value of `poly`, as long as no part of that overflows the width.
    pub fn lower(&mut self, poly: &Poly, width: u32) -> Option<ExprId> {
        let mut terms = Operands::new();
        for (monomial, coefficient) in poly.all_terms() {
            let mut factors = Operands::from_slice(&[self.arena.constant(coefficient, width)]);
            for &symbol in monomial.iter() {
                factors.push(self.lower_symbol(symbol, width)?);
            }
            terms.push(self.arena.product(&factors));
        }
        Some(self.arena.sum(&terms))
    }

    fn lower_symbol(&mut self, symbol: Symbol, width: u32) -> Option<ExprId> {
        let info = &self.prover.symbols[symbol];
        let sign = if info.range.is_nonnegative() { Sign::Unsigned } else { Sign::Signed };
        if info.weight > MAX_WEIGHT {
            return None;
        }
        let definition = info.definition.clone();
        let operands = definition.operands().map(|operand| self.lower(operand, width));
        let operands: Operands = operands.collect::<Option<_>>()?;
        Some(match definition {
            Definition::Counter(id) => {
                let operands = [0, 1].map(|constant| self.arena.constant(constant, width));
                self.arena.recurrence(id, &operands)
            }
            Definition::Value(value, sign) => {
                let leaf = self.leaf(value);
                let integer = self.arena.integer(leaf);
                self.arena.resize(integer, sign, width)
            }
            Definition::Opaque(expr, sign) => {
                let integer = self.arena.integer(expr);
                self.arena.resize(integer, sign, width)
            }
            Definition::Wrap { modulus, .. } => match log2(&modulus) {
                Some(bits) => self.arena.low_bits(operands[0], sign, bits.clamp(1, width)),
                None => {
                    let modulus = self.arena.constant(modulus, width);
                    self.arena.remainder(sign, operands[0], modulus)
                }
            },
            Definition::Quotient(_, divisor) => {
                match divisor.as_constant().and_then(log2).filter(|&shift| shift < width) {
                    Some(shift) => self.arena.shift_right(sign, operands[0], shift),
                    None => self.arena.divide(sign, operands[0], operands[1]),
                }
            }
            Definition::Extremum(end, a, b) => {
                let unsigned = [a, b].iter().all(|operand| self.prover.symbols.range(operand).is_nonnegative());
                self.arena.extremum(if unsigned { Sign::Unsigned } else { Sign::Signed }, end, &operands)
            }
            Definition::Choice(..) => {
                let zero = self.arena.constant(0, width);
                let test = self.arena.comparison(depan_ir::Predicate::Sle, zero, operands[0]);
                self.arena.select(test, operands[1], operands[2])
            }
        })
    }
}
