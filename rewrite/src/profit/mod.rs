//! Whether a second copy of a loop pays for its guard, and where the guard runs.
//!
//! Work is counted in simple instructions. A guard has to be a small share of the work between two of its runs, so that it
//! does no harm even if it always fails. It goes before the outermost loop that it can, and its first tests send loops
//! that are short at run time to the original code, before any check is paid for.
//!
//! Only one thing here bears on soundness: a stride is taken to be a constant only where the guard tests that it is.

mod placement;
mod profile;
mod steps;

use depan_ir::{Op, Type};
use depan_scev::{Kind, Scev};

use crate::guard::StagedChecks;
use crate::loop_view::LoopView;
use crate::version::Version;
use crate::{Options, cloning};
use placement::Placement;
use profile::Profile;

/// The version of an innermost loop under some checks, with its guard as far out as it pays. `None` if it pays nowhere.
pub(crate) fn profitable_version(
    lp: LoopView<'_, '_, '_>,
    scev: &mut Scev<'_>,
    checks: &StagedChecks,
    options: &Options,
) -> Option<Version> {
    if trip_count_needs_library(lp, scev) {
        return None;
    }
    let ignores_cost = options.everywhere && options.least_iterations.is_none();
    let profile = if ignores_cost { None } else { Some(Profile::of(lp, scev, checks)?) };
    for site in possible_sites(lp, checks).into_iter().rev() {
        let mut placement = Placement::new(lp, site, scev, checks);
        let version = match &profile {
            Some(profile) => placement.version_that_pays(profile, options.least_iterations),
            None => placement.version_at_any_cost(),
        };
        if let Some(version) = version
            && version.guard.can_be_written(lp.listing)
        {
            return Some(version);
        }
    }
    None
}

/// Whether LLVM might call a library to count the iterations of the fast copy. LLVM divides by the step of a counter, and
/// that takes a call if the counter is wider than a word and the step is no power of two.
fn trip_count_needs_library(lp: LoopView<'_, '_, '_>, scev: &mut Scev<'_>) -> bool {
    let function = lp.listing.function;
    let word_bits = lp.listing.source.word_bits();
    for &phi in &function[lp.header()].instructions {
        let is_wide = matches!(function[phi].ty, Type::Int(bits) if bits > word_bits);
        if !is_wide || !matches!(function[phi].op, Op::Phi(_)) {
            continue;
        }
        let Some(counter) = scev.expression(phi) else { continue };
        let counter = scev.expr(counter);
        let (Kind::Recurrence(_), &[_, step]) = (counter.kind(), counter.operands()) else { continue };
        let divides_by_shifting = match scev.expr(step).kind() {
            Kind::Constant(step) => step.abs().to_u64().is_some_and(u64::is_power_of_two),
            _ => false,
        };
        if !divides_by_shifting {
            return true;
        }
    }
    false
}

/// The loops before which the guard might run, from the inside out.
fn possible_sites<'l, 'm, 's>(lp: LoopView<'l, 'm, 's>, checks: &StagedChecks) -> Vec<LoopView<'l, 'm, 's>> {
    // Before an outer loop, memory that the checks read may hold another value, or not exist.
    if checks.stages.iter().any(|stage| !stage.recomputed.is_empty()) {
        return vec![lp];
    }
    let mut sites = Vec::new();
    for site in std::iter::once(lp).chain(lp.ancestors()) {
        if cloning::splittable_entry(site).is_some() {
            sites.push(site);
        }
        // A loop that the data may skip promises no work to pay for a guard further out.
        if site.is_entered_by_data() {
            break;
        }
    }
    sites
}
