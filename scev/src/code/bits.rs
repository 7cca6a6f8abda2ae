//! What the instructions alone say of a value: bits that are zero, declared ranges, freedom from poison, and the
//! sign that the program reads it with.

use std::sync::Arc;

use depan_ir::{BinaryOp, CastOp, Flags, Function, GepStep, Op, ParamFlags, Predicate, Type, ValueId, ValueRange};
use depan_solver::Int;

use super::Code;
use crate::integer::Interval;
use crate::sign::{Sign, integer_of};

/// How many instructions back the search for zero bits goes.
const BIT_DEPTH: u32 = 4;

// How strongly one use of a value speaks for reading it as signed. The weakest use counts 1, and an unsigned one -1.
const SIGNED_OPERATION_VOTE: i32 = 4;
const NSW_VOTE: i32 = 2;

impl Code<'_> {
    /// A mask of bits that are zero in an integer of this width, unless it is poison.
    pub(crate) fn zero_bits(&self, value: ValueId, width: u32) -> Int {
        self.zero_bits_within(value, width, BIT_DEPTH)
    }

    pub(crate) fn share_no_bits(&self, a: ValueId, b: ValueId, width: u32) -> bool {
        self.zero_bits(a, width).bit_or(&self.zero_bits(b, width)) == ones(width)
    }

    fn zero_bits_within(&self, value: ValueId, width: u32, depth: u32) -> Int {
        if let Some(constant) = self.literal(value) {
            return (-constant - 1).wrap_unsigned(width);
        }
        let Some(depth) = depth.checked_sub(1) else { return Int::ZERO };
        let zeros = |operand| self.zero_bits_within(operand, width, depth);
        let low = |operand| trailing_ones(&zeros(operand));
        let shift = |operand| self.literal(operand)?.to_u64().filter(|&by| by < u64::from(width)).map(|by| by as u32);
        match self.function[value].op {
            Op::Binary { op, lhs, rhs, .. } => match (op, shift(rhs)) {
                (BinaryOp::And, _) => zeros(lhs).bit_or(&zeros(rhs)),
                (BinaryOp::Or | BinaryOp::Xor, _) => zeros(lhs).bit_and(&zeros(rhs)),
                (BinaryOp::Add | BinaryOp::Sub, _) => ones(low(lhs).min(low(rhs))),
                (BinaryOp::Mul, _) => ones(width.min(low(lhs) + low(rhs))),
                (BinaryOp::Shl, Some(by)) => (zeros(lhs).shl(by) + ones(by)).wrap_unsigned(width),
                (BinaryOp::LShr, Some(by)) => zeros(lhs).shr(by) + ones(by).shl(width - by),
                _ => Int::ZERO,
            },
            Op::Cast { op, value: source, .. } if let Type::Int(from) = self.function[source].ty => {
                let kept = self.zero_bits_within(source, from, depth).wrap_unsigned(width);
                if op == CastOp::ZExt { kept + ones(width) - ones(from) } else { kept }
            }
            Op::Phi(ref incoming) if incoming.len() == 2 => {
                // A counter keeps the low zeros that its start and its step share.
                let source = |&(_, input): &(_, ValueId)| match self.function[input].op {
                    Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } if lhs == value => rhs,
                    _ => input,
                };
                ones(incoming.iter().map(source).map(low).min().unwrap_or(0))
            }
            _ => Int::ZERO,
        }
    }

    /// How many low bits of an integer, or of a pointer's address, are zero.
    pub(crate) fn low_zeros(&self, value: ValueId) -> u32 {
        match (&self.function[value].op, self.function[value].ty) {
            (_, Type::Int(width)) => trailing_ones(&self.zero_bits(value, width)),
            (Op::Alloca(alloca), _) => alloca.align.max(1).trailing_zeros(),
            (&Op::Argument(index), _) => self.function.attributes.params[index as usize].align.max(1).trailing_zeros(),
            _ => 0,
        }
    }

    pub(crate) fn is_never_poison(&self, value: ValueId) -> bool {
        match &self.function[value].op {
            Op::Int(_) | Op::Null | Op::Global(_) | Op::Freeze(_) | Op::Alloca { .. } => true,
            &Op::Argument(index) => {
                self.function.attributes.params[index as usize].flags.contains(ParamFlags::NO_UNDEF)
            }
            Op::Call(call) => call.attributes.result.flags.contains(ParamFlags::NO_UNDEF),
            _ => false,
        }
    }

    fn range_attribute(&self, value: ValueId) -> Option<&ValueRange> {
        match &self.function[value].op {
            &Op::Argument(index) => self.function.attributes.params[index as usize].range.as_deref(),
            Op::Call(call) => call.attributes.result.range.as_deref(),
            Op::Load(access) => access.range.as_deref(),
            _ => None,
        }
    }

    /// The range of a value that the core does not look into, unless it is poison.
    pub(crate) fn declared_range(&self, value: ValueId, sign: Sign, width: u32) -> Interval {
        let full = Interval::of_type(sign, width);
        let between = |low: Int, high: Int| {
            let (low, high) = (sign.wrap(&low, width), sign.wrap(&high, width));
            if low <= high { Interval::new(low, high) } else { full.clone() }
        };
        if let Some(range) = self.range_attribute(value) {
            return between(integer_of(&range.low), integer_of(&range.high) - 1);
        }
        match &self.function[value].op {
            Op::Null => Interval::point(Int::ZERO),
            _ if self.function.vscale() == Some(value) => between(Int::ONE, -Int::ONE),
            Op::Call(call) => match call.intrinsic().and_then(|name| name.split('.').next()) {
                Some("ctpop" | "ctlz" | "cttz") => between(Int::ZERO, width.into()),
                _ => full,
            },
            Op::Phi(incoming) => {
                let range_of = |&(_, input): &(_, ValueId)| match self.literal(input) {
                    Some(constant) => Interval::point(sign.wrap(&constant, width)),
                    None => full.clone(),
                };
                incoming.iter().map(range_of).reduce(|a, b| a.hull(&b)).unwrap_or(full)
            }
            _ => full,
        }
    }

    /// The sign with which `value` becomes a symbol. Either is correct; the one that the program itself uses spares
    /// a wrap between the two readings.
    pub(crate) fn natural_sign(&self, value: ValueId) -> Sign {
        let Type::Int(width) = self.function[value].ty else { return Sign::Unsigned };
        if width > 1 && self.sign_votes()[value.index()] > 0 { Sign::Signed } else { Sign::Unsigned }
    }

    pub(super) fn sign_votes(&self) -> &Arc<[i32]> {
        self.sign_votes.get_or_init(|| self.count_sign_votes().into())
    }

    /// Signed uses less unsigned uses, passed from each sum, phi or repeated load back to what it is made of.
    fn count_sign_votes(&self) -> Vec<i32> {
        let mut votes = vec![0i32; self.function.values.len()];
        let blocks = self.flow.reverse_post_order().iter().rev();
        for &user in blocks.flat_map(|&block| self.function[block].instructions.iter().rev()) {
            let inherited = votes[user.index()].signum();
            let mut cast = |voted: ValueId, vote: i32| votes[voted.index()] = votes[voted.index()].saturating_add(vote);
            match self.equal_loads.get(&user) {
                Some(&earlier) => cast(earlier, inherited),
                None => sign_votes_of(self.function, user, inherited, &mut cast),
            }
        }
        votes
    }
}

fn sign_votes_of(function: &Function<'_>, user: ValueId, inherited: i32, cast: &mut impl FnMut(ValueId, i32)) {
    let op = &function[user].op;
    let vote = match *op {
        Op::ICmp { predicate: Predicate::Eq | Predicate::Ne, .. } => return,
        Op::ICmp { predicate, .. } if predicate.is_signed() => SIGNED_OPERATION_VOTE,
        Op::ICmp { flags, .. } => -i32::from(!flags.contains(Flags::SAME_SIGN)),
        Op::Cast { op: CastOp::SExt, .. } | Op::Binary { op: BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr, .. } => {
            SIGNED_OPERATION_VOTE
        }
        Op::Cast { op: CastOp::ZExt, flags, .. } => -i32::from(!flags.contains(Flags::NNEG)),
        Op::Binary { op: BinaryOp::UDiv | BinaryOp::URem | BinaryOp::LShr, .. } => -1,
        Op::Binary { flags, .. } if flags & (Flags::NSW | Flags::NUW) == Flags::NSW => NSW_VOTE,
        Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor, .. } | Op::Phi(_) => inherited,
        Op::Call(ref call) if call.intrinsic().is_some_and(|name| name.starts_with("sm")) => SIGNED_OPERATION_VOTE,
        Op::Gep { flags, ref steps, .. } if flags & (Flags::NUSW | Flags::NUW) == Flags::NUSW => {
            for step in steps {
                if let GepStep::Scaled { index, .. } = *step
                    && !matches!(function[index].op, Op::Binary { .. } | Op::Phi(_))
                {
                    cast(index, 1);
                }
            }
            return;
        }
        _ => return,
    };
    op.for_each_operand(|operand| cast(operand, vote));
}

fn ones(count: u32) -> Int {
    Int::pow2(count) - 1
}

fn trailing_ones(mask: &Int) -> u32 {
    (mask + 1).trailing_zeros().unwrap_or(0)
}
