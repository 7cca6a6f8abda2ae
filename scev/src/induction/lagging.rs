//! A phi that starts anywhere and then trails a recurrence, such as the index of the element before in a circular
//! array. It has no expression of its own, but as an integer it is a choice on whether the iteration is the first. In
//! `for (i = 0, j = n - 1; i < n; j = i++)`, `j` is `i >= 1 ? i - 1 : n - 1`.

use depan_ir::{Type, ValueId};

use super::ByInduction;
use crate::facts::{Context, Origin};
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::Lifter;
use crate::place::Frame;

/// How many phis may trail each other.
const MAX_LAG: u32 = 3;

impl Lifter<'_, '_, ByInduction<'_>> {
    /// The value of such a phi, read with its natural sign.
    pub(super) fn lagging(&mut self, phi: ValueId) -> Option<Poly> {
        let is_integer = matches!(self.code.function[phi].ty, Type::Int(_));
        let id = self.code.loop_headed_by(phi).filter(|_| is_integer && self.strategy.lag < MAX_LAG)?;
        let (&[(_, next)], start) = (&self.code.phi_inputs(phi, id, true)[..], self.code.start_of(phi, id)?) else {
            return None;
        };
        let (sign, [start, next]) =
            (self.code.natural_sign(phi), [start, next].map(|value| self.values().evaluate(value, Frame::Function)));
        let leaves = self.arena.unknowns(next);
        if leaves.iter().any(|&leaf| {
            leaf == phi || (self.code.is_defined_in(leaf, id) && self.code.loop_headed_by(leaf) != Some(id))
        }) {
            return None;
        }
        // The facts at hand are about this iteration, so the one before is read without them.
        let (context, lag) = (Context::empty(self.context.block), self.strategy.lag + 1);
        let mut before = self.induction().lifter(context);
        before.strategy.lag = lag;
        let (start, next) = (before.exact(start, sign), before.exact(next, sign));
        let previous = Poly::from(Symbol::counter(id)) - 1;
        let next = self.rebuild(&next, &|prover, symbol| match symbol == Symbol::counter(id) {
            true => Some(previous.clone()),
            false => {
                (prover.symbols[symbol].weight == 1 && prover.is_invariant_symbol(symbol, id)).then(|| symbol.into())
            }
        })?;
        let poly = self.choice(&previous, next, start);
        // Guards know the phi by its own symbol.
        let width = self.code.width_of(phi)?;
        let own = Poly::from(self.integers().value_symbol(phi, width));
        if self.strategy.lag == 0 {
            self.learn_within(Origin::Induction, &(own - &poly), &Interval::point(0.into()));
        }
        Some(poly)
    }
}
