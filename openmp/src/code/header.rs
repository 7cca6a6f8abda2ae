//! The values in the IR that stand for the parts of a `for` or `do` statement.

use depan_ir::{BinaryOp, CastOp, Op, Predicate, ValueId};
use itertools::Itertools;

use super::{LoopCode, Use};
use crate::NoDirective;

pub(crate) struct Header {
    /// The address of the loop's variable.
    pub variable: ValueId,
    /// The phi that has its value.
    pub counter: ValueId,
    /// Its first value, and its value for the next iteration.
    pub start: ValueId,
    pub next: ValueId,
    /// The comparison that ends the loop.
    pub comparison: ValueId,
    pub test: Test,
}

pub(crate) enum Test {
    /// `counter < bound` or the like, with the counter on the left.
    Bound { predicate: Predicate, bound: ValueId },
    /// Flang counts the iterations before the loop, and then counts this phi down from `count`.
    Countdown { remaining: ValueId, count: ValueId },
}

impl Header {
    /// The header of a statement whose variable has this name.
    pub fn of(code: &LoopCode<'_, '_>, name: &str) -> Result<Self, NoDirective> {
        let header = if code.is_fortran() { Self::of_do(code, name) } else { Self::of_for(code) };
        let header = header.ok_or(NoDirective::NotCanonical)?;
        let is_named = code.is_object(header.variable)
            && code.variable(header.variable).is_some_and(|variable| variable.name == name);
        if is_named { Ok(header) } else { Err(NoDirective::NotNameable(name.into())) }
    }

    fn of_for(code: &LoopCode<'_, '_>) -> Option<Self> {
        let function = code.function;
        let comparison = continuing_condition(code)?;
        let Op::ICmp { predicate, lhs, rhs, .. } = function[comparison].op else { return None };
        let as_counter = |operand: ValueId| {
            let phi = match function[operand].op {
                Op::Cast { op: CastOp::SExt | CastOp::ZExt, value, .. } => value,
                _ => operand,
            };
            (function[phi].block == Some(code.flow[code.id].header) && function.slot_of(phi).is_some()).then_some(phi)
        };
        let (counter, test) = match (as_counter(lhs), as_counter(rhs)) {
            (Some(counter), None) => (counter, Test::Bound { predicate, bound: rhs }),
            (None, Some(counter)) => (counter, Test::Bound { predicate: predicate.swapped(), bound: lhs }),
            _ => return None,
        };
        let variable = function.slot_of(counter)?;
        // The header's own step must be the only assignment.
        let uses = code.uses.of_object(variable).iter();
        uses.filter(|&&(user, kind)| kind == Use::Write && code.contains(user)).exactly_one().ok()?;
        let (start, next) = inputs(code, counter)?;
        Some(Self { variable, counter, start, next, comparison, test })
    }

    /// Flang has two forms. As a rule the counter is a phi, which it stores in the variable at the top of the body. If the body
    /// has a jump, it keeps the counter in the variable itself.
    fn of_do(code: &LoopCode<'_, '_>, name: &str) -> Option<Self> {
        let function = code.function;
        let comparison = continuing_condition(code)?;
        let Op::ICmp { predicate: Predicate::Sgt, lhs: remaining, .. } = function[comparison].op else { return None };
        let mut phis =
            function[code.test].instructions.iter().copied().filter(|&phi| matches!(function[phi].op, Op::Phi(_)));
        let (counter, variable) = if function.slot_of(remaining).is_some() {
            let is_named = |slot: &ValueId| function.source_name(*slot).is_some_and(|slot_name| slot_name == name);
            phis.find_map(|phi| Some((phi, function.slot_of(phi).filter(is_named)?)))?
        } else {
            let counter = phis.filter(|&phi| phi != remaining && function.slot_of(phi).is_none()).exactly_one().ok()?;
            let mut body = function[*code.flow.successors(code.test).first()?].instructions.iter();
            (counter, body.find_map(|&instruction| target_of_store(code, instruction, counter))?)
        };
        let (start, next) = inputs(code, counter)?;
        let test = Test::Countdown { remaining, count: inputs(code, remaining)?.0 };
        Some(Self { variable, counter, start, next, comparison, test })
    }

    /// The store after a `do` loop that gives its variable the final value, and so is still a part of the statement.
    pub fn final_store(&self, code: &LoopCode<'_, '_>) -> Option<ValueId> {
        let &first = code.function[code.exit].instructions.first()?;
        (target_of_store(code, first, self.counter) == Some(self.variable)).then_some(first)
    }

    /// Whether an object is the loop's variable, or the temporary in which flang counts down.
    pub fn owns_object(&self, code: &LoopCode<'_, '_>, object: ValueId) -> bool {
        object == self.variable
            || matches!(self.test, Test::Countdown { remaining, .. } if code.function.slot_of(remaining) == Some(object))
    }

    /// What a `do` statement adds to its variable.
    pub fn fortran_step(&self, code: &LoopCode<'_, '_>) -> Option<ValueId> {
        let Op::Binary { op: BinaryOp::Add, rhs: step, .. } = code.function[self.next].op else { return None };
        Some(step)
    }

    /// Whether a phi belongs to the statement itself, and so to no variable of the body.
    pub fn owns_phi(&self, phi: ValueId) -> bool {
        phi == self.counter || matches!(self.test, Test::Countdown { remaining, .. } if remaining == phi)
    }
}

/// The condition on which the loop goes on.
fn continuing_condition(code: &LoopCode<'_, '_>) -> Option<ValueId> {
    let Op::Branch { condition, if_false, .. } = code.function[code.function.terminator(code.test)].op else {
        return None;
    };
    (if_false == code.exit).then_some(condition)
}

/// Where an instruction stores a value, if it does, whether or not that is a promoted slot.
fn target_of_store(code: &LoopCode<'_, '_>, instruction: ValueId, stored: ValueId) -> Option<ValueId> {
    let function = code.function;
    match &function[instruction].op {
        Op::Store { access, value, .. } => (*value == stored).then_some(access.pointer),
        _ if function[instruction].opcode() == "store"
            && function.promoted_values().contains(&(instruction, stored)) =>
        {
            function.promoted_access(instruction).map(|access| access.pointer)
        }
        _ => None,
    }
}

/// What a header phi is on entry, and after an iteration.
fn inputs(code: &LoopCode<'_, '_>, phi: ValueId) -> Option<(ValueId, ValueId)> {
    let Op::Phi(inputs) = &code.function[phi].op else { return None };
    let from = |block| inputs.iter().find(|&&(from, _)| from == block).map(|&(_, value)| value);
    Some((from(code.entry)?, from(code.latch)?))
}
