//! Two locations as the pair test sees them, and what it finds.

use depan_scev::symbolic::Model;
use depan_scev::{Address, Context, Poly};
use smallvec::SmallVec;

use super::decision::{Decision, Test};
use crate::access::{Accesses, AliasResult, Common, Coordinates, Footprint, SiteId, Skews};
use crate::limits::Reached;
use crate::report::{Reason, Vector};

/// One location as a test sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<'s> {
    pub address: &'s Address,
    /// The context and the offset of the address.
    pub context: &'s Context,
    pub offset: &'s Poly,
    pub size: &'s Poly,
    pub coordinates: Option<&'s Coordinates>,
    /// See [`Footprint::free_loops`].
    pub free_loops: usize,
    /// See [`Footprint::is_plain`].
    pub is_plain: bool,
    /// The limits that have cost its address something.
    pub reached: Reached,
}

impl<'s> Side<'s> {
    pub fn of(footprint: &'s Footprint) -> Self {
        let address = &footprint.address;
        Side {
            address,
            context: address.context(),
            offset: address.offset(),
            size: &footprint.size,
            coordinates: footprint.coordinates.as_deref(),
            free_loops: footprint.free_loops,
            is_plain: footprint.is_plain,
            reached: footprint.reached,
        }
    }
}

/// Two locations on one base.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'p> {
    pub sides: [Side<'p>; 2],
    pub common: Common<'p>,
    pub skews: &'p Skews,
    pub alias: AliasResult,
    /// Whether the first can run before the second at the last level, and the second before the first.
    pub can_precede: [bool; 2],
    /// Whether they are one and the same location, so that both orders have the same answer.
    pub is_self: bool,
}

/// The vectors from the first location to the second, and from the second to the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    pub vectors: [Vec<Vector>; 2],
    pub reasons: [Option<Reason>; 2],
    /// Whether the wrap count was open at some level.
    pub may_wrap: bool,
    pub reached: Reached,
    /// The test of each level that was looked at, outermost first.
    pub decisions: SmallVec<[Decision; 4]>,
    /// Whether checks that are assumed have removed some vectors.
    pub rests_on_assumption: bool,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.vectors.iter().all(Vec::is_empty)
    }

    pub(super) fn decide(&mut self, level: usize, test: Test) {
        self.decisions.push(Decision { level, test });
    }

    /// Records that neither location can be the source at a level. Of a location and itself that goes without saying.
    pub(super) fn decide_by_control_flow(&mut self, pair: &Pair<'_>, level: usize) {
        if !pair.is_self || self.decisions.is_empty() {
            self.decide(level, Test::ControlFlow);
        }
    }

    pub(super) fn add(&mut self, order: usize, vectors: impl IntoIterator<Item = Vector>, reason: Option<Reason>) {
        let before = self.vectors[order].len();
        self.vectors[order].extend(vectors);
        if self.vectors[order].len() > before {
            self.reasons[order] = Reason::of_both(self.reasons[order], reason);
        }
    }
}

impl<'p> Pair<'p> {
    /// The pair of two sites, if their addresses decide and have one base.
    pub fn of(accesses: &'p Accesses<'_>, site_ids: [SiteId; 2], alias: AliasResult) -> Option<Self> {
        let layout = &accesses.layout;
        let [first, second] = site_ids.map(|site| &accesses.sites.all[site]);
        let sides = [Side::of(first.footprint.as_ref()?), Side::of(second.footprint.as_ref()?)];
        let are_reentered = layout.place(first.access).is_reentered && layout.place(second.access).is_reentered;
        if alias.reason == Reason::Ordering || first.base() != second.base() || are_reentered {
            return None;
        }
        let common = layout.common(first.access, second.access);
        let can_precede = [
            layout.can_precede(first.access, second.access, &common),
            layout.can_precede(second.access, first.access, &common),
        ];
        Some(Pair { sides, common, skews: &accesses.skews, alias, can_precede, is_self: site_ids[0] == site_ids[1] })
    }

    /// The coordinates of both, if they are of one shape that is the same for both instances.
    pub(super) fn shared_shape(&self, model: &Model<'_>) -> Option<(&Coordinates, &Coordinates)> {
        let (first, second) = (self.sides[0].coordinates?, self.sides[1].coordinates?);
        let is_shared = first.shape == second.shape
            && first.shape.iter().flat_map(Poly::symbols).all(|symbol| model.is_shared(symbol));
        is_shared.then_some((first, second))
    }

    /// Whether the first location can be the source at a level, and the second.
    pub(super) fn orders(&self, level: usize) -> [bool; 2] {
        let [first, second] = self.can_precede.map(|can_precede| can_precede || level < self.common.last_level());
        [first, second && !self.is_self]
    }
}
