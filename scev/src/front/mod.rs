//! The type that owns all layers, and hands each question to the one that answers it.

mod describe;
mod memos;
mod snapshot;
mod symbolic;
mod verify;

use std::fmt::Display;
use std::sync::Arc;

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Module, ValueId};
use depan_solver::Int;

pub use describe::{Description, Disposition};
use memos::Memos;
pub use snapshot::Snapshot;
pub use verify::{Mismatch, Verification};

use crate::address::{Address, Addresses, Reach};
use crate::code::Code;
use crate::exits::TripCount;
use crate::expr::{Arena, Expr, ExprId, Printer};
use crate::facts::Context;
use crate::guards::Guards;
use crate::induction::{ByInduction, Induction};
use crate::integer::{Definition, Poly, Symbol};
use crate::lift::Integers;
use crate::limits::Limits;
use crate::place::Rank;
use crate::proof::NoWrap;
use crate::prover::Prover;
use crate::sign::{End, Sign};
use crate::stats::Stats;
use crate::values::Values;
use crate::wrapping::Wrapping;

/// The scalar evolution of one function. It computes what it is asked for, and remembers it.
pub struct Scev<'a> {
    code: Code<'a>,
    arena: Arena,
    prover: Prover<'a>,
    memos: Memos,
}

impl<'a> Scev<'a> {
    /// A core that has been asked nothing yet.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow) -> Self {
        Self::with_limits(module, function, flow, Limits::default())
    }

    /// Like [`Self::new`], with other limits on the work.
    pub fn with_limits(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        limits: Limits,
    ) -> Self {
        Self::of(Code::new(&module.layout, function, flow, limits))
    }

    fn of(code: Code<'a>) -> Self {
        let entries = code.flow.loop_ids().map(|id| Rank::of_entry(code.flow, id)).collect();
        let arena = Arena::new(entries, code.function.values.len().max(32));
        let prover = Prover::new(code.flow, code.limits);
        let memos = Memos::new(&code);
        Self { code, arena, prover, memos }
    }

    fn integers(&mut self) -> Integers<'_, 'a> {
        Integers { code: &self.code, arena: &mut self.arena, prover: &mut self.prover }
    }

    fn values(&mut self) -> Values<'_, 'a> {
        Values { code: &self.code, arena: &mut self.arena, prover: &mut self.prover, memo: &mut self.memos.values }
    }

    fn guards(&mut self) -> Guards<'_, 'a> {
        Guards {
            code: &self.code,
            arena: &mut self.arena,
            prover: &mut self.prover,
            value_memo: &mut self.memos.values,
            memo: &mut self.memos.guards,
        }
    }

    fn induction(&mut self) -> Induction<'_, 'a> {
        let strategy = ByInduction::new(&mut self.memos.values, &mut self.memos.guards, &mut self.memos.inductions);
        Induction { code: &self.code, arena: &mut self.arena, prover: &mut self.prover, strategy }
    }

    fn addresses(&mut self) -> Addresses<'_, 'a> {
        let strategy = ByInduction::new(&mut self.memos.values, &mut self.memos.guards, &mut self.memos.inductions);
        Addresses {
            code: &self.code,
            arena: &mut self.arena,
            prover: &mut self.prover,
            strategy,
            memo: &mut self.memos.footprints,
        }
    }

    fn wrapping(&mut self) -> Wrapping<'_, 'a> {
        let strategy = ByInduction::new(&mut self.memos.values, &mut self.memos.guards, &mut self.memos.inductions);
        Wrapping {
            code: &self.code,
            arena: &mut self.arena,
            prover: &mut self.prover,
            strategy,
            footprints: &mut self.memos.footprints,
            memo: &mut self.memos.proofs,
        }
    }

    /// The function that the core describes.
    pub fn function(&self) -> &'a Function<'a> {
        self.code.function
    }

    /// That function's control flow.
    pub fn flow(&self) -> &'a ControlFlow {
        self.code.flow
    }

    /// The expression of an integer or pointer value. Unless the value is poison, the two are equal.
    pub fn expression(&mut self, value: ValueId) -> Option<ExprId> {
        self.values().expression(value)
    }

    /// The text of an expression, in the notation of LLVM's `print<scalar-evolution>`.
    pub fn display(&self, id: ExprId) -> impl Display + '_ {
        self.printer(id, &[])
    }

    fn printer<'p>(&'p self, id: ExprId, marks: &'p [(ExprId, Sign)]) -> Printer<'p> {
        Printer { arena: &self.arena, function: self.code.function, flow: self.code.flow, id, marks }
    }

    /// The leaf or select that a pointer is computed from.
    pub fn pointer_base(&self, pointer: ExprId) -> ExprId {
        self.arena.pointer_base(pointer)
    }

    /// Whether an expression that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant(&self, id: ExprId, within: LoopId) -> bool {
        self.arena.is_invariant(id, within)
    }

    /// Whether an expression changes in the loop only through sums and products of recurrences, of which no extended one
    /// wraps within so many backedges. It uses no flag and no guard, so it also holds for iterations past the loop's exit.
    pub fn extends_without_wrap(&self, id: ExprId, within: LoopId, backedges: &Int) -> bool {
        crate::expr::extends_without_wrap(&self.arena, id, within, backedges)
    }

    /// The root of an expression.
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.arena[id]
    }

    /// The backedge-taken count of a loop, valid once it is entered.
    pub fn trip_count(&mut self, id: LoopId) -> Arc<TripCount> {
        self.guards().trip_count(id)
    }

    /// A constant that the backedge-taken count never exceeds.
    pub fn constant_max_count(&mut self, id: LoopId) -> Option<Int> {
        self.guards().constant_max_count(id)
    }

    /// Whether the operation at the root of `expr` gives the same result on unbounded integers, with operands and
    /// result read with `sign`, whenever the instruction `at` is executed. All leaves of `expr` must dominate `at`.
    pub fn no_wrap(&mut self, expr: ExprId, sign: Sign, at: ValueId) -> Option<NoWrap> {
        self.wrapping().no_wrap(expr, sign, at)
    }

    /// `expr` extended to `width` as it is read at `at`, with the extension moved inwards as far as nothing wraps.
    pub fn extended(&mut self, expr: ExprId, sign: Sign, width: u32, at: ValueId) -> ExprId {
        self.wrapping().extended(expr, sign, width, at)
    }

    /// The address of an instruction that touches memory through `pointer`. `None` if that is a vector, or the
    /// instruction is unreachable.
    pub fn address(&mut self, instruction: ValueId, pointer: ValueId, reach: Reach) -> Option<Address> {
        self.addresses().address(instruction, pointer, reach)
    }

    /// What a symbol stands for.
    pub fn definition(&self, symbol: Symbol) -> &Definition {
        self.prover.definition(symbol)
    }

    /// Whether the facts prove `poly >= 0`.
    pub fn implies(&self, context: &Context, poly: &Poly) -> bool {
        self.prover.implies(context, poly)
    }

    /// The tightest constant bound on `poly` that the facts give.
    pub fn bound(&self, context: &Context, poly: &Poly, end: End) -> Option<Int> {
        self.prover.bound(context, poly, end)
    }

    /// How much work the core has done.
    pub fn stats(&self) -> Stats {
        self.prover.stats()
    }

    /// Forgets all that may have been derived from a value: expressions, trip counts, guards, no-wrap answers, and the
    /// marks of induction proofs that were tried.
    pub fn forget_value(&mut self, value: ValueId) {
        self.memos.forget_from(&self.code, self.code.function[value].block.unwrap_or(BlockId::new(0)));
    }

    /// Forgets all that may have been derived from a loop.
    pub fn forget_loop(&mut self, id: LoopId) {
        self.memos.forget_from(&self.code, self.code.flow[id].header);
    }
}

impl Address {
    /// The proof that the offset does not wrap between any two executions that have the same base.
    pub fn no_wrap(&self, scev: &Scev<'_>) -> Option<NoWrap> {
        self.proof(&scev.arena, &scev.prover)
    }
}
