//! Annotates the vectors of pairs with the checks that remove them, and gives those checks their ids.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Address, ExprId, Scev};
use smallvec::SmallVec;

use super::offer::Offer;
use super::ranges::Ranges;
use super::views::Views;
use crate::access::{Common, Names, Nest, Sites};
use crate::pairs::{Found, Pair, Side, Tester};
use crate::report::{Check, CheckKind, Direction, Vector};

/// Two arrays in one object are told from a shifted use of one array by being at least this many iterations apart.
const LEAST_FIELD_DISTANCE: u64 = 16;

/// Checks that keep two accesses apart from some level inwards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Separation {
    pub from_level: usize,
    pub checks: SmallVec<[usize; 2]>,
    /// Whether all of them are taken as true.
    pub is_assumed: bool,
}

impl Separation {
    /// Marks the vectors that the checks remove or, if those are assumed, removes them.
    pub fn apply(&self, vectors: &mut Vec<Vector>) {
        vectors.retain_mut(|vector| {
            let is_removed = vector.carrying_level().is_none_or(|level| level >= self.from_level);
            if is_removed {
                vector.unless.clone_from(&self.checks);
            }
            !(is_removed && self.is_assumed)
        });
    }
}

/// Makes the checks of one function.
pub(crate) struct Checker<'a> {
    assumed: Vec<CheckKind>,
    used: indexmap::IndexSet<Check, rustc_hash::FxBuildHasher>,
    views: Views<'a>,
    ranges: Ranges<'a>,
}

impl<'a> Checker<'a> {
    pub fn new(names: Names<'a>, assumed: Vec<CheckKind>) -> Self {
        Self { assumed, used: Default::default(), views: Views::new(names), ranges: Ranges::new(names) }
    }

    /// The checks that have been used, by id.
    pub fn checks(&self) -> Vec<Check> {
        self.used.iter().cloned().collect()
    }

    /// The id of a check that a plan uses.
    pub fn number(&mut self, check: Check) -> usize {
        self.used.insert_full(check).0
    }

    /// Annotates the vectors of a pair on one base that checks would remove.
    pub fn narrow_pair(
        &mut self,
        (scev, tester): (&mut Scev<'_>, &mut Tester<'_>),
        sites: &Sites,
        positions: [usize; 2],
        nest: Nest,
        pair: &Pair<'_>,
        found: &mut Found,
    ) {
        let [Some(a), Some(b)] = positions.map(|site| self.views.of(scev, sites, site, nest)) else { return };
        let mut checks: Vec<Offer> =
            [&a, &b].iter().flat_map(|view| view.offset_checks.iter().chain(&view.shape_checks)).cloned().collect();
        if checks.is_empty() && !found.may_wrap {
            return self.separate_fields(scev, sites, positions, nest, &pair.common, found);
        }
        let views = [&a, &b];
        let mut test = |scev: &Scev<'_>, addresses: [&Address; 2]| {
            let sides = [0, 1].map(|at| Side {
                address: addresses[at],
                context: addresses[at].context(),
                offset: addresses[at].offset(),
                coordinates: views[at].coordinates.as_ref(),
                ..pair.sides[at]
            });
            tester.test(scev, &Pair { sides, ..*pair })
        };
        let mut narrow = test(scev, [0, 1].map(|at| views[at].checked.as_ref().unwrap_or(pair.sides[at].address)));
        if narrow.may_wrap
            && let [Some(first), Some(second)] = positions.map(|site| self.views.smallness(scev, sites, site, nest))
        {
            let small = test(scev, [&first.address, &second.address]);
            if small.vectors != narrow.vectors {
                checks.extend(first.checks.iter().chain(&second.checks).cloned());
                narrow = small;
            }
        }
        self.narrow(found, narrow, checks);
    }

    /// The checks that keep two locations apart, with the outermost level from which they do.
    pub fn separate(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        positions: [usize; 2],
        nest: Nest,
        common: &Common<'_>,
    ) -> Option<(usize, Vec<Offer>)> {
        self.ranges.separate(scev, &mut self.views, sites, positions, nest, common)
    }

    pub fn separation(&mut self, from_level: usize, checks: Vec<Offer>) -> Separation {
        let (checks, is_assumed) = self.register(checks);
        Separation { from_level, checks, is_assumed }
    }

    /// Two arrays inside one object, such as the fields of a struct, meet only if a loop runs off the end of the first.
    fn separate_fields(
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
        let start = |site: usize| array_start(scev, sites.all[site].location.pointer?, within);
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

    /// The ids of some checks, and whether all of them are assumed.
    fn register(&mut self, checks: impl IntoIterator<Item = Offer>) -> (SmallVec<[usize; 2]>, bool) {
        let mut ids: SmallVec<[usize; 2]> =
            checks.into_iter().map(|offer| offer.id(|check| self.used.insert_full(check.clone()).0)).collect();
        ids.sort_unstable();
        ids.dedup();
        let is_assumed = ids.iter().all(|&id| self.assumed.contains(&self.used[id].kind));
        (ids, is_assumed)
    }

    /// Marks the vectors of `wide` that `checks` narrow, and lists what is left of them beside them.
    fn narrow(&mut self, wide: &mut Found, narrow: Found, checks: Vec<Offer>) {
        wide.reached |= narrow.reached;
        let stays = |order: usize, vector: &Vector| narrow.vectors[order].iter().any(|other| covers(other, vector));
        if checks.is_empty() || (0..2).all(|order| wide.vectors[order].iter().all(|vector| stays(order, vector))) {
            return;
        }
        let (ids, is_assumed) = self.register(checks);
        for order in 0..2 {
            let (mut kept, mut removed): (Vec<_>, Vec<_>) =
                wide.vectors[order].drain(..).partition(|vector| stays(order, vector));
            let remains = |part: &&Vector| {
                removed.iter().any(|vector| meet(vector, part)) && !kept.iter().any(|vector| covers(vector, part))
            };
            let remaining: Vec<_> = narrow.vectors[order].iter().filter(remains).cloned().collect();
            kept.extend(remaining);
            if is_assumed {
                wide.reasons[order] = narrow.reasons[order];
                wide.rests_on_assumption = true;
            } else {
                removed.iter_mut().for_each(|vector| vector.unless.clone_from(&ids));
                kept.append(&mut removed);
            }
            wide.vectors[order] = kept;
        }
    }
}

/// Whether every pair of instances that `narrow` allows is allowed by `wide`.
pub(crate) fn covers(wide: &Vector, narrow: &Vector) -> bool {
    wide.direction.iter().zip(&narrow.direction).all(|(wide, narrow)| wide == narrow || *wide == Direction::Any)
        && wide.distance.iter().zip(&narrow.distance).all(|(wide, narrow)| wide.is_none() || wide == narrow)
        && wide.min_distance <= narrow.min_distance
}

/// Whether two vectors have a direction in common.
fn meet(a: &Vector, b: &Vector) -> bool {
    a.direction.iter().zip(&b.direction).all(|(a, b)| a == b || *a == Direction::Any || *b == Direction::Any)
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
