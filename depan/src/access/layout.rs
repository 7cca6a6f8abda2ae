//! Where each access is in the control flow: the loops and cycles around it, and which can run before which.

use std::sync::{Arc, OnceLock};

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, PromiseFlags, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use typed_index_collections::{TiSlice, TiVec};

use crate::report::{AccessId, Direction, Vector};

/// The cycle that `longjmp` makes of all that follows a `setjmp`.
const REENTRY_CYCLE: u32 = u32::MAX;

/// An outermost loop, or an irreducible cycle outside all loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Nest {
    Loop(LoopId),
    Cycle(u32),
}

/// An order of the instructions that follows every edge but those which go round a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProgramOrder {
    /// The position of the block in reverse post-order.
    pub block: u32,
    pub in_block: u32,
}

/// Where an access is.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The loops around it, outermost first.
    pub loops: SmallVec<[LoopId; 4]>,
    /// The irreducible cycle that holds it in the function, and in each of those loops. Empty if there are none.
    cycles: Vec<Option<u32>>,
    pub order: ProgramOrder,
    /// Whether a second return of `setjmp` can run it again, with new values for what is defined once.
    pub is_reentered: bool,
    nest: Option<Nest>,
}

impl Place {
    /// `None` for an access that is promoted or unreachable. `reentered` has the blocks after a `setjmp`.
    fn of(access: &Value<'_>, flow: &ControlFlow, reentered: &FxHashSet<BlockId>) -> Option<Place> {
        let block = access.block?;
        if access.promoted || !flow.is_reachable(block) {
            return None;
        }
        let loops = flow.nest_of(block);
        let is_reentered = reentered.contains(&block);
        let mut cycles = Vec::new();
        if is_reentered {
            cycles.push(Some(REENTRY_CYCLE));
        } else if flow.has_irreducible_cycles() {
            cycles.push(flow.irreducible_cycle(block, None));
            cycles.extend(loops.iter().map(|&id| flow.irreducible_cycle(block, Some(id))));
        }
        let nest = match cycles.first() {
            Some(&Some(cycle)) => Some(Nest::Cycle(cycle)),
            _ => loops.first().map(|&id| Nest::Loop(id)),
        };
        let order = ProgramOrder { block: flow.order_of(block), in_block: access.position };
        Some(Place { loops, cycles, order, is_reentered, nest })
    }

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
    pub places: TiVec<AccessId, Option<Place>>,
    /// The accesses of each loop that has any, ascending.
    members: FxHashMap<LoopId, Vec<AccessId>>,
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
    let returns_twice = |&value: &ValueId| match &function[value].op {
        Op::Call(call) => call.attributes.flags.contains(PromiseFlags::RETURNS_TWICE),
        _ => false,
    };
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

fn members_by_loop(places: &TiSlice<AccessId, Option<Place>>) -> FxHashMap<LoopId, Vec<AccessId>> {
    let mut members = FxHashMap::<LoopId, Vec<AccessId>>::default();
    for (access, place) in places.iter_enumerated() {
        for &id in place.iter().flat_map(|place| &place.loops) {
            members.entry(id).or_default().push(access);
        }
    }
    members
}

impl Layout {
    pub fn new(
        function: &Function<'_>,
        flow: &ControlFlow,
        instructions: impl Iterator<Item = ValueId>,
        most_blocks: usize,
    ) -> Self {
        let reentered = after_returning_twice(function, flow);
        let forward = |&from: &BlockId| {
            let targets = flow.successors(from).iter().filter(move |&&to| !flow.dominates(to, from));
            targets.map(move |&to| (flow.order_of(from), flow.order_of(to)))
        };
        let places: TiVec<_, _> = instructions.map(|access| Place::of(&function[access], flow, &reentered)).collect();
        Self {
            members: members_by_loop(&places),
            places,
            headers: flow.loop_ids().map(|id| flow.order_of(flow[id].header)).collect(),
            edges: flow.reverse_post_order().iter().rev().flat_map(forward).collect(),
            block_count: flow.reverse_post_order().len(),
            knows_paths: flow.reverse_post_order().len() <= most_blocks,
            has_irreducible_cycles: flow.has_irreducible_cycles(),
            paths: Arc::default(),
        }
    }

    /// The layout of some of the accesses, numbered anew.
    pub fn restricted(&self, members: &[AccessId]) -> Self {
        let places: TiVec<_, _> = members.iter().map(|&access| self.places[access].clone()).collect();
        Self {
            members: members_by_loop(&places),
            places,
            headers: self.headers.clone(),
            edges: self.edges.clone(),
            paths: self.paths.clone(),
            ..*self
        }
    }

    /// The accesses that can run in a loop, ascending.
    pub fn inside(&self, id: LoopId) -> &[AccessId] {
        self.members.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The place of an access that can run.
    pub fn place(&self, access: AccessId) -> &Place {
        self.places[access].as_ref().expect("only accesses that can run are paired")
    }

    pub fn common(&self, a: AccessId, b: AccessId) -> Common<'_> {
        let (a, b) = (self.place(a), self.place(b));
        let depth = a.loops.iter().zip(&b.loops).take_while(|(x, y)| x == y).count();
        let irreducible_at = a.cycles.iter().zip(&b.cycles).take(depth + 1).position(|(x, y)| x.is_some() && x == y);
        Common { loops: &a.loops[..depth], irreducible_at }
    }

    /// Whether `source` can run before `sink` at the last level of the pair.
    pub fn can_precede(&self, source: AccessId, sink: AccessId, common: &Common<'_>) -> bool {
        if common.irreducible_at.is_some() {
            return true;
        }
        // Any block of a loop can get to its header, and from there to all of its exits. So the header of the outermost
        // loop that is not common stands for an access.
        let representative = |place: &Place| match place.loops.get(common.loops.len()) {
            Some(id) => self.headers[id.index()],
            None => place.order.block,
        };
        let (source, sink) = (self.place(source), self.place(sink));
        let (from, to) = (representative(source), representative(sink));
        if from == to { source.order < sink.order } else { self.reaches(from, to) }
    }

    /// Whether `source` is `sink`, or is before it in every order of the blocks that follows their edges. Both are in
    /// one innermost loop, which has no irreducible cycle.
    pub fn leads_to(&self, source: AccessId, sink: AccessId) -> bool {
        let (source, sink) = (self.place(source), self.place(sink));
        let (from, to) = (source.order.block, sink.order.block);
        source.order <= sink.order && (from == to || self.is_always_before(source, from, to))
    }

    /// Whether one position is before another in every order that follows the edges of a loop around `place`.
    pub fn is_always_before(&self, place: &Place, from: u32, to: u32) -> bool {
        // In an irreducible cycle, a path may leave the loop and enter it again.
        self.knows_paths && place.cycles.iter().all(Option::is_none) && self.reaches(from, to)
    }

    /// Whether a path without backedges leads from one position in reverse post-order to another.
    pub fn reaches(&self, from: u32, to: u32) -> bool {
        if !self.knows_paths {
            return from < to || self.has_irreducible_cycles;
        }
        if from > to && !self.has_irreducible_cycles {
            return false;
        }
        let words = self.block_count.div_ceil(64);
        let paths = self.paths.get_or_init(|| self.find_paths(words));
        let word = paths[from as usize * words + to as usize / 64];
        word & (1 << (to % 64)) != 0
    }

    fn find_paths(&self, words: usize) -> Vec<u64> {
        let mut paths = vec![0u64; self.block_count * words];
        for block in 0..self.block_count {
            paths[block * words + block / 64] = 1 << (block % 64);
        }
        // The edges are in post-order, so one pass is enough unless some go round an irreducible cycle.
        loop {
            let mut gained = 0;
            for &(from, to) in self.edges.iter() {
                for word in 0..words {
                    let from_successor = paths[to as usize * words + word];
                    let known = &mut paths[from as usize * words + word];
                    gained |= from_successor & !*known;
                    *known |= from_successor;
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
