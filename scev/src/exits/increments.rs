//! How a counter moves, from the flags of the one instruction that adds its step.
//!
//! If that instruction is on every way of the counter's [`Cycle`], its flags held in every iteration so far: with
//! `%next = add nuw i32 %i, %k` the unsigned value only goes up.

use depan_ir::{BlockId, Flags, GepStep, ValueId};
use smallvec::SmallVec;

use super::counter::{Moves, kept_by};
use super::search::Search;
use crate::code::{Arithmetic, Cycle, CycleReader, Link, Operand};
use crate::expr::{ExprId, Ring};
use crate::sign::{End, Sign};

/// How many instructions back from a backedge the increment is looked for.
const MAX_DEPTH: u32 = 8;

impl Search<'_, '_> {
    /// What the flags promise of a header phi that gains `step` in each iteration.
    pub(super) fn moves_of_phi(&mut self, phi: ValueId, step: ExprId) -> Moves {
        let cycle = Cycle { code: self.lifter.code, phi, id: self.id };
        cycle.step(&mut Increments { search: self, phi, step }).unwrap_or(Moves::empty())
    }
}

struct Increments<'i, 'l, 'a> {
    search: &'i mut Search<'l, 'a>,
    phi: ValueId,
    step: ExprId,
}

impl CycleReader for Increments<'_, '_, '_> {
    type Gain = Moves;

    fn at_phi(&self) -> Option<Moves> {
        None
    }

    fn enters(&mut self, _: ValueId, depth: u32) -> bool {
        depth < MAX_DEPTH
    }

    fn taken(&mut self, _: ValueId, inputs: &[(BlockId, ValueId)]) -> Option<SmallVec<[ValueId; 2]>> {
        (inputs.len() <= 2).then(|| inputs.iter().map(|&(_, input)| input).collect())
    }

    fn on_both(first: Moves, second: Moves) -> Option<Moves> {
        Some(first & second)
    }

    fn through(&mut self, _: ValueId, link: Link<'_>, _: u32) -> Option<Moves> {
        let phi = Operand::Value(self.phi);
        match link {
            Link::Arithmetic(Arithmetic::Ring { op: Ring::Add, lhs, rhs, flags }) if lhs == phi || rhs == phi => {
                Some(kept_by(flags) & (Moves::SIGNED | Moves::UP))
            }
            Link::Arithmetic(Arithmetic::Ring { op: Ring::Sub, lhs, flags, .. }) if lhs == phi => {
                // Subtracting the least number moves up, though the step reads as negative.
                let least = Sign::Signed.limit(End::Min, self.search.arena()[self.step].width);
                let above_least = self.search.read(self.step, Sign::Signed) - least - 1;
                let is_above = self.search.lifter.implies(&above_least);
                Some(kept_by(flags) & if is_above { Moves::SIGNED | Moves::DOWN } else { Moves::DOWN })
            }
            Link::Gep { flags, base, steps }
                if base == self.phi
                    && steps.iter().all(|step| !matches!(step, GepStep::Scaled { scalable: true, .. })) =>
            {
                let mut moves = Moves::empty();
                moves.set(Moves::UP, flags.contains(Flags::NUW));
                moves.set(Moves::ADDRESS, flags.contains(Flags::NUSW));
                Some(moves)
            }
            _ => None,
        }
    }
}
