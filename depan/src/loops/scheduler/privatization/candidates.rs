//! The memory of one loop that might get copies, and which of it can.

use std::cell::LazyCell;
use std::rc::Rc;

use depan_scev::Scev;
use rustc_hash::FxHashSet;

use super::arrays::{Array, written_arrays};
use super::cells::{Cell, written_cells};
use super::copy::PrivateCopy;
use super::exposure::Exposure;
use super::liveness::stack_object;
use super::private_array::privatize;
use crate::access::SiteId;
use crate::limits::{Limit, Reached};
use crate::loops::scalars::Idioms;
use crate::loops::scheduler::constraints::Constraint;
use crate::loops::scheduler::problem::SiteGroups;
use crate::loops::statements::StatementGraph;
use crate::report::AccessId;

pub(crate) struct Candidates {
    cells: Vec<Cell>,
    arrays: Vec<Array>,
    /// The accesses to the cells.
    at_fixed_address: FxHashSet<AccessId>,
    /// The accesses to the arrays that look like reductions.
    updating: FxHashSet<AccessId>,
}

/// The arrays that can have copies, of those in which the loop carries something.
#[derive(Default)]
pub(crate) struct ArrayCopies {
    pub needed: Vec<Rc<PrivateCopy>>,
    /// Reductions whose place moves with the iterations, so that a check may make their copies needless.
    pub last_resort: Vec<Rc<PrivateCopy>>,
    /// The limits that may have kept an array from being found private.
    pub reached: Reached,
}

impl Candidates {
    pub fn of(scev: &Scev<'_>, graph: &StatementGraph<'_>) -> Self {
        let access_of = |site: SiteId| graph.accesses.sites.all[site].access;
        let cells = written_cells(scev, graph);
        let arrays = written_arrays(graph);
        let updated_arrays = arrays.iter().filter(|array| array.is_only_updated(scev, graph));
        Self {
            at_fixed_address: cells.iter().flat_map(Cell::sites).map(access_of).collect(),
            updating: updated_arrays.flat_map(|array| &array.sites).copied().map(access_of).collect(),
            cells,
            arrays,
        }
    }

    /// Whether a constraint is known to occur, and no copy could remove it.
    pub fn cannot_remove(&self, constraint: &Constraint) -> bool {
        constraint.is_certain && !self.may_be_reduced(constraint.source)
    }

    /// Whether an access is to a cell, or to an array that is only updated.
    pub fn may_be_reduced(&self, access: AccessId) -> bool {
        self.at_fixed_address.contains(&access) || self.updating.contains(&access)
    }

    /// Whether an access may be to a variable of the loop's body.
    pub fn may_be_local(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, access: AccessId) -> bool {
        let mut bases = graph.accesses.sites.of(access).iter().filter_map(|site| site.base());
        self.at_fixed_address.contains(&access) || bases.any(|base| stack_object(scev, base).is_some())
    }

    /// The cells that can have copies, of those that have no site in a group already.
    pub fn cells(&self, scev: &Scev<'_>, graph: &StatementGraph<'_>, groups: &SiteGroups) -> Vec<Rc<PrivateCopy>> {
        let idioms = LazyCell::new(|| idioms_of(graph));
        let ungrouped = self.cells.iter().filter(|cell| !cell.sites().any(|site| groups.contains(site)));
        ungrouped.filter_map(|cell| cell.copy(scev, graph, &idioms)).map(Rc::new).collect()
    }

    /// The arrays that can have copies, of those that have no site in a group already. An array that cannot have a copy as a whole
    /// is tried in its parts.
    pub fn arrays(
        &self,
        scev: &mut Scev<'_>,
        graph: &StatementGraph<'_>,
        constraints: &[Constraint],
        groups: &SiteGroups,
    ) -> ArrayCopies {
        let idioms = LazyCell::new(|| idioms_of(graph));
        let mut exposure = Exposure::new(graph.id, graph.scenario.options.limits.get(Limit::PairSteps));
        let mut copies = ArrayCopies::default();
        let ungrouped = self.arrays.iter().filter(|array| !array.sites.iter().any(|&site| groups.contains(site)));
        let mut pending: Vec<Array> = ungrouped.rev().cloned().collect();
        while let Some(array) = pending.pop() {
            if !array.is_carried(graph, constraints) {
                continue;
            }
            if array.is_only_updated(scev, graph)
                && let Some(reduction) = array.as_reduction(scev, graph, &idioms)
            {
                let list = if array.moves(graph) { &mut copies.last_resort } else { &mut copies.needed };
                list.push(Rc::new(reduction));
            } else if let Some(private) = privatize(scev, graph, &array, &mut exposure) {
                copies.needed.push(Rc::new(private));
            } else {
                pending.extend(array.parts(graph, constraints));
            }
        }
        copies.reached = Reached::when(exposure.is_cut_short, Limit::PairSteps);
        copies
    }
}

fn idioms_of<'g>(graph: &'g StatementGraph<'_>) -> Idioms<'g> {
    Idioms::new(graph, graph.scenario.uses, &graph.accesses.aliasing.memory)
}
