//! The integer value of an SSA value that is known not to be poison at the point.
//!
//! Such a value kept every promise of its flags, and so did each operand that would have passed poison on to it.
//! Under `nsw` the signed result is then the exact sum or product of the signed operands, and likewise under `nuw`.
//! Where the chain of such operands ends, the value's expression is read without flags.
//!
//! ```llvm
//! %j = add nsw i32 %i, 1
//! %k = sext i32 %j to i64   ; where `%k` is not poison, it is the integer `i + 1`
//! ```

mod advance;
mod steps;

use depan_ir::{BinaryOp, LoopId, Op, ValueId};
use depan_solver::Int;

pub use advance::Advance;

use crate::code::{Arithmetic, Link, Operand};
use crate::expr::{Kind, Ring};
use crate::facts::{Context, Origin};
use crate::integer::{Interval, Poly, Symbol, small_product};
use crate::lift::{Integers, Lifter, Strategy};
use crate::place::Frame;
use crate::sign::{End, Sign};
use crate::values::{ValueMemo, Values};

/// How many instructions back flags are followed, and how many values one question looks at.
const MAX_DEPTH: u32 = 24;
const MAX_VALUES: usize = 256;

/// A strategy that can evaluate SSA values, and so can follow their flags.
pub(crate) trait ReadsValues: Strategy {
    fn value_memo(&mut self) -> &mut ValueMemo;
}

/// The facts at the point, and the flags of the values that are read.
pub(crate) struct ByFlags<'l>(&'l mut ValueMemo);

impl Strategy for ByFlags<'_> {}

impl ReadsValues for ByFlags<'_> {
    fn value_memo(&mut self) -> &mut ValueMemo {
        self.0
    }
}

impl<'l, 'a> Lifter<'l, 'a, ByFlags<'l>> {
    pub fn by_flags(Values { code, arena, prover, memo }: Values<'l, 'a>, context: Context) -> Self {
        Lifter::new(Integers { code, arena, prover }, ByFlags(memo), context)
    }
}

impl<'a, S: ReadsValues> Lifter<'_, 'a, S> {
    pub fn values(&mut self) -> Values<'_, 'a> {
        Values { code: self.code, arena: self.arena, prover: self.prover, memo: self.strategy.value_memo() }
    }

    /// The value read with this sign.
    pub fn value(&mut self, value: ValueId, sign: Sign) -> Poly {
        self.read(value, Some(sign))
    }

    /// The value read with a sign or, without one, any polynomial congruent to it.
    pub fn read(&mut self, value: ValueId, sign: Option<Sign>) -> Poly {
        if let Some(known) = self.flagged.get((value, sign)) {
            return known;
        }
        let expr = self.values().evaluate(value, Frame::Function);
        if let Some(constant) = self.arena.constant_as(expr, sign.unwrap_or(Sign::Signed)) {
            return constant.into();
        }
        let (width, kind) = (self.arena[expr].width, &self.arena[expr].kind);
        let follow = !matches!(kind, Kind::Unknown(_)) && self.depth < MAX_DEPTH && self.flagged.len() < MAX_VALUES;
        self.depth += 1;
        let by_flags = if follow { self.read_instruction(value, sign, width) } else { None };
        self.depth -= 1;
        let poly = match (by_flags, sign) {
            (Some((poly, read_as)), Some(sign)) if read_as != Some(sign) => self.wrap(poly, sign, width),
            (Some((poly, _)), _) => poly,
            (None, Some(sign)) => self.exact(expr, sign),
            (None, None) => self.congruent(expr),
        };
        self.flagged.insert((value, sign), &poly);
        poly
    }

    fn read_operand(&mut self, operand: &Operand, sign: Option<Sign>, width: u32) -> Poly {
        match operand {
            Operand::Value(value) => self.read(*value, sign),
            Operand::Constant(constant) => sign.unwrap_or(Sign::Signed).wrap(constant, width).into(),
        }
    }

    /// Flang counts a loop's iterations down with no flag. Poison would have stayed in that phi, so its start kept its own.
    fn learn_from_countdown(&mut self, phi: ValueId, id: LoopId) {
        if let [(_, next)] = self.code.backedge_inputs(phi, id)[..]
            && matches!(self.code.function[next].op, Op::Binary { op: BinaryOp::Sub, lhs, .. } if lhs == phi)
            && let Some(start) = self.code.start_of(phi, id)
        {
            self.read(start, None);
        }
    }

    /// A header phi as its start plus what it has gained, and the sign with which that is exact.
    fn read_header_phi(&mut self, phi: ValueId, id: LoopId, wanted: Option<Sign>, width: u32) -> Option<(Poly, Sign)> {
        let preferred = wanted.unwrap_or(Sign::Signed);
        for sign in [preferred, preferred.other()] {
            let gained = match self.flagged_step(phi, id, Some(sign)) {
                Some(step) => small_product(&step, &Symbol::counter(id).into()),
                None => self.flagged_sum(phi, id, sign),
            };
            let Some(gained) = gained else { continue };
            let poly = self.value(self.code.start_of(phi, id)?, sign) + gained;
            self.learn_within(Origin::Flag, &poly, &Interval::of_type(sign, width));
            return Some((poly, sign));
        }
        self.learn_from_countdown(phi, id);
        None
    }

    /// A polynomial congruent to the value, and the sign with which it is exact, if any.
    fn read_instruction(&mut self, value: ValueId, wanted: Option<Sign>, width: u32) -> Option<(Poly, Option<Sign>)> {
        let arithmetic = match self.code.link(value)? {
            Link::Arithmetic(arithmetic) => arithmetic,
            Link::Header(id) => {
                let (poly, sign) = self.read_header_phi(value, id, wanted, width)?;
                return Some((poly, Some(sign)));
            }
            Link::Merge(_) | Link::Select(_) => {
                let (end, [lhs, rhs]) = self.code.chosen_extremum(value)?;
                Arithmetic::Extremum { sign: Sign::Signed, end, lhs, rhs }
            }
            _ => return None,
        };
        Some(match arithmetic {
            Arithmetic::Copy(source) => (self.read(source, wanted), wanted),
            Arithmetic::Ring { op, lhs, rhs, flags } => {
                let sign = Sign::promised(flags, wanted);
                let (a, b) = (self.read_operand(&lhs, sign, width), self.read_operand(&rhs, sign, width));
                let poly = match op {
                    Ring::Add => a + b,
                    Ring::Sub => a - b,
                    Ring::Mul => small_product(&a, &b)?,
                };
                if let Some(sign) = sign {
                    self.learn_within(Origin::Flag, &poly, &Interval::of_type(sign, width));
                }
                (poly, sign)
            }
            Arithmetic::Extend { value: source, nonnegative: true, .. } => {
                let sign = self.values().promised_or_fitting_sign(source);
                let poly = self.value(source, sign);
                self.learn_within(
                    Origin::Flag,
                    &poly,
                    &Interval::new(Int::ZERO, Sign::Signed.limit(End::Max, self.code.width_of(source)?)),
                );
                (poly, wanted)
            }
            Arithmetic::Extend { sign: Sign::Unsigned, value: source, .. } => {
                (self.value(source, Sign::Unsigned), wanted)
            }
            Arithmetic::Extend { sign, value: source, .. } => (self.value(source, sign), Some(sign)),
            Arithmetic::Truncate { value: source, flags } => {
                let sign = Sign::promised(flags, wanted);
                let poly = self.read(source, sign);
                if let Some(sign) = sign {
                    self.learn_within(Origin::Flag, &poly, &Interval::of_type(sign, width));
                }
                (poly, sign)
            }
            Arithmetic::Div { sign, lhs, rhs } => {
                let (a, b) = (self.value(lhs, sign), self.value(rhs, sign));
                (self.quotient(&a, &b)?, None)
            }
            Arithmetic::Rem { sign, lhs, rhs } => {
                let (a, b) = (self.value(lhs, sign), self.value(rhs, sign));
                match b.as_constant().filter(|modulus| modulus.is_positive() && self.implies(&a)) {
                    Some(modulus) => (self.wrap_into(a, &Int::ZERO, modulus), Some(sign)),
                    None => (&a - small_product(&self.quotient(&a, &b)?, &b)?, Some(sign)),
                }
            }
            Arithmetic::ShiftRight { sign, value: source, shift, exact } => {
                let whole = self.value(source, sign);
                let divisor = Int::pow2(shift);
                let quotient = self.floor(&whole, &divisor);
                if exact {
                    self.learn(Origin::Flag, &quotient * &divisor - whole);
                }
                (quotient, Some(sign))
            }
            Arithmetic::Field { value: source, low, high } => {
                let whole = self.read(source, None);
                let kept = self.wrap(whole, Sign::Unsigned, high);
                (&self.floor(&kept, &Int::pow2(low)) * &Int::pow2(low), Some(Sign::Unsigned))
            }
            Arithmetic::Extremum { sign, end, lhs, rhs } => {
                let (a, b) = (self.value(lhs, sign), self.value(rhs, sign));
                (self.extremum(end, &a, &b), Some(sign))
            }
            _ => return None,
        })
    }
}
