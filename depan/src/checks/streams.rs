//! An access as bytes that move along with the iterations of one loop.
//!
//! ```c
//! a[2*i + j]          // for `0 <= j < m` in an inner loop: from `8*k` to `4*m + 8*k` in iteration `k`
//! out[used++] = x;    // if only some iterations do it: from `4*used0` to `4*used0 + 4 + 4*k`
//! ```
//!
//! # Why the stream includes the access
//!
//! The offset is split into a multiple of the iteration number and a rest, and [`extremes`] bounds the rest. A *cursor*,
//! which is a phi without a closed form such as `used`, is replaced by its start plus the least or the greatest gain of
//! each iteration, as the core's `Advance` allows.

use std::cell::OnceCell;

use depan_ir::{LoopId, ValueId};
use depan_scev::symbolic::Wraparound;
use depan_scev::{Address, Context, Definition, End, ExprId, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;

use super::extremes::extremes;
use super::hoisting::{checks_around, without_overflow, without_wrap};
use super::ranges::{Ends, ends_throughout};
use crate::access::{Footprint, Names, header_phis};
use crate::report::Check;

/// In iteration `k`, the access stays between `ends[0] + k * steps[0]` and `ends[1] + k * steps[1]` from its base.
pub(crate) struct Stream {
    pub base: ExprId,
    /// The value that the base is, if there is one.
    pub leaf: Option<ValueId>,
    pub ends: Ends,
    /// The two differ only under a cursor.
    pub steps: [Poly; 2],
    pub cursor: Option<CursorGain>,
    /// Whether the place of the access is a function of the iteration number or of the cursor, so that `ends` are no mere
    /// bounds.
    pub is_tight: bool,
    /// No iteration in which the access runs has a greater number.
    pub last_iteration: Option<Poly>,
    pub context: Context,
    /// How the access may go round the address space. A cursor adds nothing to that, since the core's `Advance` holds of the integers.
    pub wraparound: Wraparound,
    /// The checks under which all this is right.
    pub checks: Vec<Check>,
    id: LoopId,
    /// The least offset of the first byte, in terms of the counters.
    least_first: Poly,
    /// The greatest offset of the byte past the last, in terms of the counters.
    greatest_end: Poly,
    range: OnceCell<Option<Ends>>,
}

/// The cursor that moves a stream.
pub(crate) struct CursorGain {
    pub phi: ValueId,
    /// The stream moves at least so far in each iteration in which its access runs.
    pub least_bytes: Poly,
}

impl Stream {
    /// `None` if the base changes in the loop, or the offset has no bounds.
    pub fn new(scev: &mut Scev<'_>, names: &Names<'_>, footprint: &Footprint, id: LoopId) -> Option<Stream> {
        let mut checks = Vec::new();
        let checked_address = checked_address(scev, names, &footprint.address, id, &mut checks);
        let address = checked_address.as_ref().unwrap_or(&footprint.address);
        let context = address.context().clone();
        let mut base = address.base();
        let mut offset = address.offset().clone();
        let mut leaf = if let Kind::Unknown(value) = *scev.expr(base).kind() { Some(value) } else { None };

        // The cursor is replaced by its start, and its gains become part of the steps.
        let cursor = Cursor::find(scev, names, address, id, &mut checks);
        let mut gains = [Poly::default(), Poly::default()];
        if let Some(cursor) = &cursor {
            gains = [&cursor.least_gain, &cursor.greatest_gain].map(|gain| Poly::from(gain * &cursor.bytes_per_unit));
            if leaf == Some(cursor.phi) {
                base = scev.expression(cursor.start)?;
                leaf = Some(cursor.start);
            } else {
                let entry = scev.context_before_loop(id);
                let current = scev.integer_value(cursor.phi, cursor.sign, &context)?;
                let start = scev.integer_value(cursor.start, cursor.sign, &entry)?;
                offset = offset + (start - current) * &cursor.bytes_per_unit;
            }
        }
        if !scev.is_invariant(base, id) {
            return None;
        }

        let counter = Symbol::counter(id);
        let (mut step, mut rest) = offset.split(counter);
        if !scev.is_invariant_poly(&step, id) {
            step = Poly::default();
            rest = offset.clone();
        }
        let ends = ends_throughout(scev, &context, &rest, &(&rest + &footprint.size), id)?;
        let [least_first, greatest_first] = gains.each_ref().map(|gain| &offset + gain.clone() * Poly::from(counter));
        let cursor = cursor.map(|cursor| {
            let gains_with_access = scev.gains_through(cursor.phi, cursor.sign, context.block());
            let least_gain = gains_with_access.map_or(cursor.least_gain, |(least, _)| least);
            CursorGain { phi: cursor.phi, least_bytes: step.clone() + least_gain * cursor.bytes_per_unit }
        });
        Some(Stream {
            base,
            leaf,
            ends,
            steps: gains.map(|gain| gain + &step),
            cursor,
            is_tight: scev.is_invariant_poly(&rest, id),
            last_iteration: last_iteration(scev, &context, id),
            wraparound: footprint.address.wraparound(),
            checks,
            id,
            least_first,
            greatest_end: greatest_first + &footprint.size,
            range: OnceCell::new(),
            context,
        })
    }

    /// The bytes of all iterations together.
    pub fn range(&self, scev: &Scev<'_>) -> Option<&Ends> {
        let compute = || ends_throughout(scev, &self.context, &self.least_first, &self.greatest_end, self.id);
        self.range.get_or_init(compute).as_ref()
    }

    /// Whether the stream has the same bytes in every iteration.
    pub(super) fn stands_still(&self) -> bool {
        self.steps.iter().all(Poly::is_zero)
    }
}

/// A bound on the number of each iteration that reaches a point, if one polynomial is enough for that.
fn last_iteration(scev: &Scev<'_>, context: &Context, id: LoopId) -> Option<Poly> {
    let candidates = extremes(scev, context, &Symbol::counter(id).into(), End::Max, id)?;
    let [only] = <[Poly; 1]>::try_from(candidates).ok()?;
    Some(only)
}

/// The address if no index in it overflows, with the checks for that added to `checks`. `None` if none can overflow, or
/// no check on this loop or around it rules that out.
fn checked_address(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    address: &Address,
    id: LoopId,
    checks: &mut Vec<Check>,
) -> Option<Address> {
    let (checked, requirements) = without_overflow(scev, address)?;
    checks.extend(checks_around(scev, names, &requirements, id)?);
    Some(checked)
}

/// A header phi without a closed form that is the base of an address, or a term of its offset.
struct Cursor {
    phi: ValueId,
    sign: Sign,
    bytes_per_unit: Int,
    start: ValueId,
    /// In units, from one iteration to the next.
    least_gain: Int,
    greatest_gain: Int,
}

impl Cursor {
    /// The cursor of an address in a loop, with the checks that it does not wrap added to `checks`.
    fn find(
        scev: &mut Scev<'_>,
        names: &Names<'_>,
        address: &Address,
        id: LoopId,
        checks: &mut Vec<Check>,
    ) -> Option<Cursor> {
        let PhiUse { phi, sign, bytes_per_unit, symbol } = PhiUse::find(scev, address, id)?;
        let conditional = scev.advance(phi, sign, address.context())?;
        let (advance, requirements) = without_wrap(scev, address.context(), conditional)?;
        // The gains have to be those of the very integer that the offset has.
        if advance.value() != symbol.map(Poly::from).as_ref() {
            return None;
        }
        checks.extend(checks_around(scev, names, &requirements, id)?);
        let (least_gain, greatest_gain) = advance.gains().clone();
        Some(Cursor { phi, sign, bytes_per_unit, start: advance.start(), least_gain, greatest_gain })
    }
}

/// How an address depends on a header phi.
struct PhiUse {
    phi: ValueId,
    sign: Sign,
    bytes_per_unit: Int,
    /// What stands for the phi in the offset. `None` if the phi is the base.
    symbol: Option<Symbol>,
}

impl PhiUse {
    fn find(scev: &Scev<'_>, address: &Address, id: LoopId) -> Option<PhiUse> {
        let is_header_phi = |value: ValueId| header_phis(scev.function(), scev.flow(), id).any(|phi| phi == value);
        if let Kind::Unknown(phi) = *scev.expr(address.base()).kind()
            && is_header_phi(phi)
        {
            return Some(PhiUse { phi, sign: Sign::Signed, bytes_per_unit: Int::ONE, symbol: None });
        }
        for symbol in address.offset().symbols() {
            if let &Definition::Value(phi, sign) = scev.definition(symbol)
                && is_header_phi(phi)
                && let (factor, _) = address.offset().split(symbol)
                && let Some(bytes_per_unit) = factor.as_constant()
                && bytes_per_unit.is_positive()
            {
                return Some(PhiUse { phi, sign, bytes_per_unit: bytes_per_unit.clone(), symbol: Some(symbol) });
            }
        }
        None
    }
}
