//! The values that a loop carries in its header phis.

use depan_ir::ValueId;

/// A header phi and what it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recurrence {
    /// The phi.
    pub phi: ValueId,
    /// Its class.
    pub kind: RecurrenceKind,
    /// Whether it is the induction that counts the loop. Iterations that run apart must compute any other themselves.
    pub is_counter: bool,
}

/// How a header phi's next value depends on the present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecurrenceKind {
    /// An integer or pointer that is a function of the iteration number, or a value that never changes.
    Induction,
    /// A floating-point value that moves by an invariant step.
    #[non_exhaustive]
    FloatInduction {
        /// Whether computing it from the iteration number takes a licence that its flags do not give.
        needs_reassociation: bool,
    },
    /// An accumulator whose partial values nothing else uses, in the loop or after it.
    #[non_exhaustive]
    Reduction {
        /// What combines the terms.
        operator: ReductionOperator,
        /// Whether regrouping may change a floating-point result, and its flags do not allow that.
        needs_reassociation: bool,
        /// Whether a step has a flag such as `nsw`, which another grouping may break. Regrouped steps must go without.
        needs_flags_dropped: bool,
    },
    /// A value from a fixed number of iterations ago, which all lanes can compute before any of them uses it.
    #[non_exhaustive]
    FixedOrder {
        /// How many iterations ago.
        order: u32,
        /// The value that it repeats. That may be a constant, or a phi of another class.
        previous: ValueId,
        /// Whether `previous` depends on something that the loop reads from memory.
        depends_on_load: bool,
    },
    /// Anything else: each iteration needs the one before.
    Other,
}

impl RecurrenceKind {
    pub(crate) fn needs_reassociation(&self) -> bool {
        matches!(
            self,
            Self::Reduction { needs_reassociation: true, .. } | Self::FloatInduction { needs_reassociation: true }
        )
    }

    /// Whether it lets the iterations run in any order.
    pub(crate) fn allows_any_order(&self) -> bool {
        !self.needs_reassociation() && !matches!(self, Self::Other | Self::FixedOrder { .. })
    }
}

/// The operator of a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReductionOperator {
    /// Integer sum, with terms added or subtracted.
    Add,
    /// Integer product.
    Mul,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Signed minimum.
    SMin,
    /// Signed maximum.
    SMax,
    /// Unsigned minimum.
    UMin,
    /// Unsigned maximum.
    UMax,
    /// Floating-point sum, with terms added or subtracted.
    FAdd,
    /// Floating-point product.
    FMul,
    /// Floating-point minimum.
    FMin,
    /// Floating-point maximum.
    FMax,
    /// One invariant value if any iteration chooses it, else the start value.
    AnyOf,
}

impl ReductionOperator {
    /// Its name in reports: `add`, `fmin`, `any-of` and so on.
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Mul => "mul",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::SMin => "smin",
            Self::SMax => "smax",
            Self::UMin => "umin",
            Self::UMax => "umax",
            Self::FAdd => "fadd",
            Self::FMul => "fmul",
            Self::FMin => "fmin",
            Self::FMax => "fmax",
            Self::AnyOf => "any-of",
        }
    }
}
