//! Checks that the bytes which two accesses touch in a loop do not overlap.
//!
//! # Why they do not meet
//!
//! [`extremes`] bounds the offsets of each access over the loop. The core turns the base plus those bounds into an
//! [`AddressRange`], and names the limits under which that is right. The check has those limits, and asks that one range
//! ends before the other starts.

use depan_ir::LoopId;
use depan_scev::symbolic::{AddressRange, RangeLimit, Wraparound};
use depan_scev::{End, ExprId, Poly, Scev, Sign};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::extremes::{extremes, keep_extreme};
use super::offer::Offer;
use super::terms::{Entry, apply};
use super::views::Views;
use crate::access::{Common, Names, Nest, Sites};
use crate::report::{Check, CheckKind, Operator, Term};

/// The bytes that some accesses touch, as offsets from their base.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ByteRange {
    base: ExprId,
    /// Candidates for the first byte, and for the one past the last.
    ends: [Vec<Poly>; 2],
    wraparound: Wraparound,
}

impl ByteRange {
    /// Its addresses on entry to a loop, with the conditions under which they do not go round the address space.
    fn addresses(&self, entry: &mut Entry<'_, '_>) -> Option<(AddressRange<Term>, Vec<Term>)> {
        let base = entry.expression(self.base, Sign::Unsigned)?;
        let first = apply(Operator::Add, [base.clone(), entry.extreme(&self.ends[0], End::Min)?]);
        let end = apply(Operator::Add, [base, entry.extreme(&self.ends[1], End::Max)?]);
        let condition = |limit: &RangeLimit<Term>| match limit.clone() {
            RangeLimit::AtLeast { value, least } => apply(Operator::Le, [Term::Constant(least), value]),
            RangeLimit::AtMost { value, most } => apply(Operator::Le, [value, Term::Constant(most)]),
        };
        self.wraparound.range(first, end).accept(|limits| Some(limits.iter().map(condition).collect()))
    }
}

/// The condition that one range ends before another starts.
fn precedes(low: &AddressRange<Term>, high: &AddressRange<Term>) -> Term {
    apply(Operator::Le, [low.end().clone(), high.first().clone()])
}

/// A position among the distinct spans.
type SpanId = usize;

/// The byte ranges of one function, and the checks between them, each made when it is first asked for.
pub(super) struct Ranges<'a> {
    names: Names<'a>,
    spans: IndexSet<ByteRange, FxBuildHasher>,
    of_sites: FxHashMap<(usize, LoopId), Option<SpanId>>,
    of_arrays: FxHashMap<(ExprId, LoopId), Option<SpanId>>,
    checks: FxHashMap<([SpanId; 2], LoopId), Option<Offer>>,
}

impl<'a> Ranges<'a> {
    pub fn new(names: Names<'a>) -> Self {
        Self {
            names,
            spans: IndexSet::default(),
            of_sites: FxHashMap::default(),
            of_arrays: FxHashMap::default(),
            checks: FxHashMap::default(),
        }
    }

    fn span(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        sites: &Sites,
        site: usize,
        nest: Nest,
        within: LoopId,
    ) -> Option<SpanId> {
        let footprint = sites.all[site].footprint.as_ref()?;
        let address = &footprint.address;
        if !scev.is_invariant(address.base(), within) || !scev.flow().contains(within, address.context().block()) {
            return None;
        }
        if let Some(&known) = self.of_sites.get(&(site, within)) {
            return known;
        }
        let span = views.of(scev, sites, site, nest).and_then(|view| {
            let first = extremes(scev, &view.context, &view.offset, End::Min, within)?;
            let last = extremes(scev, &view.context, &(&view.offset + &footprint.size), End::Max, within)?;
            let range = ByteRange { base: address.base(), ends: [first, last], wraparound: address.wraparound() };
            Some(self.spans.insert_full(range).0)
        });
        *self.of_sites.entry((site, within)).or_insert(span)
    }

    /// The span of all accesses to a base in a loop that have one, so that two arrays need one check.
    fn array_span(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        sites: &Sites,
        array: (ExprId, Nest),
        within: LoopId,
    ) -> Option<SpanId> {
        if let Some(&known) = self.of_arrays.get(&(array.0, within)) {
            return known;
        }
        let parts: Vec<_> = sites.arrays[&array]
            .iter()
            .filter_map(|&site| self.span(scev, views, sites, site, array.1, within))
            .collect();
        let whole = parts.into_iter().map(|part| self.spans[part].clone()).reduce(|mut whole, part| {
            for ((candidates, more), end) in whole.ends.iter_mut().zip(part.ends).zip([End::Min, End::Max]) {
                more.into_iter().for_each(|bound| keep_extreme(candidates, bound, end));
            }
            ByteRange { wraparound: whole.wraparound.join(part.wraparound), ..whole }
        });
        let whole = whole.map(|whole| self.spans.insert_full(whole).0);
        *self.of_arrays.entry((array.0, within)).or_insert(whole)
    }

    /// The checks that keep two locations apart throughout the outermost common loop for which there are any.
    pub fn separate(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        sites: &Sites,
        positions: [usize; 2],
        nest: Nest,
        common: &Common<'_>,
    ) -> Option<(usize, Vec<Offer>)> {
        // One byte may have a different address in each address space.
        let [first, second] =
            positions.map(|site| sites.all[site].location.pointer.map(|pointer| scev.function()[pointer].ty));
        (first == second).then_some(())?;
        common.loops[..common.last_level()].iter().enumerate().find_map(|(level, &within)| {
            let own = [
                self.span(scev, views, sites, positions[0], nest, within)?,
                self.span(scev, views, sites, positions[1], nest, within)?,
            ];
            let bases = own.map(|span| self.spans[span].base);
            let whole = (bases[0] != bases[1])
                .then(|| bases.map(|base| self.array_span(scev, views, sites, (base, nest), within)));
            let whole = whole.and_then(|[a, b]| Some([a?, b?]));
            let views = positions.map(|site| views.of(scev, sites, site, nest));
            let [first, second] =
                positions.map(|site| &sites.all[site]).map(|site| scev.function()[site.location.instruction].block);
            let mut places = scev.flow().nest_of(first?);
            places.extend_from_slice(&scev.flow().nest_of(second?)[common.loops.len()..]);
            let check = itertools::iproduct!(whole.into_iter().chain([own]), &places[level..])
                .find_map(|(spans, &id)| self.overlap_check(scev, spans, id))?;
            Some((
                level,
                views.iter().flatten().flat_map(|view| view.offset_checks.iter().cloned()).chain([check]).collect(),
            ))
        })
    }

    fn overlap_check(&mut self, scev: &mut Scev<'_>, spans: [SpanId; 2], id: LoopId) -> Option<Offer> {
        let (names, distinct) = (&self.names, &self.spans);
        let make = |(spans, id): &([SpanId; 2], LoopId)| {
            let mut entry = Entry { scev, id: *id };
            let mut limits = Vec::new();
            let mut ranges = Vec::new();
            for span in spans.map(|span| &distinct[span]) {
                let (range, its_limits) = span.addresses(&mut entry)?;
                ranges.push(range);
                limits.extend(its_limits);
            }
            ranges.sort();
            limits.sort();
            let [a, b] = names.before(*id, |names| {
                [0, 1].map(|at| format!("[{}, {})", names.term(ranges[at].first()), names.term(ranges[at].end())))
            });
            let apart = [precedes(&ranges[0], &ranges[1]), precedes(&ranges[1], &ranges[0])];
            let condition = apply(Operator::And, std::iter::once(apply(Operator::Or, apart)).chain(limits));
            let text = format!("bytes {a} and {b} do not overlap");
            Some(Check { kind: CheckKind::NoOverlap, in_loop: Some(id.index()), text, condition }.into())
        };
        self.checks.entry((spans, id)).or_insert_with_key(make).clone()
    }
}
