//! Scalar evolution for LLVM IR: recurrences, trip counts, ranges and no-wrap proofs.
//!
//! Expressions are immutable and carry no flags. Whether one wraps is a question about a program point, and the answer
//! is a [`NoWrap`] proof that only this crate can make. No answer depends on what was asked before.
//!
//! ```
//! use depan_ir::{ControlFlow, LoopId};
//! use depan_scev::{Scev, Sign};
//!
//! let module = depan_ir::parse("
//!     define void @fill(ptr %a) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//!       %p = getelementptr i8, ptr %a, i32 %i
//!       store i8 0, ptr %p
//!       %next = add i32 %i, 3
//!       %more = icmp ult i32 %next, 100
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }")?;
//! let function = &module.functions[0];
//! let flow = ControlFlow::new(function);
//! let mut scev = Scev::new(&module, function, &flow);
//!
//! let count = scev.trip_count(LoopId::new(0)).total.exact().unwrap();
//! assert_eq!(scev.display(count).to_string(), "33");
//!
//! let [i, _, store, ..] = function.blocks[1].instructions[..] else { unreachable!() };
//! let counter = scev.expression(i).unwrap();
//! assert_eq!(scev.display(counter).to_string(), "{0,+,3}<%loop>");
//! assert!(scev.no_wrap(counter, Sign::Signed, store).is_some());
//! # Ok::<(), depan_ir::ParseError>(())
//! ```
//!
//! # Layers
//!
//! Each layer rests only on those before it, which is what makes the order of queries irrelevant.
//!
//! 1. Expressions of values, with the plain trip counts of inner loops.
//! 2. Guards and full trip counts, in dominator order: a loop's count uses the facts at its entry, and bounds its counter.
//! 3. Induction proofs, which use the facts on a loop's backedges.
//! 4. No-wrap answers and [`Address`]es, which add the flags on the way to one use, and allocation bounds.
//!
//! Items that this documentation does not show serve the other crates of depan, and may change in any version.

mod address;
mod cache;
mod conditions;
mod describe;
mod exits;
mod expr;
mod forget;
mod guards;
mod integer;
mod limits;
mod no_wrap;
mod place;
mod proof;
mod sign;
mod values;
mod verify;

use std::cell::{Cell, OnceCell};
use std::fmt::Display;

use depan_ir::{ControlFlow, DataLayout, Function, LoopId, Module, ValueId};
use rustc_hash::FxHashMap;

pub use address::{Address, Reach};
#[doc(hidden)]
pub use address::{Executions, WrapCount};
pub use cache::Stats;
pub use depan_solver::Int;
pub use describe::{Description, Disposition};
pub use exits::{ExitCount, TripCount};
pub use expr::{End, Expr, ExprId, Kind};
pub use integer::{Context, Definition, Monomial, Poly, Symbol};
#[doc(hidden)]
pub use integer::{Fact, Interval, Model, Origin};
pub use limits::{Limits, Omissions};
#[doc(hidden)]
pub use proof::Conditional;
pub use proof::{NoWrap, Source};
pub use sign::Sign;
pub use verify::{Mismatch, Verification};

/// The scalar evolution of one function. It computes what it is asked for, and remembers it.
pub struct Scev<'a> {
    layout: &'a DataLayout,
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    limits: Limits,
    invariant_loads: FxHashMap<ValueId, LoopId>,
    equal_loads: FxHashMap<ValueId, ValueId>,
    arena: expr::Arena,
    symbols: integer::Symbols,
    layers: integer::Layers,
    cache: cache::Cache,
    sign_votes: OnceCell<Vec<i32>>,
    /// By loop, whether a value defined in it is used outside it.
    loops_used_after: OnceCell<Vec<bool>>,
    stats: Cell<Stats>,
}

impl<'a> Scev<'a> {
    /// A core that has been asked nothing yet.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow) -> Self {
        Self::with_limits(module, function, flow, Limits::default())
    }

    /// The same, with other limits on its work.
    pub fn with_limits(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        limits: Limits,
    ) -> Self {
        Self::with_layout(&module.layout, function, flow, limits)
    }

    fn with_layout(layout: &'a DataLayout, function: &'a Function<'a>, flow: &'a ControlFlow, limits: Limits) -> Self {
        Self {
            layout,
            function,
            flow,
            limits,
            invariant_loads: FxHashMap::default(),
            equal_loads: FxHashMap::default(),
            arena: expr::Arena::new(
                flow.loop_ids().map(|id| place::Rank::of_entry(flow, id)).collect(),
                function.values.len().max(32),
            ),
            symbols: integer::Symbols::with_counters(flow),
            layers: integer::Layers::new(limits.guard_depth),
            cache: cache::Cache::new(function, flow),
            sign_votes: OnceCell::new(),
            loops_used_after: OnceCell::new(),
            stats: Cell::default(),
        }
    }

    /// The function that it describes.
    pub fn function(&self) -> &'a Function<'a> {
        self.function
    }

    /// That function's control flow.
    pub fn flow(&self) -> &'a ControlFlow {
        self.flow
    }

    /// The expression of an integer or pointer value. Unless the value is poison, the two are equal.
    pub fn expression(&mut self, value: ValueId) -> Option<ExprId> {
        self.width_of(value)?;
        self.count_query(self.cache.expression(value, values::Frame::Function).is_some());
        Some(self.evaluate(value, values::Frame::Function))
    }

    /// The root of an expression.
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.arena[id]
    }

    /// The text of an expression, in the notation of LLVM's `print<scalar-evolution>`.
    pub fn display(&self, id: ExprId) -> impl Display + '_ {
        self.printer(id, &[])
    }

    /// The same as a string, which for a leaf takes no formatting.
    #[doc(hidden)]
    pub fn text_of(&self, id: ExprId) -> String {
        match self.arena[id].kind {
            Kind::Unknown(value) => self.function.name_of(value).into_owned(),
            _ => self.display(id).to_string(),
        }
    }

    fn printer<'p>(&'p self, id: ExprId, marks: &'p [(ExprId, Sign)]) -> expr::Printer<'p> {
        expr::Printer { arena: &self.arena, function: self.function, flow: self.flow, id, marks }
    }

    /// The leaf or select that a pointer is computed from.
    pub fn pointer_base(&self, pointer: ExprId) -> ExprId {
        self.arena.pointer_base(pointer)
    }

    /// Whether an expression that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant(&self, id: ExprId, within: LoopId) -> bool {
        self.arena.is_invariant(id, within)
    }

    /// Whether an expression is the same at any two executions of `blocks`, within one call, that are in the same
    /// iteration of `same_iteration` and the loops around it.
    #[doc(hidden)]
    pub fn is_same_at(&self, id: ExprId, blocks: [depan_ir::BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        !self.arena.any(id, &|part| !self.is_fixed(self.arena[part].rank, blocks, same_iteration))
    }
}
