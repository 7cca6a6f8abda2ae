//! A variable that is assigned under one condition, and else keeps its value.
//!
//! ```c
//! if (c) t = a[i];
//! ...
//! if (c) b[i] = t;
//! ```
//!
//! # Why the second statement never sees the old value
//!
//! The merge after the first statement keeps the old value only where `c` fails, and the second runs only where it holds.

use depan_ir::{BlockId, Op, ValueId};

use super::body::Body;
use crate::loops::conditions::Test;

/// How many branches above a use are looked at.
const MAX_GUARDS: usize = 16;

/// The test under which a select, or a phi of two inputs, is `old`. Where that test fails, it is the other input.
pub(super) fn keeps_when(body: &Body<'_>, merge: ValueId, old: ValueId) -> Option<Test> {
    match body.op(merge) {
        &Op::Select { condition, if_true, if_false, .. } => (condition != old && (if_true == old) != (if_false == old))
            .then_some(Test { condition, truth: if_true == old }),
        Op::Phi(incoming) if !body.is_in_header(merge) => {
            let (join, &[first, second]) = (body.function[merge].block?, &incoming[..]) else { return None };
            let [(kept_from, kept), (other_from, other)] =
                if first.1 == old { [first, second] } else { [second, first] };
            let fork = body.flow.immediate_dominator(join)?;
            let [when_kept, otherwise] = [kept_from, other_from].map(|from| test_before_edge(body, fork, from, join));
            when_kept
                .filter(|test| kept == old && other != old && otherwise.is_some_and(|other| other.truth != test.truth))
        }
        _ => None,
    }
}

/// The outcomes of the branches in the loop that each run of an instruction has come through.
pub(super) fn guards(body: &Body<'_>, instruction: ValueId) -> Vec<Test> {
    let Some(block) = body.function[instruction].block else { return Vec::new() };
    let above =
        std::iter::successors(body.flow.immediate_dominator(block), |&inner| body.flow.immediate_dominator(inner));
    let forks = above.take_while(|&fork| body.flow.contains(body.within, fork)).take(MAX_GUARDS);
    forks.filter_map(|fork| test_before(body, fork, block)).collect()
}

fn test_before_edge(body: &Body<'_>, fork: BlockId, from: BlockId, to: BlockId) -> Option<Test> {
    if from == fork { outcome_where(body, fork, |side| side == to) } else { test_before(body, fork, from) }
}

fn test_before(body: &Body<'_>, fork: BlockId, block: BlockId) -> Option<Test> {
    outcome_where(body, fork, |side| body.flow.predecessors(side) == [fork] && body.flow.dominates(side, block))
}

/// The outcome of a branch that leads to the one side which `is_taken`.
fn outcome_where(body: &Body<'_>, fork: BlockId, is_taken: impl Fn(BlockId) -> bool) -> Option<Test> {
    let Op::Branch { condition, if_true, if_false, .. } = *body.op(body.function.terminator(fork)) else { return None };
    (is_taken(if_true) != is_taken(if_false)).then(|| Test { condition, truth: is_taken(if_true) })
}
