//! Divides an index into a row and a column, and validates the column.

use depan_scev::symbolic::Fact;
use depan_scev::{Context, End, Monomial, Poly, Scev};
use depan_solver::Int;

use crate::candidates::leading_term;

/// How many rows an invariant part of the index may be moved by, in the order tried.
const SHIFTS: [i64; 5] = [0, -1, 1, -2, 2];

/// How sure it must be that a column stays in its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// The facts prove it.
    Validated,
    /// The facts do not rule it out.
    Plausible,
}

/// An end of a row.
#[derive(Clone, Copy)]
enum Edge {
    Start,
    End,
}

/// `index = number · size + column`.
pub(crate) struct Row {
    pub number: Poly,
    pub column: Poly,
    /// The margins of the column within its row that were not shown to be non-negative.
    pub unproved: Vec<Poly>,
}

impl Row {
    /// The division in which `span` elements from the column on stay in the row, as surely as `demand` asks.
    pub fn of(
        scev: &Scev<'_>,
        context: &Context,
        index: &Poly,
        size: &Poly,
        span: &Int,
        demand: Demand,
    ) -> Option<Row> {
        let (number, column) = divide(index, size);
        let shifts = shifts_to_try(scev, context, &column, size);
        // The shifts that may still be validated.
        let mut open = shifts.clone();
        let mut fallback = None;
        for shift in &shifts {
            let is_open = open.contains(shift);
            let wants_fallback = demand == Demand::Plausible && fallback.is_none();
            if !is_open && !wants_fallback {
                continue;
            }
            let number = number.clone() + shift;
            let column = &column - size * shift;
            let room = size - &column - span;
            if is_open {
                // The margin that the move has narrowed goes first: if it fails, that closes the remaining shifts.
                let mut margins = [(Edge::Start, &column), (Edge::End, &room)];
                if shift.is_negative() && size.as_constant().is_none() {
                    margins.reverse();
                }
                // A valid row has a positive size, so moving further the same way cannot mend a margin.
                let failed = margins.into_iter().find(|(_, margin)| !scev.implies(context, margin));
                match failed {
                    None => return Some(Row { number, column, unproved: Vec::new() }),
                    Some((Edge::Start, _)) => open.retain(|other| other < shift),
                    Some((Edge::End, _)) => open.retain(|other| other > shift),
                }
            }
            let margins = [&column, &room];
            if wants_fallback && margins.iter().all(|margin| is_plausible(scev, context, margin)) {
                let unproved = margins.into_iter().filter(|margin| !scev.implies(context, margin)).cloned().collect();
                fallback = Some(Row { number, column, unproved });
            }
        }
        fallback
    }
}

/// The numbers of rows by which `column` may have to be moved to lie in a row of `size`, likeliest first.
fn shifts_to_try(scev: &Scev<'_>, context: &Context, column: &Poly, size: &Poly) -> Vec<Int> {
    let Some(size) = size.as_constant() else { return SHIFTS.map(Int::from).into() };
    // Where the column can go without bound, it is taken to start in its row.
    let least = scev.bound(context, column, End::Min).filter(|least| (column.constant() - least).abs() < size.shl(1));
    let shift = least.as_ref().unwrap_or(column.constant()).div_floor(size);
    // `a[i][n - 3]` counts back from an extent, and not from the end of the row before.
    let is_extent = |(monomial, coefficient): &(Monomial, Int)| {
        coefficient.is_positive() && monomial.iter().all(|symbol| symbol.as_counter().is_none())
    };
    let counts_back = shift == -1 && column.constant().shl(2).abs() <= *size && column.terms().iter().any(is_extent);
    if counts_back { vec![Int::ZERO, shift] } else { vec![shift] }
}

/// Whether some arguments could keep the margin from going negative.
fn is_plausible(scev: &Scev<'_>, context: &Context, margin: &Poly) -> bool {
    let only_counters = scev.leaves(margin).all(|leaf| leaf.as_counter().is_some());
    let ties_to_a_value = |row: &Poly| {
        scev.leaves(row).any(|leaf| leaf.as_counter().is_none())
            && scev.leaves(row).any(|leaf| scev.leaves(margin).any(|other| other == leaf))
    };
    // Where constants alone bound the counters, no argument changes whether the margin holds.
    let is_decided = || {
        only_counters
            && scev.interval(margin, context).magnitude().is_some_and(|most| most.bit_length() < 24)
            && !scev.relations(context).filter_map(Fact::as_row).any(ties_to_a_value)
    };
    scev.implies(context, margin) || !(is_decided() || scev.implies(context, &(-margin - 1)))
}

/// `(quotient, remainder)` with `index = quotient · size + remainder`, and small coefficients in the remainder.
///
/// # Panics
///
/// If `size` is zero.
pub fn divide(index: &Poly, size: &Poly) -> (Poly, Poly) {
    let quotient = match size.as_constant() {
        Some(size) => index.map_coefficients(|coefficient| (coefficient + (size - 1).shr(1)).div_floor(size)),
        None => {
            let (factors, leading) = leading_term(size);
            let divisible = index.terms().iter().filter(|(_, coefficient)| coefficient.is_multiple_of(&leading));
            Poly::collect(divisible.filter_map(|(monomial, coefficient)| {
                Some((without(monomial, &factors)?, coefficient.div_floor(&leading)))
            }))
        }
    };
    let remainder = index - &quotient * size;
    (quotient, remainder)
}

fn without(monomial: &Monomial, factors: &Monomial) -> Option<Monomial> {
    factors.iter().try_fold(monomial.clone(), |rest, &factor| rest.without(factor))
}
