//! Sums of unknowns with integer coefficients, and conjunctions of such sums that are not negative.

use std::collections::BTreeMap;

use depan_ir::LoopId;
use depan_solver::{Budget, Int, Linear, Outcome, System};
use indexmap::IndexSet;

use crate::report::{ParameterId, TileId};

/// No parameter is further from zero than 2 to this power. A check of the nest makes sure of that.
pub(super) const PARAMETER_BITS: u32 = 32;

/// The solver's steps for one question about bounds. If they run out, the code keeps a test that it does not need.
const STEPS_PER_QUESTION: u64 = 20_000;

/// A variable of an [`Affine`] sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unknown {
    /// The index of a loop, which rises by one in each iteration.
    Index(LoopId),
    /// The first index of the current tile.
    Origin(TileId),
    /// The size of the current tile less one. It is an unknown because a jam's remainder has tiles of one.
    Reach(TileId),
    /// A number that does not change in the nest.
    Parameter(ParameterId),
}

/// A sum over the unbounded integers. As a *bound* or a *margin*, it says that the sum is not negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Affine {
    /// No coefficient is zero.
    terms: BTreeMap<Unknown, Int>,
    constant: Int,
}

impl From<Unknown> for Affine {
    fn from(unknown: Unknown) -> Self {
        Self { terms: BTreeMap::from([(unknown, Int::ONE)]), constant: Int::ZERO }
    }
}

impl Affine {
    /// A sum without unknowns.
    pub fn number(constant: impl Into<Int>) -> Self {
        Self { terms: BTreeMap::new(), constant: constant.into() }
    }

    /// Each unknown with its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (Unknown, &Int)> {
        self.terms.iter().map(|(&unknown, coefficient)| (unknown, coefficient))
    }

    /// The constant term.
    pub fn constant(&self) -> &Int {
        &self.constant
    }

    /// Its value, if it has no unknowns.
    pub fn as_constant(&self) -> Option<&Int> {
        self.terms.is_empty().then_some(&self.constant)
    }

    /// Zero for an unknown that it lacks.
    pub fn coefficient(&self, unknown: Unknown) -> Int {
        self.terms.get(&unknown).cloned().unwrap_or_default()
    }

    /// Whether it changes with an unknown.
    pub fn mentions(&self, unknown: Unknown) -> bool {
        self.terms.contains_key(&unknown)
    }

    /// The loops whose indices it has.
    pub fn indices(&self) -> impl Iterator<Item = LoopId> {
        self.terms.keys().filter_map(|&unknown| if let Unknown::Index(id) = unknown { Some(id) } else { None })
    }

    /// `self + factor * other`
    pub fn plus_times(&self, other: &Affine, factor: &Int) -> Affine {
        let mut sum = self.clone();
        sum.constant += &other.constant * factor;
        for (&unknown, coefficient) in &other.terms {
            *sum.terms.entry(unknown).or_default() += coefficient * factor;
        }
        sum.terms.retain(|_, coefficient| !coefficient.is_zero());
        sum
    }

    /// The sum of the two.
    pub fn plus(&self, other: &Affine) -> Affine {
        self.plus_times(other, &Int::ONE)
    }

    /// The difference of the two.
    pub fn minus(&self, other: &Affine) -> Affine {
        self.plus_times(other, &-Int::ONE)
    }

    /// The product with a number.
    pub fn times(&self, factor: &Int) -> Affine {
        Affine::default().plus_times(self, factor)
    }

    /// The sum with a number.
    pub fn shifted(&self, offset: i64) -> Affine {
        self.plus(&Affine::number(offset))
    }

    /// The margin that holds just where this one does not.
    pub fn complement(&self) -> Affine {
        Affine::number(-1).minus(self)
    }

    /// The sum with `replacement` in the place of `unknown`.
    pub fn substitute(&self, unknown: Unknown, replacement: &Affine) -> Affine {
        let mut rest = self.clone();
        match rest.terms.remove(&unknown) {
            Some(coefficient) => rest.plus_times(replacement, &coefficient),
            None => rest,
        }
    }

    /// The sum without its term in `unknown`.
    pub fn without(&self, unknown: Unknown) -> Affine {
        self.substitute(unknown, &Affine::default())
    }

    /// The same margin, with the common factor of its coefficients divided out.
    pub(super) fn reduced(mut self) -> Affine {
        let factor = self.terms.values().fold(Int::ZERO, |factor, coefficient| factor.gcd(coefficient));
        if factor > 1 {
            for number in self.terms.values_mut().chain([&mut self.constant]) {
                *number = number.div_floor(&factor);
            }
        }
        self
    }

    /// How far from zero it can be, given that for each unknown.
    pub(super) fn magnitude(&self, of: impl Fn(Unknown) -> Int) -> Int {
        self.terms().fold(self.constant.abs(), |total, (unknown, coefficient)| total + coefficient.abs() * of(unknown))
    }
}

/// Bounds without `unknown` that hold wherever some value of it meets all of `bounds`. This is Fourier–Motzkin elimination.
pub(super) fn eliminate(bounds: &[Affine], unknown: Unknown) -> Vec<Affine> {
    let with_sign = |sign| bounds.iter().filter(move |bound| bound.coefficient(unknown).signum() == sign);
    let combined = itertools::iproduct!(with_sign(1), with_sign(-1)).map(|(lower, upper)| {
        lower.times(&-upper.coefficient(unknown)).plus_times(upper, &lower.coefficient(unknown)).reduced()
    });
    tightest(with_sign(0).cloned().chain(combined))
}

/// Keeps only the tightest of bounds that differ by a constant.
pub(super) fn tightest(bounds: impl IntoIterator<Item = Affine>) -> Vec<Affine> {
    let mut sorted: Vec<Affine> = bounds.into_iter().collect();
    sorted.sort();
    sorted.dedup_by(|looser, tighter| looser.terms == tighter.terms);
    sorted
}

/// Whether it is proved that no integers meet all the bounds.
pub(super) fn are_contradictory<'b>(bounds: impl IntoIterator<Item = &'b Affine>) -> bool {
    let mut system = System::default();
    let mut unknowns = IndexSet::new();
    for bound in bounds {
        let mut row = Linear::constant(bound.constant.clone());
        for (unknown, coefficient) in bound.terms() {
            row.add_term(unknowns.insert_full(unknown).0, coefficient);
        }
        system.require_nonnegative(row);
    }
    system.solve(&mut Budget::new(STEPS_PER_QUESTION)) == Outcome::Infeasible
}
