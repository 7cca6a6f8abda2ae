//! Upward-exposed reads: whether an access may touch a byte that has not been written earlier in the same iteration of a loop.
//!
//! ```c
//! c[0] = 0;
//! for (j = 1; j < n; j++) c[j] = f(c[j - 1]);    // covered by the first write if `j == 1`, and else by iteration `j - 1`
//! ```
//!
//! # Why a covered byte has been written
//!
//! For each write, [`Instances`] guesses which instance of it wrote the byte, and gives the conditions under which that instance
//! has run and holds the byte. The solver then shows that no instance of the access fails the conditions of all the guesses.
//!
//! Equal offsets are equal addresses whether or not they wrap. The converse is needed only to say that no iteration writes a
//! byte, and [`Written`] has the proofs for it.

use depan_ir::LoopId;
use depan_scev::symbolic::{Executions, Model, NearBase};
use depan_scev::{Poly, Scev, Symbol};
use depan_solver::{Budget, Int, Linear, Outcome};
use itertools::Itertools;

use super::instances::{InstanceFinder, Instances, Touch, WantedBytes, When, difference};
use crate::checks::Ends;

/// The bytes that a write may touch in any iteration.
pub(super) struct WriteRange<'w> {
    pub write: NearBase<'w>,
    /// Bounds on its offsets.
    pub ends: Ends,
}

/// The bytes of a read that some iteration may write. An offset outside all the ranges is a byte that none writes,
/// because the read and the writes stay near their base.
pub(super) struct Written<'w> {
    pub read: NearBase<'w>,
    pub ranges: Vec<WriteRange<'w>>,
}

impl Written<'_> {
    /// Requires that the byte which lies so far into the read is in one of the ranges.
    fn require_inside(&self, model: &mut Model<'_>, byte: &Linear) {
        debug_assert!(self.ranges.iter().all(|range| range.write.base() == self.read.base()));
        let mut offset = model.linear(self.read.offset());
        offset.add_scaled(byte, &Int::ONE);
        let mut alternatives = Vec::new();
        for WriteRange { ends: [firsts, ends], .. } in &self.ranges {
            for (first, end) in itertools::iproduct!(firsts, ends) {
                let bytes_before = difference(offset.clone(), &model.linear(first));
                let bytes_after = difference(model.linear(&(end.clone() - 1)), &offset);
                alternatives.push([bytes_before, bytes_after]);
            }
        }
        model.system.require_any(alternatives);
    }
}

/// Answers for one loop, within one budget.
pub(super) struct Exposure {
    id: LoopId,
    finder: InstanceFinder,
    budget: Budget,
    /// Whether a question was left open for want of steps.
    pub is_cut_short: bool,
}

impl Exposure {
    pub fn new(id: LoopId, steps: u64) -> Self {
        Self { id, finder: InstanceFinder::new(id), budget: Budget::new(steps), is_cut_short: false }
    }

    /// Whether each byte of `access` is written by one of `writes`, at the time that `when` says.
    pub fn is_covered(&mut self, scev: &mut Scev<'_>, access: Touch<'_>, writes: &[Touch<'_>], when: When) -> bool {
        let instances = self.finder.candidates(scev, access, writes, when);
        self.cover(scev, access, &instances, None)
    }

    /// Whether each byte of `read` that any iteration writes has been written before the read in its own iteration.
    pub fn is_covered_where_written(
        &mut self,
        scev: &mut Scev<'_>,
        read: Touch<'_>,
        writes: &[Touch<'_>],
        written: &Written<'_>,
    ) -> bool {
        let instances = self.finder.candidates(scev, read, writes, When::BeforeAccess);
        self.cover(scev, read, &instances, Some(written))
    }

    /// Looks for a byte of the access that none of the instances writes, and tells whether there is none.
    fn cover(&mut self, scev: &Scev<'_>, access: Touch<'_>, writes: &[Instances], only: Option<&Written<'_>>) -> bool {
        let size = &access.footprint.size;
        let offset = access.footprint.subscripts.offset();
        let ranges = only.into_iter().flat_map(|written| &written.ranges).flat_map(|range| range.ends.iter().flatten());
        let mentioned = writes.iter().flat_map(Instances::polynomials).chain([&offset, size]).chain(ranges);
        let mut model = self.model_of(scev, access, mentioned);

        // One byte at a time, unless each write is as large as the access.
        let is_large_enough =
            |write: &Instances| (&write.size - size).as_constant().is_some_and(|spare| !spare.is_negative());
        let wanted = if only.is_none() && writes.iter().all(is_large_enough) {
            WantedBytes { offset: &offset, skipped: Linear::default(), length: size.clone() }
        } else {
            let byte = Linear::variable(model.fresh_variable());
            let bytes_after = difference(model.linear(&(size.clone() - 1)), &byte);
            model.system.require_nonnegative(byte.clone());
            model.system.require_nonnegative(bytes_after);
            WantedBytes { offset: &offset, skipped: byte, length: Poly::from(1) }
        };
        if let Some(written) = only {
            written.require_inside(&mut model, &wanted.skipped);
        }
        for write in writes {
            for conditions in write.guesses(&mut model, &wanted) {
                let fails = |condition: Linear| [difference(Linear::constant(-Int::ONE), &condition)];
                model.system.require_any(conditions.into_iter().map(fails));
            }
        }
        scev.count_solver_calls(1);
        let outcome = model.system.solve(&mut self.budget);
        self.is_cut_short |= outcome == Outcome::OutOfBudget;
        outcome == Outcome::Infeasible
    }

    /// The system that says that one instance of the access runs, with the facts about all that is `mentioned`.
    fn model_of<'m, 'p>(
        &self,
        scev: &'m Scev<'m>,
        access: Touch<'m>,
        mentioned: impl Iterator<Item = &'p Poly>,
    ) -> Model<'m> {
        let flow = scev.flow();
        let context = access.footprint.address.context();
        let mut executions = Executions::of_points(scev, [context, context], flow.loop_of(access.block));
        // The counters of the loops around a write alone have no value at the access.
        let is_no_inner_counter = |symbol: &Symbol| symbol.as_counter().is_none_or(|id| !flow.encloses(self.id, id));
        let counters = self.finder.loops_around(flow, access.block).into_iter().map(Symbol::counter).collect_vec();
        executions
            .add_facts_about(mentioned.flat_map(Poly::symbols).filter(is_no_inner_counter).chain(counters), |_, _| {
                true
            });
        executions.into_model()
    }
}
