//! Conditions as a person would write them.

use std::fmt;
use std::fmt::{Display, Formatter};

use depan_ir::LoopId;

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
