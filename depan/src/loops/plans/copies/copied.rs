//! Sites that go to a copy, and the conditions that cells and arrays both have to meet for one.

use depan_ir::{Op, ValueId};
use itertools::Itertools;

use crate::access::{Accesses, Site};
use crate::alias::Extent;
use crate::loops::scalars::Idioms;
use crate::loops::statements::StatementGraph;
use crate::report::ReductionOperator::{AnyOf, FMax, FMin};
use crate::report::{Role, Variable};

/// Sites that go to a copy.
pub(crate) struct Copied {
    pub sites: Vec<usize>,
    /// One for each role.
    pub variables: Vec<Variable>,
    pub needs_reassociation: bool,
}

/// Whether each site is a plain access to all of its bytes. One that may go through another base instead is not. Nor is
/// half of a `memmove` within one object: a plan names accesses, so the other half would go to the copy too.
pub(super) fn is_sure(all: &Accesses<'_>, sites: &[&Site]) -> bool {
    sites.iter().all(|site| {
        let alike = all.sites.of(site.access).iter().filter(|other| other.location.pointer == site.location.pointer);
        let is_other_half = |other: &Site| {
            !sites.iter().any(|own| std::ptr::eq(*own, other))
                && (other.base() == site.base()
                    || all.aliasing.memory.share_an_object(other.location.class, site.location.class))
        };
        alike.count() == 1
            && !all.sites.of(site.access).iter().any(is_other_half)
            && !site.location.ordered
            && matches!(site.location.extent, Extent::Exactly(_) | Extent::Bytes(_))
    })
}

/// The role of sites that come in pairs with one address, if each pair is an [update](Idioms::update), and whether
/// it needs reassociation.
///
/// All use one operator and no two overlap in time, so each element ends as its first value combined with all its terms,
/// and nothing else sees it.
pub(super) fn reduction(graph: &StatementGraph<'_>, idioms: &Idioms<'_>, sites: &[&Site]) -> Option<(Role, bool)> {
    let (function, flow) = (graph.function, graph.flow);
    sites.len().is_multiple_of(2).then_some(())?;
    let update = |(load, store): (&&Site, &&Site)| {
        let [load, store] = [load, store].map(|site| site.location.instruction);
        let is_nested = flow.loop_of(function[load].block?) != flow.loop_of(function[store].block?);
        matches!(function[load].op, Op::Load(_)).then_some(())?;
        let update =
            idioms.update(load).filter(|update| update.store == store && !is_nested && precedes(graph, load, store))?;
        Some((update, function[load].ty))
    };
    let updates: Vec<_> = sites.iter().tuples().map(update).collect::<Option<_>>()?;
    let (operator, _) = updates.iter().map(|(update, ty)| (update.operator, ty)).all_equal_value().ok()?;
    // Two such updates may choose different values, or treat a NaN differently.
    let is_particular = matches!(operator, AnyOf | FMin | FMax);
    (updates.len() == 1 || !is_particular).then_some(())?;
    Some((Role::Reduction { operator }, updates.iter().any(|(update, _)| update.needs_reassociation)))
}

/// Whether an iteration that runs `second` has run `first` before.
pub(super) fn precedes(graph: &StatementGraph<'_>, first: ValueId, second: ValueId) -> bool {
    let (first, second) = (&graph.function[first], &graph.function[second]);
    first
        .block
        .zip(second.block)
        .is_some_and(|(a, b)| if a == b { first.position < second.position } else { graph.flow.dominates(a, b) })
}

/// Whether the last iteration that makes any of the writes runs to its end.
pub(super) fn ends_whole(graph: &StatementGraph<'_>, writes: &[&Site]) -> bool {
    let own = &graph.flow[graph.id];
    let is_in_header = |site: &&Site| graph.function[site.location.instruction].block == Some(own.header);
    match own.exits[..] {
        [(exiting, _)] => own.latches[..] == [exiting] || exiting == own.header && !writes.iter().any(is_in_header),
        _ => false,
    }
}
