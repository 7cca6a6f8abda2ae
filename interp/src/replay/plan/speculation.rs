//! Runs the lanes that come after the one that leaves, to see that they only read and do not fault.

use depan_ir::{BinaryOp, BlockId, Op, Type, ValueId};
use rustc_hash::FxHashSet;

use super::body::Body;
use super::lanes::{Lane, Runner};
use crate::effects::Resource;
use crate::replay::Failure;

/// Stands for any number of lanes.
const MAX_LANES: u64 = 300;

/// Runs the last iteration again as the first of `width` lanes. They stop only at an exit that has a count.
pub(super) fn run_past_exit(runner: &mut Runner<'_, '_>, width: u64) -> Result<(), Failure> {
    let body = runner.body;
    let entry = runner.entry;
    let function = body.function;
    let recording = body.recording;
    let writes = |&at: &usize| {
        recording.effects_of(at).iter().any(|effect| effect.writes && effect.resource != Resource::Progress)
    };
    if let Some(at) = entry.span().find(writes) {
        return Err(Failure::Unsafe(recording.instances[at].id));
    }
    // No recorded instance stands for what it runs.
    let mut lane = Lane::new(body, entry.count(), None);
    lane.values.extend(body.phis.iter().map(|&(phi, _)| (phi, recording.phi_value(entry, entry.count() - 1, phi))));
    let moves = |pointer| body.slice(pointer, |_| false).into_iter().any(|value| body.is_header_phi(value));
    let is_data = |&id: &ValueId| function[id].op.access().is_some_and(|access| moves(access.pointer));
    let data: FxHashSet<_> = body.instructions().filter(is_data).collect();
    let mut from_data = FxHashSet::default();
    let mut lanes_left = width.min(MAX_LANES);
    while lanes_left > 0 {
        let block = lane.block;
        let terminator = function.terminator(lane.block);
        for &id in function[block].instructions[lane.position..].iter().filter(|&&id| id != terminator) {
            if matches!(function[id].op, Op::Store { .. }) {
                return Err(Failure::Unsafe(id));
            } else if !function[id].promoted {
                runner.execute(&mut lane, id).map_err(|_| Failure::Unsafe(id))?;
                let is_from_data = data.contains(&id) || follows_data(runner, &lane, id, &from_data);
                _ = if is_from_data { from_data.insert(id) } else { from_data.remove(&id) };
            }
        }
        // A mask that is poison lets the lane do anything, so nothing more can be told.
        let Ok(mut target) = runner.target(&lane, block) else { break };
        let is_decided_by_data = function[terminator].op.tested().is_some_and(|tested| from_data.contains(&tested));
        if !body.flow.contains(body.id, target) {
            if !is_decided_by_data {
                break;
            }
            let Some(onward) = body.onward(block).next() else { break };
            target = onward;
        } else if is_decided_by_data && skips_a_test(body, block, target) {
            target = body.onward(block).find(|&other| other != target).unwrap_or(target);
        }
        let phis = function[target].instructions.iter().map_while(|&phi| Some((phi, body.incoming(phi, block)?)));
        for (phi, is_from_data) in phis.map(|(phi, source)| (phi, from_data.contains(&source))).collect::<Vec<_>>() {
            _ = if is_from_data { from_data.insert(phi) } else { from_data.remove(&phi) };
        }
        runner.follow(&mut lane, target);
        lanes_left -= u64::from(target == body.header);
    }
    Ok(())
}

/// Whether an edge is the short cut of `&&` or `||`, which settles a phi of truth values.
fn skips_a_test(body: &Body<'_>, from: BlockId, to: BlockId) -> bool {
    let settled = body.function[to].instructions.iter().map_while(|&phi| body.incoming(phi, from));
    settled.map(|source| &body.function[source]).any(|source| source.ty == Type::Int(1) && source.op.as_int().is_some())
}

/// Whether loaded data decided the result. It did not where the other half of `&&` or `||` settles the matter.
fn follows_data(runner: &Runner<'_, '_>, lane: &Lane, id: ValueId, from_data: &FxHashSet<ValueId>) -> bool {
    let instruction = &runner.body.function[id];
    let is_surely = |value: ValueId, truth: bool| {
        !from_data.contains(&value) && runner.value(lane, value).as_int().is_some_and(|bit| bit.is_zero() != truth)
    };
    match instruction.op {
        Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs, .. }
            if instruction.ty == Type::Int(1)
                && [lhs, rhs].into_iter().any(|half| is_surely(half, op == BinaryOp::Or)) =>
        {
            false
        }
        Op::Select { condition, if_true, .. } if is_surely(condition, true) => from_data.contains(&if_true),
        Op::Select { condition, if_false, .. } if is_surely(condition, false) => from_data.contains(&if_false),
        Op::Select { if_true, if_false, .. }
            if instruction.ty == Type::Int(1)
                && [true, false].into_iter().any(|truth| is_surely(if_true, truth) && is_surely(if_false, truth)) =>
        {
            false
        }
        ref op => op.operands().iter().any(|operand| from_data.contains(operand)),
    }
}
