//! Which ranges the graph's `no-overlap` check of a pair compares, and on which loop it sits.
//!
//! The ranges cover the outermost loop that they can, so that the check removes the most vectors. They cover all the
//! accesses to each array if they can, so that two arrays need one check. The check sits on the outermost loop at which
//! its values are known, which may lie inside the loop that the ranges cover. Its outcome is then the same on each entry,
//! since the ranges do not change in the loop that they cover, and one of the two accesses cannot run without it.

use depan_ir::LoopId;
use depan_scev::{ExprId, Kind, Scev};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::candidate::Candidate;
use super::overlap::{WrittenRange, no_overlap, share_address_space};
use super::ranges::{ByteRange, ends_throughout};
use super::terms::TermWriter;
use super::views::Views;
use crate::access::{Common, Names, Nest, SiteId, Sites};

/// Two sites in a nest whose accesses get checks.
#[derive(Clone, Copy)]
pub(crate) struct PairInNest<'s> {
    pub sites: &'s Sites,
    pub site_ids: [SiteId; 2],
    pub nest: Nest,
}

/// A position among the distinct ranges.
type RangeId = usize;

/// The byte ranges of one function, and the checks between them, each made when it is first asked for.
pub(super) struct Overlaps<'a> {
    names: Names<'a>,
    ranges: IndexSet<ByteRange, FxBuildHasher>,
    /// By site and by the loop that the range covers.
    site_ranges: FxHashMap<(SiteId, LoopId), Option<RangeId>>,
    /// By base and by the loop that the range covers.
    array_ranges: FxHashMap<(ExprId, LoopId), Option<RangeId>>,
    /// By the range and by the loop that a check on it sits on.
    written: FxHashMap<(RangeId, LoopId), Option<WrittenRange>>,
    /// By the ranges and by the loop that the check sits on.
    checks: FxHashMap<([RangeId; 2], LoopId), Option<Candidate>>,
}

impl<'a> Overlaps<'a> {
    pub fn new(names: Names<'a>) -> Self {
        Self {
            names,
            ranges: IndexSet::default(),
            site_ranges: FxHashMap::default(),
            array_ranges: FxHashMap::default(),
            written: FxHashMap::default(),
            checks: FxHashMap::default(),
        }
    }

    /// The outermost level from which some checks keep two sites apart, and those checks.
    pub fn separate(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        pair: PairInNest<'_>,
        common: &Common<'_>,
    ) -> Option<(usize, Vec<Candidate>)> {
        let PairInNest { sites, site_ids, nest } = pair;
        if !share_address_space(scev.function(), site_ids.map(|site| &sites.all[site])) {
            return None;
        }
        for level in 0..common.last_level() {
            let Some(overlap_check) = self.check_at_level(scev, views, pair, common, level) else { continue };
            // The ranges are those of the views, so they are right only under the checks of the views' offsets.
            let mut checks = Vec::new();
            for site in site_ids {
                checks.extend_from_slice(&views.of(scev, sites, site, nest)?.offset_checks);
            }
            checks.push(overlap_check);
            return Some((level, checks));
        }
        None
    }

    /// The check that two sites are apart throughout their common loop at `level`.
    fn check_at_level(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        pair: PairInNest<'_>,
        common: &Common<'_>,
        level: usize,
    ) -> Option<Candidate> {
        let PairInNest { sites, site_ids: [first, second], nest } = pair;
        let within = common.loops[level];
        let of_sites = [
            self.site_range(scev, views, sites, first, nest, within)?,
            self.site_range(scev, views, sites, second, nest, within)?,
        ];
        let of_arrays = self.array_ranges(scev, views, pair, within);

        let block_of = |site: SiteId| scev.function()[sites.all[site].location.instruction].block;
        let mut loops_around = scev.flow().nest_of(block_of(first)?);
        loops_around.extend_from_slice(&scev.flow().nest_of(block_of(second)?)[common.loops.len()..]);
        for ranges in of_arrays.into_iter().chain([of_sites]) {
            for &id in &loops_around[level..] {
                if let Some(check) = self.check_on_loop(scev, ranges, id) {
                    return Some(check);
                }
            }
        }
        None
    }

    fn check_on_loop(&mut self, scev: &mut Scev<'_>, ranges: [RangeId; 2], id: LoopId) -> Option<Candidate> {
        if let Some(known) = self.checks.get(&(ranges, id)) {
            return known.clone();
        }
        for range in ranges {
            let write = || WrittenRange::of(&mut TermWriter { scev, id }, &self.names, &self.ranges[range]);
            self.written.entry((range, id)).or_insert_with(write);
        }
        let [first, second] = ranges.map(|range| self.written[&(range, id)].as_ref());
        let check = first.zip(second).and_then(|both| no_overlap(id, both.into())).map(Candidate::from);
        self.checks.insert((ranges, id), check.clone());
        check
    }

    /// The bytes that a site touches in one entry to a loop.
    fn site_range(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        sites: &Sites,
        site: SiteId,
        nest: Nest,
        within: LoopId,
    ) -> Option<RangeId> {
        let footprint = sites.all[site].footprint.as_ref()?;
        let address = &footprint.address;
        let Kind::Unknown(base) = *scev.expr(address.base()).kind() else { return None };
        if !scev.is_invariant(address.base(), within) || !scev.flow().contains(within, address.context().block()) {
            return None;
        }
        *self.site_ranges.entry((site, within)).or_insert_with(|| {
            let view = views.of(scev, sites, site, nest)?;
            let ends = ends_throughout(scev, &view.context, &view.offset, &(&view.offset + &footprint.size), within)?;
            Some(self.ranges.insert_full(ByteRange { base, ends, wraparound: address.wraparound() }).0)
        })
    }

    /// The ranges of the two arrays that a pair's sites are in. `None` if they are in the same array, or if either has no range.
    fn array_ranges(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        PairInNest { sites, site_ids, nest }: PairInNest<'_>,
        within: LoopId,
    ) -> Option<[RangeId; 2]> {
        let [first, second] = site_ids.map(|site| sites.all[site].base());
        if first == second {
            return None;
        }
        Some([
            self.array_range(scev, views, sites, first?, nest, within)?,
            self.array_range(scev, views, sites, second?, nest, within)?,
        ])
    }

    /// A range that includes that of each site on a base, among the sites that have one.
    fn array_range(
        &mut self,
        scev: &mut Scev<'_>,
        views: &mut Views<'_>,
        sites: &Sites,
        base: ExprId,
        nest: Nest,
        within: LoopId,
    ) -> Option<RangeId> {
        if let Some(&known) = self.array_ranges.get(&(base, within)) {
            return known;
        }
        let mut union: Option<ByteRange> = None;
        for &site in &sites.arrays[&(base, nest)] {
            let Some(range) = self.site_range(scev, views, sites, site, nest, within) else { continue };
            let range = &self.ranges[range];
            match &mut union {
                Some(union) => union.include(&range.ends, range.wraparound),
                None => union = Some(range.clone()),
            }
        }
        let id = union.map(|union| self.ranges.insert_full(union).0);
        self.array_ranges.insert((base, within), id);
        id
    }
}
