//! Runs a loop as a plan says.
//!
//! Unlike the other replays, the lanes here follow their own branches and may compute other values than the recording
//! has, since each has its own copy of a variable. The recording gives them only what a client computes before the
//! loop: the number of iterations, and the linear variables. What comes before and after the loop is replayed as usual,
//! so a value or a byte that is wrong shows as soon as it is used, or else at the end.

mod body;
mod carried;
mod copies;
mod counting;
mod delays;
mod lanes;
mod results;
mod speculation;
mod threads;
mod vector;

use std::ops::Range;

use depan_ir::{ControlFlow, Function, LoopId, Op, ValueId};
use fastrand::Rng;

use super::Failure;
use super::control::rank_blocks;
use super::operators::instructions_of;
use super::recording::Entry;
use super::run::Replay;
use crate::Value;
use body::Body;
use carried::Carried;
use lanes::{Lane, Runner};
use results::{publish, unlisted_results};

/// How a loop may run, and what has to be done about its variables.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The order of the iterations and their accesses.
    pub schedule: Schedule,
    /// What iterations do not share. They share any other header phi, but for one counter that moves by a fixed step.
    pub variables: Vec<Variable>,
    /// Whether the iteration that leaves the loop has to run by itself, after all others.
    pub scalar_tail: bool,
    /// Whether lanes run past the exits that test what the loop loads. Otherwise each exit must be known on entry.
    pub speculates: bool,
    /// Whether a floating-point result may be rounded differently.
    pub reassociates: bool,
    /// Whether, in lockstep, an access that needs a later one may wait for it. So then do those that conflict with it.
    pub lets_accesses_wait: bool,
}

impl Plan {
    /// Lockstep as a vectorizer has it that is told only the roles of the header phis. The accesses keep the order of the
    /// text as far as the phis let them, and the iteration that leaves the loop runs by itself.
    pub fn plain_lockstep(function: &Function<'_>, flow: &ControlFlow, id: LoopId, width: u64) -> Self {
        let may_have_effects = |&value: &ValueId| {
            let instruction = &function[value];
            !instruction.promoted
                && (instruction.op.access().is_some() || matches!(instruction.op, Op::Call(_) | Op::Fence))
        };
        let order = instructions_of(function, flow, id).filter(may_have_effects).collect();
        let schedule = Schedule::Lockstep { width, order, keeps_order: false };
        Self { scalar_tail: true, lets_accesses_wait: true, ..Self::new(schedule) }
    }

    /// A plan that needs nothing else.
    pub fn new(schedule: Schedule) -> Self {
        Self {
            schedule,
            variables: Vec::new(),
            scalar_tail: false,
            speculates: false,
            reassociates: false,
            lets_accesses_wait: false,
        }
    }
}

/// The order in which a [`Plan`] runs the iterations. The lanes of a loop that has loops inside interleave at random.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// In groups, with each access for all lanes before the next. Any other instruction needs its operands for all lanes.
    Lockstep {
        /// The most lanes in a group.
        width: u64,
        /// The loop's accesses.
        order: Vec<ValueId>,
        /// Whether they run in that order. Otherwise they follow some order of the blocks that follows their edges.
        keeps_order: bool,
    },
    /// By threads, which take the iterations in a random order and run at random speeds.
    Parallel,
}

/// A scalar or an object that iterations do not share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// A header phi or its promoted stack slot, a value that is used after the loop, or a pointer to the memory.
    pub value: ValueId,
    /// What is done about it.
    pub role: Role,
    /// The instructions that go to a copy of the memory. For a phi, the stores that are done once, with its total.
    pub accesses: Vec<ValueId>,
    /// Whether each iteration's copy starts as the variable is before the loop, and not undefined.
    pub is_copied_in: bool,
}

impl Variable {
    /// A variable that is not copied in.
    pub fn new(value: ValueId, role: Role, accesses: Vec<ValueId>) -> Self {
        Self { value, role, accesses, is_copied_in: false }
    }
}

/// What is done about a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Each iteration has a copy, which starts undefined and is then dropped.
    Private,
    /// The same, but that of the last iteration is kept.
    Last,
    /// The same, but that of the last iteration that assigns it is kept.
    LastAssigned,
    /// It is computed from the iteration number.
    Linear,
    /// Each lane or thread has a copy, and this [operator](super::Reduction::operator) combines them, element
    /// by element.
    Reduction(&'static str),
    /// Each lane has a copy, and that of the lane with the best copy of a minimum or maximum is kept.
    Position {
        /// The header phi of that reduction.
        of: ValueId,
        /// Whether a tie goes to the lane that assigned it last, and not first.
        keeps_last: bool,
    },
    /// It is a value of the lane before.
    FixedOrder,
    /// It is the running sum of gains that are not negative and do not depend on it.
    Cursor,
}

/// Lanes that follow their own branches may take more steps than the recording did.
const STEP_ALLOWANCE: u64 = 4;

pub(super) fn run<'r>(
    mut replay: Replay<'r>,
    id: LoopId,
    entries: impl Iterator<Item = &'r Entry>,
    plan: &Plan,
    seed: u64,
) -> Result<bool, Failure> {
    let recording = replay.recording;
    let memory = &mut replay.machine.state.memory;
    // A lane may read what the recording did not, which `noalias` would hold against a later write.
    memory.has_no_alias = false;
    memory.log.0 = Some(Vec::new());
    replay.machine.steps_left = replay.machine.steps_left.saturating_mul(STEP_ALLOWANCE);
    let body = Body::new(recording, id, plan);
    let mut rng = Rng::with_seed(seed);
    let mut done = 0;
    let mut has_company = false;
    for entry in entries {
        replay.catch_up(done..entry.span().start)?;
        has_company |= run_entry(&mut Runner::new(&mut replay, &body, entry), &mut rng)?;
        done = entry.span().end;
    }
    replay.run_rest(done..recording.instances.len())?;
    replay.finish().map(|_| has_company)
}

fn run_entry(runner: &mut Runner<'_, '_>, rng: &mut Rng) -> Result<bool, Failure> {
    let body = runner.body;
    let entry = runner.entry;
    let plan = runner.body.plan;
    // A value that is not computed has the name of how it came about, which another grouping changes.
    let mut steps = body.recording.instances[entry.span()].iter().filter(|step| body.partials.contains(&step.id));
    if steps.any(|step| matches!(step.value, Some(Value::Opaque(_)))) {
        return Err(Failure::Skipped("a reduction has terms that are not computed"));
    }
    let mut roles = counting::roles_on_entry(body, entry)?;
    if plan.lets_accesses_wait
        && let Schedule::Lockstep { width, .. } = plan.schedule
    {
        delays::check_last_group(body, entry, &roles, width)?;
    }
    if plan.lets_accesses_wait && !body.is_acyclic {
        delays::take_from_recording(body, entry, &mut roles)?;
    }
    let mut carried: Vec<_> = roles.into_iter().map(|(phi, role)| Carried::new(body, entry, phi, role)).collect();
    // A client may always leave the last iteration to scalar code, and has to where that ends half-way through a copy.
    let has_copies = plan.variables.iter().any(|variable| variable.role != Role::Linear);
    let has_tail = plan.scalar_tail
        || plan.speculates
        || !body.latches().iter().all(|&latch| body.flow.dominates(runner.exiting, latch))
        || has_copies && (!body.ends_iteration(runner.exiting) || rng.bool());
    let together = entry.count() - usize::from(has_tail);
    let last = match plan.schedule {
        Schedule::Lockstep { width, ref order, keeps_order } => {
            let mut order = order.clone();
            if !keeps_order {
                let ranks = rank_blocks(body.flow, body.id, rng.u64(..));
                let place =
                    |id: ValueId| (body.function[id].block.and_then(|at| ranks.get(&at)), body.function[id].position);
                order.sort_by_key(|&access| place(access));
            }
            let mut last = None;
            for group in groups(together, width, rng) {
                last = if body.is_acyclic {
                    vector::run(runner, &mut carried, group, &order)?
                } else {
                    threads::run(runner, &mut carried, group.map(|number| vec![number]).collect(), rng)?
                };
            }
            last
        }
        Schedule::Parallel => {
            let mut lists = threads::deal(together, rng);
            if carried.iter().any(|variable| matches!(variable.role, Some(Role::Position { .. }))) {
                lists.iter_mut().for_each(|list| list.sort_unstable());
            }
            threads::run(runner, &mut carried, lists, rng)?
        }
    };
    let totals = carried.iter().map(|variable| variable.total(runner, &carried)).collect::<Result<Vec<_>, _>>()?;
    runner.merge_copies(together, &carried, &totals)?;
    if plan.speculates
        && let Schedule::Lockstep { width, .. } = plan.schedule
    {
        speculation::run_past_exit(runner, width)?;
    }
    let last = match last {
        Some(mut lane) if !has_tail => {
            for result in unlisted_results(body, entry) {
                lane.values.insert(result, Value::opaque(("unlisted", result)));
            }
            // A position is computed from its reduction, so it comes second.
            let mut pairs: Vec<_> = carried.iter().zip(totals).collect();
            pairs.sort_by_key(|(variable, _)| matches!(variable.role, Some(Role::Position { .. })));
            for (variable, total) in pairs {
                variable.hand_over(runner, &mut lane, total);
            }
            lane
        }
        _ => {
            let mut lane = Lane::new(body, together, None);
            lane.values.extend(carried.iter().map(|variable| variable.phi).zip(totals));
            while runner.step(&mut lane)?.is_none() {}
            lane
        }
    };
    publish(runner, &last);
    Ok(together > 1)
}

/// Full groups, after a first one that is sometimes shorter.
fn groups(count: usize, width: u64, rng: &mut Rng) -> impl Iterator<Item = Range<usize>> + use<> {
    let width = width.clamp(1, count.max(1) as u64) as usize;
    let first = if rng.u32(..4) == 0 { rng.u32(1..=width as u32) as usize } else { width };
    let ranges = std::iter::successors(Some(0..first), move |group| Some(group.end..count.min(group.end + width)));
    ranges.take_while(move |group| group.start < count)
}
