//! Memory at a fixed address of which each lane or thread may have a copy. This is scalar promotion.
//!
//! ```c
//! for (i = 0; i < n; i++) { *t = a[i]; b[i] = *t * *t; *sum += b[i]; }    // `*t` is last-private, and `*sum` a reduction
//! ```
//!
//! # Why the copies do
//!
//! - If all accesses to a cell are [updates](super::copy::reduction) of it, it is a reduction.
//! - If each read comes after writes of the same iteration that cover it, no value passes between iterations. What is read
//!   after the loop comes from the last iteration that wrote it.

use std::ops::Range;

use depan_ir::{ModRef, ValueId};
use depan_scev::{ExprId, Poly, Scev};
use depan_solver::Int;
use indexmap::IndexMap;
use itertools::Itertools;

use super::copy::{PrivateCopy, can_be_redirected, last_writer_finishes, precedes, reduction};
use super::liveness;
use crate::access::{Site, SiteId};
use crate::loops::scalars::Idioms;
use crate::loops::statements::StatementGraph;
use crate::report::{Role, Variable};

/// Some overlapping sites whose addresses do not change in a loop.
pub(super) struct Cell {
    base: ExprId,
    /// In the order of the blocks.
    parts: Vec<Part>,
}

/// One site of a cell.
struct Part {
    site: SiteId,
    /// From an origin that all parts of the cell share.
    bytes: Range<Int>,
}

/// The cells that a loop writes.
pub(super) fn written_cells(scev: &Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Cell> {
    let sites = &graph.accesses.sites;
    let mut by_origin: IndexMap<(ExprId, Poly), Vec<Part>> = IndexMap::new();
    for site in graph.members.iter().flat_map(|&access| sites.ids_of(access)) {
        let Some(footprint) = &sites.all[site].footprint else { continue };
        let (base, offset) = (footprint.address.base(), footprint.address.offset());
        if let Some(size) = footprint.constant_size()
            && scev.is_invariant_poly(offset, graph.id)
            && scev.is_invariant(base, graph.id)
        {
            let bytes = offset.constant().clone()..offset.constant() + Int::from(size);
            by_origin.entry((base, offset.clone() - offset.constant())).or_default().push(Part { site, bytes });
        }
    }
    let mut cells = Vec::new();
    for ((base, _), parts) in by_origin {
        for mut parts in overlapping_runs(parts) {
            if parts.iter().any(|part| sites.all[part.site].writes()) {
                parts.sort_by_key(|part| (graph.accesses.layout.place(sites.all[part.site].access).order, part.site));
                cells.push(Cell { base, parts });
            }
        }
    }
    cells
}

/// Splits parts with one origin wherever no part spans the boundary.
fn overlapping_runs(mut parts: Vec<Part>) -> Vec<Vec<Part>> {
    parts.sort_by(|a, b| a.bytes.start.cmp(&b.bytes.start));
    let mut runs: Vec<Vec<Part>> = Vec::new();
    let mut end_so_far: Option<Int> = None;
    for part in parts {
        let overlaps_last_run = end_so_far.as_ref().is_some_and(|end| part.bytes.start < *end);
        end_so_far = end_so_far.max(Some(part.bytes.end.clone()));
        match runs.last_mut() {
            Some(run) if overlaps_last_run => run.push(part),
            _ => runs.push(vec![part]),
        }
    }
    runs
}

impl Cell {
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.parts.iter().map(|part| part.site)
    }

    /// `None` if the cell is neither private nor a reduction.
    pub fn copy(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, idioms: &Idioms<'_>) -> Option<PrivateCopy> {
        let sites = self.sites().map(|site| &graph.accesses.sites.all[site]).collect_vec();
        if !can_be_redirected(graph, &sites) || self.is_in_indexed_local_array(scev, graph, sites[0]) {
            return None;
        }
        let (role, needs_reassociation) = if !self.has_exposed_read(graph) {
            (self.private_role(scev, graph, &sites)?, false)
        } else if self.is_accessed_whole() {
            let reduction = reduction(graph, idioms, &sites)?;
            (Role::Reduction { operator: reduction.operator }, reduction.needs_reassociation)
        } else {
            return None;
        };
        let pointer = sites[0].location.pointer?;
        let accesses = sites.iter().map(|site| site.access).sorted().dedup().collect();
        let variable = Variable::new(self.name(scev, graph, pointer), pointer, role, accesses);
        Some(PrivateCopy { sites: self.sites().collect(), variables: vec![variable], needs_reassociation })
    }

    /// Whether all its sites touch the same bytes.
    fn is_accessed_whole(&self) -> bool {
        self.parts.iter().map(|part| &part.bytes).all_equal()
    }

    /// No check would keep such an index off the cell, since the index is there to read it.
    fn is_in_indexed_local_array(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, first: &Site) -> bool {
        liveness::stack_object(scev, self.base).is_some()
            && has_constant_offset(first)
            && graph.sites().any(|other| other.base() == Some(self.base) && !has_constant_offset(other))
    }

    /// Whether a read may get a byte that no write has put there before it in the same iteration.
    fn has_exposed_read(&self, graph: &StatementGraph<'_>) -> bool {
        let location = |part: &Part| &graph.accesses.sites.all[part.site].location;
        self.parts.iter().filter(|part| location(part).effect.contains(ModRef::READ)).any(|read| {
            let is_earlier_write = |part: &&Part| {
                location(part).effect == ModRef::WRITE
                    && precedes(graph, location(part).instruction, location(read).instruction)
            };
            let mut written_up_to = &read.bytes.start;
            for write in self.parts.iter().filter(is_earlier_write).sorted_by_key(|write| &write.bytes.start) {
                if write.bytes.start <= *written_up_to {
                    written_up_to = written_up_to.max(&write.bytes.end);
                }
            }
            *written_up_to < read.bytes.end
        })
    }

    /// The role of a cell that takes no value into an iteration. `None` if no one iteration has its last value.
    fn private_role(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, sites: &[&Site]) -> Option<Role> {
        // Such a site either does not overlap this cell, or is one of its own, none of which reads an old value.
        let is_in_a_cell =
            |other: &Site| other.base() == Some(self.base) && has_constant_bytes(other) && has_constant_bytes(sites[0]);
        if let Some(object) = liveness::stack_object(scev, self.base)
            && liveness::is_dead_after(graph, object, sites, is_in_a_cell)
        {
            return Some(Role::Private);
        }
        let writes = sites.iter().copied().filter(|site| site.writes()).collect_vec();
        let always_runs = |write: &&Site| {
            graph.function[write.location.instruction].block.is_some_and(|block| graph.always_runs(block))
        };
        let conditional = !writes.iter().all(always_runs);
        // Of an aggregate, each part could have a last iteration of its own.
        let has_one_last_writer = self.is_accessed_whole() || !conditional && last_writer_finishes(graph, &writes);
        has_one_last_writer.then_some(Role::LastPrivate { conditional })
    }

    fn name(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, pointer: ValueId) -> String {
        let names = &graph.accesses.names;
        let name = names.expression(scev, self.base);
        // A base that is loaded has no name of its own. A temporary must not get that of the variable it is a copy of.
        if name.starts_with('%') && !names.module.is_temporary_copy(graph.function, pointer) {
            names.before(graph.id, |names| names.expression(scev, self.base))
        } else {
            name
        }
    }
}

fn has_constant_offset(site: &Site) -> bool {
    site.footprint.as_ref().is_some_and(|footprint| footprint.address.offset().as_constant().is_some())
}

fn has_constant_bytes(site: &Site) -> bool {
    has_constant_offset(site) && site.footprint.as_ref().is_some_and(|footprint| footprint.constant_size().is_some())
}
