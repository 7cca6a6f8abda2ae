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
        let innermost = self.code.flow.loop_of(block)?;
        if self.arena.is_invariant(self.arena.pointer_base(expr), innermost) {
            return None;
        }
        let guards = self.induction().guards().context_at(instruction);
        let width = self.arena[expr].width;
        let mut pending = vec![Way { pointer, steps: SmallVec::new(), context: guards.clone() }];
        let mut ways = Vec::new();
        for _ in 0..MAX_CHOICES + MAX_ALTERNATIVES {
            let Some(way) = pending.pop() else { break };
            match self.choices(&way, block, width) {
                Some(choices) => pending.extend(choices),
                None => ways.push(way),
            }
        }
        if !pending.is_empty() || !(2..=MAX_ALTERNATIVES).contains(&ways.len()) {
            return None;
        }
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

    /// Follows `way` back to a select or phi in the loop of `block`, and returns one way for each input of that choice.
    fn choices(&mut self, way: &Way, block: BlockId, width: u32) -> Option<Vec<Way>> {
        let code = self.code;
        let mut way = way.clone();
        let within = code.flow.loop_of(block);
        let is_in_same_loop = |value: ValueId| {
            code.function[value].block.is_some_and(|home| {
                code.flow.loop_of(home) == within && code.flow.irreducible_cycle(home, within).is_none()
            })
        };
        let mut lifter = self.induction().lifter(way.context);
        let mut inputs: SmallVec<[ValueId; 4]> = loop {
            if !is_in_same_loop(way.pointer) || way.steps.len() >= MAX_CHOICES {
                return None;
            }
            match code.link(way.pointer)? {
                Link::Select(arms) => break arms[..].into(),
                Link::Merge(inputs) => {
                    let live = inputs.iter().filter(|&&(from, _)| code.flow.is_reachable(from));
                    break live.map(|&(_, input)| input).collect();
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
