//! Annotates the vectors of pairs with the checks that remove them, and gives those checks their ids.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Address, ExprId, Kind, Scev};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::candidate::Candidate;
use super::placement::{Overlaps, PairInNest};
use super::view::View;
use super::views::Views;
use crate::access::{Common, Names, Nest, Site, SiteId, Sites};
use crate::pairs::{Found, Pair, Side, Tester};
use crate::report::{Check, CheckId, CheckKind, Direction, Vector};

/// Two arrays in one object are told from a shifted use of one array by being at least this many iterations apart.
const LEAST_FIELD_DISTANCE: u64 = 16;

/// The most pointers that are looked at on the way from an element to the start of its array.
const MAX_GEP_CHAIN: usize = 8;

type CheckIds = SmallVec<[CheckId; 2]>;

/// Checks that keep two accesses apart from some level inwards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Separation {
    pub from_level: usize,
    pub checks: CheckIds,
    /// Whether all the checks are taken as true.
    pub is_assumed: bool,
}

impl Separation {
    /// Marks the vectors that the checks remove or, if the checks are assumed, removes them.
    pub fn apply(&self, vectors: &mut Vec<Vector>) {
        let is_removed = |vector: &Vector| vector.carrying_level().is_none_or(|level| level >= self.from_level);
        if self.is_assumed {
            vectors.retain(|vector| !is_removed(vector));
            return;
        }
        for vector in vectors {
            if is_removed(vector) {
                vector.unless.clone_from(&self.checks);
            }
        }
    }
}

/// Makes the checks of one function's graph, and numbers all the checks of its result.
pub(crate) struct Checker<'a> {
    names: Names<'a>,
    assumed: Vec<CheckKind>,
    /// The checks that a vector or a plan names, by id.
    used: IndexSet<Check, FxBuildHasher>,
    views: Views<'a>,
    overlaps: Overlaps<'a>,
}

impl<'a> Checker<'a> {
    pub fn new(names: Names<'a>, assumed: Vec<CheckKind>) -> Self {
        Self { names, assumed, used: IndexSet::default(), views: Views::new(names), overlaps: Overlaps::new(names) }
    }

    /// The checks that have been used, by id, without the first `known` of them.
    pub fn checks_after(&self, known: usize) -> Vec<Check> {
        self.used.iter().skip(known).cloned().collect()
    }

    /// The id of a check that a plan uses. Equal checks have one id, whoever made them.
    pub fn number(&mut self, check: Check) -> CheckId {
        CheckId::new(self.used.insert_full(check).0)
    }

    /// Tests a pair on one base again as it is under checks, and marks the vectors of `found` that are then gone.
    pub fn narrow_pair(
        &mut self,
        scev: &mut Scev<'_>,
        tester: &mut Tester<'_>,
        in_nest: PairInNest<'_>,
        pair: &Pair<'_>,
        found: &mut Found,
    ) {
        let PairInNest { sites, site_ids, nest } = in_nest;
        let [Some(first), Some(second)] = site_ids.map(|site| self.views.of(scev, sites, site, nest)) else { return };
        let views = [&*first, &*second];
        let mut checks: Vec<Candidate> =
            views.iter().flat_map(|view| view.offset_checks.iter().chain(&view.shape_checks)).cloned().collect();
        let has_new_coordinates =
            (0..2).any(|side| views[side].coordinates.is_some() && pair.sides[side].coordinates.is_none());
        if checks.is_empty() && !found.may_wrap && !has_new_coordinates {
            // The views say nothing new, so a second test would find the same.
            self.separate_fields(scev, in_nest, &pair.common, found);
            return;
        }

        let addresses = [0, 1].map(|side| views[side].checked.as_ref().unwrap_or(pair.sides[side].address));
        let mut under_checks = test_views(scev, tester, pair, views, addresses);
        if under_checks.may_wrap
            && let [Some(first), Some(second)] = site_ids.map(|site| self.views.confined(scev, sites, site, nest))
        {
            let near_base = test_views(scev, tester, pair, views, [&first.address, &second.address]);
            if near_base.vectors != under_checks.vectors {
                checks.extend(first.checks.iter().chain(&second.checks).cloned());
                under_checks = near_base;
            }
        }
        self.mark_removed(found, under_checks, checks);
        self.separate_fields(scev, in_nest, &pair.common, found);
    }

    /// The outermost level from which some checks keep two locations apart, and those checks.
    pub fn separate(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        site_ids: [SiteId; 2],
        nest: Nest,
        common: &Common<'_>,
    ) -> Option<(usize, Vec<Candidate>)> {
        self.overlaps.separate(scev, &mut self.views, PairInNest { sites, site_ids, nest }, common)
    }

    /// Puts to use the checks that [`Self::separate`] has given.
    pub fn separation(&mut self, from_level: usize, checks: Vec<Candidate>) -> Separation {
        let checks = self.ids_of(checks);
        Separation { from_level, is_assumed: self.are_assumed(&checks), checks }
    }

    /// Two arrays inside one object, such as the fields of a struct, meet only if a loop runs off the end of the first.
    /// So they get the check that two separate arrays would.
    fn separate_fields(&mut self, scev: &mut Scev<'_>, pair: PairInNest<'_>, common: &Common<'_>, found: &mut Found) {
        let Some(&outermost) = common.loops.first() else { return };
        let firm = || found.vectors.iter().flatten().filter(|vector| vector.unless.is_empty());
        if firm().next().is_some()
            && firm().all(|vector| vector.min_distance >= Some(LEAST_FIELD_DISTANCE))
            && have_different_starts(scev, pair.site_ids.map(|site| &pair.sites.all[site]), outermost)
            && has_symbolic_count(scev, outermost)
            && let Some((0, checks)) = self.overlaps.separate(scev, &mut self.views, pair, common)
        {
            let checked = found
                .vectors
                .each_mut()
                .map(|all| all.extract_if(.., |vector| !vector.unless.is_empty()).collect::<Vec<_>>());
            self.mark_removed(found, Found::default(), checks);
            found.vectors.iter_mut().zip(checked).for_each(|(all, checked)| all.extend(checked));
        }
    }

    fn ids_of(&mut self, checks: Vec<Candidate>) -> CheckIds {
        let names = self.names;
        let mut ids: CheckIds =
            checks.iter().map(|candidate| candidate.id(&names, |check| self.number(check))).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn are_assumed(&self, ids: &[CheckId]) -> bool {
        ids.iter().all(|&id| self.assumed.contains(&self.used[id.index()].kind))
    }

    /// Marks each vector of `found` that does not stay whole under `checks`, and lists the parts of it that do stay. So
    /// `[*]` may become `[=]` together with `[*] unless c0`.
    fn mark_removed(&mut self, found: &mut Found, under_checks: Found, checks: Vec<Candidate>) {
        found.reached |= under_checks.reached;
        let stays = |order: usize, vector: &Vector| under_checks.vectors[order].iter().any(|left| covers(left, vector));
        let all_stay = |order: usize| found.vectors[order].iter().all(|vector| stays(order, vector));
        if all_stay(0) && all_stay(1) {
            return;
        }
        let ids = self.ids_of(checks);
        let are_assumed = self.are_assumed(&ids);
        // Either access may be the source, and each order has its own vectors.
        for order in 0..2 {
            let (mut kept, removed): (Vec<_>, Vec<_>) =
                found.vectors[order].drain(..).partition(|vector| stays(order, vector));
            let is_part_of_removed = |part: &&Vector| {
                removed.iter().any(|vector| share_direction(vector, part))
                    && !kept.iter().any(|vector| covers(vector, part))
            };
            let parts: Vec<_> = under_checks.vectors[order].iter().filter(is_part_of_removed).cloned().collect();
            kept.extend(parts);
            if are_assumed {
                found.reasons[order] = under_checks.reasons[order];
                found.rests_on_assumption |= !ids.is_empty();
            } else {
                for mut vector in removed {
                    vector.unless.clone_from(&ids);
                    kept.push(vector);
                }
            }
            found.vectors[order] = kept;
        }
    }
}

/// The ordinary pair test, with these addresses and the coordinates of these views.
fn test_views(
    scev: &Scev<'_>,
    tester: &mut Tester<'_>,
    pair: &Pair<'_>,
    views: [&View; 2],
    addresses: [&Address; 2],
) -> Found {
    // `free_loops` and `is_plain` stay those of the unchecked address. They only choose shortcuts that widen, and accounts.
    let sides = [0, 1].map(|side| Side {
        address: addresses[side],
        context: addresses[side].context(),
        offset: addresses[side].offset(),
        coordinates: views[side].coordinates.as_ref(),
        ..pair.sides[side]
    });
    tester.test(scev, &Pair { sides, ..*pair })
}

/// Whether every pair of instances that `narrow` allows is allowed by `wide`.
pub(crate) fn covers(wide: &Vector, narrow: &Vector) -> bool {
    wide.direction.iter().zip(&narrow.direction).all(|(wide, narrow)| wide == narrow || *wide == Direction::Any)
        && wide.distance.iter().zip(&narrow.distance).all(|(wide, narrow)| wide.is_none() || wide == narrow)
        && wide.min_distance <= narrow.min_distance
}

fn share_direction(first: &Vector, second: &Vector) -> bool {
    let mut levels = first.direction.iter().zip(&second.direction);
    levels.all(|(&first, &second)| first == second || first == Direction::Any || second == Direction::Any)
}

/// Whether a loop indexes two sites from different pointers, as with `s->a[i]` and `s->b[i]`.
pub(crate) fn have_different_starts(scev: &mut Scev<'_>, sites: [&Site; 2], within: LoopId) -> bool {
    let starts = sites.map(|site| array_start(scev, site.location.pointer?, within));
    matches!(starts, [Some(first), Some(second)] if first != second)
}

/// The invariant pointer that a loop indexes from.
fn array_start(scev: &mut Scev<'_>, mut pointer: ValueId, within: LoopId) -> Option<ExprId> {
    for _ in 0..MAX_GEP_CHAIN {
        let expr = scev.expression(pointer)?;
        if scev.is_invariant(expr, within) {
            return Some(expr);
        }
        let Op::Gep { base, .. } = scev.function()[pointer].op else { return None };
        pointer = base;
    }
    None
}

/// Whether the limit on a loop's count is known only at run time. With a constant one, the pair test has decided.
fn has_symbolic_count(scev: &mut Scev<'_>, id: LoopId) -> bool {
    let limit = scev.trip_count(id).total.limit();
    limit.is_some_and(|count| !matches!(scev.expr(count).kind(), Kind::Constant(_)))
}
