//! Conditions on [sums](Sum).

use depan_ir::ValueId;
use depan_scev::End;
use itertools::Itertools;

use super::sum::{Factor, Sum, Variable};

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

    /// The condition `count >= least`. A count that is clamped, as in `max(n, 1)`, is tested without the clamp.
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
        let mut conjuncts = Vec::new();
        let mut not_negative = Vec::new();
        for part in parts.into_iter().flat_map(Condition::conjuncts) {
            match part {
                Condition::NotNegative(sum) => not_negative.push(sum),
                other => conjuncts.push(other),
            }
        }
        if conjuncts.contains(&Condition::FALSE) {
            return Condition::FALSE;
        }
        // Of sums that differ by a constant, only the least has to be tested.
        not_negative.sort_by_cached_key(Sum::without_constant);
        for (_, alike) in &not_negative.into_iter().chunk_by(Sum::without_constant) {
            conjuncts.push(Condition::NotNegative(Sum::extreme(End::Min, alike)));
        }
        Condition::connect(conjuncts, Condition::All)
    }

    /// Joins parts in a normal form: sorted, without repeats, and with no connective around a single part.
    fn connect(mut parts: Vec<Condition>, connective: fn(Vec<Condition>) -> Condition) -> Condition {
        parts.sort();
        parts.dedup();
        if parts.len() == 1 { parts.remove(0) } else { connective(parts) }
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut alternatives = Vec::new();
        for part in parts {
            match part {
                Condition::Any(inner) => alternatives.extend(inner),
                other => alternatives.push(other),
            }
        }
        if alternatives.contains(&Condition::TRUE) {
            return Condition::TRUE;
        }
        Condition::connect(alternatives, Condition::Any)
    }

    fn conjuncts(self) -> Vec<Condition> {
        match self {
            Condition::All(parts) => parts,
            other => vec![other],
        }
    }

    /// The condition's variables, with repeats.
    pub fn variables(&self) -> Vec<Variable> {
        match self {
            Condition::NotNegative(sum) | Condition::Zero(sum) => sum.variables(),
            Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(Condition::variables).collect(),
        }
    }

    /// The SSA values among the condition's variables.
    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        self.variables().into_iter().filter_map(|variable| match variable {
            Variable::Value { value, .. } => Some(value),
            Variable::Counter(_) => None,
        })
    }

    pub fn substitute(&self, variable: Variable, replacement: &Sum) -> Condition {
        let replaced = |part: &Condition| part.substitute(variable, replacement);
        match self {
            Condition::NotNegative(sum) => Condition::not_negative(sum.substitute(variable, replacement)),
            Condition::Zero(sum) => Condition::zero(sum.substitute(variable, replacement)),
            Condition::All(parts) => Condition::all(parts.iter().map(replaced)),
            Condition::Any(parts) => Condition::any(parts.iter().map(replaced)),
        }
    }

    /// A condition without `variable` under which this one holds for each value of `variable` from 0 to `last`. Of several
    /// alternatives, the same one has to hold throughout.
    pub fn for_all_up_to(&self, variable: Variable, last: &Sum) -> Condition {
        if !self.variables().contains(&variable) {
            return self.clone();
        }
        let never_negative =
            |sum: &Sum| sum.lower_bound(variable, last).map_or(Condition::FALSE, Condition::not_negative);
        match self {
            Condition::NotNegative(sum) => never_negative(sum),
            Condition::Zero(sum) => Condition::all([never_negative(sum), never_negative(&sum.negated())]),
            Condition::All(parts) => Condition::all(parts.iter().map(|part| part.for_all_up_to(variable, last))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| part.for_all_up_to(variable, last))),
        }
    }
}
