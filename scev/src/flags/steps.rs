//! The exact step of a header phi, from the flags on its way round the loop.
//!
//! If on every backedge the phi's next value is the phi itself plus steps that carry the flag, then a phi that is not
//! poison was never poison in an earlier iteration, and none of those additions wrapped. Without such a chain poison
//! can come and go, and the flags say nothing.

use depan_ir::{Flags, GepStep, LoopId, Op, ValueId};
use depan_solver::Int;

use super::{ByFlags, ReadsValues};
use crate::code::{Arithmetic, Operand};
use crate::expr::Ring;
use crate::integer::{Poly, small_product};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::sign::Sign;

/// How many instructions one search for a chain may visit.
const MAX_LINKS: u32 = 48;

struct Chain {
    phi: ValueId,
    id: LoopId,
    /// `None` follows `inbounds` pointer arithmetic.
    sign: Option<Sign>,
    links_left: u32,
}

impl<S: ReadsValues> Lifter<'_, '_, S> {
    /// What a recurrence's phi gains in each iteration, as an invariant integer: read with `sign` under its flag,
    /// or without a sign as the offset of `inbounds` pointer arithmetic.
    pub fn flagged_step(&mut self, phi: ValueId, id: LoopId, sign: Option<Sign>) -> Option<Poly> {
        let expr = self.values().evaluate(phi, Frame::Function);
        self.arena.as_affine(expr, id)?;
        // The steps were computed only if an iteration has been completed, so what their flags say is not kept.
        let (context, depth) = (self.context.clone(), self.depth + 4);
        let mut inner = Lifter::by_flags(self.values(), context);
        inner.depth = depth;
        inner.step_of(&mut Chain { phi, id, sign, links_left: MAX_LINKS }).filter(|step| self.is_defined(step))
    }
}

impl Lifter<'_, '_, ByFlags<'_>> {
    fn step_of(&mut self, chain: &mut Chain) -> Option<Poly> {
        let inputs = self.code.phi_inputs(chain.phi, chain.id, true);
        self.agreed_gain(inputs.iter().map(|input| input.1), chain)
    }

    fn agreed_gain(&mut self, mut values: impl Iterator<Item = ValueId>, chain: &mut Chain) -> Option<Poly> {
        let gain = self.gain(values.next()?, chain)?;
        values.all(|other| self.gain(other, chain).as_ref() == Some(&gain)).then_some(gain)
    }

    /// `value` less the chain's phi.
    fn gain(&mut self, value: ValueId, chain: &mut Chain) -> Option<Poly> {
        if value == chain.phi {
            return Some(Poly::default());
        }
        chain.links_left = chain.links_left.checked_sub(1).filter(|_| self.code.is_defined_in(value, chain.id))?;
        let function = self.code.function;
        match (self.code.matched(value), &function[value].op, chain.sign) {
            (Some(Arithmetic::Copy(source)), ..) => self.gain(source, chain),
            // A counter that an inner loop widens keeps its value through casts that promise to.
            (Some(Arithmetic::Truncate { value: source, flags }), _, Some(sign)) if flags.contains(sign.flag()) => {
                self.gain(source, chain)
            }
            (Some(Arithmetic::Extend { sign: own, value: source, nonnegative }), _, Some(sign))
                if own == sign || nonnegative =>
            {
                self.gain(source, chain)
            }
            (Some(Arithmetic::Ring { op: op @ (Ring::Add | Ring::Sub), lhs, rhs, flags }), _, Some(sign))
                if flags.contains(sign.flag()) =>
            {
                let width = self.code.width_of(value)?;
                let orders = [Some((&lhs, &rhs)), (op == Ring::Add).then_some((&rhs, &lhs))];
                orders.into_iter().flatten().find_map(|(rest, added)| {
                    let &Operand::Value(rest) = rest else { return None };
                    let added = self.addend(added, sign, width, chain)?;
                    let rest = self.gain(rest, chain)?;
                    Some(if op == Ring::Add { rest + added } else { rest - added })
                })
            }
            (_, Op::Gep { flags, base, steps, .. }, None) if flags.contains(Flags::IN_BOUNDS) => {
                let width = self.code.width_of(value)?;
                steps.iter().try_fold(self.gain(*base, chain)?, |sum, step| match *step {
                    GepStep::Field(offset) => Some(sum + Int::from(offset)),
                    GepStep::Scaled { index, stride, scalable: false, .. } if self.code.width_of(index)? <= width => {
                        let index = self.addend(&Operand::Value(index), Sign::Signed, width, chain)?;
                        Some(sum + &index * &Sign::Signed.wrap(&stride.into(), width))
                    }
                    GepStep::Scaled { .. } => None,
                })
            }
            (_, Op::Phi(incoming), _) => match self.code.loop_headed_by(value) {
                Some(inner) if inner != chain.id => self.gain_through_loop(value, inner, chain),
                Some(_) => None,
                None => {
                    let block = function[value].block?;
                    let possible: Vec<_> =
                        incoming.iter().filter(|input| !self.is_excluded(input.0, block, chain.id)).collect();
                    self.agreed_gain(possible.iter().map(|input| input.1), chain)
                }
            },
            _ => None,
        }
    }

    /// The value of an operand that is the same in every iteration that goes round the loop.
    fn addend(&mut self, operand: &Operand, sign: Sign, width: u32, chain: &Chain) -> Option<Poly> {
        let value = match operand {
            Operand::Constant(constant) => return Some(sign.wrap(constant, width).into()),
            &Operand::Value(value) if !self.code.is_defined_in(value, chain.id) => {
                return Some(self.value(value, sign));
            }
            &Operand::Value(value) => value,
        };
        let mut expr = self.values().evaluate(value, Frame::Function);
        if let [(latch, _)] = self.code.phi_inputs(chain.phi, chain.id, true)[..] {
            expr = self.values().given_backedge(expr, latch, chain.id, Frame::Function)?;
        }
        self.arena.is_invariant(expr, chain.id).then(|| self.exact(expr, sign))
    }

    /// The gain at the phi of an inner loop, once that loop has finished.
    fn gain_through_loop(&mut self, phi: ValueId, inner: LoopId, chain: &mut Chain) -> Option<Poly> {
        let count = self.values().retrying(Frame::Function, |values| values.plain_count(inner, Frame::Function))??;
        if !self.arena.is_invariant(count, chain.id) {
            return None;
        }
        let mut inner_chain = Chain { phi, id: inner, ..*chain };
        let step = self.step_of(&mut inner_chain).filter(|step| self.prover.is_invariant_poly(step, chain.id))?;
        chain.links_left = inner_chain.links_left;
        let count = self.exact(count, Sign::Unsigned);
        Some(self.gain(self.code.start_of(phi, inner)?, chain)? + small_product(&step, &count)?)
    }

    /// Whether the facts show that no iteration takes the edge, because it is behind an invariant branch.
    fn is_excluded(&mut self, from: depan_ir::BlockId, to: depan_ir::BlockId, id: LoopId) -> bool {
        let flow = self.code.flow;
        let Some(fork) = flow.immediate_dominator(to).filter(|_| flow.is_reachable(from)) else { return true };
        let Op::Branch { condition, if_true, if_false, .. } =
            self.code.function[self.code.function.terminator(fork)].op
        else {
            return false;
        };
        let condition = self.values().evaluate(condition, Frame::Function);
        if if_true == if_false || !self.arena.is_invariant(condition, id) {
            return false;
        }
        let Some(truth) = self.exact(condition, Sign::Unsigned).as_constant().map(|bit| !bit.is_zero()) else {
            return false;
        };
        self.code.follows(fork, if truth { if_false } else { if_true }, from, to)
    }
}
