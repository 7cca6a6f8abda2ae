//! The expressions and plain counts that have been found.

use std::sync::Arc;

use depan_ir::{LoopId, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::recurrences::Summaries;
use crate::code::Code;
use crate::expr::{ExprId, max_size};
use crate::place::Frame;

#[derive(Clone, Default)]
pub(super) struct LoopMemo {
    pub summaries: Option<Arc<Summaries>>,
    pub plain_counts: SmallVec<[(Frame, Option<ExprId>); 2]>,
}

#[derive(Clone)]
pub(crate) struct ValueMemo {
    /// The most nodes in the expression of a value.
    pub(super) max_size: u32,
    pub expressions: Vec<Option<ExprId>>,
    /// The reverse of `expressions`, by expression.
    pub values: Vec<SmallVec<[ValueId; 2]>>,
    in_iterations: FxHashMap<(ValueId, Frame), ExprId>,
    pub(super) loops: Vec<LoopMemo>,
}

impl ValueMemo {
    pub fn new(code: &Code<'_>) -> Self {
        Self {
            max_size: max_size(code.flow.loop_ids().map(|id| code.flow[id].depth).max().unwrap_or(0)),
            expressions: vec![None; code.function.values.len()],
            values: Vec::with_capacity(code.function.values.len()),
            in_iterations: FxHashMap::default(),
            loops: vec![LoopMemo::default(); code.flow.loop_count()],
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
        self.in_iterations.retain(|&(value, _), _| !is_stale(value));
        for values in &mut self.values {
            for &value in values.iter().filter(|&&value| is_stale(value)) {
                self.expressions[value.index()] = None;
            }
            values.retain(|value| !is_stale(*value));
        }
    }

    pub fn forget_loop(&mut self, id: LoopId) {
        self.loops[id.index()] = LoopMemo::default();
    }
}
