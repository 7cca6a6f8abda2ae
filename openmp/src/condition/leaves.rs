//! From the terms of a check to polynomials over expressions of the source.
//!
//! # What a leaf can be
//!
//! An integer has the range of its type. On a 64-bit target, an address and the extent of an array are below 2^57, which is the
//! most that any processor maps for a program. A tag in the top byte of an address moves both ends of an object alike.

use depan::{Check, CheckKind, Int, Operator, Term};
use depan_ir::{CastOp, Designator, DesignatorKind, LoopId, Op, Predicate, Type, ValueId};
use depan_scev::{End, Scev, Sign};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::formula::Formula;
use super::holders::Holders;
use super::polynomial::{Atom, Bounds, Leaf, LeafType, Polynomial, Range};
use crate::NoDirective;
use crate::code::LoopCode;

const ADDRESS_BITS: u32 = 57;

/// What the core knows of some values where an iteration starts, each read as signed or not.
pub(super) type KnownRanges = FxHashMap<(ValueId, bool), [Option<Int>; 2]>;

/// The ranges that the leaves from before a loop have if it runs at all.
pub(super) fn ranges_in_loop(code: &LoopCode<'_, '_>, scev: &mut Scev<'_>, checks: &[&Check]) -> KnownRanges {
    let body = code.flow.successors(code.test).iter().find(|&&block| block != code.exit);
    let Some(&body) = body.filter(|&&body| code.flow.predecessors(body).len() == 1) else {
        return KnownRanges::default();
    };
    let context = scev.context_at(code.function[body].instructions[0]);
    let mut pending = checks.iter().map(|check| &check.condition).collect_vec();
    let mut ranges = KnownRanges::default();
    while let Some(term) = pending.pop() {
        match *term {
            Term::Apply(_, ref operands) => pending.extend(operands.iter()),
            Term::Value { value, signed }
                if !code.contains(value) && matches!(code.function[value].ty, Type::Int(_)) =>
            {
                let sign = if signed { Sign::Signed } else { Sign::Unsigned };
                if let Some(poly) = scev.integer_value(value, sign, &context) {
                    ranges.insert((value, signed), [End::Min, End::Max].map(|end| scev.bound(&context, &poly, end)));
                }
            }
            _ => {}
        }
    }
    ranges
}

pub(super) struct Leaves<'l, 'h, 'c, 's, 'a> {
    code: &'l LoopCode<'l, 'l>,
    holders: &'l Holders<'h, 'c, 's, 'a>,
    known: KnownRanges,
    /// What holds of the leaves so far if the loop runs at all.
    pub in_loop: Bounds,
    /// The elements of arrays that they go through.
    pub elements: IndexSet<String>,
    pub has_unnamed: bool,
}

/// Where a term is.
#[derive(Clone, Copy)]
struct Within {
    kind: CheckKind,
    /// The loop on entry to which the check is made.
    checked: LoopId,
}

impl<'l, 'h, 'c, 's, 'a> Leaves<'l, 'h, 'c, 's, 'a> {
    pub fn new(code: &'l LoopCode<'l, 'l>, holders: &'l Holders<'h, 'c, 's, 'a>, known: KnownRanges) -> Self {
        Self { code, holders, known, in_loop: Bounds::new(), elements: IndexSet::new(), has_unnamed: false }
    }

    pub fn formula_of(&mut self, check: &Check) -> Result<Formula, NoDirective> {
        let checked = check.in_loop.ok_or(NoDirective::CheckHasNoName)?;
        self.formula(&check.condition, Within { kind: check.kind, checked })
    }

    fn formula(&mut self, term: &Term, within: Within) -> Result<Formula, NoDirective> {
        let Term::Apply(operator, operands) = term else { return Ok(Formula::NonZero(self.number(term, within)?)) };
        if let Operator::And | Operator::Or = operator {
            let parts = operands.iter().map(|operand| self.formula(operand, within)).try_collect()?;
            return Ok(if *operator == Operator::And { Formula::All(parts) } else { Formula::Any(parts) });
        }
        let [left, right] = &operands[..] else { return Err(NoDirective::CheckHasNoName) };
        if *operator == Operator::Ne && self.is_present_argument(left, within) && *right == Term::Constant(Int::ZERO) {
            return Ok(Formula::All(Vec::new()));
        }
        let excess = self.number(right, within)? - self.number(left, within)?;
        match operator {
            Operator::Le => Ok(Formula::NotNegative(excess)),
            Operator::Lt => Ok(Formula::NotNegative(excess - Polynomial::number(1))),
            Operator::Eq => Ok(Formula::Zero(excess)),
            Operator::Ne => Ok(Formula::NonZero(excess)),
            _ => Err(NoDirective::CheckHasNoName),
        }
    }

    /// A Fortran argument that can be named is not `optional`.
    fn is_present_argument(&self, term: &Term, within: Within) -> bool {
        let &Term::Value { value, .. } = term else { return false };
        let is_address = |designator: Designator| designator.kind == DesignatorKind::Address;
        self.code.is_fortran()
            && self.code.is_object(value)
            && self.holders.designator(value, within.checked).is_some_and(is_address)
    }

    fn number(&mut self, term: &Term, within: Within) -> Result<Polynomial, NoDirective> {
        let (operator, operands) = match term {
            Term::Constant(value) => return Ok(Polynomial::number(value.clone())),
            &Term::Value { value, signed } => {
                return Ok(self
                    .value(value, signed, within)
                    .or_else(|| self.clamped(value, within))
                    .unwrap_or_else(|| self.unnamed(value, signed)));
            }
            Term::Outsider(_) => return Err(NoDirective::CheckHasNoName),
            Term::Apply(operator, operands) => (*operator, operands),
        };
        let parts: Vec<_> = operands.iter().map(|operand| self.number(operand, within)).try_collect()?;
        match (operator, &parts[..]) {
            (Operator::Add, _) => Ok(parts.into_iter().fold(Polynomial::default(), |sum, part| sum + part)),
            (Operator::Mul, _) => Ok(parts.into_iter().fold(Polynomial::number(1), |product, part| product * part)),
            (Operator::Min, _) => Ok(Atom::Extremum(End::Min, parts).into()),
            (Operator::Max, _) => Ok(Atom::Extremum(End::Max, parts).into()),
            (Operator::FloorDiv, [dividend, divisor]) => {
                let divisor = divisor.as_constant().filter(Int::is_positive).ok_or(NoDirective::CheckTooLarge)?;
                Ok(Atom::Quotient(dividend.clone(), divisor).into())
            }
            _ => Err(NoDirective::CheckHasNoName),
        }
    }

    fn value(&mut self, value: ValueId, signed: bool, within: Within) -> Option<Polynomial> {
        let Designator { text, kind, elements, .. } = self.holders.designator(value, within.checked)?;
        self.elements.extend(elements);
        match (kind, self.code.function[value].ty) {
            (DesignatorKind::Integer { is_unsigned }, Type::Int(width @ ..=64)) => {
                let declared = self.integer(value, text, width, is_unsigned, signed);
                Some(if is_unsigned == signed { reinterpreted(declared, width, signed) } else { declared })
            }
            (DesignatorKind::Address, _) if !signed && !self.code.is_fortran() => {
                let bits = self.code.module.layout.pointer_width(0).min(ADDRESS_BITS);
                let range = Range { min: Int::ZERO, max: Int::pow2(bits) - 1 };
                Some(Atom::Leaf(Leaf { ty: LeafType::Address, text, range }).into())
            }
            (DesignatorKind::LowerBound(dimension), _) if signed => {
                Some(inquiry("lbound", &text, dimension, -Int::pow2(ADDRESS_BITS)))
            }
            (DesignatorKind::Extent(dimension), _) => Some(inquiry("size", &text, dimension, Int::ZERO)),
            // Such a check says that different subscripts are different elements. They are in any array of one shape if they are in
            // a contiguous one, so the check is made for that. Fortran has no way to ask for a stride.
            (DesignatorKind::Stride { dimension, element }, _) if within.kind == CheckKind::NonzeroStride => {
                let extents = (0..dimension).map(|shorter| inquiry("size", &text, shorter, Int::ZERO));
                Some(extents.fold(Polynomial::number(element), |stride, extent| stride * extent))
            }
            _ => None,
        }
    }

    /// `max(n, 0)`, which is the extent that flang gives a dimension declared as `n`. It reads the same with either sign.
    fn clamped(&mut self, value: ValueId, within: Within) -> Option<Polynomial> {
        let function = self.code.function;
        let Op::Select { condition, if_true, if_false, .. } = function[value].op else { return None };
        let Op::ICmp { predicate: Predicate::Sgt, lhs, rhs, .. } = function[condition].op else { return None };
        if (lhs, rhs) != (if_true, if_false) || function[rhs].op.as_int()?.to_i64()? != 0 {
            return None;
        }
        let declared = if let Op::Cast { op: CastOp::SExt, value, .. } = function[lhs].op { value } else { lhs };
        Some(Atom::Extremum(End::Max, vec![self.value(declared, true, within)?, Polynomial::default()]).into())
    }

    fn unnamed(&mut self, value: ValueId, signed: bool) -> Polynomial {
        self.has_unnamed = true;
        let width = if let Type::Int(width) = self.code.function[value].ty {
            width
        } else {
            self.code.module.layout.pointer_width(0)
        };
        let sign = if signed { Sign::Signed } else { Sign::Unsigned };
        let range = Range { min: sign.limit(End::Min, width), max: sign.limit(End::Max, width) };
        Atom::Leaf(Leaf { ty: LeafType::Unnamed, text: format!("{value:?} {sign:?}"), range }).into()
    }

    fn integer(&mut self, value: ValueId, text: String, width: u32, is_unsigned: bool, signed: bool) -> Polynomial {
        let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
        let range = Range { min: sign.limit(End::Min, width), max: sign.limit(End::Max, width) };
        if let Some([min, max]) = self.known.get(&(value, signed)).filter(|_| is_unsigned != signed).cloned() {
            let min = min.into_iter().fold(range.min.clone(), Int::max);
            self.in_loop.insert(text.clone(), Range { min, max: max.into_iter().fold(range.max.clone(), Int::min) });
        }
        Atom::Leaf(Leaf { ty: LeafType::Integer { width, is_unsigned }, text, range }).into()
    }
}

/// The same bits, read with the other sign.
fn reinterpreted(declared: Polynomial, width: u32, as_signed: bool) -> Polynomial {
    let shift = Polynomial::number(if as_signed { Int::pow2(width - 1) } else { Int::ZERO });
    let wraps: Polynomial = Atom::Quotient(declared.clone() + shift, Int::pow2(width)).into();
    declared - wraps * Polynomial::number(Int::pow2(width))
}

fn inquiry(name: &str, array: &str, dimension: usize, min: Int) -> Polynomial {
    Atom::Leaf(Leaf {
        ty: LeafType::Integer { width: 64, is_unsigned: false },
        text: format!("{name}({array}, {}, 8)", dimension + 1),
        range: Range { min, max: Int::pow2(ADDRESS_BITS) },
    })
    .into()
}
