//! What a function does with the address of each of its variables.

use depan_ir::{CastOp, Function, Op, ValueId};
use rustc_hash::FxHashMap;

/// What one instruction does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// It computes another address in the same object.
    Offset,
    /// It passes the address to a function.
    Argument,
    /// It puts the address in this promoted stack slot, or takes it from there.
    InSlot(ValueId),
    /// It stores the address, chooses it from several, or makes a number of it. Anything may then lead to the object.
    Escape,
}

/// By object, each instruction that uses an address in it.
pub(crate) struct AddressUses {
    by_object: FxHashMap<ValueId, Vec<(ValueId, Use)>>,
}

impl AddressUses {
    pub fn of(function: &Function<'_>) -> Self {
        let mut uses = Self { by_object: FxHashMap::default() };
        for instruction in function.instructions() {
            uses.add_instruction(function, instruction);
        }
        for &(access, value) in function.promoted_values() {
            if let Some(slot) = function.promoted_access(access) {
                uses.add(function, value, access, Use::InSlot(slot.pointer));
            }
        }
        uses
    }

    pub fn of_object(&self, object: ValueId) -> &[(ValueId, Use)] {
        self.by_object.get(&object).map_or(&[], Vec::as_slice)
    }

    fn add_instruction(&mut self, function: &Function<'_>, instruction: ValueId) {
        let mut add = |pointer: ValueId, kind: Use| self.add(function, pointer, instruction, kind);
        if let Some(access) = function.promoted_access(instruction) {
            let is_store = function[instruction].opcode() == "store";
            return add(access.pointer, if is_store { Use::Write } else { Use::Read });
        }
        match &function[instruction].op {
            Op::Load(access) => add(access.pointer, Use::Read),
            Op::Store { access, value, .. } => {
                add(access.pointer, Use::Write);
                add(*value, Use::Escape);
            }
            Op::Gep { base, .. } | Op::Cast { op: CastOp::BitCast, value: base, .. } => add(*base, Use::Offset),
            Op::Call(call) => match (call.intrinsic_family(), &call.args[..]) {
                (Some("lifetime.start" | "lifetime.end"), _) => {}
                (Some("memset"), &[destination, ..]) => add(destination, Use::Write),
                (Some("memcpy" | "memmove"), &[destination, source, ..]) => {
                    add(source, Use::Read);
                    add(destination, Use::Write);
                }
                (_, arguments) => {
                    for &argument in arguments {
                        add(argument, Use::Argument);
                    }
                }
            },
            other => other.for_each_operand(|operand| add(operand, Use::Escape)),
        }
    }

    fn add(&mut self, function: &Function<'_>, pointer: ValueId, instruction: ValueId, kind: Use) {
        let object = function.without_offsets(pointer);
        let value = &function[object];
        if matches!(value.op, Op::Alloca(_) | Op::Global(_) | Op::Argument(_)) {
            self.by_object.entry(object).or_default().push((instruction, kind));
        } else if value.block.is_none() {
            // A constant may hold an address, as a descriptor does.
            value.op.for_each_operand(|part| self.add(function, part, instruction, Use::Escape));
        }
    }
}
