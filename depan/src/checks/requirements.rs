//! From margins that must not be negative at an access to checks on entry to its loops.

use depan_ir::LoopId;
use depan_scev::{Context, End, Poly, Scev};
use depan_solver::Int;
use rustc_hash::FxHashMap;

use super::terms::Entry;
use super::{Offer, extremes};
use crate::naming::Names;
use crate::{Check, CheckKind};

/// `margin >= 0`, on entry to a loop.
#[derive(Clone, Debug)]
pub(super) struct Requirement {
    kind: CheckKind,
    id: LoopId,
    margin: Poly,
}

/// By position among all sites.
pub(super) type BySite<T> = FxHashMap<usize, T>;

/// What has to hold on entry to loops around a point for these margins not to be negative there.
pub(super) fn require(
    scev: &mut Scev<'_>,
    context: &Context,
    kind: CheckKind,
    margins: &[Poly],
) -> Option<Vec<Requirement>> {
    let nest = scev.flow().nest_of(context.block());
    let mut required = Vec::new();
    for margin in margins {
        if scev.implies(context, margin) {
            continue;
        }
        // A subscript made of values that change in the nest is a guess at a shape, which real runs often break.
        let is_data = |leaf: depan_scev::Symbol| {
            leaf.as_counter().is_none() && nest.first().is_some_and(|&id| !scev.is_invariant_symbol(leaf, id))
        };
        if kind == CheckKind::InBounds && scev.leaves(margin).any(is_data) {
            return None;
        }
        let placed = nest.iter().enumerate().find_map(|(level, &within)| {
            let least = extremes(scev, context, margin, End::Min, within)?;
            let id =
                *nest[level..].iter().find(|&&id| least.iter().all(|margin| Entry { scev, id }.can_write(margin)))?;
            Some((id, least))
        });
        let (id, least) = placed?;
        let entry = scev.context_before_loop(id);
        for margin in least {
            if scev.implies(&entry, &(-&margin - 1)) {
                return None;
            }
            let content = margin.content().max(Int::ONE);
            let margin = margin.map_coefficients(|coefficient| coefficient.div_floor(&content));
            required.extend((!scev.implies(&entry, &margin)).then_some(Requirement { kind, id, margin }));
        }
    }
    Some(required)
}

/// The checks of each site. Requirements that differ by a constant become one check, the strongest.
pub(super) fn merge(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    requirements: BySite<Vec<Requirement>>,
) -> BySite<Vec<Offer>> {
    let mut check = |own: &Requirement| {
        let alike = requirements
            .values()
            .flatten()
            .filter(|other| other.id == own.id && other.margin.terms() == own.margin.terms());
        let strongest = alike.min_by_key(|other| other.margin.constant()).unwrap_or(own);
        Some(names.check(own.kind, own.id, Entry { scev, id: own.id }.nonnegative(&strongest.margin)?).into())
    };
    let each = requirements.iter().map(|(&site, required)| {
        (
            site,
            required.iter().map(|own| check(own).expect("a requirement is placed where it can be written")).collect(),
        )
    });
    each.collect()
}

/// The checks, on `within` or on loops around it, under which these margins are not negative at a point.
pub(super) fn checks_for(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    context: &Context,
    (kind, margins): (CheckKind, &[Poly]),
    within: LoopId,
) -> Option<Vec<Check>> {
    let required = require(scev, context, kind, margins)?;
    required.iter().all(|own| scev.flow().encloses(own.id, within)).then_some(())?;
    let offers = merge(scev, names, BySite::from_iter([(0, required)])).remove(&0)?;
    Some(offers.iter().map(|offer| offer.check().clone()).collect())
}

/// The text of the check that would keep a margin from being negative, if there is one.
pub(crate) fn margin_text(scev: &mut Scev<'_>, names: &Names<'_>, context: &Context, margin: &Poly) -> Option<String> {
    let required = require(scev, context, CheckKind::InBounds, std::slice::from_ref(margin))?;
    let checks = merge(scev, names, BySite::from_iter([(0, required)])).remove(&0)?;
    Some(itertools::join(checks.iter().map(|offer| &offer.check().text), " and "))
}
