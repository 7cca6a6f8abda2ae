//! The fast copy of a versioned loop: the guard that chooses it, and what the copy may take for granted.

use depan::Int;
use depan_ir::ValueId;

use crate::guard::{Condition, Guard, HoistedLoad, Sum, Variable};

pub(crate) struct Version {
    pub guard: Guard,
    /// The loads whose results the fast copy takes from before the loop.
    pub hoisted_loads: Vec<HoistedLoad>,
    /// The strides that the guard tests, and that are constants in the fast copy.
    pub unit_strides: Vec<UnitStride>,
    /// `None` if the guard does not ask how long the loop is.
    pub length_test: Option<LengthTest>,
    /// Whether the fast copy can be expected to gain on any processor.
    pub gains_on_any_processor: bool,
}

/// The test that sends a short loop to the original code.
pub(crate) struct LengthTest {
    /// The number of iterations on one entry to the loop.
    pub iterations: Sum,
    pub min_iterations: u64,
}

/// A variable stride, and the value at which the elements are adjacent. LLVM vectorizes for no other value.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct UnitStride {
    pub stride: ValueId,
    pub signed: bool,
    pub unit: Int,
}

impl UnitStride {
    pub fn variable(&self) -> Variable {
        Variable::Value { value: self.stride, signed: self.signed }
    }

    pub fn unit_as_sum(&self) -> Sum {
        Sum::constant(self.unit.clone())
    }

    /// The condition that the stride has its unit value.
    pub fn test(&self) -> Condition {
        Condition::zero(Sum::from(self.variable()).minus(&self.unit_as_sum()))
    }
}
