//! The pointer arithmetic from a base to an address, and the anchor that its `inbounds` flags and small steps give.

use depan_ir::{Flags, GepStep, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

use super::{Anchor, largest_object};
use crate::code::{Arithmetic, Link};
use crate::facts::Origin;
use crate::induction::ByInduction;
use crate::integer::{Interval, Poly, Symbol, small_product};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::proof::Source;
use crate::sign::Sign;

/// How many instructions back an address is followed with its flags.
const MAX_HOPS: usize = 24;

/// One step of pointer arithmetic.
pub(crate) struct Hop {
    /// Congruent to the distance moved; equal to it if `in_bounds`.
    pub delta: Poly,
    /// Unless it does not move, it starts and ends in the object.
    in_bounds: bool,
}

impl Lifter<'_, '_, ByInduction<'_>> {
    /// The steps from a pointer that is not poison back to its base.
    pub(crate) fn hops(&mut self, mut pointer: ValueId) -> SmallVec<[Hop; 4]> {
        let mut hops = SmallVec::new();
        for visited in 0.. {
            let expr = self.values().evaluate(pointer, Frame::Function);
            let base = self.arena.pointer_base(expr);
            if expr == base {
                break;
            }
            match (visited < MAX_HOPS).then(|| self.hop(pointer, self.arena[expr].width)).flatten() {
                Some((hop, source)) => {
                    hops.push(hop);
                    pointer = source;
                }
                None => {
                    let rest = self.arena.pointer_offset(expr);
                    hops.push(Hop { delta: self.congruent(rest), in_bounds: false });
                    break;
                }
            }
        }
        hops
    }

    fn hop(&mut self, pointer: ValueId, width: u32) -> Option<(Hop, ValueId)> {
        let (flags, base, steps) = match self.code.link(pointer)? {
            Link::Header(id) => {
                let delta = small_product(&self.flagged_step(pointer, id, None)?, &Symbol::counter(id).into())?;
                return Some((Hop { delta, in_bounds: true }, self.code.start_of(pointer, id)?));
            }
            Link::Arithmetic(Arithmetic::Copy(source)) => {
                return Some((Hop { delta: Poly::default(), in_bounds: true }, source));
            }
            Link::Gep { flags, base, steps } => (flags, base, steps),
            _ => return None,
        };
        let mut hop = Hop { delta: Poly::default(), in_bounds: flags.contains(Flags::IN_BOUNDS) };
        for step in steps {
            let (index, stride) = match *step {
                GepStep::Field(offset) => (Poly::from(1), Int::from(offset)),
                GepStep::Scaled { index, stride, scalable, .. } => {
                    let is_signed = hop.in_bounds || self.code.width_of(index)? < width;
                    let index = self.read(index, is_signed.then_some(Sign::Signed));
                    // A scalable stride may itself be too large for the flags to describe.
                    hop.in_bounds &= !scalable || Int::from(stride).shl(32) <= largest_object(width);
                    (if scalable { index * self.integers().vscale()? } else { index }, stride.into())
                }
            };
            hop.in_bounds &= stride <= largest_object(width);
            if hop.in_bounds && flags.contains(Flags::NUW) && !stride.is_zero() {
                self.learn(Origin::Flag, index.clone());
            }
            hop.in_bounds &= !matches!(*step, GepStep::Scaled { index, .. } if self.code.width_of(index) > Some(width));
            hop.delta = hop.delta + index * &stride;
        }
        Some((hop, base))
    }

    /// Walks back from the access for as long as each step stays in the object or is too short to wrap.
    pub(super) fn anchors_along(
        &mut self,
        hops: &[Hop],
        offset: &Poly,
        mut slack: Int,
        width: u32,
    ) -> SmallVec<[Anchor; 1]> {
        let (turn, short) = (Int::pow2(width), Int::pow2(width.saturating_sub(2)));
        let (mut walked, mut source) = (Poly::default(), Source::Ranges);
        for hop in hops {
            if hop.in_bounds {
                walked = walked + &hop.delta;
                source = Source::Flags;
                continue;
            }
            let delta = self.prover.reduced(hop.delta.clone(), &turn);
            match self.interval(&delta).magnitude().map(|length| length + &slack).filter(|total| *total <= short) {
                Some(total) => (slack, walked) = (total, walked + delta),
                None => break,
            }
        }
        let limit = largest_object(width) + &slack;
        self.learn_within(Origin::Flag, &walked, &Interval::new(-&limit, limit));
        let mut anchors = SmallVec::from_buf([Anchor { position: offset - walked, slack: slack.clone(), source }]);
        if !anchors[0].position.is_zero()
            && let Some(slack) =
                self.interval(offset).magnitude().map(|length| length + slack).filter(|total| *total <= short)
        {
            anchors.insert(0, Anchor { position: Poly::default(), slack, source: Source::Ranges });
        }
        anchors
    }
}
