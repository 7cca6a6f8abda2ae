//! The check that the accesses to an array stay too near their base to go round the address space.
//!
//! Without `inbounds`, `a[i * stride]` may come back to the same byte in a later iteration. The core rules that out for
//! offsets within a quarter of the address space, and this check keeps them there.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use depan_ir::LoopId;
use depan_scev::{Address, Scev};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::hoisting::{SharedChecks, without_wrap};
use super::terms::apply;
use super::view::View;
use crate::access::{Names, SiteId, Sites, number};
use crate::report::{Check, CheckKind, Operator, Term};

/// An address that is too near its base to go round the address space, with the checks that keep it so.
pub(super) struct ConfinedAddress {
    pub address: Address,
    pub checks: Vec<Candidate>,
}

/// The confined address of each site of one array that can have one, by site.
pub(super) fn confine(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    sites: &Sites,
    views: &FxHashMap<SiteId, Rc<View>>,
) -> FxHashMap<SiteId, Rc<ConfinedAddress>> {
    let mut confined_sites = Vec::new();
    let mut requirements = Vec::new();
    for (&site, view) in views {
        let Some(footprint) = &sites.all[site].footprint else { continue };
        let address = view.checked.as_ref().unwrap_or(&footprint.address);
        if let Some((near, required)) = without_wrap(scev, &view.context, address.near_base(view.size)) {
            confined_sites.push((site, near));
            requirements.push(required);
        }
    }

    // Each end of each access has a bound of its own, but a reader wants one check for the array on each loop.
    let mut conditions: BTreeMap<LoopId, BTreeSet<Term>> = BTreeMap::new();
    let shared = SharedChecks::new(scev, requirements.iter().flatten());
    for requirement in requirements.iter().flatten() {
        conditions.entry(requirement.id).or_default().insert(shared.of(requirement).condition().clone());
    }
    let Some((_, any_address)) = confined_sites.first() else { return FxHashMap::default() };
    let mut check_on_loop = BTreeMap::new();
    for (id, conditions) in conditions {
        let base = names.before(id, |names| names.expression(scev, any_address.base()));
        let check = Check {
            kind: CheckKind::NoWrap,
            in_loop: Some(id),
            text: format!("offsets from {base} stay within ±{} bytes", number(&any_address.near_distance())),
            condition: apply(Operator::And, conditions),
        };
        check_on_loop.insert(id, Candidate::from(check));
    }

    let mut by_site = FxHashMap::default();
    for ((site, address), required) in confined_sites.into_iter().zip(&requirements) {
        let loops = required.iter().map(|requirement| requirement.id).unique();
        let checks = loops.map(|id| check_on_loop[&id].clone()).collect();
        by_site.insert(site, Rc::new(ConfinedAddress { address, checks }));
    }
    by_site
}
