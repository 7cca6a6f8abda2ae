//! Memory at a fixed address of which each lane or thread may have a copy.
//!
//! # Why the copies do
//!
//! - If each access to a cell is part of an [update](crate::scalars::Update) by one operator, and no two updates overlap in
//!   time, the cell ends as its first value combined with all the terms, and nothing else sees it.
//! - If each read comes after writes of the same iteration that cover it, no value passes between iterations. What is read
//!   after the loop comes from the last iteration that wrote it.
//!
//! Either takes all the accesses to those bytes, so the plan has to keep every other access off them.

use std::ops::Range;

use depan_ir::{ModRef, Op, ValueId};
use depan_scev::{ExprId, Kind, Poly, Scev};
use depan_solver::Int;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::ReductionOperator::{AnyOf, FMax, FMin};
use crate::accesses::Accesses;
use crate::memory::{Extent, Relation};
use crate::scalars::Idioms;
use crate::sites::Site;
use crate::statements::StatementGraph;
use crate::{Role, Variable};

/// Some overlapping locations whose addresses do not change in a loop.
pub(super) struct Cluster {
    /// Their positions among all sites, with their bytes from a common origin, in the order of the blocks.
    pub sites: Vec<(usize, Range<Int>)>,
    base: ExprId,
}

/// A cluster that a plan gives copies of.
pub(super) struct Cell {
    pub sites: Vec<usize>,
    pub variable: Variable,
    pub needs_reassociation: bool,
}

/// The clusters that a loop writes.
pub(super) fn clusters(scev: &Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Cluster> {
    let mut by_origin: IndexMap<(ExprId, Poly), Vec<(usize, Range<Int>)>> = IndexMap::new();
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
    pub fn into_cell(
        self,
        scev: &Scev<'_>,
        all: &Accesses<'_>,
        graph: &StatementGraph<'_>,
        idioms: &Idioms<'_>,
    ) -> Option<Cell> {
        let sites = self.sites.iter().map(|site| &all.sites.all[site.0]).collect_vec();
        // An access that may go through another base instead is only sometimes on these bytes.
        let is_sure = |site: &&Site| {
            let is_only = all
                .sites
                .of(site.access)
                .iter()
                .filter(|other| other.location.pointer == site.location.pointer)
                .count()
                == 1;
            is_only && !site.location.ordered && matches!(site.location.extent, Extent::Exactly(_) | Extent::Bytes(_))
        };
        sites.iter().all(is_sure).then_some(())?;
        let (role, needs_reassociation) = match self.is_covered(graph, &sites) {
            true => (self.private_role(scev, all, graph, &sites)?, false),
            false => self.reduction(graph, idioms, &sites)?,
        };
        let (name, value) = (all.names.expression(scev, self.base), sites[0].location.pointer?);
        let variable =
            Variable { name, value, role, accesses: sites.iter().map(|site| site.access).sorted().dedup().collect() };
        Some(Cell { sites: self.sites.into_iter().map(|site| site.0).collect(), variable, needs_reassociation })
    }

    fn reduction(&self, graph: &StatementGraph<'_>, idioms: &Idioms<'_>, sites: &[&Site]) -> Option<(Role, bool)> {
        let (function, flow) = (graph.function, graph.flow);
        (self.sites.iter().map(|site| &site.1).all_equal() && sites.len().is_multiple_of(2)).then_some(())?;
        let update = |(load, store): (&&Site, &&Site)| {
            let [load, store] = [load, store].map(|site| site.location.instruction);
            let is_nested = flow.loop_of(function[load].block?) != flow.loop_of(function[store].block?);
            matches!(function[load].op, Op::Load(_)).then_some(())?;
            let update = idioms
                .update(load)
                .filter(|update| update.store == store && !is_nested && precedes(graph, load, store))?;
            Some((update, function[load].ty))
        };
        let updates: Vec<_> = sites.iter().tuples().map(update).collect::<Option<_>>()?;
        let (operator, _) = updates.iter().map(|(update, ty)| (update.operator, ty)).all_equal_value().ok()?;
        // Two such updates may choose different values, or treat a NaN differently.
        let is_particular = matches!(operator, AnyOf | FMin | FMax);
        (updates.len() == 1 || !is_particular).then_some(())?;
        Some((Role::Reduction { operator }, updates.iter().any(|(update, _)| update.needs_reassociation)))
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
        let (function, flow, memory) = (graph.function, graph.flow, &all.aliasing.memory);
        let block = |value: ValueId| function[value].block;
        let is_local =
            matches!(*scev.expr(self.base).kind(), Kind::Unknown(base) if matches!(function[base].op, Op::Alloca(_)));
        let mut later_reads = memory.locations().iter().filter(|other| {
            other.effect.contains(ModRef::READ)
                && block(other.instruction).is_some_and(|at| !flow.contains(graph.id, at))
        });
        let may_meet = |class| {
            sites.iter().any(|site| !matches!(memory.relation(site.location.class, class), Relation::Disjoint(_)))
        };
        // Another access of the loop may be kept off these bytes now, and still read them in a later entry.
        let is_alone = || {
            let mut others = graph.accesses.iter().flat_map(|&access| all.sites.of(access));
            flow[graph.id].parent.is_none() && !flow.has_irreducible_cycles()
                || others.all(|other| {
                    !may_meet(other.location.class)
                        || other.footprint.as_ref().is_some_and(|own| {
                            own.address.base() == self.base && own.address.offset().as_constant().is_some()
                        })
                })
        };
        if is_local && !later_reads.any(|read| may_meet(read.class)) && is_alone() {
            return Some(Role::Private);
        }
        let always_runs = |site: &&&Site| {
            block(site.location.instruction)
                .is_some_and(|at| flow[graph.id].latches.iter().all(|&latch| flow.dominates(at, latch)))
        };
        let conditional = !sites.iter().filter(|site| site.writes()).all(|site| always_runs(&site));
        // Of an aggregate, each part could have a last iteration of its own.
        (!conditional || self.sites.iter().map(|site| &site.1).all_equal()).then_some(Role::LastPrivate { conditional })
    }
}

/// Whether an iteration that runs `second` has run `first` before.
fn precedes(graph: &StatementGraph<'_>, first: ValueId, second: ValueId) -> bool {
    let (first, second) = (&graph.function[first], &graph.function[second]);
    first
        .block
        .zip(second.block)
        .is_some_and(|(a, b)| if a == b { first.position < second.position } else { graph.flow.dominates(a, b) })
}
