//! The questions that the other crates of depan ask about polynomials, facts and addresses.

use depan_ir::{BlockId, LoopId, ValueId};

use super::Scev;
use super::memos::Memos;
use crate::address::{Address, Executions, may_overflow, without_overflow};
use crate::expr::{ExprId, Kind};
use crate::facts::{Context, Fact};
use crate::integer::{Interval, Poly, Symbol};
use crate::lift::{ByFacts, Lifter};
use crate::proof::{Conditional, Source};
use crate::sign::Sign;

impl Scev<'_> {
    /// Takes as given that each load has one value throughout each entry to the loop beside it, and that each load in
    /// `equal` repeats the latest instance of the dominating value beside it. All earlier answers are forgotten.
    #[doc(hidden)]
    pub fn declare_loads(
        &mut self,
        invariant: impl IntoIterator<Item = (ValueId, LoopId)>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) {
        self.code.declare_loads(invariant, equal);
        // The signs and places of symbols may change, and with them every fact.
        self.prover.forget_symbols();
        self.memos = Memos::new(&self.code);
    }

    /// The same as a string, which for a leaf takes no formatting.
    #[doc(hidden)]
    pub fn text_of(&self, id: ExprId) -> String {
        match self.arena[id].kind {
            Kind::Unknown(value) => self.code.function.name_of(value).into_owned(),
            _ => self.display(id).to_string(),
        }
    }

    /// Whether an expression is the same at any two executions of `blocks`, within one call, that are in the same
    /// iteration of `same_iteration` and the loops around it.
    #[doc(hidden)]
    pub fn is_same_at(&self, id: ExprId, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        !self.arena.any(id, &|part| !self.prover.is_fixed(self.arena[part].rank, blocks, same_iteration))
    }

    /// The values that have been found to have this expression.
    #[doc(hidden)]
    pub fn values_of(&self, expr: ExprId) -> &[ValueId] {
        self.memos.values.values.get(expr.index()).map_or(&[], |values| values)
    }

    /// Counts systems that a client gave to the solver.
    #[doc(hidden)]
    pub fn count_solver_calls(&self, calls: u64) {
        self.prover.count(|stats| stats.solver_calls += calls);
    }

    /// The integer `vscale`, if the function depends on it.
    #[doc(hidden)]
    pub fn vscale(&mut self) -> Option<Poly> {
        self.integers().vscale()
    }

    /// An expression of this width with the value of `poly`, as long as no part of that overflows the width.
    #[doc(hidden)]
    pub fn lower(&mut self, poly: &Poly, width: u32) -> Option<ExprId> {
        self.integers().lower(poly, width)
    }

    /// The value of an integer, read with `sign` under these facts and without relying on any flag.
    #[doc(hidden)]
    pub fn integer_value(&mut self, value: ValueId, sign: Sign, context: &Context) -> Option<Poly> {
        let expr = self.expression(value).filter(|&expr| !self.arena[expr].pointer)?;
        Some(Lifter::new(self.integers(), ByFacts, context.clone()).exact(expr, sign))
    }

    /// A polynomial that is congruent to an integer or an address modulo 2^width, under these facts.
    #[doc(hidden)]
    pub fn congruent_value(&mut self, value: ValueId, context: &Context) -> Option<Poly> {
        let expr = self.expression(value)?;
        let expr = self.arena.integer(expr);
        Some(Lifter::new(self.integers(), ByFacts, context.clone()).congruent(expr))
    }

    /// The counters, values and opaque expressions that a polynomial is made of, with repeats.
    #[doc(hidden)]
    pub fn leaves<'s>(&'s self, poly: &'s Poly) -> impl Iterator<Item = Symbol> + 's {
        poly.symbols().flat_map(|symbol| self.prover.symbols.leaves_of(symbol))
    }

    /// Whether a symbol that is read inside the loop has one value throughout each entry to it.
    #[doc(hidden)]
    pub fn is_invariant_symbol(&self, symbol: Symbol, within: LoopId) -> bool {
        self.prover.is_invariant_symbol(symbol, within)
    }

    /// Whether a polynomial that is read inside the loop has one value throughout each entry to it.
    #[doc(hidden)]
    pub fn is_invariant_poly(&self, poly: &Poly, within: LoopId) -> bool {
        self.prover.is_invariant_poly(poly, within)
    }

    /// Whether a symbol is the same at any two executions of `blocks` that are in one iteration of `same_iteration`.
    #[doc(hidden)]
    pub fn is_same_symbol_at(&self, symbol: Symbol, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        self.prover.is_same_symbol_at(symbol, blocks, same_iteration)
    }

    /// A quick range of a polynomial, from the range of each symbol alone.
    #[doc(hidden)]
    pub fn interval(&self, poly: &Poly, context: &Context) -> Interval {
        self.prover.interval(poly, context)
    }

    /// The facts of a context that relate several symbols, nearest first.
    #[doc(hidden)]
    pub fn relations<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Fact> {
        self.prover.relations(context)
    }

    /// Whether any fact at the point mentions a symbol.
    #[doc(hidden)]
    pub fn is_constrained(&self, context: &Context, symbol: Symbol) -> bool {
        self.prover.is_constrained(context, symbol)
    }

    /// Whether the guards of two points cannot both hold at executions in one iteration of `same_iteration`, as with
    /// `n > 0` and `n <= 0`, or one of them is plainly false.
    #[doc(hidden)]
    pub fn guards_clash(&self, first: &Context, second: &Context, same_iteration: Option<LoopId>) -> bool {
        self.prover.guards_clash(first, second, same_iteration)
    }

    /// The facts just before an instruction, without those that its own operands' flags give.
    #[doc(hidden)]
    pub fn context_at(&mut self, instruction: ValueId) -> Context {
        self.guards().context_at(instruction)
    }

    /// The facts on entry to a loop.
    #[doc(hidden)]
    pub fn context_before_loop(&mut self, id: LoopId) -> Context {
        self.guards().context_before_loop(id)
    }

    /// All the facts of a context, nearest first.
    #[doc(hidden)]
    pub fn facts<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = Fact> {
        self.prover.layers.of(context).flat_map(|layer| layer.facts())
    }

    /// The symbols on which a context has constant bounds, with repeats.
    #[doc(hidden)]
    pub fn bounded_symbols<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = Symbol> {
        self.prover.layers.of(context).flat_map(|layer| layer.bounds.iter().map(|bound| bound.0))
    }

    /// The number of bytes that the instruction of `address` touches, given the operand that says so.
    #[doc(hidden)]
    pub fn length_at(&mut self, address: &mut Address, length: ValueId) -> Option<Poly> {
        self.addresses().length_at(address, length)
    }

    /// Whether a polynomial fits the index width of an address, read with `sign`, whenever the access is executed.
    /// An unsigned one must also never step down.
    #[doc(hidden)]
    pub fn index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> bool {
        address.index_fits(&self.prover, index, sign)
    }

    /// The same, with the reason, for an address that rests on no conditions.
    #[doc(hidden)]
    pub fn why_index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> Option<Source> {
        address.why_index_fits(&self.prover, index, sign)
    }

    /// Whether a symbol is an index that wraps only by overflowing.
    #[doc(hidden)]
    pub fn may_overflow(&self, symbol: Symbol) -> bool {
        may_overflow(&self.prover, symbol)
    }

    /// The address if no index in its offset overflows. `None` if none can.
    #[doc(hidden)]
    pub fn without_overflow(&self, address: &Address) -> Option<Conditional<Address>> {
        without_overflow(&self.prover, address)
    }
}

impl<'m> Executions<'m, Context> {
    /// Executions of two points in the same iteration of `same_iteration` and the loops around it.
    pub fn of_points(scev: &'m Scev<'m>, points: [&'m Context; 2], same_iteration: Option<LoopId>) -> Self {
        Self::new(&scev.prover, points, |context| context, same_iteration)
    }
}

impl<'m> Executions<'m, Address> {
    /// Executions of two accesses in the same iteration of `same_iteration` and the loops around it.
    pub fn of_accesses(scev: &'m Scev<'m>, points: [&'m Address; 2], same_iteration: Option<LoopId>) -> Self {
        Self::new(&scev.prover, points, Address::context, same_iteration)
    }
}
