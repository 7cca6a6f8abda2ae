//! Addresses as a base and an integer offset, and how the offsets of two accesses compare.
//!
//! An address is congruent to its base plus its offset, modulo 2^width. That alone leaves open the wrap count: how many
//! times the difference of two offsets has gone round the address space. An in-bounds reference offset closes it. That
//! is a position, in the same terms as the offset, that is known to lie in or near the accessed object, with no wrap
//! between it and the access. Accesses that conflict are in one object, which is smaller than half the address space,
//! so their references are that close too.
//!
//! ```llvm
//! %row = getelementptr i8, ptr %a, i64 %k               ; may be anywhere
//! %p = getelementptr inbounds i32, ptr %row, i64 %i     ; offset k + 4i, reference k
//! ```
//!
//! References come from `inbounds` arithmetic, from offsets too small to wrap, and from allocation bounds. The base
//! itself is one only where one of those shows it, since it may lie far outside the object.

mod allocation;
mod alternatives;
mod comparison;
mod conditional;
mod execution;
mod extents;
mod gep_steps;
mod indices;
mod near_base;
mod wraparound;

use std::sync::Arc;

use depan_ir::{BlockId, LoopId, ValueId};
use depan_solver::Int;
use smallvec::SmallVec;

pub use comparison::{Executions, Nearby, WrapCount};
use conditional::Assumed;
pub(crate) use conditional::{ScaledIndex, may_overflow, without_overflow};
pub use near_base::NearBase;
pub use wraparound::{GapLimit, SafeGaps, Wraparound};

use crate::code::Code;
use crate::expr::{Arena, ExprId, Kind};
use crate::facts::{Context, Fact, Origin};
use crate::induction::{ByInduction, Induction};
use crate::integer::{Interval, Poly};
use crate::lift::Lifter;
use crate::proof::{NoWrap, Source};
use crate::prover::Prover;
use crate::sign::Sign;
use crate::values::Values;

/// Which bytes an instruction touches, from its pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// This many, whenever it runs.
    Always(u64),
    /// Perhaps none; if any, the first is at most this far past the pointer.
    Sometimes(u64),
}

/// An in-bounds reference offset.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Reference {
    position: Poly,
    /// How far outside the object the position may be.
    slack: Int,
    source: Source,
}

/// The address of an access, in an execution that touches at least one byte.
#[derive(Clone, Debug)]
pub struct Address {
    instruction: ValueId,
    pointer: ExprId,
    base: ExprId,
    offset: Poly,
    width: u32,
    references: SmallVec<[Reference; 1]>,
    /// The facts at the instruction; then with those of flags; then with those of allocation bounds.
    pub(crate) guards: Context,
    pub(crate) flagged: Context,
    context: Context,
    assumed: Option<Box<Assumed>>,
}

impl Address {
    /// The pointer that it is computed from.
    pub fn base(&self) -> ExprId {
        self.base
    }

    /// Its distance from the base in bytes, modulo 2^width.
    pub fn offset(&self) -> &Poly {
        self.assumed.as_ref().map_or(&self.offset, |assumed| &assumed.offset)
    }

    /// The width of an index in its address space.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Everything that holds when the access is executed.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// What holds whenever its instruction is reached, whatever the address is.
    pub fn guards(&self) -> &Context {
        &self.guards
    }

    /// Whether the base plus the offset is the address itself, without any wrap.
    pub fn is_exact(&self) -> bool {
        self.assumed.is_none()
            && self.references.iter().any(|reference| {
                reference.position.is_zero() && reference.slack.is_zero() && reference.source != Source::Allocation
            })
    }

    /// Whether all that is known of this address is known of the other, and no more. Neither may rest on conditions.
    /// What is proved of one then holds of both, if their accesses are in the same loops.
    pub fn is_like(&self, other: &Address) -> bool {
        let contexts =
            [(&self.guards, &other.guards), (&self.flagged, &other.flagged), (&self.context, &other.context)];
        (self.base, self.width, &self.offset, &self.references)
            == (other.base, other.width, &other.offset, &other.references)
            && self.assumed.is_none()
            && other.assumed.is_none()
            && contexts.iter().all(|(context, other)| context.says_the_same_as(other))
    }

    /// The proof that the offset does not wrap between any two executions that have the same base.
    pub(crate) fn proof(&self, arena: &Arena, prover: &Prover<'_>) -> Option<NoWrap> {
        let source = self.no_wrap_source(arena, prover).filter(|_| self.assumed.is_none())?;
        Some(NoWrap::new(source, self.pointer, None, self.instruction))
    }

    fn no_wrap_source(&self, arena: &Arena, prover: &Prover<'_>) -> Option<Source> {
        if let Some(first) = self.references.first().filter(|reference| reference.position.as_constant().is_some()) {
            return Some(first.source);
        }
        let block = self.context.block;
        let outermost = prover.flow.nest_of(block).into_iter().find(|&id| arena.is_invariant(self.base, id));
        let is_fixed =
            |reference: &&Reference| outermost.is_none_or(|id| prover.is_invariant_poly(&reference.position, id));
        self.references.iter().find(is_fixed).map(|reference| reference.source)
    }
}

/// The size of the largest object.
fn largest_object(width: u32) -> Int {
    Int::pow2(width - 1) - 1
}

/// By loop, the bounds that its own accesses put on its count.
#[derive(Clone)]
pub(crate) struct Footprints(Vec<Option<Arc<[Fact]>>>);

impl Footprints {
    pub fn new(code: &Code<'_>) -> Self {
        Self(vec![None; code.flow.loop_count()])
    }

    pub fn forget_loop(&mut self, id: LoopId) {
        self.0[id.index()] = None;
    }
}

/// The layer that makes addresses.
pub(crate) struct Addresses<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub strategy: ByInduction<'l>,
    pub memo: &'l mut Footprints,
}

impl<'a> Addresses<'_, 'a> {
    pub fn values(&mut self) -> Values<'_, 'a> {
        Values { code: self.code, arena: self.arena, prover: self.prover, memo: self.strategy.value_memo }
    }

    pub fn induction(&mut self) -> Induction<'_, 'a> {
        Induction { code: self.code, arena: self.arena, prover: self.prover, strategy: self.strategy.reborrow() }
    }

    fn exit_iterations(&self, id: LoopId) -> &[(BlockId, Poly)] {
        self.strategy.guard_memo.exit_iterations(id)
    }

    /// The address of an instruction that touches memory through `pointer`. `None` if that is a vector, or the
    /// instruction is unreachable.
    pub fn address(&mut self, instruction: ValueId, pointer: ValueId, reach: Reach) -> Option<Address> {
        let mut address = self.own_address(instruction, pointer, reach)?;
        if address.proof(self.arena, self.prover).is_none() {
            self.borrow_reference(&mut address, instruction, pointer, reach);
        }
        self.prover.seal(&mut address.context);
        Some(address)
    }

    fn own_address(&mut self, instruction: ValueId, pointer: ValueId, reach: Reach) -> Option<Address> {
        let block = self.code.function[instruction].block.filter(|&block| self.code.flow.is_reachable(block))?;
        let expr = self.values().expression(pointer).filter(|&expr| self.arena[expr].pointer)?;
        let base = self.arena.pointer_base(expr);
        // Most accesses are fields outside any loop, and finding their guards would cost more than all the rest.
        let is_field = || match self.arena[expr].operands[..] {
            [constant, pointer] if self.arena[expr].kind == Kind::Add => {
                pointer == base && self.arena.as_constant(constant).is_some()
            }
            _ => expr == base,
        };
        let is_plain = self.code.flow.loop_of(block).is_none() && matches!(reach, Reach::Always(_)) && is_field();
        let guards = if is_plain { Context::empty(block) } else { self.induction().guards().context_at(instruction) };
        let mut lifter = self.induction().lifter(guards.clone());
        let steps = lifter.gep_steps(pointer);
        let slack = if let Reach::Sometimes(bytes) = reach { bytes.into() } else { Int::ZERO };
        let mut address = lifter.address_along(instruction, expr, &steps, slack, guards);
        self.rule_out_wrapped_counts(&mut address);
        if let Reach::Always(size @ 1..) = reach
            && address.proof(self.arena, self.prover).is_none()
        {
            self.add_reference_by_allocation(&mut address, size);
        }
        Some(address)
    }

    /// The number of bytes that the instruction of `address` touches, given the operand that says so.
    pub fn length_at(&mut self, address: &mut Address, length: ValueId) -> Option<Poly> {
        self.code.width_of(length)?;
        let mut lifter = Lifter::by_flags(self.values(), address.context.clone());
        let bytes = lifter.value(length, Sign::Unsigned);
        lifter.learn_within(Origin::Allocation, &bytes, &Interval::new(Int::ONE, largest_object(address.width)));
        address.context = lifter.context;
        Some(bytes)
    }
}
