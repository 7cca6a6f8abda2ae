//! Each memory location with its address and shape, as the SCEV core and the delinearizer give them.

use std::ops::Range;

use depan_ir::{LoopId, ModRef, ValueId};
use depan_scev::{ExprId, Scev};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use typed_index_collections::{TiSlice, TiVec};

use super::classes;
use super::coverage::Coverage;
use super::entries::Entries;
use super::footprint::{Coordinates, Footprint};
use super::layout::{Layout, Nest};
use super::naming::Names;
use super::site_id::SiteId;
use crate::alias::{Memory, MemoryLocation};
use crate::limits::{Limit, Limits, Reached};
use crate::report::AccessId;

/// Sites on one base: all of them or, where that would make too many pairs, those in one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Group {
    base: ExprId,
    within: Option<LoopId>,
}

/// How many sites only read, and how many write.
#[derive(Default)]
struct SiteCounts {
    reads: u64,
    writes: u64,
}

impl SiteCounts {
    fn pairs_with_a_write(&self) -> u64 {
        self.writes * self.reads + self.writes * (self.writes + 1) / 2
    }
}

/// One location of an access.
#[derive(Debug)]
pub(crate) struct Site {
    pub location: MemoryLocation,
    pub access: AccessId,
    pub footprint: Option<Footprint>,
    /// The sites that it is compared with by address.
    pub group: Option<Group>,
    /// The first site of its [class](super::classes).
    pub class: SiteId,
    /// Whether it is the first of a class of several.
    pub stands_for_others: bool,
}

impl Site {
    pub fn base(&self) -> Option<ExprId> {
        self.footprint.as_ref().map(|footprint| footprint.address.base())
    }

    pub fn writes(&self) -> bool {
        self.location.effect.contains(ModRef::WRITE)
    }
}

/// The accesses of a function and their locations.
#[derive(Debug)]
pub(crate) struct Sites {
    pub all: TiVec<SiteId, Site>,
    /// The sites of an access have consecutive ids.
    ranges: TiVec<AccessId, Range<SiteId>>,
    /// The sites that share a base and a nest, and so a shape.
    pub arrays: FxHashMap<(ExprId, Nest), Vec<SiteId>>,
    /// The bases that have too many pairs in some nest.
    pub crowded: FxHashSet<ExprId>,
}

/// The instructions that are listed as accesses, in text order.
pub(crate) fn access_instructions(function: &depan_ir::Function<'_>, locations: &[MemoryLocation]) -> Vec<ValueId> {
    let mut touching = locations.iter().map(|location| location.instruction).peekable();
    let is_listed = |&value: &ValueId| {
        let locations = std::iter::from_fn(|| touching.next_if_eq(&value)).count() > 0;
        locations
            || function[value].op.access().is_some()
            || (function[value].promoted && function.promoted_access(value).is_some())
    };
    function.instructions().filter(is_listed).collect()
}

/// What is known of some accesses before their addresses are.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'s> {
    pub names: &'s Names<'s>,
    pub memory: &'s Memory,
    pub layout: &'s Layout,
    pub limits: &'s Limits,
    pub entries: Entries,
    pub coverage: &'s Coverage,
}

impl Sites {
    pub(super) fn new(
        scev: &mut Scev<'_>,
        surroundings: Surroundings<'_>,
        locations: &[MemoryLocation],
        instructions: &TiSlice<AccessId, ValueId>,
    ) -> Self {
        let Surroundings { names, layout, limits, .. } = surroundings;
        let mut sites = Sites {
            all: TiVec::with_capacity(locations.len()),
            ranges: TiVec::with_capacity(instructions.len()),
            arrays: FxHashMap::default(),
            crowded: FxHashSet::default(),
        };
        let mut locations = locations.iter().peekable();
        for (access, &instruction) in instructions.iter_enumerated() {
            let start = sites.all.next_key();
            while let Some(location) = locations.next_if(|location| location.instruction == instruction) {
                sites.add_location(scev, surroundings, location, access);
            }
            sites.ranges.push(start..sites.all.next_key());
        }
        for (&(base, _), members) in &sites.arrays {
            find_shape(scev, &mut sites.all, members, &names.declared_strides(scev, base), limits);
        }
        sites.group(layout, limits.get(Limit::ComparedPairs));
        sites.note_uncounted_exits(scev, layout, limits.count(Limit::Exits));
        if !scev.flow().has_irreducible_cycles() {
            for members in sites.arrays.values() {
                find_classes(&mut sites.all, members, layout);
            }
        }
        sites
    }

    /// Adds the site of a location, or one for each base that it may go through.
    fn add_location(
        &mut self,
        scev: &mut Scev<'_>,
        surroundings: Surroundings<'_>,
        location: &MemoryLocation,
        access: AccessId,
    ) {
        let Surroundings { memory, layout, entries, coverage, .. } = surroundings;
        if layout.places[access].as_ref().is_some_and(|place| !coverage.needs_address(place)) {
            return self.add_site(scev, *location, access, None);
        }
        let nest = layout.places[access].as_ref().and_then(|place| place.nest());
        let first = self.all.len();
        let unfinished_before = scev.stats().unfinished_proofs;
        // The function's graph describes each location by one base. Only a plan can make use of several.
        let alternatives = if entries == Entries::All { None } else { Footprint::of_alternatives(scev, location) };
        if let Some(alternatives) = alternatives {
            for (chosen, footprint) in alternatives {
                self.add_site(scev, memory.through(location, chosen), access, Some(footprint));
            }
        } else {
            let footprint = Footprint::of(scev, location);
            self.add_site(scev, *location, access, footprint);
        }
        let lost = Reached::when(scev.stats().unfinished_proofs > unfinished_before, Limit::ProofSteps);
        for site_id in (first..self.all.len()).map(SiteId::from) {
            let Some(footprint) = &mut self.all[site_id].footprint else { continue };
            footprint.reached |= lost;
            if let Some(nest) = nest {
                self.arrays.entry((footprint.address.base(), nest)).or_default().push(site_id);
            }
        }
    }

    /// Adds a site, unless it would be undefined for it to run.
    fn add_site(&mut self, scev: &Scev<'_>, location: MemoryLocation, access: AccessId, footprint: Option<Footprint>) {
        if !location.ordered && footprint.as_ref().is_some_and(|footprint| footprint.leads_nowhere(scev)) {
            return;
        }
        let class = self.all.next_key();
        self.all.push(Site { location, access, footprint, group: None, class, stands_for_others: false });
    }

    /// An exit that gets no count may be what bounds the iterations of the accesses in its loop.
    fn note_uncounted_exits(&mut self, scev: &mut Scev<'_>, layout: &Layout, most: usize) {
        let flow = scev.flow();
        let is_past = |&id: &LoopId| flow[id].exits.len() > most && scev.trip_count(id).exits.len() > most;
        let past: FxHashSet<LoopId> = flow.loop_ids().filter(is_past).collect();
        for site in &mut self.all {
            if let (Some(footprint), Some(place)) = (&mut site.footprint, &layout.places[site.access]) {
                footprint.reached |= Reached::when(place.loops.iter().any(|id| past.contains(id)), Limit::Exits);
            }
        }
    }

    /// Gives each site its group: that of the outermost loop in which its base has at most `most` pairs.
    fn group(&mut self, layout: &Layout, most: u64) {
        for site in &mut self.all {
            site.group = site.base().map(|base| Group { base, within: None });
        }
        // `None` stands for the whole nest, and the loops follow from the outermost inwards.
        let around =
            |site: &Site| std::iter::once(None).chain(layout.place(site.access).loops.iter().copied().map(Some));
        for (&(base, _), members) in &self.arrays {
            if (members.len() as u64).pow(2) <= most {
                continue;
            }
            let mut counts = FxHashMap::<Option<LoopId>, SiteCounts>::default();
            for site in members.iter().map(|&site_id| &self.all[site_id]) {
                for within in around(site) {
                    let count = counts.entry(within).or_default();
                    if site.writes() {
                        count.writes += 1;
                    } else {
                        count.reads += 1;
                    }
                }
            }
            let fits = |within: &Option<LoopId>| counts[within].pairs_with_a_write() <= most;
            for &site_id in members {
                self.all[site_id].group = around(&self.all[site_id]).find(fits).map(|within| Group { base, within });
            }
            if !fits(&None) {
                self.crowded.insert(base);
            }
        }
    }

    pub fn of(&self, access: AccessId) -> &[Site] {
        &self.all[self.ranges[access].clone()].raw
    }

    pub fn ids_of(&self, access: AccessId) -> impl ExactSizeIterator<Item = SiteId> + Clone + use<> {
        let Range { start, end } = self.ranges[access];
        (usize::from(start)..usize::from(end)).map(SiteId::from)
    }

    /// The distinct groups of the locations of an access.
    pub fn groups_of(&self, access: AccessId) -> SmallVec<[Group; 1]> {
        let mut groups: SmallVec<_> = self.of(access).iter().filter_map(|site| site.group).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// The footprint that an access is described by: that of its write, if it has several.
    pub fn main_footprint(&self, access: AccessId) -> Option<&Footprint> {
        self.of(access).iter().min_by_key(|site| !site.writes())?.footprint.as_ref()
    }
}

/// Gives the sites of one array their subscripts. `declared` has the strides of its type, if that has rows.
fn find_shape(scev: &Scev<'_>, all: &mut TiSlice<SiteId, Site>, members: &[SiteId], declared: &[u64], limits: &Limits) {
    let shaped = |&site_id: &SiteId| {
        let footprint = all[site_id].footprint.as_ref()?;
        let (size, address) = (footprint.constant_size().filter(|&size| size > 0)?, &footprint.address);
        Some((site_id, depan_delin::Site::new(address.offset(), address.context(), size)))
    };
    let is_simple =
        |&site_id: &SiteId| all[site_id].footprint.iter().all(|footprint| footprint.address.offset().terms().len() < 2);
    if declared.is_empty() && members.iter().all(is_simple) {
        return;
    }
    let (site_ids, sites): (Vec<_>, Vec<_>) = members.iter().filter_map(shaped).unzip();
    let (unfinished, is_crowded) = (scev.stats().unfinished_proofs, sites.len() > limits.count(Limit::ShapedAccesses));
    let mut shapes = if is_crowded { Vec::new() } else { depan_delin::delinearize(scev, &sites, declared) }.into_iter();
    let is_cut_short = scev.stats().unfinished_proofs > unfinished;
    for site_id in site_ids {
        let Some(footprint) = &mut all[site_id].footprint else { continue };
        if let Some(subscripts) = shapes.next() {
            footprint.coordinates = Coordinates::of(&subscripts.validated()).map(Box::new);
            footprint.subscripts = subscripts;
        }
        // Constant strides are compared exactly without a shape.
        if !footprint.address.offset().is_linear() && footprint.coordinates.is_none() {
            footprint.reached |=
                Reached::when(is_crowded, Limit::ShapedAccesses) | Reached::when(is_cut_short, Limit::ProofSteps);
        }
    }
}

/// Gives the sites of one array their classes.
fn find_classes(all: &mut TiSlice<SiteId, Site>, members: &[SiteId], layout: &Layout) {
    let members = members.iter().filter_map(|&site_id| {
        let site = &all[site_id];
        let place = layout.place(site.access);
        if place.is_reentered {
            return None;
        }
        let footprint = site.footprint.as_ref()?;
        Some(classes::Member { site: site_id, innermost_loop: place.loops.last().copied(), footprint })
    });
    for repeat in classes::find_repeats(members) {
        all[repeat.site].class = repeat.first_of_class;
        all[repeat.first_of_class].stands_for_others = true;
    }
}
