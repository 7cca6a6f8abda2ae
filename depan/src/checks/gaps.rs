//! The distances between two bases at which their [streams](Stream) do not meet.
//!
//! # Why they do not meet there
//!
//! Let `x` run in iteration `k` and `y` in `k + d`. They miss each other if all of `y` is past the end of `x`, or all of
//! it is before the start. Either is linear in `k` and `d`, so it holds throughout if it holds at the worst of each:
//!
//! ```c
//! to[i] = from[i];    // store in `k`, load in `k + d`, for `1 <= d < 8`:  `to - from <= 0 or 32 <= to - from`
//! ```
//!
//! If the streams drift towards each other as `k` grows, their whole ranges are compared instead. All this is about
//! integers. The core makes [`SafeGaps`] of it, and names the limits under which no address comes round to meet another.

use depan_ir::LoopId;
use depan_scev::symbolic::{Conditional, GapLimit, SafeGaps, Wraparound};
use depan_scev::{Context, End, Poly, Scev, Symbol};
use depan_solver::Int;

use super::streams::{Ends, Stream};

/// A check is of use only if a loop of this many iterations can pass it.
const LONG_LOOP: i64 = 8;

/// Which instances of a source and a sink are to be kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Span {
    /// The sink is less than `lanes` iterations after the source, and at least `least`, which is 0 or 1.
    Lanes { least: u64, lanes: u64 },
    /// The sink is in a later iteration.
    Carried,
    /// All of them.
    Whole,
}

/// `fixed + step * min(lanes - 1, last)`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Bound {
    pub fixed: Poly,
    /// `step` and `last`.
    pub reach: Option<(Poly, Poly)>,
}

impl Bound {
    pub fn plus(&self, constant: &Int) -> Bound {
        Bound { fixed: self.fixed.clone() + constant, reach: self.reach.clone() }
    }

    fn negated(self) -> Bound {
        Bound { fixed: -self.fixed, reach: self.reach.map(|(step, last)| (-step, last)) }
    }
}

/// The gaps that are at least each of `[0]` and at most each of `[1]`.
type Window = [Vec<Bound>; 2];

/// The pairs of instances that some gaps keep apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cover {
    /// Those in which the first stream is the source.
    Forward,
    /// Those in different iterations.
    Carried,
    /// All of them.
    Whole,
}

/// The values of the first base less the second that are safe: those below, between and above the ones that are not.
#[derive(Clone, Debug)]
pub(super) struct Gaps {
    windows: [Option<Window>; 3],
    pub cover: Cover,
    wraparound: Wraparound,
}

impl Gaps {
    /// `None` if the streams are not understood well enough.
    pub fn between(scev: &Scev<'_>, [x, y]: [&Stream; 2], span: Span) -> Option<Gaps> {
        let is_in_step = x.steps == y.steps && x.steps[0] == x.steps[1];
        match span {
            Span::Lanes { least, lanes } => Sweep { scev, x, y, least, lanes: Some(lanes) }.gaps(),
            Span::Carried if is_in_step && !x.steps[0].is_zero() => {
                let forth = Sweep { scev, x, y, least: 1, lanes: None }.gaps()?;
                let back = || Some(Sweep { scev, x: y, y: x, least: 1, lanes: None }.gaps()?.mirrored());
                // Between two arrays, one check serves both directions.
                match () {
                    _ if x.base == y.base => Some(forth),
                    _ if scev.implies(&x.context, &x.steps[0]) => Some(back()?.beside(forth)),
                    _ if scev.implies(&x.context, &-&x.steps[0]) => Some(forth.beside(back()?)),
                    _ => Some(forth),
                }
            }
            Span::Carried if x.base == y.base => Sweep { scev, x, y, least: 1, lanes: None }.gaps(),
            _ => Self::of_ranges(scev, [x, y]),
        }
    }

    fn of_ranges(scev: &Scev<'_>, [x, y]: [&Stream; 2]) -> Option<Gaps> {
        let (own, other) = (x.range(scev)?, y.range(scev)?);
        let windows = [Some([Vec::new(), ahead(own, other)]), None, Some([behind(own, other), Vec::new()])];
        Some(Gaps { windows, cover: Cover::Whole, wraparound: x.wraparound.join(y.wraparound) })
    }

    /// The safe gaps below and above the others, under the core's limits. `None` if no limits can rule out a wrap.
    pub fn outer(&self) -> Option<Conditional<SafeGaps<'_, Bound>, GapLimit<'_, Bound>>> {
        let [below, _, above] = &self.windows;
        let below = below.as_ref().map(|[_, highs]| &highs[..]);
        let above = above.as_ref().map(|[lows, _]| &lows[..]);
        self.wraparound.gaps(below, above)
    }

    /// All the windows, lowest first, for one who has accepted the limits of [`Self::outer`].
    pub fn safe_windows<'g>(&'g self, outer: &SafeGaps<'g, Bound>) -> impl Iterator<Item = [&'g [Bound]; 2]> {
        let below = outer.below().map(|highs| [&[][..], highs]);
        let between = self.windows[1].as_ref().map(|[lows, highs]| [&lows[..], &highs[..]]);
        let above = outer.above().map(|lows| [lows, &[][..]]);
        [below, between, above].into_iter().flatten()
    }

    /// Whether some bound is a constant.
    pub fn has_constant(&self) -> bool {
        let mut bounds = self.windows.iter().flatten().flatten().flatten();
        bounds.any(|bound| bound.fixed.as_constant().is_some())
    }

    /// The same for the second base less the first.
    pub fn mirrored(mut self) -> Gaps {
        self.windows.reverse();
        for window in self.windows.iter_mut().flatten() {
            window.reverse();
            window.iter_mut().for_each(|bounds| *bounds = bounds.drain(..).map(Bound::negated).collect());
        }
        self
    }

    /// The gaps that are safe for both, if all that `self` forbids lies below all that `upper` does.
    fn beside(self, upper: Gaps) -> Gaps {
        let ([below, _, low], [high, _, above]) = (self.windows, upper.windows);
        let between = low.zip(high).map(|([low, _], [_, high])| [low, high]);
        Gaps { windows: [below, between, above], cover: Cover::Carried, ..self }
    }

    /// Whether some window is open in both, so that [`Self::joined`] has one.
    pub fn can_join(&self, other: &Gaps) -> bool {
        [0, 2].iter().all(|&at| self.windows[at].is_some() == other.windows[at].is_some())
    }

    /// Gaps that are safe for both.
    pub fn joined(mut self, other: Gaps) -> Gaps {
        for (own, more) in self.windows.iter_mut().zip(other.windows) {
            *own = own.take().zip(more).map(|(mut own, more)| {
                for ((bounds, more), end) in own.iter_mut().zip(more).zip([End::Max, End::Min]) {
                    more.into_iter().for_each(|bound| tighten(bounds, bound, end));
                }
                own
            });
        }
        Gaps { cover: self.cover.max(other.cover), wraparound: self.wraparound.join(other.wraparound), ..self }
    }

    /// Whether a gap of zero, as between two accesses through one base, can be safe in a long run of a loop.
    pub fn may_hold_zero(&self, scev: &Scev<'_>, context: &Context, id: LoopId, lanes: Option<u64>) -> bool {
        let (counter, reach) = (Poly::from(Symbol::counter(id)), Int::from(lanes.map_or(0, |lanes| lanes - 1)));
        let long = scev
            .interval(&counter, context)
            .high
            .map_or((LONG_LOOP - 1).into(), |high| high.min((LONG_LOOP - 1).into()));
        let value = |bound: &Bound| match &bound.reach {
            Some((step, _)) => &bound.fixed + step * &reach,
            None => bound.fixed.clone(),
        };
        self.windows.iter().flatten().any(|[lows, highs]| {
            let mut margins: Vec<Poly> = lows.iter().map(|low| -value(low)).chain(highs.iter().map(value)).collect();
            margins.push(counter.clone() - &long);
            !scev.excludes(context, &margins)
        })
    }
}

/// Adds a bound, unless one that differs from it by a constant makes it pointless.
fn tighten(bounds: &mut Vec<Bound>, bound: Bound, end: End) {
    match bounds.iter_mut().find(|other| other.reach == bound.reach && other.fixed.terms() == bound.fixed.terms()) {
        Some(other) if (bound.fixed.constant() < other.fixed.constant()) == (end == End::Min) => *other = bound,
        Some(_) => {}
        None => bounds.push(bound),
    }
}

fn differences(minuends: &[Poly], subtrahends: &[Poly], end: End) -> Vec<Bound> {
    let mut bounds = Vec::new();
    for (minuend, subtrahend) in itertools::iproduct!(minuends, subtrahends) {
        tighten(&mut bounds, Bound { fixed: minuend - subtrahend, reach: None }, end);
    }
    bounds
}

/// The greatest gaps at which `y` starts where `x` ends, or later.
fn ahead(x: &Ends, y: &Ends) -> Vec<Bound> {
    differences(&y[0], &x[1], End::Min)
}

/// The least gaps at which `y` ends where `x` starts, or earlier.
fn behind(x: &Ends, y: &Ends) -> Vec<Bound> {
    differences(&y[1], &x[0], End::Max)
}

/// The instances of a sink `y` that are from `least` to `lanes - 1` iterations after one of the source `x`.
struct Sweep<'s> {
    scev: &'s Scev<'s>,
    x: &'s Stream,
    y: &'s Stream,
    least: u64,
    lanes: Option<u64>,
}

impl Sweep<'_> {
    fn gaps(&self) -> Option<Gaps> {
        let Self { scev, x, y, .. } = *self;
        let by_ranges = |bounds: fn(&Ends, &Ends) -> Vec<Bound>| Some(bounds(x.range(scev)?, y.range(scev)?));
        let (below, above) =
            (self.moved(ahead(&x.ends, &y.ends), End::Min), self.moved(behind(&x.ends, &y.ends), End::Max));
        let is_whole = below.is_none() && above.is_none() || x.steps.iter().chain(&y.steps).all(Poly::is_zero);
        let (below, above) = (below.or_else(|| by_ranges(ahead)), above.or_else(|| by_ranges(behind)));
        let windows = [below.map(|highs| [Vec::new(), highs]), None, above.map(|lows| [lows, Vec::new()])];
        let cover = if is_whole { Cover::Whole } else { Cover::Forward };
        let gaps = Gaps { windows, cover, wraparound: x.wraparound.join(y.wraparound) };
        let is_open = gaps.windows.iter().any(Option::is_some);
        (is_open && gaps.outer().is_some()).then_some(gaps)
    }

    /// Bounds for two instances in the first iteration, moved by the least or the most that `y` gains on `x`.
    fn moved(&self, bounds: Vec<Bound>, end: End) -> Option<Vec<Bound>> {
        let Self { scev, x, y, least, lanes } = *self;
        let holds = |margin: &Poly| margin.is_zero() || scev.implies(&y.context, margin);
        // Positive if it takes `y` further from `x`.
        let outwards = |poly: &Poly| if end == End::Min { poly.clone() } else { -poly };
        let (step, other) = if end == End::Min { (&y.steps[0], &x.steps[1]) } else { (&y.steps[1], &x.steps[0]) };
        let shared = x.cursor.as_ref().filter(|own| {
            y.cursor.as_ref().is_some_and(|other| other.0 == own.0) && x.steps == y.steps && x.is_tight && y.is_tight
        });
        (shared.is_some() || holds(&outwards(&(step - other)))).then_some(())?;

        let nearest = match shared {
            _ if least == 0 => Poly::default(),
            Some((_, lead)) if end == End::Min => lead.clone(),
            _ => step.clone(),
        };
        let nearest = Bound { fixed: nearest, reach: None };
        let furthest = || {
            let times = |count: Poly| Bound { fixed: count * step, reach: None };
            let Some(reach) = lanes.map(|lanes| Int::from(lanes - 1)) else { return y.last.clone().map(times) };
            Some(match &y.last {
                None => times(reach.into()),
                Some(last) if let Some(last) = last.as_constant() => times(reach.min(last.clone()).into()),
                Some(last) => Bound { fixed: Poly::default(), reach: Some((step.clone(), last.clone())) },
            })
        };
        let moves = match () {
            _ if holds(&outwards(step)) => vec![nearest],
            _ if holds(&-outwards(step)) => vec![furthest()?],
            _ => vec![nearest, furthest()?],
        };
        let each = itertools::iproduct!(&bounds, &moves);
        Some(each.map(|(bound, by)| Bound { fixed: &bound.fixed + &by.fixed, reach: by.reach.clone() }).collect())
    }
}
