//! A value for `vscale`, which the sizes of scalable vectors are multiples of but which no operand names.

use crate::{Function, GepStep, Op, Type, Value, ValueId};

const NAME: &str = "vscale";

impl Function<'_> {
    /// The constant that stands for `vscale`, a positive `i32` read unsigned, if the function depends on it.
    pub fn vscale(&self) -> Option<ValueId> {
        let is_vscale = matches!(self.values.last()?, Value { op: Op::Constant { .. }, text: NAME, .. });
        is_vscale.then(|| ValueId::new(self.values.len() - 1))
    }

    pub(crate) fn add_vscale_if_used(&mut self) {
        let depends = |value: &Value<'_>| match &value.op {
            Op::Gep { steps, .. } => steps.iter().any(|step| matches!(step, GepStep::Scaled { scalable: true, .. })),
            Op::Call(call) if call.intrinsic().is_some_and(|name| name.starts_with(NAME)) => true,
            _ => matches!(value.ty, Type::Vector { scalable: true, .. }),
        };
        if self.values.iter().any(depends) {
            self.values.push(Value::new(Op::literal(), Type::Int(32), NAME));
        }
    }
}
