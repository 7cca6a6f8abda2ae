//! What is worked out once for a function, whatever the input.

use depan_ir::{ControlFlow, Function, GepStep, LoopId, Module, Op, Scalar, Type, ValueId};
use smallvec::SmallVec;

use crate::halt::Halt;
use crate::machine::{Machine, lanes_of};
use crate::memory::Memory;
use crate::{End, Input, Observer, State};

/// Wider integers, and vectors with more bits, would make one step arbitrarily slow.
const MAX_BITS: u64 = 1 << 16;

/// A function, ready to be run on any number of inputs.
pub struct Interpreter<'a> {
    module: &'a Module<'a>,
    pub(crate) function: &'a Function<'a>,
    pub(crate) flow: &'a ControlFlow,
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
        self.run_on(&mut self.machine(input, observer))
    }

    pub(crate) fn is_supported(&self) -> bool {
        self.unsupported.is_none()
    }

    pub(crate) fn constants(&self) -> &[ValueId] {
        &self.constants
    }

    /// A machine that has not been set up.
    pub(crate) fn machine<'m>(&'m self, input: &'m Input, observer: &'m mut dyn Observer) -> Machine<'m> {
        let layout = &self.module.layout;
        let state = State {
            values: vec![None; self.function.values.len()],
            iterations: vec![0; self.flow.loop_count()],
            steps: 0,
            memory: Memory::new(input, layout.pointer_width(0), layout.is_big_endian()),
        };
        Machine {
            module: self.module,
            function: self.function,
            nests: &self.nests,
            input,
            observer,
            state,
            steps_left: input.max_steps,
            at: None,
            depth: 0,
            drops_flags: false,
        }
    }

    pub(crate) fn run_on(&self, machine: &mut Machine<'_>) -> End {
        if self.unsupported.is_some() {
            return End::Unsupported(
                "a type is too wide, scalable, or a pointer of an unusual layout",
                self.unsupported,
            );
        }
        if machine.input.arguments.len() != self.function.arguments.len() {
            return End::Unsupported("the input has the wrong number of arguments", None);
        }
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

fn constants_in_order(function: &Function<'_>) -> Vec<ValueId> {
    let is_constant = |id: ValueId| function[id].block.is_none() && !matches!(function[id].op, Op::Argument(_));
    let mut pending: Vec<_> = function.value_ids().rev().filter(|&id| is_constant(id)).map(|id| (id, false)).collect();
    let mut seen = vec![false; function.values.len()];
    let mut order = Vec::new();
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
