//! Divides an index into a row and a column, and validates the column.

use depan_scev::symbolic::Fact;
use depan_scev::{Context, End, Monomial, Poly, Scev};
use depan_solver::Int;

use crate::candidates::leading_term;

/// How many rows an invariant part of the index may be moved by, in the order tried.
const SHIFTS: [i64; 5] = [0, -1, 1, -2, 2];

/// `index = number · size + column`.
pub(crate) struct Row {
    pub number: Poly,
    pub column: Poly,
    /// The margins of the column within its row that were not shown to be non-negative.
    pub unproved: Vec<Poly>,
}

impl Row {
    /// The division in which `span` elements from the column on stay in the row. Unless it `must_validate`, it is enough
    /// that the facts do not rule that out.
    pub fn of(
        scev: &Scev<'_>,
        context: &Context,
        index: &Poly,
        size: &Poly,
        span: &Int,
        must_validate: bool,
    ) -> Option<Row> {
        let (number, column) = divide(index, size);
        let shifts: Vec<Int> = match size.as_constant() {
            // Where the column can go without bound, it is taken to start in its row.
            Some(size) => {
                let least = scev
                    .bound(context, &column, End::Min)
                    .filter(|least| (column.constant() - least).abs() < size.shl(1));
                let shift = least.as_ref().unwrap_or(column.constant()).div_floor(size);
                // `a[i][n - 3]` counts back from an extent, and not from the end of the row before.
                let is_extent = |term: &(Monomial, Int)| {
                    term.1.is_positive() && term.0.iter().all(|own| own.as_counter().is_none())
                };
                let counts_back =
                    shift == -1 && column.constant().shl(2).abs() <= *size && column.terms().iter().any(is_extent);
                counts_back.then_some(Int::ZERO).into_iter().chain([shift]).collect()
            }
            None => SHIFTS.map(Int::from).into(),
        };
        let (mut fallback, mut open) = (None, shifts.clone());
        for shift in &shifts {
            let is_open = open.contains(shift);
            if !is_open && (must_validate || fallback.is_some()) {
                continue;
            }
            let (number, column) = (number.clone() + shift, &column - size * shift);
            let room = size - &column - span;
            let margins = [&column, &room];
            // A valid row has a positive size, so moving further the same way cannot mend a margin.
            // The margin that the move has narrowed goes first: if it fails, that closes the remaining shifts.
            let order = if shift.is_negative() && size.as_constant().is_none() { [1, 0] } else { [0, 1] };
            match is_open.then(|| order.into_iter().find(|&at| !scev.implies(context, margins[at]))) {
                Some(None) => return Some(Row { number, column, unproved: Vec::new() }),
                Some(Some(0)) => open.retain(|other| other < shift),
                Some(Some(_)) => open.retain(|other| other > shift),
                None => {}
            }
            if !must_validate && fallback.is_none() && margins.iter().all(|margin| is_plausible(scev, context, margin))
            {
                let unproved = margins.into_iter().filter(|margin| !scev.implies(context, margin)).cloned().collect();
                fallback = Some(Row { number, column, unproved });
            }
        }
        fallback
    }
}

/// Whether some arguments could keep the margin from going negative.
fn is_plausible(scev: &Scev<'_>, context: &Context, margin: &Poly) -> bool {
    let only_counters = scev.leaves(margin).all(|leaf| leaf.as_counter().is_some());
    let ties_to_a_value = |row: &Poly| {
        scev.leaves(row).any(|leaf| leaf.as_counter().is_none())
            && scev.leaves(row).any(|leaf| scev.leaves(margin).any(|own| own == leaf))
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
            let divisible = index.terms().iter().filter(|term| term.1.is_multiple_of(&leading));
            Poly::collect(divisible.filter_map(|term| Some((without(&term.0, &factors)?, term.1.div_floor(&leading)))))
        }
    };
    let remainder = index - &quotient * size;
    (quotient, remainder)
}

fn without(monomial: &Monomial, factors: &Monomial) -> Option<Monomial> {
    factors.iter().try_fold(monomial.clone(), |rest, &factor| rest.without(factor))
}
