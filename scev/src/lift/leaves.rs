//! The symbols of values and of expressions that have no polynomial form.

use depan_ir::{BinaryOp, Type, ValueId};
use depan_solver::Int;

use super::Integers;
use super::lifter::{ByFacts, Lifter};
use crate::expr::{ExprId, Kind, mix};
use crate::facts::Context;
use crate::integer::{Definition, Interval, Poly, Symbol};
use crate::sign::Sign;

impl Integers<'_, '_> {
    pub(crate) fn leaf(&mut self, value: ValueId) -> ExprId {
        let width = self.code.width_of(value).expect("only integers and pointers are evaluated");
        self.arena.unknown(value, width, matches!(self.code.function[value].ty, Type::Ptr(_)), self.code.rank_of(value))
    }

    /// The integer `vscale`, if the function depends on it.
    pub fn vscale(&mut self) -> Option<Poly> {
        Some(self.value_symbol(self.code.function.vscale()?, 32).into())
    }

    pub(crate) fn value_symbol(&mut self, value: ValueId, width: u32) -> Symbol {
        let symbol = Symbol::of_value(value);
        if !self.prover.symbols.contains(symbol) {
            let sign = self.code.natural_sign(value);
            let range = self.code.declared_range(value, sign, width);
            self.prover.symbols.insert_leaf(symbol, Definition::Value(value, sign), range, &[self.code.rank_of(value)]);
        }
        symbol
    }

    /// The sign with which an expression is least likely to need a wrap.
    pub(crate) fn fitting_sign(&self, id: ExprId) -> Sign {
        let expr = &self.arena[id];
        match expr.kind {
            Kind::Unknown(value) => self.code.natural_sign(value),
            Kind::Div(sign) | Kind::Extremum(sign, _) => sign,
            Kind::SExt | Kind::Constant(_) => Sign::Signed,
            Kind::Add | Kind::Mul | Kind::Recurrence(_) => {
                let mut variable = expr.operands.iter().filter(|&&operand| self.arena.as_constant(operand).is_none());
                variable.next_back().map_or(Sign::Signed, |&operand| self.fitting_sign(operand))
            }
            _ => Sign::Unsigned,
        }
    }

    /// A symbol for an expression that has no polynomial form.
    pub(super) fn opaque(&mut self, expr: ExprId) -> Symbol {
        let sign = self.fitting_sign(expr);
        let definition = Definition::Opaque(expr, sign);
        let hash = mix((self.arena.fingerprint(expr), sign));
        if let Ok(known) = self.prover.symbols.find(hash, &definition) {
            return known;
        }
        let mut range = Interval::of_type(sign, self.arena[expr].width);
        range.restrict(&self.opaque_range(expr).unwrap_or_default());
        let mut ranks = Vec::new();
        self.arena.walk(expr, &mut |part| {
            ranks.push(self.arena[part].rank);
            true
        });
        ranks.sort_unstable();
        ranks.dedup();
        let (Ok(symbol) | Err(symbol)) = self.prover.symbols.find(hash, &definition);
        self.prover.symbols.insert_leaf(symbol, definition, range, &ranks);
        symbol
    }

    /// What the ranges of its operands say of a bitwise operation, read unsigned, or of a signed quotient.
    fn opaque_range(&mut self, id: ExprId) -> Option<Interval> {
        let expr = self.arena[id].clone();
        let mut lifter = Lifter::new(self.reborrow(), ByFacts, Context::empty(depan_ir::BlockId::new(0)));
        let mut magnitude = |position: usize, sign| {
            let poly = lifter.exact(expr.operands[position], sign);
            lifter.interval(&poly).magnitude()
        };
        let high = match expr.kind {
            Kind::Div(Sign::Signed) => return magnitude(0, Sign::Signed).map(|size| Interval::new(-&size, size)),
            Kind::Bitwise(BinaryOp::LShr) => magnitude(0, Sign::Unsigned)?,
            Kind::Bitwise(BinaryOp::And) => magnitude(0, Sign::Unsigned)?.min(magnitude(1, Sign::Unsigned)?),
            Kind::Bitwise(BinaryOp::Or | BinaryOp::Xor) => {
                Int::pow2(magnitude(0, Sign::Unsigned)?.max(magnitude(1, Sign::Unsigned)?).bit_length()) - 1
            }
            _ => return None,
        };
        Some(Interval::new(Int::ZERO, high))
    }
}
