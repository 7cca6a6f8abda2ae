//! A private copy, and the conditions that cells and arrays both have to meet for one.

use depan_ir::{Op, Type, ValueId};
use itertools::Itertools;

use crate::access::{Site, SiteId};
use crate::alias::Extent;
use crate::loops::scalars::Idioms;
use crate::loops::statements::StatementGraph;
use crate::report::{ReductionOperator, Variable};

/// Sites that go to a copy.
pub(crate) struct PrivateCopy {
    pub sites: Vec<SiteId>,
    /// One for each role.
    pub variables: Vec<Variable>,
    pub needs_reassociation: bool,
}

/// Whether these sites, and no others, go to a copy if their accesses do. A plan names accesses, and not sites.
pub(super) fn can_be_redirected(graph: &StatementGraph<'_>, sites: &[&Site]) -> bool {
    let memory = &graph.accesses.aliasing.memory;
    sites.iter().all(|site| {
        let of_its_access = graph.accesses.sites.of(site.access);
        let touches_all_its_bytes =
            matches!(site.location.extent, Extent::Exactly(_) | Extent::Bytes(_) | Extent::Elements(..));
        let has_one_base =
            of_its_access.iter().filter(|other| other.location.pointer == site.location.pointer).count() == 1;
        // As with a `memmove` within one object, of which only one half is among the sites.
        let would_be_dragged_along = |other: &Site| {
            let is_in_same_object =
                || other.base() == site.base() || memory.share_an_object(other.location.class, site.location.class);
            !is_among(other, sites) && is_in_same_object()
        };
        !site.location.ordered
            && touches_all_its_bytes
            && has_one_base
            && !of_its_access.iter().any(would_be_dragged_along)
    })
}

pub(super) fn is_among(site: &Site, sites: &[&Site]) -> bool {
    sites.iter().any(|&other| std::ptr::eq(other, site))
}

/// A reduction into memory.
pub(super) struct MemoryReduction {
    pub operator: ReductionOperator,
    pub needs_reassociation: bool,
}

/// The reduction that some sites make, if they come in pairs and each pair is an [update](Idioms::update). That the two of a
/// pair have one address is for the caller to see.
///
/// All use one operator and no two overlap in time, so each element ends as its first value combined with all its terms,
/// and nothing else sees it.
pub(super) fn reduction(graph: &StatementGraph<'_>, idioms: &Idioms<'_>, sites: &[&Site]) -> Option<MemoryReduction> {
    let StatementGraph { function, flow, .. } = *graph;
    if !sites.len().is_multiple_of(2) {
        return None;
    }
    let mut kinds: Vec<(ReductionOperator, Type)> = Vec::new();
    let mut needs_reassociation = false;
    for (load, store) in sites.iter().map(|site| site.location.instruction).tuples() {
        let are_in_one_loop = flow.loop_of(function[load].block?) == flow.loop_of(function[store].block?);
        if !matches!(function[load].op, Op::Load(_)) || !are_in_one_loop || !precedes(graph, load, store) {
            return None;
        }
        let update = idioms.update(load).filter(|update| update.store == store)?;
        kinds.push((update.operator, function[load].ty));
        needs_reassociation |= update.needs_reassociation;
    }
    let &(operator, _) = kinds.iter().all_equal_value().ok()?;
    // Two such updates may choose different values, or treat a NaN differently.
    let may_disagree = matches!(operator, ReductionOperator::AnyOf | ReductionOperator::FMin | ReductionOperator::FMax);
    if may_disagree && kinds.len() > 1 {
        return None;
    }
    Some(MemoryReduction { operator, needs_reassociation })
}

/// Whether an iteration that runs `second` has run `first` before.
pub(super) fn precedes(graph: &StatementGraph<'_>, first: ValueId, second: ValueId) -> bool {
    let (first, second) = (&graph.function[first], &graph.function[second]);
    let (Some(first_block), Some(second_block)) = (first.block, second.block) else { return false };
    if first_block == second_block {
        first.position < second.position
    } else {
        graph.flow.dominates(first_block, second_block)
    }
}

/// Whether the last iteration that makes any of the writes runs to its end.
pub(super) fn last_writer_finishes(graph: &StatementGraph<'_>, writes: &[&Site]) -> bool {
    let natural_loop = &graph.flow[graph.id];
    let [(exiting, _)] = natural_loop.exits[..] else { return false };
    let is_in_header = |write: &&Site| graph.function[write.location.instruction].block == Some(natural_loop.header);
    let leaves_at_the_bottom = natural_loop.latches[..] == [exiting];
    let leaves_before_any_write = exiting == natural_loop.header && !writes.iter().any(is_in_header);
    leaves_at_the_bottom || leaves_before_any_write
}
