//! Whether OpenMP counts as many iterations as the loop runs.
//!
//! # Why the counts agree
//!
//! [`for_loop`] has the argument for C. Fortran defines the count of a `do` by the very expression that OpenMP uses, so a
//! conforming program does not overflow it. Real programs keep that rule unless they stride through the whole range of a 32-bit
//! counter, so only a large step of such a counter needs a proof.

mod for_loop;
mod ranges;

use depan_ir::{Op, Predicate, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{End, Scev, Sign};

use crate::NoDirective;
use crate::code::{Header, LoopCode, Test};
use for_loop::{ForLoop, IntegerType};
use ranges::Ranges;

/// Up to this step, a `do` statement is trusted to keep Fortran's rule.
const TRUSTED_STEP: i64 = 1024;

#[derive(Default)]
pub(crate) struct Count {
    /// Whether there is always an iteration.
    pub is_entered: bool,
    /// Whether GCC's static schedule may count wrongly.
    pub needs_guided_schedule: bool,
    /// Whether the counter may get further from its start than its type can hold.
    pub may_exceed_type: bool,
}

impl Count {
    pub fn of(
        code: &LoopCode<'_, '_>,
        header: &Header,
        counter: &SourceVariable<'_>,
        scev: &mut Scev<'_>,
    ) -> Result<Self, NoDirective> {
        let name = &*counter.name;
        let ty = code.function[header.counter].ty;
        let context = scev.context_at(header.comparison);
        let ranges = &mut Ranges { scev, at: code.function.terminator(code.test), context };
        let integer = match (ty, counter.number) {
            (Type::Int(width @ (32 | 64)), Some(number)) if counter.ty == SourceType::Scalar => {
                Ok(IntegerType { sign: if number.is_unsigned { Sign::Unsigned } else { Sign::Signed }, width })
            }
            _ => Err(NoDirective::CounterType(name.into())),
        };
        match header.test {
            Test::Bound { predicate: Predicate::Eq | Predicate::Ne, .. } => Err(NoDirective::NotCanonical),
            Test::Bound { predicate, bound } => {
                let statement = ForLoop { code, header, name, predicate, bound };
                match ty {
                    Type::Ptr(_) => statement.count_with_pointer(ranges),
                    _ => statement.count_with_integer(integer?, ranges),
                }
            }
            Test::Countdown { count, .. } => Self::of_do(code, header, count, integer?, ranges)
                .ok_or_else(|| NoDirective::CountOverflows(name.into())),
        }
    }

    fn of_do(
        code: &LoopCode<'_, '_>,
        header: &Header,
        count: ValueId,
        ty: IntegerType,
        ranges: &mut Ranges<'_, '_>,
    ) -> Option<Self> {
        let mut step = header.fortran_step(code)?;
        // Flang narrows the step inside the loop, after the test.
        if let Op::Cast { value, .. } = code.function[step].op
            && code.contains(step)
        {
            step = value;
        }
        let step = ranges.of_value(step, Sign::Signed)?.range.magnitude();
        let iterations = ranges.of_value(count, Sign::Signed)?.range;
        let limit = Sign::Signed.limit(End::Max, ty.width);
        // If the body has a jump, flang counts in the counter's own type, and that count may have overflowed itself.
        let is_count_exact = matches!(code.function[count].ty, Type::Int(bits) if bits > ty.width);
        let is_proved = is_count_exact && (iterations.magnitude() + 1) * &step <= limit;
        let is_refuted = &iterations.min * &step > limit || (!is_count_exact && iterations.max.is_negative());
        let is_trusted = !is_refuted && (ty.width == 64 || step <= TRUSTED_STEP);
        (is_trusted || is_proved).then(|| Self { is_entered: iterations.min.is_positive(), ..Self::default() })
    }
}
