//! The directives of one source file.

use depan::{Analyser, Analysis, Plans};
use depan_ir::LoopId;
use itertools::Itertools;

use crate::code::AddressUses;
use crate::directive::{Goal, Plan};
use crate::probe::Probe;
use crate::proposal::{Proposal, Proposer};
use crate::{LoopFile, NoDirective};

/// Writes the directives for the loops of one source file, in two steps: [`propose`](Self::propose) for each function, and then
/// [`confirm`](Self::confirm) for all of them together.
pub struct FileDirectives<'f> {
    file: LoopFile<'f>,
}

impl<'f> FileDirectives<'f> {
    /// For the loops of this file.
    pub fn new(file: LoopFile<'f>) -> Self {
        Self { file }
    }

    /// Finds the directives for some loops of one function. A plan of theirs that gets none has the reason afterwards.
    pub fn propose(
        &self,
        analyser: &mut Analyser<'f>,
        analysis: &mut Analysis,
        loops: impl IntoIterator<Item = LoopId>,
    ) -> Vec<Proposal> {
        let uses = AddressUses::of(analyser.scev().function());
        let mut proposals = Vec::new();
        for id in loops {
            let goals = Plan::all(&analysis[id].plans).map(|plan| plan.goal).collect_vec();
            if goals.is_empty() {
                continue;
            }
            let outcomes = self.of_loop(analyser, analysis, id, &uses);
            let outcomes = outcomes.unwrap_or_else(|reason| goals.iter().map(|_| Err(reason.clone())).collect());
            for (goal, outcome) in goals.into_iter().zip(outcomes) {
                match outcome {
                    Ok(proposal) => proposals.push(proposal),
                    Err(reason) => record(&mut analysis.loops[id.index()].plans, goal, Err(reason)),
                }
            }
        }
        proposals
    }

    /// Has the compiler check the proposals of all functions, and gives each plan its directive or the reason for none.
    pub fn confirm(&self, mut functions: Vec<(&mut Analysis, Vec<Proposal>)>) {
        // A loop can have only one directive at a time.
        for goal in [Goal::Parallel, Goal::Simd] {
            let is_of_kind = |proposal: &&Proposal| proposal.directive.goal == goal;
            let proposals = functions.iter().flat_map(|(_, proposals)| proposals).filter(is_of_kind).collect_vec();
            let mut outcomes = Probe::new(&self.file).check(&proposals).into_iter();
            for (analysis, proposals) in &mut functions {
                for (proposal, outcome) in proposals.iter().filter(is_of_kind).zip(&mut outcomes) {
                    let plans = &mut analysis.loops[proposal.loop_id.index()].plans;
                    record(plans, goal, outcome.map(|()| proposal.text.clone()));
                }
            }
        }
    }

    /// The outcome for each plan of a loop, or one reason that holds for both.
    fn of_loop(
        &self,
        analyser: &mut Analyser<'f>,
        analysis: &Analysis,
        id: LoopId,
        uses: &AddressUses,
    ) -> Result<Vec<Result<Proposal, NoDirective>>, NoDirective> {
        let file = &self.file;
        let code = file.code_of(analyser.scev().function(), analyser.scev().flow(), id, uses)?;
        let proposer = Proposer::new(&code, file.source_for_new_directives()?, file.dialect, analyser)?;
        if file.copies_at(code.source.line) > 1 {
            return Err(NoDirective::SeveralCopies);
        }
        let plans = Plan::all(&analysis[id].plans);
        Ok(plans.map(|plan| proposer.propose(&plan, analyser, analysis, file.compiler)).collect())
    }
}

/// Gives each plan the reason for no directive in a language that OpenMP is not for.
pub fn refuse_other_language(analysis: &mut Analysis) {
    for verdict in &mut analysis.loops {
        for goal in [Goal::Parallel, Goal::Simd] {
            record(&mut verdict.plans, goal, Err(NoDirective::OtherLanguage));
        }
    }
}

fn record(plans: &mut Plans, goal: Goal, outcome: Result<String, NoDirective>) {
    let fields = match goal {
        Goal::Parallel => plans.parallel.as_mut().map(|plan| (&mut plan.directive, &mut plan.no_directive)),
        Goal::Simd => plans.vector.as_mut().map(|plan| (&mut plan.directive, &mut plan.no_directive)),
    };
    if let Some((directive, no_directive)) = fields {
        *no_directive = outcome.as_ref().err().map(NoDirective::to_string);
        *directive = outcome.ok();
    }
}
