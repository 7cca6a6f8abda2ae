//! The system that says that two instances of one level overlap.

use depan_scev::symbolic::{Executions, Model};
use depan_scev::{Context, Poly, Scev, Source, Symbol};
use depan_solver::{Int, Linear};

use super::comparison::Comparison;
use super::facts::add_domain;
use super::pair::Pair;
use super::products::Products;
use crate::report::Reason;

pub(crate) struct Overlap<'m> {
    pub model: Model<'m>,
    pub(super) products: Products,
    /// Why solutions may not be real.
    pub reason: Option<Reason>,
    /// Why the offsets do not wrap round the address space between the instances, if the core has shown that.
    pub no_wrap: Option<Source>,
    pub may_wrap: bool,
    /// Whether subscripts were compared, and not flat offsets.
    pub by_subscripts: bool,
}

impl<'m> Overlap<'m> {
    /// The system that says only that both instances run.
    pub(super) fn of_domain(scev: &'m Scev<'m>, mut executions: Executions<'m, Context>, pair: &Pair<'_>) -> Self {
        add_domain(&mut executions, scev.flow(), pair, &[]);
        let (model, products) = (executions.into_model(), Products::default());
        Overlap { model, products, reason: None, no_wrap: None, may_wrap: false, by_subscripts: false }
    }

    pub fn new(scev: &'m Scev<'m>, pair: &'m Pair<'m>, level: usize) -> Self {
        Self::of(scev, pair, Comparison::new(scev, pair, level))
    }

    pub(super) fn of(scev: &'m Scev<'m>, pair: &'m Pair<'m>, comparison: Comparison<'m>) -> Self {
        let ([a, b], Comparison { mut executions, sizes, window }) = (&pair.sides, comparison);
        add_domain(&mut executions, scev.flow(), pair, &[a.offset, b.offset, a.size, b.size]);
        let (model, wraps) = executions.compare_offsets(window);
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
            overlap.reason = overlap.reason.filter(|&reason| reason == Reason::NonAffine).or(Some(Reason::MayWrap));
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

    /// The first instance's `first` less the second instance's `second`.
    fn difference(&mut self, scev: &Scev<'_>, first: &Poly, second: &Poly) -> Linear {
        let gap = self.model.plainest(first - self.model.second(second));
        let is_data = |leaf: Symbol| leaf.as_counter().is_none() && !self.model.is_shared(leaf);
        let reason = match () {
            _ if scev.leaves(&gap).any(is_data) => Some(Reason::NonAffine),
            _ if gap.symbols().any(|symbol| scev.may_overflow(symbol) && !self.model.is_shared(symbol)) => {
                Some(Reason::MayWrap)
            }
            _ if gap
                .terms()
                .iter()
                .any(|term| term.0.iter().filter(|&&symbol| !self.model.is_shared(symbol)).count() > 1) =>
            {
                Some(Reason::NonAffine)
            }
            _ if gap.symbols().any(|symbol| !self.model.is_linearly_defined(symbol)) => Some(Reason::NonAffine),
            _ if !gap.is_linear() => Some(Reason::UnvalidatedShape),
            _ => None,
        };
        self.reason = self.reason.or(reason);
        self.products.linear(&mut self.model, &gap)
    }

    /// The second instance's iteration of a loop less the first's.
    pub fn distance(&mut self, first: depan_ir::LoopId, second: depan_ir::LoopId) -> Linear {
        let mut distance = Linear::default();
        distance.add_term(self.model.iteration(first, false), &-Int::ONE);
        distance.add_term(self.model.iteration(second, true), &Int::ONE);
        distance
    }
}
