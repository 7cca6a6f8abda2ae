//! The arithmetic of a reduction: its partial values, what an accumulator starts as, and how two are combined.

use depan_ir::{BinaryOp, ControlFlow, Flags, FloatOp, Function, LoopId, Op, Type, ValueId};
use rustc_hash::FxHashSet;

use super::Failure;
use crate::evaluate::binary;
use crate::intrinsics::on_integers;
use crate::machine::Machine;
use crate::{Int, Value, floats};

pub(super) fn instructions_of<'a>(
    function: &'a Function<'_>,
    flow: &'a ControlFlow,
    id: LoopId,
) -> impl Iterator<Item = ValueId> + use<'a> {
    let blocks: Vec<&[ValueId]> = flow.blocks_of(id).iter().map(|&block| &function[block].instructions[..]).collect();
    blocks.into_iter().flatten().copied()
}

/// `roots`, and all in the loop that is computed from them.
pub(super) fn dependents(
    function: &Function<'_>,
    flow: &ControlFlow,
    id: LoopId,
    roots: impl IntoIterator<Item = ValueId>,
) -> FxHashSet<ValueId> {
    let mut reached = FxHashSet::from_iter(roots);
    let mut known = 0;
    while reached.len() > known {
        known = reached.len();
        for value in instructions_of(function, flow, id) {
            if function[value].op.operands().iter().any(|operand| reached.contains(operand)) {
                reached.insert(value);
            }
        }
    }
    reached
}

/// What combines the accumulators of one reduction.
pub(super) struct Operator<'r> {
    name: &'static str,
    ty: Type,
    start: Value,
    /// The first intrinsic among the steps, which says what becomes of a NaN.
    intrinsic: Option<&'r str>,
}

impl<'r> Operator<'r> {
    pub fn new(
        function: &Function<'r>,
        name: &'static str,
        ty: Type,
        start: Value,
        partials: &FxHashSet<ValueId>,
    ) -> Self {
        let intrinsics = partials.iter().filter_map(|&value| match &function[value].op {
            Op::Call(call) => Some((value, call.intrinsic_family()?)),
            _ => None,
        });
        Self { name, ty, start, intrinsic: intrinsics.min().map(|first| first.1) }
    }

    pub fn identity(&self) -> Result<Value, Failure> {
        let float = |number| self.rounded(floats::double(number));
        let identity = match (self.name, self.ty) {
            ("add" | "or" | "xor", Type::Int(width)) => Some(Value::Int(Int::new(width, 0))),
            ("mul", Type::Int(width)) => Some(Value::Int(Int::new(width, 1))),
            ("and", Type::Int(width)) => Some(Value::Int(Int::new(width, -1))),
            ("fadd", Type::Float(32 | 64)) => float(-0.0),
            ("fmul", Type::Float(32 | 64)) => float(1.0),
            ("smin" | "smax" | "umin" | "umax", Type::Int(_)) | ("fmin" | "fmax", Type::Float(64)) | ("any-of", _) => {
                Some(self.start.clone())
            }
            _ => None,
        };
        identity.ok_or(Failure::Skipped("a reduction has a type that is not computed"))
    }

    fn rounded(&self, double: Value) -> Option<Value> {
        if self.ty == Type::Float(32) { floats::rounded(&double) } else { Some(double) }
    }

    pub fn apply(&self, a: Value, b: Value) -> Option<Value> {
        let on_bits = |op| binary(op, Flags::empty(), &a, &b).ok();
        let wide = |value: &Value| floats::extended(value).unwrap_or_else(|| value.clone());
        let on_floats = |op| self.rounded(floats::binary(op, Flags::empty(), "", &wide(&a), &wide(&b))?);
        match self.name {
            "any-of" => Some(if b == self.start { a } else { b }),
            _ if a == Value::Poison || b == Value::Poison => Some(Value::Poison),
            "add" => on_bits(BinaryOp::Add),
            "mul" => on_bits(BinaryOp::Mul),
            "and" => on_bits(BinaryOp::And),
            "or" => on_bits(BinaryOp::Or),
            "xor" => on_bits(BinaryOp::Xor),
            "fadd" => on_floats(FloatOp::Add),
            "fmul" => on_floats(FloatOp::Mul),
            "fmin" => floats::intrinsic(self.intrinsic.unwrap_or("minnum"), Flags::empty(), &[a, b]),
            "fmax" => floats::intrinsic(self.intrinsic.unwrap_or("maxnum"), Flags::empty(), &[a, b]),
            extremum => on_integers(extremum, &[&a, &b]),
        }
    }
}

/// Applies to a total the casts and masks that lead up to `last`.
pub(super) fn narrowed(machine: &mut Machine<'_>, last: ValueId, total: Value) -> Option<Value> {
    let function = machine.function;
    let steps = std::iter::successors(Some(last), |&step| match function[step].op {
        Op::Cast { value, .. } => Some(value),
        Op::Binary { op: BinaryOp::And, lhs, rhs, .. } if function[rhs].op.as_int().is_some() => Some(lhs),
        _ => None,
    });
    let steps: Vec<_> = steps.collect();
    let (Value::Int(int), Type::Int(width)) = (&total, function[*steps.last()?].ty) else { return Some(total) };
    machine.drops_flags = true;
    steps.windows(2).rev().try_fold(Value::Int(int.resize(width, false)), |value, pair| {
        machine.state.values[pair[1].index()] = Some(value);
        machine.evaluate(pair[0]).ok()
    })
}
