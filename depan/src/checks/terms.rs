//! Conditions as trees over the values that are known on entry to a loop.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::symbolic::RuntimeCheck;
use depan_scev::{Definition, End, ExprId, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;
use itertools::Itertools;

use crate::report::{Operator, Term};

/// How deep derived symbols and counters are expanded.
const MAX_DEPTH: u32 = 8;

impl RuntimeCheck for Term {}

pub(crate) fn apply(operator: Operator, operands: impl IntoIterator<Item = Term>) -> Term {
    let is_associative = matches!(
        operator,
        Operator::And | Operator::Or | Operator::Add | Operator::Mul | Operator::Min | Operator::Max
    );
    let mut flat = Vec::new();
    for operand in operands {
        match operand {
            Term::Apply(inner, operands) if is_associative && inner == operator => flat.extend(operands),
            Term::Constant(zero) if operator == Operator::Add && zero.is_zero() => {}
            Term::Constant(one) if operator == Operator::Mul && one == 1 => {}
            _ => flat.push(operand),
        }
    }
    match flat.len() {
        0 => Term::Constant(i64::from(operator != Operator::Add).into()),
        1 => flat.remove(0),
        _ => Term::Apply(operator, flat),
    }
}

/// Writes polynomials in terms of the values that are known on entry to one loop.
pub(crate) struct Entry<'e, 'a> {
    pub scev: &'e mut Scev<'a>,
    pub id: LoopId,
}

impl Entry<'_, '_> {
    /// In the focus of the core, a load that does not change there is known too. The plan has to make it safe to read.
    pub fn value(&mut self, value: ValueId, sign: Sign) -> Option<Term> {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        let (definition, header) = (&function[value], flow[self.id].header);
        let is_known = definition.block.is_none_or(|block| block != header && flow.dominates(block, header))
            || self.scev.focus() == Some(self.id)
                && matches!(definition.op, Op::Load(_))
                && self.scev.expression(value).is_some_and(|expr| self.scev.is_invariant(expr, self.id));
        let is_written = !matches!(definition.op, Op::Undef | Op::Poison)
            && function.vscale() != Some(value)
            && function.as_written(flow, value, header).is_some();
        (is_known && is_written).then_some(Term::Value { value, signed: sign == Sign::Signed })
    }

    /// An SSA value that is the expression.
    pub fn expression(&mut self, expr: ExprId, sign: Sign) -> Option<Term> {
        let Kind::Unknown(value) = *self.scev.expr(expr).kind() else { return None };
        self.value(value, sign)
    }

    pub fn poly(&mut self, poly: &Poly) -> Option<Term> {
        self.poly_within(poly, MAX_DEPTH)
    }

    /// Whether [`Self::poly`] has a term for it, which may be far larger than the polynomial.
    pub fn can_write(&mut self, poly: &Poly) -> bool {
        self.can_write_within(poly, MAX_DEPTH)
    }

    fn can_write_within(&mut self, poly: &Poly, depth: u32) -> bool {
        poly.symbols().all(|symbol| {
            let Some(depth) = depth.checked_sub(1) else { return false };
            match self.scev.definition(symbol).clone() {
                Definition::Wrap { value, low, modulus } => {
                    self.other_reading(&value, &low, &modulus).is_some() || self.can_write_within(&value, depth)
                }
                Definition::Extremum(_, a, b) => self.can_write_within(&a, depth) && self.can_write_within(&b, depth),
                Definition::Quotient(dividend, divisor) if divisor.as_constant().is_some() => {
                    self.can_write_within(&dividend, depth)
                }
                _ => self.symbol(symbol, depth).is_some(),
            }
        })
    }

    fn poly_within(&mut self, poly: &Poly, depth: u32) -> Option<Term> {
        let mut terms = Vec::new();
        for (monomial, coefficient) in poly.all_terms().sorted_by_key(|term| (term.0.is_empty(), term.1.is_negative()))
        {
            terms.push(match monomial[..] {
                [] => Term::Constant(coefficient),
                [only] if coefficient == 1 => self.symbol(only, depth.checked_sub(1)?)?,
                _ => {
                    let factors = monomial.iter().map(|&symbol| self.symbol(symbol, depth.checked_sub(1)?));
                    let factors: Vec<_> = factors.collect::<Option<_>>()?;
                    apply(Operator::Mul, std::iter::once(Term::Constant(coefficient)).chain(factors))
                }
            });
        }
        Some(apply(Operator::Add, terms))
    }

    fn symbol(&mut self, symbol: Symbol, depth: u32) -> Option<Term> {
        match self.scev.definition(symbol).clone() {
            Definition::Value(value, sign) => self.value(value, sign),
            Definition::Counter(id) => self.counter(id, depth),
            Definition::Wrap { value, low, modulus } => self.other_reading(&value, &low, &modulus).or_else(|| {
                let wraps = apply(
                    Operator::FloorDiv,
                    [self.poly_within(&(value.clone() - &low), depth)?, Term::Constant(modulus.clone())],
                );
                Some(apply(
                    Operator::Add,
                    [self.poly_within(&value, depth)?, apply(Operator::Mul, [Term::Constant(-modulus), wraps])],
                ))
            }),
            Definition::Quotient(dividend, divisor) => {
                // Only a plan has its checks in an order, so that one can rest on the sign that another asks for.
                let entry = (self.scev.focus() == Some(self.id)).then(|| self.scev.context_before_loop(self.id));
                let is_positive = || entry.is_some_and(|entry| self.scev.implies(&entry, &(divisor.clone() - 1)));
                (divisor.as_constant().is_some() || is_positive()).then_some(())?;
                Some(apply(
                    Operator::FloorDiv,
                    [self.poly_within(&dividend, depth)?, self.poly_within(&divisor, depth)?],
                ))
            }
            Definition::Extremum(end, a, b) => {
                Some(apply(extremum(end), [self.poly_within(&a, depth)?, self.poly_within(&b, depth)?]))
            }
            _ => None,
        }
    }

    /// A wrap that only changes the sign with which a value is read.
    fn other_reading(&mut self, wrapped: &Poly, low: &Int, modulus: &Int) -> Option<Term> {
        let symbol = wrapped.symbols().next().filter(|&symbol| *wrapped == Poly::from(symbol))?;
        let &Definition::Value(value, _) = self.scev.definition(symbol) else { return None };
        let depan_ir::Type::Int(width) = self.scev.function()[value].ty else { return None };
        let sign =
            Sign::BOTH.into_iter().find(|sign| sign.limit(End::Min, width) == *low && Int::pow2(width) == *modulus)?;
        self.value(value, sign)
    }

    /// The iteration number of an outer loop, from a phi that counts it without wrapping.
    fn counter(&mut self, id: LoopId, depth: u32) -> Option<Term> {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        let phis = function[flow[id].header]
            .instructions
            .iter()
            .take_while(|&&value| matches!(function[value].op, Op::Phi(_)));
        let (context, is_around) = (self.scev.context_before_loop(self.id), flow.encloses(id, self.id));
        phis.cartesian_product([Sign::Signed, Sign::Unsigned]).filter(|_| is_around).find_map(|(&phi, sign)| {
            let (step, start) = self.scev.integer_value(phi, sign, &context)?.split(Symbol::counter(id));
            let step = step.as_constant().filter(|step| !step.is_zero())?;
            let direction = Int::from(step.signum());
            let now = apply(Operator::Mul, [Term::Constant(direction.clone()), self.value(phi, sign)?]);
            let travelled = apply(Operator::Add, [now, self.poly_within(&(&start * &-direction), depth)?]);
            Some(if step.abs() == 1 {
                travelled
            } else {
                apply(Operator::FloorDiv, [travelled, Term::Constant(step.abs())])
            })
        })
    }

    /// The least or greatest of some polynomials.
    pub fn extreme(&mut self, candidates: &[Poly], end: End) -> Option<Term> {
        let terms: Vec<_> = candidates.iter().map(|poly| self.poly(poly)).collect::<Option<_>>()?;
        Some(apply(extremum(end), terms))
    }

    /// `margin >= 0`, with the negative terms on the left.
    pub fn nonnegative(&mut self, margin: &Poly) -> Option<Term> {
        let side = |sign: i32| {
            margin.map_coefficients(
                |coefficient| if coefficient.signum() == sign { coefficient.abs() } else { Int::ZERO },
            )
        };
        Some(apply(Operator::Le, [self.poly(&side(-1))?, self.poly(&side(1))?]))
    }
}

fn extremum(end: End) -> Operator {
    if end == End::Min { Operator::Min } else { Operator::Max }
}
