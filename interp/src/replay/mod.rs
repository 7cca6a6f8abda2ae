//! Runs a function again with one loop transformed, to judge a claim that it may be.
//!
//! A [`Recording`] holds each instance of an instruction in a run, with the instances that gave it its operands. A
//! replay evaluates them all again, on fresh memory and in the order of the transformed loop. It differs if:
//!
//! - an instance is due before one of its operands, or before a branch that decides whether it runs;
//! - any value, in the loop or after it, is another than in the recording, but for the partial values of a reduction;
//! - volatile, atomic, synchronizing or `strictfp` operations come in another order;
//! - memory ends up different.
//!
//! Objects live for the whole of both runs, as a transformation has to move or drop lifetime markers.
//!
//! [`Recording::run_plan`] differs in that its lanes follow their own branches, with their own copies of variables. It
//! compares only what is used after the loop, and memory. It is also what runs a loop in lockstep.
//! [`Recording::check_width`] judges a claim about memory alone, for which nothing has to run again.
//!
//! ```
//! use depan_interp::replay::{Plan, Recording, Schedule};
//! use depan_interp::{Argument, Buffer, Fill, Input, Interpreter};
//!
//! // for (long i = 0; i < 64; i++) a[i + 4] = a[i];
//! let module = depan_ir::parse(
//!     "define void @shift(ptr %a) {
//!      entry:
//!        br label %loop
//!      loop:
//!        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!        %from = getelementptr i8, ptr %a, i64 %i
//!        %to = getelementptr i8, ptr %from, i64 4
//!        %byte = load i8, ptr %from
//!        store i8 %byte, ptr %to
//!        %next = add i64 %i, 1
//!        %done = icmp eq i64 %next, 64
//!        br i1 %done, label %exit, label %loop
//!      exit:
//!        ret void
//!      }",
//! )?;
//! let function = &module.functions[0];
//! let flow = depan_ir::ControlFlow::new(function);
//! let interpreter = Interpreter::new(&module, function, &flow);
//! let input = Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }], vec![Buffer::new(68, Fill::Random)]);
//! let recording = Recording::new(&interpreter, &input).unwrap();
//!
//! let holds = |width| {
//!     let order = function.instructions().filter(|&id| function[id].op.access().is_some()).collect();
//!     let plan = Plan::new(Schedule::Lockstep { width, order, keeps_order: true });
//!     recording.run_plan(depan_ir::LoopId::new(0), &plan, &[true], 0).is_ok()
//! };
//! assert!(holds(4) && !holds(5));
//! # Ok::<(), depan_ir::ParseError>(())
//! ```

mod control;
mod entrance;
mod operators;
mod orders;
mod plan;
mod recording;
mod reductions;
mod run;
mod width;

use depan_ir::{LoopId, ValueId};

use crate::effects::{Effect, Resource};
pub use entrance::Entrance;
pub use plan::{Plan, Role, Schedule, Variable};
pub use recording::Recording;

/// How a loop is run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// In order, but with the accumulators that this many lanes would have, which take the iterations in turn.
    Regrouped {
        /// The number of lanes.
        width: u64,
    },
    /// By a few threads, which take the iterations in a random order and run at random speeds.
    Shuffled {
        /// Decides both.
        seed: u64,
    },
    /// Swapped with the loop inside it. The statements before and after that loop get loops of their own.
    Interchanged {
        /// The inner loop.
        inner: LoopId,
        /// The inner counter whose values the new outer loop runs over; `None` for the iteration number.
        by: Option<ValueId>,
    },
    /// Unrolled, with the copies of the loop inside it fused.
    Jammed {
        /// The inner loop.
        inner: LoopId,
        /// How many iterations run together.
        factor: u64,
    },
    /// Fused with this loop, which follows it. What lies between them runs first.
    Fused(LoopId),
    /// As one loop for each part, in this order.
    Distributed(Vec<Part>),
}

/// One of the loops that a loop is distributed into.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// Its instructions that touch memory.
    pub accesses: Vec<ValueId>,
    /// Whether it carries nothing, which is put to the test by running it backwards.
    pub is_free: bool,
}

impl Part {
    /// A part with these fields.
    pub fn new(accesses: Vec<ValueId>, is_free: bool) -> Self {
        Self { accesses, is_free }
    }
}

/// What a transformation takes for granted of its loop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    /// The header phis that each iteration can compute for itself. Any other takes its value from the iteration before.
    pub inductions: Vec<ValueId>,
    /// The header phis that get an accumulator for each lane or thread.
    pub reductions: Vec<Reduction>,
    /// What is known of the ways out.
    pub exits: Exits,
}

impl Claims {
    /// Claims without reductions.
    pub fn new(inductions: Vec<ValueId>, exits: Exits) -> Self {
        Self { inductions, reductions: Vec::new(), exits }
    }
}

/// A header phi whose terms may be regrouped. All code after the loop sees the total.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reduction {
    /// The phi.
    pub phi: ValueId,
    /// What combines two accumulators: `add`, `smin`, `fmul`, `any-of` and so on.
    pub operator: &'static str,
    /// Whether its steps run without flags such as `nsw`.
    pub drops_flags: bool,
}

impl Reduction {
    /// A reduction with these fields.
    pub fn new(phi: ValueId, operator: &'static str, drops_flags: bool) -> Self {
        Self { phi, operator, drops_flags }
    }
}

/// What is known of the ways out of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exits {
    /// Nothing, so what follows an exit branch has to wait for it.
    Unknown,
    /// The iteration in which a branch leaves is known on entry.
    Counted,
    /// So is that in which a call does not return. This is for claims about memory alone.
    Given,
}

impl Exits {
    /// Whether a transformation has to keep an effect in order with those that it conflicts with.
    fn keeps_order_of(self, effect: &Effect) -> bool {
        effect.resource != Resource::Progress || self != Exits::Given
    }
}

/// Why a replay does not confirm a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// This instruction was due before something that it needs.
    TooEarly(ValueId),
    /// This instruction gave or used another value, or had undefined behaviour.
    ValueDiffers(ValueId),
    /// This instruction changed places with one that it must stay in order with.
    OutOfOrder(ValueId),
    /// This exit, or this variable that is to be computed from the iteration number, is not known on entry.
    NotCounted(ValueId),
    /// This instruction faults or writes where it runs ahead of the loop: in a check, or in a lane past an exit.
    Unsafe(ValueId),
    /// Memory holds another byte at this address.
    MemoryDiffers(u64),
    /// The replay cannot be made, which says nothing about the claim.
    Skipped(&'static str),
}
