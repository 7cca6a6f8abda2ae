//! Arithmetic on `double`, for runs that ask for it. Each function gives `None` for what it does not compute.

use depan_ir::{Flags, FloatOp};

use crate::{Int, Value};

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_int().filter(|int| int.width() == 64).map(|int| f64::from_bits(int.low_word()))
}

/// Every NaN is the same one, as LLVM leaves their bits open.
pub(crate) fn double(number: f64) -> Value {
    Value::Int(Int::new(64, if number.is_nan() { f64::NAN } else { number }.to_bits().into()))
}

/// `fpext` of a `float`.
pub(crate) fn extended(value: &Value) -> Option<Value> {
    value.as_int().filter(|int| int.width() == 32).map(|int| double(f32::from_bits(int.low_word() as u32).into()))
}

/// `fptrunc` to `float`.
pub(crate) fn rounded(value: &Value) -> Option<Value> {
    number(value).map(|number| Value::Int(Int::new(32, (number as f32).to_bits().into())))
}

fn unless_nan_is_ruled_out(flags: Flags, numbers: &[f64], result: Value) -> Value {
    if flags.contains(Flags::NO_NANS) && numbers.iter().any(|number| number.is_nan()) { Value::Poison } else { result }
}

pub(crate) fn constant(text: &str) -> Option<Value> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
        None => text.parse().ok(),
    }
    .map(double)
}

pub(crate) fn from_integer(value: &Value, is_signed: bool) -> Option<Value> {
    if value.has_poison() {
        return Some(Value::Poison);
    }
    let int = value.as_int()?;
    Some(double(if is_signed { int.to_i128()? as f64 } else { int.to_u128()? as f64 }))
}

/// `text` is the instruction, which names the predicate of a comparison.
pub(crate) fn binary(op: FloatOp, flags: Flags, text: &str, lhs: &Value, rhs: &Value) -> Option<Value> {
    let (a, b) = (number(lhs)?, number(rhs)?);
    let result = match op {
        FloatOp::Add => a + b,
        FloatOp::Sub => a - b,
        FloatOp::Mul => a * b,
        FloatOp::Div => a / b,
        FloatOp::Neg => -a,
        FloatOp::Cmp => {
            let holds = text.split_whitespace().find_map(|word| compare(word, a, b))?;
            return Some(unless_nan_is_ruled_out(flags, &[a, b], Value::bool(holds)));
        }
        _ => return None,
    };
    Some(unless_nan_is_ruled_out(flags, &[a, b, result], double(result)))
}

fn compare(predicate: &str, a: f64, b: f64) -> Option<bool> {
    let (if_unordered, relation) = predicate.split_at_checked(1).filter(|parts| matches!(parts.0, "o" | "u"))?;
    let holds = match relation {
        "eq" => a == b,
        "ne" => a != b,
        "lt" => a < b,
        "le" => a <= b,
        "gt" => a > b,
        "ge" => a >= b,
        _ => return None,
    };
    Some(if a.is_nan() || b.is_nan() { if_unordered == "u" } else { holds })
}

/// The intrinsic `family`, given without `llvm.` and type suffixes.
pub(crate) fn intrinsic(family: &str, flags: Flags, operands: &[Value]) -> Option<Value> {
    if operands.contains(&Value::Poison) {
        return Some(Value::Poison);
    }
    let numbers: Vec<f64> = operands.iter().map(number).collect::<Option<_>>()?;
    let result = match (family, &numbers[..]) {
        ("fmuladd", &[a, b, c]) => a * b + c,
        ("minimum" | "maximum", &[a, b]) if a.is_nan() || b.is_nan() => f64::NAN,
        ("minimumnum" | "maximumnum" | "minnum" | "maxnum", &[nan, other] | &[other, nan]) if nan.is_nan() => other,
        ("minimum" | "minimumnum" | "minnum", &[a, b]) => std::cmp::min_by(a, b, f64::total_cmp),
        ("maximum" | "maximumnum" | "maxnum", &[a, b]) => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    };
    Some(unless_nan_is_ruled_out(flags, &numbers, double(result)))
}
