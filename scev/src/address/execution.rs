//! Whether a block runs in other iterations of a loop.
//!
//! Each of those iterations gets to a latch. If it missed the block, it took some edge from which the block can no
//! longer be reached in that iteration. So it is enough to refute, for each such edge, the facts that taking it gives.
//!
//! In `for (i = 0; i < n; i++) if (i >= 2) a[i] = 0;` the edge that misses the store gives `i < 2`, so the store ran in
//! every earlier iteration from 2 on.

use depan_ir::{BlockId, LoopId};
use depan_solver::Int;
use rustc_hash::FxHashSet;

use super::Addresses;
use crate::facts::Context;
use crate::integer::{Poly, Symbol};
use crate::prover::Model;

/// The most blocks on the way to the block, and the most edges that can miss it, within one loop.
const MAX_REGION: usize = 96;
const MAX_EDGES: usize = 8;

/// Iterations of a loop that run, or will run, all the way to a latch.
#[derive(Clone, Copy)]
pub(super) enum Iterations<'i> {
    /// From this one to the one before the present.
    Before(&'i Int),
    /// From the first to the second, which the loop must be sure to complete.
    Through(&'i Int, &'i Poly),
}

/// Another iteration of `outer`, seen from `now`.
struct Other<'e> {
    now: &'e Context,
    outer: LoopId,
    iterations: Iterations<'e>,
}

impl Addresses<'_, '_> {
    /// Whether, whenever the point of `now` runs, its block runs in each of these iterations of `outer`,
    /// with the loops in between, outermost first, at the iterations that `targets` gives.
    pub(super) fn runs_in(
        &mut self,
        now: &Context,
        outer: LoopId,
        iterations: Iterations<'_>,
        targets: &[(LoopId, Poly)],
    ) -> bool {
        let flow = self.code.flow;
        let other = Other { now, outer, iterations };
        for depth in 0..=targets.len() {
            let (reached, rest) = targets.split_at(depth);
            let within = reached.last().map_or(outer, |&(id, _)| id);
            let goal = rest.first().map_or(now.block, |&(id, _)| flow[id].header);
            let Some(edges) = self.edges_that_miss(goal, within, outer) else { return false };
            if !edges.into_iter().all(|edge| self.refutes_edge(&other, edge, reached, None)) {
                return false;
            }
            if let Some(target) = rest.first()
                && !self.reaches_iteration(&other, reached, target)
            {
                return false;
            }
        }
        true
    }

    /// Whether an inner loop, once entered, gets to the iteration that `target` names.
    fn reaches_iteration(
        &mut self,
        other: &Other<'_>,
        reached: &[(LoopId, Poly)],
        (id, target): &(LoopId, Poly),
    ) -> bool {
        let flow = self.code.flow;
        if target.is_zero() {
            return true;
        }
        let entry = self.induction().guards().context_at_start(flow[*id].header);
        let short = target - Poly::from(Symbol::counter(*id)) - 1;
        let exits: Vec<_> = flow[*id].exits.iter().filter(|&&(_, to)| flow.contains(other.outer, to)).collect();
        exits.len() <= MAX_EDGES
            && self.refutes_then(other, &entry, reached, Some(&(-target - 1)), &[])
            && exits.into_iter().all(|&edge| self.refutes_edge(other, edge, reached, Some(&short)))
    }

    /// The edges by which an iteration of `within` can miss `goal` and yet stay in `outer`.
    fn edges_that_miss(&self, goal: BlockId, within: LoopId, outer: LoopId) -> Option<Vec<(BlockId, BlockId)>> {
        let flow = self.code.flow;
        let header = flow[within].header;
        if goal == header || (within == outer && self.code.runs_every_iteration(goal, outer)) {
            return Some(Vec::new());
        }
        let mut region = vec![goal];
        let mut next = 0;
        while let Some(&block) = region.get(next) {
            next += 1;
            let before =
                flow.predecessors(block).iter().filter(|&&from| block != header && !flow.dominates(goal, from));
            let fresh: Vec<_> = before.filter(|from| !region.contains(from)).collect();
            region.extend(fresh);
            if region.len() > MAX_REGION {
                return None;
            }
        }
        let ahead: FxHashSet<_> = region.iter().copied().filter(|&block| block != header).collect();
        let edges = region[1..].iter().flat_map(|&from| flow.successors(from).iter().map(move |&to| (from, to)));
        let missing: Vec<_> = edges.filter(|(_, to)| !ahead.contains(to) && flow.contains(outer, *to)).collect();
        (missing.len() <= MAX_EDGES).then_some(missing)
    }

    /// Whether the edge cannot have been taken in the other iteration.
    fn refutes_edge(
        &mut self,
        other: &Other<'_>,
        (from, to): (BlockId, BlockId),
        reached: &[(LoopId, Poly)],
        given: Option<&Poly>,
    ) -> bool {
        let before = self.induction().guards().context_at_end(from);
        let edge = self.induction().guards().context_on_edge(from, to).at(from);
        let condition: Vec<Poly> =
            self.prover.scopes.facts_since(&edge, &before).iter().flat_map(|fact| fact.rows().cloned()).collect();
        self.refutes_then(other, &edge, reached, given, &condition)
    }

    /// Whether the point of `then` cannot have run in another iteration, at the iterations in `reached` and with
    /// `given >= 0`. The facts about `subjects` are the ones to look at.
    fn refutes_then(
        &self,
        other: &Other<'_>,
        then: &Context,
        reached: &[(LoopId, Poly)],
        given: Option<&Poly>,
        subjects: &[Poly],
    ) -> bool {
        let mut model = Model::of_executions(self.prover, [other.now, then], self.code.flow[other.outer].parent);
        let counter = Poly::from(Symbol::counter(other.outer));
        let pinned: Vec<_> = reached.iter().map(|(id, target)| target - Poly::from(Symbol::counter(*id))).collect();
        let subjects: Vec<_> = subjects.iter().chain(&pinned).chain(given).chain([&counter]).collect();
        model.add_facts_about(subjects.iter().flat_map(|subject| subject.symbols()), Model::ties_all_terms);
        for subject in subjects {
            model.linear(&model.second(subject));
        }
        let then = model.second(&counter);
        let (first, last) = match other.iterations {
            Iterations::Before(first) => (first, counter.clone() - 1),
            Iterations::Through(first, last) => (first, last.clone()),
        };
        model.require(&(last - &then));
        model.require(&(then - first));
        for pin in &pinned {
            model.require_zero(&model.second(pin));
        }
        if let Some(row) = given {
            model.require(&model.second(row));
        }
        self.prover.refutes(&mut model)
    }
}
