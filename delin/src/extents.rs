//! One spelling for an extent that some accesses know to be positive.
//!
//! Fortran's `a(n, m)` has rows of `max(0, n)`. Inside `do i = 1, n` the core reads that as `n`, and elsewhere not, so the
//! offsets would have no factor in common. Where `n` is not negative, the two are equal.

use depan_scev::{Definition, End, Poly, Scev, Symbol};
use itertools::Itertools;

use crate::Site;

/// Each value that some offset has as `max(0, value)`, with that symbol.
pub(crate) struct Extents(Vec<(Symbol, Symbol)>);

impl Extents {
    pub fn of(scev: &Scev<'_>, sites: &[Site<'_>]) -> Self {
        let clamped = |symbol: Symbol| {
            let Definition::Extremum(End::Max, a, b) = scev.definition(symbol) else { return None };
            let value = if a.is_zero() { b } else { Some(a).filter(|_| b.is_zero())? };
            Some((value.symbols().next().filter(|&only| *value == Poly::from(only))?, symbol))
        };
        Self(sites.iter().flat_map(|site| site.offset.symbols()).filter_map(clamped).unique().collect())
    }

    /// The offset of a site, with each such value clamped that it knows not to be negative.
    pub fn spell(&self, scev: &Scev<'_>, site: &Site<'_>) -> Poly {
        let is_equal = |own: &&(Symbol, Symbol)| {
            site.offset.symbols().contains(&own.0) && scev.implies(site.context, &own.0.into())
        };
        let equal = self.0.iter().filter(is_equal).collect_vec();
        match equal[..] {
            [] => site.offset.clone(),
            _ => site.offset.substitute(|symbol| equal.iter().find(|own| own.0 == symbol).map(|own| own.1.into())),
        }
    }
}
