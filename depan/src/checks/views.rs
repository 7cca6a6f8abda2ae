//! Makes the [views](View) of each array: indices that do not wrap, and subscripts that stay in bounds.
//!
//! The accesses to an array in one nest are taken together, since they have to agree on its shape and can share checks.

use std::rc::Rc;

use depan_delin::Subscripts;
use depan_scev::{ExprId, Scev};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::confinement::{ConfinedAddress, confine};
use super::hoisting::{SharedChecks, in_bounds, without_overflow};
use super::strides;
use super::view::View;
use crate::access::{Coordinates, Footprint, Names, Nest, SiteId, Sites};

/// The views of the arrays of one function, each made when it is first asked for.
pub(super) struct Views<'a> {
    names: Names<'a>,
    arrays: FxHashMap<(ExprId, Nest), Array>,
}

/// Sites of one class have the same address, so the first site of each class stands for the others.
struct Array {
    views: FxHashMap<SiteId, Rc<View>>,
    /// Made only on demand, since few arrays need them.
    confined: Option<FxHashMap<SiteId, Rc<ConfinedAddress>>>,
}

impl<'a> Views<'a> {
    pub fn new(names: Names<'a>) -> Self {
        Self { names, arrays: FxHashMap::default() }
    }

    /// The view of a site, if it has an address.
    pub fn of(&mut self, scev: &mut Scev<'_>, sites: &Sites, site: SiteId, nest: Nest) -> Option<Rc<View>> {
        let key = (sites.all[site].base()?, nest);
        let array = self.arrays.entry(key).or_insert_with(|| {
            let views = views_of_array(scev, &self.names, sites, &sites.arrays[&key]);
            Array { views, confined: None }
        });
        array.views.get(&sites.all[site].class).cloned()
    }

    /// The address of a site under the further checks that keep it near its base. Its view has to be made first.
    pub fn confined(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        site: SiteId,
        nest: Nest,
    ) -> Option<Rc<ConfinedAddress>> {
        let Array { views, confined } = self.arrays.get_mut(&(sites.all[site].base()?, nest))?;
        let confined = confined.get_or_insert_with(|| confine(scev, &self.names, sites, views));
        confined.get(&sites.all[site].class).cloned()
    }
}

/// A site whose view is being made.
struct Member<'s> {
    site: SiteId,
    footprint: &'s Footprint,
    view: View,
}

/// The view of each of some sites of one array. Their checks are made together, so that neighbours share one.
fn views_of_array(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    sites: &Sites,
    site_ids: &[SiteId],
) -> FxHashMap<SiteId, Rc<View>> {
    let mut members = Vec::new();
    let mut requirements = Vec::new();
    for &site in site_ids.iter().filter(|&&site| sites.all[site].class == site) {
        let Some(footprint) = &sites.all[site].footprint else { continue };
        let (checked, required) = without_overflow(scev, &footprint.address).unzip();
        let view = View::new(&footprint.address, checked, footprint.constant_size().unwrap_or(0));
        members.push(Member { site, footprint, view });
        requirements.push(required.unwrap_or_default());
    }
    let shared = SharedChecks::new(scev, requirements.iter().flatten());
    for (member, required) in members.iter_mut().zip(&requirements) {
        member.view.offset_checks = shared.of_each(required);
    }

    // Only an access of a constant size can have coordinates.
    let mut sized = members.iter_mut().filter(|member| member.view.size > 0).collect_vec();
    let Some(base) = sized.first().map(|member| member.footprint.address.base()) else {
        return members.into_iter().map(|member| (member.site, Rc::new(member.view))).collect();
    };
    let mut sized_views = sized.iter_mut().map(|member| &mut member.view).collect_vec();
    if !strides::add_coordinates(scev, names, base, &mut sized_views) {
        add_subscripts(scev, names, &mut sized);
        // An access with a stride of its own can at least be kept apart from itself.
        for member in sized.into_iter().filter(|member| member.view.coordinates.is_none()) {
            strides::add_coordinates(scev, names, base, &mut [&mut member.view]);
        }
    }
    members.into_iter().map(|member| (member.site, Rc::new(member.view))).collect()
}

/// Gives each view its subscripts as coordinates, with the checks that keep them in their rows. Where there are no such
/// checks, a view gets only the subscripts that are proved.
fn add_subscripts(scev: &mut Scev<'_>, names: &Names<'_>, members: &mut [&mut Member<'_>]) {
    let shapes = delinearize(scev, names, members);
    let mut requirements = Vec::new();
    for (member, subscripts) in members.iter_mut().zip(shapes) {
        let margins = subscripts.obligations().iter().map(|obligation| &obligation.margin);
        let required = in_bounds(scev, &member.view.context, margins);
        member.view.coordinates =
            if required.is_some() { Coordinates::of(&subscripts) } else { Coordinates::of(&subscripts.validated()) };
        requirements.push(required.unwrap_or_default());
    }
    let shared = SharedChecks::new(scev, requirements.iter().flatten());
    for (member, required) in members.iter_mut().zip(&requirements) {
        member.view.shape_checks = shared.of_each(required);
    }
}

/// The subscripts of each view. They are found anew only if checks have changed some offset.
fn delinearize(scev: &mut Scev<'_>, names: &Names<'_>, members: &[&mut Member<'_>]) -> Vec<Subscripts> {
    if members.iter().all(|member| member.view.offset == *member.footprint.address.offset()) {
        return members.iter().map(|member| member.footprint.subscripts.clone()).collect();
    }
    let views = members.iter().map(|member| &member.view);
    let sites = views.map(|view| depan_delin::Site::new(&view.offset, &view.context, view.size)).collect_vec();
    let declared_strides = names.declared_strides(scev, members[0].footprint.address.base());
    depan_delin::delinearize(scev, &sites, &declared_strides)
}
