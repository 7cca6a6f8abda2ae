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
//! inside out, each by asking for the condition [over its whole range](Condition::for_all_up_to).

use depan::Int;
use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Context, ExprId, Scev, Sign, Symbol};
use itertools::Itertools;

use super::condition::Condition;
use super::entry_values::is_available_before;
use super::sum::{Sum, Variable};
use super::translation::Translation;
use crate::loop_view::LoopView;

pub(crate) struct Hoister<'h, 'm, 's, 'a> {
    pub scev: &'h mut Scev<'a>,
    site: LoopView<'h, 'm, 's>,
    /// The facts on entry to the inner loop.
    facts: Context,
    /// The loops around the inner one, up to and including the site, from the inside out.
    crossed_loops: Vec<LoopId>,
    /// The loops around the site, from the inside out.
    outer_loops: Vec<LoopId>,
}

impl<'h, 'm, 's, 'a> Hoister<'h, 'm, 's, 'a> {
    /// The site may be the inner loop itself.
    pub fn new(scev: &'h mut Scev<'a>, inner: LoopId, site: LoopView<'h, 'm, 's>) -> Self {
        let flow = &site.listing.flow;
        let around = LoopView::new(site.listing, inner).ancestors().map(|outer| outer.id);
        let (crossed_loops, outer_loops) = around.partition(|&id| flow.encloses(site.id, id));
        Self { facts: scev.context_before_loop(inner), scev, site, crossed_loops, outer_loops }
    }

    pub fn crossed_loops(&self) -> &[LoopId] {
        &self.crossed_loops
    }

    /// A condition on entry to the site that implies `condition` on each entry to the inner loop. `None` if there is
    /// none that is likely to pass whenever the original does.
    pub fn hoist(&mut self, condition: &Condition) -> Option<Condition> {
        let mut hoisted = condition.clone();
        let mut translation = Translation::default();
        for (variable, form) in self.closed_forms(condition.variables(), &mut translation)? {
            hoisted = hoisted.substitute(variable, &form);
        }
        hoisted = translation.with_assumptions(hoisted);
        for id in self.crossed_loops.clone() {
            let counter = Variable::Counter(id);
            if !hoisted.variables().contains(&counter) {
                continue;
            }
            if self.may_switch_alternatives(&hoisted, counter) {
                return None;
            }
            let limit = self.scev.trip_count(id).total.limit()?;
            let mut translation = Translation::default();
            let last = self.translate_count(limit, &mut translation)?;
            hoisted = translation.with_assumptions(hoisted.for_all_up_to(counter, &last));
        }
        for id in self.outer_loops.clone() {
            if hoisted.variables().contains(&Variable::Counter(id)) {
                hoisted = hoisted.substitute(Variable::Counter(id), &self.counter_from_phi(id)?);
            }
        }
        (hoisted != Condition::FALSE && self.are_available(&hoisted.variables())).then_some(hoisted)
    }

    /// What a number is halfway through the site. This is an estimate, fit only to tell whether a copy pays.
    pub fn estimate_halfway(&mut self, number: &Sum) -> Option<Sum> {
        let mut estimate = number.clone();
        for (variable, form) in self.closed_forms(number.variables(), &mut Translation::default())? {
            estimate = estimate.substitute(variable, &form);
        }
        for id in self.crossed_loops.clone() {
            if estimate.variables().contains(&Variable::Counter(id)) {
                estimate = estimate
                    .substitute(Variable::Counter(id), &self.estimate_backedges(id)?.div_floor(&Sum::constant(2)));
            }
        }
        for id in self.outer_loops.clone() {
            if estimate.variables().contains(&Variable::Counter(id)) {
                estimate = estimate.substitute(Variable::Counter(id), &self.counter_from_phi(id)?);
            }
        }
        self.are_available(&estimate.variables()).then_some(estimate)
    }

    /// How often a crossed loop repeats, unless an index wraps.
    pub fn estimate_backedges(&mut self, id: LoopId) -> Option<Sum> {
        let count = self.scev.trip_count(id).total.exact()?;
        self.translate_count(count, &mut Translation::default())
    }

    fn translate_count(&mut self, count: ExprId, translation: &mut Translation) -> Option<Sum> {
        let poly = self.scev.integer_of(count, Sign::Unsigned, &self.facts);
        translation.poly(self.scev, &poly)
    }

    /// Each variable that is defined within the site, in terms of the counters.
    fn closed_forms(
        &mut self,
        variables: Vec<Variable>,
        translation: &mut Translation,
    ) -> Option<Vec<(Variable, Sum)>> {
        let mut forms = Vec::new();
        for variable in variables.into_iter().sorted().dedup() {
            if let Variable::Value { value, signed } = variable
                && !self.crossed_loops.is_empty()
                && self.site.defines(value)
            {
                forms.push((variable, self.closed_form(value, signed, translation)?));
            }
        }
        Some(forms)
    }

    /// A value as a polynomial in the counters. For a pointer, the core gives a polynomial that is only congruent to the
    /// address, so the translation assumes that the polynomial lies within the address space.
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

    /// Whether a condition has alternatives that depend on a counter and on no address. Such alternatives say "before or
    /// after" of two rows of one array. One row may well pass the other, and then no one alternative holds throughout.
    fn may_switch_alternatives(&self, condition: &Condition, counter: Variable) -> bool {
        let is_pointer = |value: ValueId| matches!(self.scev.function()[value].ty, Type::Ptr(_));
        match condition {
            Condition::All(parts) => parts.iter().any(|part| self.may_switch_alternatives(part, counter)),
            Condition::Any(_) => condition.variables().contains(&counter) && !condition.values().any(is_pointer),
            _ => false,
        }
    }

    /// The counter of a loop around the site, in terms of one of the loop's phis. The result may name counters further out.
    fn counter_from_phi(&mut self, id: LoopId) -> Option<Sum> {
        let function = self.scev.function();
        let header = self.scev.flow()[id].header;
        for &phi in function[header].instructions.iter().filter(|&&value| matches!(function[value].op, Op::Phi(_))) {
            for sign in [Sign::Signed, Sign::Unsigned] {
                if let Some(counter) = self.solve_for_counter(id, phi, sign) {
                    return Some(counter);
                }
            }
        }
        None
    }

    /// Solves `phi = start + step * counter` for the counter, if the step is a constant and the equation always holds.
    fn solve_for_counter(&mut self, id: LoopId, phi: ValueId, sign: Sign) -> Option<Sum> {
        let (step, start) = self.scev.integer_value(phi, sign, &self.facts)?.split(Symbol::counter(id));
        let step = step.as_constant().filter(|step| !step.is_zero())?;
        let mut translation = Translation::default();
        let start = translation.poly(self.scev, &start)?;
        if !translation.assumes_nothing() {
            return None;
        }
        let moved = Sum::from(Variable::Value { value: phi, signed: sign == Sign::Signed }).minus(&start);
        Some(moved.times(&Sum::constant(step.signum())).div_floor(&Sum::constant(step.abs())))
    }

    /// Whether a guard at the site can read some variables. If the site is the inner loop itself, that loop's own loads count
    /// too, since the order of the guard's stages makes them safe.
    fn are_available(&self, variables: &[Variable]) -> bool {
        variables.iter().all(|&variable| match variable {
            Variable::Value { value, .. } if self.site.defines(value) => self.crossed_loops.is_empty(),
            Variable::Value { value, .. } => is_available_before(self.site, value),
            Variable::Counter(_) => false,
        })
    }
}
