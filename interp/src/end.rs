//! How a run ends.

use depan_ir::ValueId;

use crate::halt::Halt;
use crate::{Undefined, Value};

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
