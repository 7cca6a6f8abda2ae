//! A header phi that gains a varying amount between two bounds, as the cursor of `if (keep) out[used++] = x;` does.
//!
//! # Why it is its start plus the gains
//!
//! On every way round its [`Cycle`], the phi gains a sum of addends whose ranges are known. That holds of the integers,
//! and not just modulo 2^width, if each addition carries the flag, or if the start and the greatest gains so far stay
//! in range.

use depan_ir::{BlockId, Flags, GepStep, LoopId, ValueId};
use depan_solver::Int;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::ByFlags;
use crate::code::{Arithmetic, Cycle, CycleReader, Link, Operand};
use crate::expr::Ring;
use crate::facts::Context;
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::proof::Conditional;
use crate::sign::{End, Sign};

/// How many instructions one search may visit.
const MAX_LINKS: u32 = 64;

/// The proof that a header phi, wherever it is not poison, is its start plus a bounded gain for each earlier iteration.
#[derive(Clone, Debug)]
pub struct Advance {
    value: Option<Poly>,
    start: ValueId,
    gains: (Int, Int),
}

impl Advance {
    /// The phi as an integer. `None` for a pointer, whose gains are in bytes.
    pub fn value(&self) -> Option<&Poly> {
        self.value.as_ref()
    }

    /// The value with which the loop is entered.
    pub fn start(&self) -> ValueId {
        self.start
    }

    /// The least and the greatest gain of one iteration.
    pub fn gains(&self) -> &(Int, Int) {
        &self.gains
    }
}

#[derive(Clone)]
struct Gain {
    range: Interval,
    /// Whether every step promises not to wrap.
    is_flagged: bool,
}

impl Lifter<'_, '_, ByFlags<'_>> {
    /// How a phi, read with `sign`, advances. The conditions are on the iteration number at which it is read.
    pub fn advance(&mut self, phi: ValueId, sign: Sign) -> Option<Conditional<Advance>> {
        let id = self.code.loop_headed_by(phi)?;
        let start = self.code.start_of(phi, id)?;
        let width = self.code.width_of(phi)?;
        let Gain { range, is_flagged } = self.gain(phi, id, sign, None)?;
        let gains = range.low.zip(range.high)?;
        let expr = self.values().evaluate(phi, Frame::Function);
        if self.arena[expr].pointer {
            return is_flagged.then(|| Conditional::new(Advance { value: None, start, gains }, Vec::new()));
        }
        let first = self.values().evaluate(start, Frame::Function);
        let first = self.exact(first, sign);
        let counter = Poly::from(Symbol::counter(id));
        let (least_gain, greatest_gain) = &gains;
        let margins = [
            &first + &counter * &least_gain.clone().min(Int::ZERO) - sign.limit(End::Min, width),
            -(&first + &counter * &greatest_gain.clone().max(Int::ZERO)) + sign.limit(End::Max, width),
        ];
        let advance = Advance { value: Some(self.exact(expr, sign)), start, gains };
        Some(Conditional::new(advance, if is_flagged { Vec::new() } else { margins.into() }))
    }

    /// The least and greatest gain of an iteration that runs `block`.
    pub fn gains_through(&mut self, phi: ValueId, sign: Sign, block: BlockId) -> Option<(Int, Int)> {
        let id = self.code.loop_headed_by(phi)?;
        let flow = self.code.flow;
        let mut ahead = FxHashSet::from_iter([block]);
        let mut pending = vec![block];
        while let Some(from) = pending.pop() {
            for &to in flow.successors(from) {
                if flow.contains(id, to) && to != flow[id].header && ahead.insert(to) {
                    pending.push(to);
                }
            }
        }
        let range = self.gain(phi, id, sign, Some(Passage { block, ahead }))?.range;
        range.low.zip(range.high)
    }

    fn gain(&mut self, phi: ValueId, id: LoopId, sign: Sign, through: Option<Passage>) -> Option<Gain> {
        let cycle = Cycle { code: self.code, phi, id };
        let is_flat = self.code.flow[id].children.is_empty() && !self.code.flow.has_irreducible_cycles();
        // The gains are those of other iterations, so the facts about this one have no say.
        let context = Context::empty(self.context.block);
        let lifter = &mut Lifter::by_flags(self.values(), context);
        let through = if is_flat { through } else { None };
        cycle.step(&mut Gains { lifter, cycle, sign, through, links_left: MAX_LINKS })
    }
}

/// A block that the iteration is known to run.
struct Passage {
    block: BlockId,
    /// The blocks that the iteration can reach from there.
    ahead: FxHashSet<BlockId>,
}

struct Gains<'s, 'l, 'a> {
    lifter: &'s mut Lifter<'l, 'a, ByFlags<'l>>,
    cycle: Cycle<'s>,
    sign: Sign,
    through: Option<Passage>,
    links_left: u32,
}

impl Gains<'_, '_, '_> {
    /// `gain` plus `factor` times an operand that is read with `sign`.
    fn plus(&mut self, mut gain: Gain, added: &Operand, sign: Sign, factor: &Int, width: u32) -> Gain {
        let added = match *added {
            Operand::Constant(ref constant) => sign.wrap(constant, width).into(),
            Operand::Value(value) => {
                let expr = self.lifter.values().evaluate(value, Frame::Function);
                self.lifter.exact(expr, sign)
            }
        };
        gain.range.add_scaled(self.lifter.interval(&added).ends(), factor);
        gain
    }
}

impl CycleReader for Gains<'_, '_, '_> {
    type Gain = Gain;

    fn at_phi(&self) -> Option<Gain> {
        Some(Gain { range: Interval::point(Int::ZERO), is_flagged: true })
    }

    fn enters(&mut self, value: ValueId, _: u32) -> bool {
        let enters = self.links_left > 0 && self.cycle.code.is_defined_in(value, self.cycle.id);
        self.links_left -= u32::from(enters);
        enters
    }

    fn taken(&mut self, merge: ValueId, inputs: &[(BlockId, ValueId)]) -> Option<SmallVec<[ValueId; 2]>> {
        let home = self.cycle.code.function[merge].block?;
        let passed = self.through.as_ref().filter(|passage| home != passage.block && passage.ahead.contains(&home));
        let is_possible = |from: BlockId| passed.is_none_or(|passage| passage.ahead.contains(&from));
        Some(inputs.iter().filter(|&&(from, _)| is_possible(from)).map(|&(_, input)| input).collect())
    }

    fn on_both(first: Gain, second: Gain) -> Option<Gain> {
        Some(Gain { range: first.range.hull(&second.range), is_flagged: first.is_flagged && second.is_flagged })
    }

    fn through(&mut self, value: ValueId, link: Link<'_>, depth: u32) -> Option<Gain> {
        let cycle = self.cycle;
        let width = cycle.code.width_of(value)?;
        match link {
            Link::Arithmetic(Arithmetic::Ring { op: op @ (Ring::Add | Ring::Sub), lhs, rhs, flags }) => {
                let is_flagged = flags.contains(self.sign.flag());
                // Without the flag, the signed reading of the addend is the likelier one to stay in range.
                let sign = if is_flagged { self.sign } else { Sign::Signed };
                let factor = if op == Ring::Add { 1 } else { -1 };
                let mut through_operand = |rest: &Operand, added: &Operand| {
                    let &Operand::Value(rest) = rest else { return None };
                    let mut gain = cycle.gain(self, rest, depth)?;
                    gain.is_flagged &= is_flagged;
                    Some(self.plus(gain, added, sign, &factor.into(), width))
                };
                match through_operand(&lhs, &rhs) {
                    None if op == Ring::Add => through_operand(&rhs, &lhs),
                    gain => gain,
                }
            }
            Link::Gep { flags, base, steps } => {
                let mut gain = cycle.gain(self, base, depth)?;
                gain.is_flagged &= flags.contains(Flags::IN_BOUNDS);
                steps.iter().try_fold(gain, |gain, step| match *step {
                    GepStep::Field(offset) => {
                        Some(self.plus(gain, &Operand::Constant(offset.into()), Sign::Signed, &Int::ONE, width))
                    }
                    GepStep::Scaled { index, stride, scalable: false, .. } if cycle.code.width_of(index)? <= width => {
                        let stride = Sign::Signed.wrap(&stride.into(), width);
                        Some(self.plus(gain, &Operand::Value(index), Sign::Signed, &stride, width))
                    }
                    GepStep::Scaled { .. } => None,
                })
            }
            _ => None,
        }
    }
}
