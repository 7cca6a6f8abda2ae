//! Seeded programs as IR text, with inputs to run them on.
//!
//! Four generators, `nests`, `kernels`, `idioms` and `matrices`, choose what a program does. Each writes it with the one `builder`.
//! Every program is valid IR, but not every run is defined.

mod builder;
mod idioms;
mod kernels;
mod matrices;
mod nests;

use depan_interp::Input;
use fastrand::Rng;

/// A family of programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Integer and pointer arithmetic in nests with narrow counters, extreme constants and several exits.
    Arithmetic,
    /// Nests that load and store through arguments, globals and stack arrays, with subscripts of every kind.
    Memory,
    /// Constant or triangular bounds and affine subscripts on one pointer. Nothing wraps and nothing depends on the
    /// input, so its one run is defined and shows every dependence there is.
    ConstantAffine,
    /// Plain loops with recurrences of every class and near misses, values used after them, alias metadata, volatile
    /// and atomic accesses, and calls of defined functions.
    Verdicts,
    /// The idioms that plans are made for, and near misses of each, as optimized or unoptimized code. The inputs lie on
    /// both sides of what run-time checks ask.
    Plans,
    /// Perfect, imperfect and triangular nests over vectors and matrices, with sizes around those of tiles.
    Matrices,
}

/// A generated module and what to run it on.
#[derive(Clone, Debug)]
pub struct Program {
    /// The module. Its first function is `@nest`.
    pub text: String,
    /// Inputs for that function.
    pub inputs: Vec<Input>,
    /// Whether its TBAA tags are left over from inlined Fortran, and so promise nothing.
    pub has_stale_tags: bool,
    /// Whether it has an index array whose elements all differ, or a table of rows that are apart, and no other.
    pub is_vouched_for: bool,
}

/// The program of this profile and seed, the same on every machine.
pub fn generate(profile: Profile, seed: u64) -> Program {
    // The seed is scrambled first, so that neighbouring seeds of two profiles do not draw the same numbers.
    let scrambled = Rng::with_seed(seed).u64(..);
    let rng = Rng::with_seed(Rng::with_seed(scrambled ^ profile as u64).u64(..));
    match profile {
        Profile::Arithmetic | Profile::Memory | Profile::ConstantAffine => nests::program(profile, rng),
        Profile::Verdicts => kernels::program(rng),
        Profile::Plans => idioms::program(rng),
        Profile::Matrices => matrices::program(rng),
    }
}

// Only 32-bit draws are used for choices, since those of `usize` differ between machines.
fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

fn percent(rng: &mut Rng, chance: u32) -> bool {
    rng.u32(..100) < chance
}
