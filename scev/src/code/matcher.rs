//! The one place that turns instructions into arithmetic. Each match carries the `nsw` and `nuw` that hold of it
//! whenever its result is not poison, and poison in any operand of a match makes the result poison.

use depan_ir::{BinaryOp, BlockId, Call, CastOp, Flags, Op, Predicate, Type, ValueId};
use depan_solver::Int;

use super::Code;
use crate::expr::{Ring, log2};
use crate::sign::{End, Sign, integer_of};

const NO_WRAP: Flags = Flags::NSW.union(Flags::NUW);

/// An operand of a match. A constant may be read with either sign, so its flags hold for its value modulo 2^width.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand {
    Value(ValueId),
    Constant(Int),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Copy(ValueId),
    Ring {
        op: Ring,
        lhs: Operand,
        rhs: Operand,
        flags: Flags,
    },
    Div {
        sign: Sign,
        lhs: ValueId,
        rhs: ValueId,
    },
    Rem {
        sign: Sign,
        lhs: ValueId,
        rhs: ValueId,
    },
    ShiftRight {
        sign: Sign,
        value: ValueId,
        shift: u32,
        exact: bool,
    },
    /// Bits `low..high` of the value, left in place.
    Field {
        value: ValueId,
        low: u32,
        high: u32,
    },
    /// The value with its `bits` low bits set.
    Fill {
        value: ValueId,
        bits: u32,
    },
    Extend {
        sign: Sign,
        value: ValueId,
        nonnegative: bool,
    },
    Truncate {
        value: ValueId,
        flags: Flags,
    },
    Extremum {
        sign: Sign,
        end: End,
        lhs: ValueId,
        rhs: ValueId,
    },
    Abs(ValueId),
    SaturatingSub(ValueId, ValueId),
    SaturatingAdd(ValueId, ValueId),
    Bitwise {
        op: BinaryOp,
        lhs: ValueId,
        rhs: ValueId,
    },
}

/// The arithmetic of a `with.overflow` intrinsic.
pub(crate) struct CheckedOperation {
    pub sign: Sign,
    pub op: Ring,
    pub lhs: ValueId,
    pub rhs: ValueId,
}

impl Arithmetic {
    /// The two operands, or the only one twice.
    pub fn operands(&self) -> [Operand; 2] {
        use Arithmetic::*;
        match *self {
            Ring { ref lhs, ref rhs, .. } => [lhs.clone(), rhs.clone()],
            Div { lhs, rhs, .. }
            | Rem { lhs, rhs, .. }
            | Extremum { lhs, rhs, .. }
            | Bitwise { lhs, rhs, .. }
            | SaturatingSub(lhs, rhs)
            | SaturatingAdd(lhs, rhs) => [lhs, rhs].map(Operand::Value),
            Copy(value)
            | Abs(value)
            | ShiftRight { value, .. }
            | Field { value, .. }
            | Fill { value, .. }
            | Extend { value, .. }
            | Truncate { value, .. } => [value, value].map(Operand::Value),
        }
    }
}

impl Code<'_> {
    pub(crate) fn literal(&self, value: ValueId) -> Option<Int> {
        let supposed = || self.focus.as_ref()?.constants.get(&value).cloned();
        self.function[value].op.as_int().map(integer_of).or_else(supposed)
    }

    fn operand(&self, value: ValueId) -> Operand {
        self.literal(value).map_or(Operand::Value(value), Operand::Constant)
    }

    fn ring(&self, op: Ring, lhs: ValueId, rhs: ValueId, flags: Flags) -> Arithmetic {
        Arithmetic::Ring { op, lhs: self.operand(lhs), rhs: self.operand(rhs), flags: flags & NO_WRAP }
    }

    /// What `value` computes, if that is integer arithmetic or a copy of an integer or pointer.
    pub(crate) fn matched(&self, value: ValueId) -> Option<Arithmetic> {
        let definition = &self.function[value];
        if let Some(&earlier) = self.equal_loads.get(&value) {
            return Some(Arithmetic::Copy(earlier));
        }
        match (&definition.op, definition.ty) {
            (Op::Phi(incoming), _) if let [(_, only)] = incoming[..] => Some(Arithmetic::Copy(only)),
            (&Op::Cast { op: CastOp::BitCast, value, .. }, ty) if self.function[value].ty == ty => {
                Some(Arithmetic::Copy(value))
            }
            (&Op::Freeze(value), _) if self.is_never_poison(value) => Some(Arithmetic::Copy(value)),
            (Op::Call(call), _) => self.matched_call(call, definition.ty),
            (&Op::Binary { op, flags, lhs, rhs, .. }, Type::Int(width)) => {
                Some(self.matched_binary(op, flags, lhs, rhs, width))
            }
            (&Op::Cast { op, flags, value, .. }, Type::Int(_)) => match op {
                CastOp::Trunc => Some(Arithmetic::Truncate { value, flags }),
                CastOp::SExt => Some(Arithmetic::Extend { sign: Sign::Signed, value, nonnegative: false }),
                CastOp::ZExt => {
                    Some(Arithmetic::Extend { sign: Sign::Unsigned, value, nonnegative: flags.contains(Flags::NNEG) })
                }
                _ => None,
            },
            (&Op::ExtractValue { aggregate, index: 0, .. }, Type::Int(_)) => {
                let CheckedOperation { sign, op, lhs, rhs } = self.checked_operation(aggregate)?;
                let guarded = definition.block.is_some_and(|block| self.overflow_is_excluded(aggregate, block));
                Some(self.ring(op, lhs, rhs, if guarded { sign.flag() } else { Flags::empty() }))
            }
            _ => None,
        }
    }

    fn matched_binary(&self, op: BinaryOp, flags: Flags, lhs: ValueId, rhs: ValueId, width: u32) -> Arithmetic {
        let commutes = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let (lhs, rhs) = if commutes && self.literal(lhs).is_some() { (rhs, lhs) } else { (lhs, rhs) };
        let constant = self.literal(rhs).map(|constant| constant.wrap_unsigned(width));
        let shift =
            constant.as_ref().and_then(Int::to_u64).filter(|&shift| shift < u64::from(width)).map(|shift| shift as u32);
        let exact = flags.contains(Flags::EXACT);
        match (op, shift, constant) {
            (BinaryOp::Add, ..) => self.ring(Ring::Add, lhs, rhs, flags),
            (BinaryOp::Sub, ..) => self.ring(Ring::Sub, lhs, rhs, flags),
            (BinaryOp::Mul, ..) => self.ring(Ring::Mul, lhs, rhs, flags),
            (BinaryOp::UDiv, ..) => Arithmetic::Div { sign: Sign::Unsigned, lhs, rhs },
            // Unoptimized code takes the difference of two pointers in this way.
            (BinaryOp::SDiv, _, Some(divisor))
                if exact && let Some(shift) = log2(&divisor).filter(|&shift| shift + 1 < width) =>
            {
                Arithmetic::ShiftRight { sign: Sign::Signed, value: lhs, shift, exact }
            }
            (BinaryOp::SDiv, ..) => Arithmetic::Div { sign: Sign::Signed, lhs, rhs },
            (BinaryOp::URem, ..) => Arithmetic::Rem { sign: Sign::Unsigned, lhs, rhs },
            (BinaryOp::SRem, ..) => Arithmetic::Rem { sign: Sign::Signed, lhs, rhs },
            (BinaryOp::Shl, Some(shift), _) => {
                // 2^(width-1) is negative as a signed factor, so `nsw` does not carry over for that shift.
                let flags = flags & if shift + 1 == width { Flags::NUW } else { NO_WRAP };
                Arithmetic::Ring {
                    op: Ring::Mul,
                    lhs: self.operand(lhs),
                    rhs: Operand::Constant(Int::pow2(shift)),
                    flags,
                }
            }
            (BinaryOp::LShr, Some(shift), _) => {
                Arithmetic::ShiftRight { sign: Sign::Unsigned, value: lhs, shift, exact }
            }
            (BinaryOp::AShr, Some(shift), _) => Arithmetic::ShiftRight { sign: Sign::Signed, value: lhs, shift, exact },
            (BinaryOp::Or, ..) if flags.contains(Flags::DISJOINT) => self.ring(Ring::Add, lhs, rhs, NO_WRAP),
            (BinaryOp::Or | BinaryOp::Xor, ..) if self.share_no_bits(lhs, rhs, width) => {
                self.ring(Ring::Add, lhs, rhs, NO_WRAP)
            }
            (BinaryOp::Xor, ..) if width == 1 => self.ring(Ring::Add, lhs, rhs, Flags::empty()),
            (BinaryOp::Xor, _, Some(mask)) if mask == Int::pow2(width - 1) => {
                self.ring(Ring::Add, lhs, rhs, Flags::empty())
            }
            (BinaryOp::Xor, _, Some(mask)) if mask == Int::pow2(width) - 1 => self.ring(Ring::Sub, rhs, lhs, NO_WRAP),
            (BinaryOp::And, ..) if width == 1 => Arithmetic::Extremum { sign: Sign::Unsigned, end: End::Min, lhs, rhs },
            (BinaryOp::Or, ..) if width == 1 => Arithmetic::Extremum { sign: Sign::Unsigned, end: End::Max, lhs, rhs },
            (BinaryOp::Or, _, Some(mask)) if let Some(bits) = log2(&(&mask + 1)).filter(|&bits| bits < width) => {
                Arithmetic::Fill { value: lhs, bits }
            }
            (BinaryOp::And, _, Some(mask)) if let Some(field) = self.matched_mask(lhs, &mask, width) => field,
            _ => Arithmetic::Bitwise { op, lhs, rhs },
        }
    }

    /// A mask is a field if it is one run of ones, leaving aside the bits that are zero in the value anyway.
    fn matched_mask(&self, value: ValueId, mask: &Int, width: u32) -> Option<Arithmetic> {
        let mut low = mask.trailing_zeros()?;
        let high = mask.bit_length();
        let free = mask.bit_or(&self.zero_bits(value, width));
        let is_run = |low: u32| {
            let run = Int::pow2(high) - Int::pow2(low);
            free.bit_and(&run) == run
        };
        if is_run(0) {
            low = 0;
        }
        is_run(low).then_some(Arithmetic::Field { value, low, high })
    }

    fn matched_call(&self, call: &Call<'_>, ty: Type) -> Option<Arithmetic> {
        let mut returned = call.args.iter().zip(&call.attributes.params);
        if let Some((&argument, _)) = returned.find(|(_, param)| param.flags.contains(depan_ir::ParamFlags::RETURNED)) {
            return (self.function[argument].ty == ty).then_some(Arithmetic::Copy(argument));
        }
        let (Type::Int(_), &[lhs, rhs]) = (ty, &call.args[..]) else { return None };
        let (family, _type_suffix) = call.intrinsic()?.rsplit_once('.')?;
        let same_type = |value: ValueId| self.function[value].ty == ty;
        if !same_type(lhs) {
            return None;
        }
        // The second argument of `abs` is a flag.
        if family == "abs" {
            return Some(Arithmetic::Abs(lhs));
        }
        if !same_type(rhs) {
            return None;
        }
        Some(match family {
            "smin" => Arithmetic::Extremum { sign: Sign::Signed, end: End::Min, lhs, rhs },
            "smax" => Arithmetic::Extremum { sign: Sign::Signed, end: End::Max, lhs, rhs },
            "umin" => Arithmetic::Extremum { sign: Sign::Unsigned, end: End::Min, lhs, rhs },
            "umax" => Arithmetic::Extremum { sign: Sign::Unsigned, end: End::Max, lhs, rhs },
            "usub.sat" => Arithmetic::SaturatingSub(lhs, rhs),
            "uadd.sat" => Arithmetic::SaturatingAdd(lhs, rhs),
            "loop.decrement.reg" => self.ring(Ring::Sub, lhs, rhs, Flags::empty()),
            "expect" => Arithmetic::Copy(lhs),
            _ => return None,
        })
    }

    /// A signed minimum or maximum that a select or a branch makes of the two values which it compares. Both are then poison if
    /// either is.
    pub(crate) fn chosen_extremum(&self, value: ValueId) -> Option<(End, [ValueId; 2])> {
        let function = self.function;
        let (condition, chosen) = match &function[value].op {
            &Op::Select { condition, if_true, if_false, .. } => (condition, [if_true, if_false]),
            Op::Phi(inputs) => {
                let (&[first, second], block) = (&inputs[..], function[value].block?) else { return None };
                let fork = self.flow.immediate_dominator(block)?;
                let Op::Branch { condition, if_true, if_false, .. } = function[function.terminator(fork)].op else {
                    return None;
                };
                let is_order = |[(on_true, _), (on_false, _)]: &[(BlockId, ValueId); 2]| {
                    self.follows(fork, if_true, *on_true, block) && self.follows(fork, if_false, *on_false, block)
                };
                (condition, [[first, second], [second, first]].into_iter().find(is_order)?.map(|(_, input)| input))
            }
            _ => return None,
        };
        let Op::ICmp { predicate, lhs, rhs, .. } = function[condition].op else { return None };
        let are_same = |[first, second]: [ValueId; 2]| {
            self.computes_same(chosen[0], first) && self.computes_same(chosen[1], second)
        };
        let predicate =
            if are_same([lhs, rhs]) { predicate } else { are_same([rhs, lhs]).then(|| predicate.swapped())? };
        match predicate {
            Predicate::Slt | Predicate::Sle => Some((End::Min, [lhs, rhs])),
            Predicate::Sgt | Predicate::Sge => Some((End::Max, [lhs, rhs])),
            _ => None,
        }
    }

    /// Unoptimized code computes `a + b` twice in `a + b < n ? a + b : n`.
    fn computes_same(&self, first: ValueId, second: ValueId) -> bool {
        let (own, other) = (&self.function[first].op, &self.function[second].op);
        first == second || matches!(own, Op::Binary { .. }) && own == other
    }

    /// Such an extremum, if an operand is a sum that never overflows.
    pub(crate) fn clamped_sum(&self, value: ValueId) -> Option<(End, [ValueId; 2])> {
        let never_overflows = |&operand: &ValueId| matches!(self.function[operand].op, Op::Binary { flags, .. } if flags.contains(Flags::NEVER_OVERFLOWS));
        self.chosen_extremum(value).filter(|(_, operands)| operands.iter().any(never_overflows))
    }

    /// The operation of a `with.overflow` intrinsic.
    pub(crate) fn checked_operation(&self, aggregate: ValueId) -> Option<CheckedOperation> {
        let Op::Call(call) = &self.function[aggregate].op else { return None };
        let (name, _type_suffix) = call.intrinsic()?.split_once(".with.overflow")?;
        let (sign, op) = match name {
            "sadd" => (Sign::Signed, Ring::Add),
            "ssub" => (Sign::Signed, Ring::Sub),
            "smul" => (Sign::Signed, Ring::Mul),
            "uadd" => (Sign::Unsigned, Ring::Add),
            "usub" => (Sign::Unsigned, Ring::Sub),
            "umul" => (Sign::Unsigned, Ring::Mul),
            _ => return None,
        };
        let &[lhs, rhs] = &call.args[..] else { return None };
        Some(CheckedOperation { sign, op, lhs, rhs })
    }

    /// Whether `block` is reached only past a branch that found the overflow bit of `aggregate` clear.
    pub(crate) fn overflow_is_excluded(&self, aggregate: ValueId, block: BlockId) -> bool {
        let Some(home) = self.function[aggregate].block else { return false };
        let Op::Branch { condition, if_true, if_false, .. } = self.function[self.function.terminator(home)].op else {
            return false;
        };
        let tests_overflow_bit = match self.function[condition].op {
            Op::ExtractValue { aggregate: tested, index: 1, .. } => tested == aggregate,
            _ => false,
        };
        let is_only_way_in = if_true != if_false && self.flow.predecessors(if_false) == [home];
        tests_overflow_bit && is_only_way_in && self.flow.dominates(if_false, block)
    }
}
