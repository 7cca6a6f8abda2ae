//! The statement graph of a loop: all that ties its instructions to an order, through memory, phis and branches.
//!
//! # Why an order that keeps its links is as good as the program's
//!
//! What an instruction does is decided by its operands, by the bytes that it reads, and by the branches that lead to it.
//! Each of those is a link here, and so is every pair of accesses that writes a common byte or must stay in order. Only
//! what can be computed on entry is left out: the value of an induction, and the iteration in which a counted loop ends.
//!
//! A cycle may run through links of several kinds, so no verdict may look at one kind alone:
//!
//! ```c
//! a[i + 2] = p;        // the store reaches the load through memory,
//! p = 3 * a[i] + 1;    // and the load reaches the store through the phi of `p`
//! ```

mod links;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use depan_ir::{ControlFlow, Function, LoopId, Op, PromiseFlags, ValueId};
use depan_scev::TripCount;
use itertools::{Either, Itertools};

use crate::access::{Accesses, header_phis};
use crate::dependence::{Analysis, Edges};
use crate::limits::{Limit, Limits};
use crate::report::{Dependence, Direction, Kind, Options, Vector};

pub(crate) use links::{Components, Link, Links};

/// A function whose pairs have been tested.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub accesses: &'a Accesses<'a>,
    pub analysis: &'a Analysis,
    pub limits: &'a Limits,
    pub options: &'a Options,
    /// How many systems the second analyses of outer loops have solved so far, in the nest at hand.
    pub solved_in_focus: &'a Cell<u64>,
}

impl<'a> Subject<'a> {
    pub fn new(
        accesses: &'a Accesses<'a>,
        analysis: &'a Analysis,
        options: &'a Options,
        solved_in_focus: &'a Cell<u64>,
    ) -> Self {
        Self { accesses, analysis, limits: &options.limits, options, solved_in_focus }
    }
}

/// The statement graph of one entry to a loop.
pub(crate) struct StatementGraph<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub analysis: &'a Analysis,
    pub id: LoopId,
    /// The ids of its accesses, ascending.
    pub accesses: &'a [usize],
    pub count: Arc<TripCount>,
    /// The header phis that have a closed form, ascending.
    pub inductions: Vec<ValueId>,
    /// An access by which this loop, or one inside it, may wait for another thread or a device.
    pub wait: Option<ValueId>,
    /// `None` if there are too many accesses to keep them.
    dependences: Option<Vec<Dependence>>,
    links: OnceCell<Links<'a>>,
}

impl<'a> StatementGraph<'a> {
    pub fn new(
        subject: &Subject<'a>,
        (id, accesses): (LoopId, &'a [usize]),
        count: Arc<TripCount>,
        mut inductions: Vec<ValueId>,
        wait: Option<ValueId>,
    ) -> Self {
        inductions.sort_unstable();
        let (function, flow, analysis) =
            (subject.accesses.aliasing.function, subject.accesses.aliasing.flow, subject.analysis);
        let links = OnceCell::new();
        let mut graph =
            Self { function, flow, analysis, id, accesses, count, inductions, wait, dependences: None, links };
        graph.dependences =
            (accesses.len() <= subject.limits.count(Limit::LinkedAccesses)).then(|| graph.dependences().collect());
        graph
    }

    /// The position of this loop in a vector.
    pub fn level(&self) -> usize {
        self.flow[self.id].depth as usize - 1
    }

    pub fn instructions(&self) -> impl Iterator<Item = ValueId> + use<'a> {
        let function = self.function;
        self.flow.blocks_of(self.id).iter().flat_map(|&block| function[block].instructions.iter().copied())
    }

    /// The dependences that order two of its accesses, by source and then by sink.
    pub fn dependences(&self) -> impl Iterator<Item = Dependence> {
        let binds = |edge: &Dependence| {
            edge.vectors.iter().any(|vector| self.is_within_one_entry(vector))
                && (edge.kind != Kind::Input
                    || self.analysis.stored.alias(edge.source, edge.sink).is_some_and(|alias| alias.binds))
        };
        match &self.dependences {
            Some(kept) => Either::Left(kept.iter().cloned()),
            None => Either::Right(Edges::of(&self.analysis.stored).among(self.accesses).filter(binds)),
        }
    }

    /// The dependences that [`Link::Memory`] numbers; `None` if the accesses are not linked in pairs.
    pub fn linked_dependences(&self) -> Option<&[Dependence]> {
        self.dependences.as_deref()
    }

    /// Whether a vector has instances in the same iteration of every loop outside this one.
    pub fn is_within_one_entry(&self, vector: &Vector) -> bool {
        vector.direction[..self.level()].iter().all(|direction| matches!(direction, Direction::Equal | Direction::Any))
    }

    /// Whether a vector has instances in different iterations of one entry to this loop.
    pub fn carries(&self, vector: &Vector) -> bool {
        self.is_within_one_entry(vector) && vector.direction[self.level()] != Direction::Equal
    }

    /// The fewest iterations between two instances of a vector in one entry to this loop, if it has any there.
    pub fn least_distance(&self, vector: &Vector) -> Option<u64> {
        self.is_within_one_entry(vector).then(|| match vector.direction[self.level()] {
            Direction::Equal | Direction::Any => 0,
            _ => vector.min_distance.filter(|_| vector.carrying_level() == Some(self.level())).unwrap_or(1),
        })
    }

    /// Whether it may stall or be left in a way that no exit describes: it never ends, waits for something outside, or
    /// has a call that may unwind or never return.
    pub fn may_stop(&self) -> bool {
        self.count.exits.is_empty()
            || self.wait.is_some()
            || self.instructions().any(|value| may_stop(&self.function[value].op))
    }

    /// Whether an iteration can go round a cycle that is not a natural loop.
    pub fn has_irreducible_cycle(&self) -> bool {
        let flow = self.flow;
        let is_on_cycle = |&block| {
            flow.nest_of(block)[self.level()..]
                .iter()
                .any(|&within| flow.irreducible_cycle(block, Some(within)).is_some())
        };
        flow.has_irreducible_cycles() && flow.blocks_of(self.id).iter().any(is_on_cycle)
    }

    /// Its nodes and edges, which are made when they are first asked for.
    pub fn links(&self) -> &Links<'a> {
        self.links.get_or_init(|| {
            let mut links = Links::new(self.function, self.flow, self.id, &self.inductions);
            self.link_memory(&mut links);
            self.link_exits(&mut links);
            if header_phis(self.function, self.flow, self.id).count() > self.inductions.len() {
                self.link_inner_loops(&mut links);
            }
            links
        })
    }

    fn link_memory(&self, links: &mut Links<'_>) {
        let instruction = |access: usize| self.analysis.accesses[access].instruction;
        let Some(dependences) = &self.dependences else {
            let in_order =
                self.accesses.iter().sorted_by_key(|&&access| self.analysis.stored.layout.place(access).order);
            return in_order
                .tuple_windows()
                .for_each(|(&a, &b)| links.add(instruction(a), instruction(b), Link::NextAccess));
        };
        for (position, edge) in (0..).zip(dependences) {
            links.add(instruction(edge.source), instruction(edge.sink), Link::Memory(position));
        }
    }

    /// Without a count, nothing may run until the exits before it are known not to be taken.
    fn link_exits(&self, links: &mut Links<'_>) {
        let exits = self.count.exits.iter().map(|exit| self.function.terminator(exit.0)).collect_vec();
        if let Some(&first) = exits.first().filter(|_| self.count.total.exact().is_none()) {
            exits.iter().for_each(|&exit| links.add(exit, first, Link::Exit));
            self.instructions().for_each(|value| links.add(first, value, Link::Exit));
        }
    }

    fn link_inner_loops(&self, links: &mut Links<'_>) {
        for &inner in &self.flow[self.id].children {
            let hub = self.function.terminator(self.flow[inner].header);
            for &value in self.flow.blocks_of(inner).iter().flat_map(|&block| &self.function[block].instructions) {
                links.add(hub, value, Link::InnerLoop);
                links.add(value, hub, Link::InnerLoop);
            }
        }
    }
}

/// Whether an instruction may unwind or never return.
pub(crate) fn may_stop(op: &Op<'_>) -> bool {
    let Op::Call(call) = op else { return matches!(op, Op::Opaque(_)) };
    !call.attributes.flags.contains(PromiseFlags::WILL_RETURN | PromiseFlags::NO_UNWIND)
}
