//! How a run ends.

use depan_ir::ValueId;

use crate::Value;

/// How a run ended. Only a run that [is defined](End::is_defined) is evidence: an analysis may reason backwards from
/// undefined behaviour that a run cut short has not reached yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// The function returned, with this result unless it is `void`.
    Returned(Option<Value>),
    /// This call did not return.
    Stopped(ValueId),
    /// This instruction or argument had undefined behaviour.
    Undefined(Undefined, ValueId),
    /// [`Input::max_steps`](crate::Input::max_steps) ran out.
    OutOfSteps,
    /// The interpreter cannot go on, or the input does not fit the function: why, in words that may change, and where.
    Unsupported(&'static str, Option<ValueId>),
}

impl End {
    /// Whether the run is complete and free of undefined behaviour.
    pub fn is_defined(&self) -> bool {
        matches!(self, Self::Returned(_) | Self::Stopped(_))
    }
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Undefined {
    #[error("a branch on poison")]
    BranchOnPoison,
    #[error("an access whose address, length or mask is poison")]
    PoisonAccess,
    #[error("an access outside a live object")]
    OutOfBounds,
    #[error("a misaligned access")]
    Misaligned,
    #[error("a division by zero or poison")]
    DivisionByZero,
    #[error("a signed division that overflows")]
    DivisionOverflow,
    #[error("an assumption that does not hold")]
    FailedAssume,
    #[error("unreachable code was reached")]
    Unreachable,
    #[error("poison where `noundef` is promised")]
    NoUndef,
    #[error("a write to a constant")]
    WriteToConstant,
    #[error("memory that is written is reached both through a `noalias` argument and otherwise")]
    NoAlias,
    #[error("a `memcpy` whose source and destination partly overlap")]
    OverlappingCopy,
    #[error("a broken `readonly`, `writeonly`, `memory`, `dereferenceable`, `willreturn` or `noreturn` promise")]
    BrokenPromise,
}

/// An early end, before it is tied to an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Halt {
    Stopped,
    Undefined(Undefined),
    OutOfSteps,
    Unsupported(&'static str),
}

impl From<Undefined> for Halt {
    fn from(kind: Undefined) -> Self {
        Self::Undefined(kind)
    }
}

impl Halt {
    pub fn at(self, id: ValueId) -> End {
        match self {
            Self::Stopped => End::Stopped(id),
            Self::Undefined(kind) => End::Undefined(kind, id),
            Self::OutOfSteps => End::OutOfSteps,
            Self::Unsupported(reason) => End::Unsupported(reason, Some(id)),
        }
    }
}
