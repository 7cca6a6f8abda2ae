//! The GEP steps from a base to an address, and the reference offset that they give.
//!
//! An executed access is in its object. Going back from it, an `inbounds` step started in the same object, and a step
//! that is too short to wrap started no further away than its length:
//!
//! ```llvm
//! %q = getelementptr inbounds i32, ptr %a, i64 %i
//! %p = getelementptr i8, ptr %q, i64 8              ; reference 0, with 8 bytes of slack
//! ```

use depan_ir::{Flags, GepStep, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

use super::{Address, Reference, largest_object};
use crate::code::{Arithmetic, Link};
use crate::expr::ExprId;
use crate::facts::{Context, Origin};
use crate::induction::ByInduction;
use crate::integer::{Interval, Poly, Symbol, small_product};
use crate::lift::Lifter;
use crate::place::Frame;
use crate::proof::Source;
use crate::sign::Sign;

/// How many instructions back an address is followed with its flags.
const MAX_STEPS: usize = 24;

/// One step of pointer arithmetic.
#[derive(Clone)]
pub(crate) struct Step {
    /// Congruent to the distance moved; equal to it if `in_bounds`.
    pub delta: Poly,
    /// Whether a step that moves at all starts and ends in the object.
    in_bounds: bool,
}

impl Lifter<'_, '_, ByInduction<'_>> {
    /// The steps from a pointer that is not poison back to its base.
    pub(crate) fn gep_steps(&mut self, mut pointer: ValueId) -> SmallVec<[Step; 4]> {
        let mut steps = SmallVec::new();
        for visited in 0.. {
            let expr = self.values().evaluate(pointer, Frame::Function);
            let base = self.arena.pointer_base(expr);
            if expr == base {
                break;
            }
            let followed = if visited < MAX_STEPS { self.gep_step(pointer, self.arena[expr].width) } else { None };
            let Some((step, source)) = followed else {
                let rest = self.arena.pointer_offset(expr);
                steps.push(Step { delta: self.congruent(rest), in_bounds: false });
                break;
            };
            steps.push(step);
            pointer = source;
        }
        steps
    }

    /// The last step on the way to `pointer`, and the pointer that the step starts from.
    pub(super) fn gep_step(&mut self, pointer: ValueId, width: u32) -> Option<(Step, ValueId)> {
        let (flags, base, parts) = match self.code.link(pointer)? {
            Link::Header(id) => {
                let delta = small_product(&self.flagged_step(pointer, id, None)?, &Symbol::counter(id).into())?;
                return Some((Step { delta, in_bounds: true }, self.code.start_of(pointer, id)?));
            }
            Link::Arithmetic(Arithmetic::Copy(source)) => {
                return Some((Step { delta: Poly::default(), in_bounds: true }, source));
            }
            Link::Gep { flags, base, steps } => (flags, base, steps),
            _ => return None,
        };
        let mut step = Step { delta: Poly::default(), in_bounds: flags.contains(Flags::IN_BOUNDS) };
        for part in parts {
            let (index, stride) = match *part {
                GepStep::Field(offset) => (Poly::from(1), Int::from(offset)),
                GepStep::Scaled { index, stride, scalable, .. } => {
                    let is_signed = step.in_bounds || self.code.width_of(index)? < width;
                    let index = self.read(index, is_signed.then_some(Sign::Signed));
                    // A scalable stride may itself be too large for the flags to describe.
                    step.in_bounds &= !scalable || Int::from(stride).shl(32) <= largest_object(width);
                    (if scalable { index * self.integers().vscale()? } else { index }, stride.into())
                }
            };
            step.in_bounds &= stride <= largest_object(width);
            if step.in_bounds && flags.contains(Flags::NUW) && !stride.is_zero() {
                self.learn(Origin::Flag, index.clone());
            }
            let is_truncated =
                matches!(*part, GepStep::Scaled { index, .. } if self.code.width_of(index) > Some(width));
            step.in_bounds &= !is_truncated;
            step.delta = step.delta + index * &stride;
        }
        Some((step, base))
    }

    /// The address that `steps` lead to from the base of `pointer`, with what their flags say.
    pub(super) fn address_along(
        mut self,
        instruction: ValueId,
        pointer: ExprId,
        steps: &[Step],
        slack: Int,
        guards: Context,
    ) -> Address {
        let base = self.arena.pointer_base(pointer);
        let width = self.arena[pointer].width;
        let offset = steps.iter().fold(Poly::default(), |sum, step| sum + &step.delta);
        let offset = self.prover.reduced(offset, &Int::pow2(width));
        let references = self.references_along(steps, &offset, slack, width);
        self.prover.seal(&mut self.context);
        let flagged = self.context.clone();
        let context = self.context;
        Address { instruction, pointer, base, offset, width, references, guards, flagged, context, assumed: None }
    }

    /// Walks back from the access for as long as each step stays in the object or is too short to wrap.
    fn references_along(
        &mut self,
        steps: &[Step],
        offset: &Poly,
        mut slack: Int,
        width: u32,
    ) -> SmallVec<[Reference; 1]> {
        let modulus = Int::pow2(width);
        let short = Int::pow2(width.saturating_sub(2));
        let mut walked = Poly::default();
        let mut source = Source::Ranges;
        for step in steps {
            if step.in_bounds {
                walked = walked + &step.delta;
                source = Source::Flags;
                continue;
            }
            let delta = self.prover.reduced(step.delta.clone(), &modulus);
            let total = self.interval(&delta).magnitude().map(|length| length + &slack);
            let Some(total) = total.filter(|total| *total <= short) else { break };
            slack = total;
            walked = walked + delta;
        }
        let limit = largest_object(width) + &slack;
        self.learn_within(Origin::Flag, &walked, &Interval::new(-&limit, limit));
        let mut references =
            SmallVec::from_buf([Reference { position: offset - walked, slack: slack.clone(), source }]);
        if !references[0].position.is_zero()
            && let Some(slack) =
                self.interval(offset).magnitude().map(|length| length + slack).filter(|total| *total <= short)
        {
            references.insert(0, Reference { position: Poly::default(), slack, source: Source::Ranges });
        }
        references
    }
}
