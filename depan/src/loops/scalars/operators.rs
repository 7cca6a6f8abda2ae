//! The operators by which a step combines a term with a partial value.

use depan_ir::{Call, Flags};

use crate::report::ReductionOperator;
use crate::report::ReductionOperator::*;

#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub name: ReductionOperator,
    /// Whether another grouping of the terms may change the result, and the flags of the step do not allow that.
    pub needs_reassociation: bool,
    pub on_nan: OnNan,
}

/// What a step makes of a NaN. Minima that differ in this are different operators: `minimumnum(minimum(s, a), b)`
/// starts afresh after each NaN in `a`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnNan {
    Propagates,
    TakesTheOther,
    KeepsPartial,
    TakesTerm,
}

impl Operator {
    /// An operator on integers, which gives the same result in any grouping.
    pub fn exact(name: ReductionOperator) -> Self {
        Self { name, needs_reassociation: false, on_nan: OnNan::Propagates }
    }

    /// A floating-point sum or product.
    pub fn rounding(name: ReductionOperator, flags: Flags) -> Self {
        Self { name, needs_reassociation: !flags.contains(Flags::REASSOC), on_nan: OnNan::Propagates }
    }

    /// A floating-point minimum or maximum whose result may depend on the order of NaNs and signed zeros.
    pub fn float_extreme(name: ReductionOperator, flags: Flags, on_nan: OnNan) -> Self {
        Self { name, needs_reassociation: !flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS), on_nan }
    }

    /// A floating-point minimum or maximum that treats NaNs and signed zeros alike in any order.
    fn total_extreme(name: ReductionOperator, on_nan: OnNan) -> Self {
        Self { name, needs_reassociation: false, on_nan }
    }

    /// The operator of an intrinsic whose argument at `partial_at` is the partial value. It may be one that reduces a vector.
    pub fn of_intrinsic(call: &Call<'_>, partial_at: usize) -> Option<Self> {
        let name = call.intrinsic()?;
        let family = name.strip_prefix("vector.reduce.").unwrap_or(name).split('.').next()?;
        Some(match family {
            "fmuladd" | "fma" if partial_at == 2 => Self::rounding(FAdd, call.flags),
            "fadd" => Self::rounding(FAdd, call.flags),
            "fmul" => Self::rounding(FMul, call.flags),
            "add" => Self::exact(Add),
            "mul" => Self::exact(Mul),
            "and" => Self::exact(And),
            "or" => Self::exact(Or),
            "xor" => Self::exact(Xor),
            "smin" => Self::exact(SMin),
            "smax" => Self::exact(SMax),
            "umin" => Self::exact(UMin),
            "umax" => Self::exact(UMax),
            "minimum" | "fminimum" => Self::total_extreme(FMin, OnNan::Propagates),
            "maximum" | "fmaximum" => Self::total_extreme(FMax, OnNan::Propagates),
            "minimumnum" => Self::total_extreme(FMin, OnNan::TakesTheOther),
            "maximumnum" => Self::total_extreme(FMax, OnNan::TakesTheOther),
            "minnum" | "fmin" => Self::float_extreme(FMin, call.flags, OnNan::TakesTheOther),
            "maxnum" | "fmax" => Self::float_extreme(FMax, call.flags, OnNan::TakesTheOther),
            _ => return None,
        })
    }
}
