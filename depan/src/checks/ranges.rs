//! Checks that the bytes which two accesses touch in a loop do not overlap.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{End, ExprId, Poly, Scev, Sign};
use depan_solver::Int;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Checker;
use super::extremes::{extremes, keep_extreme};
use super::terms::{Entry, apply};
use crate::analysis::Separation;
use crate::layout::{Common, Nest};
use crate::pairs::Found;
use crate::sites::Sites;
use crate::{Check, CheckKind, Operator, Term};

/// Two arrays in one object are told from a shifted use of one array by being at least this many iterations apart.
const LEAST_FIELD_DISTANCE: u64 = 16;

/// The bytes that some accesses touch, as offsets from their base.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Span {
    base: ExprId,
    /// Candidates for the first byte, and for the one past the last.
    ends: [Vec<Poly>; 2],
    width: u32,
    /// Whether base plus offset is known to be the address itself, and not just congruent to it.
    is_exact: bool,
}

#[derive(Default)]
pub(super) struct Memo {
    of_sites: FxHashMap<(usize, LoopId), Option<Span>>,
    of_arrays: FxHashMap<(ExprId, LoopId), Option<Span>>,
    checks: FxHashMap<([Span; 2], LoopId), Option<Check>>,
}

impl Checker<'_> {
    fn span(&mut self, scev: &mut Scev<'_>, sites: &Sites, site: usize, nest: Nest, within: LoopId) -> Option<Span> {
        if let Some(known) = self.ranges.of_sites.get(&(site, within)) {
            return known.clone();
        }
        let footprint = sites.all[site].footprint.as_ref()?;
        let address = &footprint.address;
        if !scev.flow().contains(within, address.context().block()) || !scev.is_invariant(address.base(), within) {
            return None;
        }
        let span = self.view(scev, sites, site, nest).and_then(|view| {
            let first = extremes(scev, &view.context, &view.offset, End::Min, within)?;
            let last = extremes(scev, &view.context, &(&view.offset + &footprint.size), End::Max, within)?;
            Some(Span {
                base: address.base(),
                ends: [first, last],
                width: address.width(),
                is_exact: address.is_exact(),
            })
        });
        self.ranges.of_sites.entry((site, within)).or_insert(span).clone()
    }

    /// The span of all accesses to a base in a loop that have one, so that two arrays need one check.
    fn array_span(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        base: ExprId,
        nest: Nest,
        within: LoopId,
    ) -> Option<Span> {
        if let Some(known) = self.ranges.of_arrays.get(&(base, within)) {
            return known.clone();
        }
        let spans = sites.arrays[&(base, nest)].iter().filter_map(|&site| self.span(scev, sites, site, nest, within));
        let whole = spans.reduce(|mut whole, part| {
            for ((candidates, more), end) in whole.ends.iter_mut().zip(part.ends).zip([End::Min, End::Max]) {
                more.into_iter().for_each(|bound| keep_extreme(candidates, bound, end));
            }
            Span { is_exact: whole.is_exact && part.is_exact, ..whole }
        });
        self.ranges.of_arrays.entry((base, within)).or_insert(whole).clone()
    }

    /// The checks that keep two touches apart throughout the outermost common loop for which there are any.
    pub fn separate(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        positions: [usize; 2],
        nest: Nest,
        common: &Common<'_>,
    ) -> Option<(usize, Vec<Check>)> {
        // One byte may have a different address in each address space.
        let [first, second] =
            positions.map(|site| sites.all[site].touch.pointer.map(|pointer| scev.function()[pointer].ty));
        (first == second).then_some(())?;
        common.loops[..common.last_level()].iter().enumerate().find_map(|(level, &within)| {
            let own = [
                self.span(scev, sites, positions[0], nest, within)?,
                self.span(scev, sites, positions[1], nest, within)?,
            ];
            let whole = (own[0].base != own[1].base)
                .then(|| own.each_ref().map(|span| self.array_span(scev, sites, span.base, nest, within)));
            let whole = whole.and_then(|[a, b]| Some([a?, b?]));
            let views = positions.map(|site| self.view(scev, sites, site, nest));
            let inner = views
                .iter()
                .flatten()
                .flat_map(|view| scev.flow().nest_of(view.context.block()).into_iter().skip(level));
            let places: Vec<LoopId> = inner.unique().collect();
            let check = itertools::iproduct!(whole.into_iter().chain([own]), places)
                .find_map(|(spans, id)| self.overlap_check(scev, spans, id))?;
            Some((
                level,
                views.iter().flatten().flat_map(|view| view.offset_checks.iter().cloned()).chain([check]).collect(),
            ))
        })
    }

    pub fn separation(&mut self, from_level: usize, checks: Vec<Check>) -> Separation {
        let (checks, is_assumed) = self.register(checks);
        Separation { from_level, checks, is_assumed }
    }

    fn overlap_check(&mut self, scev: &mut Scev<'_>, spans: [Span; 2], id: LoopId) -> Option<Check> {
        let names = &self.names;
        let make = |(spans, id): &([Span; 2], LoopId)| {
            let mut entry = Entry { scev, id: *id };
            let mut limits = Vec::new();
            let mut ranges = Vec::new();
            for span in spans {
                let base = entry.expression(span.base, Sign::Unsigned)?;
                let first = apply(Operator::Add, [base.clone(), entry.extreme(&span.ends[0], End::Min)?]);
                let end = apply(Operator::Add, [base, entry.extreme(&span.ends[1], End::Max)?]);
                // Ranges that stay inside the address space cannot meet by wrapping round it.
                if !span.is_exact {
                    limits.push(apply(Operator::Le, [Term::Constant(Int::ZERO), first.clone()]));
                    limits.push(apply(Operator::Le, [end.clone(), Term::Constant(Int::pow2(span.width))]));
                }
                ranges.push((first, end));
            }
            ranges.sort();
            limits.sort();
            let [a, b] = [0, 1].map(|at| format!("[{}, {})", names.term(&ranges[at].0), names.term(&ranges[at].1)));
            let apart = [(0, 1), (1, 0)]
                .map(|(low, high)| apply(Operator::Le, [ranges[low].1.clone(), ranges[high].0.clone()]));
            let condition = apply(Operator::And, std::iter::once(apply(Operator::Or, apart)).chain(limits));
            Some(Check {
                text: format!("bytes {a} and {b} do not overlap"),
                ..names.check(CheckKind::NoOverlap, *id, condition)
            })
        };
        self.ranges.checks.entry((spans, id)).or_insert_with_key(make).clone()
    }

    /// Two arrays inside one object, such as the fields of a struct, meet only if a loop runs off the end of the first.
    pub(super) fn separate_fields(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        positions: [usize; 2],
        nest: Nest,
        common: &Common<'_>,
        found: &mut Found,
    ) {
        let is_far = found.vectors.iter().flatten().all(|vector| vector.min_distance >= Some(LEAST_FIELD_DISTANCE));
        let &[within] = common.loops else { return };
        let start = |site: usize| array_start(scev, sites.all[site].touch.pointer?, within);
        if is_far
            && let [Some(a), Some(b)] = positions.map(start)
            && a != b
            && scev
                .trip_count(within)
                .total
                .limit()
                .is_some_and(|count| !matches!(scev.expr(count).kind(), depan_scev::Kind::Constant(_)))
            && let Some((_, checks)) = self.separate(scev, sites, positions, nest, common)
        {
            self.narrow(found, Found::default(), checks);
        }
    }
}

/// The invariant pointer that a loop indexes from.
fn array_start(scev: &mut Scev<'_>, mut pointer: ValueId, within: LoopId) -> Option<ExprId> {
    for _ in 0..8 {
        let expr = scev.expression(pointer)?;
        match scev.function()[pointer].op {
            _ if scev.is_invariant(expr, within) => return Some(expr),
            Op::Gep { base, .. } => pointer = base,
            _ => break,
        }
    }
    None
}
