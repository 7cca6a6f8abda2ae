//! From SSA values to expressions.
//!
//! A value that is not poison equals its expression. Each value is evaluated in a [`Frame`], from the finished
//! results of its operands, so no result is ever computed from a placeholder that is later withdrawn.

mod counts;
mod equalities;
mod memo;
mod merges;
mod recurrences;

use depan_ir::{CastOp, Flags, GepStep, Op, Predicate, Type, ValueId};
use depan_solver::Int;

pub(crate) use memo::ValueMemo;

use crate::code::{Arithmetic, CheckedOperation, Code, Operand};
use crate::expr::{Arena, ExprId, Kind, Operands};
use crate::lift::Integers;
use crate::place::Frame;
use crate::prover::Prover;
use crate::sign::{End, Sign};

/// How deep an extension goes into a sum.
const MAX_DISTRIBUTED_DEPTH: u32 = 6;

/// Why an attempt to evaluate a value gave no expression.
pub(crate) enum Stop {
    /// This value has to be evaluated first.
    Needs(ValueId),
    /// The value is an unknown.
    Opaque,
}

type Attempt = Result<ExprId, Stop>;

/// The layer that gives each value its expression. It uses no guard.
pub(crate) struct Values<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub memo: &'l mut ValueMemo,
}

impl<'l, 'a> Values<'l, 'a> {
    pub fn new(Integers { code, arena, prover }: Integers<'l, 'a>, memo: &'l mut ValueMemo) -> Self {
        Self { code, arena, prover, memo }
    }

    pub fn integers(&mut self) -> Integers<'_, 'a> {
        Integers { code: self.code, arena: self.arena, prover: self.prover }
    }

    /// The expression of an integer or pointer, counted as a query.
    pub fn expression(&mut self, value: ValueId) -> Option<ExprId> {
        self.code.width_of(value)?;
        self.prover.count_query(self.memo.expression(value, Frame::Function).is_some());
        Some(self.evaluate(value, Frame::Function))
    }

    /// Whether a value changes in a loop in a way that is not known.
    pub fn is_data(&mut self, value: ValueId) -> bool {
        let expr = self.evaluate(value, Frame::Function);
        let varies = |part: ExprId| self.arena[part].rank.home(self.code.flow).is_some();
        self.arena.any(expr, &|part| matches!(self.arena[part].kind, Kind::Unknown(_)) && varies(part))
    }

    /// The sign with which a value is least likely to need a wrap.
    pub(crate) fn promised_or_fitting_sign(&mut self, value: ValueId) -> Sign {
        let expr = self.evaluate(value, Frame::Function);
        let fitting = self.integers().fitting_sign(expr);
        let producer = match self.code.loop_headed_by(value) {
            Some(id) => self.code.backedge_inputs(value, id).first().map_or(value, |&(_, input)| input),
            None => value,
        };
        match self.code.matched(producer) {
            Some(Arithmetic::Ring { flags, .. } | Arithmetic::Truncate { flags, .. }) => {
                Sign::promised(flags, Some(fitting)).unwrap_or(fitting)
            }
            _ => fitting,
        }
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
                Ok(result) if self.arena.size(result) <= self.memo.max_size => result,
                _ => self.integers().leaf(current),
            };
            self.memo.record(current, frame, result);
            match waiting.pop() {
                Some(next) => current = next,
                None => return result,
            }
        }
    }

    /// The expression of `value` if that takes no further evaluation.
    pub(crate) fn evaluated(&mut self, value: ValueId, frame: Frame) -> Attempt {
        if let Some(known) = self.memo.expression(value, frame) {
            return Ok(known);
        }
        if let (Some(constant), Some(width)) = (self.code.literal(value), self.code.width_of(value)) {
            let known = self.memo.expression(value, Frame::Function);
            let constant = known.unwrap_or_else(|| self.arena.constant(constant, width));
            self.memo.record(value, Frame::Function, constant);
            return Ok(constant);
        }
        let unreachable = self.code.function[value].block.is_some_and(|block| !self.code.flow.is_reachable(block));
        let is_given_in = |id| !self.code.is_defined_in(value, id) || self.code.loop_headed_by(value) == Some(id);
        let given = matches!(frame, Frame::Iteration(id) if is_given_in(id));
        if unreachable || given { Ok(self.integers().leaf(value)) } else { Err(Stop::Needs(value)) }
    }

    fn attempt(&mut self, value: ValueId, frame: Frame) -> Attempt {
        let width = self.code.width_of(value).ok_or(Stop::Opaque)?;
        if self.code.is_given(value) {
            return Err(Stop::Opaque);
        }
        if let Some(arithmetic) = self.code.matched(value) {
            return self.attempt_arithmetic(&arithmetic, width, frame);
        }
        let function = self.code.function;
        match function[value].op {
            Op::Phi(ref incoming) => match self.code.loop_headed_by(value) {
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
                if matches!(function[pointer].ty, Type::Ptr(space) if self.code.layout.is_non_integral(space)) {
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
        let width = self.code.width_of(value).ok_or(Stop::Opaque)?;
        match self.code.function[value].ty {
            Type::Ptr(space) if self.code.layout.pointer_width(space) != width => Err(Stop::Opaque),
            Type::Ptr(_) if self.code.function[value].op == Op::Null => Ok(self.arena.constant(0, width)),
            _ => self.evaluated(value, frame).map(|expr| self.arena.integer(expr)),
        }
    }

    /// An operation overflows if it has another result in a type of twice the width.
    fn attempt_overflow_bit(&mut self, aggregate: ValueId, frame: Frame) -> Attempt {
        let CheckedOperation { sign, op, lhs, rhs } = self.code.checked_operation(aggregate).ok_or(Stop::Opaque)?;
        let width = self.code.width_of(lhs).ok_or(Stop::Opaque)?;
        let operands = [self.evaluated(lhs, frame)?, self.evaluated(rhs, frame)?];
        let [a, b] = operands.map(|operand| self.arena.extend(operand, sign, 2 * width));
        let whole = self.arena.ring(op, a, b);
        let wrapped = self.arena.low_bits(whole, sign, width);
        Ok(self.arena.comparison(Predicate::Ne, whole, wrapped))
    }

    fn vscale_expression(&mut self, width: u32) -> Option<ExprId> {
        let value = self.code.function.vscale()?;
        let vscale = self.integers().leaf(value);
        Some(self.arena.resize(vscale, Sign::Unsigned, width))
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

    /// The extension of a sum that never overflows is the sum of the extensions.
    fn sign_extended(&mut self, value: ValueId, width: u32, frame: Frame, depth: u32) -> Attempt {
        if let Op::Binary { flags, lhs, rhs, .. } = self.code.function[value].op
            && flags.contains(Flags::NEVER_OVERFLOWS)
            && let Some(Arithmetic::Ring { op, .. }) = self.code.matched(value)
            && depth > 0
        {
            let lhs = self.sign_extended(lhs, width, frame, depth - 1)?;
            let rhs = self.sign_extended(rhs, width, frame, depth - 1)?;
            return Ok(self.arena.ring(op, lhs, rhs));
        }
        if let Op::Cast { flags, value: wide, .. } = self.code.function[value].op
            && flags.contains(Flags::NEVER_OVERFLOWS)
        {
            let wide = self.evaluated(wide, frame)?;
            return Ok(self.arena.resize(wide, Sign::Signed, width));
        }
        if let Some((end, [lhs, rhs])) = self.code.clamped_sum(value).filter(|_| depth > 0) {
            let operands =
                [self.sign_extended(lhs, width, frame, depth - 1)?, self.sign_extended(rhs, width, frame, depth - 1)?];
            return Ok(self.arena.extremum(Sign::Signed, end, &operands));
        }
        let narrow = self.evaluated(value, frame)?;
        Ok(self.arena.extend(narrow, Sign::Signed, width))
    }

    fn attempt_arithmetic(&mut self, arithmetic: &Arithmetic, width: u32, frame: Frame) -> Attempt {
        if let Arithmetic::Extend { sign: Sign::Signed, value, .. } = *arithmetic {
            return self.sign_extended(value, width, frame, MAX_DISTRIBUTED_DEPTH);
        }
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
