//! Writes that a gap is [safe](Gaps), as a condition on entry to a loop.

use depan_ir::ValueId;
use depan_scev::symbolic::{GapLimit, RuntimeCheck};
use depan_scev::{Poly, Sign};
use depan_solver::Int;

use super::gaps::{Bound, Gaps, Travel, Window};
use super::terms::{TermWriter, apply, reduced};
use crate::report::{Operator, Term};

/// The parts of the condition on a gap. What is known to hold is left out.
pub(super) struct GapCondition {
    /// The condition that the gap lies in a safe window.
    pub is_safe: Option<Term>,
    /// The conditions that no address comes round the address space.
    pub limits: Vec<Term>,
}

impl GapCondition {
    pub fn always_holds(&self) -> bool {
        self.is_safe.is_none() && self.limits.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Only find out whether the condition can be written, and which parts it has. A constant stands for each bound.
    Trial,
    Final,
}

/// One of the core's limits, as a comparison that is still to be written.
enum Limit {
    GapAtLeast(Bound),
    GapAtMost(Bound),
}

impl RuntimeCheck for Limit {}

pub(super) struct GapWriter<'e, 'a> {
    pub terms: TermWriter<'e, 'a>,
    /// The lanes that each [`Travel`] is over.
    pub lanes: Option<u64>,
    pub mode: Mode,
}

impl GapWriter<'_, '_> {
    /// The condition that the first of `bases` less the second is among `gaps`. Without `bases`, the accesses have one base and the gap
    /// is zero. `None` if a value is not known on entry.
    pub fn condition(&mut self, bases: Option<[ValueId; 2]>, gaps: &Gaps) -> Option<GapCondition> {
        let gap = match bases {
            Some(bases) => Some(self.difference(bases)?),
            None => None,
        };
        let (outer, limits) = gaps.outer()?.accept(|limit| match limit {
            GapLimit::AtLeast { bound, plus } => Some(Limit::GapAtLeast(bound.plus(plus))),
            GapLimit::AtMost { bound, plus } => Some(Limit::GapAtMost(bound.plus(plus))),
        })?;
        let limits = self.within_limits(gap.as_ref(), limits)?;

        let mut alternatives = Vec::new();
        for window in gaps.safe_windows(&outer) {
            let cannot_hold_gap = is_empty(window) || gap.is_none() && lacks_zero(window);
            if !cannot_hold_gap {
                alternatives.push(self.inside(gap.as_ref(), window)?);
            }
        }
        let is_safe = if alternatives.is_empty() {
            Some(Term::Constant(Int::ZERO))
        } else if alternatives.iter().any(Vec::is_empty) {
            None
        } else {
            Some(apply(Operator::Or, alternatives.into_iter().map(|comparisons| apply(Operator::And, comparisons))))
        };
        Some(GapCondition { is_safe, limits })
    }

    /// Whether the facts on entry show that a gap of zero lies in a window.
    pub fn is_known_to_hold_zero(&mut self, window: Window<'_>) -> bool {
        self.zero_inside(window).is_some_and(|comparisons| comparisons.is_empty())
    }

    fn difference(&mut self, [first, second]: [ValueId; 2]) -> Option<Term> {
        let first = self.terms.value(first, Sign::Unsigned)?;
        let second = self.terms.value(second, Sign::Unsigned)?;
        Some(apply(Operator::Add, [first, apply(Operator::Mul, [Term::Constant(-Int::ONE), second])]))
    }

    fn within_limits(&mut self, gap: Option<&Term>, limits: Vec<Limit>) -> Option<Vec<Term>> {
        let mut lows = Vec::new();
        let mut highs = Vec::new();
        for limit in limits {
            match limit {
                Limit::GapAtLeast(bound) => lows.push(bound),
                Limit::GapAtMost(bound) => highs.push(bound),
            }
        }
        self.inside(gap, Window { lows: &lows, highs: &highs })
    }

    /// The comparisons that put `gap` in a window. Without a gap, zero is meant.
    fn inside(&mut self, gap: Option<&Term>, window: Window<'_>) -> Option<Vec<Term>> {
        let Some(gap) = gap else { return self.zero_inside(window) };
        if let ([low], [high]) = (window.lows, window.highs)
            && low == high
        {
            return Some(vec![apply(Operator::Eq, [gap.clone(), self.bound(low)?])]);
        }
        let mut comparisons = Vec::new();
        if !window.lows.is_empty() {
            comparisons.push(apply(Operator::Le, [apply(Operator::Max, self.bounds(window.lows)?), gap.clone()]));
        }
        if !window.highs.is_empty() {
            comparisons.push(apply(Operator::Le, [gap.clone(), apply(Operator::Min, self.bounds(window.highs)?)]));
        }
        Some(comparisons)
    }

    /// The comparisons that put zero in a window, without those that the facts on entry prove.
    fn zero_inside(&mut self, window: Window<'_>) -> Option<Vec<Term>> {
        let mut comparisons = Vec::new();
        for low in window.lows {
            self.require_nonnegative(low, &-Int::ONE, &mut comparisons)?;
        }
        for high in window.highs {
            self.require_nonnegative(high, &Int::ONE, &mut comparisons)?;
        }
        Some(comparisons)
    }

    /// Adds the comparison `sign * bound >= 0`, unless the facts on entry prove it.
    fn require_nonnegative(&mut self, bound: &Bound, sign: &Int, comparisons: &mut Vec<Term>) -> Option<()> {
        let facts = self.terms.scev.context_before_loop(self.terms.id);
        let margin = &bound.fixed * sign;
        let Some(Travel { step, last_iteration }) = &bound.travel else {
            let margin = reduced(&margin);
            if !self.terms.scev.implies(&facts, &margin) {
                comparisons.push(self.terms.nonnegative(&margin)?);
            }
            return Some(());
        };
        // The travel uses up the margin at a steady rate, so what holds in the first and the last lane holds in each.
        let loss_per_lane = step * &-sign;
        let last_lane = Int::from(self.lanes? - 1);
        let holds_in = |lane: &Int| self.terms.scev.implies(&facts, &(&margin - &loss_per_lane * lane));
        if !(holds_in(&Int::ZERO) && holds_in(&last_lane)) {
            let loss = self.travel(&loss_per_lane, last_iteration)?;
            comparisons.push(apply(Operator::Le, [loss, self.poly(&margin)?]));
        }
        Some(())
    }

    fn bounds(&mut self, bounds: &[Bound]) -> Option<Vec<Term>> {
        bounds.iter().map(|bound| self.bound(bound)).collect()
    }

    fn bound(&mut self, bound: &Bound) -> Option<Term> {
        let fixed = self.poly(&bound.fixed)?;
        let Some(Travel { step, last_iteration }) = &bound.travel else { return Some(fixed) };
        Some(apply(Operator::Add, [self.travel(step, last_iteration)?, fixed]))
    }

    fn travel(&mut self, step: &Poly, last_iteration: &Poly) -> Option<Term> {
        let last_lane = Term::Constant((self.lanes? - 1).into());
        let iterations = apply(Operator::Min, [last_lane, self.poly(last_iteration)?]);
        Some(apply(Operator::Mul, [self.poly(step)?, iterations]))
    }

    fn poly(&mut self, poly: &Poly) -> Option<Term> {
        match self.mode {
            Mode::Trial if self.terms.can_write(poly) => Some(Term::Constant(Int::ONE)),
            Mode::Trial => None,
            Mode::Final => self.terms.poly(poly),
        }
    }
}

/// Whether constants alone show that no gap lies in a window.
fn is_empty(window: Window<'_>) -> bool {
    itertools::iproduct!(window.lows, window.highs).any(|(low, high)| {
        low.travel == high.travel && (&high.fixed - &low.fixed).as_constant().is_some_and(Int::is_negative)
    })
}

/// Whether constants alone show that zero lies outside a window.
fn lacks_zero(window: Window<'_>) -> bool {
    let is_constant = |bound: &Bound, has_sign: fn(&Int) -> bool| {
        bound.travel.is_none() && bound.fixed.as_constant().is_some_and(has_sign)
    };
    window.lows.iter().any(|low| is_constant(low, Int::is_positive))
        || window.highs.iter().any(|high| is_constant(high, Int::is_negative))
}
