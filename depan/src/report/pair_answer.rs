//! The answer for one pair, which tells a proof of independence from a pair that was never tested.

use super::dependence::Dependence;

/// What an analysis says of two accesses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PairAnswer {
    /// It is proved that neither depends on the other, given the checks that are [assumed](crate::Options::assume).
    /// Two reads may still share a byte, unless [input dependences](crate::Options::input_dependences) were asked for.
    Independent,
    /// The dependences from the first to the second, and then those back. There is at least one.
    Dependent(Vec<Dependence>),
    /// Nothing is claimed: the pair is out of [`Scope`](crate::Scope), or one of the two is unreachable or
    /// [promoted](crate::Access::promoted).
    Untested,
}
