//! Memory at a fixed address of which each lane or thread may have a copy.
//!
//! # Why the copies do
//!
//! - If all accesses to a cell are [updates](super::copied::reduction) of it, it is a reduction.
//! - If each read comes after writes of the same iteration that cover it, no value passes between iterations. What is read
//!   after the loop comes from the last iteration that wrote it.

use std::ops::Range;

use depan_ir::{ModRef, ValueId};
use depan_scev::{ExprId, Poly, Scev};
use depan_solver::Int;
use indexmap::IndexMap;
use itertools::Itertools;

use super::copied::{Copied, ends_whole, is_sure, precedes, reduction};
use super::liveness;
use crate::access::{Accesses, Footprint, Site};
use crate::loops::scalars::Idioms;
use crate::loops::statements::StatementGraph;
use crate::report::{Role, Variable};

/// A position among all sites, with its bytes from a common origin.
type Placed = (usize, Range<Int>);

/// Some overlapping locations whose addresses do not change in a loop.
pub(super) struct Cluster {
    /// In the order of the blocks.
    pub sites: Vec<Placed>,
    base: ExprId,
}

/// The clusters that a loop writes.
pub(super) fn clusters(scev: &Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Cluster> {
    let mut by_origin: IndexMap<(ExprId, Poly), Vec<Placed>> = IndexMap::new();
    for position in graph.accesses.iter().flat_map(|&access| all.sites.positions_of(access)) {
        let Some(footprint) = &all.sites.all[position].footprint else { continue };
        let (base, offset) = (footprint.address.base(), footprint.address.offset());
        if let Some(size) = footprint.constant_size()
            && scev.is_invariant_poly(offset, graph.id)
            && scev.is_invariant(base, graph.id)
        {
            let bytes = offset.constant().clone()..offset.constant() + Int::from(size);
            by_origin.entry((base, offset.clone() - offset.constant())).or_default().push((position, bytes));
        }
    }
    let mut clusters: Vec<Cluster> = Vec::new();
    for ((base, _), sites) in by_origin {
        let mut end = None;
        for (site, bytes) in sites.into_iter().sorted_by_key(|site| site.1.start.clone()) {
            if end.as_ref().is_none_or(|end| *end <= bytes.start) {
                clusters.push(Cluster { sites: Vec::new(), base });
            }
            end = end.max(Some(bytes.end.clone()));
            clusters.last_mut().into_iter().for_each(|last| last.sites.push((site, bytes.clone())));
        }
    }
    clusters.retain(|cluster| cluster.sites.iter().any(|site| all.sites.all[site.0].writes()));
    let order = |site: usize| (all.layout.place(all.sites.all[site].access).order, site);
    clusters.iter_mut().for_each(|cluster| cluster.sites.sort_by_key(|site| order(site.0)));
    clusters
}

impl Cluster {
    pub fn as_cell(
        &self,
        scev: &Scev<'_>,
        all: &Accesses<'_>,
        graph: &StatementGraph<'_>,
        idioms: &Idioms<'_>,
    ) -> Option<Copied> {
        let sites = self.sites.iter().map(|site| &all.sites.all[site.0]).collect_vec();
        // No check keeps an index off the cells of a local array: it is there to read them.
        let is_indexed = || {
            let others = graph
                .accesses
                .iter()
                .flat_map(|&access| all.sites.of(access))
                .filter(|other| other.base() == Some(self.base));
            let is_constant =
                |other: &Site| other.footprint.as_ref().is_some_and(|own| own.address.offset().as_constant().is_some());
            liveness::stack_object(scev, self.base).is_some()
                && is_constant(sites[0])
                && !others.into_iter().all(is_constant)
        };
        (is_sure(all, &sites) && !is_indexed()).then_some(())?;
        let (role, needs_reassociation) = match self.is_covered(graph, &sites) {
            true => (self.private_role(scev, all, graph, &sites)?, false),
            false => reduction(graph, idioms, &sites).filter(|_| self.sites.iter().map(|site| &site.1).all_equal())?,
        };
        let (usual, value) = (all.names.expression(scev, self.base), sites[0].location.pointer?);
        // A base that is loaded has no name of its own. A temporary must not get that of the variable it is a copy of.
        let name = if usual.starts_with('%') && !all.names.module.is_temporary_copy(graph.function, value) {
            all.names.before(graph.id, |names| names.expression(scev, self.base))
        } else {
            usual
        };
        let variables =
            vec![Variable::new(name, value, role, sites.iter().map(|site| site.access).sorted().dedup().collect())];
        Some(Copied { sites: self.sites.iter().map(|site| site.0).collect(), variables, needs_reassociation })
    }

    /// Whether each read has all its bytes from writes that come before it in every iteration.
    fn is_covered(&self, graph: &StatementGraph<'_>, sites: &[&Site]) -> bool {
        let each = || sites.iter().zip(&self.sites).map(|(site, own)| (&site.location, &own.1));
        each().filter(|(read, _)| read.effect.contains(ModRef::READ)).all(|(read, wanted)| {
            let writes = each().filter(|(write, _)| {
                write.effect == ModRef::WRITE && precedes(graph, write.instruction, read.instruction)
            });
            let in_order = writes.map(|write| write.1).sorted_by_key(|bytes| &bytes.start);
            *in_order.fold(&wanted.start, |done, bytes| if bytes.start <= *done { done.max(&bytes.end) } else { done })
                >= wanted.end
        })
    }

    fn private_role(
        &self,
        scev: &Scev<'_>,
        all: &Accesses<'_>,
        graph: &StatementGraph<'_>,
        sites: &[&Site],
    ) -> Option<Role> {
        let (flow, block) = (graph.flow, |value: ValueId| graph.function[value].block);
        let is_in_a_cluster = |other: &Site| {
            let is_constant = |own: &Footprint| own.address.offset().as_constant().and(own.constant_size()).is_some();
            other.base() == Some(self.base)
                && [other, sites[0]].iter().all(|site| site.footprint.as_ref().is_some_and(is_constant))
        };
        let object = liveness::stack_object(scev, self.base);
        if object.is_some_and(|object| liveness::is_dead_after(scev, all, graph, (object, sites), is_in_a_cluster)) {
            return Some(Role::Private);
        }
        let always_runs = |site: &&&Site| {
            block(site.location.instruction)
                .is_some_and(|at| flow[graph.id].latches.iter().all(|&latch| flow.dominates(at, latch)))
        };
        let conditional = !sites.iter().filter(|site| site.writes()).all(|site| always_runs(&site));
        // Of an aggregate, each part could have a last iteration of its own.
        let writes = sites.iter().copied().filter(|site| site.writes()).collect_vec();
        (!conditional && ends_whole(graph, &writes) || self.sites.iter().map(|site| &site.1).all_equal())
            .then_some(Role::LastPrivate { conditional })
    }
}
