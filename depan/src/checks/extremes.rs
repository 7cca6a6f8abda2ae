//! Bounds on a polynomial over all iterations of a loop, in terms of what does not change in it.
//!
//! For `0 <= i < n`, the greatest value of `i*s` is at most the greater of `0` and `(n - 1)*s`.
//!
//! # Why they are bounds
//!
//! The symbols that change are replaced one at a time. A polynomial that is linear in a symbol takes its extreme at an
//! end of the symbol's range. The sign of the symbol's factor tells which end; if that is not known, both are kept.

use depan_ir::LoopId;
use depan_scev::symbolic::Fact;
use depan_scev::{Context, Definition, End, Poly, Scev, Symbol};
use depan_solver::Int;

/// The most polynomials in one bound, and the most replacements on the way to it.
const MAX_CANDIDATES: usize = 8;
const MAX_STEPS: usize = 64;

/// A value that changes from one iteration to the next is replaced by its range only if that is at most this wide.
const MAX_USEFUL_RANGE: i64 = 1 << 16;

/// A bound on a counter whose constant has more bits than this only says that a type does not overflow.
const MAX_COUNT_BITS: u32 = 24;

/// Invariants of the loop of which the least is at most `poly` (for [`End::Min`]), or the greatest at least `poly`,
/// at every execution of the point in one entry to the loop.
pub(crate) fn extremes(scev: &Scev<'_>, context: &Context, poly: &Poly, end: End, within: LoopId) -> Option<Vec<Poly>> {
    let mut pending = vec![poly.clone()];
    let mut candidates = Vec::new();
    for _ in 0..MAX_STEPS {
        let Some(poly) = pending.pop() else { return Some(candidates) };
        let Some(symbol) = next_to_replace(scev, &poly, within) else {
            keep_extreme(&mut candidates, poly, end);
            if candidates.len() > MAX_CANDIDATES {
                return None;
            }
            continue;
        };
        let (factor, rest) = poly.split(symbol);
        let is_linear = factor.symbols().all(|other| other != symbol);
        if !is_linear {
            return None;
        }
        let symbol_ends: &[End] = if scev.implies(context, &factor) {
            &[end]
        } else if scev.implies(context, &-&factor) {
            &[end.opposite()]
        } else {
            &[End::Min, End::Max]
        };
        for &symbol_end in symbol_ends {
            for bound in bounds_of_symbol(scev, context, symbol, symbol_end, within)? {
                pending.push(bound * &factor + &rest);
            }
        }
    }
    None
}

/// A symbol that changes in the loop. The bounds of a counter speak only of outer counters, so derived symbols go first
/// and then the innermost counter.
fn next_to_replace(scev: &Scev<'_>, poly: &Poly, within: LoopId) -> Option<Symbol> {
    let varying = poly.symbols().filter(|&symbol| !scev.is_invariant_symbol(symbol, within));
    varying.max_by_key(|symbol| symbol.as_counter().map_or(u32::MAX, |id| scev.flow()[id].depth))
}

/// Adds a candidate for an extreme. Of two that differ by a constant, only the one nearer to `end` stays.
pub(super) fn keep_extreme(candidates: &mut Vec<Poly>, poly: Poly, end: End) {
    let Some(alike) = candidates.iter_mut().find(|known| known.terms() == poly.terms()) else {
        candidates.push(poly);
        return;
    };
    let is_further_out = match end {
        End::Min => poly.constant() < alike.constant(),
        End::Max => poly.constant() > alike.constant(),
    };
    if is_further_out {
        *alike = poly;
    }
}

/// Polynomials of which the extreme one bounds the symbol at `end`.
fn bounds_of_symbol(scev: &Scev<'_>, context: &Context, symbol: Symbol, end: End, within: LoopId) -> Option<Vec<Poly>> {
    match scev.definition(symbol) {
        Definition::Counter(_) if end == End::Min => Some(vec![scev.bound(context, &symbol.into(), end)?.into()]),
        &Definition::Counter(id) => Some(vec![last_iteration(scev, context, id)?]),
        // Either operand bounds a minimum from above and a maximum from below, and an invariant one needs no more work.
        Definition::Extremum(kind, left, right) if *kind != end => {
            let operand = if scev.is_invariant_poly(left, within) { left } else { right };
            Some(vec![operand.clone()])
        }
        Definition::Extremum(_, left, right) | Definition::Choice(_, left, right) => {
            Some(vec![left.clone(), right.clone()])
        }
        _ => {
            let bound = end_of_narrow_range(scev, context, symbol, end)
                .or_else(|| bound_by_operand(scev, context, symbol, end))?;
            Some(vec![bound])
        }
    }
}

/// One end of a symbol's range, if that range is narrow enough for a check to pass, as that of a byte is.
fn end_of_narrow_range(scev: &Scev<'_>, context: &Context, symbol: Symbol, end: End) -> Option<Poly> {
    let range = scev.interval(&symbol.into(), context);
    if range.high.as_ref()? - range.low.as_ref()? > MAX_USEFUL_RANGE {
        return None;
    }
    Some(range.end(end)?.clone().into())
}

/// A bound on a wrapped value or a quotient, in terms of what is wrapped or divided.
fn bound_by_operand(scev: &Scev<'_>, context: &Context, symbol: Symbol, end: End) -> Option<Poly> {
    match scev.definition(symbol) {
        Definition::Wrap { value, low, modulus } => {
            // A value that is not below the range can only wrap down, and one that is not above it can only wrap up.
            let margin = match end {
                End::Max => value.clone() - low,
                End::Min => -value + (low + modulus - 1),
            };
            if scev.implies(context, &margin) { Some(value.clone()) } else { None }
        }
        // The quotient of a non-negative dividend lies between zero and that dividend.
        Definition::Quotient(dividend, _) if scev.implies(context, dividend) => match end {
            End::Max => Some(dividend.clone()),
            End::Min => Some(Poly::default()),
        },
        _ => None,
    }
}

/// The most useful upper bound of a counter: a simple one, and not one that only says that a type does not overflow.
fn last_iteration(scev: &Scev<'_>, context: &Context, id: LoopId) -> Option<Poly> {
    let counter = Symbol::counter(id);
    // A fact `bound - counter >= 0` gives a bound.
    let facts = scev.relations(context).filter_map(Fact::as_row).map(|row| row.split(counter));
    let symbolic = facts
        .filter(|(factor, rest)| *factor == Poly::from(-1) && scev.is_invariant_poly(rest, id))
        .map(|(_, bound)| bound);
    let constant = scev.interval(&counter.into(), context).high.map(Poly::from);
    let useful = symbolic.chain(constant).filter(|bound| bound.constant().bit_length() <= MAX_COUNT_BITS);
    useful.min_by_key(|bound| Complexity::of(scev, bound))
}

/// How unwelcome a bound is in a check. Earlier fields count for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Complexity {
    has_products: bool,
    derived_symbols: usize,
    /// A constant bound is that of the longest run, and so asks too much of a short one.
    is_constant: bool,
    constant_term: Int,
}

impl Complexity {
    fn of(scev: &Scev<'_>, bound: &Poly) -> Complexity {
        let is_derived = |&symbol: &Symbol| scev.definition(symbol).operands().next().is_some();
        Complexity {
            has_products: !bound.is_linear(),
            derived_symbols: bound.symbols().filter(is_derived).count(),
            is_constant: bound.as_constant().is_some(),
            constant_term: bound.constant().clone(),
        }
    }
}
