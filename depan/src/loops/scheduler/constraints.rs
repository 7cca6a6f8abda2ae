//! The links through memory of a loop, summed up for each ordered pair of accesses.

use depan_scev::Scev;
use itertools::Itertools;
use smallvec::SmallVec;

use super::order::Edge;
use crate::access::{Site, SiteId};
use crate::checks::have_different_starts;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, CheckId, Distances, MemoryLink, Reason};

/// All links from one access to another. A plan has to keep them by its order, or to rule them out.
#[derive(Clone, Debug)]
pub(crate) struct Constraint {
    pub source: AccessId,
    pub sink: AccessId,
    pub unchecked: Distances,
    /// What is left under `checks`.
    pub checked: Distances,
    /// Ids of checks of the graph that are made before the loop is entered.
    pub checks: SmallVec<[CheckId; 2]>,
    /// Whether no further check on the addresses can help: the two meet at a constant distance, or must stay in order.
    pub is_firm: bool,
    /// Whether an exact model shows that the loop carries it at a constant distance.
    pub is_certain: bool,
    /// Whether the model of the addresses is not exact.
    pub is_inexact: bool,
    /// Whether the pair test ran out of steps.
    pub is_cut_short: bool,
}

/// A site of a constraint's source and one of its sink that may meet within one entry to the loop.
#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    pub sites: [SiteId; 2],
    /// Whether they only conflict where their addresses overlap. Two volatile accesses, say, conflict anyway.
    pub is_by_address: bool,
}

impl Constraint {
    /// One that has no links yet.
    fn new(source: AccessId, sink: AccessId) -> Self {
        Self {
            source,
            sink,
            unchecked: Distances::default(),
            checked: Distances::default(),
            checks: SmallVec::new(),
            is_firm: false,
            is_certain: false,
            is_inexact: false,
            is_cut_short: false,
        }
    }

    fn add(&mut self, link: &MemoryLink, may_be_overrun: bool) {
        let is_exact = link.reason.is_none();
        self.unchecked.include(link.distances);
        self.is_firm |= matches!(link.reason, Some(Reason::Call | Reason::Ordering | Reason::Irreducible));
        self.is_inexact |= !is_exact;
        self.is_cut_short |= link.reason == Some(Reason::Budget);
        // Only a loop that ends before it gets that far could pass a check against an exact, short distance.
        let is_check_useless = is_exact && matches!(link.constant_distance, Some(1 | 2));
        if link.is_removable_on_entry && !is_check_useless {
            for &check in &link.unless {
                if !self.checks.contains(&check) {
                    self.checks.push(check);
                }
            }
        } else {
            self.checked.include(link.distances);
            let is_carried_at_a_constant = link.is_carried() && link.constant_distance.is_some() && !may_be_overrun;
            self.is_firm |= is_carried_at_a_constant;
            self.is_certain |= is_carried_at_a_constant && is_exact;
        }
    }

    pub fn is_carried(&self) -> bool {
        self.unchecked.carried.is_some()
    }

    pub fn is_carried_under_checks(&self) -> bool {
        self.checked.carried.is_some()
    }

    pub fn unchecked_edge(&self) -> Edge {
        Edge { source: self.source, sink: self.sink, distances: self.unchecked }
    }

    pub fn checked_edge(&self) -> Edge {
        Edge { source: self.source, sink: self.sink, distances: self.checked }
    }

    /// Whether the addresses of its two accesses were compared, since they are on one base.
    pub fn is_within_one_array(&self, graph: &StatementGraph<'_>) -> bool {
        graph.analysis.stored.shares_base(self.source, self.sink)
    }

    /// The part of it that lies within one iteration, if there is one.
    pub fn within_iteration(&self) -> Option<Constraint> {
        self.unchecked.same_iteration.then(|| Constraint {
            unchecked: Distances::SAME_ITERATION,
            checked: Distances::SAME_ITERATION,
            is_firm: true,
            ..Self::new(self.source, self.sink)
        })
    }

    /// The pairs of sites that it stands for.
    pub fn conflicts(&self, graph: &StatementGraph<'_>) -> SmallVec<[Conflict; 2]> {
        let sites = &graph.accesses.sites;
        let mut conflicts = SmallVec::new();
        for (source, sink) in itertools::iproduct!(sites.ids_of(self.source), sites.ids_of(self.sink)) {
            if let Some(alias) = graph.accesses.aliasing.alias(&sites.all[source], &sites.all[sink])
                && alias.binds
                && alias.has_level(graph.level())
            {
                conflicts.push(Conflict { sites: [source, sink], is_by_address: alias.reason == Reason::MayAlias });
            }
        }
        conflicts
    }
}

/// Whether a long constant distance may only be that of a subscript which leaves its row, or runs into the next array of a structure
/// or a common block. A check can rule that out.
fn may_be_overrun(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, link: &MemoryLink) -> bool {
    let sites = &graph.accesses.sites;
    let ([source], [sink]) = (sites.of(link.source), sites.of(link.sink)) else { return false };
    let has_open_shape = |site: &Site| site.footprint.iter().any(|own| !own.subscripts.obligations().is_empty());
    link.constant_distance.is_some_and(|distance| distance > 2)
        && !link.is_removable_on_entry
        && (has_open_shape(source) || has_open_shape(sink) || have_different_starts(scev, [source, sink], graph.id))
}

/// The constraints of a loop, by source and then by sink. `None` as soon as one of them `is_fatal`.
pub(super) fn gather(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    is_fatal: impl Fn(&Constraint) -> bool,
) -> Option<Vec<Constraint>> {
    let mut constraints = Vec::new();
    for ((source, sink), links) in &graph.memory_links().chunk_by(|link| (link.source, link.sink)) {
        let mut constraint = Constraint::new(source, sink);
        for link in links {
            constraint.add(&link, may_be_overrun(scev, graph, &link));
        }
        if is_fatal(&constraint) {
            return None;
        }
        constraints.push(constraint);
    }
    Some(constraints)
}
