//! The answer for one pair, which tells a proof of independence from a pair that was never tested.

use crate::{AccessId, Analysis, Dependence, Scope};

/// What an analysis says of two accesses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PairAnswer {
    /// It is proved that neither depends on the other, given the checks that are [assumed](crate::Options::assume).
    /// Two reads may still share a byte, unless [input dependences](crate::Options::input_dependences) were asked for.
    Independent,
    /// The dependences from the first to the second, and then those back. There is at least one.
    Dependent(Vec<Dependence>),
    /// Nothing is claimed: the pair is out of [`Scope`], or one of the two is unreachable or
    /// [promoted](crate::Access::promoted).
    Untested,
}

impl Analysis {
    /// The answer for two accesses, in both orders.
    ///
    /// ```
    /// use depan::{Options, PairAnswer, Scope};
    ///
    /// let module = depan::ir::parse("
    ///     define void @f(ptr noalias %p, ptr %q) {
    ///       store i8 0, ptr %p
    ///       store i8 0, ptr %q
    ///       ret void
    ///     }")?;
    /// let answer = |scope| {
    ///     let mut options = Options::default();
    ///     options.scope = scope;
    ///     let analysis = depan::analyse(&module, &module.functions[0], &options);
    ///     let stores: Vec<_> = analysis.access_ids().collect();
    ///     analysis.pair(stores[0], stores[1])
    /// };
    /// assert_eq!(answer(Scope::Nest), PairAnswer::Untested);
    /// assert_eq!(answer(Scope::Function), PairAnswer::Independent);
    /// # Ok::<(), depan::ir::ParseError>(())
    /// ```
    pub fn pair(&self, first: AccessId, second: AccessId) -> PairAnswer {
        let (first, second) = (first.index(), second.index());
        if !self.is_in_scope(first, second) {
            return PairAnswer::Untested;
        }
        let mut found = self.between(first, second);
        if first != second {
            found.extend(self.between(second, first));
        }
        if found.is_empty() { PairAnswer::Independent } else { PairAnswer::Dependent(found) }
    }

    fn is_in_scope(&self, a: usize, b: usize) -> bool {
        let [Some(a), Some(b)] = [a, b].map(|access| self.layout.places.get(access)?.as_ref()) else { return false };
        match self.scope {
            Scope::Nest => a.nest().is_some() && a.nest() == b.nest(),
            Scope::Function => true,
        }
    }
}
