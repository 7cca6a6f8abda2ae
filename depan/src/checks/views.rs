//! The accesses to one array as they are under checks: indices that do not wrap, and subscripts that stay in bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use depan_ir::LoopId;
use depan_scev::symbolic::Conditional;
use depan_scev::{Address, ExprId, Poly, Scev};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::offer::Offer;
use super::requirements::{BySite, merge, require};
use super::strides;
use super::terms::apply;
use super::view::View;
use crate::access::{Coordinates, Footprint, Names, Nest, Sites, number};
use crate::report::{Check, CheckKind, Operator};

/// By the first site of each class.
struct Array {
    views: BySite<Rc<View>>,
    /// Few arrays need these.
    small: Option<BySite<Rc<ConfinedAddress>>>,
}

/// An address that is too near its base to go round the address space, with the checks that keep it so.
pub(super) struct ConfinedAddress {
    pub address: Address,
    pub checks: Vec<Offer>,
}

/// The views of the arrays of one function, each made when it is first asked for.
pub(super) struct Views<'a> {
    names: Names<'a>,
    arrays: FxHashMap<(ExprId, Nest), Array>,
}

impl<'a> Views<'a> {
    pub fn new(names: Names<'a>) -> Self {
        Self { names, arrays: FxHashMap::default() }
    }

    pub fn of(&mut self, scev: &mut Scev<'_>, sites: &Sites, site: usize, nest: Nest) -> Option<Rc<View>> {
        let key = (sites.all[site].base()?, nest);
        let array = self.arrays.entry(key).or_insert_with(|| {
            let firsts = sites.arrays[&key].iter().copied().filter(|&site| sites.all[site].class == site);
            Array::new(scev, &self.names, sites, &firsts.collect_vec())
        });
        array.views.get(&sites.all[site].class).cloned()
    }

    pub fn smallness(
        &mut self,
        scev: &mut Scev<'_>,
        sites: &Sites,
        site: usize,
        nest: Nest,
    ) -> Option<Rc<ConfinedAddress>> {
        let base = sites.all[site].base()?;
        let Array { views, small } = self.arrays.get_mut(&(base, nest))?;
        let limit = sites.all[site].footprint.as_ref()?.address.near_distance();
        let small = small.get_or_insert_with(|| {
            let each = views.iter().filter_map(|(&site, view)| {
                let address = view.checked.as_ref().unwrap_or(&sites.all[site].footprint.as_ref()?.address);
                let check = |margins: &[Poly]| require(scev, &view.context, CheckKind::NoWrap, margins);
                let (near, required) = address.near_base(view.size).accept(check)?;
                Some(((site, near), (site, required)))
            });
            let (addresses, requirements): (Vec<_>, BySite<_>) = each.unzip();
            let by_site = merge(scev, &self.names, requirements);
            // Each corner of each access has a bound of its own, but a reader wants one check for the array.
            let mut by_loop: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            by_site.values().flatten().for_each(|offer| {
                _ = by_loop.entry(offer.check().in_loop).or_default().insert(offer.check().condition.clone())
            });
            let text = |in_loop: Option<usize>| {
                let base = |names: &Names<'_>| names.expression(scev, base);
                let base = in_loop.map_or_else(|| base(&self.names), |id| self.names.before(LoopId::new(id), base));
                format!("offsets from {base} stay within ±{} bytes", number(&limit))
            };
            let whole = |in_loop| {
                Offer::from(Check {
                    kind: CheckKind::NoWrap,
                    in_loop,
                    text: text(in_loop),
                    condition: apply(Operator::And, by_loop[&in_loop].iter().cloned()),
                })
            };
            let with_checks = |(site, address)| {
                let checks = by_site[&site].iter().map(|offer| offer.check().in_loop).unique().map(whole).collect();
                (site, Rc::new(ConfinedAddress { address, checks }))
            };
            addresses.into_iter().map(with_checks).collect()
        });
        small.get(&sites.all[site].class).cloned()
    }
}

impl Array {
    fn new(scev: &mut Scev<'_>, names: &Names<'_>, sites: &Sites, members: &[usize]) -> Array {
        let mut views: Vec<(usize, &Footprint, View)> = Vec::new();
        let mut requirements = BySite::default();
        for (site, footprint) in members.iter().filter_map(|&site| Some((site, sites.all[site].footprint.as_ref()?))) {
            let conditional = scev.without_overflow(&footprint.address);
            let check = |conditional: Conditional<Address>| {
                conditional.accept(|margins| require(scev, footprint.address.context(), CheckKind::NoWrap, margins))
            };
            let (checked, required) = conditional.and_then(check).unzip();
            requirements.extend(required.map(|required| (site, required)));
            let address = checked.as_ref().unwrap_or(&footprint.address);
            let (offset, context) = (address.offset().clone(), address.context().clone());
            let size = footprint.constant_size().unwrap_or(0);
            views.push((
                site,
                footprint,
                View {
                    checked,
                    offset,
                    context,
                    size,
                    coordinates: None,
                    offset_checks: Vec::new(),
                    shape_checks: Vec::new(),
                },
            ));
        }
        let mut checks = merge(scev, names, requirements);
        views.iter_mut().for_each(|(site, _, view)| view.offset_checks = checks.remove(site).unwrap_or_default());

        let mut sized: Vec<_> = views.iter_mut().filter(|entry| entry.2.size > 0).collect();
        if !strides::separate(scev, names, &mut sized.iter_mut().map(|entry| &mut entry.2).collect::<Vec<_>>()) {
            let shapes = match sized.iter().all(|(_, footprint, view)| view.offset == *footprint.address.offset()) {
                true => sized.iter().map(|entry| entry.1.subscripts.clone()).collect(),
                false => {
                    let each =
                        sized.iter().map(|(_, _, view)| depan_delin::Site::new(&view.offset, &view.context, view.size));
                    depan_delin::delinearize(
                        scev,
                        &each.collect::<Vec<_>>(),
                        &names.declared_strides(scev, sized[0].1.address.base()),
                    )
                }
            };
            let mut requirements = BySite::default();
            for ((site, _, view), shape) in sized.iter_mut().zip(shapes) {
                let margins: Vec<_> = shape.obligations().iter().map(|obligation| obligation.margin.clone()).collect();
                let required = require(scev, &view.context, CheckKind::InBounds, &margins);
                view.coordinates =
                    if required.is_some() { Coordinates::of(&shape) } else { Coordinates::of(&shape.validated()) };
                requirements.extend(required.map(|required| (*site, required)));
            }
            let mut checks = merge(scev, names, requirements);
            sized.iter_mut().for_each(|(site, _, view)| view.shape_checks = checks.remove(site).unwrap_or_default());
            // An access with a stride of its own can at least be kept apart from itself.
            for (_, _, view) in sized.iter_mut().filter(|entry| entry.2.coordinates.is_none()) {
                strides::separate(scev, names, &mut [view]);
            }
        }
        Array { views: views.into_iter().map(|(site, _, view)| (site, Rc::new(view))).collect(), small: None }
    }
}
