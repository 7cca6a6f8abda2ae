//! The text of an expression, in the notation of LLVM's `print<scalar-evolution>`.

use std::fmt::{self, Display, Formatter};

use depan_ir::{ControlFlow, Function};

use super::{Arena, ExprId, Kind};
use crate::sign::{End, Sign};

#[derive(Clone, Copy)]
pub(crate) struct Printer<'a> {
    pub arena: &'a Arena,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub id: ExprId,
    /// Recurrences to be marked `<nuw>` or `<nsw>`.
    pub marks: &'a [(ExprId, Sign)],
}

impl Printer<'_> {
    fn of(&self, id: ExprId) -> Self {
        Self { id, ..*self }
    }

    fn joined(&self, f: &mut Formatter<'_>, [open, separator, close]: [&str; 3]) -> fmt::Result {
        for (position, &operand) in self.arena[self.id].operands.iter().enumerate() {
            write!(f, "{}{}", if position == 0 { open } else { separator }, self.of(operand))?;
        }
        f.write_str(close)
    }

    fn cast(&self, f: &mut Formatter<'_>, name: &str) -> fmt::Result {
        let expr = &self.arena[self.id];
        let operand = self.of(expr.operands[0]);
        let source = &self.arena[expr.operands[0]];
        if source.pointer {
            write!(f, "({name} ptr {operand} to i{})", expr.width)
        } else {
            write!(f, "({name} i{} {operand} to i{})", source.width, expr.width)
        }
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let expr = &self.arena[self.id];
        let named = |name: &dyn fmt::Debug| format!(" {name:?} ").to_lowercase();
        let infix = match &expr.kind {
            Kind::Constant(value) if expr.width == 1 => return write!(f, "{}", !value.is_zero()),
            Kind::Constant(value) => return write!(f, "{value}"),
            Kind::Unknown(value) => return f.write_str(&self.function.name_of(*value)),
            Kind::Trunc => return self.cast(f, "trunc"),
            Kind::ZExt => return self.cast(f, "zext"),
            Kind::SExt => return self.cast(f, "sext"),
            Kind::PtrToInt => return self.cast(f, "ptrtoint"),
            Kind::Recurrence(id) => {
                self.joined(f, ["{", ",+,", "}"])?;
                for (sign, mark) in [(Sign::Unsigned, "<nuw>"), (Sign::Signed, "<nsw>")] {
                    if self.marks.contains(&(self.id, sign)) {
                        f.write_str(mark)?;
                    }
                }
                return write!(f, "<%{}>", self.function[self.flow[*id].header].name);
            }
            Kind::Select => {
                let [condition, if_true, if_false] = [0, 1, 2].map(|position| self.of(expr.operands[position]));
                return write!(f, "({condition} ? {if_true} : {if_false})");
            }
            Kind::Add => " + ",
            Kind::Mul => " * ",
            Kind::Div(Sign::Unsigned) => " /u ",
            Kind::Div(Sign::Signed) => " /s ",
            Kind::Extremum(Sign::Signed, End::Min) => " smin ",
            Kind::Extremum(Sign::Signed, End::Max) => " smax ",
            Kind::Extremum(Sign::Unsigned, End::Min) => " umin ",
            Kind::Extremum(Sign::Unsigned, End::Max) => " umax ",
            Kind::SequentialUMin => " umin_seq ",
            Kind::Bitwise(op) => &named(op),
            Kind::Compare(predicate) => &named(predicate),
        };
        self.joined(f, ["(", infix, ")"])
    }
}
