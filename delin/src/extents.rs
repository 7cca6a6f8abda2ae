//! One spelling for an extent that some accesses know to be positive.
//!
//! Fortran's `a(n, m)` has rows of `max(0, n)`. Inside `do i = 1, n` the core reads that as `n`, and elsewhere not, so the
//! offsets would have no factor in common. Where `n` is not negative, the two are equal.

use depan_scev::{Definition, End, Poly, Scev, Symbol};
use itertools::Itertools;

use crate::Site;

/// A value that some offset has as `max(0, value)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extent {
    value: Symbol,
    /// The symbol of `max(0, value)`.
    clamped: Symbol,
}

pub(crate) struct Extents(Vec<Extent>);

impl Extents {
    pub fn of(scev: &Scev<'_>, sites: &[Site<'_>]) -> Self {
        let clamped = |symbol: Symbol| {
            let Definition::Extremum(End::Max, a, b) = scev.definition(symbol) else { return None };
            let operand = if a.is_zero() {
                b
            } else if b.is_zero() {
                a
            } else {
                return None;
            };
            let value = operand.symbols().next()?;
            (*operand == Poly::from(value)).then_some(Extent { value, clamped: symbol })
        };
        Self(sites.iter().flat_map(|site| site.offset.symbols()).filter_map(clamped).unique().collect())
    }

    /// The offset of a site, with the clamped spelling of each extent that the site knows not to be negative.
    pub fn spell(&self, scev: &Scev<'_>, site: &Site<'_>) -> Poly {
        let is_nonnegative = |extent: &&Extent| {
            site.offset.symbols().contains(&extent.value) && scev.implies(site.context, &extent.value.into())
        };
        let nonnegative = self.0.iter().filter(is_nonnegative).collect_vec();
        if nonnegative.is_empty() {
            return site.offset.clone();
        }
        site.offset.substitute(|symbol| {
            let extent = nonnegative.iter().find(|extent| extent.value == symbol)?;
            Some(extent.clamped.into())
        })
    }
}
