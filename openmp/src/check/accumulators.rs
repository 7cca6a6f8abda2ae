//! What a loop accumulates in a variable, beyond what its plan says.

use depan::{ReductionOperator, Role, Variable};
use depan_ir::{BinaryOp, CastOp, FloatOp, Op, Type, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;

use super::guards::{self, Guard};
use super::site::Site;
use crate::code::LoopCode;
use crate::directive::Plan;
use crate::source::Construct;

/// The variables of a loop's plan that are in an object.
pub(super) fn parts_of<'a>(site: &Site<'a, '_, '_>, object: ValueId) -> Vec<&'a Variable> {
    let function = site.code().function;
    let is_in_object = |part: &&Variable| {
        part.value()
            .is_some_and(|value| function.slot_of(value).unwrap_or_else(|| function.without_offsets(value)) == object)
    };
    let plan = Plan::all(&site.analysis[site.code().id].plans).next();
    plan.into_iter().flat_map(|plan| plan.variables).filter(is_in_object).collect()
}

/// The operator by which the loop reduces a variable. A plan calls `count++` linear, but it is a sum too if nothing else uses it.
pub(super) fn operator_of(code: &LoopCode<'_, '_>, parts: &[&Variable]) -> Option<ReductionOperator> {
    match parts.iter().map(|part| &part.role).dedup().exactly_one().ok()? {
        &Role::Reduction { operator, .. } => Some(operator),
        Role::Linear { .. } => only_sums(code, parts.iter().exactly_one().ok()?.value()?),
        _ => None,
    }
}

/// The values of a loop that are computed from a header phi.
pub(super) fn running_values(
    code: &LoopCode<'_, '_>,
    phi: ValueId,
    follows: impl Fn(ValueId) -> bool,
) -> IndexSet<ValueId> {
    let mut running = IndexSet::from([phi]);
    let mut known = 0;
    while known < running.len() {
        known = running.len();
        for instruction in code.instructions().filter(|&instruction| follows(instruction)) {
            if code.function[instruction].op.operands().iter().any(|operand| running.contains(operand)) {
                running.insert(instruction);
            }
        }
    }
    running
}

fn only_sums(code: &LoopCode<'_, '_>, phi: ValueId) -> Option<ReductionOperator> {
    let function = code.function;
    let (slot, running) = (function.slot_of(phi)?, running_values(code, phi, |_| true));
    let is_step = |&value: &ValueId| match function[value].op {
        Op::Phi(_) => function.slot_of(value) == Some(slot),
        Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } | Op::Float { op: FloatOp::Add, lhs, rhs, .. } => {
            running.contains(&lhs) != running.contains(&rhs)
        }
        Op::Binary { op: BinaryOp::Sub, rhs, .. } | Op::Float { op: FloatOp::Sub, rhs, .. } => !running.contains(&rhs),
        _ => false,
    };
    let stays_in_slot = |&(access, value): &(ValueId, ValueId)| {
        let is_on_slot = function.promoted_access(access).is_some_and(|own| own.pointer == slot);
        !code.contains(access) || is_on_slot == running.contains(&value)
    };
    let is_float = matches!(function[phi].ty, Type::Float(_));
    (running.iter().all(is_step) && function.promoted_values().iter().all(stays_in_slot)).then_some(if is_float {
        ReductionOperator::FAdd
    } else {
        ReductionOperator::Add
    })
}

/// Whether a variable is 0 or 1 before the loop and after each step, so that `||` does what `|` does.
pub(super) fn holds_only_truth_values(code: &LoopCode<'_, '_>, parts: &[&Variable]) -> bool {
    let function = code.function;
    let Some(phi) =
        parts.iter().exactly_one().ok().filter(|part| part.accesses.is_empty()).and_then(|part| part.value())
    else {
        return false;
    };
    let mut sources = IndexSet::from([phi]);
    let mut visited = 0;
    while let Some(&source) = sources.get_index(visited) {
        visited += 1;
        match &function[source].op {
            Op::Phi(_) | Op::Binary { op: BinaryOp::And | BinaryOp::Or, .. } => {
                sources.extend(function[source].op.operands())
            }
            Op::Cast { op: CastOp::ZExt, value, .. } if function[*value].ty == Type::Int(1) => {}
            Op::Int(constant) if matches!(constant.to_i64(), Some(0 | 1)) => {}
            _ => return false,
        }
    }
    true
}

/// Whether all accesses to a reduction's variable have one guard, and each guarded block makes whole updates.
pub(super) fn is_guarded_reduction<'s>(site: &Site<'_, '_, 's>, object: ValueId, parts: &[&Variable]) -> bool {
    let code = site.code();
    let function = code.function;
    let listed = parts.iter().flat_map(|part| &part.accesses).map(|&access| site.analysis[access].instruction);
    let promoted = code.accesses_to(object).map(|(access, _)| access).filter(|&access| function[access].promoted);
    let accesses: IndexSet<ValueId> = listed.chain(promoted).collect();
    let guarded = code
        .instructions()
        .filter(|access| accesses.contains(access))
        .map(|access| (access, guards::of(site, access)))
        .collect_vec();
    let Ok(guard @ (Guard::Atomic | Guard::Critical(_))) =
        guarded.iter().map(|&(_, (guard, _))| guard).all_equal_value()
    else {
        return false;
    };
    let blocks = guarded.iter().into_group_map_by(|(_, (_, construct))| construct.map(|construct| construct.line()));
    let is_whole_update = |block: &Vec<&(ValueId, (Guard<'_>, Option<&Construct>))>| {
        let (&&(first, (_, Some(construct))), &&(last, _)) = (&block[0], &block[block.len() - 1]) else {
            return false;
        };
        let is_in_block = |&other: &ValueId| guards::of(site, other).1.is_some_and(|own| own.is_same_as(construct));
        let is_store = |&other: &ValueId| function[other].opcode() == "store";
        // `atomic` guards only what its statement assigns.
        let is_atomic_update = || {
            let mut later = code.instructions().skip_while(|&other| other != last).skip(1).take_while(is_in_block);
            block.len() == 2
                && !later.any(|other| is_store(&other))
                && ["read", "write", "capture", "compare"]
                    .iter()
                    .all(|clause| construct.directive.clause(clause).is_none())
        };
        let is_call = |access: ValueId| matches!(function[access].op, Op::Call(_));
        (function[first].opcode() == "load" || is_call(first))
            && (is_store(&last) || is_call(last))
            && (guard != Guard::Atomic || !is_call(first) && !is_call(last) && is_atomic_update())
    };
    operator_of(code, parts).is_some() && blocks.values().all(is_whole_update)
}
