//! The dependences within one entry to a loop, one for each ordered pair of accesses.

use smallvec::SmallVec;

use crate::loops::statements::StatementGraph;
use crate::report::{Dependence, Reason, Vector};

/// How many iterations after its source a sink may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Distances {
    pub same_iteration: bool,
    /// The least that is not zero.
    pub carried: Option<u64>,
}

impl Distances {
    pub fn least(self) -> Option<u64> {
        if self.same_iteration { Some(0) } else { self.carried }
    }

    fn add(&mut self, distance: u64) {
        match distance {
            0 => self.same_iteration = true,
            _ => self.carried = Some(self.carried.map_or(distance, |least| least.min(distance))),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Constraint {
    pub source: usize,
    pub sink: usize,
    pub all: Distances,
    /// What is left under `checks`.
    pub narrowed: Distances,
    /// Ids of checks of the graph, on this loop or around it.
    pub checks: SmallVec<[usize; 2]>,
    /// Whether no check on their addresses can do more: they meet at a constant distance, or must stay in order.
    pub is_firm: bool,
    /// Whether the loop carries it at a constant distance, in an exact model.
    pub is_certain: bool,
    /// Whether the model of their addresses is not exact.
    pub is_inexact: bool,
    pub is_cut_short: bool,
}

impl Constraint {
    fn add(&mut self, graph: &StatementGraph<'_>, edge: &Dependence) {
        let is_usable = |&check: &usize| {
            graph.analysis.checks[check].loop_id().is_none_or(|around| graph.flow.encloses(around, graph.id))
        };
        // Only a loop that ends before it gets that far could pass a check against an exact, short distance.
        let is_short = |vector: &Vector| edge.reason.is_none() && matches!(vector.distance[graph.level()], Some(1 | 2));
        let is_removable =
            |vector: &Vector| !vector.unless.is_empty() && vector.unless.iter().all(is_usable) && !is_short(vector);
        self.is_firm |= matches!(edge.reason, Some(Reason::Call | Reason::Ordering | Reason::Irreducible));
        self.is_inexact |= edge.reason.is_some();
        self.is_cut_short |= edge.reason == Some(Reason::Budget);
        // A vector in an irreducible cycle has instances both within an iteration and between two.
        let distances = |vector: &Vector| {
            let least = graph.least_distance(vector);
            least.into_iter().chain((least == Some(0) && graph.carries(vector)).then_some(1))
        };
        for (vector, distance) in edge.vectors.iter().flat_map(|vector| distances(vector).map(move |own| (vector, own)))
        {
            self.all.add(distance);
            if is_removable(vector) {
                let new: Vec<_> = vector.unless.iter().filter(|check| !self.checks.contains(check)).collect();
                self.checks.extend(new.into_iter().copied());
            } else {
                self.narrowed.add(distance);
                let is_constant = distance > 0 && vector.distance[graph.level()].is_some();
                self.is_firm |= is_constant;
                self.is_certain |= is_constant && edge.reason.is_none();
            }
        }
    }

    /// The part of it that lies within one iteration.
    pub fn within_iteration(&self) -> Option<Constraint> {
        let all = Distances { same_iteration: true, carried: None };
        let (source, sink) = (self.source, self.sink);
        self.all.same_iteration.then(|| Constraint {
            source,
            sink,
            all,
            narrowed: all,
            is_firm: true,
            ..Self::default()
        })
    }
}

/// The constraints of a loop, by source and then by sink. `None` if one of them `is_fatal`.
pub(super) fn gather(graph: &StatementGraph<'_>, is_fatal: impl Fn(&Constraint) -> bool) -> Option<Vec<Constraint>> {
    let mut all: Vec<Constraint> = Vec::new();
    for edge in graph.dependences() {
        if all.last().is_none_or(|last| (last.source, last.sink) != (edge.source, edge.sink)) {
            all.push(Constraint { source: edge.source, sink: edge.sink, ..Constraint::default() });
        }
        let last = all.last_mut()?;
        last.add(graph, &edge);
        (!is_fatal(last)).then_some(())?;
    }
    Some(all)
}
