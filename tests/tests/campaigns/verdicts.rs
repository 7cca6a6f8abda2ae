//! Holds each verdict to a run of its loop in the way that it allows.

use depan::{Analysis, Loop, RecurrenceKind};
use depan_interp::replay::{Claims, Exits, Failure, Order, Part, Plan, Recording, Reduction, Role, Variable};
use depan_ir::{ControlFlow, Function, LoopId};

use crate::{ALL_LANES, Tally};

/// One run of a function, and an analysis of that function.
pub struct Judge<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub analysis: &'a Analysis,
    pub recording: &'a Recording<'a>,
    /// Decides what the verdicts leave open.
    pub seed: u64,
    pub tally: &'a mut Tally,
}

/// What the verdict says of the loop's phis and exits. Floating-point order is kept unless its flags say otherwise.
fn claims_of(verdict: &Loop) -> Claims {
    let exits = if verdict.backedge_taken_count.is_some() { Exits::Counted } else { Exits::Unknown };
    let mut claims = Claims::new(Vec::new(), exits);
    for found in &verdict.recurrences {
        match found.kind {
            RecurrenceKind::Induction | RecurrenceKind::FloatInduction { needs_reassociation: false, .. } => {
                claims.inductions.push(found.phi);
            }
            RecurrenceKind::Reduction { operator, needs_reassociation: false, needs_flags_dropped, .. } => {
                claims.reductions.push(Reduction::new(found.phi, operator.name(), needs_flags_dropped));
            }
            _ => {}
        }
    }
    claims
}

impl Judge<'_> {
    /// `passed` tells for each check whether it held throughout the run.
    pub fn verdicts(&mut self, passed: &[bool]) -> Result<(), String> {
        for (id, verdict) in self.flow.loop_ids().zip(&self.analysis.loops) {
            let checks_pass = verdict.checks.iter().all(|&check| passed[check.index()]);
            self.lockstep(id, verdict, checks_pass)?;
            let is_parallel = if checks_pass { verdict.parallel_under_checks } else { verdict.parallel };
            if is_parallel {
                self.replay("shuffled", id, &Order::Shuffled { seed: self.seed }, &claims_of(verdict))?;
            }
            self.nest(id, verdict)?;
            self.fusion_and_distribution(id, verdict)?;
        }
        Ok(())
    }

    /// The most lanes, and a few, since only a narrow group passes values from one group to the next.
    fn widths_up_to(&self, widest: u64) -> [u64; 2] {
        [widest, widest.min(2 + self.seed % 3)]
    }

    fn lockstep(&mut self, id: LoopId, verdict: &Loop, checks_pass: bool) -> Result<(), String> {
        let widest = if checks_pass { verdict.width_under_checks } else { verdict.max_safe_width }.unwrap_or(ALL_LANES);
        let is_vectorizable = if checks_pass { verdict.vectorizable_under_checks } else { verdict.vectorizable };
        if widest > 1 {
            // The width speaks of memory alone, but a vectorizable loop must not overtake a call that may not return.
            let exits = if is_vectorizable { Exits::Counted } else { Exits::Given };
            let outcome = self.recording.check_width(id, widest, exits, self.seed);
            self.count("lockstep", id, outcome, || format!("{widest} lanes"))?;
        }
        if !is_vectorizable {
            return Ok(());
        }
        let claims = claims_of(verdict);
        if claims.exits == Exits::Unknown {
            return Err(format!("loop {} is vectorizable, and has no trip count", id.index()));
        }
        let every_entry = vec![true; self.recording.entry_count(id)];
        for width in self.widths_up_to(widest) {
            let plan = self.plan_of(id, verdict, &claims, width);
            let outcome = self.recording.run_plan(id, &plan, &every_entry, self.seed + 1);
            self.count("vector", id, outcome, || format!("{plan:?}"))?;
            // A verdict promises more of a reduction than a plan does: which flags hold, and that no partial value leaves.
            if !claims.reductions.is_empty() {
                self.replay("regrouped", id, &Order::Regrouped { width }, &claims)?;
            }
        }
        Ok(())
    }

    /// What `vectorizable` promises, as a plan. A phi of which nothing is claimed has to come from the lane before.
    fn plan_of(&self, id: LoopId, verdict: &Loop, claims: &Claims, width: u64) -> Plan {
        let mut plan = Plan::plain_lockstep(self.function, self.flow, id, width);
        for phi in verdict.recurrences.iter().map(|found| found.phi) {
            let role = if claims.inductions.contains(&phi) {
                Role::Linear
            } else if let Some(reduction) = claims.reductions.iter().find(|reduction| reduction.phi == phi) {
                Role::Reduction(reduction.operator)
            } else {
                Role::FixedOrder
            };
            plan.variables.push(Variable::new(phi, role, Vec::new()));
        }
        plan
    }

    fn nest(&mut self, id: LoopId, verdict: &Loop) -> Result<(), String> {
        let claims = claims_of(verdict);
        if let Some(interchange) = verdict.interchange.as_ref().filter(|legality| legality.legal) {
            let outer_claims = claims_of(&self.analysis[interchange.with]);
            for by in std::iter::once(None).chain(claims.inductions.iter().copied().map(Some)) {
                let order = Order::Interchanged { inner: id, by };
                self.replay("interchanged", interchange.with, &order, &outer_claims)?;
            }
        }
        if let Some(jam) = &verdict.unroll_and_jam {
            for factor in self.widths_up_to(jam.factor.unwrap_or(ALL_LANES)).into_iter().filter(|&factor| factor > 1) {
                self.replay("jammed", id, &Order::Jammed { inner: jam.with, factor }, &claims)?;
            }
        }
        Ok(())
    }

    /// These keep the order of a reduction's terms.
    fn fusion_and_distribution(&mut self, id: LoopId, verdict: &Loop) -> Result<(), String> {
        let mut claims = claims_of(verdict);
        claims.reductions.clear();
        if let Some(fusion) = verdict.fusion.as_ref().filter(|legality| legality.legal) {
            self.replay("fused", id, &Order::Fused(fusion.with), &claims)?;
        }
        if verdict.components.len() > 1 || verdict.components.iter().any(|component| !component.cyclic) {
            let parts = verdict.components.iter().map(|component| {
                let accesses = component.accesses.iter().map(|&access| self.analysis[access].instruction);
                Part::new(accesses.collect(), !component.cyclic)
            });
            self.replay("distributed", id, &Order::Distributed(parts.collect()), &claims)?;
        }
        Ok(())
    }

    fn replay(&mut self, name: &'static str, id: LoopId, order: &Order, claims: &Claims) -> Result<(), String> {
        let outcome = self.recording.replay(id, order, claims);
        self.count(name, id, outcome, || format!("{order:?} with {claims:?}"))
    }

    /// Counts an outcome that moved something, and makes a fault of one that failed.
    fn count(
        &mut self,
        name: &'static str,
        id: LoopId,
        outcome: Result<bool, Failure>,
        describe: impl FnOnce() -> String,
    ) -> Result<(), String> {
        match outcome {
            Ok(true) => self.tally.count("reorderings", name),
            Ok(false) => {}
            Err(Failure::Skipped(why)) => self.tally.skip(why),
            Err(failure) => return Err(format!("loop {}, {name}: {failure:?} in {}", id.index(), describe())),
        }
        Ok(())
    }
}
