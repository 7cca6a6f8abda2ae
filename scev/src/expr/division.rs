//! Quotients, remainders, shifts and masks.

use depan_ir::BinaryOp;
use depan_solver::Int;

use super::{Arena, ExprId, Kind, Operands};
use crate::sign::Sign;

impl Arena {
    pub fn divide(&mut self, sign: Sign, a: ExprId, b: ExprId) -> ExprId {
        let width = self[a].width;
        let Some(divisor) = self.constant_as(b, sign).filter(|divisor| !divisor.is_zero()) else {
            return self.node(Kind::Div(sign), &[a, b], width);
        };
        if let Some(dividend) = self.constant_as(a, sign) {
            return self.constant(dividend.div_trunc(&divisor), width);
        }
        if divisor.abs() == 1 {
            return self.scale(a, divisor);
        }
        if sign == Sign::Unsigned {
            if self[a].kind == Kind::Div(sign)
                && let Some(inner) = self.constant_as(self[a].operands[1], sign).filter(|inner| !inner.is_zero())
            {
                let dividend = self[a].operands[0];
                let both = inner * &divisor;
                if both.bit_length() > width {
                    return self.constant(0, width);
                }
                let both = self.constant(both, width);
                return self.divide(sign, dividend, both);
            }
            if let Some(shift) = log2(&divisor)
                && let Some(quotient) = self.divide_coefficients(a, shift)
            {
                return self.low_bits(quotient, sign, width - shift);
            }
        }
        self.node(Kind::Div(sign), &[a, b], width)
    }

    /// An `x` with `id = x·2^shift`, if every coefficient has that factor.
    fn divide_coefficients(&mut self, id: ExprId, shift: u32) -> Option<ExprId> {
        let expr = self[id].clone();
        let divisible = |value: &Int| value.trailing_zeros().is_none_or(|zeros| zeros >= shift);
        match &expr.kind {
            Kind::Constant(value) => divisible(value).then(|| self.constant(value.shr(shift), expr.width)),
            Kind::Add | Kind::Recurrence(_) => {
                let divided = expr.operands.iter().map(|&operand| self.divide_coefficients(operand, shift));
                let operands: Operands = divided.collect::<Option<_>>()?;
                Some(self.build(&expr.kind, &operands, expr.width))
            }
            _ => {
                let (coefficient, rest) = self.split_coefficient(id);
                divisible(&coefficient).then(|| self.scale(rest, coefficient.shr(shift)))
            }
        }
    }

    pub fn remainder(&mut self, sign: Sign, a: ExprId, b: ExprId) -> ExprId {
        if sign == Sign::Unsigned
            && let Some(bits @ 1..) = self.constant_as(b, sign).as_ref().and_then(log2)
        {
            return self.low_bits(a, sign, bits);
        }
        let quotient = self.divide(sign, a, b);
        let multiple = self.mul(quotient, b);
        self.sub(a, multiple)
    }

    /// A right shift by less than the width.
    pub fn shift_right(&mut self, sign: Sign, a: ExprId, shift: u32) -> ExprId {
        let width = self[a].width;
        let divisor = self.constant(Int::pow2(shift), width);
        let shifted = self.divide(Sign::Unsigned, a, divisor);
        if sign == Sign::Unsigned {
            return shifted;
        }
        // A longer left shift before it leaves a scaled sign extension.
        let zeros = self.trailing_zeros(a, &|_| 0);
        if shift < zeros
            && zeros < width
            && let Some(unshifted) = self.divide_coefficients(a, zeros)
        {
            let extended = self.low_bits(unshifted, sign, width - zeros);
            return self.scale(extended, Int::pow2(zeros - shift));
        }
        self.low_bits(shifted, sign, width - shift)
    }

    /// Bits `low..high` of `a`, left in place.
    pub fn bit_field(&mut self, a: ExprId, low: u32, high: u32) -> ExprId {
        let shifted = self.shift_right(Sign::Unsigned, a, low);
        let field = if high < self[a].width { self.low_bits(shifted, Sign::Unsigned, high - low) } else { shifted };
        self.scale(field, Int::pow2(low))
    }

    /// `and`, `or`, `xor` or a shift.
    pub fn bitwise(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> ExprId {
        let width = self[a].width;
        let shift = self.constant_as(b, Sign::Unsigned).and_then(|shift| shift.to_u64());
        let shift = shift.filter(|&shift| shift < u64::from(width)).map(|shift| shift as u32);
        let folded = match (op, shift, self.as_constant(a), self.as_constant(b)) {
            (BinaryOp::Shl, Some(shift), ..) => return self.scale(a, Int::pow2(shift)),
            (BinaryOp::LShr, Some(shift), ..) => return self.shift_right(Sign::Unsigned, a, shift),
            (BinaryOp::AShr, Some(shift), ..) => return self.shift_right(Sign::Signed, a, shift),
            (BinaryOp::And, _, Some(x), Some(y)) => x.bit_and(y),
            (BinaryOp::Or, _, Some(x), Some(y)) => x.bit_or(y),
            (BinaryOp::Xor, _, Some(x), Some(y)) => x.bit_xor(y),
            _ => {
                let mut operands = [a, b];
                if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) {
                    self.sort(&mut operands);
                }
                return self.node(Kind::Bitwise(op), &operands, width);
            }
        };
        self.constant(folded, width)
    }
}

pub(crate) fn log2(value: &Int) -> Option<u32> {
    value.trailing_zeros().filter(|&zeros| value.is_positive() && zeros + 1 == value.bit_length())
}
