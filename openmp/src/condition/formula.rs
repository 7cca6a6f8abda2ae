//! Conditions on polynomials, simplified as a person would.
//!
//! `min(0, n) + 1 <= n` becomes `n >= 1`, and `8*m <= 8*lda` is dropped beside `m + 1 <= lda`.
//!
//! # Why the result implies the checks
//!
//! Each rule gives an equivalent condition wherever the bounds on the leaves hold, and those come from the loop's own test and from
//! earlier conjuncts. Two rules ask for more: a value that could wrap is required not to, and a comparison that cannot be written is false.

use depan::Int;
use depan_scev::End;
use itertools::Itertools;

use super::polynomial::{Atom, Bounds, Polynomial, Range};

/// A quotient by 2 to this power or more counts how often a value has wrapped.
const WRAP_BITS: u32 = 31;

/// The most extrema and quotients of one comparison that are taken apart.
const MAX_DEPTH: u32 = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Formula {
    NotNegative(Polynomial),
    Zero(Polynomial),
    NonZero(Polynomial),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

use Formula::{All, Any, NonZero, NotNegative, Zero};

const TRUE: Formula = All(Vec::new());
const FALSE: Formula = Any(Vec::new());

impl Formula {
    fn simplified(&self, bounds: &Bounds, depth: u32) -> Formula {
        match self {
            NotNegative(margin) => not_negative(&without_idle_operands(margin, bounds), bounds, depth),
            Zero(value) | NonZero(value) => {
                let (value, wants_zero) = (without_idle_operands(value, bounds), matches!(self, Zero(_)));
                let range = value.range(bounds);
                let is_zero = range == Range::only(Int::ZERO);
                match (is_zero || range.min.is_positive() || range.max.is_negative(), wants_zero) {
                    (true, _) if is_zero == wants_zero => TRUE,
                    (true, _) => FALSE,
                    _ if value.has_unnamed() => FALSE,
                    (false, true) => Zero(value),
                    (false, false) => NonZero(value),
                }
            }
            All(parts) => {
                let parts = parts.iter().flat_map(|part| part.simplified(bounds, depth).into_conjuncts());
                joined(All, without_redundant(parts, |part, other| other.implies(part, bounds)), FALSE)
            }
            Any(parts) => {
                let parts = parts.iter().flat_map(|part| part.simplified(bounds, depth).into_disjuncts());
                joined(Any, without_redundant(parts, |part, other| part.implies(other, bounds)), TRUE)
            }
        }
    }

    fn into_conjuncts(self) -> Vec<Formula> {
        if let All(parts) = self { parts } else { vec![self] }
    }

    fn into_disjuncts(self) -> Vec<Formula> {
        if let Any(parts) = self { parts } else { vec![self] }
    }

    fn implies(&self, other: &Formula, bounds: &Bounds) -> bool {
        match (self, other) {
            (Any(parts), _) => parts.iter().all(|part| part.implies(other, bounds)),
            (_, All(parts)) => parts.iter().all(|part| self.implies(part, bounds)),
            (_, Any(parts)) => parts.iter().any(|part| self.implies(part, bounds)),
            (All(parts), _) => parts.iter().any(|part| part.implies(other, bounds)),
            (NotNegative(own), NotNegative(others)) => (others.clone() - own.clone()).is_never_negative(bounds),
            _ => self == other,
        }
    }

    fn size(&self) -> usize {
        match self {
            NotNegative(value) | Zero(value) | NonZero(value) => 1 + value.size(),
            All(parts) | Any(parts) => parts.iter().map(Formula::size).sum(),
        }
    }
}

/// Leaves out each part that another makes redundant.
fn without_redundant(
    parts: impl Iterator<Item = Formula>,
    is_redundant: impl Fn(&Formula, &Formula) -> bool,
) -> Vec<Formula> {
    let mut kept: Vec<Formula> = Vec::new();
    for part in parts {
        if !kept.iter().any(|earlier| is_redundant(&part, earlier)) {
            kept.retain(|earlier| !is_redundant(earlier, &part));
            kept.push(part);
        }
    }
    kept
}

/// A part that is `decisive` settles the whole.
fn joined(join: fn(Vec<Formula>) -> Formula, parts: Vec<Formula>, decisive: Formula) -> Formula {
    if parts.contains(&decisive) { decisive } else { parts.try_into().map_or_else(join, |[only]: [_; 1]| only) }
}

/// Drops from each minimum and maximum the operands that another always beats.
fn without_idle_operands(polynomial: &Polynomial, bounds: &Bounds) -> Polynomial {
    polynomial.replace(&mut |atom| match atom {
        Atom::Leaf(_) => atom.clone().into(),
        Atom::Quotient(dividend, divisor) => {
            let quotient = Atom::Quotient(without_idle_operands(dividend, bounds), divisor.clone());
            let Range { min, max } = quotient.range(bounds);
            if min == max { Polynomial::number(min) } else { quotient.into() }
        }
        Atom::Extremum(end, operands) => {
            let beats = |winner: &Polynomial, loser: &Polynomial| {
                let lead = winner.clone() - loser.clone();
                if *end == End::Max { lead } else { -lead }.is_never_negative(bounds)
            };
            let mut kept: Vec<Polynomial> = Vec::new();
            for operand in operands.iter().map(|operand| without_idle_operands(operand, bounds)) {
                if !kept.iter().any(|earlier| beats(earlier, &operand)) {
                    kept.retain(|earlier| !beats(&operand, earlier));
                    kept.push(operand);
                }
            }
            kept.try_into().map_or_else(|kept| Atom::Extremum(*end, kept).into(), |[only]: [_; 1]| only)
        }
    })
}

/// The shortest of some ways to say that a margin is not negative.
fn not_negative(margin: &Polynomial, bounds: &Bounds, depth: u32) -> Formula {
    let range = margin.range(bounds);
    if !range.min.is_negative() || range.max.is_negative() {
        return if range.max.is_negative() { FALSE } else { TRUE };
    }
    let margin = margin.reduced();
    if let Some(wraps) = innermost_wrap_count(&margin) {
        return without_wrap(&margin, wraps).simplified(bounds, depth);
    }
    let opened = margin.atoms().filter(|_| depth < MAX_DEPTH).find_map(|atom| opened(&margin, atom));
    let opened = opened.map(|formula| formula.simplified(bounds, depth + 1));
    let whole = (!margin.has_unnamed()).then_some(NotNegative(margin));
    opened.into_iter().chain(whole).min_by_key(Formula::size).unwrap_or(FALSE)
}

/// The same condition without an extremum or a quotient that is in no product.
fn opened(margin: &Polynomial, atom: &Atom) -> Option<Formula> {
    let coefficient = margin.linear_coefficient(atom)?;
    match atom {
        Atom::Leaf(_) => None,
        Atom::Extremum(end, operands) => {
            let cases = operands.iter().map(|operand| NotNegative(margin.substitute(atom, operand))).collect();
            Some(if coefficient.is_positive() == (*end == End::Max) { Any(cases) } else { All(cases) })
        }
        Atom::Quotient(dividend, divisor) => {
            let rest = margin.substitute(atom, &Polynomial::default()) * Polynomial::number(divisor.clone());
            match coefficient.to_i64()? {
                1 => Some(NotNegative(rest + dividend.clone())),
                -1 => Some(NotNegative(rest - dividend.clone() + Polynomial::number(divisor - 1))),
                _ => None,
            }
        }
    }
}

fn innermost_wrap_count(polynomial: &Polynomial) -> Option<(&Polynomial, &Int)> {
    polynomial.atoms().find_map(|atom| match atom {
        Atom::Leaf(_) => None,
        Atom::Extremum(_, operands) => operands.iter().find_map(innermost_wrap_count),
        Atom::Quotient(dividend, divisor) => {
            innermost_wrap_count(dividend).or((divisor.bit_length() > WRAP_BITS).then_some((dividend, divisor)))
        }
    })
}

/// Requires a value to wrap as often as it does for small positive leaves, which is mostly never.
fn without_wrap(margin: &Polynomial, (dividend, divisor): (&Polynomial, &Int)) -> Formula {
    const SMALL: i64 = 16;
    let usual = dividend.replace(&mut |_| Polynomial::number(SMALL)).constant().div_floor(divisor);
    let remainder = dividend.clone() - Polynomial::number(&usual * divisor);
    let fixed = with_quotient(margin, &Atom::Quotient(dividend.clone(), divisor.clone()), &usual);
    All([remainder.clone(), Polynomial::number(divisor - 1) - remainder, fixed].map(NotNegative).into())
}

/// Replaces a quotient at any depth.
fn with_quotient(polynomial: &Polynomial, quotient: &Atom, value: &Int) -> Polynomial {
    let inside = |operand: &Polynomial| with_quotient(operand, quotient, value);
    polynomial.replace(&mut |atom| match atom {
        _ if atom == quotient => Polynomial::number(value.clone()),
        Atom::Extremum(end, operands) => Atom::Extremum(*end, operands.iter().map(inside).collect()).into(),
        Atom::Quotient(dividend, divisor) => Atom::Quotient(inside(dividend), divisor.clone()).into(),
        leaf => leaf.clone().into(),
    })
}

/// The conditions of one clause, in an order in which they can be evaluated.
pub(super) struct Conjunction {
    /// Each with whether a later one may be safe only where it holds.
    parts: Vec<(Formula, bool)>,
    /// What the guards say of single leaves.
    of_guards: Bounds,
    /// What all parts say of them, and what holds if the loop has an iteration.
    in_loop: Bounds,
}

impl Conjunction {
    pub fn new(in_loop: Bounds) -> Self {
        Self { parts: Vec::new(), of_guards: Bounds::new(), in_loop }
    }

    /// A guard has to be right even if the loop has no iteration.
    pub fn push(&mut self, formula: &Formula, is_guard: bool) {
        let bounds = if is_guard { &self.of_guards } else { &self.in_loop };
        for part in formula.simplified(bounds, 0).into_conjuncts() {
            let is_enough =
                |(earlier, guards): &(Formula, bool)| (*guards || !is_guard) && earlier.implies(&part, &self.of_guards);
            if self.parts.iter().any(is_enough) {
                continue;
            }
            self.parts.retain(|(earlier, guards)| *guards || !part.implies(earlier, &self.of_guards));
            narrow(&mut self.in_loop, &part);
            if is_guard {
                narrow(&mut self.of_guards, &part);
            }
            self.parts.push((part, is_guard));
        }
    }

    /// What holds of single leaves where they all do, and the loop has an iteration.
    pub fn bounds(&self) -> &Bounds {
        &self.in_loop
    }

    /// `None` if they cannot hold.
    pub fn finish(self) -> Option<Vec<Formula>> {
        let parts = self.parts.into_iter().map(|(part, _)| part).collect_vec();
        (!parts.contains(&FALSE)).then_some(parts)
    }
}

fn narrow(bounds: &mut Bounds, known: &Formula) {
    let NotNegative(margin) = known else { return };
    let Ok(([Atom::Leaf(leaf)], coefficient)) = margin.terms().exactly_one() else { return };
    let range = bounds.entry(leaf.text.clone()).or_insert_with(|| leaf.range.clone());
    let limit = margin.constant().div_floor(&coefficient.abs());
    if coefficient.is_positive() {
        range.min = range.min.clone().max(-limit);
    } else {
        range.max = range.max.clone().min(limit);
    }
}

#[cfg(test)]
mod tests;
