//! Whether a loop may be fused with the one that runs next, as far as dependences go.
//!
//! # Why it is then legal
//!
//! The fused loop runs iteration `k` of the first and then of the second, each while it has one. That reverses exactly
//! the dependences from an iteration of the first loop to an earlier one of the second. What lies between the loops has
//! to move out of the way, past either of them, so it may have no dependence on either and must pass control on. Nothing
//! there or in the second loop may need a result of the first that has no closed form.

use depan_ir::{BlockId, LoopId, ValueId};
use depan_scev::Scev;
use depan_solver::{Budget, Int, Outcome};

use crate::access::SitePair;
use crate::limits::{Limit, Reached};
use crate::loops::statements::{Subject, may_stop};
use crate::pairs::{Overlap, Pair};
use crate::report::{Legality, Loop, Obstacle};

/// The test of two loops may take this fraction of the steps of one pair.
const SHARE_OF_STEPS: u64 = 8;

/// Two sibling loops, each with its accesses.
pub(super) struct Fusion<'a> {
    pub subject: &'a Subject<'a>,
    pub loops: [LoopId; 2],
    pub accesses: [&'a [usize]; 2],
}

impl Fusion<'_> {
    /// `None` if the second loop cannot follow the first.
    pub fn legality(&self, scev: &mut Scev<'_>, verdicts: &[Loop], reached: &mut Reached) -> Option<Legality> {
        let (function, flow, layout) = (scev.function(), scev.flow(), &self.subject.analysis.stored.layout);
        let ([first, second], [earlier, later]) = (self.loops, self.accesses);
        let [start, end] = self.loops.map(|id| flow.order_of(flow[id].header));
        layout.reaches(start, end).then_some(())?;
        let mut verdict = Legality { with: second.index(), legal: false, blocked_by: None };
        let span = &flow.reverse_post_order()[start as usize..end as usize + flow.blocks_of(second).len()];
        let span = span.iter().copied().filter(|&block| {
            flow.contains(second, block) || layout.reaches(flow.order_of(block), end) || flow.contains(first, block)
        });
        let instructions = |block: BlockId| function[block].instructions.iter().copied();
        let is_irregular = |block: BlockId| {
            flow.irreducible_cycle(block, flow[first].parent).is_some()
                || instructions(block).any(|value| may_stop(&function[value].op))
        };
        let is_open_ended = |verdict: &Loop| {
            verdict.backedge_taken_count.is_none() || verdict.obstacles.iter().any(|found| found.0 == Obstacle::Wait)
        };
        if self.loops.iter().any(|id| is_open_ended(&verdicts[id.index()])) || span.clone().any(is_irregular) {
            return Some(verdict);
        }
        if earlier.len() * later.len() > self.subject.limits.count(Limit::FusedPairs) {
            *reached |= Limit::FusedPairs.into();
            return Some(verdict);
        }
        let steps = self.subject.limits.get(Limit::PairSteps) / SHARE_OF_STEPS;
        let mut budget = Budget::new(steps);
        let after_first = span.filter(|&block| !flow.contains(first, block));
        let gap = after_first.clone().filter(|&block| !flow.contains(second, block)).flat_map(instructions);
        let mut moved = gap.filter_map(|value| self.access_of(value)).flat_map(|access| {
            earlier.iter().map(move |&other| (other, access)).chain(later.iter().map(move |&other| (access, other)))
        });
        let mut pairs = itertools::iproduct!(earlier.iter().copied(), later.iter().copied());
        verdict.blocked_by = moved
            .find(|&(a, b)| self.subject.accesses.aliases(a, b).iter().any(|found| found.alias.binds))
            .or_else(|| pairs.find(|&(a, b)| self.reverses(scev, [a, b], &mut budget)));
        *reached |= Reached::when(budget.spent() == steps, Limit::PairSteps);
        let mut operands = after_first.flat_map(instructions).flat_map(|user| function[user].op.operands());
        let is_result = |operand: ValueId| {
            function[operand].block.is_some_and(|block| flow.contains(first, block))
                && scev.exit_value(operand).is_none_or(|last| !scev.is_invariant(last, first))
        };
        verdict.legal = verdict.blocked_by.is_none() && !operands.any(is_result);
        Some(verdict)
    }

    /// The id of an instruction, if it is an access that can run.
    fn access_of(&self, instruction: ValueId) -> Option<usize> {
        let (function, analysis) = (self.subject.accesses.aliasing.function, self.subject.analysis);
        let place = |value: ValueId| (function[value].block, function[value].position);
        let access =
            analysis.accesses.binary_search_by_key(&place(instruction), |other| place(other.instruction)).ok()?;
        analysis.stored.layout.places[access].as_ref().map(|_| access)
    }

    /// Whether `a` in the first loop may meet `b` in an earlier iteration of the second.
    fn reverses(&self, scev: &Scev<'_>, [a, b]: [usize; 2], budget: &mut Budget) -> bool {
        let all = self.subject.accesses;
        all.aliases(a, b).into_iter().filter(|found| found.alias.binds).any(|SitePair { positions, alias }| {
            let Some(pair) = Pair::of(all, positions, alias) else { return true };
            let (level, blocks) = (pair.common.loops.len(), pair.sides.each_ref().map(|side| side.context.block()));
            if pair.common.irreducible_at.is_some()
                || !scev.is_same_at(pair.sides[0].address.base(), blocks, pair.common.same_iteration(level))
            {
                return true;
            }
            let mut overlap = Overlap::new(scev, &pair, level);
            let mut backward = overlap.distance(self.loops[0], self.loops[1]).negated();
            backward.add_constant(&-Int::ONE);
            overlap.model.system.require_nonnegative(backward);
            scev.count_solver_calls(1);
            overlap.model.system.solve(budget) != Outcome::Infeasible
        })
    }
}
