//! What does not wrap provided that some margins are non-negative. The caller turns those into run-time checks.
//!
//! # Why the margins are enough
//!
//! A wrapped value is its argument brought into a range, so it is the argument itself where that lies in the range.
//! In `a[i + k]` with `unsigned` operands, the index is the sum itself where `i + k <= UINT_MAX`.
//!
//! Flang steps through an array of assumed shape by `(j * bytes) / 8` elements. That is `j * (bytes / 8)` if the product does not
//! wrap, and if the facts show that `bytes` is a multiple of 8.
//!
//! Two offsets within a quarter of the address space of their base differ by at most half of it. With a wrap, the
//! accesses would start at least half the address space apart, and no object is that large.

use depan_solver::Int;

use super::Address;
use crate::expr::mix;
use crate::facts::{Context, Fact, Origin};
use crate::integer::{Definition, Poly, Symbol};
use crate::proof::Conditional;
use crate::prover::Prover;

/// An index that wraps at more bits than this is one that overflows, not a ring buffer.
const OVERFLOW_BITS: u32 = 29;

const MAX_MARGINS: usize = 16;

/// What an address has beyond its proofs.
#[derive(Clone, Debug)]
pub(super) struct Assumed {
    /// Equal to the proved offset where the conditions hold.
    pub offset: Poly,
    /// Whether the conditions keep the access within [`Address::near_distance`] of its base.
    pub is_near_base: bool,
    conditions: Vec<Poly>,
}

impl Address {
    /// The polynomials that must not be negative at the access for its offset and its facts to be right.
    pub fn conditions(&self) -> &[Poly] {
        self.assumed.as_ref().map_or(&[], |assumed| &assumed.conditions)
    }

    /// How many bytes to either side of its base [`Self::near_base`] allows.
    pub fn near_distance(&self) -> Int {
        Int::pow2(self.width.saturating_sub(2))
    }

    /// The address if `size` bytes at it lie near its base. No wrap lies between two such addresses.
    pub fn near_base(&self, size: u64) -> Conditional<Address> {
        let margins = self.near_margins(&Int::from(size).into());
        Conditional::new(self.assuming(&margins, self.offset().clone(), true), margins.into())
    }

    /// The margins that are non-negative if `size` bytes at the address lie within [`Self::near_distance`] of its base.
    pub(super) fn near_margins(&self, size: &Poly) -> [Poly; 2] {
        let (offset, limit) = (self.offset(), self.near_distance());
        [offset.clone() + &limit, -(offset + size) + &limit]
    }

    pub(super) fn is_near_base(&self) -> bool {
        self.assumed.as_ref().is_some_and(|assumed| assumed.is_near_base)
    }

    fn assuming(&self, margins: &[Poly], offset: Poly, is_near_base: bool) -> Address {
        let assumed = Assumed { offset, is_near_base, conditions: [self.conditions(), margins].concat() };
        Address { assumed: Some(Box::new(assumed)), ..self.clone() }
    }
}

/// Whether a symbol is an index that wraps only by overflowing.
pub(crate) fn may_overflow(prover: &Prover<'_>, symbol: Symbol) -> bool {
    matches!(prover.definition(symbol), Definition::Wrap { modulus, .. } if modulus.bit_length() > OVERFLOW_BITS)
}

/// The address if no index in its offset overflows. `None` if none can.
pub(crate) fn without_overflow(prover: &Prover<'_>, address: &Address) -> Option<Conditional<Address>> {
    let may_change =
        |symbol| may_overflow(prover, symbol) || exact_quotient(prover, address.context(), symbol).is_some();
    if !address.offset().symbols().any(may_change) {
        return None;
    }
    let mut margins = Vec::new();
    let offset = address.offset().substitute(|symbol| match exact_quotient(prover, address.context(), symbol) {
        Some((quotient, of_product)) => {
            margins.extend(of_product);
            Some(quotient)
        }
        None => Some(unwrapped(prover, &symbol.into(), &mut margins)),
    });
    let mut assumed = address.assuming(&margins, offset, address.is_near_base());
    for margin in &margins {
        prover.record(&mut assumed.context, Fact::nonnegative(Origin::Assumed, margin.clone()));
    }
    Some(Conditional::new(assumed, margins))
}

/// `(stride * index) / divisor`, for a value `stride` and a constant `divisor`.
pub(crate) struct ScaledIndex {
    stride: Symbol,
    index: Poly,
    divisor: Int,
    /// The margins that keep the product from wrapping.
    margins: Vec<Poly>,
}

impl ScaledIndex {
    pub fn of(prover: &Prover<'_>, symbol: Symbol) -> Option<Self> {
        let Definition::Quotient(dividend, divisor) = prover.definition(symbol) else { return None };
        let mut margins = Vec::new();
        let product = unwrapped(prover, dividend, &mut margins);
        let is_value = |&factor: &Symbol| matches!(prover.definition(factor), Definition::Value(..));
        let stride = product.symbols().filter(is_value).find(|&factor| product.split(factor).1.is_zero())?;
        let (index, _) = product.split(stride);
        index.as_constant().is_none().then_some(Self {
            stride,
            index,
            divisor: divisor.as_constant()?.clone(),
            margins,
        })
    }

    /// `stride / divisor`
    pub fn steps(&self) -> Definition {
        Definition::Quotient(self.stride.into(), self.divisor.clone().into())
    }

    /// What is not negative just if the stride is a multiple of the divisor. `steps` is the symbol of [`Self::steps`].
    pub fn exactness(&self, steps: Symbol) -> Poly {
        Poly::from(steps) * &self.divisor - Poly::from(self.stride)
    }
}

/// A [`ScaledIndex`] as a product, with the margins that this needs, if the facts show its stride to be a multiple.
fn exact_quotient(prover: &Prover<'_>, context: &Context, symbol: Symbol) -> Option<(Poly, Vec<Poly>)> {
    let scaled = ScaledIndex::of(prover, symbol)?;
    // No fact can speak of a symbol that has not been made.
    let steps = prover.symbols.find(mix(scaled.steps()), &scaled.steps()).ok()?;
    prover.implies(context, &scaled.exactness(steps)).then(|| (scaled.index * Poly::from(steps), scaled.margins))
}

/// `poly` as it is if no index in it overflows, with the margins that say so.
fn unwrapped(prover: &Prover<'_>, poly: &Poly, margins: &mut Vec<Poly>) -> Poly {
    poly.substitute(|symbol| match prover.definition(symbol) {
        Definition::Wrap { value, low, modulus } if may_overflow(prover, symbol) && margins.len() < MAX_MARGINS => {
            let value = unwrapped(prover, value, margins);
            margins.extend([value.clone() - low, -&value + (low + modulus - 1)]);
            Some(value)
        }
        _ => None,
    })
}
