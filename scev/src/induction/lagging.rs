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
        if !is_integer || self.strategy.lag >= MAX_LAG {
            return None;
        }
        let id = self.code.loop_headed_by(phi)?;
        let [(_, next)] = self.code.backedge_inputs(phi, id)[..] else { return None };
        let start = self.code.start_of(phi, id)?;
        let sign = self.code.natural_sign(phi);
        let start = self.values().evaluate(start, Frame::Function);
        let next = self.values().evaluate(next, Frame::Function);
        let is_loop_data = |leaf| self.code.is_defined_in(leaf, id) && self.code.loop_headed_by(leaf) != Some(id);
        if self.arena.unknowns(next).iter().any(|&leaf| leaf == phi || is_loop_data(leaf)) {
            return None;
        }
        // The facts at hand are about this iteration, so the one before is read without them.
        let context = Context::empty(self.context.block);
        let lag = self.strategy.lag + 1;
        let mut before = self.induction().lifter(context);
        before.strategy.lag = lag;
        let (start, next) = (before.exact(start, sign), before.exact(next, sign));
        let previous = Poly::from(Symbol::counter(id)) - 1;
        let next = self.rebuild(&next, &|prover, symbol| {
            if symbol == Symbol::counter(id) {
                return Some(previous.clone());
            }
            let is_invariant_leaf = prover.symbols[symbol].weight == 1 && prover.is_invariant_symbol(symbol, id);
            is_invariant_leaf.then(|| symbol.into())
        })?;
        let poly = self.choice(&previous, next, start);
        // Guards know the phi by its own symbol.
        let width = self.code.width_of(phi)?;
        let phi_symbol = Poly::from(self.integers().value_symbol(phi, width));
        if self.strategy.lag == 0 {
            self.learn_within(Origin::Induction, &(phi_symbol - &poly), &Interval::point(0.into()));
        }
        Some(poly)
    }
}
