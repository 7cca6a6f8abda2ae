//! The system that says that two instances of one level overlap.

use depan_scev::symbolic::{Executions, Model};
use depan_scev::{Poly, Scev, Source};
use depan_solver::{Int, Linear};

use super::comparison::Comparison;
use super::decision::Test;
use super::facts::add_domain;
use super::meeting::{gap_between, reason_with_open_wraps, why_inexact};
use super::pair::Pair;
use super::products::Products;
use crate::access::Skews;
use crate::report::Reason;

pub(crate) struct Overlap<'m> {
    pub model: Model<'m>,
    pub(super) products: Products,
    /// Why solutions may not be real.
    pub reason: Option<Reason>,
    /// Why the offsets do not wrap round the address space between the instances, if the core has shown that.
    no_wrap: Option<Source>,
    pub may_wrap: bool,
    /// Whether subscripts were compared, and not flat offsets.
    by_subscripts: bool,
}

impl<'m> Overlap<'m> {
    /// The system that says only that both instances run.
    pub(super) fn of_domain(scev: &'m Scev<'m>, mut executions: Executions<'m>, pair: &Pair<'_>) -> Self {
        add_domain(&mut executions, scev.flow(), pair, &[]);
        let (model, products) = (executions.into_model(), Products::default());
        Overlap { model, products, reason: None, no_wrap: None, may_wrap: false, by_subscripts: false }
    }

    pub fn new(scev: &'m Scev<'m>, pair: &'m Pair<'m>, level: usize) -> Self {
        Self::of(scev, pair, Comparison::new(scev, pair, level))
    }

    pub(super) fn of(scev: &'m Scev<'m>, pair: &'m Pair<'m>, comparison: Comparison<'m>) -> Self {
        let ([a, b], Comparison { mut executions, sizes }) = (&pair.sides, comparison);
        add_domain(&mut executions, scev.flow(), pair, &[a.offset, b.offset, a.size, b.size]);
        let (model, wraps) = executions.compare_offsets();
        let shaped = pair.shared_shape(&model).filter(|_| wraps.is_zero());
        let mut overlap = Overlap {
            model,
            products: Products::default(),
            reason: None,
            no_wrap: wraps.source(),
            may_wrap: wraps.is_open(),
            by_subscripts: shaped.is_some(),
        };

        let distance = match shaped {
            Some((x, y)) => {
                for (first, second) in x.rows.iter().zip(&y.rows) {
                    let gap = overlap.difference(scev, first, second);
                    overlap.model.system.require_zero(gap);
                }
                overlap.difference(scev, &x.bytes, &y.bytes)
            }
            None => wraps.distance(|first, second| overlap.difference(scev, first, second)),
        };
        if wraps.is_open() {
            overlap.reason = reason_with_open_wraps(overlap.reason);
        }
        // The first starts before the second ends, and the second before the first ends.
        for (size, lead) in [(&sizes[1], distance.negated()), (&sizes[0], distance)] {
            let mut row = overlap.model.linear(size);
            row.add_constant(&-Int::ONE);
            if size.as_constant().is_none_or(|size| !size.is_positive()) {
                overlap.model.system.require_nonnegative(&row);
            }
            row.add_scaled(&lead, &Int::ONE);
            overlap.model.system.require_nonnegative(row);
        }
        overlap
    }

    /// The test that solving it makes.
    pub(super) fn test(&self) -> Test {
        Test::Solver { by_subscripts: self.by_subscripts, no_wrap: self.no_wrap }
    }

    /// The first instance's `first` less the second instance's `second`.
    fn difference(&mut self, scev: &Scev<'_>, first: &Poly, second: &Poly) -> Linear {
        let gap = gap_between(&self.model, first, second);
        self.reason = self.reason.or_else(|| why_inexact(scev, &self.model, &gap));
        self.products.linear(&mut self.model, &gap)
    }

    /// The second instance's index in a loop less the first's.
    pub(super) fn skewed_distance(&mut self, id: depan_ir::LoopId, skews: &Skews) -> Linear {
        let mut distance = self.distance(id, id);
        for (outer, factor) in skews.get(&id).into_iter().flatten() {
            distance.add_scaled(&self.distance(*outer, *outer), factor);
        }
        distance
    }

    /// The second instance's iteration of a loop less the first's.
    pub fn distance(&mut self, first: depan_ir::LoopId, second: depan_ir::LoopId) -> Linear {
        let mut distance = Linear::default();
        distance.add_term(self.model.iteration(first, false), &-Int::ONE);
        distance.add_term(self.model.iteration(second, true), &Int::ONE);
        distance
    }
}
