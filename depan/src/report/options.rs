//! How to analyse.

use super::check::CheckKind;
use crate::limits::Limits;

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

/// Something that the user allows, and that no run-time check could show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Licence {
    /// Floating-point reductions and inductions may be regrouped.
    Reassociation,
    /// Plans may trust `llvm.loop.parallel_accesses`.
    ParallelAccesses,
    /// Plans may take it that each pointer in a table leads to a row that overlaps no other row, table or variable.
    DistinctRows,
    /// Plans may take it that the elements of an index array all differ.
    DistinctIndices,
    /// Plans may take it that no iteration takes a path which ends the program.
    NoExit,
}

impl Licence {
    /// What the user vouches for, as a clause of a sentence.
    pub fn meaning(self) -> &'static str {
        match self {
            Licence::Reassociation => "floating-point operations may be regrouped",
            Licence::ParallelAccesses => "the programmer's promise is true",
            Licence::DistinctRows => "no two rows overlap",
            Licence::DistinctIndices => "no two indices are equal",
            Licence::NoExit => "no iteration ends the program",
        }
    }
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
    /// What else is allowed.
    pub licences: Vec<Licence>,
    /// The lanes that checks on a distance are made for, at least 2; `None` for [`Self::DEFAULT_WIDTH`].
    pub width: Option<u64>,
    /// Leave [`Access::subscripts`](crate::Access::subscripts) empty, which saves the proofs of their flags.
    pub omit_subscripts: bool,
    /// Judge no loop and look into no callee. [`Analysis::loops`](crate::Analysis::loops) is then empty, and the edges of a
    /// call come from its attributes alone.
    pub graph_only: bool,
    /// How much work a function may take.
    pub limits: Limits,
    /// Test the pairs and judge the loops of different nests side by side, on rayon's current thread pool. The result is the same.
    pub parallel_nests: bool,
}

impl Options {
    /// See [`Self::width`].
    pub const DEFAULT_WIDTH: u64 = 8;

    pub(crate) fn lanes(&self) -> u64 {
        self.width.unwrap_or(Self::DEFAULT_WIDTH).max(2)
    }

    /// The names of the kinds of check that are taken as true, and of the licences.
    pub fn assumptions(&self) -> impl Iterator<Item = &'static str> {
        let kinds = CheckKind::ALL.iter().filter(|kind| self.assume.contains(kind)).map(|kind| kind.name());
        kinds.chain(Licence::ALL.iter().filter(|licence| self.licences.contains(licence)).map(|licence| licence.name()))
    }
}

names! {
    Licence {
        Reassociation "reassociation", ParallelAccesses "parallel-accesses", DistinctRows "distinct-rows",
        DistinctIndices "distinct-indices", NoExit "no-exit"
    }
    Scope { Nest "nest", Function "function" }
}
