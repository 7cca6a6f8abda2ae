//! Restates what is asked on each entry to a loop in terms of what is known before a loop around it, the *site*.
//!
//! ```text
//! for (j = 0; j < m; j++)                    // here, once: n + max(0, m - 1) <= ld
//!     for (i = 0; i < n + j; i++) ...        // here, m times: n + j <= ld
//! ```
//!
//! # Why the hoisted condition implies the original on each entry
//!
//! Only entries that happen matter, so the core may use all that it knows on entry to the inner loop. Under those facts
//! it gives each value that changes within the site as a polynomial in the counters, and a last value for each counter.
//! The [translation](Translation) of these adds what it assumes to the condition. The counters are then removed from the
//! inside out, each by asking for the condition [throughout](Condition::throughout) its range.

use depan::Int;
use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Context, ExprId, Scev, Sign, Symbol};
use itertools::Itertools;

use super::condition::Condition;
use super::leaves::is_known_before;
use super::sum::{Leaf, Sum};
use super::translation::Translation;
use crate::shape::Shape;

pub(crate) struct Hoister<'h, 'm, 's, 'a> {
    pub scev: &'h mut Scev<'a>,
    site: Shape<'h, 'm, 's>,
    /// The facts on entry to the inner loop.
    facts: Context,
    /// The loops around the inner one, up to and including the site, from the inside out.
    crossed: Vec<LoopId>,
    /// The loops around the site, from the inside out.
    outside: Vec<LoopId>,
}

impl<'h, 'm, 's, 'a> Hoister<'h, 'm, 's, 'a> {
    /// The site may be the inner loop itself.
    pub fn new(scev: &'h mut Scev<'a>, inner: LoopId, site: Shape<'h, 'm, 's>) -> Self {
        let flow = &site.listing.flow;
        let around = std::iter::successors(flow[inner].parent, |&id| flow[id].parent);
        let (crossed, outside) = around.partition(|&id| flow.encloses(site.id, id));
        Self { facts: scev.context_before_loop(inner), scev, site, crossed, outside }
    }

    pub fn crossed(&self) -> &[LoopId] {
        &self.crossed
    }

    /// A condition on entry to the site that implies `condition` on each entry to the inner loop. `None` if there is
    /// none that is likely to pass whenever the original does.
    pub fn condition(&mut self, condition: &Condition) -> Option<Condition> {
        let (mut hoisted, mut translation) = (condition.clone(), Translation::default());
        for (leaf, form) in self.closed_forms(condition.leaves(), &mut translation)? {
            hoisted = hoisted.substitute(leaf, &form);
        }
        hoisted = translation.and(hoisted);
        for id in self.crossed.clone() {
            let counter = Leaf::Counter(id);
            if !hoisted.leaves().contains(&counter) {
                continue;
            }
            if self.may_change_sides(&hoisted, counter) {
                return None;
            }
            let (limit, mut translation) = (self.scev.trip_count(id).total.limit()?, Translation::default());
            let last = self.count(limit, &mut translation)?;
            hoisted = translation.and(hoisted.throughout(counter, &last));
        }
        for id in self.outside.clone() {
            if hoisted.leaves().contains(&Leaf::Counter(id)) {
                hoisted = hoisted.substitute(Leaf::Counter(id), &self.counter_from_phi(id)?);
            }
        }
        (hoisted != Condition::FALSE && self.are_known(&hoisted.leaves())).then_some(hoisted)
    }

    /// What a number is halfway through the site. This is an estimate, fit only to tell whether a copy pays.
    pub fn halfway(&mut self, number: &Sum) -> Option<Sum> {
        let mut estimate = number.clone();
        for (leaf, form) in self.closed_forms(number.leaves(), &mut Translation::default())? {
            estimate = estimate.substitute(leaf, &form);
        }
        for id in self.crossed.clone() {
            if estimate.leaves().contains(&Leaf::Counter(id)) {
                estimate = estimate.substitute(Leaf::Counter(id), &self.backedges(id)?.over(&Sum::constant(2)));
            }
        }
        for id in self.outside.clone() {
            if estimate.leaves().contains(&Leaf::Counter(id)) {
                estimate = estimate.substitute(Leaf::Counter(id), &self.counter_from_phi(id)?);
            }
        }
        self.are_known(&estimate.leaves()).then_some(estimate)
    }

    /// How often a crossed loop repeats, unless an index wraps.
    pub fn backedges(&mut self, id: LoopId) -> Option<Sum> {
        let count = self.scev.trip_count(id).total.exact()?;
        self.count(count, &mut Translation::default())
    }

    fn count(&mut self, count: ExprId, translation: &mut Translation) -> Option<Sum> {
        let poly = self.scev.integer_of(count, Sign::Unsigned, &self.facts);
        translation.poly(self.scev, &poly)
    }

    /// Each leaf that is defined within the site, in terms of the counters.
    fn closed_forms(&mut self, leaves: Vec<Leaf>, translation: &mut Translation) -> Option<Vec<(Leaf, Sum)>> {
        let mut forms = Vec::new();
        for leaf in leaves.into_iter().sorted().dedup() {
            if let Leaf::Value { value, signed } = leaf
                && !self.crossed.is_empty()
                && self.site.holds(value)
            {
                forms.push((leaf, self.closed_form(value, signed, translation)?));
            }
        }
        Some(forms)
    }

    fn closed_form(&mut self, value: ValueId, signed: bool, translation: &mut Translation) -> Option<Sum> {
        let sign = if signed { Sign::Signed } else { Sign::Unsigned };
        let Type::Ptr(space) = self.scev.function()[value].ty else {
            let poly = self.scev.integer_value(value, sign, &self.facts)?;
            return translation.poly(self.scev, &poly);
        };
        let layout = &self.site.listing.source.module.layout;
        let bits = layout.pointer_width(space);
        if signed || bits != layout.index_width(space) {
            return None;
        }
        let poly = self.scev.congruent_value(value, &self.facts)?;
        let address = translation.poly(self.scev, &poly)?;
        translation.assume_within(&address, &Int::ZERO, &Int::pow2(bits));
        Some(address)
    }

    /// Whether it has alternatives that depend on a counter and on no address. Such are "before or after" for two rows
    /// of one array, of which one may well pass the other.
    fn may_change_sides(&self, condition: &Condition, counter: Leaf) -> bool {
        let is_pointer = |value: ValueId| matches!(self.scev.function()[value].ty, Type::Ptr(_));
        match condition {
            Condition::All(parts) => parts.iter().any(|part| self.may_change_sides(part, counter)),
            Condition::Any(_) => condition.leaves().contains(&counter) && !condition.values().any(is_pointer),
            _ => false,
        }
    }

    /// The counter of a loop around the site, from a phi that moves by a constant. It may name counters further out.
    fn counter_from_phi(&mut self, id: LoopId) -> Option<Sum> {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        let header = function[flow[id].header].instructions.iter().copied();
        let phis = header.filter(|&value| matches!(function[value].op, Op::Phi(_)));
        phis.cartesian_product([Sign::Signed, Sign::Unsigned]).find_map(|(phi, sign)| {
            let (step, start) = self.scev.integer_value(phi, sign, &self.facts)?.split(Symbol::counter(id));
            let step = step.as_constant().filter(|step| !step.is_zero())?;
            let mut translation = Translation::default();
            let start = translation.poly(self.scev, &start).filter(|_| translation.is_exact())?;
            let moved = Sum::from(Leaf::Value { value: phi, signed: sign == Sign::Signed }).minus(&start);
            Some(moved.times(&Sum::constant(step.signum())).over(&Sum::constant(step.abs())))
        })
    }

    /// At the inner loop itself, its own loads may be leaves too. The guard sees to it that they can be read.
    fn are_known(&self, leaves: &[Leaf]) -> bool {
        leaves.iter().all(|&leaf| match leaf {
            Leaf::Value { value, .. } if self.site.holds(value) => self.crossed.is_empty(),
            Leaf::Value { value, .. } => is_known_before(&self.site, value),
            Leaf::Counter(_) => false,
        })
    }
}
