//! Conditions on [sums](Sum).

use depan_ir::ValueId;
use depan_scev::End;
use itertools::Itertools;

use super::sum::{Factor, Leaf, Sum};

/// The constructors fold constants, so the only true one is an empty `All` and the only false one an empty `Any`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Condition {
    NotNegative(Sum),
    Zero(Sum),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Condition = Condition::All(Vec::new());
    pub const FALSE: Condition = Condition::Any(Vec::new());

    fn known(holds: bool) -> Condition {
        if holds { Condition::TRUE } else { Condition::FALSE }
    }

    pub fn not_negative(sum: Sum) -> Condition {
        match sum.as_constant() {
            Some(value) => Condition::known(!value.is_negative()),
            None => Condition::NotNegative(sum),
        }
    }

    pub fn zero(sum: Sum) -> Condition {
        match sum.as_constant() {
            Some(value) => Condition::known(value.is_zero()),
            None => Condition::Zero(sum),
        }
    }

    pub fn at_most(left: &Sum, right: &Sum) -> Condition {
        Condition::not_negative(right.minus(left))
    }

    /// A count that is clamped, as in `max(n, 1)`, is tested without the clamp.
    pub fn at_least(least: u64, count: &Sum) -> Condition {
        if let Ok(([Factor::Extreme(End::Max, candidates)], coefficient)) = count.terms().exactly_one()
            && *coefficient == 1
        {
            let offset = Sum::constant(count.constant_term());
            return Condition::any(candidates.iter().map(|sum| Condition::at_least(least, &sum.plus(&offset))));
        }
        Condition::at_most(&Sum::constant(least), count)
    }

    pub fn less(left: &Sum, right: &Sum) -> Condition {
        Condition::at_most(&left.plus(&Sum::constant(1)), right)
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let (mut flat, mut margins) = (Vec::new(), Vec::new());
        for part in parts.into_iter().flat_map(Condition::conjuncts) {
            match part {
                Condition::NotNegative(margin) => margins.push(margin),
                other => flat.push(other),
            }
        }
        if flat.contains(&Condition::FALSE) {
            return Condition::FALSE;
        }
        // Of margins that differ by a constant, only the least has to be tested.
        let variable_part = |margin: &Sum| margin.minus(&Sum::constant(margin.constant_term()));
        margins.sort_by_cached_key(variable_part);
        for (_, alike) in &margins.into_iter().chunk_by(variable_part) {
            flat.push(Condition::NotNegative(Sum::extreme(End::Min, alike)));
        }
        flat.into_iter().sorted().dedup().exactly_one().unwrap_or_else(|parts| Condition::All(parts.collect()))
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Condition::Any(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.contains(&Condition::TRUE) {
            return Condition::TRUE;
        }
        flat.into_iter().sorted().dedup().exactly_one().unwrap_or_else(|parts| Condition::Any(parts.collect()))
    }

    pub fn conjuncts(self) -> Vec<Condition> {
        match self {
            Condition::All(parts) => parts,
            other => vec![other],
        }
    }

    /// Its variables, with repeats.
    pub fn leaves(&self) -> Vec<Leaf> {
        match self {
            Condition::NotNegative(sum) | Condition::Zero(sum) => sum.leaves(),
            Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(Condition::leaves).collect(),
        }
    }

    /// The SSA values among its variables.
    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Leaf::Value { value, .. } => Some(value),
            Leaf::Counter(_) => None,
        })
    }

    pub fn substitute(&self, leaf: Leaf, replacement: &Sum) -> Condition {
        let replaced = |part: &Condition| part.substitute(leaf, replacement);
        match self {
            Condition::NotNegative(sum) => Condition::not_negative(sum.substitute(leaf, replacement)),
            Condition::Zero(sum) => Condition::zero(sum.substitute(leaf, replacement)),
            Condition::All(parts) => Condition::all(parts.iter().map(replaced)),
            Condition::Any(parts) => Condition::any(parts.iter().map(replaced)),
        }
    }

    /// A condition without `leaf` under which this one holds for each value of `leaf` from 0 to `last`. Of several
    /// alternatives, the same one has to hold throughout.
    pub fn throughout(&self, leaf: Leaf, last: &Sum) -> Condition {
        if !self.leaves().contains(&leaf) {
            return self.clone();
        }
        let never_negative = |sum: &Sum| sum.lower_bound(leaf, last).map_or(Condition::FALSE, Condition::not_negative);
        match self {
            Condition::NotNegative(sum) => never_negative(sum),
            Condition::Zero(sum) => Condition::all([never_negative(sum), never_negative(&sum.negated())]),
            Condition::All(parts) => Condition::all(parts.iter().map(|part| part.throughout(leaf, last))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| part.throughout(leaf, last))),
        }
    }
}
