//! Whether each variable is held as a plan needs.
//!
//! # Why it then is
//!
//! - A variable with a role has the clause for that role, or one that does more. A copy need not go back if nothing reads it.
//! - A shared variable may be a reduction if each update is made whole under one guard, since any order of the terms is then a grouping.
//! - A variable without a role is shared, or else the loop only reads a copy that starts as the original.

use depan::{Analyser, Role, Storage, Variable};
use depan_ir::{Op, SourceType, SourceVariable, ValueId};
use itertools::Itertools;

use super::accumulators::{holds_only_truth_values, is_guarded_reduction, operator_of};
use super::finding::{Finding, Remedy};
use super::holding;
use super::lifetimes::{self, LastValue};
use super::sharing::{Listed, Sharing};
use super::site::Site;
use crate::clauses::ClauseWriter;
use crate::code::{LoopCode, Use};
use crate::copies::{self, Copies, is_plain_data};
use crate::count::Count;
use crate::directive::{Clause, Plan};
use crate::threads::{name_in_source, stack_bytes};
use crate::{NoDirective, objects};

/// The doubts about the variables of the loop at a depth, whose plan this is.
pub(super) fn doubts(
    site: &Site<'_, '_, '_>,
    depth: usize,
    plan: &Plan<'_>,
    count: &Count,
    analyser: &mut Analyser<'_>,
) -> Result<Vec<Finding>, NoDirective> {
    let level = &site.levels[depth];
    let (of_callees, own): (Vec<_>, Vec<_>) =
        plan.variables.iter().cloned().partition(|variable| variable.value().is_none());
    let objects = objects::of_plan(&level.names, &level.header, &own)?;
    let writer = ClauseWriter {
        names: &level.names,
        header: &level.header,
        count,
        analysis: site.analysis,
        plan,
        dialect: site.file.dialect,
    };
    let matcher = Matcher { site, writer: &writer, is_outermost: depth == 0 };

    let mut doubts = Vec::from_iter(matcher.check_thread_locals(&of_callees).err().map(Finding::unproved));
    for object in objects.keys().chain(&site.objects).copied().unique() {
        let parts = objects.get(&object).map_or(&[][..], Vec::as_slice);
        let outcome = match parts {
            _ if site.is_counter(object) => matcher.check_counter(object),
            [] => matcher.check_without_role(object, analyser),
            _ => matcher.check_with_role(object, parts, analyser),
        };
        if let Err(reason) = outcome {
            let name = site.name_of(object).unwrap_or_default();
            let remedy =
                matcher.right_clauses(object, parts, analyser).map(|clauses| Remedy::Clauses(name.clone(), clauses));
            let doubt = Finding::unproved(reason).mended_by(remedy.filter(|_| depth == 0));
            doubts.push(if name.is_empty() { doubt } else { doubt.about(&name) });
        }
    }
    Ok(doubts)
}

struct Matcher<'m, 'c, 's> {
    site: &'m Site<'m, 'c, 's>,
    writer: &'m ClauseWriter<'m, 'c, 's>,
    is_outermost: bool,
}

fn is_copy(part: &Variable) -> bool {
    matches!(part.role, Role::Private | Role::FirstPrivate | Role::LastPrivate { .. })
}

impl<'c, 's> Matcher<'_, 'c, 's> {
    fn code(&self) -> &LoopCode<'c, 's> {
        self.writer.names.code
    }

    fn name(&self, object: ValueId) -> String {
        self.site.name_of(object).map_or("memory that has no name".into(), |name| format!("`{name}`"))
    }

    /// `of_callees` are the plan's variables that only callees name.
    fn check_thread_locals(&self, of_callees: &[Variable]) -> Result<(), NoDirective> {
        let (site, code) = (self.site, self.code());
        let global_of =
            |part: &Variable| if let Storage::CalleeGlobal { global, .. } = part.storage { Some(global) } else { None };
        let is_named_here = |global| site.objects.iter().any(|&object| code.function[object].op == Op::Global(global));
        let thread_locals = site.names().surroundings.thread_locals(code.module).filter(|_| site.has_threads());
        for global in
            of_callees.iter().filter_map(global_of).chain(thread_locals.filter(|&global| !is_named_here(global)))
        {
            let name = name_in_source(code.module, global);
            let mut parts = of_callees.iter().filter(|part| global_of(part) == Some(global)).peekable();
            let is_scratch =
                parts.peek().is_some() && parts.all(|part| is_copy(part) && part.role != Role::FirstPrivate);
            if !code.module[global].is_thread_local || site.directive().has_word("simd") {
                return Err(NoDirective::ReachedOtherwise(name));
            }
            if !is_scratch
                || matches!(holding::of_thread_local(site, &name), Sharing::Unclear(_))
                || !lifetimes::is_unread_global(site, global)
            {
                return Err(NoDirective::DependsOnThread(name));
            }
        }
        Ok(())
    }

    fn check_counter(&self, object: ValueId) -> Result<(), String> {
        let is_own = object == self.writer.header.variable;
        let is_named_as_last = || {
            let clauses = self.site.directive().clauses.iter().filter(|clause| clause.name == "lastprivate");
            clauses.filter_map(Listed::of).any(|listed| listed.items.contains(&&*self.writer.names.statement.counter))
        };
        match holding::of(self.site, object) {
            Sharing::Unclear(reason) => Err(reason),
            Sharing::OfIteration | Sharing::Temporary => Ok(()),
            _ if !is_own || lifetimes::last_value(self.site, object) == LastValue::Unread => Ok(()),
            Sharing::Copied { gives_last: true, .. } if self.code().is_fortran() && !is_named_as_last() => {
                Err(format!(
                    "Flang loses the value of {} after a `simd` loop, unless a clause asks for it.",
                    self.name(object)
                ))
            }
            Sharing::Copied { gives_last: true, .. } | Sharing::Linear(_)
                if self.writer.count.is_entered && self.site.levels.len() == 1 =>
            {
                Ok(())
            }
            Sharing::Copied { gives_last: false, .. } => {
                Err(format!("It is safe only if nothing reads {} after the loop.", self.name(object)))
            }
            _ => Err(NoDirective::ReadAfterEmptyLoop(self.site.name_of(object).unwrap_or_default()).to_string()),
        }
    }

    fn check_without_role(&self, object: ValueId, analyser: &Analyser<'_>) -> Result<(), String> {
        let (site, code, name) = (self.site, self.code(), self.name(object));
        let sharing = holding::of(site, object);
        let mut accesses = code.accesses_to(object).peekable();
        let is_used = accesses.peek().is_some();
        match sharing {
            Sharing::Shared | Sharing::OfIteration | Sharing::Temporary => return Ok(()),
            Sharing::Unclear(reason) => return Err(reason),
            _ => drop(self.check_plain(object)?),
        }
        let is_written = accesses.any(|(access, kind)| match kind {
            Use::Write => true,
            _ if code.function[access].promoted => false,
            _ => code.instructions().any(|writer| analyser.may_overwrite(writer, access)),
        });
        let is_scalar_on_stack = matches!(code.function[object].op, Op::Alloca(_)) && self.is_scalar(object);
        match sharing {
            _ if is_written => {
                Err(format!("The loop may write {name}, and depan cannot tell that each copy is then all it needs."))
            }
            Sharing::Copied { takes_first: true, .. } => Ok(()),
            // The region has to show that all threads have the same.
            Sharing::OfThread { .. } if is_scalar_on_stack => Ok(()),
            Sharing::Copied { gives_last: false, .. }
                if !is_used
                    && !site.names().statement.header_names.contains(&*site.name_of(object).unwrap_or_default()) =>
            {
                Ok(())
            }
            _ => {
                Err(format!("The loop only reads {name}, and a copy of that may hold another value than the original."))
            }
        }
    }

    fn is_scalar(&self, object: ValueId) -> bool {
        self.code()
            .variable(object)
            .is_some_and(|variable| matches!(variable.ty, SourceType::Scalar | SourceType::Pointer))
    }

    /// A copy of a descriptor or of a class would also copy what that points to.
    fn check_plain(&self, object: ValueId) -> Result<SourceVariable<'s>, String> {
        let code = self.code();
        let variable = code.variable(object).ok_or_else(|| NoDirective::Unnamed.to_string())?;
        let is_automatic =
            matches!(code.function[object].op, Op::Alloca(_)) && stack_bytes(code.function, object).is_none();
        let is_plain = is_plain_data(&variable, self.writer.dialect) && (variable.bytes.is_some() || is_automatic);
        if is_plain { Ok(variable) } else { Err(NoDirective::NotPlainData(variable.name.into_owned()).to_string()) }
    }

    fn check_with_role(&self, object: ValueId, parts: &[&Variable], analyser: &mut Analyser<'_>) -> Result<(), String> {
        let (site, code, name) = (self.site, self.code(), self.name(object));
        let sentence = |reason: NoDirective| reason.to_string();
        let sharing = if code.is_object(object) { holding::of(site, object) } else { Sharing::Shared };
        let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
        let has_lanes = site.directive().has_word("simd");
        let has_clause = matches!(sharing, Sharing::Copied { .. } | Sharing::Reduction(_) | Sharing::Linear(_));
        if has_lanes && is_in_memory && !(has_clause && copies::fits_a_lane(code, object)) {
            return Err(sentence(NoDirective::SimdCopy));
        }
        let is_scratch = self.writer.names.is_scratch(object) && parts.iter().all(|part| part.role == Role::Private);
        match &sharing {
            Sharing::OfIteration => return Ok(()),
            Sharing::Temporary if is_scratch => return Ok(()),
            Sharing::Temporary => return Err(sentence(NoDirective::Unnamed)),
            Sharing::Unclear(reason) => return Err(reason.clone()),
            Sharing::Shared if !has_lanes && is_guarded_reduction(site, object, parts) => return Ok(()),
            Sharing::Shared => {
                return Err(format!("The {} share {name}, of which each may need its own.", site.workers()));
            }
            Sharing::OfThread { .. } if has_lanes => {
                return Err(format!("The lanes share {name}, of which each may need its own."));
            }
            _ => {}
        }
        let variable = self.check_plain(object)?;
        if has_clause {
            let takes_first = matches!(sharing, Sharing::Copied { takes_first: true, .. });
            Copies { takes_first, ..self.writer.copies() }.check_whole(object, &variable, parts).map_err(sentence)?;
        } else if self.writer.names.has_pointer_to(object, &variable) {
            return Err(sentence(NoDirective::ReachedOtherwise(variable.name.into_owned())));
        } else {
            self.writer.copies().check_accesses(object, &variable, parts).map_err(sentence)?;
        }
        let is_right = match sharing {
            Sharing::Copied { takes_first, gives_last } => {
                return self.check_copy(object, parts, takes_first, gives_last);
            }
            Sharing::OfThread { .. } => return self.check_copy(object, parts, false, false),
            Sharing::Reduction(ref operator) if operator_of(code, parts).is_some() => {
                self.reduces_as(operator, object, &variable, parts, analyser).map_err(sentence)?
            }
            Sharing::Linear(step) if self.is_outermost && site.levels.len() == 1 => {
                let clauses = self.writer.clauses_for(object, &variable, parts, analyser.scev()).map_err(sentence)?;
                clauses == [Clause::Linear(step.into())]
            }
            _ => false,
        };
        if is_right {
            Ok(())
        } else {
            Err(format!("depan cannot show that `{}` suits what the loop does with {name}.", sharing.clause()))
        }
    }

    fn check_copy(
        &self,
        object: ValueId,
        parts: &[&Variable],
        takes_first: bool,
        gives_last: bool,
    ) -> Result<(), String> {
        let (site, name) = (self.site, self.name(object));
        if !parts.iter().all(|part| is_copy(part)) {
            return Err(format!("An iteration may need the {name} of the one before, which a thread's copy may lack."));
        }
        let is_conditional = parts.iter().any(|part| matches!(part.role, Role::LastPrivate { conditional: true, .. }));
        // What comes into the nest and what leaves it is for the outermost plan to say.
        let may_miss_last = gives_last && is_conditional;
        if !self.is_outermost && !may_miss_last {
            return Ok(());
        }
        let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
        // Where a check fails, an iteration may read what was there before the loop.
        let runs_unchecked = is_in_memory && self.writer.plan.has_checks() && site.directive().clause("if").is_some();
        if !takes_first && (runs_unchecked || parts.iter().any(|part| part.role == Role::FirstPrivate)) {
            return Err(format!("An iteration may read the {name} from before the loop, which its copy lacks."));
        }
        let has_result = parts.iter().any(|part| matches!(part.role, Role::LastPrivate { .. }));
        if !has_result || lifetimes::last_value(site, object) == LastValue::Unread {
            return Ok(());
        }
        let is_whole = self.is_scalar(object) && self.writer.count.is_entered && site.levels.len() == 1;
        match () {
            _ if !gives_last => Err(format!("It is safe only if nothing reads {name} after the loop.")),
            _ if is_conditional => {
                Err(format!("The last iteration may not set {name}, and `lastprivate` keeps only what that leaves."))
            }
            _ if parts.iter().any(|part| part.role == Role::Private) => {
                Err(NoDirective::NoClause(site.name_of(object).unwrap_or_default()).to_string())
            }
            _ if takes_first || is_whole => Ok(()),
            _ => Err(format!("It is safe only if the loop has an iteration, and the last sets all of {name}.")),
        }
    }

    /// Whether a clause with this operator computes the plan's reduction.
    fn reduces_as(
        &self,
        written: &str,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
        analyser: &mut Analyser<'_>,
    ) -> Result<bool, NoDirective> {
        let (code, analysis) = (self.code(), self.site.analysis);
        let Some(operator) = operator_of(code, parts) else { return Ok(false) };
        let reduction = crate::reductions::Reduction { names: self.writer.names, analysis, object, variable, operator };
        let right = reduction.identifier(parts, analyser.scev())?;
        Ok(match (written, right) {
            ("-", "+") => true,
            ("||", "|") | ("&&", "&") => holds_only_truth_values(code, parts),
            _ => written == right,
        })
    }

    /// The clauses that would give a variable its role, if any can.
    fn right_clauses(&self, object: ValueId, parts: &[&Variable], analyser: &mut Analyser<'_>) -> Option<Vec<Clause>> {
        let code = self.code();
        let variable = code.variable(object).filter(|_| code.is_object(object))?;
        self.writer.names.check_copy(object, &variable).ok()?;
        // OpenMP allows no other copy of a variable that is private to the region.
        if matches!(holding::of(self.site, object), Sharing::OfThread { .. }) {
            return None;
        }
        if self.site.is_counter(object) {
            return Some(vec![Clause::LastPrivate]);
        }
        let is_unread = || lifetimes::last_value(self.site, object) == LastValue::Unread;
        let is_scratch = || parts.iter().all(|part| is_copy(part) && part.role != Role::FirstPrivate);
        match operator_of(code, parts) {
            _ if parts.is_empty() => Some(Vec::new()),
            Some(operator) => {
                let (names, analysis) = (self.writer.names, self.site.analysis);
                let reduction = crate::reductions::Reduction { names, analysis, object, variable: &variable, operator };
                Some(vec![Clause::Reduction(reduction.identifier(parts, analyser.scev()).ok()?)])
            }
            None if is_scratch() && !self.writer.plan.has_checks() && is_unread() => Some(vec![Clause::Private]),
            None if is_scratch() && self.is_scalar(object) && self.writer.count.is_entered && !is_unread() => {
                Some(vec![Clause::LastPrivate])
            }
            None => self.writer.clauses_for(object, &variable, parts, analyser.scev()).ok(),
        }
    }
}
