//! How a loop can run with no means: in the order of its blocks, with no copy, and with no check but those of the graph.
//!
//! # Why a loop that is called parallel is
//!
//! No link leads from one iteration to another, but through an induction, which each iteration can compute for itself,
//! or through a reduction, whose terms may come in any order. Which iterations there are is known on entry.
//!
//! # Why a loop that is called vectorizable is
//!
//! The [order](super::order) of its blocks keeps the links through memory at its width, and it has no [obstacle](super::obstacles).
//! A fixed-order phi needs its `previous` for all lanes before any of its users can run, so those may have to wait.
//! They can, unless a cycle leads through the phi. Only links shorter than the width are in such a cycle, as the
//! source of a longer one is in an earlier group of lanes.

use depan_ir::ValueId;
use itertools::Itertools;

use super::drafts::Draft;
use super::obstacles::obstacles;
use super::order::{Edge, Order, Width};
use super::outcome::{Outcome, Schedules};
use crate::loops::analysis::LoopAnalysis;
use crate::loops::statements::{Link, StatementGraph};
use crate::report::{AccessId, CheckId, Kind, MemoryLink, Obstacle, Recurrence, RecurrenceKind};

/// How many blocking dependences are listed for a loop.
const MAX_BLOCKERS: usize = 8;

/// In a loop with more accesses than this, the search for blockers ends once nothing can change the verdict.
const MAX_FULLY_SCANNED: usize = 40;

/// What the links through memory allow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowed {
    /// Whether any joins two iterations.
    pub carries: bool,
    pub width: Width,
}

impl Allowed {
    fn carry(&mut self, width: Width) {
        self.carries = true;
        self.width = self.width.min(width);
    }
}

/// A dependence that the loop carries, with the width that it allows.
pub(crate) struct CarriedDependence {
    pub source: AccessId,
    pub sink: AccessId,
    pub kind: Kind,
    pub width: Width,
}

/// What a loop carries through memory.
#[derive(Default)]
pub(crate) struct Carried {
    pub unchecked: Allowed,
    pub checked: Allowed,
    /// The ids of the graph's checks that `checked` takes as passed, ascending.
    pub checks: Vec<CheckId>,
    /// The first few, the most limiting first.
    pub blockers: Vec<CarriedDependence>,
    pub has_more_blockers: bool,
}

impl Carried {
    pub(super) fn by(graph: &StatementGraph<'_>) -> Self {
        let order = Order::as_written(graph);
        let mut carried = Carried::default();
        let carried_links = graph.memory_links().filter(|link| link.is_carried());
        for ((source, sink, kind), links) in &carried_links.chunk_by(|link| (link.source, link.sink, link.kind)) {
            let mut dependence = CarriedDependence { source, sink, kind, width: Width::Any };
            for link in links {
                let width = order.width_for(Edge { source, sink, distances: link.distances });
                dependence.width = dependence.width.min(width);
                carried.add_link(&link, width);
            }
            carried.add_blocker(dependence);
            let is_settled = carried.checked.width == Width::SCALAR && carried.has_more_blockers;
            if is_settled && graph.members.len() > MAX_FULLY_SCANNED {
                // No check can help, so an incomplete list of them would only mislead.
                carried.checks.clear();
                break;
            }
        }
        carried.checks.sort_unstable();
        carried.checks.dedup();
        carried
    }

    fn add_link(&mut self, link: &MemoryLink, width: Width) {
        self.unchecked.carry(width);
        if link.unless.is_empty() {
            self.checked.carry(width);
        }
        self.checks.extend(&link.unless);
    }

    fn add_blocker(&mut self, dependence: CarriedDependence) {
        self.has_more_blockers |= self.blockers.len() == MAX_BLOCKERS;
        let position = self.blockers.partition_point(|earlier| earlier.width <= dependence.width);
        if position < MAX_BLOCKERS {
            self.blockers.insert(position, dependence);
            self.blockers.truncate(MAX_BLOCKERS);
        }
    }

    /// The plans for memory that need no check, no copy and no other order.
    pub(super) fn schedules(&self, analysis: &LoopAnalysis<'_>) -> Schedules {
        let graph = &analysis.graph;
        let Allowed { carries, width } = self.unchecked;
        let in_lockstep = || Draft { width: width.lanes(), order: graph.members_in_block_order(), ..Draft::default() };
        let in_parallel = || Draft { within_iteration: dependent_pairs(analysis), ..Draft::default() };
        Schedules {
            vector: Outcome::of((width > Width::SCALAR).then(in_lockstep)),
            parallel: Outcome::of((!carries).then(in_parallel)),
        }
    }
}

/// The source and sink of each link in a loop that LLVM might vectorize.
fn dependent_pairs(analysis: &LoopAnalysis<'_>) -> Option<Vec<(AccessId, AccessId)>> {
    if !analysis.graph.is_innermost() || analysis.scalar_call.is_some() {
        return None;
    }
    Some(analysis.graph.stored_memory_links()?.iter().map(|link| (link.source, link.sink)).dedup().collect())
}

/// The scheduler's answer with no means.
pub(crate) struct AsWritten<'c> {
    pub carried: &'c Carried,
    /// The header phis, of which a fixed-order phi on a cycle has become a plain recurrence.
    pub recurrences: Vec<Recurrence>,
    pub obstacles: Vec<(Obstacle, Option<ValueId>)>,
    is_ordered_only_by_memory: bool,
}

impl<'c> AsWritten<'c> {
    pub(super) fn of(analysis: &LoopAnalysis<'_>, carried: &'c Carried) -> Self {
        let graph = &analysis.graph;
        let mut recurrences = analysis.recurrences.clone();
        demote_phis_on_cycles(graph, carried.unchecked.width, &[], &mut recurrences);
        demote_phis_on_cycles(graph, carried.checked.width, &carried.checks, &mut recurrences);
        Self {
            carried,
            obstacles: obstacles(analysis, &recurrences),
            recurrences,
            is_ordered_only_by_memory: analysis.is_ordered_only_by_memory() && !graph.has_irreducible_cycle(),
        }
    }

    pub fn is_vectorizable(&self, memory: Allowed) -> bool {
        self.obstacles.is_empty() && memory.width > Width::SCALAR
    }

    pub fn is_parallel(&self, memory: Allowed) -> bool {
        self.is_ordered_only_by_memory && !memory.carries
    }
}

/// Makes a plain recurrence of each fixed-order phi that lies on a cycle at this width, where the `passed` checks hold.
fn demote_phis_on_cycles(graph: &StatementGraph<'_>, width: Width, passed: &[CheckId], recurrences: &mut [Recurrence]) {
    let is_fixed_order = |recurrence: &Recurrence| matches!(recurrence.kind, RecurrenceKind::FixedOrder { .. });
    if width == Width::SCALAR || !recurrences.iter().any(is_fixed_order) {
        return;
    }
    let joins_two_lanes = |link: &MemoryLink| {
        let is_removed = !link.unless.is_empty() && link.unless.iter().all(|check| passed.contains(check));
        !is_removed && width.joins(link.distances)
    };
    let cycles = graph.links().components(|link| match link {
        Link::Memory(position) => graph.memory_links_at(position).iter().any(joins_two_lanes),
        _ => !matches!(link, Link::Step | Link::Exit),
    });
    for recurrence in recurrences.iter_mut().filter(|recurrence| is_fixed_order(recurrence)) {
        if graph.links().node(recurrence.phi).is_none_or(|node| cycles.is_on_cycle(node)) {
            recurrence.kind = RecurrenceKind::Other;
        }
    }
}
