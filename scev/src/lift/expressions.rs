//! The integer value of an expression. No flag is used here: only the facts at the point remove a wrap.

use depan_ir::{LoopId, Predicate};
use depan_solver::Int;

use super::lifter::{Lifter, Strategy};
use crate::expr::{Expr, ExprId, Kind};
use crate::integer::{Poly, Symbol, small_product};
use crate::sign::{End, Sign};

impl<S: Strategy> Lifter<'_, '_, S> {
    /// The value of an expression read with this sign.
    pub fn exact(&mut self, id: ExprId, sign: Sign) -> Poly {
        if let Some(constant) = self.arena.constant_as(id, sign) {
            return constant.into();
        }
        if let Some(known) = self.expressions.get((id, sign)) {
            return known;
        }
        let poly = self.exact_anew(id, sign);
        self.expressions.insert((id, sign), &poly);
        poly
    }

    fn exact_anew(&mut self, id: ExprId, sign: Sign) -> Poly {
        let expr = self.arena[id].clone();
        match expr.kind {
            Kind::ZExt => self.exact(expr.operands[0], Sign::Unsigned),
            Kind::SExt if sign == Sign::Signed => self.exact(expr.operands[0], sign),
            Kind::Extremum(order, _) if order == sign => self.congruent(id),
            Kind::Select => self.select(&expr, |lifter, arm| lifter.exact(arm, sign)),
            Kind::Recurrence(_) => {
                let poly = self.congruent(id);
                S::recurrence(self, id, poly, sign)
            }
            _ => {
                let poly = self.congruent(id);
                self.wrap(poly, sign, expr.width)
            }
        }
    }

    /// A polynomial congruent to the expression modulo 2^width.
    pub fn congruent(&mut self, id: ExprId) -> Poly {
        self.try_congruent(id).unwrap_or_else(|| self.integers().opaque(id).into())
    }

    fn try_congruent(&mut self, id: ExprId) -> Option<Poly> {
        let expr = self.arena[id].clone();
        let operands = &expr.operands[..];
        Some(match expr.kind {
            Kind::Constant(value) => value.into(),
            Kind::Unknown(value) => {
                S::unknown(self, value).unwrap_or_else(|| self.integers().value_symbol(value, expr.width).into())
            }
            Kind::Trunc | Kind::PtrToInt => self.congruent(operands[0]),
            Kind::ZExt => self.exact(operands[0], Sign::Unsigned),
            Kind::SExt => self.exact(operands[0], Sign::Signed),
            Kind::Add => operands.iter().fold(Poly::default(), |sum, &operand| sum + self.congruent(operand)),
            Kind::Mul => operands
                .iter()
                .try_fold(Poly::from(1), |product, &operand| small_product(&product, &self.congruent(operand)))?,
            Kind::Div(sign) => {
                let (dividend, divisor) = (self.exact(operands[0], sign), self.exact(operands[1], sign));
                self.quotient(&dividend, &divisor)?
            }
            Kind::Recurrence(of) => {
                let operands: Vec<Poly> = operands.iter().map(|&operand| self.congruent(operand)).collect();
                self.closed_form(of, &operands)?
            }
            Kind::Extremum(sign, end) => self.extremum_of(operands, sign, end),
            Kind::SequentialUMin => self.extremum_of(operands, Sign::Unsigned, End::Min),
            Kind::Compare(predicate) => {
                self.compared(predicate, [operands[0], operands[1]], Poly::from(1), Poly::default())
            }
            Kind::Select => self.select(&expr, Self::congruent),
            Kind::Bitwise(_) => return None,
        })
    }

    /// The sum of each operand times the loop's counter choose its position.
    pub fn closed_form(&mut self, of: LoopId, operands: &[Poly]) -> Option<Poly> {
        let counter = Poly::from(Symbol::counter(of));
        let mut sum = operands[0].clone();
        let mut falling = Poly::from(1);
        let mut factorial = Int::ONE;
        for (order, operand) in (1i64..).zip(&operands[1..]) {
            falling = falling * (counter.clone() - (order - 1));
            factorial *= order;
            let is_divisible = operand.content().gcd(operand.constant()).is_multiple_of(&factorial);
            let term = if is_divisible {
                small_product(&operand.map_coefficients(|coefficient| coefficient.div_floor(&factorial)), &falling)
            } else {
                small_product(operand, &self.floor(&falling, &factorial))
            };
            sum = sum + term?;
        }
        Some(sum)
    }

    fn extremum_of(&mut self, operands: &[ExprId], sign: Sign, end: End) -> Poly {
        let first = self.exact(operands[0], sign);
        operands[1..].iter().fold(first, |so_far, &operand| {
            let next = self.exact(operand, sign);
            self.extremum(end, &so_far, &next)
        })
    }

    fn select(&mut self, select: &Expr, mut arm: impl FnMut(&mut Self, ExprId) -> Poly) -> Poly {
        let (if_true, if_false) = (arm(self, select.operands[1]), arm(self, select.operands[2]));
        let condition = &self.arena[select.operands[0]];
        if let (&Kind::Compare(predicate), &[a, b]) = (&condition.kind, &condition.operands[..]) {
            return self.compared(predicate, [a, b], if_true, if_false);
        }
        let test = self.exact(select.operands[0], Sign::Unsigned) - 1;
        self.choice(&test, if_true, if_false)
    }

    fn compared(&mut self, predicate: Predicate, [a, b]: [ExprId; 2], if_true: Poly, if_false: Poly) -> Poly {
        let sign = if matches!(predicate, Predicate::Eq | Predicate::Ne) {
            self.integers().fitting_sign(a)
        } else {
            Sign::of(predicate)
        };
        let gap = self.exact(b, sign) - self.exact(a, sign);
        let (equal, unequal) = match predicate {
            Predicate::Ult | Predicate::Slt => return self.choice(&(gap - 1), if_true, if_false),
            Predicate::Ule | Predicate::Sle => return self.choice(&gap, if_true, if_false),
            Predicate::Ugt | Predicate::Sgt => return self.choice(&gap, if_false, if_true),
            Predicate::Uge | Predicate::Sge => return self.choice(&(gap - 1), if_false, if_true),
            Predicate::Eq => (if_true, if_false),
            Predicate::Ne => (if_false, if_true),
        };
        let not_above = self.choice(&-&gap, equal, unequal.clone());
        self.choice(&gap, not_above, unequal)
    }
}
