//! The cut-offs on the core's work that a client can raise, and the record of those that were reached.

/// How far the core goes. Past a limit it knows less, and never anything false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The solver's steps for one proof, which also bound how many facts it is given.
    pub proof_steps: u64,
    /// How many scopes of guards, about one for each dominating branch, are searched for facts.
    pub guard_depth: usize,
    /// How many facts go into a system about two points.
    pub facts: usize,
    /// How deep `and` and `or` are followed in a condition, and how many cases of a switch become facts.
    pub condition_size: usize,
    /// How many exiting blocks of a loop get a count.
    pub exits: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { proof_steps: 2_000, guard_depth: 192, facts: 64, condition_size: 6, exits: 32 }
    }
}

/// Which of the [`Limits`] kept facts out of a context or a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Omissions {
    /// Guards that are too far up.
    pub distant_guards: bool,
    /// Parts of a condition that is too large.
    pub large_condition: bool,
    /// Facts or definitions beyond those that fit a system.
    pub surplus_facts: bool,
}

impl std::ops::BitOrAssign for Omissions {
    fn bitor_assign(&mut self, other: Self) {
        self.distant_guards |= other.distant_guards;
        self.large_condition |= other.large_condition;
        self.surplus_facts |= other.surplus_facts;
    }
}
