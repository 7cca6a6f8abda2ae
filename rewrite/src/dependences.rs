//! The dependences within one entry to a loop, as the graph has them.

use std::collections::BTreeSet;

use depan::{Analysis, Direction, Kind, Vector};
use depan_ir::{ControlFlow, LoopId};
use rustc_hash::FxHashSet;

/// A loop with more accesses than this is left as it is, since each pair is looked at.
const MAX_ACCESSES: usize = 256;

/// One vector of a dependence.
pub(crate) struct Link {
    pub source: usize,
    pub sink: usize,
    pub is_carried: bool,
    /// Its distance in this loop, if that is a constant.
    pub distance: Option<i64>,
    /// The checks, on this loop or around it, under which it does not occur.
    pub unless: Option<Vec<usize>>,
}

pub(crate) struct Dependences {
    /// Ids, ascending and without those that are promoted.
    pub accesses: Vec<usize>,
    pub links: Vec<Link>,
}

impl Dependences {
    pub fn of(analysis: &Analysis, flow: &ControlFlow, id: LoopId) -> Option<Self> {
        let is_inside = |&access: &usize| {
            let access = &analysis.accesses[access];
            !access.promoted && access.in_loop.is_some_and(|own| flow.encloses(id, LoopId::new(own)))
        };
        let accesses: Vec<_> = (0..analysis.accesses.len()).filter(is_inside).collect();
        (accesses.len() <= MAX_ACCESSES).then_some(())?;
        let level = flow[id].depth as usize - 1;
        let is_in_one_entry = |vector: &&Vector| {
            vector.direction[..level].iter().all(|way| matches!(way, Direction::Equal | Direction::Any))
        };
        let is_around = |&check: &usize| analysis.checks[check].loop_id().is_none_or(|own| flow.encloses(own, id));
        let mut links = Vec::new();
        for (&source, &sink) in itertools::iproduct!(&accesses, &accesses) {
            for edge in
                analysis.between(source, sink).iter().filter(|edge| edge.kind != Kind::Input || edge.reason.is_some())
            {
                links.extend(edge.vectors.iter().filter(is_in_one_entry).map(|vector| {
                    Link {
                        source,
                        sink,
                        is_carried: vector.direction[level] != Direction::Equal,
                        distance: vector.distance[level],
                        unless: (!vector.unless.is_empty() && vector.unless.iter().all(is_around))
                            .then(|| vector.unless.to_vec()),
                    }
                }));
            }
        }
        Some(Self { accesses, links })
    }

    pub fn carried(&self) -> impl Iterator<Item = &Link> + Clone {
        self.links.iter().filter(|link| link.is_carried)
    }

    /// The pairs, the lesser id first, that may meet where some checks pass.
    pub fn meeting(&self, passed: &BTreeSet<usize>) -> FxHashSet<(usize, usize)> {
        let left = self.links.iter().filter(|link| !link.is_removed_by(passed));
        left.map(|link| (link.source.min(link.sink), link.source.max(link.sink))).collect()
    }
}

impl Link {
    pub fn is_removed_by(&self, passed: &BTreeSet<usize>) -> bool {
        self.unless.as_ref().is_some_and(|checks| checks.iter().all(|check| passed.contains(check)))
    }
}
