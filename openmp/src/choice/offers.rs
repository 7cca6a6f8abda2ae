//! The directive that one loop would get if it were chosen.

use depan::{Analyser, Analysis, Need};
use depan_ir::{ControlFlow, Function, LoopId};
use itertools::Itertools;

use crate::code::{AddressUses, LoopCode};
use crate::directive::{self, Directive, Goal, Plan, Schedule};
use crate::no_plan::Wording;
use crate::proposal::{Proposal, Proposer};
use crate::work::{Estimator, Work};
use crate::{LoopFile, NoDirective};

use super::collapse::{self, SHORT_COUNT};
use super::size_test::{self, LEAST_OPERATIONS, SizeTest};

/// The functions of the C library that give `errno` away. So does `%m` in a format.
const ERRNO_READERS: &str = "__errno_location __error _errno perror err verr warn vwarn";

pub(super) struct Offer {
    pub proposal: Proposal,
    /// The directive as it goes into the file.
    pub text: String,
    pub summary: String,
    /// Whether the compiler has checked it.
    pub is_confirmed: bool,
}

/// One function, with its analysis.
#[derive(Clone, Copy)]
pub(super) struct Offers<'c, 'f> {
    pub file: &'c LoopFile<'f>,
    pub function: &'c Function<'f>,
    pub flow: &'c ControlFlow,
    pub uses: &'c AddressUses,
    pub analysis: &'c Analysis,
}

impl<'c, 'f> Offers<'c, 'f> {
    /// The error is the reason for none.
    pub fn offer(
        &self,
        id: LoopId,
        work: &Work,
        analyser: &mut Analyser<'_>,
        estimator: &mut Estimator<'_>,
    ) -> Result<Offer, String> {
        let Self { file, function, flow, uses, analysis } = *self;
        let plan = self.plan(id)?;
        if work.constant_count.is_some_and(|count| count < 2.0) {
            return Err("It has only one iteration.".into());
        }
        let sentence = |reason: NoDirective| reason.to_string();
        let code = file.code_of(function, flow, id, uses).map_err(sentence)?;
        let proposer = self.proposer(&code, analyser).map_err(sentence)?;
        let mut proposal = proposer.propose(&plan, analyser, analysis, file.compiler).map_err(sentence)?;

        if work.is_triangular {
            proposal.directive.schedule = Schedule::Dynamic;
        } else if let Some(count) = work.constant_count.filter(|&count| count < SHORT_COUNT) {
            collapse::extend(self, &mut proposal.directive, id, count, analyser, estimator);
        }
        let test = match size_test::write(&proposer, analyser, work.largest_part(), &proposal.limits) {
            SizeTest::Condition(condition) => Some(condition),
            SizeTest::NeverPasses => return Err("Its run-time checks pass only where it is too small.".into()),
            SizeTest::Impossible if work.usual() < LEAST_OPERATIONS => {
                return Err(
                    "It may be too small, and its count cannot be read before it; put that in a variable.".into()
                );
            }
            SizeTest::Impossible | SizeTest::Needless => None,
        };
        let summary = summary(&proposal.directive, test.is_some());
        proposal.directive.conditions.splice(..0, test);
        proposal.text = proposer.text_of(&proposal.directive).map_err(sentence)?;
        let indentation = file.source().map_err(sentence)?.indentation(code.source.line);
        let text = directive::in_lines(&proposal.directive.written(file.dialect), file.dialect, indentation);
        Ok(Offer { proposal, text, summary, is_confirmed: false })
    }

    /// The parallel plan of a loop, if it keeps all that the program can see.
    pub fn plan(&self, id: LoopId) -> Result<Plan<'c>, String> {
        let Self { file: LoopFile { module, .. }, function, flow, analysis, .. } = *self;
        let plan = Plan::all(&analysis[id].plans).find(|plan| plan.goal == Goal::Parallel);
        let plan = plan.ok_or_else(|| Wording { module, function, flow }.why_no_plan(analysis, id))?;
        if plan.needs.contains(&Need::Reassociation) {
            return Err(
                "A reduction would regroup floating-point operations; allow that with --assume reassociation.".into()
            );
        }
        let reads_errno = || {
            let is_reader = |name: &str| ERRNO_READERS.split_whitespace().contains(&name);
            self.file.text.contains("%m") || module.globals.iter().any(|global| is_reader(&global.name))
        };
        if plan.needs.contains(&Need::Errno) && reads_errno() {
            return Err("The file reads `errno`, which threads would not set; compile with -fno-math-errno.".into());
        }
        Ok(plan)
    }

    pub fn proposer<'p>(
        &self,
        code: &'p LoopCode<'c, 'f>,
        analyser: &mut Analyser<'_>,
    ) -> Result<Proposer<'p, 'c, 'f>, NoDirective>
    where
        'c: 'p,
    {
        Proposer::new(code, self.file.source_for_new_directives()?, self.file.dialect, analyser)
    }
}

/// `directive` does not have the test of size yet.
fn summary(directive: &Directive, has_size_test: bool) -> String {
    let features = [
        (directive.depth > 1, "`collapse`, since it is short"),
        (directive.schedule == Schedule::Dynamic, "a dynamic schedule for its triangle"),
        (has_size_test, "a test of its size"),
        (!directive.conditions.is_empty(), "run-time checks"),
    ];
    features.into_iter().filter(|&(is_there, _)| is_there).map(|(_, feature)| feature).join("; ")
}
