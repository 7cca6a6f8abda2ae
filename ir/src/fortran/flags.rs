//! The sums of a Fortran program that never overflow.
//!
//! # Why the flags hold
//!
//! A program may not let an integer overflow. Real programs break that rule in hashes and random numbers, but not in the sums that
//! are written as a subscript, a declared bound or a bound of a `do` statement. So those sums never overflow, while one that gets
//! there through a variable is left as it is. And an element is reached from the start of its own array, without a wrap.
//!
//! An optimizer regroups sums, and their new parts may wrap. What it extends to 64 bits is still a value of the source. So in
//! optimized code the rule is used only for a sum that is extended and has no parts: a loaded value plus a constant.

use rustc_hash::FxHashSet;

use crate::{BinaryOp, CastOp, Flags, Function, Op, Predicate, ValueId};

/// A larger constant is more likely a part of a hash than the width of a halo.
const SMALL_SHIFT: i64 = 1024;

/// How deep flang computes an upper bound from the fields of a descriptor.
const INQUIRY_DEPTH: u32 = 5;

pub(super) fn add(function: &mut Function<'_>) {
    let mut sums = bounds_and_subscripts(function);
    if !function.is_unoptimized() {
        let shifted_loads = extended_shifts_of_loads(function);
        sums.retain(|sum| shifted_loads.contains(sum));
    }
    for sum in sums {
        if let Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, flags, .. } =
            &mut function.values[sum.index()].op
        {
            *flags |= Flags::NSW | Flags::NEVER_OVERFLOWS;
        }
    }
    let is_unoptimized = function.is_unoptimized();
    let inquiries: Vec<_> =
        function.instructions().filter(|&value| is_unoptimized && is_narrowed_inquiry(function, value)).collect();
    for inquiry in inquiries {
        if let Op::Cast { flags, .. } = &mut function.values[inquiry.index()].op {
            *flags |= Flags::NSW | Flags::NEVER_OVERFLOWS;
        }
    }
    for value in function.values.iter_mut().filter(|_| is_unoptimized) {
        if let Op::Gep { flags, .. } = &mut value.op {
            *flags |= Flags::IN_BOUNDS | Flags::NUSW;
        }
    }
}

/// Whether a value is the default integer that `size`, `lbound` or `ubound` gives. The standard requires that to fit.
fn is_narrowed_inquiry(function: &Function<'_>, value: ValueId) -> bool {
    let Op::Cast { op: CastOp::Trunc, value: wide, .. } = function[value].op else { return false };
    function[value].ty == crate::Type::Int(32) && is_made_of_descriptor(function, wide, INQUIRY_DEPTH)
}

fn is_made_of_descriptor(function: &Function<'_>, value: ValueId, depth: u32) -> bool {
    match &function[value].op {
        Op::Load(access) => function.descriptor_at(access.pointer).is_some(),
        op @ (Op::Select { .. } | Op::ICmp { .. } | Op::Binary { op: BinaryOp::Add | BinaryOp::Sub, .. })
            if depth > 0 =>
        {
            let mut parts = op.operands().into_iter().filter(|&part| function[part].op.as_int().is_none()).peekable();
            parts.peek().is_some() && parts.all(|part| is_made_of_descriptor(function, part, depth - 1))
        }
        _ => false,
    }
}

/// Each `first - 1` of a loaded `first` that is extended as it is.
fn extended_shifts_of_loads(function: &Function<'_>) -> FxHashSet<ValueId> {
    let extended = function.instructions().filter_map(|value| match function[value].op {
        Op::Cast { op: CastOp::SExt, value, .. } => Some(value),
        _ => None,
    });
    let is_small = |value: ValueId| {
        function[value]
            .op
            .as_int()
            .and_then(|shift| shift.to_i64())
            .is_some_and(|shift| (-SMALL_SHIFT..=SMALL_SHIFT).contains(&shift))
    };
    let is_shift = |&sum: &ValueId| matches!(function[sum].op, Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } if matches!(function[lhs].op, Op::Load(_)) && is_small(rhs));
    extended.filter(is_shift).collect()
}

/// The indices of addresses and the counts of `do` statements, with the sums, minima and maxima that they are made of.
fn bounds_and_subscripts(function: &Function<'_>) -> FxHashSet<ValueId> {
    let mut pending = Vec::new();
    for instruction in function.instructions() {
        match &function[instruction].op {
            gep @ Op::Gep { .. } => pending.extend(gep.operands().into_iter().skip(1)),
            &Op::ICmp { predicate: Predicate::Sgt, lhs, .. } if counts_down(function, lhs) => {
                pending.extend(function[lhs].op.operands());
            }
            _ => {}
        }
    }
    let assigned: FxHashSet<_> = function.promoted_values().iter().map(|&(_, value)| value).collect();
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if assigned.contains(&value) || !found.insert(value) {
            continue;
        }
        let is_constant = |operand: ValueId| function[operand].op.as_int().is_some();
        let is_wide = function[value].ty == crate::Type::Int(64);
        match function[value].op {
            Op::Binary { op: BinaryOp::Add | BinaryOp::Sub, lhs, rhs, .. } => pending.extend([lhs, rhs]),
            Op::Binary { op: BinaryOp::Mul, lhs, rhs, .. } if is_wide || is_constant(lhs) || is_constant(rhs) => {
                pending.extend([lhs, rhs])
            }
            Op::Binary { op: BinaryOp::Mul, .. } => _ = found.remove(&value),
            Op::Binary { op: BinaryOp::SDiv, lhs: value, .. } | Op::Cast { op: CastOp::SExt, value, .. } => {
                pending.push(value)
            }
            Op::Select { if_true, if_false, .. } => pending.extend([if_true, if_false]),
            Op::Call(ref call) if matches!(call.intrinsic_family(), Some("smin" | "smax")) => {
                pending.extend(call.args.iter())
            }
            _ => {}
        }
    }
    found
}

/// Whether a value is a phi in which flang counts the iterations that are left.
fn counts_down(function: &Function<'_>, phi: ValueId) -> bool {
    let is_one_less = |next: ValueId| {
        matches!(function[next].op, Op::Binary { op: BinaryOp::Sub, lhs, rhs, .. }
            if lhs == phi && function[rhs].op.as_int().and_then(|step| step.to_i64()) == Some(1))
    };
    matches!(function[phi].op, Op::Phi(_)) && function[phi].op.operands().into_iter().any(is_one_less)
}
