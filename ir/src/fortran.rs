//! What Fortran promises, and flang does not write into the IR.
//!
//! # Why the flags hold
//!
//! A program may not let an integer overflow. Real programs break that rule in hashes and random numbers, but not in the sums that
//! are written as a subscript, a declared bound or a bound of a `do` statement. So those sums never overflow, while one that gets
//! there through a variable is left as it is. And an element is reached from the start of its own array, without a wrap.
//!
//! This holds only of unoptimized code. An optimizer regroups sums, and computes some that the program would not.

use rustc_hash::FxHashSet;

use crate::{BinaryOp, CastOp, Flags, Function, MetadataOperand, Module, Op, Predicate, ValueId};

/// A descriptor starts with the address of its array. From this byte on it has three words for each dimension.
const FIRST_DIMENSION: i64 = 24;

/// A word of a descriptor, which says where a Fortran array is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorField {
    /// The address of the first element.
    Base,
    /// The lower bound of a dimension, counted from zero.
    LowerBound(usize),
    /// Its number of elements.
    Extent(usize),
    /// The bytes from one of its elements to the next.
    Stride(usize),
}

impl DescriptorField {
    /// The field at an offset.
    pub fn at(offset: i64) -> Option<Self> {
        if offset == 0 {
            return Some(Self::Base);
        }
        let word = usize::try_from(offset - FIRST_DIMENSION).ok().filter(|bytes| bytes % 8 == 0)? / 8;
        Some([Self::LowerBound, Self::Extent, Self::Stride][word % 3](word / 3))
    }
}

impl Module<'_> {
    /// Whether flang has written it.
    pub fn is_from_flang(&self) -> bool {
        let mut idents = self.named_metadata("llvm.ident").iter().filter_map(|&node| self.metadata(node)).peekable();
        idents.peek().is_some()
            && idents.all(|ident| matches!(ident, [MetadataOperand::Str(name)] if name.contains("flang")))
    }
}

/// Gives the functions of a module from flang the flags that Fortran's rules justify.
pub(crate) fn add_flags(module: &mut Module<'_>) {
    if !module.is_from_flang() {
        return;
    }
    for function in module.functions.iter_mut().filter(|function| function.is_unoptimized()) {
        for sum in bounds_and_subscripts(function) {
            if let Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, flags, .. } = &mut function.values[sum.index()].op {
                *flags |= Flags::NSW | Flags::NEVER_OVERFLOWS;
            }
        }
        for value in &mut function.values {
            if let Op::Gep { flags, .. } = &mut value.op {
                *flags |= Flags::IN_BOUNDS | Flags::NUSW;
            }
        }
    }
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
