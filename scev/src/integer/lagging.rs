//! A phi that starts anywhere and then trails a recurrence, such as the index of the element before in a circular array.
//! It has no expression of its own, but as an integer it is a choice on whether the iteration is the first.

use depan_ir::{Type, ValueId};

use super::{Context, Lifter, Origin, Poly, Symbol};
use crate::values::Frame;

/// How many phis may trail each other.
const MAX_LAG: u32 = 3;

impl Lifter<'_, '_> {
    /// The value of such a phi, read with its natural sign.
    pub(super) fn lagging(&mut self, phi: ValueId) -> Option<Poly> {
        let is_integer = matches!(self.scev.function[phi].ty, Type::Int(_));
        // It looks round the backedge, so like induction it is closed to the layers that recurrences rest on.
        let id = self.scev.loop_headed_by(phi).filter(|_| is_integer && self.use_induction && self.lag < MAX_LAG)?;
        let (&[(_, next)], start) = (&self.scev.phi_inputs(phi, id, true)[..], self.scev.start_of(phi, id)?) else {
            return None;
        };
        let (sign, [start, next]) =
            (self.scev.natural_sign(phi), [start, next].map(|value| self.scev.evaluate(value, Frame::Function)));
        let leaves = self.scev.arena.unknowns(next);
        if leaves.iter().any(|&leaf| {
            leaf == phi || (self.scev.is_defined_in(leaf, id) && self.scev.loop_headed_by(leaf) != Some(id))
        }) {
            return None;
        }
        // The facts at hand are about this iteration, so the one before is read without them.
        let mut before = Lifter::new(self.scev, Context::empty(self.context.block));
        (before.use_induction, before.lag) = (true, self.lag + 1);
        let (start, next) = (before.exact(start, sign), before.exact(next, sign));
        let previous = Poly::from(Symbol::counter(id)) - 1;
        let next = self.rebuild(&next, &|scev, symbol| match symbol == Symbol::counter(id) {
            true => Some(previous.clone()),
            false => (scev.symbols[symbol].weight == 1 && scev.is_invariant_symbol(symbol, id)).then(|| symbol.into()),
        })?;
        let poly = self.choice(&previous, next, start);
        // Guards know the phi by its own symbol.
        let own = Poly::from(self.scev.value_symbol(phi, self.scev.width_of(phi)?));
        if self.lag == 0 {
            self.learn_within(Origin::Induction, &(own - &poly), &super::Interval::point(0.into()));
        }
        Some(poly)
    }
}
