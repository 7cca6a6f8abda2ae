//! Conditions as trees over the values that are known on entry to a loop.

use std::sync::Arc;

use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::symbolic::RuntimeCheck;
use depan_scev::{Context, Definition, End, Poly, Scev, Sign, Symbol};
use depan_solver::Int;
use smallvec::{SmallVec, smallvec};

use crate::access::header_phis;
use crate::report::{Operator, Term};

/// How deep derived symbols and counters are expanded.
const MAX_DEPTH: u32 = 8;

impl RuntimeCheck for Term {}

/// An operation, without nested uses of an associative operator and without operands that change nothing.
pub(crate) fn apply(operator: Operator, operands: impl IntoIterator<Item = Term>) -> Term {
    let is_associative = matches!(
        operator,
        Operator::And | Operator::Or | Operator::Add | Operator::Mul | Operator::Min | Operator::Max
    );
    let mut flat = SmallVec::<[Term; 4]>::new();
    for operand in operands {
        match operand {
            Term::Apply(inner, operands) if is_associative && inner == operator => {
                flat.extend(operands.iter().cloned())
            }
            Term::Constant(zero) if operator == Operator::Add && zero.is_zero() => {}
            Term::Constant(one) if operator == Operator::Mul && one == 1 => {}
            _ => flat.push(operand),
        }
    }
    match flat.len() {
        0 if operator == Operator::Add => Term::Constant(Int::ZERO),
        // An empty product is one, and an empty conjunction is true.
        0 => Term::Constant(Int::ONE),
        1 => flat.remove(0),
        _ => Term::Apply(operator, Arc::from(&flat[..])),
    }
}

/// A margin that is negative just where `margin` is, with the common factor of its terms divided out: `n - 1` for
/// `4*n - 3`.
pub(super) fn reduced(margin: &Poly) -> Poly {
    let common_factor = margin.content().max(Int::ONE);
    margin.map_coefficients(|coefficient| coefficient.div_floor(&common_factor))
}

/// Writes polynomials in terms of the values that are known on entry to one loop. Each method gives `None` for what
/// cannot be computed there.
pub(crate) struct TermWriter<'e, 'a> {
    pub scev: &'e mut Scev<'a>,
    pub id: LoopId,
}

impl TermWriter<'_, '_> {
    /// A value from before the loop, or a load in it that the core takes as fixed for this entry. The plan has to make
    /// such a load safe to read.
    pub fn value(&mut self, value: ValueId, sign: Sign) -> Option<Term> {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        let definition = &function[value];
        let header = flow[self.id].header;
        let is_defined_before = definition.block.is_none_or(|block| block != header && flow.dominates(block, header));
        if !is_defined_before && !self.scev.is_fixed_for_entry(value, self.id) {
            return None;
        }
        let has_one_value = !matches!(definition.op, Op::Undef | Op::Poison);
        // The reader makes up a value for `vscale`, and a phi for a promoted stack slot. Only the phi may have a stand-in in the
        // text, a load of the slot, which the JSON then names in its place.
        let is_in_text = function.vscale() != Some(value) && function.as_written(flow, value, header).is_some();
        if has_one_value && is_in_text { Some(Term::Value { value, signed: sign == Sign::Signed }) } else { None }
    }

    pub fn poly(&mut self, poly: &Poly) -> Option<Term> {
        self.poly_within(poly, MAX_DEPTH)
    }

    /// Whether [`Self::poly`] has a term for a polynomial. That term may be far larger, so it is not built.
    pub fn can_write(&mut self, poly: &Poly) -> bool {
        self.can_write_within(poly, MAX_DEPTH)
    }

    /// The least or greatest of some polynomials.
    pub fn extreme(&mut self, candidates: &[Poly], end: End) -> Option<Term> {
        let terms: Vec<_> = candidates.iter().map(|poly| self.poly(poly)).collect::<Option<_>>()?;
        Some(apply(extremum(end), terms))
    }

    /// `margin >= 0`, with the negative terms on the left: `m <= lda` for `lda - m`.
    pub fn nonnegative(&mut self, margin: &Poly) -> Option<Term> {
        let subtracted = margin.map_coefficients(|coefficient| (-coefficient).max(Int::ZERO));
        let added = margin.map_coefficients(|coefficient| coefficient.clone().max(Int::ZERO));
        Some(apply(Operator::Le, [self.poly(&subtracted)?, self.poly(&added)?]))
    }

    fn can_write_within(&mut self, poly: &Poly, depth: u32) -> bool {
        poly.symbols().all(|symbol| depth > 0 && self.can_write_symbol(symbol, depth - 1))
    }

    /// Whether [`Self::symbol`] has a term.
    fn can_write_symbol(&mut self, symbol: Symbol, depth: u32) -> bool {
        match self.scev.definition(symbol).clone() {
            Definition::Wrap { value, low, modulus } => {
                self.other_reading(&value, &low, &modulus).is_some() || self.can_write_within(&value, depth)
            }
            Definition::Extremum(_, left, right) => {
                self.can_write_within(&left, depth) && self.can_write_within(&right, depth)
            }
            Definition::Quotient(dividend, divisor) => {
                self.can_write_within(&dividend, depth)
                    && self.can_write_within(&divisor, depth)
                    && self.is_safe_divisor(&divisor)
            }
            _ => self.symbol(symbol, depth).is_some(),
        }
    }

    fn poly_within(&mut self, poly: &Poly, depth: u32) -> Option<Term> {
        // As people write a sum: what is added, then what is subtracted, then the constant.
        let with_sign = |is_negative: bool| poly.terms().iter().filter(move |term| term.1.is_negative() == is_negative);
        let mut summands = SmallVec::<[Term; 4]>::new();
        for (monomial, coefficient) in with_sign(false).chain(with_sign(true)) {
            summands.push(self.product(coefficient.clone(), monomial, depth)?);
        }
        summands.push(Term::Constant(poly.constant().clone()));
        Some(apply(Operator::Add, summands))
    }

    fn product(&mut self, coefficient: Int, symbols: &[Symbol], depth: u32) -> Option<Term> {
        match *symbols {
            [only] if coefficient == 1 => self.symbol(only, depth.checked_sub(1)?),
            _ => {
                let mut factors: SmallVec<[Term; 4]> = smallvec![Term::Constant(coefficient)];
                for &symbol in symbols {
                    factors.push(self.symbol(symbol, depth.checked_sub(1)?)?);
                }
                Some(apply(Operator::Mul, factors))
            }
        }
    }

    fn symbol(&mut self, symbol: Symbol, depth: u32) -> Option<Term> {
        match self.scev.definition(symbol).clone() {
            Definition::Value(value, sign) => self.value(value, sign),
            Definition::Counter(id) => self.counter(id, depth),
            Definition::Wrap { value, low, modulus } => {
                self.other_reading(&value, &low, &modulus).or_else(|| self.wrapped(&value, &low, modulus, depth))
            }
            Definition::Quotient(dividend, divisor) if self.is_safe_divisor(&divisor) => {
                let operands = [self.poly_within(&dividend, depth)?, self.poly_within(&divisor, depth)?];
                Some(apply(Operator::FloorDiv, operands))
            }
            Definition::Extremum(end, left, right) => {
                Some(apply(extremum(end), [self.poly_within(&left, depth)?, self.poly_within(&right, depth)?]))
            }
            _ => None,
        }
    }

    /// Whether a check may divide by a polynomial. The facts on entry hold wherever a check is evaluated, whatever other
    /// checks say, so this needs no order among the graph's checks. The facts include premises only in a core that
    /// supposes them, and a plan from such a core checks its premises first.
    fn is_safe_divisor(&mut self, divisor: &Poly) -> bool {
        if divisor.as_constant().is_some() {
            return true;
        }
        let facts = self.scev.context_before_loop(self.id);
        self.scev.implies(&facts, &(divisor.clone() - 1))
    }

    /// A value brought into the `modulus` integers from `low` on: `value - modulus * floor((value - low) / modulus)`.
    fn wrapped(&mut self, value: &Poly, low: &Int, modulus: Int, depth: u32) -> Option<Term> {
        let above_low = self.poly_within(&(value.clone() - low), depth)?;
        let wraps = apply(Operator::FloorDiv, [above_low, Term::Constant(modulus.clone())]);
        let correction = apply(Operator::Mul, [Term::Constant(-modulus), wraps]);
        Some(apply(Operator::Add, [self.poly_within(value, depth)?, correction]))
    }

    /// The term for a wrap that only changes the sign with which a value is read.
    fn other_reading(&mut self, wrapped: &Poly, low: &Int, modulus: &Int) -> Option<Term> {
        let symbol = wrapped.symbols().next().filter(|&symbol| *wrapped == Poly::from(symbol))?;
        let &Definition::Value(value, _) = self.scev.definition(symbol) else { return None };
        let Type::Int(width) = self.scev.function()[value].ty else { return None };
        if Int::pow2(width) != *modulus {
            return None;
        }
        let sign = Sign::BOTH.into_iter().find(|sign| sign.limit(End::Min, width) == *low)?;
        self.value(value, sign)
    }

    /// The iteration number of a loop around this one, from a phi that counts it without wrapping.
    fn counter(&mut self, outer: LoopId, depth: u32) -> Option<Term> {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        if !flow.encloses(outer, self.id) {
            return None;
        }
        let facts = self.scev.context_before_loop(self.id);
        for phi in header_phis(function, flow, outer) {
            for sign in [Sign::Signed, Sign::Unsigned] {
                if let Some(counter) = self.counter_from_phi(outer, phi, sign, &facts, depth) {
                    return Some(counter);
                }
            }
        }
        None
    }

    /// `(phi - start) / step`, if the facts show that the phi is `start + step * counter` with a constant step.
    fn counter_from_phi(&mut self, id: LoopId, phi: ValueId, sign: Sign, facts: &Context, depth: u32) -> Option<Term> {
        let (step, start) = self.scev.integer_value(phi, sign, facts)?.split(Symbol::counter(id));
        let step = step.as_constant().filter(|step| !step.is_zero())?;
        let direction = Int::from(step.signum());
        let current = apply(Operator::Mul, [Term::Constant(direction.clone()), self.value(phi, sign)?]);
        let travelled = apply(Operator::Add, [current, self.poly_within(&(&start * &-direction), depth)?]);
        if step.abs() == 1 {
            return Some(travelled);
        }
        Some(apply(Operator::FloorDiv, [travelled, Term::Constant(step.abs())]))
    }
}

fn extremum(end: End) -> Operator {
    match end {
        End::Min => Operator::Min,
        End::Max => Operator::Max,
    }
}
