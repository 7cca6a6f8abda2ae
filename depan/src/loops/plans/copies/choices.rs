//! Which sites to try copies for, those that need least first.

use std::cell::LazyCell;
use std::rc::Rc;

use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::arrays::{Array, arrays};
use super::cells::{Cluster, clusters};
use super::copied::Copied;
use super::cover::Cover;
use super::liveness::stack_object;
use crate::access::Accesses;
use crate::limits::Limit;
use crate::loops::plans::constraints::Constraint;
use crate::loops::plans::remedies::Groups;
use crate::loops::scalars::{Idioms, Uses};
use crate::loops::statements::{StatementGraph, Subject};
use crate::report::Role;

/// The memory of one loop that might get copies.
pub(crate) struct Candidates {
    clusters: Vec<Cluster>,
    arrays: Vec<Array>,
    /// The accesses of the clusters.
    stationary: FxHashSet<usize>,
    /// Those of the arrays that look like reductions.
    updating: FxHashSet<usize>,
}

/// Copies that a plan may try together.
pub(crate) struct Choice {
    pub copies: Vec<Rc<Copied>>,
    /// Whether lanes can have them too: all are cells, or arrays that bring nothing in and take nothing out.
    pub suits_lanes: bool,
    pub reduces_array: bool,
}

impl Candidates {
    pub fn of(scev: &Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Self {
        let (clusters, arrays, access) =
            (clusters(scev, all, graph), arrays(all, graph), |site: usize| all.sites.all[site].access);
        let stationary = clusters.iter().flat_map(|cluster| &cluster.sites).map(|site| access(site.0)).collect();
        let updated = arrays.iter().filter(|array| array.is_updated(scev, all));
        let updating = updated.flat_map(|array| &array.sites).map(|&site| access(site)).collect();
        Self { clusters, arrays, stationary, updating }
    }

    /// Whether a copy could remove even a dependence of this access at a constant distance.
    pub fn may_free(&self, access: usize) -> bool {
        self.stationary.contains(&access) || self.updating.contains(&access)
    }

    /// Whether an access may be to a variable of the loop's body.
    pub fn may_be_local(&self, scev: &Scev<'_>, all: &Accesses<'_>, access: usize) -> bool {
        let mut bases = all.sites.of(access).iter().filter_map(|site| site.base());
        self.stationary.contains(&access) || bases.any(|base| stack_object(scev, base).is_some())
    }

    /// The choices, with arrays if those are wanted, and whether the steps ran out before all were found. None has a site that
    /// is in a group already.
    pub fn choices(
        &self,
        scev: &mut Scev<'_>,
        (subject, graph, uses): (&Subject<'_>, &StatementGraph<'_>, &Uses<'_>),
        (constraints, groups): (&[Constraint], &Groups),
        wants_arrays: bool,
    ) -> (Vec<Choice>, bool) {
        let (all, is_free) = (subject.accesses, |sites: &[usize]| sites.iter().all(|site| !groups.contains_key(site)));
        let idioms = LazyCell::new(|| Idioms::new(graph, uses, &all.aliasing.memory));
        let cells = self.clusters.iter().filter_map(|cluster| cluster.as_cell(scev, all, graph, &idioms));
        let cells = cells.filter(|cell| is_free(&cell.sites)).map(Rc::new).collect_vec();

        let mut cover = Cover::new(graph.id, subject.limits.get(Limit::PairSteps));
        let mut pending =
            self.arrays.iter().filter(|array| wants_arrays && is_free(&array.sites)).cloned().rev().collect_vec();
        // A check may yet keep apart the updates of an array that moves with the iterations.
        let (mut needed, mut moving) = (Vec::new(), Vec::new());
        while let Some(array) = pending.pop() {
            if !array.is_carried(all, constraints) {
                continue;
            }
            match array.is_updated(scev, all).then(|| array.as_reduction(scev, all, graph, &idioms)).flatten() {
                Some(found) if array.moves(all, graph.id) => moving.push(Rc::new(found)),
                found => match found.or_else(|| array.as_private(scev, all, graph, &mut cover)) {
                    Some(found) => needed.push(Rc::new(found)),
                    None => pending.extend(array.parts(all, constraints)),
                },
            }
        }

        // Lanes do best with cells alone. Threads are better told of a whole array than of each of its cells.
        let has_lanes = graph.flow[graph.id].children.is_empty();
        let with_moving = (!moving.is_empty()).then(|| [&needed[..], &moving].concat());
        let sets = [(has_lanes && !needed.is_empty()).then(Vec::new), Some(needed), with_moving];
        let choices = sets.into_iter().flatten().map(|arrays| Choice::new(arrays, &cells));
        (choices.filter(|choice| !choice.copies.is_empty()).collect(), cover.is_cut_short)
    }
}

impl Choice {
    /// Some arrays, and the cells that are in none of them.
    fn new(arrays: Vec<Rc<Copied>>, cells: &[Rc<Copied>]) -> Self {
        let is_apart =
            |cell: &&Rc<Copied>| arrays.iter().all(|array| cell.sites.iter().all(|site| !array.sites.contains(site)));
        let is_cell = |array: &Copied| cells.iter().any(|cell| cell.sites == array.sites);
        let reduces_array =
            arrays.iter().any(|array| matches!(array.variables[0].role, Role::Reduction { .. }) && !is_cell(array));
        let copies = arrays.iter().chain(cells.iter().filter(is_apart)).cloned().collect();
        Self { copies, suits_lanes: arrays.iter().all(|array| array.variables[0].role == Role::Private), reduces_array }
    }
}
