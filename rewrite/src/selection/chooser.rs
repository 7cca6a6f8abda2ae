//! Chooses the transformation of one loop.
//!
//! A loop that carries no dependence is marked parallel as it stands. Any other loop is changed only if LLVM could then
//! vectorize it, and by the first of these that works:
//!
//! 1. A copy that is marked parallel, behind the checks of the parallel plan or of the dependence graph.
//! 2. Another order of the accesses.
//! 3. Alias scopes for the pairs of accesses that are independent.
//!
//! Each annotation rests on the absence of some dependences. Each of those either is not in the graph, or is ruled out by a
//! check that goes into the guard. The crate's documentation says which dependences each annotation denies.

use std::collections::BTreeSet;

use depan::{AccessId, Analysis, CheckId, Loop, MemoryLink, Need};
use depan_ir::{BlockId, Op, ValueId, calls};
use depan_scev::Scev;
use itertools::Itertools;

use crate::guard::StagedChecks;
use crate::independence::{AliasScope, DependentPairs, checks_against};
use crate::loop_view::LoopView;
use crate::transformation::{Annotation, Transformation};
use crate::vectorizer::{self, VectorizerModel};
use crate::{Options, annotatable, cloning, order, profit};

/// A loop with more accesses than this is left as it is, since each pair is looked at.
const MAX_ACCESSES: usize = 256;

/// `None` if the loop stays as it is.
pub(super) fn choose_transformation(
    lp: LoopView<'_, '_, '_>,
    analysis: &Analysis,
    scev: &mut Scev<'_>,
    options: &Options,
) -> Option<Transformation> {
    let verdict = &analysis[lp.id];
    // An outer loop can only be marked parallel as it stands.
    if !lp.is_innermost() && !verdict.blockers.is_empty() {
        return None;
    }
    let accesses = analysis.accesses_in(lp.id);
    let writes_memory = accesses.iter().any(|&access| analysis[access].writes);
    if !writes_memory || accesses.len() > MAX_ACCESSES {
        return None;
    }
    let links = &analysis.memory_links(lp.id).collect_vec();
    let llvm = VectorizerModel { scev, analysis, loop_id: lp.id };
    Chooser { lp, analysis, verdict, links, llvm, options }.choose()
}

struct Chooser<'c, 'm, 's, 'a> {
    lp: LoopView<'c, 'm, 's>,
    analysis: &'c Analysis,
    verdict: &'c Loop,
    links: &'c [MemoryLink],
    llvm: VectorizerModel<'c, 'a>,
    options: &'c Options,
}

impl Chooser<'_, '_, '_, '_> {
    fn choose(&mut self) -> Option<Transformation> {
        let plan = self.verdict.plans.vector.as_ref();
        let is_vectorizable = plan.is_some_and(|plan| vectorizer::could_vectorize(self.lp, plan));
        let llvm_needs_help = is_vectorizable && (self.options.everywhere || !self.llvm.succeeds_unaided(self.links));

        if self.is_parallel_without_checks() {
            let transformation = Transformation::new(self.lp.id, self.parallel_annotation());
            return Some(Transformation { helps_llvm: llvm_needs_help, ..transformation });
        }
        if !is_vectorizable || self.options.metadata_only {
            return None;
        }
        if !llvm_needs_help {
            // The model only says that LLVM can compute each distance. A short backward one still stops LLVM, unless the accesses
            // are put in another order.
            return self.try_reordering();
        }
        self.try_parallel_plan()
            .or_else(|| self.try_checks_of_graph())
            .or_else(|| self.try_reordering())
            .or_else(|| self.try_alias_scopes())
    }

    fn is_parallel_without_checks(&mut self) -> bool {
        !self.links.iter().any(MemoryLink::is_carried)
            && !self.lp.has_promoted_accesses()
            && self.checks_within_iteration(None).is_some_and(|checks| checks.is_empty())
    }

    fn instruction_of(&self, access: AccessId) -> ValueId {
        self.analysis[access].instruction
    }

    fn parallel_annotation(&self) -> Annotation {
        let touches_memory = |&value: &ValueId| match &self.lp.listing.function[value].op {
            Op::Call(call) => !calls::is_pure(call),
            op => op.access().is_some(),
        };
        Annotation::ParallelAccesses(self.lp.instructions().filter(touches_memory).collect())
    }

    /// Annotates a fast copy that runs where `checks` pass, or the loop itself if there are no checks. `None` if the copy
    /// cannot be made, or does not pay.
    fn annotate_under_checks(
        &mut self,
        annotation: Annotation,
        checks: impl IntoIterator<Item = CheckId>,
        repeated_loads: &[(ValueId, ValueId)],
    ) -> Option<Transformation> {
        let mut transformation = Transformation::new(self.lp.id, annotation);
        let checks = checks.into_iter().unique().map(|check| &self.analysis[check]).collect_vec();
        if checks.is_empty() {
            return Some(transformation);
        }
        if self.lp.has_promoted_accesses() || !cloning::can_clone_loop(self.lp) {
            return None;
        }
        let checks = StagedChecks::new(self.lp, &checks, repeated_loads)?;
        let version = profit::profitable_version(self.lp, self.llvm.scev, &checks, self.options)?;
        transformation.helps_llvm = version.gains_on_any_processor;
        transformation.version = Some(version);
        Some(transformation)
    }

    /// The checks that rule out each loop-independent dependence that LLVM could break in a loop that is marked parallel.
    /// `None` if such a dependence has no check.
    ///
    /// `remaining_pairs`, if given, has the source and sink of each dependence that the caller's own checks leave.
    fn checks_within_iteration(&mut self, remaining_pairs: Option<&[(AccessId, AccessId)]>) -> Option<Vec<CheckId>> {
        let rotation_points = annotatable::rotation_points(self.lp);
        let mut checks = Vec::new();
        for link in self.links {
            let MemoryLink { source, sink, .. } = *link;
            let remains = remaining_pairs.is_none_or(|pairs| pairs.contains(&(source, sink)));
            if link.is_carried() || !remains {
                continue;
            }
            if self.interleaving_may_swap(source, sink) || self.rotation_may_separate(source, sink, &rotation_points) {
                checks.extend(checks_against(link)?);
            }
        }
        Some(checks)
    }

    /// Whether LLVM may move the sink above the store that it depends on, when it joins strided accesses into a wide one.
    fn interleaving_may_swap(&mut self, source: AccessId, sink: AccessId) -> bool {
        self.analysis[source].writes
            && (!self.lp.is_innermost() || self.llvm.may_be_strided(source) || self.llvm.may_be_strided(sink))
    }

    /// Whether a rotation point lies between two accesses, so that LLVM may put them into different iterations.
    fn rotation_may_separate(&self, source: AccessId, sink: AccessId, rotation_points: &[BlockId]) -> bool {
        let flow = &self.lp.listing.flow;
        let position_of = |access: AccessId| {
            let block = self.lp.listing.function[self.instruction_of(access)].block;
            block.map(|block| flow.order_of(block))
        };
        let (source, sink) = (position_of(source), position_of(sink));
        let between = source.min(sink)..source.max(sink);
        rotation_points.iter().any(|&point| between.contains(&Some(flow.order_of(point))))
    }

    /// Marks the loop parallel under the checks of its parallel plan, if the plan needs no other change to the loop.
    fn try_parallel_plan(&mut self) -> Option<Transformation> {
        let plan = self.verdict.plans.parallel.as_ref()?;
        let needs_other_changes = plan.needs.iter().any(|&need| need != Need::ScalarTail);
        let has_variables_in_memory = plan.variables.iter().any(|variable| !variable.accesses.is_empty());
        if needs_other_changes || has_variables_in_memory || self.lp.has_promoted_accesses() {
            return None;
        }
        let mut checks = plan.checks.to_vec();
        checks.extend(self.checks_within_iteration(plan.within_iteration.as_deref())?);
        self.annotate_under_checks(self.parallel_annotation(), checks, &plan.repeated_loads)
    }

    /// Marks the loop parallel under the checks that the graph has for each carried dependence. This serves a loop that
    /// carries a value in a phi. Such a loop has no parallel plan, but the annotation speaks only of memory.
    fn try_checks_of_graph(&mut self) -> Option<Transformation> {
        if self.lp.has_promoted_accesses() {
            return None;
        }
        let mut checks = Vec::new();
        for link in self.links.iter().filter(|link| link.is_carried()) {
            checks.extend(checks_against(link)?);
        }
        checks.extend(self.checks_within_iteration(None)?);
        self.annotate_under_checks(self.parallel_annotation(), checks, &[])
    }

    /// Puts the accesses in the order of the vector plan, if that turns a backward dependence of constant distance into a
    /// forward one. LLVM runs the accesses in the order of the text, so it cannot keep a short backward dependence.
    fn try_reordering(&mut self) -> Option<Transformation> {
        let plan = self.verdict.plans.vector.as_ref()?;
        if !plan.needs.contains(&Need::Reorder) || self.lp.has_promoted_accesses() {
            return None;
        }
        let position_in_plan = |access: AccessId| plan.order.iter().position(|&planned| planned == access);
        let turns_a_dependence = self.links.iter().any(|link| {
            let is_backward = link.source > link.sink;
            let becomes_forward = position_in_plan(link.source) < position_in_plan(link.sink);
            link.is_carried() && link.constant_distance.is_some() && is_backward && becomes_forward
        });
        if !turns_a_dependence {
            return None;
        }
        let accesses = plan.order.iter().map(|&access| self.instruction_of(access)).collect_vec();
        let reordered_blocks = order::reorder_blocks(self.lp, &accesses)?;
        let transformation = self.annotate_under_checks(Annotation::None, plan.checks.iter().copied(), &[])?;
        Some(Transformation { reordered_blocks, ..transformation })
    }

    /// Tells LLVM which pairs of accesses are independent, and leaves the other pairs to LLVM's own analysis. Tries first
    /// without checks, and then with every check that the graph offers.
    fn try_alias_scopes(&mut self) -> Option<Transformation> {
        // The scopes are declared in a new block on the entry.
        cloning::splittable_entry(self.lp)?;

        let mut checks = BTreeSet::new();
        if !self.llvm.succeeds_with_scopes(self.links, &checks) {
            checks.extend(self.links.iter().filter_map(checks_against).flatten());
            if !self.llvm.succeeds_with_scopes(self.links, &checks) {
                return None;
            }
        }
        let scopes = self.alias_scopes(&checks);
        if scopes.is_empty() {
            return None;
        }
        self.annotate_under_checks(Annotation::AliasScopes(scopes), checks, &[])
    }

    /// The scopes that hold where `passed_checks` pass.
    fn alias_scopes(&self, passed_checks: &BTreeSet<CheckId>) -> Vec<AliasScope> {
        let dependent_pairs = DependentPairs::under(self.links, passed_checks);
        let accesses = self
            .analysis
            .accesses_in(self.lp.id)
            .iter()
            .map(|&access| (access, self.analysis[access].writes))
            .collect_vec();
        AliasScope::around_writes(
            &accesses,
            |access| self.instruction_of(access),
            |write, other| dependent_pairs.are_independent(write, other),
        )
    }
}
