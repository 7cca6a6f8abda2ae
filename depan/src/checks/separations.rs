//! The checks that keep pairs of accesses apart in one entry to a loop: a few for each pair of arrays.

use depan_ir::{CastOp, Function, LoopId, Op, ValueId};
use depan_scev::symbolic::{Conditional, GapLimit};
use depan_scev::{End, Poly, Scev, Sign};
use depan_solver::Int;
use indexmap::IndexSet;

use super::gaps::{Bound, Cover, Gaps, Span};
use super::streams::Stream;
use super::terms::{Entry, apply};
use crate::access::Names;
use crate::report::{Check, CheckKind, Operator, Term};

/// Why two streams get no check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// They are not understood, or no long loop would pass it.
    Inseparable,
    /// It needs something that is no value on entry to the loop.
    Unwritable,
}

/// The gaps that can be joined without losing the calls in place.
#[derive(PartialEq, Eq)]
enum Family {
    /// Between two bases. If the first is the source, also whether the source moves down.
    Bases([ValueId; 2], Option<bool>),
    /// Within one base, by the starts of the source and the sink without their constants.
    Starts([Vec<Poly>; 2], [Poly; 2]),
}

/// Pairs of streams that are to be kept apart.
pub(crate) struct Separations {
    id: LoopId,
    /// Those of every [`Span::Lanes`].
    lanes: Option<u64>,
    gaps: Vec<(Family, Gaps)>,
    /// What the streams rest on.
    checks: Vec<Check>,
}

impl Separations {
    pub fn new(id: LoopId) -> Self {
        Self { id, lanes: None, gaps: Vec::new(), checks: Vec::new() }
    }

    /// The lanes that the checks are made for, if that matters to any.
    pub fn lanes(&self) -> Option<u64> {
        self.lanes
    }

    /// Keeps the instances in `span` of a source and a sink apart, and tells whether that keeps all of them apart.
    pub fn add(&mut self, scev: &mut Scev<'_>, [x, y]: [&Stream; 2], span: Span) -> Result<bool, Refusal> {
        let lanes = if let Span::Lanes { lanes, .. } = span { Some(lanes) } else { None };
        let mut gaps = Gaps::between(scev, [x, y], span).ok_or(Refusal::Inseparable)?;
        let family = if x.base == y.base {
            // Ranges of a row and a column interleave, and so do those of two windows into a matrix.
            let is_plain = |own: &Stream| own.steps.iter().all(|step| step.as_constant().is_some());
            let is_comparable = x.is_tight && y.is_tight && (x.steps == y.steps || is_plain(x) && is_plain(y));
            // An index into a local array that stays put is there to meet the array's other accesses.
            let is_local = x.leaf.is_some_and(|base| matches!(scev.function()[base].op, Op::Alloca(_)));
            let is_comparable = is_comparable && !(is_local && x.steps.iter().chain(&y.steps).all(Poly::is_zero));
            if !is_comparable || !gaps.may_hold_zero(scev, &y.context, self.id, lanes) {
                return Err(Refusal::Inseparable);
            }
            let symbolic = |own: &Stream| own.ends[0].iter().map(|first| first.clone() - first.constant()).collect();
            Family::Starts([symbolic(x), symbolic(y)], [x.steps[1].clone(), y.steps[1].clone()])
        } else {
            let mut bases = [x.leaf.ok_or(Refusal::Unwritable)?, y.leaf.ok_or(Refusal::Unwritable)?];
            let is_directed = gaps.cover == Cover::Forward;
            if !is_directed && bases[0] > bases[1] {
                bases.reverse();
                gaps = gaps.mirrored();
            }
            Family::Bases(bases, is_directed.then(|| x.steps[0].as_constant().is_some_and(Int::is_negative)))
        };
        let mut writer = Writer { entry: Entry { scev, id: self.id }, lanes: lanes.or(self.lanes), is_trial: true };
        let is_certain = writer.conditions(&family, &gaps).ok_or(Refusal::Unwritable)?.iter().all(Vec::is_empty);
        self.checks.extend(x.checks.iter().chain(&y.checks).cloned());
        // What is below the source by a constant is safe only for so many lanes.
        let is_whole = gaps.cover == Cover::Whole;
        let is_for_any_lanes = is_whole || is_certain && writer.is_clear_ahead(&gaps, x);
        self.lanes = self.lanes.or(lanes.filter(|_| !is_for_any_lanes));
        if !is_certain {
            let joins =
                |own: &Gaps| own.can_join(&gaps) && (matches!(family, Family::Bases(..)) || are_symbolic(own, &gaps));
            match self.gaps.iter_mut().find(|(own, others)| *own == family && joins(others)) {
                Some((_, others)) => *others = others.clone().joined(gaps),
                None => self.gaps.push((family, gaps)),
            }
        }
        Ok(is_whole)
    }

    pub fn into_checks(mut self, scev: &mut Scev<'_>, names: &Names<'_>) -> Vec<Check> {
        let mut writer = Writer { entry: Entry { scev, id: self.id }, lanes: self.lanes, is_trial: false };
        for (family, gaps) in &self.gaps {
            let [safe, limits] = writer.conditions(family, gaps).expect("each bound was written when it was added");
            let kind = match () {
                _ if safe.is_empty() => CheckKind::NoWrap,
                _ if gaps.cover == Cover::Whole
                    && matches!(*family, Family::Bases(bases, _) if are_unrelated(names.function, bases)) =>
                {
                    CheckKind::NoOverlap
                }
                _ => CheckKind::Distance,
            };
            // The limits of the address space are of no interest to a reader.
            let shown = apply(Operator::And, if safe.is_empty() { &limits } else { &safe }.iter().cloned());
            let condition = apply(Operator::And, safe.into_iter().chain(limits));
            self.checks.push(Check { condition, ..names.check(kind, self.id, shown) });
        }
        self.checks
    }
}

/// Whether two pointers are computed from different ones, so that whoever vouches for `no-overlap` means them.
pub(crate) fn are_unrelated(function: &Function<'_>, pointers: [ValueId; 2]) -> bool {
    let sources = |&pointer: &ValueId| match &function[pointer].op {
        &Op::Gep { base, .. } | &Op::Cast { op: CastOp::BitCast, value: base, .. } => vec![base],
        &Op::Select { if_true, if_false, .. } => vec![if_true, if_false],
        Op::Phi(inputs) => inputs.iter().map(|input| input.1).collect(),
        _ => Vec::new(),
    };
    let [first, second] = pointers.map(|pointer| {
        let (mut all, mut visited) = (IndexSet::from([pointer]), 0);
        while let Some(next) = all.get_index(visited).map(sources) {
            all.extend(next);
            visited += 1;
        }
        all
    });
    first.is_disjoint(&second)
}

/// Whether no bound of either is a constant. Constants may close a different window in each, and both once joined.
fn are_symbolic(first: &Gaps, second: &Gaps) -> bool {
    !first.has_constant() && !second.has_constant()
}

struct Writer<'e, 'a> {
    entry: Entry<'e, 'a>,
    lanes: Option<u64>,
    /// Whether it only finds out which conditions there are, and puts a constant for each polynomial.
    is_trial: bool,
}

impl Writer<'_, '_> {
    fn poly(&mut self, poly: &Poly) -> Option<Term> {
        if self.is_trial {
            self.entry.can_write(poly).then_some(Term::Constant(Int::ONE))
        } else {
            self.entry.poly(poly)
        }
    }

    /// That the gap is safe, and that it does not go round the address space. Each is empty if it is known to hold.
    fn conditions(&mut self, family: &Family, gaps: &Gaps) -> Option<[Vec<Term>; 2]> {
        let gap = match *family {
            Family::Bases(bases, _) => {
                let [first, second] = bases.map(|base| self.entry.value(base, Sign::Unsigned));
                Some(apply(Operator::Add, [first?, apply(Operator::Mul, [Term::Constant(-Int::ONE), second?])]))
            }
            Family::Starts(..) => None,
        };
        let (outer, limits) = gaps.outer()?.accept(|limits| self.within_limits(gap.as_ref(), limits))?;
        let mut alternatives = Vec::new();
        for window in gaps.safe_windows(&outer).filter(|&window| !is_closed(window, gap.is_none())) {
            alternatives.push(self.inside(gap.as_ref(), window)?);
        }
        let safe = match &alternatives[..] {
            [] => vec![Term::Constant(Int::ZERO)],
            _ if alternatives.iter().any(Vec::is_empty) => Vec::new(),
            _ => vec![apply(Operator::Or, alternatives.into_iter().map(|parts| apply(Operator::And, parts)))],
        };
        Some([safe, limits])
    }

    /// The comparisons that keep `gap` within the core's limits.
    fn within_limits(&mut self, gap: Option<&Term>, limits: &[GapLimit<'_, Bound>]) -> Option<Vec<Term>> {
        let (mut lows, mut highs) = (Vec::new(), Vec::new());
        for limit in limits {
            match limit {
                GapLimit::AtLeast { bound, plus } => lows.push(bound.plus(plus)),
                GapLimit::AtMost { bound, plus } => highs.push(bound.plus(plus)),
            }
        }
        self.inside(gap, [&lows, &highs])
    }

    /// Whether the sink is known to stay on the side of the source that it moves towards.
    fn is_clear_ahead(&mut self, gaps: &Gaps, source: &Stream) -> bool {
        let rises = source.steps[0].as_constant().is_some_and(|step| !step.is_negative());
        // The limits against a wrap would hold only for the lanes that they were made for.
        let below = gaps.outer().and_then(Conditional::unconditional).and_then(|outer| outer.below());
        rises && below.is_some_and(|highs| self.inside(None, [&[], highs]).is_some_and(|parts| parts.is_empty()))
    }

    /// The comparisons that put `gap` in a window. Without a gap, zero is meant, and those that hold are left out.
    fn inside(&mut self, gap: Option<&Term>, [lows, highs]: [&[Bound]; 2]) -> Option<Vec<Term>> {
        let Some(gap) = gap else {
            let margins = lows.iter().map(|low| (low, -1)).chain(highs.iter().map(|high| (high, 1)));
            let parts: Option<Vec<_>> = margins.map(|(bound, sign)| self.nonnegative(bound, sign.into())).collect();
            return Some(parts?.into_iter().flatten().collect());
        };
        if let ([only], true) = (lows, lows == highs) {
            return Some(vec![apply(Operator::Eq, [gap.clone(), self.bound(only)?])]);
        }
        let mut parts = Vec::new();
        for (bounds, end) in [(lows, End::Max), (highs, End::Min)].into_iter().filter(|side| !side.0.is_empty()) {
            let terms: Vec<_> = bounds.iter().map(|bound| self.bound(bound)).collect::<Option<_>>()?;
            parts.push(match end {
                End::Max => apply(Operator::Le, [apply(Operator::Max, terms), gap.clone()]),
                End::Min => apply(Operator::Le, [gap.clone(), apply(Operator::Min, terms)]),
            });
        }
        Some(parts)
    }

    /// That `sign * bound` is not negative; `Some(None)` if that is known.
    fn nonnegative(&mut self, bound: &Bound, sign: Int) -> Option<Option<Term>> {
        let Entry { ref mut scev, id } = self.entry;
        let (margin, context) = (&bound.fixed * &sign, scev.context_before_loop(id));
        let Some((step, last)) = &bound.reach else {
            let content = margin.content().max(Int::ONE);
            let margin = margin.map_coefficients(|coefficient| coefficient.div_floor(&content));
            return if scev.implies(&context, &margin) {
                Some(None)
            } else {
                self.entry.nonnegative(&margin).map(Some)
            };
        };
        let (step, reach) = (step * &-sign, Int::from(self.lanes? - 1));
        if [Int::ZERO, reach].iter().all(|count| scev.implies(&context, &(&margin - &step * count))) {
            return Some(None);
        }
        let needed = Bound { fixed: Poly::default(), reach: Some((step, last.clone())) };
        Some(Some(apply(Operator::Le, [self.bound(&needed)?, self.poly(&margin)?])))
    }

    fn bound(&mut self, bound: &Bound) -> Option<Term> {
        let fixed = self.poly(&bound.fixed)?;
        let Some((step, last)) = &bound.reach else { return Some(fixed) };
        let count = apply(Operator::Min, [Term::Constant((self.lanes? - 1).into()), self.poly(last)?]);
        Some(apply(Operator::Add, [apply(Operator::Mul, [self.poly(step)?, count]), fixed]))
    }
}

/// Whether constants alone show that a window is empty or, if the gap `is_zero`, that it lacks zero.
fn is_closed([lows, highs]: [&[Bound]; 2], is_zero: bool) -> bool {
    let zero = is_zero.then(|| Bound { fixed: Poly::default(), reach: None });
    itertools::iproduct!(lows.iter().chain(&zero), highs.iter().chain(&zero)).any(|(low, high)| {
        low.reach == high.reach && (&high.fixed - &low.fixed).as_constant().is_some_and(Int::is_negative)
    })
}
