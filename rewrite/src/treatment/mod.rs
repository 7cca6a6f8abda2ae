//! Chooses what to do to each loop.

mod bypass;

use std::collections::BTreeSet;

use depan::{Analysis, Loop, Need, Scope};
use depan_ir::{BlockId, LoopId, Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use crate::dependences::{Dependences, Link};
use crate::guard::{Checks, Guard};
use crate::listing::Listing;
use crate::profit::{self, Version};
use crate::shape::{Shape, is_pure};
use crate::vectorizer::{self, Vectorizer};
use crate::{Options, order};

/// What is done to one function.
#[derive(Default)]
pub(crate) struct Changes {
    /// Those of the loops that get one, by id.
    pub treatments: Vec<Treatment>,
    /// The guards that send a nest [past](bypass) the treatments in it.
    pub bypasses: Vec<Guard>,
}

pub(crate) struct Treatment {
    pub id: LoopId,
    /// What has to hold for the rest; `None` if nothing has to.
    pub version: Option<Version>,
    /// The loop that gets a second copy for that version: this one, or a nest around it.
    pub copied: LoopId,
    pub promise: Promise,
    /// The blocks whose instructions get another order, with that order.
    pub order: Vec<(BlockId, Vec<ValueId>)>,
    /// Whether LLVM is expected to do less well without it.
    pub helps: bool,
}

pub(crate) enum Promise {
    None,
    /// The loop carries nothing between these instructions, which are all that touch memory.
    Parallel(Vec<ValueId>),
    Scopes(Vec<AliasScope>),
}

/// Some writes, and the accesses that meet none of them within one entry.
pub(crate) struct AliasScope {
    pub inside: Vec<ValueId>,
    pub outside: Vec<ValueId>,
}

impl Treatment {
    pub fn is_versioned(&self) -> bool {
        self.version.is_some()
    }

    pub fn has_scopes(&self) -> bool {
        matches!(self.promise, Promise::Scopes(_))
    }

    /// Whether it adds or moves instructions.
    pub fn changes_code(&self) -> bool {
        self.is_versioned() || self.has_scopes() || !self.order.is_empty()
    }
}

pub(crate) fn choose(listing: &Listing<'_, '_>, options: &Options) -> Changes {
    let Listing { source, function, flow, .. } = listing;
    let mut settings = options.analysis.clone();
    (settings.scope, settings.omit_subscripts, settings.input_dependences) = (Scope::Nest, true, false);
    (settings.assume, settings.licences) = Default::default();
    let is_candidate = |&id: &LoopId| {
        let shape = Shape { listing, id };
        shape.has_plain_memory() && shape.is_open() && shape.keeps_its_node()
    };
    let candidates = flow.loop_ids().filter(is_candidate).collect_vec();
    if candidates.is_empty() {
        return Changes::default();
    }
    let analysis = &depan::Analyser::new(source.module, function, flow, &settings).analyse();
    let scev = &mut Scev::new(source.module, function, flow);
    let treatment = |id| {
        let (shape, verdict) = (Shape { listing, id }, &analysis.loops[id.index()]);
        (shape.is_innermost() || verdict.blockers.is_empty()).then_some(())?;
        let (dependences, llvm) = (Dependences::of(analysis, flow, id)?, Vectorizer { scev, analysis, id });
        Chooser { shape, analysis, verdict, dependences, llvm, options }.choose()
    };
    let mut treatments = candidates.into_iter().filter_map(treatment).collect_vec();
    for position in 0..treatments.len() {
        treatments[position].copied = nest_to_copy(listing, &treatments[position], &treatments);
    }
    Changes { bypasses: bypass::choose(listing, scev, &treatments), treatments }
}

/// The more of a nest is copied, the less the original has to share with the fast loop: no branch on each entry, and no
/// counters that only the other copy needs. A copy lies within the guard's site, and has no other loop whose code changes.
fn nest_to_copy(listing: &Listing<'_, '_>, treatment: &Treatment, all: &[Treatment]) -> LoopId {
    let Some(version) = &treatment.version else { return treatment.id };
    let others = all.iter().filter(|other| other.id != treatment.id && other.changes_code());
    let is_free = |nest: &Shape<'_, '_, '_>| {
        listing.flow.encloses(version.guard.site, nest.id)
            && !others.clone().any(|other| listing.flow.encloses(nest.id, other.id))
    };
    let around = std::iter::successors(Shape { listing, id: treatment.id }.parent(), Shape::parent);
    around.take_while(is_free).filter(Shape::can_be_copied_whole).last().map_or(treatment.id, |nest| nest.id)
}

struct Chooser<'c, 'm, 's, 'a> {
    shape: Shape<'c, 'm, 's>,
    analysis: &'c Analysis,
    verdict: &'c Loop,
    dependences: Dependences,
    llvm: Vectorizer<'c, 'a>,
    options: &'c Options,
}

impl Chooser<'_, '_, '_, '_> {
    fn choose(&mut self) -> Option<Treatment> {
        self.dependences.accesses.iter().find(|&&access| self.analysis.accesses[access].writes)?;
        let plan = self.verdict.plans.vector.as_ref().filter(|plan| vectorizer::can_follow(plan));
        let may_vectorize =
            plan.is_some() && self.shape.is_innermost() && self.shape.has_wide_forms() && !self.shape.is_kept_scalar();
        let is_needed = may_vectorize && (self.options.everywhere || !self.llvm.manages(&self.dependences, None));
        if self.dependences.carried().next().is_none()
            && !self.shape.has_promoted_accesses()
            && self.iteration_checks(None).is_some_and(|checks| checks.is_empty())
        {
            return Some(Treatment { helps: is_needed, ..self.treatment(None, self.parallel_promise()) });
        }
        if !may_vectorize || self.options.metadata_only {
            return None;
        }
        if is_needed {
            self.by_parallel_plan().or_else(|| self.by_graph()).or_else(|| self.by_order()).or_else(|| self.by_scopes())
        } else {
            self.by_order()
        }
    }

    fn treatment(&self, version: Option<Version>, promise: Promise) -> Treatment {
        Treatment { id: self.shape.id, version, copied: self.shape.id, promise, order: Vec::new(), helps: true }
    }

    fn parallel_promise(&self) -> Promise {
        let touches_memory = |&value: &ValueId| match &self.shape.listing.function[value].op {
            Op::Call(call) => !is_pure(call),
            op => op.access().is_some(),
        };
        Promise::Parallel(self.shape.instructions().filter(touches_memory).collect())
    }

    /// A promise under some checks, which may be none. `None` if they need a copy that cannot be made, or does not pay.
    fn promise_under(
        &mut self,
        checks: impl IntoIterator<Item = usize>,
        repeated: &[(ValueId, ValueId)],
        promise: Promise,
    ) -> Option<Treatment> {
        let checks = checks.into_iter().unique().map(|check| &self.analysis.checks[check]).collect_vec();
        if checks.is_empty() {
            return Some(self.treatment(None, promise));
        }
        if self.shape.has_promoted_accesses() || !self.shape.can_be_copied() {
            return None;
        }
        let checks = Checks::new(&self.shape, &checks, repeated)?;
        let version = profit::version(self.shape, self.llvm.scev, checks, self.options)?;
        Some(Treatment { helps: version.gains, ..self.treatment(Some(version), promise) })
    }

    /// The checks of the graph against the dependences within one iteration that LLVM could break, since it does not look for
    /// any in a parallel loop. Only the pairs in `left` count, if that is given.
    fn iteration_checks(&mut self, left: Option<&[(usize, usize)]>) -> Option<Vec<usize>> {
        let (is_innermost, cuts) = (self.shape.is_innermost(), self.shape.rotation_points());
        let (function, flow, accesses) =
            (self.shape.listing.function, &self.shape.listing.flow, &self.analysis.accesses);
        let order = |access: usize| function[accesses[access].instruction].block.map(|block| flow.order_of(block));
        let mut is_at_risk = |source: usize, sink: usize| {
            let may_be_joined = accesses[source].writes
                && (!is_innermost || self.llvm.may_be_strided(source) || self.llvm.may_be_strided(sink));
            let [first, last] = [order(source).min(order(sink)), order(source).max(order(sink))];
            may_be_joined || cuts.iter().any(|&cut| (first..last).contains(&Some(flow.order_of(cut))))
        };
        let is_left = |link: &Link| left.is_none_or(|left| left.contains(&(link.source, link.sink)));
        let links = self.dependences.links.iter().filter(|link| !link.is_carried && is_left(link));
        let checks = links.filter(|link| is_at_risk(link.source, link.sink)).map(|link| link.unless.clone());
        Some(checks.collect::<Option<Vec<_>>>()?.concat())
    }

    fn by_parallel_plan(&mut self) -> Option<Treatment> {
        let plan = self.verdict.plans.parallel.as_ref().filter(|_| !self.shape.has_promoted_accesses())?;
        let is_as_written = plan.needs.iter().all(|&need| need == Need::ScalarTail)
            && plan.variables.iter().all(|variable| variable.accesses.is_empty());
        let more = self.iteration_checks(plan.within_iteration.as_deref()).filter(|_| is_as_written)?;
        self.promise_under(plan.checks.iter().copied().chain(more), &plan.repeated_loads, self.parallel_promise())
    }

    /// A loop that hands a value from one iteration to the next has no parallel plan, and may yet carry nothing in memory.
    fn by_graph(&mut self) -> Option<Treatment> {
        let checks = self.dependences.carried().map(|link| link.unless.clone()).collect::<Option<Vec<_>>>()?.concat();
        let more = self.iteration_checks(None).filter(|_| !self.shape.has_promoted_accesses())?;
        self.promise_under(checks.into_iter().chain(more), &[], self.parallel_promise())
    }

    /// LLVM runs the accesses in the order of the text, so it cannot keep a short dependence that leads backwards.
    fn by_order(&mut self) -> Option<Treatment> {
        let plan = self.verdict.plans.vector.as_ref().filter(|plan| plan.needs.contains(&Need::Reorder))?;
        let position = |access: usize| plan.order.iter().position(|&own| own == access);
        let is_turned = |link: &Link| {
            link.distance.is_some() && link.source > link.sink && position(link.source) < position(link.sink)
        };
        (self.dependences.carried().any(is_turned) && !self.shape.has_promoted_accesses()).then_some(())?;
        let accesses = plan.order.iter().map(|&access| self.analysis.accesses[access].instruction).collect_vec();
        let order = order::of_blocks(&self.shape, &accesses)?;
        Some(Treatment { order, ..self.promise_under(plan.checks.iter().copied(), &[], Promise::None)? })
    }

    /// Leaves to LLVM the pairs that do meet, and tells it of the others.
    fn by_scopes(&mut self) -> Option<Treatment> {
        self.shape.entry()?;
        let removable = self.dependences.links.iter().filter_map(|link| link.unless.as_ref());
        let choices = [BTreeSet::new(), removable.flatten().copied().collect()];
        let passed = choices.into_iter().find(|passed| self.llvm.manages(&self.dependences, Some(passed)))?;
        let (meeting, accesses) = (self.dependences.meeting(&passed), &self.dependences.accesses);
        let instruction = |access: usize| self.analysis.accesses[access].instruction;
        let apart_from = |write: usize| {
            let others = accesses
                .iter()
                .filter(|&&other| other != write && !meeting.contains(&(write.min(other), write.max(other))));
            (others.map(|&other| instruction(other)).collect_vec(), instruction(write))
        };
        let writes = accesses.iter().copied().filter(|&access| self.analysis.accesses[access].writes);
        let by_others = writes.map(apart_from).filter(|own| !own.0.is_empty()).into_group_map().into_iter().sorted();
        let scopes = by_others.map(|(outside, inside)| AliasScope { inside, outside }).collect_vec();
        if scopes.is_empty() {
            return None;
        }
        self.promise_under(passed, &[], Promise::Scopes(scopes))
    }
}
