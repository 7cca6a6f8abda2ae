//! The [gaps](Gaps) at which two [streams](Stream) do not meet within some dependence distances.
//!
//! # Why they do not meet there
//!
//! Let the source run in iteration `k` and the sink in `k + d`. They miss each other if all of the sink is past the end
//! of the source, or all of it is before the start. Either is linear in `k` and `d`, so it holds throughout if it holds
//! at the worst of each:
//!
//! ```c
//! to[i] = from[i];    // store in `k`, load in `k + d`, for `1 <= d < 8`:  `to - from <= 0 or 32 <= to - from`
//! ```
//!
//! The worst `k` is 0 unless the streams drift towards each other. If they may, their whole ranges are compared instead.

use depan_scev::{End, Poly, Scev};
use depan_solver::Int;

use super::gaps::{Bound, Gaps, KeptApart, Travel, tightened};
use super::ranges::Ends;
use super::streams::{CursorGain, Stream};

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

impl Span {
    pub(super) fn lanes(self) -> Option<u64> {
        match self {
            Span::Lanes { lanes, .. } => Some(lanes),
            Span::Carried | Span::Whole => None,
        }
    }
}

/// Values of the source's base less the sink's at which the instances in `span` do not meet. `None` if the streams are
/// not understood well enough.
pub(super) fn safe_gaps(scev: &Scev<'_>, source: &Stream, sink: &Stream, span: Span) -> Option<Gaps> {
    match span {
        Span::Lanes { least, lanes } => DistanceRange { scev, source, sink, least, lanes: Some(lanes) }.gaps(),
        Span::Carried => carried_gaps(scev, source, sink),
        Span::Whole => gaps_of_ranges(scev, source, sink),
    }
}

fn carried_gaps(scev: &Scev<'_>, source: &Stream, sink: &Stream) -> Option<Gaps> {
    let one_direction = |source, sink| DistanceRange { scev, source, sink, least: 1, lanes: None }.gaps();
    if source.base == sink.base {
        return one_direction(source, sink);
    }
    let [step, greatest_step] = &source.steps;
    let move_together = source.steps == sink.steps && step == greatest_step && !step.is_zero();
    if !move_together {
        return gaps_of_ranges(scev, source, sink);
    }
    // One check serves both directions, if the sign of the step tells which of them forbids the lower gaps.
    let forward = one_direction(source, sink)?;
    if scev.implies(&source.context, step) {
        Some(Gaps::of_both_directions(one_direction(sink, source)?.mirrored(), forward))
    } else if scev.implies(&source.context, &-step) {
        Some(Gaps::of_both_directions(forward, one_direction(sink, source)?.mirrored()))
    } else {
        Some(forward)
    }
}

/// The gaps at which all that one stream ever touches lies on one side of all that the other does.
fn gaps_of_ranges(scev: &Scev<'_>, source: &Stream, sink: &Stream) -> Option<Gaps> {
    let (source_range, sink_range) = (source.range(scev)?, sink.range(scev)?);
    Some(Gaps {
        below: Some(Side::Below.bounds(source_range, sink_range)),
        between: None,
        above: Some(Side::Above.bounds(source_range, sink_range)),
        kept_apart: KeptApart::All,
        wraparound: source.wraparound.join(sink.wraparound),
    })
}

/// Where the source lies from the sink, which is also the window of gaps that puts it there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Below,
    Above,
}

impl Side {
    /// The bounds on the gap under which some bytes of the source lie on this side of some bytes of the sink.
    fn bounds(self, [source_firsts, source_ends]: &Ends, [sink_firsts, sink_ends]: &Ends) -> Vec<Bound> {
        let (of_sink, of_source, tightest) = match self {
            Side::Below => (sink_firsts, source_ends, End::Min),
            Side::Above => (sink_ends, source_firsts, End::Max),
        };
        let differences = itertools::iproduct!(of_sink, of_source).map(|(sink, source)| Bound::from(sink - source));
        tightened(Vec::new(), differences, tightest)
    }

    /// How much a move of the sink takes it away from a source on this side.
    fn away(self, movement: &Poly) -> Poly {
        match self {
            Side::Below => movement.clone(),
            Side::Above => -movement,
        }
    }
}

/// The pairs of instances in which the sink runs from `least` to `lanes - 1` iterations after the source.
struct DistanceRange<'s> {
    scev: &'s Scev<'s>,
    source: &'s Stream,
    sink: &'s Stream,
    least: u64,
    /// `None` if the sink may run any number of iterations later.
    lanes: Option<u64>,
}

impl DistanceRange<'_> {
    fn gaps(&self) -> Option<Gaps> {
        let Self { source, sink, .. } = *self;
        let below = self.bounds_by_distance(Side::Below);
        let above = self.bounds_by_distance(Side::Above);
        let compares_only_ranges = below.is_none() && above.is_none();
        let keeps_all_apart = compares_only_ranges || source.stands_still() && sink.stands_still();
        let gaps = Gaps {
            below: below.or_else(|| self.bounds_by_ranges(Side::Below)),
            between: None,
            above: above.or_else(|| self.bounds_by_ranges(Side::Above)),
            kept_apart: if keeps_all_apart { KeptApart::All } else { KeptApart::OneDirection },
            wraparound: source.wraparound.join(sink.wraparound),
        };
        let has_window = gaps.below.is_some() || gaps.above.is_some();
        if has_window && gaps.outer().is_some() { Some(gaps) } else { None }
    }

    fn bounds_by_ranges(&self, side: Side) -> Option<Vec<Bound>> {
        Some(side.bounds(self.source.range(self.scev)?, self.sink.range(self.scev)?))
    }

    /// The bounds for two instances in the first iteration, shifted by how far the sink moves in the worst distance.
    /// `None` if the streams may drift together, so that the first iteration is not the worst.
    fn bounds_by_distance(&self, side: Side) -> Option<Vec<Bound>> {
        let Self { scev, source, sink, .. } = *self;
        let is_never_negative = |margin: &Poly| margin.is_zero() || scev.implies(&sink.context, margin);
        // The steps of the two ends that face each other.
        let ([source_first_step, source_end_step], [sink_first_step, sink_end_step]) = (&source.steps, &sink.steps);
        let (source_step, sink_step) = match side {
            Side::Below => (source_end_step, sink_first_step),
            Side::Above => (source_first_step, sink_end_step),
        };
        let shared_cursor = self.shared_cursor();
        if shared_cursor.is_none() && !is_never_negative(&side.away(&(sink_step - source_step))) {
            return None;
        }

        let at_least_distance = if self.least == 0 {
            Poly::default()
        } else if let Some(cursor) = shared_cursor
            && side == Side::Below
        {
            cursor.least_bytes.clone()
        } else {
            sink_step.clone()
        };
        let worst_moves = if is_never_negative(&side.away(sink_step)) {
            vec![Bound::from(at_least_distance)]
        } else if is_never_negative(&-side.away(sink_step)) {
            vec![self.move_at_greatest_distance(sink_step)?]
        } else {
            vec![Bound::from(at_least_distance), self.move_at_greatest_distance(sink_step)?]
        };
        let in_first_iteration = side.bounds(&source.ends, &sink.ends);
        let shifted = itertools::iproduct!(&in_first_iteration, &worst_moves)
            .map(|(bound, moved)| Bound { fixed: &bound.fixed + &moved.fixed, travel: moved.travel.clone() });
        Some(shifted.collect())
    }

    /// The source's cursor, if it fixes the place of the sink in the same way. However the cursor moves, the two then do
    /// not drift.
    fn shared_cursor(&self) -> Option<&CursorGain> {
        let Self { source, sink, .. } = *self;
        let (cursor, sink_cursor) = (source.cursor.as_ref()?, sink.cursor.as_ref()?);
        let is_shared = cursor.phi == sink_cursor.phi && source.steps == sink.steps && source.is_tight && sink.is_tight;
        if is_shared { Some(cursor) } else { None }
    }

    /// How far the sink moves in the greatest distance, which the lanes and the loop's count both limit.
    fn move_at_greatest_distance(&self, step: &Poly) -> Option<Bound> {
        let Some(lanes) = self.lanes else { return Some((self.sink.last_iteration.clone()? * step).into()) };
        let last_lane = Int::from(lanes - 1);
        let Some(last_iteration) = &self.sink.last_iteration else { return Some((step * &last_lane).into()) };
        if let Some(last_iteration) = last_iteration.as_constant() {
            return Some((step * &last_lane.min(last_iteration.clone())).into());
        }
        let travel = Travel { step: step.clone(), last_iteration: last_iteration.clone() };
        Some(Bound { fixed: Poly::default(), travel: Some(travel) })
    }
}
