//! Intrinsics that compute on integers.

use depan_ir::{BinaryOp, Flags, Predicate};
use smallvec::SmallVec;

use crate::{Int, Value};

/// Whether `name` is `stem`, or `stem` with type suffixes.
pub(crate) fn is_named(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// One lane of the intrinsic `name`, given without `llvm.`; `None` if it is not computed.
pub(crate) fn on_integers(name: &str, operands: &[&Value]) -> Option<Value> {
    let (stem, rest) = name.split_once('.').unwrap_or((name, ""));
    let stand_in = Int::new(1, 0);
    let plain = operands.iter().all(|value| value.as_int().is_some());
    let ints: SmallVec<[&Int; 3]> = if plain {
        operands.iter().filter_map(|value| value.as_int()).collect()
    } else {
        SmallVec::from_elem(&stand_in, operands.len())
    };
    let choose = |predicate, a: &Int, b: &Int| Value::Int(if a.compare(predicate, b) { a } else { b }.clone());
    let count = |a: &Int, count: usize| Value::Int(Int::new(a.width(), count as i128));
    let result = match (stem, &ints[..]) {
        ("smin", [a, b]) => choose(Predicate::Slt, a, b),
        ("smax", [a, b]) => choose(Predicate::Sgt, a, b),
        ("umin", [a, b]) => choose(Predicate::Ult, a, b),
        ("umax", [a, b]) => choose(Predicate::Ugt, a, b),
        ("abs", [a, strict]) if a.is_negative() => {
            let flags = if strict.is_zero() { Flags::empty() } else { Flags::NSW };
            Value::or_poison(Int::new(a.width(), 0).binary(BinaryOp::Sub, flags, a))
        }
        ("abs" | "expect", [a, ..]) => Value::Int((*a).clone()),
        ("ctlz" | "cttz", [a, strict]) if a.is_zero() && !strict.is_zero() => Value::Poison,
        ("ctlz", [a, _]) => count(a, (0..a.width()).rev().take_while(|&bit| !a.bit(bit)).count()),
        ("cttz", [a, _]) => count(a, (0..a.width()).take_while(|&bit| !a.bit(bit)).count()),
        ("ctpop", [a]) => count(a, (0..a.width()).filter(|&bit| a.bit(bit)).count()),
        ("fshl" | "fshr", [high, low, amount]) => {
            let width = high.width();
            let joined = (high.unsigned() << width) + low.unsigned();
            let amount = amount.unsigned().mod_u(width);
            Value::Int(Int::from_integer(width, &(joined >> if stem == "fshl" { width - amount } else { amount })))
        }
        ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", [a, b]) => overflowing(stem, rest, a, b)?,
        _ => return None,
    };
    Some(if plain { result } else { Value::tainted(operands) })
}

/// The `with.overflow` and `sat` families.
fn overflowing(stem: &str, family: &str, a: &Int, b: &Int) -> Option<Value> {
    let signed = stem.starts_with('s');
    let op = match &stem[1..] {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        _ => BinaryOp::Mul,
    };
    let exact = a.binary(op, if signed { Flags::NSW } else { Flags::NUW }, b);
    if is_named(family, "with.overflow") {
        return Some(Value::Parts([Value::Int(a.wrapping(op, b)), Value::bool(exact.is_none())].into()));
    }
    let ones = Int::new(a.width(), -1);
    let limit = || match (signed, op) {
        (false, BinaryOp::Add) => ones.clone(),
        (false, _) => Int::new(a.width(), 0),
        (true, _) if a.is_negative() => Int::signed_min(a.width()),
        (true, _) => Int::signed_min(a.width()).wrapping(BinaryOp::Xor, &ones),
    };
    is_named(family, "sat").then(|| Value::Int(exact.unwrap_or_else(limit)))
}

/// `llvm.vector.reduce.<name>` of integer lanes.
pub(crate) fn reduce<'a>(name: &str, mut lanes: impl Iterator<Item = &'a Value>) -> Option<Value> {
    let ops = [
        ("add", BinaryOp::Add),
        ("mul", BinaryOp::Mul),
        ("and", BinaryOp::And),
        ("or", BinaryOp::Or),
        ("xor", BinaryOp::Xor),
    ];
    let op = ops.iter().find(|(stem, _)| is_named(name, stem));
    let first = lanes.next()?.clone();
    lanes.try_fold(first, |so_far, lane| match op {
        Some(&(_, op)) => crate::evaluate::binary(op, Flags::empty(), &so_far, lane).ok(),
        None => on_integers(name, &[&so_far, lane]),
    })
}
