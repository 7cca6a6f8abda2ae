//! The directives for one loop, before the compiler has seen them.

use std::ops::RangeInclusive;

use depan::{Analyser, Analysis, Need};
use depan_ir::{GlobalId, GlobalKind, LoopId};
use rustc_hash::FxHashMap;

use crate::clauses::ClauseWriter;
use crate::code::{Header, LoopCode};
use crate::count::Count;
use crate::directive::{self, Directive, Goal, Plan, Schedule};
use crate::names::Names;
use crate::source::{Scope, Source, Statement};
use crate::threads::Surroundings;
use crate::{Compiler, Dialect, NoDirective, condition, simd, stability};

/// A directive that has passed every test but the compiler's.
pub struct Proposal {
    pub(crate) loop_id: LoopId,
    pub(crate) directive: Directive,
    pub(crate) text: String,
    /// By the text of an integer, the most that it can be where the checks pass.
    pub(crate) limits: FxHashMap<String, i64>,
    /// The lines of the loop in the source.
    pub(crate) lines: RangeInclusive<u32>,
    /// The globals of which the directive makes copies.
    pub(crate) copied_globals: Vec<GlobalId>,
    /// All globals that the loop and its callees name.
    pub(crate) used_globals: Vec<GlobalId>,
}

/// A loop whose statement can take a directive.
pub(crate) struct Proposer<'p, 'c, 's> {
    code: &'p LoopCode<'c, 's>,
    source: &'p Source<'p>,
    dialect: Dialect,
    lines: RangeInclusive<u32>,
    statement: Statement,
    pub header: Header,
    count: Count,
    surroundings: Surroundings<'c, 's>,
}

impl<'p, 'c, 's> Proposer<'p, 'c, 's> {
    /// Makes the tests that do not depend on the plan.
    pub fn new(
        code: &'p LoopCode<'c, 's>,
        source: &'p Source<'p>,
        dialect: Dialect,
        analyser: &mut Analyser<'_>,
    ) -> Result<Self, NoDirective> {
        let lines = code.lines();
        let statement = source.free_statement(&lines, code.source.column)?;
        let header = Header::of(code, &statement.counter)?;
        stability::check_evaluation_before_loop(code, &header, analyser)?;
        let counter = code.variable(header.variable).ok_or(NoDirective::Unnamed)?;
        let count = Count::of(code, &header, &counter, analyser.scev())?;
        Ok(Self { code, source, dialect, lines, statement, header, count, surroundings: Surroundings::of(code) })
    }

    pub fn propose(
        &self,
        plan: &Plan<'_>,
        analyser: &mut Analyser<'_>,
        analysis: &Analysis,
        compiler: &dyn Compiler,
    ) -> Result<Proposal, NoDirective> {
        let Self { code, header, count, surroundings, dialect, .. } = self;
        if let Some(need) = plan.needs.iter().find(|need| !is_up_to_the_user(need)) {
            return Err(NoDirective::Need(need.name()));
        }
        let vector = if plan.goal == Goal::Simd { analysis[code.id].plans.vector.as_ref() } else { None };
        match vector {
            Some(vector) => simd::check(code, analysis, vector, analyser.scev())?,
            None => surroundings.check_any_thread(code)?,
        }
        stability::check_test(code, header, analyser, plan.has_checks())?;

        let names = self.names();
        let writer = ClauseWriter { names: &names, header, count, analysis, plan, dialect: *dialect };
        let sharing = writer.write(analyser.scev())?;
        surroundings.check_stack(code, sharing.bytes)?;
        let checks: Vec<_> = plan.checks.iter().map(|&check| &analysis[check]).collect();
        let conditions = condition::of_checks(&names, header, analyser, &checks)?;
        let is_guided = count.needs_guided_schedule && plan.goal == Goal::Parallel;
        let directive = Directive {
            goal: plan.goal,
            safelen: vector.and_then(|vector| vector.width),
            depth: 1,
            sharing: sharing.clauses,
            schedule: if is_guided { Schedule::Guided } else { Schedule::Default },
            conditions: conditions.texts,
        };
        let text = self.text_of(&directive)?;
        if self.uses_other_files() && compiler.has_neighbour_with_unseen_openmp() {
            return Err(NoDirective::NeighbourChangesWithOpenMp);
        }
        Ok(Proposal {
            loop_id: code.id,
            directive,
            limits: conditions.limits,
            text,
            lines: self.lines.clone(),
            copied_globals: sharing.globals,
            used_globals: surroundings.globals.iter().copied().collect(),
        })
    }

    pub fn names(&self) -> Names<'_, 'c, 's> {
        Names {
            code: self.code,
            statement: &self.statement,
            surroundings: &self.surroundings,
            lines: self.lines.clone(),
        }
    }

    /// The text of a directive, if the program gives no word of it a meaning of its own.
    pub fn text_of(&self, directive: &Directive) -> Result<String, NoDirective> {
        let directive = directive::text(&directive.written(self.dialect), self.dialect);
        let hidden = match &self.statement.scope {
            Scope::Fortran(names) => names.hidden_intrinsics(),
            Scope::C(_) => &[],
        };
        // The compiler defines the names of types that start with two underscores.
        let words = directive.split(|next: char| !next.is_alphanumeric() && next != '_');
        for word in words.filter(|word| !word.starts_with("__")) {
            if self.source.is_macro(word) {
                return Err(NoDirective::Macro(word.into()));
            }
            if hidden.contains(&word) {
                return Err(NoDirective::Declared(word.into(), "both an intrinsic and a name of the program's"));
            }
        }
        Ok(directive)
    }

    /// Whether the loop runs code of another file, or uses a Fortran module from one. OpenMP there could make either depend
    /// on the thread.
    fn uses_other_files(&self) -> bool {
        let module = self.code.module;
        let is_imported = |global: GlobalId| module.functions.iter().all(|function| function.global != global);
        let is_declared_only =
            |&global: &GlobalId| matches!(module[global].kind, GlobalKind::Variable { size: None, .. });
        let runs_their_code = self.surroundings.callees.iter().any(|callee| is_imported(callee.global));
        let uses_their_module = self.code.is_fortran() && self.surroundings.globals.iter().any(is_declared_only);
        runs_their_code || uses_their_module
    }
}

/// Whether a need asks for something that the user accepts by using the plan, and not for work.
pub(crate) fn is_up_to_the_user(need: &Need) -> bool {
    matches!(
        need,
        Need::Reassociation
            | Need::Errno
            | Need::ParallelAccesses
            | Need::DistinctRows
            | Need::DistinctIndices
            | Need::NoExit
    )
}
