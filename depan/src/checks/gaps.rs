//! Sets of safe gaps. The *gap* of two accesses is the base of the first less the base of the second, and it is safe if
//! the instances that have to be kept apart do not meet at it.
//!
//! For `to[i] = from[i]` in a parallel loop, three windows of the gap `to - from` are safe:
//!
//! ```text
//!    below          between          above
//! ...======]----------[]----------[======...
//!        -4*n          0          4*n
//! ```
//!
//! All this is about unbounded integers. The core makes [`SafeGaps`] of the outer windows, and names the limits under
//! which no address comes round the address space to meet another.

use depan_scev::symbolic::{Conditional, GapLimit, SafeGaps, Wraparound};
use depan_scev::{End, Poly};
use depan_solver::Int;

/// One end of a window: `fixed` plus the travel, if there is any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Bound {
    pub fixed: Poly,
    pub travel: Option<Travel>,
}

/// How far an access moves within one group of lanes: `step * min(lanes - 1, last_iteration)`. A polynomial cannot say
/// that, so it is kept apart until the check is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Travel {
    pub step: Poly,
    pub last_iteration: Poly,
}

impl From<Poly> for Bound {
    fn from(fixed: Poly) -> Bound {
        Bound { fixed, travel: None }
    }
}

impl Bound {
    pub fn plus(&self, constant: &Int) -> Bound {
        Bound { fixed: self.fixed.clone() + constant, travel: self.travel.clone() }
    }

    fn negated(self) -> Bound {
        Bound { fixed: -self.fixed, travel: self.travel.map(|travel| Travel { step: -travel.step, ..travel }) }
    }
}

/// The gaps that are at least each of `lows` and at most each of `highs`.
#[derive(Clone, Copy)]
pub(super) struct Window<'g> {
    pub lows: &'g [Bound],
    pub highs: &'g [Bound],
}

/// The bounds of a [`Window`] with two ends.
#[derive(Clone, Debug)]
pub(super) struct Between {
    lows: Vec<Bound>,
    highs: Vec<Bound>,
}

/// The pairs of instances that some gaps keep apart, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum KeptApart {
    /// The instances that were asked for, with the first access as the source and the second as the sink.
    OneDirection,
    /// The instances in different iterations, whichever access runs first.
    DifferentIterations,
    All,
}

/// Up to three windows of safe gaps. One that is `None` is not known to be safe.
#[derive(Clone, Debug)]
pub(super) struct Gaps {
    /// A gap is safe if it is at most each of these.
    pub below: Option<Vec<Bound>>,
    pub between: Option<Between>,
    /// A gap is safe if it is at least each of these.
    pub above: Option<Vec<Bound>>,
    pub kept_apart: KeptApart,
    pub wraparound: Wraparound,
}

impl Gaps {
    /// The safe gaps below and above the others, under the core's limits. `None` if no limits can rule out a wrap.
    pub fn outer(&self) -> Option<Conditional<SafeGaps<'_, Bound>, GapLimit<'_, Bound>>> {
        self.wraparound.gaps(self.below.as_deref(), self.above.as_deref())
    }

    /// The windows, lowest first, for a caller that has accepted the limits of [`Self::outer`].
    pub fn safe_windows<'g>(&'g self, outer: &SafeGaps<'g, Bound>) -> impl Iterator<Item = Window<'g>> {
        self.windows_with(outer.below(), outer.above())
    }

    /// The windows without regard to a wrap. They tell whether a check is worth making, and must not be written.
    pub fn unlimited_windows(&self) -> impl Iterator<Item = Window<'_>> {
        self.windows_with(self.below.as_deref(), self.above.as_deref())
    }

    fn windows_with<'g>(
        &'g self,
        below: Option<&'g [Bound]>,
        above: Option<&'g [Bound]>,
    ) -> impl Iterator<Item = Window<'g>> {
        let below = below.map(|highs| Window { lows: &[], highs });
        let between = self.between.as_ref().map(|Between { lows, highs }| Window { lows, highs });
        let above = above.map(|lows| Window { lows, highs: &[] });
        [below, between, above].into_iter().flatten()
    }

    pub fn has_constant_bound(&self) -> bool {
        let mut bounds = self.unlimited_windows().flat_map(|window| window.lows.iter().chain(window.highs));
        bounds.any(|bound| bound.fixed.as_constant().is_some())
    }

    /// The same gaps, as the second base less the first.
    pub fn mirrored(self) -> Gaps {
        let negated = |bounds: Vec<Bound>| -> Vec<Bound> { bounds.into_iter().map(Bound::negated).collect() };
        Gaps {
            below: self.above.map(negated),
            between: self.between.map(|Between { lows, highs }| Between { lows: negated(highs), highs: negated(lows) }),
            above: self.below.map(negated),
            ..self
        }
    }

    /// The gaps that are safe in both directions of one pair, given those for each direction. All that `lower` forbids
    /// has to lie below all that `upper` forbids.
    pub fn of_both_directions(lower: Gaps, upper: Gaps) -> Gaps {
        Gaps {
            below: lower.below,
            between: lower.above.zip(upper.below).map(|(lows, highs)| Between { lows, highs }),
            above: upper.above,
            kept_apart: KeptApart::DifferentIterations,
            wraparound: lower.wraparound,
        }
    }

    /// Whether both have the same outer windows, so that [`Self::intersect`] loses none of those.
    pub fn has_sides_of(&self, other: &Gaps) -> bool {
        self.below.is_some() == other.below.is_some() && self.above.is_some() == other.above.is_some()
    }

    /// Keeps only gaps that are safe for `other` too, by narrowing each window to its counterpart.
    pub fn intersect(&mut self, other: Gaps) {
        self.below = self.below.take().zip(other.below).map(|(highs, more)| tightened(highs, more, End::Min));
        self.above = self.above.take().zip(other.above).map(|(lows, more)| tightened(lows, more, End::Max));
        self.between = self.between.take().zip(other.between).map(|(window, more)| Between {
            lows: tightened(window.lows, more.lows, End::Max),
            highs: tightened(window.highs, more.highs, End::Min),
        });
        self.kept_apart = self.kept_apart.max(other.kept_apart);
        self.wraparound = self.wraparound.join(other.wraparound);
    }
}

/// Both lists as one. Of bounds that differ by a constant, only the one nearest to `end` stays.
pub(super) fn tightened(mut bounds: Vec<Bound>, more: impl IntoIterator<Item = Bound>, end: End) -> Vec<Bound> {
    for bound in more {
        let is_alike = |known: &Bound| known.travel == bound.travel && known.fixed.terms() == bound.fixed.terms();
        let Some(alike) = bounds.iter_mut().find(|known| is_alike(known)) else {
            bounds.push(bound);
            continue;
        };
        let is_tighter = match end {
            End::Min => bound.fixed.constant() < alike.fixed.constant(),
            End::Max => bound.fixed.constant() > alike.fixed.constant(),
        };
        if is_tighter {
            *alike = bound;
        }
    }
    bounds
}
