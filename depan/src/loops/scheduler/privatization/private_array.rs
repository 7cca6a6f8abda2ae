//! Arrays that each iteration uses as work space.
//!
//! ```c
//! for (i = 0; i < n; i++) {
//!     for (j = 0; j < m; j++) work[j] = a[i][j];
//!     for (j = 0; j < m; j++) b[i][j] = work[m - 1 - j];
//! }
//! ```
//!
//! # Why a copy for each thread does
//!
//! - No value passes between iterations if each byte that is read was [written before](super::exposure) in its iteration, or
//!   is written by none, or if each iteration starts the object's life anew.
//! - The last iteration leaves all that the loop would if whatever any iteration writes is written by every one.

use depan_ir::{BlockId, LoopId, ModRef, Op};
use depan_scev::Scev;
use indexmap::IndexMap;
use itertools::Itertools;

use super::arrays::{Array, footprint};
use super::copy::{PrivateCopy, can_be_redirected, is_among, last_writer_finishes};
use super::exposure::{Exposure, WriteRange, Written};
use super::instances::{Touch, When};
use super::liveness;
use super::must_execute::{Paths, Until};
use crate::access::Site;
use crate::checks::Stream;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, Role};

/// `None` if a value may pass from one iteration to another through the array, or if no plan can say what it holds afterwards.
pub(super) fn privatize(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    array: &Array,
    exposure: &mut Exposure,
) -> Option<PrivateCopy> {
    let sites = array.each_site(graph).collect_vec();
    let object = liveness::stack_object(scev, array.base);
    let starts_empty = object.is_some_and(|object| liveness::starts_empty(graph, object, &sites));
    let has_invariant_base = scev.is_invariant(array.base, graph.id);
    if !can_be_redirected(graph, &sites) || !starts_empty && !has_invariant_base {
        return None;
    }
    let writes = sites.iter().copied().filter(|site| site.writes()).collect_vec();
    let repeating = writes.iter().filter(|write| is_alike_in_each_iteration(scev, graph, write)).count();
    // A caller's array that each iteration writes in another place is a result, and no work space.
    if object.is_none() && repeating == 0 {
        return None;
    }
    let writes =
        Writes { graph, are_all_repeated: repeating == writes.len(), sure: sure_writes(graph, &writes), all: writes };

    let mut reads_old_values = false;
    if !starts_empty {
        for read in sites.iter().filter(|site| site.location.effect.contains(ModRef::READ)) {
            reads_old_values |= writes.origin_of(scev, read, exposure)? == Origin::SomeFromBeforeLoop;
        }
    }
    let mut roles = if reads_old_values { vec![Role::FirstPrivate] } else { Vec::new() };

    // In a later entry, a site reads its own copy, and that starts empty unless it is first-private.
    let reads_fresh_copy = |site: &Site| !reads_old_values && is_among(site, &sites);
    let is_dead = object.is_some_and(|object| liveness::is_dead_after(graph, object, &sites, reads_fresh_copy));
    if !is_dead {
        let conditional = !writes.are_all_made_by_last_iteration(scev, exposure);
        if !has_invariant_base || conditional && !writes.are_all_repeated {
            return None;
        }
        roles.push(Role::LastPrivate { conditional });
    } else if !reads_old_values {
        roles.push(Role::Private);
    }
    array.copy(scev, graph, roles)
}

/// Whether the offset of a site depends only on the counters of inner loops, and on what the loop does not change.
fn is_alike_in_each_iteration(scev: &Scev<'_>, graph: &StatementGraph<'_>, site: &Site) -> bool {
    let is_inner = |id: LoopId| id != graph.id && graph.flow.encloses(graph.id, id);
    let mut leaves = scev.leaves(footprint(site).address.offset());
    leaves.all(|leaf| leaf.as_counter().is_some_and(is_inner) || scev.is_invariant_symbol(leaf, graph.id))
}

/// Where the bytes of a read come from, if not from another iteration.
#[derive(PartialEq, Eq)]
enum Origin {
    AllFromItsIteration,
    SomeFromBeforeLoop,
}

/// A write that stores whenever its block runs.
#[derive(Clone, Copy)]
struct SureWrite<'s> {
    /// The access whose dependences it has.
    access: AccessId,
    touch: Touch<'s>,
}

/// The writes of one loop to one array.
struct Writes<'w, 'g> {
    graph: &'w StatementGraph<'g>,
    all: Vec<&'g Site>,
    sure: Vec<SureWrite<'g>>,
    /// Whether each [is alike in each iteration](is_alike_in_each_iteration).
    are_all_repeated: bool,
}

impl Writes<'_, '_> {
    /// `None` if the read may get a byte from another iteration.
    fn origin_of(&self, scev: &mut Scev<'_>, read: &Site, exposure: &mut Exposure) -> Option<Origin> {
        let graph = self.graph;
        let reaching = self.sure.iter().filter(|write| graph.may_reach(write.access, read.access));
        let reaching = reaching.map(|write| write.touch).collect_vec();
        if exposure.is_covered(scev, touch(graph, read), &reaching, When::BeforeAccess) {
            return Some(Origin::AllFromItsIteration);
        }
        if !self.are_all_repeated {
            return None;
        }
        // The bytes that are not covered may yet be ones that no iteration writes.
        let mut ranges = Vec::new();
        for write in &self.all {
            if graph.may_reach(write.access, read.access) || graph.may_reach(read.access, write.access) {
                ranges.push(range_of(scev, graph, write)?);
            }
        }
        if ranges.is_empty() {
            return Some(Origin::SomeFromBeforeLoop);
        }
        let written = Written { read: footprint(read).near_base(scev)?, ranges };
        let is_covered = exposure.is_covered_where_written(scev, touch(graph, read), &reaching, &written);
        is_covered.then_some(Origin::SomeFromBeforeLoop)
    }

    /// Whether each byte that any iteration writes is written by every iteration, and so by the last.
    fn are_all_made_by_last_iteration(&self, scev: &mut Scev<'_>, exposure: &mut Exposure) -> bool {
        let sure = self.sure.iter().map(|write| write.touch).collect_vec();
        let is_rewritten =
            |write: &&Site| exposure.is_covered(scev, touch(self.graph, write), &sure, When::InEveryIteration);
        last_writer_finishes(self.graph, &self.all) && self.all.iter().all(is_rewritten)
    }
}

fn touch<'s>(graph: &StatementGraph<'_>, site: &'s Site) -> Touch<'s> {
    let footprint = footprint(site);
    let order = graph.accesses.layout.place(site.access).order;
    Touch { footprint, block: footprint.address.context().block(), order }
}

/// The writes that store whenever they run. If all arms of a branch write one place, that also counts as a write at the branch.
fn sure_writes<'s>(graph: &StatementGraph<'_>, writes: &[&'s Site]) -> Vec<SureWrite<'s>> {
    let always_stores = |site: &&&Site| !matches!(graph.function[site.location.instruction].op, Op::CmpXchg { .. });
    let as_sure_write = |site: &&'s Site| SureWrite { access: site.access, touch: touch(graph, site) };
    let mut sure = writes.iter().filter(always_stores).map(as_sure_write).collect_vec();

    let mut by_place: IndexMap<_, Vec<SureWrite<'s>>> = IndexMap::new();
    for &write in &sure {
        let Touch { footprint, block, .. } = write.touch;
        by_place
            .entry((footprint.address.offset(), &footprint.size, graph.flow.loop_of(block)))
            .or_default()
            .push(write);
    }
    for arms in by_place.into_values() {
        let blocks = arms.iter().map(|arm| arm.touch.block).collect_vec();
        if let (Some(fork), Some(last_arm)) = (fork_into(graph, &blocks), arms.last()) {
            let touch = Touch { block: fork, ..last_arm.touch };
            sure.extend(arms.iter().map(|arm| SureWrite { access: arm.access, touch }));
        }
    }
    sure
}

/// The nearest block before some blocks of one loop, if each path from it to the end of the iteration passes one of them.
fn fork_into(graph: &StatementGraph<'_>, arms: &[BlockId]) -> Option<BlockId> {
    let flow = graph.flow;
    let id = flow.loop_of(*arms.last()?)?;
    let mut dominators = std::iter::successors(arms.last().copied(), |&block| flow.immediate_dominator(block));
    let fork = dominators.find(|&block| arms.iter().all(|&arm| flow.dominates(block, arm)))?;
    let is_fork = !arms.contains(&fork) && flow.loop_of(fork) == Some(id);
    (is_fork && Paths { flow, id, until: Until::End }.all_pass(fork, arms)).then_some(fork)
}

/// The bytes that a write may touch in any iteration. `None` if that is only known under checks.
fn range_of<'s>(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, write: &'s Site) -> Option<WriteRange<'s>> {
    let stream = Stream::new(scev, &graph.accesses.names, footprint(write), graph.id)?;
    if !stream.checks.is_empty() {
        return None;
    }
    let ends = stream.range(scev)?.clone();
    Some(WriteRange { write: footprint(write).near_base(scev)?, ends })
}
