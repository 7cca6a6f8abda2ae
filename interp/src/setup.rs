//! The start of a run: buffers, arguments, globals and constants.

use depan_ir::{GlobalId, GlobalKind, ModRef, Op, ParamAttributes, ParamFlags, Scalar, Type, ValueId};

use crate::halt::Halt;
use crate::machine::{Machine, lanes_of};
use crate::memory::Origin;
use crate::{Argument, Int, Pointer, Value};

impl Machine<'_> {
    /// Lays memory out and gives every argument and constant its value. Each of `constants` follows its operands.
    pub fn set_up(&mut self, constants: &[ValueId]) -> Result<(), Halt> {
        let function = self.function;
        let input = self.input;
        let outside = function.attributes.memory.other;
        for buffer in &input.buffers {
            let object = self.state.memory.allocate(buffer.size, 1, Some(buffer.fill))?;
            let start = self.state.memory.derive(Origin { object, allowed: outside, no_alias: false });
            self.state.memory.expose(start);
        }
        for cell in &input.cells {
            let width = u32::from(cell.size.max(1)) * 8;
            let plain = ParamAttributes::default();
            let value = self.bind(&cell.value, Scalar::Int(width), outside, &plain)?;
            let start = self.buffer_pointer(cell.buffer, cell.offset as i64, outside, false)?;
            let bytes = self.encode(&value, Type::Int(width), cell.size.into());
            let object = self.state.memory.holder(start, cell.size.into());
            self.state.memory.write(
                object.ok_or(Halt::Unsupported("a cell is outside its buffer"))?,
                start.address,
                &bytes,
            );
        }
        for ((&id, argument), attributes) in
            function.arguments.iter().zip(&input.arguments).zip(&function.attributes.params)
        {
            self.at = Some(id);
            let value = match (lanes_of(function[id].ty), argument) {
                (Some((_, Scalar::Int(_) | Scalar::Float(_))), Argument::Pointer { .. }) => {
                    return Err(Halt::Unsupported("a pointer is given for an argument that is none"));
                }
                (Some((_, scalar)), _) => {
                    self.bind(argument, scalar, function.attributes.memory.arguments, attributes)?
                }
                (None, _) => Value::opaque(id),
            };
            self.state.values[id.index()] = Some(self.constrain(value, attributes)?);
        }
        self.set_up_constants(constants)?;
        for &id in &function.arguments {
            self.observer.value(&self.state, id, self.state.get(id));
        }
        Ok(())
    }

    pub fn set_up_constants(&mut self, constants: &[ValueId]) -> Result<(), Halt> {
        for &id in constants {
            self.at = Some(id);
            let value = match self.function[id].op {
                Op::Global(global) => self.global(global)?,
                _ => self.evaluate(id).unwrap_or_else(|_| Value::opaque(id)),
            };
            self.state.values[id.index()] = Some(value);
        }
        Ok(())
    }

    fn buffer_pointer(&mut self, buffer: usize, offset: i64, allowed: ModRef, no_alias: bool) -> Result<Pointer, Halt> {
        if buffer >= self.input.buffers.len() {
            return Err(Halt::Unsupported("the input names a buffer that it does not have"));
        }
        let start = self.state.memory.derive(Origin { object: buffer, allowed, no_alias });
        Ok(Pointer { address: self.state.memory.wrap(start.address.wrapping_add_signed(offset)), ..start })
    }

    fn bind(
        &mut self,
        argument: &Argument,
        scalar: Scalar,
        mut allowed: ModRef,
        attributes: &ParamAttributes,
    ) -> Result<Value, Halt> {
        Ok(match (argument, scalar) {
            (Argument::Poison, _) => Value::Poison,
            (Argument::Int(address), Scalar::Ptr(_)) => {
                Value::Pointer(self.state.memory.pointer_at(address.to_u64_wrapping()))
            }
            (Argument::Int(value), _) => Value::Int(Int::from_integer(self.module.layout.width_of(scalar), value)),
            (&Argument::Pointer { buffer, offset }, _) => {
                let flags = attributes.flags;
                if flags.contains(ParamFlags::NO_WRITE) {
                    allowed.remove(ModRef::WRITE);
                }
                if flags.contains(ParamFlags::NO_READ) {
                    allowed.remove(ModRef::READ);
                }
                let no_alias = flags.intersects(ParamFlags::NO_ALIAS | ParamFlags::BY_VALUE);
                Value::Pointer(self.buffer_pointer(buffer, offset, allowed, no_alias)?)
            }
        })
    }

    fn global(&mut self, id: GlobalId) -> Result<Value, Halt> {
        let memory = &mut self.state.memory;
        if let Some(&pointer) = memory.globals.get(&id) {
            return Ok(Value::Pointer(pointer));
        }
        let (constant, size) = match self.module[id].kind {
            GlobalKind::Variable { constant, size, .. } => {
                (constant, size.unwrap_or(1 << (memory.pointer_width.min(64) / 2)))
            }
            // An intrinsic has no address, so a call of one more leaves all objects where they were.
            GlobalKind::Function if !self.module[id].name.starts_with("llvm.") => (true, 0),
            _ => return Ok(Value::opaque(id)),
        };
        let object = memory.allocate(size, 1, (!constant).then_some(self.input.globals))?;
        memory.objects[object].constant = constant;
        let allowed = if constant { ModRef::all() } else { self.function.attributes.memory.other };
        let pointer = memory.derive(Origin { object, allowed, no_alias: false });
        memory.expose(pointer);
        memory.globals.insert(id, pointer);
        Ok(Value::Pointer(pointer))
    }
}
