//! The checks of a plan as the expression of an `if` clause.
//!
//! # Why the expression is the check
//!
//! A check is over unbounded integers, so each comparison is made in a type that none of its parts can overflow. Its leaves
//! are variables that exist wherever the statement runs, and it has no division. So it cannot fault, even in Fortran, which
//! need not stop at the first check that fails.

use depan::{Check, Int, Operator, Term};
use depan_ir::{LoopId, SourceType, Type, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::NoDirective;
use crate::code::LoopCode;
use crate::holders::Holders;

/// A longer condition is of no use to a reader.
const MAX_LENGTH: usize = 1000;

pub(crate) fn of_checks<'k>(
    code: &LoopCode<'_, '_>,
    holders: &Holders<'_, '_, '_, '_>,
    checks: impl Iterator<Item = &'k Check>,
) -> Result<String, NoDirective> {
    let mut conjuncts = IndexSet::new();
    for check in checks {
        let checked = check.in_loop.ok_or(NoDirective::CheckHasNoName)?;
        let writer = Writer { code, holders, checked };
        let parts = match &check.condition {
            Term::Apply(Operator::And, parts) => &parts[..],
            whole => std::slice::from_ref(whole),
        };
        for part in parts {
            conjuncts.insert(writer.condition(part)?);
        }
    }
    let is_alone = conjuncts.len() == 1;
    let text = conjuncts.into_iter().map(|part| if is_alone { part.text } else { part.within(Precedence::And) });
    bounded(text.collect_vec().join(if code.is_fortran() { " .and. " } else { " && " }))
}

fn bounded(text: String) -> Result<String, NoDirective> {
    if text.len() <= MAX_LENGTH { Ok(text) } else { Err(NoDirective::CheckTooLarge) }
}

/// How tightly the outermost operator of an expression binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    text: String,
    precedence: Precedence,
}

impl Expression {
    fn atom(text: String) -> Self {
        Self { text, precedence: Precedence::Atom }
    }

    /// As an operand of an operator with this precedence.
    fn within(self, outer: Precedence) -> String {
        if self.precedence < outer { format!("({})", self.text) } else { self.text }
    }
}

/// The type in which a comparison is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arithmetic {
    /// Signed variables and constants are compared as they are.
    AsDeclared,
    Bits64,
    Bits128,
}

struct Writer<'w, 'h, 'c, 's, 'a> {
    code: &'w LoopCode<'w, 'w>,
    holders: &'w Holders<'h, 'c, 's, 'a>,
    /// The loop on entry to which the check is made.
    checked: LoopId,
}

impl Writer<'_, '_, '_, '_, '_> {
    fn condition(&self, term: &Term) -> Result<Expression, NoDirective> {
        let Term::Apply(operator, operands) = term else { return Err(NoDirective::CheckHasNoName) };
        let (in_c, in_fortran, precedence) = match operator {
            Operator::Or => (" || ", " .or. ", Precedence::Or),
            Operator::And => (" && ", " .and. ", Precedence::And),
            Operator::Eq => (" == ", " == ", Precedence::Comparison),
            Operator::Ne => (" != ", " /= ", Precedence::Comparison),
            Operator::Lt => (" < ", " < ", Precedence::Comparison),
            Operator::Le => (" <= ", " <= ", Precedence::Comparison),
            _ => return Err(NoDirective::CheckHasNoName),
        };
        let parts: Vec<Expression> = if precedence == Precedence::Comparison {
            let arithmetic = self.arithmetic_for(operands)?;
            operands.iter().map(|operand| self.number(operand, arithmetic)).try_collect()?
        } else {
            operands.iter().map(|operand| self.condition(operand)).try_collect()?
        };
        // Compilers warn of `a || b && c`.
        let operand_precedence = precedence.max(Precedence::Comparison);
        let infix = if self.code.is_fortran() { in_fortran } else { in_c };
        Ok(Expression { text: parts.into_iter().map(|part| part.within(operand_precedence)).join(infix), precedence })
    }

    fn arithmetic_for(&self, sides: &[Term]) -> Result<Arithmetic, NoDirective> {
        let is_plain = |side: &Term| matches!(side, Term::Constant(_) | Term::Value { signed: true, .. });
        let bits = sides.iter().map(|side| self.magnitude(side).bit_length()).max().unwrap_or(0);
        let has_128_bits = !self.code.is_fortran() && self.code.module.layout.pointer_width(0) >= 64;
        if sides.iter().all(is_plain) {
            Ok(Arithmetic::AsDeclared)
        } else if bits < 64 {
            Ok(Arithmetic::Bits64)
        } else if bits < 128 && has_128_bits {
            Ok(Arithmetic::Bits128)
        } else {
            Err(NoDirective::CheckTooLarge)
        }
    }

    /// A bound on the size of a term and of all its parts.
    fn magnitude(&self, term: &Term) -> Int {
        match term {
            Term::Constant(value) => value.abs().max(Int::ONE),
            &Term::Value { value, signed } => match self.code.function[value].ty {
                Type::Int(width) => Int::pow2(width - u32::from(signed)),
                _ => Int::pow2(self.code.module.layout.pointer_width(0)),
            },
            // It has no name here, so `number` refuses it whatever its size.
            Term::Outsider(_) => Int::ONE,
            Term::Apply(operator, operands) => {
                let combine = |first: Int, second: Int| match operator {
                    Operator::Add => first + second,
                    Operator::Mul => first * second,
                    _ => first.max(second),
                };
                operands.iter().map(|operand| self.magnitude(operand)).reduce(combine).unwrap_or(Int::ONE)
            }
        }
    }

    fn number(&self, term: &Term, arithmetic: Arithmetic) -> Result<Expression, NoDirective> {
        let (operator, operands) = match term {
            Term::Constant(value) => return self.constant(value, arithmetic),
            &Term::Value { value, signed } => return self.leaf(value, signed, arithmetic).map(Expression::atom),
            Term::Outsider(_) => return Err(NoDirective::CheckHasNoName),
            Term::Apply(operator, operands) => (*operator, operands),
        };
        let parts: Vec<Expression> = operands.iter().map(|operand| self.number(operand, arithmetic)).try_collect()?;
        match operator {
            Operator::Add => Ok(sum(parts)),
            Operator::Mul => Ok(product(parts)),
            Operator::Min | Operator::Max => self.extremum(operator, parts),
            Operator::FloorDiv => Err(NoDirective::CheckTooLarge),
            _ => Err(NoDirective::CheckHasNoName),
        }
    }

    fn extremum(&self, operator: Operator, parts: Vec<Expression>) -> Result<Expression, NoDirective> {
        let mut texts = parts.into_iter().map(|part| part.text);
        if self.code.is_fortran() {
            return Ok(Expression::atom(format!("{}({})", operator.name(), texts.join(", "))));
        }
        let sign = if operator == Operator::Min { '<' } else { '>' };
        let first = texts.next().unwrap_or_default();
        texts.try_fold(first, |a, b| bounded(format!("({a} {sign} {b} ? {a} : {b})"))).map(Expression::atom)
    }

    fn constant(&self, value: &Int, arithmetic: Arithmetic) -> Result<Expression, NoDirective> {
        let value = value.to_i64().filter(|&value| value != i64::MIN).ok_or(NoDirective::CheckTooLarge)?;
        let is_default_kind = arithmetic == Arithmetic::AsDeclared && i32::try_from(value.abs()).is_ok();
        let kind = if self.code.is_fortran() && !is_default_kind { "_8" } else { "" };
        let precedence = if value < 0 { Precedence::Sum } else { Precedence::Atom };
        Ok(Expression { text: format!("{value}{kind}"), precedence })
    }

    fn leaf(&self, value: ValueId, signed: bool, arithmetic: Arithmetic) -> Result<String, NoDirective> {
        let variable = self.holders.of_leaf(value, self.checked).ok_or(NoDirective::CheckHasNoName)?;
        let name = &variable.name;
        let is_fortran = self.code.is_fortran();
        let is_read_as_declared =
            variable.number.is_some_and(|number| !number.is_float && number.is_unsigned != signed);
        // Unlike `__int128`, this name draws no warning from `-pedantic`.
        let wide = if arithmetic == Arithmetic::Bits128 { "__int128_t" } else { "long long" };
        match (self.code.function[value].ty, variable.ty) {
            (Type::Int(_), SourceType::Scalar) if is_read_as_declared => Ok(match arithmetic {
                Arithmetic::AsDeclared => name.to_string(),
                _ if is_fortran => format!("int({name},8)"),
                _ => format!("({wide}){name}"),
            }),
            (Type::Ptr(_), SourceType::Pointer | SourceType::Array) if !is_fortran && !signed => {
                Ok(format!("({wide})(__UINTPTR_TYPE__){name}"))
            }
            _ => Err(NoDirective::CheckHasNoName),
        }
    }
}

/// `a - b` for `a + -b`, since Fortran allows no two operators in a row.
fn sum(parts: Vec<Expression>) -> Expression {
    let mut text = String::new();
    for part in parts {
        match (text.is_empty(), part.text.strip_prefix('-')) {
            (true, _) => text = part.text,
            (false, Some(negated)) => text.extend([" - ", negated]),
            (false, None) => text.extend([" + ", &part.text]),
        }
    }
    Expression { text, precedence: Precedence::Sum }
}

/// `-2 * a` and `-a`, with the sign of a constant factor in front.
fn product(mut parts: Vec<Expression>) -> Expression {
    let is_negative_constant = |part: &Expression| {
        part.text
            .strip_prefix('-')
            .is_some_and(|digits| digits.chars().all(|next| next.is_ascii_digit() || next == '_'))
    };
    let Some(position) = parts.iter().position(is_negative_constant) else {
        let text = parts.into_iter().map(|part| part.within(Precedence::Product)).join(" * ");
        return Expression { text, precedence: Precedence::Product };
    };
    let factor = parts.remove(position).text.split_off(1);
    if !matches!(&*factor, "1" | "1_8") || parts.is_empty() {
        parts.insert(0, Expression::atom(factor));
    }
    Expression { text: format!("-{}", product(parts).within(Precedence::Product)), precedence: Precedence::Sum }
}
