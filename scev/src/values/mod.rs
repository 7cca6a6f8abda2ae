//! From SSA values to expressions.
//!
//! A value that is not poison equals its expression. Each value is evaluated in a [`Frame`], from the finished
//! results of its operands, so no result is ever computed from a placeholder that is later withdrawn.

mod bits;
mod equalities;
mod matcher;
mod merges;
mod recurrences;

use depan_ir::{CastOp, GepStep, LoopId, Op, Predicate, Type, ValueId};
use depan_solver::Int;

pub(crate) use matcher::{Arithmetic, Operand, Ring};
pub(crate) use recurrences::Summaries;

use crate::expr::{MAX_SIZE, Operands};
use crate::place::Rank;
use crate::{End, ExprId, Scev, Sign};

/// What an evaluation treats as given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    /// Only what cannot be looked into.
    Function,
    /// Also the header phis of this loop, and all that is defined outside it: the view of a single iteration.
    Iteration(LoopId),
}

/// Why an attempt to evaluate a value gave no expression.
pub(crate) enum Stop {
    /// This value has to be evaluated first.
    Needs(ValueId),
    /// The value is an unknown.
    Opaque,
}

type Attempt = Result<ExprId, Stop>;

impl Scev<'_> {
    /// The width of an integer, or the index width of a pointer.
    pub(crate) fn width_of(&self, value: ValueId) -> Option<u32> {
        match self.function[value].ty {
            Type::Int(width) => Some(width),
            Type::Ptr(space) => Some(self.layout.index_width(space)),
            _ => None,
        }
    }

    pub(crate) fn rank_of(&self, value: ValueId) -> Rank {
        match self.invariant_loads.get(&value) {
            Some(&throughout) => Rank::of_entry(self.flow, throughout),
            None => self.function[value].block.map_or(Rank::START, |block| Rank::of_block(self.flow, block)),
        }
    }

    pub(crate) fn leaf(&mut self, value: ValueId) -> ExprId {
        let width = self.width_of(value).expect("only integers and pointers are evaluated");
        self.arena.unknown(value, width, matches!(self.function[value].ty, Type::Ptr(_)), self.rank_of(value))
    }

    pub(crate) fn is_defined_in(&self, value: ValueId, id: LoopId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(id, block))
    }

    /// The loop whose header has this phi.
    pub(crate) fn loop_headed_by(&self, value: ValueId) -> Option<LoopId> {
        let (Op::Phi(_), Some(block)) = (&self.function[value].op, self.function[value].block) else { return None };
        self.flow.loop_of(block).filter(|&id| self.flow[id].header == block)
    }

    /// The expression of an integer or pointer. It keeps its own stack, as chains of operands can be very long.
    pub(crate) fn evaluate(&mut self, value: ValueId, frame: Frame) -> ExprId {
        if let Ok(known) = self.evaluated(value, frame) {
            return known;
        }
        let mut waiting = smallvec::SmallVec::<[ValueId; 16]>::new();
        let mut current = value;
        loop {
            let result = match self.attempt(current, frame) {
                Err(Stop::Needs(operand)) => {
                    waiting.push(std::mem::replace(&mut current, operand));
                    continue;
                }
                Ok(result) if self.arena.size(result) <= MAX_SIZE => result,
                _ => self.leaf(current),
            };
            self.cache.record(current, frame, result);
            match waiting.pop() {
                Some(next) => current = next,
                None => return result,
            }
        }
    }

    /// The expression of `value` if that takes no further evaluation.
    pub(crate) fn evaluated(&mut self, value: ValueId, frame: Frame) -> Attempt {
        if let Some(known) = self.cache.expression(value, frame) {
            return Ok(known);
        }
        if let (Some(constant), Some(width)) = (self.literal(value), self.width_of(value)) {
            let known = self.cache.expression(value, Frame::Function);
            let constant = known.unwrap_or_else(|| self.arena.constant(constant, width));
            self.cache.record(value, Frame::Function, constant);
            return Ok(constant);
        }
        let unreachable = self.function[value].block.is_some_and(|block| !self.flow.is_reachable(block));
        let given = matches!(frame, Frame::Iteration(id) if !self.is_defined_in(value, id) || self.loop_headed_by(value) == Some(id));
        if unreachable || given { Ok(self.leaf(value)) } else { Err(Stop::Needs(value)) }
    }

    fn attempt(&mut self, value: ValueId, frame: Frame) -> Attempt {
        let width = self.width_of(value).ok_or(Stop::Opaque)?;
        if let Some(arithmetic) = self.matched(value) {
            return self.attempt_arithmetic(&arithmetic, width, frame);
        }
        let function = self.function;
        match function[value].op {
            Op::Phi(ref incoming) => match self.loop_headed_by(value) {
                Some(id) => self.attempt_header_phi(value, id, frame),
                None => self.attempt_merge(value, incoming, frame),
            },
            Op::Call(ref call) if call.intrinsic().is_some_and(|name| name.starts_with("vscale")) => {
                self.vscale_expression(width).ok_or(Stop::Opaque)
            }
            Op::Gep { base, ref steps, .. } => self.attempt_gep(base, steps, width, frame),
            Op::Select { condition, if_true, if_false, .. } => {
                let condition = self.evaluated(condition, frame)?;
                let (if_true, if_false) = (self.evaluated(if_true, frame)?, self.evaluated(if_false, frame)?);
                Ok(self.arena.select(condition, if_true, if_false))
            }
            Op::ICmp { predicate, lhs, rhs, .. } => {
                let (lhs, rhs) = (self.evaluated_as_integer(lhs, frame)?, self.evaluated_as_integer(rhs, frame)?);
                Ok(self.arena.comparison(predicate, lhs, rhs))
            }
            Op::ExtractValue { aggregate, index: 1, .. } => self.attempt_overflow_bit(aggregate, frame),
            Op::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, value: pointer, .. } => {
                if matches!(function[pointer].ty, Type::Ptr(space) if self.layout.is_non_integral(space)) {
                    return Err(Stop::Opaque);
                }
                let address = self.evaluated_as_integer(pointer, frame)?;
                Ok(self.arena.resize(address, Sign::Unsigned, width))
            }
            _ => Err(Stop::Opaque),
        }
    }

    /// An integer, or the address of a pointer that has no bits beyond its index.
    pub(crate) fn evaluated_as_integer(&mut self, value: ValueId, frame: Frame) -> Attempt {
        let width = self.width_of(value).ok_or(Stop::Opaque)?;
        match self.function[value].ty {
            Type::Ptr(space) if self.layout.pointer_width(space) != width => Err(Stop::Opaque),
            Type::Ptr(_) if self.function[value].op == Op::Null => Ok(self.arena.constant(0, width)),
            _ => self.evaluated(value, frame).map(|expr| self.arena.integer(expr)),
        }
    }

    /// An operation overflows if it has another result in a type of twice the width.
    fn attempt_overflow_bit(&mut self, aggregate: ValueId, frame: Frame) -> Attempt {
        let (sign, op, lhs, rhs) = self.checked_operation(aggregate).ok_or(Stop::Opaque)?;
        let width = self.width_of(lhs).ok_or(Stop::Opaque)?;
        let operands = [self.evaluated(lhs, frame)?, self.evaluated(rhs, frame)?];
        let [a, b] = operands.map(|operand| self.arena.extend(operand, sign, 2 * width));
        let whole = self.arena.ring(op, a, b);
        let wrapped = self.arena.low_bits(whole, sign, width);
        Ok(self.arena.comparison(Predicate::Ne, whole, wrapped))
    }

    fn vscale_expression(&mut self, width: u32) -> Option<ExprId> {
        let vscale = self.leaf(self.function.vscale()?);
        Some(self.arena.resize(vscale, Sign::Unsigned, width))
    }

    /// The integer `vscale`, if the function depends on it.
    #[doc(hidden)]
    pub fn vscale(&mut self) -> Option<crate::Poly> {
        Some(self.value_symbol(self.function.vscale()?, 32).into())
    }

    fn attempt_gep(&mut self, base: ValueId, steps: &[GepStep], width: u32, frame: Frame) -> Attempt {
        let mut terms = Operands::from_slice(&[self.evaluated(base, frame)?]);
        for &step in steps {
            terms.push(match step {
                GepStep::Field(offset) => self.arena.constant(offset, width),
                GepStep::Scaled { index, stride, scalable, .. } => {
                    let index = self.evaluated(index, frame)?;
                    let mut index = self.arena.resize(index, Sign::Signed, width);
                    if scalable {
                        let vscale = self.vscale_expression(width).ok_or(Stop::Opaque)?;
                        index = self.arena.mul(index, vscale);
                    }
                    self.arena.scale(index, stride)
                }
            });
        }
        Ok(self.arena.sum(&terms))
    }

    pub(crate) fn evaluated_operand(&mut self, operand: &Operand, width: u32, frame: Frame) -> Attempt {
        match operand {
            Operand::Value(value) => self.evaluated(*value, frame),
            Operand::Constant(constant) => Ok(self.arena.constant(constant.clone(), width)),
        }
    }

    fn attempt_arithmetic(&mut self, arithmetic: &Arithmetic, width: u32, frame: Frame) -> Attempt {
        let [a, b] = arithmetic.operands();
        let (a, b) = (self.evaluated_operand(&a, width, frame)?, self.evaluated_operand(&b, width, frame)?);
        let arena = &mut self.arena;
        Ok(match *arithmetic {
            Arithmetic::Copy(_) => a,
            Arithmetic::Ring { op, .. } => arena.ring(op, a, b),
            Arithmetic::Div { sign, .. } => arena.divide(sign, a, b),
            Arithmetic::Rem { sign, .. } => arena.remainder(sign, a, b),
            Arithmetic::ShiftRight { sign, shift, .. } => arena.shift_right(sign, a, shift),
            Arithmetic::Field { low, high, .. } => arena.bit_field(a, low, high),
            Arithmetic::Fill { bits, .. } => {
                let cleared = arena.bit_field(a, bits, width);
                arena.add_constant(cleared, Int::pow2(bits) - 1)
            }
            Arithmetic::Extend { sign, .. } => arena.extend(a, sign, width),
            Arithmetic::Truncate { .. } => arena.truncate(a, width),
            Arithmetic::Extremum { sign, end, .. } => arena.extremum(sign, end, &[a, b]),
            Arithmetic::Abs(_) => {
                let negated = arena.negate(a);
                arena.extremum(Sign::Signed, End::Max, &[a, negated])
            }
            Arithmetic::SaturatingSub(..) => {
                let taken = arena.extremum(Sign::Unsigned, End::Min, &[a, b]);
                arena.sub(a, taken)
            }
            Arithmetic::SaturatingAdd(..) => {
                let room = arena.not(b);
                let kept = arena.extremum(Sign::Unsigned, End::Min, &[a, room]);
                arena.add(kept, b)
            }
            Arithmetic::Bitwise { op, .. } => arena.bitwise(op, a, b),
        })
    }
}
