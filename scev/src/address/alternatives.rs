//! A pointer that each iteration picks from a few, as one address for each choice.
//!
//! # Why they cover the access
//!
//! A select or a phi is one of its inputs, and that input is not poison if the address is not. So each execution has the
//! address of one alternative, and the flags on the way to that input held:
//!
//! ```c
//! from = take[i] ? fresh : sum;  x = from[i];    // `fresh[i]` or `sum[i]`
//! ```
//!
//! Nothing says that the iteration before made the same choice, so allocation bounds are not used.

use depan_ir::{BlockId, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

use super::gep_steps::Step;
use super::{Address, Addresses};
use crate::code::Link;
use crate::facts::Context;
use crate::place::Frame;

/// The most alternatives of one access, and the most choices that are looked at to find them.
const MAX_ALTERNATIVES: usize = 4;
const MAX_CHOICES: usize = 8;

/// One way back from the address, as far as `pointer`.
#[derive(Clone)]
struct Way {
    pointer: ValueId,
    steps: SmallVec<[Step; 4]>,
    context: Context,
}

impl Addresses<'_, '_> {
    /// The addresses that an access may have, each with the pointer that was chosen. `None` unless its base is chosen
    /// anew in each iteration of its innermost loop.
    pub fn alternatives(&mut self, instruction: ValueId, pointer: ValueId) -> Option<Vec<(ValueId, Address)>> {
        let block = self.code.function[instruction].block.filter(|&block| self.code.flow.is_reachable(block))?;
        let expr = self.values().expression(pointer).filter(|&expr| self.arena[expr].pointer)?;
        self.code.flow.loop_of(block).filter(|&id| !self.arena.is_invariant(self.arena.pointer_base(expr), id))?;
        let (guards, width) = (self.induction().guards().context_at(instruction), self.arena[expr].width);
        let (mut pending, mut ways) =
            (vec![Way { pointer, steps: SmallVec::new(), context: guards.clone() }], Vec::new());
        for _ in 0..MAX_CHOICES + MAX_ALTERNATIVES {
            let Some(way) = pending.pop() else { break };
            match self.choices(&way, block, width) {
                Some(choices) => pending.extend(choices),
                None => ways.push(way),
            }
        }
        (pending.is_empty() && (2..=MAX_ALTERNATIVES).contains(&ways.len())).then_some(())?;
        let finish = |Way { pointer, mut steps, context }| {
            let chosen = self.values().evaluate(pointer, Frame::Function);
            let mut lifter = self.induction().lifter(context);
            steps.extend(lifter.gep_steps(pointer));
            let mut address = lifter.address_along(instruction, chosen, &steps, Int::ZERO, guards.clone());
            address.pointer = expr;
            self.prover.seal(&mut address.context);
            (pointer, address)
        };
        Some(ways.into_iter().rev().map(finish).collect())
    }

    /// The way continued through each input of the choice that it comes from, if that is in the loop of `block`.
    fn choices(&mut self, way: &Way, block: BlockId, width: u32) -> Option<Vec<Way>> {
        let (code, mut way) = (self.code, way.clone());
        let within = code.flow.loop_of(block);
        let is_here = |value: ValueId| {
            code.function[value].block.is_some_and(|home| {
                code.flow.loop_of(home) == within && code.flow.irreducible_cycle(home, within).is_none()
            })
        };
        let mut lifter = self.induction().lifter(way.context);
        let mut inputs: SmallVec<[ValueId; 4]> = loop {
            match code.link(way.pointer).filter(|_| is_here(way.pointer) && way.steps.len() < MAX_CHOICES)? {
                Link::Select(arms) => break arms[..].into(),
                Link::Merge(inputs) => {
                    break inputs.iter().filter(|input| code.flow.is_reachable(input.0)).map(|input| input.1).collect();
                }
                Link::Header(_) => return None,
                _ => {
                    let (step, source) = lifter.gep_step(way.pointer, width)?;
                    way.steps.push(step);
                    way.pointer = source;
                }
            }
        };
        inputs.dedup();
        let through = |pointer| Way { pointer, steps: way.steps.clone(), context: lifter.context.clone() };
        Some(inputs.into_iter().map(through).collect())
    }
}
