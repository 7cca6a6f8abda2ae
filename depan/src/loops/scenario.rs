//! Some code under a set of assumptions, with its pairs of accesses tested.
//!
//! Each question about a loop is put to a scenario, and only the arguments differ:
//!
//! | Question | Accesses | Core |
//! |---|---|---|
//! | What holds of the function? | All of the function's | The function's |
//! | What would hold under run-time checks? | Those of [one entry](crate::access::Entries::OneTo) to the loop | One that supposes what is checked |
//! | What do the loop's callees do? | Those of a copy in which the calls are inlined | The copy's |
//!
//! What the user vouches for, such as arrays that do not overlap, is in the options.

use depan_scev::Scev;

use super::uses::Uses;
use crate::access::Accesses;
use crate::checks::Checker;
use crate::dependence::{Analysis, graph};
use crate::limits::Reached;
use crate::report::Options;

pub(crate) struct Scenario<'a> {
    pub accesses: &'a Accesses<'a>,
    pub uses: &'a Uses<'a>,
    pub options: &'a Options,
    /// The dependence graph. It has no loops yet.
    pub analysis: Analysis,
    /// The limits that have made the graph wider.
    pub reached: Reached,
}

impl<'a> Scenario<'a> {
    /// Tests the pairs of `accesses`, whose addresses `scev` has given.
    pub fn new(scev: &mut Scev<'_>, accesses: &'a Accesses<'a>, uses: &'a Uses<'a>, options: &'a Options) -> Self {
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        Self::with_checker(scev, &mut checker, accesses, uses, options)
    }

    /// Like [`Self::new`], for a caller that goes on to number checks of its own after those of the graph.
    pub fn with_checker(
        scev: &mut Scev<'_>,
        checker: &mut Checker<'_>,
        accesses: &'a Accesses<'a>,
        uses: &'a Uses<'a>,
        options: &'a Options,
    ) -> Self {
        let (analysis, reached) = graph::gather(accesses, scev, checker, options);
        Self { accesses, uses, options, analysis, reached }
    }
}
