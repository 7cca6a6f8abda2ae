//! One loop of a scenario, with its links.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, ValueId};
use depan_scev::{ExitCount, Scev, TripCount};
use itertools::{Either, Itertools};

use super::inductions::{closed_forms, is_forwarded_store};
use super::links::{Link, Links};
use super::stops::{may_stop, waiting_access};
use crate::access::{Accesses, Site, header_phis};
use crate::dependence::Analysis;
use crate::limits::Limit;
use crate::loops::scenario::Scenario;
use crate::report::{AccessId, MemoryLink};

/// The statement graph of one entry to a loop. Its links are made when they are first asked for.
pub(crate) struct StatementGraph<'a> {
    pub scenario: &'a Scenario<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    /// All accesses of the scenario, and not only the loop's.
    pub accesses: &'a Accesses<'a>,
    pub analysis: &'a Analysis,
    pub id: LoopId,
    /// The ids of the loop's accesses, ascending.
    pub members: &'a [AccessId],
    pub count: Arc<TripCount>,
    /// The header phis that each iteration can compute from its number, ascending.
    pub inductions: Vec<ValueId>,
    /// The header phis that have a closed form too, but [stand for a dependence](is_forwarded_store) in the source.
    pub forwarded_stores: Vec<ValueId>,
    /// An access by which this loop, or one inside it, may wait for another thread or a device.
    pub wait: Option<ValueId>,
    /// Whether the loop may stall or be left in a way that no exit describes: it never ends, it waits, or it has a call that may
    /// unwind or never return.
    pub may_stop: bool,
    stored_memory_links: OnceCell<Vec<MemoryLink>>,
    value_links: OnceCell<Links<'a>>,
    links: OnceCell<Links<'a>>,
}

impl<'a> StatementGraph<'a> {
    pub fn new(scev: &mut Scev<'_>, scenario: &'a Scenario<'a>, id: LoopId) -> Self {
        let accesses = scenario.accesses;
        let function = accesses.aliasing.function;
        let flow = accesses.aliasing.flow;
        let (forwarded_stores, mut inductions): (Vec<_>, Vec<_>) =
            closed_forms(scev, id).into_iter().partition(|&phi| is_forwarded_store(scev, accesses, id, phi));
        inductions.sort_unstable();
        let count = scev.trip_count(id);
        let wait = waiting_access(scev, accesses, id);
        let has_stopping_call = || instructions_of(function, flow, id).any(|value| may_stop(&function[value].op));
        Self {
            may_stop: count.exits.is_empty() || wait.is_some() || has_stopping_call(),
            scenario,
            function,
            flow,
            accesses,
            analysis: &scenario.analysis,
            id,
            members: accesses.layout.inside(id),
            count,
            inductions,
            forwarded_stores,
            wait,
            stored_memory_links: OnceCell::new(),
            value_links: OnceCell::new(),
            links: OnceCell::new(),
        }
    }

    /// The position of this loop in a vector.
    pub fn level(&self) -> usize {
        self.flow[self.id].depth as usize - 1
    }

    pub fn is_innermost(&self) -> bool {
        self.flow[self.id].children.is_empty()
    }

    /// Whether the number of iterations is known on entry.
    pub fn is_counted(&self) -> bool {
        self.count.total.exact().is_some()
    }

    pub fn instructions(&self) -> impl Iterator<Item = ValueId> + use<'a> {
        instructions_of(self.function, self.flow, self.id)
    }

    /// Whether a value is an instruction in the loop.
    pub fn contains(&self, value: ValueId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(self.id, block))
    }

    /// Whether each iteration that goes on to another has run a block.
    pub fn always_runs(&self, block: BlockId) -> bool {
        self.flow[self.id].latches.iter().all(|&latch| self.flow.dominates(block, latch))
    }

    /// The sites of the loop's accesses.
    pub fn sites(&self) -> impl Iterator<Item = &'a Site> + Clone + use<'a> {
        self.accesses.sites_inside(self.id)
    }

    /// The loop's accesses in the order of its blocks.
    pub fn members_in_block_order(&self) -> Vec<AccessId> {
        self.members.iter().copied().sorted_by_key(|&access| self.accesses.layout.place(access).order).collect()
    }

    /// Whether an instance of `source` may touch a byte before an instance of `sink` does, in this entry or across entries.
    pub fn may_reach(&self, source: AccessId, sink: AccessId) -> bool {
        !self.analysis.edges_if_in_scope(source, sink).is_empty()
    }

    /// The accesses between which `llvm.loop.parallel_accesses` says that the loop carries nothing, ascending.
    pub fn promised_accesses(&self) -> Option<Vec<AccessId>> {
        let promised = self.accesses.names.module.parallel_accesses(self.function, self.flow, self.id)?;
        Some(promised.into_iter().filter_map(|instruction| self.accesses.id_of(instruction)).sorted().collect())
    }

    /// The exits that are not known never to be taken, each as its branch and its count.
    pub fn exits(&self) -> impl DoubleEndedIterator<Item = (ValueId, ExitCount)> {
        let taken = self.count.exits.iter().filter(|&&(_, count)| count != ExitCount::Never);
        taken.map(|&(exiting, count)| (self.function.terminator(exiting), count))
    }

    /// The branch that counts the iterations: the last exit with a count, or else the last.
    pub fn counting_exit(&self) -> Option<ValueId> {
        let last_counted = self.exits().rfind(|(_, count)| count.exact().is_some());
        last_counted.or_else(|| self.exits().next_back()).map(|(branch, _)| branch)
    }

    /// Whether an iteration can go round a cycle that is not a natural loop.
    pub fn has_irreducible_cycle(&self) -> bool {
        let flow = self.flow;
        let is_on_cycle = |&block: &BlockId| {
            let from_this_loop_inwards = &flow.nest_of(block)[self.level()..];
            from_this_loop_inwards.iter().any(|&within| flow.irreducible_cycle(block, Some(within)).is_some())
        };
        flow.has_irreducible_cycles() && flow.blocks_of(self.id).iter().any(is_on_cycle)
    }

    /// Whether its links say all that ties an iteration to its place, so that the loop may run in any way that keeps them.
    pub fn can_be_scheduled(&self) -> bool {
        !self.may_stop && !self.has_irreducible_cycle()
    }

    /// Whether the loop's accesses lie on a cycle around it that is not a natural loop. Their dependences then have no directions.
    pub fn is_in_irreducible_cycle(&self) -> bool {
        let Some(&access) = self.members.first() else { return false };
        self.accesses.layout.common(access, access).irreducible_at.is_some_and(|depth| depth <= self.level())
    }

    /// The links through memory, by source and then by sink. Those of a large loop are made anew for each pass.
    pub fn memory_links(&self) -> impl Iterator<Item = Cow<'_, MemoryLink>> {
        // Of a loop that may stop, only the first few are ever asked for.
        match if self.may_stop { None } else { self.stored_memory_links() } {
            Some(stored) => Either::Left(stored.iter().map(Cow::Borrowed)),
            None => Either::Right(self.analysis.memory_links(self.id).map(Cow::Owned)),
        }
    }

    /// The links through memory that [`Link::Memory`] with this position stands for.
    pub fn memory_links_at(&self, position: u32) -> &[MemoryLink] {
        let from_there = &self.stored_memory_links().unwrap_or_default()[position as usize..];
        from_there.chunk_by(have_same_ends).next().unwrap_or_default()
    }

    /// The links through memory as a list. `None` if the loop has too many accesses to link them in pairs.
    pub fn stored_memory_links(&self) -> Option<&[MemoryLink]> {
        if self.members.len() > self.scenario.options.limits.count(Limit::LinkedAccesses) {
            return None;
        }
        Some(self.stored_memory_links.get_or_init(|| self.analysis.memory_links(self.id).collect()))
    }

    /// All its nodes and links.
    pub fn links(&self) -> &Links<'a> {
        self.links.get_or_init(|| {
            let mut links = self.value_links().clone();
            self.link_memory(&mut links);
            links
        })
    }

    /// Its nodes, with all links but those through memory.
    pub fn value_links(&self) -> &Links<'a> {
        self.value_links.get_or_init(|| {
            let mut links = Links::new(self.function, self.flow, self.id, &self.inductions);
            self.link_exits(&mut links);
            // These links only matter to a cycle through a phi.
            if header_phis(self.function, self.flow, self.id).count() > self.inductions.len() {
                self.link_inner_loops(&mut links);
            }
            links
        })
    }

    fn link_memory(&self, links: &mut Links<'_>) {
        let instructions = &self.accesses.instructions;
        if let Some(stored) = self.stored_memory_links() {
            let mut position = 0;
            for of_pair in stored.chunk_by(have_same_ends) {
                links.add(instructions[of_pair[0].source], instructions[of_pair[0].sink], Link::Memory(position));
                position += of_pair.len() as u32;
            }
        } else {
            for (earlier, later) in self.members_in_block_order().into_iter().tuple_windows() {
                links.add(instructions[earlier], instructions[later], Link::NextAccess);
            }
        }
    }

    /// Without a count, nothing may run until the exits before it are known not to be taken. The first exit stands for all.
    fn link_exits(&self, links: &mut Links<'_>) {
        if self.is_counted() {
            return;
        }
        let exits = self.count.exits.iter().map(|&(exiting, _)| self.function.terminator(exiting)).collect_vec();
        let Some(&first_exit) = exits.first() else { return };
        for exit in exits {
            links.add(exit, first_exit, Link::Exit);
        }
        for value in self.instructions() {
            links.add(first_exit, value, Link::Exit);
        }
    }

    /// Puts all instructions of an inner loop on one cycle, through the branch of its header.
    fn link_inner_loops(&self, links: &mut Links<'_>) {
        for &inner in &self.flow[self.id].children {
            let hub = self.function.terminator(self.flow[inner].header);
            for value in instructions_of(self.function, self.flow, inner) {
                links.add(hub, value, Link::InnerLoop);
                links.add(value, hub, Link::InnerLoop);
            }
        }
    }
}

fn have_same_ends(first: &MemoryLink, second: &MemoryLink) -> bool {
    first.source == second.source && first.sink == second.sink
}

fn instructions_of<'a>(
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    id: LoopId,
) -> impl Iterator<Item = ValueId> + use<'a> {
    flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied())
}
