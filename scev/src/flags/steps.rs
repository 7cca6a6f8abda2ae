//! The exact step of a header phi, from the flags on its way round the loop.
//!
//! None of the additions of a [`Cycle`] wrapped if each carries the flag, so the phi gains their sum as an integer:
//! with `%next = add nsw i32 %i, %k`, the signed `%i` is its start plus `k` times the counter.

use depan_ir::{BlockId, Flags, GepStep, LoopId, Op, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

use super::{ByFlags, ReadsValues};
use crate::code::{Arithmetic, Cycle, CycleReader, Link, Operand};
use crate::expr::{Kind, Ring};
use crate::facts::Context;
use crate::integer::{Poly, Symbol, small_product};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::sign::Sign;

/// How many instructions one search for a chain may visit.
const MAX_LINKS: u32 = 48;

impl<S: ReadsValues> Lifter<'_, '_, S> {
    /// What a recurrence's phi gains in each iteration, as an invariant integer: read with `sign` under its flag,
    /// or without a sign as the offset of `inbounds` pointer arithmetic.
    pub fn flagged_step(&mut self, phi: ValueId, id: LoopId, sign: Option<Sign>) -> Option<Poly> {
        let expr = self.values().evaluate(phi, Frame::Function);
        self.arena.as_affine(expr, id)?;
        let cycle = Cycle { code: self.code, phi, id };
        let context = self.context.clone();
        let depth = self.depth + 4;
        // The steps were computed only if an iteration has been completed, so what their flags say is not kept.
        let mut lifter = Lifter::by_flags(self.values(), context);
        lifter.depth = depth;
        let step = cycle.step(&mut Sum { lifter: &mut lifter, cycle, sign, links_left: MAX_LINKS, may_grow: false });
        step.filter(|step| self.is_defined(step))
    }

    /// What a phi has gained so far if its step itself grows evenly, as the start of a column in packed storage does.
    pub fn flagged_sum(&mut self, phi: ValueId, id: LoopId, sign: Sign) -> Option<Poly> {
        let expr = self.values().evaluate(phi, Frame::Function);
        if self.arena[expr].kind != Kind::Recurrence(id) || self.arena[expr].operands().len() != 3 {
            return None;
        }
        let cycle = Cycle { code: self.code, phi, id };
        let depth = self.depth + 4;
        // The steps are those of earlier iterations, of which the facts at this point say nothing.
        let mut lifter = Lifter::by_flags(self.values(), Context::empty(cycle.code.flow[id].header));
        lifter.depth = depth;
        let step = cycle.step(&mut Sum {
            lifter: &mut lifter,
            cycle,
            sign: Some(sign),
            links_left: MAX_LINKS,
            may_grow: true,
        })?;
        let (growth, first) = step.split(Symbol::counter(id));
        if !self.prover.is_invariant_poly(&first, id) || !self.is_defined(&first) {
            return None;
        }
        let counter = Poly::from(Symbol::counter(id));
        let pairs = self.floor(&(small_product(&counter, &counter)? - &counter), &Int::from(2));
        Some(small_product(&first, &counter)? + &pairs * growth.as_constant()?)
    }
}

/// Adds up the links of a cycle.
struct Sum<'s, 'l, 'a> {
    lifter: &'s mut Lifter<'l, 'a, ByFlags<'l>>,
    cycle: Cycle<'s>,
    /// `None` follows `inbounds` pointer arithmetic.
    sign: Option<Sign>,
    links_left: u32,
    /// Whether an addend may change from one iteration to the next.
    may_grow: bool,
}

impl CycleReader for Sum<'_, '_, '_> {
    type Gain = Poly;

    fn at_phi(&self) -> Option<Poly> {
        Some(Poly::default())
    }

    fn enters(&mut self, value: ValueId, _: u32) -> bool {
        let enters = self.links_left > 0 && self.cycle.code.is_defined_in(value, self.cycle.id);
        self.links_left -= u32::from(enters);
        enters
    }

    fn taken(&mut self, merge: ValueId, inputs: &[(BlockId, ValueId)]) -> Option<SmallVec<[ValueId; 2]>> {
        let block = self.cycle.code.function[merge].block?;
        Some(inputs.iter().filter(|&&(from, _)| !self.is_excluded(from, block)).map(|&(_, input)| input).collect())
    }

    fn on_both(first: Poly, second: Poly) -> Option<Poly> {
        (first == second).then_some(first)
    }

    fn through(&mut self, value: ValueId, link: Link<'_>, depth: u32) -> Option<Poly> {
        let (cycle, code) = (self.cycle, self.cycle.code);
        match (link, self.sign) {
            // A counter that an inner loop widens keeps its value through casts that promise to.
            (Link::Arithmetic(Arithmetic::Truncate { value: source, flags }), Some(sign))
                if flags.contains(sign.flag()) =>
            {
                cycle.gain(self, source, depth)
            }
            (Link::Arithmetic(Arithmetic::Extend { sign: extension, value: source, nonnegative }), Some(sign))
                if extension == sign || nonnegative =>
            {
                cycle.gain(self, source, depth)
            }
            (Link::Arithmetic(Arithmetic::Ring { op: op @ (Ring::Add | Ring::Sub), lhs, rhs, flags }), Some(sign))
                if flags.contains(sign.flag()) =>
            {
                let width = code.width_of(value)?;
                let mut through_operand = |rest: &Operand, added: &Operand| {
                    let &Operand::Value(rest) = rest else { return None };
                    let added = self.addend(added, sign, width)?;
                    let rest = cycle.gain(self, rest, depth)?;
                    Some(if op == Ring::Add { rest + added } else { rest - added })
                };
                match through_operand(&lhs, &rhs) {
                    None if op == Ring::Add => through_operand(&rhs, &lhs),
                    gain => gain,
                }
            }
            (Link::Gep { flags, base, steps }, None) if flags.contains(Flags::IN_BOUNDS) => {
                let width = code.width_of(value)?;
                steps.iter().try_fold(cycle.gain(self, base, depth)?, |sum, step| match *step {
                    GepStep::Field(offset) => Some(sum + Int::from(offset)),
                    GepStep::Scaled { index, stride, scalable: false, .. } if code.width_of(index)? <= width => {
                        let index = self.addend(&Operand::Value(index), Sign::Signed, width)?;
                        Some(sum + &index * &Sign::Signed.wrap(&stride.into(), width))
                    }
                    GepStep::Scaled { .. } => None,
                })
            }
            (Link::Header(inner), _) => self.through_loop(value, inner, depth),
            _ => None,
        }
    }
}

impl Sum<'_, '_, '_> {
    /// The gain at the phi of an inner loop, once that loop has finished.
    fn through_loop(&mut self, phi: ValueId, id: LoopId, depth: u32) -> Option<Poly> {
        let outer = self.cycle;
        let cycle = Cycle { phi, id, ..outer };
        let count =
            self.lifter.values().retrying(Frame::Function, |values| values.plain_count(id, Frame::Function))??;
        if !self.lifter.arena.is_invariant(count, outer.id) {
            return None;
        }
        let mut inner =
            Sum { lifter: self.lifter, cycle, sign: self.sign, links_left: self.links_left, may_grow: false };
        let step = cycle.step(&mut inner).filter(|step| inner.lifter.prover.is_invariant_poly(step, outer.id))?;
        self.links_left = inner.links_left;
        let count = self.lifter.exact(count, Sign::Unsigned);
        Some(outer.gain(self, outer.code.start_of(phi, id)?, depth)? + small_product(&step, &count)?)
    }

    /// The value of an operand that is the same in every iteration that goes round the loop.
    fn addend(&mut self, operand: &Operand, sign: Sign, width: u32) -> Option<Poly> {
        let value = match operand {
            Operand::Constant(constant) => return Some(sign.wrap(constant, width).into()),
            &Operand::Value(value) if self.may_grow || !self.lifter.code.is_defined_in(value, self.cycle.id) => {
                return Some(self.lifter.value(value, sign));
            }
            &Operand::Value(value) => value,
        };
        let mut expr = self.lifter.values().evaluate(value, Frame::Function);
        if let [(latch, _)] = self.lifter.code.backedge_inputs(self.cycle.phi, self.cycle.id)[..] {
            expr = self.lifter.values().given_backedge(expr, latch, self.cycle.id, Frame::Function)?;
        }
        self.lifter.arena.is_invariant(expr, self.cycle.id).then(|| self.lifter.exact(expr, sign))
    }

    /// Whether the facts show that no iteration takes the edge, because it is behind an invariant branch.
    fn is_excluded(&mut self, from: BlockId, to: BlockId) -> bool {
        let flow = self.lifter.code.flow;
        if !flow.is_reachable(from) {
            return true;
        }
        let Some(fork) = flow.immediate_dominator(to) else { return true };
        let Op::Branch { condition, if_true, if_false, .. } =
            self.lifter.code.function[self.lifter.code.function.terminator(fork)].op
        else {
            return false;
        };
        let condition = self.lifter.values().evaluate(condition, Frame::Function);
        if if_true == if_false || !self.lifter.arena.is_invariant(condition, self.cycle.id) {
            return false;
        }
        let Some(truth) = self.lifter.exact(condition, Sign::Unsigned).as_constant().map(|bit| !bit.is_zero()) else {
            return false;
        };
        self.lifter.code.follows(fork, if truth { if_false } else { if_true }, from, to)
    }
}
