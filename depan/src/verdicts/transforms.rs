//! Whether loops may be interchanged or fused, as far as dependences go.

use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::Symbol;
use depan_solver::{Budget, Int, Outcome};

use super::is_carried_at;
use super::obstacles::needs_reassociation;
use crate::analyser::comparable;
use crate::edges::Edges;
use crate::pairs::Overlap;
use crate::{Analyser, Analysis, Direction, Legality, Loop, RecurrenceKind};

/// Loops with more pairs of accesses between them than this are not called fusable.
const MAX_FUSED_PAIRS: usize = 4_096;
const STEPS_PER_PAIR: u64 = 50_000;

impl Analyser<'_> {
    /// Interchange reverses exactly the dependences that go forward in the outer loop and backward in the inner. The
    /// statements outside the inner loop have to be distributed away first, so nothing may be carried to or from them.
    pub(super) fn interchange(
        &mut self,
        analysis: &Analysis,
        inner: LoopId,
        members: &[Vec<usize>],
        loops: &[Loop],
    ) -> Option<Legality> {
        let flow = self.aliasing.flow;
        let outer = flow[inner].parent.filter(|&outer| flow[outer].children.len() == 1)?;
        let level = flow[outer].depth as usize - 1;
        let is_skewed = self.starts_further_back(inner, outer);
        let is_inside = |access: usize| members[inner.index()].binary_search(&access).is_ok();
        let blocking = Edges::of(analysis).among(&members[outer.index()]).find(|edge| {
            let mut carried = edge.vectors.iter().filter(|vector| is_carried_at(vector, level));
            match (is_inside(edge.source), is_inside(edge.sink)) {
                (true, true) if !is_skewed => {
                    carried.any(|vector| matches!(vector.direction[level + 1], Direction::Greater | Direction::Any))
                }
                _ => carried.next().is_some(),
            }
        });
        let is_ordered = |id: LoopId| {
            let is_free = |kind: &RecurrenceKind| {
                !needs_reassociation(kind) && !matches!(kind, RecurrenceKind::Other | RecurrenceKind::FixedOrder { .. })
            };
            // What the inner loop alone carries keeps its order.
            loops[id.index()].backedge_taken_count.is_none()
                || (id == outer && !loops[id.index()].recurrences.iter().all(|found| is_free(&found.kind)))
        };
        let legal =
            blocking.is_none() && !is_ordered(outer) && !is_ordered(inner) && self.stops(outer).next().is_none();
        Some(Legality { with: outer.index(), legal, blocked_by: blocking.map(|edge| (edge.source, edge.sink)) })
    }

    /// Whether an index of the inner loop may start further back in each outer iteration, so that an equal or later
    /// iteration number can be an earlier index.
    fn starts_further_back(&mut self, inner: LoopId, outer: LoopId) -> bool {
        let function = self.aliasing.function;
        let header = function[self.aliasing.flow[inner].header].instructions.iter().copied();
        let indices =
            header.filter(|&value| matches!((&function[value].op, function[value].ty), (Op::Phi(_), Type::Int(_))));
        let context = self.scev.context_before_loop(inner);
        indices.into_iter().any(|index| {
            let Some((step, start)) =
                self.scev.congruent_value(index, &context).map(|poly| poly.split(Symbol::counter(inner)))
            else {
                return false;
            };
            let (drift, rest) = start.split(Symbol::counter(outer));
            let moves_along = (&drift * &step).as_constant().is_some_and(|product| !product.is_negative());
            !(step.is_zero() || (moves_along && self.scev.is_invariant_poly(&rest, outer)))
        })
    }

    /// Fusion reverses exactly the dependences from an iteration of the first loop to an earlier one of the second.
    pub(super) fn fusion(
        &mut self,
        [first, second]: [LoopId; 2],
        members: &[Vec<usize>],
        loops: &[Loop],
    ) -> Option<Legality> {
        let flow = self.aliasing.flow;
        let [start, end] = [first, second].map(|id| flow.order_of(flow[id].header));
        self.layout.reaches(start, end).then_some(())?;
        let (earlier, later) = (&members[first.index()], &members[second.index()]);
        let mut verdict = Legality { with: second.index(), legal: false, blocked_by: None };
        if earlier.len() * later.len() > MAX_FUSED_PAIRS
            || [first, second]
                .iter()
                .any(|id| loops[id.index()].backedge_taken_count.is_none() || self.stops(*id).next().is_some())
        {
            return Some(verdict);
        }
        // What lies between the loops has to move out of the way, past either of them.
        let gap = &flow.reverse_post_order()[start as usize + flow.blocks_of(first).len()..end as usize];
        let gap: Vec<_> =
            gap.iter().filter(|&&block| self.layout.reaches(flow.order_of(block), end)).copied().collect();
        let between = gap
            .iter()
            .flat_map(|&block| &self.aliasing.function[block].instructions)
            .filter_map(|&value| self.access_of(value));
        let mut moved = between.flat_map(|access| {
            earlier.iter().map(move |&other| (other, access)).chain(later.iter().map(move |&other| (access, other)))
        });
        verdict.blocked_by = moved.find(|&(a, b)| !self.contacts(a, b).is_empty());
        let mut pairs = itertools::iproduct!(earlier.iter().copied(), later.iter().copied());
        verdict.blocked_by =
            verdict.blocked_by.or_else(|| pairs.find(|&(a, b)| self.is_reversed_by_fusion(a, b, first, second)));
        verdict.legal =
            verdict.blocked_by.is_none() && !self.uses_result(first, gap.iter().chain(flow.blocks_of(second)).copied());
        Some(verdict)
    }

    /// The id of an instruction, if it is an access that can run.
    fn access_of(&self, instruction: ValueId) -> Option<usize> {
        let place = |value: ValueId| (self.aliasing.function[value].block, self.aliasing.function[value].position);
        let access = self.instructions.binary_search_by_key(&place(instruction), |&other| place(other)).ok()?;
        self.layout.places[access].as_ref().map(|_| access)
    }

    fn is_reversed_by_fusion(&self, a: usize, b: usize, first: LoopId, second: LoopId) -> bool {
        let mut contacts = self.contacts(a, b).into_iter().filter(|(_, contact)| {
            contact.kinds != crate::relations::Kinds::INPUT || contact.reason == crate::Reason::Ordering
        });
        contacts.any(|(positions, contact)| {
            let Some(pair) = comparable(&self.sites, &self.layout, positions, contact) else { return true };
            let (level, blocks) = (pair.common.loops.len(), pair.sides.each_ref().map(|side| side.context.block()));
            if pair.common.irreducible_at.is_some()
                || !self.scev.is_same_at(pair.sides[0].address.base(), blocks, pair.common.same_iteration(level))
            {
                return true;
            }
            let mut overlap = Overlap::new(&self.scev, &pair, level);
            let mut backward = overlap.distance(first, second).negated();
            backward.add_constant(&-Int::ONE);
            overlap.model.system.require_nonnegative(backward);
            self.scev.count_solver_calls(1);
            overlap.model.system.solve(&mut Budget::new(STEPS_PER_PAIR)) != Outcome::Infeasible
        })
    }

    /// Whether these blocks use a value that is known only once the loop has finished.
    fn uses_result(&mut self, id: LoopId, blocks: impl Iterator<Item = depan_ir::BlockId>) -> bool {
        let (function, flow) = (self.aliasing.function, self.aliasing.flow);
        let mut operands =
            blocks.flat_map(|block| &function[block].instructions).flat_map(|&user| function[user].op.operands());
        operands.any(|operand| {
            function[operand].block.is_some_and(|block| flow.contains(id, block))
                && self.scev.exit_value(operand).is_none_or(|last| !self.scev.is_invariant(last, id))
        })
    }
}
