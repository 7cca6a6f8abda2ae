//! Sets a run up, and follows its control flow.

use depan_ir::{
    BlockId, ControlFlow, Function, GepStep, GlobalId, GlobalKind, LoopId, ModRef, Module, Op, ParamAttributes,
    ParamFlags, PromiseFlags, Scalar, Switch, Type, ValueId,
};
use smallvec::SmallVec;

use crate::end::Halt;
use crate::memory::{Memory, Origin};
use crate::{Argument, End, Input, Int, Observer, Pointer, State, Undefined, Value};

/// Wider integers, and vectors with more bits, would make one step arbitrarily slow.
const MAX_BITS: u64 = 1 << 16;

/// A function, ready to be run on any number of inputs.
pub struct Interpreter<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    /// The constants, each after its operands.
    constants: Vec<ValueId>,
    /// The loops around each block, outermost first.
    nests: Vec<SmallVec<[LoopId; 4]>>,
    /// A value whose type rules out any run.
    unsupported: Option<ValueId>,
}

impl<'a> Interpreter<'a> {
    /// Prepares `function`, which is of `module` and has the control flow `flow`.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow) -> Self {
        let layout = &module.layout;
        let width = layout.pointer_width(0);
        let is_scalable = |value: &depan_ir::Value<'_>| match &value.op {
            Op::Gep { steps, .. } => steps.iter().any(|step| matches!(step, GepStep::Scaled { scalable: true, .. })),
            _ => matches!(value.ty, Type::Vector { scalable: true, .. }),
        };
        let fits = |lanes: u32, scalar| match scalar {
            Scalar::Ptr(space) if layout.pointer_width(space) != width || layout.index_width(space) != width => false,
            Scalar::Ptr(_) if width > 64 => false,
            _ => (1..=MAX_BITS).contains(&(u64::from(lanes) * u64::from(layout.width_of(scalar)))),
        };
        let unsupported = function.value_ids().find(|&id| {
            is_scalable(&function[id]) || lanes_of(function[id].ty).is_some_and(|(lanes, scalar)| !fits(lanes, scalar))
        });
        let nests = function.block_ids().map(|block| flow.nest_of(block)).collect();
        Self { module, function, flow, constants: constants_in_order(function), nests, unsupported }
    }

    /// Runs the function once.
    pub fn run(&self, input: &Input, observer: &mut impl Observer) -> End {
        if self.unsupported.is_some() {
            return End::Unsupported(
                "a type is too wide, scalable, or a pointer of an unusual layout",
                self.unsupported,
            );
        }
        if input.arguments.len() != self.function.arguments.len() {
            return End::Unsupported("the input has the wrong number of arguments", None);
        }
        let layout = &self.module.layout;
        let state = State {
            values: vec![None; self.function.values.len()],
            iterations: vec![0; self.flow.loop_count()],
            steps: 0,
            memory: Memory::new(input, layout.pointer_width(0), layout.is_big_endian()),
        };
        let mut machine = Machine {
            module: self.module,
            function: self.function,
            nests: &self.nests,
            input,
            observer,
            state,
            steps_left: input.max_steps,
            at: None,
        };
        match machine.set_up(&self.constants).and_then(|()| machine.run(self.flow)) {
            Ok(result) => End::Returned(result),
            Err(halt) => match (machine.at, halt) {
                (Some(id), _) => halt.at(id),
                (None, Halt::Unsupported(reason)) => End::Unsupported(reason, None),
                (None, _) => End::Unsupported("the input is not valid", None),
            },
        }
    }
}

/// The number of lanes and their type. A scalar has one.
pub(crate) fn lanes_of(ty: Type) -> Option<(u32, Scalar)> {
    match ty {
        Type::Int(width) => Some((1, Scalar::Int(width))),
        Type::Float(width) => Some((1, Scalar::Float(width))),
        Type::Ptr(space) => Some((1, Scalar::Ptr(space))),
        Type::Vector { lanes, element, .. } => Some((lanes, element)),
        _ => None,
    }
}

fn constants_in_order(function: &Function<'_>) -> Vec<ValueId> {
    let is_constant = |id: ValueId| function[id].block.is_none() && !matches!(function[id].op, Op::Argument(_));
    let mut pending: Vec<_> = function.value_ids().rev().filter(|&id| is_constant(id)).map(|id| (id, false)).collect();
    let (mut seen, mut order) = (vec![false; function.values.len()], Vec::new());
    while let Some((id, operands_done)) = pending.pop() {
        if operands_done {
            order.push(id);
        } else if is_constant(id) && !std::mem::replace(&mut seen[id.index()], true) {
            pending.push((id, true));
            pending.extend(function[id].op.operands().into_iter().map(|operand| (operand, false)));
        }
    }
    order
}

/// One run.
pub(crate) struct Machine<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub nests: &'a [SmallVec<[LoopId; 4]>],
    pub input: &'a Input,
    pub observer: &'a mut dyn Observer,
    pub state: State,
    steps_left: u64,
    /// The instruction or argument being worked on.
    pub at: Option<ValueId>,
}

impl Machine<'_> {
    fn set_up(&mut self, constants: &[ValueId]) -> Result<(), Halt> {
        let (function, input) = (self.function, self.input);
        let outside = function.attributes.memory.other;
        for buffer in &input.buffers {
            let object = self.state.memory.allocate(buffer.size, 1, Some(buffer.fill))?;
            let start = self.state.memory.derive(Origin { object, allowed: outside, no_alias: false });
            self.state.memory.expose(start);
        }
        for cell in &input.cells {
            let (width, plain) = (u32::from(cell.size.max(1)) * 8, ParamAttributes::default());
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
        for &id in constants {
            self.at = Some(id);
            let value = match function[id].op {
                Op::Global(global) => self.global(global)?,
                _ => self.evaluate(id).unwrap_or_else(|_| Value::opaque(id)),
            };
            self.state.values[id.index()] = Some(value);
        }
        for &id in &function.arguments {
            self.observer.value(&self.state, id, self.state.get(id));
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
        let (constant, size) = match self.module[id].kind {
            GlobalKind::Variable { constant, size, .. } => {
                (constant, size.unwrap_or(1 << (memory.pointer_width.min(64) / 2)))
            }
            GlobalKind::Function => (true, 0),
            _ => return Ok(Value::opaque(id)),
        };
        let object = memory.allocate(size, 1, (!constant).then_some(self.input.globals))?;
        memory.objects[object].constant = constant;
        let allowed = if constant { ModRef::all() } else { self.function.attributes.memory.other };
        let pointer = memory.derive(Origin { object, allowed, no_alias: false });
        memory.expose(pointer);
        Ok(Value::Pointer(pointer))
    }

    /// Applies the attributes of an argument or result.
    pub fn constrain(&self, value: Value, attributes: &ParamAttributes) -> Result<Value, Halt> {
        let value = match value {
            Value::Parts(parts) => Value::Parts(
                parts.iter().map(|part| self.constrain(part.clone(), attributes)).collect::<Result<_, _>>()?,
            ),
            Value::Int(int) if attributes.range.as_ref().is_some_and(|range| !int.lies_in(range)) => Value::Poison,
            Value::Pointer(Pointer { address, .. })
                if address == 0 && attributes.flags.contains(ParamFlags::NON_NULL)
                    || !address.is_multiple_of(attributes.align.max(1)) =>
            {
                Value::Poison
            }
            value => value,
        };
        match (&value, attributes.dereferenceable) {
            (Value::Poison, bytes) if bytes > 0 || attributes.flags.contains(ParamFlags::NO_UNDEF) => {
                Err(Undefined::NoUndef.into())
            }
            (&Value::Pointer(pointer), bytes @ 1..) if self.state.memory.holder(pointer, bytes).is_none() => {
                Err(Undefined::BrokenPromise.into())
            }
            _ => Ok(value),
        }
    }

    pub fn charge(&mut self, steps: u64) -> Result<(), Halt> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Halt::OutOfSteps)?;
        Ok(())
    }

    fn run(&mut self, flow: &ControlFlow) -> Result<Option<Value>, Halt> {
        let function = self.function;
        let mut block = BlockId::new(0);
        self.observer.block(&self.state, block);
        loop {
            for &id in &function[block].instructions {
                let instruction = &function[id];
                if instruction.promoted {
                    continue;
                }
                self.at = Some(id);
                self.charge(1)?;
                self.state.steps += 1;
                let value = match instruction.op {
                    Op::Phi(_) | Op::Jump(_) | Op::Branch { .. } | Op::Switch { .. } | Op::Return(_) => continue,
                    _ => self.evaluate(id)?,
                };
                if instruction.ty != Type::Void {
                    self.state.values[id.index()] = Some(value);
                    self.observer.value(&self.state, id, self.state.get(id));
                }
            }
            let target = match &function[function.terminator(block)].op {
                Op::Jump(target) => *target,
                Op::Branch { condition, if_true, if_false, .. } => {
                    if self.state.get(*condition).known(Undefined::BranchOnPoison)?.is_zero() {
                        *if_false
                    } else {
                        *if_true
                    }
                }
                Op::Switch(switch) => {
                    let Switch { value, default, cases, .. } = &**switch;
                    let value = self.state.get(*value).known(Undefined::BranchOnPoison)?;
                    cases
                        .iter()
                        .find(|case| self.state.get(case.0).as_int() == Some(value))
                        .map_or(*default, |case| case.1)
                }
                Op::Call(call) if let Some(&normal) = call.successors.first() => normal,
                Op::Return(_) if function.attributes.flags.contains(PromiseFlags::NO_RETURN) => {
                    return Err(Undefined::BrokenPromise.into());
                }
                Op::Return(result) => {
                    return result
                        .map(|id| self.constrain(self.state.get(id).clone(), &function.attributes.result))
                        .transpose();
                }
                _ => return Err(Halt::Unsupported("this terminator is not interpreted")),
            };
            self.follow(flow, block, target);
            block = target;
        }
    }

    fn follow(&mut self, flow: &ControlFlow, from: BlockId, to: BlockId) {
        for &left in self.nests[from.index()].iter().rev().take_while(|&&id| !flow.contains(id, to)) {
            self.observer.loop_left(&self.state, left, (from, to), self.state.iteration(left));
        }
        let mut phis = SmallVec::<[(ValueId, Value); 8]>::new();
        for &id in &self.function[to].instructions {
            let Op::Phi(incoming) = &self.function[id].op else { break };
            let source = incoming.iter().find(|entry| entry.0 == from);
            phis.push((id, source.map_or(Value::Opaque(0), |entry| self.state.get(entry.1).clone())));
        }
        let count = phis.len();
        for (id, value) in phis {
            self.state.values[id.index()] = Some(value);
        }
        if let Some(id) = flow.loop_of(to).filter(|&id| flow[id].header == to) {
            if flow.contains(id, from) {
                self.state.iterations[id.index()] += 1;
            } else {
                self.state.iterations[id.index()] = 0;
                self.observer.loop_entered(&self.state, id);
            }
        }
        self.observer.block(&self.state, to);
        for &id in &self.function[to].instructions[..count] {
            self.observer.value(&self.state, id, self.state.get(id));
        }
    }
}
