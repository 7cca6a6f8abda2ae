//! The cut-offs on the work for one function.

use depan_scev::Omissions;

macro_rules! limits {
    ($($(#[$doc:meta])* $variant:ident $name:literal $default:expr,)*) => {
        /// A cut-off on the work for one function. Past it the answer is conservative.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Limit {
            $($(#[$doc])* $variant,)*
        }

        impl Limit {
            /// Every variant.
            pub const ALL: &[Limit] = &[$(Limit::$variant),*];

            /// Its name in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Limit::$variant => $name,)*
                }
            }
        }

        impl Default for Limits {
            fn default() -> Self {
                Self([$($default as u64),*])
            }
        }
    };
}

fn core() -> depan_scev::Limits {
    depan_scev::Limits::default()
}

limits! {
    /// Solver steps for the pairs of one nest, besides a few for each pair.
    NestSteps "nest-steps" 6_000_000,
    /// Solver steps for one pair.
    PairSteps "pair-steps" 3_000_000,
    /// Loops inside the carrying one that get directions of their own.
    RefinedLoops "refined-loops" 5,
    /// Pairs of accesses to one base in one loop whose addresses are compared.
    ComparedPairs "compared-pairs" 400_000,
    /// Accesses in a nest that gets run-time checks.
    CheckedAccesses "checked-accesses" 160,
    /// Accesses to one base in a nest that get a shape.
    ShapedAccesses "shaped-accesses" 256,
    /// Accesses in a loop that is split into components.
    LinkedAccesses "linked-accesses" 96,
    /// Pairs of accesses between two loops that are tested for fusion.
    FusedPairs "fused-pairs" 4_096,
    /// Blocks in a function in which it is known which reaches which.
    Blocks "blocks" 12_000,
    /// Blocks and writes that are searched for one that changes a load.
    ClobberSteps "clobber-steps" 1_024,
    /// Solver steps for one proof that an index does not wrap, or stays in its row.
    ProofSteps "proof-steps" core().proof_steps,
    /// Dominating branches that are searched for guards.
    GuardDepth "guard-depth" core().guard_depth,
    /// Guards and bounds in the system of one pair.
    Facts "facts" core().facts,
    /// Levels of `and` and `or` in a guard, and cases of a switch that are one.
    ConditionSize "condition-size" core().condition_size,
    /// Exits of one loop that get a count.
    Exits "exits" core().exits,
    /// Instructions of callees that are looked at for the loops of one function.
    CalleeInstructions "callee-instructions" 40_000,
    /// Stores in the loops of the exported functions that one call leads to, unless the module has been linked.
    ExportedStores "exported-stores" 4,
    /// Passes over a function, or over a loop, that find the loads which do not change. Each uses what the last one found.
    NumberingRounds "numbering-rounds" 3,
    /// Blocks or phis that are searched for what the code after a loop sees of a reduction.
    ReductionSteps "reduction-steps" 4_096,
    /// Analyses of one loop for its plans, each with more premises than the last.
    PremiseRounds "premise-rounds" 4,
    /// Orders of a loop's accesses that are tried for one vector plan.
    OrderRounds "order-rounds" 4,
}

/// The value of each [`Limit`]. They count steps or items, never time, so results are the same on every machine.
///
/// ```
/// use depan::{Limit, Options};
///
/// let mut options = Options::default();
/// options.limits = options.limits.times(10).with(Limit::Exits, 1_000);
/// assert_eq!((options.limits.get(Limit::GuardDepth), options.limits.get(Limit::Exits)), (1_920, 1_000));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits([u64; Limit::ALL.len()]);

impl Limits {
    /// A greater value would be no more of a limit, and sums of them would overflow.
    const GREATEST: u64 = 1 << 48;

    /// The value of one.
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// The same, with another value for one.
    #[must_use]
    pub fn with(mut self, limit: Limit, value: u64) -> Self {
        self.0[limit as usize] = value.min(Self::GREATEST);
        self
    }

    /// Each of them multiplied.
    #[must_use]
    pub fn times(self, factor: u64) -> Self {
        Self(self.0.map(|value| value.saturating_mul(factor).min(Self::GREATEST)))
    }

    pub(crate) fn count(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    pub(crate) fn of_core(&self) -> depan_scev::Limits {
        let mut limits = core();
        (limits.proof_steps, limits.guard_depth) = (self.get(Limit::ProofSteps), self.count(Limit::GuardDepth));
        (limits.facts, limits.condition_size) = (self.count(Limit::Facts), self.count(Limit::ConditionSize));
        limits.exits = self.count(Limit::Exits);
        limits
    }
}

/// The limits that have cost something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Reached(u32);

impl Reached {
    pub fn when(is_reached: bool, limit: Limit) -> Self {
        Self(u32::from(is_reached) << limit as u32)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, limit: Limit) -> bool {
        self.0 >> limit as u32 & 1 == 1
    }

    pub fn to_vec(self) -> Vec<Limit> {
        Limit::ALL.iter().copied().filter(|&limit| self.contains(limit)).collect()
    }
}

impl From<Limit> for Reached {
    fn from(limit: Limit) -> Self {
        Self::when(true, limit)
    }
}

impl From<Omissions> for Reached {
    fn from(omitted: Omissions) -> Self {
        Self::when(omitted.distant_guards, Limit::GuardDepth)
            | Self::when(omitted.large_condition, Limit::ConditionSize)
            | Self::when(omitted.surplus_facts, Limit::Facts)
    }
}

impl std::ops::BitOr for Reached {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Reached {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
