//! Why a nest cannot be transformed.

use depan_ir::{LoopId, ValueId};

use super::dependence::Dependence;
use super::step::Step;

/// Why some steps were not made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A step would, or might, change the result.
    Forbidden {
        /// The step.
        step: Step,
        /// What it would reverse.
        dependence: Box<Dependence>,
    },
    /// depan cannot make the steps, whether or not they are legal.
    Unsupported(Unsupported),
}

/// What depan cannot handle. Each text completes a sentence that starts with the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// The nest as a whole.
    Nest(&'static str),
    /// One of its loops.
    Loop(LoopId, &'static str),
    /// One of its instructions.
    Instruction(ValueId, &'static str),
}

impl From<Unsupported> for Refusal {
    fn from(unsupported: Unsupported) -> Self {
        Refusal::Unsupported(unsupported)
    }
}

impl Refusal {
    pub(super) fn forbidden(step: &Step, dependence: &Dependence) -> Self {
        Refusal::Forbidden { step: step.clone(), dependence: Box::new(dependence.clone()) }
    }
}
