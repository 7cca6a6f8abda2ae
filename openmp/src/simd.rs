//! Whether compilers run a loop under `simd` as its vector plan needs.
//!
//! # Why they then do
//!
//! A plan needs the accesses of its lanes in the order of the body. Compilers read `simd` as a promise that the lanes do not
//! depend on each other at all, and they keep that order only where they have another reason to:
//!
//! - They may swap two accesses that cannot meet within one iteration. So a dependence between lanes is allowed only into the
//!   loop's one store, which must follow the loads that it uses, or between pointers that may alias. A compiler that
//!   can tell those apart has shown that there is no dependence.
//! - They join strided accesses into one, past whatever is between them. So an access that has any other dependence than a
//!   read before a write in the same iteration has to move by one element, or stand still.

use depan::{Access, AccessId, Analysis, Kind, Reason, Role, Variable, VectorPlan};
use depan_scev::{Reach, Scev, Symbol};
use itertools::Itertools;

use crate::NoDirective;
use crate::code::LoopCode;

pub(crate) fn check(
    code: &LoopCode<'_, '_>,
    analysis: &Analysis,
    plan: &VectorPlan,
    scev: &mut Scev<'_>,
) -> Result<(), NoDirective> {
    if !code.flow[code.id].children.is_empty() {
        return Err(NoDirective::OuterSimd);
    }
    if code.is_fortran() && !plan.checks.is_empty() {
        return Err(NoDirective::CheckedFortranSimd);
    }
    check_order(code, analysis, plan, scev)
}

/// The part of that which holds for any compiler and any directive.
pub(crate) fn check_order(
    code: &LoopCode<'_, '_>,
    analysis: &Analysis,
    plan: &VectorPlan,
    scev: &mut Scev<'_>,
) -> Result<(), NoDirective> {
    let verdict = &analysis[code.id];
    let is_independent = verdict
        .plans
        .parallel
        .as_ref()
        .is_some_and(|parallel| parallel.checks.iter().all(|check| plan.checks.contains(check)));
    // Without `safelen`, the directive says that no iteration depends on another.
    if plan.width.is_none() && !is_independent {
        return Err(NoDirective::SimdOrder);
    }

    let is_copied = |access: &AccessId| plan.variables.iter().any(|variable| variable.accesses.contains(access));
    let shared = plan.order.iter().copied().filter(|access| !is_copied(access)).collect_vec();
    let stores = shared.iter().filter(|&&access| analysis[access].writes).count();
    let has_no_result = |variable: &Variable| matches!(variable.role, Role::Private | Role::Linear { .. });
    // Then every load that matters feeds the store, and so stays before it.
    let ends_in_one_store = stores == 1 && plan.variables.iter().all(has_no_result);
    for link in analysis.memory_links(code.id) {
        if !shared.contains(&link.source) || !shared.contains(&link.sink) {
            continue;
        }
        let is_shorter_than_width = |distance: u64| plan.width.is_none_or(|lanes| distance < lanes);
        let is_between_lanes = !is_independent && link.distances.carried.is_some_and(is_shorter_than_width);
        if is_between_lanes && !ends_in_one_store && link.reason != Some(Reason::MayAlias) {
            return Err(NoDirective::SimdOrder);
        }
        // Joining moves loads up and stores down, which keeps only a read before a write.
        let is_hurt_by_joining = is_between_lanes || (link.distances.same_iteration && link.kind != Kind::Anti);
        let mut ends = [link.source, link.sink].into_iter().map(|access| &analysis[access]);
        if is_hurt_by_joining && !ends.all(|access| is_unstrided(code, access, scev)) {
            return Err(NoDirective::SimdOrder);
        }
    }
    Ok(())
}

/// Whether an access moves by its own size in each iteration, or not at all.
fn is_unstrided(code: &LoopCode<'_, '_>, access: &Access, scev: &mut Scev<'_>) -> bool {
    let (Some(target), Some(size)) = (code.function[access.instruction].op.access(), access.size) else { return false };
    let Some(address) = scev.address(access.instruction, target.pointer, Reach::Always(size)) else { return false };
    let (step, rest) = address.offset().split(Symbol::counter(code.id));
    step.as_constant().is_some_and(|step| step.is_zero() || step.abs().to_u64() == Some(size))
        && scev.is_invariant_poly(&rest, code.id)
}
