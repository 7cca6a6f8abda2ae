//! The checks of a plan that keep pairs of accesses apart in one entry to a loop: a few for each pair of arrays.
//!
//! Each pair has its [safe gaps](Gaps). Pairs that are alike share a check, which admits only the gaps that are safe for
//! each of them. If that check has to keep two arrays wholly apart, it is the [one that the graph makes](no_overlap).

use std::rc::Rc;

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::symbolic::Conditional;
use depan_scev::{Context, Poly, Scev, Symbol};
use depan_solver::Int;

use super::distances::{Span, safe_gaps};
use super::gap_terms::{GapCondition, GapWriter, Mode};
use super::gaps::{Bound, Gaps, KeptApart, Window};
use super::overlap::{WrittenRange, are_unrelated, no_overlap};
use super::ranges::ByteRange;
use super::streams::Stream;
use super::terms::{TermWriter, apply};
use crate::access::Names;
use crate::report::{Check, CheckKind, Operator};

/// A check is of use only if a loop of this many iterations can pass it.
const LONG_LOOP: i64 = 8;

/// Why two streams get no check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// They are not understood, or no long loop would pass the check.
    Inseparable,
    /// The check needs something that is no value on entry to the loop.
    Unwritable,
}

/// What pairs must have in common to share a check. A shared check keeps a window only where all its pairs have that
/// window, so pairs that are safe in place on opposite sides must not share one.
#[derive(PartialEq, Eq)]
enum GroupKey {
    /// Two arrays whose gaps serve both directions, as for `to[i] = from[i]` in a parallel loop. The lesser base is first.
    TwoArrays { bases: [ValueId; 2] },
    /// Two arrays whose gaps serve one direction, as for that loop in lanes. The source's base is first.
    SourceAndSink { bases: [ValueId; 2], source_descends: bool },
    /// One array, by the starts of the source and the sink without their constants, and by their steps. So `a[i + k]` and
    /// `a[i + k + 1]` share their check against `a[i]`.
    OneArray { starts: [Vec<Poly>; 2], steps: [Poly; 2] },
}

impl GroupKey {
    fn bases(&self) -> Option<[ValueId; 2]> {
        match *self {
            GroupKey::TwoArrays { bases } | GroupKey::SourceAndSink { bases, .. } => Some(bases),
            GroupKey::OneArray { .. } => None,
        }
    }
}

/// Pairs of streams that share a check.
struct Group {
    key: GroupKey,
    gaps: Gaps,
    /// The streams of each pair, in the order of the bases in the gap.
    pairs: Vec<[Rc<Stream>; 2]>,
}

/// Pairs of streams that are to be kept apart.
pub(crate) struct Separations {
    id: LoopId,
    /// The lanes of every [`Span::Lanes`], once a check depends on them.
    lanes: Option<u64>,
    groups: Vec<Group>,
    /// The checks that the streams rest on.
    stream_checks: Vec<Check>,
}

impl Separations {
    pub fn new(id: LoopId) -> Self {
        Self { id, lanes: None, groups: Vec::new(), stream_checks: Vec::new() }
    }

    /// The lanes that the checks are made for, if that matters to any.
    pub fn lanes(&self) -> Option<u64> {
        self.lanes
    }

    /// Keeps the instances in `span` of a source and a sink apart, and tells whether that keeps all their instances
    /// apart. The two have to be in one address space.
    pub fn add(&mut self, scev: &mut Scev<'_>, [source, sink]: [&Rc<Stream>; 2], span: Span) -> Result<bool, Refusal> {
        let mut gaps = safe_gaps(scev, source, sink, span).ok_or(Refusal::Inseparable)?;
        let mut pair = [source, sink];
        let key = if source.base == sink.base {
            if !are_comparable(scev, source, sink) || !self.long_loop_may_pass(scev, &gaps, &sink.context, span) {
                return Err(Refusal::Inseparable);
            }
            GroupKey::OneArray {
                starts: pair.map(|stream| symbolic_starts(stream)),
                steps: pair.map(|stream| stream.steps[1].clone()),
            }
        } else {
            let mut bases = [source.leaf.ok_or(Refusal::Unwritable)?, sink.leaf.ok_or(Refusal::Unwritable)?];
            if gaps.kept_apart == KeptApart::OneDirection {
                let source_descends = source.steps[0].as_constant().is_some_and(Int::is_negative);
                GroupKey::SourceAndSink { bases, source_descends }
            } else {
                if bases[0] > bases[1] {
                    bases.reverse();
                    pair.reverse();
                    gaps = gaps.mirrored();
                }
                GroupKey::TwoArrays { bases }
            }
        };

        let lanes = span.lanes().or(self.lanes);
        let mut writer = GapWriter { terms: TermWriter { scev, id: self.id }, lanes, mode: Mode::Trial };
        let needs_no_check = writer.condition(key.bases(), &gaps).ok_or(Refusal::Unwritable)?.always_holds();
        let keeps_all_apart = gaps.kept_apart == KeptApart::All;
        // Even without a check, a sink that trails its source by a constant is safe only for so many lanes.
        let suits_any_lanes = keeps_all_apart || needs_no_check && sink_stays_ahead(&mut writer, &gaps, source);
        if !suits_any_lanes {
            self.lanes = self.lanes.or(span.lanes());
        }
        self.stream_checks.extend(source.checks.iter().chain(&sink.checks).cloned());
        if !needs_no_check {
            self.add_to_group(key, gaps, pair.map(Rc::clone));
        }
        Ok(keeps_all_apart)
    }

    /// Whether a gap of zero, which two accesses through one base have, can be safe in a long run of the loop.
    fn long_loop_may_pass(&self, scev: &Scev<'_>, gaps: &Gaps, context: &Context, span: Span) -> bool {
        let counter = Poly::from(Symbol::counter(self.id));
        let mut late_iteration = Int::from(LONG_LOOP - 1);
        if let Some(last_iteration) = scev.interval(&counter, context).high {
            late_iteration = late_iteration.min(last_iteration);
        }
        let last_lane = Int::from(span.lanes().map_or(0, |lanes| lanes - 1));
        let in_long_loop = |bound: &Bound| match &bound.travel {
            Some(travel) => &bound.fixed + &travel.step * &last_lane,
            None => bound.fixed.clone(),
        };
        gaps.unlimited_windows().any(|Window { lows, highs }| {
            let mut margins: Vec<Poly> = lows.iter().map(|low| -in_long_loop(low)).collect();
            margins.extend(highs.iter().map(in_long_loop));
            margins.push(counter.clone() - &late_iteration);
            !scev.excludes(context, &margins)
        })
    }

    fn add_to_group(&mut self, key: GroupKey, gaps: Gaps, pair: [Rc<Stream>; 2]) {
        match self.groups.iter_mut().find(|group| group.admits(&key, &gaps)) {
            Some(group) => {
                group.gaps.intersect(gaps);
                group.pairs.push(pair);
            }
            None => self.groups.push(Group { key, gaps, pairs: vec![pair] }),
        }
    }

    pub fn into_checks(self, scev: &mut Scev<'_>, names: &Names<'_>) -> Vec<Check> {
        let mut checks = self.stream_checks;
        let mut writer = GapWriter { terms: TermWriter { scev, id: self.id }, lanes: self.lanes, mode: Mode::Final };
        for group in &self.groups {
            let of_ranges = group.check_of_ranges(&mut writer.terms, names);
            checks.push(of_ranges.unwrap_or_else(|| group.check_of_gap(&mut writer, names)));
        }
        checks
    }
}

impl Group {
    fn admits(&self, key: &GroupKey, gaps: &Gaps) -> bool {
        if self.key != *key || !self.gaps.has_sides_of(gaps) {
            return false;
        }
        // In one array, constants may close a different window for each pair, and so every window of a shared check.
        let is_one_array = key.bases().is_none();
        !(is_one_array && (self.gaps.has_constant_bound() || gaps.has_constant_bound()))
    }

    /// The check that two arrays do not overlap, if the group needs as much. `None` also if only the distance between
    /// them can be written, as for `a[k]` and `b[k]` with a `k` that is no value on entry.
    fn check_of_ranges(&self, terms: &mut TermWriter<'_, '_>, names: &Names<'_>) -> Option<Check> {
        let GroupKey::TwoArrays { bases } = self.key else { return None };
        if self.gaps.kept_apart != KeptApart::All {
            return None;
        }
        let first = union_of_ranges(terms.scev, bases[0], self.pairs.iter().map(|[first, _]| &**first))?;
        let second = union_of_ranges(terms.scev, bases[1], self.pairs.iter().map(|[_, second]| &**second))?;
        let mut check = no_overlap(
            terms.id,
            [&WrittenRange::of(terms, names, &first)?, &WrittenRange::of(terms, names, &second)?],
        )?;
        // Whoever vouches for `no-overlap` says nothing of two pointers into one array, so the plan must keep this check.
        if !are_unrelated(names.function, bases) {
            check.kind = CheckKind::Distance;
        }
        Some(check)
    }

    fn check_of_gap(&self, writer: &mut GapWriter<'_, '_>, names: &Names<'_>) -> Check {
        let id = writer.terms.id;
        let GapCondition { is_safe, limits } =
            writer.condition(self.key.bases(), &self.gaps).expect("each bound was written when it was added");
        let Some(is_safe) = is_safe else { return names.check(CheckKind::NoWrap, id, apply(Operator::And, limits)) };
        // The text leaves out the limits of the address space, which are of no interest to a reader.
        let check = names.check(CheckKind::Distance, id, is_safe);
        Check { condition: apply(Operator::And, std::iter::once(check.condition).chain(limits)), ..check }
    }
}

/// A range that includes all that some streams from one base touch.
fn union_of_ranges<'s>(
    scev: &Scev<'_>,
    base: ValueId,
    mut streams: impl Iterator<Item = &'s Stream>,
) -> Option<ByteRange> {
    let first = streams.next()?;
    let mut union = ByteRange { base, ends: first.range(scev)?.clone(), wraparound: first.wraparound };
    for stream in streams {
        union.include(stream.range(scev)?, stream.wraparound);
    }
    Some(union)
}

/// Whether real runs can be expected to pass a check on two streams in one array.
fn are_comparable(scev: &Scev<'_>, source: &Stream, sink: &Stream) -> bool {
    // The ranges of a row and a column interleave, and so do those of two windows into a matrix.
    let has_constant_steps = |stream: &Stream| stream.steps.iter().all(|step| step.as_constant().is_some());
    let move_alike = source.steps == sink.steps || has_constant_steps(source) && has_constant_steps(sink);
    // An index into a local array that stays put is there to meet the array's other accesses.
    let is_local = source.leaf.is_some_and(|base| matches!(scev.function()[base].op, Op::Alloca(_)));
    let are_local_elements = is_local && source.stands_still() && sink.stands_still();
    source.is_tight && sink.is_tight && move_alike && !are_local_elements
}

/// The offsets at which a stream may start, without their constants.
fn symbolic_starts(stream: &Stream) -> Vec<Poly> {
    let [firsts, _] = &stream.ends;
    firsts.iter().map(|first| first.clone() - first.constant()).collect()
}

/// Whether the source rises and the sink is known to be above it, where more lanes only take the sink further away.
fn sink_stays_ahead(writer: &mut GapWriter<'_, '_>, gaps: &Gaps, source: &Stream) -> bool {
    let source_rises = source.steps[0].as_constant().is_some_and(|step| !step.is_negative());
    // Limits against a wrap would hold only for the lanes that they were made for, so there must be none.
    let below = gaps.outer().and_then(Conditional::unconditional).and_then(|outer| outer.below());
    source_rises && below.is_some_and(|highs| writer.is_known_to_hold_zero(Window { lows: &[], highs }))
}
