//! Accesses whose bytes in one iteration all lie before those of later ones, though no stride says so.
//!
//! # Why they do not meet
//!
//! This is the range test of Blume and Eigenmann. In iteration `k`, the source stays below a polynomial `end(k)` and the sink
//! from `first(k)` on. If `end(k) <= first(k + 1)`, and `first` never falls, no later sink reaches the source. The mirror
//! image serves a loop that moves down. The core proves that both stay [near their base](NearBase), so offsets
//! that differ are bytes that differ.
//!
//! ```c
//! for (j = 0; j < n; j++) for (i = 0; i <= j; i++) packed[j * (j + 1) / 2 + i] = 0;
//! ```

use depan_ir::LoopId;
use depan_scev::symbolic::NearBase;
use depan_scev::{Definition, End, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;

use crate::access::Footprint;
use crate::checks::extremes;

/// The most symbols of a dividend that is tried for being even.
const MAX_SYMBOLS: usize = 4;

/// Whether no instance of `source` meets one of `sink` in a later iteration.
pub(super) fn are_apart(scev: &mut Scev<'_>, id: LoopId, [source, sink]: [&Footprint; 2]) -> bool {
    let counter = Symbol::counter(id);
    let is_curved = |access: &Footprint| {
        let (factor, rest) = access.address.offset().split(counter);
        scev.leaves(&factor).chain(scev.leaves(&rest)).contains(&counter)
    };
    let has_one_base = source.address.base() == sink.address.base() && scev.is_invariant(source.address.base(), id);
    if has_one_base
        && is_curved(source)
        && is_curved(sink)
        && let Some(source) = source.near_base(scev)
        && let Some(sink) = sink.near_base(scev)
    {
        return are_offsets_apart(scev, id, source, sink);
    }
    false
}

/// Whether the offsets of `sink` in later iterations lie all above, or all below, those of `source`.
fn are_offsets_apart(scev: &mut Scev<'_>, id: LoopId, source: NearBase<'_>, sink: NearBase<'_>) -> bool {
    let counter = Symbol::counter(id);
    // Those between the two go on to another.
    let [latch] = scev.flow()[id].latches[..] else { return false };
    let any_iteration = scev.context_at(scev.function().terminator(latch));
    let next = |poly: &Poly| poly.substitute(|symbol| (symbol == counter).then(|| Poly::from(counter) + 1));
    let is_ordered = |end: End| {
        let onwards = |poly: Poly| if end == End::Max { poly } else { -poly };
        let (fronts, backs) = (edge(scev, id, source, end)?, edge(scev, id, sink, end.opposite())?);
        let never_returns = backs.iter().all(|back| scev.implies(&any_iteration, &onwards(next(back) - back)));
        let mut pairs = itertools::iproduct!(&fronts, &backs);
        Some(never_returns && pairs.all(|(front, back)| scev.implies(source.context(), &onwards(next(back) - front))))
    };
    [End::Max, End::Min].into_iter().any(|end| is_ordered(end) == Some(true))
}

/// Twice the bounds on one end of an access within an iteration, in terms of its number and of what does not change.
fn edge(scev: &Scev<'_>, id: LoopId, access: NearBase<'_>, end: End) -> Option<Vec<Poly>> {
    let (context, flow) = (access.context(), scev.flow());
    let offset = if end == End::Max { access.end() } else { access.offset().clone() };
    let bounds = match flow.nest_of(context.block()).into_iter().find(|&inner| flow[inner].parent == Some(id)) {
        Some(inner) => extremes(scev, context, &offset, end, inner)?,
        None => vec![offset],
    };
    bounds.iter().map(|bound| doubled(scev, id, bound)).collect()
}

/// Twice a polynomial, without its exact halves.
fn doubled(scev: &Scev<'_>, id: LoopId, poly: &Poly) -> Option<Poly> {
    let is_plain = |symbol: Symbol| symbol == Symbol::counter(id) || scev.is_invariant_symbol(symbol, id);
    let mut twice = poly * &Int::from(2);
    for half in poly.symbols().filter(|&symbol| !is_plain(symbol)).unique() {
        let (Definition::Quotient(dividend, divisor), (factor, _)) = (scev.definition(half), poly.split(half)) else {
            return None;
        };
        (*divisor == Poly::from(2) && is_even(dividend)).then_some(())?;
        twice = twice.split(half).1 + dividend * factor.as_constant()?;
    }
    let is_done = twice.symbols().all(is_plain);
    is_done.then_some(twice)
}

/// Whether a polynomial is even whatever its symbols are. Only their parities matter.
fn is_even(poly: &Poly) -> bool {
    let symbols = poly.symbols().unique().collect_vec();
    let is_even_at = |odd: Vec<&Symbol>| {
        poly.evaluate(|symbol| Some(i64::from(odd.contains(&&symbol)).into()))
            .is_some_and(|value| value.is_multiple_of(&2.into()))
    };
    symbols.len() <= MAX_SYMBOLS && symbols.iter().powerset().all(is_even_at)
}
