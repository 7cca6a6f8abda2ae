//! Conditions as a person would write them.

use std::fmt;
use std::fmt::{Display, Formatter};

use depan_ir::LoopId;
use depan_solver::Int;

use crate::access::{Names, number};
use crate::report::{Check, CheckKind, Operator, Term};

impl<'a> Names<'a> {
    pub(crate) fn check(&self, kind: CheckKind, id: LoopId, condition: Term) -> Check {
        Check {
            kind,
            in_loop: Some(id.index()),
            text: self.before(id, |names| names.term(&condition).to_string()),
            condition,
        }
    }

    pub(super) fn term<'t>(&'t self, term: &'t Term) -> Written<'t, 'a> {
        Written { names: self, term, binds_below: 0, drops_minus: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Written<'t, 'a> {
    names: &'t Names<'a>,
    term: &'t Term,
    /// An operator of lower precedence than this needs brackets.
    binds_below: u8,
    /// Whether its leading minus sign has been written already.
    drops_minus: bool,
}

impl<'t> Written<'t, '_> {
    fn operand(&self, term: &'t Term, binds_below: u8, drops_minus: bool) -> Self {
        Self { names: self.names, term, binds_below, drops_minus }
    }

    fn joined(&self, f: &mut Formatter<'_>, operands: &'t [Term], infix: &str, binds_below: u8) -> fmt::Result {
        for (position, term) in operands.iter().enumerate() {
            let is_subtracted = position > 0 && infix == " + " && starts_with_minus(term);
            f.write_str(match position {
                0 => "",
                _ if is_subtracted => " - ",
                _ => infix,
            })?;
            self.operand(term, binds_below, is_subtracted || (position == 0 && self.drops_minus)).fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Written<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (operator, operands) = match self.term {
            Term::Constant(constant) if self.drops_minus => return f.write_str(&number(&constant.abs())),
            Term::Constant(constant) => return f.write_str(&number(constant)),
            Term::Value { value, .. } => return f.write_str(self.names.value(*value).as_ref()),
            Term::Outsider(outsider) => return f.write_str(outsider.name()),
            Term::Apply(operator, _) if precedence(*operator) < self.binds_below => {
                return write!(f, "({})", self.operand(self.term, 0, false));
            }
            Term::Apply(operator, operands) => (*operator, &operands[..]),
        };
        let minus_one = Term::Constant(-Int::ONE);
        let (open, infix, close) = match (operator, operands) {
            (Operator::Max, [size, Term::Apply(Operator::Mul, negated)]) if matches!(&negated[..], [sign, other] if *sign == minus_one && other == size) =>
            {
                return write!(f, "|{}|", self.operand(size, 0, false));
            }
            (Operator::Mul, [sign, factors @ ..]) if *sign == minus_one => {
                f.write_str(if self.drops_minus { "" } else { "-" })?;
                return Self { drops_minus: false, ..*self }.joined(f, factors, "*", precedence(operator));
            }
            (Operator::Min, _) => ("min(", ", ", ")"),
            (Operator::Max, _) => ("max(", ", ", ")"),
            (Operator::FloorDiv, _) => ("floor(", " / ", ")"),
            (Operator::Add, _) => ("", " + ", ""),
            (Operator::Mul, _) => ("", "*", ""),
            (Operator::And, _) => ("", " and ", ""),
            (Operator::Or, _) => ("", " or ", ""),
            (Operator::Eq, _) => ("", " == ", ""),
            (Operator::Ne, _) => ("", " != ", ""),
            (Operator::Lt, _) => ("", " < ", ""),
            (Operator::Le, _) => ("", " <= ", ""),
        };
        let binds_below = match operator {
            Operator::Min | Operator::Max => 0,
            Operator::FloorDiv => precedence(Operator::Mul),
            _ => precedence(operator),
        };
        f.write_str(open)?;
        self.joined(f, operands, infix, binds_below)?;
        f.write_str(close)
    }
}

/// Whether it is a negative constant, or a product that starts with one.
fn starts_with_minus(term: &Term) -> bool {
    match term {
        Term::Constant(constant) => constant.is_negative(),
        Term::Apply(Operator::Mul, factors) => {
            matches!(factors.first(), Some(Term::Constant(first)) if first.is_negative())
        }
        _ => false,
    }
}

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 0,
        Operator::And => 1,
        Operator::Eq | Operator::Ne | Operator::Lt | Operator::Le => 2,
        Operator::Add => 3,
        Operator::Mul => 4,
        Operator::FloorDiv | Operator::Min | Operator::Max => 5,
    }
}
