//! Reads the terms of checks and the polynomials of the SCEV core as [sums](Sum) and [conditions](Condition).
//!
//! An index that may wrap has no cheap form in machine words, and is not linear in a counter. So the translation takes it
//! not to wrap, and notes that as a further condition. What it returns is exact wherever those conditions hold.

use depan::{Int, Operator, Term};
use depan_scev::{Definition, End, Poly, Scev, Sign, Symbol};

use super::condition::Condition;
use super::sum::{Sum, Variable};

/// A quotient by 2 to this power or more counts how often an index has wrapped.
const NARROWEST_INDEX: u32 = 32;

#[derive(Default)]
pub(crate) struct Translation {
    /// What the results so far rest on.
    assumptions: Vec<Condition>,
}

impl Translation {
    /// A condition that implies a check's term.
    pub fn of_check(term: &Term) -> Option<Condition> {
        let mut translation = Translation::default();
        let condition = translation.condition(term)?;
        Some(translation.with_assumptions(condition))
    }

    /// A condition together with all that was assumed.
    pub fn with_assumptions(self, condition: Condition) -> Condition {
        Condition::all(self.assumptions.into_iter().chain([condition]))
    }

    pub fn assumes_nothing(&self) -> bool {
        self.assumptions.is_empty()
    }

    /// Notes that `sum` has to be one of the `count` integers from `low` on.
    pub fn assume_within(&mut self, sum: &Sum, low: &Int, count: &Int) {
        self.assumptions.push(Condition::at_most(&Sum::constant(low.clone()), sum));
        self.assumptions.push(Condition::less(sum, &Sum::constant(low + count)));
    }

    fn condition(&mut self, term: &Term) -> Option<Condition> {
        let nonzero = |sum: &Sum| {
            let zero = Sum::default();
            Condition::any([Condition::less(sum, &zero), Condition::less(&zero, sum)])
        };
        match term {
            Term::Apply(operator @ (Operator::And | Operator::Or), operands) => {
                let parts = operands.iter().map(|operand| self.condition(operand)).collect::<Option<Vec<_>>>()?;
                Some(if *operator == Operator::And { Condition::all(parts) } else { Condition::any(parts) })
            }
            Term::Apply(operator @ (Operator::Le | Operator::Lt | Operator::Eq | Operator::Ne), operands) => {
                let [left, right] = &self.numbers(operands)?[..] else { return None };
                Some(match operator {
                    Operator::Le => Condition::at_most(left, right),
                    Operator::Lt => Condition::less(left, right),
                    Operator::Eq => Condition::zero(left.minus(right)),
                    _ => nonzero(&left.minus(right)),
                })
            }
            _ => Some(nonzero(&self.number(term)?)),
        }
    }

    fn numbers(&mut self, terms: &[Term]) -> Option<Vec<Sum>> {
        terms.iter().map(|term| self.number(term)).collect()
    }

    pub fn number(&mut self, term: &Term) -> Option<Sum> {
        let (operator, operands) = match term {
            Term::Constant(value) => return Some(Sum::constant(value.clone())),
            &Term::Value { value, signed } => return Some(Variable::Value { value, signed }.into()),
            Term::Outsider(_) => return None,
            Term::Apply(operator, operands) => (operator, self.numbers(operands)?),
        };
        match (operator, &operands[..]) {
            (Operator::Add, _) => operands.into_iter().reduce(|total, next| total.plus(&next)),
            (Operator::Mul, _) => operands.into_iter().reduce(|product, next| product.times(&next)),
            (Operator::Min, [_, ..]) => Some(Sum::extreme(End::Min, operands)),
            (Operator::Max, [_, ..]) => Some(Sum::extreme(End::Max, operands)),
            (Operator::FloorDiv, [dividend, divisor]) => match divisor.as_constant() {
                // The quotient is zero if the index has not wrapped.
                Some(modulus) if modulus >= Int::pow2(NARROWEST_INDEX) => {
                    self.assume_within(dividend, &Int::ZERO, &modulus);
                    Some(Sum::default())
                }
                _ => Some(dividend.div_floor(divisor)),
            },
            _ => None,
        }
    }

    /// A polynomial of the SCEV core as a sum. `None` if one of its symbols has no counterpart in a guard.
    pub fn poly(&mut self, scev: &Scev<'_>, poly: &Poly) -> Option<Sum> {
        let mut total = Sum::default();
        for (symbols, coefficient) in poly.all_terms() {
            let mut product = Sum::constant(coefficient);
            for &symbol in symbols.iter() {
                product = product.times(&self.symbol(scev, symbol)?);
            }
            total = total.plus(&product);
        }
        Some(total)
    }

    fn symbol(&mut self, scev: &Scev<'_>, symbol: Symbol) -> Option<Sum> {
        match scev.definition(symbol) {
            &Definition::Counter(id) => Some(Variable::Counter(id).into()),
            &Definition::Value(value, sign) => Some(Variable::Value { value, signed: sign == Sign::Signed }.into()),
            Definition::Wrap { value, low, modulus } => {
                let unwrapped = self.poly(scev, value)?;
                if *modulus < Int::pow2(NARROWEST_INDEX) {
                    // A remainder, such as `n % 4`, is meant to wrap, so it is computed exactly.
                    let modulus = Sum::constant(modulus.clone());
                    let turns = unwrapped.minus(&Sum::constant(low.clone())).div_floor(&modulus);
                    return Some(unwrapped.minus(&turns.times(&modulus)));
                }
                self.assume_within(&unwrapped, low, modulus);
                Some(unwrapped)
            }
            Definition::Quotient(dividend, divisor) => {
                let (dividend, divisor) = (self.poly(scev, dividend)?, self.poly(scev, divisor)?);
                if divisor.as_constant().is_none() {
                    self.assumptions.push(Condition::less(&Sum::default(), &divisor));
                }
                Some(dividend.div_floor(&divisor))
            }
            Definition::Extremum(end, first, second) => {
                Some(Sum::extreme(*end, [self.poly(scev, first)?, self.poly(scev, second)?]))
            }
            _ => None,
        }
    }
}
