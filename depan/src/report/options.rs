//! How to analyse.

use super::CheckKind;
use crate::Limits;

/// Which pairs of accesses are tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those inside one outermost loop or irreducible cycle.
    #[default]
    Nest,
    /// All of them.
    Function,
}

/// How to analyse.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which pairs are tested.
    pub scope: Scope,
    /// Ignore type-based alias metadata.
    pub ignore_tbaa: bool,
    /// Also report pairs of reads.
    pub input_dependences: bool,
    /// Kinds of check that are taken as true: the vectors that they remove are left out, also from loop verdicts.
    pub assume: Vec<CheckKind>,
    /// Leave [`Access::subscripts`](crate::Access::subscripts) empty, which saves the proofs of their flags.
    pub omit_subscripts: bool,
    /// How much work a function may take.
    pub limits: Limits,
}

names! {
    Scope { Nest "nest", Function "function" }
}
