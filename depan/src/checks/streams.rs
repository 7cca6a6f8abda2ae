//! An access as bytes that move along with the iterations of one loop.
//!
//! # Why it covers the access
//!
//! The offset is split into a multiple of the iteration number and a rest, and [`extremes`] bounds the rest. A cursor is
//! replaced by its start plus the least or the greatest gain of each iteration, as the core's `Advance` allows.

use std::cell::OnceCell;

use depan_ir::{LoopId, ValueId};
use depan_scev::symbolic::Wraparound;
use depan_scev::{Address, Context, Definition, End, ExprId, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;

use super::extremes::extremes;
use super::requirements::checks_for;
use crate::access::{Footprint, Names, header_phis};
use crate::report::{Check, CheckKind};

/// Candidates for a first byte, and for the byte past the last, as offsets from a base.
pub(crate) type Ends = [Vec<Poly>; 2];

/// In iteration `k`, the access stays between `ends[0] + k * steps[0]` and `ends[1] + k * steps[1]` from its base.
pub(crate) struct Stream {
    pub base: ExprId,
    /// The value that the base is, if there is one.
    pub leaf: Option<ValueId>,
    pub ends: Ends,
    pub steps: [Poly; 2],
    /// The phi that moves it, and the fewest bytes that it moves in an iteration in which it runs.
    pub cursor: Option<(ValueId, Poly)>,
    /// Whether its place is a function of the iteration number or of the cursor, so that `ends` are no mere bounds.
    pub is_tight: bool,
    /// No iteration in which it runs has a greater number.
    pub last: Option<Poly>,
    pub context: Context,
    /// That of the access. A cursor adds none, since the core's `Advance` holds of the integers.
    pub wraparound: Wraparound,
    /// Those under which all this is right.
    pub checks: Vec<Check>,
    id: LoopId,
    /// The least offset of its first byte in an iteration, and the greatest of the byte past its last.
    envelope: [Poly; 2],
    range: OnceCell<Option<Ends>>,
}

/// A header phi in an address: the bytes for each unit of it, and what is known of its gains.
struct Cursor {
    phi: ValueId,
    sign: Sign,
    scale: Int,
    start: ValueId,
    gains: (Int, Int),
}

impl Stream {
    pub fn new(scev: &mut Scev<'_>, names: &Names<'_>, footprint: &Footprint, id: LoopId) -> Option<Stream> {
        let (address, mut checks) = without_overflow(scev, names, &footprint.address, id);
        let (context, counter) = (address.context().clone(), Symbol::counter(id));
        let (mut base, mut offset) = (address.base(), address.offset().clone());
        let mut leaf = if let Kind::Unknown(value) = *scev.expr(base).kind() { Some(value) } else { None };

        let mut gains = [Poly::default(), Poly::default()];
        let cursor = find_cursor(scev, names, &address, id, &mut checks);
        if let Some(Cursor { phi, sign, ref scale, start, gains: (ref least, ref most) }) = cursor {
            gains = [least, most].map(|gain| Poly::from(gain * scale));
            if leaf == Some(phi) {
                (base, leaf) = (scev.expression(start)?, Some(start));
            } else {
                let (entry, now) = (scev.context_before_loop(id), scev.integer_value(phi, sign, &context)?);
                offset = offset + (scev.integer_value(start, sign, &entry)? - now) * scale;
            }
        }
        scev.is_invariant(base, id).then_some(())?;

        let (mut step, mut rest) = offset.split(counter);
        if !scev.is_invariant_poly(&step, id) {
            (step, rest) = (Poly::default(), offset.clone());
        }
        let ends = [
            extremes(scev, &context, &rest, End::Min, id)?,
            extremes(scev, &context, &(&rest + &footprint.size), End::Max, id)?,
        ];
        let [least, most] = gains.each_ref().map(|gain| &offset + gain.clone() * Poly::from(counter));
        let cursor = cursor.map(|Cursor { phi, sign, scale, gains, .. }| {
            let least = scev.gains_through(phi, sign, context.block()).unwrap_or(gains).0;
            (phi, step.clone() + least * scale)
        });
        Some(Stream {
            base,
            leaf,
            ends,
            steps: gains.map(|gain| gain + &step),
            cursor,
            is_tight: scev.is_invariant_poly(&rest, id),
            last: extremes(scev, &context, &counter.into(), End::Max, id).and_then(|mut only| only.pop()),
            wraparound: footprint.address.wraparound(),
            checks,
            id,
            envelope: [least, most + &footprint.size],
            range: OnceCell::new(),
            context,
        })
    }

    /// The bytes of all iterations together.
    pub fn range(&self, scev: &Scev<'_>) -> Option<&Ends> {
        let end = |at: usize, end| extremes(scev, &self.context, &self.envelope[at], end, self.id);
        self.range.get_or_init(|| Some([end(0, End::Min)?, end(1, End::Max)?])).as_ref()
    }
}

/// The address under checks that no index in it overflows, or as it is if there are none to be had.
fn without_overflow(scev: &mut Scev<'_>, names: &Names<'_>, address: &Address, id: LoopId) -> (Address, Vec<Check>) {
    let checked = scev.without_overflow(address).and_then(|conditional| {
        conditional.accept(|margins| checks_for(scev, names, address.context(), (CheckKind::NoWrap, margins), id))
    });
    checked.unwrap_or_else(|| (address.clone(), Vec::new()))
}

/// The header phi without a closed form that is the base of an address, or a term of its offset.
fn find_cursor(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    address: &Address,
    id: LoopId,
    checks: &mut Vec<Check>,
) -> Option<Cursor> {
    let (function, flow, context) = (scev.function(), scev.flow(), address.context());
    let is_own = |value: ValueId| header_phis(function, flow, id).any(|phi| phi == value);
    let (phi, sign, scale, symbol) = match *scev.expr(address.base()).kind() {
        Kind::Unknown(phi) if is_own(phi) => (phi, Sign::Signed, Int::ONE, None),
        _ => address.offset().symbols().find_map(|symbol| {
            let &Definition::Value(phi, sign) = scev.definition(symbol) else { return None };
            let scale = address.offset().split(symbol).0.as_constant().filter(|scale| scale.is_positive())?.clone();
            is_own(phi).then_some((phi, sign, scale, Some(Poly::from(symbol))))
        })?,
    };
    let conditional = scev.advance(phi, sign, context)?;
    let (advance, more) =
        conditional.accept(|margins| checks_for(scev, names, context, (CheckKind::NoWrap, margins), id))?;
    (advance.value() == symbol.as_ref()).then_some(())?;
    checks.extend(more);
    Some(Cursor { phi, sign, scale, start: advance.start(), gains: advance.gains().clone() })
}
