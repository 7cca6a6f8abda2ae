//! Evidence that a loop meets other code of its region, with no barrier in between.

use depan::{Analyser, PairAnswer};
use depan_ir::{BlockId, ControlFlow, ValueId};

use super::finding::{Finding, FindingKind, Remedy};
use super::guards;
use super::guards::may_overlap;
use super::holding;
use super::holding::is_shared_memory;
use super::memory_races::address_of;
use super::reach::{FREE_VALUES, Instance, Reached, Runner};
use super::region::{Conflict, Region};
use super::sharing::Sharing;
use super::site::Site;
use crate::source::Construct;

/// The most pairs that are examined.
const MAX_PAIRS: usize = 200;

/// A race with a later loop belongs to the loop that does not wait. So one with an earlier loop is left to that loop.
pub(super) fn find(site: &Site<'_, '_, '_>, analyser: &mut Analyser<'_>) -> Option<Finding> {
    let region = Region { site, construct: site.region()? };
    let is_loose_barrier = |inner: &Construct| matches!(inner.directive.first_word(), "barrier" | "taskwait");
    let may_wait = |&(instruction, _): &(ValueId, bool)| guards::may_synchronize(site, instruction);
    if site.constructs.within(&region.construct.lines).any(is_loose_barrier)
        || region.beside_loop().iter().any(may_wait)
    {
        return None;
    }
    let mut runner = Runner::new(site);
    let is_own = |conflict: &Conflict| conflict.is_later || region.loop_around(conflict.other).is_none();
    let conflicts = region.conflicts().into_iter().filter(is_own);
    let Conflict { own, other, is_later } =
        conflicts.take(MAX_PAIRS).find(|conflict| is_evident(&region, analyser, &mut runner, conflict))?;
    let wording = site.wording();
    let cause = if is_later { "because of `nowait`" } else { "since no barrier comes before the loop" };
    let message =
        format!("The {} may run at the same time as {}, {cause}.", wording.access(own), wording.access_on_line(other));
    let finding = Finding::new(FindingKind::MissingBarrier, message).mended_by(is_later.then_some(Remedy::Wait));
    Some(finding.shown_by([own, other].map(|access| site.mention(access, None))))
}

/// Whether the two accesses of a conflict are sure to meet, on different threads.
fn is_evident(
    region: &Region<'_, '_, '_>,
    analyser: &mut Analyser<'_>,
    runner: &mut Runner<'_, '_, '_>,
    conflict: &Conflict,
) -> bool {
    let (site, code) = (region.site, region.site.code());
    let &Conflict { own, other, .. } = conflict;
    let (Some(own_object), Some(other_object)) = (code.object_of(own), code.object_of(other)) else { return false };
    let may_run_at_once =
        may_overlap(guards::of(site, own).0, guards::of(site, other).0) && code.contains(own) && !code.contains(other);
    if !may_run_at_once || holding::at(site, other_object, other).is_some() {
        return false;
    }
    // A promoted slot, and the original that a clause reads or writes, are one place.
    if code.function[own].promoted || holding::at(site, own_object, own).is_some() {
        let first_iteration = Instance::numbered(code.id, 0, FREE_VALUES[0]);
        return own_object == other_object
            && !matches!(holding::of(site, own_object), Sharing::Unclear(_))
            && runner.reaches(analyser.scev(), own, &first_iteration) == Reached::Surely;
    }
    let mut is_same_for_all = |access: ValueId| {
        let (scev, target) = (analyser.scev(), code.function[access].op.access());
        address_of(scev, access).is_some_and(|address| !runner.may_differ_by_thread(scev, address.offset()))
            && target.is_some_and(|target| is_shared_memory(site, target.pointer, runner.may_know_thread()))
    };
    is_same_for_all(own)
        && is_same_for_all(other)
        && meet_in_memory(region, analyser, runner, conflict).unwrap_or(false)
}

fn meet_in_memory(
    region: &Region<'_, '_, '_>,
    analyser: &mut Analyser<'_>,
    runner: &mut Runner<'_, '_, '_>,
    conflict: &Conflict,
) -> Option<bool> {
    let (site, code) = (region.site, region.site.code());
    let &Conflict { own, other, is_later } = conflict;
    let ends = if is_later { [own, other] } else { [other, own] };
    let (source, sink) = (site.analysis.access_of(ends[0])?, site.analysis.access_of(ends[1])?);
    let PairAnswer::Dependent(edges) = site.analysis.pair(source, sink) else { return None };
    let exact = edges.iter().filter(|edge| edge.source == source && edge.reason.is_none());
    exact
        .flat_map(|edge| edge.vectors.iter())
        .find(|vector| vector.unless.is_empty() && vector.carrying_level().is_none())?;
    let common = site.analysis.common_loops(source, sink).len();
    let witness = analyser.witness(source, sink, &vec![0..1; common])?;

    let is_static = |construct: &Construct| construct.directive.static_schedule().is_some();
    let may_be_one_thread = witness.source_iteration.get(common) == witness.sink_iteration.get(common)
        && is_static(site.construct)
        && region.loop_around(other).is_some_and(is_static);
    let blocks = [code.function[ends[0]].block?, code.function[ends[1]].block?];
    let instances = Instance::of_witness(analyser.scev(), &witness, blocks, FREE_VALUES[0]);
    Some(
        !may_be_one_thread
            && runs_in_each_iteration(code.flow, code.function[other].block?, common)
            && runner.reaches(analyser.scev(), own, &instances[usize::from(!is_later)]) == Reached::Surely,
    )
}

/// Whether no branch skips a block in the loops around it, but for the outermost few.
fn runs_in_each_iteration(flow: &ControlFlow, block: BlockId, outermost: usize) -> bool {
    let loops = &flow.nest_of(block)[outermost..];
    let next_inside = loops.iter().skip(1).map(|&inner| flow[inner].header).chain([block]);
    loops.iter().zip(next_inside).all(|(&id, inside)| flow.dominates(inside, flow[id].latches[0]))
}
