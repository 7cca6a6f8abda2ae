//! Polynomials over what an `if` clause can name.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use depan::Int;
use depan_scev::End;
use itertools::Itertools;

/// The integers from `min` to `max`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Range {
    pub min: Int,
    pub max: Int,
}

impl Range {
    pub fn only(value: Int) -> Self {
        Self { min: value.clone(), max: value }
    }

    pub fn magnitude(&self) -> Int {
        self.min.abs().max(self.max.abs())
    }

    fn times(&self, other: &Range) -> Range {
        let corners = itertools::iproduct!([&self.min, &self.max], [&other.min, &other.max]).map(|(a, b)| a * b);
        let (min, max) = corners.minmax().into_option().expect("there are four corners");
        Range { min, max }
    }
}

/// An expression of the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Leaf {
    /// Addresses come first in a sum.
    pub ty: LeafType,
    pub text: String,
    /// What it can be in any run.
    pub range: Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeafType {
    Address,
    Integer {
        width: u32,
        is_unsigned: bool,
    },
    /// The source has no expression for it, so it has to cancel out.
    Unnamed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Atom {
    Leaf(Leaf),
    Extremum(End, Vec<Polynomial>),
    /// Rounded down. The divisor is positive.
    Quotient(Polynomial, Int),
}

/// What is known of some leaves beyond their types, by their text.
pub(super) type Bounds = BTreeMap<String, Range>;

impl Atom {
    pub fn range(&self, bounds: &Bounds) -> Range {
        match self {
            Atom::Leaf(leaf) => bounds.get(&leaf.text).unwrap_or(&leaf.range).clone(),
            Atom::Extremum(end, operands) => {
                let pick = if *end == End::Min { Int::min } else { Int::max };
                let join = |a: Range, b: Range| Range { min: pick(a.min, b.min), max: pick(a.max, b.max) };
                operands.iter().map(|operand| operand.range(bounds)).reduce(join).expect("an extremum has operands")
            }
            Atom::Quotient(dividend, divisor) => {
                let Range { min, max } = dividend.range(bounds);
                Range { min: min.div_floor(divisor), max: max.div_floor(divisor) }
            }
        }
    }

    fn size(&self) -> usize {
        match self {
            Atom::Leaf(_) => 1,
            // C has to write each operand twice.
            Atom::Extremum(_, operands) => operands.iter().map(|operand| 1 + 2 * operand.size()).sum(),
            Atom::Quotient(dividend, _) => 1 + dividend.size(),
        }
    }
}

/// By its sorted atoms, the coefficient of each term. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Polynomial(BTreeMap<Vec<Atom>, Int>);

impl Polynomial {
    pub fn number(value: impl Into<Int>) -> Self {
        [(Vec::new(), value.into())].into_iter().collect()
    }

    pub fn constant(&self) -> Int {
        self.0.get(&Vec::new()).cloned().unwrap_or_default()
    }

    pub fn as_constant(&self) -> Option<Int> {
        self.terms().next().is_none().then(|| self.constant())
    }

    /// All but the constant.
    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], &Int)> {
        self.0.iter().filter(|(atoms, _)| !atoms.is_empty()).map(|(atoms, coefficient)| (&atoms[..], coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.keys().flatten()
    }

    /// The coefficient of an atom that is in no product.
    pub fn linear_coefficient(&self, atom: &Atom) -> Option<&Int> {
        self.0.get(std::slice::from_ref(atom)).filter(|_| self.atoms().filter(|&other| other == atom).count() == 1)
    }

    pub fn replace(&self, replacement: &mut impl FnMut(&Atom) -> Polynomial) -> Polynomial {
        let mut sum = Polynomial::default();
        for (atoms, coefficient) in &self.0 {
            sum = sum + atoms.iter().map(&mut *replacement).fold(Self::number(coefficient.clone()), Mul::mul);
        }
        sum
    }

    pub fn substitute(&self, atom: &Atom, value: &Polynomial) -> Polynomial {
        self.replace(&mut |other| if other == atom { value.clone() } else { other.clone().into() })
    }

    /// Divided by the common factor of its terms, with the constant rounded down. That keeps whether it is negative.
    pub fn reduced(&self) -> Polynomial {
        let factor = self.terms().fold(Int::ZERO, |common, (_, coefficient)| common.gcd(coefficient)).max(Int::ONE);
        self.0.iter().map(|(atoms, coefficient)| (atoms.clone(), coefficient.div_floor(&factor))).collect()
    }

    pub fn range(&self, bounds: &Bounds) -> Range {
        self.0.iter().fold(Range::only(Int::ZERO), |sum, (atoms, coefficient)| {
            let term =
                atoms.iter().fold(Range::only(coefficient.clone()), |product, atom| product.times(&atom.range(bounds)));
            Range { min: sum.min + term.min, max: sum.max + term.max }
        })
    }

    pub fn is_never_negative(&self, bounds: &Bounds) -> bool {
        !self.range(bounds).min.is_negative()
    }

    pub fn has_unnamed(&self) -> bool {
        self.atoms().any(|atom| match atom {
            Atom::Leaf(leaf) => leaf.ty == LeafType::Unnamed,
            Atom::Extremum(_, operands) => operands.iter().any(Self::has_unnamed),
            Atom::Quotient(dividend, _) => dividend.has_unnamed(),
        })
    }

    /// About how many words it takes to write.
    pub fn size(&self) -> usize {
        self.atoms().map(Atom::size).sum()
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self([(vec![atom], Int::ONE)].into())
    }
}

impl FromIterator<(Vec<Atom>, Int)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Vec<Atom>, Int)>>(terms: I) -> Self {
        let mut sums = BTreeMap::<_, Int>::new();
        for (mut atoms, coefficient) in terms {
            atoms.sort();
            let sum = sums.entry(atoms).or_default();
            *sum = &*sum + coefficient;
        }
        sums.retain(|_, coefficient| !coefficient.is_zero());
        Self(sums)
    }
}

impl Add for Polynomial {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.0.into_iter().chain(other.0).collect()
    }
}

impl Neg for Polynomial {
    type Output = Self;

    fn neg(self) -> Self {
        self * Self::number(-1)
    }
}

impl Sub for Polynomial {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Polynomial {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let pairs = itertools::iproduct!(&self.0, &other.0);
        pairs.map(|((own, first), (others, second))| ([&own[..], others].concat(), first * second)).collect()
    }
}
