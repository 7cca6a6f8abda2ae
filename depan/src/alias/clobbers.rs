//! Finds the writes that can change what a load reads, within a loop or between two instructions.
//!
//! Every search is cut off by a step budget, and a search that is cut off answers "it may be changed".

use std::cell::Cell;
use std::rc::Rc;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ModRef, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::classes::Classes;
use super::locations::{ClassId, MemoryLocation};
use super::loop_tree::LoopTree;
use super::relation::Relation;
use super::values::Values;

/// How far the searches in one function may go.
pub(super) struct Allowance {
    /// The blocks and writes that one search between two instructions may look at.
    pub steps: usize,
    /// Whether a search has been cut off.
    pub is_reached: Cell<bool>,
}

impl Allowance {
    /// A load with more possible writers in a loop than this is taken as changed there.
    fn writers(&self) -> usize {
        self.steps / 4
    }

    /// The steps of all searches together.
    fn total(&self, function: &Function<'_>) -> usize {
        self.steps.saturating_mul(256 + function.values.len() / 8)
    }

    /// Whether so much is `needed` that a search has to end. That is remembered.
    fn is_exceeded(&self, needed: usize, available: usize) -> bool {
        if needed > available {
            self.is_reached.set(true);
        }
        needed > available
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

    /// Those in a loop, or in the whole function.
    pub fn within(&self, tree: &LoopTree, region: Option<LoopId>) -> impl ExactSizeIterator<Item = usize> {
        let first_of = |number| self.by_loop.partition_point(|&(home, _)| home < Some(LoopId::new(number)));
        let range = match region.map(|region| tree.subtree(region)) {
            Some(loops) => first_of(loops.start)..first_of(loops.end),
            None => 0..self.by_loop.len(),
        };
        self.by_loop[range].iter().map(|&(_, index)| index)
    }
}

/// Whether `relation` separates all instances in one entry to `region`.
pub(super) fn separates(tree: &LoopTree, relation: Relation, region: Option<LoopId>) -> bool {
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

/// Searches among [`Writes`], and remembers its answers by class.
pub(super) struct ClobberSearch<'a, 's> {
    pub function: &'a Function<'s>,
    pub flow: &'a ControlFlow,
    pub tree: &'a LoopTree,
    classes: &'a Classes,
    pub locations: &'a [MemoryLocation],
    writes: &'a Writes,
    /// The writes in each region, sorted by class.
    by_class: FxHashMap<Option<LoopId>, Rc<[Write]>>,
    writers: FxHashMap<(ClassId, Option<LoopId>), Option<Vec<usize>>>,
    allowance: &'a Allowance,
    steps: usize,
}

impl<'a, 's> ClobberSearch<'a, 's> {
    pub fn new(
        function: &'a Function<'s>,
        flow: &'a ControlFlow,
        tree: &'a LoopTree,
        classes: &'a Classes,
        locations: &'a [MemoryLocation],
        writes: &'a Writes,
        allowance: &'a Allowance,
    ) -> Self {
        let steps = allowance.total(function);
        let (by_class, writers) = Default::default();
        Self { function, flow, tree, classes, locations, writes, by_class, writers, allowance, steps }
    }

    /// The outermost loop, from `innermost` on, in which neither the address of `read` nor its bytes change.
    pub fn outermost_unchanged(
        &mut self,
        read: &MemoryLocation,
        innermost: Option<LoopId>,
        values: &Values,
    ) -> Option<LoopId> {
        let (tree, varies) = (self.tree, values.varies[read.pointer?.index()]);
        let is_unchanged = |&outer: &LoopId| {
            !tree.contains(outer, varies) && self.is_unchanged_in(read, Some(outer), |write| values.misses(read, write))
        };
        std::iter::successors(innermost, |&inner| tree.parent(inner)).take_while(is_unchanged).last()
    }

    /// Whether nothing in one entry to `region` changes `load`. `misses` says if a write's address rules it out.
    fn is_unchanged_in(
        &mut self,
        load: &MemoryLocation,
        region: Option<LoopId>,
        misses: impl Fn(&MemoryLocation) -> bool,
    ) -> bool {
        let key = (load.class, region);
        if !self.writers.contains_key(&key) {
            let writers = self.find_writers(load.class, region);
            self.writers.insert(key, writers);
        }
        let Some(writers) = &self.writers[&key] else { return false };
        writers.iter().all(|&index| misses(&self.locations[index]))
    }

    /// The writes in `region` that their classes do not separate from `class`; `None` if addresses cannot either.
    fn find_writers(&mut self, class: ClassId, region: Option<LoopId>) -> Option<Vec<usize>> {
        if !self.by_class.contains_key(&region) {
            let writes = self.writes.within(self.tree, region);
            if !self.spend(writes.len()) {
                return None;
            }
            let mut by_class: Vec<_> =
                writes.map(|index| Write { class: self.locations[index].class, index }).collect();
            by_class.sort_unstable();
            self.by_class.insert(region, by_class.into());
        }
        let mut writers = Vec::new();
        for members in Rc::clone(&self.by_class[&region]).chunk_by(|a, b| a.class == b.class) {
            if !self.spend(1) {
                return None;
            }
            let relation = self.classes.clobbering(class, members[0].class);
            if !separates(self.tree, relation, region) {
                if relation == Relation::Ordered
                    || self.allowance.is_exceeded(writers.len() + members.len(), self.allowance.writers())
                {
                    return None;
                }
                writers.extend(members.iter().map(|write| write.index));
            }
        }
        Some(writers)
    }

    /// Whether nothing changes `load` after the latest execution of `earlier`, which dominates it.
    ///
    /// `stable` is a loop around the load in which nothing changes it.
    pub fn is_unchanged_since(
        &mut self,
        load: &MemoryLocation,
        earlier: ValueId,
        stable: Option<LoopId>,
        misses: impl Fn(&MemoryLocation) -> bool,
    ) -> bool {
        let (first, last) = (&self.function[earlier], &self.function[load.instruction]);
        let (Some(first_block), Some(last_block)) = (first.block, last.block) else { return false };
        let first_loop = self.tree.loop_of(first_block);
        // Every path between the two stays inside one iteration of this loop.
        let shared = self.tree.common(first_loop, self.tree.loop_of(last_block));
        if stable.is_some_and(|stable| self.tree.contains(stable, shared))
            || self.is_unchanged_in(load, shared, &misses)
        {
            return true;
        }

        let mut steps_left = self.allowance.steps;
        let mut seen = FxHashSet::default();
        // Each entry is a block, and the position before which its writes count.
        let mut pending: Vec<(BlockId, u32)> = vec![match stable {
            Some(stable) => (self.flow[stable].header, 0),
            None => (last_block, last.position),
        }];
        while let Some((block, end)) = pending.pop() {
            let start = if block == first_block { first.position + 1 } else { 0 };
            let writes = &self.writes.by_block[block.index()];
            let at = |position| {
                writes.partition_point(|&index| self.function[self.locations[index].instruction].position < position)
            };
            for &index in writes[at(start)..at(end.max(start))].iter().rev() {
                let write = &self.locations[index];
                let is_harmless = match self.classes.clobbering(load.class, write.class) {
                    Relation::Disjoint(_) => true,
                    Relation::DisjointWithin(outer, _) => self.tree.contains(outer, shared) || misses(write),
                    Relation::MayOverlap => misses(write),
                    Relation::Ordered => false,
                };
                if !is_harmless || !self.step(&mut steps_left) {
                    return false;
                }
            }
            if block == first_block {
                continue;
            }
            for &predecessor in self.flow.predecessors(block) {
                if !self.step(&mut steps_left) {
                    return false;
                }
                let is_stable = stable.is_some_and(|stable| {
                    self.flow[stable].header == block && self.tree.contains(stable, self.tree.loop_of(predecessor))
                });
                if !is_stable && self.flow.is_reachable(predecessor) && seen.insert(predecessor) {
                    pending.push((predecessor, u32::MAX));
                }
            }
        }
        true
    }

    /// Takes steps from those of the whole function. Returns false if too few are left.
    fn spend(&mut self, steps: usize) -> bool {
        if self.allowance.is_exceeded(steps, self.steps) {
            return false;
        }
        self.steps -= steps;
        true
    }

    /// The same for one step, which also counts against those that are left for one search.
    fn step(&mut self, steps_left: &mut usize) -> bool {
        *steps_left = steps_left.saturating_sub(1);
        !self.allowance.is_exceeded(1, *steps_left) && self.spend(1)
    }
}
