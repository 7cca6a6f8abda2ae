//! Where each access is in the control flow: the loops and cycles around it, and which can run before which.

use std::sync::{Arc, OnceLock};

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, PromiseFlags, ValueId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::report::{Direction, Vector};

/// The cycle that `longjmp` makes of all that follows a `setjmp`.
const REENTRY_CYCLE: u32 = u32::MAX;

/// An outermost loop, or an irreducible cycle outside all loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Nest {
    Loop(LoopId),
    Cycle(u32),
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The loops around it, outermost first.
    pub loops: SmallVec<[LoopId; 4]>,
    /// The irreducible cycle that holds it in the function, and in each of those loops. Empty if there are none.
    cycles: Vec<Option<u32>>,
    /// Its block's position in reverse post-order, and its own in the block.
    pub order: (u32, u32),
    /// Whether a second return of `setjmp` can run it again, with new values for what is defined once.
    pub is_reentered: bool,
    nest: Option<Nest>,
}

impl Place {
    pub fn nest(&self) -> Option<Nest> {
        self.nest
    }
}

/// What two accesses have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Common<'c> {
    /// The loops around both, outermost first.
    pub loops: &'c [LoopId],
    /// How many of them are around an irreducible cycle that holds both.
    pub irreducible_at: Option<usize>,
}

impl Common<'_> {
    /// The last level that can be told apart. Level `c` is the pairs of instances that agree in the first `c` loops
    /// and differ in the next, if there is one.
    pub fn last_level(&self) -> usize {
        self.irreducible_at.unwrap_or(self.loops.len())
    }

    /// The innermost loop in which the instances of a level agree.
    pub fn same_iteration(&self, level: usize) -> Option<LoopId> {
        level.checked_sub(1).map(|outer| self.loops[outer])
    }

    /// The vector of all pairs of instances of a level in which the source comes first.
    pub fn widest(&self, level: usize) -> Vector {
        let is_carried = level < self.last_level();
        let mut direction = SmallVec::from_elem(Direction::Any, self.loops.len());
        let mut distance = SmallVec::from_elem(None, self.loops.len());
        direction[..level].fill(Direction::Equal);
        distance[..level].fill(Some(0));
        if is_carried {
            direction[level] = Direction::Less;
        }
        Vector { direction, distance, min_distance: is_carried.then_some(1), unless: SmallVec::new() }
    }
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// By access; `None` for one that is promoted or unreachable.
    pub places: Vec<Option<Place>>,
    /// The position of each loop's header in reverse post-order.
    headers: Arc<[u32]>,
    /// The edges between positions, without backedges.
    edges: Arc<[(u32, u32)]>,
    block_count: usize,
    /// If the function has too many blocks for this, an access is taken to reach all that come later in the order.
    pub knows_paths: bool,
    has_irreducible_cycles: bool,
    /// For each position, a bit for each that it can reach.
    paths: Arc<OnceLock<Vec<u64>>>,
}

/// The blocks that hold or follow a call that can return twice.
fn after_returning_twice(function: &Function<'_>, flow: &ControlFlow) -> FxHashSet<BlockId> {
    let returns_twice = |&value: &ValueId| matches!(&function[value].op, Op::Call(call) if call.attributes.flags.contains(PromiseFlags::RETURNS_TWICE));
    let mut pending: Vec<BlockId> =
        function.instructions().filter(returns_twice).filter_map(|call| function[call].block).collect();
    let mut found = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(flow.successors(block));
        }
    }
    found
}

impl Layout {
    pub fn new(
        function: &Function<'_>,
        flow: &ControlFlow,
        instructions: impl Iterator<Item = ValueId>,
        most_blocks: usize,
    ) -> Self {
        let reentered = after_returning_twice(function, flow);
        let place = |instruction: ValueId| {
            let value = &function[instruction];
            let block = value.block.filter(|&block| flow.is_reachable(block) && !value.promoted)?;
            let loops = flow.nest_of(block);
            let levels =
                std::iter::once(None).chain(loops.iter().copied().map(Some)).filter(|_| flow.has_irreducible_cycles());
            let mut cycles: Vec<_> = levels.map(|within| flow.irreducible_cycle(block, within)).collect();
            let is_reentered = reentered.contains(&block);
            if is_reentered {
                cycles = vec![Some(REENTRY_CYCLE)];
            }
            let nest = cycles.first().copied().flatten().map(Nest::Cycle).or(loops.first().map(|&id| Nest::Loop(id)));
            Some(Place { is_reentered, nest, loops, cycles, order: (flow.order_of(block), value.position) })
        };
        let forward = |&from: &BlockId| {
            let targets = flow.successors(from).iter().filter(move |&&to| !flow.dominates(to, from));
            targets.map(move |&to| (flow.order_of(from), flow.order_of(to)))
        };
        Self {
            places: instructions.map(place).collect(),
            headers: flow.loop_ids().map(|id| flow.order_of(flow[id].header)).collect(),
            edges: flow.reverse_post_order().iter().rev().flat_map(forward).collect(),
            block_count: flow.reverse_post_order().len(),
            knows_paths: flow.reverse_post_order().len() <= most_blocks,
            has_irreducible_cycles: flow.has_irreducible_cycles(),
            paths: Arc::default(),
        }
    }

    /// The same for some of the accesses, numbered anew.
    pub fn restricted(&self, members: &[usize]) -> Self {
        let places = members.iter().map(|&access| self.places[access].clone()).collect();
        Self { places, headers: self.headers.clone(), edges: self.edges.clone(), paths: self.paths.clone(), ..*self }
    }

    /// The place of an access that can run.
    pub fn place(&self, access: usize) -> &Place {
        self.places[access].as_ref().expect("only accesses that can run are paired")
    }

    pub fn common(&self, a: usize, b: usize) -> Common<'_> {
        let (a, b) = (self.place(a), self.place(b));
        let depth = a.loops.iter().zip(&b.loops).take_while(|(x, y)| x == y).count();
        let irreducible_at = a.cycles.iter().zip(&b.cycles).take(depth + 1).position(|(x, y)| x.is_some() && x == y);
        Common { loops: &a.loops[..depth], irreducible_at }
    }

    /// Whether `source` can run before `sink` at the last level of the pair.
    pub fn can_precede(&self, source: usize, sink: usize, common: &Common<'_>) -> bool {
        let (source, sink) = (self.place(source), self.place(sink));
        // Any block of a loop can get to its header, and from there to all of its exits.
        let outer =
            |place: &Place| place.loops.get(common.loops.len()).map_or(place.order.0, |id| self.headers[id.index()]);
        match (outer(source), outer(sink)) {
            _ if common.irreducible_at.is_some() => true,
            (from, to) if from == to => source.order < sink.order,
            (from, to) => self.reaches(from, to),
        }
    }

    /// Whether `source` is `sink`, or is before it in every order of the blocks that follows their edges. Both are in
    /// one innermost loop, which has no irreducible cycle.
    pub fn leads_to(&self, source: usize, sink: usize) -> bool {
        let (place, sink) = (self.place(source), self.place(sink).order);
        place.order <= sink && (place.order.0 == sink.0 || self.is_always_before(place, place.order.0, sink.0))
    }

    /// Whether one position is before another in every order that follows the edges of a loop around `place`.
    pub fn is_always_before(&self, place: &Place, from: u32, to: u32) -> bool {
        // In an irreducible cycle, a path may leave the loop and enter it again.
        self.knows_paths && place.cycles.iter().all(Option::is_none) && self.reaches(from, to)
    }

    /// Whether a path without backedges leads from one position in reverse post-order to another.
    pub fn reaches(&self, from: u32, to: u32) -> bool {
        if !self.knows_paths || (from > to && !self.has_irreducible_cycles) {
            return from < to || self.has_irreducible_cycles;
        }
        let words = self.block_count.div_ceil(64);
        self.paths.get_or_init(|| self.find_paths(words))[from as usize * words + to as usize / 64] >> (to % 64) & 1
            == 1
    }

    fn find_paths(&self, words: usize) -> Vec<u64> {
        let mut paths = vec![0u64; self.block_count * words];
        (0..self.block_count).for_each(|block| paths[block * words + block / 64] = 1 << (block % 64));
        // The edges are in post-order, so one pass is enough unless some go round an irreducible cycle.
        loop {
            let mut gained = 0;
            for &(from, to) in self.edges.iter() {
                for word in 0..words {
                    let (reached, own) = (paths[to as usize * words + word], &mut paths[from as usize * words + word]);
                    gained |= reached & !*own;
                    *own |= reached;
                }
            }
            if gained == 0 || !self.has_irreducible_cycles {
                return paths;
            }
        }
    }
}

pub(crate) fn header_phis(function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> impl Iterator<Item = ValueId> {
    let header = &function[flow[id].header].instructions;
    header.iter().copied().take_while(|&value| matches!(function[value].op, Op::Phi(_)))
}
