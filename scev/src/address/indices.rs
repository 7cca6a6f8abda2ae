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
        let steps_down = |(monomial, coefficient): &(Monomial, Int)| coefficient.is_negative() && has_counter(monomial);
        (sign == Sign::Signed || !index.terms().iter().any(steps_down))
            && prover.implies_within(self.context(), index, &Interval::of_type(sign, self.width()))
    }

    /// The same, with the reason, for an address that rests on no conditions.
    pub(crate) fn why_index_fits(&self, prover: &Prover<'_>, index: &Poly, sign: Sign) -> Option<Source> {
        (self.conditions().is_empty() && self.index_fits(prover, index, sign)).then_some(())?;
        let range = Interval::of_type(sign, self.width());
        let by_guards =
            if index.terms().iter().any(|term| has_counter(&term.0)) { Source::Induction } else { Source::Ranges };
        let tiers = [(&self.guards, by_guards), (&self.flagged, Source::Flags), (self.context(), Source::Allocation)];
        let quickly = tiers.iter().find(|tier| prover.interval(index, tier.0).is_within(&range));
        let found = quickly.or_else(|| tiers.iter().find(|tier| prover.implies_within(tier.0, index, &range)));
        found.map(|tier| tier.1)
    }
}
