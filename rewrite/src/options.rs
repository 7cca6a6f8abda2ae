//! What the caller allows.

/// What may be done to a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How to analyse. What it assumes or licenses is ignored, since it might make a promise false.
    pub analysis: depan::Options,
    /// Add access groups only, and change no instruction.
    pub metadata_only: bool,
    /// Version each loop that can be, whatever its guard costs and even if LLVM is expected to handle it by itself.
    pub everywhere: bool,
    /// Choose the fast copy of a loop from this many iterations on, and not by what its guard costs.
    pub least_iterations: Option<u64>,
    /// The symbol of a `void (int)` that each entry to a versioned loop or nest calls, with 1 for the fast copy and else 0.
    pub probe: Option<String>,
}
