//! A decision procedure for integer linear constraints.
//!
//! A [`System`] holds equalities, inequalities and disjunctions over integers of any size. [`System::solve`] answers
//! with a point, with a proven "infeasible", or with "out of budget"; [`System::minimize`] gives the exact least value
//! of an objective; [`System::image`] reduces a system to what it says of a few expressions; a [`Probe`] asks many
//! questions of one system. Given enough [`Budget`], every query is decided. Answers and step counts depend on nothing
//! but the query and the steps left.
//!
//! ```
//! use depan_solver::{Budget, Int, Linear, Minimum, Outcome, System};
//!
//! let linear = |terms: &[(usize, i128)], constant: i128| {
//!     let mut linear = Linear::constant(Int::from(constant));
//!     for &(variable, factor) in terms {
//!         linear.add_term(variable, &Int::from(factor));
//!     }
//!     linear
//! };
//! let (i, j, q) = (0, 1, 2);
//! let mut system = System::default();
//! for counter in [i, j] {
//!     system.require_nonnegative(linear(&[(counter, 1)], 0));
//!     system.require_nonnegative(linear(&[(counter, -1)], 999));
//! }
//! // The eight bytes at 8i + 32 overlap those at 8j, modulo 2^64.
//! system.require_nonnegative(linear(&[(i, 8), (j, -8), (q, -1 << 64)], 32 + 7));
//! system.require_nonnegative(linear(&[(i, -8), (j, 8), (q, 1 << 64)], 7 - 32));
//!
//! let mut budget = Budget::new(10_000);
//! assert_eq!(system.solve(&mut budget), Outcome::Feasible([0, 4, 0].map(Int::from).to_vec()));
//! assert_eq!(system.minimize(&linear(&[(j, 1), (i, -1)], 0), &mut budget), Minimum::At(Int::from(4)));
//!
//! let checkpoint = system.checkpoint();
//! system.require_nonnegative(linear(&[(i, 1), (j, -1)], 0));
//! assert_eq!(system.solve(&mut budget), Outcome::Infeasible);
//! system.rollback(checkpoint);
//! ```
//!
//! # Method
//!
//! Each stage runs only on what the ones before it leave open. The first three settle most systems, this one included.
//!
//! 1. **Normal form.** A row on one variable becomes a bound. Any other is divided by the gcd of its coefficients, with
//!    its ends rounded inwards, and parallel rows merge. Above, `-39 <= 8i - 8j - 2^64·q <= -25` becomes the equality
//!    `i - j - 2^61·q = -4`.
//! 2. **Equalities** are solved for a variable with coefficient ±1, after Euclid's algorithm has made one if need be.
//!    Here `i = j + 2^61·q - 4`, which turns the bounds of `i` into the row `4 <= j + 2^61·q <= 1003`.
//! 3. **Exact projection** (Fourier–Motzkin) removes variables for which it loses nothing over the integers. Removing
//!    `j`, which lies in `[0, 999]`, leaves `-995 <= 2^61·q <= 1003`, so `q = 0`. Once the point nearest the origin
//!    satisfies the remaining rows, the steps are undone, and each variable takes its value of least magnitude:
//!    `j = 4`, then `i = 0`.
//! 4. **Shadows.** What remains is split into unconnected parts, and each is projected inexactly, as in the Omega test.
//!    The real shadow can refute a part and often yields a point; the dark shadow can only yield one.
//! 5. **Slicing.** An exact simplex method refutes the rational relaxation, or finds a point so deep inside that it can
//!    be rounded. Failing both, lattice basis reduction finds a direction in which the part is thin, and each integer
//!    value in that direction goes back to stage 2 as an equality. The number of slices follows the dimension, not the
//!    size of the numbers.
//!
//! With at most 64 variables and numbers below 2^120, stages 1 to 3 and the real shadow are tried in machine words
//! first, on the rows that the point nearest the origin violates. What that leaves undecided starts again on unbounded
//! integers. Each thread remembers its recent answers, and charges for them the steps that they first took.
//!
//! An objective becomes a variable that is never projected out, so its minimum is usually read from its bounds; if
//! not, feasibility tests close in on it from there. A disjunction is ignored until a point violates it. Every point is
//! substituted into the original constraints before it is returned.

mod budget;
mod cases;
mod eliminate;
mod image;
mod int;
mod interval;
mod lattice;
mod linear;
mod memo;
mod optimize;
mod probe;
mod problem;
mod queries;
#[cfg(test)]
mod random;
mod search;
mod shrink;
mod simplex;
mod system;
mod tally;
mod words;

pub use budget::Budget;
pub use int::Int;
pub use linear::Linear;
pub use probe::Probe;
pub use queries::{Minimum, Outcome};
pub use system::{Checkpoint, System};
