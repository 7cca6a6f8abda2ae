//! Bounds on a polynomial over all iterations of a loop, in terms of what does not change in it.

use depan_ir::LoopId;
use depan_scev::symbolic::Fact;
use depan_scev::{Context, Definition, End, Poly, Scev, Symbol};
use depan_solver::Int;

/// The most polynomials in one bound, and the most replacements on the way to it.
const MAX_CANDIDATES: usize = 8;
const MAX_STEPS: usize = 64;

/// A value that changes from one iteration to the next is replaced by its range only if that is at most this wide.
const MAX_USEFUL_RANGE: i64 = 1 << 16;

/// Invariants of the loop of which the least is at most `poly` (for [`End::Min`]), or the greatest at least `poly`,
/// at every execution of the point in one entry to the loop.
pub(crate) fn extremes(scev: &Scev<'_>, context: &Context, poly: &Poly, end: End, within: LoopId) -> Option<Vec<Poly>> {
    let (mut pending, mut found) = (vec![poly.clone()], Vec::new());
    for _ in 0..MAX_STEPS {
        let Some(poly) = pending.pop() else { return Some(found) };
        // Bounds speak of outer counters only, so derived symbols go first and then the innermost counter.
        let varying = poly.symbols().filter(|&symbol| !scev.is_invariant_symbol(symbol, within));
        let Some(symbol) =
            varying.max_by_key(|symbol| symbol.as_counter().map_or(u32::MAX, |id| scev.flow()[id].depth))
        else {
            keep_extreme(&mut found, poly, end);
            (found.len() <= MAX_CANDIDATES).then_some(())?;
            continue;
        };
        let (factor, rest) = poly.split(symbol);
        if factor.symbols().any(|other| other == symbol) {
            return None;
        }
        let ends: &[End] = match () {
            _ if scev.implies(context, &factor) => &[end],
            _ if scev.implies(context, &-&factor) => &[end.opposite()],
            _ => &[End::Min, End::Max],
        };
        for &end in ends {
            pending
                .extend(bounds(scev, context, symbol, end, within)?.into_iter().map(|bound| bound * &factor + &rest));
        }
    }
    None
}

/// Adds a candidate for an extreme, unless one that differs from it by a constant makes it pointless.
pub(super) fn keep_extreme(candidates: &mut Vec<Poly>, poly: Poly, end: End) {
    match candidates.iter_mut().find(|other| other.terms() == poly.terms()) {
        Some(other) if (poly.constant() < other.constant()) == (end == End::Min) => *other = poly,
        Some(_) => {}
        None => candidates.push(poly),
    }
}

/// Polynomials of which the extreme one bounds the symbol.
fn bounds(scev: &Scev<'_>, context: &Context, symbol: Symbol, end: End, within: LoopId) -> Option<Vec<Poly>> {
    let own = Poly::from(symbol);
    match scev.definition(symbol) {
        Definition::Counter(_) if end == End::Min => Some(vec![scev.bound(context, &own, end)?.into()]),
        &Definition::Counter(id) => last_iteration(scev, context, id).map(|last| vec![last]),
        Definition::Extremum(kind, a, b) if *kind != end => {
            Some(vec![if scev.is_invariant_poly(a, within) { a } else { b }.clone()])
        }
        Definition::Extremum(_, a, b) | Definition::Choice(_, a, b) => Some(vec![a.clone(), b.clone()]),
        definition => {
            let range = scev.interval(&own, context);
            let is_narrow =
                range.low.as_ref().zip(range.high.as_ref()).is_some_and(|(low, high)| high - low <= MAX_USEFUL_RANGE);
            match definition {
                _ if is_narrow => Some(vec![range.end(end)?.clone().into()]),
                // Without a wrap the value is no smaller, and a quotient is no larger than its dividend.
                Definition::Wrap { value, low, .. }
                    if end == End::Max && scev.implies(context, &(value.clone() - low)) =>
                {
                    Some(vec![value.clone()])
                }
                Definition::Wrap { value, low, modulus }
                    if end == End::Min && scev.implies(context, &(-value + (low + modulus - 1))) =>
                {
                    Some(vec![value.clone()])
                }
                Definition::Quotient(dividend, _) if scev.implies(context, dividend) => {
                    Some(vec![if end == End::Max { dividend.clone() } else { Poly::default() }])
                }
                _ => None,
            }
        }
    }
}

/// The most useful upper bound of a counter: a simple one, and not one that only says that a type does not overflow.
fn last_iteration(scev: &Scev<'_>, context: &Context, id: LoopId) -> Option<Poly> {
    let counter = Symbol::counter(id);
    let rows = scev.relations(context).filter_map(Fact::as_row).map(|row| row.split(counter));
    let symbolic = rows
        .filter(|(factor, rest)| *factor == Poly::from(-1) && scev.is_invariant_poly(rest, id))
        .map(|split| split.1);
    let constant = scev.interval(&counter.into(), context).high.filter(|high| *high < Int::pow2(24));
    let cost = |bound: &Poly| {
        let derived = bound.symbols().filter(|&symbol| scev.definition(symbol).operands().next().is_some()).count();
        (
            bound.constant().bit_length() > 24,
            !bound.is_linear(),
            derived,
            bound.as_constant().is_some(),
            bound.constant().clone(),
        )
    };
    symbolic.chain(constant.map(Poly::from)).min_by_key(cost).filter(|bound| bound.constant().bit_length() <= 24)
}
