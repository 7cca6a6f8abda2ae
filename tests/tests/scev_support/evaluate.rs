//! The values of expressions and polynomials in a run, computed from their documented meaning alone.

use depan_interp::{State, Value};
use depan_ir::{BinaryOp, LoopId, Predicate, ValueId};
use depan_scev::{Definition, End, ExprId, Int, Kind, Poly, Scev, Sign, Symbol};

/// One moment of a run. A result of `None` rests on something that the interpreter does not compute.
pub struct Moment<'m> {
    pub scev: &'m Scev<'m>,
    pub state: &'m State,
    /// What stands in for each value when it is poison. A claim about something that is not poison must hold whatever
    /// the poison among its leaves is replaced by.
    pub stand_ins: &'m [Option<Int>],
}

pub fn number(value: &Value) -> Option<Int> {
    Some(value.to_bits(64)?.unsigned().into())
}

fn extremum(end: End, values: impl Iterator<Item = Int>) -> Option<Int> {
    if end == End::Min { values.min() } else { values.max() }
}

impl Moment<'_> {
    fn leaf(&self, value: ValueId) -> Option<Int> {
        match self.state.value(value) {
            Some(Value::Poison) => self.stand_ins[value.index()].clone(),
            Some(known) => number(known),
            None => panic!("a claim reads {} before it is defined", self.scev.function().name_of(value)),
        }
    }

    fn iteration(&self, id: LoopId) -> Int {
        self.state.iteration(id).into()
    }

    pub fn expr(&self, id: ExprId, sign: Sign) -> Option<Int> {
        Some(sign.wrap(&self.unwrapped(id, Sign::Unsigned)?, self.scev.expr(id).width()))
    }

    /// The operation at the root, done on unbounded integers. A sum, product or recurrence reads its operands with `sign`.
    pub fn unwrapped(&self, id: ExprId, sign: Sign) -> Option<Int> {
        let expr = self.scev.expr(id);
        let operand = |position: usize, sign| self.expr(expr.operands()[position], sign);
        let operands = |sign| expr.operands().iter().map(|&id| self.expr(id, sign)).collect::<Option<Vec<_>>>();
        match *expr.kind() {
            Kind::Constant(ref value) => Some(value.clone()),
            Kind::Unknown(value) => self.leaf(value),
            Kind::Trunc => operand(0, sign),
            Kind::ZExt | Kind::PtrToInt => operand(0, Sign::Unsigned),
            Kind::SExt => operand(0, Sign::Signed),
            Kind::Add => operands(sign)?.into_iter().reduce(|a, b| a + b),
            Kind::Mul => operands(sign)?.into_iter().reduce(|a, b| a * b),
            Kind::Div(sign) => {
                let (a, b) = (operand(0, sign)?, operand(1, sign)?);
                Some(if b.is_zero() { b } else { a.div_trunc(&b) })
            }
            Kind::Recurrence(id) => {
                let (mut sum, mut binomial) = (Int::ZERO, Int::ONE);
                for (order, operand) in (0i64..).zip(operands(sign)?) {
                    sum += operand * &binomial;
                    binomial = (binomial * (self.iteration(id) - order)).div_floor(&(order + 1).into());
                }
                Some(sum)
            }
            Kind::Extremum(sign, end) => extremum(end, operands(sign)?.into_iter()),
            Kind::SequentialUMin => extremum(End::Min, operands(Sign::Unsigned)?.into_iter()),
            Kind::Bitwise(op) => {
                let sign = if op == BinaryOp::AShr { Sign::Signed } else { Sign::Unsigned };
                let (a, b) = (operand(0, sign)?, operand(1, Sign::Unsigned)?);
                let shift = || b.to_u64().filter(|&by| by < u64::from(expr.width())).map(|by| by as u32);
                Some(match op {
                    BinaryOp::And => a.bit_and(&b),
                    BinaryOp::Or => a.bit_or(&b),
                    BinaryOp::Xor => a.bit_xor(&b),
                    BinaryOp::Shl => a.shl(shift()?),
                    _ => a.shr(shift()?),
                })
            }
            Kind::Compare(predicate) => {
                use Predicate::*;
                let sign = if predicate.is_signed() { Sign::Signed } else { Sign::Unsigned };
                let (a, b) = (operand(0, sign)?, operand(1, sign)?);
                let holds = match predicate {
                    Eq => a == b,
                    Ne => a != b,
                    Ult | Slt => a < b,
                    Ule | Sle => a <= b,
                    Ugt | Sgt => a > b,
                    Uge | Sge => a >= b,
                };
                Some(i64::from(holds).into())
            }
            Kind::Select => operand(if operand(0, sign)?.is_zero() { 2 } else { 1 }, sign),
            ref other => panic!("no meaning is known for {other:?}"),
        }
    }

    pub fn poly(&self, poly: &Poly) -> Option<Int> {
        poly.evaluate(|symbol| self.symbol(symbol))
    }

    pub fn symbol(&self, symbol: Symbol) -> Option<Int> {
        match self.scev.definition(symbol) {
            &Definition::Counter(id) => Some(self.iteration(id)),
            &Definition::Value(value, sign) => match self.scev.function()[value].ty {
                depan_ir::Type::Int(width) => Some(sign.wrap(&self.leaf(value)?, width)),
                _ => self.leaf(value),
            },
            Definition::Wrap { value, low, modulus } => Some((self.poly(value)? - low).mod_floor(modulus) + low),
            Definition::Quotient(a, b) => {
                let (a, b) = (self.poly(a)?, self.poly(b)?);
                Some(if b.is_zero() { b } else { a.div_floor(&b) })
            }
            Definition::Extremum(end, a, b) => extremum(*end, [self.poly(a)?, self.poly(b)?].into_iter()),
            Definition::Choice(test, a, b) => self.poly(if self.poly(test)?.is_negative() { b } else { a }),
            &Definition::Opaque(expr, sign) => self.expr(expr, sign),
            other => panic!("no meaning is known for {other:?}"),
        }
    }
}
