//! The questions of [`symbolic`](crate::symbolic): about polynomials, facts and addresses.

use depan_ir::{BlockId, LoopId, Op, ValueId};
use depan_solver::Int;

use super::Scev;
use super::memos::Memos;
use crate::address::{Address, Executions, NearBase, Nearby, ScaledIndex, may_overflow, without_overflow};
use crate::code::Focus;
use crate::expr::{ExprId, Kind};
use crate::facts::{Context, Fact};
use crate::flags::Advance;
use crate::integer::{Definition, Interval, Poly, Symbol};
use crate::lift::{ByFacts, Lifter};
use crate::proof::{Conditional, Source};
use crate::prover::Bearing;
use crate::sign::Sign;
use crate::stats::Stats;

/// # Declarations about memory
///
/// The core reads no memory. It takes these from a client's alias analysis, and its answers are right if they are.
impl Scev<'_> {
    /// Takes as given that each load in `invariant` has one value throughout each entry to the loop beside it,
    /// and that each in `equal` repeats the latest instance of the dominating value beside it. All earlier answers are
    /// forgotten.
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
}

/// # One entry to a loop
///
/// What holds only under run-time checks is found by a second core, so that it cannot leak into the answers of this one.
impl<'a> Scev<'a> {
    /// Whether the facts prove that one of `margins` is negative, though not always the same one.
    pub fn excludes(&self, context: &Context, margins: &[Poly]) -> bool {
        self.prover.excludes(context, margins)
    }

    /// A core for one entry to a loop: all that lies before the loop is fixed, and two executions are in one entry. It
    /// takes as given that the loads in `invariant` do not change there, and `equal` as [`Self::declare_loads`] does.
    /// Two loads that do not change there and read the same may be called equal even if neither dominates.
    pub fn focused(
        &self,
        id: LoopId,
        invariant: impl IntoIterator<Item = ValueId>,
        equal: impl IntoIterator<Item = (ValueId, ValueId)>,
    ) -> Scev<'a> {
        let mut invariant = invariant.into_iter().peekable();
        let focus =
            Focus { id, may_break: invariant.peek().is_some(), margins: Vec::new(), constants: Default::default() };
        Scev::of(self.code.focused(focus, invariant, equal))
    }

    /// Whether this core stands for one entry to the loop, and takes a load to read the same value throughout that
    /// entry. A check on entry may then name the load, though it lies in the loop.
    pub fn is_fixed_for_entry(&mut self, load: ValueId, id: LoopId) -> bool {
        let is_one_entry = self.code.focus.as_ref().is_some_and(|focus| focus.id == id);
        is_one_entry
            && matches!(self.code.function[load].op, Op::Load(_))
            && self.expression(load).is_some_and(|expr| self.is_invariant(expr, id))
    }

    /// This core for the entries at which none of `margins` is negative; its earlier answers stay true. `None` unless it
    /// has a focus in which they do not change. A value that they pin to one number is replaced by it.
    pub fn supposing(mut self, margins: Vec<Poly>) -> Option<Conditional<Scev<'a>>> {
        let id = self.code.focus.as_ref()?.id;
        if !margins.iter().all(|margin| self.is_invariant_poly(margin, id)) {
            return None;
        }
        let pinned = margins.iter().filter(|&margin| margins.contains(&-margin)).filter_map(|margin| {
            let symbol = margin.symbols().next().filter(|&symbol| margin.terms() == Poly::from(symbol).terms())?;
            let &Definition::Value(value, _) = self.definition(symbol) else { return None };
            matches!(self.code.function[value].ty, depan_ir::Type::Int(_)).then(|| (value, -margin.constant()))
        });
        let pinned: Vec<_> = pinned.collect();
        let focus = self.code.focus.as_mut()?;
        focus.constants.extend(pinned);
        focus.margins.extend(margins.iter().cloned());
        self.memos = Memos::new(&self.code);
        Some(Conditional::new(self, margins))
    }
}

/// # Polynomials and symbols
///
/// Between values, expressions and the integers that they stand for.
impl Scev<'_> {
    /// The value of an integer, read with `sign` under these facts and without relying on any flag.
    pub fn integer_value(&mut self, value: ValueId, sign: Sign, context: &Context) -> Option<Poly> {
        let expr = self.expression(value).filter(|&expr| !self.arena[expr].pointer)?;
        let question = (expr, sign, context.clone());
        if let Some(known) = self.memos.integers.get(&question) {
            return Some(known.clone());
        }
        let integer = self.integer_of(expr, sign, context);
        self.memos.integers.insert(question, integer.clone());
        Some(integer)
    }

    /// A polynomial that is congruent to an integer or an address modulo 2^width, under these facts.
    pub fn congruent_value(&mut self, value: ValueId, context: &Context) -> Option<Poly> {
        let expr = self.expression(value)?;
        let expr = self.arena.integer(expr);
        Some(Lifter::new(self.integers(), ByFacts, context.clone()).congruent(expr))
    }

    /// The value of an integer expression, read with `sign` under these facts.
    pub fn integer_of(&mut self, expr: ExprId, sign: Sign, context: &Context) -> Poly {
        Lifter::new(self.integers(), ByFacts, context.clone()).exact(expr, sign)
    }

    /// How a header phi without a closed form, read with `sign` under these facts, moves from one iteration to the next.
    pub fn advance(&mut self, phi: ValueId, sign: Sign, context: &Context) -> Option<Conditional<Advance>> {
        Lifter::by_flags(self.values(), context.clone()).advance(phi, sign)
    }

    /// [`Advance::gains`] of only the iterations that run `block`.
    pub fn gains_through(&mut self, phi: ValueId, sign: Sign, block: BlockId) -> Option<(Int, Int)> {
        Lifter::by_flags(self.values(), Context::empty(block)).gains_through(phi, sign, block)
    }

    /// The integer `vscale`, if the function depends on it.
    pub fn vscale(&mut self) -> Option<Poly> {
        self.integers().vscale()
    }

    /// An expression of this width with the value of `poly`, as long as no part of that overflows the width.
    pub fn lower(&mut self, poly: &Poly, width: u32) -> Option<ExprId> {
        self.integers().lower(poly, width)
    }

    /// [`Self::display`] as a string, which for a leaf takes no formatting.
    pub fn text_of(&self, id: ExprId) -> String {
        match self.arena[id].kind {
            Kind::Unknown(value) => self.code.function.name_of(value).into_owned(),
            _ => self.display(id).to_string(),
        }
    }

    /// The counters, values and opaque expressions that a polynomial is made of, with repeats.
    pub fn leaves<'s>(&'s self, poly: &'s Poly) -> impl Iterator<Item = Symbol> + 's {
        poly.symbols().flat_map(|symbol| self.prover.symbols.leaves_of(symbol))
    }

    /// Whether a symbol is an index that wraps only by overflowing.
    pub fn may_overflow(&self, symbol: Symbol) -> bool {
        may_overflow(&self.prover, symbol)
    }
}

/// # What stays the same
///
/// Within one entry to a loop, or from one execution to another.
impl Scev<'_> {
    /// Whether a symbol that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant_symbol(&self, symbol: Symbol, within: LoopId) -> bool {
        self.prover.is_invariant_symbol(symbol, within)
    }

    /// Whether a polynomial that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant_poly(&self, poly: &Poly, within: LoopId) -> bool {
        self.prover.is_invariant_poly(poly, within)
    }

    /// Whether an expression is the same at any two executions of `blocks`, within one call, that are in the same
    /// iteration of `same_iteration` and the loops around it.
    pub fn is_same_at(&self, id: ExprId, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        !self.arena.any(id, &|part| !self.prover.is_fixed(self.arena[part].rank, blocks, same_iteration))
    }

    /// Whether a symbol is the same at any two executions of `blocks` that are in one iteration of `same_iteration`.
    pub fn is_same_symbol_at(&self, symbol: Symbol, blocks: [BlockId; 2], same_iteration: Option<LoopId>) -> bool {
        self.prover.is_same_symbol_at(symbol, blocks, same_iteration)
    }
}

/// # Facts
///
/// A [`Context`] is made by the core alone. [`Self::implies`] and [`Self::bound`] draw conclusions from it.
impl Scev<'_> {
    /// The facts just before an instruction, without those that its own operands' flags give.
    pub fn context_at(&mut self, instruction: ValueId) -> Context {
        self.guards().context_at(instruction)
    }

    /// The facts on entry to a loop.
    pub fn context_before_loop(&mut self, id: LoopId) -> Context {
        self.guards().context_before_loop(id)
    }

    /// All the facts of a context, nearest first.
    pub fn facts<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = Fact> {
        self.prover.scopes.of(context).flat_map(|scope| scope.facts())
    }

    /// The facts of a context that relate several symbols, nearest first.
    pub fn relations<'s>(&'s self, context: &'s Context) -> impl Iterator<Item = &'s Fact> {
        self.prover.relations(context)
    }

    /// The same conclusion for a point, without the conditions that the facts there prove.
    pub fn discharge<T>(&self, conditional: Conditional<T>, context: &Context) -> Conditional<T> {
        conditional.without(|margin| self.implies(context, margin))
    }

    /// A quick range of a polynomial, from the range of each symbol alone.
    pub fn interval(&self, poly: &Poly, context: &Context) -> Interval {
        self.prover.interval(poly, context)
    }

    /// Whether any fact at the point mentions a symbol.
    pub fn is_constrained(&self, context: &Context, symbol: Symbol) -> bool {
        self.prover.is_constrained(context, symbol)
    }

    /// What the facts of a point tie to some symbols.
    pub fn bearing_on(&self, context: &Context, symbols: impl IntoIterator<Item = Symbol>) -> Bearing {
        self.prover.bearing_on(context, symbols)
    }

    /// A context without its latest facts, as far as they touch neither bearing, and at the header of its loop. Many points of a loop then have the same.
    pub fn cut_back(&self, context: &Context, bearings: [&Bearing; 2]) -> Context {
        self.prover.cut_back(context, bearings)
    }

    /// Whether the guards of two points cannot both hold at executions in one iteration of `same_iteration`, as with
    /// `n > 0` and `n <= 0`, or one of them is plainly false.
    pub fn guards_clash(&self, first: &Context, second: &Context, same_iteration: Option<LoopId>) -> bool {
        self.prover.guards_clash(first, second, same_iteration)
    }
}

/// # Subscripts and conditions
///
/// More about an [`Address`].
impl Scev<'_> {
    /// The addresses that an access may have, each with the pointer that was chosen for it. `None` unless a select or a
    /// phi chooses its base from a few, anew in each iteration of its innermost loop.
    pub fn alternatives(&mut self, instruction: ValueId, pointer: ValueId) -> Option<Vec<(ValueId, Address)>> {
        self.addresses().alternatives(instruction, pointer)
    }

    /// The number of bytes that the instruction of `address` touches, given the operand that says so. As with a
    /// [`Reach`](crate::Reach), the client vouches for that, and the address gains the fact that they fit one object.
    pub fn length_at(&mut self, address: &mut Address, length: ValueId) -> Option<Poly> {
        self.addresses().length_at(address, length)
    }

    /// Whether a polynomial fits the index width of an address, read with `sign`, whenever the access is executed.
    /// An unsigned one must also never step down.
    pub fn index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> bool {
        address.index_fits(&self.prover, index, sign)
    }

    /// The same, with the reason, for an address that rests on no conditions.
    pub fn why_index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> Option<Source> {
        address.why_index_fits(&self.prover, index, sign)
    }

    /// The proof that `size` bytes at an address lie so near its base that their offsets tell them apart. An address that
    /// rests on conditions gets none.
    pub fn prove_near_base<'p>(&self, address: &'p Address, size: &'p Poly) -> Option<NearBase<'p>> {
        NearBase::prove(&self.prover, address, size)
    }

    /// For each term such as `(j * bytes) / 8` in an offset, the margin that says that the division is exact. A core that
    /// [supposes](Self::supposing) it has a product in that place, once [nothing overflows](Self::without_overflow).
    pub fn exact_division_margins(&mut self, offset: &Poly) -> Vec<Poly> {
        let scaled: Vec<_> = offset.symbols().filter_map(|symbol| ScaledIndex::of(&self.prover, symbol)).collect();
        scaled.iter().map(|scaled| scaled.exactness(self.prover.symbols.derived(scaled.steps()))).collect()
    }

    /// The address if no index in its offset overflows. `None` if none can.
    pub fn without_overflow(&self, address: &Address) -> Option<Conditional<Address>> {
        without_overflow(&self.prover, address)
    }
}

/// # Accounting
///
/// What a client adds to [`Self::stats`].
impl Scev<'_> {
    /// Counts systems that a client gave to the solver.
    pub fn count_solver_calls(&self, calls: u64) {
        self.prover.count(|stats| stats.solver_calls += calls);
    }

    /// Counts the work of a [fork](crate::Snapshot::fork).
    pub fn count_work(&self, more: Stats) {
        self.prover.count(|stats| *stats += more);
    }

    /// The values that have been found to have this expression so far. It depends on what has been asked.
    pub fn values_of(&self, expr: ExprId) -> &[ValueId] {
        self.memos.values.values.get(expr.index()).map_or(&[], |values| values)
    }
}

impl<'m> Executions<'m> {
    /// Executions of two points in the same iteration of `same_iteration` and the loops around it.
    pub fn of_points(scev: &'m Scev<'m>, points: [&'m Context; 2], same_iteration: Option<LoopId>) -> Self {
        Self::new(&scev.prover, points, same_iteration)
    }
}

impl<'m> Executions<'m, Nearby<'m>> {
    /// Executions of two accesses of these sizes that overlap, in the same iteration of `same_iteration` and the loops around it.
    /// Both sizes are given as the first execution would read them.
    pub fn of_accesses(
        scev: &'m Scev<'m>,
        addresses: [&'m Address; 2],
        sizes: [&Poly; 2],
        same_iteration: Option<LoopId>,
    ) -> Self {
        Executions::of_points(scev, addresses.map(Address::context), same_iteration).overlapping(addresses, sizes)
    }
}
