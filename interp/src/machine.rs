//! One run: follows the control flow, and tells the observer.

use depan_ir::{
    BlockId, ControlFlow, Function, LoopId, Module, Op, ParamAttributes, ParamFlags, PromiseFlags, Scalar, Switch,
    Type, ValueId,
};
use smallvec::SmallVec;

use crate::halt::Halt;
use crate::{Input, Observer, Pointer, State, Undefined, Value};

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

/// One run.
pub(crate) struct Machine<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub nests: &'a [SmallVec<[LoopId; 4]>],
    pub input: &'a Input,
    pub observer: &'a mut dyn Observer,
    pub state: State,
    pub steps_left: u64,
    /// The instruction or argument being worked on.
    pub at: Option<ValueId>,
    /// How many calls deep it is. All that a callee does is one step of its caller.
    pub depth: u32,
    /// Whether flags such as `nsw`, and the range of a call's result, are ignored.
    pub drops_flags: bool,
}

impl Machine<'_> {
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

    /// The iteration of each loop around an instruction, outermost first.
    pub fn iterations_around(&self, instruction: ValueId) -> SmallVec<[u64; 4]> {
        let nest = self.function[instruction].block.map_or(&[][..], |block| &self.nests[block.index()]);
        nest.iter().map(|&id| self.state.iteration(id)).collect()
    }

    /// Takes `steps` off what [`Input::max_steps`] allows.
    pub fn charge(&mut self, steps: u64) -> Result<(), Halt> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Halt::OutOfSteps)?;
        Ok(())
    }

    /// Runs from the entry block to a `ret`, and gives its result.
    pub fn run(&mut self, flow: &ControlFlow) -> Result<Option<Value>, Halt> {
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
                self.state.steps += u64::from(self.depth == 0);
                let value = match instruction.op {
                    Op::Phi(_) => continue,
                    Op::Jump(_) | Op::Branch { .. } | Op::Switch { .. } | Op::Return(_) => Value::Poison,
                    _ => self.evaluate(id)?,
                };
                if instruction.ty != Type::Void {
                    self.state.values[id.index()] = Some(value);
                    self.observer.value(&self.state, id, self.state.get(id));
                }
                self.observer.executed(&self.state, id);
            }
            let target = match &function[function.terminator(block)].op {
                Op::Return(_) if function.attributes.flags.contains(PromiseFlags::NO_RETURN) => {
                    return Err(Undefined::BrokenPromise.into());
                }
                Op::Return(result) => {
                    return result
                        .map(|id| self.constrain(self.state.get(id).clone(), &function.attributes.result))
                        .transpose();
                }
                _ => self.target(block)?,
            };
            self.follow(flow, block, target);
            block = target;
        }
    }

    /// Where the terminator of a block goes, given the latest values.
    pub fn target(&self, block: BlockId) -> Result<BlockId, Halt> {
        match &self.function[self.function.terminator(block)].op {
            Op::Jump(target) => Ok(*target),
            Op::Branch { condition, if_true, if_false, .. } => {
                Ok(if self.state.get(*condition).known(Undefined::BranchOnPoison)?.is_zero() {
                    *if_false
                } else {
                    *if_true
                })
            }
            Op::Switch(switch) => {
                let Switch { value, default, cases, .. } = &**switch;
                let value = self.state.get(*value).known(Undefined::BranchOnPoison)?;
                Ok(cases
                    .iter()
                    .find(|&&(label, _)| self.state.get(label).as_int() == Some(value))
                    .map_or(*default, |&(_, target)| target))
            }
            Op::Call(call) if let Some(&normal) = call.successors.first() => Ok(normal),
            _ => Err(Halt::Unsupported("this terminator is not interpreted")),
        }
    }

    /// Takes an edge: leaves and enters loops, and sets all phis of `to` at once.
    fn follow(&mut self, flow: &ControlFlow, from: BlockId, to: BlockId) {
        for &left in self.nests[from.index()].iter().rev().take_while(|&&id| !flow.contains(id, to)) {
            self.observer.loop_left(&self.state, left, (from, to), self.state.iteration(left));
        }
        let mut phis = SmallVec::<[(ValueId, Value); 8]>::new();
        for &id in &self.function[to].instructions {
            let Op::Phi(incoming) = &self.function[id].op else { break };
            let source = incoming.iter().find(|&&(predecessor, _)| predecessor == from);
            phis.push((id, source.map_or(Value::Opaque(0), |&(_, value)| self.state.get(value).clone())));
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
