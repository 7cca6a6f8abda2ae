//! The directives of one source file.

use std::path::Path;
use std::sync::OnceLock;

use depan::{Analyser, Analysis, Plans};
use depan_ir::{ControlFlow, Frame, Function, LoopId, Module};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::code::{AddressUses, LoopCode};
use crate::directive::{Construct, Plan};
use crate::probe::Probe;
use crate::proposal::{Proposal, Proposer};
use crate::source::Source;
use crate::threads::has_large_locals;
use crate::{Compiler, Dialect, NoDirective};

/// Writes the directives for the loops of one source file, in two steps: [`propose`](Self::propose) for each function, and then
/// [`confirm`](Self::confirm) for all of them together.
pub struct FileDirectives<'f> {
    module: &'f Module<'f>,
    text: &'f str,
    dialect: Dialect,
    compiler: &'f dyn Compiler,
    /// By line of the file, the column of each loop of the module that starts there.
    loop_columns: FxHashMap<u32, Vec<u32>>,
    /// Read when the first plan needs it.
    source: OnceLock<Result<Source<'f>, NoDirective>>,
}

impl<'f> FileDirectives<'f> {
    /// `module` is the unoptimized IR that `compiler` made of `text`.
    pub fn new(module: &'f Module<'f>, text: &'f str, dialect: Dialect, compiler: &'f dyn Compiler) -> Self {
        let mut loop_columns: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for function in &module.functions {
            let flow = ControlFlow::new(function);
            for frame in flow.loop_ids().filter_map(|id| place_of(module, function, &flow, id)) {
                if is_in_source(&frame, compiler) {
                    loop_columns.entry(frame.location.line).or_default().push(frame.location.column);
                }
            }
        }
        Self { module, text, dialect, compiler, loop_columns, source: OnceLock::new() }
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
            let constructs = Plan::all(&analysis[id].plans).map(|plan| plan.construct).collect_vec();
            if constructs.is_empty() {
                continue;
            }
            let outcomes = self.of_loop(analyser, analysis, id, &uses);
            let outcomes = outcomes.unwrap_or_else(|reason| constructs.iter().map(|_| Err(reason.clone())).collect());
            for (construct, outcome) in constructs.into_iter().zip(outcomes) {
                match outcome {
                    Ok(proposal) => proposals.push(proposal),
                    Err(reason) => record(&mut analysis.loops[id.index()].plans, construct, Err(reason)),
                }
            }
        }
        proposals
    }

    /// Has the compiler check the proposals of all functions, and gives each plan its directive or the reason for none.
    pub fn confirm(&self, mut functions: Vec<(&mut Analysis, Vec<Proposal>)>) {
        let Some(Ok(source)) = self.source.get() else { return };
        // A loop can have only one directive at a time.
        for construct in [Construct::Parallel, Construct::Simd] {
            let is_of_kind = |proposal: &&Proposal| proposal.construct == construct;
            let proposals = functions.iter().flat_map(|(_, proposals)| proposals).filter(is_of_kind).collect_vec();
            let mut outcomes = Probe::new(self.module, source, self.compiler).check(&proposals).into_iter();
            for (analysis, proposals) in &mut functions {
                for (proposal, outcome) in proposals.iter().filter(is_of_kind).zip(&mut outcomes) {
                    let plans = &mut analysis.loops[proposal.loop_id.index()].plans;
                    record(plans, construct, outcome.map(|()| proposal.text.clone()));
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
        let function = analyser.scev().function();
        let flow = analyser.scev().flow();
        if self.module.is_optimized(function) {
            return Err(NoDirective::Optimized);
        }
        let place = place_of(self.module, function, flow, id).ok_or(NoDirective::NoDebugInformation)?;
        if !is_in_source(&place, self.compiler) {
            return Err(NoDirective::Included);
        }
        let columns = self.loop_columns.get(&place.location.line).map_or(&[][..], Vec::as_slice);
        if columns.iter().any(|&column| column < place.location.column) {
            return Err(NoDirective::NotAStatement);
        }
        if self.module.frames_of_loop(function, flow, id).len() > 1 {
            return Err(NoDirective::SeveralCopies);
        }
        let code = LoopCode::new(self.module, function, flow, id, uses)?;
        if (code.source.line, code.source.column) != (place.location.line, place.location.column) {
            return Err(NoDirective::NotAStatement);
        }
        let proposer = Proposer::new(&code, self.source()?, self.dialect, analyser)?;
        if columns.iter().filter(|&&column| column == place.location.column).count() > 1 {
            return Err(NoDirective::SeveralCopies);
        }
        let plans = Plan::all(&analysis[id].plans);
        Ok(plans.map(|plan| proposer.propose(&plan, analyser, analysis, self.compiler)).collect())
    }

    fn source(&self) -> Result<&Source<'f>, NoDirective> {
        let source = self.source.get_or_init(|| {
            if self.dialect.is_fortran() && has_large_locals(self.module) {
                return Err(NoDirective::LargeLocals);
            }
            Source::read(self.text, self.dialect, &self.loop_columns.keys().copied().collect(), self.compiler)
        });
        source.as_ref().map_err(NoDirective::clone)
    }
}

/// Gives each plan the reason for no directive in a language that OpenMP is not for.
pub fn refuse_other_language(analysis: &mut Analysis) {
    for verdict in &mut analysis.loops {
        for construct in [Construct::Parallel, Construct::Simd] {
            record(&mut verdict.plans, construct, Err(NoDirective::OtherLanguage));
        }
    }
}

/// Where the statement of a loop is written, whatever it was inlined into.
fn place_of<'s>(module: &Module<'s>, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<Frame<'s>> {
    module.frames_of_loop(function, flow, id).into_iter().next()
}

fn is_in_source(frame: &Frame<'_>, compiler: &dyn Compiler) -> bool {
    compiler.is_source(&Path::new(&*frame.directory).join(&*frame.location.file))
}

fn record(plans: &mut Plans, construct: Construct, outcome: Result<String, NoDirective>) {
    let fields = match construct {
        Construct::Parallel => plans.parallel.as_mut().map(|plan| (&mut plan.directive, &mut plan.no_directive)),
        Construct::Simd => plans.vector.as_mut().map(|plan| (&mut plan.directive, &mut plan.no_directive)),
    };
    if let Some((directive, no_directive)) = fields {
        *no_directive = outcome.as_ref().err().map(NoDirective::to_string);
        *directive = outcome.ok();
    }
}
