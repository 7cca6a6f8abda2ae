//! Runs the body of a called function, and shows its accesses as those of the call.

use depan_ir::{ControlFlow, Function, ValueId};
use smallvec::SmallVec;

use crate::halt::Halt;
use crate::machine::Machine;
use crate::{Access, Interpreter, Observer, State, Value};

/// A deeper recursion would overflow the interpreter's own stack.
const MAX_DEPTH: u32 = 16;

struct AsCall<'a> {
    caller: &'a mut dyn Observer,
    instruction: ValueId,
    iterations: SmallVec<[u64; 4]>,
}

impl Observer for AsCall<'_> {
    fn access(&mut self, state: &State, access: &Access<'_>) {
        self.caller.access(state, &Access { instruction: self.instruction, iterations: &self.iterations, ..*access });
    }
}

pub(crate) fn run_callee<'a>(
    caller: &mut Machine<'a>,
    callee: &'a Function<'a>,
    args: &[Value],
) -> Result<Value, Halt> {
    let flow = ControlFlow::new(callee);
    let interpreter = Interpreter::new(caller.module, callee, &flow);
    let runs = caller.depth < MAX_DEPTH && interpreter.is_supported() && args.len() == callee.arguments.len();
    let instruction = match caller.at {
        Some(call) if runs => call,
        _ => return Err(Halt::Unsupported("a callee cannot be run")),
    };
    let iterations = caller.iterations_around(instruction);
    let mut observer = AsCall { caller: caller.observer, instruction, iterations };
    let mut machine = interpreter.machine(caller.input, &mut observer);
    (machine.depth, machine.steps_left, machine.state.steps) =
        (caller.depth + 1, caller.steps_left, caller.state.steps);
    for (argument, value) in callee.arguments.iter().zip(args) {
        machine.state.values[argument.index()] = Some(value.clone());
    }
    std::mem::swap(&mut machine.state.memory, &mut caller.state.memory);
    let result = machine.set_up_constants(interpreter.constants()).and_then(|()| machine.run(&flow));
    std::mem::swap(&mut machine.state.memory, &mut caller.state.memory);
    caller.steps_left = machine.steps_left;
    Ok(result?.unwrap_or(Value::Poison))
}
