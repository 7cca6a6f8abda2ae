//! How many iterations can run in lockstep.
//!
//! # Why the width is safe
//!
//! In lockstep, each instruction is done for all lanes, in order, before the next. That keeps a carried dependence
//! whose source is its own sink or leads to it within an iteration, and breaks any other whose distance is below the
//! width. The arms of an `if` may be laid out in either order, so a dependence between them is not taken as kept. In a
//! loop that contains loops, none is.
//!
//! A fixed-order phi needs its `previous` for all lanes before any of its users can run, so those may have to wait.
//! They can, unless a cycle leads through the phi. Only links shorter than the width are in such a cycle, as the
//! source of a longer one is in an earlier set of lanes.

use itertools::Itertools;

use crate::loops::statements::{Link, StatementGraph};
use crate::report::{Blocker, Dependence, Reason, Recurrence, RecurrenceKind, Vector};

/// How many blocking dependences are listed for a loop.
const MAX_BLOCKERS: usize = 8;

/// In a loop with more accesses than this, the search for blockers ends once nothing can change the verdict.
const MAX_FULLY_SCANNED: usize = 40;

/// What memory allows, with or without checks.
#[derive(Clone, Copy, Default)]
pub(super) struct Allowed {
    pub carries: bool,
    pub width: Option<u64>,
}

impl Allowed {
    fn tighten(&mut self, width: Option<u64>) {
        self.carries = true;
        self.width = self.width.into_iter().chain(width).min();
    }
}

/// The dependences that a loop carries through memory.
#[derive(Default)]
pub(super) struct Carried {
    pub plain: Allowed,
    pub checked: Allowed,
    /// The ids of the checks that `checked` takes as passed, ascending.
    pub checks: Vec<usize>,
    pub blockers: Vec<Blocker>,
    pub has_more_blockers: bool,
}

impl Carried {
    pub fn by(graph: &StatementGraph<'_>) -> Self {
        let mut carried = Carried::default();
        let is_straight = graph.flow[graph.id].children.is_empty() && !graph.has_irreducible_cycle();
        for edge in graph.dependences() {
            let is_kept = is_straight
                && edge.reason != Some(Reason::Irreducible)
                && graph.analysis.stored.layout.leads_to(edge.source, edge.sink);
            carried.add(graph, edge, is_kept);
            // Nothing later can change the verdict, and no check can help.
            if carried.checked.width == Some(1) && carried.has_more_blockers && graph.accesses.len() > MAX_FULLY_SCANNED
            {
                carried.checks.clear();
                break;
            }
        }
        for Blocker { dependence, .. } in &mut carried.blockers {
            dependence.vectors = dependence.vectors.iter().filter(|vector| graph.carries(vector)).cloned().collect();
        }
        carried.checks = carried.checks.into_iter().sorted().dedup().collect();
        carried
    }

    fn add(&mut self, graph: &StatementGraph<'_>, edge: Dependence, is_kept: bool) {
        let mut own = Allowed::default();
        for vector in edge.vectors.iter().filter(|vector| graph.carries(vector)) {
            let width = graph.least_distance(vector).filter(|_| !is_kept).map(|distance| distance.max(1));
            own.tighten(width);
            self.plain.tighten(width);
            if vector.unless.is_empty() {
                self.checked.tighten(width);
            }
            self.checks.extend(&vector.unless);
        }
        if own.carries {
            let rank = |width: Option<u64>| width.unwrap_or(u64::MAX);
            let position = self.blockers.partition_point(|other| rank(other.width) <= rank(own.width));
            self.has_more_blockers |= self.blockers.len() == MAX_BLOCKERS;
            if position < MAX_BLOCKERS {
                self.blockers.insert(position, Blocker { dependence: edge, width: own.width, symbolic_distance: None });
                self.blockers.truncate(MAX_BLOCKERS);
            }
        }
    }

    /// Makes a plain recurrence of each fixed-order phi that lies on a cycle at a width that memory allows.
    pub fn demote_phis_on_cycles(&self, graph: &StatementGraph<'_>, recurrences: &mut [Recurrence]) {
        let is_fixed_order = |found: &Recurrence| matches!(found.kind, RecurrenceKind::FixedOrder { .. });
        for (allowed, passed) in [(self.plain, &[][..]), (self.checked, &self.checks)] {
            if allowed.width == Some(1) || !recurrences.iter().any(is_fixed_order) {
                continue;
            }
            let binds = |vector: &Vector| {
                let is_removed = !vector.unless.is_empty() && vector.unless.iter().all(|check| passed.contains(check));
                let is_short = |distance| allowed.width.is_none_or(|width| distance < width);
                !is_removed && graph.least_distance(vector).is_some_and(is_short)
            };
            let (links, dependences) = (graph.links(), graph.linked_dependences().unwrap_or_default());
            let cycles = links.components(|link| match link {
                Link::Memory(edge) => dependences[edge as usize].vectors.iter().any(binds),
                _ => !matches!(link, Link::Step | Link::Exit),
            });
            for found in recurrences.iter_mut().filter(|found| is_fixed_order(found)) {
                if links.node(found.phi).is_none_or(|node| cycles.is_on_cycle(node)) {
                    found.kind = RecurrenceKind::Other;
                }
            }
        }
    }
}
