//! What the instructions say by themselves. Nothing here makes an expression or uses a fact.

mod bits;
mod chain;
mod focus;
mod logic;
mod loops;
mod matcher;
mod progress;

use std::cell::OnceCell;
use std::sync::Arc;

use depan_ir::{BlockId, ControlFlow, DataLayout, Function, LoopId, Type, ValueId};
use rustc_hash::FxHashMap;

pub(crate) use chain::{Cycle, CycleReader, Link};
pub(crate) use focus::Focus;
pub(crate) use logic::Logic;
pub(crate) use matcher::{Arithmetic, CheckedOperation, Operand};
use progress::Progress;

use crate::limits::Limits;
use crate::place::Rank;

/// One function, with what a client has declared of its loads.
#[derive(Clone)]
pub(crate) struct Code<'a> {
    pub layout: &'a DataLayout,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub limits: Limits,
    pub focus: Option<Focus>,
    invariant_loads: FxHashMap<ValueId, LoopId>,
    equal_loads: FxHashMap<ValueId, ValueId>,
    sign_votes: OnceCell<Arc<[i32]>>,
    /// By loop, whether a value defined in it is used outside it.
    loops_used_after: OnceCell<Arc<[bool]>>,
    progress: Vec<OnceCell<Progress>>,
}

impl<'a> Code<'a> {
    pub fn new(layout: &'a DataLayout, function: &'a Function<'a>, flow: &'a ControlFlow, limits: Limits) -> Self {
        Self {
            layout,
            function,
            flow,
            limits,
            focus: None,
            invariant_loads: FxHashMap::default(),
            equal_loads: FxHashMap::default(),
            sign_votes: OnceCell::new(),
            loops_used_after: OnceCell::new(),
            progress: vec![OnceCell::new(); flow.loop_count()],
        }
    }

    /// The same function and declarations, with nothing derived from them.
    pub fn fresh(&self) -> Self {
        let invariant_loads = self.invariant_loads.clone();
        let equal_loads = self.equal_loads.clone();
        let blank = Self::new(self.layout, self.function, self.flow, self.limits);
        Self { invariant_loads, equal_loads, focus: self.focus.clone(), ..blank }
    }

    /// A fresh copy with a focus and more declarations. Results that take a pass over the whole function are shared.
    pub fn focused(
        &self,
        focus: Focus,
        invariant: impl IntoIterator<Item = ValueId>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) -> Self {
        let mut code = self.fresh();
        code.declare_loads(invariant.into_iter().map(|load| (load, focus.id)), equal);
        let sign_votes = OnceCell::from(self.sign_votes().clone());
        let loops_used_after = OnceCell::from(self.loops_used_after().clone());
        Self { focus: Some(focus), sign_votes, loops_used_after, ..code }
    }

    pub fn declare_loads(
        &mut self,
        invariant: impl IntoIterator<Item = (ValueId, LoopId)>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) {
        let function = self.function;
        let is_usable =
            |&(load, earlier): &(ValueId, ValueId)| load != earlier && function[load].ty == function[earlier].ty;
        self.invariant_loads.extend(invariant);
        self.equal_loads.extend(equal.into_iter().filter(is_usable));
        self.sign_votes.take();
    }

    /// The width of an integer, or the index width of a pointer.
    pub(crate) fn width_of(&self, value: ValueId) -> Option<u32> {
        match self.function[value].ty {
            Type::Int(width) => Some(width),
            Type::Ptr(space) => Some(self.layout.index_width(space)),
            _ => None,
        }
    }

    pub(crate) fn rank_of(&self, value: ValueId) -> Rank {
        let rank = match self.invariant_loads.get(&value) {
            Some(&throughout) => Rank::of_entry(self.flow, throughout),
            None => self.function[value].block.map_or(Rank::START, |block| Rank::of_block(self.flow, block)),
        };
        let is_before_focus = self.focus.as_ref().is_some_and(|focus| rank <= Rank::of_entry(self.flow, focus.id));
        if is_before_focus { Rank::START } else { rank }
    }

    /// Whether the edge from `from` to `join` is taken only after the branch at `fork` went to `side`.
    pub(crate) fn follows(&self, fork: BlockId, side: BlockId, from: BlockId, join: BlockId) -> bool {
        if from == fork { side == join } else { self.edge_dominates(fork, side, from) }
    }

    /// Whether every path to `block` takes the edge, and does not come back to `from` without taking it again.
    pub(crate) fn edge_dominates(&self, from: BlockId, to: BlockId, block: BlockId) -> bool {
        let only_way_in =
            self.flow.predecessors(to).iter().all(|&other| other == from || self.flow.dominates(to, other));
        only_way_in && self.flow.dominates(to, block) && !self.flow.dominates(to, from)
    }

    /// By block, whether control can get there from `block`.
    pub fn reachable_from(&self, block: BlockId) -> Vec<bool> {
        let mut reached = vec![false; self.function.blocks.len()];
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                pending.extend(self.flow.successors(block));
            }
        }
        reached
    }
}
