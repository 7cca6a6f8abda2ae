//! Counts of what the core did.

/// How much work a core has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Questions about expressions, trip counts and wrapping.
    pub queries: u64,
    /// Questions that were answered from memory.
    pub cache_hits: u64,
    /// Induction proofs that were tried.
    pub induction_proofs: u64,
    /// Systems that went to the solver.
    pub solver_calls: u64,
    /// Questions that were left open because their steps ran out.
    pub unfinished_proofs: u64,
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        self.queries += other.queries;
        self.cache_hits += other.cache_hits;
        self.induction_proofs += other.induction_proofs;
        self.solver_calls += other.solver_calls;
        self.unfinished_proofs += other.unfinished_proofs;
    }
}
