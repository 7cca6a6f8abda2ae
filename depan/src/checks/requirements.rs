//! From margins that must not be negative at an access to checks on entry to its loops.

use depan_ir::LoopId;
use depan_scev::symbolic::{Fact, RuntimeCheck};
use depan_scev::{Context, Definition, End, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::extremes::extremes;
use super::offer::Offer;
use super::terms::Entry;
use crate::access::Names;
use crate::report::{Check, CheckKind};

/// `margin >= 0`, on entry to a loop.
#[derive(Clone, Debug)]
pub(super) struct Requirement {
    kind: CheckKind,
    id: LoopId,
    margin: Poly,
}

impl RuntimeCheck for Requirement {}

impl RuntimeCheck for Check {}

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
        let is_data = |leaf: Symbol| {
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
    let is_pointless = nest.iter().any(|&id| confines_to_one_iteration(scev, context, &required, id));
    if is_pointless { None } else { Some(required) }
}

/// Whether the requirements on a loop and around it keep a point from being reached in its second iteration, as `n <= nb`
/// does in a loop over blocks of `nb`. Only a loop that has nothing to gain would pass such checks.
fn confines_to_one_iteration(scev: &Scev<'_>, context: &Context, required: &[Requirement], id: LoopId) -> bool {
    let on_entry = required.iter().filter(|requirement| scev.flow().encloses(requirement.id, id));
    let margins: Vec<Poly> = on_entry.map(|requirement| requirement.margin.clone()).collect();
    if margins.is_empty() {
        return false;
    }
    let in_second = second_iteration(scev, context, id, &margins);
    scev.excludes(context, &[&margins[..], &in_second].concat()) && !scev.excludes(context, &in_second)
}

/// What is not negative in the second iteration of a loop. To the prover a product is a variable of its own, so this also
/// spells out the products that tie the iteration to the symbols of `margins`.
fn second_iteration(scev: &Scev<'_>, context: &Context, id: LoopId, margins: &[Poly]) -> Vec<Poly> {
    let counter = Symbol::counter(id);
    let past_second = Poly::from(counter) - 1;
    // `counter * nb` is `nb`.
    let steps = margins.iter().flat_map(Poly::symbols).unique().map(Poly::from);
    let zeros = steps.map(|step| step * &past_second).chain([past_second.clone()]);
    let mut known: Vec<Poly> = zeros.flat_map(|zero| [-&zero, zero]).collect();
    // If the count `n / nb` has to be positive, then `(n / nb) * nb` is at least `nb`.
    let bounds = scev.relations(context).filter_map(Fact::as_row).filter(|row| row.symbols().contains(&counter));
    for symbol in bounds.flat_map(Poly::symbols).unique() {
        if let Definition::Quotient(_, divisor) = scev.definition(symbol)
            && divisor.as_constant().is_none()
            && scev.excludes(context, &[&known[..], &[-Poly::from(symbol)]].concat())
        {
            known.push((Poly::from(symbol) - 1) * divisor);
        }
    }
    known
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
