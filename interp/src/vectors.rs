//! Vector constants, and the instructions that move lanes around.

use depan_ir::{Scalar, Type, ValueId};
use rug::Integer;

use crate::machine::{Machine, lanes_of};
use crate::{Int, Pointer, Value};

impl Machine<'_> {
    /// A constant that the reader keeps as text. Only vectors of integers and of zeros are computed.
    pub fn constant(&self, text: &str, ty: Type) -> Value {
        let Some((_, scalar)) = lanes_of(ty) else { return Value::opaque(text) };
        let lane = |element: &str| match (element.split_whitespace().last().unwrap_or(""), scalar) {
            ("poison", _) => Value::Poison,
            ("null" | "zeroinitializer", Scalar::Ptr(_)) => Value::Pointer(Pointer { address: 0, origin: None }),
            ("false" | "zeroinitializer", Scalar::Int(width) | Scalar::Float(width)) => Value::Int(Int::new(width, 0)),
            ("true", _) => Value::bool(true),
            (digits, Scalar::Int(width)) if let Ok(value) = digits.parse::<Integer>() => {
                Value::Int(Int::from_integer(width, &value))
            }
            _ => Value::opaque(element),
        };
        if let Some(element) = text.strip_prefix("splat").filter(|rest| rest.matches('(').count() == 1) {
            lane(element.trim_end_matches(')'))
        } else if text.contains('(') {
            Value::opaque(text)
        } else if let Some(elements) = text.strip_prefix('<') {
            Value::Parts(elements.trim_end_matches('>').split(',').map(lane).collect())
        } else {
            lane(text)
        }
    }

    /// An instruction that the reader knows only to touch no memory.
    pub fn pure(&self, opcode: &str, operands: &[ValueId], ty: Type) -> Value {
        let values: Vec<_> = operands.iter().map(|&id| self.state.get(id)).collect();
        let lanes = |ty| lanes_of(ty).map_or(0, |(lanes, _)| lanes as usize);
        let at_position = |index: &Value, count: usize, found: &dyn Fn(usize) -> Value| match index {
            Value::Int(index) => {
                index.to_u128().filter(|&i| i < count as u128).map_or(Value::Poison, |i| found(i as usize))
            }
            other => Value::tainted(&[other]),
        };
        let first_lanes = operands.first().map_or(0, |&id| lanes(self.function[id].ty));
        match (opcode, &values[..]) {
            ("extractelement", [vector, index]) => at_position(index, first_lanes, &|lane| vector.part(lane).clone()),
            ("insertelement", &[vector, element, index]) => at_position(index, first_lanes, &|at| {
                Value::Parts((0..first_lanes).map(|i| if i == at { element } else { vector.part(i) }.clone()).collect())
            }),
            ("shufflevector", &[first, second, mask]) => {
                let source =
                    |i: usize| if i < first_lanes { first.part(i) } else { second.part(i - first_lanes) }.clone();
                Value::Parts(
                    (0..lanes(ty)).map(|lane| at_position(mask.part(lane), 2 * first_lanes, &source)).collect(),
                )
            }
            _ => Value::opaque((opcode, values)),
        }
    }
}
