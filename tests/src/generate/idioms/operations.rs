//! The instructions for an operator or a conversion, by the types of its operands.

use super::Style;
use super::syntax::Type;
use crate::generate::builder::{Builder, Name, Ty, Val};

/// A value, with its type in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Typed {
    pub value: Val,
    pub ty: Type,
}

impl Typed {
    pub fn is_constant(self) -> bool {
        matches!(self.value.name, Name::Constant(_))
    }

    /// Of two operands, the one that ranks higher decides the type.
    fn rank(self) -> (bool, usize, bool, u32) {
        (!self.is_constant(), self.ty.stars, self.value.width() == 0, self.value.width())
    }
}

pub(super) fn common_type(a: Typed, b: Typed) -> Type {
    if a.rank() < b.rank() { b.ty } else { a.ty }
}

pub(super) fn convert(code: &mut Builder, from: Typed, ty: Type) -> Typed {
    let value = from.value;
    let double = Type::scalar(Ty::Double);
    let op = match (value.ty, ty.in_ir(), value.name) {
        (given, wanted, _) if given == wanted => return Typed { value, ty },
        (_, Ty::Int(width), Name::Constant(number)) if value.width() > 0 => {
            return Typed { value: Val::constant(width, number), ty };
        }
        (_, Ty::Double, Name::Constant(number)) => {
            let name = Name::Constant((number as f64).to_bits().into());
            return Typed { value: Val { name, ty: Ty::Double, ..value }, ty };
        }
        (Ty::Int(1), Ty::Int(_), _) => "zext",
        (Ty::Int(given), Ty::Int(wanted), _) if wanted < given => "trunc",
        (Ty::Int(_), Ty::Int(_), _) => "sext",
        (Ty::Int(_), Ty::Double, _) => "sitofp",
        (Ty::Float, Ty::Double, _) => "fpext",
        (Ty::Double, Ty::Float, _) => "fptrunc",
        (Ty::Int(_), Ty::Float, _) => {
            let wide = convert(code, from, double);
            return convert(code, wide, ty);
        }
        (given, wanted, _) => unreachable!("the grammar converts {given} to {wanted}"),
    };
    Typed { value: code.cast(op, value, ty.in_ir()), ty }
}

pub(super) fn binary(code: &mut Builder, style: &Style, operator: &str, lhs: Typed, rhs: Typed) -> Typed {
    if lhs.ty.stars > 0 && rhs.ty.stars == 0 {
        let (index, flags) =
            (convert(code, rhs, Type::scalar(Ty::Int(64))), if style.has_flags { " inbounds" } else { "" });
        let index = match operator {
            "-" => binary(code, style, "-", Typed { value: index.value.like(0), ..index }, index).value,
            _ => index.value,
        };
        let element = lhs.ty.pointee().in_ir();
        let base = lhs.value;
        return Typed { value: code.gep(flags, element, base, index), ty: lhs.ty };
    }
    let ty = Some(common_type(lhs, rhs)).filter(|ty| ty.in_ir() != Ty::Float).unwrap_or(Type::scalar(Ty::Double));
    let [lhs, rhs] = [lhs, rhs].map(|operand| convert(code, operand, ty).value);
    let fast = if style.is_fast { " reassoc nnan nsz" } else { "" };
    let relations = [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
    if let Some((_, relation)) = relations.into_iter().find(|relation| relation.0 == operator.trim_start_matches('u')) {
        let comparison = match lhs.ty {
            Ty::Double => format!("fcmp{fast} o"),
            _ if matches!(relation, "eq" | "ne") => "icmp ".into(),
            ty if ty == Ty::Ptr || operator.starts_with('u') => "icmp u".into(),
            _ => "icmp s".into(),
        };
        let value = code.comparison(&format!("{comparison}{relation}"), lhs, rhs);
        return Typed { value, ty: Type::scalar(Ty::Int(1)) };
    }
    let name = match operator.trim_end_matches('%') {
        "+" => "add",
        "-" => "sub",
        "*" => "mul",
        "/" => "sdiv",
        "&" => "and",
        "^" => "xor",
        "or" => "or",
        extreme => return Typed { value: code.intrinsic(&format!("s{extreme}"), lhs, rhs), ty },
    };
    // C computes a narrower type in `int`, so it wraps.
    let is_exact = style.has_flags && matches!(operator, "+" | "-" | "*") && lhs.width() >= 32;
    let (prefix, flags) = if lhs.ty == Ty::Double { ("f", fast) } else { ("", if is_exact { " nsw" } else { "" }) };
    Typed { value: code.binary(&format!("{prefix}{name}"), flags, lhs, rhs), ty }
}
