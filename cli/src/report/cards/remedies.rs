//! The one thing to change about a loop that cannot run as it is.

use depan::{Access, Analysis, Blocker, Loop, Need, Obstacle, Options, Reason};
use depan_ir::{Language, LoopId, Op, ParamFlags, Type, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Answer, Gist};
use crate::report::Subject;
use crate::report::notation::variable;

/// Each choice of `restrict` takes another analysis, so only so many are tried, in a function of so many values.
const MAX_TRIALS: usize = 3;
const MAX_VALUES: usize = 3_000;

pub(super) struct Remedies<'w, 'a> {
    subject: &'w Subject<'a>,
    analysis: &'w Analysis,
    options: &'w Options,
    /// The verdicts if the arguments at some positions were `restrict`.
    trials: FxHashMap<Vec<usize>, Vec<Gist>>,
}

impl<'w, 'a> Remedies<'w, 'a> {
    pub fn new(subject: &'w Subject<'a>, analysis: &'w Analysis, options: &'w Options) -> Self {
        Self { subject, analysis, options, trials: FxHashMap::default() }
    }

    pub fn of(&mut self, id: LoopId) -> Option<String> {
        let verdict = &self.analysis[id];
        if verdict.vectorizable && verdict.parallel {
            return None;
        }
        self.restrict(id).or_else(|| flag(verdict)).or_else(|| self.directive(verdict)).or_else(|| self.callee(verdict))
    }

    /// It is offered only once an analysis with it has shown what it gains.
    fn restrict(&mut self, id: LoopId) -> Option<String> {
        let Subject { module, function, .. } = self.subject;
        let verdict = &self.analysis[id];
        let has_source = self.subject.location().is_some();
        let is_c = module.language(function).map_or(!has_source, |language| language == Language::C);
        let is_aliasing = verdict.blockers.iter().any(|blocker| blocker.dependence.reason == Some(Reason::MayAlias));
        if !is_c || !is_aliasing || function.values.len() > MAX_VALUES {
            return None;
        }
        let positions = self.arguments_of(id);
        if positions.is_empty() {
            return None;
        }
        let before = Gist::of(verdict);
        let after = self.verdicts_if_restricted(&positions)?[id.index()];
        let mut gains = Vec::new();
        if before.vector != Answer::Yes && after.vector == Answer::Yes {
            gains.push("vectorizable");
        }
        if before.parallel != Answer::Yes && after.parallel == Answer::Yes {
            gains.push("parallel");
        }
        if gains.is_empty() {
            return None;
        }
        let names = positions.iter().map(|&position| variable(function, function.arguments[position])).join(", ");
        let keyword = if has_source { "restrict" } else { "noalias" };
        let they = if positions.len() == 1 { "it" } else { "they" };
        let gains = gains.join(" and ");
        Some(format!("declare {names} {keyword}, if {they} can overlap nothing else: the loop is then {gains}"))
    }

    /// The verdict of each loop if the arguments at these positions were `restrict`; `None` once the trials are used up.
    fn verdicts_if_restricted(&mut self, positions: &[usize]) -> Option<&[Gist]> {
        if !self.trials.contains_key(positions) && self.trials.len() < MAX_TRIALS {
            let function = self.subject.function;
            let mut params = function.attributes.params.to_vec();
            for &position in positions {
                params[position].flags |= ParamFlags::NO_ALIAS;
            }
            let mut restricted = function.clone();
            restricted.attributes.params = params.into_iter().collect();
            let analysis = self.subject.analyser_of(&restricted, self.options).analyse();
            self.trials.insert(positions.to_vec(), analysis.loops.iter().map(Gist::of).collect());
        }
        self.trials.get(positions).map(Vec::as_slice)
    }

    /// The positions of the arguments that a loop writes through or, if it also writes elsewhere, of all that it uses.
    fn arguments_of(&self, id: LoopId) -> Vec<usize> {
        let function = self.subject.function;
        let argument_under = |access: &Access| {
            let is_base = |&argument: &ValueId| {
                matches!(function[argument].ty, Type::Ptr(_))
                    && Some(&*function.name_of(argument)) == access.base.as_deref()
            };
            function.arguments.iter().position(is_base)
        };
        let inside = self.subject.accesses_in(self.analysis, id);
        let accesses = inside.iter().map(|&access| &self.analysis[access]);
        let written: Option<Vec<_>> = accesses.clone().filter(|access| access.writes).map(argument_under).collect();
        let chosen = written.unwrap_or_else(|| accesses.filter_map(argument_under).collect());
        let may_alias = |&position: &usize| !function.attributes.params[position].flags.contains(ParamFlags::NO_ALIAS);
        chosen.into_iter().filter(may_alias).sorted().dedup().collect()
    }

    /// A call is the one thing only if all that the loop is seen to carry goes through calls.
    fn callee(&self, verdict: &Loop) -> Option<String> {
        let Subject { module, function, .. } = self.subject;
        let [(Obstacle::Call, Some(instruction))] = verdict.obstacles[..] else { return None };
        let is_of_call = |blocker: &Blocker| matches!(blocker.dependence.reason, Some(Reason::Call | Reason::Ordering));
        if verdict.plans.parallel.is_some() || !verdict.blockers.iter().all(is_of_call) {
            return None;
        }
        let Op::Call(call) = &function[instruction].op else { return None };
        let Op::Global(callee) = function[call.callee].op else { return None };
        if !module.is_missing(callee) {
            return None;
        }
        let name = self.subject.callee(instruction).unwrap_or_default();
        Some(format!("give --link and the file that defines {name}, if you have it"))
    }

    /// Copies are the one thing only if they are of the source's variables, and not just of the compiler's temporaries.
    fn directive(&self, verdict: &Loop) -> Option<String> {
        let Subject { module, function, .. } = self.subject;
        let plan = verdict.plans.parallel.as_ref().filter(|plan| plan.directive.is_some() && !verdict.parallel)?;
        let mut in_memory = plan.variables.iter().filter(|variable| !variable.accesses.is_empty());
        let needs_copies =
            in_memory.any(|variable| variable.value().is_none_or(|value| !module.is_temporary_copy(function, value)));
        needs_copies.then(|| "add the parallel directive below, which gives each thread its own copies".into())
    }
}

/// A flag of the compiler or of depan.
fn flag(verdict: &Loop) -> Option<String> {
    let (vector, parallel) = (verdict.plans.vector.as_ref(), verdict.plans.parallel.as_ref());
    let needs = |need| {
        vector.is_some_and(|plan| plan.needs.contains(&need)) || parallel.is_some_and(|plan| plan.needs.contains(&need))
    };
    if needs(Need::Reassociation) {
        let ways = "-ffast-math or a reduction clause, and here --assume reassociation";
        return Some(format!("let the floating-point operations be regrouped: {ways}"));
    }
    if needs(Need::Errno) {
        return Some("compile with -fno-math-errno".into());
    }
    let licences = &verdict.plans.parallel_if_assumed;
    if !licences.is_empty() {
        let names = licences.iter().map(|licence| licence.name()).join(",");
        return Some(format!(
            "if {}, it is parallel with --assume {names}",
            licences.iter().map(|licence| licence.meaning()).join(" and ")
        ));
    }
    let is_out_of_budget =
        verdict.blockers.first().is_some_and(|first| first.dependence.reason == Some(Reason::Budget));
    if is_out_of_budget && parallel.is_none() && vector.is_none() && verdict.obstacles.is_empty() {
        return Some("try --raise-limits 10".into());
    }
    None
}
