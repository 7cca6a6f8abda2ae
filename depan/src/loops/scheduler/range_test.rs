//! The range test of Blume and Eigenmann: the bytes of one iteration all lie before those of later ones, though no stride says so.
//!
//! ```c
//! for (j = 0; j < n; j++) for (i = 0; i <= j; i++) packed[j * (j + 1) / 2 + i] = 0;
//! for (lo = 0; lo < n; lo += size) for (i = lo; i < min(lo + size, n); i++) a[i] = 0;
//! ```
//!
//! # Why the accesses do not meet
//!
//! In iteration `k`, the source stays below a polynomial `end(k)` and the sink from `first(k)` on. If `end(k) <= first(k + 1)`,
//! and `first` never falls, no later sink reaches the source. The mirror image serves a loop that moves down. The core proves
//! that both stay [near their base](NearBase), so offsets that differ are bytes that differ.

use depan_ir::LoopId;
use depan_scev::symbolic::NearBase;
use depan_scev::{Context, Definition, End, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;

use crate::access::Footprint;
use crate::checks::extremes;

/// The most symbols of a dividend that is tried for being even. Each doubles the number of cases.
const MAX_SYMBOLS: usize = 4;

/// Whether no instance of `source` meets one of `sink` in a later iteration.
pub(super) fn are_apart(scev: &mut Scev<'_>, id: LoopId, source: &Footprint, sink: &Footprint) -> bool {
    let counter = Symbol::counter(id);
    // The pair test has already done all that can be done for an offset with a constant stride.
    let is_nonlinear = |access: &Footprint| {
        let (factor, rest) = access.address.offset().split(counter);
        factor.as_constant().is_none() || scev.leaves(&rest).contains(&counter)
    };
    let has_one_base = source.address.base() == sink.address.base() && scev.is_invariant(source.address.base(), id);
    if has_one_base
        && is_nonlinear(source)
        && is_nonlinear(sink)
        && let Some(source) = source.near_base(scev)
        && let Some(sink) = sink.near_base(scev)
    {
        return [End::Max, End::Min].into_iter().any(|towards| moves_past(scev, id, source, sink, towards));
    }
    false
}

/// Whether the offsets of `sink` in later iterations all lie further `towards` one end than those of `source`.
fn moves_past(scev: &mut Scev<'_>, id: LoopId, source: NearBase<'_>, sink: NearBase<'_>, towards: End) -> bool {
    // Each iteration between the source's and the sink's gets to the latch, so the facts there hold of it.
    let [latch] = scev.flow()[id].latches[..] else { return false };
    let at_latch = scev.context_at(scev.function().terminator(latch));
    let Some(fronts_of_source) = doubled_bounds(scev, id, source, towards) else { return false };
    let Some(backs_of_sink) = doubled_bounds(scev, id, sink, towards.opposite()) else { return false };

    let counter = Symbol::counter(id);
    let in_next_iteration =
        |poly: &Poly| poly.substitute(|symbol| (symbol == counter).then(|| Poly::from(counter) + 1));
    let lead = |ahead: Poly, behind: &Poly| if towards == End::Max { ahead - behind } else { -(ahead - behind) };
    let never_turns_back = |back: &Poly| {
        let advance = lead(in_next_iteration(back), back);
        // What the source knows of values that do not change holds in all iterations.
        scev.implies(&at_latch, &advance)
            || scev.is_invariant_poly(&advance, id) && scev.implies(source.context(), &advance)
    };
    backs_of_sink.iter().all(never_turns_back)
        && itertools::iproduct!(&fronts_of_source, &backs_of_sink)
            .all(|(front, back)| scev.implies(source.context(), &lead(in_next_iteration(back), front)))
}

/// Twice the bounds on one end of an access within an iteration, in terms of the counter and of what does not change.
/// Doubling gets rid of the division in `j * (j + 1) / 2`.
fn doubled_bounds(scev: &Scev<'_>, id: LoopId, access: NearBase<'_>, end: End) -> Option<Vec<Poly>> {
    let flow = scev.flow();
    let offset = if end == End::Max { access.end() } else { access.offset().clone() };
    let inner_loop = flow.nest_of(access.context().block()).into_iter().find(|&inner| flow[inner].parent == Some(id));
    let bounds = match inner_loop {
        Some(inner) => extremes(scev, access.context(), &offset, end, inner)?,
        None => vec![offset],
    };
    let bounds = bounds.into_iter().map(|bound| without_clamps(scev, id, access.context(), bound, end));
    bounds.map(|bound| doubled(scev, id, &bound)).collect()
}

/// A bound that is no nearer than another, and in which `min(lo + size, n)` has become `lo + size`.
fn without_clamps(scev: &Scev<'_>, id: LoopId, context: &Context, mut bound: Poly, end: End) -> Poly {
    for _ in 0..MAX_SYMBOLS {
        let replacement = |symbol: Symbol| {
            let factor = bound.split(symbol).0.as_constant()?.clone();
            let Definition::Extremum(kind, first, second) = scev.definition(symbol) else { return None };
            let lead = if *kind == End::Max { first - second } else { second - first };
            let operand = if (*kind == end) != factor.is_positive() {
                [first, second].into_iter().find(|operand| !scev.is_invariant_poly(operand, id))?
            } else if scev.implies(context, &lead) {
                first
            } else {
                Some(second).filter(|_| scev.implies(context, &-lead))?
            };
            Some((symbol, operand))
        };
        let Some((clamp, operand)) =
            bound.symbols().filter(|&symbol| !scev.is_invariant_symbol(symbol, id)).find_map(replacement)
        else {
            break;
        };
        bound = bound.substitute(|symbol| (symbol == clamp).then(|| operand.clone()));
    }
    bound
}

/// Twice a polynomial, with each exact half in it replaced by its dividend. `None` if anything else in it changes.
fn doubled(scev: &Scev<'_>, id: LoopId, poly: &Poly) -> Option<Poly> {
    let is_plain = |symbol: Symbol| symbol == Symbol::counter(id) || scev.is_invariant_symbol(symbol, id);
    let mut twice = poly * &Int::from(2);
    for half in poly.symbols().filter(|&symbol| !is_plain(symbol)).unique() {
        let Definition::Quotient(dividend, divisor) = scev.definition(half) else { return None };
        if *divisor != Poly::from(2) || !is_even(dividend) {
            return None;
        }
        let (factor, _) = poly.split(half);
        let (_, without_half) = twice.split(half);
        twice = without_half + dividend * factor.as_constant()?;
    }
    let is_done = twice.symbols().all(is_plain);
    is_done.then_some(twice)
}

/// Whether a polynomial is even whatever its symbols are. Only their parities matter, so each is tried as 0 and as 1.
fn is_even(poly: &Poly) -> bool {
    let symbols = poly.symbols().unique().collect_vec();
    let is_even_at = |odd: Vec<&Symbol>| {
        let value = poly.evaluate(|symbol| Some(i64::from(odd.contains(&&symbol)).into()));
        value.is_some_and(|value| value.is_multiple_of(&2.into()))
    };
    symbols.len() <= MAX_SYMBOLS && symbols.iter().powerset().all(is_even_at)
}
