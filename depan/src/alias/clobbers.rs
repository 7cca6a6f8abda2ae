//! Finds the writes that can change what a load reads, within a loop or between two instructions.
//!
//! Every search is cut off by a step budget, and a search that is cut off answers "it may be changed".

use std::ops::Range;
use std::rc::Rc;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ModRef, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::classes::Classes;
use super::locations::{ClassId, MemoryLocation};
use super::loop_tree::LoopTree;
use super::relation::Relation;
use super::values::Values;
use crate::limits::{Limit, Limits, Reached};

/// How far the searches may still go.
struct Budget {
    /// The blocks and writes that one search between two instructions may look at.
    steps_per_search: usize,
    /// The steps that are left for all searches together.
    steps_left: usize,
    /// Whether a search has been cut off.
    is_reached: bool,
}

impl Budget {
    fn new(function: &Function<'_>, limits: &Limits) -> Self {
        let steps_per_search = limits.count(Limit::ClobberSteps);
        let steps_left = steps_per_search.saturating_mul(256 + function.values.len() / 8);
        Self { steps_per_search, steps_left, is_reached: false }
    }

    /// Whether a load may be compared with so many writers in a loop. If not, it is taken as changed there.
    fn allows_writers(&mut self, count: usize) -> bool {
        self.allows(count, self.steps_per_search / 4)
    }

    /// Takes steps from those of all searches. Returns false if too few are left.
    fn spend(&mut self, steps: usize) -> bool {
        if !self.allows(steps, self.steps_left) {
            return false;
        }
        self.steps_left -= steps;
        true
    }

    /// Spends one step, which also counts among the steps that one search has `taken`.
    fn step(&mut self, taken: &mut usize) -> bool {
        *taken += 1;
        self.allows(*taken + 1, self.steps_per_search) && self.spend(1)
    }

    fn allows(&mut self, needed: usize, available: usize) -> bool {
        self.is_reached |= needed > available;
        needed <= available
    }
}

/// The reachable locations that can change what a load sees, as positions among all locations.
pub(super) struct Writes {
    /// With their innermost loops, and sorted by them.
    by_loop: Vec<(Option<LoopId>, usize)>,
    by_block: Vec<SmallVec<[usize; 2]>>,
}

impl Writes {
    pub fn new(function: &Function<'_>, flow: &ControlFlow, classes: &Classes, locations: &[MemoryLocation]) -> Self {
        let mut writes =
            Self { by_loop: Vec::new(), by_block: function.blocks.iter().map(|_| SmallVec::new()).collect() };
        for (index, location) in locations.iter().enumerate() {
            let Some(block) = function[location.instruction].block.filter(|&block| flow.is_reachable(block)) else {
                continue;
            };
            if location.effect.contains(ModRef::WRITE) || classes.is_barrier(location.class) {
                writes.by_loop.push((flow.loop_of(block), index));
                writes.by_block[block.index()].push(index);
            }
        }
        writes.by_loop.sort_unstable();
        writes
    }

    /// The writes in a loop, or in the whole function.
    fn within(&self, tree: &LoopTree, region: Option<LoopId>) -> impl ExactSizeIterator<Item = usize> {
        let first_of = |number| self.by_loop.partition_point(|&(home, _)| home < Some(LoopId::new(number)));
        let range = match region.map(|region| tree.subtree(region)) {
            Some(loops) => first_of(loops.start)..first_of(loops.end),
            None => 0..self.by_loop.len(),
        };
        self.by_loop[range].iter().map(|&(_, index)| index)
    }
}

/// Whether `relation` separates all instances in one entry to `region`.
fn separates(tree: &LoopTree, relation: Relation, region: Option<LoopId>) -> bool {
    match relation {
        Relation::Disjoint(_) => true,
        Relation::DisjointWithin(outer, _) => region != Some(outer) && tree.contains(outer, region),
        Relation::MayOverlap | Relation::Ordered => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    class: ClassId,
    /// Its position among all locations.
    index: usize,
}

/// A write that ended a search because its address was not known to differ from that of the read.
struct Obstacle<'a> {
    read: &'a MemoryLocation,
    write: &'a MemoryLocation,
}

/// Where the paths end that a search follows backwards.
#[derive(Clone, Copy)]
enum PathEnd {
    /// Just before this position in a block.
    Before(BlockId, u32),
    /// At the edges into a loop.
    Entry(LoopId),
}

/// Relates the class of the access at the start or the end of a search to that of a write.
type Rule = fn(&Classes, ClassId, ClassId) -> Relation;

/// Searches among [`Writes`], and remembers its answers by class.
pub(super) struct ClobberSearch<'a> {
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    tree: &'a LoopTree,
    classes: &'a Classes,
    locations: &'a [MemoryLocation],
    writes: &'a Writes,
    /// The writes in each region, sorted by class.
    by_class: FxHashMap<Option<LoopId>, Rc<[Write]>>,
    /// The answers of [`Self::find_writers`].
    writers: FxHashMap<(ClassId, Option<LoopId>), Option<Vec<usize>>>,
    obstacles: Vec<Obstacle<'a>>,
    budget: Budget,
}

impl<'a> ClobberSearch<'a> {
    pub fn new(
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        tree: &'a LoopTree,
        classes: &'a Classes,
        locations: &'a [MemoryLocation],
        writes: &'a Writes,
        limits: &Limits,
    ) -> Self {
        Self {
            function,
            flow,
            tree,
            classes,
            locations,
            writes,
            by_class: FxHashMap::default(),
            writers: FxHashMap::default(),
            obstacles: Vec::new(),
            budget: Budget::new(function, limits),
        }
    }

    pub fn limits_reached(&self) -> Reached {
        Reached::when(self.budget.is_reached, Limit::ClobberSteps)
    }

    /// Whether `values` now show that a write which ended a search lies beside the read.
    pub fn has_needless_obstacle(&self, values: &Values) -> bool {
        self.obstacles.iter().any(|obstacle| values.are_side_by_side(obstacle.read, obstacle.write))
    }

    pub fn forget_obstacles(&mut self) {
        self.obstacles.clear();
    }

    /// The outermost loop, from `innermost` on, in which neither the address of `read` nor its bytes change.
    pub fn outermost_unchanged(
        &mut self,
        read: &'a MemoryLocation,
        innermost: Option<LoopId>,
        values: &Values,
    ) -> Option<LoopId> {
        let tree = self.tree;
        let address_varies_in = values.varies_in(read.pointer?);
        let mut outermost = None;
        for around in std::iter::successors(innermost, |&inner| tree.parent(inner)) {
            if tree.contains(around, address_varies_in) || !self.is_unchanged_in(read, Some(around), values) {
                break;
            }
            outermost = Some(around);
        }
        outermost
    }

    /// Whether nothing changes the bytes of `read` after the latest execution of `earlier`, which dominates it.
    ///
    /// `unchanged_in` is a loop around the read in which nothing changes them.
    pub fn is_unchanged_since(
        &mut self,
        read: &'a MemoryLocation,
        earlier: ValueId,
        unchanged_in: Option<LoopId>,
        values: &Values,
    ) -> bool {
        let reader = &self.function[read.instruction];
        let (Some(first_block), Some(last_block)) = (self.function[earlier].block, reader.block) else { return false };
        // Every path between the two stays inside one iteration of this loop.
        let shared = self.tree.common(self.tree.loop_of(first_block), self.tree.loop_of(last_block));
        if unchanged_in.is_some_and(|around| self.tree.contains(around, shared)) {
            return true;
        }
        let end = unchanged_in.map_or(PathEnd::Before(last_block, reader.position), PathEnd::Entry);
        self.is_unchanged_in(read, shared, values)
            || self.is_unchanged_on_paths(read, earlier, end, Classes::clobbering, values)
    }

    /// Whether nothing changes the bytes of `access` between its latest execution and the entry to a loop that it dominates.
    pub fn is_unchanged_until_entry(&mut self, access: &'a MemoryLocation, entered: LoopId, values: &Values) -> bool {
        self.is_unchanged_on_paths(access, access.instruction, PathEnd::Entry(entered), Classes::replacing, values)
    }

    /// Whether nothing in one entry to `region` changes the bytes of `read`.
    fn is_unchanged_in(&mut self, read: &'a MemoryLocation, region: Option<LoopId>, values: &Values) -> bool {
        let key = (read.class, region);
        if !self.writers.contains_key(&key) {
            let writers = self.find_writers(read.class, region);
            self.writers.insert(key, writers);
        }
        let Some(writers) = &self.writers[&key] else { return false };
        let locations = self.locations;
        let mut writes = writers.iter().map(|&index| &locations[index]);
        let Some(write) = writes.find(|write| !values.are_side_by_side(read, write)) else { return true };
        self.obstacles.push(Obstacle { read, write });
        false
    }

    /// The writes in `region` that their classes do not separate from `class`; `None` if addresses cannot either.
    fn find_writers(&mut self, class: ClassId, region: Option<LoopId>) -> Option<Vec<usize>> {
        if !self.by_class.contains_key(&region) {
            let writes = self.writes.within(self.tree, region);
            if !self.budget.spend(writes.len()) {
                return None;
            }
            let mut by_class: Vec<_> =
                writes.map(|index| Write { class: self.locations[index].class, index }).collect();
            by_class.sort_unstable();
            self.by_class.insert(region, by_class.into());
        }
        let mut writers = Vec::new();
        for members in Rc::clone(&self.by_class[&region]).chunk_by(|a, b| a.class == b.class) {
            if !self.budget.spend(1) {
                return None;
            }
            let relation = self.classes.clobbering(class, members[0].class);
            if !separates(self.tree, relation, region) {
                if relation == Relation::Ordered || !self.budget.allows_writers(writers.len() + members.len()) {
                    return None;
                }
                writers.extend(members.iter().map(|write| write.index));
            }
        }
        Some(writers)
    }

    /// Whether no write on any path from the latest execution of `start` to `end` changes the bytes of `read`.
    fn is_unchanged_on_paths(
        &mut self,
        read: &'a MemoryLocation,
        start: ValueId,
        end: PathEnd,
        rule: Rule,
        values: &Values,
    ) -> bool {
        let flow = self.flow;
        let start = &self.function[start];
        let Some(start_block) = start.block else { return false };
        let (end_block, end_position) = match end {
            PathEnd::Before(block, position) => (block, position),
            PathEnd::Entry(entered) => (flow[entered].header, 0),
        };
        // Every such path stays inside one iteration of this loop.
        let shared = self.tree.common(self.tree.loop_of(start_block), self.tree.loop_of(end_block));

        let mut steps = 0;
        let mut seen = FxHashSet::default();
        // Each entry is a block, and the position before which its writes count.
        let mut pending = vec![(end_block, end_position)];
        while let Some((block, until)) = pending.pop() {
            let from = if block == start_block { start.position + 1 } else { 0 };
            for &index in self.writes_between(block, from..until.max(from)).iter().rev() {
                let write = &self.locations[index];
                let relation = rule(self.classes, read.class, write.class);
                if self.may_change(read, write, relation, shared, values) || !self.budget.step(&mut steps) {
                    return false;
                }
            }
            if block == start_block {
                continue;
            }
            for &predecessor in flow.predecessors(block) {
                if !self.budget.step(&mut steps) {
                    return false;
                }
                // A path that comes to the header a second time has gone through an earlier entry, with its back edges.
                let is_end_of_path = (block, until) == (end_block, end_position);
                let is_after_entry =
                    is_end_of_path && matches!(end, PathEnd::Entry(entered) if flow.contains(entered, predecessor));
                if !is_after_entry && flow.is_reachable(predecessor) && seen.insert(predecessor) {
                    pending.push((predecessor, u32::MAX));
                }
            }
        }
        true
    }

    /// The writes at some positions of a block.
    fn writes_between(&self, block: BlockId, positions: Range<u32>) -> &'a [usize] {
        let writes = &self.writes.by_block[block.index()];
        let count_before = |position| {
            writes.partition_point(|&index| self.function[self.locations[index].instruction].position < position)
        };
        &writes[count_before(positions.start)..count_before(positions.end)]
    }

    /// Whether `write` may change the bytes of `read`, if their classes have this `relation` and both run in one iteration
    /// of `shared`.
    fn may_change(
        &mut self,
        read: &'a MemoryLocation,
        write: &'a MemoryLocation,
        relation: Relation,
        shared: Option<LoopId>,
        values: &Values,
    ) -> bool {
        match relation {
            Relation::Ordered => true,
            Relation::Disjoint(_) => false,
            Relation::DisjointWithin(outer, _) if self.tree.contains(outer, shared) => false,
            Relation::DisjointWithin(..) | Relation::MayOverlap => {
                let may_overlap = !values.are_side_by_side(read, write);
                if may_overlap {
                    self.obstacles.push(Obstacle { read, write });
                }
                may_overlap
            }
        }
    }
}
