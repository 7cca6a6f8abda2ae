//! Evidence that a loop meets other code of its region, with no barrier in between.

use depan::{Analyser, PairAnswer};
use depan_ir::{BlockId, ValueId};
use depan_scev::Scev;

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

fn is_evident(
    region: &Region<'_, '_, '_>,
    analyser: &mut Analyser<'_>,
    runner: &mut Runner<'_, '_, '_>,
    conflict: &Conflict,
) -> bool {
    let (site, code) = (region.site, region.site.code());
    let function = code.function;
    let &Conflict { own, other, is_later } = conflict;
    if !may_overlap(guards::of(site, own).0, guards::of(site, other).0) || !code.contains(own) || code.contains(other) {
        return false;
    }
    let plain_object = |access: ValueId| {
        let pointer = function.promoted_access(access).or(function[access].op.access())?.pointer;
        Some(function.without_offsets(pointer))
    };
    let (Some(own_object), Some(other_object)) = (plain_object(own), plain_object(other)) else { return false };
    if holding::at(site, other_object, other).is_some() {
        return false;
    }
    if function[own].promoted || holding::at(site, own_object, own).is_some() {
        let instance = Instance::numbered(code.id, 0, FREE_VALUES[0]);
        return own_object == other_object
            && !matches!(holding::of(site, own_object), Sharing::Unclear(_))
            && runner.reaches(analyser.scev(), own, &instance) == Reached::Surely;
    }
    let may_know_thread = runner.may_know_thread();
    let is_plain = |scev: &mut Scev<'_>, access: ValueId| {
        address_of(scev, access).is_some_and(|address| !runner.may_differ_by_thread(scev, address.offset()))
            && function[access]
                .op
                .access()
                .is_some_and(|target| is_shared_memory(site, target.pointer, may_know_thread))
    };
    if ![own, other].iter().all(|&access| is_plain(analyser.scev(), access)) {
        return false;
    }
    let ends = if is_later { [own, other] } else { [other, own] };
    let [Some(source), Some(sink)] = ends.map(|end| site.analysis.access_of(end)) else { return false };
    let PairAnswer::Dependent(edges) = site.analysis.pair(source, sink) else { return false };
    let is_certain = |edge: &depan::Dependence| {
        edge.source == source
            && edge.reason.is_none()
            && edge.vectors.iter().any(|vector| vector.unless.is_empty() && vector.carrying_level().is_none())
    };
    let distances = vec![0..1; site.analysis.common_loops(source, sink).len()];
    let witness = analyser.witness(source, sink, &distances).filter(|_| edges.iter().any(is_certain));
    let (Some(witness), [Some(first), Some(second)]) = (witness, ends.map(|end| function[end].block)) else {
        return false;
    };

    let level = distances.len();
    let is_same_number = witness.source_iteration.get(level) == witness.sink_iteration.get(level);
    let is_static =
        |construct: &Construct| construct.directive.argument("schedule").is_some_and(|text| text.contains("static"));
    if is_same_number && is_static(site.construct) && region.loop_around(other).is_some_and(is_static) {
        return false;
    }
    let scev = analyser.scev();
    let instances = Instance::of_witness(scev, &witness, [first, second], FREE_VALUES[0]);
    let is_unconditional = |block: BlockId| {
        code.flow.nest_of(block)[level..].iter().all(|&id| {
            let inner = code.flow.nest_of(block).into_iter().find(|&inner| code.flow[inner].parent == Some(id));
            code.flow.dominates(inner.map_or(block, |inner| code.flow[inner].header), code.flow[id].latches[0])
        })
    };
    is_unconditional(if is_later { second } else { first })
        && runner.reaches(scev, own, &instances[usize::from(!is_later)]) == Reached::Surely
}
