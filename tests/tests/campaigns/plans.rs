//! Holds each plan to a run of its loop as it says, on the entries where its checks pass.

use std::collections::BTreeMap;

use depan::{AccessId, Analysis, CheckId, GraphChecks, Loop, Need, Plans, RecurrenceKind, Role, Variable};
use depan_interp as interp;
use depan_interp::replay::{self, Failure, Plan, Recording, Schedule};
use depan_interp::{Direction, Observer, State, Trace, Value};
use depan_ir::{BlockId, Function, LoopId, Op, ValueId};

use crate::entries::{Entry, Fault, entries};
use crate::{ALL_LANES, Tally};

/// A plan of the analysis, with one of the schedules that it allows.
struct Claim<'a> {
    kind: &'static str,
    checks: &'a [CheckId],
    needs: &'a [Need],
    variables: &'a [Variable],
    schedule: Schedule,
}

/// One run of a program.
pub struct Run<'a> {
    pub recording: &'a Recording<'a>,
    pub trace: &'a Trace<'a>,
    /// Decides what plans leave open.
    pub seed: u64,
}

/// By loop and kind of plan, the exit that earlier runs of a program took where that plan allows for only one.
pub type OnlyExits = BTreeMap<(LoopId, &'static str), BlockId>;

/// Notes whether a run loads what was never written. A replay keeps objects alive, and so would load what is stale.
pub struct UninitializedLoads<'a> {
    pub function: &'a Function<'a>,
    pub seen: bool,
}

impl Observer for UninitializedLoads<'_> {
    fn value(&mut self, _: &State, id: ValueId, value: &Value) {
        self.seen |= matches!((&self.function[id].op, value), (Op::Load(_), Value::Opaque(_)));
    }
}

fn instructions(analysis: &Analysis, accesses: &[AccessId]) -> Vec<ValueId> {
    accesses.iter().map(|&access| analysis[access].instruction).collect()
}

fn claims<'a>(analysis: &Analysis, verdict: &'a Loop, seed: u64) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    if let Some(depan::VectorPlan { width, checks, graph_checks, needs, order, variables, .. }) = &verdict.plans.vector
    {
        let lockstep = |width: u64| Schedule::Lockstep {
            width,
            order: instructions(analysis, order),
            keeps_order: needs.contains(&Need::Reorder),
        };
        // Only a narrow group passes values from one group to the next.
        let widest = width.unwrap_or(ALL_LANES);
        for width in [widest].into_iter().chain(Some(2 + seed % 3).filter(|&narrow| narrow < widest)) {
            claims.push(Claim { kind: "vector", checks, needs, variables, schedule: lockstep(width) });
        }
        if let Some(GraphChecks { checks, width, .. }) = graph_checks {
            let schedule = lockstep(width.unwrap_or(ALL_LANES));
            claims.push(Claim { kind: "vector, by the graph's checks", checks, needs, variables, schedule });
        }
    }
    if let Some(depan::ParallelPlan { checks, graph_checks, needs, variables, .. }) = &verdict.plans.parallel {
        claims.push(Claim { kind: "parallel", checks, needs, variables, schedule: Schedule::Parallel });
        if let Some(GraphChecks { checks, .. }) = graph_checks {
            let kind = "parallel, by the graph's checks";
            claims.push(Claim { kind, checks, needs, variables, schedule: Schedule::Parallel });
        }
    }
    claims
}

fn role_of(role: &Role) -> replay::Role {
    match *role {
        Role::Private | Role::FirstPrivate => replay::Role::Private,
        Role::LastPrivate { conditional: false, .. } => replay::Role::Last,
        Role::LastPrivate { conditional: true, .. } => replay::Role::LastAssigned,
        Role::Linear { .. } => replay::Role::Linear,
        Role::Reduction { operator, .. } => replay::Role::Reduction(operator.name()),
        Role::Position { of, keeps_last, .. } => replay::Role::Position { of, keeps_last },
        Role::FixedOrder => replay::Role::FixedOrder,
        Role::Cursor => replay::Role::Cursor,
        _ => panic!("the oracle does not know the role {role:?}"),
    }
}

impl Claim<'_> {
    fn plan(&self, analysis: &Analysis) -> Result<Plan, &'static str> {
        if self.variables.iter().any(|variable| variable.role == Role::Cursor) && !self.needs.contains(&Need::Compress)
        {
            return Err("it has a cursor, and does not need `compress`");
        }
        let mut plan = Plan::new(self.schedule.clone());
        // What is also `lastprivate` is listed twice, and has one copy.
        for listed in self.variables {
            let is_listed_as = |wanted: fn(&Role) -> bool| {
                self.variables.iter().any(|other| {
                    (&other.storage, &other.accesses) == (&listed.storage, &listed.accesses) && wanted(&other.role)
                })
            };
            if listed.role != Role::FirstPrivate || !is_listed_as(|role| matches!(role, Role::LastPrivate { .. })) {
                let value = listed.value().ok_or("it has a variable that only a callee names")?;
                let mut variable =
                    replay::Variable::new(value, role_of(&listed.role), instructions(analysis, &listed.accesses));
                variable.is_copied_in = is_listed_as(|role| *role == Role::FirstPrivate);
                plan.variables.push(variable);
            }
        }
        [plan.scalar_tail, plan.speculates, plan.reassociates] =
            [Need::ScalarTail, Need::Speculation, Need::Reassociation].map(|need| self.needs.contains(&need));
        Ok(plan)
    }

    /// Counts what a run that moved something has put to the test.
    fn count(&self, analysis: &Analysis, tally: &mut Tally) {
        tally.count("plans", self.kind);
        self.needs.iter().for_each(|need| tally.count("needs", need.name()));
        self.checks.iter().for_each(|&check| tally.count("passed", analysis[check].kind.name()));
        for variable in self.variables {
            tally.count("roles", variable.role.name());
            if !variable.accesses.is_empty() {
                tally.count("roles in memory", variable.role.name());
            }
            if let Role::Reduction { operator, .. } = variable.role {
                tally.count("operators", operator.name());
            }
        }
    }
}

/// Whether the run shows that the programmer's promise about a loop is false.
fn breaks_promise(analysis: &Analysis, id: LoopId, trace: &Trace<'_>) -> bool {
    let Some(promise) = &analysis[id].promise else { return false };
    let (promised, level) = (instructions(analysis, &promise.accesses), analysis[id].depth as usize - 1);
    let is_carried =
        |seen: &interp::Vector| seen.directions.iter().position(|&way| way != Direction::Equal) == Some(level);
    trace.conflicts().iter().any(|conflict| {
        promised.contains(&conflict.source)
            && promised.contains(&conflict.sink)
            && conflict.vectors.iter().any(is_carried)
    })
}

fn judge_claim(
    analysis: &Analysis,
    id: LoopId,
    claim: &Claim<'_>,
    entries: &[Entry],
    run: &Run<'_>,
    exits: &mut OnlyExits,
    tally: &mut Tally,
) -> Result<(), String> {
    let has_outsiders = claim.checks.iter().any(|&check| analysis[check].condition.has_outsider());
    if has_outsiders || claim.variables.iter().any(|variable| variable.value().is_none()) {
        tally.skip("a plan names what only a callee has");
        return Ok(());
    }
    let plan = claim.plan(analysis)?;
    let entries = entries.iter().filter(|entry| entry.id == id);
    let failing: Vec<_> = match entries.clone().map(|entry| entry.first_failing(claim.checks)).collect() {
        Ok(failing) => failing,
        Err((_, Fault::Leaf(Failure::Skipped(why)))) => {
            tally.skip(why);
            return Ok(());
        }
        Err((check, fault)) => return Err(format!("check {check}, `{}`: {fault:?}", analysis[check].text)),
    };
    let applies: Vec<_> = failing.iter().map(Option::is_none).collect();
    for (entry, _) in entries.zip(&applies).filter(|&(_, &applies)| applies && !plan.scalar_tail && !plan.speculates) {
        if *exits.entry((id, claim.kind)).or_insert(entry.last_block) != entry.last_block {
            return Err("the loop takes several exits, and it does not need `scalar-tail`".into());
        }
    }
    if applies.contains(&true) {
        match run.recording.run_plan(id, &plan, &applies, run.seed) {
            Ok(true) => claim.count(analysis, tally),
            Ok(false) => {}
            Err(Failure::Skipped(why)) => tally.skip(why),
            Err(failure) => return Err(format!("{failure:?} in {plan:?}")),
        }
    }
    // That the plan goes wrong past the boundary of a check shows that the inputs and the oracle are sharp enough.
    if let Some(&check) = failing.iter().flatten().next() {
        let kind = analysis[check].kind.name();
        tally.count("failed", kind);
        let regardless = run.recording.run_plan(id, &plan, &vec![true; applies.len()], run.seed);
        if !matches!(regardless, Ok(_) | Err(Failure::Skipped(_))) {
            tally.count("needed", kind);
        }
    }
    Ok(())
}

/// A verdict is the scheduler's answer with no means, so more means must not give less.
fn plans_include_verdict(analysis: &Analysis, id: LoopId) -> bool {
    let verdict = &analysis[id];
    let is_outer = analysis.loops.iter().any(|inner| inner.parent == Some(id));
    let has_fixed_order_phi =
        verdict.recurrences.iter().any(|phi| matches!(phi.kind, RecurrenceKind::FixedOrder { .. }));
    // The accesses that use such a phi have to wait for it, and the plan of an outer loop has no order in which to say so.
    let needs_vector_plan = verdict.vectorizable && !(is_outer && has_fixed_order_phi);
    (!needs_vector_plan || verdict.plans.vector.is_some()) && (!verdict.parallel || verdict.plans.parallel.is_some())
}

pub fn judge_plans(analysis: &Analysis, run: &Run<'_>, exits: &mut OnlyExits, tally: &mut Tally) -> Result<(), String> {
    if analysis.limits_reached.is_empty()
        && let Some(id) = analysis.loop_ids().find(|&id| !plans_include_verdict(analysis, id))
    {
        return Err(format!("loop {} has a verdict that needs no check, and no plan", id.index()));
    }
    if analysis.loops.iter().all(|verdict| verdict.plans == Plans::default()) {
        return Ok(());
    }
    let entries = entries(analysis, run.recording, run.seed).map_err(|failure| format!("in order: {failure:?}"))?;
    for (id, verdict) in analysis.loop_ids().zip(&analysis.loops) {
        for claim in claims(analysis, verdict, run.seed) {
            if !(claim.needs.contains(&Need::ParallelAccesses) && breaks_promise(analysis, id, run.trace)) {
                judge_claim(analysis, id, &claim, &entries, run, exits, tally)
                    .map_err(|fault| format!("loop {}, {} plan: {fault}", id.index(), claim.kind))?;
            }
        }
    }
    Ok(())
}
