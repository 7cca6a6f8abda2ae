//! How an answer was reached.

use std::ops::Range;

use depan_ir::ValueId;
use depan_solver::Int;

use super::dependence::Dependence;

/// Why a pair has the dependences that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// The two accesses, in the order asked for.
    pub accesses: [AddressNotes; 2],
    /// The test that decided, for people. If another one takes over within one iteration of a loop, that follows.
    pub test: String,
    /// The dependences in both orders; each exact one has a witness if one was found.
    pub dependences: Vec<(Dependence, Option<Witness>)>,
}

/// How the address of one access is understood.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressNotes {
    /// The address as an expression.
    pub address: Option<String>,
    /// The byte offset from the base, in terms of iteration numbers.
    pub offset: Option<String>,
    /// The access as source code would have it, such as `a[i - 1][j]`.
    pub reference: Option<String>,
    /// For each inner dimension, how its subscript was shown to stay in bounds, or the check that would.
    pub validation: Vec<String>,
    /// Each no-wrap fact that is used, and where it came from.
    pub no_wrap: Vec<String>,
}

/// Two instances that meet, by the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// The arguments, loaded values and other unknowns that matter, each with its value; a pointer has its address.
    pub values: Vec<(ValueId, Int)>,
    /// The source's iteration in each loop around it, outermost first.
    pub source_iteration: Vec<Int>,
    /// The sink's iteration in each loop around it.
    pub sink_iteration: Vec<Int>,
}

/// The distances at which a witness is looked for, in one common loop: the sink's iteration less the source's.
pub type DistanceRange = Range<i64>;
