//! Finds the value that each load of a slot reads.
//!
//! Values may merge at the iterated dominance frontier of the stores (Cytron and others, 1991). A phi is made there
//! only once a load or another phi asks for it, so the form is pruned without a liveness analysis, and the work for a
//! slot does not grow with the blocks that it is merely live in.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Rewrite;
use super::slots::Slot;
use crate::skeleton::{Dominators, Graph, Lists};
use crate::{BlockId, Function, Op, ValueId};

/// Frontiers and phis can be quadratic in the size of a function. These many entries are allowed for.
const BASE_BUDGET: usize = 1 << 22;
const BUDGET_PER_VALUE: usize = 32;

/// What one block does to the slot at hand.
#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The value that its last store leaves.
    stored: Option<ValueId>,
    /// Whether values merge at its start.
    merges: bool,
    phi: Option<ValueId>,
}

pub(super) struct Reaching<'a> {
    graph: &'a Graph,
    dominators: &'a Dominators,
    predecessors: Cow<'a, Lists>,
    /// By block. `None` if they are over budget.
    frontiers: Option<Vec<SmallVec<[BlockId; 4]>>>,
    budget: usize,
    states: Vec<BlockState>,
    /// The blocks whose state is not the default.
    defining: Vec<BlockId>,
    /// From each of these positions in the dominator tree on, the nearest dominator in `defining`.
    nearest: Vec<(u32, Option<BlockId>)>,
}

impl<'a> Reaching<'a> {
    pub fn new(graph: &'a Graph, dominators: &'a Dominators, value_count: usize) -> Self {
        let budget = BASE_BUDGET + BUDGET_PER_VALUE * value_count;
        Self {
            graph,
            dominators,
            predecessors: graph.all_predecessors(),
            frontiers: frontiers(graph, dominators, budget),
            budget,
            states: vec![BlockState::default(); graph.block_count()],
            defining: Vec::new(),
            nearest: Vec::new(),
        }
    }

    /// Records in `rewrite` what replaces each load of `slot`. Out of budget, it records nothing and returns false.
    pub fn resolve(&mut self, function: &Function<'_>, slot: &Slot, rewrite: &mut Rewrite) -> bool {
        let first_phi = rewrite.phis.len();
        let exposed = self.forward_within_blocks(function, slot, rewrite);
        let resolved = exposed.is_empty() || self.forward_between_blocks(slot, &exposed, rewrite).is_some();
        if !resolved {
            rewrite.phis.truncate(first_phi);
            rewrite.replacement.truncate(rewrite.first_phi + first_phi);
            for &id in &slot.uses {
                rewrite.replacement[id.index()] = id;
            }
        }
        for block in self.defining.drain(..) {
            self.states[block.index()] = BlockState::default();
        }
        resolved
    }

    /// Resolves the loads that follow a store in their block, and returns the others.
    fn forward_within_blocks(
        &mut self,
        function: &Function<'_>,
        slot: &Slot,
        rewrite: &mut Rewrite,
    ) -> Vec<(BlockId, ValueId)> {
        let undefined = rewrite.undefined[&slot.ty];
        let mut exposed = Vec::new();
        for &id in std::iter::once(&slot.alloca).chain(&slot.uses) {
            let block = function[id].block.expect("a slot and its uses are instructions");
            if !self.graph.is_reachable(block) {
                rewrite.replacement[id.index()] = if id == slot.alloca { id } else { undefined };
                continue;
            }
            let stored = match function[id].op {
                Op::Alloca(_) => undefined,
                Op::Store { value, .. } => value,
                Op::Load(_) => {
                    match self.states[block.index()].stored {
                        Some(value) => rewrite.replacement[id.index()] = value,
                        None => exposed.push((block, id)),
                    }
                    continue;
                }
                _ => continue,
            };
            if self.states[block.index()].stored.replace(stored).is_none() {
                self.defining.push(block);
            }
        }
        exposed
    }

    fn forward_between_blocks(
        &mut self,
        slot: &Slot,
        loads: &[(BlockId, ValueId)],
        rewrite: &mut Rewrite,
    ) -> Option<()> {
        self.mark_merges()?;
        self.index_nearest();
        let mut unfilled = rewrite.phis.len();
        for &(block, load) in loads {
            rewrite.replacement[load.index()] = self.value_at_start(block, slot, rewrite);
        }
        while let Some(phi) = rewrite.phis.get(unfilled) {
            let predecessors = SmallVec::<[BlockId; 4]>::from_slice(self.predecessors.get(phi.block));
            self.budget = self.budget.checked_sub(predecessors.len())?;
            let incoming = predecessors.iter().map(|&from| (from, self.value_at_end(from, slot, rewrite))).collect();
            rewrite.phis[unfilled].incoming = incoming;
            unfilled += 1;
        }
        Some(())
    }

    fn mark_merges(&mut self) -> Option<()> {
        let frontiers = self.frontiers.as_ref()?;
        let mut next = 0;
        while let Some(block) = self.defining.get(next) {
            let frontier = &frontiers[block.index()];
            self.budget = self.budget.checked_sub(frontier.len())?;
            for &merge in frontier {
                let state = &mut self.states[merge.index()];
                if !std::mem::replace(&mut state.merges, true) && state.stored.is_none() {
                    self.defining.push(merge);
                }
            }
            next += 1;
        }
        Some(())
    }

    /// Flattens the nested subtrees of the defining blocks into consecutive ranges.
    fn index_nearest(&mut self) {
        let subtree = |block| self.dominators.subtree(block);
        self.defining.sort_unstable_by_key(|&block| subtree(block).start);
        self.nearest.clear();
        self.nearest.push((0, None));
        let mut open = SmallVec::<[BlockId; 16]>::new();
        for next in self.defining.iter().copied().map(Some).chain([None]) {
            let start = next.map_or(u32::MAX, |block| subtree(block).start);
            while let Some(end) = open.last().map(|&block| subtree(block).end).filter(|&end| end <= start) {
                open.pop();
                self.nearest.push((end, open.last().copied()));
            }
            open.extend(next);
            self.nearest.push((start, next));
        }
    }

    fn value_at_start(&mut self, block: BlockId, slot: &Slot, rewrite: &mut Rewrite) -> ValueId {
        let state = &mut self.states[block.index()];
        if state.merges {
            return *state.phi.get_or_insert_with(|| rewrite.add_phi(slot.alloca, block));
        }
        match self.dominators.immediate(block) {
            Some(dominator) => self.value_at_end(dominator, slot, rewrite),
            None => rewrite.undefined[&slot.ty],
        }
    }

    fn value_at_end(&mut self, block: BlockId, slot: &Slot, rewrite: &mut Rewrite) -> ValueId {
        if !self.graph.is_reachable(block) {
            return rewrite.undefined[&slot.ty];
        }
        let position = self.dominators.subtree(block).start;
        let (_, nearest) = self.nearest[self.nearest.partition_point(|&(start, _)| start <= position) - 1];
        match nearest {
            Some(nearest) if let Some(value) = self.states[nearest.index()].stored => value,
            Some(merge) => self.value_at_start(merge, slot, rewrite),
            None => rewrite.undefined[&slot.ty],
        }
    }
}

/// The dominance frontier of each block, as Cooper, Harvey and Kennedy find it.
fn frontiers(graph: &Graph, dominators: &Dominators, mut budget: usize) -> Option<Vec<SmallVec<[BlockId; 4]>>> {
    let mut frontiers = vec![SmallVec::new(); graph.block_count()];
    for merge in (0..graph.block_count()).map(BlockId::new) {
        for &predecessor in graph.predecessors(merge) {
            let upwards = std::iter::successors(Some(predecessor), |&block| dominators.immediate(block));
            for block in upwards.take_while(|&block| Some(block) != dominators.immediate(merge)) {
                if frontiers[block.index()].last() == Some(&merge) {
                    break;
                }
                budget = budget.checked_sub(1)?;
                frontiers[block.index()].push(merge);
            }
        }
    }
    Some(frontiers)
}
