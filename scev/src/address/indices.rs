//! Whether a subscript fits the index width of an address.
//!
//! It does where the facts at the access bound it: in `for (i = 0; i < n; i++) a[i][j]`, the count bounds `i`.

use depan_solver::Int;

use super::Address;
use crate::integer::{Interval, Monomial, Poly};
use crate::proof::Source;
use crate::prover::Prover;
use crate::sign::Sign;

fn has_counter(monomial: &Monomial) -> bool {
    monomial.iter().any(|symbol| symbol.as_counter().is_some())
}

impl Address {
    /// Whether a polynomial fits the index width of an address, read with `sign`, whenever the access is executed.
    /// An unsigned one must also never step down.
    pub(crate) fn index_fits(&self, prover: &Prover<'_>, index: &Poly, sign: Sign) -> bool {
        prover.count_query(false);
        if let Some(constant) = index.as_constant().and_then(Int::to_i64)
            && self.width() >= i64::BITS
        {
            return sign == Sign::Signed || constant >= 0;
        }
        let steps_down = |(monomial, coefficient): &(Monomial, Int)| coefficient.is_negative() && has_counter(monomial);
        (sign == Sign::Signed || !index.terms().iter().any(steps_down))
            && prover.implies_within(self.context(), index, &Interval::of_type(sign, self.width()))
    }

    /// The reason for [`Self::index_fits`], for an address that rests on no conditions.
    pub(crate) fn why_index_fits(&self, prover: &Prover<'_>, index: &Poly, sign: Sign) -> Option<Source> {
        if !self.conditions().is_empty() || !self.index_fits(prover, index, sign) {
            return None;
        }
        let range = Interval::of_type(sign, self.width());
        let varies = index.terms().iter().any(|(monomial, _)| has_counter(monomial));
        let by_guards = if varies { Source::Induction } else { Source::Ranges };
        let tiers = [(&self.guards, by_guards), (&self.flagged, Source::Flags), (self.context(), Source::Allocation)];
        let by_intervals = tiers.iter().find(|(context, _)| prover.interval(index, context).is_within(&range));
        let by_solver = || tiers.iter().find(|(context, _)| prover.implies_within(context, index, &range));
        by_intervals.or_else(by_solver).map(|&(_, source)| source)
    }
}
