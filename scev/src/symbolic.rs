//! The interface for analyses that reason with integers: offsets, subscripts, and two executions at once.
//!
//! | To | Ask | It gives |
//! |---|---|---|
//! | Place an access | [`Scev::address`] | A base, a [`Poly`] for the offset, and a [`Context`] |
//! | Read a polynomial | [`Scev::definition`], [`Scev::leaves`], [`Scev::is_invariant_poly`] | Its parts |
//! | Validate a subscript | [`Scev::implies`], [`Scev::interval`], [`Scev::index_fits`] | What the facts prove |
//! | See the facts | [`Scev::facts`] | Each [`Fact`] with its [`Origin`] |
//! | Compare two accesses | [`Executions`] | A [`Model`] for the solver, and a [`WrapCount`] |
//! | Tell bytes apart by their offsets | [`Scev::prove_near_base`] | A [`NearBase`] |
//! | Compare addresses at run time | [`Wraparound`] | [`Conditional`] [`SafeGaps`] |
//! | Show that something can happen | [`Executions::sample`] | A [`Sample`], which may move to meet a [`Goal`] |
//! | Ask once for many points | [`Scev::bearing_on`], [`Scev::cut_back`] | A [`Context`] that they share |
//! | Rule out a wrap by a check | [`Scev::without_overflow`], [`Address::near_base`] | A [`Conditional`] address |
//! | Reason about one entry to a loop | [`Scev::focused`], [`Scev::supposing`] | A core that may rest on premises |
//! | Follow a base or an index that varies | [`Scev::alternatives`], [`Scev::advance`] | Addresses; an [`Advance`] |
//!
//! Can two iterations of `for (i = 0; i < n; i++) a[i] = 0` store one element?
//!
//! ```
//! use depan_ir::{ControlFlow, LoopId};
//! use depan_scev::symbolic::Executions;
//! use depan_scev::{Int, Reach, Scev};
//! use depan_solver::{Budget, Linear, Outcome};
//!
//! let module = depan_ir::parse("
//!     define void @fill(ptr %a, i64 %n) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %p = getelementptr inbounds i8, ptr %a, i64 %i
//!       store i8 0, ptr %p
//!       %next = add nsw i64 %i, 1
//!       %more = icmp slt i64 %next, %n
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }")?;
//! let function = &module.functions[0];
//! let flow = ControlFlow::new(function);
//! let mut scev = Scev::new(&module, function, &flow);
//! let [_, pointer, store, ..] = function.blocks[1].instructions[..] else { unreachable!() };
//! let address = scev.address(store, pointer, Reach::Always(1)).unwrap();
//!
//! let executions = Executions::of_accesses(&scev, [&address, &address], [&1.into(), &1.into()], None);
//! let (mut model, wraps) = executions.compare_offsets();
//! let distance = wraps.distance(|first, second| model.linear(&(first - model.second(second))));
//! model.system.require_zero(distance);
//! assert_ne!(model.system.solve(&mut Budget::new(1_000)), Outcome::Infeasible);
//!
//! // Not if the second is in a later iteration.
//! let mut later = Linear::constant(-Int::ONE);
//! later.add_term(model.iteration(LoopId::new(0), true), &Int::ONE);
//! later.add_term(model.iteration(LoopId::new(0), false), &-Int::ONE);
//! model.system.require_nonnegative(later);
//! assert_eq!(model.system.solve(&mut Budget::new(1_000)), Outcome::Infeasible);
//! # Ok::<(), depan_ir::ParseError>(())
//! ```
//!
//! # What a client cannot do
//!
//! It makes no [`NoWrap`], [`WrapCount`], [`NearBase`], [`SafeGaps`] or [`Fact`], and adds nothing to a [`Context`].
//! It can read a fact:
//!
//! ```
//! # use depan_scev::symbolic::{Fact, Origin};
//! fn is_proved(fact: &Fact) -> bool {
//!     Fact::origin(fact) != Origin::Assumed
//! }
//! ```
//!
//! It cannot state one:
//!
//! ```compile_fail,E0624
//! # use depan_scev::symbolic::{Fact, Origin};
//! fn stated(margin: depan_scev::Poly) -> Fact {
//!     Fact::nonnegative(Origin::Guard, margin)
//! }
//! ```
//!
//! The core does take a client's word for what memory does: which bytes an instruction touches, and which loads repeat.
//!
//! [`Address::near_base`]: crate::Address::near_base
//! [`Context`]: crate::Context
//! [`NoWrap`]: crate::NoWrap
//! [`Poly`]: crate::Poly
//! [`Scev::address`]: crate::Scev::address
//! [`Scev::advance`]: crate::Scev::advance
//! [`Scev::alternatives`]: crate::Scev::alternatives
//! [`Scev::bearing_on`]: crate::Scev::bearing_on
//! [`Scev::cut_back`]: crate::Scev::cut_back
//! [`Scev::focused`]: crate::Scev::focused
//! [`Scev::supposing`]: crate::Scev::supposing
//! [`Scev::definition`]: crate::Scev::definition
//! [`Scev::facts`]: crate::Scev::facts
//! [`Scev::implies`]: crate::Scev::implies
//! [`Scev::index_fits`]: crate::Scev::index_fits
//! [`Scev::interval`]: crate::Scev::interval
//! [`Scev::is_invariant_poly`]: crate::Scev::is_invariant_poly
//! [`Scev::leaves`]: crate::Scev::leaves
//! [`Scev::prove_near_base`]: crate::Scev::prove_near_base
//! [`Scev::without_overflow`]: crate::Scev::without_overflow

pub use crate::address::{Executions, GapLimit, NearBase, Nearby, SafeGaps, WrapCount, Wraparound};
pub use crate::facts::{Fact, Origin};
pub use crate::flags::Advance;
pub use crate::integer::Interval;
pub use crate::proof::{Conditional, RuntimeCheck};
pub use crate::prover::{Bearing, Goal, Model, Sample};
