//! Conditions as a person would write them.

use std::fmt;
use std::fmt::{Display, Formatter};

use depan_ir::LoopId;
use depan_solver::Int;
use itertools::{Either, Itertools};

use super::terms::apply;
use crate::access::{Names, number};
use crate::report::{Check, CheckKind, Operator, Term};

impl<'a> Names<'a> {
    /// A check on entry to a loop, whose text is its condition in the names that hold there.
    pub(crate) fn check(&self, kind: CheckKind, id: LoopId, condition: Term) -> Check {
        let text = self.before(id, |names| names.term(&condition).to_string());
        Check { kind, in_loop: Some(id), text, condition }
    }

    pub(super) fn term<'t>(&'t self, term: &'t Term) -> TermText<'t, 'a> {
        TermText { names: self, term, surrounding: Precedence::Or, omits_minus: false }
    }
}

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Call,
}

impl Precedence {
    fn of(operator: Operator) -> Precedence {
        match operator {
            Operator::Or => Precedence::Or,
            Operator::And => Precedence::And,
            Operator::Eq | Operator::Ne | Operator::Lt | Operator::Le => Precedence::Comparison,
            Operator::Add => Precedence::Sum,
            Operator::Mul => Precedence::Product,
            Operator::FloorDiv | Operator::Min | Operator::Max => Precedence::Call,
        }
    }

    /// An operand of `operator` that binds more loosely than this needs brackets.
    fn of_operands(operator: Operator) -> Precedence {
        match operator {
            Operator::Min | Operator::Max => Precedence::Or,
            Operator::FloorDiv => Precedence::Product,
            _ => Precedence::of(operator),
        }
    }
}

/// Displays a term.
#[derive(Clone, Copy)]
pub(super) struct TermText<'t, 'a> {
    names: &'t Names<'a>,
    term: &'t Term,
    /// The term needs brackets if it binds more loosely than this.
    surrounding: Precedence,
    /// Whether the term's leading minus sign has been written already, as the `-` of a subtraction.
    omits_minus: bool,
}

impl Display for TermText<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.term {
            Term::Constant(constant) if self.omits_minus => f.write_str(&number(&constant.abs())),
            Term::Constant(constant) => f.write_str(&number(constant)),
            Term::Value { value, .. } => f.write_str(self.names.value(*value).as_ref()),
            Term::Outsider(outsider) => f.write_str(outsider.name()),
            Term::Apply(operator, _) if Precedence::of(*operator) < self.surrounding => {
                write!(f, "({})", self.names.term(self.term))
            }
            Term::Apply(operator, operands) => self.write_operation(f, *operator, operands),
        }
    }
}

impl<'t> TermText<'t, '_> {
    fn write_operation(&self, f: &mut Formatter<'_>, operator: Operator, operands: &'t [Term]) -> fmt::Result {
        if let (Operator::Max, [value, negated]) = (operator, operands)
            && is_negation_of(negated, value)
        {
            return write!(f, "|{}|", self.names.term(value));
        }
        if operator == Operator::Add
            && let Some(Conversion { ty, operand, rest }) = operands.iter().find_map(|term| conversion(term, operands))
        {
            write!(f, "{ty}({})", self.names.term(&operand))?;
            return match &rest {
                Term::Constant(zero) if zero.is_zero() => Ok(()),
                Term::Apply(Operator::Add, terms) if starts_with_minus(&terms[0]) => {
                    write!(f, " - {}", TermText { omits_minus: true, ..self.names.term(&rest) })
                }
                term if starts_with_minus(term) => {
                    write!(f, " - {}", TermText { omits_minus: true, ..self.names.term(term) })
                }
                term => write!(f, " + {}", self.names.term(term)),
            };
        }
        if let (Operator::Mul, [sign, factors @ ..]) = (operator, operands)
            && is_minus_one(sign)
        {
            if !self.omits_minus {
                f.write_str("-")?;
            }
            return Self { omits_minus: false, ..*self }.write_operands(f, operator, factors);
        }
        let opening = match operator {
            Operator::Min => "min(",
            Operator::Max => "max(",
            Operator::FloorDiv => "floor(",
            _ => return self.write_operands(f, operator, operands),
        };
        f.write_str(opening)?;
        self.write_operands(f, operator, operands)?;
        f.write_str(")")
    }

    fn write_operands(&self, f: &mut Formatter<'_>, operator: Operator, operands: &'t [Term]) -> fmt::Result {
        let surrounding = Precedence::of_operands(operator);
        for (position, term) in operands.iter().enumerate() {
            let omits_minus = if position == 0 {
                self.omits_minus
            } else {
                let is_subtracted = operator == Operator::Add && starts_with_minus(term);
                f.write_str(if is_subtracted { " - " } else { separator(operator) })?;
                is_subtracted
            };
            Self { names: self.names, term, surrounding, omits_minus }.fmt(f)?;
        }
        Ok(())
    }
}

/// A sum as `i32(operand) + rest`.
struct Conversion {
    ty: String,
    operand: Term,
    rest: Term,
}

/// A check has no conversions, and spells `i32(x)` as `x - 2^32*floor((x + 2^31) / 2^32)`. `wraps` is that last term of the `sum`.
fn conversion(wraps: &Term, sum: &[Term]) -> Option<Conversion> {
    let Term::Apply(Operator::Mul, factors) = wraps else { return None };
    let [Term::Constant(factor), Term::Apply(Operator::FloorDiv, quotient)] = &factors[..] else { return None };
    let [dividend, Term::Constant(modulus)] = &quotient[..] else { return None };
    let width =
        modulus.trailing_zeros().filter(|&width| width >= 8 && Int::pow2(width) == *modulus && -modulus == *factor)?;
    let parts =
        if let Term::Apply(Operator::Add, parts) = dividend { &parts[..] } else { std::slice::from_ref(dividend) };
    let (inner, inner_constant) = without_constants(parts);
    let (mut rest, outer_constant) = without_constants(sum);
    for part in inner.iter().chain([wraps]) {
        rest.remove(rest.iter().position(|term| term == part)?);
    }
    let is_signed = inner_constant > Int::pow2(width - 2);
    let shift = if is_signed { inner_constant - Int::pow2(width - 1) } else { inner_constant };
    Some(Conversion {
        ty: format!("{}{width}", if is_signed { 'i' } else { 'u' }),
        rest: apply(Operator::Add, rest.into_iter().chain([Term::Constant(outer_constant - &shift)])),
        operand: apply(Operator::Add, inner.into_iter().chain([Term::Constant(shift)])),
    })
}

/// The other terms of a sum, and its constant.
fn without_constants(sum: &[Term]) -> (Vec<Term>, Int) {
    let (constants, others): (Vec<_>, _) = sum.iter().partition_map(|term| match term {
        Term::Constant(constant) => Either::Left(constant),
        other => Either::Right(other.clone()),
    });
    (others, constants.into_iter().fold(Int::ZERO, |total, constant| total + constant))
}

/// What stands between two operands.
fn separator(operator: Operator) -> &'static str {
    match operator {
        Operator::Min | Operator::Max => ", ",
        Operator::FloorDiv => " / ",
        Operator::Add => " + ",
        Operator::Mul => "*",
        Operator::And => " and ",
        Operator::Or => " or ",
        Operator::Eq => " == ",
        Operator::Ne => " != ",
        Operator::Lt => " < ",
        Operator::Le => " <= ",
    }
}

fn is_minus_one(term: &Term) -> bool {
    matches!(term, Term::Constant(constant) if *constant == -1)
}

/// Whether `term` is `-1 * value`.
fn is_negation_of(term: &Term, value: &Term) -> bool {
    let Term::Apply(Operator::Mul, factors) = term else { return false };
    matches!(&factors[..], [sign, factor] if is_minus_one(sign) && factor == value)
}

/// Whether a term is a negative constant, or a product that starts with one.
fn starts_with_minus(term: &Term) -> bool {
    match term {
        Term::Constant(constant) => constant.is_negative(),
        Term::Apply(Operator::Mul, factors) => {
            matches!(factors.first(), Some(Term::Constant(first)) if first.is_negative())
        }
        _ => false,
    }
}
