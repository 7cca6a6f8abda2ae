//! Everything that the core remembers, and counts of what it did.

use std::cell::RefCell;
use std::rc::Rc;

use depan_ir::{BlockId, ControlFlow, Function, ValueId};
use hashbrown::HashTable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::exits::Progress;
use crate::integer::Implication;
use crate::values::{Frame, Summaries};
use crate::{Context, ExprId, Fact, NoWrap, Poly, Scev, Sign, TripCount};

/// How much work a core has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Questions about expressions, trip counts and wrapping.
    pub queries: u64,
    /// Those that were answered from memory.
    pub cache_hits: u64,
    /// Induction proofs that were tried.
    pub induction_proofs: u64,
    /// Systems that went to the solver.
    pub solver_calls: u64,
    /// Questions that were left open because their steps ran out.
    pub unfinished_proofs: u64,
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        self.queries += other.queries;
        self.cache_hits += other.cache_hits;
        self.induction_proofs += other.induction_proofs;
        self.solver_calls += other.solver_calls;
        self.unfinished_proofs += other.unfinished_proofs;
    }
}

#[derive(Clone, Default)]
pub(crate) struct LoopCache {
    pub summaries: Option<Rc<Summaries>>,
    pub progress: Option<Progress>,
    pub plain_counts: SmallVec<[(Frame, Option<ExprId>); 2]>,
    pub trip_count: Option<Rc<TripCount>>,
    pub entry: Option<Context>,
    /// The exiting blocks with an exact count, and that count as an integer.
    pub exit_iterations: Vec<(BlockId, Poly)>,
    pub footprint: Option<Rc<[Fact]>>,
    /// The recurrences that induction was tried on, each with the sign of the step for which it succeeded.
    pub inductions: FxHashMap<(ExprId, Sign), Option<Sign>>,
}

pub(crate) struct Cache {
    pub expressions: Vec<Option<ExprId>>,
    /// The reverse of `expressions`, by expression.
    pub values: Vec<SmallVec<[ValueId; 2]>>,
    pub in_iterations: FxHashMap<(ValueId, Frame), ExprId>,
    pub loops: Vec<LoopCache>,
    pub at_start: Vec<Option<Context>>,
    pub at_end: Vec<Option<(Context, u32)>>,
    pub no_wrap: FxHashMap<(ExprId, Sign, ValueId), Option<NoWrap>>,
    pub implications: RefCell<HashTable<Implication>>,
}

impl Cache {
    pub fn new(function: &Function<'_>, flow: &ControlFlow) -> Self {
        Self {
            expressions: vec![None; function.values.len()],
            values: Vec::with_capacity(function.values.len()),
            in_iterations: FxHashMap::default(),
            loops: vec![LoopCache::default(); flow.loop_count()],
            at_start: vec![None; function.blocks.len()],
            at_end: vec![None; function.blocks.len()],
            no_wrap: FxHashMap::default(),
            implications: RefCell::default(),
        }
    }

    pub fn expression(&self, value: ValueId, frame: Frame) -> Option<ExprId> {
        match frame {
            Frame::Function => self.expressions[value.index()],
            Frame::Iteration(_) => self.in_iterations.get(&(value, frame)).copied(),
        }
    }

    pub fn record(&mut self, value: ValueId, frame: Frame, expr: ExprId) {
        if frame != Frame::Function {
            self.in_iterations.insert((value, frame), expr);
        } else if self.expressions[value.index()].replace(expr).is_none() {
            if self.values.len() <= expr.index() {
                self.values.resize_with(expr.index() + 1, SmallVec::new);
            }
            self.values[expr.index()].push(value);
        }
    }

    /// Removes the expressions of these values, from the forward and the reverse map.
    pub fn erase(&mut self, is_stale: impl Fn(ValueId) -> bool) {
        for values in &mut self.values {
            values.iter().filter(|&&value| is_stale(value)).for_each(|value| self.expressions[value.index()] = None);
            values.retain(|value| !is_stale(*value));
        }
    }
}

impl Scev<'_> {
    /// How much work it has done.
    pub fn stats(&self) -> Stats {
        self.stats.get()
    }

    /// The values that have been found to have this expression.
    #[doc(hidden)]
    pub fn values_of(&self, expr: ExprId) -> &[ValueId] {
        self.cache.values.get(expr.index()).map_or(&[], |values| values)
    }

    /// Counts systems that a client gave to the solver.
    #[doc(hidden)]
    pub fn count_solver_calls(&self, calls: u64) {
        self.count(|stats| stats.solver_calls += calls);
    }

    pub(crate) fn count(&self, update: impl FnOnce(&mut Stats)) {
        let mut stats = self.stats.get();
        update(&mut stats);
        self.stats.set(stats);
    }

    pub(crate) fn count_query(&self, is_cached: bool) {
        self.count(|stats| *stats += Stats { queries: 1, cache_hits: is_cached.into(), ..Stats::default() });
    }
}
