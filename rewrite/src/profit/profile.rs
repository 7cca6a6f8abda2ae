//! Estimates how much work the fast copy of a loop does, and how well it vectorizes.

use depan_ir::Op;
use depan_scev::{Disposition, Scev, Sign};
use itertools::Itertools;

use super::steps::{Step, step_of};
use crate::guard::{StagedChecks, Sum, Translation};
use crate::loop_view::LoopView;
use crate::vectorizer::max_iterations;
use crate::version::UnitStride;
use depan_ir::calls;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessPattern {
    /// Each access moves through memory in small steps. Vectors make such a loop several times as fast.
    Dense,
    /// Some access has to gather or scatter. Whether vectors gain at all depends on the processor, so LLVM decides.
    Scattered,
}

pub(super) struct Profile {
    /// The number of iterations on one entry, where the `unit_strides` have their unit values.
    pub iterations: Sum,
    pub max_iterations: u64,
    pub work_per_iteration: u64,
    pub unit_strides: Vec<UnitStride>,
    pub pattern: AccessPattern,
}

impl Profile {
    /// `None` if the loop has no count, without which LLVM does not vectorize it, or if it walks down a column.
    pub fn of(lp: LoopView<'_, '_, '_>, scev: &mut Scev<'_>, checks: &StagedChecks) -> Option<Profile> {
        if checks.hoisted_loads.is_empty() {
            return Profile::of_fast_copy(lp, scev, checks);
        }
        // In the fast copy the hoisted loads are invariant, which may give the loop a count and its accesses a stride.
        let pairs = checks.hoisted_loads.iter().map(|hoisted| (hoisted.load, hoisted.replacement));
        let invariant = pairs.clone().map(|(_, replacement)| replacement).filter(|&value| lp.defines(value)).unique();
        let repeated = pairs.filter(|(load, replacement)| load != replacement);
        Profile::of_fast_copy(lp, &mut scev.focused(lp.id, invariant, repeated), checks)
    }

    fn of_fast_copy(lp: LoopView<'_, '_, '_>, scev: &mut Scev<'_>, checks: &StagedChecks) -> Option<Profile> {
        let backedges = scev.trip_count(lp.id).total.exact()?;
        let facts = scev.context_before_loop(lp.id);
        let backedges = scev.integer_of(backedges, Sign::Unsigned, &facts);
        let mut profile = Profile {
            iterations: Translation::default().poly(scev, &backedges)?.plus(&Sum::constant(1)),
            max_iterations: max_iterations(scev, lp.id),
            work_per_iteration: work_per_iteration(lp, scev),
            unit_strides: Vec::new(),
            pattern: AccessPattern::Dense,
        };
        for instruction in lp.instructions() {
            match step_of(lp, scev, instruction) {
                Step::Small => {}
                Step::DownAColumn => return None,
                Step::Symbolic(stride) if checks.first_stage_for(lp, &stride.test()).is_some() => {
                    profile.add_unit_stride(stride);
                }
                Step::Symbolic(_) | Step::Scattered => profile.pattern = AccessPattern::Scattered,
            }
        }
        for stride in &profile.unit_strides {
            profile.iterations = profile.iterations.substitute(stride.variable(), &stride.unit_as_sum());
        }
        Some(profile)
    }

    fn add_unit_stride(&mut self, stride: UnitStride) {
        match self.unit_strides.iter().find(|known| known.stride == stride.stride) {
            None => self.unit_strides.push(stride),
            Some(known) if known.unit == stride.unit => {}
            // No one value of the stride makes both accesses dense.
            Some(_) => self.pattern = AccessPattern::Scattered,
        }
    }
}

/// A low estimate of the work of one iteration: the accesses, calls and integer arithmetic on data that it is sure to run.
///
/// The back end folds most casts, comparisons, addresses and counters away. Floating-point operations do not count either. Too low
/// an estimate only makes the guard ask for a longer loop.
fn work_per_iteration(lp: LoopView<'_, '_, '_>, scev: &mut Scev<'_>) -> u64 {
    const INCREMENT_AND_BRANCH: u64 = 2;
    let mut work = INCREMENT_AND_BRANCH;
    for &block in lp.blocks().iter().filter(|&&block| lp.always_runs(block)) {
        for instruction in lp.listing.instructions(block) {
            let is_work = match &lp.listing.function[instruction].op {
                Op::Load(_) | Op::Store { .. } => true,
                Op::Call(call) => !calls::is_hint(call),
                Op::Binary { .. } | Op::Select { .. } => scev
                    .expression(instruction)
                    .is_none_or(|expr| scev.disposition(expr, lp.id) == Disposition::Variant),
                _ => false,
            };
            work += u64::from(is_work);
        }
    }
    work
}
