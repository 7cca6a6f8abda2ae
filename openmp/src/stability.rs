//! Whether a loop's header gives the same start, bound and step whenever it is evaluated.
//!
//! # Why that is needed
//!
//! The program evaluates the start once, and in Fortran the bound and the step too. Under a directive each thread evaluates
//! all three, perhaps more than once, and perhaps after another thread has run some iterations. So they may have no effect,
//! and may read nothing that the loop writes.
//!
//! C evaluates the bound and the step in each iteration, so the plan has already shown that they do not change. But it may
//! have done so under its checks, and OpenMP counts the iterations even where those fail.

use depan::Analyser;
use depan_ir::{Function, Op, ValueId};

use crate::NoDirective;
use crate::code::{Header, LoopCode, Test, Use, Writes, body_called};

/// Checks what the statement evaluates before the loop.
pub(crate) fn check_evaluation_before_loop(
    code: &LoopCode<'_, '_>,
    header: &Header,
    analyser: &Analyser<'_>,
) -> Result<(), NoDirective> {
    let function = code.function;
    let writes = Writes::new(code, analyser);
    for instruction in evaluated_before_loop(code) {
        if has_effect(code, header, instruction) {
            return Err(NoDirective::HeaderHasEffect);
        }
        let is_changed = match function.promoted_access(instruction) {
            Some(slot) => function[instruction].opcode() == "load" && is_written_in_loop(code, slot.pointer),
            None => code.original_reader(instruction).is_none_or(|reader| {
                code.instructions().any(|writer| {
                    analyser.may_overwrite_during(code.id, writer, reader) && writes.may_overwrite(writer, reader)
                })
            }),
        };
        if is_changed {
            return Err(NoDirective::HeaderChanges);
        }
    }
    Ok(())
}

/// Checks the test of a C loop, whether or not the plan's checks pass.
pub(crate) fn check_test(
    code: &LoopCode<'_, '_>,
    header: &Header,
    analyser: &mut Analyser<'_>,
    plan_has_checks: bool,
) -> Result<(), NoDirective> {
    let Test::Bound { bound, .. } = header.test else { return Ok(()) };
    let is_before_body = |&instruction: &ValueId| {
        let block = code.function[instruction].block;
        block.is_some_and(|block| block == code.test || !code.flow.dominates(code.test, block))
    };
    if code.instructions().filter(is_before_body).any(|instruction| has_effect(code, header, instruction)) {
        return Err(NoDirective::HeaderHasEffect);
    }
    let scev = analyser.scev();
    let is_invariant = scev.expression(bound).is_some_and(|bound| scev.is_invariant(bound, code.id));
    if !plan_has_checks || is_invariant {
        return Ok(());
    }
    // The core does not look into callees.
    let writes = Writes::new(code, analyser);
    let is_changed = |read: ValueId| match code.function.promoted_access(read) {
        Some(slot) => {
            slot.pointer != header.variable
                && is_written_in_loop(code, slot.pointer)
                && code.variable(slot.pointer).is_some_and(|own| !code.source.declares(&own))
        }
        None => code.instructions().any(|writer| writes.may_overwrite(writer, read)),
    };
    if code.instructions().filter(is_before_body).any(is_changed) { Err(NoDirective::HeaderChanges) } else { Ok(()) }
}

fn evaluated_before_loop<'c>(code: &'c LoopCode<'_, '_>) -> impl Iterator<Item = ValueId> + 'c {
    let function = code.function;
    let flow = code.flow;
    let before = function.block_ids().filter(move |&block| !flow.dominates(flow[code.id].header, block));
    let instructions = before.flat_map(move |block| function[block].instructions.iter().copied());
    instructions.filter(|&instruction| is_of_interest(function, instruction) && code.source.is_in_header(instruction))
}

/// Arithmetic and branches can neither have an effect nor see one.
fn is_of_interest(function: &Function<'_>, instruction: ValueId) -> bool {
    let value = &function[instruction];
    value.promoted || value.op.access().is_some() || matches!(value.op, Op::Call(_) | Op::Opaque(_) | Op::Fence)
}

/// Whether an instruction of the header does more than compute, set the loop's variable, and use temporaries.
fn has_effect(code: &LoopCode<'_, '_>, header: &Header, instruction: ValueId) -> bool {
    let function = code.function;
    let is_harmless_target = |pointer: ValueId| {
        let object = function.without_offsets(pointer);
        let is_temporary = matches!(function[object].op, Op::Alloca(_))
            && code.variable(object).is_none_or(|variable| code.source.declares(&variable));
        object == header.variable || is_temporary
    };
    if let Some(slot) = function.promoted_access(instruction) {
        return function[instruction].opcode() == "store" && !is_harmless_target(slot.pointer);
    }
    match &function[instruction].op {
        Op::Load(access) => access.volatile || access.ordering != depan_ir::Ordering::NotAtomic,
        Op::Store { access, .. } => !is_harmless_target(access.pointer),
        Op::Call(call) => match call.intrinsic_family() {
            Some("memcpy") => !call.args.first().is_some_and(|&destination| is_harmless_target(destination)),
            Some(family) => {
                !matches!(family, "smin" | "smax" | "abs" | "lifetime.start" | "lifetime.end" | "dbg.declare")
            }
            None if body_called(code.module, function, call).is_some() => true,
            None => !matches!(call.callee_name, Some("abs" | "labs" | "llabs")),
        },
        _ => is_of_interest(function, instruction),
    }
}

fn is_written_in_loop(code: &LoopCode<'_, '_>, slot: ValueId) -> bool {
    code.uses.of_object(slot).iter().any(|&(user, kind)| kind == Use::Write && code.contains(user))
}
