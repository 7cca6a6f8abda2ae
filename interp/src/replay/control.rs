//! The control flow within one iteration of a loop: the orders of its blocks, and which branches decide whether an
//! instance runs.

use depan_ir::{BlockId, ControlFlow, LoopId, Op};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Exits;
use super::recording::{Entry, Recording};

/// The instances of branches that an instance has to wait for.
pub(super) type Guards = SmallVec<[usize; 2]>;

/// The successors of a block within the loop, where the header stands for the end of the iteration.
pub(super) fn onward(flow: &ControlFlow, id: LoopId, block: BlockId) -> impl Iterator<Item = BlockId> {
    flow.successors(block).iter().copied().filter(move |&next| flow.contains(id, next))
}

/// For each block, the branches with one way that must lead to it and another that need not.
pub(super) fn control_dependences(flow: &ControlFlow, id: LoopId) -> FxHashMap<BlockId, Vec<BlockId>> {
    let header = flow[id].header;
    let deciders_of = |&block: &BlockId| {
        // The blocks from which an iteration can end without passing `block`.
        let mut avoiding = FxHashSet::from_iter([header]);
        let mut pending = flow[id].latches.clone();
        while let Some(from) = pending.pop() {
            if from != block && avoiding.insert(from) {
                pending.extend(flow.predecessors(from));
            }
        }
        let decides = |&branch: &BlockId| {
            let ways = || onward(flow, id, branch).map(|next| avoiding.contains(&next));
            ways().any(|avoids| avoids) && ways().any(|avoids| !avoids)
        };
        (block, flow.blocks_of(id).iter().copied().filter(decides).collect())
    };
    flow.blocks_of(id)[1..].iter().map(deciders_of).collect()
}

/// A random topological order of a loop's blocks, or reverse post-order if its body has cycles.
pub(super) fn rank_blocks(flow: &ControlFlow, id: LoopId, seed: u64) -> FxHashMap<BlockId, u32> {
    let blocks = flow.blocks_of(id);
    let mut rng = Rng::with_seed(seed);
    let mut ranks = FxHashMap::from_iter([(flow[id].header, 0)]);
    while ranks.len() < blocks.len() {
        let is_ready = |block: &BlockId| {
            !ranks.contains_key(block) && flow.predecessors(*block).iter().all(|from| ranks.contains_key(from))
        };
        let ready: Vec<_> = blocks.iter().copied().filter(is_ready).collect();
        if ready.is_empty() {
            return blocks.iter().copied().zip(0..).collect();
        }
        ranks.insert(ready[rng.u32(..ready.len() as u32) as usize], ranks.len() as u32);
    }
    ranks
}

/// The guards of each instance of an entry, in order.
pub(super) fn guards(
    recording: &Recording<'_>,
    entry: &Entry,
    deciders: &FxHashMap<BlockId, Vec<BlockId>>,
    exits: Exits,
) -> Vec<Guards> {
    let function = recording.interpreter.function;
    let flow = recording.interpreter.flow;
    let id = entry.id;
    let mut guards_by_instance = Vec::with_capacity(entry.span().len());
    let mut last_exit = None;
    // The branch that made control take the latest edge.
    let mut chooser = None;
    for iteration in 0..entry.count() {
        let mut branches = FxHashMap::default();
        let mut decider = None;
        let mut starts_block = true;
        for at in entry.iteration(iteration) {
            let value = recording.instances[at].id;
            let block = recording.instances[at].block;
            if starts_block {
                decider =
                    deciders.get(&block).into_iter().flatten().filter_map(|from| branches.get(from).copied()).max();
            }
            let mut guards: Guards = decider.into_iter().chain(last_exit).collect();
            if let Op::Phi(incoming) = &function[value].op {
                let mut choices =
                    incoming.iter().filter(|&&(from, _)| flow.contains(id, from)).map(|&(_, value)| value);
                let has_choice =
                    block != flow[id].header || choices.next().is_some_and(|one| choices.any(|other| other != one));
                if has_choice {
                    guards.extend(chooser);
                }
            }
            guards_by_instance.push(guards);
            starts_block = value == function.terminator(block);
            if starts_block {
                let ways = onward(flow, id, block).count();
                branches.insert(block, at);
                chooser = if ways > 1 { Some(at) } else { decider };
                if exits == Exits::Unknown && ways < flow.successors(block).len() {
                    last_exit = Some(at);
                }
            }
        }
    }
    guards_by_instance
}
