//! The view of a function from one entry to one loop.
//!
//! # Why it may take all that lies before the loop as fixed
//!
//! Nothing outside the loop runs during an entry, so a value from outside is one number throughout, whatever loops lie
//! around. Those loops then need no counters and no counts. A value from outside is looked into only as far as the
//! result can be computed again from values that are at hand on entry.
//!
//! A client shows that a load does not change from the addresses of the stores so far. So what is said of an iteration
//! has to hold even if the load changes later, and nothing may be argued from an exit that the loop must reach.

use depan_ir::{BlockId, LoopId, Op, ValueId};
use depan_solver::Int;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Arithmetic, Code};
use crate::integer::Poly;

/// A loop, and what is supposed of the entries to it.
#[derive(Clone)]
pub(crate) struct Focus {
    pub id: LoopId,
    /// Whether loads are taken not to change. Where one does, the real loop leaves this view as by an exit.
    pub may_break: bool,
    /// Polynomials that are supposed not to be negative.
    pub margins: Vec<Poly>,
    /// Values that are supposed to be constants.
    pub constants: FxHashMap<ValueId, Int>,
}

impl Code<'_> {
    /// Whether a loop has a counter and a count: all do, unless there is a focus and they are not in it.
    pub(crate) fn is_in_view(&self, id: LoopId) -> bool {
        self.focus.as_ref().is_none_or(|focus| self.flow.encloses(focus.id, id))
    }

    /// The loops in view around a block, outermost first.
    pub(crate) fn nest_of(&self, block: BlockId) -> SmallVec<[LoopId; 4]> {
        let mut nest = self.flow.nest_of(block);
        nest.retain(|id| self.is_in_view(*id));
        nest
    }

    /// Whether a value is defined before the focused loop and is taken as an unknown, without looking into it.
    pub(crate) fn is_given(&self, value: ValueId) -> bool {
        let Some(focus) = &self.focus else { return false };
        if self.function[value].block.is_none() || self.is_defined_in(value, focus.id) {
            return false;
        }
        match self.matched(value) {
            Some(Arithmetic::Div { rhs, .. } | Arithmetic::Rem { rhs, .. }) => self.literal(rhs).is_none(),
            Some(arithmetic) => matches!(arithmetic, Arithmetic::Bitwise { .. }),
            None => !matches!(self.function[value].op, Op::Gep { .. } | Op::Cast { .. } | Op::Call(_)),
        }
    }
}
