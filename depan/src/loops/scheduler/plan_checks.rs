//! The checks under which dependences that a plan would break do not occur.
//!
//! Within one array the graph's own checks come first, since they know its shape and can be made outside the nest. Between
//! two arrays the graph only asks that they are apart, which a call in place fails, so [`Separations`] come first.

use std::rc::Rc;

use depan_scev::{Kind, Scev};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constraints::{Conflict, Constraint};
use super::problem::{Grouping, Problem, SiteGroups};
use super::{range_test, vectors};
use crate::access::SiteId;
use crate::checks::{Refusal, Separations, Span, Stream, are_unrelated, share_address_space};
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckId, CheckKind, GraphChecks};

/// The streams of one loop, each made when it is first asked for. All attempts at its plans share them.
#[derive(Default)]
pub(super) struct Streams {
    /// By the first site of a class.
    of_classes: FxHashMap<SiteId, Option<Rc<Stream>>>,
    /// Whether a check was refused only because it needs a value that is not known on entry.
    pub has_unwritable_check: bool,
}

impl Streams {
    fn of(&mut self, scev: &mut Scev<'_>, graph: &StatementGraph<'_>, site: SiteId) -> Option<Rc<Stream>> {
        let site = &graph.accesses.sites.all[site];
        let make = || Stream::new(scev, &graph.accesses.names, site.footprint.as_ref()?, graph.id).map(Rc::new);
        self.of_classes.entry(site.class).or_insert_with(make).clone()
    }
}

/// Instances of a constraint that a plan would break.
#[derive(Clone, Copy)]
pub(super) struct Broken<'c> {
    pub constraint: &'c Constraint,
    pub span: Span,
    /// Whether the constraint's own checks, those of the graph, rule out all these instances.
    pub graph_checks_suffice: bool,
}

/// The checks of one plan, while they are gathered.
pub(super) struct PlanChecks<'c, 'a> {
    graph: &'c StatementGraph<'a>,
    groups: &'c SiteGroups,
    streams: &'c mut Streams,
    separations: Separations,
    /// What came of separating two classes of sites: whether they are now apart in all their instances, or why not at all.
    separated: FxHashMap<([SiteId; 2], Span), Result<bool, Refusal>>,
    /// That two vectors are not the same.
    of_vectors: Vec<Check>,
    /// Ids of checks of the graph.
    of_graph: Vec<CheckId>,
    /// Ids of checks of the graph that would do instead of the `separations`. `None` once some separation has none.
    instead_of_separations: Option<Vec<CheckId>>,
}

impl<'c, 'a> PlanChecks<'c, 'a> {
    /// The checks that keep every access off the groups that it is not in. `None` if one cannot be made.
    pub fn isolating_groups(
        scev: &mut Scev<'_>,
        problem: &'c Problem<'_, 'a>,
        streams: &'c mut Streams,
    ) -> Option<Self> {
        let graph = &problem.analysis.graph;
        let mut checks = Self {
            graph,
            groups: &problem.groups,
            streams,
            separations: Separations::new(graph.id),
            separated: FxHashMap::default(),
            of_vectors: Vec::new(),
            of_graph: Vec::new(),
            instead_of_separations: Some(Vec::new()),
        };
        if problem.groups.is_empty() {
            return Some(checks);
        }
        for constraint in problem.constraints {
            let graph_checks_suffice = constraint.checked.least().is_none();
            let broken = Broken { constraint, span: Span::Whole, graph_checks_suffice };
            if !checks.rule_out_conflicts(scev, broken, Grouping::Across) {
                return None;
            }
        }
        Some(checks)
    }

    /// Adds checks under which the instances do not occur outside the groups. Tells whether there are such checks.
    pub fn rule_out(&mut self, scev: &mut Scev<'_>, broken: Broken<'_>) -> bool {
        let may_be_checked = broken.graph_checks_suffice || !broken.constraint.is_firm;
        may_be_checked && self.rule_out_conflicts(scev, broken, Grouping::Outside)
    }

    /// Adds checks under which the instances do not occur between the sites that have this `grouping`. Tells whether it could.
    fn rule_out_conflicts(&mut self, scev: &mut Scev<'_>, broken: Broken<'_>, grouping: Grouping) -> bool {
        let Broken { constraint, span, graph_checks_suffice } = broken;
        let mut conflicts = constraint.conflicts(self.graph);
        conflicts.retain(|conflict| self.groups.relation(conflict.sites) == grouping);
        if conflicts.is_empty() {
            return true;
        }
        let may_need_no_check = span == Span::Carried && constraint.is_inexact;
        if may_need_no_check && conflicts.iter().all(|&conflict| self.passes_range_test(scev, conflict)) {
            return true;
        }
        let prefers_graph_checks = graph_checks_suffice && constraint.is_within_one_array(self.graph);
        if !prefers_graph_checks && conflicts.iter().all(|&conflict| self.separate(scev, conflict, span)) {
            match &mut self.instead_of_separations {
                Some(instead) if graph_checks_suffice => instead.extend(&constraint.checks),
                _ => self.instead_of_separations = None,
            }
            return true;
        }
        if graph_checks_suffice {
            self.of_graph.extend(&constraint.checks);
        }
        graph_checks_suffice
    }

    fn passes_range_test(&self, scev: &mut Scev<'_>, conflict: Conflict) -> bool {
        let [Some(source), Some(sink)] = conflict.sites.map(|site| &self.graph.accesses.sites.all[site].footprint)
        else {
            return false;
        };
        conflict.is_by_address && range_test::are_apart(scev, self.graph.id, source, sink)
    }

    /// Adds a check on the distance between two sites. Tells whether their instances in `span` are now apart.
    fn separate(&mut self, scev: &mut Scev<'_>, conflict: Conflict, span: Span) -> bool {
        if !conflict.is_by_address {
            return false;
        }
        if self.are_assumed_apart(scev, conflict) {
            return true;
        }
        if let Some(checks) = vectors::apart(scev, self.graph, conflict.sites) {
            self.of_vectors.extend(checks);
            return true;
        }
        let [Some(source), Some(sink)] = conflict.sites.map(|site| self.streams.of(scev, self.graph, site)) else {
            return false;
        };
        if !share_address_space(self.graph.function, conflict.sites.map(|site| &self.graph.accesses.sites.all[site])) {
            return false;
        }
        let key = (self.classes_of(conflict), span);
        let outcome = *self.separated.entry(key).or_insert_with(|| self.separations.add(scev, [&source, &sink], span));
        self.streams.has_unwritable_check |= outcome == Err(Refusal::Unwritable);
        outcome.is_ok()
    }

    /// Whether the user has vouched that the arrays of two sites do not overlap.
    fn are_assumed_apart(&self, scev: &Scev<'_>, conflict: Conflict) -> bool {
        if !self.graph.scenario.options.assume.contains(&CheckKind::NoOverlap) {
            return false;
        }
        let invariant_base = |site: SiteId| {
            let base = self.graph.accesses.sites.all[site].base()?;
            let Kind::Unknown(pointer) = *scev.expr(base).kind() else { return None };
            scev.is_invariant(base, self.graph.id).then_some(pointer)
        };
        let [Some(source), Some(sink)] = conflict.sites.map(invariant_base) else { return false };
        are_unrelated(self.graph.function, [source, sink])
    }

    fn classes_of(&self, conflict: Conflict) -> [SiteId; 2] {
        conflict.sites.map(|site| self.graph.accesses.sites.all[site].class)
    }

    /// Whether a constraint may have instances within one iteration where the checks of a parallel plan pass.
    pub fn leave_within_iteration(&self, constraint: &Constraint) -> bool {
        if !constraint.unchecked.same_iteration {
            return false;
        }
        let has_graph_checks = || constraint.checks.iter().all(|check| self.of_graph.contains(check));
        if !constraint.checked.same_iteration && has_graph_checks() {
            return false;
        }
        let is_wholly_apart = |conflict: &Conflict| {
            let is_settled_by = |span| self.separated.get(&(self.classes_of(*conflict), span)) == Some(&Ok(true));
            conflict.is_by_address && (is_settled_by(Span::Carried) || is_settled_by(Span::Whole))
        };
        !constraint.conflicts(self.graph).iter().all(is_wholly_apart)
    }

    /// The lanes that the checks are made for, if that matters to any.
    pub fn lanes(&self) -> Option<u64> {
        self.separations.lanes()
    }

    /// Checks of the graph alone that rule out all the same instances, if there are such and they are not these very checks.
    pub fn graph_checks(&self, width: Option<u64>) -> Option<GraphChecks> {
        let instead = self.instead_of_separations.as_ref().filter(|instead| !instead.is_empty())?;
        Some(GraphChecks { checks: instead.iter().chain(&self.of_graph).copied().sorted().dedup().collect(), width })
    }

    pub fn into_checks(self, scev: &mut Scev<'_>) -> Vec<Check> {
        let of_graph = self.of_graph.into_iter().sorted().dedup().map(|id| self.graph.analysis[id].clone());
        of_graph
            .chain(self.of_vectors.into_iter().unique())
            .chain(self.separations.into_checks(scev, &self.graph.accesses.names))
            .collect()
    }
}
