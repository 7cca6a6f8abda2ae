//! The one thing to change about a loop that cannot run as it is.

use depan::{Analyser, Analysis, Licence, Loop, Need, Obstacle, Options, Reason};
use depan_ir::{Language, LoopId, Op, ParamFlags, Type};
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

    pub fn of(&mut self, id: usize) -> Option<String> {
        let verdict = &self.analysis.loops[id];
        (!verdict.vectorizable || !verdict.parallel).then_some(())?;
        self.restrict(id)
            .or_else(|| self.flag(verdict))
            .or_else(|| self.directive(verdict))
            .or_else(|| self.callee(verdict))
    }

    /// It is offered only once an analysis with it has shown what it gains.
    fn restrict(&mut self, id: usize) -> Option<String> {
        let (Subject { module, function, flow, .. }, verdict) = (self.subject, &self.analysis.loops[id]);
        let is_c =
            module.language(function).map_or(self.subject.location().is_none(), |language| language == Language::C);
        let is_aliasing = verdict.blockers.iter().any(|own| own.dependence.reason == Some(Reason::MayAlias));
        (is_c && is_aliasing && function.values.len() <= MAX_VALUES).then_some(())?;
        let positions = self.arguments_of(id);
        (!positions.is_empty() && (self.trials.len() < MAX_TRIALS || self.trials.contains_key(&positions)))
            .then_some(())?;
        let gists = self.trials.entry(positions.clone()).or_insert_with(|| {
            let mut restricted = (*function).clone();
            let mut params = function.attributes.params.to_vec();
            positions.iter().for_each(|&position| params[position].flags |= ParamFlags::NO_ALIAS);
            restricted.attributes.params = params.into_iter().collect();
            Analyser::new(module, &restricted, flow, self.options).analyse().loops.iter().map(Gist::of).collect()
        });
        let (before, after) = (Gist::of(verdict), gists[id]);
        let gains = [(before.vector, after.vector, "vectorizable"), (before.parallel, after.parallel, "parallel")];
        let gains =
            gains.iter().filter(|gain| gain.0 != Answer::Yes && gain.1 == Answer::Yes).map(|gain| gain.2).join(" and ");
        let names = positions.iter().map(|&position| variable(function, function.arguments[position])).join(", ");
        let (word, they) = (
            if self.subject.location().is_some() { "restrict" } else { "noalias" },
            if positions.len() == 1 { "it" } else { "they" },
        );
        (!gains.is_empty())
            .then(|| format!("declare {names} {word}, if {they} can overlap nothing else: the loop is then {gains}"))
    }

    /// The positions of the arguments that a loop writes through or, if it also writes elsewhere, of all that it uses.
    fn arguments_of(&self, id: usize) -> Vec<usize> {
        let Subject { function, flow, .. } = self.subject;
        let inside = self
            .analysis
            .accesses
            .iter()
            .filter(|own| !own.promoted && own.loop_id().is_some_and(|own| flow.encloses(LoopId::new(id), own)));
        let position = |base: &Option<String>| {
            function.arguments.iter().position(|&own| {
                matches!(function[own].ty, Type::Ptr(_)) && Some(&*function.name_of(own)) == base.as_deref()
            })
        };
        let written: Option<Vec<_>> = inside.clone().filter(|own| own.writes).map(|own| position(&own.base)).collect();
        let chosen = written.unwrap_or_else(|| inside.filter_map(|own| position(&own.base)).collect());
        let is_open = |&position: &usize| !function.attributes.params[position].flags.contains(ParamFlags::NO_ALIAS);
        chosen.into_iter().filter(is_open).sorted().dedup().collect()
    }

    fn flag(&self, verdict: &Loop) -> Option<String> {
        let (vector, parallel) = (verdict.plans.vector.as_ref(), verdict.plans.parallel.as_ref());
        let needs = |need| {
            vector.is_some_and(|plan| plan.needs.contains(&need))
                || parallel.is_some_and(|plan| plan.needs.contains(&need))
        };
        let has_budget = verdict.blockers.first().is_some_and(|own| own.dependence.reason == Some(Reason::Budget));
        let licences = &verdict.plans.parallel_if_assumed;
        Some(match () {
            _ if needs(Need::Reassociation) => {
                "let the floating-point operations be regrouped: -ffast-math or a reduction clause, and here --assume reassociation".into()
            }
            _ if needs(Need::Errno) => "compile with -fno-math-errno".into(),
            _ if !licences.is_empty() => {
                let meaning = |licence: &Licence| if *licence == Licence::DistinctRows { "no two rows overlap" } else { "no two indices are equal" };
                let names = licences.iter().map(|licence| licence.name()).join(",");
                format!("if {}, it is parallel with --assume {names}", licences.iter().map(meaning).join(" and "))
            }
            _ if has_budget && parallel.is_none() && vector.is_none() && verdict.obstacles.is_empty() => "try --raise-limits 10".into(),
            _ => return None,
        })
    }

    /// A call is the one thing only if all that the loop is seen to carry goes through calls.
    fn callee(&self, verdict: &Loop) -> Option<String> {
        let Subject { module, function, .. } = self.subject;
        let [(Obstacle::Call, Some(instruction))] = verdict.obstacles[..] else { return None };
        let is_of_call = |own: &depan::Blocker| matches!(own.dependence.reason, Some(Reason::Call | Reason::Ordering));
        (verdict.plans.parallel.is_none() && verdict.blockers.iter().all(is_of_call)).then_some(())?;
        let Op::Call(call) = &function[instruction].op else { return None };
        let Op::Global(callee) = function[call.callee].op else { return None };
        module.is_missing(callee).then(|| {
            format!(
                "give --link and the file that defines {}, if you have it",
                self.subject.callee(instruction).unwrap_or_default()
            )
        })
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
