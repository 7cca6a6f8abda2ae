//! Why an instruction cannot go on.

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
